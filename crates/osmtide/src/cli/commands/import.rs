//! `osmtide import`

use std::path::PathBuf;

use osmtide_model::{Error, Result};
use osmtide_service::arguments::RequestArguments;

use crate::cli::Answer;
use crate::cli::terminal::{Terminal, counted, or_unknown};
use crate::import::EXAMPLE;
use crate::{Import, Retention};

/// Make a store from one OSM file or several
#[derive(clap::Args)]
#[command(override_usage = "osmtide import [OPTIONS] <FILE>... <STORE>")]
pub struct Arguments {
    /// A snapshot in any order, as PBF, XML, OPL or o5m; a URL; or - for standard input. Several become the store's
    /// sources. The last is the store to make, like town.tide
    // One list, since clap allows no option between a list and a further argument.
    #[arg(value_name = "FILE", required = true)]
    paths: Vec<PathBuf>,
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
        let Some((store, files @ [_, ..])) = self.paths.split_last() else {
            return Err(Error::usage("the store is missing").with_hint(EXAMPLE));
        };
        let mut import =
            Import::of_several(files).overwrite(self.overwrite).retain(self.retain).progress(terminal.progress());
        import.options.format = self.input_format;
        import.requests = self.request.options();
        let imported = import.run_for_counts(store)?;
        let text = format!(
            "Imported {}, {} and {} into {} ({:.1} MB). Its sequence is {}, its time {}.",
            counted(imported.counts.nodes, "node"),
            counted(imported.counts.ways, "way"),
            counted(imported.counts.relations, "relation"),
            store.display(),
            imported.bytes as f64 / 1e6,
            or_unknown(imported.claim.sequence),
            or_unknown(imported.claim.timestamp),
        );
        terminal.result(&imported, text)?;
        Ok(Answer::Done)
    }
}
