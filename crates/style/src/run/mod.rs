//! A style at work: over a whole view, or over one step.

mod load;
mod pass;
mod step;
mod worker;

use std::fs::File;
use std::num::NonZeroUsize;
use std::path::{self, Path, PathBuf};
use std::sync::Arc;

use osmtide_export::Parts;
use osmtide_model::{Error, IdSet, ObjectId, ObjectList, ObjectRef, Result};

use self::worker::Worker;
use crate::locator::{Locator, RegionOrigin, RegionQuery};
use crate::lua::{Callbacks, LoadedStyle};
use crate::{Definition, LeftOut, Rows, Sources};

/// A style's file, and how to run it.
#[derive(Clone, Debug)]
pub struct Style {
    pub(crate) path: PathBuf,
    /// The Lua states among which a whole view is shared out. More than one is only right for a style that keeps
    /// nothing from one object to the next. A style with two stages always has one.
    pub threads: NonZeroUsize,
    /// What each state may use.
    pub limits: Limits,
    /// Where its `print` goes.
    pub print: Print,
}

/// What a style may use.
#[derive(Clone, Copy, Debug)]
pub struct Limits {
    /// The bytes of its Lua values. Its geometries, and the rows of one batch, may each take as many again.
    pub memory: usize,
    /// The Lua instructions of one callback, or of its file.
    pub instructions: u64,
}

impl Default for Limits {
    fn default() -> Self {
        Self { memory: 1 << 30, instructions: 500_000_000 }
    }
}

/// Where a style's `print` goes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Print {
    /// To standard output, as in osm2pgsql.
    Stdout,
    /// To standard error, where the output is for a program.
    Stderr,
    /// It is dropped.
    Nowhere,
}

/// What a style is told that it runs for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mode {
    /// For [`StyleRun::load`].
    Create,
    /// For [`StyleRun::advance`].
    Append,
}

/// The tables, as a run sees them. A load only adds, and needs none of the other methods.
pub trait RowSink {
    /// Takes rows for each table. In a table with ids, all rows of an object come together.
    fn add(&mut self, tables: Vec<Rows>) -> Result<()>;

    /// Takes out the rows of these sorted objects. A step does that for all its objects before it adds a row.
    fn remove(&mut self, _objects: &[ObjectId]) -> Result<()> {
        Ok(())
    }

    /// Those of these nodes that have a row in a table.
    fn cached(&mut self, _table: usize, _nodes: &[i64]) -> Result<Vec<i64>> {
        Ok(Vec::new())
    }

    /// Is told, before a step removes anything, which objects have changed only through their nodes or members.
    fn reshaped(&mut self, _objects: IdSet) {}
}

/// The two times that an object may be processed.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Stage {
    First = 1,
    /// After the relations, for the members that they select.
    Second,
}

/// Objects of one type, with all that a style can ask about them.
pub(crate) struct StyleChunk {
    pub(crate) objects: ObjectList,
    pub(crate) parts: Parts,
    /// For each table with a cache, the nodes of these ways that have a row in it.
    pub(crate) cached: Vec<Option<IdSet>>,
}

/// What a style made of some objects.
pub(crate) struct StyleOutput {
    pub(crate) tables: Vec<Rows>,
    pub(crate) left_out: LeftOut,
}

/// A style that was just loaded. It is good for one load or one step, since that leaves its state behind.
pub struct StyleRun {
    style: Style,
    mode: Mode,
    schema: String,
    definition: Arc<Definition>,
    remarks: Vec<String>,
    callbacks: Callbacks<bool>,
    locator_sources: Vec<Vec<RegionOrigin>>,
    locators: Arc<[Locator]>,
    /// The first gets whatever is not shared out.
    workers: Vec<Worker>,
}

impl Style {
    /// The style in a file that can be read, with one thread and the usual limits.
    pub fn new(path: &Path) -> Result<Self> {
        let unreadable = |error| Error::io("read", path, error);
        if !File::open(path).and_then(|file| file.metadata()).map_err(unreadable)?.is_file() {
            return Err(Error::usage(format_args!("{} is not a file", path.display())));
        }
        if path.extension().is_some_and(|extension| extension == "style") {
            return Err(Error::usage(format_args!("{} is for the pgsql output of osm2pgsql", path.display()))
                .with_hint("give a Lua style for its flex output"));
        }
        let path = path::absolute(path).map_err(unreadable)?;
        Ok(Self { path, threads: NonZeroUsize::MIN, limits: Limits::default(), print: Print::Stdout })
    }

    pub(crate) fn folder(&self) -> PathBuf {
        self.path.parent().unwrap_or(&self.path).to_owned()
    }

    /// Whether one of [`Sources::later`] still has its digest.
    pub fn has_source(&self, name: &str, digest: &str) -> bool {
        Sources::digest_of(&self.folder().join(name)).is_some_and(|found| found == digest)
    }

    /// Runs the file in a fresh state. `schema` is that of tables which name none, and `database` answers the queries
    /// of locators with each row's name and its geometry as EWKB.
    pub fn start(&self, mode: Mode, schema: &str, database: &mut RegionQuery<'_>) -> Result<StyleRun> {
        let worker = Worker::start(self.clone(), mode, schema.to_owned())?;
        let LoadedStyle { definition, locators, callbacks, mut remarks } = worker.ask(|lua| Ok(lua.loaded())).wait()?;
        if definition.tables.is_empty() {
            remarks.push("it defines no table".to_owned());
        }
        let mut run = StyleRun {
            style: self.clone(),
            mode,
            schema: schema.to_owned(),
            definition: definition.into(),
            remarks,
            callbacks,
            locators: locators.iter().map(|sources| Locator::new(sources, database)).collect::<Result<_>>()?,
            locator_sources: locators,
            workers: Vec::new(),
        };
        run.employ(worker)?;
        Ok(run)
    }
}

impl StyleRun {
    /// Its tables.
    pub fn definition(&self) -> Arc<Definition> {
        self.definition.clone()
    }

    /// What it asks for that has no effect.
    pub fn remarks(&self) -> &[String] {
        &self.remarks
    }

    /// The files that it has read so far.
    pub fn sources(&self) -> Result<Sources> {
        let mut sources = self.workers[0].ask(|lua| Ok(lua.sources())).wait()?;
        for worker in &self.workers[1..] {
            sources.later.extend(worker.ask(|lua| Ok(lua.sources().later)).wait()?);
        }
        Ok(sources)
    }

    fn employ(&mut self, worker: Worker) -> Result<()> {
        let locators = self.locators.clone();
        let equipped = worker.ask(move |lua| {
            lua.set_locators(locators);
            Ok(())
        });
        self.workers.push(worker);
        equipped.wait()
    }

    /// Gives `each` every relation with the nodes and ways that it selects.
    fn select(
        &self,
        relations: impl Iterator<Item = Result<ObjectList>>,
        mut each: impl FnMut(ObjectRef<'_>, Vec<ObjectId>),
    ) -> Result<()> {
        for list in relations {
            let list = list?;
            let (selections, list) = self.workers[0].ask(move |lua| Ok((lua.select(&list)?, list))).wait()?;
            list.iter().zip(selections).for_each(|(relation, selected)| each(relation, selected));
        }
        Ok(())
    }
}
