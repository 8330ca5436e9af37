//! From objects to their members and their parents.

use std::ops::RangeInclusive;

use osmtide_model::ObjectType::{Node, Relation, Way};
use osmtide_model::{IdSet, ObjectId, ObjectRef, ObjectType, Result};
use osmtide_store::View;

use super::Execution;
use crate::data::Ids;
use crate::meter::MeteredList;
use crate::set::{Set, members};
use crate::syntax::{Membership, Recursion};

impl Membership {
    fn of<'a>(&'a self, parent: ObjectRef<'a>) -> impl Iterator<Item = ObjectId> {
        let count = parent.way_nodes().count() as i64;
        let counts = move |&((_, role), position): &((ObjectId, &str), i64)| match self {
            Self::Any => true,
            Self::Role(wanted) => role == wanted,
            Self::Positions(wanted) => wanted.contains(&position) || wanted.contains(&(position - count - 1)),
        };
        members(parent).zip(1..).filter(counts).map(|((id, _), _)| id)
    }
}

impl Execution<'_> {
    pub(super) fn members(&self, kind: ObjectType, set: &Set, which: &Membership) -> Result<Ids> {
        self.data.sorted(set.objects(kind).flat_map(|parent| which.of(parent)))
    }

    /// The parents of the set's objects of one type. Ways are among them only if they are `wanted`.
    pub(super) fn parents(
        &self,
        kind: ObjectType,
        set: &Set,
        which: &Membership,
        wanted: &[ObjectType],
    ) -> Result<Ids> {
        let children = self.data.sorted(set.ids(kind))?;
        let find = if wanted.contains(&Way) { View::parents_of_all } else { View::relations_of_all };
        let parents = self.data.gather(&children, find)?;
        if matches!(which, Membership::Any) {
            return Ok(parents);
        }
        let mut fitting = MeteredList::new(self.meter);
        self.data.each(&parents, |parent| {
            fitting.extend(which.of(parent).any(|id| children.binary_search(&id).is_ok()).then(|| parent.id()))
        })?;
        Ok(fitting)
    }

    pub(super) fn reached(&self, direction: Recursion, set: &Set) -> Result<Ids> {
        match direction {
            Recursion::Down | Recursion::AllDown => self.below(set, direction == Recursion::AllDown),
            Recursion::Up | Recursion::AllUp => self.above(set, direction == Recursion::AllUp),
        }
    }

    fn below(&self, set: &Set, through_relations: bool) -> Result<Ids> {
        let mut found = self.members(Relation, set, &Membership::Any)?;
        if through_relations {
            let relations = self.closure(set.ids(Relation), |relations| {
                let mut below = MeteredList::new(self.meter);
                self.data.each(relations, |relation| below.extend(relation.members().map(|(id, _)| id)))?;
                found.extend(below.iter().copied())?;
                Ok(below)
            })?;
            found.extend(relations.iter())?;
        } else {
            found.retain(|id| id.kind != Relation);
        }
        let ways = self.data.sorted(found.iter().copied().filter(|id| id.kind == Way))?;
        self.data.each(&ways, |way| found.extend(way.way_nodes().map(ObjectId::node)))?;
        found.extend(set.objects(Way).flat_map(ObjectRef::way_nodes).map(ObjectId::node))?;
        Ok(found.into_sorted())
    }

    fn above(&self, set: &Set, through_relations: bool) -> Result<Ids> {
        let mut found = self.parents(Node, set, &Membership::Any, &[Way])?;
        let ways = self.data.sorted(found.iter().copied().filter(|id| id.kind == Way).chain(set.ids(Way)))?;
        found.extend(self.data.gather(&ways, View::relations_of_all)?.iter().copied())?;
        // Overpass keeps the relations that it was given.
        found.extend(set.ids(Relation))?;
        if through_relations {
            let relations =
                self.closure(found.iter().copied(), |relations| self.data.gather(relations, View::relations_of_all))?;
            found.extend(relations.iter())?;
        }
        Ok(found.into_sorted())
    }

    /// The relations among `start`, and all that `next` leads to from them.
    fn closure(
        &self,
        start: impl Iterator<Item = ObjectId>,
        mut next: impl FnMut(&[ObjectId]) -> Result<Ids>,
    ) -> Result<IdSet> {
        let mut seen = IdSet::default();
        let mut new = self.data.sorted(start)?;
        loop {
            new.retain(|&id| id.kind == Relation && seen.insert(id));
            if new.is_empty() {
                return Ok(seen);
            }
            new = next(&new)?.into_sorted();
        }
    }

    /// `way_cnt`: the nodes that this many of the set's ways have.
    pub(super) fn nodes_by_ways(&self, set: &Set, counts: &RangeInclusive<u64>) -> Result<Ids> {
        let mut nodes = MeteredList::new(self.meter);
        for way in set.objects(Way) {
            nodes.extend(self.data.sorted(way.way_nodes().map(ObjectId::node))?.iter().copied())?;
        }
        self.repeated(nodes, counts)
    }

    /// `way_link`: the nodes at which this many segments of the set's ways end.
    pub(super) fn nodes_by_links(&self, set: &Set, counts: &RangeInclusive<u64>) -> Result<Ids> {
        let segments = set.objects(Way).flat_map(|way| way.way_nodes().zip(way.way_nodes().skip(1)));
        let ends = segments.flat_map(|(a, b)| [a, b]).map(ObjectId::node);
        self.repeated(MeteredList::collect(self.meter, ends)?, counts)
    }

    fn repeated(&self, mut ids: Ids, counts: &RangeInclusive<u64>) -> Result<Ids> {
        ids.sort_unstable();
        let runs = ids.chunk_by(|a, b| a == b).filter(|run| counts.contains(&(run.len() as u64)));
        MeteredList::collect(self.meter, runs.map(|run| run[0]))
    }
}
