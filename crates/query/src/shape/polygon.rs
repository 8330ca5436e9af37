//! Areas as the edges of their outlines, in any order. A point is inside if a ray from it crosses an odd number.

use std::rc::Rc;

use osmtide_model::{Bounds, Location, Result};

use super::{BoxTree, ENTRY_BYTES, bounds_of, side};
use crate::meter::{Charge, Meter};

type OutlineSide = [Location; 2];

#[derive(Clone, Copy, PartialEq, Eq)]
enum Containment {
    Outside,
    OnOutline,
    Inside,
}

pub(crate) struct Polygon {
    bounds: Bounds,
    edges: BoxTree<OutlineSide>,
    charge: Charge,
}

impl Polygon {
    /// `None` without edges.
    pub fn new(edges: &[OutlineSide], meter: &Rc<Meter>) -> Result<Option<Self>> {
        let Some(bounds) = Bounds::around(edges.iter().flatten().copied()) else { return Ok(None) };
        let charge = Charge::new(meter, (edges.len() + 4) * ENTRY_BYTES)?;
        Ok(Some(Self { bounds, edges: BoxTree::new(edges.iter().map(|&edge| (bounds_of(edge), edge))), charge }))
    }

    pub fn bounds(&self) -> Bounds {
        self.bounds
    }

    pub fn bytes(&self) -> usize {
        self.charge.bytes()
    }

    /// Whether the point is inside or on the outline.
    pub fn has_point(&self, point: Location) -> bool {
        self.bounds.contains(point) && self.position([point, point]) != Containment::Outside
    }

    /// Where the middle between two points is.
    fn position(&self, ends: OutlineSide) -> Containment {
        let mut ray = bounds_of(ends);
        ray.max.x = i32::MAX;
        position(self.edges.meeting(ray).copied(), ends)
    }

    /// Whether some of the segment is inside, or if `outline_counts`, on the outline.
    fn meets(&self, [a, b]: OutlineSide, outline_counts: bool) -> bool {
        let bounds = bounds_of([a, b]);
        // Unless it crosses an edge, the segment is on one side between each two corners that it touches.
        let mut stops = vec![a, b];
        for &[c, d] in self.edges.meeting(bounds) {
            let sides = [c, d].map(|corner| side(a, b, corner).signum());
            if sides[0] * sides[1] < 0 && side(c, d, a).signum() * side(c, d, b).signum() < 0 {
                return true;
            }
            let touched = [c, d].into_iter().zip(sides).filter(|&(corner, side)| side == 0 && bounds.contains(corner));
            stops.extend(touched.map(|(corner, _)| corner));
        }
        stops.sort_unstable_by_key(|stop| (stop.x, stop.y));
        stops.windows(2).any(|ends| self.position([ends[0], ends[1]]) == Containment::Inside)
            || (outline_counts && stops.into_iter().any(|stop| self.has_point(stop)))
    }
}

/// Where the middle between two points is, given at least the edges to its east. Sums stand for twice the middle.
fn position(edges: impl Iterator<Item = OutlineSide>, [p, q]: OutlineSide) -> Containment {
    let twice = |units: i32| 2 * i64::from(units);
    let x = i64::from(p.x) + i64::from(q.x);
    let y = i64::from(p.y) + i64::from(q.y);
    let mut is_inside = false;
    for [a, b] in edges {
        let side = side(a, b, p) + side(a, b, q);
        let Bounds { min, max } = bounds_of([a, b]);
        if side == 0 && (twice(min.x)..=twice(max.x)).contains(&x) && (twice(min.y)..=twice(max.y)).contains(&y) {
            return Containment::OnOutline;
        }
        is_inside ^= (twice(a.y) > y) != (twice(b.y) > y) && (side > 0) == (b.y > a.y);
    }
    if is_inside { Containment::Inside } else { Containment::Outside }
}

/// Whether a closed ring has the point inside or on it.
pub(crate) fn surrounds(ring: &[Location], point: Location) -> bool {
    position(ring.windows(2).map(|ends| [ends[0], ends[1]]), [point, point]) != Containment::Outside
}

/// All that is in any of some polygons.
pub(crate) struct Polygons {
    pub(super) tree: BoxTree<Rc<Polygon>>,
    /// Whether a line that only touches an outline meets it.
    outline_counts: bool,
    /// The sorted ids of the closed ways that the polygons are. Each counts as in its own area.
    pub(super) ways: Vec<i64>,
}

impl Polygons {
    pub fn new(polygons: Vec<Rc<Polygon>>, outline_counts: bool) -> Self {
        let tree = BoxTree::new(polygons.into_iter().map(|polygon| (polygon.bounds, polygon)));
        Self { tree, outline_counts, ways: Vec::new() }
    }

    pub fn drawn_by(self, ways: Vec<i64>) -> Self {
        Self { ways, ..self }
    }

    pub(super) fn verdict(&self, bounds: Bounds) -> Option<bool> {
        let mut verdict = Some(false);
        for polygon in self.tree.meeting(bounds) {
            if polygon.edges.meeting(bounds).next().is_some() {
                verdict = None;
            } else if polygon.has_point(bounds.min) {
                return Some(true);
            }
        }
        verdict
    }

    pub(super) fn has_point(&self, point: Location) -> bool {
        self.tree.meeting(Bounds::of(point)).any(|polygon| polygon.has_point(point))
    }

    pub(super) fn meets_segment(&self, ends: OutlineSide) -> bool {
        self.tree.meeting(bounds_of(ends)).any(|polygon| polygon.meets(ends, self.outline_counts))
    }
}
