//! `osmtide completions`

use std::io::{self, Write};

use clap::CommandFactory;
use clap_complete::Shell;
use osmtide_model::Result;

use crate::cli::{Answer, Cli};

/// Print the script that completes osmtide's commands and options in a shell
#[derive(clap::Args)]
pub struct Arguments {
    /// The shell
    shell: Shell,
}

impl Arguments {
    pub fn run(self) -> Result<Answer> {
        // The generator panics where a write fails.
        let mut script = Vec::new();
        clap_complete::generate(self.shell, &mut Cli::command(), "osmtide", &mut script);
        io::stdout().write_all(&script)?;
        Ok(Answer::Done)
    }
}
