//! The moments at which a way or a relation changed through its parts.

use std::collections::{BTreeMap, BTreeSet};

use osmtide_model::snapshot::Lifetime;
use osmtide_model::{ObjectId, ObjectRef, ObjectType, Timestamp};
use serde::Serialize;

use super::find::FoundVersions;
use super::{Author, Move};

/// A version of a node that gave it another location, or took it away.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct NodeMove {
    /// The node.
    pub id: i64,
    /// The version that moved it.
    pub version: u32,
    /// From where to where.
    #[serde(flatten)]
    pub step: Move,
}

/// A version of a member way or relation that gave it other nodes or members, took it away or brought it back.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct MemberChange {
    /// The member.
    #[serde(flatten)]
    pub id: ObjectId,
    /// The version that changed it.
    pub version: u32,
    /// Whether it existed before.
    pub was_visible: bool,
    /// Whether it exists from then on.
    pub visible: bool,
}

/// What changed among an object's parts in one second and changeset, by id.
#[derive(Default)]
pub(super) struct PartChanges {
    pub(super) nodes: BTreeMap<i64, NodeMove>,
    pub(super) members: BTreeMap<ObjectId, MemberChange>,
}

/// A stretch of time, up to but not including its end.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct TimeSpan {
    from: Timestamp,
    until: Option<Timestamp>,
}

impl TimeSpan {
    /// A version that lasted no time has none. It is in no snapshot, so it never shaped anything.
    fn of(version: ObjectRef<'_>, lifetime: Lifetime) -> Option<Self> {
        let from = version.meta().timestamp.filter(|&start| lifetime.contains(start))?;
        Some(Self { from, until: lifetime.end() })
    }

    fn contains(self, instant: Timestamp) -> bool {
        self.from <= instant && self.until.is_none_or(|until| instant < until)
    }

    fn shared_with(self, other: Self) -> Option<Self> {
        let shared = Self { from: self.from.max(other.from), until: self.until.into_iter().chain(other.until).min() };
        shared.contains(shared.from).then_some(shared)
    }
}

/// A way's nodes or a relation's members.
pub(super) fn parts_of(object: ObjectRef<'_>) -> impl Iterator<Item = ObjectId> {
    object.way_nodes().map(ObjectId::node).chain(object.member_ids().map(|(member, _)| member))
}

/// The changes of an object's parts, and of theirs, while this version of it lasted. With `is_recent`, the versions
/// found start with how things stood at some time, which is no change.
pub(super) fn moments<'a>(
    object: ObjectRef<'_>,
    lifetime: Lifetime,
    found: &'a FoundVersions,
    is_recent: bool,
) -> BTreeMap<(Timestamp, Author<'a>), PartChanges> {
    let mut moments = BTreeMap::<_, PartChanges>::new();
    let Some(whole) = TimeSpan::of(object, lifetime) else { return moments };
    // Each part with a time for which it was one. Relations can have each other as members.
    let mut seen = BTreeSet::from_iter(parts_of(object).map(|part| (part, whole)));
    let mut waiting = Vec::from_iter(seen.iter().copied());
    while let Some((id, span)) = waiting.pop() {
        let Some(versions) = found.get(&id).filter(|_| id != object.id()) else { continue };
        let mut before = None::<ObjectRef<'_>>;
        let mut is_known = !is_recent || versions.get(0).meta().version <= 1;
        for (version, lifetime) in versions.iter().zip(Lifetime::of_all(versions.iter().map(ObjectRef::meta))) {
            let Some(own) = TimeSpan::of(version, lifetime) else { continue };
            let after = version.meta().visible.then_some(version);
            // A part that is new in the second in which it is taken up came with that, and did not change.
            let is_new = before.is_none() && own.from == span.from;
            if is_known && !is_new && span.contains(own.from) && !is_same_shape(before, after) {
                moments.entry((own.from, Author::of(version))).or_default().add(before, version);
            }
            if let Some((after, shared)) = after.zip(own.shared_with(span)) {
                waiting.extend(parts_of(after).map(|part| (part, shared)).filter(|&part| seen.insert(part)));
            }
            before = after;
            is_known = true;
        }
    }
    moments
}

fn is_same_shape(before: Option<ObjectRef<'_>>, after: Option<ObjectRef<'_>>) -> bool {
    match (before, after) {
        (Some(old), Some(new)) => {
            old.location() == new.location() && old.way_nodes().eq(new.way_nodes()) && old.members().eq(new.members())
        }
        (old, new) => old.is_none() && new.is_none(),
    }
}

impl PartChanges {
    fn add(&mut self, before: Option<ObjectRef<'_>>, record: ObjectRef<'_>) {
        let id = record.id();
        let version = record.meta().version;
        let visible = record.meta().visible;
        if id.kind == ObjectType::Node {
            let step = Move { from: before.and_then(ObjectRef::location), to: record.location().filter(|_| visible) };
            self.nodes.insert(id.id, NodeMove { id: id.id, version, step });
        } else {
            self.members.insert(id, MemberChange { id, version, was_visible: before.is_some(), visible });
        }
    }
}
