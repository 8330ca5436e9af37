//! A whole build as one matrix of compressed sparse rows, in the `.npz` file that SciPy reads.

use std::io::{self, BufWriter, Write};
use std::path::Path;

use osmtide_model::{Progress, Result};
use serde::Serialize;
use zip::ZipWriter;
use zip::write::{SimpleFileOptions, StreamWriter};

use crate::Weight;
use crate::build::stored::Build;
use crate::graph::EdgeRow;
use crate::sorted::sorted;

/// A sparse matrix cannot tell a weight of nothing from no arc.
const LEAST_WEIGHT: f64 = 1e-6;

/// What the rows and columns of the matrix stand for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Vertices {
    /// Edges and their copies, joined by the turns. Every path is legal.
    Edges,
    /// Nodes, joined by the edges. Paths know nothing of restrictions and entry costs.
    Nodes,
}

/// The choices for an [`export`].
#[derive(Clone, Copy, Debug)]
pub struct ExportOptions {
    /// What a row is.
    pub vertices: Vertices,
    /// What an entry is.
    pub weight: Weight,
}

/// The size of what was exported.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct Exported {
    /// The rows, and the columns.
    pub vertices: usize,
    /// The entries.
    pub arcs: usize,
}

/// An edge or a copy, with no more than the file needs.
#[derive(Clone, Copy)]
struct ExportedEdge {
    id: i64,
    original: i64,
    way: i64,
    source: i64,
    target: i64,
    weight: f64,
}

/// From one id to another, with its weight.
type Arc = (i64, i64, f64);

/// Writes the live build of a folder. It holds the whole matrix in memory.
pub fn export(folder: &Path, options: ExportOptions, out: impl Write, progress: &Progress) -> Result<Exported> {
    let (edges, arcs) = read(&Build::open_to_route(folder)?, options, progress)?;
    let mut file = Npz(ZipWriter::new_stream(BufWriter::new(out)));
    let exported = match options.vertices {
        Vertices::Nodes => {
            let ids = sorted(edges.iter().flat_map(|edge| [edge.source, edge.target]));
            file.matrix(&ids, edges.iter().map(|edge| (edge.source, edge.target, edge.weight)).collect())?
        }
        Vertices::Edges => {
            let column = |field: fn(&ExportedEdge) -> i64| Vec::from_iter(edges.iter().map(field));
            file.integers("original", &column(|edge| edge.original))?;
            file.integers("way_id", &column(|edge| edge.way))?;
            file.integers("source", &column(|edge| edge.source))?;
            file.integers("target", &column(|edge| edge.target))?;
            file.floats("weight", &Vec::from_iter(edges.iter().map(|edge| edge.weight)))?;
            file.matrix(&column(|edge| edge.id), arcs)?
        }
    };
    file.0.finish().map_err(io::Error::from)?.flush()?;
    Ok(exported)
}

/// The edges and copies sorted by id, and the turns if they are wanted.
fn read(build: &Build, options: ExportOptions, progress: &Progress) -> Result<(Vec<ExportedEdge>, Vec<Arc>)> {
    let partitions = build.contents()?.partitions;
    let mut edges = Vec::new();
    let mut arcs = Vec::new();
    let mut copies = Vec::new();
    for (done, artefact) in (0..).zip(partitions.iter()) {
        progress.report("reading", done, partitions.len() as u64);
        for row in build.edges(artefact)? {
            let EdgeRow { id, way, source, target, .. } = row;
            let weight = options.weight.choose(row.duration_s, row.length_m);
            edges.push(ExportedEdge { id, original: id, way, source, target, weight });
        }
        if options.vertices == Vertices::Nodes {
            continue;
        }
        for turn in build.turns(artefact)? {
            arcs.push((turn.from_edge, turn.to_edge, options.weight.choose(turn.cost, turn.length_m)));
            copies.extend((turn.to_edge != turn.original).then_some((turn.to_edge, turn.original)));
        }
    }
    edges.sort_unstable_by_key(|edge| edge.id);
    let copy = |(id, original)| {
        Some(ExportedEdge { id, ..edges[edges.binary_search_by_key(&original, |edge| edge.id).ok()?] })
    };
    let mut copies = Vec::from_iter(sorted(copies).into_iter().filter_map(copy));
    edges.append(&mut copies);
    edges.sort_by_key(|edge| edge.id);
    Ok((edges, arcs))
}

/// A zip archive of NumPy's arrays.
struct Npz<W: Write>(ZipWriter<StreamWriter<W>>);

impl<W: Write> Npz<W> {
    /// `ids` is sorted. Of two arcs between the same vertices the lighter counts.
    fn matrix(&mut self, ids: &[i64], mut arcs: Vec<Arc>) -> Result<Exported> {
        let index = |id: i64| ids.binary_search(&id).ok();
        // A copy that no turn leads to has no row.
        arcs.retain(|&(from, to, _)| index(from).is_some() && index(to).is_some());
        arcs.sort_unstable_by(|a, b| (a.0, a.1).cmp(&(b.0, b.1)).then(a.2.total_cmp(&b.2)));
        arcs.dedup_by_key(|&mut (from, to, _)| (from, to));
        let starts = ids.iter().map(|&id| arcs.partition_point(|&(from, ..)| from < id)).chain([arcs.len()]);
        self.array("format", "|S3", "()", [*b"csr"])?;
        self.integers("shape", &[ids.len() as i64; 2])?;
        self.indexes("indptr", &Vec::from_iter(starts))?;
        self.indexes("indices", &Vec::from_iter(arcs.iter().filter_map(|&(_, to, _)| index(to))))?;
        self.floats("data", &Vec::from_iter(arcs.iter().map(|&(.., weight)| weight.max(LEAST_WEIGHT))))?;
        self.integers("ids", ids)?;
        Ok(Exported { vertices: ids.len(), arcs: arcs.len() })
    }

    /// SciPy's graph routines take only 32 bits.
    fn indexes(&mut self, name: &str, values: &[usize]) -> Result<()> {
        let shape = format!("({},)", values.len());
        match values.iter().all(|&value| i32::try_from(value).is_ok()) {
            true => self.array(name, "<i4", &shape, values.iter().map(|&value| (value as i32).to_le_bytes())),
            false => self.array(name, "<i8", &shape, values.iter().map(|&value| (value as i64).to_le_bytes())),
        }
    }

    fn integers(&mut self, name: &str, values: &[i64]) -> Result<()> {
        self.array(name, "<i8", &format!("({},)", values.len()), values.iter().map(|value| value.to_le_bytes()))
    }

    fn floats(&mut self, name: &str, values: &[f64]) -> Result<()> {
        self.array(name, "<f8", &format!("({},)", values.len()), values.iter().map(|value| value.to_le_bytes()))
    }

    fn array<const N: usize>(
        &mut self,
        name: &str,
        kind: &str,
        shape: &str,
        values: impl IntoIterator<Item = [u8; N]>,
    ) -> Result<()> {
        let options = SimpleFileOptions::default().large_file(true);
        self.0.start_file(format!("{name}.npy"), options).map_err(io::Error::from)?;
        // With the ten bytes before it, the header fills 128.
        let header = format!("{:117}\n", format!("{{'descr': '{kind}', 'fortran_order': False, 'shape': {shape}, }}"));
        let mut out = BufWriter::new(&mut self.0);
        out.write_all(b"\x93NUMPY\x01\x00")?;
        out.write_all(&(header.len() as u16).to_le_bytes())?;
        out.write_all(header.as_bytes())?;
        values.into_iter().try_for_each(|value| out.write_all(&value))?;
        Ok(out.flush()?)
    }
}
