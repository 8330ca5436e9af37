//! Reading pages as of one revision, on all cores, through a cache.
//!
//! A page and the records that undo its changes give the same state whenever they are read. So no transaction has
//! to outlast one batch of rows, however long a view lives.

use std::any::Any;
use std::cell::RefCell;
use std::collections::BTreeMap;
use std::ops::{Range, RangeInclusive};
use std::sync::Arc;

use osmtide_model::{Error, Result};
use rayon::prelude::*;

use super::{Frame, Key, PageContent, Table};
use crate::budget::Budget;
use crate::database::Database;
use crate::revision::{self, Revision};

/// The fewest pages that are worth handing to another thread.
pub(super) const PAGES_PER_JOB: usize = 8;

/// An unpacked page.
#[derive(Debug)]
pub(crate) struct Page<C> {
    pub keys: RangeInclusive<Key>,
    /// The feed's record of its last change.
    pub undo: i64,
    pub content: C,
}

/// A page as stored, with the records that take it back to the revision, newest first.
pub(crate) struct StoredPage {
    frame: Frame,
    undos: Vec<Frame>,
}

impl StoredPage {
    pub fn keys(&self) -> &RangeInclusive<Key> {
        &self.frame.keys
    }

    /// What it holds, or else its first key, to say which page cannot be read.
    pub fn content<C: PageContent>(&self) -> Result<C, Key> {
        self.unpack().map(|page| page.content).ok_or(*self.keys().start())
    }

    /// Its frame, unless later changes have to be undone.
    pub(super) fn unchanged(&self) -> Option<&Frame> {
        self.undos.is_empty().then_some(&self.frame)
    }

    fn unpack<C: PageContent>(&self) -> Option<Page<C>> {
        let keys = self.frame.keys.clone();
        let mut content = self.frame.unpack::<C>()?;
        if !self.undos.is_empty() {
            let undos: Vec<C> = self.undos.iter().map(Frame::unpack).collect::<Option<_>>()?;
            // In format 1, a record from before a split has its neighbour's keys too.
            let undo = |items: Vec<_>, at: usize| C::apply(&items, &undos[at].items(undos[at].within(&keys)));
            let earlier = C::collect(&(0..undos.len()).fold(content.items(0..content.len()), undo));
            content = earlier;
        }
        (content.within(&keys).len() == content.len()).then_some(Page { keys, undo: self.frame.undo, content })
    }
}

pub(super) enum FoundPage<C> {
    Cached(Arc<Page<C>>),
    Stored(StoredPage),
}

/// Pages of either content by table and first key, each with its last key.
type Generation = [BTreeMap<Key, (Key, Arc<dyn Any + Send + Sync>)>; Table::CODES];

/// When the young generation is full it replaces the old one.
#[derive(Default)]
struct Cache {
    young: Generation,
    old: Generation,
    young_memory: usize,
}

/// The pages of a store as of one revision.
pub(crate) struct Pages {
    pub database: Database,
    pub budget: Budget,
    /// The revision and the last of its records in the feed. The writer has `None`, and sees what it has written.
    as_of: Option<(Revision, i64)>,
    cache: RefCell<Cache>,
    /// For each table, the statement that finds the page of a key.
    selects: [String; Table::CODES],
    /// And the one that stores a page.
    upserts: [String; Table::CODES],
}

impl Pages {
    pub fn new(database: Database, as_of: Option<(Revision, i64)>, budget: Budget) -> Self {
        let mut selects: [String; Table::CODES] = Default::default();
        let mut upserts = selects.clone();
        for table in Table::all().chain([Table::Holding]) {
            let name = table.name();
            let code = usize::from(table.code());
            selects[code] = format!("SELECT first, page FROM {name} WHERE first <= ? ORDER BY first DESC LIMIT 1");
            upserts[code] =
                format!("INSERT INTO {name} VALUES (?1, ?2) ON CONFLICT DO UPDATE SET page = excluded.page");
        }
        Self { database, budget, as_of, cache: RefCell::default(), selects, upserts }
    }

    /// The page that answers for `key`.
    pub fn page<C: PageContent>(&self, table: Table, key: Key) -> Result<Arc<Page<C>>> {
        if let Some(page) = self.cached(table, key) {
            return Ok(page);
        }
        let page = Arc::new(self.stored(table, key)?.unpack().ok_or_else(|| self.unreadable(table, key))?);
        self.remember(table, &page);
        Ok(page)
    }

    /// Gives `visit` each page that answers for any of `count` rising keys, with the indexes of those keys.
    pub fn visit<C: PageContent>(
        &self,
        table: Table,
        count: usize,
        key_at: impl Fn(usize) -> Key,
        mut visit: impl FnMut(&Arc<Page<C>>, Range<usize>),
    ) -> Result<()> {
        let mut next = 0;
        while next < count {
            let (found, shares): (Vec<_>, Vec<_>) =
                self.find_batch(table, &mut next, count, &key_at)?.into_iter().unzip();
            let unpack = |found: &FoundPage<C>| match found {
                FoundPage::Cached(page) => Some(Arc::clone(page)),
                FoundPage::Stored(stored) => stored.unpack().map(Arc::new),
            };
            let pages: Vec<_> = match found.iter().filter(|found| matches!(found, FoundPage::Stored(_))).count() {
                ..PAGES_PER_JOB => found.iter().map(unpack).collect(),
                _ => found.par_iter().with_min_len(PAGES_PER_JOB / 2).map(unpack).collect(),
            };
            for ((page, found), share) in pages.into_iter().zip(found).zip(shares) {
                let page = page.ok_or_else(|| self.unreadable(table, key_at(share.start)))?;
                if matches!(found, FoundPage::Stored(_)) {
                    self.remember(table, &page);
                }
                visit(&page, share);
            }
        }
        Ok(())
    }

    /// A batch of the pages for the keys from index `next` on, with the indexes of each. It moves `next` past them.
    pub(super) fn find_batch<C: PageContent>(
        &self,
        table: Table,
        next: &mut usize,
        count: usize,
        key_at: &impl Fn(usize) -> Key,
    ) -> Result<Vec<(FoundPage<C>, Range<usize>)>> {
        let mut found = Vec::new();
        self.database.snapshot(|| {
            while *next < count && found.len() < self.budget.batch() {
                let page = match self.cached::<C>(table, key_at(*next)) {
                    Some(page) => FoundPage::Cached(page),
                    None => FoundPage::Stored(self.stored(table, key_at(*next))?),
                };
                let last = match &page {
                    FoundPage::Cached(page) => *page.keys.end(),
                    FoundPage::Stored(stored) => *stored.frame.keys.end(),
                };
                let end = (*next + 1..count).find(|&at| key_at(at) > last).unwrap_or(count);
                found.push((page, std::mem::replace(next, end)..end));
            }
            Ok(())
        })?;
        Ok(found)
    }

    /// The pages that answer for any of `keys`, in order. It ends after its first error.
    pub fn covering<'a, C: PageContent>(
        &'a self,
        table: Table,
        keys: &'a RangeInclusive<Key>,
    ) -> impl Iterator<Item = Result<Arc<Page<C>>>> + 'a {
        let mut next = Some(*keys.start());
        std::iter::from_fn(move || {
            let page = self.page::<C>(table, next.take().filter(|key| keys.contains(key))?);
            next = page.as_ref().ok().and_then(|page| page.keys.end().checked_add(1));
            Some(page)
        })
    }

    /// The content of every page in order, past the cache. It ends after its first error.
    pub fn scan<C: PageContent>(&self, table: Table) -> impl Iterator<Item = Result<C>> + '_ {
        self.scan_some(table, Some)
    }

    /// The same for some pages. Given a key, `wanted_from` gives the first key from there on whose page is wanted.
    pub fn scan_some<'a, C: PageContent>(
        &'a self,
        table: Table,
        wanted_from: impl Fn(Key) -> Option<Key> + 'a,
    ) -> impl Iterator<Item = Result<C>> + 'a {
        self.scan_with(table, wanted_from, StoredPage::content)
    }

    /// What `read` makes of each of those pages.
    pub(super) fn scan_with<'a, C: Send + 'a>(
        &'a self,
        table: Table,
        wanted_from: impl Fn(Key) -> Option<Key> + 'a,
        read: fn(&StoredPage) -> Result<C, Key>,
    ) -> impl Iterator<Item = Result<C>> + 'a {
        let mut batches = Some(self.scan_packed(table, wanted_from));
        let mut ready = Vec::new().into_iter();
        std::iter::from_fn(move || {
            while ready.len() == 0 {
                let unpacked = batches.as_mut()?.next()?.and_then(|batch| {
                    let contents = batch.par_iter().with_min_len(PAGES_PER_JOB).map(read);
                    contents.collect::<Result<Vec<C>, Key>>().map_err(|key| self.unreadable(table, key))
                });
                match unpacked {
                    Ok(contents) => ready = contents.into_iter(),
                    Err(error) => {
                        batches = None;
                        return Some(Err(error));
                    }
                }
            }
            ready.next().map(Ok)
        })
    }

    /// The same pages in batches, for a caller who unpacks them.
    pub fn scan_packed<'a>(
        &'a self,
        table: Table,
        wanted_from: impl Fn(Key) -> Option<Key> + 'a,
    ) -> impl Iterator<Item = Result<Vec<StoredPage>>> + 'a {
        let mut next = Some(Key::MIN);
        std::iter::from_fn(move || {
            let read = self.batch_from(table, next.take()?, &wanted_from);
            next = read.as_ref().ok().and_then(|(_, after)| *after);
            Some(read.map(|(batch, _)| batch))
        })
    }

    /// Some wanted pages, none of which starts before `first`, and the key after them.
    fn batch_from(
        &self,
        table: Table,
        first: Key,
        wanted_from: &impl Fn(Key) -> Option<Key>,
    ) -> Result<(Vec<StoredPage>, Option<Key>)> {
        let mut batch = Vec::new();
        let mut next = Some(first);
        self.database.snapshot(|| {
            while let Some(unread) = next.filter(|_| batch.len() < self.budget.batch()) {
                let Some(key) = wanted_from(unread) else {
                    next = None;
                    break;
                };
                let stored = self.stored(table, key)?;
                if *stored.frame.keys.start() < unread {
                    return Err(self.unreadable(table, key));
                }
                next = stored.frame.keys.end().checked_add(1);
                batch.push(stored);
            }
            Ok(())
        })?;
        Ok((batch, next))
    }

    fn stored(&self, table: Table, key: Key) -> Result<StoredPage> {
        self.budget.count_page();
        let read = |row: &rusqlite::Row<'_>| Ok(Frame::open(row.get(0)?, row.get_ref(1)?.as_blob()?));
        let page = self.database.row(&self.selects[usize::from(table.code())], [key], read)?.flatten();
        let page = page.filter(|page| page.table == table && page.keys.contains(&key) && !page.was_split);
        let mut stored = StoredPage { frame: page.ok_or_else(|| self.unreadable(table, key))?, undos: Vec::new() };
        let Some((revision, feed_end)) = self.as_of else { return Ok(stored) };

        let mut number = stored.frame.undo;
        while number > feed_end {
            let record = self.record_after(revision, number)?;
            if record.table != table || record.undo >= number || !record.keys.contains(&key) {
                return Err(self.unreadable(table, key));
            }
            number = record.undo;
            if record.was_split {
                stored = StoredPage { frame: record, undos: Vec::new() };
            } else {
                stored.undos.push(record);
            }
        }
        Ok(stored)
    }

    /// A record of the feed that is later than `revision`. If it is gone, that revision may have expired.
    pub fn record_after(&self, revision: Revision, number: i64) -> Result<Frame> {
        self.budget.count_record();
        let read = |row: &rusqlite::Row<'_>| Ok(Frame::open(number, row.get_ref(0)?.as_blob()?));
        if let Some(Some(frame)) = self.database.row("SELECT record FROM feed WHERE number = ?", [number], read)? {
            return Ok(frame);
        }
        revision::find(&self.database, revision)?;
        Err(self.unreadable_record(number))
    }

    pub fn unreadable_record(&self, number: i64) -> Error {
        self.database.damage(format_args!("record {number} of its feed is missing or changed"))
    }

    pub fn unreadable(&self, table: Table, key: Key) -> Error {
        let page = if key == Key::MIN { "first page".to_owned() } else { format!("page for {key}") };
        self.database.damage(format_args!("in the table {}, the {page} is missing or changed", table.name()))
    }

    fn cached<C: PageContent>(&self, table: Table, key: Key) -> Option<Arc<Page<C>>> {
        let cache = self.cache.borrow();
        [&cache.young, &cache.old].into_iter().find_map(|generation| {
            let (_, (last, page)) = generation[usize::from(table.code())].range(..=key).next_back()?;
            (key <= *last).then(|| Arc::clone(page).downcast().ok())?
        })
    }

    fn remember<C: PageContent>(&self, table: Table, page: &Arc<Page<C>>) {
        let cache = &mut *self.cache.borrow_mut();
        if cache.young_memory > self.budget.generation() {
            cache.old = std::mem::take(&mut cache.young);
            cache.young_memory = 0;
        }
        cache.young_memory += page.content.memory() + size_of::<Page<C>>();
        cache.young[usize::from(table.code())].insert(*page.keys.start(), (*page.keys.end(), page.clone()));
    }

    /// Stores a page in place of the one with the same first key.
    pub fn put(&self, frame: &Frame) -> Result<()> {
        let first = *frame.keys.start();
        let cache = &mut *self.cache.borrow_mut();
        for generation in [&mut cache.young, &mut cache.old] {
            generation[usize::from(frame.table.code())].remove(&first);
        }
        self.database.execute(&self.upserts[usize::from(frame.table.code())], (first, frame.seal(first)))
    }

    /// Empties the cache. Another thread frees it, while this one goes on to wait for the disk.
    pub fn forget(&self) {
        let cache = self.cache.take();
        rayon::spawn(move || drop(cache));
    }
}
