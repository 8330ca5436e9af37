//! The follower. Each step is one transaction from the lock, through the rows, to the cursor.

use std::time::Duration;

use osmtide_model::{Error, ErrorKind, Progress, Result};
use osmtide_store::{Cursor, Follower, Holder, RebuildReason, Revision, Step, Store, SyncOptions, Synced, View};

use crate::catalog::Catalog;
use crate::fault::{OrGrant, REBUILD};
use crate::session::Session;
use crate::state::{self, FoundState, Record};
use crate::style::Styled;
use crate::summary::{RowCounts, Summary};
use crate::{Database, Mapping, Name, Retries, Style};

/// The tables to keep, and where.
pub struct Sync {
    /// The database.
    pub database: Database,
    /// The schema in it.
    pub schema: Name,
    /// The tables in that.
    pub content: TableRules,
    /// Whether to rebuild, even if the tables are of another store, mapping or style.
    pub rebuild: bool,
    /// How long to wait for another sync of the schema.
    pub patience: Duration,
    /// What to do about a lost connection.
    pub retries: Retries,
    /// What the store calls its hold.
    pub name: String,
    /// Stop at this revision.
    pub until: Option<Revision>,
    /// Is told how far a style's first load has come.
    pub progress: Progress,
}

/// What says which tables there are, and which rows they have.
pub enum TableRules {
    /// A declaration in TOML.
    Mapping(Mapping),
    /// A program in Lua.
    Style(Style),
}

/// What the follower leaves to a mapping or a style. Each method works within the follower's transaction.
pub(crate) trait Rules {
    type Record: Record;

    /// In the order of a [`RowCounts`].
    fn table_names(&self) -> Vec<String>;

    /// Refuses tables that were made by other rules, or have lost a column. It comes before each step.
    fn require(&mut self, session: &mut Session<'_>, catalog: &Catalog, former: &Self::Record) -> Result<()>;

    /// Readies the tables for a rebuild, and tells whether that changed anything. It is then committed on its own.
    fn make_ready(&mut self, _: &mut Session<'_>, _: &Catalog, _former: &Self::Record) -> Result<bool> {
        Ok(false)
    }

    /// Makes the tables and their state equal a view, whatever they hold.
    fn rebuild(
        &mut self,
        session: &mut Session<'_>,
        catalog: &Catalog,
        view: &View,
        found: &FoundState<Self::Record>,
    ) -> Result<RowCounts>;

    /// Brings the tables and their state over a step.
    fn advance(&mut self, session: &mut Session<'_>, catalog: &Catalog, step: &Step<'_>) -> Result<RowCounts>;

    /// Writes what may appear only after a commit, be that of an earlier sync.
    fn publish(&mut self, _: &mut Session<'_>) -> Result<()> {
        Ok(())
    }
}

/// What the steps so far have committed, on whichever connection.
struct Committed {
    from: Option<Revision>,
    tally: RowCounts,
}

impl Sync {
    /// The tables as the store knows them.
    pub fn holder(&self) -> Holder {
        let part = if matches!(self.content, TableRules::Style(_)) { "the style's tables in " } else { "" };
        Holder { name: self.name.clone(), output: format!("{part}schema {} of {}", self.schema, self.database) }
    }

    /// Brings the tables up to the store's newest revision. A step commits all or nothing, so it is safe to kill or
    /// repeat.
    pub fn run(&self, store: &Store) -> Result<Summary> {
        match &self.content {
            TableRules::Mapping(mapping) => self.run_by(store, mapping),
            TableRules::Style(style) => self.run_by(store, Styled::new(style, &self.progress)),
        }
    }

    fn run_by(&self, store: &Store, mut rules: impl Rules) -> Result<Summary> {
        let mut committed = Committed { from: None, tally: RowCounts::default() };
        let mut synced = self.database.attempt(self.retries, |client| {
            loop {
                let mut session = Session::to_write(client, &self.schema, self.patience)?;
                let outcome = self.follow(store, &mut session, &mut rules, &mut committed);
                if let Some(synced) = outcome.or_grant(session.grant("SELECT, INSERT, DELETE"))? {
                    return Ok(synced);
                }
            }
        })?;
        synced.from = synced.from.map(|from| committed.from.unwrap_or(from));
        Ok(committed.tally.summary(rules.table_names(), synced, store.view(synced.revision)?.info()))
    }

    /// Gives nothing if it must start again, as when another sync came between two steps.
    fn follow(
        &self,
        store: &Store,
        session: &mut Session<'_>,
        rules: &mut impl Rules,
        committed: &mut Committed,
    ) -> Result<Option<Synced>> {
        let catalog = Catalog::read(session)?;
        let found = state::read(session, &catalog)?;
        match &found {
            FoundState::Damaged(error) if !self.rebuild => return Err(error.clone()),
            FoundState::State(state) if !self.rebuild => rules.require(session, &catalog, &state.record)?,
            FoundState::State(state) if rules.make_ready(session, &catalog, &state.record)? => {
                return session.commit().map(|()| None);
            }
            _ => {}
        }
        let mut options = SyncOptions::default();
        options.rebuild = self.rebuild;
        options.until = self.until;
        let turn = LockStanding::First;
        let mut tables = Tables { sync: self, session, rules, catalog, found, turn, committed };
        let outcome = store.follow(&self.holder(), &mut tables, &options);
        match tables.turn {
            LockStanding::Overtaken => return Ok(None),
            LockStanding::First if outcome.is_ok() => rules.publish(session)?,
            LockStanding::First | LockStanding::Later => {}
        }
        outcome.map(Some)
    }
}

/// How a sync stands to the schema's lock, which each commit gives up.
#[derive(Clone, Copy, PartialEq, Eq)]
enum LockStanding {
    /// It still has the lock under which it read the cursor.
    First,
    /// It has committed a step.
    Later,
    /// Another sync has changed the tables since.
    Overtaken,
}

struct Tables<'a, 's, R: Rules> {
    sync: &'a Sync,
    session: &'a mut Session<'s>,
    catalog: Catalog,
    /// The state as the sync found it.
    found: FoundState<R::Record>,
    rules: &'a mut R,
    turn: LockStanding,
    committed: &'a mut Committed,
}

impl<R: Rules> Tables<'_, '_, R> {
    /// Takes the lock again, and makes sure that the tables are as the last step left them.
    fn resume(&mut self, at: Cursor) -> Result<()> {
        self.session.lock(self.sync.patience)?;
        self.catalog = Catalog::read(self.session)?;
        match state::read(self.session, &self.catalog)? {
            FoundState::State(state) if state.cursor == at => {
                self.rules.require(self.session, &self.catalog, &state.record)
            }
            _ => {
                self.turn = LockStanding::Overtaken;
                Err(Error::new(ErrorKind::Locked, "another sync has moved the tables"))
            }
        }
    }

    fn commit(&mut self, tally: RowCounts) -> Result<()> {
        self.session.commit()?;
        self.turn = LockStanding::Later;
        self.committed.tally.add(tally);
        self.rules.publish(self.session)
    }
}

impl<R: Rules> Follower for Tables<'_, '_, R> {
    fn cursor(&mut self) -> Result<Option<Cursor>> {
        Ok(if let FoundState::State(state) = &self.found { Some(state.cursor) } else { None })
    }

    fn rebuild(&mut self, view: &View, reason: RebuildReason) -> Result<()> {
        let schema = &self.sync.schema;
        match reason {
            RebuildReason::OtherStore => {
                let message = format_args!("schema {schema} was built from another store");
                return Err(Error::new(ErrorKind::Position, message)
                    .with_hint(format_args!("give that store, or another --schema; or, {REBUILD}")));
            }
            RebuildReason::NoCursor | RebuildReason::Requested => {}
            _ => tracing::warn!("rebuilding schema {schema}, because {reason}"),
        }
        let tally = self.rules.rebuild(self.session, &self.catalog, view, &self.found)?;
        self.commit(tally)
    }

    fn take_step(&mut self, step: &Step<'_>) -> Result<()> {
        if self.turn == LockStanding::Later {
            self.resume(step.old.cursor())?;
        }
        let tally = self.rules.advance(self.session, &self.catalog, step)?;
        self.committed.from.get_or_insert(step.old.revision());
        self.commit(tally)
    }
}
