//! From points, lines and rings to the tiles that they touch, at one zoom level.

use std::f64::consts::TAU;
use std::sync::{Mutex, PoisonError};

use osmtide_model::{Bounds, Location, Result};

use super::TileOptions;
use super::set::{TileRow, TileSet, merge};

/// The places in a raster's table of rows while it has few runs.
const FEW_ROWS: usize = 256;

/// A straight line from one point to another.
pub(super) type TileSegment = [Location; 2];

/// A place in tiles east and south of the map's north-west corner.
#[derive(Clone, Copy)]
struct TileXy {
    x: f64,
    y: f64,
}

/// One thread's way to draw into a set of tiles.
pub(super) struct Raster<'a> {
    /// The tiles along a side of the map.
    side: f64,
    buffer: f64,
    runs: Vec<TileRow>,
    /// The most runs that it holds.
    room: usize,
    /// For each row, modulo the table's length, the index of its latest run. Most new runs can join that one.
    latest: Vec<u32>,
    set: &'a Mutex<TileSet>,
}

impl<'a> Raster<'a> {
    /// A raster that holds about `memory` bytes.
    pub fn new(set: &'a Mutex<TileSet>, options: &TileOptions, memory: usize) -> Self {
        Self {
            side: f64::from(1_u32 << options.zooms.max),
            buffer: options.buffer,
            runs: Vec::new(),
            room: memory / size_of::<TileRow>(),
            latest: vec![0; FEW_ROWS],
            set,
        }
    }

    /// Hands what was drawn to the set.
    pub fn flush(&mut self) -> Result<()> {
        merge(&mut self.runs);
        self.set.lock().unwrap_or_else(PoisonError::into_inner).add(&mut self.runs)
    }

    /// The number of tiles that a box touches.
    pub fn tiles_in(&self, bounds: Bounds) -> u64 {
        let south_west = self.project(bounds.min);
        let north_east = self.project(bounds.max);
        let span = |from: f64, to: f64| (to.floor() - from.floor()) as u64 + 1;
        span(south_west.x, north_east.x) * span(north_east.y, south_west.y)
    }

    /// Draws a segment, widened by the buffer.
    pub fn stroke(&mut self, segment: TileSegment) -> Result<()> {
        let [top, bottom] = self.downwards(segment);
        let last_row = (bottom.y + self.buffer).min(self.side - 1.0) as u32;
        for row in (top.y - self.buffer) as u32..=last_row {
            let above = f64::from(row) - self.buffer;
            let below = f64::from(row) + 1.0 + self.buffer;
            let enters = if top.y < above && top.y < bottom.y { x_at(top, bottom, above) } else { top.x };
            let leaves = if bottom.y > below && top.y < bottom.y { x_at(top, bottom, below) } else { bottom.x };
            self.span(row, enters.min(leaves) - self.buffer, enters.max(leaves) + self.buffer)?;
        }
        Ok(())
    }

    /// Draws the tiles whose middle line is anywhere inside an odd number of the rings that these edges form.
    /// With the edges' strokes, that is every tile that the inside touches.
    pub fn fill(&mut self, edges: impl IntoIterator<Item = TileSegment>) -> Result<()> {
        let row_below = |point: TileXy| (point.y - 0.5).ceil() as u32;
        let edges = edges.into_iter().map(|edge| self.downwards(edge));
        let mut waiting = Vec::from_iter(edges.filter(|&[top, bottom]| row_below(top) < row_below(bottom)));
        waiting.sort_unstable_by(|[a, _], [b, _]| b.y.total_cmp(&a.y));
        let mut crossing = Vec::new();
        let mut columns = Vec::new();
        while let Some(&[highest, _]) = waiting.last() {
            for row in row_below(highest).. {
                crossing.retain(|&[_, bottom]: &[TileXy; 2]| row < row_below(bottom));
                crossing.extend(std::iter::from_fn(|| waiting.pop_if(|[top, _]| row_below(*top) <= row)));
                if crossing.is_empty() {
                    break;
                }
                columns.clear();
                columns.extend(crossing.iter().map(|&[top, bottom]| x_at(top, bottom, f64::from(row) + 0.5)));
                columns.sort_unstable_by(f64::total_cmp);
                columns.as_chunks().0.iter().try_for_each(|&[west, east]| self.span(row, west, east))?;
            }
        }
        Ok(())
    }

    /// The ends of a segment, the northern one first.
    fn downwards(&self, segment: TileSegment) -> [TileXy; 2] {
        let [from, to] = segment.map(|location| self.project(location));
        if from.y < to.y { [from, to] } else { [to, from] }
    }

    /// Points beyond the map's 85° land on its edge.
    fn project(&self, location: Location) -> TileXy {
        let south = 0.5 - location.lat().to_radians().tan().asinh() / TAU;
        let inside = |share: f64| (share * self.side).clamp(0.0, self.side.next_down());
        TileXy { x: inside(location.lon() / 360.0 + 0.5), y: inside(south) }
    }

    /// A buffer that passes the antimeridian goes on at the other side.
    #[inline]
    fn span(&mut self, row: u32, west: f64, east: f64) -> Result<()> {
        if west < 0.0 {
            self.add(row, west + self.side, self.side)?;
        }
        if east >= self.side {
            self.add(row, 0.0, east - self.side)?;
        }
        self.add(row, west, east)
    }

    #[inline]
    fn add(&mut self, row: u32, west: f64, east: f64) -> Result<()> {
        let run = TileRow { row, first: west as u32, last: east.min(self.side - 1.0) as u32 };
        let place = row as usize & (self.latest.len() - 1);
        // An index that is out of date does no harm, since runs of other rows do not join.
        if self.runs.get_mut(self.latest[place] as usize).is_some_and(|latest| latest.join(run)) {
            return Ok(());
        }
        self.latest[place] = self.runs.len() as u32;
        self.runs.push(run);
        if self.runs.len() > self.latest.len() {
            self.latest.resize(2 * self.latest.len(), 0);
        }
        if self.runs.len() >= self.room { self.flush() } else { Ok(()) }
    }
}

/// Where a segment that is not level reaches `y`.
fn x_at(top: TileXy, bottom: TileXy, y: f64) -> f64 {
    let x = top.x + (bottom.x - top.x) * (y - top.y) / (bottom.y - top.y);
    x.clamp(top.x.min(bottom.x), top.x.max(bottom.x))
}
