//! From linked edges to polygons.
//!
//! Following the links gives closed walks, each along one piece of the inside. A walk passes a point twice where a
//! hole touches another ring. The OGC's rings may not, so there the loop is cut off as a hole of its own.

use osmtide_model::Location;

use super::sweep::DirectedSegment;
use crate::Polygon;

const NONE: usize = usize::MAX;

/// The polygons, from west to east.
pub(super) fn trace(edges: &[DirectedSegment]) -> Vec<Polygon> {
    let mut polygons: Vec<Polygon> = Vec::new();
    let mut polygon_of_edge = vec![NONE; edges.len()];
    let mut path = Path { edges, steps: Vec::new(), step_at_vertex: vec![NONE; edges.len()] };
    for first in 0..edges.len() {
        if polygon_of_edge[first] != NONE {
            continue;
        }
        // This is the lowest edge at its walk's westernmost point. With the inside below it, the walk goes round
        // holes in a polygon that is already known; otherwise the edge is on a new polygon's outer ring.
        let owner = edges[first].floor.map_or(polygons.len(), |floor| polygon_of_edge[floor]);
        if owner == polygons.len() {
            polygons.push(Polygon { outer: Vec::new(), holes: Vec::new() });
        }
        let polygon = &mut polygons[owner];
        let mut edge = first;
        while polygon_of_edge[edge] == NONE {
            polygon_of_edge[edge] = owner;
            match path.follow(edge) {
                Some(ring) if polygon.outer.is_empty() && path.steps.is_empty() => polygon.outer = ring,
                Some(ring) => polygon.holes.push(ring),
                None => {}
            }
            edge = edges[edge].next;
        }
    }
    polygons
}

/// The edges of a walk that are not yet in a ring.
struct Path<'a> {
    edges: &'a [DirectedSegment],
    steps: Vec<usize>,
    /// The place in `steps` of the edge that leaves each vertex.
    step_at_vertex: Vec<usize>,
}

impl Path<'_> {
    /// Adds an edge. If that leads back to a point of the path, takes the loop out as a ring.
    fn follow(&mut self, index: usize) -> Option<Vec<Location>> {
        let edge = &self.edges[index];
        self.step_at_vertex[edge.vertex] = self.steps.len();
        self.steps.push(index);
        let start = Some(self.step_at_vertex[self.edges[edge.next].vertex]).filter(|&step| step != NONE)?;
        let mut ring = Vec::with_capacity(self.steps.len() - start + 1);
        for step in self.steps.drain(start..) {
            self.step_at_vertex[self.edges[step].vertex] = NONE;
            ring.push(self.edges[step].from);
        }
        close_at_least_point(&mut ring);
        Some(ring)
    }
}

/// Turns a ring's points, each given once, so that the westernmost is first, and repeats that at the end.
pub(super) fn close_at_least_point(ring: &mut Vec<Location>) {
    if let Some((index, &least)) = ring.iter().enumerate().min_by_key(|&(_, point)| point) {
        ring.rotate_left(index);
        ring.push(least);
    }
}
