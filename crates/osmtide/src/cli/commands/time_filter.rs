//! `osmtide time-filter`

use std::path::PathBuf;
use std::time::SystemTime;

use osmtide_formats::Writer;
use osmtide_history::{History, Period};
use osmtide_model::{Result, Timestamp};

use crate::cli::Answer;
use crate::cli::arguments::{InputArguments, OutputArguments};
use crate::cli::terminal::Terminal;

/// Take the snapshot at an instant, or the versions of a range of time, from a history file
#[derive(clap::Args)]
pub struct Arguments {
    /// The history file, or - for standard input
    history: PathBuf,
    /// The instant, or the start of the range. The default is now
    #[arg(value_name = "TIME|FROM")]
    from: Option<Timestamp>,
    /// The end of the range, which is not part of it
    to: Option<Timestamp>,
    #[command(flatten)]
    input: InputArguments,
    #[command(flatten)]
    output: OutputArguments,
}

impl Arguments {
    pub fn run(self, terminal: &Terminal) -> Result<Answer> {
        let period = match self.from {
            Some(from) => Period::between(from, self.to.unwrap_or(from))?,
            None => Period::Now(SystemTime::now().into()),
        };
        let output = self.output.output()?;
        let history = History::open(&self.input.input(&self.history)?, &terminal.progress())?;
        let header = self.output.header(period.header(history.header()), history.header())?;
        if history.write_periods(vec![(period, Writer::create(&output, &header)?)])? == [0] {
            tracing::warn!("the result is empty: no object existed at that time");
        }
        Ok(Answer::Done)
    }
}
