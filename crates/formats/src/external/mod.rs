//! Sorting more records than fit in memory: sorted runs in a nameless file, merged as they are read.
//!
//! Runs are sorted and written on a thread of their own, and so is their merge, while the owner goes on with its work.

mod runs;

use std::io;
use std::panic::resume_unwind;
use std::path::{Path, PathBuf};
use std::sync::mpsc::{Receiver, sync_channel};
use std::thread::{self, JoinHandle};

use osmtide_model::{Error, Result};

use self::runs::{RunFile, precedes};

/// The most records that the merge hands over at a time.
const MERGED_AT_ONCE: usize = 16 << 10;
/// Fewer records are not worth sharing with another thread.
const SORTED_BY_ONE_THREAD: usize = 64 << 10;

type Records<const N: usize> = Vec<[i64; N]>;

/// Takes records of `N` numbers in any order.
pub struct Sorter<const N: usize> {
    folder: PathBuf,
    capacity: usize,
    records: Records<N>,
    /// Writes the last run. It gives the file back, and the emptied records for the next run but one.
    writer: Option<JoinHandle<io::Result<(RunFile, Records<N>)>>>,
}

impl<const N: usize> Sorter<N> {
    /// A sorter that holds `memory` bytes, and puts the rest in `folder`.
    pub fn new(folder: &Path, memory: usize) -> Self {
        let capacity = (memory / 2 / size_of::<[i64; N]>()).max(1);
        Self { folder: folder.to_owned(), capacity, records: Vec::new(), writer: None }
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

    fn spill(&mut self) -> io::Result<()> {
        let (mut file, spare) = match self.writer.take() {
            Some(writer) => join(writer)?,
            None => (RunFile::create(&self.folder)?, Vec::with_capacity(self.capacity)),
        };
        let mut records = std::mem::replace(&mut self.records, spare);
        let write = move || {
            // On the pool, a sort could wait for jobs that wait for this sorter.
            sort(&mut records, 1);
            file.append(&records)?;
            records.clear();
            Ok((file, records))
        };
        self.writer = Some(thread::Builder::new().spawn(write)?);
        Ok(())
    }

    /// Sorts the records. Repeats stay.
    pub fn finish(mut self) -> Result<Sorted<N>> {
        sort(&mut self.records, rayon::current_num_threads());
        let Some(writer) = self.writer else {
            return Ok(Sorted { folder: self.folder, records: self.records.into_iter(), merge: None });
        };
        let merge = join(writer).and_then(|(mut file, _)| {
            file.append(&self.records)?;
            Merge::start(file, self.capacity.div_ceil(4).min(MERGED_AT_ONCE))
        });
        let merge = merge.map_err(|error| failed(&self.folder, error))?;
        let mut sorted = Sorted { folder: self.folder, records: Vec::new().into_iter(), merge: Some(merge) };
        sorted.refill().map(|()| sorted)
    }
}

fn sort<const N: usize>(records: &mut [[i64; N]], threads: usize) {
    let order = |a: &[i64; N], b: &[i64; N]| precedes(b, a).cmp(&precedes(a, b));
    if threads < 2 || records.len() < SORTED_BY_ONE_THREAD {
        return records.sort_unstable_by(order);
    }
    let (low, _, high) = records.select_nth_unstable_by(records.len() / 2, order);
    rayon::join(|| sort(low, threads / 2), || sort(high, threads / 2));
}

/// The thread that merges the runs. It ends when nobody listens any more.
struct Merge<const N: usize> {
    merged: Receiver<Records<N>>,
    thread: JoinHandle<io::Result<()>>,
}

impl<const N: usize> Merge<N> {
    fn start(file: RunFile, at_once: usize) -> io::Result<Self> {
        let (sender, merged) = sync_channel(2);
        let thread =
            thread::Builder::new().spawn(move || file.merge(at_once, |records| sender.send(records).is_ok()))?;
        Ok(Self { merged, thread })
    }
}

/// The records in order: from memory if they all fitted, and otherwise from the runs.
pub struct Sorted<const N: usize> {
    folder: PathBuf,
    /// The next records. They run out only at the very end.
    records: std::vec::IntoIter<[i64; N]>,
    merge: Option<Merge<N>>,
}

impl<const N: usize> Sorted<N> {
    /// The first number of the next record.
    #[inline]
    pub fn next_key(&self) -> Option<i64> {
        self.records.as_slice().first().map(|record| record[0])
    }

    /// The next record, if its first number is at most `key`.
    #[inline]
    pub fn next_up_to(&mut self, key: i64) -> Result<Option<[i64; N]>> {
        if self.next_key().is_none_or(|next| next > key) {
            return Ok(None);
        }
        let record = self.records.next();
        if self.records.len() == 0 {
            self.refill()?;
        }
        Ok(record)
    }

    #[cold]
    fn refill(&mut self) -> Result<()> {
        if let Some(records) = self.merge.as_ref().and_then(|merge| merge.merged.recv().ok()) {
            self.records = records.into_iter();
            return Ok(());
        }
        // Only the thread can tell whether that was the end.
        let ended = self.merge.take().map_or(Ok(()), |merge| join(merge.thread));
        ended.map_err(|error| failed(&self.folder, error))
    }
}

impl<const N: usize> Iterator for Sorted<N> {
    type Item = Result<[i64; N]>;

    #[inline]
    fn next(&mut self) -> Option<Self::Item> {
        self.next_up_to(i64::MAX).transpose()
    }
}

fn join<T>(thread: JoinHandle<T>) -> T {
    thread.join().unwrap_or_else(|panic| resume_unwind(panic))
}

fn failed(folder: &Path, error: io::Error) -> Error {
    Error::io("use a temporary file in", folder, error)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn check<const N: usize>(count: usize, memory: usize) {
        let mut random = fastrand::Rng::with_seed(count as u64);
        let mut number = || random.i64(..) >> random.u32(..64);
        let mut records: Records<N> = (0..count).map(|_| std::array::from_fn(|_| number())).collect();
        let mut sorter = Sorter::new(&std::env::temp_dir(), memory);
        records.iter().for_each(|&record| sorter.push(record).unwrap());
        records.sort();
        assert!(sorter.finish().unwrap().map(Result::unwrap).eq(records), "{count} records in {memory} bytes");
    }

    #[test]
    fn records_come_back_sorted_from_no_run_one_or_hundreds() {
        for (count, memory) in [(0, 1), (1, 1), (300, 1), (5000, 100_000), (150_000, 1 << 30), (150_000, 40_000)] {
            check::<1>(count, memory);
            check::<2>(count, memory);
            check::<3>(count, memory);
        }
    }
}
