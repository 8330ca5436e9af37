//! The tables of a build that have been read so far.

use std::sync::Arc;

use foldhash::HashMap;
use osmtide_model::Result;

use crate::build::stored::Build;
use crate::graph::{EdgeRow, Table, TurnRow};

/// By partition.
type Tables<Row> = HashMap<Arc<str>, Arc<[Row]>>;

pub(super) struct Loaded<'a> {
    pub build: &'a Build,
    edges: Tables<EdgeRow>,
    turns: Tables<TurnRow>,
}

impl<'a> Loaded<'a> {
    pub fn new(build: &'a Build) -> Self {
        Self { build, edges: Tables::default(), turns: Tables::default() }
    }

    /// The partitions of which a table has been read.
    pub fn count(&self) -> usize {
        self.turns.len() + self.edges.keys().filter(|id| !self.turns.contains_key(*id)).count()
    }

    /// Sorted by id.
    pub fn edges(&mut self, partition: &str) -> Result<Arc<[EdgeRow]>> {
        load(self.build, &mut self.edges, partition, Table::Edges, EdgeRow::read_all)
    }

    /// Sorted by the edge that they come from.
    pub fn turns(&mut self, partition: &str) -> Result<Arc<[TurnRow]>> {
        load(self.build, &mut self.turns, partition, Table::Turns, TurnRow::read_all)
    }
}

fn load<Row>(
    build: &Build,
    tables: &mut Tables<Row>,
    partition: &str,
    table: Table,
    read: fn(Vec<u8>) -> Result<Vec<Row>>,
) -> Result<Arc<[Row]>> {
    if let Some(rows) = tables.get(partition) {
        return Ok(Arc::clone(rows));
    }
    let file = build.artefact(partition)?.map(|artefact| build.table(&artefact, table)).transpose()?.flatten();
    let rows: Arc<[Row]> = file.map(read).transpose()?.unwrap_or_default().into();
    tables.insert(partition.into(), Arc::clone(&rows));
    Ok(rows)
}
