//! `osmtide snapshots`

use std::path::PathBuf;

use osmtide_history::snapshots::{CalendarInterval, Folder};
use osmtide_model::{Result, Timestamp};

use crate::cli::Answer;
use crate::cli::arguments::{HeaderArguments, InputArguments};
use crate::cli::terminal::{Terminal, counted};

/// Take the snapshots at many instants from a history file, in one pass
#[derive(clap::Args)]
pub struct Arguments {
    /// The history file, or - for standard input
    history: PathBuf,
    /// The instants
    #[arg(long, value_name = "TIME", num_args = 1.., required_unless_present = "every")]
    #[arg(conflicts_with_all = ["every", "from", "until"])]
    at: Vec<Timestamp>,
    /// The step from one instant to the next, like 1y, 3mo, 2w, 7d or 12h
    #[arg(long, value_name = "STEP", requires_all = ["from", "until"])]
    every: Option<CalendarInterval>,
    /// The first instant
    #[arg(long, value_name = "TIME")]
    from: Option<Timestamp>,
    /// The last instant, if a step lands on it
    #[arg(long, value_name = "TIME")]
    until: Option<Timestamp>,
    /// The folder for the snapshots, which are named like 2020-01-01T000000Z.osm.pbf
    #[arg(short, long, value_name = "DIR")]
    output: PathBuf,
    /// Their format, and options as in pbf,add_metadata=false
    #[arg(short = 'f', long, value_name = "FORMAT", default_value = "pbf")]
    output_format: String,
    /// Replace snapshots that exist
    #[arg(short = 'O', long)]
    overwrite: bool,
    #[command(flatten)]
    header: HeaderArguments,
    #[command(flatten)]
    input: InputArguments,
}

impl Arguments {
    pub fn run(self, terminal: &Terminal) -> Result<Answer> {
        let instants = match (self.every, self.from, self.until) {
            (Some(step), Some(from), Some(until)) => step.instants(from, until)?,
            _ => self.at,
        };
        let folder = Folder { path: &self.output, format: &self.output_format, overwrite: self.overwrite };
        let header = |header, history: &_| self.header.apply(header, history);
        for written in folder.write(&self.input.input(&self.history)?, instants, header, &terminal.progress())? {
            terminal.result(&written, format_args!("{}: {}", written.file, counted(written.objects, "object")))?;
        }
        Ok(Answer::Done)
    }
}
