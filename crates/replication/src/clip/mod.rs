//! Keeping a replica to its region: cutting each diff down to what the region needs.
//!
//! The result depends only on the data, the diff and the region. So it is the same for a PBF and a store, for any
//! batch size, and in a replay.

mod holdings;
mod outside;
mod working_set;

use foldhash::HashSet;
use osmtide_geometry::Region;
use osmtide_model::{
    ChangeSet, Diff, Location, Meta, ObjectChanges, ObjectId, ObjectList, ObjectRef, ObjectType, Result, StringId,
    merge,
};
use serde::{Deserialize, Serialize};

pub use self::holdings::Holdings;
pub(crate) use self::holdings::still_incomplete;
pub use self::outside::NodesOutside;
use self::working_set::{HeldObject, WorkingSet, sorted};
use crate::{Clip, FetchedDiff};

/// The most ways that one entry of the ledger names.
const MOST_LISTED: usize = 20_000;

/// What keeping to the region did to one diff.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Clipped {
    /// The records that were left out.
    pub outside: u64,
    /// The objects that were removed because they left the region.
    pub left_region: u64,
    /// The diff's ways that the replica holds without all of their nodes.
    pub incomplete_ways: u64,
    /// Their ids.
    pub incomplete_way_ids: Vec<i64>,
}

impl Clipped {
    /// The same with no more ids than fit in a line of the ledger.
    pub(crate) fn abridged(mut self) -> Self {
        self.incomplete_way_ids.truncate(MOST_LISTED);
        self
    }
}

/// A region, ready to cut diffs.
#[derive(Clone, Debug)]
pub(crate) struct Clipper {
    region: Region,
    margin: u32,
}

impl Clipper {
    pub(crate) fn new(clip: &Clip) -> Result<Self> {
        Ok(Self { region: clip.region()?, margin: clip.margin })
    }

    fn covers(&self, location: Option<Location>) -> bool {
        location.is_some_and(|point| self.region.is_near(point, self.margin))
    }

    /// The diffs as a replica with these holdings must apply them, one after the other.
    pub(crate) fn cut(
        &self,
        holdings: &dyn Holdings,
        diffs: &[FetchedDiff],
    ) -> Result<(Vec<FetchedDiff>, Vec<Clipped>)> {
        let mut set = WorkingSet::new(self, holdings, diffs.iter().map(|published| &published.diff))?;
        let cut = |published: &FetchedDiff| {
            let (diff, clipped) = DiffClipper::run(self, &mut set, &ChangeSet::new([&published.diff]))?;
            Ok((FetchedDiff { diff, ..published.clone() }, clipped))
        };
        diffs.iter().map(cut).collect()
    }
}

/// The work on one diff.
struct DiffClipper<'a, 'b> {
    clipper: &'a Clipper,
    set: &'a mut WorkingSet<'b>,
    /// The objects whose records are passed on.
    taken: HashSet<ObjectId>,
    /// The objects that leave, each with the version that its delete must have.
    removed: Vec<(ObjectId, Meta)>,
}

impl<'a, 'b> DiffClipper<'a, 'b> {
    fn run(clipper: &'a Clipper, set: &'a mut WorkingSet<'b>, changes: &ChangeSet) -> Result<(Diff, Clipped)> {
        let of = |kind| changes.objects().filter(move |object| object.id().kind == kind);
        let mut cut = Self { clipper, set, taken: HashSet::default(), removed: Vec::new() };

        let mut was_inside: HashSet<i64> = cut.ways_inside(of(ObjectType::Way).map(ObjectChanges::id))?;
        let mut loose = cut.apply_nodes(of(ObjectType::Node));
        let moved_out = cut.set.ways_with(&loose)?;
        was_inside.extend(moved_out.iter().map(|way| way.id));
        for way in of(ObjectType::Way) {
            loose.extend(cut.set.nodes_of(way.id()));
            cut.take_if(way, |cut, new| new.way_nodes().any(|node| cut.set.is_inside(ObjectId::node(node))));
        }
        let doubtful = sorted(was_inside.into_iter().map(ObjectId::way));
        let inside = cut.ways_inside(doubtful.iter().copied())?;
        for way in doubtful.into_iter().filter(|way| !inside.contains(&way.id)) {
            loose.extend(cut.set.nodes_of(way));
            cut.remove(way);
        }
        let incomplete_way_ids = cut.complete_ways(of(ObjectType::Way), changes);
        cut.remove_unused(loose)?;
        cut.apply_relations(of(ObjectType::Relation).collect());

        let mut records = ObjectList::default();
        let mut outside = 0;
        for object in changes.objects() {
            if cut.taken.contains(&object.id()) {
                object.records().for_each(|record| records.push(record));
            } else {
                outside += object.records().len() as u64;
            }
        }
        // As the later record at the same version and time, each of these wins.
        for &(id, Meta { version, timestamp, .. }) in &cut.removed {
            let delete = Meta { version, timestamp, visible: false, ..Meta::default() };
            records.finish_object(id, delete, StringId::EMPTY, None);
        }
        let left_region = cut.removed.len() as u64;
        let incomplete_ways = incomplete_way_ids.len() as u64;
        Ok((Diff::from_iter([records]), Clipped { outside, left_region, incomplete_ways, incomplete_way_ids }))
    }

    /// Applies an object's records if the replica holds it, or if they bring one that is `wanted`.
    fn take_if(&mut self, changes: ObjectChanges<'_>, wanted: impl FnOnce(&Self, ObjectRef<'_>) -> bool) {
        let id = changes.id();
        let Some(winner) = merge::winner(changes.records()) else { return };
        let wins = match self.set.get(id) {
            Some(held) => merge::supersedes(winner.meta(), &held.meta),
            None if winner.meta().visible && wanted(self, winner) => true,
            None => return,
        };
        self.taken.insert(id);
        if wins {
            self.set.put(id, winner.meta().visible.then(|| HeldObject::new(winner, self.clipper)));
        }
    }

    fn remove(&mut self, id: ObjectId) {
        if let Some(held) = self.set.get(id) {
            self.removed.push((id, held.meta));
            self.set.put(id, None);
        }
    }

    /// Gives the nodes that moved out of the region.
    fn apply_nodes<'c>(&mut self, nodes: impl Iterator<Item = ObjectChanges<'c>>) -> Vec<ObjectId> {
        let mut moved_out = Vec::new();
        for node in nodes {
            let was_inside = self.set.is_inside(node.id());
            self.take_if(node, |cut, new| cut.clipper.covers(new.location()));
            if was_inside && self.set.get(node.id()).is_some_and(|held| !held.inside) {
                moved_out.push(node.id());
            }
        }
        moved_out
    }

    /// The numbers of those of the ways that are held and have a node in the region.
    fn ways_inside(&mut self, ways: impl Iterator<Item = ObjectId>) -> Result<HashSet<i64>> {
        let ways: Vec<_> = ways.filter(|&way| self.set.get(way).is_some()).collect();
        self.set.load(ways.iter().flat_map(|&way| self.set.nodes_of(way)).collect())?;
        let inside = ways.into_iter().filter(|&way| self.set.nodes_of(way).any(|node| self.set.is_inside(node)));
        Ok(inside.map(|way| way.id).collect())
    }

    /// Takes the outside nodes that the diff has for its ways, and gives the ways that still lack some.
    fn complete_ways<'c>(&mut self, ways: impl Iterator<Item = ObjectChanges<'c>>, changes: &ChangeSet) -> Vec<i64> {
        let mut incomplete = Vec::new();
        for way in ways.map(ObjectChanges::id) {
            let missing: Vec<_> = self.set.nodes_of(way).filter(|&node| self.set.get(node).is_none()).collect();
            for &node in &missing {
                let records = changes.objects_in(changes.lower_bound(node)..changes.len()).next();
                if let Some(records) = records.filter(|records| records.id() == node) {
                    self.take_if(records, |_, _| true);
                }
            }
            if missing.iter().any(|&node| self.set.get(node).is_none()) {
                incomplete.push(way.id);
            }
        }
        incomplete
    }

    /// Removes those of the nodes that are outside and in no way.
    fn remove_unused(&mut self, nodes: Vec<ObjectId>) -> Result<()> {
        let nodes = sorted(nodes.into_iter().filter(|&node| self.set.get(node).is_some_and(|held| !held.inside)));
        let ways = self.set.ways_with(&nodes)?;
        let used: HashSet<ObjectId> = ways.iter().flat_map(|&way| self.set.nodes_of(way)).collect();
        nodes.into_iter().filter(|node| !used.contains(node)).for_each(|node| self.remove(node));
        Ok(())
    }

    /// A relation comes with a member in the region, and goes when an edit leaves it with none that is held.
    fn apply_relations(&mut self, mut waiting: Vec<ObjectChanges<'_>>) {
        let counts =
            |cut: &Self, id: ObjectId| cut.set.get(id).is_some_and(|it| it.inside || id.kind != ObjectType::Node);
        let mut taken = Vec::new();
        // One that is taken can bring its parents, whatever their order in the diff.
        loop {
            let before = taken.len();
            waiting.retain(|&relation| {
                self.take_if(relation, |cut, new| new.members().any(|(member, _)| counts(cut, member)));
                let is_taken = self.taken.contains(&relation.id());
                taken.extend(is_taken.then_some(relation));
                !is_taken
            });
            if taken.len() == before {
                break;
            }
        }
        for relation in taken {
            let id = relation.id();
            let Some(new) = merge::winner(relation.records()) else { continue };
            let has_won = self.set.get(id).is_some_and(|held| held.meta == *new.meta());
            if has_won && new.members().all(|(member, _)| member == id || self.set.get(member).is_none()) {
                self.remove(id);
            }
        }
    }
}
