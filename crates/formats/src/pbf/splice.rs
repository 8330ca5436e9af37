//! Applying changes to a PBF by rewriting the blocks that they touch and copying the others.

use std::io::Write;
use std::ops::Range;
use std::sync::Arc;

use osmtide_model::merge::{self, RuleApplied};
use osmtide_model::{ChangeSet, Doubts, Error, ObjectList, ObjectRef, Progress, Result, Tally};

use super::encode::{BLOCK_WEIGHT, past_full, write_block};
use super::patch::{Patched, patch};
use super::plan::{Rewrite, plan};
use super::{PbfFile, blob, write_header};
use crate::portability::Unportable;
use crate::{Header, OrderCheck, Pipeline, Survey, WriteOptions};

const COPY_BUFFER: usize = 256 << 10;
/// A patch takes over a kilobyte for each change. With more than this, decoding the block is no slower.
const MOST_PATCHED: usize = 1000;

/// A splice to be done.
#[derive(Debug)]
pub struct Splice<'a> {
    /// The changes. In a history file each version is kept once; in a snapshot the winner.
    pub changes: Arc<ChangeSet>,
    /// The new file's header. Its content is that of the old file, and it is marked as sorted.
    pub header: Header,
    /// Whether the old file is known to be whole and sorted. If not, each of its blocks is checked on the way.
    pub trusted: bool,
    /// Told of the blocks done.
    pub progress: &'a Progress,
}

/// What a splice did.
#[derive(Clone, Debug)]
pub struct Spliced {
    /// What each diff did.
    pub tallies: Vec<Tally>,
    /// The blocks of the old file that were rewritten.
    pub rewritten_blocks: usize,
    /// The objects for which the file had a newer version than a diff.
    pub outdated: Doubts,
}

/// A stretch of the old file.
#[derive(Clone)]
enum FileStretch {
    Copy(Range<usize>),
    /// One block to check, then copy.
    Check(usize),
    Rewrite(Rewrite),
}

/// What the pool made of a [`FileStretch`].
#[derive(Default)]
struct SplicedStretch {
    frames: Vec<u8>,
    surveys: Vec<Survey>,
    steps: Vec<RuleApplied>,
}

impl PbfFile {
    /// Writes this file with the changes applied to `out`. It costs one copy, plus the blocks that change.
    pub fn splice(&self, splice: Splice<'_>, out: &mut impl Write) -> Result<Spliced> {
        let Splice { changes, header, trusted, progress } = splice;
        self.refuse_locations_on_ways()?;
        let header = Header { content: self.header().content, sorted: true, ..header };
        out.write_all(&write_header(&header, &WriteOptions::default())?)?;

        let rewrites = plan(self, &changes)?;
        let rewritten_blocks = rewrites.iter().map(|rewrite| rewrite.blocks.len()).sum();
        let parts = parts(rewrites, self.block_count(), trusted);
        let mut jobs = parts.iter().cloned().map(|part| {
            let file = self.clone();
            let changes = Arc::clone(&changes);
            move || match part {
                FileStretch::Copy(_) => Ok(SplicedStretch::default()),
                FileStretch::Check(index) => {
                    let survey = file.with_block(index, |blob, block| file.check_block(index, blob, block))?;
                    Ok(SplicedStretch { surveys: vec![survey], ..SplicedStretch::default() })
                }
                FileStretch::Rewrite(rewrite) => file.rewrite(&rewrite, &changes, trusted),
            }
        });

        let mut pipeline = Pipeline::new(16);
        let mut order = OrderCheck::new(self.keep());
        let mut tallies = vec![Tally::default(); changes.diff_count()];
        let mut outdated = Doubts::default();
        let mut buffer = vec![0; COPY_BUFFER];
        for part in &parts {
            let done: SplicedStretch = pipeline.next_from(&mut jobs).expect("each part has a job")?;
            for survey in done.surveys {
                order.append(survey).map_err(|error| error.at(self.path().display()))?;
            }
            for step in done.steps {
                tallies[step.diff].count(step);
                if step.effect == merge::Effect::Outdated {
                    outdated.note(step.id);
                }
            }
            let end = match part {
                FileStretch::Copy(blocks) => self.copy(blocks.clone(), &mut buffer, out)?,
                FileStretch::Check(index) => self.copy(*index..index + 1, &mut buffer, out)?,
                FileStretch::Rewrite(rewrite) => out.write_all(&done.frames).map(|()| rewrite.blocks.end)?,
            };
            progress.cancellation().check()?;
            progress.report("writing", end as u64, self.block_count() as u64);
        }
        let mut unportable = Unportable::default();
        for list in changes.lists() {
            unportable.inspect(list, list.iter().filter(|object| object.meta().visible));
        }
        unportable.warn();
        Ok(Spliced { tallies, rewritten_blocks, outdated })
    }

    /// Refuses a file that a splice would leave wrong: a moved node changes ways that are in no diff.
    pub fn refuse_locations_on_ways(&self) -> Result<()> {
        if !self.header().locations_on_ways {
            return Ok(());
        }
        let message = format!("{} has LocationsOnWays, which changes would leave stale", self.path().display());
        Err(Error::input(message).with_hint("`osmtide cat` writes a copy without them"))
    }

    fn copy(&self, blocks: Range<usize>, buffer: &mut [u8], out: &mut impl Write) -> Result<usize> {
        let bytes = self.byte_range(blocks.clone());
        for offset in bytes.clone().step_by(buffer.len()) {
            let length = (bytes.end - offset).min(buffer.len() as u64) as usize;
            self.read_at(&mut buffer[..length], offset)?;
            out.write_all(&buffer[..length])?;
        }
        Ok(blocks.end)
    }

    fn rewrite(&self, rewrite: &Rewrite, changes: &ChangeSet, trusted: bool) -> Result<SplicedStretch> {
        let mut done = SplicedStretch::default();
        let earlier = self.earlier_versions(rewrite, changes)?;
        if rewrite.blocks.len() == 1
            && rewrite.gives.is_none()
            && rewrite.records.len() <= MOST_PATCHED
            && earlier.is_empty()
            && let Some(done) = self.patch(rewrite, changes, trusted)?
        {
            return Ok(done);
        }
        let lists = rewrite.blocks.clone().map(|index| self.read_block(index)).collect::<Result<Vec<_>>>()?;
        if !trusted {
            let surveys = rewrite.blocks.clone().zip(&lists).map(|(index, list)| self.survey_block(index, list));
            done.surveys = surveys.collect::<Result<_>>()?;
        }
        let mut old = Vec::with_capacity(earlier.len() + lists.iter().map(ObjectList::len).sum::<usize>());
        std::iter::once(&earlier).chain(&lists).for_each(|list| old.extend(list.iter()));
        while old.pop_if(|object| Some(object.id()) == rewrite.gives).is_some() {}

        let changes = changes.objects_in(rewrite.records.clone());
        let new = merge::run(&old, changes, self.keep(), &mut |step| done.steps.push(step));
        let options = WriteOptions::default();
        for run in new.chunk_by(|a, b| a.id().kind == b.id().kind) {
            for block in even_blocks(run, options.block_size) {
                write_block(&mut done.frames, block, self.header().content, &options)?;
            }
        }
        Ok(done)
    }

    /// The quick way to rewrite one block, where it is open.
    fn patch(&self, rewrite: &Rewrite, changes: &ChangeSet, trusted: bool) -> Result<Option<SplicedStretch>> {
        let index = rewrite.blocks.start;
        let changes = Vec::from_iter(changes.objects_in(rewrite.records.clone()));
        self.with_block(index, |blob, block| {
            let surveys = if trusted { Vec::new() } else { vec![self.check_block(index, blob, block)?] };
            let Some(Patched { block, steps }) = patch(block, &changes, self.header().content, self.keep()) else {
                return Ok(None);
            };
            // Strings are not weighed, so they alone can take a block past the format's limit.
            let mut frames = Vec::new();
            let written = blob::write(&mut frames, blob::DATA, &block, &WriteOptions::default());
            Ok(written.ok().map(|()| SplicedStretch { frames, surveys, steps }))
        })
    }

    /// The versions of the rewrite's first object that earlier blocks give up, if that object changes here.
    fn earlier_versions(&self, rewrite: &Rewrite, changes: &ChangeSet) -> Result<ObjectList> {
        let mut versions = ObjectList::default();
        if self.keep() == merge::Keep::History
            && !rewrite.records.is_empty()
            && let Some(id) = self.first_id(rewrite.blocks.start)?
            && id == changes.id_at(rewrite.records.start)
        {
            for index in self.blocks_with(id)?.start..rewrite.blocks.start {
                self.read_block(index)?
                    .iter()
                    .filter(|object| object.id() == id)
                    .for_each(|object| versions.push(object));
            }
        }
        Ok(versions)
    }
}

fn parts(rewrites: Vec<Rewrite>, block_count: usize, trusted: bool) -> Vec<FileStretch> {
    let mut parts = Vec::new();
    let mut next = 0;
    for rewrite in rewrites.into_iter().map(Some).chain([None]) {
        let untouched = next..rewrite.as_ref().map_or(block_count, |rewrite| rewrite.blocks.start);
        if !trusted {
            parts.extend(untouched.map(FileStretch::Check));
        } else if !untouched.is_empty() {
            parts.push(FileStretch::Copy(untouched));
        }
        next = rewrite.as_ref().map_or(block_count, |rewrite| rewrite.blocks.end);
        parts.extend(rewrite.map(FileStretch::Rewrite));
    }
    parts
}

/// Cuts a run into blocks of about equal weight.
fn even_blocks<'r, 'a>(mut run: &'r [ObjectRef<'a>], block_size: usize) -> Vec<&'r [ObjectRef<'a>]> {
    // An object's load is its share of a full block, by count or by weight, whichever the run has more of.
    let total_weight: usize = run.iter().map(|object| object.weight()).sum();
    let by_weight = total_weight * block_size > run.len() * BLOCK_WEIGHT;
    let load = |object: &ObjectRef<'_>| if by_weight { object.weight() } else { 1 };
    let (total, full) = if by_weight { (total_weight, BLOCK_WEIGHT) } else { (run.len(), block_size) };
    if total <= past_full(full) {
        return vec![run];
    }
    let share = total.div_ceil(total.div_ceil(full));
    let mut blocks = Vec::new();
    while !run.is_empty() {
        let mut sum = 0;
        let last = run.iter().position(|object| {
            sum += load(object);
            sum >= share
        });
        let (block, rest) = run.split_at(last.map_or(run.len(), |last| last + 1));
        blocks.push(block);
        run = rest;
    }
    blocks
}
