//! Where expired tiles go.
//!
//! A file cannot commit with the rows. So its lines commit into a table of ours, and move to the file afterwards. A
//! crash in between may list a tile twice, but loses none.

use std::fs::OpenOptions;
use std::io::{self, Write};
use std::os::unix::fs::FileExt;
use std::path::Path;

use osmtide_model::{Error, Result};
use osmtide_style::{Definition, ExpireOutput, Tile};
use postgres::types::Type;

use super::layout::full_name;
use crate::fault::{OrGrant, fault};
use crate::session::Session;

const TILES_AT_ONCE: usize = 50_000;
const TILE_COLUMNS: &str = "zoom int4 NOT NULL, x int4 NOT NULL, y int4 NOT NULL,
    first timestamp with time zone DEFAULT CURRENT_TIMESTAMP(0),
    last timestamp with time zone DEFAULT CURRENT_TIMESTAMP(0), PRIMARY KEY (zoom, x, y)";
const WAITING_COLUMNS: &str =
    "id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY, file text NOT NULL, lines text NOT NULL";

/// The table of the lines that wait for their files.
fn waiting(session: &Session<'_>) -> String {
    full_name(session.schema.as_str(), "osmtide_expired")
}

fn exists(session: &mut Session<'_>, table: &str) -> Result<bool> {
    Ok(!session.query("SELECT WHERE to_regclass($1) IS NOT NULL", table)?.is_empty())
}

fn create_if_missing(session: &mut Session<'_>, table: &str, columns: &str) -> Result<()> {
    if exists(session, table)? { Ok(()) } else { session.run(format_args!("CREATE TABLE {table} ({columns})")) }
}

/// Adds tiles to an output, within the transaction. Its table is made even if there are none.
pub(super) fn write(session: &mut Session<'_>, output: &ExpireOutput, tiles: impl Iterator<Item = Tile>) -> Result<()> {
    let table = output.table.as_ref().map(|name| full_name(&output.schema, name));
    if let Some(table) = &table {
        create_if_missing(session, table, TILE_COLUMNS)?;
    }
    let waiting = waiting(session);
    if output.filename.is_some() {
        create_if_missing(session, &waiting, WAITING_COLUMNS)?;
    }
    let mut tiles = tiles.peekable();
    while tiles.peek().is_some() {
        let chunk = Vec::from_iter(tiles.by_ref().take(TILES_AT_ONCE));
        if let Some(table) = &table {
            let grant = format!("GRANT SELECT, INSERT, UPDATE ON {table} TO {}", session.user);
            add_to_table(session, table, &chunk).or_grant(grant)?;
        }
        if let Some(file) = &output.filename {
            let lines = String::from_iter(chunk.iter().map(|tile| format!("{tile}\n")));
            let statement = format!("INSERT INTO {waiting} (file, lines) VALUES ($1, $2)");
            session
                .transaction
                .execute_typed(&statement, &[(file, Type::TEXT), (&lines, Type::TEXT)])
                .map_err(fault)?;
        }
    }
    Ok(())
}

fn add_to_table(session: &mut Session<'_>, table: &str, tiles: &[Tile]) -> Result<()> {
    let column = |read: fn(&Tile) -> u32| Vec::from_iter(tiles.iter().map(|tile| read(tile).cast_signed()));
    let columns = [column(|tile| tile.zoom.into()), column(|tile| tile.x), column(|tile| tile.y)];
    let statement = format!(
        "INSERT INTO {table} (zoom, x, y) SELECT * FROM unnest($1, $2, $3)
        ON CONFLICT (zoom, x, y) DO UPDATE SET last = CURRENT_TIMESTAMP(0)"
    );
    let parameters = columns.each_ref().map(|column| (column as _, Type::INT4_ARRAY));
    session.transaction.execute_typed(&statement, &parameters).map(drop).map_err(fault)
}

/// Moves the lines that have been committed to their files, and commits that.
pub(super) fn append_to_files(session: &mut Session<'_>, definition: &Definition) -> Result<()> {
    let files = Vec::from_iter(definition.expire_outputs.iter().flat_map(|output| &output.filename));
    let waiting = waiting(session);
    if files.is_empty() || !exists(session, &waiting)? {
        return Ok(());
    }
    let take =
        format!("DELETE FROM {waiting} WHERE id = (SELECT min(id) FROM {waiting} WHERE file = $1) RETURNING lines");
    for file in files {
        while let [row] = &session.query(&take, file)?[..] {
            append(Path::new(file), row.get(0)).map_err(|error| {
                Error::io("append the expired tiles to", Path::new(file), error)
                    .with_hint("the rows are committed, and the next sync lists the tiles")
            })?;
        }
    }
    session.commit()
}

fn append(path: &Path, lines: &str) -> io::Result<()> {
    let mut file = OpenOptions::new().read(true).append(true).create(true).open(path)?;
    // A line that a crash cut short must not run into the next.
    let mut last = [b'\n'];
    if let Some(end) = file.metadata()?.len().checked_sub(1) {
        file.read_exact_at(&mut last, end)?;
    }
    if last != [b'\n'] {
        file.write_all(b"\n")?;
    }
    file.write_all(lines.as_bytes())?;
    file.sync_all()?;
    std::fs::File::open(std::path::absolute(path)?.with_file_name("."))?.sync_all()
}
