//! Writing any OSM file, whole or not at all.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use osmtide_model::{Doubts, Error, Object, ObjectList, ObjectRef, ObjectType, Result};

use crate::compression::{Destination, PackedPiece, Packer};
use crate::portability::Unportable;
use crate::{Content, Encoding, Format, Header, PbfFile, Pipeline, Sink, WriteOptions, opl, pbf, xml};

/// A selection that is smaller than this share of its list is copied, so that the list can be freed.
const SPARSE_SELECTION: usize = 8;

/// A file to write, and its format.
#[derive(Clone, Debug)]
pub struct Output {
    /// The file, or `None` for standard output.
    pub path: Option<PathBuf>,
    /// Its format.
    pub format: Format,
    /// Whether an existing file may be replaced.
    pub overwrite: bool,
}

impl Output {
    /// The file at `path`, where `-` or none is standard output. Without a `format`, the name decides.
    pub fn new(path: Option<&Path>, format: Option<&str>, overwrite: bool) -> Result<Self> {
        let path = path.filter(|path| path.as_os_str() != "-");
        Ok(Self { format: Format::choose(path, format, "-f")?, path: path.map(Path::to_owned), overwrite })
    }

    /// Whether a delete can be written: the output is named as history or changes, or is plain OPL.
    pub fn shows_deletes(&self) -> bool {
        shows_deletes(&self.format, self.format.content.unwrap_or_default())
    }

    /// The name for messages.
    pub fn name(&self) -> String {
        self.path.as_ref().map_or_else(|| "standard output".to_owned(), |path| path.display().to_string())
    }
}

/// Writes objects in the order given, encoding and packing on the thread pool.
///
/// A file appears only when [`Self::finish`] succeeds.
pub struct Writer {
    format: Format,
    content: Content,
    packer: Packer,
    /// A name that must still be free at the end.
    exclusive: Option<PathBuf>,
    block: NextBlock,
    pipeline: Pipeline<Result<(PackedPiece, Losses)>>,
    losses: Losses,
}

/// What the user must hear about the objects written.
#[derive(Clone, Copy, Default)]
struct Losses {
    unportable: Unportable,
    /// Ways whose locations the format leaves out.
    way_locations: Doubts,
}

/// The objects of the next block, left in their lists where that saves a copy.
#[derive(Default)]
struct NextBlock {
    selections: Vec<(Arc<ObjectList>, Vec<u32>)>,
    /// Copied objects that come after the selections.
    copies: ObjectList,
    kind: Option<ObjectType>,
    count: usize,
    weight: usize,
}

impl Writer {
    /// Starts the file. The format's `osm`, `osh` or `osc` decides the content, and otherwise `header` does.
    /// History and changes are refused as a snapshot.
    pub fn create(output: &Output, header: &Header) -> Result<Self> {
        let Sink { destination, exclusive } = Sink::create(output.path.as_deref(), output.overwrite)?;
        let writer = Self::start(destination, output.format, header).map_err(|error| error.at(output.name()))?;
        Ok(Self { exclusive, ..writer })
    }

    /// Starts writing to any sink.
    pub fn new(sink: impl Write + Send + 'static, format: Format, header: &Header) -> Result<Self> {
        Self::start(Destination::Stream(Box::new(sink)), format, header)
    }

    fn start(destination: Destination, format: Format, header: &Header) -> Result<Self> {
        let content = format.content.unwrap_or(header.content);
        if header.content != Content::Snapshot {
            refuse_snapshot(&format, content)?;
        }
        let header = Header { content, ..header.clone() };
        let opening = match format.encoding {
            Encoding::Pbf => pbf::write_header(&header, &format.options)?,
            Encoding::Xml => xml::opening(&header)?.into_bytes(),
            Encoding::Opl => Vec::new(),
            Encoding::O5m => return Err(cannot_write_o5m()),
        };
        let mut packer = Packer::new(destination, format.compression)?;
        packer.write(&PackedPiece::new(opening, &format)?)?;
        Ok(Self {
            format,
            content,
            packer,
            exclusive: None,
            block: NextBlock::default(),
            pipeline: Pipeline::new(2),
            losses: Losses::default(),
        })
    }

    /// Fails if this file is a snapshot, for a caller with further input that is history or changes.
    pub fn refuse_as_snapshot(&self) -> Result<()> {
        refuse_snapshot(&self.format, self.content)
    }

    /// Writes one object. It is copied, so prefer [`Self::write_selected`] for most of a list.
    pub fn write(&mut self, object: ObjectRef<'_>) -> Result<()> {
        self.make_room(object.id().kind)?;
        self.block.weight += object.weight();
        self.block.copies.push(object);
        Ok(())
    }

    /// Writes one object that owns its parts.
    pub fn write_owned(&mut self, object: &Object) -> Result<()> {
        self.make_room(object.object_id().kind)?;
        self.block.copies.push_owned(object);
        self.block.weight += self.block.copies.get(self.block.copies.len() - 1).weight();
        Ok(())
    }

    /// Writes all objects of a list.
    pub fn write_list(&mut self, list: impl Into<Arc<ObjectList>>) -> Result<()> {
        let list = list.into();
        self.write_selected(&list, &Vec::from_iter(0..list.len() as u32))
    }

    /// Writes the objects of `list` at `indexes`, without copying them unless they are few.
    pub fn write_selected(&mut self, list: &Arc<ObjectList>, mut indexes: &[u32]) -> Result<()> {
        if indexes.len() < list.len() / SPARSE_SELECTION {
            return indexes.iter().try_for_each(|&index| self.write(list.get(index as usize)));
        }
        while let Some(&first) = indexes.first() {
            let first = list.get(first as usize);
            self.make_room(first.id().kind)?;
            self.block.weight += first.weight();
            let mut taken = 1;
            while let Some(object) = indexes.get(taken).map(|&index| list.get(index as usize))
                && self.has_room(object.id().kind)
            {
                self.block.count += 1;
                self.block.weight += object.weight();
                taken += 1;
            }
            self.block.seal_copies();
            self.block.selections.push((Arc::clone(list), indexes[..taken].to_vec()));
            indexes = &indexes[taken..];
        }
        Ok(())
    }

    /// Writes all of `list`, which is the block `index` of `file`. Its bytes are copied where they fit this format.
    pub fn copy_block(&mut self, file: &PbfFile, index: usize, list: &Arc<ObjectList>) -> Result<()> {
        let fits = self.format.encoding == Encoding::Pbf
            && self.format.options == WriteOptions::default()
            && self.content == file.header().content
            && !file.header().locations_on_ways
            && (self.content != Content::Snapshot || list.iter().all(|object| object.meta().visible));
        let frame = if fits { file.portable_frame(index)? } else { None };
        let Some(frame) = frame else { return self.write_list(Arc::clone(list)) };
        self.submit()?;
        if self.pipeline.is_full() {
            self.write_oldest()?;
        }
        let mut losses = Losses::default();
        losses.unportable.inspect(list, list.iter());
        self.pipeline.push(move || Ok((PackedPiece::new(frame, &Format::new(Encoding::Pbf))?, losses)));
        Ok(())
    }

    /// Completes the file, syncs it and gives it its name.
    pub fn finish(mut self) -> Result<()> {
        self.submit()?;
        while self.write_oldest()? {}
        self.losses.unportable.warn();
        self.losses
            .way_locations
            .warn("loses the locations of its nodes; the format option locations_on_ways keeps them");
        if self.format.encoding == Encoding::Xml {
            self.packer.write(&PackedPiece::new(xml::closing(self.content).into(), &self.format)?)?;
        }
        Sink { destination: self.packer.finish()?, exclusive: self.exclusive }.finish()
    }

    #[inline]
    fn has_room(&self, kind: ObjectType) -> bool {
        let block_size = self.format.options.block_size;
        self.block.count < block_size
            && self.block.weight < pbf::BLOCK_WEIGHT * block_size.div_ceil(WriteOptions::default().block_size)
            && (self.format.encoding != Encoding::Pbf || self.block.kind == Some(kind))
    }

    /// Counts one more object into the block, starting a new block if need be.
    #[inline]
    fn make_room(&mut self, kind: ObjectType) -> Result<()> {
        if !self.has_room(kind) {
            self.submit()?;
            self.block.kind = Some(kind);
        }
        self.block.count += 1;
        Ok(())
    }

    fn submit(&mut self) -> Result<()> {
        if self.block.count == 0 {
            return Ok(());
        }
        if self.pipeline.is_full() {
            self.write_oldest()?;
        }
        let mut block = std::mem::take(&mut self.block);
        let format = self.format;
        let content = self.content;
        self.pipeline.push(move || {
            block.seal_copies();
            let mut objects = Vec::with_capacity(block.count);
            let mut losses = Losses::default();
            for (list, indexes) in &block.selections {
                let selected = indexes.iter().map(|&index| list.get(index as usize));
                losses.unportable.inspect(list, selected.clone());
                objects.extend(selected);
            }
            if !format.options.locations_on_ways {
                let located = objects.iter().filter(|object| object.way_locations().iter().any(Option::is_some));
                located.for_each(|way| losses.way_locations.note(way.id()));
            }
            Ok((PackedPiece::new(encode(&objects, &format, content)?, &format)?, losses))
        });
        Ok(())
    }

    fn write_oldest(&mut self) -> Result<bool> {
        let Some(piece) = self.pipeline.pop() else { return Ok(false) };
        let (piece, losses) = piece?;
        self.packer.write(&piece)?;
        self.losses.unportable.append(losses.unportable);
        self.losses.way_locations.append(losses.way_locations);
        Ok(true)
    }
}

impl NextBlock {
    fn seal_copies(&mut self) {
        if !self.copies.is_empty() {
            let indexes = Vec::from_iter(0..self.copies.len() as u32);
            self.selections.push((Arc::new(std::mem::take(&mut self.copies)), indexes));
        }
    }
}

/// OPL marks deletes on each line, so it can show any input unless it is named as a snapshot.
fn shows_deletes(format: &Format, content: Content) -> bool {
    content != Content::Snapshot || (format.encoding == Encoding::Opl && format.content.is_none())
}

fn refuse_snapshot(format: &Format, content: Content) -> Result<()> {
    if shows_deletes(format, content) {
        return Ok(());
    }
    Err(Error::usage("history and changes cannot be written as a snapshot: their deletes would come back to life")
        .with_hint("name the output .osh or .osc, or take a snapshot with `osmtide time-filter`"))
}

fn encode(objects: &[ObjectRef<'_>], format: &Format, content: Content) -> Result<Vec<u8>> {
    if !shows_deletes(format, content)
        && let Some(deleted) = objects.iter().find(|object| !object.meta().visible)
    {
        return Err(Error::input(format_args!(
            "{} is deleted, and would come back to life in a snapshot",
            deleted.id()
        ))
        .with_hint("name the output .osh or .osc"));
    }
    match format.encoding {
        Encoding::Pbf => pbf::write_blocks(objects, content, &format.options),
        Encoding::Xml => xml::write(objects, content, &format.options).map(String::into_bytes),
        Encoding::Opl => Ok(opl::write(objects, &format.options).into_bytes()),
        Encoding::O5m => Err(cannot_write_o5m()),
    }
}

fn cannot_write_o5m() -> Error {
    Error::usage("o5m is read, but not written").with_hint("write PBF, and convert that with osmconvert")
}
