//! `osmtide delta`

use std::path::PathBuf;

use osmtide_delta::{Delta, Summary, Table, Verdict, verify};
use osmtide_model::Result;
use osmtide_service::followers::delta::DeltaArguments;
use osmtide_store::Store;

use crate::cli::Answer;
use crate::cli::terminal::{Terminal, counted};

/// Keep a Delta Lake table of a store's features or edits. Each run adds one version
#[derive(clap::Args)]
pub struct Arguments {
    /// The store
    store: PathBuf,
    #[command(flatten)]
    table: DeltaArguments,
    /// Compare the table with the store, by the options that it was built with, and change nothing
    #[arg(long)]
    verify: bool,
    /// Compare all features and mend them, even if the table is of another store or has other options
    #[arg(long, conflicts_with = "verify")]
    rebuild: bool,
}

impl Arguments {
    pub fn run(self, terminal: &Terminal) -> Result<Answer> {
        let store = Store::open(&self.store)?;
        if self.verify {
            let verdict = verify(&store, &self.table.output, &terminal.progress())?;
            terminal.result(&verdict, verdict_in_words(&verdict))?;
            return Ok(if verdict.equal { Answer::Done } else { Answer::No });
        }
        let delta = Delta { rebuild: self.rebuild, progress: terminal.progress(), ..self.table.delta()? };
        let summary = delta.sync(&store)?;
        if summary.rows == 0 && summary.rebuilt.is_some() {
            tracing::warn!("the table has no rows yet");
        }
        terminal.result(&summary, summary_in_words(&summary))?;
        Ok(Answer::Done)
    }
}

fn summary_in_words(summary: &Summary) -> String {
    let Summary { version, revision, .. } = summary;
    let work = match summary.committed {
        true => {
            format!("Wrote {} ({:.1} MB)", counted(summary.files_written, "file"), summary.bytes_written as f64 / 1e6)
        }
        false => "Up to date".to_owned(),
    };
    let rows = counted(summary.rows, "row");
    let files = counted(summary.files, "file");
    format!("{work}. Version {version} is at rev:{revision}, with {rows} in {files}.")
}

fn verdict_in_words(verdict: &Verdict) -> String {
    let Verdict { version, revision, missing, different, extra, .. } = verdict;
    let rows = counted(verdict.rows, "row");
    match (verdict.equal, verdict.table) {
        (true, Table::Features) => format!("Version {version} equals the store at rev:{revision}: {rows}."),
        (true, Table::Edits) => {
            format!("Version {version} has its files as they were written, up to rev:{revision}: {rows}.")
        }
        (false, _) => {
            let counts = format!("{missing} rows missing, {different} different, {extra} extra");
            let objects = verdict.examples.iter().map(|object| format!("\n  {object}"));
            let files = verdict.damaged.iter().map(|file| format!("\n  {file} is missing or damaged"));
            format!(
                "Version {version} differs from the store at rev:{revision}: {counts}{}",
                String::from_iter(files.chain(objects))
            )
        }
    }
}
