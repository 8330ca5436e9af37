//! Finding the partitions that have roads, and building partitions on all cores.

use std::collections::BTreeMap;
use std::io::Write;
use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::mpsc::{Receiver, SyncSender, sync_channel};

use osmtide_formats::{Digest, Draft};
use osmtide_model::{Error, ErrorKind, ObjectRef, ObjectType, Progress, Result};
use osmtide_store::View;
use rayon::prelude::*;

use super::artefact::{Artefact, TableFile, table_path};
use super::folder::Folder;
use super::manifest::Manifest;
use crate::Classifier;
use crate::graph::{Graph, Input, Summary, Table};
use crate::partition::Partition;
use crate::sorted::sorted;

/// Raise it, with the builder, whenever the same input comes to give other tables, so that no artefact is reused.
const ENCODING: u32 = 1;
/// The node references that a survey looks up at one time, in chunks of the view.
const SURVEY_CHUNKS: usize = 8;
/// Threads that only wait for the disk. Syncs that arrive together share one commit of the file system's journal.
const SYNCERS: usize = 8;

/// A partition to build, with its roads if they are known. Otherwise the spatial index finds them.
pub(super) type Job = (Partition, Option<Vec<i64>>);

/// A job for each partition that has a node of a `wanted` way. It keeps only the ways' ids in memory.
pub(super) fn survey(rules: Classifier<'_>, view: &View, wanted: impl Fn(ObjectRef<'_>) -> bool) -> Result<Vec<Job>> {
    let (mut found, mut ways, mut nodes) = (BTreeMap::<Partition, Vec<i64>>::new(), Vec::new(), Vec::new());
    let mut lists = view.scan_type(ObjectType::Way).peekable();
    while let Some(list) = lists.next() {
        for way in list?.iter().filter(|&way| wanted(way)) {
            let first = nodes.len();
            nodes.extend(way.way_nodes());
            ways.push((way.id().id, first..nodes.len()));
        }
        if nodes.len() >= SURVEY_CHUNKS * view.chunk_length() || lists.peek().is_none() {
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
    pub reusable: Option<&'a Manifest>,
    pub progress: &'a Progress,
}

/// An artefact, and whether it was built anew.
type Made = (Artefact, bool);

impl Workshop<'_> {
    /// The artefacts of the partitions that are not empty, in any order. Their files are synced, their names not yet.
    pub fn run(&self, view: &View, jobs: &[Job]) -> Result<Vec<Made>> {
        if jobs.is_empty() {
            return Ok(Vec::new());
        }
        let views = (0..rayon::current_num_threads().min(jobs.len())).map(|_| view.try_clone());
        let views: Vec<View> = views.collect::<Result<_>>()?;
        // On the shared pool, a long build would hold up the update loop.
        let pool = rayon::ThreadPoolBuilder::new().build().map_err(|error| Error::new(ErrorKind::Io, error))?;
        let (next, (drafts, queue)) = (AtomicUsize::new(0), sync_channel(8 * SYNCERS));
        let queue = Mutex::new(queue);
        std::thread::scope(|scope| {
            let syncers = [(); SYNCERS].map(|()| scope.spawn(|| place_all(&queue)));
            let work = |drafts: &mut SyncSender<Draft>, view: View| {
                let taken = std::iter::from_fn(|| {
                    let at = next.fetch_add(1, Ordering::Relaxed);
                    jobs.get(at).inspect(|_| self.progress.report("building", at as u64, jobs.len() as u64))
                });
                let made = taken.filter_map(|job| self.make(&view, job, drafts).transpose());
                made.collect::<Result<Vec<_>>>().inspect_err(|_| next.store(jobs.len(), Ordering::Relaxed))
            };
            let made = pool.install(|| views.into_par_iter().map_with(drafts, work).collect::<Result<Vec<_>>>());
            syncers.into_iter().try_for_each(|syncer| syncer.join().expect("placing a draft does not panic"))?;
            Ok(made?.into_iter().flatten().collect())
        })
    }

    fn make(&self, view: &View, (partition, ways): &Job, drafts: &SyncSender<Draft>) -> Result<Option<Made>> {
        let Classifier { profile, partitions } = self.rules;
        let ways = match ways {
            Some(ways) => sorted(ways.iter().copied()),
            None => {
                let near = view.in_box(partitions.bounds(*partition))?.into_iter();
                sorted(near.filter(|id| id.kind == ObjectType::Way).map(|way| way.id))
            }
        };
        let (id, input) = (partitions.id(*partition), Input::load(self.rules, view, *partition, &ways)?);
        if input.is_empty() {
            return Ok(None);
        }
        let key = input.digest(format!("{ENCODING} {} {id:?}", profile.digest()).as_bytes());
        let live = self.reusable.and_then(|live| live.artefact(&id));
        if let Some(same) = live.filter(|live| live.key == key && live.paths().all(|path| self.folder.has(path))) {
            return Ok(Some((same.clone(), false)));
        }
        let graph = Graph::of(&input);
        let write = |table| -> Result<Option<TableFile>> {
            let rows @ 1.. = graph.rows(table) as u32 else { return Ok(None) };
            let (bytes, path) = (graph.encode(table, profile)?, table_path(table, &id, key));
            let mut draft = self.folder.files.draft(&path)?;
            draft.write_all(&bytes)?;
            drafts.send(draft).expect("the queue outlives its senders");
            Ok(Some(TableFile { path, rows, blake3: Digest(blake3::hash(&bytes).into()) }))
        };
        let (edges, nodes, restrictions) = (write(Table::Edges)?, write(Table::Nodes)?, write(Table::Restrictions)?);
        Ok(Some((Artefact { id, key, edges, nodes, restrictions, summary: Summary::of(&graph) }, true)))
    }
}

/// After a failure it goes on emptying the queue, so that no sender waits for ever.
fn place_all(queue: &Mutex<Receiver<Draft>>) -> Result<()> {
    let mut outcome = Ok(());
    for draft in std::iter::from_fn(|| queue.lock().ok()?.recv().ok()) {
        outcome = outcome.and_then(|()| draft.place());
    }
    outcome
}
