//! The little that the gates must know of a partition, and the whole graph's largest component from that alone.
//!
//! A component that no path from one boundary node to another passes is complete, so only the largest such is kept.
//! The others are kept as one vertex each, with the arcs between them. The result is exact.

use osmtide_model::{Bounds, Location};
use serde::{Deserialize, Serialize};

use super::components::Components;
use super::edges::Graph;
use crate::sorted::sorted;

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Summary {
    pub centimetres: u64,
    pub centiseconds: u64,
    pub odd_edges: u64,
    #[serde(default)]
    pub unknown_access: u64,
    /// The vertices that are not boundary nodes. Sizes below count only these.
    inner_nodes: u64,
    largest_complete: u64,
    /// The size of each component that is kept.
    sizes: Vec<u64>,
    /// Each boundary node with its component.
    boundary: Vec<(i64, u32)>,
    arcs: Vec<(u32, u32)>,
}

/// Where a partition's edges lie, so that a search for a place can pass over most partitions.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Extent {
    /// West, south, east and north, in ten-millionths of a degree.
    bbox_e7: [i32; 4],
    /// The lowest and the highest.
    pub node_ids: [i64; 2],
}

impl Extent {
    pub fn of(graph: &Graph<'_>) -> Option<Self> {
        let nodes = || graph.edges().iter().flat_map(|edge| edge.path).map(|&at| &graph.input.nodes[at]);
        let Bounds { min, max } = Bounds::around(nodes().map(|node| node.location))?;
        let ids = || nodes().map(|node| node.id);
        Some(Self { bbox_e7: [min.x, min.y, max.x, max.y], node_ids: [ids().min()?, ids().max()?] })
    }

    /// Its point that is nearest to another.
    pub fn nearest_to(self, point: Location) -> Location {
        let [west, south, east, north] = self.bbox_e7;
        Location { x: point.x.max(west).min(east), y: point.y.max(south).min(north) }
    }
}

impl Summary {
    pub fn of(graph: &Graph<'_>) -> Self {
        let Graph { input, vertices, .. } = graph;
        let edges = graph.edges();
        let mut numbers = vec![0; input.nodes.len()];
        (0..).zip(vertices).for_each(|(number, &at)| numbers[at] = number);
        let weights: Vec<u64> = vertices.iter().map(|&at| u64::from(!input.nodes[at].is_boundary)).collect();
        let components =
            Components::find(&weights, edges.iter().map(|edge| (numbers[edge.source], numbers[edge.target])));
        let component = |at: usize| components.of[numbers[at] as usize] as usize;
        let arcs = edges.iter().map(|edge| (component(edge.source), component(edge.target)));
        let arcs = sorted(arcs.filter(|(from, to)| from != to));
        let boundary = || vertices.iter().copied().filter(|&at| input.nodes[at].is_boundary);

        let mut leads_out = vec![false; components.weights.len()];
        boundary().for_each(|at| leads_out[component(at)] = true);
        let mut is_reached = leads_out.clone();
        arcs.iter().for_each(|&(from, to)| leads_out[from] |= leads_out[to]);
        arcs.iter().rev().for_each(|&(from, to)| is_reached[to] |= is_reached[from]);

        let mut summary = Self::default();
        let mut kept = Vec::new();
        for (at, &size) in components.weights.iter().enumerate() {
            kept.push((leads_out[at] && is_reached[at]).then_some(summary.sizes.len() as u32));
            match kept[at] {
                Some(_) => summary.sizes.push(size),
                None => summary.largest_complete = summary.largest_complete.max(size),
            }
        }
        Self {
            centimetres: edges.iter().map(|edge| edge.centimetres).fold(0, u64::saturating_add),
            centiseconds: edges.iter().map(|edge| edge.centiseconds).fold(0, u64::saturating_add),
            odd_edges: edges.iter().filter(|edge| edge.is_odd).count() as u64,
            unknown_access: edges.iter().filter(|edge| edge.access.is_unknown).count() as u64,
            inner_nodes: weights.iter().sum(),
            boundary: boundary().filter_map(|at| Some((input.nodes[at].id, kept[component(at)]?))).collect(),
            arcs: arcs.iter().filter_map(|&(from, to)| kept[from].zip(kept[to])).collect(),
            ..summary
        }
    }

    /// Whether one that was read from a file can be used without a panic.
    pub fn is_sound(&self) -> bool {
        let components = self.boundary.iter().map(|&(_, at)| at).chain(self.arcs.iter().flat_map(|&(a, b)| [a, b]));
        components.max().is_none_or(|most| (most as usize) < self.sizes.len())
            && self
                .sizes
                .iter()
                .chain([&self.inner_nodes, &self.odd_edges, &self.unknown_access])
                .all(|&size| size <= u32::MAX.into())
    }
}

/// The number of vertices in the whole graph, and in its largest strongly connected component.
pub(crate) fn largest_component<'a>(summaries: impl Iterator<Item = &'a Summary>) -> (u64, u64) {
    let mut weights = Vec::new();
    let mut arcs = Vec::new();
    let mut boundary = Vec::new();
    let mut nodes = 0;
    let mut largest = 0;
    for summary in summaries {
        let first = weights.len() as u32;
        weights.extend(&summary.sizes);
        arcs.extend(summary.arcs.iter().map(|(from, to)| (first + from, first + to)));
        boundary.extend(summary.boundary.iter().map(|(node, at)| (*node, first + at)));
        nodes += summary.inner_nodes;
        largest = largest.max(summary.largest_complete);
    }
    boundary.sort_unstable();
    for copies in boundary.chunk_by(|a, b| a.0 == b.0) {
        let (_, first) = copies[0];
        arcs.extend(copies[1..].iter().flat_map(|&(_, other)| [(first, other), (other, first)]));
        weights[first as usize] += 1;
        nodes += 1;
    }
    (nodes, Components::find(&weights, arcs).weights.into_iter().fold(largest, u64::max))
}
