//! The tag index: for each tag, the buckets of 64 ids in which some object has it.
//!
//! It names buckets and not objects because a page is unpacked whole anyway, and neighbours often share their tags.
//! A pair's key holds, from the top: the type, a hash of the tag's key, a hash of its value, and the bucket's group. So
//! all values of a key stand together, and a common tag spreads over many pages. Tags with equal hashes only add
//! candidates, which the reader tests like all others.

use std::ops::{BitAndAssign, BitOrAssign, RangeInclusive};

use osmtide_model::{ObjectId, ObjectList, ObjectRef, ObjectType, Result, TagFilter};
use roaring::RoaringTreemap;

use crate::View;
use crate::page::{BUCKET_BITS, Key, PageContent, Pair, Pairs, Table};

const KEY_BITS: u32 = 21;
const VALUE_BITS: u32 = 24;
/// These bits of a bucket's number are its group. The others are the pair's value.
const GROUP_BITS: u32 = 17;
const BELOW_GROUP: u32 = 11;

/// A tag of one type of object, as far as the index tells tags apart.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Term(Key);

impl Term {
    #[inline]
    fn new(kind: ObjectType, key: &str, value: &str) -> Self {
        Self(Self::first_of_key(kind, key) | (hash(value, VALUE_BITS) << GROUP_BITS) as Key)
    }

    #[inline]
    fn first_of_key(kind: ObjectType, key: &str) -> Key {
        (((kind as u64) << KEY_BITS | hash(key, KEY_BITS)) << (VALUE_BITS + GROUP_BITS)) as Key
    }

    pub fn all_of(object: ObjectRef<'_>) -> impl Iterator<Item = Self> {
        object.tags().map(move |(key, value)| Self::new(object.id().kind, key, value))
    }

    /// The pair that says that an object in `bucket` has this tag.
    #[inline]
    pub fn pair(self, bucket: Key) -> Pair {
        let group = bucket >> BELOW_GROUP & mask(GROUP_BITS);
        let above = bucket >> (BELOW_GROUP + GROUP_BITS);
        (self.0 | group, above << BELOW_GROUP | bucket & mask(BELOW_GROUP))
    }
}

/// The pairs of the objects, in any order. One is there twice only if the list is not sorted.
pub(crate) fn pairs_of(list: &ObjectList) -> Vec<Pair> {
    let mut pairs = Vec::new();
    let mut terms = Vec::new();
    let mut tagged = list.iter().filter(|object| !object.tag_ids().is_empty()).peekable();
    while let Some(object) = tagged.next() {
        terms.extend(Term::all_of(object));
        let bucket = bucket_of(object.id());
        if tagged.peek().is_none_or(|next| bucket_of(next.id()) != bucket) {
            terms.sort_unstable();
            terms.dedup();
            pairs.extend(terms.drain(..).map(|term| term.pair(bucket)));
        }
    }
    pairs
}

#[inline]
pub(crate) fn bucket_of(id: ObjectId) -> Key {
    id.key() >> BUCKET_BITS
}

pub(crate) fn keys_of(bucket: Key) -> RangeInclusive<Key> {
    bucket << BUCKET_BITS..=bucket << BUCKET_BITS | mask(BUCKET_BITS)
}

fn bucket_in((key, value): Pair) -> Key {
    let above_and_group = (value >> BELOW_GROUP) << GROUP_BITS | key & mask(GROUP_BITS);
    above_and_group << BELOW_GROUP | value & mask(BELOW_GROUP)
}

const fn mask(bits: u32) -> Key {
    (1 << bits) - 1
}

/// FNV-1a, with a last multiplication that carries the last bytes into the top bits. It is part of the format.
#[inline]
fn hash(text: &str, bits: u32) -> u64 {
    let step = |hash: u64, byte: u8| (hash ^ u64::from(byte)).wrapping_mul(0x0000_0100_0000_01b3);
    text.bytes().fold(0xcbf2_9ce4_8422_2325, step).wrapping_mul(0x9e37_79b9_7f4a_7c15) >> (u64::BITS - bits)
}

/// The objects of one type that may have some tags: all that do, and their neighbours by id.
#[derive(Clone, Debug)]
pub struct Tagged {
    kind: ObjectType,
    buckets: RoaringTreemap,
}

impl Tagged {
    /// No object.
    pub fn none(kind: ObjectType) -> Self {
        Self { kind, buckets: RoaringTreemap::new() }
    }

    /// The number of buckets. Reading them costs at most about a page each.
    pub fn buckets(&self) -> u64 {
        self.buckets.len()
    }

    /// Whether this object is among them.
    pub fn may_include(&self, id: ObjectId) -> bool {
        id.kind == self.kind && self.buckets.contains(slot(bucket_of(id)))
    }

    fn first_key_from(&self, key: Key) -> Option<Key> {
        let mut slots = self.buckets.iter();
        slots.advance_to(slot(key >> BUCKET_BITS));
        let bucket = Key::MIN.wrapping_add_unsigned(slots.next()?);
        Some(key.max(*keys_of(bucket).start()))
    }
}

/// An unsigned number that sorts as the bucket does.
fn slot(bucket: Key) -> u64 {
    bucket.abs_diff(Key::MIN)
}

impl BitOrAssign<&Self> for Tagged {
    fn bitor_assign(&mut self, other: &Self) {
        self.buckets |= &other.buckets;
    }
}

impl BitAndAssign<&Self> for Tagged {
    fn bitand_assign(&mut self, other: &Self) {
        self.buckets &= &other.buckets;
    }
}

#[doc(hidden)]
impl View {
    /// The objects that may have a key, with this value or with any. It reads only that tag's part of the index.
    ///
    /// It gives `None` if that part has more than `most_pairs`, and for a revision of format 1, which has no index.
    pub fn tagged(&self, kind: ObjectType, key: &str, value: Option<&str>, most_pairs: u64) -> Result<Option<Tagged>> {
        if !self.has_tag_index() {
            return Ok(None);
        }
        let (first, free_bits) = match value {
            Some(value) => (Term::new(kind, key, value).0, GROUP_BITS),
            None => (Term::first_of_key(kind, key), VALUE_BITS + GROUP_BITS),
        };
        let keys = first..=first | mask(free_bits);
        let mut tagged = Tagged::none(kind);
        let mut count = 0;
        for page in self.pages.covering::<Pairs>(Table::Tags, &keys) {
            let page = page?;
            let pairs = &page.content.0[page.content.within(&keys)];
            count += pairs.len() as u64;
            if count > most_pairs {
                return Ok(None);
            }
            tagged.buckets.extend(pairs.iter().map(|&pair| slot(bucket_in(pair))));
        }
        Ok(Some(tagged))
    }

    /// The objects that may match a filter, if the index can tell by reading at most `most_pairs` for each tag.
    pub fn may_match(&self, kind: ObjectType, filter: &TagFilter, most_pairs: u64) -> Result<Option<Tagged>> {
        let Some(tags) = filter.deciding_tags(kind) else { return Ok(None) };
        let mut all = Tagged::none(kind);
        for (key, value) in tags {
            let Some(tagged) = self.tagged(kind, key, value, most_pairs)? else { return Ok(None) };
            all |= &tagged;
        }
        Ok(Some(all))
    }

    /// The pages that hold those objects, in order. The lists have other objects too.
    pub fn scan_tagged(&self, tagged: Tagged) -> impl Iterator<Item = Result<ObjectList>> + '_ {
        self.pages.scan_some(Table::Objects(tagged.kind), move |key| tagged.first_key_from(key))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_pair_gives_its_bucket_back() {
        let term = Term::new(ObjectType::Relation, "type", "route");
        for id in [0, -1, i64::MIN, 1, 64, 131_072, 20_000_000_000, i64::MAX] {
            let bucket = bucket_of(ObjectId::relation(id));
            assert_eq!(bucket_in(term.pair(bucket)), bucket);
            assert_eq!(term.pair(bucket).0 & !mask(GROUP_BITS), term.0);
        }
    }

    /// Stores hold these numbers, so they can never change.
    #[test]
    fn the_hash_is_fixed() {
        assert_eq!([hash("highway", KEY_BITS), hash("residential", VALUE_BITS)], [1_317_489, 15_586_252]);
    }
}
