//! Checking that what ways and relations refer to is there, as `osmium check-refs` does.

use osmtide_formats::Content;
use osmtide_model::merge::Keep;
use osmtide_model::{ByType, Error, IdSet, ObjectId, ObjectType, Result};
use serde::Serialize;

use crate::source::OnePass;

/// What a check found.
#[derive(Clone, Copy, Debug, Default, Serialize)]
pub struct CheckedReferences {
    /// The objects that are there.
    pub objects: ByType,
    /// The references of ways to nodes that are not.
    pub missing_in_ways: u64,
    /// The members that are not, if relations were checked. A node or way counts once, however many relations have it.
    pub missing_in_relations: Option<ByType>,
}

impl CheckedReferences {
    /// Whether nothing is missing.
    pub fn is_complete(&self) -> bool {
        self.missing_in_ways == 0 && self.missing_in_relations.is_none_or(|missing| missing.total() == 0)
    }
}

/// Reads a sorted snapshot once, and gives `report` each missing object with the one that refers to it.
/// It holds a bitmap of the ids, and the references between relations.
pub fn check_references(
    input: OnePass<'_>,
    in_relations: bool,
    mut report: impl FnMut(ObjectId, ObjectId) -> Result<()>,
) -> Result<CheckedReferences> {
    if input.header().content != Content::Snapshot {
        return Err(Error::input(format_args!("{} holds history or changes, not a snapshot", input.name()))
            .with_hint("take a snapshot with `osmtide time-filter` or `osmtide apply-changes`, and check that"));
    }
    let mut checked = CheckedReferences::default();
    let mut missing_members = ByType::default();
    // The objects so far, and the missing members that have been reported.
    let mut known = IdSet::default();
    // A member relation may come after its parent.
    let mut awaited = Vec::new();
    for piece in input.sorted_pieces(Keep::Current) {
        let list = piece?.list;
        known.extend(list.iter().map(|object| object.id()));
        for object in list.iter() {
            *checked.objects.get_mut(object.id().kind) += 1;
            for node in object.way_nodes().map(ObjectId::node).filter(|&node| !known.contains(node)) {
                checked.missing_in_ways += 1;
                report(node, object.id())?;
            }
            for (member, _) in object.member_ids().filter(|_| in_relations) {
                if member.kind == ObjectType::Relation {
                    awaited.extend((!known.contains(member)).then_some((member, object.id())));
                } else if known.insert(member) {
                    *missing_members.get_mut(member.kind) += 1;
                    report(member, object.id())?;
                }
            }
        }
    }
    awaited.retain(|&(member, _)| !known.contains(member));
    awaited.sort_unstable();
    missing_members.relations = awaited.len() as u64;
    awaited.into_iter().try_for_each(|(member, parent)| report(member, parent))?;
    checked.missing_in_relations = in_relations.then_some(missing_members);
    Ok(checked)
}
