//! Splitting a partition's roads into directed edges.

use super::input::{IDS_PER_WAY, PartitionInput, RoadPiece, metres};
use super::turns::{Manoeuvre, turns};
use crate::Profile;
use crate::profile::{Access, Direction, Road};
use crate::restriction::WayStretch;

/// No road runs straight for this many metres, so such a segment is a dragged node. Ferries are excused.
const LONGEST_SEGMENT: f64 = 50_000.0;
/// In km/h.
const PLAUSIBLE_SPEEDS: std::ops::RangeInclusive<f64> = 0.5..=200.0;

pub(super) struct Edge<'a> {
    pub id: i64,
    pub way: i64,
    pub road: &'a Road,
    /// The number of its lowest segment within the way.
    start: usize,
    /// Its nodes in the way's order.
    pub path: &'a [usize],
    pub direction: Direction,
    pub access: Access<'a>,
    pub source: usize,
    pub target: usize,
    pub centimetres: u64,
    pub centiseconds: u64,
    /// Whether its length or speed cannot be true.
    pub is_odd: bool,
}

impl Edge<'_> {
    pub fn first_segment(&self) -> WayStretch {
        self.segment_at(self.direction == Direction::Backward)
    }

    pub fn last_segment(&self) -> WayStretch {
        self.segment_at(self.direction == Direction::Forward)
    }

    fn segment_at(&self, is_highest: bool) -> WayStretch {
        let number = self.start + if is_highest { self.path.len() - 2 } else { 0 };
        WayStretch { way: self.way, number, direction: self.direction }
    }

    /// Whether it is the same stretch of road in the other direction.
    pub fn reverses(&self, other: &Self) -> bool {
        self.id ^ 1 == other.id
    }

    /// Its nodes in the order of travel.
    pub fn nodes(&self) -> Vec<usize> {
        match self.direction {
            Direction::Forward => self.path.to_vec(),
            Direction::Backward => self.path.iter().rev().copied().collect(),
        }
    }
}

/// Nodes are named by their index in the input.
pub(crate) struct Graph<'a> {
    pub(super) input: &'a PartitionInput,
    /// Sorted: the junctions, ends, barriers, signals and boundary nodes, and both ends of a segment across a border.
    pub(super) vertices: Vec<usize>,
    /// The partition's own edges sorted by id, and then those of its neighbours that reach into it.
    pub(super) all_edges: Vec<Edge<'a>>,
    own_edges: usize,
    pub(super) turns: Vec<Manoeuvre>,
}

impl<'a> Graph<'a> {
    pub fn of(profile: &Profile, input: &'a PartitionInput) -> Self {
        let is_vertex = vertices(input);
        let mut edges = Vec::new();
        for piece in &input.pieces {
            let mut first = 0;
            for last in (1..piece.nodes.len()).filter(|&place| is_vertex[piece.nodes[place]]) {
                edges.extend(both_ways(profile, input, piece, first..last + 1));
                first = last;
            }
        }
        let own_edges = edges.len();
        edges.extend(input.crossings.iter().flat_map(|piece| both_ways(profile, input, piece, 0..2)));
        Self {
            input,
            vertices: (0..is_vertex.len()).filter(|&at| is_vertex[at]).collect(),
            turns: turns(profile, input, &edges),
            all_edges: edges,
            own_edges,
        }
    }

    pub(super) fn edges(&self) -> &[Edge<'a>] {
        &self.all_edges[..self.own_edges]
    }
}

/// Whether each node is one.
fn vertices(input: &PartitionInput) -> Vec<bool> {
    let mut is_vertex = vec![false; input.nodes.len()];
    let mut is_passed = is_vertex.clone();
    for piece in &input.pieces {
        for (place, &at) in piece.nodes.iter().enumerate() {
            let node = &input.nodes[at];
            let is_end = place == 0 || place == piece.nodes.len() - 1;
            is_vertex[at] |= is_end || is_passed[at] || node.is_boundary || node.control.is_some();
            is_passed[at] = true;
        }
        // Such a segment is an edge of its own, so the neighbour knows its id and cost from its two nodes alone.
        for ends in piece.nodes.windows(2).filter(|ends| !ends.iter().all(|&at| input.is_at_home(at))) {
            ends.iter().for_each(|&at| is_vertex[at] = true);
        }
    }
    is_vertex
}

/// The edges along some of a piece's nodes. None leaves a blocked node, so that a planner that knows nothing of
/// barriers cannot pass one.
fn both_ways<'a>(
    profile: &Profile,
    input: &'a PartitionInput,
    piece: &'a RoadPiece,
    places: std::ops::Range<usize>,
) -> impl Iterator<Item = Edge<'a>> {
    let nodes = &input.nodes;
    let road = &input.roads[piece.road];
    let start = piece.start + places.start;
    let path = &piece.nodes[places];
    let segments = path.windows(2).map(|ends| metres(nodes[ends[0]].location, nodes[ends[1]].location));
    let (length, longest) = segments.fold((0.0, 0.0_f64), |(sum, most), next| (sum + next, most.max(next)));
    let is_dragged = longest > LONGEST_SEGMENT && road.tags.get("route").is_none();
    let ends = [path[0], path[path.len() - 1]];
    Direction::BOTH.into_iter().filter_map(move |direction| {
        let source = ends[direction as usize];
        let target = ends[1 - direction as usize];
        let is_blocked = nodes[source].control.as_ref().is_some_and(|control| control.is_blocked);
        let speed = road.speeds[direction as usize].filter(|_| !is_blocked)?;
        let seconds = length / speed * 3.6 + nodes[target].control.as_ref().map_or(0.0, |control| control.delay);
        Some(Edge {
            id: piece.way * IDS_PER_WAY + 2 * start as i64 + direction as i64,
            way: piece.way,
            road,
            start,
            path,
            direction,
            access: profile.access(&road.tags, direction),
            source,
            target,
            centimetres: (length * 100.0).round() as u64,
            centiseconds: ((seconds * 100.0).round() as u64).max(1),
            is_odd: length == 0.0 || is_dragged || !PLAUSIBLE_SPEEDS.contains(&speed),
        })
    })
}
