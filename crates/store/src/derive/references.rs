//! The references of ways and relations, and the tags of all objects, gathered for sorting by what they refer to.

use osmtide_formats::external::Sorter;
use osmtide_model::{ObjectList, ObjectRef, ObjectType, Result};

use super::Scratch;
use crate::page::{BUCKET_BITS, Pair, key_of, sorted};
use crate::tags;

/// The references of all objects.
pub(crate) struct GatheredReferences {
    /// A bucket of nodes, a way, and a bit for each node of the bucket that the way has.
    pub(super) buckets: Sorter<3>,
    /// For each type, a member and its relation.
    pub(super) members: [Sorter<2>; 3],
    /// The pairs of the tag index, with repeats.
    pub(super) tags: Sorter<2>,
}

impl GatheredReferences {
    pub fn new(scratch: Scratch<'_>) -> Self {
        Self { buckets: scratch.sorter(), members: [(); 3].map(|()| scratch.sorter()), tags: scratch.sorter() }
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
        let mut references = Self { tags: sorted(tags::pairs_of(list)), ..Self::default() };
        for object in list.iter() {
            match object.id().kind {
                ObjectType::Node => {}
                ObjectType::Way => references.add_way(object),
                ObjectType::Relation => references.add_relation(object),
            }
        }
        // A way can come back to a bucket.
        references.buckets.sort_unstable();
        references.buckets.dedup_by(|next, kept| {
            let is_same = next[..2] == kept[..2];
            kept[2] |= if is_same { next[2] } else { 0 };
            is_same
        });
        references
    }

    fn add_way(&mut self, way: ObjectRef<'_>) {
        let key = key_of(way.id().id);
        for node in way.way_nodes().map(key_of) {
            let bucket = node >> BUCKET_BITS;
            let bit = 1 << (node & ((1 << BUCKET_BITS) - 1));
            match self.buckets.last_mut() {
                Some(last) if last[..2] == [bucket, key] => last[2] |= bit,
                _ => self.buckets.push([bucket, key, bit]),
            }
        }
    }

    fn add_relation(&mut self, relation: ObjectRef<'_>) {
        let key = key_of(relation.id().id);
        let members = sorted(relation.member_ids().map(|(member, _)| member));
        self.members.extend(members.into_iter().map(|member| (member.kind, [key_of(member.id), key])));
    }
}
