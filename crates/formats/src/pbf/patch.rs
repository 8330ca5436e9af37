//! Changing some objects of a block, while all others keep their bytes and their strings.

use osmtide_model::ObjectChanges;
use osmtide_model::merge::{self, Keep, RuleApplied};

use super::decode::decode_group;
use super::encode::{BLOCK_WEIGHT, Encoder, StringTable, past_full};
use super::rows::{PlainBlock, Rows, join};
use crate::{Content, Survey, WriteOptions};

/// A block with changes applied.
pub(super) struct Patched {
    pub(super) block: Vec<u8>,
    pub(super) steps: Vec<RuleApplied>,
}

/// Checks a block of a snapshot for damage and order without decoding it, or gives `None` if that cannot tell.
pub(super) fn survey(block: &[u8]) -> Option<Survey> {
    let block = PlainBlock::parse(block)?;
    let mut rows = Rows::new(block.group).filter(Rows::ids_rise)?;
    rows.check(block.strings.len())?;
    rows.survey()
}

/// Applies `changes` to a sorted block. Gives `None` where the block must be decoded: its layout is unusual, ids are
/// negative, the changes are of another type, or it may have to be split or dropped.
pub(super) fn patch(block: &[u8], changes: &[ObjectChanges<'_>], content: Content, keep: Keep) -> Option<Patched> {
    let options = WriteOptions::default();
    let block = PlainBlock::parse(block)?;
    let mut rows = Rows::new(block.group)?;
    let kind = rows.kind;
    let count = rows.ids.len();
    let fits = |changes: &ObjectChanges<'_>| changes.id().kind == kind && changes.id().id > 0;
    (*rows.ids.first()? > 0 && changes.iter().all(fits) && count <= past_full(options.block_size)).then_some(())?;

    let mut used = vec![false; block.strings.len()];
    let mut unneeded = vec![false; block.strings.len()];
    let mut kept = Vec::new();
    let mut replaced = Vec::new();
    for id in changes.iter().map(|changes| changes.id().id) {
        kept.push(rows.take_until(rows.ids.partition_point(|&row| row < id), &mut used)?);
        replaced.push(rows.take_until(rows.ids.partition_point(|&row| row <= id), &mut unneeded)?);
    }
    let last = rows.take_until(count, &mut used)?;

    let old = decode_group(&block.strings, &join(kind, &replaced)).ok()?;
    let mut steps = Vec::new();
    let new = merge::run(&Vec::from_iter(old.iter()), changes.iter().copied(), keep, &mut |step| steps.push(step));
    (1..=past_full(options.block_size)).contains(&(count - old.len() + new.len())).then_some(())?;
    let mut encoder = Encoder::new(StringTable::keeping(&block.strings, &used), content, &options);
    let new_group = encoder.group(&new);

    let mut new_rows = Rows::new(&new_group)?;
    let mut pieces = Vec::new();
    unneeded.resize(encoder.string_count(), false);
    for (kept, changes) in kept.into_iter().zip(changes) {
        let end = new.partition_point(|object| object.id() <= changes.id());
        pieces.extend([kept, new_rows.take_until(end, &mut unneeded)?]);
    }
    pieces.push(last);
    let group = join(kind, &pieces);
    (group.len() <= past_full(BLOCK_WEIGHT)).then(|| Patched { block: encoder.block(&group), steps })
}
