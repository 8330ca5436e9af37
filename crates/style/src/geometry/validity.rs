//! Where points and segments stand to each other.

use super::{Envelope, Shape, Xy, segments};

/// Positive if `point` is to the left of the segment, and 0 if it is in line with it.
fn side([a, b]: [Xy; 2], point: Xy) -> f64 {
    (b[0] - a[0]) * (point[1] - a[1]) - (b[1] - a[1]) * (point[0] - a[0])
}

/// Negative if the ends of `other` are on opposite sides of the segment, and 0 if one is in line with it.
fn straddle(segment: [Xy; 2], other: [Xy; 2]) -> f64 {
    side(segment, other[0]) * side(segment, other[1])
}

/// Whether two segments have a point in common. Either may be a point.
pub(crate) fn segments_meet(a: [Xy; 2], b: [Xy; 2]) -> bool {
    Envelope::around(a).is_some_and(|envelope| envelope.meets_segment(b))
        && straddle(a, b) <= 0.0
        && straddle(b, a) <= 0.0
}

/// Whether a point is inside a polygon. One on an edge may count either way.
pub(crate) fn encloses(rings: &[Vec<Xy>], point: Xy) -> bool {
    let is_crossed =
        |&[a, b]: &[Xy; 2]| (a[1] > point[1]) != (b[1] > point[1]) && (side([a, b], point) > 0.0) == (b[1] > a[1]);
    rings.iter().flat_map(|ring| segments(ring)).filter(is_crossed).count() % 2 == 1
}

impl Shape {
    /// Whether a shape that was valid in degrees still is. A projection bends a long edge, which may then pass on the
    /// other side of a corner, and it flattens what is next to a pole.
    pub(crate) fn survived_projection(&self) -> bool {
        let is_flat = |path: &[Xy]| path.iter().all(|point| point[1] == path[0][1]);
        if self.lines().any(|line| line.iter().all(|point| *point == line[0])) {
            return false;
        }
        let rings = || self.polygons().flatten();
        if rings().any(|ring| is_flat(ring)) {
            return false;
        }
        // Each edge from west to east, and all by their western ends.
        let edges = rings().flat_map(|ring| segments(ring)).map(|[a, b]| if a[0] <= b[0] { [a, b] } else { [b, a] });
        let mut edges = Vec::from_iter(edges);
        edges.sort_unstable_by(|a, b| a[0][0].total_cmp(&b[0][0]));
        edges.iter().enumerate().all(|(index, &edge)| {
            let mut beside = edges[index + 1..].iter().take_while(|other| other[0][0] < edge[1][0]);
            !beside.any(|&other| straddle(edge, other) < 0.0 && straddle(other, edge) < 0.0)
        })
    }
}
