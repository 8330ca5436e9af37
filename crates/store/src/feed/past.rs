//! All that the feed still knows of a few objects.

use osmtide_model::{Object, ObjectId, ObjectList, Result, Timestamp};

use crate::page::Table;
use crate::{Revision, Store, View};

/// The records of the feed that are read in one transaction.
const RECORDS_AT_ONCE: usize = 1000;

/// One record that the feed has of an object.
#[derive(Clone, Debug)]
pub struct Trace {
    /// The revision that left it.
    pub revision: Revision,
    /// The time of that revision's data, or else of its commit.
    pub time: Timestamp,
    /// What the record is.
    pub kind: TraceKind,
    /// The record.
    pub record: Object,
}

/// What a [`Trace`] is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TraceKind {
    /// The object before the revision changed it. It is not visible if there was none.
    Before,
    /// The record that deleted it.
    Delete,
    /// A record that took no effect, as when a later one in its diff replaced it.
    Replaced,
}

impl Store {
    /// What the retained revisions up to `view` left of the sorted `ids`, oldest first.
    ///
    /// It passes over the whole feed, and unpacks only the records whose range of ids has one of them.
    #[doc(hidden)]
    pub fn traces(&self, view: &View, ids: &[ObjectId]) -> Result<Vec<Trace>> {
        let mut traces = Vec::new();
        let mut revisions = self.revisions()?;
        revisions.retain(|info| info.revision <= view.revision());
        for [old, new] in revisions.array_windows() {
            let time = new.timestamp.unwrap_or(new.applied_at);
            let mut read = |number| {
                let frame = view.pages.record_after(old.revision, number)?;
                let (kind, of_type) = match frame.table {
                    Table::Objects(of_type) if !frame.was_split => (TraceKind::Before, of_type),
                    Table::Deletes(of_type) => (TraceKind::Delete, of_type),
                    Table::Replaced(of_type) => (TraceKind::Replaced, of_type),
                    _ => return Ok(()),
                };
                let next = ids.get(ids.partition_point(|id| (id.kind, id.key()) < (of_type, *frame.keys.start())));
                if next.is_some_and(|id| id.kind == of_type && frame.keys.contains(&id.key())) {
                    let records: ObjectList = frame.unpack().ok_or_else(|| view.pages.unreadable_record(number))?;
                    for record in records.iter().filter(|record| ids.binary_search(&record.id()).is_ok()) {
                        traces.push(Trace { revision: new.revision, time, kind, record: record.to_object() });
                    }
                }
                Ok(())
            };
            for first in (old.feed_end + 1..=new.feed_end).step_by(RECORDS_AT_ONCE) {
                let numbers = first..=new.feed_end.min(first + RECORDS_AT_ONCE as i64 - 1);
                view.pages.database.snapshot(|| numbers.clone().try_for_each(&mut read))?;
            }
        }
        Ok(traces)
    }
}
