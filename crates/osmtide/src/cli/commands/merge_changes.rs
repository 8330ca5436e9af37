//! `osmtide merge-changes`

use std::path::PathBuf;

use osmtide_changes::merge_changes;
use osmtide_model::Result;

use crate::cli::Answer;
use crate::cli::arguments::{InputArguments, OutputArguments, SortArguments};
use crate::cli::terminal::Terminal;

/// Merge change files into one, or a base and its diffs into a history
#[derive(clap::Args)]
pub struct Arguments {
    /// The files, oldest first, or - for standard input
    #[arg(required = true, value_name = "CHANGE")]
    changes: Vec<PathBuf>,
    /// Keep only the last record of each object
    #[arg(short, long)]
    simplify: bool,
    #[command(flatten)]
    input: InputArguments,
    #[command(flatten)]
    output: OutputArguments,
    #[command(flatten)]
    sort: SortArguments,
}

impl Arguments {
    pub fn run(self, terminal: &Terminal) -> Result<Answer> {
        let inputs = self.input.inputs(&self.changes)?;
        let options = self.sort.options(terminal);
        self.output.write(terminal, |target| merge_changes(&inputs, target, self.simplify, &options))
    }
}
