//! Deciding which diffs to apply. Only the root state says how far to go.

use std::time::Duration;

use osmtide_formats::StreamState;
use osmtide_model::{Error, ErrorKind, Result, Sequence, Timestamp, format_duration};

use crate::ledger::{Check, Event, Origin, Start};
use crate::position_check::{ASSUMED_STEP, PositionCheck};
use crate::stream::{EXPIRED_HINT, START_AFRESH};
use crate::{Replica, Stream, StreamPoint, UpdateOptions};

/// A stream has gone quiet when it has published nothing for this long, and for this many of its usual steps.
const QUIET: (Duration, u32) = (Duration::from_secs(3600), 3);

/// The diffs that an update will apply.
#[derive(Clone, Debug)]
pub struct Plan {
    /// The stream's root state.
    pub head: StreamState,
    /// The sequence before the first diff, with the time of its state or else of the data.
    pub start: StreamState,
    /// The end of the overlap, whose diffs commit as one or not at all.
    pub overlap_end: Option<StreamState>,
    /// The last diff. It equals the start if there is nothing to apply.
    pub last: Sequence,
    /// Whether `until` lies beyond the head.
    pub short_of_until: bool,
    /// The ledger's entry for any start but an ordinary one.
    pub entry: Option<Start>,
}

/// Checks the replica against the stream and makes the plan. Nothing is changed.
pub fn plan(replica: &mut dyn Replica, stream: &Stream, options: &UpdateOptions) -> Result<Plan> {
    let path = replica.path().to_owned();
    let claim = replica.claim();
    let head = stream.head(claim.state())?;
    let position = PositionCheck { path: &path, claim: &claim, stream, head };

    let (origin, check, start) = match (options.from, claim.sequence) {
        (Some(StreamPoint::Sequence(sequence)), _) => {
            position.refuse_beyond_head(sequence, None)?;
            let time = stream.state_within(sequence, head)?.map(|state| state.timestamp).or(claim.timestamp);
            (
                Origin::FromSequence,
                Check::Overridden,
                StreamState { sequence, timestamp: time.unwrap_or(Timestamp::EPOCH) },
            )
        }
        (None, Some(sequence)) => {
            position.refuse_beyond_head(sequence, replica.bounds()?)?;
            let (check, timestamp) = position.run(sequence, replica, &options.progress)?;
            (Origin::OwnSequence, check, StreamState { sequence, timestamp })
        }
        _ => return plan_from_time(stream, head, data_time(replica, options)?, options.margin(), options.until),
    };
    let ordinary = check == Check::Passed && claim.server.as_ref() == Some(stream.url());
    let entry = (!ordinary).then(|| Start { server: stream.url().clone(), sequence: start.sequence, origin, check });
    let replayed = if options.from.is_some() { last_ledgered(replica, stream)? } else { None };
    let overlap_end = replayed.filter(|end| (start.sequence.next()..=head.sequence).contains(&end.sequence));
    Plan::new(stream, head, (start, overlap_end), options.until, entry)
}

/// The replica's own state, if the ledger knows that a diff of this stream brought it there.
/// Diffs up to there are replayed on newer data, which makes them an overlap.
fn last_ledgered(replica: &dyn Replica, stream: &Stream) -> Result<Option<StreamState>> {
    let Some(own) = replica.claim().state() else { return Ok(None) };
    for entry in replica.recent_entries() {
        match entry?.event {
            Event::Diff(diff) => {
                return Ok((diff.sequence == own.sequence && diff.server == *stream.url()).then_some(own));
            }
            Event::Commit(_) => {}
            _ => break,
        }
    }
    Ok(None)
}

/// The time that a start is searched from, with where it comes from and how sure that is.
pub(crate) fn data_time(replica: &mut dyn Replica, options: &UpdateOptions) -> Result<(Timestamp, Origin, Check)> {
    match (options.from, replica.claim().timestamp) {
        (Some(StreamPoint::Time(time)), _) => Ok((time, Origin::FromTime, Check::Overridden)),
        (_, Some(time)) => Ok((time, Origin::OwnTime, Check::Searched)),
        (_, None) => {
            let time = replica.newest_object(&options.progress)?.ok_or_else(|| {
                Error::usage(format_args!("{} has neither a position nor any timestamp", replica.path().display()))
                    .with_hints("say where the data stands", "say where the data stands with --from")
            })?;
            Ok((time, Origin::NewestObject, Check::Searched))
        }
    }
}

/// The plan for data of which only the time counts, as at a switch of cadence.
pub(crate) fn plan_from_time(
    stream: &Stream,
    head: StreamState,
    (time, origin, check): (Timestamp, Origin, Check),
    margin: Duration,
    until: Option<StreamPoint>,
) -> Result<Plan> {
    let (start, overlap_end) = start_from_time(stream, head, time, margin)?;
    let entry = Start { server: stream.url().clone(), sequence: start.sequence, origin, check };
    Plan::new(stream, head, (start, overlap_end), until, Some(entry))
}

impl Plan {
    fn new(
        stream: &Stream,
        head: StreamState,
        (start, overlap_end): (StreamState, Option<StreamState>),
        until: Option<StreamPoint>,
        entry: Option<Start>,
    ) -> Result<Self> {
        let (last, short_of_until) = last_diff(stream, head, overlap_end.unwrap_or(start), until)?;
        if start.sequence == head.sequence {
            warn_if_quiet(stream, head);
        }
        Ok(Self { head, start, overlap_end, last, short_of_until, entry })
    }

    /// Fails if it ends at the head because `until` lies beyond that.
    pub(crate) fn refuse_short_of(&self, until: Option<StreamPoint>) -> Result<()> {
        let Some(until) = until.filter(|_| self.short_of_until) else { return Ok(()) };
        let StreamState { sequence, timestamp } = self.head;
        let message = format!("the end, {until}, is beyond the stream's head, sequence {sequence} ({timestamp})");
        Err(Error::new(ErrorKind::StreamBehind, message)
            .with_hints("try again later", "try again later, or with an earlier --until"))
    }

    /// The number of diffs.
    pub fn diffs(&self) -> u32 {
        self.last.0 - self.start.sequence.0
    }
}

/// The start for data as of `time`, wound back by the margin, and the end of the overlap that this makes.
fn start_from_time(
    stream: &Stream,
    head: StreamState,
    time: Timestamp,
    margin: Duration,
) -> Result<(StreamState, Option<StreamState>)> {
    let around = stream.search(time, head)?;
    let exact = around.at_or_before.filter(|state| state.timestamp == time);
    let Some(end) = exact.or(around.after) else {
        let message = format!("the data is as of {time}, and {} only at {}", stream.url(), head.timestamp);
        return Err(Error::new(ErrorKind::StreamBehind, message).with_hint("try again later"));
    };
    let wound_back = time.saturating_sub(margin);
    let Some(start) = stream.search(wound_back, head)?.at_or_before.or(exact) else {
        let url = stream.url();
        let margin = format_duration(margin);
        let message =
            format!("the diffs needed have expired: {url} does not reach back to {time} less the margin of {margin}");
        let error = Error::new(ErrorKind::Expired, message);
        return Err(match around.at_or_before {
            Some(_) => error.with_hints(
                "if no upload took that long, wind back less; otherwise start from a fresh snapshot",
                "if no upload took that long, give a smaller --wind-back; otherwise start from a fresh snapshot",
            ),
            None => error.with_hints(START_AFRESH, EXPIRED_HINT),
        });
    };
    Ok((start, (end.sequence > start.sequence).then_some(end)))
}

/// The last diff to apply, given the earliest state at which the replica can stand.
fn last_diff(
    stream: &Stream,
    head: StreamState,
    earliest: StreamState,
    until: Option<StreamPoint>,
) -> Result<(Sequence, bool)> {
    let StreamState { sequence, timestamp } = earliest;
    match until {
        None => Ok((head.sequence, false)),
        Some(StreamPoint::Sequence(until)) if until >= sequence => {
            Ok((until.min(head.sequence), until > head.sequence))
        }
        Some(StreamPoint::Time(until)) if until >= timestamp => {
            let found = stream.search(until, head)?.at_or_before;
            Ok((found.map_or(sequence, |state| state.sequence.max(sequence)), until > head.timestamp))
        }
        Some(until) => Err(Error::usage(format_args!(
            "the end, {until}, is behind the position, sequence {sequence} ({timestamp})"
        ))
        .with_hints("a replica never goes back", "a replica never goes back, so give a later --until")),
    }
}

fn warn_if_quiet(stream: &Stream, head: StreamState) {
    let age = stream.clock().now().since(head.timestamp);
    if age > QUIET.0 && age > stream.usual_step(head, head).ok().flatten().unwrap_or(ASSUMED_STEP) * QUIET.1 {
        let url = stream.url();
        let age = format_duration(age);
        tracing::warn!("the stream {url} has gone quiet: its newest state is {age} old ({})", head.timestamp);
    }
}
