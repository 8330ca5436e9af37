//! Many ids in little memory.

use std::ops::{BitAndAssign, BitOrAssign, SubAssign};

use roaring::RoaringTreemap;

use crate::{ObjectId, ObjectType};

/// A sorted set of ids. One takes about two bytes where ids are sparse, and a bit where they are dense.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct IdSet([RoaringTreemap; 3]);

impl IdSet {
    /// Adds an id, and tells whether it is new.
    #[inline]
    pub fn insert(&mut self, id: ObjectId) -> bool {
        self.0[id.kind as usize].insert(slot(id))
    }

    /// Removes an id, and tells whether it was there.
    #[inline]
    pub fn remove(&mut self, id: ObjectId) -> bool {
        self.0[id.kind as usize].remove(slot(id))
    }

    /// Whether it has this id.
    #[inline]
    pub fn contains(&self, id: ObjectId) -> bool {
        self.0[id.kind as usize].contains(slot(id))
    }

    /// The number of ids.
    pub fn len(&self) -> u64 {
        self.0.iter().map(RoaringTreemap::len).sum()
    }

    /// Whether it has no id.
    pub fn is_empty(&self) -> bool {
        self.0.iter().all(RoaringTreemap::is_empty)
    }

    /// The ids in order.
    pub fn iter(&self) -> impl Iterator<Item = ObjectId> + '_ {
        ObjectType::ALL.into_iter().flat_map(|kind| self.of_type(kind))
    }

    /// The ids in order, without a borrow.
    pub fn into_ids(self) -> impl Iterator<Item = ObjectId> {
        let of_type =
            |(kind, slots): (ObjectType, RoaringTreemap)| slots.into_iter().map(move |slot| id_at(kind, slot));
        ObjectType::ALL.into_iter().zip(self.0).flat_map(of_type)
    }

    /// The ids of one type, in order.
    pub fn of_type(&self, kind: ObjectType) -> impl Iterator<Item = ObjectId> + '_ {
        self.0[kind as usize].iter().map(move |slot| id_at(kind, slot))
    }

    /// The ids in order, at most `length` at a time.
    pub fn chunks(&self, length: usize) -> impl Iterator<Item = Vec<ObjectId>> + '_ {
        let mut ids = self.iter();
        std::iter::from_fn(move || Some(Vec::from_iter(ids.by_ref().take(length))).filter(|chunk| !chunk.is_empty()))
    }

    /// The first id of the same type that is not before `id`.
    pub fn first_from(&self, id: ObjectId) -> Option<ObjectId> {
        let mut slots = self.0[id.kind as usize].iter();
        slots.advance_to(slot(id));
        slots.next().map(|slot| id_at(id.kind, slot))
    }
}

/// An unsigned number that sorts as the id does.
#[inline]
fn slot(id: ObjectId) -> u64 {
    id.key().abs_diff(i64::MIN)
}

#[inline]
fn id_at(kind: ObjectType, slot: u64) -> ObjectId {
    ObjectId::from_key(kind, i64::MIN.wrapping_add_unsigned(slot))
}

impl Extend<ObjectId> for IdSet {
    fn extend<I: IntoIterator<Item = ObjectId>>(&mut self, ids: I) {
        for id in ids {
            self.insert(id);
        }
    }
}

impl FromIterator<ObjectId> for IdSet {
    fn from_iter<I: IntoIterator<Item = ObjectId>>(ids: I) -> Self {
        let mut set = Self::default();
        set.extend(ids);
        set
    }
}

impl BitOrAssign<&Self> for IdSet {
    fn bitor_assign(&mut self, other: &Self) {
        for (own, other) in self.0.iter_mut().zip(&other.0) {
            *own |= other;
        }
    }
}

impl BitAndAssign<&Self> for IdSet {
    fn bitand_assign(&mut self, other: &Self) {
        for (own, other) in self.0.iter_mut().zip(&other.0) {
            *own &= other;
        }
    }
}

impl SubAssign<&Self> for IdSet {
    fn sub_assign(&mut self, other: &Self) {
        for (own, other) in self.0.iter_mut().zip(&other.0) {
            *own -= other;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ids_come_back_in_the_order_of_a_sorted_file() {
        let sorted = "n0 n-1 n-2 n-9223372036854775808 n1 n2 n9223372036854775807 w-1 w1 r0";
        let ids: Vec<ObjectId> = sorted.split(' ').map(|id| id.parse().unwrap()).collect();
        let set = IdSet::from_iter(ids.iter().rev().chain(&ids).copied());
        assert_eq!(Vec::from_iter(set.chunks(4)), Vec::from_iter(ids.chunks(4)));
        assert_eq!(set.first_from(ObjectId::node(-3)), Some(ObjectId::node(i64::MIN)));
        assert_eq!(set.first_from(ObjectId::node(3)), Some(ObjectId::node(i64::MAX)));
        assert_eq!(set.first_from(ObjectId::way(2)), None);
    }

    #[test]
    fn the_next_id_is_found_across_gaps_of_any_size() {
        let numbers = [1, 70_000, (1 << 32) - 1, (1 << 32) + 70_000, 5 << 32].into_iter().chain((7 << 32..).take(5000));
        let ids = Vec::from_iter(numbers.map(ObjectId::node));
        let set = IdSet::from_iter(ids.iter().copied());
        let near = ids.iter().flat_map(|id| [-65_536, -1, 0, 1, 65_536, 1 << 32].map(|step| id.id + step));
        for from in near.map(ObjectId::node) {
            assert_eq!(set.first_from(from), ids.get(ids.partition_point(|&id| id < from)).copied(), "{from}");
        }
    }
}
