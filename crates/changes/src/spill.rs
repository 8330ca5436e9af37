//! Sorted runs of records in a temporary file, which has no name and so outlives no process.
//!
//! The coding is its own, since PBF would lose a delete's location and each record's file.

use std::collections::VecDeque;
use std::fs::File;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};

use osmtide_model::{Error, ErrorKind, Location, Meta, ObjectId, ObjectList, ObjectType, Result, Timestamp, varint};

use crate::sorter::{Record, by_object};

/// The coded bytes at which a chunk ends. A merge holds one chunk of each run in memory.
const CHUNK: usize = 64 << 10;

/// The offsets and lengths of a run's chunks. All records that the run has for an object are in one of them.
pub(crate) type Run = VecDeque<(u64, usize)>;

/// Some records of a run.
#[derive(Default)]
pub(crate) struct Chunk {
    pub(crate) objects: ObjectList,
    pub(crate) files: Vec<u32>,
}

pub(crate) struct Spill {
    file: File,
    folder: PathBuf,
    length: u64,
    coded: Vec<u8>,
    open: Run,
    pub(crate) runs: Vec<Run>,
}

impl Spill {
    pub(crate) fn create(folder: &Path) -> Result<Self> {
        let file = tempfile::tempfile_in(folder).map_err(|error| cannot_spill(folder, error))?;
        Ok(Self { file, folder: folder.to_owned(), length: 0, coded: Vec::new(), open: Run::new(), runs: Vec::new() })
    }

    /// Adds the records of further objects to the open run.
    pub(crate) fn write(&mut self, records: &[Record<'_>]) -> Result<()> {
        for object in by_object(records) {
            object.iter().for_each(|record| encode(&mut self.coded, record));
            if self.coded.len() >= CHUNK {
                self.end_chunk()?;
            }
        }
        Ok(())
    }

    pub(crate) fn end_run(&mut self) -> Result<()> {
        self.end_chunk()?;
        self.runs.push(std::mem::take(&mut self.open));
        Ok(())
    }

    fn end_chunk(&mut self) -> Result<()> {
        if !self.coded.is_empty() {
            let packed = lz4_flex::compress_prepend_size(&self.coded);
            self.file.write_all_at(&packed, self.length).map_err(|error| cannot_spill(&self.folder, error))?;
            self.open.push_back((self.length, packed.len()));
            self.length += packed.len() as u64;
            self.coded.clear();
        }
        Ok(())
    }

    pub(crate) fn read(&self, (offset, length): (u64, usize)) -> Result<Chunk> {
        let mut packed = vec![0; length];
        let read = self.file.read_exact_at(&mut packed, offset);
        read.map_err(|error| Error::io("read a temporary file in", &self.folder, error))?;
        lz4_flex::decompress_size_prepended(&packed).ok().and_then(|coded| decode(&coded)).ok_or_else(|| {
            Error::new(ErrorKind::Io, format_args!("a temporary file in {} is damaged", self.folder.display()))
        })
    }
}

fn cannot_spill(folder: &Path, error: std::io::Error) -> Error {
    Error::io("write a temporary file in", folder, error)
        .with_hints("check the free space there", "name another folder with --temp-dir")
}

fn encode(out: &mut Vec<u8>, &Record { id, file, object }: &Record<'_>) {
    let meta = object.meta();
    put_id(out, id);
    let time = meta.timestamp.map_or(0, |timestamp| timestamp.seconds() as u64 + 1);
    for number in [file, meta.version, meta.changeset, meta.uid, meta.visible.into()] {
        varint::write(out, number.into());
    }
    varint::write(out, time);
    put_bytes(out, object.user().as_bytes());
    varint::write(out, object.tags().len() as u64);
    object.tags().flat_map(<[_; 2]>::from).for_each(|text| put_bytes(out, text.as_bytes()));
    match id.kind {
        ObjectType::Node => put_location(out, object.location()),
        ObjectType::Way => {
            put_bytes(out, object.way_nodes().packed());
            varint::write(out, object.way_locations().len() as u64);
            object.way_locations().iter().for_each(|&location| put_location(out, location));
        }
        ObjectType::Relation => {
            varint::write(out, object.members().len() as u64);
            for (member, role) in object.members() {
                put_id(out, member);
                put_bytes(out, role.as_bytes());
            }
        }
    }
}

fn put_id(out: &mut Vec<u8>, id: ObjectId) {
    out.push(id.kind as u8);
    varint::write(out, varint::zigzag(id.id));
}

fn put_bytes(out: &mut Vec<u8>, bytes: &[u8]) {
    varint::write(out, bytes.len() as u64);
    out.extend_from_slice(bytes);
}

fn put_location(out: &mut Vec<u8>, location: Option<Location>) {
    out.push(location.is_some().into());
    if let Some(Location { x, y }) = location {
        [x, y].into_iter().for_each(|units| varint::write(out, varint::zigzag(units.into())));
    }
}

fn decode(coded: &[u8]) -> Option<Chunk> {
    let mut source = ChunkBytes(coded);
    let mut chunk = Chunk::default();
    let list = &mut chunk.objects;
    while !source.0.is_empty() {
        let id = source.id()?;
        chunk.files.push(source.number()?);
        let meta = Meta {
            version: source.number()?,
            changeset: source.number()?,
            uid: source.number()?,
            visible: source.number::<u8>()? != 0,
            timestamp: Timestamp::from_seconds(source.number::<i64>()? - 1),
        };
        let user = list.add_user(source.text()?);
        for _ in 0..source.number::<usize>()? {
            let key = list.add_string(source.text()?);
            let value = list.add_string(source.text()?);
            list.add_tag(key, value);
        }
        let mut location = None;
        match id.kind {
            ObjectType::Node => location = source.location()?,
            ObjectType::Way => {
                list.add_packed_way_nodes(source.bytes()?);
                list.add_way_locations(
                    (0..source.number::<usize>()?).map(|_| source.location()).collect::<Option<_>>()?,
                );
            }
            ObjectType::Relation => {
                for _ in 0..source.number::<usize>()? {
                    let member = source.id()?;
                    let role = list.add_string(source.text()?);
                    list.add_member(member, role);
                }
            }
        }
        list.finish_object(id, meta, user, location);
    }
    Some(chunk)
}

struct ChunkBytes<'a>(&'a [u8]);

impl<'a> ChunkBytes<'a> {
    fn number<T: TryFrom<u64>>(&mut self) -> Option<T> {
        varint::read(&mut self.0)?.try_into().ok()
    }

    fn signed(&mut self) -> Option<i64> {
        self.number().map(varint::unzigzag)
    }

    fn id(&mut self) -> Option<ObjectId> {
        Some(ObjectId::new(*ObjectType::ALL.get(self.number::<usize>()?)?, self.signed()?))
    }

    fn bytes(&mut self) -> Option<&'a [u8]> {
        let length = self.number::<usize>()?;
        self.0.split_off(..length)
    }

    fn text(&mut self) -> Option<&'a str> {
        str::from_utf8(self.bytes()?).ok()
    }

    fn location(&mut self) -> Option<Option<Location>> {
        if self.number::<u8>()? == 0 {
            return Some(None);
        }
        Some(Some(Location { x: self.signed()? as i32, y: self.signed()? as i32 }))
    }
}
