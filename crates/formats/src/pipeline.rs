//! Work that runs on the thread pool and comes back in order.

use std::collections::VecDeque;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::mpsc::{Receiver, sync_channel};
use std::thread;

/// A queue of jobs whose results are taken in the order of submission.
///
/// Its owner keeps memory bounded by taking a result whenever it [is full](Self::is_full).
/// The owner must not itself run on the pool.
#[derive(Debug)]
pub struct Pipeline<T> {
    results: VecDeque<Receiver<thread::Result<T>>>,
    capacity: usize,
}

impl<T: Send + 'static> Pipeline<T> {
    /// A pipeline that is full at `jobs_per_thread` jobs for each thread of the pool.
    pub fn new(jobs_per_thread: usize) -> Self {
        Self { results: VecDeque::new(), capacity: jobs_per_thread * rayon::current_num_threads() }
    }

    /// Whether enough jobs are under way.
    pub fn is_full(&self) -> bool {
        self.results.len() >= self.capacity
    }

    /// Starts a job.
    pub fn push(&mut self, job: impl FnOnce() -> T + Send + 'static) {
        let (sender, receiver) = sync_channel(1);
        // Nobody listens any more if an earlier job failed.
        rayon::spawn_fifo(move || drop(sender.send(catch_unwind(AssertUnwindSafe(job)))));
        self.results.push_back(receiver);
    }

    /// Waits for the oldest job, if there is one. Its panic goes on here: on the pool it would end the process.
    pub fn pop(&mut self) -> Option<T> {
        let result = self.results.pop_front()?.recv().expect("each job sends its result");
        Some(result.unwrap_or_else(|panic| resume_unwind(panic)))
    }

    /// Starts jobs from `jobs` until the pipeline is full, then waits for the oldest.
    pub fn next_from<J>(&mut self, jobs: &mut impl Iterator<Item = J>) -> Option<T>
    where
        J: FnOnce() -> T + Send + 'static,
    {
        while !self.is_full()
            && let Some(job) = jobs.next()
        {
            self.push(job);
        }
        self.pop()
    }
}
