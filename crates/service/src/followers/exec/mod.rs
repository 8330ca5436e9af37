//! The follower `exec`: a command that is told of every change at least once.

mod feed;
mod reported;

use std::path::{Path, PathBuf};

use osmtide_export::ChangeFilter;
use osmtide_model::Result;

use self::feed::{Feed, ListFormat};
use self::reported::Reported;
use crate::arguments::{ChangeArguments, Checked};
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
    #[command(flatten)]
    selection: ChangeArguments,
}

impl Arguments {
    pub(super) fn of(command: String) -> Self {
        Self {
            command: CommandArguments::of(command),
            changes: ListFormat::Json,
            serve: None,
            selection: ChangeArguments::default(),
        }
    }
}

pub(super) fn task(Arguments { command, changes, serve, selection }: Arguments, folder: &Path) -> Checked<Task> {
    let shell = command.shell(folder)?;
    let filter = selection.filter()?;
    Ok(Task {
        prepare: Box::new(prepare),
        needs_store: !filter.takes_all(),
        runs_command: true,
        writes: command.writes.into_iter().chain(serve.clone()).collect(),
        public: serve.map(|folder| Public { folder, is_listed: false, endings: None }),
        ..Task::new(move |turn| run(&shell, changes, &filter, turn))
    })
}

/// A new follower starts where the replica stands. That must be durable before the first commit is.
fn prepare(turn: &Turn) -> Result<()> {
    let file = turn.cursor_file::<Reported>();
    file.remove_leftovers()?;
    if file.load()?.is_some() {
        return Ok(());
    }
    file.save(&match turn.replica().store()? {
        Some(store) => {
            Reported::of_view(&turn.until().map_or_else(|| store.latest(), |start| store.view(start))?, None)
        }
        None => Reported::of_position(turn.claim()),
    })
}

fn run(shell: &Shell, format: ListFormat, filter: &ChangeFilter, turn: &Turn) -> Result<Done> {
    let reported = turn.cursor_file::<Reported>().load()?;
    if turn.replica().is_store() {
        return Feed { format, filter, shell, turn, reported, has_run: false }.report();
    }
    let position = turn.claim();
    if position.state().is_none() || reported.is_some_and(|reported| reported.position == position) {
        return Ok(Done::default().idle());
    }
    shell.run(turn, &Exclusive::take(turn)?, &position, [])?;
    turn.cursor_file().save(&Reported::of_position(position))?;
    Ok(Done::default())
}
