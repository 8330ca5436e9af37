//! Opening a `SOURCE` argument, which is a store or an OSM file, and writing what is selected from it.

use std::path::Path;

use osmtide_export::{Dataset, OnePass, OsmFile, Removals, Selection};
use osmtide_formats::{Content, Header, Input, Output, Writer, refuse_existing};
use osmtide_model::{ByType, Error, Progress, Result};
use osmtide_store::{Store, View};
use serde_json::{Value, json};

use crate::cli::arguments::{InputArguments, OutputArguments, refuse_source};
use crate::cli::selection::{PointArguments, view_at};
use crate::cli::terminal::Terminal;

/// A pass reads each page once, so more than a town's worth of cache is of no use.
const STORE_CACHE: usize = 24 << 20;

#[derive(clap::Args)]
pub struct SourceArguments {
    #[command(flatten)]
    point: PointArguments,
    #[command(flatten)]
    input: InputArguments,
}

/// A source that has not been read yet.
pub enum Named {
    Store(Box<View>, String),
    File(Input),
}

/// A source that is ready for any number of passes.
pub enum Opened {
    Store(Box<View>),
    File(Box<OsmFile>),
}

impl SourceArguments {
    pub fn name(&self, path: &Path) -> Result<Named> {
        if Store::is_store(path) {
            let view = view_at(&Store::open(path)?.with_memory(STORE_CACHE), self.point.at)?;
            return Ok(Named::Store(Box::new(view), path.display().to_string()));
        }
        let input = self.input.input(path)?;
        if let Some(point) = self.point.at {
            return Err(Error::usage(format_args!("--at {point} needs a store, and {} is a file", input.name()))
                .with_hint("`osmtide time-filter` takes the snapshot at a time from a history file"));
        }
        Ok(Named::File(input))
    }

    /// With `is_history`, a file counts as a history whatever it says.
    pub fn open(&self, path: &Path, is_history: bool, progress: &Progress) -> Result<Opened> {
        Ok(match self.name(path)? {
            Named::Store(view, _) => Opened::Store(view),
            Named::File(input) if is_history => Opened::File(Box::new(OsmFile::open(&input, progress)?.into_history())),
            Named::File(input) => Opened::File(Box::new(OsmFile::open(&input, progress)?)),
        })
    }
}

impl Named {
    pub fn stream(&self, progress: &Progress) -> Result<OnePass<'_>> {
        match self {
            Self::Store(view, name) => Ok(OnePass::of_view(view, name.clone())),
            Self::File(input) => OnePass::open(input, progress),
        }
    }
}

impl Opened {
    pub fn source(&self) -> Dataset<'_> {
        match self {
            Self::Store(view) => Dataset::View(view),
            Self::File(file) => Dataset::File(file),
        }
    }

    /// Writes a part of the source, and prints the counts if --json asks for them.
    pub fn write(
        &self,
        selection: &Selection,
        edits: Removals,
        (output, arguments): (&Output, &OutputArguments),
        terminal: &Terminal,
    ) -> Result<ByType> {
        let source = self.source();
        let header = arguments.header(self.header_for(source.header_of_part(), output), &source.header())?;
        let mut writer = Writer::create(output, &header)?;
        let objects = selection.write(source, edits, &mut writer, &terminal.progress())?;
        writer.finish()?;
        if terminal.json && output.path.is_some() {
            terminal.print(self.summary(objects))?;
        }
        Ok(objects)
    }

    /// `header` as that of a history, if the source counts as one.
    pub fn header_for(&self, header: Header, output: &Output) -> Header {
        let Self::File(file) = self else { return header };
        if file.is_snapshot() { header } else { as_history(header, output) }
    }

    pub fn summary(&self, objects: ByType) -> Value {
        match self {
            Self::Store(view) => json!({"revision": view.revision(), "objects": objects}),
            Self::File(_) => json!({"objects": objects}),
        }
    }
}

/// Refuses an output that may not be written before the long work, and not only after it.
pub fn check_output(output: &Output, source: &Path) -> Result<()> {
    refuse_source(output.path.as_deref(), source)?;
    let protected = output.path.as_deref().filter(|path| !output.overwrite && path.is_file());
    protected.map_or(Ok(()), refuse_existing)
}

/// Marks a header as that of a history, unless the output is named as something else.
pub fn as_history(header: Header, output: &Output) -> Header {
    match (header.content, output.format.content) {
        (Content::Snapshot, None) => Header { content: Content::History, ..header },
        _ => header,
    }
}
