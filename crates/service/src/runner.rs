//! The thread of one follower: when it runs, and what follows a failure.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::time::{Duration, Instant};

use osmtide_model::{Error, ErrorKind, Result, format_duration};

use crate::Config;
use crate::back_off::BackOff;
use crate::board::{Board, Facts, Failure, label, now};
use crate::followers::Schedule;
use crate::task::{Done, Task, Turn};

pub(crate) struct Runner {
    schedule: Schedule,
    task: Task,
    turn: Turn,
    back_off: BackOff,
}

impl Runner {
    pub(crate) fn new((schedule, task): (Schedule, Task), index: usize, config: &Config, board: Arc<Board>) -> Self {
        let replica = std::path::absolute(&config.replica).unwrap_or_else(|_| config.replica.clone());
        let turn =
            Turn { board, index, name: schedule.name().to_owned(), replica, folder: config.folder(), until: None };
        Self { schedule, task, turn, back_off: BackOff::new(config.arguments.interval, config.arguments.max_back_off) }
    }

    pub(crate) fn prepare(&mut self) -> Result<()> {
        (self.task.prepare)(&self.turn).map_err(|error| self.named(&error))
    }

    /// Runs the task at its cadence until the service stops.
    pub(crate) fn run(mut self) {
        let board = Arc::clone(&self.turn.board);
        while !board.lock().is_stopping() {
            let (began, (generation, nudges)) =
                (Instant::now(), board.change(|facts| (facts.generation, facts.nudges)));
            let is_called_off = |facts: &Facts| facts.is_stopping() || facts.nudges != nudges;
            match self.attempt() {
                Ok(Done { again_in: Some(Duration::ZERO), .. }) => {}
                Ok(Done { again_in, .. }) => {
                    let timer = again_in.into_iter().chain(self.schedule.recheck).min().unwrap_or(Duration::MAX);
                    board.wait(timer, |facts| is_called_off(facts) || facts.generation != generation);
                    board.wait(self.schedule.interval.saturating_sub(began.elapsed()), is_called_off);
                }
                Err(error) => drop(board.wait(self.note_failure(&error), is_called_off)),
            }
        }
    }

    /// Runs the task until it has nothing more to do at once.
    pub(crate) fn run_once(mut self) -> Result<()> {
        while self.attempt().map_err(|error| self.named(&error))?.again_in == Some(Duration::ZERO) {}
        Ok(())
    }

    fn attempt(&mut self) -> Result<Done> {
        let (began, Turn { board, index, .. }) = (Instant::now(), &self.turn);
        let newest = board.change(|facts| {
            (facts.followers[*index].is_running, facts.followers[*index].news_since) = (true, None);
            facts.revision
        });
        let outcome = catch_unwind(AssertUnwindSafe(|| (self.task.run)(&self.turn)));
        let done = outcome.unwrap_or_else(|_| Err(Error::new(ErrorKind::Io, "it crashed; the log has the place")))?;
        self.back_off.reset();
        board.change(|facts| {
            let own = &mut facts.followers[*index];
            (own.is_running, own.failure, own.revision, own.runs) = (false, None, done.revision, own.runs + 1);
            (own.last_success, own.last_duration) = (Some(now()), Some(began.elapsed()));
            if done.revision >= newest {
                own.waiting_since = own.news_since;
            }
        });
        Ok(done)
    }

    /// Gives the wait before the next attempt. Even a fault that needs a person is retried: that is how its end shows.
    fn note_failure(&mut self, error: &Error) -> Duration {
        let wait = self.back_off.after_failure();
        let failure = Failure::new(error, wait, self.back_off.is_at_cap(), error.kind().needs_person());
        let (follower, kind, hint) = (self.turn.name(), label(error.kind()), failure.error.hint());
        tracing::warn!(follower, kind, hint, retry_in = format_duration(wait), "follower failed: {}", failure.error);
        self.turn.board.change(|facts| {
            let own = &mut facts.followers[self.turn.index];
            (own.is_running, own.failure, own.errors) = (false, Some(failure), own.errors + 1);
        });
        wait
    }

    fn named(&self, error: &Error) -> Error {
        Failure::new(error, Duration::ZERO, false, false).error.at(format_args!("follower {}", self.turn.name()))
    }
}
