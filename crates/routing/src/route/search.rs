//! Dijkstra's search over the turns, and the route that it gives.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::sync::Arc;

use foldhash::HashSet;
use osmtide_model::{Error, ErrorKind, Result};

use super::anchor::{Anchor, Spot};
use super::loaded::LoadedGraph;
use super::{Route, Weight, to_hundredths};
use crate::graph::{EdgeRow, TurnRow};
use crate::sorted::sorted;

/// One way to travel along an edge, after a certain path.
struct Traversal<'a> {
    /// The index of the leg before.
    previous: Option<usize>,
    /// The id of the edge, or of its copy.
    id: i64,
    original: i64,
    /// Where it starts and ends, if not at the edge's own ends.
    from: Option<&'a Spot>,
    to: Option<&'a Spot>,
    target_partition: Option<Arc<str>>,
    /// These three are of the whole path so far.
    weight: f64,
    length_m: f64,
    duration_s: f64,
}

struct Search<'a> {
    weight: Weight,
    end: &'a Anchor,
    legs: Vec<Traversal<'a>>,
    /// The bits of a weight, which sort as it does, with the index of a leg.
    queue: BinaryHeap<Reverse<(u64, usize)>>,
}

pub(super) fn best_route(
    loaded: &mut LoadedGraph<'_>,
    start: &Anchor,
    end: &Anchor,
    weight: Weight,
) -> Result<Option<Route>> {
    if start.location == end.location && start.node == end.node {
        let nodes = Vec::from_iter(start.node);
        return Ok(Some(Route { nodes, line: vec![start.location; 2], ..Route::default() }));
    }
    let mut search = Search { weight, end, legs: Vec::new(), queue: BinaryHeap::new() };
    start.spots.iter().filter(|spot| !spot.is_at_end()).for_each(|spot| search.set_out(spot));
    let mut settled = HashSet::default();
    while let Some(Reverse((_, index))) = search.queue.pop() {
        let leg = &search.legs[index];
        if leg.to.is_some() {
            return describe(loaded, &search.legs, index, [start, end]).map(Some);
        }
        let id = leg.id;
        let Some(partition) = leg.target_partition.as_ref().filter(|_| settled.insert(id)) else { continue };
        let turns = loaded.turns(partition)?;
        let first = turns.partition_point(|turn| turn.from_edge < id);
        turns[first..].iter().take_while(|turn| turn.from_edge == id).for_each(|turn| search.take(index, turn));
    }
    Ok(None)
}

impl<'a> Search<'a> {
    fn set_out(&mut self, spot: &'a Spot) {
        let edge = &spot.edge;
        let rest = 1.0 - spot.share;
        self.add(Traversal {
            previous: None,
            id: edge.id,
            original: edge.id,
            from: Some(spot),
            to: None,
            target_partition: edge.target_partition.clone(),
            weight: rest * self.weight.choose(edge.duration_s, edge.length_m),
            length_m: rest * edge.length_m,
            duration_s: rest * edge.duration_s,
        });
    }

    fn take(&mut self, previous: usize, turn: &TurnRow) {
        let before = &self.legs[previous];
        self.add(Traversal {
            previous: Some(previous),
            id: turn.to_edge,
            original: turn.original,
            from: None,
            to: None,
            target_partition: turn.target_partition.clone(),
            weight: before.weight + self.weight.choose(turn.cost, turn.length_m),
            length_m: before.length_m + turn.length_m,
            duration_s: before.duration_s + turn.duration_s,
        });
    }

    /// Queues a leg, and its beginning too if the end lies on it.
    fn add(&mut self, leg: Traversal<'a>) {
        let is_ahead = |spot: &Spot| !spot.is_at_start() && leg.from.is_none_or(|from| from.share <= spot.share);
        let end = self.end;
        for spot in end.spots.iter().filter(|spot| spot.edge.id == leg.original && is_ahead(spot)) {
            let rest = 1.0 - spot.share;
            self.push(Traversal {
                to: Some(spot),
                target_partition: leg.target_partition.clone(),
                weight: leg.weight - rest * self.weight.choose(spot.edge.duration_s, spot.edge.length_m),
                length_m: leg.length_m - rest * spot.edge.length_m,
                duration_s: leg.duration_s - rest * spot.edge.duration_s,
                ..leg
            });
        }
        self.push(leg);
    }

    fn push(&mut self, leg: Traversal<'a>) {
        self.queue.push(Reverse((leg.weight.abs().to_bits(), self.legs.len())));
        self.legs.push(leg);
    }
}

/// The route that ends with the leg at `last`.
fn describe(
    loaded: &mut LoadedGraph<'_>,
    legs: &[Traversal<'_>],
    last: usize,
    [start, end]: [&Anchor; 2],
) -> Result<Route> {
    let mut path = Vec::from_iter(std::iter::successors(Some(&legs[last]), |leg| Some(&legs[leg.previous?])));
    path.reverse();
    let mut route = Route {
        length_m: to_hundredths(legs[last].length_m.abs()),
        duration_s: to_hundredths(legs[last].duration_s.abs()),
        line: vec![start.location],
        ..Route::default()
    };
    for leg in path {
        let edge = edge_of(loaded, leg, leg.previous.map(|previous| &legs[previous]))?;
        let first = leg.from.map_or(0, |spot| spot.place.ceil() as usize);
        let beyond = leg.to.map_or(edge.nodes.len(), |spot| spot.place.floor() as usize + 1).max(first);
        route.nodes.extend(&edge.nodes[first..beyond]);
        route.line.extend(&edge.line[first..beyond]);
        route.ways.push(edge.way);
        route.edges.push(edge.id);
        route.access.extend(edge.access.as_deref().map(String::from));
    }
    route.line.dedup();
    if route.line.last() != Some(&end.location) || route.line.len() == 1 {
        route.line.push(end.location);
    }
    route.nodes.dedup();
    route.ways.dedup();
    route.access = sorted(route.access);
    Ok(route)
}

/// An edge belongs to the partition of one of its ends.
fn edge_of(loaded: &mut LoadedGraph<'_>, leg: &Traversal<'_>, previous: Option<&Traversal<'_>>) -> Result<EdgeRow> {
    if let Some(spot) = leg.from.or(leg.to) {
        return Ok(spot.edge.clone());
    }
    for partition in previous.into_iter().chain([leg]).filter_map(|leg| leg.target_partition.as_ref()) {
        let edges = loaded.edges(partition)?;
        if let Ok(at) = edges.binary_search_by_key(&leg.original, |edge| edge.id) {
            return Ok(edges[at].clone());
        }
    }
    Err(Error::new(ErrorKind::Damage, format_args!("a turn leads to the edge {}, which is not there", leg.original))
        .with_hint("mend the build with `osmtide routing build --rebuild`"))
}
