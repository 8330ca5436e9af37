//! `osmtide edits`

use std::path::PathBuf;

use osmtide_edits::table::{EditWriter, Format};
use osmtide_model::Result;
use osmtide_store::Point;

use crate::cli::Answer;
use crate::cli::arguments::{InputArguments, SinkArguments};
use crate::cli::selection::{EditArguments, warn_of_empty_result};
use crate::cli::terminal::Terminal;

/// Write a table with a row for each edit, with its geometry and its author, from a history file or a store
#[derive(clap::Args)]
pub struct Arguments {
    /// The history file or the store, or - for a history on standard input
    source: PathBuf,
    /// Start after this time. A store needs it, and also takes rev:N or a sequence
    #[arg(long, value_name = "POINT")]
    since: Option<Point>,
    /// Go up to and including this point
    #[arg(long, value_name = "POINT")]
    until: Option<Point>,
    /// The format of the output, where its name does not tell: parquet, jsonl or csv
    #[arg(short = 'f', long, value_name = "FORMAT")]
    output_format: Option<Format>,
    #[command(flatten)]
    output: SinkArguments,
    #[command(flatten)]
    input: InputArguments,
    #[command(flatten)]
    selection: EditArguments,
}

impl Arguments {
    pub fn run(self, terminal: &Terminal) -> Result<Answer> {
        self.output.refuse_source(&self.source)?;
        let format = self.output_format.map_or_else(|| Format::of_path(self.output.path()), Ok)?;
        let writer = EditWriter::new(self.output.sink()?, format)?;
        let choice = self.selection.choice(None, None)?;
        let edits = crate::Edits {
            choice: choice.clone(),
            since: self.since,
            until: self.until,
            format: self.input.format().map(String::from),
            progress: terminal.progress(),
        };
        let rows = writer.write_all(|each| edits.run(&self.source, each))?;
        if rows == 0 {
            warn_of_empty_result(&choice.filter);
        }
        Ok(Answer::Done)
    }
}
