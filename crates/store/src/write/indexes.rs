//! Bringing the parent indexes and the nodes' cells in line with objects that have just been written.

use foldhash::HashSet;
use osmtide_model::{ObjectId, ObjectRef, ObjectType, Result};

use super::PageWriter;
use super::objects::{Transition, Transitions};
use crate::page::{BUCKET_BITS, Pair, Table, key_of, sorted};
use crate::place::cell_of;
use crate::query::{Reference, members_of};

/// The references that the edited objects have gained and lost.
#[derive(Default)]
struct Relinked {
    gained: Vec<Reference>,
    lost: Vec<Reference>,
}

impl Relinked {
    fn of(edits: &Transitions) -> Self {
        let mut relinked = Self::default();
        for Transition { id: parent, old, new } in edits.all().filter(|edit| edit.id.kind != ObjectType::Node) {
            let [old, new] = [old, new].map(|state| sorted(state.into_iter().flat_map(members_of)));
            for (references, these, those) in [(&mut relinked.gained, &new, &old), (&mut relinked.lost, &old, &new)] {
                let only_here = these.iter().filter(|member| those.binary_search(member).is_err());
                references.extend(only_here.map(|&member| Reference { member, parent }));
            }
        }
        relinked
    }

    fn both(&self) -> impl Iterator<Item = &Reference> {
        self.gained.iter().chain(&self.lost)
    }
}

impl PageWriter<'_> {
    pub(super) fn update_indexes(&mut self, edits: &Transitions) -> Result<()> {
        let relinked = Relinked::of(edits);
        self.update_parents(edits, &relinked)?;

        // Who refers to a node decides whether it is filed, whose place it moves, and what dangles without it.
        let loosened = relinked.lost.iter().filter(|reference| reference.parent.kind == ObjectType::Way);
        let edited = edits.of(ObjectType::Node).map(|edit| edit.id);
        let nodes = sorted(edited.chain(loosened.map(|reference| reference.member)));
        let references = self.pages.references(&nodes)?;

        self.file_nodes(edits, &relinked, &nodes, &references)?;
        self.update_places(edits, &references)?;
        self.note_dangling(edits, relinked, &references)
    }

    fn update_parents(&mut self, edits: &Transitions, relinked: &Relinked) -> Result<()> {
        let mut buckets = Vec::new();
        for Transition { id, old, new } in edits.of(ObjectType::Way) {
            for way in [old, new].into_iter().flatten() {
                let own = sorted(way.way_nodes().map(|node| key_of(node) >> BUCKET_BITS));
                buckets.extend(own.into_iter().map(|bucket| (bucket, key_of(id.id))));
            }
        }
        self.toggle(Table::NodeWays, buckets)?;
        ObjectType::ALL.into_iter().try_for_each(|kind| {
            let own =
                relinked.both().filter(|link| link.parent.kind == ObjectType::Relation && link.member.kind == kind);
            self.toggle(
                Table::Memberships(kind),
                own.map(|link| (key_of(link.member.id), key_of(link.parent.id))).collect(),
            )
        })
    }

    /// A node is filed if it has tags or is in no way. `references` are those to `nodes`.
    fn file_nodes(
        &mut self,
        edits: &Transitions,
        relinked: &Relinked,
        nodes: &[ObjectId],
        references: &[Reference],
    ) -> Result<()> {
        let by_ways = references.iter().chain(&relinked.gained).filter(|link| link.parent.kind == ObjectType::Way);
        let in_a_way: HashSet<ObjectId> = by_ways.map(|link| link.member).collect();
        let mut doubtful: Vec<_> = edits.of(ObjectType::Node).filter_map(|edit| filing(edit.old?)).collect();
        let mut wanted = Vec::new();
        self.pages.each_object(&sorted(nodes.iter().chain(&in_a_way).copied()), |id, node| {
            let is_tagged = node.is_some_and(|node| !node.tag_ids().is_empty());
            if is_tagged { &mut wanted } else { &mut doubtful }.extend(node.and_then(filing));
            if node.is_some() && !is_tagged && !in_a_way.contains(&id) {
                self.loose_nodes.insert(id);
            } else {
                self.loose_nodes.remove(id);
            }
        })?;
        self.settle(Table::Cells(ObjectType::Node), doubtful, wanted)
    }

    pub(super) fn file_loose_nodes(&mut self) -> Result<()> {
        for nodes in std::mem::take(&mut self.loose_nodes).chunks(self.pages.budget.chunk()) {
            let mut wanted = Vec::new();
            self.pages.each_object(&nodes, |_, node| wanted.extend(node.and_then(filing)))?;
            self.settle(Table::Cells(ObjectType::Node), Vec::new(), wanted)?;
        }
        Ok(())
    }

    fn note_dangling(&mut self, edits: &Transitions, relinked: Relinked, to_nodes: &[Reference]) -> Result<()> {
        // An earlier part's reference is mended by this one if it loses the reference or creates the member.
        for reference in &relinked.lost {
            self.dangling.remove(reference);
        }
        for created in edits.all().filter(|edit| edit.old.is_none()) {
            let first = Reference { member: created.id, parent: ObjectId::node(0) };
            while let Some(&mended) = self.dangling.range(first..).next().filter(|link| link.member == created.id) {
                self.dangling.remove(&mended);
            }
        }

        let deleted: Vec<ObjectId> = edits.all().filter(|edit| edit.new.is_none()).map(|edit| edit.id).collect();
        let (nodes, others) = deleted.split_at(deleted.partition_point(|id| id.kind == ObjectType::Node));
        self.dangling.extend(self.pages.relation_references(others)?);
        self.dangling.extend(to_nodes.iter().filter(|link| nodes.binary_search(&link.member).is_ok()));
        let mut missing = HashSet::default();
        let members = sorted(relinked.gained.iter().map(|link| link.member));
        self.pages.each_object(&members, |id, object| missing.extend(object.is_none().then_some(id)))?;
        self.dangling.extend(relinked.gained.into_iter().filter(|link| missing.contains(&link.member)));
        Ok(())
    }
}

/// The pair under which a node is filed.
fn filing(node: ObjectRef<'_>) -> Option<Pair> {
    node.location().map(|location| (cell_of(location), key_of(node.id().id)))
}
