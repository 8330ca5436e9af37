//! Diffs in memory, and a batch of them grouped by object.

use std::ops::Range;
use std::sync::{Arc, OnceLock};

use crate::{ObjectId, ObjectList, ObjectRef, StringId, Timestamp, merge};

/// The records of one change file, in the file's order. Cloning is cheap.
#[derive(Clone, Debug, Default)]
pub struct Diff {
    lists: Vec<Arc<ObjectList>>,
}

impl Diff {
    /// The number of records.
    pub fn len(&self) -> usize {
        self.lists.iter().map(|list| list.len()).sum()
    }

    /// Whether there are no records.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The records in order. A delete is a record that is not visible.
    pub fn iter(&self) -> impl Iterator<Item = ObjectRef<'_>> {
        self.lists.iter().flat_map(|list| list.iter())
    }

    /// The latest timestamp among the records.
    pub fn newest(&self) -> Option<Timestamp> {
        self.iter().filter_map(|record| record.meta().timestamp).max()
    }

    /// The lists that hold the records.
    pub fn lists(&self) -> &[Arc<ObjectList>] {
        &self.lists
    }

    /// The bytes of memory in use once the diff is in a [`ChangeSet`].
    pub fn memory(&self) -> usize {
        self.lists.iter().map(|list| list.memory() + list.len() * size_of::<RecordIndex>()).sum()
    }
}

impl FromIterator<ObjectList> for Diff {
    fn from_iter<I: IntoIterator<Item = ObjectList>>(lists: I) -> Self {
        Self { lists: lists.into_iter().map(Arc::new).collect() }
    }
}

#[derive(Clone, Copy, Debug)]
struct RecordIndex {
    id: ObjectId,
    list: u32,
    index: u32,
}

/// The records of consecutive diffs, sorted by object. Those of one object keep the order of their diffs and files.
#[derive(Debug, Default)]
pub struct ChangeSet {
    /// Each list with the index of its diff.
    lists: Vec<(usize, Arc<ObjectList>)>,
    slots: Vec<RecordIndex>,
    diff_count: usize,
    /// The time of each diff, as far as it was given.
    times: Vec<Option<Timestamp>>,
    /// For each list, a copy whose records are dated at their diff. Only a history of a regional stream asks for one.
    dated: Vec<OnceLock<ObjectList>>,
}

impl ChangeSet {
    /// Sorts the records of `diffs`, which take effect in the order given.
    pub fn new<'a>(diffs: impl IntoIterator<Item = &'a Diff>) -> Self {
        let mut set = Self::default();
        for diff in diffs {
            set.lists.extend(diff.lists.iter().map(|list| (set.diff_count, Arc::clone(list))));
            set.diff_count += 1;
        }
        set.slots.reserve_exact(set.lists.iter().map(|(_, list)| list.len()).sum());
        for (list, (_, objects)) in (0..).zip(&set.lists) {
            set.slots.extend((0..).zip(objects.iter()).map(|(index, object)| RecordIndex {
                id: object.id(),
                list,
                index,
            }));
        }
        set.slots.sort_by_key(|slot| slot.id);
        set
    }

    /// Gives each diff its time, at which a history dates a delete that has no version of its own.
    #[must_use]
    pub fn with_times(self, times: Vec<Option<Timestamp>>) -> Self {
        let dated = self.lists.iter().map(|_| OnceLock::new()).collect();
        Self { times, dated, ..self }
    }

    /// The number of diffs.
    pub fn diff_count(&self) -> usize {
        self.diff_count
    }

    /// The number of records.
    pub fn len(&self) -> usize {
        self.slots.len()
    }

    /// Whether there are no records.
    pub fn is_empty(&self) -> bool {
        self.slots.is_empty()
    }

    /// The lists that hold the records.
    pub fn lists(&self) -> impl Iterator<Item = &ObjectList> {
        self.lists.iter().map(|(_, list)| &**list)
    }

    /// The object that the record at `index` changes.
    pub fn id_at(&self, index: usize) -> ObjectId {
        self.slots[index].id
    }

    /// The index of the first record for `id` or a later object.
    pub fn lower_bound(&self, id: ObjectId) -> usize {
        self.slots.partition_point(|slot| slot.id < id)
    }

    /// Whether any record changes `id`.
    pub fn contains(&self, id: ObjectId) -> bool {
        self.slots.get(self.lower_bound(id)).is_some_and(|slot| slot.id == id)
    }

    /// The changed objects in order.
    pub fn objects(&self) -> impl Iterator<Item = ObjectChanges<'_>> {
        self.objects_in(0..self.len())
    }

    /// The changed objects whose records lie in `records`, whose ends come from [`Self::lower_bound`].
    pub fn objects_in(&self, records: Range<usize>) -> impl Iterator<Item = ObjectChanges<'_>> {
        self.slots[records].chunk_by(|a, b| a.id == b.id).map(|slots| ObjectChanges { set: self, slots })
    }
}

/// The records that a [`ChangeSet`] has for one object. There is at least one.
#[derive(Clone, Copy, Debug)]
pub struct ObjectChanges<'a> {
    set: &'a ChangeSet,
    slots: &'a [RecordIndex],
}

impl<'a> ObjectChanges<'a> {
    /// The object.
    pub fn id(self) -> ObjectId {
        self.slots[0].id
    }

    /// The records, by diff and then in the order of the file.
    pub fn records(self) -> impl ExactSizeIterator<Item = ObjectRef<'a>> + Clone {
        self.slots.iter().map(move |slot| self.set.lists[slot.list as usize].1.get(slot.index as usize))
    }

    /// The time of the first record's diff.
    pub(crate) fn diff_time(self) -> Option<Timestamp> {
        let (diff, _) = self.set.lists[self.slots[0].list as usize];
        *self.set.times.get(diff)?
    }

    /// One of the records, dated at its diff. All must be of one diff, which has a time.
    pub(crate) fn dated_record(self, index: usize) -> ObjectRef<'a> {
        let slot = self.slots[index];
        let copy = self.set.dated[slot.list as usize].get_or_init(|| {
            let mut copy = ObjectList::clone(&self.set.lists[slot.list as usize].1);
            copy.edit_metadata(|meta, user| {
                *meta = merge::dated(meta, self.diff_time());
                *user = StringId::EMPTY;
            });
            copy
        });
        copy.get(slot.index as usize)
    }

    /// The records of each diff that has any, with the diff's index.
    pub fn by_diff(self) -> impl Iterator<Item = (usize, Self)> {
        let diff_of = move |slot: &RecordIndex| self.set.lists[slot.list as usize].0;
        self.slots
            .chunk_by(move |a, b| diff_of(a) == diff_of(b))
            .map(move |slots| (diff_of(&slots[0]), Self { set: self.set, slots }))
    }
}
