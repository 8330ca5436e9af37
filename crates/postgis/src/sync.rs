//! The follower: one transaction from the lock, through the rows, to the cursor.

use std::time::Duration;

use osmtide_export::Scope;
use osmtide_model::{Error, ErrorKind, ObjectType, Result};
use osmtide_store::{Action, Change, Cursor, Follower, RebuildReason, Store, SyncOptions, View};

use crate::catalog::Catalog;
use crate::fault::{OrGrant, REBUILD};
use crate::session::Session;
use crate::state::{self, Found};
use crate::summary::{Summary, TableSummary};
use crate::{Database, Mapping, Name, Omissions, Retries, rebuild, rows};

/// The tables to keep, and where.
pub struct Sync {
    /// The database.
    pub database: Database,
    /// The schema in it.
    pub schema: Name,
    /// The tables in that.
    pub mapping: Mapping,
    /// Whether to rebuild, even if the tables are of another store or mapping.
    pub rebuild: bool,
    /// How long to wait for another sync of the schema.
    pub patience: Duration,
    /// What to do about a lost connection.
    pub retries: Retries,
}

impl Sync {
    /// Brings the tables up to the store's newest revision. It commits all or nothing, so it is safe to kill or repeat.
    pub fn run(&self, store: &Store) -> Result<Summary> {
        self.database.attempt(self.retries, |client| {
            let mut session = Session::to_write(client, &self.schema, self.patience)?;
            let summary = self.follow(store, &mut session).or_grant(session.grant("SELECT, INSERT, DELETE"))?;
            session.commit().map(|()| summary)
        })
    }

    fn follow(&self, store: &Store, session: &mut Session<'_>) -> Result<Summary> {
        let catalog = Catalog::read(session)?;
        let (cursor, former) = match state::read(session, &catalog)? {
            Found::Nothing => (None, None),
            Found::Damaged(_) if self.rebuild => (None, Some(self.mapping.clone())),
            Found::Damaged(error) => return Err(error),
            Found::State(state) => (Some(state.cursor), Some(state.mapping)),
        };
        if let Some(former) = former.as_ref().filter(|_| !self.rebuild) {
            if *former != self.mapping {
                let what = if former.tables == self.mapping.tables { "SRID" } else { "mapping" };
                return Err(Error::new(
                    ErrorKind::Position,
                    format_args!("schema {} was built with another {what}", self.schema),
                )
                .with_hint(format_args!("give the {what} that it was built with; or, {REBUILD}")));
            }
            catalog.require(former)?;
        }
        let written = vec![TableSummary::default(); self.mapping.tables.len()];
        let (mapping, omissions) = (&self.mapping, Omissions::default());
        let mut tables = Tables { session, catalog, mapping, former, cursor, written, omissions };
        let mut options = SyncOptions::default();
        options.rebuild = self.rebuild;
        let synced = store.sync(&mut tables, &options)?;
        let info = store.view(synced.revision)?.info().clone();
        let names = mapping.tables.iter().map(|table| table.name.as_str().to_owned());
        let (tables, omissions) = (names.zip(tables.written).collect(), tables.omissions);
        Ok(Summary { synced, sequence: info.sequence, timestamp: info.timestamp, tables, omissions })
    }
}

struct Tables<'a, 's> {
    session: &'a mut Session<'s>,
    catalog: Catalog,
    mapping: &'a Mapping,
    former: Option<Mapping>,
    cursor: Option<Cursor>,
    written: Vec<TableSummary>,
    omissions: Omissions,
}

impl Follower for Tables<'_, '_> {
    fn cursor(&mut self) -> Result<Option<Cursor>> {
        Ok(self.cursor)
    }

    fn rebuild(&mut self, view: &View, reason: RebuildReason) -> Result<()> {
        let schema = self.session.schema;
        match reason {
            RebuildReason::OtherStore => {
                return Err(Error::new(
                    ErrorKind::Position,
                    format_args!("schema {schema} was built from another store"),
                )
                .with_hint(format_args!("give that store, or another --schema; or, {REBUILD}")));
            }
            RebuildReason::NoCursor | RebuildReason::Requested => {}
            _ => tracing::warn!("rebuilding schema {schema}, because {reason}"),
        }
        let mappings = (self.former.as_ref(), self.mapping);
        self.omissions = rebuild::rebuild(self.session, &self.catalog, view, mappings, &mut self.written)?;
        Ok(())
    }

    fn advance(&mut self, _old: &View, new: &View, changes: &[Change]) -> Result<()> {
        let Self { session, mapping, written, .. } = self;
        // A row without geometry does not change with its members.
        let is_spared = |has_geometry: bool, change: &Change| !has_geometry && change.action == Action::Indirect;
        for (table, summary) in mapping.tables.iter().zip(&mut *written) {
            let stale = changes.iter().filter(|change| {
                table.holds(change.id.kind) && may_have_had_a_row(change) && !is_spared(table.has_geometry(), change)
            });
            summary.deleted += session.delete(&table.name, &Vec::from_iter(stale.map(|change| change.id)))?;
        }
        let ids = Vec::from_iter(changes.iter().map(|change| change.id));
        self.omissions = rows::for_each(new, Scope::Ids(&ids), mapping, |batch| {
            for ((table, summary), mut rows) in mapping.tables.iter().zip(&mut *written).zip(batch) {
                rows.retain(|row| {
                    !ids.binary_search(&row.id).is_ok_and(|at| is_spared(table.has_geometry(), &changes[at]))
                });
                let tuples = rows.iter().map(|row| &row.tuple);
                summary.written += session.copy(&table.name, &table.column_list(), tuples, false)?;
            }
            Ok(())
        })?;
        // Also when no row changed: readers go by the sequence, and the store keeps its feed from the cursor on.
        state::write(session, new, mapping, false)
    }
}

/// Most changes create or delete an untagged node, and each id that is sought costs the server a page of the index.
fn may_have_had_a_row(change: &Change) -> bool {
    match change.action {
        Action::Create => false,
        Action::Delete => change.tags_changed || change.id.kind != ObjectType::Node,
        Action::Modify | Action::Indirect => true,
    }
}
