//! `osmtide merge`

use std::path::PathBuf;

use osmtide_export::{merge, merged_header};
use osmtide_formats::{Content, Writer};
use osmtide_model::merge::Keep;
use osmtide_model::{Progress, Result};
use osmtide_store::Store;

use crate::cli::Answer;
use crate::cli::arguments::{OutputArguments, refuse_second_stdin, refuse_source};
use crate::cli::source::{SourceArguments, as_history};
use crate::cli::terminal::Terminal;

/// Join sorted OSM files or stores into one file, with each object once
#[derive(clap::Args)]
pub struct Arguments {
    /// Sorted OSM files, stores, or - for standard input
    #[arg(required = true, value_name = "SOURCE")]
    sources: Vec<PathBuf>,
    /// Keep every version, not only the newest. That is the default if an input or the output is a history
    #[arg(short = 'H', long)]
    with_history: bool,
    #[command(flatten)]
    reading: SourceArguments,
    #[command(flatten)]
    output: OutputArguments,
}

impl Arguments {
    pub fn run(self, terminal: &Terminal) -> Result<Answer> {
        refuse_second_stdin(&self.sources)?;
        let output = self.output.output()?;
        for store in self.sources.iter().filter(|path| Store::is_store(path)) {
            refuse_source(output.path.as_deref(), store)?;
        }
        let named = self.sources.iter().map(|path| self.reading.name(path)).collect::<Result<Vec<_>>>()?;
        // The inputs are read side by side, so one of them can speak for all.
        let progress = [terminal.progress()].into_iter().chain(std::iter::repeat(Progress::default()));
        let inputs = named.iter().zip(progress).map(|(named, progress)| named.stream(&progress));
        let inputs = inputs.collect::<Result<Vec<_>>>()?;

        let mut header = merged_header(&inputs);
        if self.with_history {
            header = as_history(header, &output);
        }
        let is_snapshot = output.format.content.unwrap_or(header.content) == Content::Snapshot;
        let keep = if is_snapshot && !self.with_history { Keep::Current } else { Keep::History };
        let mut writer = Writer::create(&output, &self.output.header(header, inputs[0].header())?)?;
        let joined = merge(inputs, keep, &mut writer)?;
        writer.finish()?;

        if joined.written == 0 {
            tracing::warn!("the result is empty: no input has an object");
        }
        if terminal.json && output.path.is_some() {
            terminal.result(&joined, "")?;
        }
        Ok(Answer::Done)
    }
}
