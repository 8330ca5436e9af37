//! `osmtide manual`

use std::path::{Path, PathBuf};
use std::{fs, io};

use clap::{Command, CommandFactory};
use clap_mangen::Man;
use osmtide_model::{Error, Result};
use serde_json::json;

use crate::cli::examples::{examples_for, words_of};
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
        let mut program = Cli::command().disable_help_subcommand(true);
        program.build();
        fs::create_dir_all(&self.output)
            .and_then(|()| write_pages(&program, "", &self.output))
            .map_err(|error| Error::io("write in", &self.output, error))?;
        let folder = self.output.display().to_string();
        terminal.result(&json!({ "folder": folder }), format_args!("Wrote the manual pages to {folder}."))?;
        Ok(Answer::Done)
    }
}

/// Writes the page of a command, which `words` lead to, and those of all below it.
fn write_pages(command: &Command, words: &str, folder: &Path) -> io::Result<()> {
    let page = Man::new(command.clone()).source(concat!("osmtide ", env!("CARGO_PKG_VERSION")));
    let mut roff = Vec::new();
    page.render(&mut roff)?;
    let examples = examples_for(command, words).replace('\\', r"\e").replace('-', r"\-").replace('\'', r"\(aq");
    roff.extend(format!(".SH EXAMPLES\n.nf\n{examples}\n.fi\n").bytes());
    fs::write(folder.join(page.get_filename()), roff)?;
    let mut shown = command.get_subcommands().filter(|inner| !inner.is_hide_set());
    shown.try_for_each(|inner| write_pages(inner, &words_of(inner, words), folder))
}
