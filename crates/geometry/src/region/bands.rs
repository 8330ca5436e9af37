//! A polygon's edges, sorted into bands of latitude so that a point is tested against few of them.

use std::cmp::Ordering;
use std::ops::RangeInclusive;

use osmtide_model::{Bounds, Location};

use crate::segment::side;

/// A straight piece of a ring, with the inside on its left.
#[derive(Clone, Copy, Debug)]
pub(super) struct RingSide {
    pub from: Location,
    pub to: Location,
    /// Crossings are counted for each feature alone, so that two which overlap do not cancel.
    pub feature: usize,
}

/// Bands of one height, from the south. Each has the edges that reach into it, in their first order.
#[derive(Clone, Debug)]
pub(super) struct Bands {
    south: i32,
    /// A band is 2 to this power high.
    shift: u32,
    bands: Vec<Vec<RingSide>>,
}

impl Bands {
    /// Indexes the edges for points within `bounds`. There is at least one, and they are grouped by feature.
    pub fn new(edges: &[RingSide], bounds: Bounds) -> Self {
        // With bands at least half as high as the mean edge, memory is linear in the edges whatever their shape.
        let span = bounds.max.y.abs_diff(bounds.min.y);
        let climb: u64 = edges.iter().map(|edge| u64::from(edge.from.y.abs_diff(edge.to.y))).sum();
        let shift = (climb.max(span.into()) / edges.len() as u64).max(1).ilog2();
        let mut index = Self { south: bounds.min.y, shift, bands: vec![Vec::new(); (span >> shift) as usize + 1] };
        for edge in edges {
            for band in index.reach(edge, bounds) {
                index.bands[band].push(*edge);
            }
        }
        index
    }

    /// A hole can stick out of the bounds, hence the clamping.
    fn reach(&self, edge: &RingSide, bounds: Bounds) -> RangeInclusive<usize> {
        let [a, b] = [edge.from, edge.to].map(|end| self.band(end.y.clamp(bounds.min.y, bounds.max.y)));
        a.min(b)..=a.max(b)
    }

    #[inline]
    fn band(&self, y: i32) -> usize {
        (y.abs_diff(self.south) >> self.shift) as usize
    }

    /// Every edge that reaches between two latitudes within the bounds, among others and with repeats.
    pub fn between(&self, south: i32, north: i32) -> impl Iterator<Item = &RingSide> {
        self.bands[self.band(south)..=self.band(north)].iter().flatten()
    }

    /// The number of edges that a look at this latitude goes through.
    pub fn count_near(&self, y: i32) -> usize {
        self.bands[self.band(y)].len()
    }

    /// Whether a point within the bounds is a vertex, or has an odd number of one feature's edges to its east.
    pub fn contains(&self, point: Location) -> bool {
        let mut feature = 0;
        let mut inside = false;
        for edge in &self.bands[self.band(point.y)] {
            if edge.from == point || (inside && edge.feature != feature) {
                return true;
            }
            feature = edge.feature;
            let rises = edge.to.y > point.y;
            if rises != (edge.from.y > point.y) {
                // A point on the edge counts as on its left: west of one that rises, east of one that falls.
                inside ^= rises == (side(edge.from, edge.to, point) != Ordering::Less);
            }
        }
        inside
    }
}
