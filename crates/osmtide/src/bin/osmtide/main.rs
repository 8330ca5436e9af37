//! The command line. Each command parses, calls the library and prints; only this file decides the exit code.

mod arguments;
mod commands;
mod finding;
mod selection;
mod service_log;
mod several_sources;
mod source;
mod terminal;

use std::process::ExitCode;

use clap::Parser;
use osmtide_model::{Error, redact};

use crate::commands::Command;
use crate::terminal::{Terminal, TerminalOptions};

const EXIT_CODES: &str = "\
Exit codes:
  0  done
  1  done, and the answer is \"not yet\" or \"no\"
  2  bad usage, bad local input, or a local I/O error
  3  temporary: try again
  4  needs a person";

/// Keeps a copy of OpenStreetMap current from replication diffs
#[derive(Parser)]
#[command(name = "osmtide", version, after_help = EXIT_CODES, max_term_width = 100)]
struct Cli {
    #[command(subcommand)]
    command: Command,
    #[command(flatten)]
    terminal: TerminalOptions,
}

/// What a command that did its work has to say.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Answer {
    Done,
    /// "Not yet" or "no". Never an error, because scripts loop on it.
    No,
}

fn main() -> ExitCode {
    let cli = Cli::try_parse().unwrap_or_else(|error| exit_without_password(&error));
    let terminal = Terminal::new(cli.terminal);
    match cli.command.run(&terminal) {
        Ok(Answer::Done) => ExitCode::SUCCESS,
        Ok(Answer::No) => ExitCode::from(1),
        Err(error) => {
            terminal.report(&error);
            ExitCode::from(exit_code(&error))
        }
    }
}

fn exit_code(error: &Error) -> u8 {
    match error.kind() {
        kind if kind.is_temporary() => 3,
        kind if kind.needs_person() => 4,
        _ => 2,
    }
}

/// An address in the wrong place is quoted, password and all.
fn exit_without_password(error: &clap::Error) -> ! {
    let text = error.to_string();
    let clean = redact(&text);
    if clean == text || !error.use_stderr() {
        error.exit();
    }
    eprint!("{clean}");
    std::process::exit(error.exit_code())
}
