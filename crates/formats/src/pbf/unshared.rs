//! Reading only those blocks of two PBFs that are not in both, for a comparison whose cost follows the change.

use std::collections::BTreeSet;

use osmtide_model::{ObjectId, ObjectList, Progress, Result};
use rayon::prelude::*;

use super::PbfFile;
use crate::{OrderCheck, Pipeline, Survey};

/// A block's size and last bytes, which in zlib are a checksum. Equal marks only suggest equal blocks.
type BlockTail = (u64, [u8; 8]);

/// What was read of a block.
enum SeenBlock {
    Whole(Box<ObjectList>, Survey),
    /// The first id of a run of shared blocks.
    Start(Option<ObjectId>),
}

impl PbfFile {
    /// The objects of two snapshots, less those in blocks that both have byte for byte, which are not inflated.
    ///
    /// Whatever is read is checked for damage and order, also against the shared blocks around it. So a fault goes
    /// unnoticed only if both files have it, and then it is no difference between them.
    pub fn unshared(
        files: [&Self; 2],
        progress: &Progress,
    ) -> Result<[impl Iterator<Item = Result<ObjectList>> + use<>; 2]> {
        let pairs = shared_blocks(files)?;
        let followers = pairs.iter().skip(1).copied().chain([files.map(Self::block_count)]).collect::<Vec<_>>();
        // What follows a shared block is in order in both files or in neither, if it starts with the same id.
        // Otherwise only the block's last id can tell, so it is read after all.
        let can_skip = |(&[old, new], next): (&[usize; 2], [usize; 2])| -> Result<bool> {
            Ok(next == [old + 1, new + 1] || files[0].first_id(old + 1)? == files[1].first_id(new + 1)?)
        };
        let skipped = pairs.par_iter().zip(followers).map(can_skip).collect::<Result<Vec<_>>>()?;
        let silent = Progress::default();
        Ok([(0, progress), (1, &silent)].map(|(side, progress)| {
            let mut skip = vec![false; files[side].block_count()];
            pairs.iter().zip(&skipped).for_each(|(pair, &skipped)| skip[pair[side]] = skipped);
            files[side].clone().read_but_for(skip, progress.clone())
        }))
    }

    fn read_but_for(self, skip: Vec<bool>, progress: Progress) -> impl Iterator<Item = Result<ObjectList>> {
        let file = self.clone();
        let mut jobs = (0..skip.len()).filter_map(move |index| {
            let file = file.clone();
            let skipped = skip[index];
            if skipped && index > 0 && skip[index - 1] {
                return None;
            }
            let end = index + skip[index..].iter().take_while(|&&skipped| skipped).count();
            let job = move || -> Result<_> {
                if skipped {
                    // Where the run has only empty blocks, that id belongs to a block that is read.
                    let id = file.first_id(index)?;
                    let is_own = id != file.first_id(end)? || !file.read_block(index)?.is_empty();
                    return Ok((index, SeenBlock::Start(id.filter(|_| is_own))));
                }
                let list = file.read_block(index)?;
                let survey = file.survey_block(index, &list)?;
                Ok((index, SeenBlock::Whole(list.into(), survey)))
            };
            Some(job)
        });
        let mut pipeline = Pipeline::new(2);
        let mut order = OrderCheck::new(self.keep());
        std::iter::from_fn(move || {
            Some(pipeline.next_from(&mut jobs)?.and_then(|(index, seen)| {
                progress.report("comparing", index as u64, self.block_count() as u64);
                let checked = match seen {
                    SeenBlock::Whole(list, survey) => order.append(survey).map(|()| *list),
                    SeenBlock::Start(id) => id.map_or(Ok(()), |id| order.skip_to(id)).map(|()| ObjectList::default()),
                };
                checked.map_err(|error| error.at(self.path().display()))
            }))
        })
    }

    fn marks(&self) -> Result<Vec<BlockTail>> {
        let mark = |index: usize| {
            // Any frame is longer than the tail.
            let bytes = self.byte_range(index..index + 1);
            let mut tail = [0; 8];
            self.read_at(&mut tail, bytes.end - 8).map(|()| (bytes.end - bytes.start, tail))
        };
        (0..self.block_count()).into_par_iter().map(mark).collect()
    }
}

/// Pairs of blocks with the same bytes, in the order of both files. A pair that is missed only costs time.
fn shared_blocks([old, new]: [&PbfFile; 2]) -> Result<Vec<[usize; 2]>> {
    let in_new: BTreeSet<(BlockTail, usize)> = new.marks()?.into_iter().zip(0..).collect();
    let mut candidates = Vec::new();
    let mut next = 0;
    for (index, mark) in old.marks()?.into_iter().enumerate() {
        if let Some(&(_, found)) = in_new.range((mark, next)..=(mark, usize::MAX)).next() {
            candidates.push([index, found]);
            next = found + 1;
        }
    }
    let confirm = |pair: [usize; 2]| Ok((old.read_blob(pair[0])? == new.read_blob(pair[1])?).then_some(pair));
    candidates.into_par_iter().map(confirm).filter_map(Result::transpose).collect()
}
