//! The way from one view of a store to a later one.

use std::cell::OnceCell;

use osmtide_model::{ByType, Error, ErrorKind, ObjectList, Result};
use osmtide_replication::ledger::{Chain, Event};

use super::Change;
use super::list::ChangeList;
use super::net::{self, Reach};
use crate::database::Database;
use crate::page::Table;
use crate::{View, ledger};

/// A step with more than this share of the store's objects is large.
const LARGE_SHARE: u64 = 10;
/// A store takes at least about this many bytes for each object.
const BYTES_PER_OBJECT: u64 = 12;

/// Two views of a store, and what differs between them.
///
/// The changes are the net difference: what was created and deleted again in between does not appear. They are worked
/// out when they are first asked for, in time that follows their number. What outgrows some megabytes goes to the
/// system's temporary folder.
#[derive(Debug)]
pub struct Step<'a> {
    /// The earlier view.
    pub old: &'a View,
    /// The later view.
    pub new: &'a View,
    size: u64,
    is_large: bool,
    changes: OnceCell<Result<ChangeList>>,
    direct_changes: OnceCell<Result<ChangeList>>,
}

impl<'a> Step<'a> {
    /// The step from `old` to `new`, which must have come from it.
    pub fn between(old: &'a View, new: &'a View) -> Result<Self> {
        refuse_unrelated(old, new)?;
        let database = &new.pages.database;
        let size = size_of_entries(database, old.info().chain, new.info().chain)?;
        let fills_a_chunk = size > new.pages.budget.chunk() as u64;
        let is_large = fills_a_chunk && size * LARGE_SHARE > database.used_bytes()? / BYTES_PER_OBJECT;
        Ok(Self { old, new, size, is_large, changes: OnceCell::new(), direct_changes: OnceCell::new() })
    }

    /// How often an object was created, modified or deleted on the way. It does not work out the changes.
    pub fn size(&self) -> u64 {
        self.size
    }

    /// Whether so much of the store changed that a comparison or a new build is likely to cost less than the changes.
    pub fn is_large(&self) -> bool {
        self.is_large
    }

    /// The changes, sorted by id and each object once, some tens of thousands at a time.
    ///
    /// Each call starts from the first, and only the first call works them out.
    pub fn chunks(&self) -> impl Iterator<Item = Result<Vec<Change>>> + '_ {
        self.chunks_of(self.changes.get_or_init(|| net::changes(self.old, self.new, Reach::Parents)))
    }

    /// The same without what follows from them: nothing is indirect, and only an object's own location, nodes or
    /// members count as its geometry. It looks up no parent, and so costs much less.
    pub fn direct_chunks(&self) -> impl Iterator<Item = Result<Vec<Change>>> + '_ {
        self.chunks_of(self.direct_changes.get_or_init(|| net::changes(self.old, self.new, Reach::Direct)))
    }

    fn chunks_of<'s>(&'s self, list: &'s Result<ChangeList>) -> impl Iterator<Item = Result<Vec<Change>>> + 's {
        let (list, failure) = match list {
            Ok(list) => (Some(list), None),
            Err(error) => (None, Some(Err(error.clone()))),
        };
        list.into_iter().flat_map(|list| list.chunks(self.old, self.new)).chain(failure)
    }

    /// All changes at once.
    pub fn changes(&self) -> Result<Vec<Change>> {
        let mut changes = Vec::new();
        for chunk in self.chunks() {
            changes.append(&mut chunk?);
        }
        Ok(changes)
    }

    /// The records of the diffs that took no effect, revision by revision and sorted within each.
    ///
    /// They are the versions that a later one in the same diff replaced, those that the store had or was past, and
    /// deletes of what it lacked. With the states and the delete records, that is every record of every diff.
    pub fn replaced_records(&self) -> Result<impl Iterator<Item = Result<ObjectList>> + '_> {
        self.require_replaced_records()?;
        let from = self.old.revision();
        let pages = &self.new.pages;
        let read = move |number| {
            let record = pages.record_after(from, number)?;
            let is_wanted = matches!(record.table, Table::Replaced(_));
            is_wanted.then(|| record.unpack().ok_or_else(|| pages.unreadable_record(number))).transpose()
        };
        let numbers = self.old.info().feed_end + 1..=self.new.info().feed_end;
        Ok(numbers.filter_map(move |number| read(number).transpose()))
    }

    pub(super) fn require_replaced_records(&self) -> Result<()> {
        let from = self.old.revision();
        let to = self.new.revision();
        if from < to && !self.new.is_format_2_by(from) {
            let message =
                format!("the replaced records of rev:{} are missing: format 1 did not keep them", from.next());
            return Err(Error::new(ErrorKind::Expired, message).with_hint("start after the store's migration"));
        }
        Ok(())
    }

    /// The number of changes if they were worked out, and otherwise the size.
    pub(crate) fn count(&self) -> u64 {
        match self.changes.get().or(self.direct_changes.get()) {
            Some(Ok(list)) => list.len(),
            _ => self.size,
        }
    }
}

impl View {
    /// What differs from an earlier view of the same store, sorted by id, each object once.
    ///
    /// It is the net difference: what was created and deleted again in between does not appear. Time and memory
    /// follow the number of objects touched in between. A [`Step`] gives the same in bounded memory.
    pub fn changes_since(&self, old: &Self) -> Result<Vec<Change>> {
        Step::between(old, self)?.changes()
    }
}

fn refuse_unrelated(old: &View, new: &View) -> Result<()> {
    if old.cursor().store() != new.cursor().store() {
        return Err(Error::usage("the two views are of different stores"));
    }
    if old.revision() > new.revision() {
        return Err(Error::usage(format_args!("rev:{} is later than rev:{}", old.revision(), new.revision()))
            .with_hint("give the earlier point first"));
    }
    // A backup shares the store's identity, and uses the same numbers for whatever it is given later.
    let earlier = old.info().chain;
    let is_ancestor = earlier.entries <= new.info().chain.entries
        && Chain::after(&ledger::entry(&new.pages.database, earlier.entries)?) == earlier;
    if is_ancestor {
        return Ok(());
    }
    let message = format!("the two views are of copies of a store that went different ways by rev:{}", old.revision());
    Err(Error::new(ErrorKind::Position, message).with_hint("take both views from one file"))
}

/// How often the ledger's entries after `start`, up to `end`, created, modified or deleted an object.
pub(crate) fn size_of_entries(database: &Database, start: Chain, end: Chain) -> Result<u64> {
    let mut size = 0;
    for number in start.entries + 1..=end.entries {
        let counts = match ledger::entry(database, number)?.event {
            Event::Diff(diff) => [diff.tally.created, diff.tally.modified, diff.tally.deleted],
            Event::Repair(repair) => [repair.created, repair.modified, repair.deleted],
            _ => continue,
        };
        size += counts.into_iter().map(ByType::total).sum::<u64>();
    }
    Ok(size)
}
