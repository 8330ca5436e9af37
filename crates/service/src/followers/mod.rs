//! The kinds of follower. The structs that are public are also the flags of the command that does the same by hand.
//!
//! **To add a kind**, write a file here with a struct of options and a function that makes a task of them, and name
//! that function in `KINDS` below. `reports` is the model. The keys of `Schedule` are read for you.

#![warn(clippy::disallowed_methods)]

use std::time::Duration;

use osmtide_model::{Error, Result};

use crate::arguments::{Table, duration, positive_duration};
use crate::task::Task;

pub mod delta;
mod exec;
pub mod postgis;
pub mod publish;
pub mod reports;
pub mod routing;
pub(crate) mod watch;

/// Each kind's name in `osmtide.toml`, and how its table is read.
const KINDS: &[(&str, Read)] = &[
    ("exec", |table| table.read(exec::task)),
    ("postgis", |table| table.read(postgis::task)),
    ("tiles", |table| table.read(reports::tiles)),
    ("adiff", |table| table.read(reports::adiffs)),
    ("publish", |table| table.read(publish::task)),
    ("routing", |table| table.read(routing::graph::task)),
    ("engine", |table| table.read(routing::engine::task)),
    ("watch", |table| table.read(watch::task)),
    ("delta", |table| table.read(delta::task)),
];

type Read = fn(&mut Table) -> Result<Task>;

/// The keys that all kinds share.
#[derive(Clone, Default, clap::Args)]
pub(crate) struct Schedule {
    #[arg(long)]
    pub(crate) kind: String,
    #[arg(long, value_parser = plain_name)]
    name: Option<String>,
    /// The shortest time from the start of one run to the next.
    #[arg(long, value_parser = duration)]
    pub(crate) interval: Option<Duration>,
    /// How long after a run the next one comes even without a commit.
    #[arg(long, value_parser = positive_duration)]
    pub(crate) recheck: Option<Duration>,
    /// The follower that this one never passes.
    #[arg(long)]
    pub(crate) after: Option<String>,
}

impl Schedule {
    pub(crate) fn name(&self) -> &str {
        self.name.as_deref().unwrap_or(&self.kind)
    }
}

/// Reads one `[[follower]]` table.
pub(crate) fn read(table: &mut Table) -> Result<(Schedule, Task)> {
    let schedule: Schedule = table.arguments()?;
    let Some((_, read_task)) = KINDS.iter().find(|(kind, _)| *kind == schedule.kind) else {
        let kinds = Vec::from_iter(KINDS.iter().map(|(kind, _)| *kind)).join(", ");
        let mistake = table.mistake("kind", format_args!("there is no kind of follower named {:?}", schedule.kind));
        return Err(mistake.with_hint(format_args!("the kinds are {kinds}")));
    };
    Ok((schedule, read_task(table)?))
}

/// The follower of `--exec`: a shell command that runs in `folder` after commits.
pub(crate) fn exec(command: String, folder: &std::path::Path) -> Result<(Schedule, Task)> {
    let schedule = Schedule { kind: "exec".to_owned(), ..Schedule::default() };
    Ok((schedule, exec::task(exec::Arguments::of(command), folder)?))
}

/// A name becomes part of file names, URLs and labels.
fn plain_name(text: &str) -> Result<String> {
    let is_plain = text.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_".contains(&byte));
    if !is_plain || !(1..=64).contains(&text.len()) {
        return Err(Error::usage("a name has 1 to 64 letters, digits, hyphens and underscores"));
    }
    Ok(text.to_owned())
}
