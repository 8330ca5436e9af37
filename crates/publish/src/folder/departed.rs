//! The versions at which objects left the extract, for as long as the diffs with their deletes are kept.
//!
//! Clients merge many diffs at once, and then a delete beats an object that returns at a lower version. The newest
//! departures are in the record. Older ones are in a sorted file that is searched, not read.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{BufReader, BufWriter, Read, Seek, Write};
use std::ops::Range;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};

use osmtide_formats::{Draft, if_present};
use osmtide_model::{Error, Meta, ObjectId, ObjectType, Result, Sequence, Timestamp};
use serde::{Deserialize, Serialize};
use tempfile::SpooledTempFile;

use super::damage;

/// The departures that the record holds before they move to the file.
const MOST_IN_RECORD: usize = 1024;
/// Five little-endian numbers of 64 bits: type, id, version, time (or -1) and sequence.
const WIDTH: usize = 40;
/// The entries of the file that are read together.
const WINDOW: u64 = 256;

#[derive(Clone, Copy, Serialize, Deserialize)]
#[serde(into = "[i64; 5]", try_from = "[i64; 5]")]
pub(super) struct Departure {
    id: ObjectId,
    meta: Meta,
    /// The diff that has the delete.
    sequence: Sequence,
}

impl Departure {
    fn encode(self) -> impl Iterator<Item = u8> {
        <[i64; 5]>::from(self).into_iter().flat_map(i64::to_le_bytes)
    }

    fn decode(bytes: &[u8; WIDTH], path: &Path) -> Result<Self> {
        let numbers: [i64; 5] = std::array::from_fn(|at| i64::from_le_bytes(bytes.as_chunks().0[at]));
        Self::try_from(numbers).map_err(|error| damage(error).at(path.display()))
    }
}

impl From<Departure> for [i64; 5] {
    fn from(Departure { id, meta, sequence }: Departure) -> Self {
        [id.kind as i64, id.id, meta.version.into(), meta.timestamp.map_or(-1, Timestamp::seconds), sequence.0.into()]
    }
}

impl TryFrom<[i64; 5]> for Departure {
    type Error = &'static str;

    fn try_from([kind, id, version, seconds, sequence]: [i64; 5]) -> Result<Self, Self::Error> {
        let read = || {
            let id = ObjectId::new(*ObjectType::ALL.get(usize::try_from(kind).ok()?)?, id);
            let version = version.try_into().ok()?;
            let timestamp = Timestamp::from_seconds(seconds);
            let meta = Meta { version, timestamp, visible: false, ..Meta::default() };
            Some(Self { id, meta, sequence: Sequence::new(sequence)? })
        };
        read().ok_or("a departure is out of range")
    }
}

/// The departures before a diff, which are asked for in the order of their objects, and those that the diff adds.
pub(super) struct Departures {
    path: PathBuf,
    /// The oldest diff that a client can still apply.
    oldest: Sequence,
    recent: BTreeMap<ObjectId, Departure>,
    file: Option<File>,
    /// The entries of the file that come after the window.
    unread: Range<u64>,
    window: Vec<Departure>,
    added: BufWriter<SpooledTempFile>,
    added_count: u64,
}

impl Departures {
    /// Those of the file at `path` and the `recent` ones. `oldest` is asked only if there are any.
    pub fn open(path: PathBuf, recent: &[Departure], oldest: impl FnOnce() -> Result<Sequence>) -> Result<Self> {
        let file = if_present(File::open(&path), "open", &path)?;
        let unread = 0..file.as_ref().map_or(Ok(0), |file| entries_of(file, &path))?;
        let added = tempfile::spooled_tempfile_in(MOST_IN_RECORD * WIDTH, path.with_file_name(""));
        Ok(Self {
            oldest: if recent.is_empty() && file.is_none() { Sequence(0) } else { oldest()? },
            recent: recent.iter().map(|departure| (departure.id, *departure)).collect(),
            path,
            file,
            unread,
            window: Vec::new(),
            added: BufWriter::new(added),
            added_count: 0,
        })
    }

    /// The metadata of the object's last delete, if a client can still meet that.
    pub fn last_of(&mut self, id: ObjectId) -> Result<Option<Meta>> {
        let last = match self.recent.get(&id) {
            Some(recent) => Some(*recent),
            None => self.filed(id)?,
        };
        Ok(last.filter(|last| last.sequence >= self.oldest).map(|last| last.meta))
    }

    fn filed(&mut self, id: ObjectId) -> Result<Option<Departure>> {
        if !self.unread.is_empty() && self.window.last().is_none_or(|last| last.id < id) {
            let mut possible = self.unread.clone();
            while possible.end - possible.start >= WINDOW {
                let middle = possible.start.midpoint(possible.end);
                match self.read(middle..middle + 1)?.first() {
                    Some(found) if found.id < id => possible.start = middle + 1,
                    _ => possible.end = middle,
                }
            }
            self.unread.start = self.unread.end.min(possible.start + WINDOW);
            self.window = self.read(possible.start..self.unread.start)?;
        }
        Ok(self.window.binary_search_by_key(&id, |departure| departure.id).ok().map(|at| self.window[at]))
    }

    fn read(&self, entries: Range<u64>) -> Result<Vec<Departure>> {
        let Some(file) = &self.file else { return Ok(Vec::new()) };
        let mut bytes = vec![0; (entries.end - entries.start) as usize * WIDTH];
        let read = file.read_exact_at(&mut bytes, entries.start * WIDTH as u64);
        read.map_err(|error| Error::io("read", &self.path, error))?;
        bytes.as_chunks().0.iter().map(|entry| Departure::decode(entry, &self.path)).collect()
    }

    pub fn add(&mut self, id: ObjectId, meta: Meta, sequence: Sequence) -> Result<()> {
        self.added_count += 1;
        let bytes = Vec::from_iter(Departure { id, meta, sequence }.encode());
        self.added.write_all(&bytes).map_err(|error| Error::io("write", &self.path, error))
    }

    /// Gives the departures that the next record is to hold. If they are too many, all go to a new file from `draft`.
    ///
    /// Should the diff never be committed, that file has deletes of objects that stayed. Those are not looked up.
    pub fn settle(self, draft: impl FnOnce() -> Result<Draft>) -> Result<Vec<Departure>> {
        let Self { path, oldest, recent, file, added, added_count, .. } = self;
        let mut added = added.into_inner().map_err(|error| Error::io("write", &path, error.into_error()))?;
        added.rewind()?;
        let stays_in_record = recent.len() as u64 + added_count <= MOST_IN_RECORD as u64;
        let newer = joined(recent.into_values().map(Ok), read_all(added, added_count, &path));
        if stays_in_record {
            return newer.collect();
        }
        let filed_count = file.as_ref().map_or(Ok(0), |file| entries_of(file, &path))?;
        let filed = file.into_iter().flat_map(|file| read_all(file, filed_count, &path));
        let mut out = BufWriter::new(draft()?);
        for departure in joined(filed, newer) {
            let departure = departure?;
            if departure.sequence >= oldest {
                out.write_all(&Vec::from_iter(departure.encode()))?;
            }
        }
        out.into_inner().map_err(|error| error.into_error())?.publish()?;
        Ok(Vec::new())
    }
}

fn read_all(file: impl Read, count: u64, path: &Path) -> impl Iterator<Item = Result<Departure>> {
    let mut file = BufReader::new(file);
    (0..count).map(move |_| {
        let mut bytes = [0; WIDTH];
        file.read_exact(&mut bytes).map_err(|error| Error::io("read", path, error))?;
        Departure::decode(&bytes, path)
    })
}

/// Two sorted series as one, in which an object has only its later departure.
fn joined(
    earlier: impl Iterator<Item = Result<Departure>>,
    later: impl Iterator<Item = Result<Departure>>,
) -> impl Iterator<Item = Result<Departure>> {
    let mut earlier = earlier.peekable();
    let mut later = later.peekable();
    std::iter::from_fn(move || match (earlier.peek(), later.peek()) {
        (Some(Ok(old)), Some(Ok(new))) if old.id == new.id => earlier.next().and(later.next()),
        (Some(Ok(old)), Some(Ok(new))) if old.id < new.id => earlier.next(),
        (Some(Err(_)), _) | (_, None) => earlier.next(),
        _ => later.next(),
    })
}

fn entries_of(file: &File, path: &Path) -> Result<u64> {
    let length = file.metadata().map_err(|error| Error::io("read", path, error))?.len();
    match length % WIDTH as u64 {
        0 => Ok(length / WIDTH as u64),
        _ => Err(damage(format_args!("{} is cut off", path.display()))),
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use osmtide_formats::RealDisk;

    use super::*;

    #[test]
    fn the_last_departure_of_each_object_is_found_at_any_stride() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("departed");
        let open = |recent: &[Departure]| Departures::open(path.clone(), recent, || Ok(Sequence(2))).unwrap();
        let mut model = BTreeMap::new();
        let mut recent = Vec::new();
        for (sequence, stride) in [(1, 7), (2, 50), (3, 3), (4, 4), (5, 101)] {
            let mut departures = open(&recent);
            for id in (1..10_000).step_by(stride) {
                let meta = Meta { version: sequence, visible: false, ..Meta::default() };
                departures.add(ObjectId::node(id), meta, Sequence(sequence)).unwrap();
                model.extend((sequence >= 2).then_some((id, sequence)));
            }
            recent = departures.settle(|| Draft::create(Arc::new(RealDisk), &path)).unwrap();
        }
        assert_eq!(recent.len(), 99);
        for stride in [1, 13, 700, 4000] {
            let mut departures = open(&recent);
            for id in (1..11_000).step_by(stride) {
                let found = departures.last_of(ObjectId::node(id)).unwrap().map(|meta| meta.version);
                assert_eq!(found, model.get(&id).copied(), "n{id}");
            }
        }
    }
}
