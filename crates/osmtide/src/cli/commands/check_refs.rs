//! `osmtide check-refs`

use std::io::{self, BufWriter, Write};
use std::path::PathBuf;

use osmtide_export::{CheckedReferences, check_references};
use osmtide_model::{ByType, Result};
use serde_json::json;

use crate::cli::Answer;
use crate::cli::source::SourceArguments;
use crate::cli::terminal::Terminal;

/// Check that the nodes of all ways are there. Exits 1 if not
#[derive(clap::Args)]
pub struct Arguments {
    /// A store, a sorted OSM file, or - for standard input
    #[arg(default_value = "-")]
    source: PathBuf,
    /// Check the members of relations too
    #[arg(short = 'r', long)]
    check_relations: bool,
    /// Print each missing object, and what refers to it
    #[arg(short = 'i', long)]
    show_ids: bool,
    #[command(flatten)]
    reading: SourceArguments,
}

impl Arguments {
    pub fn run(self, terminal: &Terminal) -> Result<Answer> {
        let named = self.reading.name(&self.source)?;
        let mut out = BufWriter::new(io::stdout());
        let checked =
            check_references(named.stream(&terminal.progress())?, self.check_relations, |missing, parent| {
                match (self.show_ids, terminal.json) {
                    (false, _) => {}
                    (true, false) => writeln!(out, "{missing} in {parent}")?,
                    (true, true) => writeln!(out, "{}", json!({"missing": missing, "in": parent}))?,
                }
                Ok(())
            })?;
        out.flush()?;
        if terminal.json {
            terminal.result(&checked, "")?;
        } else {
            // As in osmium, standard output has only the ids, and scripts may look for these very lines.
            terminal.remark(summary(&checked))?;
        }
        Ok(if checked.is_complete() { Answer::Done } else { Answer::No })
    }
}

fn summary(checked: &CheckedReferences) -> String {
    let ByType { nodes, ways, relations } = checked.objects;
    let counts = format!("There are {nodes} nodes, {ways} ways, and {relations} relations in this file.");
    let in_ways = checked.missing_in_ways;
    let Some(ByType { nodes, ways, relations }) = checked.missing_in_relations else {
        return format!("{counts}\nNodes in ways missing: {in_ways}");
    };
    format!(
        "{counts}\n\
         Nodes     in ways      missing: {in_ways}\n\
         Nodes     in relations missing: {nodes}\n\
         Ways      in relations missing: {ways}\n\
         Relations in relations missing: {relations}"
    )
}
