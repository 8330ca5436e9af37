//! The command line. Each command parses, calls the library and prints; only this file decides the exit code.

mod arguments;
mod commands;
mod examples;
mod finding;
mod selection;
mod service_log;
mod several_sources;
mod source;
mod terminal;

use std::ffi::OsString;
use std::io;
use std::path::PathBuf;
use std::sync::OnceLock;

use clap::{CommandFactory, FromArgMatches, Parser};
use osmtide_model::{Error, redact};

use crate::cli::commands::Command;
use crate::cli::terminal::{Terminal, TerminalOptions};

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

impl Cli {
    fn with_examples() -> clap::Command {
        examples::with_examples(Self::command(), "")
    }
}

/// What a command that did its work has to say.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Answer {
    Done,
    /// "Not yet" or "no". Never an error, because scripts loop on it.
    No,
}

/// The words that start this program again, where that is not its executable.
static LAUNCHER: OnceLock<Vec<PathBuf>> = OnceLock::new();

/// Runs the `osmtide` command, and gives its exit code. It takes over the process's signals and logs.
///
/// `arguments` start with the program's name. A host, such as Python, gives in `launcher` the words that start the
/// command, which `osmtide systemd` writes into its units.
pub fn run_command(arguments: impl IntoIterator<Item = OsString>, launcher: Option<Vec<PathBuf>>) -> u8 {
    if let Some(launcher) = launcher {
        LAUNCHER.get_or_init(|| launcher);
    }
    keep_freed_memory();
    let matches = Cli::with_examples().try_get_matches_from(arguments);
    let cli = matches
        .and_then(|matches| Cli::from_arg_matches(&matches))
        .unwrap_or_else(|error| exit_without_password(&error));
    let terminal = Terminal::new(cli.terminal);
    match cli.command.run(&terminal) {
        Ok(Answer::Done) => 0,
        Ok(Answer::No) => 1,
        Err(error) => {
            terminal.report(&error);
            exit_code(&error)
        }
    }
}

/// Spares each block of a file the page faults of fresh memory, which take up to a sixth of a command's time.
///
/// glibc gives freed memory back at once, until it has seen a large block go. From then on each thread keeps up to twice
/// as much. See `M_MMAP_THRESHOLD` in mallopt(3).
fn keep_freed_memory() {
    drop(std::hint::black_box(Vec::<u8>::with_capacity(4 << 20)));
}

fn launcher() -> io::Result<Vec<PathBuf>> {
    LAUNCHER.get().cloned().map_or_else(|| Ok(vec![std::env::current_exe()?]), Ok)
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
