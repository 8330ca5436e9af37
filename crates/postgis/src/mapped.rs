//! The follower's rules for the tables of a mapping.

use osmtide_model::{Error, ErrorKind, Result};
use osmtide_store::{Step, View};

use crate::catalog::Catalog;
use crate::fault::REBUILD;
use crate::mapping::STATE_TABLE;
use crate::session::Session;
use crate::state::{FoundState, Record};
use crate::summary::RowCounts;
use crate::sync::Rules;
use crate::{Mapping, advance, extend, rebuild};

impl Record for Mapping {
    const TABLE: &str = STATE_TABLE;
    const COLUMN: &str = "mapping";
}

impl Rules for &Mapping {
    type Record = Mapping;

    fn table_names(&self) -> Vec<String> {
        self.tables.iter().map(|table| table.name.as_str().to_owned()).collect()
    }

    fn require(&mut self, session: &mut Session<'_>, catalog: &Catalog, former: &Mapping) -> Result<()> {
        if former == *self {
            return catalog.require(former);
        }
        let what = if former.tables == self.tables { "SRID" } else { "mapping" };
        Err(Error::new(ErrorKind::Position, format_args!("schema {} was built with another {what}", session.schema))
            .with_hint(format_args!("give the {what} that it was built with; or, {REBUILD}")))
    }

    fn make_ready(&mut self, session: &mut Session<'_>, catalog: &Catalog, former: &Mapping) -> Result<bool> {
        extend::add_columns(session, catalog, former, self)
    }

    fn rebuild(
        &mut self,
        session: &mut Session<'_>,
        catalog: &Catalog,
        view: &View,
        found: &FoundState<Mapping>,
    ) -> Result<RowCounts> {
        let former = match found {
            FoundState::Nothing => None,
            FoundState::Damaged(_) => Some(*self),
            FoundState::State(state) => Some(&state.record),
        };
        rebuild::rebuild(session, catalog, view, former, self)
    }

    fn advance(&mut self, session: &mut Session<'_>, catalog: &Catalog, step: &Step<'_>) -> Result<RowCounts> {
        if !step.is_large() {
            return advance::advance(session, self, step);
        }
        // Each table keeps its columns, so it is mended in place.
        let tally = rebuild::rebuild(session, catalog, step.new, Some(self), self)?;
        Ok(RowCounts { changes: step.size(), ..tally })
    }
}
