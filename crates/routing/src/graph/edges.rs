//! Splitting a partition's roads into directed edges.

use super::input::{IDS_PER_WAY, Input, Piece, metres};
use crate::profile::Direction;

/// No road runs straight for this many metres, so such a segment is a dragged node. Ferries are excused.
const LONGEST_SEGMENT: f64 = 50_000.0;
/// In km/h.
const PLAUSIBLE_SPEEDS: std::ops::RangeInclusive<f64> = 0.5..=200.0;

pub(super) struct Edge<'a> {
    pub id: i64,
    pub piece: &'a Piece,
    /// Its nodes in the way's order.
    pub path: &'a [usize],
    pub direction: Direction,
    pub source: usize,
    pub target: usize,
    pub centimetres: u64,
    pub centiseconds: u64,
    /// Whether its length or speed cannot be true.
    pub is_odd: bool,
}

/// Nodes are named by their index in the input.
pub(crate) struct Graph<'a> {
    pub(super) input: &'a Input,
    /// Sorted: the junctions, ends, barriers, signals and boundary nodes.
    pub(super) vertices: Vec<usize>,
    /// Sorted by id.
    pub(super) edges: Vec<Edge<'a>>,
}

impl<'a> Graph<'a> {
    pub fn of(input: &'a Input) -> Self {
        // Two marks make a vertex.
        let mut marks = vec![0_u8; input.nodes.len()];
        for piece in &input.pieces {
            for (place, &at) in piece.nodes.iter().enumerate() {
                let (node, is_end) = (&input.nodes[at], place == 0 || place == piece.nodes.len() - 1);
                let is_vertex = is_end || node.is_boundary || node.control.is_some();
                marks[at] = marks[at].saturating_add(1 + u8::from(is_vertex));
            }
        }
        let vertices = (0..marks.len()).filter(|&at| marks[at] > 1).collect();
        let mut graph = Self { input, vertices, edges: Vec::new() };
        for piece in &input.pieces {
            let mut first = 0;
            for last in (1..piece.nodes.len()).filter(|&place| marks[piece.nodes[place]] > 1) {
                graph.add_edges(piece, piece.start + first, &piece.nodes[first..=last]);
                first = last;
            }
        }
        graph
    }

    /// No edge leaves a blocked node, so that a planner that knows nothing of barriers cannot pass one.
    fn add_edges(&mut self, piece: &'a Piece, segment: usize, path: &'a [usize]) {
        let (nodes, road) = (&self.input.nodes, &self.input.roads[piece.road]);
        let segments = path.windows(2).map(|ends| metres(nodes[ends[0]].location, nodes[ends[1]].location));
        let (length, longest) = segments.fold((0.0, 0.0_f64), |(sum, most), next| (sum + next, most.max(next)));
        let is_dragged = longest > LONGEST_SEGMENT && road.tags.get("route").is_none();
        let (first, last) = (path[0], path[path.len() - 1]);
        for (direction, (source, target)) in Direction::BOTH.into_iter().zip([(first, last), (last, first)]) {
            let is_blocked = nodes[source].control.as_ref().is_some_and(|control| control.is_blocked);
            let Some(speed) = road.speeds[direction as usize].filter(|_| !is_blocked) else { continue };
            let seconds = length / speed * 3.6 + nodes[target].control.as_ref().map_or(0.0, |control| control.delay);
            self.edges.push(Edge {
                id: piece.way * IDS_PER_WAY + 2 * segment as i64 + direction as i64,
                piece,
                path,
                direction,
                source,
                target,
                centimetres: (length * 100.0).round() as u64,
                centiseconds: ((seconds * 100.0).round() as u64).max(1),
                is_odd: length == 0.0 || is_dragged || !PLAUSIBLE_SPEEDS.contains(&speed),
            });
        }
    }
}
