//! A PBF on disk, with access by block.

use std::fs::File;
use std::io::{self, BufReader, Read};
use std::ops::Range;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use osmtide_model::merge::Keep;
use osmtide_model::{Error, ObjectId, ObjectList, Progress, Result};

use super::blob::{self, Blob, BlobSizes};
use super::{decode, header, patch, probe};
use crate::{BlobCompression, Content, Encoding, Header, OrderCheck, Pipeline, Survey, looks};

/// The length, and a `BlobHeader` of only a type and a size.
const LONGEST_PLAIN_HEAD: u32 = 18;

/// An open PBF. Opening reads the header and each block's size, but no objects. Cloning is cheap.
///
/// Searching by id is right only in a sorted file, which [`Self::survey`] checks.
#[derive(Clone, Debug)]
pub struct PbfFile(Arc<Shared>);

#[derive(Debug)]
struct Shared {
    file: File,
    path: PathBuf,
    header: Header,
    blocks: Vec<Block>,
}

#[derive(Debug)]
struct Block {
    offset: u64,
    frame: BlobSizes,
    first_id: OnceLock<Option<ObjectId>>,
}

impl Block {
    fn blob(&self) -> Range<u64> {
        let start = self.offset + u64::from(self.frame.head);
        start..start + u64::from(self.frame.blob)
    }
}

impl PbfFile {
    /// Opens the file at `path`.
    pub fn open(path: &Path) -> Result<Self> {
        Self::new(File::open(path).map_err(|error| Error::io("open", path, error))?, path)
    }

    /// Takes a file that is already open. `path` names it in messages.
    pub fn new(file: File, path: &Path) -> Result<Self> {
        let name_the_cause = |error| {
            let mut start = [0; looks::START];
            let length = file.read_at(&mut start, 0).unwrap_or(0);
            looks::require(Encoding::Pbf, &start[..length]).err().unwrap_or(error).at(path.display())
        };
        let (header, blocks) = read_layout(&file).map_err(name_the_cause)?;
        Ok(Self(Arc::new(Shared { file, path: path.to_owned(), header, blocks })))
    }

    /// The file's header.
    pub fn header(&self) -> &Header {
        &self.0.header
    }

    /// The path that names the file in messages.
    pub fn path(&self) -> &Path {
        &self.0.path
    }

    /// The open file.
    pub fn file(&self) -> &File {
        &self.0.file
    }

    /// What the file keeps of each object, by its header.
    pub fn keep(&self) -> Keep {
        if self.header().content == Content::Snapshot { Keep::Current } else { Keep::History }
    }

    /// The number of data blocks.
    pub fn block_count(&self) -> usize {
        self.0.blocks.len()
    }

    /// The bytes of the file that the frames of these blocks take. There must be at least one.
    pub fn byte_range(&self, blocks: Range<usize>) -> Range<u64> {
        self.0.blocks[blocks.start].offset..self.0.blocks[blocks.end - 1].blob().end
    }

    /// A block's `Blob` as it is in the file. Equal bytes mean equal objects.
    pub fn read_blob(&self, index: usize) -> Result<Vec<u8>> {
        let block = &self.0.blocks[index];
        let mut bytes = vec![0; block.frame.blob as usize];
        self.read_at(&mut bytes, block.blob().start)?;
        Ok(bytes)
    }

    /// A block's whole frame, if it can stand in any other PBF: every reader can unpack it, and its header holds no
    /// index of some other tool.
    pub(crate) fn portable_frame(&self, index: usize) -> Result<Option<Vec<u8>>> {
        let Block { offset, frame, .. } = &self.0.blocks[index];
        let mut bytes = vec![0; (frame.head + frame.blob) as usize];
        self.read_at(&mut bytes, *offset)?;
        let blob = Blob::parse(&bytes[frame.head as usize..]).map_err(|error| self.in_block(error, index))?;
        let is_portable = blob.compression == BlobCompression::Zlib && frame.head <= LONGEST_PLAIN_HEAD;
        Ok(is_portable.then_some(bytes))
    }

    /// Reads and decodes a block on the calling thread.
    pub fn read_block(&self, index: usize) -> Result<ObjectList> {
        decode::decode_blob(&self.read_blob(index)?).map_err(|error| self.in_block(error, index))
    }

    /// The first id in a block or, if that is empty, in the next one that is not.
    /// It costs inflating the block's strings, once.
    pub fn first_id(&self, from: usize) -> Result<Option<ObjectId>> {
        for (index, block) in self.0.blocks.iter().enumerate().skip(from) {
            if block.first_id.get().is_none() {
                let id = match probe::first_id(BufReader::with_capacity(4096, Section(self.file(), block.blob()))) {
                    None => self.read_block(index)?.iter().next().map(|object| object.id()),
                    found => found,
                };
                block.first_id.get_or_init(|| id);
            }
            if let Some(&Some(id)) = block.first_id.get() {
                return Ok(Some(id));
            }
        }
        Ok(None)
    }

    /// The blocks that can hold a version of `id`, found by bisection.
    pub fn blocks_with(&self, id: ObjectId) -> Result<Range<usize>> {
        let starting_up_to = self.count_blocks(|first| first <= id)?;
        let starting_before = match self.keep() {
            Keep::Current => starting_up_to,
            Keep::History => self.count_blocks(|first| first < id)?,
        };
        Ok(starting_before.saturating_sub(1)..starting_up_to)
    }

    /// Reads the whole file on all cores, checking it for damage and order.
    pub fn survey(&self, progress: &Progress) -> Result<Survey> {
        let mut jobs = (0..self.block_count()).map(|index| {
            let file = self.clone();
            move || file.survey_block(index, &file.read_block(index)?)
        });
        let mut pipeline = Pipeline::new(8);
        let mut check = OrderCheck::new(self.keep());
        let mut done = 0;
        while let Some(survey) = pipeline.next_from(&mut jobs) {
            check.append(survey?).map_err(|error| error.at(self.path().display()))?;
            done += 1;
            progress.report("checking", done, self.block_count() as u64);
        }
        Ok(check.survey())
    }

    /// Checks the order within one decoded block.
    pub(super) fn survey_block(&self, index: usize, list: &ObjectList) -> Result<Survey> {
        let mut check = OrderCheck::new(self.keep());
        check.check(list).map_err(|error| error.at(self.path().display()))?;
        self.confirm_first_id(index, check.survey())
    }

    /// Checks one block for damage and order, given its `Blob` and that unpacked. The newest time stays unknown.
    pub(super) fn check_block(&self, index: usize, blob: &Blob<'_>, block: &[u8]) -> Result<Survey> {
        // Only zlib has a checksum, which vouches for the values that the quick check passes over.
        let is_quick = self.keep() == Keep::Current && blob.compression == BlobCompression::Zlib;
        match is_quick.then(|| patch::survey(block)).flatten() {
            Some(survey) => self.confirm_first_id(index, survey),
            None => self.survey_block(index, &self.read_block(index)?),
        }
    }

    pub(super) fn unpacked_block(&self, index: usize) -> Result<Vec<u8>> {
        let bytes = self.read_blob(index)?;
        let unpacked = Blob::parse(&bytes).and_then(|blob| blob.unpack());
        unpacked.map(std::borrow::Cow::into_owned).map_err(|error| self.in_block(error, index))
    }

    /// Gives `work` a block's `Blob`, and that unpacked.
    pub(super) fn with_block<T>(&self, index: usize, work: impl FnOnce(&Blob<'_>, &[u8]) -> Result<T>) -> Result<T> {
        let bytes = self.read_blob(index)?;
        let in_block = |error| self.in_block(error, index);
        let blob = Blob::parse(&bytes).map_err(in_block)?;
        work(&blob, &blob.unpack().map_err(in_block)?)
    }

    pub(super) fn confirm_first_id(&self, index: usize, survey: Survey) -> Result<Survey> {
        if *self.0.blocks[index].first_id.get_or_init(|| survey.first()) != survey.first() {
            return Err(self.in_block(super::wire::damaged("an object has two ids"), index));
        }
        Ok(survey)
    }

    /// A block's unpacked size, if that is below `limit`.
    pub(super) fn size_below(&self, index: usize, limit: usize) -> Result<Option<usize>> {
        if self.0.blocks[index].frame.blob as usize >= limit {
            return Ok(None);
        }
        let size = Blob::parse(&self.read_blob(index)?).map_err(|error| self.in_block(error, index))?.unpacked_size;
        Ok((size < limit).then_some(size))
    }

    pub(super) fn read_at(&self, buffer: &mut [u8], offset: u64) -> Result<()> {
        self.file().read_exact_at(buffer, offset).map_err(|error| Error::io("read", self.path(), error))
    }

    fn count_blocks(&self, starts_early: impl Fn(ObjectId) -> bool) -> Result<usize> {
        let mut low = 0;
        let mut high = self.block_count();
        while low < high {
            let middle = low.midpoint(high);
            if self.first_id(middle)?.is_some_and(&starts_early) { low = middle + 1 } else { high = middle }
        }
        Ok(low)
    }

    fn in_block(&self, error: Error, index: usize) -> Error {
        blob::at_byte(error, self.0.blocks[index].offset).at(self.path().display())
    }
}

fn read_layout(file: &File) -> Result<(Header, Vec<Block>)> {
    let length = file.metadata()?.len();
    let (header, mut offset) = header::read_header(&mut Section(file, 0..length))?;
    let mut blocks = Vec::new();
    loop {
        let mut source = BufReader::with_capacity(128, Section(file, offset..length));
        let frame = blob::read_frame(&mut source, blob::DATA).map_err(|error| blob::at_byte(error, offset))?;
        let Some(frame) = frame else { return Ok((header, blocks)) };
        let block = Block { offset, frame, first_id: OnceLock::new() };
        if block.blob().end > length {
            return Err(blob::at_byte(blob::cut_off(), offset));
        }
        offset = block.blob().end;
        blocks.push(block);
    }
}

/// A range of a file, read without moving the file's cursor.
struct Section<'a>(&'a File, Range<u64>);

impl Read for Section<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let wanted = (self.1.end - self.1.start).min(buffer.len() as u64) as usize;
        let count = self.0.read_at(&mut buffer[..wanted], self.1.start)?;
        self.1.start += count as u64;
        Ok(count)
    }
}
