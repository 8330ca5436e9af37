//! What differs between two versions of an object.

use std::collections::{BTreeMap, BTreeSet};
use std::hash::Hash;

use foldhash::HashMap;
use osmtide_model::ObjectRef;
use serde::Serialize;

use super::{KnownMember, Move};

/// The changes in tags, location, nodes and members. A part that did not change is empty or `None`.
#[derive(Clone, Debug, Default, Serialize)]
pub struct VersionDifference<'a> {
    /// The tags that changed, by key.
    pub tags: Vec<TagChange<'a>>,
    /// A node's move.
    pub location: Option<Move>,
    /// The change in a way's nodes.
    pub nodes: Option<ListChange<i64>>,
    /// The change in a relation's members. One that gets another role is removed and added.
    pub members: Option<ListChange<KnownMember<'a>>>,
}

/// A tag that was added, changed or removed.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct TagChange<'a> {
    /// Its key.
    pub key: &'a str,
    /// Its value before, if it had one.
    pub from: Option<&'a str>,
    /// Its value after, if it has one.
    pub to: Option<&'a str>,
}

/// How one list became another. An item counts as often as it is listed.
#[derive(Clone, Debug, Serialize)]
pub struct ListChange<T> {
    /// The items that only the new list has.
    pub added: Vec<T>,
    /// The items that only the old list has.
    pub removed: Vec<T>,
    /// Whether the items that stay are in another order.
    pub reordered: bool,
}

impl<'a> VersionDifference<'a> {
    /// Without an old version, everything in the new one is added.
    pub(super) fn between(old: Option<ObjectRef<'a>>, new: ObjectRef<'a>) -> Self {
        let tags = |version: Option<ObjectRef<'a>>| BTreeMap::from_iter(version.into_iter().flat_map(ObjectRef::tags));
        let before = tags(old);
        let after = tags(Some(new));
        let keys = BTreeSet::from_iter(before.keys().chain(after.keys()));
        let tags =
            keys.into_iter().map(|key| TagChange { key, from: before.get(key).copied(), to: after.get(key).copied() });
        let location = Move { from: old.and_then(ObjectRef::location), to: new.location() };
        let nodes = |version: ObjectRef<'_>| Vec::from_iter(version.way_nodes());
        Self {
            tags: tags.filter(|tag| tag.from != tag.to).collect(),
            location: Some(location).filter(|step| step.from != step.to),
            nodes: ListChange::between(&old.map(nodes).unwrap_or_default(), &nodes(new)),
            members: ListChange::between(&old.map(KnownMember::all_of).unwrap_or_default(), &KnownMember::all_of(new)),
        }
    }
}

impl<T: Copy + Eq + Hash> ListChange<T> {
    fn between(old: &[T], new: &[T]) -> Option<Self> {
        if old == new {
            return None;
        }
        // Equal ends are set aside first, so that of an item listed twice the right one counts as the change.
        let front = old.iter().zip(new).take_while(|(a, b)| a == b).count();
        let old = &old[front..];
        let new = &new[front..];
        let back = old.iter().rev().zip(new.iter().rev()).take_while(|(a, b)| a == b).count();
        let old = &old[..old.len() - back];
        let new = &new[..new.len() - back];
        let (old_order, removed) = split(old, new);
        let (new_order, added) = split(new, old);
        Some(Self { added, removed, reordered: old_order != new_order })
    }
}

/// The items of `list` that `other` has too, and the rest.
fn split<T: Copy + Eq + Hash>(list: &[T], other: &[T]) -> (Vec<T>, Vec<T>) {
    let mut counts = HashMap::<T, i64>::default();
    other.iter().for_each(|&item| *counts.entry(item).or_default() += 1);
    list.iter().partition(|&&item| *counts.entry(item).and_modify(|count| *count -= 1).or_insert(-1) >= 0)
}
