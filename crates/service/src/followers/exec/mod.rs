//! The follower `exec`: a command that is told of every change at least once.

mod feed;
mod reported;

use std::path::{Path, PathBuf};

use osmtide_model::Result;
use osmtide_store::Store;

use self::feed::{Feed, ListFormat};
use self::reported::Reported;
use crate::arguments::Checked;
use crate::task::{CommandArguments, Done, Exclusive, Public, Shell, Task, Turn};

#[derive(clap::Args)]
pub(super) struct Arguments {
    #[command(flatten)]
    command: CommandArguments,
    /// The form of the change list.
    #[arg(long, default_value = "json")]
    changes: ListFormat,
    /// A folder to serve, without a listing.
    #[arg(long)]
    serve: Option<PathBuf>,
}

impl Arguments {
    pub(super) fn of(command: String) -> Self {
        Self { command: CommandArguments::of(command), changes: ListFormat::Json, serve: None }
    }
}

pub(super) fn task(Arguments { command, changes, serve }: Arguments, folder: &Path) -> Checked<Task> {
    let shell = command.shell(folder)?;
    Ok(Task {
        run: Box::new(move |turn| run(&shell, changes, turn)),
        prepare: Box::new(prepare),
        needs_store: false,
        runs_command: true,
        writes: command.writes.into_iter().chain(serve.clone()).collect(),
        public: serve.map(|folder| Public { folder, is_listed: false, endings: None }),
    })
}

/// A new follower starts where the replica stands. That must be durable before the first commit is.
fn prepare(turn: &Turn) -> Result<()> {
    turn.cursor_file::<Reported>().remove_leftovers()?;
    match turn.cursor_file::<Reported>().load()? {
        Some(_) => Ok(()),
        None if Store::is_store(turn.replica()) => {
            turn.cursor_file().save(&Reported::of_view(&turn.store()?.latest()?, None))
        }
        None => turn.cursor_file().save(&Reported::of_position(turn.claim())),
    }
}

fn run(shell: &Shell, format: ListFormat, turn: &Turn) -> Result<Done> {
    let reported = turn.cursor_file::<Reported>().load()?;
    if Store::is_store(turn.replica()) {
        return Feed { format, shell, turn, reported }.report();
    }
    let position = turn.claim();
    if position.state().is_some() && reported.is_none_or(|reported| reported.position != position) {
        shell.run(turn, &Exclusive::take(turn)?, &position, [])?;
        turn.cursor_file().save(&Reported::of_position(position))?;
    }
    Ok(Done::default())
}
