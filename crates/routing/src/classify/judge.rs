//! The verdicts: which objects of a scene are relevant, why, and which partitions they mark.

use std::collections::BTreeSet;

use foldhash::HashSet;
use osmtide_geometry::Geometry;
use osmtide_model::ObjectId;

use super::edit::Both;
use super::reason::{Reason, Relevant};
use super::scene::{ChangedNode, Relation, Scene, Way};
use crate::partition::{Partition, Partitions};
use crate::profile::{Profile, Tags};
use crate::restriction::Outcome;
use crate::sorted::sorted;

#[derive(Default)]
pub(super) struct Verdicts {
    pub objects: Vec<Relevant>,
    pub marked: BTreeSet<Partition>,
}

/// Without `partitions` none is marked.
pub(super) fn verdicts(profile: &Profile, partitions: Option<&Partitions>, scene: &Scene) -> Verdicts {
    let mut verdicts = Verdicts::default();
    let home = |node, side| partitions?.home(scene.location(node, side)?);
    let mut on_road = HashSet::default();
    let mut stays_on_road = HashSet::default();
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
    for (&id, states) in &scene.relations {
        let outcomes =
            [0, 1].map(|side| Some(scene.resolve(profile, states[side].as_ref()?.restriction.as_ref()?, side)));
        let homes = [0, 1].map(|side| homes(scene, outcomes[side].as_ref(), side, |node| home(node, side)));
        // A node that moves marks its own homes. Only where a restriction is told of can it move further than that.
        let is_left_out = outcomes.iter().any(|outcome| matches!(outcome, Some(Outcome::LeftOut { .. })));
        if outcomes[0] != outcomes[1] || (is_left_out && homes[0] != homes[1]) {
            verdicts.marked.extend(homes.into_iter().flatten());
        }
        if scene.edited.contains(&ObjectId::relation(id)) {
            let place = [1, 0].into_iter().find_map(|side| match outcomes[side].as_ref()? {
                Outcome::Passages(passages) => scene.location(passages.first()?.via_nodes[0], side),
                Outcome::LeftOut { .. } => None,
            });
            let geometry = place.map(Geometry::Point);
            verdicts.objects.extend(relation(id, states).map(|verdict| Relevant { geometry, ..verdict }));
        }
    }
    verdicts.objects.sort_by_key(|object| object.id);
    verdicts
}

/// The partitions that have a restriction, or that tell why they lack it.
fn homes(
    scene: &Scene,
    outcome: Option<&Outcome>,
    side: usize,
    home: impl Fn(i64) -> Option<Partition>,
) -> Vec<Partition> {
    match outcome {
        Some(Outcome::Passages(passages)) => {
            passages.iter().flat_map(|passage| &passage.nodes).filter_map(|&node| home(node)).collect()
        }
        Some(Outcome::LeftOut { road, .. }) => {
            let mut nodes = scene.way(*road, side).into_iter().flat_map(|way| &way.nodes);
            nodes.find_map(|&node| home(node)).into_iter().collect()
        }
        None => Vec::new(),
    }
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
pub(super) fn node(id: i64, node: &ChangedNode, stays_on_road: bool) -> Option<Relevant> {
    let keys = differing_keys(node.controls.each_ref().map(|control| Some(&control.as_ref()?.tags)));
    let is_control = node.controls.iter().flatten().any(|control| control.is_barrier_or_signal());
    let reasons = given([
        (node.has_moved() && (stays_on_road || node.locations.iter().all(Option::is_some)), Reason::NodeMoved),
        (!keys.is_empty(), if is_control { Reason::BarrierOrSignal } else { Reason::TagsChanged }),
    ])?;
    let geometry = node.locations[1].or(node.locations[0]).map(Geometry::Point);
    Some(Relevant { id: ObjectId::node(id), reasons, keys, geometry })
}

pub(super) fn relation(id: i64, states: &Both<Relation>) -> Option<Relevant> {
    if states[0] == states[1] {
        return None;
    }
    let reason = match states.each_ref().map(|state| state.as_ref().is_some_and(|state| state.restricts)) {
        [false, false] => Reason::RelationChanged,
        [false, true] => Reason::RestrictionCreated,
        [true, false] => Reason::RestrictionDeleted,
        [true, true] => Reason::RestrictionChanged,
    };
    let for_graph = differing_keys(states.each_ref().map(|state| Some(&state.as_ref()?.restriction.as_ref()?.tags)));
    let for_engine = differing_keys(states.each_ref().map(|state| Some(&state.as_ref()?.reading.as_ref()?.tags)));
    let keys = sorted(for_graph.into_iter().chain(for_engine));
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
