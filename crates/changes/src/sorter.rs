//! Bringing the records of many files together by object, in bounded memory.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use osmtide_model::{ObjectId, ObjectList, ObjectRef, Progress, Result};

use crate::spill::{Chunk, Run, Spill};

/// The most runs that are merged at one time.
const FAN_IN: usize = 128;

/// How much a sort may hold in memory, and where the rest goes.
#[derive(Clone, Debug)]
pub struct SortOptions {
    /// The bytes of records at which they spill to disk.
    pub memory: usize,
    /// The folder to spill to. By default it is the output's, since the system's temporary folder is often memory.
    pub temp_dir: Option<PathBuf>,
    /// Told how far the work has come.
    pub progress: Progress,
}

/// An object's record, and the file that it came from.
#[derive(Clone, Copy)]
pub(crate) struct Record<'a> {
    /// A copy, so that sorting follows no pointer.
    pub(crate) id: ObjectId,
    pub(crate) file: u32,
    pub(crate) object: ObjectRef<'a>,
}

/// The records of each object in turn.
pub(crate) fn by_object<'r, 'a>(records: &'r [Record<'a>]) -> impl Iterator<Item = &'r [Record<'a>]> {
    records.chunk_by(|a, b| a.id == b.id)
}

/// Takes records in any order, and gives them back sorted by object. Those of one object stay in the order of arrival.
pub(crate) struct Sorter {
    budget: usize,
    folder: PathBuf,
    progress: Progress,
    lists: Vec<(u32, Arc<ObjectList>)>,
    memory: usize,
    count: u64,
    spill: Option<Spill>,
}

impl Sorter {
    pub(crate) fn new(options: &SortOptions, output: Option<&Path>) -> Self {
        let beside_output = output.and_then(Path::parent).map(|folder| Path::new(".").join(folder));
        let folder = options.temp_dir.clone().or(beside_output).unwrap_or_else(std::env::temp_dir);
        let progress = options.progress.clone();
        Self { budget: options.memory, folder, progress, lists: Vec::new(), memory: 0, count: 0, spill: None }
    }

    pub(crate) fn push(&mut self, file: u32, list: Arc<ObjectList>) -> Result<()> {
        if self.memory > self.budget {
            self.spill()?;
        }
        // The sort itself takes half as much again as the records.
        self.memory += list.memory() + list.len() * size_of::<Record<'_>>() * 3 / 2;
        self.count += list.len() as u64;
        self.lists.push((file, list));
        Ok(())
    }

    /// Calls `each` with the records of one object after another, and gives the number of all records.
    pub(crate) fn finish(mut self, mut each: impl FnMut(&[Record<'_>]) -> Result<()>) -> Result<u64> {
        if self.spill.is_some() {
            self.spill()?;
        }
        let mut done = 0;
        let mut pass_on = |records: &[Record<'_>]| {
            for (number, object) in by_object(records).enumerate() {
                if number % 4096 == 0 {
                    self.progress.report("writing", done, self.count);
                }
                done += object.len() as u64;
                each(object)?;
            }
            Ok(())
        };
        let Some(mut spill) = self.spill.take() else { return pass_on(&sorted(&self.lists)).map(|()| self.count) };
        while spill.runs.len() > FAN_IN {
            let mut fewer = Spill::create(&self.folder)?;
            for runs in spill.runs.chunks(FAN_IN) {
                merge(&spill, runs, &mut |records| fewer.write(records))?;
                fewer.end_run()?;
            }
            spill = fewer;
        }
        merge(&spill, &spill.runs, &mut pass_on).map(|()| self.count)
    }

    fn spill(&mut self) -> Result<()> {
        let spill = match &mut self.spill {
            Some(spill) => spill,
            None => {
                tracing::info!("spilling to {}", self.folder.display());
                self.spill.insert(Spill::create(&self.folder)?)
            }
        };
        spill.write(&sorted(&self.lists))?;
        self.lists = Vec::new();
        self.memory = 0;
        spill.end_run()
    }
}

fn sorted(lists: &[(u32, Arc<ObjectList>)]) -> Vec<Record<'_>> {
    let mut records = Vec::with_capacity(lists.iter().map(|(_, list)| list.len()).sum());
    for &(file, ref list) in lists {
        records.extend(list.iter().map(|object| Record { id: object.id(), file, object }));
    }
    records.sort_by_key(|record| record.id);
    records
}

/// Merges runs a window at a time. A window ends with the chunk that ends first, so it has all records of its objects.
fn merge(spill: &Spill, runs: &[Run], each: &mut dyn FnMut(&[Record<'_>]) -> Result<()>) -> Result<()> {
    let mut heads: Vec<_> = runs.iter().map(|run| (run.iter(), Chunk::default(), 0)).collect();
    loop {
        for (run, chunk, taken) in &mut heads {
            if *taken == chunk.objects.len() {
                *chunk = run.next().map(|&place| spill.read(place)).transpose()?.unwrap_or_default();
                *taken = 0;
            }
        }
        let ends = heads.iter().filter_map(|(_, chunk, _)| chunk.objects.iter().next_back());
        let Some(end) = ends.map(ObjectRef::id).min() else { return Ok(()) };
        let mut window = Vec::new();
        for (_, chunk, taken) in &mut heads {
            while let Some(&file) = chunk.files.get(*taken)
                && let object = chunk.objects.get(*taken)
                && object.id() <= end
            {
                window.push(Record { id: object.id(), file, object });
                *taken += 1;
            }
        }
        window.sort_by_key(|record| record.id);
        each(&window)?;
    }
}
