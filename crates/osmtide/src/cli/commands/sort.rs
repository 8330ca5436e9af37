//! `osmtide sort`

use std::path::PathBuf;

use osmtide_changes::sort;
use osmtide_model::Result;

use crate::cli::Answer;
use crate::cli::arguments::{InputArguments, OutputArguments, SortArguments};
use crate::cli::terminal::Terminal;

/// Sort OSM files of any size by type, id and version, into one
#[derive(clap::Args)]
pub struct Arguments {
    /// The files to read, or - for standard input
    #[arg(required = true, value_name = "FILE")]
    files: Vec<PathBuf>,
    /// Keep each version of an object once
    #[arg(short, long)]
    unique: bool,
    /// Accepted for osmium's sake: memory is bounded with either
    #[arg(short, long, value_parser = ["simple", "multipass"])]
    strategy: Option<String>,
    #[command(flatten)]
    input: InputArguments,
    #[command(flatten)]
    output: OutputArguments,
    #[command(flatten)]
    sort: SortArguments,
}

impl Arguments {
    pub fn run(self, terminal: &Terminal) -> Result<Answer> {
        let inputs = self.input.inputs(&self.files)?;
        let options = self.sort.options(terminal);
        self.output.write(terminal, |target| sort(&inputs, target, self.unique, &options))
    }
}
