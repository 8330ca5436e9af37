//! What a sync tells its caller.

use std::collections::BTreeMap;

use osmtide_model::{Sequence, Timestamp};
use osmtide_store::{RevisionInfo, Synced};
use serde::Serialize;

use crate::mapping::Mapping;
use crate::rows::Omissions;

/// What a sync committed.
#[derive(Clone, Debug, Serialize)]
pub struct Summary {
    /// From which revision to which.
    #[serde(flatten)]
    pub synced: Synced,
    /// The sequence that the tables are at.
    pub sequence: Option<Sequence>,
    /// Its time.
    pub timestamp: Option<Timestamp>,
    /// Each table by its name.
    pub tables: BTreeMap<String, TableSummary>,
    /// What it left out.
    #[serde(flatten)]
    pub omissions: Omissions,
}

/// What a sync did to one table. A row that it replaced counts in both.
#[derive(Clone, Copy, Debug, Default, Serialize)]
pub struct TableSummary {
    /// The rows that it put in.
    pub written: u64,
    /// The rows that it took out.
    pub deleted: u64,
}

/// The counts of one step or of several.
#[derive(Default)]
pub(crate) struct RowCounts {
    pub(crate) changes: u64,
    /// In the order of the mapping or style.
    pub(crate) tables: Vec<TableSummary>,
    pub(crate) omissions: Omissions,
}

impl RowCounts {
    pub(crate) fn new(mapping: &Mapping) -> Self {
        let tables = vec![TableSummary::default(); mapping.tables.len()];
        Self { changes: 0, tables, omissions: Omissions::default() }
    }

    pub(crate) fn add(&mut self, other: Self) {
        self.changes += other.changes;
        self.tables.resize(other.tables.len(), TableSummary::default());
        for (sum, table) in self.tables.iter_mut().zip(other.tables) {
            sum.written += table.written;
            sum.deleted += table.deleted;
        }
        self.omissions.add(other.omissions);
    }

    pub(crate) fn summary(mut self, names: Vec<String>, mut synced: Synced, reached: &RevisionInfo) -> Summary {
        synced.changes = self.changes;
        self.tables.resize(names.len(), TableSummary::default());
        let tables = names.into_iter().zip(self.tables).collect();
        Summary { synced, sequence: reached.sequence, timestamp: reached.timestamp, tables, omissions: self.omissions }
    }
}
