//! Making the tables equal a view, whatever they hold.
//!
//! A table that keeps its columns is mended in place, so all that users built on it stays. Any other is loaded out of
//! sight, in the order of places, and swapped in at the commit.

use std::thread;
use std::time::Duration;

use osmtide_export::Scope;
use osmtide_formats::Ordered;
use osmtide_model::{ErrorKind, Result};
use osmtide_store::View;

use crate::catalog::{self, Catalog};
use crate::compare::{Comparison, Differences};
use crate::fault::OrGrant;
use crate::mapping::{Table, quoted};
use crate::session::Session;
use crate::state::Record;
use crate::summary::{RowCounts, TableSummary};
use crate::{Mapping, Name, extend, rows, state};

/// The memory for sorting the rows of a load, in a view's buffers.
pub(crate) const SORTING_BUFFERS: usize = 8;
/// Below PostgreSQL's `deadlock_timeout`, so that it is never a reader who is cancelled.
const LOCK_TIMEOUT: Duration = Duration::from_millis(500);
const LOCK_ATTEMPTS: u32 = 600;

enum Work<'a> {
    Mend(Box<Comparison<'a>>),
    /// Into a new table of this name.
    Load(Name),
}

/// `former` is the mapping of the tables that are osmtide's now.
pub(crate) fn rebuild(
    session: &mut Session<'_>,
    catalog: &Catalog,
    view: &View,
    former: Option<&Mapping>,
    mapping: &Mapping,
) -> Result<RowCounts> {
    let mut tally = RowCounts::new(mapping);
    let (kept, dropped) = sort_out(session, catalog, former, mapping)?;
    let mut works = Vec::new();
    for (index, table) in mapping.tables.iter().enumerate() {
        works.push(match &table.name {
            name if kept.contains(&name) => Work::Mend(Box::new(Comparison::new(session, table)?)),
            name if dropped.contains(&name) => Work::Load(name.with_prefix(&format!("osmtide_{index}_"))),
            name => Work::Load(name.clone()),
        });
    }
    prepare::<Mapping>(session, catalog)?;
    create(session, mapping, &works).or_grant(creation_grant(session))?;
    // The server refuses to freeze rows while a comparison has a query open.
    let frozen = kept.is_empty();
    let mut has_rows = vec![false; mapping.tables.len()];
    let mut ordered = Ordered::new(SORTING_BUFFERS * view.buffer_size())?;
    tally.omissions = rows::for_each(view, Scope::All, mapping, |batch| {
        has_rows.iter_mut().zip(&batch).for_each(|(has_rows, rows)| *has_rows |= !rows.is_empty());
        for (index, rows) in batch.into_iter().enumerate() {
            match &mut works[index] {
                Work::Load(_) => rows.iter().try_for_each(|row| ordered.push(index, row.place, row.tuple.as_ref()))?,
                Work::Mend(comparison) => {
                    let differences = comparison.advance(session, rows)?;
                    mend(session, comparison.table(), differences, &mut tally.tables[index])?;
                }
            }
        }
        Ok(())
    })?;
    ordered.finish(|index, tuples| {
        let Work::Load(name) = &works[index] else { return Ok(()) };
        let columns = mapping.tables[index].column_list();
        tally.tables[index].written += session.copy(name, &columns, tuples.iter(), frozen)?;
        Ok(())
    })?;
    let mut loaded = Vec::new();
    for ((work, table), summary) in works.into_iter().zip(&mapping.tables).zip(&mut tally.tables) {
        match work {
            Work::Load(name) => loaded.push((index(session, table, &name).map(|()| name)?, &table.name)),
            Work::Mend(mut comparison) => {
                let differences = comparison.finish(session)?;
                mend(session, table, differences, summary)?;
                drop(comparison);
                extend::add_indexes(session, table, &table.name)?;
            }
        }
    }
    for old in former.iter().flat_map(|former| &former.tables).filter(|old| catalog.has(old.name.as_str())) {
        let successor = mapping.tables.iter().find(|new| new.name == old.name && kept.contains(&&old.name));
        extend::drop_indexes(session, old, successor.map_or(&[], |new| &new.indexes))?;
    }
    if catalog.has(Mapping::TABLE) && !(loaded.is_empty() && dropped.is_empty()) {
        swap(session, &dropped, &loaded)?;
    }
    state::write(session, view, mapping, frozen)?;
    warn_of_empty_tables(view, mapping, &has_rows)?;
    Ok(tally)
}

/// A small region may well lack all that one of the default tables is for.
fn warn_of_empty_tables(view: &View, mapping: &Mapping, has_rows: &[bool]) -> Result<()> {
    if mapping.has_default_tables() && has_rows.contains(&true) {
        return Ok(());
    }
    for (table, _) in mapping.tables.iter().zip(has_rows).filter(|(_, has_rows)| !**has_rows) {
        tracing::warn!("the table {} is empty: {}", table.name, rows::likely_cause(view, table)?);
    }
    Ok(())
}

/// The tables that stay, and those that go or are replaced. What stands in the way is refused before the long work.
fn sort_out<'a>(
    session: &mut Session<'_>,
    catalog: &Catalog,
    former: Option<&'a Mapping>,
    mapping: &Mapping,
) -> Result<(Vec<&'a Name>, Vec<&'a Name>)> {
    let mut kept = Vec::new();
    let mut dropped = Vec::new();
    for old in former.iter().flat_map(|former| &former.tables).filter(|old| catalog.has(old.name.as_str())) {
        if mapping.tables.iter().any(|new| new.extends(old, mapping.srid) && catalog.fits(new, mapping.srid)) {
            kept.push(&old.name);
        } else {
            catalog::refuse_dependents(session, session.schema, &old.name)?;
            dropped.push(&old.name);
        }
    }
    let is_foreign = |name: &&Name| catalog.has(name.as_str()) && !kept.contains(name) && !dropped.contains(name);
    match mapping.tables.iter().map(|table| &table.name).find(is_foreign) {
        Some(name) => Err(state::foreign::<Mapping>(&format!("{}.{name}", session.schema))),
        None => Ok((kept, dropped)),
    }
}

fn creation_grant(session: &Session<'_>) -> String {
    format!("GRANT USAGE, CREATE ON SCHEMA {} TO {}", session.schema, session.user)
}

/// Makes the schema and the table of its state, where they are missing.
pub(crate) fn prepare<R: Record>(session: &mut Session<'_>, catalog: &Catalog) -> Result<()> {
    let schema = session.schema;
    let user = session.user.clone();
    let postgis = session.postgis.clone();
    if !session.has_schema {
        let grant = format!("GRANT CREATE ON DATABASE {} TO {user}", session.database);
        session.run(format_args!("CREATE SCHEMA {schema}")).or_grant(grant)?;
    }
    if !catalog.has(R::TABLE) {
        state::create::<R>(session).or_grant(creation_grant(session))?;
    }
    session
        .run(format_args!("SELECT NULL::{postgis}.geometry"))
        .or_grant(format_args!("GRANT USAGE ON SCHEMA {postgis} TO {user}"))
}

fn create(session: &mut Session<'_>, mapping: &Mapping, works: &[Work<'_>]) -> Result<()> {
    let schema = session.schema;
    for (work, table) in works.iter().zip(&mapping.tables) {
        let Work::Load(name) = work else { continue };
        let mut columns = Vec::new();
        for (column, kind) in table.layout(mapping.srid) {
            let rule = match column {
                "osm_type" => " NOT NULL CHECK (osm_type IN ('n', 'w', 'r'))",
                "osm_id" => " NOT NULL",
                _ => "",
            };
            columns.push(format!("{} {}{rule}", quoted(column), session.qualified_type(&kind)?));
        }
        session.run(format_args!("CREATE TABLE {schema}.{name} ({})", columns.join(", ")))?;
    }
    Ok(())
}

fn mend(session: &mut Session<'_>, table: &Table, differences: Differences, summary: &mut TableSummary) -> Result<()> {
    let Differences { missing: mut rows, different, extra: mut ids } = differences;
    ids.extend(different.iter().map(|row| row.id));
    ids.sort_unstable();
    rows.extend(different);
    summary.deleted += session.delete(&table.name, &ids)?;
    summary.written += session.copy(&table.name, &table.column_list(), rows.iter().map(|row| &row.tuple), false)?;
    Ok(())
}

fn index(session: &mut Session<'_>, table: &Table, name: &Name) -> Result<()> {
    tracing::info!("indexing {}", table.name);
    let path = format!("{}.{name}", session.schema);
    if table.lists_members() {
        session.run(format_args!(r#"ALTER TABLE {path} ADD PRIMARY KEY (osm_id, osm_type, "position")"#))?;
        session.run(format_args!("CREATE INDEX ON {path} (member_id, member_type)"))?;
    } else {
        session.run(format_args!("ALTER TABLE {path} ADD PRIMARY KEY (osm_id, osm_type)"))?;
    }
    if table.has_geometry() {
        session.run(format_args!("CREATE INDEX ON {path} USING gist (geom)"))?;
    }
    extend::add_indexes(session, table, name)?;
    session.run(format_args!("ANALYZE {path}"))
}

/// `loaded` has each new table's present and final name.
fn swap(session: &mut Session<'_>, dropped: &[&Name], loaded: &[(Name, &Name)]) -> Result<()> {
    let schema = session.schema;
    let user = session.user.clone();
    let tables = dropped.iter().map(ToString::to_string).chain([Mapping::TABLE.to_owned()]);
    let tables = Vec::from_iter(tables.map(|name| format!("{schema}.{name}")));
    let ownership =
        Vec::from_iter(tables.iter().map(|table| format!("ALTER TABLE {table} OWNER TO {user}"))).join("; ");
    lock(session, &tables.join(", ")).or_grant(&ownership)?;
    // A new table ignores the snapshot of a reader who began earlier. So must `state`, or the two would disagree.
    let mut statements = vec![format!("TRUNCATE {schema}.{}", Mapping::TABLE)];
    for &old in dropped {
        statements.push(format!("DROP TABLE {schema}.{old}"));
        if let Some((new, _)) = loaded.iter().find(|(_, name)| *name == old) {
            statements.push(format!("ALTER TABLE {schema}.{new} RENAME TO {old}"));
            statements.extend(catalog::grants(session, schema, old)?);
            for index in catalog::added_indexes(session, schema, old)? {
                tracing::warn!("{old} has other columns now, and is replaced. To get an index back, run: {index};");
            }
        } else {
            tracing::warn!("dropping {schema}.{old}, which the mapping no longer has");
        }
    }
    session.run(statements.join("; ")).or_grant(ownership)
}

/// Waits for readers in short turns, because all later readers queue behind a request for this lock.
pub(crate) fn lock(session: &mut Session<'_>, tables: &str) -> Result<()> {
    let timeout = LOCK_TIMEOUT.as_millis();
    let mut attempts = 1;
    session.run("SAVEPOINT swap")?;
    loop {
        match session.run(format_args!("SET LOCAL lock_timeout = {timeout}; LOCK TABLE {tables}; RELEASE swap")) {
            Err(error) if error.kind() == ErrorKind::Locked && attempts < LOCK_ATTEMPTS => {
                if attempts == 1 {
                    tracing::warn!("waiting for the transactions that use {tables} to end");
                }
                session.run("ROLLBACK TO swap")?;
                thread::sleep(LOCK_TIMEOUT);
                attempts += 1;
            }
            Err(error) => return Err(error.at(format_args!("cannot lock {tables}"))),
            Ok(()) => return session.run("SET LOCAL lock_timeout TO DEFAULT"),
        }
    }
}
