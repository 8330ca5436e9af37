//! The counts for a large step, from one walk through both views. That costs less than a look-up for each change.

use osmtide_model::{IdSet, ObjectId, ObjectList, ObjectRef, ObjectType, Result};
use osmtide_store::View;

use super::edit::ChangedObject;
use super::judge;
use super::report::Classification;
use super::scene::{ChangedNode, Relation, Way, outline_ways};
use crate::Profile;
use crate::sorted::sorted;

/// `views` has the old one first.
pub(super) fn count(profile: &Profile, views: [&View; 2]) -> Result<Classification> {
    let mut found = Classification::of_nothing();
    let mut in_outline = IdSet::default();
    each_object(views, ObjectType::Relation, |edit| {
        in_outline.extend(outline_ways(profile, edit));
        if edit.differs() {
            let states = edit.map(|relation| Relation::of(profile, relation));
            found.count(edit.id.kind, judge::relation(edit.id.id, &states).as_ref());
        }
    })?;
    // The nodes that one road has on both sides, and all that an edited way has as a road on either.
    let mut on_same_road = IdSet::default();
    let mut on_edited_road = IdSet::default();
    each_object(views, ObjectType::Way, |edit| {
        let is_in_outline = in_outline.contains(edit.id);
        if let [Some(way), _] = edit.states
            && !edit.differs()
        {
            if is_in_outline || profile.road(way).is_some() {
                on_same_road.extend(way.way_nodes().map(ObjectId::node));
            }
            return;
        }
        let states = edit.map(|way| if is_in_outline { Way::in_outline(profile, way) } else { Way::of(profile, way) });
        let [old, new] = states.each_ref().map(|way| sorted(way.iter().flat_map(|way| &way.nodes).copied()));
        on_same_road.extend(old.iter().copied().filter(|node| new.binary_search(node).is_ok()).map(ObjectId::node));
        on_edited_road.extend(old.into_iter().chain(new).map(ObjectId::node));
        found.count(edit.id.kind, judge::way(edit.id.id, &states).as_ref());
    })?;
    each_object(views, ObjectType::Node, |edit| {
        if edit.differs() {
            let node = ChangedNode::of(profile, edit);
            let stays_on_road = on_same_road.contains(edit.id);
            let verdict = judge::node(edit.id.id, &node, stays_on_road);
            found.count(edit.id.kind, verdict.filter(|_| stays_on_road || on_edited_road.contains(edit.id)).as_ref());
        }
    })?;
    Ok(found)
}

/// Visits each object of one type that either view has, in order.
fn each_object(views: [&View; 2], kind: ObjectType, mut visit: impl FnMut(ChangedObject<'_>)) -> Result<()> {
    let mut sides =
        views.map(|view| ScanHead { lists: view.scan_type(kind).fuse(), list: ObjectList::default(), at: 0 });
    loop {
        sides.iter_mut().try_for_each(ScanHead::fill)?;
        let next = sides.each_ref().map(ScanHead::peek);
        let Some(id) = next.iter().flatten().map(|object| object.id()).min() else { return Ok(()) };
        let states = next.map(|object| object.filter(|object| object.id() == id));
        visit(ChangedObject { id, states });
        let steps = states.map(|state| usize::from(state.is_some()));
        sides.iter_mut().zip(steps).for_each(|(side, step)| side.at += step);
    }
}

/// A place in a scan.
struct ScanHead<I> {
    lists: I,
    list: ObjectList,
    at: usize,
}

impl<I: Iterator<Item = Result<ObjectList>>> ScanHead<I> {
    fn fill(&mut self) -> Result<()> {
        if self.at == self.list.len()
            && let Some(list) = self.lists.next()
        {
            self.list = list?;
            self.at = 0;
        }
        Ok(())
    }

    fn peek(&self) -> Option<ObjectRef<'_>> {
        (self.at < self.list.len()).then(|| self.list.get(self.at))
    }
}
