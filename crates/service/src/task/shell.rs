//! Running an operator's command line, one at a time and within a time limit.

use std::ffi::OsString;
use std::fs::File;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, ExitStatus, Stdio};
use std::time::{Duration, Instant};

use osmtide_model::{Error, ErrorKind, Result, format_duration};
use osmtide_replication::ClaimedPosition;
use rustix::process::{Pid, Signal, kill_process_group};

use super::error_output::ErrorOutput;
use super::turn::Turn;
use crate::arguments::{Checked, Mistake, positive_duration};

/// In the reason of a failed run, all that follows these words is the command's own text.
pub(crate) const SAID: &str = ", and said:\n";
const LONGEST_LOOK: Duration = Duration::from_millis(50);
/// Variables that are meant for this process alone, or that only some runs set.
const NOT_INHERITED: [&str; 8] = [
    "NOTIFY_SOCKET",
    "WATCHDOG_USEC",
    "WATCHDOG_PID",
    "OSMTIDE_CHANGES",
    "OSMTIDE_EDITS",
    "OSMTIDE_SINCE",
    "OSMTIDE_REVISION",
    "OSMTIDE_REBUILD",
];

/// The keys of a follower that runs a command.
#[derive(clap::Args)]
pub(crate) struct CommandArguments {
    /// A line for `/bin/sh`.
    #[arg(long, value_name = "COMMAND")]
    command: String,
    /// When to kill it.
    #[arg(long, value_parser = positive_duration)]
    timeout: Option<Duration>,
    /// The folders that a systemd unit lets it write.
    #[arg(long)]
    pub(crate) writes: Vec<PathBuf>,
}

impl CommandArguments {
    pub(crate) fn of(command: String) -> Self {
        Self { command, timeout: None, writes: Vec::new() }
    }

    pub(crate) fn within(self, timeout: Option<Duration>) -> Self {
        Self { timeout, ..self }
    }

    /// The command, to be run in `folder`.
    pub(crate) fn shell(&self, folder: &Path) -> Checked<Shell> {
        if self.command.trim().is_empty() {
            return Err(Mistake::new("command", Error::usage("the command is empty")));
        }
        Ok(Shell { line: self.command.clone(), folder: folder.to_owned(), timeout: self.timeout })
    }
}

/// The line is the operator's own and is never altered, so no OSM text can reach the shell. Nor is it ever shown:
/// it may hold a password.
pub(crate) struct Shell {
    line: String,
    folder: PathBuf,
    timeout: Option<Duration>,
}

/// The right to run the command. The command inherits it, so one that outlives a killed service still holds it.
pub(crate) struct Exclusive(File);

impl Exclusive {
    pub(crate) fn take(turn: &Turn) -> Result<Self> {
        let path = turn.own_file("running");
        let file = File::options().read(true).append(true).create(true).open(&path);
        let file = file.map_err(|error| Error::io("create", &path, error))?;
        file.try_lock().map(|()| Self(file)).map_err(|_| {
            Error::new(ErrorKind::Locked, "the command of an earlier service is still running")
                .with_hint(format_args!("wait for it, or end the process that holds {}", path.display()))
        })
    }
}

/// Unlocks for all who share the file, such as a daemon that the command left behind.
impl Drop for Exclusive {
    fn drop(&mut self) {
        let _ends_with_the_file_anyway = self.0.unlock();
    }
}

impl Shell {
    pub(crate) fn run(
        &self,
        turn: &Turn,
        exclusive: &Exclusive,
        position: &ClaimedPosition,
        variables: impl IntoIterator<Item = (&'static str, OsString)>,
    ) -> Result<()> {
        let mut command = Command::new("/bin/sh");
        // In its own group it does not get the terminal's Ctrl-C, and a timeout reaches all that it started.
        command.arg("-c").arg(&self.line).current_dir(&self.folder).process_group(0).stdin(exclusive.0.try_clone()?);
        for name in NOT_INHERITED {
            command.env_remove(name);
        }
        command.env("OSMTIDE_REPLICA", turn.replica().path()).envs([
            ("OSMTIDE_SERVER", position.server.as_ref().map(ToString::to_string).unwrap_or_default()),
            ("OSMTIDE_SEQUENCE", position.sequence.as_ref().map(ToString::to_string).unwrap_or_default()),
            ("OSMTIDE_TIMESTAMP", position.timestamp.map(String::from).unwrap_or_default()),
        ]);
        let child = command.envs(variables).stderr(Stdio::piped()).spawn();
        let mut child = child.map_err(|error| Error::io("start the command in", &self.folder, error))?;
        let output = ErrorOutput::forward(child.stderr.take().expect("it is piped"));
        let ended = self.wait(&mut child, turn);
        if ended.is_err() {
            let _may_have_ended = kill_process_group(Pid::from_child(&child), Signal::KILL);
            child.wait()?;
        }
        let output = output?;
        output.drain();
        let failure = match ended {
            Ok(status) if status.success() => return Ok(()),
            Ok(status) => format!("the command ended with {status}"),
            Err(error) => error.to_string(),
        };
        let said = output.end();
        let message = if said.is_empty() { failure } else { format!("{failure}{SAID}{said}") };
        Err(Error::new(ErrorKind::Io, message))
    }

    fn wait(&self, child: &mut Child, turn: &Turn) -> Result<ExitStatus> {
        let began = Instant::now();
        loop {
            if let Some(status) = child.try_wait()? {
                return Ok(status);
            }
            if let Some(timeout) = self.timeout.filter(|timeout| began.elapsed() > *timeout) {
                let message = format!("the command was killed after its timeout of {}", format_duration(timeout));
                return Err(Error::new(ErrorKind::Io, message));
            }
            if !turn.pause((began.elapsed() / 4).clamp(Duration::from_millis(1), LONGEST_LOOK)) {
                return Err(Error::new(ErrorKind::Io, "the command was killed, and will run again at the next start"));
            }
        }
    }
}
