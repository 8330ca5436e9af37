//! Sorting rows of any size by table and place: sorted runs in a nameless file, merged as they are read.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::env;
use std::fs::File;
use std::io::{self, BufRead, BufReader, BufWriter, Read, Seek, Write};
use std::ops::Range;
use std::os::unix::fs::FileExt;

use osmtide_model::{Error, Result};

/// The bytes that are read from one run, or written, at a time.
const BUFFER: usize = 32 << 10;

/// A table's index, and a place.
type SortKey = (u64, u64);

/// Tuples side by side.
#[derive(Default)]
pub struct Tuples {
    bytes: Vec<u8>,
    entries: Vec<(SortKey, Range<usize>)>,
}

impl Tuples {
    /// Each in order.
    pub fn iter(&self) -> impl Iterator<Item = &[u8]> {
        self.entries.iter().map(|(_, range)| &self.bytes[range.clone()])
    }

    /// Each with its place.
    pub fn placed(&self) -> impl Iterator<Item = (u64, &[u8])> {
        self.entries.iter().map(|((_, place), _)| *place).zip(self.iter())
    }

    fn push(&mut self, key: SortKey, tuple: &[u8]) {
        self.entries.push((key, self.bytes.len()..self.bytes.len() + tuple.len()));
        self.bytes.extend_from_slice(tuple);
    }

    fn clear(&mut self) {
        self.bytes.clear();
        self.entries.clear();
    }
}

/// Takes tuples in any order. Those of one table and place keep the order in which they came.
pub struct Ordered {
    memory: usize,
    held: Tuples,
    file: File,
    runs: Vec<Range<u64>>,
    /// The tuples in all.
    pub count: u64,
}

impl Ordered {
    /// It holds about `memory` bytes.
    pub fn new(memory: usize) -> Result<Self> {
        let file = tempfile::tempfile().map_err(failed)?;
        Ok(Self { memory, held: Tuples::default(), file, runs: Vec::new(), count: 0 })
    }

    /// Adds a tuple.
    pub fn push(&mut self, table: usize, place: u64, tuple: &[u8]) -> Result<()> {
        self.count += 1;
        self.held.push((table as u64, place), tuple);
        if self.held.bytes.len() >= self.memory { self.spill().map_err(failed) } else { Ok(()) }
    }

    fn spill(&mut self) -> io::Result<()> {
        self.held.entries.sort_unstable_by_key(|(key, range)| (*key, range.start));
        let mut out = BufWriter::with_capacity(BUFFER, &self.file);
        for (((table, place), _), tuple) in self.held.entries.iter().zip(self.held.iter()) {
            out.write_all([*table, *place, tuple.len() as u64].map(u64::to_le_bytes).as_flattened())?;
            out.write_all(tuple)?;
        }
        let start = self.runs.last().map_or(0, |run| run.end);
        self.runs.push(start..out.stream_position()?);
        self.held.clear();
        Ok(())
    }

    /// Gives `each` the tuples in order, some of one table at a time.
    pub fn finish(mut self, mut each: impl FnMut(usize, &Tuples) -> Result<()>) -> Result<()> {
        self.spill().map_err(failed)?;
        let open =
            |unread: &Range<u64>| BufReader::with_capacity(BUFFER, Run { file: &self.file, unread: unread.clone() });
        let mut runs = Vec::from_iter(self.runs.iter().map(open));
        let mut heads = BinaryHeap::new();
        for (index, run) in runs.iter_mut().enumerate() {
            heads.extend(head(run, index).map_err(failed)?);
        }
        let mut tuple = Vec::new();
        while let Some(Reverse((key, index, length))) = heads.pop() {
            tuple.resize(length, 0);
            runs[index].read_exact(&mut tuple).map_err(failed)?;
            heads.extend(head(&mut runs[index], index).map_err(failed)?);
            self.held.push(key, &tuple);
            let ends_table = heads.peek().is_none_or(|Reverse(((table, _), ..))| *table != key.0);
            if ends_table || self.held.bytes.len() >= self.memory / 8 {
                each(key.0 as usize, &self.held)?;
                self.held.clear();
            }
        }
        Ok(())
    }
}

/// The key and the length of a run's next tuple, around the run's index.
fn head(run: &mut impl BufRead, index: usize) -> io::Result<Option<Reverse<(SortKey, usize, usize)>>> {
    if run.fill_buf()?.is_empty() {
        return Ok(None);
    }
    let mut numbers = [[0; 8]; 3];
    run.read_exact(numbers.as_flattened_mut())?;
    let [table, place, length] = numbers.map(u64::from_le_bytes);
    Ok(Some(Reverse(((table, place), index, length as usize))))
}

struct Run<'a> {
    file: &'a File,
    unread: Range<u64>,
}

impl Read for Run<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let wanted = (self.unread.end - self.unread.start).min(buffer.len() as u64) as usize;
        let length = self.file.read_at(&mut buffer[..wanted], self.unread.start)?;
        self.unread.start += length as u64;
        Ok(length)
    }
}

fn failed(error: io::Error) -> Error {
    Error::io("use a temporary file in", &env::temp_dir(), error)
}
