//! `osmtide import`

use std::path::PathBuf;

use osmtide_formats::Format;
use osmtide_model::{Error, Result};
use osmtide_service::arguments::RequestArguments;
use osmtide_sources::{Founding, Snapshot};
use osmtide_store::{ImportOptions, Retention};

use crate::Answer;
use crate::terminal::{Terminal, counted, or_unknown};

/// Make a store from one OSM file or several
#[derive(clap::Args)]
pub struct Arguments {
    /// A snapshot in any order, as PBF, XML, OPL or o5m; a URL; or - for standard input. Several become its sources
    #[arg(value_name = "FILE", required = true)]
    files: Vec<PathBuf>,
    /// The store to make, like town.tide
    store: PathBuf,
    /// The format of FILE, where its name does not tell: pbf, osm or opl; text may add .gz or .bz2
    #[arg(short = 'F', long, value_name = "FORMAT")]
    input_format: Option<String>,
    /// Replace STORE if it exists
    #[arg(short = 'O', long)]
    overwrite: bool,
    /// How long past revisions stay readable
    #[arg(long, value_name = "DURATION|forever", default_value = "7d")]
    retain: Retention,
    #[command(flatten)]
    request: RequestArguments,
}

impl Arguments {
    pub fn run(self, terminal: &Terminal) -> Result<Answer> {
        if Format::of_path(&self.store).is_some() {
            return Err(Error::usage(format_args!("{} is named like an OSM file, not a store", self.store.display()))
                .with_hint("give the file first and then the store, as in `osmtide import town.osm.pbf town.tide`"));
        }
        let options = ImportOptions {
            format: self.input_format,
            overwrite: self.overwrite,
            retention: self.retain,
            progress: terminal.progress(),
            ..ImportOptions::default()
        };
        let snapshots = self.files.iter().map(|file| Snapshot::given(file, &self.request.options()));
        let imported = Founding::plan(&self.store, snapshots.collect::<Result<_>>()?)?.run(&options)?;
        let text = format!(
            "Imported {}, {} and {} into {} ({:.1} MB). Its sequence is {}, its time {}.",
            counted(imported.counts.nodes, "node"),
            counted(imported.counts.ways, "way"),
            counted(imported.counts.relations, "relation"),
            self.store.display(),
            imported.bytes as f64 / 1e6,
            or_unknown(imported.claim.sequence),
            or_unknown(imported.claim.timestamp),
        );
        terminal.result(&imported, text)?;
        Ok(Answer::Done)
    }
}
