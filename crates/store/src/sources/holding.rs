//! Which sources hold each object.
//!
//! Neighbours by id were mostly mapped together, so the table has only the ids at which a source's holding begins or
//! ends. Each bucket of 1,024 ids starts as held by the source in slot 0 alone. What it says of an id without an object
//! means nothing.

use osmtide_model::{ObjectId, ObjectType, Result};

use crate::page::{Key, PageContent, Pages, Pair, Pairs, Table};

const OFFSET_BITS: u32 = 10;
const LAST_OFFSET: i64 = (1 << OFFSET_BITS) - 1;
/// A key has the type above the bucket's number, which takes 54 bits with its sign.
const TYPE_SHIFT: u32 = 55;

/// Some of a store's sources.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct SourceSet(u64);

impl SourceSet {
    pub const SLOTS: u8 = 64;
    pub const NONE: Self = Self(0);
    const AT_START: Self = Self(1);

    pub fn of(slot: u8) -> Self {
        Self(1 << (slot % Self::SLOTS))
    }

    pub fn with(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }

    pub fn without(self, other: Self) -> Self {
        Self(self.0 & !other.0)
    }

    pub fn meets(self, other: Self) -> bool {
        self.0 & other.0 != 0
    }

    /// The pairs that turn this set into `other` at an offset of a bucket.
    fn turn_into(self, other: Self, bucket: Key, offset: i64) -> impl Iterator<Item = Pair> {
        let mut differing = self.0 ^ other.0;
        std::iter::from_fn(move || {
            let slot = (differing != 0).then(|| differing.trailing_zeros())?;
            differing &= differing - 1;
            Some((bucket, i64::from(slot) << OFFSET_BITS | offset))
        })
    }

    /// The set at an offset, given the pairs of its bucket.
    fn at(offset: i64, pairs: &[Pair]) -> Self {
        let passed = pairs.iter().filter(|(_, value)| value & LAST_OFFSET <= offset);
        passed.fold(Self::AT_START, |set, (_, value)| Self(set.0 ^ Self::of((value >> OFFSET_BITS) as u8).0))
    }
}

/// The key of an id's bucket, and its offset there.
fn place_of(id: ObjectId) -> (Key, i64) {
    let of_type = |kind: ObjectType| (kind as i64) << TYPE_SHIFT;
    (of_type(id.kind) + (id.key() >> OFFSET_BITS), id.key() & LAST_OFFSET)
}

/// The pairs to toggle so that the set of one id, and of no other, goes from `old` to `new`.
pub(crate) fn toggles(id: ObjectId, old: SourceSet, new: SourceSet) -> impl Iterator<Item = Pair> {
    let (bucket, offset) = place_of(id);
    (offset..=LAST_OFFSET.min(offset + 1)).flat_map(move |offset| old.turn_into(new, bucket, offset))
}

impl Pages {
    /// What the table says of each of the sorted `ids`.
    pub fn holders(&self, ids: &[ObjectId]) -> Result<Vec<SourceSet>> {
        let mut sets = Vec::with_capacity(ids.len());
        self.visit::<Pairs>(
            Table::Holding,
            ids.len(),
            |at| place_of(ids[at]).0,
            |page, share| {
                for (bucket, offset) in ids[share].iter().copied().map(place_of) {
                    sets.push(SourceSet::at(offset, &page.content.0[page.content.within(&(bucket..=bucket))]));
                }
            },
        )?;
        Ok(sets)
    }
}

/// Reads the table for rising ids, a bucket at a time.
pub(crate) struct HoldingReader<'a> {
    pages: &'a Pages,
    bucket: Option<Key>,
    pairs: Vec<Pair>,
}

impl<'a> HoldingReader<'a> {
    pub fn new(pages: &'a Pages) -> Self {
        Self { pages, bucket: None, pairs: Vec::new() }
    }

    pub fn holders(&mut self, id: ObjectId) -> Result<SourceSet> {
        let (bucket, offset) = place_of(id);
        if self.bucket.replace(bucket) != Some(bucket) {
            self.pairs = self.pages.pairs(Table::Holding, &[bucket])?;
        }
        Ok(SourceSet::at(offset, &self.pairs))
    }
}

/// Gathers the fewest pairs for all objects, which it is told of in order.
#[derive(Default)]
pub(crate) struct HoldingWriter {
    /// The buckets that have objects, in order.
    pub buckets: Vec<Key>,
    pub pairs: Vec<Pair>,
    last: Option<(Key, SourceSet)>,
}

impl HoldingWriter {
    /// The numbers that it holds.
    pub fn len(&self) -> usize {
        self.buckets.len() + self.pairs.len()
    }

    /// Whether `id` is in another bucket than the last, so that what has been gathered is complete.
    pub fn is_complete_before(&self, id: ObjectId) -> bool {
        self.last.is_none_or(|(bucket, _)| bucket != place_of(id).0)
    }

    pub fn push(&mut self, id: ObjectId, holders: SourceSet) {
        let (bucket, offset) = place_of(id);
        let before = self.last.replace((bucket, holders)).filter(|&(last, _)| last == bucket);
        if before.is_none() {
            self.buckets.push(bucket);
        }
        self.pairs.extend(before.map_or(SourceSet::AT_START, |(_, set)| set).turn_into(holders, bucket, offset));
    }
}
