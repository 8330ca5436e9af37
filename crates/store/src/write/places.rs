//! Keeping the places of ways and relations around their members.
//!
//! A way's place covers its nodes. A relation's covers its member nodes and the places of its other members. A place
//! may be larger than that: it is measured anew only when the members change, or one of them leaves it or jumps.

use std::collections::BTreeMap;

use osmtide_model::{Bounds, Location, ObjectId, ObjectRef, ObjectType, Result};

use super::PageWriter;
use super::objects::{Transition, Transitions};
use crate::page::{Pairs, Table, id_of, key_of, sorted};
use crate::place::Place;
use crate::query::{Reference, members_of};

/// A member that moves this far (180 m) may have been what held a place open, as when a dragged node is put back.
const JUMP: u32 = 1 << 14;

/// The box of a member before and after.
type BoxChange = (Option<Bounds>, Option<Bounds>);
/// The place of a way or relation before and after.
type Refit = (Option<Place>, Option<Place>);

impl PageWriter<'_> {
    /// `references` has at least those to the edited nodes.
    pub(super) fn update_places(&mut self, edits: &Transitions, references: &[Reference]) -> Result<()> {
        let point = |node: Option<ObjectRef<'_>>| node.and_then(ObjectRef::location).map(Bounds::of);
        let node_moves = edits.of(ObjectType::Node).map(|edit| (edit.id, (point(edit.old), point(edit.new))));
        let mut moves: BTreeMap<ObjectId, BoxChange> = node_moves.filter(|(_, (old, new))| old != new).collect();

        let ways = self.measure(&self.outgrown(ObjectType::Way, edits, references, &moves)?)?;
        self.set_places(ObjectType::Way, &ways)?;

        moves.extend(ways.iter().map(|(&way, (old, new))| (way, (old.map(Place::bounds), new.map(Place::bounds)))));
        let references = [references, &self.pages.relation_references(&Vec::from_iter(ways.into_keys()))?].concat();
        self.widen_above(self.measure(&self.outgrown(ObjectType::Relation, edits, &references, &moves)?)?)
    }

    /// Makes the place of every relation cover those of its member relations, which an import's join leaves out.
    pub fn widen_all_relations(&mut self) -> Result<()> {
        let pages = self.pages;
        pages.scan::<Pairs>(Table::Memberships(ObjectType::Relation)).try_for_each(|pairs| {
            let members = sorted(pairs?.0.into_iter().map(|(member, _)| id_of(ObjectType::Relation, member)));
            let places = pages.places(&members)?.into_iter().map(|place| (place, place));
            self.widen_above(members.into_iter().zip(places).collect())
        })
    }

    /// Sets the places of relations, and widens the relations above them. Those only grow, so a cycle comes to rest.
    fn widen_above(&mut self, mut refits: BTreeMap<ObjectId, Refit>) -> Result<()> {
        let mut frontier: Vec<ObjectId> = refits.keys().copied().collect();
        while !frontier.is_empty() {
            let mut grown = Vec::new();
            for Reference { member, parent } in self.pages.relation_references(&frontier)? {
                let Some(inner) = refits[&member].1.map(Place::bounds) else { continue };
                let (old, place) = match refits.get(&parent) {
                    Some(&refit) => refit,
                    None => self.pages.places(&[parent]).map(|places| (places[0], places[0]))?,
                };
                if !place.is_some_and(|place| place.covers(inner)) {
                    let wider = Place::around(place.map_or(inner, |place| place.bounds().union(inner)));
                    refits.insert(parent, (old, Some(wider)));
                    grown.push(parent);
                }
            }
            frontier = sorted(grown);
        }
        self.set_places(ObjectType::Relation, &refits)
    }

    /// The objects of one type that have to be measured anew, sorted.
    fn outgrown(
        &self,
        kind: ObjectType,
        edits: &Transitions,
        references: &[Reference],
        moves: &BTreeMap<ObjectId, BoxChange>,
    ) -> Result<Vec<ObjectId>> {
        let has_other_members = |&Transition { old, new, .. }: &Transition<'_>| {
            old.zip(new).is_none_or(|(old, new)| members_of(old).ne(members_of(new)))
        };
        let mut outgrown: Vec<ObjectId> = edits.of(kind).filter(has_other_members).map(|edit| edit.id).collect();
        let moved = || references.iter().filter(|link| link.parent.kind == kind && moves.contains_key(&link.member));
        let mut parents = sorted(moved().map(|link| link.parent));
        parents.retain(|parent| outgrown.binary_search(parent).is_err());
        let places: BTreeMap<_, _> = parents.iter().zip(self.pages.places(&parents)?).collect();
        let leaves =
            |link: &&Reference| places.get(&link.parent).is_some_and(|&place| !stays(place, moves[&link.member]));
        outgrown.extend(moved().filter(leaves).map(|link| link.parent));
        Ok(sorted(outgrown))
    }

    /// The places that change when the sorted `ids` are measured from their members.
    fn measure(&self, ids: &[ObjectId]) -> Result<BTreeMap<ObjectId, Refit>> {
        let mut lists = Vec::with_capacity(ids.len());
        self.pages.each_object(ids, |_, object| lists.push(Vec::from_iter(object.into_iter().flat_map(members_of))))?;
        let members = sorted(lists.iter().flatten().copied());
        let (nodes, others) = members.split_at(members.partition_point(|member| member.kind == ObjectType::Node));
        let points = self.pages.locations(nodes)?.into_iter().map(|location| location.map(Bounds::of));
        let boxes: Vec<_> =
            points.chain(self.pages.places(others)?.into_iter().map(|at| at.map(Place::bounds))).collect();
        let around = |list: Vec<ObjectId>| {
            let found = list.iter().filter_map(|member| boxes[members.binary_search(member).ok()?]);
            found.reduce(Bounds::union).map(Place::around)
        };
        let refits = self.pages.places(ids)?.into_iter().zip(lists.into_iter().map(around));
        Ok(ids.iter().copied().zip(refits).filter(|(_, (old, new))| old != new).collect())
    }

    fn set_places(&mut self, kind: ObjectType, refits: &BTreeMap<ObjectId, Refit>) -> Result<()> {
        let states = refits.iter().flat_map(|(id, &(old, new))| [old, new].map(|place| Some((key_of(id.id), place?))));
        let (places, cells) = states.flatten().map(|(key, place)| ((key, place.0), (place.cell(), key))).unzip();
        self.toggle(Table::Places(kind), places)?;
        self.toggle(Table::Cells(kind), cells)
    }
}

/// Whether a place is still good after one of its members moved.
fn stays(place: Option<Place>, member: BoxChange) -> bool {
    let is_near = |a: Location, b: Location| a.x.abs_diff(b.x) < JUMP && a.y.abs_diff(b.y) < JUMP;
    match (place, member) {
        (Some(place), (old, Some(new))) => {
            place.covers(new) && old.is_none_or(|old| is_near(old.min, new.min) && is_near(old.max, new.max))
        }
        _ => false,
    }
}
