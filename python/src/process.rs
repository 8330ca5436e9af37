//! What belongs to one process. A child of `fork` has none of its parent's threads, and must not touch its stores.

use std::sync::{Mutex, MutexGuard, OnceLock, PoisonError};

use pyo3::prelude::*;

use crate::error::named;

/// The process that first used the library.
static OWNER: OnceLock<u32> = OnceLock::new();

/// Comes before any use of the library.
pub(crate) fn enter() -> PyResult<()> {
    let owner = *OWNER.get_or_init(|| {
        #[cfg(target_os = "linux")]
        crate::locks::install();
        crate::log::start();
        std::process::id()
    });
    if owner == std::process::id() {
        return Ok(());
    }
    Err(named(
        "UsageError",
        "osmtide cannot be used in a process that was forked after its parent had used it",
        Some("start the workers with multiprocessing.get_context(\"spawn\")"),
    ))
}

/// Something with files, locks or threads, which a child of `fork` can neither use nor close.
pub(crate) struct Local<T>(Option<T>);

impl<T> Local<T> {
    pub fn new(value: T) -> Self {
        Self(Some(value))
    }

    pub fn get(&self) -> PyResult<&T> {
        enter()?;
        Ok(self.0.as_ref().expect("only a drop takes it"))
    }
}

impl<T> Drop for Local<T> {
    fn drop(&mut self) {
        if OWNER.get() != Some(&std::process::id()) {
            std::mem::forget(self.0.take());
        }
    }
}

/// A panic has been raised as an exception already, and need not be raised by every later call.
pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
