//! The point of a polygon that is farthest from its edges.
//!
//! Square cells are quartered, the most promising first, until none can hold a point that is noticeably better.

use std::cmp::Ordering;
use std::collections::BinaryHeap;
use std::f64::consts::SQRT_2;

use super::{Shape, Xy, encloses, segments, squared_gap};

/// What is noticeably better, as a share of the polygon's longer side.
const PRECISION: f64 = 0.001;

#[derive(Clone, Copy)]
struct Cell {
    centre: Xy,
    half_side: f64,
    /// From the centre to the nearest edge. It is negative outside.
    clearance: f64,
}

impl Cell {
    fn new(centre: Xy, half_side: f64, rings: &[Vec<Xy>]) -> Self {
        let gaps = rings.iter().flat_map(|ring| segments(ring)).map(|segment| squared_gap(centre, segment));
        let gap = gaps.fold(f64::INFINITY, f64::min).sqrt();
        Self { centre, half_side, clearance: if encloses(rings, centre) { gap } else { -gap } }
    }

    /// The most clearance that any point in it can have.
    fn promise(&self) -> f64 {
        self.clearance + self.half_side * SQRT_2
    }
}

impl Ord for Cell {
    fn cmp(&self, other: &Self) -> Ordering {
        self.promise().total_cmp(&other.promise())
    }
}

impl PartialOrd for Cell {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for Cell {
    fn eq(&self, other: &Self) -> bool {
        self.cmp(other).is_eq()
    }
}

impl Eq for Cell {}

impl Shape {
    /// The centre of the largest ellipse inside a polygon that is `stretch` times as wide as high.
    pub(crate) fn pole_of_inaccessibility(&self, stretch: f64) -> Self {
        let stretched = self.map(&|[x, y]| [x, y * stretch]);
        let (Self::Polygon(rings), Some(envelope), Self::Point(centroid)) =
            (&stretched, stretched.envelope(), stretched.centroid())
        else {
            return Self::Null;
        };
        let [width, height] = envelope.size();
        let precision = width.max(height) * PRECISION;
        let mut best = Cell::new(centroid, 0.0, rings);
        let mut cells = BinaryHeap::from([Cell::new(envelope.centre(), width.max(height) / 2.0, rings)]);
        while let Some(cell) = cells.pop() {
            if cell.clearance > best.clearance {
                best = cell;
            }
            if cell.promise() - best.clearance > precision {
                let half = cell.half_side / 2.0;
                for [east, north] in [[-half, -half], [-half, half], [half, -half], [half, half]] {
                    cells.push(Cell::new([cell.centre[0] + east, cell.centre[1] + north], half, rings));
                }
            }
        }
        Self::Point([best.centre[0], best.centre[1] / stretch])
    }
}
