//! The follower. Each step is one transaction from the lock, through the rows, to the cursor.

use std::time::Duration;

use osmtide_model::{Error, ErrorKind, Result};
use osmtide_store::{Cursor, Follower, Holder, RebuildReason, Revision, Step, Store, SyncOptions, Synced, View};

use crate::catalog::Catalog;
use crate::fault::{OrGrant, REBUILD};
use crate::session::Session;
use crate::state::{self, Found};
use crate::summary::{Summary, Tally};
use crate::{Database, Mapping, Name, Retries, advance, rebuild};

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
    /// What the store calls its hold.
    pub name: String,
    /// Stop at this revision.
    pub until: Option<Revision>,
}

/// What the steps so far have committed, on whichever connection.
struct Committed {
    from: Option<Revision>,
    tally: Tally,
}

impl Sync {
    /// The tables as the store knows them.
    pub fn holder(&self) -> Holder {
        Holder { name: self.name.clone(), output: format!("schema {} of {}", self.schema, self.database) }
    }

    /// Brings the tables up to the store's newest revision. A step commits all or nothing, so it is safe to kill or
    /// repeat.
    pub fn run(&self, store: &Store) -> Result<Summary> {
        let mut committed = Committed { from: None, tally: Tally::new(&self.mapping) };
        let mut synced = self.database.attempt(self.retries, |client| {
            loop {
                let mut session = Session::to_write(client, &self.schema, self.patience)?;
                let outcome = self.follow(store, &mut session, &mut committed);
                if let Some(synced) = outcome.or_grant(session.grant("SELECT, INSERT, DELETE"))? {
                    return Ok(synced);
                }
            }
        })?;
        synced.from = synced.from.map(|from| committed.from.unwrap_or(from));
        Ok(committed.tally.summary(&self.mapping, synced, store.view(synced.revision)?.info()))
    }

    /// Gives nothing if another sync came between two steps.
    fn follow(&self, store: &Store, session: &mut Session<'_>, committed: &mut Committed) -> Result<Option<Synced>> {
        let catalog = Catalog::read(session)?;
        let (cursor, former) = match state::read(session, &catalog)? {
            Found::Nothing => (None, None),
            Found::Damaged(_) if self.rebuild => (None, Some(self.mapping.clone())),
            Found::Damaged(error) => return Err(error),
            Found::State(state) => (Some(state.cursor), Some(state.mapping)),
        };
        if let Some(former) = former.as_ref().filter(|_| !self.rebuild) {
            self.require_mapping(former)?;
            catalog.require(former)?;
        }
        let mut options = SyncOptions::default();
        options.rebuild = self.rebuild;
        options.until = self.until;
        let turn = Turn::First;
        let mut tables = Tables { sync: self, session, catalog, former, cursor, turn, committed };
        let outcome = store.follow(&self.holder(), &mut tables, &options);
        if tables.turn == Turn::Overtaken { Ok(None) } else { outcome.map(Some) }
    }

    fn require_mapping(&self, former: &Mapping) -> Result<()> {
        if *former == self.mapping {
            return Ok(());
        }
        let what = if former.tables == self.mapping.tables { "SRID" } else { "mapping" };
        Err(Error::new(ErrorKind::Position, format_args!("schema {} was built with another {what}", self.schema))
            .with_hint(format_args!("give the {what} that it was built with; or, {REBUILD}")))
    }
}

/// How a sync stands to the schema's lock, which each commit gives up.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Turn {
    /// It still has the lock under which it read the cursor.
    First,
    /// It has committed a step.
    Later,
    /// Another sync has changed the tables since.
    Overtaken,
}

struct Tables<'a, 's> {
    sync: &'a Sync,
    session: &'a mut Session<'s>,
    catalog: Catalog,
    former: Option<Mapping>,
    cursor: Option<Cursor>,
    turn: Turn,
    committed: &'a mut Committed,
}

impl Tables<'_, '_> {
    /// Takes the lock again, and makes sure that the tables are as the last step left them.
    fn resume(&mut self, at: Cursor) -> Result<()> {
        self.session.lock(self.sync.patience)?;
        self.catalog = Catalog::read(self.session)?;
        match state::read(self.session, &self.catalog)? {
            Found::State(state) if state.cursor == at && state.mapping == self.sync.mapping => {
                self.catalog.require(&state.mapping)
            }
            _ => {
                self.turn = Turn::Overtaken;
                Err(Error::new(ErrorKind::Locked, "another sync has moved the tables"))
            }
        }
    }

    fn commit(&mut self, tally: Tally) -> Result<()> {
        self.session.commit()?;
        self.turn = Turn::Later;
        self.committed.tally.add(tally);
        Ok(())
    }
}

impl Follower for Tables<'_, '_> {
    fn cursor(&mut self) -> Result<Option<Cursor>> {
        Ok(self.cursor)
    }

    fn rebuild(&mut self, view: &View, reason: RebuildReason) -> Result<()> {
        let Sync { schema, mapping, .. } = self.sync;
        match reason {
            RebuildReason::OtherStore => {
                let message = format_args!("schema {schema} was built from another store");
                return Err(Error::new(ErrorKind::Position, message)
                    .with_hint(format_args!("give that store, or another --schema; or, {REBUILD}")));
            }
            RebuildReason::NoCursor | RebuildReason::Requested => {}
            _ => tracing::warn!("rebuilding schema {schema}, because {reason}"),
        }
        let tally = rebuild::rebuild(self.session, &self.catalog, view, self.former.as_ref(), mapping)?;
        self.commit(tally)
    }

    fn take_step(&mut self, step: &Step<'_>) -> Result<()> {
        if self.turn == Turn::Later {
            self.resume(step.old.cursor())?;
        }
        let mapping = &self.sync.mapping;
        let tally = if step.is_large() {
            // Each table keeps its columns, so it is mended in place.
            let tally = rebuild::rebuild(self.session, &self.catalog, step.new, Some(mapping), mapping)?;
            Tally { changes: step.size(), ..tally }
        } else {
            advance::advance(self.session, mapping, step)?
        };
        self.commit(tally)?;
        self.committed.from.get_or_insert(step.old.revision());
        Ok(())
    }
}
