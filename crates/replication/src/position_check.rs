//! Checking a replica's position against a stream, before any diff is applied.

use std::path::Path;
use std::time::Duration;

use osmtide_formats::StreamState;
use osmtide_model::{Bounds, Error, ErrorKind, Progress, Result, Sequence, Timestamp, format_duration};

use crate::ledger::{Check, Event};
use crate::{ClaimedPosition, Replica, Stream};

/// How many of its usual steps a stream's next state may be later than a replica that cannot be checked exactly.
const FEW_STEPS: u32 = 3;
/// The step assumed of a stream with a single state: the coarsest cadence that is published.
pub(crate) const ASSUMED_STEP: Duration = Duration::from_secs(86_400);
/// The ledgered diffs that a new server is asked for, until it has one.
const MIRROR_SAMPLES: usize = 3;
/// A stream's newest diffs are read to learn where its region lies: up to this many, until they had this many nodes.
const REGION_SAMPLE: (usize, usize) = (31, 50);
/// For a stream with which `--from` cannot help: it has other data, or starts after the replica's time.
const OWN_STREAM_HINT: &str = "give the stream of the replica's own region";

/// The claim of one replica, held against one stream.
pub(crate) struct PositionCheck<'a> {
    pub(crate) path: &'a Path,
    pub(crate) claim: &'a ClaimedPosition,
    pub(crate) stream: &'a Stream,
    pub(crate) head: StreamState,
}

impl PositionCheck<'_> {
    /// Refuses a replica that is beyond the head. It never goes back, and it is not up to date either.
    pub(crate) fn refuse_beyond_head(&self, last: Sequence, bounds: Option<Bounds>) -> Result<()> {
        let StreamState { sequence, timestamp } = self.head;
        let url = self.stream.url();
        if last <= sequence {
            return Ok(());
        }
        if self.claim.timestamp.is_some_and(|own| timestamp > own) {
            return Err(self.misfit(
                last,
                format_args!("its head is the lower sequence {sequence}, at the later time {timestamp}"),
            ));
        }
        let mut hint = "a stale cache or mirror catches up; try again later".to_owned();
        let mut flag = "";
        if self.claim.server.as_ref() != Some(url) {
            self.refuse_other_region(last, bounds)?;
            hint = format!("{hint}, or {OWN_STREAM_HINT}");
            flag = " with --server";
        }
        let message =
            format!("{} is at sequence {last}, and {url} only at {sequence} ({timestamp})", self.path.display());
        Err(Error::new(ErrorKind::StreamBehind, message).with_hints(&hint, format_args!("{hint}{flag}")))
    }

    /// The state of the replica's own sequence, which must have the replica's time.
    pub(crate) fn own_state(&self, last: Sequence) -> Result<Option<StreamState>> {
        let state = self.stream.state_within(last, self.head)?;
        match (state, self.claim.timestamp) {
            (Some(state), Some(own)) if state.timestamp != own => {
                Err(self.misfit(last, format_args!("its state {last} has the time {}", state.timestamp)))
            }
            _ => Ok(state),
        }
    }

    /// The whole check. Gives how much of it could be made, and the time of the data.
    pub(crate) fn run(
        &self,
        last: Sequence,
        replica: &mut dyn Replica,
        progress: &Progress,
    ) -> Result<(Check, Timestamp)> {
        let own_state = self.own_state(last)?;
        let (mut check, time) = match (own_state, self.claim.timestamp) {
            (Some(state), Some(_)) => (Check::Passed, state.timestamp),
            (_, own) => {
                let time = if own.is_some() { own } else { replica.newest_object(progress)? };
                let time = time.ok_or_else(|| self.misfit(last, "the data has no timestamp to check it by"))?;
                self.check_next_state(last, own_state, time, replica.bounds()?)?;
                tracing::warn!("the start at sequence {last} is unverified: only the time of the next state fits it");
                (Check::Unverified, own_state.map_or(time, |state| state.timestamp))
            }
        };
        if self.claim.server.as_ref() != Some(self.stream.url()) && !self.mirror_has_our_diff(last, replica)? {
            let url = self.stream.url();
            match self.claim.server {
                Some(_) => tracing::warn!(
                    "{url} is not the stream that the replica names, so only the time was checked against it"
                ),
                None => tracing::warn!("the replica names no stream, so only the time was checked against {url}"),
            }
            check = if check == Check::Passed { Check::TimeOnly } else { check };
        }
        Ok((check, time))
    }

    fn check_next_state(
        &self,
        last: Sequence,
        own_state: Option<StreamState>,
        time: Timestamp,
        bounds: Option<Bounds>,
    ) -> Result<()> {
        let next = if last < self.head.sequence { self.stream.state_within(last.next(), self.head)? } else { None };
        let Some(state) = next.or(own_state) else {
            self.refuse_absent(last, bounds)?;
            self.stream.diff(last.next(), None)?;
            return Err(self.misfit(last, format_args!("it has neither state {last} nor {} to check by", last.next())));
        };
        let step = self.stream.usual_step(state, self.head)?.unwrap_or(ASSUMED_STEP);
        let is_later = state.timestamp > time || (next.is_none() && state.timestamp == time);
        if is_later && state.timestamp.since(time) <= step * FEW_STEPS {
            return Ok(());
        }
        let StreamState { sequence, timestamp } = state;
        let step = format_duration(step);
        let why = format!(
            "its state {sequence} has the time {timestamp}, not within {FEW_STEPS} steps of {step} after {time}"
        );
        Err(self.misfit(last, why))
    }

    /// Fails if the stream does not reach back to `last`: it has expired there, or is that of other data.
    pub(crate) fn refuse_absent(&self, last: Sequence, bounds: Option<Bounds>) -> Result<()> {
        let expired = match self.stream.refuse_expired(last, self.head.sequence) {
            Err(error) if error.kind() == ErrorKind::Expired => error,
            other => return other,
        };
        if self.claim.server.as_ref() == Some(self.stream.url()) {
            return Err(expired);
        }
        self.refuse_other_region(last, bounds)?;
        let Some((time, horizon)) = self.claim.timestamp.zip(self.stream.remembered_horizon(self.head).ok()) else {
            return Err(expired);
        };
        let StreamState { sequence, timestamp } = horizon.oldest;
        if timestamp <= time {
            let why = format!("it has that time under another number, and starts at {sequence} ({timestamp})");
            return Err(self.misfit(last, why));
        }
        // A mirror's missing diffs would about fill the time from the replica's to its oldest state's.
        let gap = timestamp.since(time);
        let step = horizon.step().unwrap_or(ASSUMED_STEP);
        if horizon.step().is_some() && step.saturating_mul(sequence.0.saturating_sub(last.0)) > (gap + step) * FEW_STEPS
        {
            let why = format!("it starts at {sequence} ({timestamp}), too many diffs later for so short a time");
            return Err(self
                .misfit(last, why)
                .with_hints(OWN_STREAM_HINT, format_args!("{OWN_STREAM_HINT} with --server")));
        }
        Err(expired)
    }

    fn refuse_other_region(&self, last: Sequence, bounds: Option<Bounds>) -> Result<()> {
        if let Some(ours) = bounds
            && let Some(theirs) = self.area_of_newest_diffs().filter(|theirs| !theirs.intersects(ours))
        {
            let why = format!("its newest edits lie in {theirs}, and the replica in {ours}");
            return Err(self
                .misfit(last, why)
                .with_hints(OWN_STREAM_HINT, format_args!("{OWN_STREAM_HINT} with --server")));
        }
        Ok(())
    }

    /// A small region has many days without edits, and one node may lie far out, as on a ferry route.
    fn area_of_newest_diffs(&self) -> Option<Bounds> {
        let (most_diffs, enough_nodes) = REGION_SAMPLE;
        let newest = (0..=self.head.sequence.0).rev().take(most_diffs).map(Sequence);
        let present = newest.take_while(|&sequence| self.stream.has_diff(sequence).unwrap_or(false));
        let mut locations = Vec::new();
        for published in present.map_while(|sequence| self.stream.diff(sequence, None).ok()) {
            let visible = published.diff.iter().filter(|record| record.meta().visible);
            locations.extend(visible.filter_map(|record| record.location()));
            if locations.len() >= enough_nodes {
                break;
            }
        }
        Bounds::around(locations)
    }

    /// Regional streams can share the planet's numbers and states, so only the bytes of a diff tell them apart.
    fn mirror_has_our_diff(&self, last: Sequence, replica: &dyn Replica) -> Result<bool> {
        let mut asked = 0;
        for entry in replica.recent_entries() {
            let Event::Diff(diff) = entry?.event else { continue };
            if asked == MIRROR_SAMPLES || Some(&diff.server) != self.claim.server.as_ref() {
                break;
            }
            if diff.tally.changes == 0 || diff.sequence > last {
                continue;
            }
            match self.stream.diff_hash(diff.sequence)? {
                Some(hash) if hash == diff.sha256 => return Ok(true),
                Some(_) => {
                    return Err(
                        self.misfit(last, format_args!("its diff {} is not the one in the ledger", diff.sequence))
                    );
                }
                None => asked += 1,
            }
        }
        Ok(false)
    }

    fn misfit(&self, last: Sequence, why: impl std::fmt::Display) -> Error {
        let path = self.path.to_string_lossy();
        let url = self.stream.url().as_str();
        let time = self.claim.timestamp.map_or_else(String::new, |time| format!(" ({time})"));
        let server = self.claim.server.as_ref().map_or_else(String::new, |server| format!(" of {server}"));
        let message = format!("{path} is at sequence {last}{time}{server}, which does not fit {url}: {why}");
        let from = self.claim.timestamp.map_or_else(|| last.to_string(), String::from);
        let command =
            shlex::try_join(["osmtide", "update", &path, "--server", url, "--from", &from]).unwrap_or_default();
        Error::new(ErrorKind::Position, message).with_hints(
            format_args!("if this stream carries the same data, say that the replica stands at {from}"),
            format_args!("if this stream carries the same data, run: {command}"),
        )
    }
}
