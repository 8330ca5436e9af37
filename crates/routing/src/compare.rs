//! The rows in which two builds differ.

use std::collections::{BTreeMap, VecDeque};
use std::path::Path;

use bytes::Bytes;
use osmtide_model::{Error, ErrorKind, Result};
use parquet::file::reader::{FileReader, SerializedFileReader};
use parquet::record::{Field, Row};
use rayon::prelude::*;
use serde::Serialize;
use serde_json::{Map, Value};

use crate::build::stored::Build;
use crate::graph::Table;
use crate::sorted::sorted;

/// How one table of a build stands to that of the reference.
#[derive(Clone, Copy, Debug, Default, Serialize)]
pub struct TableDifferences {
    /// Rows that both have alike.
    pub same: u64,
    /// Rows that the reference lacks.
    pub stale: u64,
    /// Rows that only the reference has.
    pub missing: u64,
    /// Rows that both have, with other values.
    pub different: u64,
}

impl TableDifferences {
    fn add(&mut self, same: u64, others: &[RowDifference]) {
        let count = |state| others.iter().filter(|row| row.state == state).count() as u64;
        self.same += same;
        self.stale += count("stale");
        self.missing += count("missing");
        self.different += count("different");
    }

    fn wrong(self) -> u64 {
        self.stale + self.missing + self.different
    }
}

/// One row that is not the same.
#[derive(Clone, Debug, Serialize)]
pub struct RowDifference {
    /// `edges`, `nodes`, `restrictions` or `turns`.
    pub table: &'static str,
    /// `stale`, `missing` or `different`.
    pub state: &'static str,
    /// The id of its partition.
    pub partition: String,
    /// The columns that say which row it is.
    pub row: Map<String, Value>,
    /// The columns that differ, if both builds have the row.
    pub columns: Vec<String>,
}

/// How a build stands to a reference.
#[derive(Clone, Debug, Serialize)]
pub struct Comparison {
    /// Whether no row differs.
    pub equal: bool,
    /// The rows that are stale, missing or different, in percent of all rows that either build has.
    /// The turns follow from the other tables, and do not count.
    pub divergence_percent: f64,
    /// The edges.
    pub edges: TableDifferences,
    /// The vertices, a boundary node once for each of its partitions.
    pub nodes: TableDifferences,
    /// The restricted turns.
    pub restrictions: TableDifferences,
    /// The allowed steps from edge to edge.
    pub turns: TableDifferences,
    /// The first rows that are not the same.
    pub differences: Vec<RowDifference>,
}

/// Compares the live builds in two folders, and lists up to `limit` rows. Every file is checked against its hash.
pub fn compare(build: &Path, reference: &Path, limit: usize) -> Result<Comparison> {
    let builds = [Build::open(build)?, Build::open(reference)?];
    if builds[0].manifest.partitioning != builds[1].manifest.partitioning {
        let message = format!("{} and {} have different partitions", build.display(), reference.display());
        return Err(Error::usage(message).with_hint("edges end at borders, so build both with the same"));
    }
    let contents = [builds[0].contents()?, builds[1].contents()?];
    let ids = sorted(contents.iter().flat_map(|side| side.partitions.iter()).map(|artefact| artefact.id.as_str()));
    let mut tables = [TableDifferences::default(); 4];
    let mut differences = Vec::new();
    for table in Table::ALL {
        for ids in ids.chunks(64) {
            let found: Vec<_> = ids.par_iter().map(|&id| compare_files(table, id, &builds)).collect::<Result<_>>()?;
            for (same, rows) in found {
                tables[table as usize].add(same, &rows);
                differences.extend(rows.into_iter().take(limit - differences.len()));
            }
        }
    }
    let [edges, nodes, restrictions, turns] = tables;
    let wrong = edges.wrong() + nodes.wrong() + restrictions.wrong();
    let all = wrong + edges.same + nodes.same + restrictions.same;
    Ok(Comparison {
        equal: wrong + turns.wrong() == 0,
        divergence_percent: 100.0 * wrong as f64 / all.max(1) as f64,
        edges,
        nodes,
        restrictions,
        turns,
        differences,
    })
}

/// The number of rows that are the same, and the others.
fn compare_files(table: Table, id: &str, builds: &[Build; 2]) -> Result<(u64, Vec<RowDifference>)> {
    let read = |build: &Build| -> Result<_> {
        let Some(artefact) = build.artefact(id)? else { return Ok((0, None)) };
        Ok((artefact.rows(table), build.table(&artefact, table)?.map(Bytes::from)))
    };
    let (our_rows, ours) = read(&builds[0])?;
    let (_, theirs) = read(&builds[1])?;
    if ours == theirs {
        return Ok((our_rows, Vec::new()));
    }
    // A way that passes the same two junctions twice has two rows of one identity. They pair up in order.
    let mut rows = BTreeMap::<Vec<i64>, [VecDeque<Row>; 2]>::new();
    for (side, bytes) in [ours, theirs].into_iter().enumerate() {
        let Some(bytes) = bytes else { continue };
        let unreadable = |error| Error::new(ErrorKind::Damage, format_args!("the {} of {id}: {error}", table.name()));
        for row in SerializedFileReader::new(bytes).map_err(unreadable)?.get_row_iter(None).map_err(unreadable)? {
            let row = row.map_err(unreadable)?;
            let key =
                identity(table, &row).map(|(_, value)| value.as_i64().unwrap_or((value == true).into())).collect();
            rows.entry(key).or_default()[side].push_back(row);
        }
    }
    let mut same = 0;
    let mut found = Vec::new();
    for [mut ours, mut theirs] in rows.into_values() {
        loop {
            let (state, columns, row) = match (ours.pop_front(), theirs.pop_front()) {
                (Some(ours), Some(theirs)) => ("different", differing_columns(&ours, &theirs), ours),
                (Some(ours), None) => ("stale", Vec::new(), ours),
                (None, Some(theirs)) => ("missing", Vec::new(), theirs),
                (None, None) => break,
            };
            if state == "different" && columns.is_empty() {
                same += 1;
            } else {
                let row = identity(table, &row).collect();
                found.push(RowDifference { table: table.name(), state, partition: id.to_owned(), row, columns });
            }
        }
    }
    Ok((same, found))
}

fn identity(table: Table, row: &Row) -> impl Iterator<Item = (String, Value)> {
    let columns = row.get_column_iter().filter(move |(name, _)| table.identity().contains(&name.as_str()));
    columns.map(|(name, field)| match *field {
        Field::Long(number) => (name.clone(), number.into()),
        _ => (name.clone(), (*field == Field::Bool(true)).into()),
    })
}

fn differing_columns(ours: &Row, theirs: &Row) -> Vec<String> {
    let pairs = ours.get_column_iter().zip(theirs.get_column_iter());
    pairs.filter(|(ours, theirs)| ours != theirs && ours.0 != "id").map(|((name, _), _)| name.clone()).collect()
}
