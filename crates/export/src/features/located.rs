//! The locations of a set of nodes, found without sorting or searching the nodes one by one.

use foldhash::HashMap;
use osmtide_model::{Location, ObjectId, ObjectType, Result};

const BUCKET_BITS: u32 = u64::BITS.ilog2();

/// The nodes of the set among 64 consecutive ids.
#[derive(Clone, Copy, Default)]
pub(super) struct Bucket {
    number: i64,
    /// A bit for each node.
    nodes: u64,
    /// Where their locations start.
    start: usize,
}

/// A node's bucket, and its bit there.
#[inline]
fn bucket_and_bit(node: i64) -> (i64, u64) {
    let key = ObjectId::node(node).key();
    (key >> BUCKET_BITS, 1 << (key as u64 % u64::from(u64::BITS)))
}

#[derive(Default)]
pub(super) struct LocatedNodes {
    buckets: HashMap<i64, Bucket>,
    /// In the order of a sorted file.
    locations: Vec<Option<Location>>,
}

impl LocatedNodes {
    /// The nodes may be in any order and repeat. `locate` gets them sorted, and each once.
    pub fn new(nodes: &[i64], locate: impl FnOnce(&[i64]) -> Result<Vec<Option<Location>>>) -> Result<Self> {
        let mut buckets = HashMap::<i64, Bucket>::default();
        for neighbours in nodes.chunk_by(|&a, &b| bucket_and_bit(a).0 == bucket_and_bit(b).0) {
            let (number, _) = bucket_and_bit(neighbours[0]);
            let bucket = buckets.entry(number).or_insert(Bucket { number, ..Bucket::default() });
            neighbours.iter().for_each(|&node| bucket.nodes |= bucket_and_bit(node).1);
        }

        let mut in_order = Vec::from_iter(buckets.values_mut());
        in_order.sort_unstable_by_key(|bucket| bucket.number);
        let mut sorted = Vec::with_capacity(nodes.len());
        for bucket in in_order {
            bucket.start = sorted.len();
            let mut bits = bucket.nodes;
            while bits != 0 {
                let key = bucket.number << BUCKET_BITS | i64::from(bits.trailing_zeros());
                sorted.push(ObjectId::from_key(ObjectType::Node, key).id);
                bits &= bits - 1;
            }
        }
        Ok(Self { locations: locate(&sorted)?, buckets })
    }

    /// `recent` spares the lookup where a node is near the one before. It starts as the default.
    #[inline]
    pub fn get(&self, node: i64, recent: &mut Bucket) -> Option<Location> {
        let (number, bit) = bucket_and_bit(node);
        if recent.number != number || recent.nodes == 0 {
            *recent = *self.buckets.get(&number)?;
        }
        let before = (recent.nodes & (bit - 1)).count_ones() as usize;
        if recent.nodes & bit == 0 { None } else { self.locations[recent.start + before] }
    }
}
