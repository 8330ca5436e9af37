//! The next version of a table, while its files are written.

use std::collections::BTreeSet;
use std::io::Write;
use std::sync::Arc;

use osmtide_formats::{OutputFolder, Pipeline};
use osmtide_model::Result;

use crate::Table;
use crate::files::{Codec, DataFile, Encoded};
use crate::state::DeltaState;

/// Small files of edits are joined once there are this many in a row.
const SMALL_FILES: usize = 16;

/// What becomes of some files that follow each other.
pub(crate) enum Outcome {
    Kept(DataFile),
    Written(Vec<Encoded>),
}

/// The files of the next version, which are added in their order.
pub(crate) struct NextVersion<'a> {
    folder: &'a OutputFolder<DeltaState>,
    number: u64,
    pub codec: Arc<Codec>,
    jobs: Pipeline<Result<Outcome>>,
    files: Vec<DataFile>,
    /// The names of those that were written for it.
    written: BTreeSet<String>,
}

impl<'a> NextVersion<'a> {
    pub fn new(folder: &'a OutputFolder<DeltaState>, number: u64, codec: Codec) -> Self {
        Self {
            folder,
            number,
            codec: Arc::new(codec),
            jobs: Pipeline::new(1),
            files: Vec::new(),
            written: BTreeSet::new(),
        }
    }

    /// Has a thread work out the next files.
    pub fn add(&mut self, job: impl FnOnce(&Codec) -> Result<Outcome> + Send + 'static) -> Result<()> {
        if self.jobs.is_full() {
            self.take_next()?;
        }
        let codec = Arc::clone(&self.codec);
        self.jobs.push(move || job(&codec));
        Ok(())
    }

    /// Adds a file of the last version, and leaves the order to [`Self::finish`].
    pub fn keep(&mut self, file: &DataFile) {
        self.files.push(file.clone());
    }

    fn take_next(&mut self) -> Result<bool> {
        match self.jobs.pop().transpose()? {
            None => return Ok(false),
            Some(Outcome::Kept(file)) => self.files.push(file),
            Some(Outcome::Written(files)) => {
                for encoded in files {
                    let file = self.save(encoded)?;
                    self.files.push(file);
                }
            }
        }
        Ok(true)
    }

    /// A name is never used for two contents, not even after a crash, so a copy of the folder need only add files.
    fn save(&mut self, Encoded { file, bytes }: Encoded) -> Result<DataFile> {
        let name = format!("part-{:010}-{:05}-{:.16}.parquet", self.number, self.written.len(), file.hash);
        let mut draft = self.folder.draft(&name)?;
        draft.write_all(&bytes)?;
        draft.place()?;
        self.written.insert(name.clone());
        Ok(DataFile { name, ..file })
    }

    /// The files, once small neighbours are joined and all is durable.
    pub fn finish(mut self) -> Result<Vec<DataFile>> {
        while self.take_next()? {}
        if self.codec.table == Table::Features {
            self.files.sort_by_key(|file| file.start);
        }
        let mut files = Vec::new();
        let unjoined = std::mem::take(&mut self.files);
        let mut rest = &unjoined[..];
        while !rest.is_empty() {
            let (run, later) = rest.split_at(self.files_to_join(rest));
            rest = later;
            match run {
                [file] => files.push(file.clone()),
                _ => files.extend(self.join(run)?),
            }
        }
        self.folder.sync("")?;
        Ok(files)
    }

    /// How many of the first files should become one.
    fn files_to_join(&self, files: &[DataFile]) -> usize {
        let most = self.codec.file_bytes;
        let mut total = 0;
        let fits = |file: &&DataFile| {
            total += file.bytes;
            total <= most * 3 / 4
        };
        let run = &files[..files.iter().take_while(fits).count()];
        let is_worthwhile = match self.codec.table {
            Table::Features => run.iter().any(|file| file.bytes < most / 8),
            // Only what was there before is joined, so that a reader of new rows can tell them from moved ones.
            Table::Edits => return self.edits_to_join(run, files.len() > run.len()),
        };
        if is_worthwhile { run.len() } else { 1 }
    }

    fn edits_to_join(&self, run: &[DataFile], is_full: bool) -> usize {
        let old = run.iter().take_while(|file| !self.written.contains(&file.name)).count();
        if old >= SMALL_FILES || (is_full && old == run.len()) { old.max(1) } else { 1 }
    }

    fn join(&mut self, run: &[DataFile]) -> Result<Vec<DataFile>> {
        let mut rows = Vec::new();
        for file in run {
            rows.extend(self.codec.read(file)?);
        }
        if self.codec.table == Table::Features {
            rows.sort_unstable_by_key(|row| row.key());
        }
        let joined = self.codec.encode(&rows)?.into_iter().map(|encoded| self.save(encoded)).collect();
        run.iter()
            .filter(|file| self.written.contains(&file.name))
            .try_for_each(|file| self.folder.remove(&file.name))?;
        joined
    }
}
