//! What a reader passed over or found doubtful, to be said once at the end of the file.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, PoisonError};

use osmtide_model::{Doubts, ObjectId, ObjectList, warn_once};

/// The remarks on one file. Clones share them, so that any thread can add to them.
#[derive(Clone, Default)]
pub(crate) struct Remarks(Arc<Mutex<Collected>>);

#[derive(Default)]
struct Collected {
    /// By the end of their sentence.
    objects: BTreeMap<&'static str, Doubts>,
    /// The count of each kind of thing that is no node, way or relation.
    passed_over: BTreeMap<&'static str, u64>,
}

impl Remarks {
    /// Counts an object of which `what` is to be said.
    #[cold]
    pub(crate) fn note(&self, id: ObjectId, what: &'static str) {
        self.0.lock().unwrap_or_else(PoisonError::into_inner).objects.entry(what).or_default().note(id);
    }

    /// Counts one more of `things`, like "changesets".
    pub(crate) fn pass_over(&self, things: &'static str) {
        *self.0.lock().unwrap_or_else(PoisonError::into_inner).passed_over.entry(things).or_default() += 1;
    }

    /// Looks for objects that contradict themselves, as those of files made by hand do.
    pub(crate) fn inspect(&self, list: &ObjectList) {
        let mut keys = Vec::new();
        for object in list.iter() {
            if object.location().is_some_and(|location| !location.is_valid()) {
                self.note(object.id(), "lies off the globe; latitude and longitude may be swapped");
            }
            if object.tags().len() > 1 {
                keys.clear();
                keys.extend(object.tags());
                keys.sort_unstable();
                if keys.array_windows().any(|[a, b]| a.0 == b.0 && a.1 != b.1) {
                    self.note(object.id(), "has two values for one key; where only one fits, the other is lost");
                }
            }
        }
    }

    pub(crate) fn warn(&self, file: &str) {
        let collected = std::mem::take(&mut *self.0.lock().unwrap_or_else(PoisonError::into_inner));
        for (things, count) in collected.passed_over {
            warn_once(format!("{file}: {things} are passed over ({count} in all)"));
        }
        for (what, doubts) in collected.objects {
            doubts.warn_in(file, what);
        }
    }
}
