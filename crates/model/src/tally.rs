//! Counts of what diffs did to a replica.

use std::ops::AddAssign;

use serde::{Deserialize, Serialize};

use crate::ObjectType;
use crate::merge::{Effect, Jump, RuleApplied};

/// A count for each type of object.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct ByType {
    /// The count of nodes.
    pub nodes: u64,
    /// The count of ways.
    pub ways: u64,
    /// The count of relations.
    pub relations: u64,
}

impl ByType {
    /// The count for one type.
    pub fn get(mut self, kind: ObjectType) -> u64 {
        *self.get_mut(kind)
    }

    /// The count for one type, to change it.
    #[inline]
    pub fn get_mut(&mut self, kind: ObjectType) -> &mut u64 {
        match kind {
            ObjectType::Node => &mut self.nodes,
            ObjectType::Way => &mut self.ways,
            ObjectType::Relation => &mut self.relations,
        }
    }

    /// The sum over the types.
    pub fn total(self) -> u64 {
        self.nodes + self.ways + self.relations
    }
}

impl AddAssign for ByType {
    fn add_assign(&mut self, other: Self) {
        ObjectType::ALL.into_iter().for_each(|kind| *self.get_mut(kind) += other.get(kind));
    }
}

/// What one diff, or several, did to a replica. It does not depend on how the diffs were batched.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Tally {
    /// The records in the diffs.
    pub changes: u64,
    /// Objects that the replica gained.
    pub created: ByType,
    /// Objects that it had, and that changed.
    pub modified: ByType,
    /// Objects that it lost.
    pub deleted: ByType,
    /// Objects for which a diff was older than the replica.
    pub outdated: u64,
    /// Objects for which a diff skipped a version.
    pub version_jumps: u64,
    /// One of those jumps, as an example.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub first_jump: Option<Jump>,
    /// References to missing objects that were not there before. Only a store counts them.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub dangling_references: Option<u64>,
}

impl Tally {
    /// Counts one step of the merge rule.
    pub fn count(&mut self, step: RuleApplied) {
        self.changes += step.records as u64;
        match step.effect {
            Effect::Created => *self.created.get_mut(step.id.kind) += 1,
            Effect::Modified => *self.modified.get_mut(step.id.kind) += 1,
            Effect::Deleted => *self.deleted.get_mut(step.id.kind) += 1,
            Effect::Outdated => self.outdated += 1,
            Effect::Unchanged => {}
        }
        self.version_jumps += u64::from(step.jump.is_some());
        self.first_jump = self.first_jump.or(step.jump);
    }
}

impl AddAssign for Tally {
    fn add_assign(&mut self, other: Self) {
        self.changes += other.changes;
        self.created += other.created;
        self.modified += other.modified;
        self.deleted += other.deleted;
        self.outdated += other.outdated;
        self.version_jumps += other.version_jumps;
        self.first_jump = self.first_jump.or(other.first_jump);
        if let Some(count) = other.dangling_references {
            *self.dangling_references.get_or_insert(0) += count;
        }
    }
}
