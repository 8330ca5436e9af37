//! Bringing a store of format 1 to format 2, in one transaction.
//!
//! Format 2 reads every page and record of format 1, so nothing is rewritten: the newest revision gains a tag index.
//! Identity, ledger, revisions and feed stay as they are, and with them every follower's cursor.

use osmtide_formats::require_free_disk;
use osmtide_model::{Error, ObjectList, ObjectType, Progress, Result};

use crate::database::{Database, FORMAT};
use crate::derive::{Indexes, SORT_MEMORY, Scratch, write_sorted};
use crate::import::NewIndexes;
use crate::page::{Pages, Table};
use crate::{Revision, revision, tags};

/// The revision at which the store was migrated. One that was imported as format 2 has none.
const SETTING: &str = "migrated_at";
/// The index takes up to an eighth of a store. It is on the disk as sorted runs, in the log, and in the file.
const EIGHTHS_NEEDED: u64 = 3;

/// The first revision that has a tag index. Each later one also has its replaced records. Format 1 has no such one.
pub(crate) fn first_of_format_2(database: &Database) -> Result<Option<Revision>> {
    if database.format()? < 2 {
        return Ok(None);
    }
    Ok(Some(Revision(database.parsed_setting(SETTING, |text| text.parse().ok())?.unwrap_or(0))))
}

/// Migrates the store if it needs that. The caller holds its lock.
pub(crate) fn migrate(pages: &Pages, progress: &Progress) -> Result<()> {
    let database = &pages.database;
    if database.format()? == FORMAT {
        return Ok(());
    }
    let name = database.path().display();
    let failed = |error: Error| error.at(format_args!("migrating {name} to format {FORMAT}, which left it as it was"));
    require_free_disk(database.files().folder(), database.used_bytes()? / 8 * EIGHTHS_NEEDED).map_err(failed)?;
    tracing::info!("migrating {name} to format {FORMAT}");
    database.run("BEGIN IMMEDIATE")?;
    let migrated = add_tag_index(pages, progress).and_then(|()| {
        database.set_setting(SETTING, Some(&revision::newest(database)?.revision.to_string()))?;
        database.mark_as_current()?;
        database.run("COMMIT")
    });
    migrated.inspect_err(|_| drop(database.roll_back())).map_err(failed)?;
    database.empty_log_after_commit();
    Ok(())
}

fn add_tag_index(pages: &Pages, progress: &Progress) -> Result<()> {
    let database = &pages.database;
    let tables = ObjectType::ALL.map(Table::Objects);
    let mut total = 0;
    for table in tables {
        let count = database.row(&format!("SELECT count(*) FROM {}", table.name()), [], |row| row.get::<_, i64>(0))?;
        total += count.unwrap_or_default() as u64;
    }
    let mut pairs = Scratch { folder: database.files().folder(), memory: SORT_MEMORY }.sorter();
    for (done, list) in (1..).zip(tables.into_iter().flat_map(|table| pages.scan::<ObjectList>(table))) {
        tags::pairs_of(&list?).into_iter().try_for_each(|pair| pairs.push(pair.into()))?;
        progress.report("migrating", done, total);
    }
    database.create_table(Table::Tags)?;
    write_sorted(NewIndexes(pages).open(Table::Tags), pairs.finish()?)
}
