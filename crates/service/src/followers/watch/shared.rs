//! Reading the feed for a watch. The edits of a small step are worked out once, for all the watches of a service.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use osmtide_edits::{Edit, edits_of_store};
use osmtide_model::Result;
use osmtide_store::{Cursor, Follower, Holder, RebuildReason, Revision, Standing, Step, Store, View};

use super::folder::WatchFolder;
use super::rule::Rule;
use crate::task::Turn;

/// The edits of a step with more changes are not held in memory.
const MOST_SHARED_CHANGES: u64 = 30_000;
/// A watch that has nothing to tell saves its cursor only this often. Reading those steps again does no harm.
const SAVING_INTERVAL: Duration = Duration::from_mins(10);

static LATEST: Mutex<Option<Arc<SharedStep>>> = Mutex::new(None);

struct SharedStep {
    old: Cursor,
    new: Cursor,
    edits: Vec<Edit>,
}

/// Whoever has the lock is working a step out, which the others may as well wait for.
fn latest() -> MutexGuard<'static, Option<Arc<SharedStep>>> {
    LATEST.lock().unwrap_or_else(PoisonError::into_inner)
}

/// How far a watch has read, which can be past its saved cursor, and when that was saved.
#[derive(Default)]
pub(super) struct WatchProgress {
    cursor: Option<Cursor>,
    saved_at: Option<Instant>,
}

impl WatchProgress {
    /// Goes to the end of the run without a write, if one small step leads there and has nothing for this rule.
    ///
    /// Whatever fails here is left for [`Self::follow`] to report.
    pub(super) fn pass_over(&mut self, turn: &Turn, rule: &Rule) -> Option<Revision> {
        let cursor = self.cursor.filter(|_| self.saved_at.is_some_and(|time| time.elapsed() < SAVING_INTERVAL))?;
        let goal = turn.until().or_else(|| turn.board.lock().place().revision)?;
        if cursor.revision() != goal {
            let step = shared_step(cursor, goal, || {
                let store = turn.store().ok()?;
                let old = store.view(cursor.revision()).ok()?;
                let new = store.view(goal).ok()?;
                work_out(&store, &Step::between(&old, &new).ok()?).ok()?
            });
            self.cursor = Some(step.filter(|step| !step.edits.iter().any(|edit| rule.takes(edit)))?.new);
        }
        Some(goal)
    }

    /// Brings the folder up to the store.
    pub(super) fn follow(
        &mut self,
        turn: &Turn,
        holder: &Holder,
        rule: &Rule,
        folder: &mut WatchFolder<'_>,
    ) -> Result<Revision> {
        let store = turn.store()?;
        let read = std::mem::take(self).cursor;
        // A store that was restored may have lost what was read since the last save, and still have that.
        let is_usable = !matches!(store.standing(read)?, Standing::Lost(_));
        if let Some(cursor) = read.filter(|_| is_usable) {
            folder.pass_to(cursor)?;
        }
        let synced = store.follow(holder, &mut Watching { store: &store, rule, folder }, &turn.sync_options())?;
        *self = Self { cursor: folder.cursor(), saved_at: Some(Instant::now()) };
        Ok(synced.revision)
    }
}

/// The latest shared step if it fits, or else the one that `make` gives.
fn shared_step(old: Cursor, new: Revision, make: impl FnOnce() -> Option<SharedStep>) -> Option<Arc<SharedStep>> {
    let mut latest = latest();
    let fits = |step: &SharedStep| step.old == old && step.new.revision() == new;
    if !latest.as_deref().is_some_and(fits) {
        *latest = Some(Arc::new(make().filter(fits)?));
    }
    latest.clone()
}

fn work_out(store: &Store, step: &Step<'_>) -> Result<Option<SharedStep>> {
    if step.size() > MOST_SHARED_CHANGES {
        return Ok(None);
    }
    let mut edits = Vec::new();
    edits_of_store(store, step, None, &Rule::choice_for_all(), |more| {
        edits.extend(more);
        Ok(())
    })?;
    Ok(Some(SharedStep { old: step.old.cursor(), new: step.new.cursor(), edits }))
}

struct Watching<'a, 'f> {
    store: &'a Store,
    rule: &'a Rule,
    folder: &'a mut WatchFolder<'f>,
}

impl Follower for Watching<'_, '_> {
    fn cursor(&mut self) -> Result<Option<Cursor>> {
        Ok(self.folder.cursor())
    }

    fn rebuild(&mut self, view: &View, reason: RebuildReason) -> Result<()> {
        self.folder.start_at(view, reason)
    }

    fn take_step(&mut self, step: &Step<'_>) -> Result<()> {
        let Self { store, rule, folder } = self;
        let known = latest().clone().filter(|known| (known.old, known.new) == (step.old.cursor(), step.new.cursor()));
        folder.add(step.new, |add| {
            let mut offer = |edits: &[Edit]| edits.iter().filter(|edit| rule.takes(edit)).try_for_each(&mut *add);
            match known {
                Some(known) => offer(&known.edits),
                None => edits_of_store(store, step, None, &rule.choice(), |edits| offer(&edits)),
            }
        })
    }
}
