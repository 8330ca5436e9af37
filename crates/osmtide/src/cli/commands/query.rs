//! `osmtide query`

use std::io::{self, Read};
use std::path::{Path, PathBuf};

use osmtide_formats::{Format, text_file};
use osmtide_query::{MOST_QUERY_BYTES, Prepared};
use serde_json::json;

use crate::cli::Answer;
use crate::cli::arguments::SinkArguments;
use crate::cli::selection::{PointArguments, view_at};
use crate::cli::terminal::Terminal;
use crate::{Error, Query, Region, Result, Store};

/// Answer a query in Overpass QL from a store
#[derive(clap::Args)]
#[command(after_help = "\
An output that ends in .geojson, .geojsonseq or .parquet gets features, and one in .osm.pbf or .opl gets the objects.
Any other gets what Overpass would print.")]
pub struct Arguments {
    /// The store
    store: PathBuf,
    /// The query, or - for standard input (the default)
    #[arg(conflicts_with = "input")]
    query: Option<String>,
    /// Read the query from this file
    #[arg(short, long, value_name = "FILE")]
    input: Option<PathBuf>,
    /// Print how each selection finds its elements, in place of the answer
    #[arg(long, conflicts_with = "output")]
    explain: bool,
    /// The box that {{bbox}} stands for, in degrees
    #[arg(short, long, value_name = "W,S,E,N", allow_hyphen_values = true)]
    bbox: Option<String>,
    #[command(flatten)]
    point: PointArguments,
    #[command(flatten)]
    output: SinkArguments,
}

impl Arguments {
    pub fn run(self, terminal: &Terminal) -> Result<Answer> {
        self.output.refuse_source(&self.store)?;
        if Format::of_path(&self.store).is_some() {
            return Err(Error::usage(format_args!("{} is an OSM file, not a store", self.store.display()))
                .with_hint("`osmtide import` makes a store of it"));
        }
        let store = Store::open(&self.store)?;
        let query = if terminal.json { self.query()?.preferring_json() } else { self.query()? };
        let view = view_at(&store, self.point.at)?;
        match self.output.path() {
            _ if self.explain => query.run(&store, &view, |prepared| explain(&prepared, terminal))?,
            Some(path) => query.save(&store, &view, path, self.output.may_overwrite())?,
            None => {
                let mut sink = self.output.sink()?;
                query.write(&store, &view, &mut sink)?;
                sink.finish()?;
            }
        }
        Ok(Answer::Done)
    }

    fn query(&self) -> Result<Query> {
        let bbox = self.bbox.as_deref().map(str::parse::<Region>).transpose()?.map(|region| region.bounds());
        let file = self.input.as_deref().filter(|file| file.as_os_str() != "-");
        match (self.query.as_deref().filter(|&text| text != "-"), file) {
            (Some(text), _) if !text.contains(';') && Path::new(text).is_file() => {
                Err(Error::usage(format_args!("{text} is a file, not a query")).with_hint("put -i before it"))
            }
            (Some(text), _) => Query::parse(text, bbox),
            (None, Some(file)) => {
                let text = text_file::read(file, MOST_QUERY_BYTES as u64 >> 20)?;
                Query::parse(&text, bbox).map_err(|error| error.at(file.display()))
            }
            (None, None) => {
                let mut bytes = Vec::new();
                io::stdin().take(MOST_QUERY_BYTES as u64 + 1).read_to_end(&mut bytes)?;
                let text = String::from_utf8(bytes).map_err(|_| text_file::not_text(Path::new("standard input")))?;
                Query::parse(&text, bbox)
            }
        }
    }
}

fn explain(prepared: &Prepared<'_>, terminal: &Terminal) -> Result<()> {
    prepared.explain()?.iter().try_for_each(|step| {
        let fields = json!({
            "line": step.line,
            "column": step.column,
            "type": step.kind,
            "source": step.source,
            "found": step.found,
            "runs": step.runs,
        });
        terminal.result(&fields, step)
    })
}
