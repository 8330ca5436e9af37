//! A diff in the making. Its records go to disk as they come, and no client sees them until the folder commits it.

use std::path::PathBuf;

use osmtide_formats::{Content, Header, Output, Writer};
use osmtide_model::merge::supersedes;
use osmtide_model::{Meta, ObjectList, ObjectRef, ReplaceCheck, Result};

use super::Record;
use super::departed::Departures;

/// The records that gather before they go to the writer.
const RECORDS_AT_ONCE: usize = 4000;
/// Packing is the largest cost of a large diff. This level takes half the usual time, for a tenth more bytes.
const GZIP_LEVEL: u32 = 2;

/// What turns one state of a stream into the next.
pub(crate) struct OutgoingDiff {
    /// The record that will commit it.
    pub next: Record,
    pub(super) departures: Departures,
    path: PathBuf,
    records: ObjectList,
    count: u64,
    /// Most diffs are small, and are written at their end, side by side.
    writer: Option<Writer>,
    /// The objects whose version would fall.
    check: ReplaceCheck,
}

impl OutgoingDiff {
    pub(super) fn new(next: Record, departures: Departures, path: PathBuf) -> Self {
        let records = ObjectList::default();
        Self { next, departures, path, records, count: 0, writer: None, check: ReplaceCheck::default() }
    }

    /// The records so far.
    pub fn count(&self) -> u64 {
        self.count
    }

    /// Adds what turns `old` into `new`, if they differ. Objects must come in order.
    pub fn add(&mut self, old: Option<ObjectRef<'_>>, new: Option<ObjectRef<'_>>) -> Result<()> {
        let stamped = [old, new].map(|object| self.next.linger.as_ref()?.stamped(object?));
        if stamped == [None, None] {
            return self.add_as_shown(old, new);
        }
        let [old_copy, new_copy] = stamped.map(|copy| ObjectList::from_iter(&copy));
        self.add_as_shown(old_copy.iter().next().or(old), new_copy.iter().next().or(new))
    }

    fn add_as_shown(&mut self, old: Option<ObjectRef<'_>>, new: Option<ObjectRef<'_>>) -> Result<()> {
        match (old, new) {
            (Some(old), None) => self.delete(old)?,
            (None, Some(new)) => {
                let departure = self.departures.last_of(new.id())?;
                self.put(new, departure.as_ref());
            }
            (Some(old), Some(new)) if old != new => self.put(new, Some(old.meta())),
            _ => return Ok(()),
        }
        self.count += 1;
        if self.records.len() >= RECORDS_AT_ONCE { self.flush() } else { Ok(()) }
    }

    /// The delete has the object's old version, even if the store's had a new one: it may return as it was.
    fn delete(&mut self, old: ObjectRef<'_>) -> Result<()> {
        let timestamp = self.next.linger.as_mut().map(|linger| linger.delete(old)).or(old.meta().timestamp);
        let meta = Meta { version: old.meta().version, timestamp, visible: false, ..Meta::default() };
        self.records.push_empty(old.id(), meta);
        self.departures.add(old.id(), meta, self.next.sequence)
    }

    /// Adds an object whose last record in the stream had the metadata `earlier`.
    fn put(&mut self, new: ObjectRef<'_>, earlier: Option<&Meta>) {
        if let Some(stamped) = self.next.linger.as_mut().and_then(|linger| linger.outrank(new, earlier)) {
            return self.records.push_owned(&stamped);
        }
        if let Some(earlier) = earlier.filter(|earlier| !supersedes(new.meta(), earlier)) {
            self.check.allows(new.id(), earlier, new.meta());
        }
        self.records.push(new);
    }

    fn flush(&mut self) -> Result<()> {
        let writer = match &mut self.writer {
            Some(writer) => writer,
            none => {
                let header = Header { content: Content::Changes, sorted: true, ..Header::default() };
                let mut output = Output::new(Some(&self.path), Some("osc.gz"), true)?;
                output.format.options.gzip_level = GZIP_LEVEL;
                none.insert(Writer::create(&output, &header)?)
            }
        };
        writer.write_list(std::mem::take(&mut self.records))
    }

    /// Completes the file under its hidden name, unless a version would fall.
    pub(super) fn stage(&mut self) -> Result<()> {
        std::mem::take(&mut self.check).finish().map_err(|error| {
            error.with_hint("`osmtide publish --restart` writes a new base, which the clients have to download")
        })?;
        self.flush()?;
        self.writer.take().map_or(Ok(()), Writer::finish)
    }
}
