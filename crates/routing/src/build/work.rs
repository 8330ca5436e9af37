//! Finding the partitions that have roads, and building partitions on all cores.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicUsize, Ordering};

use osmtide_formats::Digest;
use osmtide_model::{Error, ErrorKind, ObjectType, Progress, Result};
use osmtide_store::View;
use rayon::prelude::*;

use super::artefact::{Artefact, TableFile, table_path};
use super::folder::{FileWriter, Folder};
use super::manifest::BUILDER;
use super::stored::Build;
use crate::Classifier;
use crate::graph::{Extent, Graph, PartitionInput, Summary, Table};
use crate::partition::Partition;
use crate::sorted::sorted;

/// The node references that are looked up at one time, in chunks of the view.
const LOOK_UP_CHUNKS: usize = 8;

/// A partition to build, with its roads if they are known. Otherwise the spatial index finds them.
pub(super) type Job = (Partition, Option<Vec<i64>>);

/// A job for each partition that has a node of a road. It keeps only the ways' ids in memory.
pub(super) fn all_jobs(rules: Classifier<'_>, view: &View) -> Result<Vec<Job>> {
    let mut found = BTreeMap::<Partition, Vec<i64>>::new();
    let mut ways = Vec::new();
    let mut nodes = Vec::new();
    let mut lists = view.scan_type(ObjectType::Way).peekable();
    while let Some(list) = lists.next() {
        for way in list?.iter().filter(|&way| rules.profile.knows(way)) {
            let first = nodes.len();
            nodes.extend(way.way_nodes());
            ways.push((way.id().id, first..nodes.len()));
        }
        if nodes.len() >= LOOK_UP_CHUNKS * view.chunk_length() || lists.peek().is_none() {
            let locations = view.locations(&std::mem::take(&mut nodes))?.into_par_iter();
            let homes: Vec<_> = locations.map(|at| rules.partitions.home(at.filter(|at| at.is_valid())?)).collect();
            for (way, own) in ways.drain(..) {
                sorted(homes[own].iter().flatten())
                    .into_iter()
                    .for_each(|&home| found.entry(home).or_default().push(way));
            }
        }
    }
    Ok(found.into_iter().map(|(partition, ways)| (partition, Some(ways))).collect())
}

pub(super) struct Workshop<'a> {
    pub rules: Classifier<'a>,
    pub folder: &'a Folder,
    /// The build whose artefacts may be reused.
    pub reusable: Option<&'a Build>,
    pub progress: &'a Progress,
}

/// The graph of a partition that is not empty.
pub(super) struct MadeGraph {
    pub artefact: Artefact,
    /// Whether it was built anew.
    pub is_new: bool,
}

impl Workshop<'_> {
    /// The artefacts in any order. Their files are synced, their names not yet.
    pub fn run(&self, view: &View, jobs: &[Job]) -> Result<Vec<MadeGraph>> {
        if jobs.is_empty() {
            return Ok(Vec::new());
        }
        let views = (0..rayon::current_num_threads().min(jobs.len())).map(|_| view.try_clone());
        let views: Vec<View> = views.collect::<Result<_>>()?;
        // On the shared pool, a long build would hold up the update loop.
        let pool = rayon::ThreadPoolBuilder::new().build().map_err(|error| Error::new(ErrorKind::Io, error))?;
        let next = AtomicUsize::new(0);
        let take_job = || {
            let at = next.fetch_add(1, Ordering::Relaxed);
            jobs.get(at).inspect(|_| self.progress.report("building", at as u64, jobs.len() as u64))
        };
        self.folder.writing(|writer| {
            let work = |view: View| {
                let made = std::iter::from_fn(take_job).filter_map(|job| self.make(&view, job, writer).transpose());
                made.collect::<Result<Vec<_>>>().inspect_err(|_| next.store(jobs.len(), Ordering::Relaxed))
            };
            let made = pool.install(|| views.into_par_iter().map(work).collect::<Result<Vec<_>>>())?;
            Ok(made.into_iter().flatten().collect())
        })
    }

    fn make(&self, view: &View, (partition, ways): &Job, writer: &FileWriter<'_>) -> Result<Option<MadeGraph>> {
        let Classifier { profile, partitions } = self.rules;
        let ways = match ways {
            Some(ways) => ways.clone(),
            None => {
                let near = view.in_box(partitions.bounds(*partition))?.into_iter();
                near.filter(|id| id.kind == ObjectType::Way).map(|way| way.id).collect()
            }
        };
        let input = PartitionInput::load(self.rules, view, *partition, &ways)?;
        let id = partitions.id(*partition);
        let key = input.digest(format!("{BUILDER} {} {id:?}", profile.digest()).as_bytes(), partitions);
        let live = self.reusable.map(|live| live.artefact(&id)).transpose()?.flatten();
        if let Some(artefact) = live.filter(|live| live.key == key && live.paths().all(|path| self.folder.has(path))) {
            return Ok(Some(MadeGraph { artefact, is_new: false }));
        }
        let graph = Graph::of(profile, &input);
        let write = |table| -> Result<Option<TableFile>> {
            let rows @ 1.. = graph.rows(table) as u32 else { return Ok(None) };
            let bytes = graph.encode(table, self.rules)?;
            let path = table_path(table, &id, key);
            writer.write(&path, &bytes)?;
            Ok(Some(TableFile { path, rows, blake3: Digest(blake3::hash(&bytes).into()) }))
        };
        let artefact = Artefact {
            key,
            edges: write(Table::Edges)?,
            nodes: write(Table::Nodes)?,
            restrictions: write(Table::Restrictions)?,
            turns: write(Table::Turns)?,
            left_out: input.left_out.clone(),
            extent: Extent::of(&graph),
            neighbours: input.neighbours(partitions),
            summary: Summary::of(&graph),
            id,
        };
        let is_empty =
            artefact.paths().next().is_none() && artefact.left_out.is_empty() && artefact.neighbours.is_empty();
        Ok((!is_empty).then_some(MadeGraph { artefact, is_new: true }))
    }
}
