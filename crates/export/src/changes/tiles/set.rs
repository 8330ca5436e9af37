//! A set of tiles, kept as runs along rows so that a filled area costs its height. What outgrows memory goes to disk.

use std::env;
use std::io::{BufReader, BufWriter, Read, Seek, Write};

use osmtide_formats::external::Sorter;
use osmtide_model::{Error, ErrorKind, Result};
use tempfile::SpooledTempFile;

use super::{TileOptions, Zooms};

/// The bits of a packed run that hold its length, below its row and first column.
const LENGTH_BITS: u32 = 63 - 2 * Zooms::LIMIT as u32;

/// The tiles of a row from one column to another, both included.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct TileRow {
    pub row: u32,
    pub first: u32,
    pub last: u32,
}

impl TileRow {
    /// Takes in the other run if the two overlap or meet, and tells whether they do.
    #[inline]
    pub fn join(&mut self, other: Self) -> bool {
        let joins = other.row == self.row && other.first <= self.last + 1 && self.first <= other.last + 1;
        if joins {
            self.first = self.first.min(other.first);
            self.last = self.last.max(other.last);
        }
        joins
    }

    fn tiles(self) -> u64 {
        u64::from(self.last - self.first) + 1
    }

    /// Numbers that sort as runs do. A very long run takes several.
    fn packed(self) -> impl Iterator<Item = i64> {
        (self.first..=self.last).step_by(1 << LENGTH_BITS).map(move |first| {
            let beyond_first = (self.last - first).min((1 << LENGTH_BITS) - 1);
            let start = i64::from(self.row) << Zooms::LIMIT | i64::from(first);
            start << LENGTH_BITS | i64::from(beyond_first)
        })
    }

    fn unpack(number: i64) -> Self {
        let start = number >> LENGTH_BITS;
        let first = (start & ((1 << Zooms::LIMIT) - 1)) as u32;
        let beyond_first = (number & ((1 << LENGTH_BITS) - 1)) as u32;
        Self { row: (start >> Zooms::LIMIT) as u32, first, last: first + beyond_first }
    }
}

/// Sorts the runs, and joins those that overlap or meet.
pub(super) fn merge(runs: &mut Vec<TileRow>) {
    runs.sort_unstable();
    runs.dedup_by(|next, run| run.join(*next));
}

/// The tiles of the highest zoom level that have been drawn so far.
pub(super) struct TileSet {
    options: TileOptions,
    /// The bytes of each buffer.
    memory: usize,
    recent: Vec<TileRow>,
    spilled: Sorter<1>,
    /// The runs that were spilled since the spilled ones were last counted.
    uncounted: u64,
}

impl TileSet {
    pub fn new(options: TileOptions, memory: usize) -> Self {
        Self { options, memory, recent: Vec::new(), spilled: Sorter::new(&env::temp_dir(), memory), uncounted: 0 }
    }

    /// Moves the runs into the set. It fails once it knows that the list will be too long.
    pub fn add(&mut self, runs: &mut Vec<TileRow>) -> Result<()> {
        self.recent.append(runs);
        let room = self.memory / size_of::<TileRow>();
        if self.recent.len() <= room {
            return Ok(());
        }
        merge(&mut self.recent);
        self.check(self.recent.iter().map(|run| run.tiles()).sum())?;
        if self.recent.len() > room / 2 {
            self.spill()?;
        }
        // Otherwise the disk could fill before the limit is noticed.
        if self.uncounted > self.options.max_tiles {
            self.sorted()?.each_run(0, |run| self.push_spilled(run))?;
        }
        Ok(())
    }

    /// Writes a line for each tile, by zoom level, then row, then column. A list that is too long is not begun.
    pub fn write(mut self, out: &mut impl Write) -> Result<()> {
        let Zooms { min, max } = self.options.zooms;
        let mut runs = self.sorted()?;
        let mut lines = 0;
        for zoom in min..=max {
            runs.each_run(max - zoom, |run| {
                lines += run.tiles();
                self.check(lines)
            })?;
        }
        for zoom in min..=max {
            let before = format!("{zoom}/");
            runs.each_run(max - zoom, |run| {
                let after = format!("/{}\n", run.row);
                for column in run.first..=run.last {
                    out.write_all(before.as_bytes())?;
                    out.write_all(itoa::Buffer::new().format(column).as_bytes())?;
                    out.write_all(after.as_bytes())?;
                }
                Ok(())
            })?;
        }
        Ok(())
    }

    fn check(&self, tiles: u64) -> Result<()> {
        let limit = self.options.max_tiles;
        if tiles <= limit {
            return Ok(());
        }
        let message = format_args!("more than {limit} tiles have expired, so everything is to be drawn again");
        Err(Error::new(ErrorKind::Limit, message).with_hint("for a list, raise --max-tiles or give a lower --zoom"))
    }

    fn spill(&mut self) -> Result<()> {
        self.uncounted += self.recent.len() as u64;
        std::mem::take(&mut self.recent).into_iter().try_for_each(|run| self.push_spilled(run))
    }

    fn push_spilled(&mut self, run: TileRow) -> Result<()> {
        run.packed().try_for_each(|number| self.spilled.push([number]))
    }

    /// Takes all runs out of the set, in order and each tile once.
    fn sorted(&mut self) -> Result<SortedRuns> {
        merge(&mut self.recent);
        self.spill()?;
        self.uncounted = 0;
        let mut spilled = std::mem::replace(&mut self.spilled, Sorter::new(&env::temp_dir(), self.memory)).finish()?;
        let mut file = BufWriter::new(SpooledTempFile::new(self.memory));
        let mut count = 0;
        let mut tiles = 0;
        let mut keep = |run: TileRow| {
            for number in run.packed() {
                file.write_all(&number.to_le_bytes()).map_err(temporary)?;
                count += 1;
            }
            tiles += run.tiles();
            self.check(tiles)
        };
        let mut open: Option<TileRow> = None;
        while let Some([number]) = spilled.next_up_to(i64::MAX)? {
            let run = TileRow::unpack(number);
            if !open.as_mut().is_some_and(|open| open.join(run)) {
                open.replace(run).map_or(Ok(()), &mut keep)?;
            }
        }
        open.map_or(Ok(()), &mut keep)?;
        Ok(SortedRuns { file: file.into_inner().map_err(|error| temporary(error.into_error()))?, count })
    }
}

/// Packed runs in order.
struct SortedRuns {
    file: SpooledTempFile,
    count: u64,
}

impl SortedRuns {
    /// Visits the runs of the tiles' ancestors so many `levels_up`, in order and each tile once.
    fn each_run(&mut self, levels_up: u8, mut visit: impl FnMut(TileRow) -> Result<()>) -> Result<()> {
        self.file.rewind().map_err(temporary)?;
        let mut file = BufReader::new(&mut self.file);
        let mut row: Vec<TileRow> = Vec::new();
        for _ in 0..self.count {
            let mut bytes = [0; 8];
            file.read_exact(&mut bytes).map_err(temporary)?;
            let run = TileRow::unpack(i64::from_le_bytes(bytes));
            let run = TileRow { row: run.row >> levels_up, first: run.first >> levels_up, last: run.last >> levels_up };
            if row.first().is_some_and(|earlier| earlier.row != run.row) {
                merge(&mut row);
                row.drain(..).try_for_each(&mut visit)?;
            }
            // Many rows fall into one, so repeats go before it grows.
            if row.len() == row.capacity() {
                merge(&mut row);
                row.reserve(row.len());
            }
            row.push(run);
        }
        merge(&mut row);
        row.into_iter().try_for_each(visit)
    }
}

fn temporary(error: std::io::Error) -> Error {
    Error::io("use a temporary file in", &env::temp_dir(), error)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_run_across_the_whole_map_survives_packing() {
        let edge = (1 << Zooms::LIMIT) - 1;
        let whole = TileRow { row: edge, first: 0, last: edge };
        let mut runs = Vec::from_iter(whole.packed().map(TileRow::unpack));
        merge(&mut runs);
        assert_eq!(runs, [whole]);
    }
}
