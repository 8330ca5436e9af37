//! Where an object is filed in the spatial index: a grid of cells at each of 17 sizes.
//!
//! A box is filed once, under the cell of its south-west corner, in the finest grid where it reaches no further than
//! the next cell. So a search looks one cell further west and south than it was asked to.

use std::ops::RangeInclusive;

use osmtide_model::{Bounds, Location};

use crate::page::Key;

/// The finest cells are 2¹⁵ units wide: 365 m at the equator.
const CELL_BITS: u32 = 15;
/// At this level two cells span all coordinates.
pub(crate) const TOP_LEVEL: u32 = 31 - CELL_BITS;
const LEVEL_SHIFT: u32 = 2 * (32 - CELL_BITS);
/// A place has its edges in eighths of its cell.
const STEP_BITS: u32 = CELL_BITS - 3;
/// A search reads at most this many runs of cells along each axis.
const RUNS_PER_AXIS: u32 = 8;

/// A box, rounded outwards so that it fits one number.
///
/// From the top: the cell's corner in Z-order, 5 bits of level, and for each axis 3 bits for the lower edge and 4 for
/// the upper.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Place(pub i64);

impl Place {
    pub fn around(bounds: Bounds) -> Self {
        let min = unsigned(bounds.min);
        let max = unsigned(bounds.max);
        let fits =
            |level: &u32| (0..2).all(|axis| (max[axis] >> CELL_BITS >> level) - (min[axis] >> CELL_BITS >> level) <= 1);
        let level = (0..TOP_LEVEL).find(fits).unwrap_or(TOP_LEVEL);
        let corner = min.map(|units| units >> CELL_BITS >> level << level);
        let [x, y] = [0, 1].map(|axis| {
            let steps = |units: u32| i64::from((units - (corner[axis] << CELL_BITS)) >> STEP_BITS >> level);
            steps(min[axis]) << 4 | steps(max[axis])
        });
        Self(interleave(corner) << 19 | i64::from(level) << 14 | x << 7 | y)
    }

    pub fn level(self) -> u32 {
        ((self.0 >> 14 & 31) as u32).min(TOP_LEVEL)
    }

    pub fn cell(self) -> Key {
        Key::from(self.level()) << LEVEL_SHIFT | self.0 >> 19 >> (2 * self.level())
    }

    pub fn bounds(self) -> Bounds {
        let corner = separate(self.0 >> 19);
        let shift = STEP_BITS + self.level();
        let [x, y] = [(corner[0], self.0 >> 7), (corner[1], self.0)].map(|(corner, edges)| {
            let edge = |steps: i64| (i64::from(corner) << CELL_BITS) + (steps << shift) + i64::from(i32::MIN);
            [edge(edges >> 4 & 7), edge((edges & 15) + 1) - 1].map(|units| units.min(i32::MAX.into()) as i32)
        });
        Bounds { min: Location { x: x[0], y: y[0] }, max: Location { x: x[1], y: y[1] } }
    }

    pub fn covers(self, bounds: Bounds) -> bool {
        let own = self.bounds();
        own.union(bounds) == own
    }
}

/// The cell of a node.
pub(crate) fn cell_of(location: Location) -> Key {
    interleave(unsigned(location).map(|units| units >> CELL_BITS))
}

/// The cells of one level under which something that meets a box can be filed.
pub(crate) struct CellSearch {
    level: u32,
    min: [u32; 2],
    max: [u32; 2],
}

impl CellSearch {
    pub fn for_nodes(bounds: Bounds) -> Self {
        Self::new(bounds, 0, 0)
    }

    pub fn for_places(bounds: Bounds, level: u32) -> Self {
        Self::new(bounds, level, 1)
    }

    fn new(bounds: Bounds, level: u32, reach: u32) -> Self {
        let [min, max] =
            [bounds.min, bounds.max].map(|corner| unsigned(corner).map(|units| units >> CELL_BITS >> level));
        Self { level, min: min.map(|cell| cell.saturating_sub(reach)), max }
    }

    /// Runs of keys that hold all of the cells, and some others.
    pub fn runs(&self) -> impl Iterator<Item = RangeInclusive<Key>> {
        let Self { level, min, max } = *self;
        let extent = max[0].saturating_sub(min[0]).max(max[1].saturating_sub(min[1]));
        let shift = u32::BITS - (extent / RUNS_PER_AXIS).leading_zeros();
        let along = move |axis: usize| min[axis] >> shift..=max[axis] >> shift;
        along(0).flat_map(move |x| along(1).map(move |y| [x, y])).map(move |square| {
            let first = Key::from(level) << LEVEL_SHIFT | interleave(square) << (2 * shift);
            first..=first + (1 << (2 * shift)) - 1
        })
    }

    pub fn includes(&self, cell: Key) -> bool {
        let cell = separate(cell & ((1 << LEVEL_SHIFT) - 1));
        (0..2).all(|axis| (self.min[axis]..=self.max[axis]).contains(&cell[axis]))
    }
}

fn unsigned(location: Location) -> [u32; 2] {
    [location.x, location.y].map(|units| units.abs_diff(i32::MIN))
}

const MASKS: [u64; 6] = [
    0x5555_5555_5555_5555,
    0x3333_3333_3333_3333,
    0x0f0f_0f0f_0f0f_0f0f,
    0x00ff_00ff_00ff_00ff,
    0x0000_ffff_0000_ffff,
    0x0000_0000_ffff_ffff,
];

/// Z-order: the bits of x and y in turn, so that a square of cells is a run of numbers.
fn interleave(cell: [u32; 2]) -> i64 {
    let [x, y] =
        cell.map(|bits| (0..5).rev().fold(u64::from(bits), |bits, step| (bits | bits << (1 << step)) & MASKS[step]));
    (x | y << 1) as i64
}

fn separate(code: i64) -> [u32; 2] {
    [code as u64, code as u64 >> 1]
        .map(|bits| (0..5).fold(bits & MASKS[0], |bits, step| (bits | bits >> (1 << step)) & MASKS[step + 1]) as u32)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_place_covers_its_box_and_is_found_from_every_corner() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..20_000 {
            let mut point = || {
                let [x, y] = [(); 2].map(|()| match random.u8(..20) {
                    0 => i32::MIN,
                    1 => i32::MAX,
                    _ => random.i32(..) >> random.u32(..31),
                });
                Bounds::of(Location { x, y })
            };
            let bounds = point().union(point());
            let other = point();
            let place = Place::around(bounds);
            assert!(place.covers(bounds), "{bounds}");
            assert_eq!(Place::around(place.bounds()), place, "{bounds}");
            for corner in [bounds.min, bounds.max] {
                let search = CellSearch::for_places(other.union(Bounds::of(corner)), place.level());
                assert!(search.includes(place.cell()) && search.runs().any(|run| run.contains(&place.cell())));
            }
        }
    }
}
