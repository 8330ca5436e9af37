//! All that the feed still knows of single objects.

use osmtide_formats::external::{Sorted, Sorter};
use osmtide_model::{IdSet, Object, ObjectId, ObjectList, ObjectType, Result, Timestamp};
use osmtide_replication::ledger::Event;

use crate::page::Table;
use crate::{Revision, RevisionInfo, Step, Store, View, ledger};

/// The records of the feed that are read in one transaction.
const RECORDS_AT_ONCE: usize = 1000;

/// One record that the feed has of an object.
#[derive(Clone, Debug)]
pub struct Trace {
    /// The revision that left it.
    pub arrival: Arrival,
    /// What the record is.
    pub kind: TraceKind,
    /// The record.
    pub record: Object,
}

/// A revision, as the occasion of a [`Trace`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Arrival {
    /// Its number.
    pub revision: Revision,
    /// The time of its data, or else of its commit.
    pub time: Timestamp,
    /// The time of the data before it.
    pub earlier: Option<Timestamp>,
    /// What made it.
    pub origin: Occasion,
}

/// What made a revision.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Occasion {
    /// The next diff.
    Diff,
    /// Diffs from a new start, of which the store may have had a part.
    Overlap,
    /// A repair.
    Repair,
    /// A source that was added or removed.
    Source,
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

/// The traces that a step left, to be taken in the order of their objects. What outgrows some megabytes goes to the
/// system's temporary folder.
pub struct Traces<'a> {
    span: RevisionRange<'a>,
    /// For each type, an object's key and a record of the feed that has it.
    entries: Vec<Sorted<2>>,
    /// The objects that have traces.
    pub touched: IdSet,
}

/// The revisions after one, up to a view.
struct RevisionRange<'a> {
    view: &'a View,
    from: RevisionInfo,
    /// Each with the number of its last record.
    arrivals: Vec<(i64, Arrival)>,
}

impl Store {
    /// What the retained revisions up to `view` left of the sorted `ids`, oldest first. With `since`, only those
    /// that were committed from that time on.
    ///
    /// It passes over that part of the feed, and unpacks only the records whose range of ids has one of them.
    #[doc(hidden)]
    pub fn traces(&self, view: &View, ids: &[ObjectId], since: Option<Timestamp>) -> Result<Vec<Trace>> {
        let mut revisions = self.revisions()?;
        revisions.retain(|info| info.revision <= view.revision());
        let start = revisions.iter().rposition(|info| Some(info.applied_at) < since).unwrap_or(0);
        let Some(from) = revisions.get(start) else { return Ok(Vec::new()) };
        let span = RevisionRange::new(view, from, &revisions[start + 1..])?;
        span.traces(from.feed_end + 1..=view.info().feed_end, ids)
    }

    /// All the traces of a step.
    #[doc(hidden)]
    pub fn traces_of<'a>(&self, step: &Step<'a>) -> Result<Traces<'a>> {
        step.require_replaced_records()?;
        let old = step.old;
        let new = step.new;
        let mut revisions = self.revisions_after(old.revision())?;
        revisions.retain(|info| info.revision <= new.revision());
        let span = RevisionRange::new(new, old.info(), &revisions)?;

        let mut sorters = ObjectType::ALL.map(|_| Sorter::new(&std::env::temp_dir(), new.buffer_size()));
        let mut touched = IdSet::default();
        span.read(old.info().feed_end + 1..=new.info().feed_end, None, |number, _, records| {
            for id in records.iter().map(|record| record.id()) {
                touched.insert(id);
                sorters[id.kind as usize].push([id.key(), number])?;
            }
            Ok(())
        })?;
        let entries = sorters.into_iter().map(Sorter::finish).collect::<Result<_>>()?;
        Ok(Traces { span, entries, touched })
    }
}

impl Traces<'_> {
    /// The traces of these sorted ids of one type, which follow those of the call before, oldest first.
    pub fn take(&mut self, ids: &[ObjectId]) -> Result<Vec<Trace>> {
        let Some(last) = ids.last() else { return Ok(Vec::new()) };
        let mut numbers = Vec::new();
        while let Some([_, number]) = self.entries[last.kind as usize].next_up_to(last.key())? {
            numbers.push(number);
        }
        numbers.sort_unstable();
        numbers.dedup();
        self.span.traces(numbers.into_iter(), ids)
    }
}

impl<'a> RevisionRange<'a> {
    fn new(view: &'a View, from: &RevisionInfo, revisions: &[RevisionInfo]) -> Result<Self> {
        let mut arrivals = Vec::new();
        for (old, new) in std::iter::once(from).chain(revisions).zip(revisions) {
            let mut origin = Occasion::Diff;
            for number in old.chain.entries + 1..=new.chain.entries {
                origin = match ledger::entry(&view.pages.database, number)?.event {
                    Event::Start(_) => Occasion::Overlap,
                    Event::Repair(_) => Occasion::Repair,
                    Event::SourceAdded(_) | Event::SourceRemoved(_) => Occasion::Source,
                    _ => origin,
                };
            }
            let time = new.timestamp.unwrap_or(new.applied_at);
            arrivals.push((new.feed_end, Arrival { revision: new.revision, time, earlier: old.timestamp, origin }));
        }
        Ok(Self { view, from: from.clone(), arrivals })
    }

    fn traces(&self, numbers: impl Iterator<Item = i64>, ids: &[ObjectId]) -> Result<Vec<Trace>> {
        let mut traces = Vec::new();
        self.read(numbers, Some(ids), |number, kind, records| {
            let (_, arrival) = self.arrivals[self.arrivals.partition_point(|&(last, _)| last < number)];
            let wanted = records.iter().filter(|record| ids.binary_search(&record.id()).is_ok());
            traces.extend(wanted.map(|record| Trace { arrival, kind, record: record.to_object() }));
            Ok(())
        })?;
        Ok(traces)
    }

    /// Gives `each` those of the feed's records that hold objects, and may hold one of `ids`.
    fn read(
        &self,
        numbers: impl Iterator<Item = i64>,
        ids: Option<&[ObjectId]>,
        mut each: impl FnMut(i64, TraceKind, ObjectList) -> Result<()>,
    ) -> Result<()> {
        let pages = &self.view.pages;
        let mut read = |number| {
            let frame = pages.record_after(self.from.revision, number)?;
            let (kind, of_type) = match frame.table {
                Table::Objects(of_type) if !frame.was_split => (TraceKind::Before, of_type),
                Table::Deletes(of_type) => (TraceKind::Delete, of_type),
                Table::Replaced(of_type) => (TraceKind::Replaced, of_type),
                _ => return Ok(()),
            };
            let is_in_range = |ids: &[ObjectId]| {
                let next = ids.get(ids.partition_point(|id| (id.kind, id.key()) < (of_type, *frame.keys.start())));
                next.is_some_and(|id| id.kind == of_type && frame.keys.contains(&id.key()))
            };
            if !ids.is_none_or(is_in_range) {
                return Ok(());
            }
            each(number, kind, frame.unpack().ok_or_else(|| pages.unreadable_record(number))?)
        };
        let mut numbers = numbers.peekable();
        while numbers.peek().is_some() {
            pages.database.snapshot(|| numbers.by_ref().take(RECORDS_AT_ONCE).try_for_each(&mut read))?;
        }
        Ok(())
    }
}
