//! The changes of a step at a few bytes each, in memory or in a temporary file.

use std::cell::RefCell;
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::ops::Range;

use osmtide_model::varint::{self, unzigzag, zigzag};
use osmtide_model::{Error, ObjectId, ObjectList, ObjectType, Result};
use tempfile::SpooledTempFile;

use super::{Action, Change};
use crate::View;
use crate::budget::Budget;
use crate::page::sorted;

const ACTIONS: [Action; 4] = [Action::Create, Action::Modify, Action::Delete, Action::Indirect];

/// A change that names its delete record instead of holding it.
#[derive(Clone, Copy)]
pub(super) struct Outline {
    pub id: ObjectId,
    pub action: Action,
    pub tags_changed: bool,
    pub geometry_changed: bool,
    /// The number of the feed's record that has it.
    pub delete_record: Option<i64>,
}

impl Outline {
    fn encode(self, previous_id: i64, out: &mut Vec<u8>) {
        let flags = u8::from(self.tags_changed) << 1 | u8::from(self.geometry_changed);
        out.push((self.id.kind as u8) << 4 | (self.action as u8) << 2 | flags);
        varint::write(out, zigzag(self.id.id.wrapping_sub(previous_id)));
        varint::write(out, self.delete_record.unwrap_or(0) as u64);
    }

    fn decode(previous_id: i64, bytes: &mut &[u8]) -> Option<Self> {
        let head = usize::from(*bytes.split_off_first()?);
        let id = previous_id.wrapping_add(unzigzag(varint::read(bytes)?));
        let record = varint::read(bytes)? as i64;
        Some(Self {
            id: ObjectId::new(*ObjectType::ALL.get(head >> 4)?, id),
            action: ACTIONS[head >> 2 & 3],
            tags_changed: head & 2 != 0,
            geometry_changed: head & 1 != 0,
            delete_record: (record != 0).then_some(record),
        })
    }
}

/// Takes outlines in order.
pub(super) struct ListWriter {
    list: ChangeList,
    chunk_length: u64,
    /// The chunk that is being filled.
    bytes: Vec<u8>,
    previous_id: i64,
}

impl ListWriter {
    pub fn new(budget: &Budget) -> Self {
        let file = RefCell::new(SpooledTempFile::new(budget.buffer()));
        let list = ChangeList { file, chunks: Vec::new(), len: 0 };
        Self { list, chunk_length: budget.chunk() as u64, bytes: Vec::new(), previous_id: 0 }
    }

    pub fn push(&mut self, outline: Outline) -> Result<()> {
        outline.encode(self.previous_id, &mut self.bytes);
        self.previous_id = outline.id.id;
        self.list.len += 1;
        if self.list.len.is_multiple_of(self.chunk_length) { self.end_chunk() } else { Ok(()) }
    }

    pub fn finish(mut self) -> Result<ChangeList> {
        if !self.bytes.is_empty() {
            self.end_chunk()?;
        }
        Ok(self.list)
    }

    fn end_chunk(&mut self) -> Result<()> {
        self.list.file.get_mut().write_all(&self.bytes).map_err(failed)?;
        let start = self.list.chunks.last().map_or(0, |chunk| chunk.end);
        self.list.chunks.push(start..start + self.bytes.len() as u64);
        self.bytes.clear();
        self.previous_id = 0;
        Ok(())
    }
}

/// Outlines in chunks, which can be read any number of times.
#[derive(Debug)]
pub(super) struct ChangeList {
    file: RefCell<SpooledTempFile>,
    chunks: Vec<Range<u64>>,
    len: u64,
}

impl ChangeList {
    pub fn len(&self) -> u64 {
        self.len
    }

    pub fn chunks<'a>(&'a self, old: &'a View, new: &'a View) -> impl Iterator<Item = Result<Vec<Change>>> + 'a {
        self.chunks.iter().map(|bytes| with_delete_records(&self.read(bytes).map_err(failed)?, old, new))
    }

    fn read(&self, chunk: &Range<u64>) -> io::Result<Vec<Outline>> {
        let mut file = self.file.borrow_mut();
        let mut bytes = vec![0; (chunk.end - chunk.start) as usize];
        file.seek(SeekFrom::Start(chunk.start))?;
        file.read_exact(&mut bytes)?;

        let mut rest = &bytes[..];
        let mut outlines: Vec<Outline> = Vec::new();
        while !rest.is_empty() {
            let previous_id = outlines.last().map_or(0, |outline| outline.id.id);
            outlines.push(Outline::decode(previous_id, &mut rest).ok_or(io::ErrorKind::InvalidData)?);
        }
        Ok(outlines)
    }
}

fn with_delete_records(outlines: &[Outline], old: &View, new: &View) -> Result<Vec<Change>> {
    let bare = |&Outline { id, action, tags_changed, geometry_changed, .. }: &Outline| Change {
        id,
        action,
        tags_changed,
        geometry_changed,
        delete_record: None,
    };
    let mut changes = Vec::from_iter(outlines.iter().map(bare));
    for number in sorted(outlines.iter().filter_map(|outline| outline.delete_record)) {
        let record = new.pages.record_after(old.revision(), number)?;
        let deletes: ObjectList = record.unpack().ok_or_else(|| new.pages.unreadable_record(number))?;
        for delete in deletes.iter() {
            let found = outlines.binary_search_by_key(&delete.id(), |outline| outline.id);
            if let Some(at) = found.ok().filter(|&at| outlines[at].delete_record == Some(number)) {
                changes[at].delete_record = Some(delete.to_object());
            }
        }
    }
    Ok(changes)
}

fn failed(error: io::Error) -> Error {
    Error::io("use a temporary file in", &std::env::temp_dir(), error)
}
