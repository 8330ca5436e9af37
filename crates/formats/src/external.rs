//! Sorting more records than fit in memory: sorted runs in a nameless file, merged as they are read.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::collections::binary_heap::PeekMut;
use std::fs::File;
use std::io;
use std::ops::Range;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};

use osmtide_model::{Error, Result, varint};
use rayon::slice::ParallelSliceMut;

/// The bytes that are written, or read from one run, at a time.
const BUFFER: usize = 32 << 10;

/// Takes records of `N` numbers in any order.
pub struct Sorter<const N: usize> {
    folder: PathBuf,
    capacity: usize,
    records: Vec<[i64; N]>,
    file: Option<File>,
    runs: Vec<Range<u64>>,
}

impl<const N: usize> Sorter<N> {
    /// A sorter that holds `memory` bytes, and puts the rest in `folder`.
    pub fn new(folder: &Path, memory: usize) -> Self {
        let capacity = (memory / size_of::<[i64; N]>()).max(1);
        Self { folder: folder.to_owned(), capacity, records: Vec::new(), file: None, runs: Vec::new() }
    }

    /// Adds a record.
    #[inline]
    pub fn push(&mut self, record: [i64; N]) -> Result<()> {
        if self.records.len() == self.capacity {
            self.spill().map_err(|error| failed(&self.folder, error))?;
        }
        self.records.push(record);
        Ok(())
    }

    /// Writes the records as a run, each number as its difference from that in the record before.
    fn spill(&mut self) -> io::Result<()> {
        self.records.par_sort_unstable();
        let file = match &mut self.file {
            Some(file) => file,
            none => none.insert(tempfile::tempfile_in(&self.folder)?),
        };
        let start = self.runs.last().map_or(0, |run| run.end);
        let mut end = start;
        let mut previous = [0; N];
        let mut bytes = Vec::new();
        for records in self.records.chunks(BUFFER) {
            for &record in records {
                (0..N).for_each(|at| varint::write(&mut bytes, varint::zigzag(record[at].wrapping_sub(previous[at]))));
                previous = record;
            }
            file.write_all_at(&bytes, end)?;
            end += bytes.len() as u64;
            bytes.clear();
        }
        self.records.clear();
        self.runs.push(start..end);
        Ok(())
    }

    /// Sorts the records. Repeats stay.
    pub fn finish(mut self) -> Result<Sorted<N>> {
        if self.file.is_some() {
            self.spill().map_err(|error| failed(&self.folder, error))?;
            self.records = Vec::new();
        }
        self.records.par_sort_unstable();
        let mut runs = Vec::new();
        let mut heads = BinaryHeap::new();
        for (unread, file) in self.runs.into_iter().zip(self.file.iter().cycle()) {
            let mut run = Run { unread, bytes: Vec::new(), at: 0 };
            let head = run.after([0; N], file).map_err(|error| failed(&self.folder, error))?;
            heads.extend(head.map(|head| Reverse((head, runs.len()))));
            runs.push(run);
        }
        Ok(Sorted { folder: self.folder, records: self.records.into_iter(), file: self.file, runs, heads })
    }
}

/// The records in order: from memory if they all fitted, and otherwise from the runs.
pub struct Sorted<const N: usize> {
    folder: PathBuf,
    records: std::vec::IntoIter<[i64; N]>,
    file: Option<File>,
    runs: Vec<Run>,
    /// The next record of each run, with the run's index.
    heads: BinaryHeap<Reverse<([i64; N], usize)>>,
}

impl<const N: usize> Sorted<N> {
    /// The first number of the next record.
    #[inline]
    pub fn next_key(&self) -> Option<i64> {
        self.records.as_slice().first().or_else(|| self.heads.peek().map(|head| &head.0.0)).map(|record| record[0])
    }

    /// The next record, if its first number is at most `key`.
    #[inline]
    pub fn next_up_to(&mut self, key: i64) -> Result<Option<[i64; N]>> {
        if self.next_key().is_none_or(|next| next > key) {
            return Ok(None);
        }
        let (Some(file), Some(mut head)) = (&self.file, self.heads.peek_mut()) else { return Ok(self.records.next()) };
        let Reverse((record, run)) = *head;
        match self.runs[run].after(record, file).map_err(|error| failed(&self.folder, error))? {
            Some(next) => head.0.0 = next,
            None => drop(PeekMut::pop(head)),
        }
        Ok(Some(record))
    }
}

impl<const N: usize> Iterator for Sorted<N> {
    type Item = Result<[i64; N]>;

    #[inline]
    fn next(&mut self) -> Option<Self::Item> {
        self.next_up_to(i64::MAX).transpose()
    }
}

struct Run {
    unread: Range<u64>,
    bytes: Vec<u8>,
    /// The start of the next record in `bytes`.
    at: usize,
}

impl Run {
    #[inline]
    fn after<const N: usize>(&mut self, mut record: [i64; N], file: &File) -> io::Result<Option<[i64; N]>> {
        if self.bytes.len() - self.at < 10 * N && !self.unread.is_empty() {
            self.bytes.drain(..std::mem::take(&mut self.at));
            let kept = self.bytes.len();
            let more = (self.unread.end - self.unread.start).min(BUFFER as u64);
            self.bytes.resize(kept + more as usize, 0);
            file.read_exact_at(&mut self.bytes[kept..], self.unread.start)?;
            self.unread.start += more;
        }
        let mut rest = &self.bytes[self.at..];
        if rest.is_empty() {
            return Ok(None);
        }
        for number in &mut record {
            let difference = varint::read(&mut rest).ok_or(io::ErrorKind::UnexpectedEof)?;
            *number = number.wrapping_add(varint::unzigzag(difference));
        }
        self.at = self.bytes.len() - rest.len();
        Ok(Some(record))
    }
}

fn failed(folder: &Path, error: io::Error) -> Error {
    Error::io("use a temporary file in", folder, error)
}
