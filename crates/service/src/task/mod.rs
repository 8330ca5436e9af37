//! What a kind of follower hands to the service: a function to run, and what that needs.

mod error_output;
mod shell;
mod turn;

use std::path::{Path, PathBuf};
use std::time::Duration;

use osmtide_model::Result;
use osmtide_store::Holder;

pub(crate) use self::shell::{CommandArguments, Exclusive, SAID, Shell};
pub(crate) use self::turn::{Done, Turn, own_folder};

type Work<T> = Box<dyn FnMut(&Turn) -> Result<T> + Send>;

/// The work of one follower. Its cursor is its own business: the process can be killed at any moment.
pub(crate) struct Task {
    /// Brings the output up to the replica, by way of `Store::follow`. It is called at the start, after commits,
    /// and when a timer says so. After an error or a panic it is called again, with a back-off.
    pub(crate) run: Work<Done>,
    /// Called before the loop's first commit, which waits for it.
    pub(crate) prepare: Work<()>,
    /// The follower as the store knows it, for a hold from before its first run on.
    pub(crate) holder: Box<dyn Fn(&Turn) -> Holder + Send>,
    /// The command that does the same work by hand, whose flags its hints name.
    pub(crate) by_hand: Option<&'static str>,
    /// Its `interval`, unless the config gives one.
    pub(crate) interval: Duration,
    /// Whether the replica must be a store.
    pub(crate) needs_store: bool,
    /// Whether it runs a command, which may talk to other programs through `/tmp`.
    pub(crate) runs_command: bool,
    /// The folders that it writes to, which a hardened systemd unit must allow.
    pub(crate) writes: Vec<PathBuf>,
    /// The folder that holds its cursor, which no other follower may share.
    pub(crate) output: Option<PathBuf>,
    pub(crate) public: Option<Public>,
}

/// Files to serve read-only at `/files/NAME/`. Hidden ones, and links that lead out of the folder, are not served.
#[derive(Clone, Debug)]
pub(crate) struct Public {
    /// An empty path stands for the follower's [own folder](Turn::own_folder).
    pub(crate) folder: PathBuf,
    /// Whether a visitor may see the names.
    pub(crate) is_listed: bool,
    /// If given, only the folder's own files with these endings are public, so it may hold others.
    pub(crate) endings: Option<&'static [&'static str]>,
}

impl Task {
    pub(crate) fn new(run: impl FnMut(&Turn) -> Result<Done> + Send + 'static) -> Self {
        Self {
            run: Box::new(run),
            prepare: Box::new(|_| Ok(())),
            holder: Box::new(Turn::holder),
            by_hand: None,
            interval: Duration::ZERO,
            needs_store: true,
            runs_command: false,
            writes: Vec::new(),
            output: None,
            public: None,
        }
    }

    /// This folder is its output.
    pub(crate) fn writing(self, folder: &Path) -> Self {
        let output = folder.to_owned();
        Self {
            holder: Box::new(move |turn| Holder::of_folder(turn.name(), &output)),
            writes: vec![folder.to_owned()],
            output: Some(folder.to_owned()),
            ..self
        }
    }

    /// This command does the same by hand.
    pub(crate) fn like(self, command: &'static str) -> Self {
        Self { by_hand: Some(command), ..self }
    }

    /// It writes this folder, all of which is public and listed.
    pub(crate) fn publishing(self, folder: &Path) -> Self {
        let public = Public { folder: folder.to_owned(), is_listed: true, endings: None };
        Self { public: Some(public), ..self.writing(folder) }
    }
}
