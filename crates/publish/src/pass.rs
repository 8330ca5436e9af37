//! One pass over the feed for many targets.

use std::sync::{Mutex, PoisonError};
use std::thread;

use osmtide_model::{Error, ErrorKind, Result};
use osmtide_store::{Revision, Step, Store, View};

use crate::job::Job;
use crate::membership::{self, MOST_EXTRACTS};
use crate::{Options, Published, Target};

/// The folders that are written at one time. Their threads mostly wait for syncs, which the disk can then join.
const WRITERS: usize = 32;

/// Brings each target's folder up to the store, and gives what came of each. One that fails holds up no other.
///
/// A diff costs the change and what it reaches. A base costs the extract.
pub fn publish(store: &Store, targets: &[Target], options: &Options) -> Vec<Result<Published>> {
    let outcomes = targets.chunks(MOST_EXTRACTS).flat_map(|targets| pass(store, targets, options));
    outcomes.zip(targets).map(|(outcome, target)| outcome.map_err(|error| error.at(target.folder.display()))).collect()
}

fn pass(store: &Store, targets: &[Target], options: &Options) -> Vec<Result<Published>> {
    let mut jobs = Vec::from_iter(targets.iter().map(|target| Job::begin(store, target, options)));
    let steps_left = |jobs: &[Result<Job<'_>>]| jobs.iter().flatten().map(Job::steps_left).sum::<u64>();
    let (total, mut last_view) = (steps_left(&jobs), None);
    while let Some(step) = jobs.iter().flatten().filter_map(Job::next_step).min() {
        let mut group = Vec::from_iter(jobs.iter_mut().flatten().filter(|job| job.next_step() == Some(step)));
        match advance(store, &mut group, last_view.take(), step) {
            Ok(view) => last_view = Some(view),
            Err(error) => group.into_iter().for_each(|job| job.fail(error.clone())),
        }
        options.progress.report("publishing", total - steps_left(&jobs), total);
    }
    drop(last_view);
    side_by_side(jobs, |job| job?.finish())
}

/// Publishes one step for all the jobs, and gives its later view, whose pages the next step is likely to need.
fn advance(store: &Store, jobs: &mut [&mut Job<'_>], last: Option<View>, step: (Revision, Revision)) -> Result<View> {
    let (to, from) = step;
    let old = last.filter(|view| view.revision() == from).map_or_else(|| store.view(from), Ok)?;
    let new = store.view(to)?;
    if jobs.iter().any(|job| job.cursor() != old.cursor()) {
        return Err(Error::new(ErrorKind::Locked, "the store was replaced while it was read").with_hint("try again"));
    }
    let extracts = Vec::from_iter(jobs.iter().map(|job| &job.folder.target.extract));
    let edits = membership::edits(&Step::between(&old, &new)?, &extracts)?;
    let (cursor, source) = (new.cursor(), new.claim());
    side_by_side(jobs.iter_mut().zip(edits).collect(), |(job, edits)| job.publish(edits, cursor, &source));
    Ok(new)
}

/// Maps the items on threads of their own. Those of the pool will not do, since writers wait for the pool.
fn side_by_side<T: Send, U: Send>(items: Vec<T>, work: impl Fn(T) -> U + Sync) -> Vec<U> {
    let (threads, mut results) = (items.len().min(WRITERS), Vec::from_iter(items.iter().map(|_| None)));
    let queue = Mutex::new(items.into_iter().zip(&mut results));
    let next = || queue.lock().unwrap_or_else(PoisonError::into_inner).next();
    let run = || std::iter::from_fn(next).for_each(|(item, result)| *result = Some(work(item)));
    thread::scope(|scope| {
        // Where the system refuses a thread, the others do its share.
        (1..threads).for_each(|_| drop(thread::Builder::new().spawn_scoped(scope, run)));
        run();
    });
    drop(queue);
    results.into_iter().flatten().collect()
}
