//! `osmtide edits`

use std::path::PathBuf;

use osmtide_edits::table::{EditWriter, Format};
use osmtide_edits::{Choice, Edit, edits_of_history, edits_of_store};
use osmtide_history::History;
use osmtide_model::{Error, Result, Timestamp};
use osmtide_store::{Point, Step, Store};

use crate::Answer;
use crate::arguments::{InputArguments, SinkArguments};
use crate::selection::{EditArguments, warn_of_empty_result};
use crate::terminal::Terminal;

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
        let is_store = Store::is_store(&self.source);
        let choice = match is_store {
            true => self.selection.choice(None, None)?,
            false => self.selection.choice(time_of(self.since)?, time_of(self.until)?)?,
        };
        let rows = writer.write_all(|each| match is_store {
            true => self.read_store(&choice, each),
            false => self.read_history(&choice, terminal, each),
        })?;
        if rows == 0 {
            warn_of_empty_result(&choice.filter);
        }
        Ok(Answer::Done)
    }

    fn read_store(&self, choice: &Choice, each: impl FnMut(Vec<Edit>) -> Result<()>) -> Result<()> {
        let store = Store::open(&self.source)?;
        let Some(since) = self.since else {
            let hint = format!("--since rev:{} gives all that it retains", store.oldest()?.revision);
            return Err(Error::usage("the edits of a store need --since").with_hint(hint));
        };
        let (old, new) = (store.view(store.resolve(since)?)?, store.latest()?);
        let until = self.until.map(|until| store.resolve(until)).transpose()?;
        if until.is_some_and(|until| until < old.revision()) {
            return Err(Error::usage("--until is before --since"));
        }
        edits_of_store(&store, &Step::between(&old, &new)?, until, choice, each)
    }

    fn read_history(
        &self,
        choice: &Choice,
        terminal: &Terminal,
        each: impl FnMut(Vec<Edit>) -> Result<()>,
    ) -> Result<()> {
        let history = History::open(&self.input.input(&self.source)?, &terminal.progress())?;
        choice.warn_if_before_start(&history);
        let start = history.header().history_start;
        edits_of_history(history.dated(), start, choice, each)
    }
}

fn time_of(point: Option<Point>) -> Result<Option<Timestamp>> {
    match point {
        None => Ok(None),
        Some(Point::Time(time)) => Ok(Some(time)),
        Some(other) => Err(Error::usage(format_args!("{other} is no time, and a history has only times"))
            .with_hint("write a date, like 2017-01-01")),
    }
}
