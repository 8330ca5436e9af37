//! `osmtide versions`

use std::path::PathBuf;

use osmtide_edits::questions::write_versions;
use osmtide_formats::Sink;
use osmtide_history::History;
use osmtide_history::table::TableFormat;
use osmtide_model::Result;

use crate::cli::Answer;
use crate::cli::arguments::InputArguments;
use crate::cli::selection::{VersionArguments, warn_of_empty_result};
use crate::cli::terminal::Terminal;

/// Write a table with a row for each version in a history file, as Parquet or CSV
#[derive(clap::Args)]
pub struct Arguments {
    /// The history file, or - for standard input
    history: PathBuf,
    /// The .parquet or .csv file to write, or - for standard output (the default)
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// The format of the output, where its name does not tell: parquet or csv
    #[arg(short = 'f', long, value_name = "FORMAT")]
    output_format: Option<TableFormat>,
    /// Replace the output if it exists
    #[arg(short = 'O', long)]
    overwrite: bool,
    #[command(flatten)]
    input: InputArguments,
    #[command(flatten)]
    selection: VersionArguments,
}

impl Arguments {
    pub fn run(self, terminal: &Terminal) -> Result<Answer> {
        let output = self.output.as_deref();
        let format = self.output_format.map_or_else(|| TableFormat::of_path(output), Ok)?;
        let history = History::open(&self.input.input(&self.history)?, &terminal.progress())?;
        let choice = self.selection.choice()?;
        choice.warn_if_before_start(&history);
        if write_versions(history, &choice, format, Sink::create(output, self.overwrite)?)? == 0 {
            warn_of_empty_result(&choice.filter);
        }
        Ok(Answer::Done)
    }
}
