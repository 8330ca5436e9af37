//! Comparing the tables with the store at their cursor.

use std::collections::BTreeMap;

use osmtide_export::Scope;
use osmtide_model::{Error, ErrorKind, Result, Sequence};
use osmtide_store::{Revision, Standing, Store, View};
use serde::Serialize;

use crate::catalog::Catalog;
use crate::compare::{Comparison, Differences};
use crate::fault::{OrGrant, REBUILD};
use crate::session::Session;
use crate::state::{self, FoundState, Record};
use crate::style::{self, StyleRecord};
use crate::{Database, Mapping, Name, Omissions, Retries, Style, rows};

/// The most objects that are named for one table.
const EXAMPLES: usize = 10;

/// What [`verify`] found.
#[derive(Clone, Debug, Serialize)]
pub struct Verdict {
    /// Whether nothing differs.
    pub equal: bool,
    /// The revision of the cursor.
    pub revision: Revision,
    /// The sequence of that revision.
    pub sequence: Option<Sequence>,
    /// Whether `state` gives that revision's sequence and timestamp.
    pub state_equal: bool,
    /// Each table by its name.
    pub tables: BTreeMap<String, TableVerdict>,
    /// The tables of a style that have no ids, and so cannot be compared.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub skipped: Vec<String>,
    /// What the whole store has and the tables rightly lack.
    #[serde(flatten)]
    pub omissions: Omissions,
}

/// How one table stands to the store.
#[derive(Clone, Debug, Default, Serialize)]
pub struct TableVerdict {
    /// The rows that it should have.
    pub rows: u64,
    /// Those that it lacks.
    pub missing: u64,
    /// Those that it has with other values.
    pub different: u64,
    /// The rows that it should not have.
    pub extra: u64,
    /// Some of the objects concerned, like `w12`.
    pub examples: Vec<String>,
}

/// What a comparison of all tables found.
#[derive(Default)]
pub(crate) struct Findings {
    pub(crate) tables: BTreeMap<String, TableVerdict>,
    pub(crate) skipped: Vec<String>,
    pub(crate) omissions: Omissions,
}

impl TableVerdict {
    /// Makes an object an example, if there is room.
    pub(crate) fn name(&mut self, object: impl ToString) {
        if self.examples.len() < EXAMPLES {
            self.examples.push(object.to_string());
        }
    }

    fn add(&mut self, Differences { missing, different, extra }: Differences) {
        self.missing += missing.len() as u64;
        self.different += different.len() as u64;
        self.extra += extra.len() as u64;
        let ids = missing.iter().chain(&different).map(|row| row.id).chain(extra);
        ids.for_each(|id| self.name(id));
    }
}

/// Compares every row with the store at the cursor. It only reads, and holds up no sync that advances.
///
/// The tables know their mapping, but not their style.
pub fn verify(
    store: &Store,
    database: &Database,
    schema: &Name,
    style: Option<&Style>,
    retries: Retries,
) -> Result<Verdict> {
    database.attempt(retries, |client| {
        let mut session = Session::to_read(client, schema)?;
        let verdict = match style {
            None => compare(store, &mut session, compare_mapped),
            Some(style) => {
                compare(store, &mut session, |session, _, view, built| style::verify(session, view, built, style))
            }
        };
        verdict.or_grant(session.grant("SELECT"))
    })
}

fn compare<R: Record>(
    store: &Store,
    session: &mut Session<'_>,
    compare_tables: impl FnOnce(&mut Session<'_>, &Catalog, &View, &R) -> Result<Findings>,
) -> Result<Verdict> {
    let catalog = Catalog::read(session)?;
    let state = match state::read(session, &catalog)? {
        FoundState::State(state) => state,
        FoundState::Damaged(error) => return Err(error),
        FoundState::Nothing if catalog.has(StyleRecord::TABLE) => {
            return Err(Error::usage(format_args!("schema {} was built with a style", session.schema))
                .with_hint("give it with --style"));
        }
        FoundState::Nothing => {
            return Err(Error::new(
                ErrorKind::Usage,
                format_args!("schema {} has no tables of osmtide", session.schema),
            )
            .with_hint("run `osmtide postgis sync` first, or give its --schema"));
        }
    };
    if let Standing::Lost(reason) = store.standing(Some(state.cursor))? {
        return Err(reason.refusal().with_hint(REBUILD));
    }
    let view = store.view(state.cursor.revision())?;
    let Findings { tables, skipped, omissions } = compare_tables(session, &catalog, &view, &state.record)?;
    let state_equal = state.shows(&view);
    let equal = state_equal && tables.values().all(|table| table.examples.is_empty());
    Ok(Verdict {
        equal,
        revision: view.revision(),
        sequence: view.info().sequence,
        state_equal,
        tables,
        skipped,
        omissions,
    })
}

fn compare_mapped(session: &mut Session<'_>, catalog: &Catalog, view: &View, mapping: &Mapping) -> Result<Findings> {
    catalog.require(mapping)?;
    let mut walks = Vec::new();
    for table in &mapping.tables {
        walks.push((Comparison::new(session, table)?, TableVerdict::default()));
    }
    let omissions = rows::for_each(view, Scope::All, mapping, |batch| {
        walks.iter_mut().zip(batch).try_for_each(|((comparison, verdict), rows)| {
            verdict.rows += rows.len() as u64;
            comparison.advance(session, rows).map(|differences| verdict.add(differences))
        })
    })?;
    let mut tables = BTreeMap::new();
    for (mut comparison, mut verdict) in walks {
        verdict.add(comparison.finish(session)?);
        tables.insert(comparison.table().name.as_str().to_owned(), verdict);
    }
    Ok(Findings { tables, skipped: Vec::new(), omissions })
}
