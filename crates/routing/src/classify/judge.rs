//! The verdicts: which objects of a scene are relevant, why, and which partitions they mark.

use std::collections::BTreeSet;

use foldhash::HashSet;
use osmtide_geometry::Geometry;
use osmtide_model::ObjectId;

use super::edit::Both;
use super::reason::{Reason, Relevant};
use super::scene::{Node, Scene, Way};
use crate::partition::{Partition, Partitions};
use crate::profile::{Profile, Tags};
use crate::restriction::Restriction;

#[derive(Default)]
pub(super) struct Verdicts {
    pub objects: Vec<Relevant>,
    pub marked: BTreeSet<Partition>,
}

/// Without `partitions` none is marked.
pub(super) fn verdicts(profile: &Profile, partitions: Option<&Partitions>, scene: &Scene) -> Verdicts {
    let mut verdicts = Verdicts::default();
    let home = |node, side| partitions?.home(scene.location(node, side)?);
    let (mut on_road, mut stays_on_road) = (HashSet::default(), HashSet::default());
    for (&id, states) in &scene.ways {
        let touched = if partitions.is_some() { scene.touched_nodes(states) } else { Vec::new() };
        verdicts.marked.extend(touched.iter().flat_map(|&node| [home(node, 0), home(node, 1)]).flatten());
        if scene.edited.contains(&ObjectId::way(id)) {
            verdicts
                .objects
                .extend(way(id, states).map(|verdict| Relevant { geometry: line(scene, states), ..verdict }));
        }
        let [old, new] = states.each_ref().map(|way| {
            let nodes = way.iter().flat_map(|way| &way.nodes);
            nodes.filter(|node| scene.nodes.contains_key(node)).copied().collect::<HashSet<i64>>()
        });
        on_road.extend(old.union(&new).copied());
        stays_on_road.extend(old.intersection(&new).copied());
    }
    verdicts.objects.extend(on_road.iter().filter_map(|id| node(*id, &scene.nodes[id], stays_on_road.contains(id))));
    for (&id, states) in &scene.restrictions {
        let placed = [0, 1].map(|side| {
            let turns = states[side].iter().flat_map(|state| state.turns(profile, |way| scene.ends(way, side)));
            turns.map(|turn| (home(turn.via_nodes[0], side), turn)).collect::<Vec<_>>()
        });
        if placed[0] != placed[1] {
            verdicts.marked.extend(placed.iter().flatten().filter_map(|(home, _)| *home));
        }
        let place = [1, 0].into_iter().find_map(|side| scene.location(placed[side].first()?.1.via_nodes[0], side));
        if scene.edited.contains(&ObjectId::relation(id)) {
            let geometry = place.map(Geometry::Point);
            verdicts.objects.extend(restriction(id, states).map(|verdict| Relevant { geometry, ..verdict }));
        }
    }
    verdicts.objects.sort_by_key(|object| object.id);
    verdicts
}

pub(super) fn way(id: i64, states: &Both<Way>) -> Option<Relevant> {
    let (reasons, keys) = match states {
        [Some(old), Some(new)] => {
            let keys = old.road.tags.differing_keys(&new.road.tags);
            (given([(!keys.is_empty(), Reason::TagsChanged), (old.nodes != new.nodes, Reason::NodesChanged)])?, keys)
        }
        [None, None] => return None,
        [None, _] => (vec![Reason::EnteredNetwork], Vec::new()),
        [_, None] => (vec![Reason::LeftNetwork], Vec::new()),
    };
    Some(Relevant { id: ObjectId::way(id), reasons, keys, geometry: None })
}

fn line(scene: &Scene, states: &Both<Way>) -> Option<Geometry> {
    let side = usize::from(states[1].is_some());
    let line: Vec<_> = states[side].as_ref()?.nodes.iter().filter_map(|&node| scene.location(node, side)).collect();
    (line.len() > 1).then_some(Geometry::Line(line))
}

/// A node that comes or goes with its place in a road is told by that road. One that comes or goes under a road that
/// keeps its id has moved, from nowhere or to nowhere.
pub(super) fn node(id: i64, node: &Node, stays_on_road: bool) -> Option<Relevant> {
    let keys = differing_keys(node.controls.each_ref().map(|control| Some(&control.as_ref()?.tags)));
    let is_control = node.controls.iter().flatten().any(|control| control.is_barrier_or_signal());
    let reasons = given([
        (node.has_moved() && (stays_on_road || node.locations.iter().all(Option::is_some)), Reason::NodeMoved),
        (!keys.is_empty(), if is_control { Reason::BarrierOrSignal } else { Reason::TagsChanged }),
    ])?;
    let geometry = node.locations[1].or(node.locations[0]).map(Geometry::Point);
    Some(Relevant { id: ObjectId::node(id), reasons, keys, geometry })
}

pub(super) fn restriction(id: i64, states: &Both<Restriction>) -> Option<Relevant> {
    let reason = match states {
        [None, None] => return None,
        [None, _] => Reason::RestrictionCreated,
        [_, None] => Reason::RestrictionDeleted,
        [old, new] => (old != new).then_some(Reason::RestrictionChanged)?,
    };
    let keys = differing_keys(states.each_ref().map(|state| Some(&state.as_ref()?.tags)));
    Some(Relevant { id: ObjectId::relation(id), reasons: vec![reason], keys, geometry: None })
}

fn differing_keys([old, new]: Both<&Tags>) -> Vec<String> {
    let none = Tags::default();
    old.unwrap_or(&none).differing_keys(new.unwrap_or(&none))
}

/// The reasons that hold, if any does.
fn given(reasons: [(bool, Reason); 2]) -> Option<Vec<Reason>> {
    let reasons: Vec<_> = reasons.into_iter().filter_map(|(holds, reason)| holds.then_some(reason)).collect();
    (!reasons.is_empty()).then_some(reasons)
}
