//! An OSM file that is read by block, so that each pass skips the blocks that it does not need.
//!
//! In a sorted file those are found by bisection. In any other, the first pass reads all blocks and notes their ids.

use std::cell::{Cell, RefCell};
use std::collections::VecDeque;
use std::ops::RangeInclusive;
use std::sync::Arc;
use std::sync::mpsc::{Receiver, sync_channel};

use osmtide_formats::{BlobCompression, Content, Encoding, Format, Header, Input, PbfFile, Reader, Writer};
use osmtide_model::{Bounds, Error, ObjectId, ObjectList, ObjectRef, ObjectType, Progress, Result};
use rayon::prelude::*;

use super::part::first_of;
use super::{Part, Piece};

/// A file of so few blocks is read whole, whatever its header says of its order.
const FEW_BLOCKS: usize = 8;
/// The blocks under way for each thread.
const BLOCKS_PER_THREAD: usize = 3;

/// An OSM file to select from. Text and pipes are first turned into a nameless temporary PBF.
pub struct OsmFile {
    name: String,
    header: Header,
    /// Whether an object should be there only once.
    is_snapshot: bool,
    has_warned_of_repeats: Cell<bool>,
    pbf: PbfFile,
    order: Cell<Order>,
    /// For each block that has been read, what it holds.
    seen: RefCell<Vec<Option<BlockContents>>>,
    progress: Progress,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Order {
    /// Nobody has asked yet.
    Open,
    /// Each block that is read must bear it out.
    Sorted,
    /// Only blocks that have been read can be skipped.
    Doubtful,
}

/// What one block holds.
#[derive(Clone)]
struct BlockContents {
    /// From the least to the greatest. An empty block has none.
    ids: Option<RangeInclusive<ObjectId>>,
    is_sorted: bool,
    /// An object that follows itself.
    repeated: Option<ObjectId>,
    extent: Option<Bounds>,
}

impl BlockContents {
    fn of(list: &ObjectList) -> Self {
        let ids = list.iter().map(ObjectRef::id);
        let is_sorted = ids.clone().is_sorted();
        let (least, greatest) = if is_sorted {
            (ids.clone().next(), ids.clone().next_back())
        } else {
            (ids.clone().min(), ids.clone().max())
        };
        Self {
            ids: least.zip(greatest).map(|(least, greatest)| least..=greatest),
            is_sorted,
            repeated: ids.clone().zip(ids.skip(1)).find(|(id, next)| id == next).map(|(id, _)| id),
            extent: Bounds::around(list.iter().filter_map(ObjectRef::location)),
        }
    }
}

impl OsmFile {
    /// Opens a PBF, or reads any other input to its end.
    pub fn open(input: &Input, progress: &Progress) -> Result<Self> {
        let (header, pbf) = match open_by_block(input)? {
            Some(pbf) => (pbf.header().clone(), pbf),
            None => convert(Reader::open(input)?.with_progress(progress), input.format.encoding)?,
        };
        Ok(Self {
            name: input.name(),
            is_snapshot: header.content == Content::Snapshot,
            has_warned_of_repeats: Cell::new(false),
            header,
            seen: RefCell::new(vec![None; pbf.block_count()]),
            pbf,
            order: Cell::new(Order::Open),
            progress: progress.clone(),
        })
    }

    /// Takes a file that does not say so for a history.
    #[must_use]
    pub fn into_history(self) -> Self {
        Self { is_snapshot: false, ..self }
    }

    /// Whether it is taken to have one version of each object.
    pub fn is_snapshot(&self) -> bool {
        self.is_snapshot
    }

    /// The file's own header.
    pub fn header(&self) -> &Header {
        &self.header
    }

    pub(super) fn is_empty(&self) -> bool {
        self.pbf.block_count() == 0
    }

    /// The box around the nodes of the blocks that have been read.
    pub(super) fn extent(&self) -> Option<Bounds> {
        self.seen.borrow().iter().flatten().filter_map(|contents| contents.extent).reduce(Bounds::union)
    }

    /// Whether it is known to be sorted.
    pub(super) fn is_sorted(&self) -> bool {
        let seen = self.seen.borrow();
        let ends =
            seen.iter().flatten().filter_map(|block| block.ids.as_ref()).flat_map(|ids| [ids.start(), ids.end()]);
        let all_seen_sorted = seen.iter().all(|block| block.as_ref().is_some_and(|block| block.is_sorted));
        // Damage is for the pass that reads the file to report.
        (all_seen_sorted && ends.is_sorted()) || self.order().is_ok_and(|order| order == Order::Sorted)
    }

    /// Runs `search` as if the file were sorted, which spares the check of every block's first id. What bisection finds
    /// is there in any case, so `search` gives `None` if it missed something, and later passes take more care.
    pub(crate) fn try_bisecting<T>(&self, search: impl FnOnce() -> Result<Option<T>>) -> Option<T> {
        if self.pbf.block_count() <= FEW_BLOCKS || !self.is_snapshot {
            return None;
        }
        let before = self.order.replace(Order::Sorted);
        let found = search().ok().flatten();
        if found.is_none() {
            self.order.set(before);
        }
        found
    }

    /// The header's claim counts only if the blocks' first ids agree with it.
    fn order(&self) -> Result<Order> {
        if self.order.get() == Order::Open {
            let is_claimed = self.pbf.header().sorted && self.pbf.block_count() > FEW_BLOCKS;
            let is_sorted = is_claimed && first_ids_rise(&self.pbf)?;
            self.order.set(if is_sorted { Order::Sorted } else { Order::Doubtful });
        }
        Ok(self.order.get())
    }

    pub(super) fn read<T: Send>(
        &self,
        part: Part<'_>,
        work: impl Fn(Piece) -> T + Sync,
        mut take: impl FnMut(T) -> Result<()>,
    ) -> Result<()> {
        let blocks = self.blocks_for(part)?;
        let pbf = &self.pbf;
        let read = |index: usize| {
            let list = Arc::new(pbf.read_block(index)?);
            let contents = BlockContents::of(&list);
            Ok((index, contents, work(Piece { list, block: Some((pbf.clone(), index)) })))
        };
        let mut done = 0;
        in_order(&blocks, read, |(index, contents, made)| {
            self.note(index, contents)?;
            done += 1;
            self.progress.report("reading", done, blocks.len() as u64);
            take(made)
        })
    }

    fn blocks_for(&self, part: Part<'_>) -> Result<Vec<usize>> {
        let mut blocks = match self.order()? {
            Order::Sorted => self.bisect(part)?,
            _ => Vec::from_iter(0..self.pbf.block_count()),
        };
        let seen = self.seen.borrow();
        let is_needed = |contents: &BlockContents| contents.ids.as_ref().is_some_and(|ids| part.meets(ids));
        blocks.retain(|&index| seen[index].as_ref().is_none_or(is_needed));
        Ok(blocks)
    }

    fn bisect(&self, part: Part<'_>) -> Result<Vec<usize>> {
        let mut blocks = Vec::new();
        let mut start = Some(first_of(ObjectType::Node));
        while let Some(id) = start.and_then(|start| part.first_from(start)) {
            let holding = self.pbf.blocks_with(id)?;
            let untaken = blocks.last().map_or(0, |last| last + 1);
            blocks.extend(holding.start.max(untaken)..holding.end);
            start = self.pbf.first_id(holding.end)?;
        }
        Ok(blocks)
    }

    fn note(&self, index: usize, contents: BlockContents) -> Result<()> {
        if self.order.get() == Order::Sorted {
            let next = self.pbf.first_id(index + 1)?;
            let overlaps = contents.ids.as_ref().zip(next).is_some_and(|(ids, next)| *ids.end() > next);
            if overlaps || !contents.is_sorted {
                return Err(Error::input(format_args!("{}: not sorted, although its header says so", self.name))
                    .with_hint("sort it with `osmtide sort`"));
            }
        }
        if let Some(id) = contents.repeated.filter(|_| self.is_snapshot)
            && !self.has_warned_of_repeats.replace(true)
        {
            tracing::warn!(
                "{}: {id} is there more than once, as others may be, and each copy is treated alike; name a history \
                 .osh, or keep the newest of each with `osmtide merge`",
                self.name
            );
        }
        self.seen.borrow_mut()[index] = Some(contents);
        Ok(())
    }
}

/// The input as a PBF that can be read by block, unless it is text or a pipe.
pub(super) fn open_by_block(input: &Input) -> Result<Option<PbfFile>> {
    let path = input.path.as_deref().filter(|path| input.format.encoding == Encoding::Pbf && path.is_file());
    path.map(PbfFile::open).transpose()
}

fn first_ids_rise(pbf: &PbfFile) -> Result<bool> {
    let firsts = (0..pbf.block_count()).into_par_iter().map(|index| pbf.first_id(index)).collect::<Result<Vec<_>>>()?;
    Ok(firsts.iter().flatten().is_sorted())
}

/// The reader's header, and its objects in a temporary PBF that loses nothing of them and claims no order.
fn convert(reader: Reader, encoding: Encoding) -> Result<(Header, PbfFile)> {
    let header = reader.header().clone();
    let folder = std::env::temp_dir();
    let file = tempfile::tempfile_in(&folder).map_err(|error| Error::io("make a temporary file in", &folder, error))?;
    let in_folder = |error: Error| error.at(format_args!("a temporary file in {}", folder.display()));

    let mut format = Format::new(Encoding::Pbf);
    format.options.blob_compression = BlobCompression::Lz4;
    // Text does not declare them.
    format.options.locations_on_ways = header.locations_on_ways || encoding != Encoding::Pbf;
    let with_deletes = Header { content: Content::History, ..Header::default() };
    let mut writer = Writer::new(file.try_clone()?, format, &with_deletes).map_err(in_folder)?;
    for list in reader {
        writer.write_list(list?).map_err(in_folder)?;
    }
    writer.finish().map_err(in_folder)?;
    Ok((header, PbfFile::new(file, &folder)?))
}

/// Runs `work` for each block on the thread pool, a few at a time, and gives the results to `take` in order.
/// Unlike the jobs of a [`Pipeline`](osmtide_formats::Pipeline), `work` may borrow.
fn in_order<T: Send>(
    blocks: &[usize],
    work: impl Fn(usize) -> Result<T> + Sync,
    mut take: impl FnMut(T) -> Result<()>,
) -> Result<()> {
    let work = &work;
    rayon::in_place_scope_fifo(|scope| {
        let mut started = blocks.iter().map(|&block| {
            let (sender, receiver) = sync_channel(1);
            // Nobody listens any more if an earlier block failed.
            scope.spawn_fifo(move |_| drop(sender.send(work(block))));
            receiver
        });
        let ahead = BLOCKS_PER_THREAD * rayon::current_num_threads();
        let mut waiting: VecDeque<Receiver<Result<T>>> = started.by_ref().take(ahead).collect();
        while let Some(oldest) = waiting.pop_front() {
            let made = oldest.recv().expect("only a panic keeps a job from answering")?;
            waiting.extend(started.next());
            take(made)?;
        }
        Ok(())
    })
}
