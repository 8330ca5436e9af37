//! Exact tests on points and segments.

use std::cmp::Ordering;

use osmtide_model::Location;

/// Where `point` lies, looking from `from` to `to`: `Greater` on the left, `Less` on the right, `Equal` in line.
///
/// All three must be on the globe: a width times a height then stays below 2⁶³.
#[inline]
pub(crate) fn side(from: Location, to: Location, point: Location) -> Ordering {
    let [dx, dy] = offset(from, to);
    let [px, py] = offset(from, point);
    (dx * py).cmp(&(dy * px))
}

/// Twice the area of a closed ring, positive if it runs counter-clockwise.
pub(crate) fn double_area(ring: &[Location]) -> i128 {
    ring.array_windows().map(|&[from, to]| cross(offset(ring[0], from), offset(ring[0], to))).sum()
}

#[inline]
fn offset(from: Location, to: Location) -> [i64; 2] {
    [i64::from(to.x) - i64::from(from.x), i64::from(to.y) - i64::from(from.y)]
}

#[inline]
fn cross([ax, ay]: [i64; 2], [bx, by]: [i64; 2]) -> i128 {
    i128::from(ax) * i128::from(by) - i128::from(ay) * i128::from(bx)
}

/// Two different points with no direction: `start` is the western one, or the southern one on a meridian.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Segment {
    pub start: Location,
    pub end: Location,
}

impl Segment {
    /// The segments between consecutive points, of which no two may be equal.
    pub fn along(points: &[Location]) -> impl Iterator<Item = Self> {
        points.array_windows().map(|&[a, b]| Self { start: a.min(b), end: a.max(b) })
    }

    /// `Greater` if the point is above the segment's line. West of a meridian counts as above.
    #[inline]
    pub fn side(self, point: Location) -> Ordering {
        side(self.start, self.end, point)
    }

    /// By start, then from the lowest direction to the highest, then by length.
    #[inline]
    pub fn sweep_order(&self, other: &Self) -> Ordering {
        self.start.cmp(&other.start).then_with(|| other.side(self.end)).then_with(|| self.end.cmp(&other.end))
    }

    /// The point where the two pass through each other, if it is an end of neither.
    #[inline]
    pub fn crossing(self, other: Self) -> Option<Location> {
        let splits = |a: Self, b: Self| a.side(b.start) as i8 * (a.side(b.end) as i8) < 0;
        (splits(self, other) && splits(other, self)).then(|| {
            let own = offset(self.start, self.end);
            let others = offset(other.start, other.end);
            let part = cross(offset(self.start, other.start), others);
            let whole = cross(own, others);
            let advance = |from: i32, by: i64| (i128::from(from) + i128::from(by) * part / whole) as i32;
            Location { x: advance(self.start.x, own[0]), y: advance(self.start.y, own[1]) }
        })
    }
}
