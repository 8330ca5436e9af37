//! `osmtide apply-changes`

use std::path::PathBuf;

use osmtide_changes::{ApplyOptions, apply_changes};
use osmtide_formats::Input;
use osmtide_model::{Error, Result};

use crate::cli::Answer;
use crate::cli::arguments::{InputArguments, OutputArguments, refuse_second_stdin};
use crate::cli::terminal::Terminal;

/// Apply change files to a snapshot or a history
#[derive(clap::Args)]
pub struct Arguments {
    /// A sorted OSM file, or - for standard input
    base: PathBuf,
    /// The change files, oldest first
    #[arg(required = true, value_name = "CHANGE")]
    changes: Vec<PathBuf>,
    /// BASE is a history: keep every version once. A PBF's header and the name .osh say so too
    #[arg(short = 'H', long)]
    with_history: bool,
    /// Replace versions in a history outright, whatever their timestamps
    #[arg(long)]
    redact: bool,
    /// The format of the change files, where their names do not tell
    #[arg(long, value_name = "FORMAT")]
    change_file_format: Option<String>,
    /// osmium's option, which is refused
    #[arg(long, hide = true)]
    locations_on_ways: bool,
    #[command(flatten)]
    input: InputArguments,
    #[command(flatten)]
    output: OutputArguments,
}

impl Arguments {
    pub fn run(self, terminal: &Terminal) -> Result<Answer> {
        if self.locations_on_ways {
            return Err(Error::usage("locations on ways (LocationsOnWays) cannot be kept current")
                .with_hint("apply the changes to a copy without them, which `osmtide cat` writes"));
        }
        refuse_second_stdin(self.changes.iter().chain([&self.base]))?;
        let change =
            |path: &PathBuf| Input::with_flag(path, self.change_file_format.as_deref(), "--change-file-format");
        let base = self.input.input(&self.base)?;
        let changes = self.changes.iter().map(change).collect::<Result<Vec<_>>>()?;
        let options =
            ApplyOptions { with_history: self.with_history, redact: self.redact, progress: terminal.progress() };
        self.output.write(terminal, |target| apply_changes(&base, &changes, target, &options))
    }
}
