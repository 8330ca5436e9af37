//! Reading back the tables that a search needs. The cells come in the order of [`Table::columns`].

use std::sync::Arc;

use osmtide_formats::parquet::{Cells, Kind, Value, read_packed};
use osmtide_model::{Location, Result};

use super::Table;

/// The byte order, the type and the number of points, which come before the points of a line.
const WKB_HEADER: usize = 9;

#[derive(Clone, Debug)]
pub(crate) struct EdgeRow {
    pub id: i64,
    pub source: i64,
    pub target: i64,
    pub way: i64,
    pub length_m: f64,
    pub duration_s: f64,
    pub access: Option<Arc<str>>,
    /// From `source` to `target`, as are `nodes`.
    pub line: Vec<Location>,
    pub nodes: Vec<i64>,
    pub target_partition: Option<Arc<str>>,
}

#[derive(Clone, Debug)]
pub(crate) struct TurnRow {
    pub from_edge: i64,
    pub to_edge: i64,
    pub cost: f64,
    pub length_m: f64,
    pub duration_s: f64,
    pub original: i64,
    pub target_partition: Option<Arc<str>>,
}

impl EdgeRow {
    /// The rows of a file that matches its hash, sorted by id.
    pub fn read_all(file: Vec<u8>) -> Result<Vec<Self>> {
        let columns = Table::Edges.columns();
        let mut rows = Vec::new();
        let mut last_partition = None;
        read_packed(file, &columns, |row| {
            let cells = &mut Cells::of(row);
            let [id, source, target, way] = [(); 4].map(|()| integer(cells));
            let _forward = cells.record([Kind::Bool]);
            let [length_m, duration_s] = [(); 2].map(|()| float(cells));
            let _class = bytes(cells);
            let access = text(cells, &mut None);
            cells.skip(&columns[9]);
            let line = line(bytes(cells).unwrap_or_default())?;
            let nodes = cells.list(Kind::Int64).into_iter().map(as_integer).collect();
            let target_partition = text(cells, &mut last_partition);
            rows.push(Self { id, source, target, way, length_m, duration_s, access, line, nodes, target_partition });
            Ok(())
        })?;
        Ok(rows)
    }
}

impl TurnRow {
    /// The rows of a file that matches its hash, sorted by `from_edge`.
    pub fn read_all(file: Vec<u8>) -> Result<Vec<Self>> {
        let mut rows = Vec::new();
        let mut last_partition = None;
        read_packed(file, &Table::Turns.columns(), |row| {
            let cells = &mut Cells::of(row);
            let [from_edge, to_edge] = [(); 2].map(|()| integer(cells));
            let [cost, length_m, duration_s] = [(); 3].map(|()| float(cells));
            let [original, _way, _source, _target] = [(); 4].map(|()| integer(cells));
            let target_partition = text(cells, &mut last_partition);
            rows.push(Self { from_edge, to_edge, cost, length_m, duration_s, original, target_partition });
            Ok(())
        })?;
        Ok(rows)
    }
}

fn as_integer(value: Value<'_>) -> i64 {
    let Value::Int64(number) = value else { unreachable!("the column holds integers") };
    number
}

fn integer(cells: &mut Cells<'_>) -> i64 {
    cells.record([Kind::Int64]).map_or(0, |[value]| as_integer(value))
}

fn float(cells: &mut Cells<'_>) -> f64 {
    let Some([Value::Float64(number)]) = cells.record([Kind::Float64]) else { return 0.0 };
    number
}

fn bytes<'a>(cells: &mut Cells<'a>) -> Option<&'a [u8]> {
    let [Value::Bytes(bytes)] = cells.record([Kind::Binary])? else { return None };
    Some(bytes)
}

/// A text that is the same as the `last` shares its memory.
fn text(cells: &mut Cells<'_>, last: &mut Option<Arc<str>>) -> Option<Arc<str>> {
    let text = String::from_utf8_lossy(bytes(cells)?);
    if last.as_deref() != Some(&text) {
        *last = Some(text.into());
    }
    last.clone()
}

fn line(wkb: &[u8]) -> Result<Vec<Location>> {
    let (numbers, _) = wkb.get(WKB_HEADER..).unwrap_or_default().as_chunks();
    let point = |&[lon, lat]: &[[u8; 8]; 2]| Location::from_degrees(f64::from_le_bytes(lon), f64::from_le_bytes(lat));
    numbers.as_chunks().0.iter().map(point).collect()
}
