//! Checking a store in full: SQLite's own structure, the ledger, the feed, every page, and every index.

mod indexes;
mod sources;

use osmtide_formats::OrderCheck;
use osmtide_model::merge::Keep;
use osmtide_model::{ErrorKind, ObjectList, Progress, Result};
use osmtide_replication::Verified;
use osmtide_replication::ledger::Chain;

use crate::derive::{GatheredReferences, ListReferences, SORT_MEMORY, Scratch, derive};
use crate::page::Pairs;
use crate::sources::holding::HoldingReader;
use crate::{Retention, Store, View, ledger, revision};

impl Store {
    /// Checks the newest revision and the feed up to it. Anything wrong is an error of kind [`ErrorKind::Damage`].
    ///
    /// It takes no lock, so updates can go on beside it. It costs about as much as an import, temporary files included.
    #[doc(hidden)]
    pub fn verify(&self, progress: &Progress) -> Result<Verified> {
        let (newest, roster) = self.roster()?;
        let view = self.view(newest)?;
        let database = &view.pages.database;
        let structure = database.row("PRAGMA quick_check(1)", [], |row| row.get::<_, String>(0))?.unwrap_or_default();
        if structure != "ok" {
            return Err(database.damage(format_args!("SQLite reports: {}", structure.replace('\n', " "))));
        }
        Retention::of(database)?;
        let mut ledgered = sources::Ledgered::default();
        ledger::read(database, view.info().chain, u64::MAX, |entry| {
            ledgered.note(entry);
            Ok(())
        })?;
        ledgered.check(&view, &roster)?;
        check_revisions(&view)?;
        self.check_feed(&view, progress)?;

        let files = database.files();
        let folder = if files.can_write_folder() { files.folder().to_owned() } else { std::env::temp_dir() };
        let scratch = Scratch { folder: &folder, memory: SORT_MEMORY };
        let mut order = OrderCheck::new(Keep::Current);
        let mut references = GatheredReferences::new(scratch);
        let mut holding = HoldingReader::new(&view.pages);
        for list in view.scan() {
            let list = list?;
            order.check(&list).map_err(|error| database.damage(error))?;
            if roster.is_shared {
                sources::check_holders(&view, &roster, &mut holding, &list)?;
            }
            references.add(ListReferences::of(&list))?;
        }
        let objects = order.survey().objects;
        let checker = indexes::Checker(&view);
        let report = |done| {
            progress.report("verifying", done, objects);
            progress.cancellation().check()
        };
        derive(&view.pages, references, &checker, scratch, &report)?;
        checker.check_member_relations()?;
        let sources = if roster.has_several() { roster.infos() } else { Vec::new() };
        Ok(Verified { claim: view.claim(), objects, ledger_entries: view.info().chain.entries, sources })
    }

    fn check_feed(&self, view: &View, progress: &Progress) -> Result<()> {
        let mut oldest = self.oldest()?;
        let end = view.info().feed_end;
        let first = oldest.feed_end;
        let mut number = oldest.feed_end;
        while number < end {
            number += 1;
            match check_record(view, number) {
                Err(error) => {
                    // An update may have dropped the record meanwhile.
                    oldest = self.oldest()?;
                    if number > oldest.feed_end && error.kind() != ErrorKind::Expired {
                        return Err(error);
                    }
                    number = number.max(oldest.feed_end);
                }
                Ok(()) => progress.report("feed", (number - first) as u64, (end - first) as u64),
            }
        }
        Ok(())
    }
}

fn check_record(view: &View, number: i64) -> Result<()> {
    let record = view.pages.record_after(view.revision(), number)?;
    let unpacks = match record.table.object_type() {
        Some(_) => record.unpack::<ObjectList>().is_some(),
        None => record.unpack::<Pairs>().is_some(),
    };
    if unpacks && record.undo < number { Ok(()) } else { Err(view.pages.unreadable_record(number)) }
}

/// The revisions count up without a gap, and each has the hash of its entry in the ledger.
fn check_revisions(view: &View) -> Result<()> {
    let database = &view.pages.database;
    let revisions = revision::select(database, "WHERE revision <= ? ORDER BY revision", [view.revision().row()])?;
    if let Some([before, _]) =
        revisions.array_windows().find(|[before, after]| before.revision.next() != after.revision)
    {
        return Err(database.damage(format_args!("revision {} is missing", before.revision.next())));
    }
    revisions.iter().try_for_each(|info| {
        if Chain::after(&ledger::entry(database, info.chain.entries)?) == info.chain {
            return Ok(());
        }
        Err(database.damage(format_args!("revision {} and its ledger disagree", info.revision)))
    })
}
