//! `osmtide tags-filter`

use std::path::PathBuf;

use osmtide_export::{References, Removals, Selection, why_empty};
use osmtide_formats::text_file;
use osmtide_model::{Result, TagFilter};

use crate::cli::Answer;
use crate::cli::arguments::OutputArguments;
use crate::cli::source::{SourceArguments, check_output};
use crate::cli::terminal::Terminal;

/// Write the objects that match a filter, with all that they refer to
#[derive(clap::Args)]
pub struct Arguments {
    /// A store, an OSM file, or - for standard input
    source: PathBuf,
    /// Keep what matches one of these: w/highway=primary,secondary n/amenity
    #[arg(value_name = "EXPR", required_unless_present = "expressions")]
    filter: Vec<String>,
    /// Read expressions from this file, one on each line. A # starts a comment
    #[arg(short, long, value_name = "FILE")]
    expressions: Vec<PathBuf>,
    /// Keep what matches none of them
    #[arg(short, long)]
    invert_match: bool,
    /// Leave out the nodes and members that the kept objects refer to
    #[arg(short = 'R', long)]
    omit_referenced: bool,
    /// Remove the tags of objects that are kept only because others refer to them
    #[arg(short = 't', long)]
    remove_tags: bool,
    #[command(flatten)]
    reading: SourceArguments,
    #[command(flatten)]
    output: OutputArguments,
}

impl Arguments {
    pub fn run(self, terminal: &Terminal) -> Result<Answer> {
        let filter = self.filter()?;
        let output = self.output.output()?;
        check_output(&output, &self.source)?;
        let opened = self.reading.open(&self.source, false, &terminal.progress())?;

        let references = if self.omit_referenced { References::Omit } else { References::Follow };
        let selection = if self.invert_match {
            Selection::all().not_matching(opened.source(), &filter, references)?
        } else {
            Selection::all().matching(opened.source(), &filter, references)?
        };
        let edits = Removals { bare_references: self.remove_tags, ..Removals::default() };
        let objects = opened.write(&selection, edits, (&output, &self.output), terminal)?;

        if objects.total() == 0 && self.invert_match && !opened.source().is_empty() {
            tracing::warn!("the result is empty: every object matches the filter, and -i keeps only the others");
        } else if objects.total() == 0 {
            tracing::warn!("the result is empty: {}", why_empty(opened.source(), None, Some(&filter))?);
        }
        Ok(Answer::Done)
    }

    fn filter(&self) -> Result<TagFilter> {
        let mut expressions = self.filter.clone();
        for path in &self.expressions {
            let text = text_file::read(path, 16)?;
            let lines = text.split(['\n', '\r']).map(|line| line.split('#').next().unwrap_or_default().trim());
            expressions.extend(lines.filter(|line| !line.is_empty()).map(str::to_owned));
        }
        TagFilter::new(expressions)
    }
}
