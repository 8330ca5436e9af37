//! `osmtide manual`

use std::path::PathBuf;

use osmtide_model::{Error, Result};
use serde_json::json;

use crate::cli::terminal::Terminal;
use crate::cli::{Answer, Cli};

/// Write a manual page for each command
#[derive(clap::Args)]
pub struct Arguments {
    /// The folder for the pages, such as /usr/local/share/man/man1. Older ones are replaced
    #[arg(short, long, value_name = "DIR")]
    output: PathBuf,
}

impl Arguments {
    pub fn run(self, terminal: &Terminal) -> Result<Answer> {
        std::fs::create_dir_all(&self.output)
            .and_then(|()| clap_mangen::generate_to(Cli::with_examples(), &self.output))
            .map_err(|error| Error::io("write in", &self.output, error))?;
        let folder = self.output.display().to_string();
        terminal.result(&json!({ "folder": folder }), format_args!("Wrote the manual pages to {folder}."))?;
        Ok(Answer::Done)
    }
}
