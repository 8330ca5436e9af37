//! The tiles that one geometry in Web Mercator touches, at one zoom level.

use roaring::RoaringTreemap;

use super::{HIGHEST_ZOOM, Tile};
use crate::geometry::{HALF_WORLD, Shape, Xy, segments};

/// The geometry touches more tiles than it may.
pub(super) struct TooMany;

pub(super) struct Drawing {
    /// The tiles along a side of the map.
    side: f64,
    buffer: f64,
    tiles: RoaringTreemap,
    /// How many more it may have.
    room: u64,
}

fn key(x: u32, y: u32) -> u64 {
    u64::from(y) << HIGHEST_ZOOM | u64::from(x)
}

pub(super) fn tile(zoom: u8, key: u64) -> Tile {
    Tile { zoom, x: (key & ((1 << HIGHEST_ZOOM) - 1)) as u32, y: (key >> HIGHEST_ZOOM) as u32 }
}

/// The tile around this one, a zoom level up.
pub(super) fn parent(child: u64) -> u64 {
    let Tile { x, y, .. } = tile(0, child);
    key(x / 2, y / 2)
}

pub(super) fn is_filled(shape: &Shape, fill_limit: f64) -> bool {
    shape.envelope().is_some_and(|envelope| envelope.size().iter().all(|&side| side <= fill_limit))
}

impl Drawing {
    pub(super) fn new(zoom: u8, buffer: f64, room: u64) -> Self {
        Self { side: f64::from(1_u32 << zoom), buffer, tiles: RoaringTreemap::new(), room }
    }

    pub(super) fn into_tiles(self) -> RoaringTreemap {
        self.tiles
    }

    pub(super) fn shape(&mut self, shape: &Shape, fill_limit: f64) -> Result<(), TooMany> {
        for path in shape.paths() {
            match path {
                &[point] => self.stroke([point, point])?,
                _ => segments(path).try_for_each(|segment| self.stroke(segment))?,
            }
        }
        if is_filled(shape, fill_limit) {
            self.fill(shape.polygons().flatten().flat_map(|ring| segments(ring)))?;
        }
        Ok(())
    }

    /// Draws a segment, widened by the buffer.
    pub(super) fn stroke(&mut self, segment: [Xy; 2]) -> Result<(), TooMany> {
        let [top, bottom] = self.downwards(segment);
        for row in self.index(top[1] - self.buffer)..=self.index(bottom[1] + self.buffer) {
            let band = [f64::from(row) - self.buffer, f64::from(row + 1) + self.buffer];
            let [enters, leaves] =
                if top[1] < bottom[1] { band.map(|y| x_at([top, bottom], y)) } else { [top[0], bottom[0]] };
            self.span(row, enters.min(leaves) - self.buffer, enters.max(leaves) + self.buffer)?;
        }
        Ok(())
    }

    /// Draws the tiles whose middle line runs inside the rings that these edges form. The edges were stroked before,
    /// so their heights are within the limit.
    pub(super) fn fill(&mut self, edges: impl IntoIterator<Item = [Xy; 2]>) -> Result<(), TooMany> {
        let mut crossings = Vec::new();
        for edge in edges {
            let edge = self.downwards(edge);
            let [first, end] = edge.map(|point| (point[1] - 0.5).ceil() as u32);
            crossings.extend((first..end).map(|row| (row, x_at(edge, f64::from(row) + 0.5))));
        }
        crossings.sort_unstable_by(|a, b| a.0.cmp(&b.0).then(a.1.total_cmp(&b.1)));
        crossings.as_chunks().0.iter().try_for_each(|&[(row, west), (_, east)]| self.span(row, west, east))
    }

    /// The ends in tiles from the north-west corner, the northern one first. What is beyond the map lands on its edge.
    fn downwards(&self, segment: [Xy; 2]) -> [Xy; 2] {
        let scale = |metres: f64| ((0.5 + metres / (2.0 * HALF_WORLD)) * self.side).clamp(0.0, self.side);
        let [a, b] = segment.map(|[x, y]| [scale(x), scale(-y)]);
        if a[1] <= b[1] { [a, b] } else { [b, a] }
    }

    fn index(&self, position: f64) -> u32 {
        position.min(self.side - 1.0) as u32
    }

    /// A buffer that passes the antimeridian goes on at the other side.
    fn span(&mut self, row: u32, west: f64, east: f64) -> Result<(), TooMany> {
        let beyond_west = (west < 0.0).then_some([west + self.side, self.side]);
        let beyond_east = (east > self.side).then_some([0.0, east - self.side]);
        for [west, east] in [Some([west, east]), beyond_west, beyond_east].into_iter().flatten() {
            let added = self.tiles.insert_range(key(self.index(west), row)..=key(self.index(east), row));
            self.room = self.room.checked_sub(added).ok_or(TooMany)?;
        }
        Ok(())
    }
}

/// Where a segment that runs downwards is at `y`, or at its nearer end.
fn x_at([top, bottom]: [Xy; 2], y: f64) -> f64 {
    top[0] + (bottom[0] - top[0]) * ((y - top[1]) / (bottom[1] - top[1])).clamp(0.0, 1.0)
}
