//! The time and memory that a query may take.

use std::cell::Cell;
use std::ops::{Deref, DerefMut};
use std::rc::Rc;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use osmtide_model::{Error, ErrorKind, Result};

/// The clock is read once in this many small steps.
const STEPS_PER_CHECK: usize = 256;

pub(crate) struct Meter {
    start: Instant,
    timeout: Duration,
    most_bytes: usize,
    cancelled: Arc<AtomicBool>,
    bytes: Cell<usize>,
    steps: Cell<usize>,
    /// The name and line of the statement in hand.
    statement: Cell<(&'static str, u32)>,
}

impl Meter {
    pub fn new(timeout: Duration, most_bytes: usize, cancelled: Arc<AtomicBool>) -> Rc<Self> {
        let statement = Cell::new(("query", 1));
        let start = Instant::now();
        Rc::new(Self { start, timeout, most_bytes, cancelled, bytes: Cell::new(0), steps: Cell::new(0), statement })
    }

    pub fn most_bytes(&self) -> usize {
        self.most_bytes
    }

    pub fn enter(&self, name: &'static str, line: u32) -> Result<()> {
        self.statement.set((name, line));
        self.check()
    }

    /// Fails once the time is up or nobody waits for the answer. Clients look for the words of these errors.
    pub fn check(&self) -> Result<()> {
        if self.cancelled.load(Ordering::Relaxed) {
            return Err(self.stop("was stopped", "before its end"));
        }
        let elapsed = self.start.elapsed();
        if elapsed > self.timeout {
            return Err(self.stop("timed out", &format!("after {} seconds", elapsed.as_secs())));
        }
        Ok(())
    }

    /// [`Self::check`] for a loop of small steps.
    #[inline]
    pub fn step(&self) -> Result<()> {
        self.steps(1)
    }

    #[inline]
    pub fn steps(&self, count: usize) -> Result<()> {
        self.steps.set(self.steps.get() + count);
        if self.steps.get() < STEPS_PER_CHECK {
            return Ok(());
        }
        self.steps.set(0);
        self.check()
    }

    /// Fails unless there is room for this many more bytes.
    pub fn afford(&self, bytes: usize) -> Result<()> {
        let total = self.bytes.get().saturating_add(bytes);
        if total > self.most_bytes {
            let mebibytes = self.most_bytes.div_ceil(1 << 20);
            return Err(self.stop("run out of memory", &format!("using about {mebibytes} MB of RAM")));
        }
        Ok(())
    }

    fn stop(&self, what: &str, when: &str) -> Error {
        let (name, line) = self.statement.get();
        Error::new(ErrorKind::Limit, format_args!("Query {what} in \"{name}\" at line {line} {when}."))
    }
}

/// Bytes that count against the limit until this is dropped.
pub(crate) struct Charge {
    meter: Rc<Meter>,
    bytes: usize,
}

impl Charge {
    pub fn none(meter: &Rc<Meter>) -> Self {
        Self { meter: Rc::clone(meter), bytes: 0 }
    }

    pub fn new(meter: &Rc<Meter>, bytes: usize) -> Result<Self> {
        let mut charge = Self::none(meter);
        charge.add(bytes)?;
        Ok(charge)
    }

    pub fn add(&mut self, bytes: usize) -> Result<()> {
        self.meter.afford(bytes)?;
        self.meter.bytes.set(self.meter.bytes.get() + bytes);
        self.bytes += bytes;
        Ok(())
    }

    pub fn bytes(&self) -> usize {
        self.bytes
    }
}

impl Drop for Charge {
    fn drop(&mut self) {
        self.meter.bytes.set(self.meter.bytes.get() - self.bytes);
    }
}

/// A list whose room is charged before it is taken.
pub(crate) struct MeteredList<T> {
    items: Vec<T>,
    charge: Charge,
}

impl<T> MeteredList<T> {
    pub fn new(meter: &Rc<Meter>) -> Self {
        Self { items: Vec::new(), charge: Charge::none(meter) }
    }

    pub fn collect(meter: &Rc<Meter>, items: impl IntoIterator<Item = T>) -> Result<Self> {
        let mut list = Self::new(meter);
        list.extend(items)?;
        Ok(list)
    }

    #[inline]
    pub fn push(&mut self, item: T) -> Result<()> {
        if self.items.len() == self.items.capacity() {
            self.grow()?;
        }
        self.items.push(item);
        Ok(())
    }

    #[cold]
    fn grow(&mut self) -> Result<()> {
        let more = (self.items.len() / 2).max(4);
        self.charge.meter.step()?;
        self.charge.add(more * size_of::<T>())?;
        self.items.reserve_exact(more);
        Ok(())
    }

    pub fn extend(&mut self, items: impl IntoIterator<Item = T>) -> Result<()> {
        items.into_iter().try_for_each(|item| self.push(item))
    }

    pub fn retain(&mut self, keep: impl FnMut(&T) -> bool) {
        self.items.retain(keep);
    }

    /// Sorts them, and leaves each once.
    pub fn into_sorted(mut self) -> Self
    where
        T: Ord,
    {
        self.items.sort();
        self.items.dedup();
        self
    }
}

impl<T> Deref for MeteredList<T> {
    type Target = [T];

    fn deref(&self) -> &[T] {
        &self.items
    }
}

impl<T> DerefMut for MeteredList<T> {
    fn deref_mut(&mut self) -> &mut [T] {
        &mut self.items
    }
}
