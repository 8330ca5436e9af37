//! Sorted runs of records in a nameless file. Each number is stored as its difference from that in the record before.

use std::fs::File;
use std::io;
use std::ops::Range;
use std::os::unix::fs::FileExt;
use std::path::Path;

use osmtide_model::varint;

/// The records that are written at a time.
const WRITTEN_AT_ONCE: usize = 32 << 10;
/// The bytes that a merge holds of all its runs together, and the least and the most of each.
const MERGE_MEMORY: usize = 2 << 20;
const READ_AT_ONCE: (usize, usize) = (2 << 10, 32 << 10);

/// Whether `a` sorts before `b`. Comparing the first two numbers as one takes no branch.
#[inline(always)]
pub(super) fn precedes<const N: usize>(a: &[i64; N], b: &[i64; N]) -> bool {
    let start = |record: &[i64; N]| i128::from(record[0]) << 64 | i128::from(record[1.min(N - 1)].abs_diff(i64::MIN));
    if N > 2 && start(a) == start(b) { a < b } else { start(a) < start(b) }
}

pub(super) struct RunFile {
    file: File,
    runs: Vec<Range<u64>>,
}

impl RunFile {
    pub fn create(folder: &Path) -> io::Result<Self> {
        Ok(Self { file: tempfile::tempfile_in(folder)?, runs: Vec::new() })
    }

    pub fn append<const N: usize>(&mut self, run: &[[i64; N]]) -> io::Result<()> {
        let start = self.runs.last().map_or(0, |run| run.end);
        let mut end = start;
        let mut previous = [0; N];
        let mut bytes = Vec::new();
        for records in run.chunks(WRITTEN_AT_ONCE) {
            for &record in records {
                (0..N).for_each(|at| varint::write(&mut bytes, varint::zigzag(record[at].wrapping_sub(previous[at]))));
                previous = record;
            }
            self.file.write_all_at(&bytes, end)?;
            end += bytes.len() as u64;
            bytes.clear();
        }
        self.runs.push(start..end);
        Ok(())
    }

    /// Gives `take` all records in order, at least one and up to `at_once` at a time, for as long as it wants more.
    pub fn merge<const N: usize>(self, at_once: usize, mut take: impl FnMut(Vec<[i64; N]>) -> bool) -> io::Result<()> {
        let read_at_once = (MERGE_MEMORY / self.runs.len()).clamp(READ_AT_ONCE.0, READ_AT_ONCE.1);
        let mut readers = Vec::new();
        // A binary heap of each run's next record, with the run's index.
        let mut heads = Vec::new();
        for unread in self.runs {
            let mut reader = RunReader { unread, read_at_once, bytes: Vec::new(), at: 0 };
            heads.extend(reader.after([0; N], &self.file)?.map(|head| (head, readers.len())));
            readers.push(reader);
        }
        heads.sort_unstable();

        while !heads.is_empty() {
            let mut records = Vec::with_capacity(at_once);
            while records.len() < at_once
                && let Some(&(record, run)) = heads.first()
            {
                records.push(record);
                match readers[run].after(record, &self.file)? {
                    Some(next) => heads[0].0 = next,
                    None => _ = heads.swap_remove(0),
                }
                sift_down(&mut heads);
            }
            if !take(records) {
                break;
            }
        }
        Ok(())
    }
}

/// Restores the heap after its first entry has changed.
#[inline]
fn sift_down<const N: usize>(heads: &mut [([i64; N], usize)]) {
    let mut parent = 0;
    while let Some(left) = heads.get(2 * parent + 1) {
        let goes_right = heads.get(2 * parent + 2).is_some_and(|right| precedes(&right.0, &left.0));
        let child = 2 * parent + 1 + usize::from(goes_right);
        if !precedes(&heads[child].0, &heads[parent].0) {
            return;
        }
        heads.swap(parent, child);
        parent = child;
    }
}

struct RunReader {
    unread: Range<u64>,
    read_at_once: usize,
    bytes: Vec<u8>,
    /// The start of the next record in `bytes`.
    at: usize,
}

impl RunReader {
    #[inline]
    fn after<const N: usize>(&mut self, mut record: [i64; N], file: &File) -> io::Result<Option<[i64; N]>> {
        if self.bytes.len() - self.at < 10 * N && !self.unread.is_empty() {
            self.read_more(file)?;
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

    #[cold]
    fn read_more(&mut self, file: &File) -> io::Result<()> {
        self.bytes.drain(..std::mem::take(&mut self.at));
        let kept = self.bytes.len();
        let more = (self.unread.end - self.unread.start).min((self.read_at_once - kept) as u64);
        self.bytes.resize(kept + more as usize, 0);
        file.read_exact_at(&mut self.bytes[kept..], self.unread.start)?;
        self.unread.start += more;
        Ok(())
    }
}
