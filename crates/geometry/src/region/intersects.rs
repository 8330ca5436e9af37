//! Whether a geometry shares a point with a region.

use std::cmp::Ordering;

use osmtide_model::{Bounds, Location};

use super::Region;
use crate::segment::side;
use crate::{Geometry, Polygon};

impl Region {
    /// Whether the two share a point: a line may only cross the region, and an area may surround it.
    /// A point is decided by [`Self::contains`].
    pub fn intersects(&self, geometry: &Geometry) -> bool {
        match geometry {
            _ if geometry.bounds().is_none_or(|bounds| !bounds.intersects(self.bounds)) => false,
            Geometry::Point(point) => self.contains(*point),
            Geometry::Line(points) => self.meets_line(points),
            Geometry::Lines(lines) => lines.iter().any(|points| self.meets_line(points)),
            Geometry::Area(polygons) => {
                let rings = || polygons.iter().flat_map(Polygon::rings);
                // Where no outlines meet, each of the region's rings lies wholly in the area or wholly out of it.
                rings().any(|ring| self.meets_line(ring)) || self.anchors.iter().any(|&point| surround(rings(), point))
            }
        }
    }

    fn meets_line(&self, points: &[Location]) -> bool {
        points.iter().any(|&point| self.contains(point)) || points.array_windows().any(|&ends| self.meets_outline(ends))
    }

    fn meets_outline(&self, segment: [Location; 2]) -> bool {
        let reach = box_of(segment);
        if !reach.intersects(self.bounds) {
            return false;
        }
        let Bounds { min, max } = self.bounds;
        let Some(outline) = &self.outline else {
            let corners = [min, Location { x: max.x, y: min.y }, max, Location { x: min.x, y: max.y }, min];
            return corners.array_windows().any(|&edge| meet(edge, segment));
        };
        outline.between(reach.min.y.max(min.y), reach.max.y.min(max.y)).any(|edge| meet([edge.from, edge.to], segment))
    }
}

fn box_of([from, to]: [Location; 2]) -> Bounds {
    Bounds::of(from).union(Bounds::of(to))
}

fn meet(a: [Location; 2], b: [Location; 2]) -> bool {
    let parts =
        |[from, to]: [Location; 2], [p, q]: [Location; 2]| side(from, to, p) as i8 * side(from, to, q) as i8 <= 0;
    box_of(a).intersects(box_of(b)) && parts(a, b) && parts(b, a)
}

/// Whether an odd number of closed rings go round a point that is on none of them.
fn surround<'a>(rings: impl Iterator<Item = &'a [Location]>, point: Location) -> bool {
    let to_the_east = |&&[from, to]: &&[Location; 2]| {
        let rises = to.y > point.y;
        rises != (from.y > point.y) && rises == (side(from, to, point) == Ordering::Greater)
    };
    rings.flat_map(<[Location]>::array_windows).filter(to_the_east).count() % 2 == 1
}
