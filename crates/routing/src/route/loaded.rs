//! The tables of a build that have been read so far.

use std::sync::Arc;

use foldhash::HashMap;
use osmtide_model::Result;

use crate::build::artefact::Artefact;
use crate::build::stored::Build;
use crate::graph::{EdgeRow, TurnRow};

/// By partition.
type PartitionTables<Row> = HashMap<Arc<str>, Arc<[Row]>>;

pub(super) struct LoadedGraph<'a> {
    pub build: &'a Build,
    edges: PartitionTables<EdgeRow>,
    turns: PartitionTables<TurnRow>,
}

impl<'a> LoadedGraph<'a> {
    pub fn new(build: &'a Build) -> Self {
        Self { build, edges: PartitionTables::default(), turns: PartitionTables::default() }
    }

    /// The partitions of which a table has been read.
    pub fn count(&self) -> usize {
        self.turns.len() + self.edges.keys().filter(|id| !self.turns.contains_key(*id)).count()
    }

    /// Sorted by id.
    pub fn edges(&mut self, partition: &str) -> Result<Arc<[EdgeRow]>> {
        load(self.build, &mut self.edges, partition, Build::edges)
    }

    /// Sorted by the edge that they come from.
    pub fn turns(&mut self, partition: &str) -> Result<Arc<[TurnRow]>> {
        load(self.build, &mut self.turns, partition, Build::turns)
    }
}

fn load<Row>(
    build: &Build,
    tables: &mut PartitionTables<Row>,
    partition: &str,
    read: fn(&Build, &Artefact) -> Result<Vec<Row>>,
) -> Result<Arc<[Row]>> {
    if let Some(rows) = tables.get(partition) {
        return Ok(Arc::clone(rows));
    }
    let rows: Arc<[Row]> = match build.artefact(partition)? {
        Some(artefact) => read(build, &artefact)?.into(),
        None => Arc::default(),
    };
    tables.insert(partition.into(), Arc::clone(&rows));
    Ok(rows)
}
