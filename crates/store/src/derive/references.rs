//! The references of ways and relations, and the tags of all objects, gathered for sorting by what they refer to.

use osmtide_formats::external::Sorter;
use osmtide_model::{ObjectList, ObjectRef, ObjectType, Result};

use super::Scratch;
use crate::page::{BUCKET_BITS, Pair, key_of, sorted};
use crate::tags;

/// The references of all objects.
pub(crate) struct GatheredReferences {
    /// A bucket of nodes, a way, and bits for nodes of the bucket that the way has. The first two may repeat.
    pub(super) buckets: Sorter<3>,
    /// For each type, a member and its relation.
    pub(super) members: [Sorter<2>; 3],
    /// The pairs of the tag index, with repeats.
    pub(super) tags: Sorter<2>,
}

impl GatheredReferences {
    pub fn new(scratch: Scratch<'_>) -> Self {
        Self { buckets: scratch.sorter(), members: [(); 3].map(|()| scratch.small_sorter()), tags: scratch.sorter() }
    }

    pub fn add(&mut self, list: ListReferences) -> Result<()> {
        list.buckets.into_iter().try_for_each(|record| self.buckets.push(record))?;
        list.tags.into_iter().try_for_each(|pair| self.tags.push(pair.into()))?;
        list.members.into_iter().try_for_each(|(kind, record)| self.members[kind as usize].push(record))
    }
}

/// The references of one list, which any thread can gather.
#[derive(Default)]
pub(crate) struct ListReferences {
    buckets: Vec<[i64; 3]>,
    members: Vec<(ObjectType, [i64; 2])>,
    tags: Vec<Pair>,
}

impl ListReferences {
    pub fn of(list: &ObjectList) -> Self {
        let mut references = Self { tags: tags::pairs_of(list), ..Self::default() };
        for object in list.iter() {
            match object.id().kind {
                ObjectType::Node => {}
                ObjectType::Way => references.add_way(object),
                ObjectType::Relation => references.add_relation(object),
            }
        }
        references
    }

    fn add_way(&mut self, way: ObjectRef<'_>) {
        let key = key_of(way.id().id);
        let start = self.buckets.len();
        for node in way.way_nodes().map(key_of) {
            let bucket = node >> BUCKET_BITS;
            let bit = 1 << (node & ((1 << BUCKET_BITS) - 1));
            // A way can come back to a bucket. Where that is long after, the join meets both records.
            match self.buckets[start..].iter_mut().rev().take(8).find(|record| record[0] == bucket) {
                Some(record) => record[2] |= bit,
                None => self.buckets.push([bucket, key, bit]),
            }
        }
    }

    fn add_relation(&mut self, relation: ObjectRef<'_>) {
        let key = key_of(relation.id().id);
        let members = sorted(relation.member_ids().map(|(member, _)| member));
        self.members.extend(members.into_iter().map(|member| (member.kind, [key_of(member.id), key])));
    }
}
