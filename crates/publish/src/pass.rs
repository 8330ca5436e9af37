//! One pass over the feed for many targets.

use std::num::NonZeroU64;
use std::sync::{Mutex, PoisonError};
use std::thread;

use osmtide_model::{Error, ErrorKind, Result};
use osmtide_store::{Cursor, Follower, Holder, RebuildReason, Standing, Step, Store, SyncOptions, View};

use crate::folder::cursor_of;
use crate::job::Job;
use crate::membership::{Extracts, MOST_EXTRACTS, Walk};
use crate::{Options, Published, Target};

/// The folders that are written at one time. Their threads mostly wait for syncs, which the disk can then join.
const WRITERS: usize = 32;
/// The objects of an extract that can be compared in the time that it takes to follow one change.
const COMPARED_FOR_A_CHANGE: u64 = 10;

/// Brings each target's folder up to the store, and gives what came of each. One that fails holds up no other.
///
/// A diff costs the change and what it reaches, or the extract if that is less. A base costs the extract.
pub fn publish(store: &Store, targets: &[Target], options: &Options) -> Vec<Result<Published>> {
    hold(store, targets, &options.name);
    let outcomes = targets.chunks(MOST_EXTRACTS).flat_map(|targets| Pass::begin(store, targets, options).run(store));
    let placed = |(outcome, target): (Result<_>, &Target)| outcome.map_err(|error| error.at(target.folder.display()));
    let outcomes = outcomes.zip(targets).map(placed).collect();
    hold(store, targets, &options.name);
    outcomes
}

/// Places the hold of the targets' output folder, at the oldest cursor in it that the feed can lead on from.
pub fn hold(store: &Store, targets: &[Target], name: &str) {
    for output in targets.chunk_by(|a, b| a.output == b.output).map(|targets| &targets[0]) {
        let mut cursors = Vec::from_iter(output.siblings.iter().filter_map(|folder| cursor_of(folder)));
        cursors.sort_by_key(|cursor| cursor.revision());
        let is_usable = |cursor: &Cursor| !matches!(store.standing(Some(*cursor)), Ok(Standing::Lost(_)));
        if let Some(cursor) = cursors.into_iter().find(is_usable).or_else(|| Some(store.latest().ok()?.cursor())) {
            store.hold(&Holder::of_folder(name, &output.output), cursor);
        }
    }
}

/// The targets of one pass, as one follower. Each has a cursor of its own, and takes the steps that start there.
struct Pass<'a> {
    jobs: Vec<Result<Job<'a>>>,
    options: &'a Options,
    /// Where the engine is to start.
    start: Option<Cursor>,
    total_steps: u64,
}

impl<'a> Pass<'a> {
    fn begin(store: &Store, targets: &'a [Target], options: &'a Options) -> Self {
        let jobs = Vec::from_iter(targets.iter().map(|target| Job::begin(store, target, options)));
        let total_steps = jobs.iter().flatten().map(Job::steps_left).sum();
        Self { jobs, options, start: None, total_steps }
    }

    fn run(mut self, store: &Store) -> Vec<Result<Published>> {
        while let Some(options) = self.plan() {
            let Err(error) = store.sync(&mut self, &options) else { continue };
            let earliest = self.jobs.iter().flatten().filter_map(Job::next_step).min();
            let is_concerned =
                |job: &Job<'_>| if options.rebuild { job.needs_whole_extract() } else { job.next_step() == earliest };
            self.those(is_concerned).into_iter().for_each(|job| job.fail(error.clone()));
        }
        side_by_side(self.jobs, |job| job?.finish())
    }

    /// What the engine is to do next: rebuild, or take the steps of the job that is furthest behind.
    fn plan(&mut self) -> Option<SyncOptions> {
        let jobs = self.jobs.iter().flatten();
        let mut options = SyncOptions::default();
        if jobs.clone().any(Job::needs_whole_extract) {
            options.rebuild = true;
            options.until = self.options.until;
            return Some(options);
        }
        let ((to, from), job) = jobs.filter_map(|job| Some((job.next_step()?, job))).min_by_key(|(step, _)| *step)?;
        self.start = job.cursor();
        options.step = NonZeroU64::new(to.0 - from.0);
        options.until = job.end_of_row();
        Some(options)
    }

    fn those(&mut self, test: impl Fn(&Job<'a>) -> bool) -> Vec<&mut Job<'a>> {
        self.jobs.iter_mut().flatten().filter(|job| test(job)).collect()
    }
}

impl Follower for Pass<'_> {
    fn cursor(&mut self) -> Result<Option<Cursor>> {
        Ok(self.start)
    }

    fn rebuild(&mut self, view: &View, reason: RebuildReason) -> Result<()> {
        if reason != RebuildReason::Requested {
            let start = self.start;
            self.those(|job| job.cursor() == start && job.next_step().is_some())
                .into_iter()
                .for_each(|job| job.lose(reason));
        }
        self.those(Job::needs_whole_extract).into_iter().for_each(|job| job.attempt(|job| job.rebuild(view)));
        Ok(())
    }

    fn take_step(&mut self, step: &Step<'_>) -> Result<()> {
        let mut jobs = self.those(|job| job.next_step() == Some((step.new.revision(), step.old.revision())));
        if jobs.iter().any(|job| job.cursor() != Some(step.old.cursor())) {
            return Err(
                Error::new(ErrorKind::Locked, "the store was replaced while it was read").with_hint("try again")
            );
        }
        if is_cheaper_to_compare(step, &jobs) {
            jobs.into_iter().for_each(|job| job.attempt(|job| job.compare(Some(step.old), step.new)));
        } else if !jobs.is_empty() {
            follow(step, &mut jobs)?;
        }
        let steps_left: u64 = self.jobs.iter().flatten().map(Job::steps_left).sum();
        self.options.progress.report("publishing", self.total_steps - steps_left, self.total_steps);
        Ok(())
    }
}

/// A filter's extract can be small although it costs a scan, so there the step must be large for the store too.
fn is_cheaper_to_compare(step: &Step<'_>, jobs: &[&mut Job<'_>]) -> bool {
    let has_filter = jobs.iter().any(|job| job.folder.target.extract.filter.is_some());
    let is_large = if has_filter { step.is_large() } else { step.size() > step.new.chunk_length() as u64 };
    is_large && step.size() * COMPARED_FOR_A_CHANGE > jobs.iter().map(|job| job.folder.size()).sum()
}

/// Publishes the step for all the jobs, from one reading of its changes.
fn follow(step: &Step<'_>, jobs: &mut [&mut Job<'_>]) -> Result<()> {
    let extracts = Vec::from_iter(jobs.iter().map(|job| &job.folder.target.extract));
    let extracts = Extracts::new(&extracts);
    let mut walk = Walk::through(step, &extracts)?;
    let begun = jobs.iter().zip(&mut walk.moves).map(|(job, moves)| job.begin_step(step, &walk.changed, moves));
    let mut diffs = Vec::from_iter(begun);
    walk.each_move(|at, old, new| {
        if let Ok(diff) = &mut diffs[at]
            && let Err(error) = diff.add(old, new)
        {
            diffs[at] = Err(error);
        }
    })?;
    side_by_side(jobs.iter_mut().zip(diffs).collect(), |(job, diff)| job.attempt(|job| job.publish(diff?)));
    Ok(())
}

/// Maps the items on threads of their own. Those of the pool will not do, since writers wait for the pool.
fn side_by_side<T: Send, U: Send>(items: Vec<T>, work: impl Fn(T) -> U + Sync) -> Vec<U> {
    let threads = items.len().min(WRITERS);
    let mut results = Vec::from_iter(items.iter().map(|_| None));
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
