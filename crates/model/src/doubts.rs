//! Warning of many objects at once, with a count and an example.

use std::collections::BTreeSet;
use std::sync::{Mutex, PoisonError};

use crate::ObjectId;

/// Warns, unless this process has said the same before: a file may be read twice, and a service's filters for each run.
pub fn warn_once(warning: String) {
    static GIVEN: Mutex<BTreeSet<String>> = Mutex::new(BTreeSet::new());
    if GIVEN.lock().unwrap_or_else(PoisonError::into_inner).insert(warning.clone()) {
        tracing::warn!("{warning}");
    }
}

/// Objects of which the user must hear, and the first of them as an example.
#[derive(Clone, Copy, Debug, Default)]
pub struct Doubts(Option<(ObjectId, u64)>);

impl Doubts {
    /// Counts one more object.
    pub fn note(&mut self, id: ObjectId) {
        self.0.get_or_insert((id, 0)).1 += 1;
    }

    /// Counts the objects of `later` too.
    pub fn append(&mut self, later: Self) {
        if let Some((id, count)) = later.0 {
            self.0.get_or_insert((id, 0)).1 += count;
        }
    }

    /// The start of a sentence about them, like `n7 (like 2 more)`, unless there are none.
    pub fn subject(self) -> Option<String> {
        self.0.map(|(id, count)| match count {
            1 => id.to_string(),
            _ => format!("{id} (like {} more)", count - 1),
        })
    }

    /// Warns, if there are any. `what` goes on from the example, as in "is there twice".
    pub fn warn(self, what: &str) {
        if let Some(subject) = self.subject() {
            tracing::warn!("{subject} {what}");
        }
    }

    /// Like [`Self::warn`], for the objects of one file.
    pub fn warn_in(self, file: &str, what: &str) {
        if let Some(subject) = self.subject() {
            warn_once(format!("{file}: {subject} {what}"));
        }
    }
}
