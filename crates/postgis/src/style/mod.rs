//! The tables of a Lua style: the same follower, under other rules.

mod compare;
mod expiry;
mod layout;
mod rebuild;
mod writer;

use std::collections::BTreeMap;
use std::sync::Arc;

use osmtide_model::{Error, ErrorKind, Progress, Result};
use osmtide_store::{Step, View};
use osmtide_style::{Definition, LeftOut, Mode, Style, StyleRun};
use serde::{Deserialize, Serialize};

pub(crate) use self::compare::verify;
use self::layout::Layout;
use self::writer::LiveTables;
use crate::Omissions;
use crate::catalog::Catalog;
use crate::fault::{REBUILD, fault};
use crate::session::Session;
use crate::state::{self, FoundState, Record};
use crate::summary::RowCounts;
use crate::sync::Rules;

/// What the state says of the style that made the tables.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct StyleRecord {
    /// Of the files that it reads while it is loaded.
    digest: String,
    /// Of each file that a callback has read.
    later: BTreeMap<String, String>,
    tables: Vec<Layout>,
}

impl Record for StyleRecord {
    const TABLE: &str = "osmtide_state";
    const COLUMN: &str = "style";
}

impl StyleRecord {
    /// Refuses a style that did not make these tables, and tables that are no longer as it made them.
    fn require(&self, session: &mut Session<'_>, style: &Style, run: &StyleRun) -> Result<()> {
        let layouts = Layout::of_all(&run.definition(), session)?;
        let is_same = self.digest == run.sources()?.digest()
            && self.later.iter().all(|(name, digest)| style.has_source(name, digest))
            && self.tables.len() == layouts.len()
            && layouts.iter().all(|layout| self.tables.iter().any(|built| built.is_like(layout)));
        if !is_same {
            let message = format_args!("schema {} was built with another style, or other files of it", session.schema);
            return Err(Error::new(ErrorKind::Position, message)
                .with_hint(format_args!("give the style as it was; or, {REBUILD}")));
        }
        let catalogs = layout::catalogs(session, &self.tables)?;
        self.tables.iter().try_for_each(|table| table.require(&catalogs))
    }
}

/// Loads the style, with the regions of its locators.
fn start(session: &mut Session<'_>, style: &Style, mode: Mode) -> Result<StyleRun> {
    style.start(mode, session.schema.as_str(), &mut |query| {
        let query = query.trim_end().trim_end_matches(';');
        let columns = format!("coalesce(a::text, ''), {}.ST_AsEWKB(b, 'NDR')", session.postgis);
        let query = format!("SELECT {columns} FROM ({query}\n) AS regions (a, b) WHERE b IS NOT NULL");
        let rows = session.transaction.query_typed(&query, &[]).map_err(fault)?;
        Ok(rows.iter().map(|row| (row.get(0), row.get(1))).collect())
    })
}

fn omissions(LeftOut { broken, unparsed }: LeftOut) -> Omissions {
    Omissions { broken, unparsed }
}

pub(crate) struct Styled<'a> {
    style: &'a Style,
    progress: &'a Progress,
    /// The tables of the latest run.
    definition: Arc<Definition>,
    /// A fresh state for the next step, and what was built before that.
    next: Option<(StyleRun, StyleRecord)>,
}

impl<'a> Styled<'a> {
    pub(crate) fn new(style: &'a Style, progress: &'a Progress) -> Self {
        Self { style, progress, definition: Arc::default(), next: None }
    }

    fn start(&mut self, session: &mut Session<'_>, mode: Mode) -> Result<StyleRun> {
        let run = start(session, self.style, mode)?;
        self.definition = run.definition();
        Ok(run)
    }
}

impl Rules for Styled<'_> {
    type Record = StyleRecord;

    fn table_names(&self) -> Vec<String> {
        self.definition.tables.iter().map(|table| layout::label(&self.definition, table)).collect()
    }

    fn require(&mut self, session: &mut Session<'_>, _: &Catalog, built: &StyleRecord) -> Result<()> {
        let run = self.start(session, Mode::Append)?;
        built.require(session, self.style, &run)?;
        self.next = Some((run, built.clone()));
        Ok(())
    }

    fn rebuild(
        &mut self,
        session: &mut Session<'_>,
        catalog: &Catalog,
        view: &View,
        found: &FoundState<StyleRecord>,
    ) -> Result<RowCounts> {
        self.next = None;
        let run = self.start(session, Mode::Create)?;
        run.remarks().iter().for_each(|remark| tracing::warn!("the style: {remark}"));
        rebuild::rebuild(session, catalog, view, found, run, self.progress)
    }

    /// Even a large step goes by its changes, since a comparison would not tell the style of them.
    fn advance(&mut self, session: &mut Session<'_>, _: &Catalog, step: &Step<'_>) -> Result<RowCounts> {
        let (mut run, mut built) = self.next.take().expect("the tables are checked before each step");
        let mut writer = LiveTables::new(session, &self.definition);
        let (changes, left_out) = run.advance(step, &mut writer)?;
        let tables = writer.finish()?;
        built.later.extend(run.sources()?.later);
        state::write(session, step.new, &built, false)?;
        Ok(RowCounts { changes, tables, omissions: omissions(left_out) })
    }

    fn publish(&mut self, session: &mut Session<'_>) -> Result<()> {
        expiry::append_to_files(session, &self.definition)
    }
}
