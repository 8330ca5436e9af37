//! The threads that queries run on.
//!
//! Each query has a pool to itself, so that an update neither waits in line behind it nor shares cores evenly with it.
//! Pools are used again, since the allocator keeps what a thread has freed for that thread.

use std::io;
use std::num::NonZero;
use std::sync::{Arc, Mutex, PoisonError};
use std::thread::available_parallelism;

use osmtide_model::Result;
use rayon::{ThreadPool, ThreadPoolBuilder};

const MOST_THREADS: usize = 4;
const STACK_BYTES: usize = 8 << 20;

#[derive(Clone, Default)]
pub(super) struct Pools {
    idle: Arc<Mutex<Vec<Arc<ThreadPool>>>>,
}

/// A pool is idle again when this is dropped.
pub(super) struct Loan {
    pools: Pools,
    pool: Arc<ThreadPool>,
}

impl Pools {
    /// Runs the work on the first thread of an idle pool.
    pub(super) fn spawn(&self, work: impl FnOnce(Loan) + Send + 'static) -> Result<()> {
        let idle = self.idle.lock().unwrap_or_else(PoisonError::into_inner).pop();
        let pool = idle.map_or_else(new_pool, Ok)?;
        let loan = Loan { pools: self.clone(), pool: Arc::clone(&pool) };
        let job = Mutex::new(Some(move || work(loan)));
        pool.spawn_broadcast(move |thread| {
            if thread.index() == 0 {
                let job = job.lock().unwrap_or_else(PoisonError::into_inner).take();
                job.into_iter().for_each(|job| job());
            }
        });
        Ok(())
    }
}

impl Drop for Loan {
    fn drop(&mut self) {
        self.pools.idle.lock().unwrap_or_else(PoisonError::into_inner).push(Arc::clone(&self.pool));
    }
}

fn new_pool() -> Result<Arc<ThreadPool>> {
    let pool = ThreadPoolBuilder::new()
        .num_threads(available_parallelism().map_or(1, NonZero::get).min(MOST_THREADS))
        .stack_size(STACK_BYTES)
        .panic_handler(drop)
        .start_handler(|_| {
            // Elsewhere a priority is that of the whole process.
            #[cfg(target_os = "linux")]
            let _it_may_be_the_lowest_already = rustix::process::nice(10);
        });
    Ok(Arc::new(pool.build().map_err(io::Error::other)?))
}
