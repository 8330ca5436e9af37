//! From a diff or a repair to the objects that really change.

use osmtide_model::{
    ChangeSet, Diff, Meta, ObjectChanges, ObjectId, ObjectList, ObjectRef, ObjectType, Result, StringId, Tally, merge,
};

use super::{PageWriter, shared};
use crate::page::{Frame, Packed, Table};
use crate::sources::holding::toggles;

/// The most records of a diff that stand in one record of the feed.
const RECORDS_IN_A_FRAME: usize = 4096;

/// One object before and after. The two differ.
#[derive(Clone, Copy)]
pub(super) struct Transition<'a> {
    pub id: ObjectId,
    pub old: Option<ObjectRef<'a>>,
    pub new: Option<ObjectRef<'a>>,
}

/// For each type, sorted lists of the same objects before and after. One that does not exist is not visible.
#[derive(Default)]
pub(super) struct Transitions {
    old: [ObjectList; 3],
    new: [ObjectList; 3],
}

impl Transitions {
    fn push(&mut self, id: ObjectId, old: Option<ObjectRef<'_>>, new: Option<ObjectRef<'_>>) {
        if old == new {
            return;
        }
        for (lists, state) in [(&mut self.old, old), (&mut self.new, new)] {
            let list = &mut lists[id.kind as usize];
            match state {
                Some(object) => list.push(object),
                None => list.finish_object(id, Meta { visible: false, ..Meta::default() }, StringId::EMPTY, None),
            }
        }
    }

    pub fn of(&self, kind: ObjectType) -> impl Iterator<Item = Transition<'_>> {
        let states = self.old[kind as usize].iter().zip(self.new[kind as usize].iter());
        states.map(|(old, new)| Transition { id: old.id(), old: existing(old), new: existing(new) })
    }

    pub fn all(&self) -> impl Iterator<Item = Transition<'_>> {
        ObjectType::ALL.into_iter().flat_map(|kind| self.of(kind))
    }
}

fn existing(object: ObjectRef<'_>) -> Option<ObjectRef<'_>> {
    object.meta().visible.then_some(object)
}

impl PageWriter<'_> {
    /// Applies a diff, or a part of one that has all its records for each of its objects, by the merge rule.
    pub fn merge(&mut self, part: &Diff, tally: &mut Tally) -> Result<()> {
        let changes = ChangeSet::new([part]);
        let ids: Vec<ObjectId> = changes.objects().map(ObjectChanges::id).collect();
        let mut edits = Transitions::default();
        let mut deletes = [const { Vec::new() }; 3];
        let mut replaced = [const { Vec::new() }; 3];
        let mut objects = changes.objects();
        let mut holders = self.source.map(|_| self.pages.holders(&ids)).transpose()?.into_iter().flatten();
        let mut holding = Vec::new();
        self.pages.each_object(&ids, |id, old| {
            let Some(changes) = objects.next() else { return };
            let new = match self.source.zip(holders.next()) {
                None => merge::current(old, changes, &mut |step| tally.count(step)),
                Some((source, held_by)) => {
                    let (new, holders) = shared::after(old, held_by, source, changes, tally);
                    holding.extend(new.into_iter().flat_map(|_| toggles(id, held_by, holders)));
                    new
                }
            };
            edits.push(id, old, new);
            let in_effect = merge::winner(changes.records()).filter(|_| old != new);
            deletes[id.kind as usize].extend(in_effect.filter(|_| new.is_none()));
            if in_effect.is_none() || changes.records().len() > 1 {
                replaced[id.kind as usize].extend(changes.records().filter(|&record| Some(record) != in_effect));
            }
        })?;
        for kind in ObjectType::ALL {
            self.keep_in_feed(Table::Deletes(kind), &deletes[kind as usize])?;
            self.keep_in_feed(Table::Replaced(kind), &replaced[kind as usize])?;
        }
        self.toggle(Table::Holding, holding)?;
        self.apply(&edits)
    }

    /// Sets objects outright, and removes those that are not visible. Of two with one id, the later counts.
    pub fn replace(&mut self, objects: &ObjectList) -> Result<()> {
        let mut objects: Vec<ObjectRef<'_>> = objects.iter().rev().collect();
        objects.sort_by_key(|object| object.id());
        objects.dedup_by_key(|object| object.id());
        for objects in objects.chunks(self.pages.budget.chunk()) {
            let ids: Vec<ObjectId> = objects.iter().map(|object| object.id()).collect();
            let mut edits = Transitions::default();
            let mut objects = objects.iter().copied();
            self.pages.each_object(&ids, |id, old| edits.push(id, old, objects.next().and_then(existing)))?;
            self.apply(&edits)?;
        }
        Ok(())
    }

    /// Completes the indexes after the last part. Gives the number of references that dangle now and did not before.
    pub fn finish(&mut self) -> Result<u64> {
        self.file_loose_nodes()?;
        Ok(std::mem::take(&mut self.dangling).len() as u64)
    }

    fn keep_in_feed(&mut self, table: Table, records: &[ObjectRef<'_>]) -> Result<()> {
        for records in records.chunks(RECORDS_IN_A_FRAME) {
            let keys = records[0].id().key()..=records[records.len() - 1].id().key();
            self.record(&Frame::new(table, keys, 0, Packed::new::<ObjectList>(records)))?;
        }
        Ok(())
    }

    fn apply(&mut self, edits: &Transitions) -> Result<()> {
        self.update_tags(edits)?;
        for kind in ObjectType::ALL {
            self.write(Table::Objects(kind), &edits.new[kind as usize], &edits.old[kind as usize])?;
        }
        self.update_indexes(edits)
    }
}
