//! Finding the blocks that two PBFs have byte for byte, without inflating them.

use std::collections::BTreeSet;

use osmtide_model::Result;
use rayon::prelude::*;

use super::PbfFile;

/// A block's size and last bytes, which in zlib are a checksum. Equal tails only suggest equal blocks.
type BlockTail = (u64, [u8; 8]);

/// For each block of each file, whether a comparison can pass over it.
pub(super) fn skippable(files: [&PbfFile; 2]) -> Result<[Vec<bool>; 2]> {
    let pairs = shared_blocks(files)?;
    let followers = pairs.iter().skip(1).copied().chain([files.map(PbfFile::block_count)]).collect::<Vec<_>>();
    // What follows a shared block is in order in both files or in neither, if it starts with the same id.
    // Otherwise only the block's last id can tell, so it is read after all.
    let can_skip = |(&[old, new], next): (&[usize; 2], [usize; 2])| -> Result<bool> {
        Ok(next == [old + 1, new + 1] || files[0].first_id(old + 1)? == files[1].first_id(new + 1)?)
    };
    let skipped = pairs.par_iter().zip(followers).map(can_skip).collect::<Result<Vec<_>>>()?;
    Ok([0, 1].map(|side| {
        let mut skip = vec![false; files[side].block_count()];
        pairs.iter().zip(&skipped).for_each(|(pair, &skipped)| skip[pair[side]] = skipped);
        skip
    }))
}

fn tails(file: &PbfFile) -> Result<Vec<BlockTail>> {
    let tail = |index: usize| {
        // Any frame is longer than the tail.
        let bytes = file.byte_range(index..index + 1);
        let mut tail = [0; 8];
        file.read_at(&mut tail, bytes.end - 8).map(|()| (bytes.end - bytes.start, tail))
    };
    (0..file.block_count()).into_par_iter().map(tail).collect()
}

/// Pairs of blocks with the same bytes, in the order of both files. A pair that is missed only costs time.
fn shared_blocks([old, new]: [&PbfFile; 2]) -> Result<Vec<[usize; 2]>> {
    let in_new: BTreeSet<(BlockTail, usize)> = tails(new)?.into_iter().zip(0..).collect();
    let mut candidates = Vec::new();
    let mut next = 0;
    for (index, tail) in tails(old)?.into_iter().enumerate() {
        if let Some(&(_, found)) = in_new.range((tail, next)..=(tail, usize::MAX)).next() {
            candidates.push([index, found]);
            next = found + 1;
        }
    }
    let confirm = |pair: [usize; 2]| Ok((old.read_blob(pair[0])? == new.read_blob(pair[1])?).then_some(pair));
    candidates.into_par_iter().map(confirm).filter_map(Result::transpose).collect()
}
