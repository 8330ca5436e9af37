//! Meeting the nodes with the ways and relations that have them, on all cores.
//!
//! This thread reads pages and references in step, and cuts them into shares of whole buckets. The pool does the rest.

use std::ops::RangeInclusive;
use std::sync::Arc;

use osmtide_formats::Pipeline;
use osmtide_formats::external::Sorted;
use osmtide_model::{Bounds, Location, ObjectList, ObjectType, Result};

use super::{Index, Indexes};
use crate::page::{BUCKET_BITS, Key, Pages, StoredPage, Table, key_of};
use crate::place::cell_of;

const BUCKET_SIZE: usize = 1 << BUCKET_BITS;
const NODES: Table = Table::Objects(ObjectType::Node);
/// Pages bound the nodes of a share, but not the references, which may be to nodes that are missing.
const MOST_REFERENCES_IN_A_SHARE: usize = 1 << 16;

/// What follows from some nodes.
#[derive(Default)]
pub(super) struct JoinedNodes {
    pub nodes: u64,
    /// A way, and the box around some of its nodes.
    pub way_parts: Vec<(Key, Bounds)>,
    /// A relation, and the box of one of its nodes.
    pub relation_parts: Vec<(Key, Bounds)>,
    /// A cell, and a node that is filed under it.
    pub cells: Vec<[i64; 2]>,
}

/// Gives `indexes` the nodes' parents, and `each` all else that follows from them.
pub(super) fn join_nodes(
    pages: &Pages,
    of_ways: Sorted<3>,
    of_relations: Sorted<2>,
    indexes: &dyn Indexes,
    mut each: impl FnMut(JoinedNodes) -> Result<()>,
) -> Result<()> {
    let mut references = NodeReferences {
        of_ways,
        of_relations,
        ways: indexes.open(Table::NodeWays),
        relations: indexes.open(Table::Memberships(ObjectType::Node)),
    };
    let mut take = |joined: Result<JoinedNodes, Key>| each(joined.map_err(|key| pages.unreadable(NODES, key))?);
    let mut pipeline = Pipeline::new(2);
    let mut open_pages = Vec::new();
    let mut first = Key::MIN >> BUCKET_BITS;
    for batch in pages.scan_packed(NODES, Some) {
        open_pages.extend(batch?.into_iter().map(Arc::new));
        let Some(end) = open_pages.last().map(|page| *page.keys().end()) else { continue };
        let last_whole = end.checked_add(1).map_or(Key::MAX >> BUCKET_BITS, |next| (next >> BUCKET_BITS) - 1);
        while first <= last_whole {
            let share = references.next_share(first..=last_whole)?;
            let last = *share.buckets.end();
            let own_pages = open_pages.iter().take_while(|page| page.keys().start() >> BUCKET_BITS <= last);
            let own_pages = Vec::from_iter(own_pages.cloned());
            open_pages.retain(|page| page.keys().end() >> BUCKET_BITS > last);
            first = last + 1;
            if pipeline.is_full() {
                pipeline.pop().map_or(Ok(()), &mut take)?;
            }
            pipeline.push(move || share.join(&own_pages));
        }
    }
    std::iter::from_fn(|| pipeline.pop()).try_for_each(take)?;
    references.ways.finish()?;
    references.relations.finish()
}

/// The sorted references to nodes. They go into the indexes of parents as they pass.
struct NodeReferences<'a> {
    of_ways: Sorted<3>,
    of_relations: Sorted<2>,
    ways: Box<dyn Index + 'a>,
    relations: Box<dyn Index + 'a>,
}

impl NodeReferences<'_> {
    /// Those to the buckets, or to as many of the first as fit.
    fn next_share(&mut self, buckets: RangeInclusive<Key>) -> Result<Share> {
        let mut share = Share { buckets, of_ways: Vec::new(), of_relations: Vec::new() };
        while let Some(bucket) = self.next_bucket().filter(|bucket| share.buckets.contains(bucket)) {
            while let Some(record @ [_, way, _]) = self.of_ways.next_up_to(bucket)? {
                if share.of_ways.last().is_none_or(|last| last[..2] != [bucket, way]) {
                    self.ways.push((bucket, way))?;
                }
                share.of_ways.push(record);
            }
            let last_key = bucket << BUCKET_BITS | (BUCKET_SIZE as Key - 1);
            while let Some(record) = self.of_relations.next_up_to(last_key)? {
                self.relations.push(record.into())?;
                share.of_relations.push(record);
            }
            if share.of_ways.len() + share.of_relations.len() >= MOST_REFERENCES_IN_A_SHARE {
                share.buckets = *share.buckets.start()..=bucket;
            }
        }
        Ok(share)
    }

    #[inline]
    fn next_bucket(&self) -> Option<Key> {
        let of_a_relation = self.of_relations.next_key().map(|node| node >> BUCKET_BITS);
        self.of_ways.next_key().into_iter().chain(of_a_relation).min()
    }
}

/// The references to the nodes of some buckets, in order.
struct Share {
    buckets: RangeInclusive<Key>,
    of_ways: Vec<[i64; 3]>,
    of_relations: Vec<[i64; 2]>,
}

impl Share {
    /// The error is the first key of a page that cannot be read.
    fn join(&self, pages: &[Arc<StoredPage>]) -> Result<JoinedNodes, Key> {
        let mut joined = JoinedNodes::default();
        let mut of_ways = &self.of_ways[..];
        let mut of_relations = &self.of_relations[..];
        let mut bucket = Bucket { number: Key::MIN, located: 0, tagged: 0, locations: [Location { x: 0, y: 0 }; _] };
        for page in pages {
            for node in page.content::<ObjectList>()?.iter() {
                let key = key_of(node.id().id);
                if !self.buckets.contains(&(key >> BUCKET_BITS)) {
                    continue;
                }
                joined.nodes += 1;
                let Some(location) = node.location() else { continue };
                if key >> BUCKET_BITS != bucket.number {
                    bucket.close(&mut of_ways, &mut joined);
                    bucket.number = key >> BUCKET_BITS;
                }
                bucket.add(key, location, !node.tag_ids().is_empty());
                for &[_, relation] in take_matching(&mut of_relations, key) {
                    joined.relation_parts.push((relation, Bounds::of(location)));
                }
            }
        }
        bucket.close(&mut of_ways, &mut joined);
        Ok(joined)
    }
}

/// Passes over the sorted records up to `key`, and gives those that start with it.
#[inline]
fn take_matching<'a, const N: usize>(records: &mut &'a [[i64; N]], key: Key) -> &'a [[i64; N]] {
    let before = records.iter().take_while(|record| record[0] < key).count();
    let rest = &records[before..];
    let (matching, after) = rest.split_at(rest.iter().take_while(|record| record[0] == key).count());
    *records = after;
    matching
}

/// The located nodes of one bucket, with a bit for each.
struct Bucket {
    number: Key,
    located: u64,
    tagged: u64,
    locations: [Location; BUCKET_SIZE],
}

impl Bucket {
    #[inline]
    fn add(&mut self, key: Key, location: Location, is_tagged: bool) {
        let at = key as usize % BUCKET_SIZE;
        self.locations[at] = location;
        self.located |= 1 << at;
        self.tagged |= u64::from(is_tagged) << at;
    }

    /// Meets its nodes with their ways, and forgets them.
    fn close(&mut self, of_ways: &mut &[[i64; 3]], joined: &mut JoinedNodes) {
        let mut in_a_way = 0;
        for &[_, way, bits] in take_matching(of_ways, self.number) {
            in_a_way |= bits as u64;
            let around = Bounds::around(self.nodes(bits as u64).map(|(_, location)| location));
            joined.way_parts.extend(around.map(|bounds| (way, bounds)));
        }
        joined.cells.extend(self.nodes(self.tagged | !in_a_way).map(|(key, location)| [cell_of(location), key]));
        self.located = 0;
        self.tagged = 0;
    }

    /// The key and location of each located node among the bits.
    fn nodes(&self, bits: u64) -> impl Iterator<Item = (Key, Location)> {
        let mut bits = bits & self.located;
        std::iter::from_fn(move || {
            let at = (bits != 0).then(|| bits.trailing_zeros())?;
            bits &= bits - 1;
            Some((self.number << BUCKET_BITS | Key::from(at), self.locations[at as usize]))
        })
    }
}
