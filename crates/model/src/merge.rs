//! The merge rule, written once for all replicas.
//!
//! Diffs take effect one at a time. For each object the highest version wins; on equal versions the later
//! timestamp, if both records have one; then the later record. A winning delete removes the object, and leaves
//! nothing behind, so a later diff can bring it back at any version.
//!
//! A regional stream deletes an object, and may bring it back, by repeating its version and timestamp. A history keeps
//! the version, and each such record after it, with the time of its diff.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::{Meta, ObjectChanges, ObjectId, ObjectRef, Timestamp};

/// What a replica keeps of each object.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Keep {
    /// The current version, and nothing of a deleted object.
    Current,
    /// Every version once, deletes included.
    History,
}

/// What a diff did to an object, or in a history to one version.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Effect {
    /// It was not there, and now is.
    Created,
    /// It was there, and is now different.
    Modified,
    /// It was there, and now is not.
    Deleted,
    /// The replica already had this record, or did not have the object that it deletes.
    Unchanged,
    /// The replica has a newer version, which stays.
    Outdated,
}

/// Evidence of a lost edit: an object went from one version to another that is not the next.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Jump {
    /// The object.
    #[serde(flatten)]
    pub id: ObjectId,
    /// The version that the replica had, or 0 if a history had none.
    pub from: u32,
    /// The version in the diff. In a history it equals `from` for a delete without a version of its own.
    pub to: u32,
}

impl fmt::Display for Jump {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self { id, from: 0, to } => write!(f, "{id} first appears at version {to}"),
            Self { id, from, to } if from == to => {
                write!(f, "{id} is deleted or restored without a new version ({to})")
            }
            Self { id, from, to } => write!(f, "{id} goes from version {from} to {to}"),
        }
    }
}

/// One application of the rule.
#[derive(Clone, Copy, Debug)]
pub struct RuleApplied {
    /// The index of the diff in its change set.
    pub diff: usize,
    /// The object.
    pub id: ObjectId,
    /// The records that the step consumed.
    pub records: usize,
    /// What came of them.
    pub effect: Effect,
    /// The first version that they skipped to, if any.
    pub jump: Option<Jump>,
}

/// Whether the `later` record wins over the `earlier` one.
#[inline]
pub fn supersedes(later: &Meta, earlier: &Meta) -> bool {
    match (later.timestamp, earlier.timestamp) {
        (Some(new), Some(old)) => (later.version, new) >= (earlier.version, old),
        _ => later.version >= earlier.version,
    }
}

/// The record that wins among those of one diff for one object, given in the file's order.
pub fn winner<'a>(records: impl Iterator<Item = ObjectRef<'a>>) -> Option<ObjectRef<'a>> {
    records.reduce(|best, record| if supersedes(record.meta(), best.meta()) { record } else { best })
}

/// Whether two records have the same content, in whatever order they list their tags.
#[inline]
pub fn agree<'a>(one: ObjectRef<'a>, other: ObjectRef<'a>) -> bool {
    let tags = |object: ObjectRef<'a>| std::collections::BTreeSet::from_iter(object.tags());
    one.same_shape(other) && (one.tags().eq(other.tags()) || tags(one) == tags(other))
}

/// Whether two records claim to be the same version, and are not.
pub fn conflict<'a>(one: ObjectRef<'a>, other: ObjectRef<'a>) -> bool {
    one.meta().version == other.meta().version && one.meta().visible && other.meta().visible && !agree(one, other)
}

/// The object after `changes`, given the object before them.
pub fn current<'a>(
    mut object: Option<ObjectRef<'a>>,
    changes: ObjectChanges<'a>,
    report: &mut impl FnMut(RuleApplied),
) -> Option<ObjectRef<'a>> {
    for (diff, changes) in changes.by_diff() {
        let Some(winner) = winner(changes.records()) else { continue };
        let jump = first_jump(object.map_or(0, |object| object.meta().version), changes);
        let effect = match object {
            Some(old) if !supersedes(winner.meta(), old.meta()) => Effect::Outdated,
            Some(old) if old == winner => Effect::Unchanged,
            _ => effect(object.is_some(), winner),
        };
        if effect != Effect::Outdated {
            object = winner.meta().visible.then_some(winner);
        }
        report(RuleApplied { diff, id: changes.id(), records: changes.records().len(), effect, jump });
    }
    object
}

/// Whether `later` deletes or restores the version of `earlier`, as the next record of a history.
#[inline]
pub fn repeats(later: &Meta, earlier: &Meta) -> bool {
    later.version == earlier.version
        && later.visible != earlier.visible
        && earlier.timestamp.is_some()
        && later.timestamp > earlier.timestamp
}

/// What a history does with a record of a version that it has.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Repeat {
    /// It takes the place of the version's first record.
    Replaces,
    /// It comes after the version's records, at its own time.
    Follows,
    /// It comes after them, [`dated`] at its diff.
    FollowsAtItsDiff,
    /// The history has this delete or return already.
    Known,
    /// It is older than the history's record.
    Outdated,
}

impl Repeat {
    /// The fate of `record`. `known` has the history's records of that version, of which there is at least one.
    pub fn of(record: &Meta, known: &[&Meta], diff_time: Option<Timestamp>) -> Self {
        let first = known[0];
        let last = known[known.len() - 1];
        let has_own_time = record.timestamp > first.timestamp;
        if !supersedes(record, first) {
            Self::Outdated
        } else if repeats(record, last) {
            Self::Follows
        } else if !has_own_time && repeats(&Meta { timestamp: diff_time, ..*record }, last) {
            Self::FollowsAtItsDiff
        } else if known.len() == 1 || (record.visible == first.visible && !has_own_time) {
            Self::Replaces
        } else {
            Self::Known
        }
    }
}

/// The metadata of a repeated record as of its diff. It has no author, since it only repeats the last editor.
pub fn dated(record: &Meta, diff_time: Option<Timestamp>) -> Meta {
    Meta { timestamp: diff_time, changeset: 0, uid: 0, ..*record }
}

/// Adds `changes` to the versions of one object, which are sorted and stay so.
pub fn history<'a>(
    versions: &mut Vec<ObjectRef<'a>>,
    changes: ObjectChanges<'a>,
    report: &mut impl FnMut(RuleApplied),
) {
    let id = changes.id();
    for (diff, changes) in changes.by_diff() {
        let mut records: Vec<_> = changes.records().enumerate().collect();
        records.sort_by_key(|(_, record)| record.meta().version);
        for (index, record) in records {
            let Meta { version: to, visible, .. } = *record.meta();
            let at = versions.partition_point(|version| version.meta().version < to);
            let known = versions[at..].iter().map(|version| version.meta());
            let known = Vec::from_iter(known.take_while(|known| known.version == to));
            let (effect, from) = if known.is_empty() {
                let before = at.checked_sub(1).map(|at| versions[at].meta());
                let from = before.map_or(0, |meta| meta.version);
                let skipped = at == versions.len() && to - from > 1;
                versions.insert(at, record);
                (effect(!visible || before.is_some_and(|meta| meta.visible), record), skipped.then_some(from))
            } else {
                let flip = (effect(!visible, record), Some(to));
                match Repeat::of(record.meta(), &known, changes.diff_time()) {
                    Repeat::Outdated => (Effect::Outdated, None),
                    Repeat::Known => (Effect::Unchanged, None),
                    Repeat::Replaces => {
                        versions[at] = record;
                        if known[0].visible == visible { (Effect::Unchanged, None) } else { flip }
                    }
                    Repeat::Follows => {
                        versions.insert(at + known.len(), record);
                        flip
                    }
                    Repeat::FollowsAtItsDiff => {
                        versions.insert(at + known.len(), changes.dated_record(index));
                        flip
                    }
                }
            };
            report(RuleApplied { diff, id, records: 1, effect, jump: from.map(|from| Jump { id, from, to }) });
        }
    }
}

/// Merges `changes` into `base`, a sorted run of objects that covers the same ids, and gives the run that results.
pub fn run<'a>(
    mut base: &[ObjectRef<'a>],
    changes: impl Iterator<Item = ObjectChanges<'a>>,
    keep: Keep,
    report: &mut impl FnMut(RuleApplied),
) -> Vec<ObjectRef<'a>> {
    let mut merged = Vec::with_capacity(base.len() + base.len() / 8);
    for changes in changes {
        let id = changes.id();
        let (before, rest) = base.split_at(base.partition_point(|object| object.id() < id));
        let (own, after) = rest.split_at(rest.iter().take_while(|object| object.id() == id).count());
        merged.extend_from_slice(before);
        match keep {
            Keep::Current => merged.extend(current(own.last().copied(), changes, report)),
            Keep::History => {
                let mut versions = own.to_vec();
                history(&mut versions, changes, report);
                merged.append(&mut versions);
            }
        }
        base = after;
    }
    merged.extend_from_slice(base);
    merged
}

fn effect(existed: bool, record: ObjectRef<'_>) -> Effect {
    match (existed, record.meta().visible) {
        (false, true) => Effect::Created,
        (true, true) => Effect::Modified,
        (true, false) => Effect::Deleted,
        (false, false) => Effect::Unchanged,
    }
}

/// An object that the replica lacks may have been deleted or outside its region, so its first version is no jump.
fn first_jump(mut known: u32, changes: ObjectChanges<'_>) -> Option<Jump> {
    let mut versions: Vec<u32> = changes.records().map(|record| record.meta().version).collect();
    versions.sort_unstable();
    for to in versions {
        if known > 0 && to.saturating_sub(known) > 1 {
            return Some(Jump { id: changes.id(), from: known, to });
        }
        known = known.max(to);
    }
    None
}
