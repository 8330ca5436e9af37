//! The thread of one follower: when it runs, how far it may go, and what follows a failure.

use std::fs::File;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::time::{Duration, Instant, SystemTime};

use osmtide_model::{Error, ErrorKind, Result, format_duration};
use osmtide_store::Holder;

use crate::back_off::BackOff;
use crate::board::{Facts, Failure, ReplicaState, label, without_credentials};
use crate::followers::Schedule;
use crate::remedy;
use crate::task::{Done, Task, Turn};

/// The ending of an empty file whose time is that of the last success, so that a restart does not forget it.
const SUCCEEDED: &str = "succeeded";

pub(crate) struct Runner {
    schedule: Schedule,
    task: Task,
    turn: Turn,
    /// The places on the board of the followers that it comes after, the nearest first.
    leaders: Vec<usize>,
    back_off: BackOff,
    /// Where the replica stood at the start, for as long as the task is not prepared.
    unprepared: Option<ReplicaState>,
}

/// What makes another run worthwhile when it changes.
type Cue = (u64, Option<ReplicaState>);

impl Runner {
    pub(crate) fn new(schedule: Schedule, task: Task, turn: Turn, leaders: Vec<usize>, back_off: BackOff) -> Self {
        Self { schedule, task, turn, leaders, back_off, unprepared: None }
    }

    /// The follower as a store knows it.
    pub(crate) fn holder(&self) -> Holder {
        (self.task.holder)(&self.turn)
    }

    /// How many followers it comes after.
    pub(crate) fn rank(&self) -> usize {
        self.leaders.len()
    }

    /// Only a mistake in the setup is an error. After any other failure, the first run prepares again.
    pub(crate) fn prepare(&mut self) -> Result<()> {
        let succeeded = self.turn.own_file(SUCCEEDED).metadata().and_then(|file| file.modified());
        let mut facts = self.turn.board.lock();
        facts.followers[self.turn.index].last_success = succeeded.ok().map(Into::into);
        self.unprepared = Some(facts.place());
        drop(facts);
        match self.prepare_if_needed() {
            Err(error) if matches!(error.kind(), ErrorKind::Usage | ErrorKind::Input) => Err(self.named(&error)),
            _ => Ok(()),
        }
    }

    /// Runs the task at its cadence until the service stops.
    pub(crate) fn run(mut self) {
        let board = Arc::clone(&self.turn.board);
        while !board.lock().is_stopping() {
            let began = Instant::now();
            let nudges = board.lock().nudges;
            let cue = self.cue(&board.lock());
            let is_called_off = |facts: &Facts| facts.is_stopping() || facts.nudges != nudges;
            match self.attempt() {
                Ok(None) => drop(board.wait(Duration::MAX, |facts| facts.is_stopping() || self.cue(facts) != cue)),
                Ok(Some(Done { again_in: Some(Duration::ZERO), .. })) => {}
                Ok(Some(Done { again_in, .. })) => {
                    let timer = again_in.into_iter().chain(self.schedule.recheck).min().unwrap_or(Duration::MAX);
                    board.wait(timer, |facts| is_called_off(facts) || self.cue(facts) != cue);
                    let interval = self.schedule.interval.unwrap_or(self.task.interval);
                    board.wait(interval.saturating_sub(began.elapsed()), is_called_off);
                }
                Err(error) => drop(board.wait(self.note_failure(&error), is_called_off)),
            }
        }
    }

    /// Runs the task until it has nothing more to do at once. Its leaders have had their turn.
    pub(crate) fn run_once(mut self) -> Result<()> {
        loop {
            match self.attempt().map_err(|error| self.named(&error))? {
                Some(done) if done.again_in == Some(Duration::ZERO) => continue,
                Some(_) => {}
                None => tracing::warn!(follower = self.turn.name(), after = self.schedule.after, "it has to wait"),
            }
            return Ok(());
        }
    }

    fn cue(&self, facts: &Facts) -> Cue {
        (facts.generation, self.leaders.first().and_then(|&leader| facts.followers[leader].finished.clone()))
    }

    /// One run, unless it comes after a follower that has finished nothing yet.
    fn attempt(&mut self) -> Result<Option<Done>> {
        self.prepare_if_needed()?;
        let began = Instant::now();
        let index = self.turn.index;
        let mut facts = self.turn.board.lock();
        let newest = facts.place();
        let goal = match self.leaders.first().map(|&leader| facts.followers[leader].finished.clone()) {
            None => ReplicaState { revision: None, ..newest.clone() },
            Some(None) => return Ok(None),
            Some(Some(finished)) => ReplicaState { revision: finished.revision.min(newest.revision), ..finished },
        };
        facts.followers[index].begin_run();
        drop(facts);

        self.turn.goal = goal.clone();
        let done = guarded(|| (self.task.run)(&self.turn))?;
        self.back_off.reset();
        if !done.is_idle {
            let mark = File::create(self.turn.own_file(SUCCEEDED));
            let _only_the_page_needs_it = mark.and_then(|file| file.set_modified(SystemTime::now()));
        }
        let reached = ReplicaState { revision: done.revision, ..goal };
        self.turn.board.change(|facts| {
            let own = &mut facts.followers[index];
            own.end_run(reached, &newest, done.waiting);
            if !done.is_idle {
                own.record_success(began.elapsed());
            }
        });
        Ok(Some(done))
    }

    /// A new follower starts where the replica stood when the service did, however late it gets to that.
    fn prepare_if_needed(&mut self) -> Result<()> {
        let Some(start) = &mut self.unprepared else { return Ok(()) };
        self.turn.goal = start.clone();
        let prepared = guarded(|| (self.task.prepare)(&self.turn));
        match &prepared {
            Ok(()) => self.unprepared = None,
            // The store no longer has that revision.
            Err(error) if matches!(error.kind(), ErrorKind::Expired | ErrorKind::Usage) => start.revision = None,
            Err(_) => {}
        }
        prepared
    }

    /// Gives the wait before the next attempt. Even a fault that needs a person is retried: that is how its end shows.
    fn note_failure(&mut self, error: &Error) -> Duration {
        let wait = self.back_off.after_failure();
        let error = without_credentials(&remedy::for_follower(error, self.task.by_hand));
        tracing::warn!(
            follower = self.turn.name(),
            kind = label(error.kind()),
            hint = error.command_hint(),
            retry_in = format_duration(wait),
            "follower failed: {error}"
        );
        self.turn.board.change(|facts| {
            let own = &mut facts.followers[self.turn.index];
            own.record_failure(Failure::new(&error, own.failure.as_ref()).backing_off(wait, self.back_off.is_at_cap()));
        });
        wait
    }

    fn named(&self, error: &Error) -> Error {
        let error = remedy::for_follower(error, self.task.by_hand);
        without_credentials(&error).at(format_args!("follower {}", self.turn.name()))
    }
}

/// Makes an error of a panic. One on the thread pool comes back to the thread that waits for the job.
fn guarded<T>(work: impl FnOnce() -> Result<T>) -> Result<T> {
    catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|panic| {
        let said = panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref::<&str>().copied());
        let error = Error::new(ErrorKind::Io, format_args!("it crashed: {}", said.unwrap_or("no reason is given")));
        Err(error.with_hint("this is a bug; report it with the place that the log names"))
    })
}

#[cfg(test)]
mod tests {
    use std::path::Path;

    use osmtide_formats::Pipeline;

    use super::*;
    use crate::board::{Board, FollowerFacts};

    #[test]
    fn a_panic_on_the_thread_pool_is_a_failed_run_and_the_next_one_can_succeed() {
        let mut is_broken = true;
        let task = Task::new(move |_| {
            let panics = std::mem::take(&mut is_broken);
            let mut pipeline = Pipeline::new(1);
            pipeline.push(move || assert!(!panics, "on the pool"));
            pipeline.pop();
            Ok(Done::default().idle())
        });
        let board = Arc::new(Board::new(vec![FollowerFacts::default()]));
        let turn = Turn::new(board, 0, "test", Path::new("none.osm.pbf"), Path::new("none"));
        let back_off = BackOff::new(Duration::ZERO, Duration::ZERO);
        let mut runner = Runner::new(Schedule::default(), task, turn, Vec::new(), back_off);
        assert_eq!(runner.attempt().unwrap_err().to_string(), "it crashed: on the pool");
        assert!(runner.attempt().unwrap().is_some());
    }
}
