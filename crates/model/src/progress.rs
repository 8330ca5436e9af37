//! How long work tells its caller how far it has come, and how the caller stops it.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use crate::{Error, ErrorKind, Result};

type Listener = dyn Fn(&'static str, u64, u64) + Send + Sync;

/// A callback for progress, and a way to stop the work. The default does neither.
#[derive(Clone, Default)]
pub struct Progress {
    listener: Option<Arc<Listener>>,
    cancellation: Cancellation,
}

impl Progress {
    /// Calls `listener` with the name of the current step, the amount done, and the total (0 if unknown).
    pub fn new(listener: impl Fn(&'static str, u64, u64) + Send + Sync + 'static) -> Self {
        Self { listener: Some(Arc::new(listener)), cancellation: Cancellation::default() }
    }

    /// Lets `cancellation` stop the work, which then fails as [`ErrorKind::Cancelled`]. What it has committed stays.
    #[must_use]
    pub fn cancelled_by(self, cancellation: &Cancellation) -> Self {
        Self { cancellation: cancellation.clone(), ..self }
    }

    /// Says that `done` of `total` units of `step` are finished.
    pub fn report(&self, step: &'static str, done: u64, total: u64) {
        if let Some(listener) = &self.listener {
            listener(step, done, total);
        }
    }

    /// What stops the work.
    pub fn cancellation(&self) -> &Cancellation {
        &self.cancellation
    }
}

impl std::fmt::Debug for Progress {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("Progress")
    }
}

/// A switch that any thread may throw, once. Its clones are the same switch.
#[derive(Clone, Debug, Default)]
pub struct Cancellation(Arc<AtomicBool>);

impl Cancellation {
    /// Asks the work to stop at its next safe point.
    pub fn cancel(&self) {
        self.0.store(true, Ordering::Relaxed);
    }

    /// Fails as [`ErrorKind::Cancelled`] once that has been asked.
    pub fn check(&self) -> Result<()> {
        match self.0.load(Ordering::Relaxed) {
            true => Err(Error::new(ErrorKind::Cancelled, "the work was cancelled")),
            false => Ok(()),
        }
    }

    /// The switch itself, for work that looks at it very often.
    #[doc(hidden)]
    pub fn flag(&self) -> Arc<AtomicBool> {
        Arc::clone(&self.0)
    }
}
