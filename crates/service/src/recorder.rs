//! Puts what an update does on the board and in the log, as it happens.

use std::fmt;
use std::sync::Arc;
use std::time::{Duration, Instant};

use osmtide_model::{Error, ErrorKind, Result, Tally};
use osmtide_replication::ledger::{AppliedDiff, Entry, Event};
use osmtide_replication::{Replica, Watcher};
use osmtide_store::{AnyReplica, Revision};

use crate::board::{Board, Failure, now};
use crate::remedy::Remedies;

/// The ledger entries on the page.
const TAIL: usize = 12;
/// The incomplete ways that one line of the log names. The ledger has the rest.
const LOGGED_WAYS: usize = 20;
/// The ledger entries from which the charts are drawn after a restart: a day of minutes, with their commits.
const RECALLED: usize = 3000;

pub(crate) struct Recorder {
    pub(crate) board: Arc<Board>,
    pub(crate) remedies: Remedies,
}

impl Recorder {
    /// Notes a replica that was just opened. The first time, its ledger also gives the charts a past.
    pub(crate) fn opened(&self, replica: &dyn Replica) {
        let is_first = self.board.lock().lag_series.points.is_empty();
        let entries = recent_entries(replica, if is_first { RECALLED } else { TAIL });
        let revision = revision(replica);
        self.board.change(|facts| {
            for entry in entries.iter().rev() {
                let Event::Diff(diff) = &entry.event else { continue };
                facts.last_advance = facts.last_advance.max(Some(entry.applied_at));
                if is_first {
                    facts.change_series.add(entry.applied_at, diff.tally.changes as f64);
                    let lag = diff.timestamp.map(|time| entry.applied_at.since(time).as_secs_f64());
                    lag.into_iter().for_each(|lag| facts.lag_series.add(entry.applied_at, lag));
                }
            }
            facts.ledger = entries.into_iter().take(TAIL).collect();
            // It may be another replica now, in which what the followers had finished means nothing.
            if (&facts.claim, facts.revision) != (&replica.claim(), revision) {
                facts.followers.iter_mut().for_each(|follower| follower.finished = None);
            }
            facts.move_to(replica.claim(), revision);
            facts.holds_lock = true;
        });
    }
}

impl Watcher for Recorder {
    fn retrying(&self, url: &str, error: &Error, wait: Duration) {
        let error = self.remedies.fit(error.clone().at(url));
        self.board.change(|facts| {
            facts.count_error(&error);
            let failure = Failure::new(&error, facts.retries.get(url)).backing_off(wait, false);
            facts.retries.insert(url.to_owned(), failure);
        });
    }

    fn answered(&self, url: &str) {
        let mut facts = self.board.lock();
        facts.last_answer = Some(now());
        facts.retries.remove(url);
    }

    fn staging(&self) -> Result<()> {
        let mut facts = self.board.lock();
        if facts.is_stopping() {
            return Err(Error::new(ErrorKind::Usage, "the service is stopping"));
        }
        facts.committing.get_or_insert_with(Instant::now);
        Ok(())
    }

    fn committed(&self, replica: &dyn Replica, diffs: &[AppliedDiff]) {
        let claim = replica.claim();
        let revision = revision(replica);
        let mut tally = Tally::default();
        let seconds = self.board.lock().committing.map_or(0.0, |began| began.elapsed().as_secs_f64());
        diffs.iter().for_each(|diff| tally += diff.tally);
        tracing::info!(
            sequence = claim.sequence.map(|sequence| sequence.0),
            timestamp = claim.timestamp.map(String::from),
            revision = revision.map(|revision| revision.0),
            diffs = diffs.len(),
            changes = tally.changes,
            version_jumps = tally.version_jumps,
            seconds = (seconds * 1e3).round() / 1e3,
            "committed"
        );
        let clipped = || diffs.iter().filter_map(|diff| diff.clipped.as_ref());
        let incomplete: u64 = clipped().map(|clipped| clipped.incomplete_ways).sum();
        if incomplete > 0 {
            let ids = clipped().flat_map(|clipped| &clipped.incomplete_way_ids).take(LOGGED_WAYS);
            let ways = ids.map(|id| format!("w{id}")).collect::<Vec<_>>().join(" ");
            tracing::info!(count = incomplete, ways, "ways were left incomplete at the region's edge");
        }
        let tail = recent_entries(replica, TAIL);
        self.board.change(|facts| {
            // An update reads the root state again, and may have found a later one than the poll did.
            if claim.server == facts.server && claim.sequence > facts.head.map(|head| head.sequence) {
                facts.head = claim.state();
            }
            facts.move_to(claim, revision);
            facts.commit_seconds.observe(seconds);
            facts.change_series.add(now(), tally.changes as f64);
            facts.diffs += diffs.len() as u64;
            facts.tally += tally;
            for clipped in clipped() {
                let sum = facts.clipped.get_or_insert_default();
                sum.outside += clipped.outside;
                sum.left_region += clipped.left_region;
                sum.incomplete_ways += clipped.incomplete_ways;
            }
            facts.committing = None;
            facts.failure = None;
            facts.retries.clear();
            facts.heartbeat = Instant::now();
            facts.last_advance = Some(now());
            facts.ledger = tail.into();
        });
    }
}

impl fmt::Debug for Recorder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Recorder")
    }
}

fn revision(replica: &dyn Replica) -> Option<Revision> {
    AnyReplica::at(replica.path()).revision().ok()?
}

/// Newest first. An entry that cannot be read is for the update loop to refuse; here it only ends the list.
fn recent_entries(replica: &dyn Replica, most: usize) -> Vec<Entry> {
    replica.recent_entries().take(most).map_while(Result::ok).collect()
}
