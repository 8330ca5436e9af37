//! What a sync tells its caller.

use std::collections::BTreeMap;

use osmtide_model::{Sequence, Timestamp};
use osmtide_store::Synced;
use serde::Serialize;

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
