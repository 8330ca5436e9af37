//! The ledger's tables: the same chained lines as beside a PBF.
//!
//! The newest stand one to a row. Older ones are compressed in blocks, which leaves each line, and so the chain, as it is.

use osmtide_model::{Error, ErrorKind, Result, Timestamp};
use osmtide_replication::ledger::{Chain, Entry, Event, parse_line};

use crate::database::Database;

/// The entries in a block. At least as many of the newest are never in one.
const BLOCK: u64 = 512;
const ZSTD_LEVEL: i32 = 9;

/// The lines of the block that was read last, since entries are mostly read in a row.
#[derive(Debug, Default)]
pub(crate) struct OpenBlock {
    first: u64,
    lines: Vec<Vec<u8>>,
}

/// Adds an entry, which names its `source` in a store that has had several.
pub(crate) fn append(
    database: &Database,
    chain: &mut Chain,
    source: Option<String>,
    event: Event,
    now: Timestamp,
) -> Result<()> {
    let line = chain.append_for(source, event, now);
    database.execute("INSERT INTO ledger VALUES (?, ?)", (chain.entries as i64, line))
}

/// Compresses the oldest rows, into at most so many blocks.
pub(crate) fn pack(database: &Database, end: Chain, most_blocks: usize) -> Result<()> {
    for _ in 0..most_blocks {
        let oldest = database.row("SELECT entry FROM ledger ORDER BY entry LIMIT 1", [], |row| row.get::<_, i64>(0))?;
        let Some(first) = oldest.map(|first| first as u64).filter(|first| first + 2 * BLOCK <= end.entries + 1) else {
            break;
        };
        let lines = (first..first + BLOCK).map(|number| line(database, number)).collect::<Result<Vec<_>>>()?;
        let packed = zstd::bulk::compress(&lines.join(&b'\n'), ZSTD_LEVEL)?;
        database.run("CREATE TABLE IF NOT EXISTS ledger_blocks (first INTEGER PRIMARY KEY, lines BLOB NOT NULL)")?;
        database.execute("INSERT INTO ledger_blocks VALUES (?, ?)", (first as i64, packed))?;
        database.execute("DELETE FROM ledger WHERE entry < ?", [(first + BLOCK) as i64])?;
    }
    Ok(())
}

/// The entries up to `end`, newest first.
pub(crate) fn recent(database: &Database, end: Chain) -> impl Iterator<Item = Result<Entry>> {
    (1..=end.entries).rev().map(|number| entry(database, number))
}

/// Checks the chain of the last `count` entries up to `end`, and gives each to `visit`, oldest first.
pub(crate) fn read(
    database: &Database,
    end: Chain,
    count: u64,
    mut visit: impl FnMut(Entry) -> Result<()>,
) -> Result<()> {
    let mut chain = match end.entries.saturating_sub(count) {
        0 => Chain::default(),
        anchor => Chain::after(&entry(database, anchor)?),
    };
    while chain.entries < end.entries {
        let line = line(database, chain.entries + 1)?;
        visit(chain.accept(&line).map_err(|error| in_ledger(database, error))?)?;
    }
    if chain == end { Ok(()) } else { Err(database.damage("its ledger does not end with its newest revision")) }
}

/// Checks that no entry is later than `end`, as one would be if the newest revision were lost.
pub(crate) fn check_end(database: &Database, end: Chain) -> Result<()> {
    match database.row("SELECT entry FROM ledger WHERE entry > ?", [end.entries as i64], |_| Ok(()))? {
        None => Ok(()),
        Some(()) => Err(database.damage("its ledger goes on after its newest revision")),
    }
}

pub(crate) fn entry(database: &Database, number: u64) -> Result<Entry> {
    parse_line(&line(database, number)?).map_err(|error| in_ledger(database, error))
}

fn line(database: &Database, number: u64) -> Result<Vec<u8>> {
    let read = |row: &rusqlite::Row<'_>| Ok(row.get_ref(0)?.as_bytes()?.to_vec());
    let row = database.row("SELECT line FROM ledger WHERE entry = ?", [number as i64], read)?;
    let line = row.map_or_else(|| line_in_block(database, number), |line| Ok(Some(line)))?;
    line.ok_or_else(|| database.damage(format_args!("entry {number} of its ledger is missing")))
}

fn line_in_block(database: &Database, number: u64) -> Result<Option<Vec<u8>>> {
    let find = |block: &OpenBlock| block.lines.get(number.checked_sub(block.first)? as usize).cloned();
    if let Some(line) = find(&database.ledger_block.borrow()) {
        return Ok(Some(line));
    }
    if database.row("SELECT 1 FROM sqlite_schema WHERE name = 'ledger_blocks'", [], |_| Ok(()))?.is_none() {
        return Ok(None);
    }
    let sql = "SELECT first, lines FROM ledger_blocks WHERE first <= ? ORDER BY first DESC LIMIT 1";
    let row = database.row(sql, [number as i64], |row| Ok((row.get::<_, i64>(0)?, row.get::<_, Vec<u8>>(1)?)))?;
    let Some((first, Ok(text))) = row.map(|(first, packed)| (first, zstd::decode_all(&packed[..]))) else {
        return Ok(None);
    };
    let block = OpenBlock { first: first as u64, lines: text.split(|&byte| byte == b'\n').map(Vec::from).collect() };
    let line = find(&block);
    database.ledger_block.replace(block);
    Ok(line)
}

fn in_ledger(database: &Database, error: Error) -> Error {
    match error.kind() {
        ErrorKind::Damage => database.damage(format_args!("in its ledger, {error}")),
        _ => error.at(database.path().display()),
    }
}
