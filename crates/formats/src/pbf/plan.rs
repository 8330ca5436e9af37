//! Deciding which blocks a splice rewrites, and which changes go into each.

use std::ops::Range;

use osmtide_model::merge::Keep;
use osmtide_model::{ChangeSet, ObjectId, Result};

use super::PbfFile;

/// A block that unpacks to less than this is joined with a neighbour. A full block of bare nodes takes 24 kB or more.
const SMALL_BLOCK: usize = 12 << 10;
/// The most that is joined from small blocks at one time.
const JOINED_SIZE: usize = 16 * SMALL_BLOCK;

/// Consecutive blocks that are rewritten together.
#[derive(Clone, Debug)]
pub(super) struct Rewrite {
    pub(super) blocks: Range<usize>,
    /// The records of the change set that belong to them.
    pub(super) records: Range<usize>,
    /// A changed object that goes on after these blocks, and whose versions move on to where it ends.
    pub(super) gives: Option<ObjectId>,
}

/// The rewrites in order. A change belongs to the last block that starts at or before its object.
pub(super) fn plan(file: &PbfFile, changes: &ChangeSet) -> Result<Vec<Rewrite>> {
    let count = file.block_count();
    let touched = assign(file, changes, 0..count, 0..changes.len())?;
    if count == 0 {
        return Ok(touched);
    }
    let mut blocks: Vec<Option<Rewrite>> = vec![None; count];
    for rewrite in touched {
        let index = rewrite.blocks.start;
        blocks[index] = Some(rewrite);
    }
    if file.keep() == Keep::History {
        gather_straddling_versions(file, changes, &mut blocks)?;
    }
    join_small_blocks(file, blocks)
}

fn unchanged(index: usize) -> Rewrite {
    Rewrite { blocks: index..index + 1, records: 0..0, gives: None }
}

/// Bisects blocks and records together, so that only blocks near a change are probed.
fn assign(file: &PbfFile, changes: &ChangeSet, blocks: Range<usize>, records: Range<usize>) -> Result<Vec<Rewrite>> {
    if records.is_empty() {
        return Ok(Vec::new());
    }
    if blocks.len() <= 1 {
        return Ok(vec![Rewrite { blocks, records, gives: None }]);
    }
    let middle = blocks.start.midpoint(blocks.end);
    let split = file.first_id(middle)?.map_or(records.end, |id| changes.lower_bound(id));
    // Only an unsorted file needs the clamp, and its splice fails when it reads the blocks.
    let split = split.clamp(records.start, records.end);
    let (front, back) = rayon::join(
        || assign(file, changes, blocks.start..middle, records.start..split),
        || assign(file, changes, middle..blocks.end, split..records.end),
    );
    Ok([front?, back?].concat())
}

/// The rule needs all versions of a changed object at once, so they move into the block that has its last one.
fn gather_straddling_versions(file: &PbfFile, changes: &ChangeSet, blocks: &mut [Option<Rewrite>]) -> Result<()> {
    for index in 1..blocks.len() {
        if blocks[index].is_none() {
            continue;
        }
        let Some(id) = file.first_id(index)?.filter(|&id| changes.contains(id)) else { continue };
        for earlier in (0..index).rev() {
            blocks[earlier].get_or_insert_with(|| unchanged(earlier)).gives = Some(id);
            if file.first_id(earlier)? != Some(id) {
                break;
            }
        }
    }
    Ok(())
}

/// Groups each small block with the blocks of its type before it, and with at most one that is not small.
fn join_small_blocks(file: &PbfFile, mut blocks: Vec<Option<Rewrite>>) -> Result<Vec<Rewrite>> {
    let kind = |index| file.first_id(index).map(|id| id.map(|id| id.kind));
    let sizes: Vec<_> = (0..blocks.len()).map(|index| file.size_below(index, SMALL_BLOCK)).collect::<Result<_>>()?;
    let mut rewrites = Vec::new();
    let mut start = 0;
    while start < blocks.len() {
        let mut end = start + 1;
        let mut small_bytes = sizes[start].unwrap_or(0);
        let mut has_large = sizes[start].is_none();
        while let Some(&size) = sizes.get(end)
            && small_bytes < JOINED_SIZE
            && (size.is_some() || !has_large)
            && kind(start)? == kind(end)?
        {
            small_bytes += size.unwrap_or(0);
            has_large |= size.is_none();
            end += 1;
        }
        // A group is joined once a change reaches it. Until then its blocks cost nothing but a few bytes.
        let group = &mut blocks[start..end];
        let gives = group[group.len() - 1].as_ref().and_then(|rewrite| rewrite.gives);
        let ranges = group.iter_mut().filter_map(Option::take).map(|rewrite| rewrite.records);
        if let Some(records) = ranges.reduce(join_ranges) {
            rewrites.push(Rewrite { blocks: start..end, records, gives });
        }
        start = end;
    }
    Ok(rewrites)
}

fn join_ranges(front: Range<usize>, back: Range<usize>) -> Range<usize> {
    match (front.is_empty(), back.is_empty()) {
        (true, _) => back,
        (_, true) => front,
        _ => front.start..back.end,
    }
}
