//! `osmtide publish`

use std::path::PathBuf;

use osmtide_model::{Error, ErrorKind, Result};
use osmtide_publish::{Cadence, Options, Published, publish};
use osmtide_service::followers::publish::PublishArguments;
use osmtide_store::Store;

use crate::cli::Answer;
use crate::cli::terminal::{Terminal, counted, one_line};

/// Keep an exact extract of a store, with a replication stream of its own
#[derive(clap::Args)]
pub struct Arguments {
    /// The store
    store: PathBuf,
    /// Write a new base and remove the old diffs. Clients have to download the extract again
    #[arg(long)]
    restart: bool,
    #[command(flatten)]
    publish: PublishArguments,
}

impl Arguments {
    pub fn run(self, terminal: &Terminal) -> Result<Answer> {
        let targets = self.publish.targets()?;
        let store = Store::open(&self.store)?;
        let options = Options { restart: self.restart, progress: terminal.progress(), ..self.publish.options() };
        let mut errors = Vec::new();
        for outcome in publish(&store, &targets, &options) {
            match outcome {
                Ok(published) => {
                    terminal.result(&published, summary(&published, options.cadence))?;
                    errors.extend(published.waiting.then(|| waiting(&published)));
                }
                Err(error) => errors.push(error),
            }
        }
        // The gravest comes last, and decides the exit code.
        errors.sort_by_key(|error| (error.kind().needs_person(), !error.kind().is_temporary()));
        let gravest = errors.pop();
        errors.iter().for_each(|error| terminal.report(error));
        gravest.map_or(Ok(Answer::Done), Err)
    }
}

fn summary(published: &Published, cadence: Cadence) -> String {
    let Published { folder, sequence, timestamp, diffs, changes, .. } = published;
    let work = match (published.base, *diffs) {
        (true, _) => "wrote a base".to_owned(),
        (false, 0) if cadence != Cadence::Revision => format!("no {cadence} diff is due"),
        (false, 0) => "nothing to publish".to_owned(),
        (false, _) => format!("published {} with {}", counted(*diffs, "diff"), counted(*changes, "change")),
    };
    one_line(&format!("{}: {work}; at sequence {sequence} ({timestamp})", folder.display()))
}

fn waiting(Published { folder, sequence, .. }: &Published) -> Error {
    let message =
        format!("{}: waiting, because the store is behind the published sequence {sequence}", folder.display());
    Error::new(ErrorKind::StreamBehind, message).with_hint("update the store, and publish again")
}
