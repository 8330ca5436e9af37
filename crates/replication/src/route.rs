//! Catching up: which stream to take for which stretch, from the coarsest to the final one.

use std::cmp::Reverse;
use std::time::Duration;

use osmtide_formats::StreamState;
use osmtide_model::{Error, ErrorKind, Result, Timestamp};

use crate::ledger::{Check, Origin};
use crate::plan::{data_time, plan_from_time};
use crate::position_check::ASSUMED_STEP;
use crate::{CatchUp, Plan, Replica, Stream, StreamPoint, UpdateOptions, plan};

/// The part of an update that is on one stream.
#[derive(Clone, Debug)]
pub struct Leg {
    /// The stream.
    pub stream: Stream,
    /// Its diffs.
    pub plan: Plan,
}

/// All that an update will apply.
#[derive(Clone, Debug)]
pub struct Itinerary {
    /// The stretches on coarser streams, in order.
    pub coarse: Vec<Leg>,
    /// The stretch on the final stream.
    pub last: Leg,
    /// What the replica must remember until it is on the final stream.
    pub catch_up: Option<CatchUp>,
}

/// Checks the replica against its stream, and plans its way to the head of `stream`. Nothing is changed.
///
/// The coarser streams are those of the options or, in the middle of a catch-up to `stream`, the remembered ones.
/// They are not asked for anything while the replica is less than the margin behind.
pub fn route(replica: &mut dyn Replica, stream: &Stream, options: &UpdateOptions) -> Result<Itinerary> {
    let options = &with_remembered(replica, stream, options)?;
    let coarse = coarse_streams(stream, options)?;
    let direct = |plan| Itinerary { coarse: Vec::new(), last: Leg { stream: stream.clone(), plan }, catch_up: None };
    if coarse.is_empty() {
        return plan(replica, stream, options).map(direct);
    }
    let claim = replica.claim();
    let own = coarse.iter().find(|other| options.from.is_none() && claim.server.as_ref() == Some(other.url()));
    // `until` names a place in the final stream, so it says nothing about another.
    let open_ended = UpdateOptions { until: None, ..options.clone() };
    let first = own.unwrap_or(stream);
    let planned = plan(replica, first, if own.is_some() { &open_ended } else { options }).and_then(|plan| {
        if plan.last > plan.start.sequence.next() {
            first.refuse_expired(plan.start.sequence, plan.head.sequence)?;
        }
        Ok(plan)
    });
    // A sequence of some other stream proves nothing by being absent from this one.
    let may_go_by_time = options.from.is_some()
        || claim.sequence.is_none()
        || claim.server.as_ref().is_none_or(|server| server == first.url());
    let (time, origin, check) = match (&planned, options.from) {
        (Err(error), _) if error.kind() != ErrorKind::Expired || !may_go_by_time => return Err(error.clone()),
        (Ok(plan), Some(StreamPoint::Sequence(_))) => (plan.start.timestamp, Origin::FromTime, Check::Overridden),
        (Err(error), Some(StreamPoint::Sequence(_))) => {
            return Err(error.clone().with_hints(
                "to catch up from a coarser stream, say where the data stands as a time",
                "to catch up from a coarser stream, give --from as the data's time",
            ));
        }
        (Ok(plan), None) if claim.sequence.is_some() => (plan.start.timestamp, Origin::OwnTime, Check::Searched),
        _ => data_time(replica, options)?,
    };

    let head = match &planned {
        Ok(plan) if own.is_none() => plan.head,
        _ => stream.head(None)?,
    };
    let planner = Planner { stream, head, goal: goal(stream, head, options.until)?, options };
    let planned = match planned {
        Ok(plan) if own.is_none() && planner.goal.since(time) <= options.margin() => return Ok(direct(plan)),
        planned => planned,
    };
    let start = LegStart { time, origin, check, on: planned.ok().map(|plan| Leg { stream: first.clone(), plan }) };
    let ordered = by_cadence(&coarse)?;
    let (legs, plan) =
        planner.legs(&ordered, &start, StreamChoice::Worthwhile).or_else(|error| match error.kind() {
            ErrorKind::Expired => planner.legs(&ordered, &start, StreamChoice::Any),
            _ => Err(error),
        })?;
    let via = coarse.iter().map(|other| other.url().clone()).collect();
    let wind_back_seconds = options.margin().as_secs();
    let catch_up = (!legs.is_empty()).then(|| CatchUp { server: stream.url().clone(), via, wind_back_seconds });
    Ok(Itinerary { coarse: legs, catch_up, ..direct(plan) })
}

/// The options with the streams of an unfinished catch-up to `stream` and, unless they have their own, its margin.
fn with_remembered(replica: &dyn Replica, stream: &Stream, options: &UpdateOptions) -> Result<UpdateOptions> {
    let settings = replica.settings()?;
    let mut options = options.clone();
    if let Some(catch_up) = settings.unfinished_catch_up(&replica.claim()).filter(|it| it.server == *stream.url()) {
        options.catch_up.extend(catch_up.via.iter().map(ToString::to_string));
        options.wind_back.get_or_insert(Duration::from_secs(catch_up.wind_back_seconds));
    }
    Ok(options)
}

fn coarse_streams(stream: &Stream, options: &UpdateOptions) -> Result<Vec<Stream>> {
    let mut streams: Vec<Stream> = Vec::new();
    for address in &options.catch_up {
        let other = stream.sibling(address)?;
        if other.url() != stream.url() && streams.iter().all(|known| known.url() != other.url()) {
            streams.push(other);
        }
    }
    Ok(streams)
}

/// The streams with their heads, the coarsest first.
fn by_cadence(streams: &[Stream]) -> Result<Vec<(&Stream, StreamState)>> {
    let mut measured = Vec::new();
    for stream in streams {
        let head = stream.head(None)?;
        measured.push((stream.usual_step(head, head)?.unwrap_or(ASSUMED_STEP), stream, head));
    }
    measured.sort_by_key(|&(step, ..)| Reverse(step));
    Ok(measured.into_iter().map(|(_, stream, head)| (stream, head)).collect())
}

/// The time of the state at which the update will end. No coarser diff may go past it.
fn goal(stream: &Stream, head: StreamState, until: Option<StreamPoint>) -> Result<Timestamp> {
    let (until, state) = match until {
        None => return Ok(head.timestamp),
        Some(until @ StreamPoint::Sequence(sequence)) => {
            (until, stream.state_within(sequence.min(head.sequence), head)?)
        }
        Some(until @ StreamPoint::Time(time)) => (until, stream.search(time, head)?.at_or_before),
    };
    state.map(|state| state.timestamp).ok_or_else(|| {
        Error::new(ErrorKind::Expired, format_args!("{} has no state at {until}", stream.url())).with_hints(
            "in a catch-up, the end names a place in the final stream",
            "with --catch-up, --until names a place in the final stream",
        )
    })
}

/// Where the data stands before a leg.
#[derive(Clone)]
struct LegStart {
    time: Timestamp,
    origin: Origin,
    check: Check,
    /// The replica's own stream and the plan that carries on in it, while it is on one that can.
    on: Option<Leg>,
}

/// Which of the coarser streams to take.
#[derive(Clone, Copy, PartialEq, Eq)]
enum StreamChoice {
    /// Those that have a whole diff to give beyond their overlap.
    Worthwhile,
    /// All that bring the data forward, because a finer one does not reach back.
    Any,
}

struct Planner<'a> {
    stream: &'a Stream,
    head: StreamState,
    goal: Timestamp,
    options: &'a UpdateOptions,
}

impl Planner<'_> {
    fn legs(
        &self,
        coarse: &[(&Stream, StreamState)],
        start: &LegStart,
        choice: StreamChoice,
    ) -> Result<(Vec<Leg>, Plan)> {
        let mut legs = Vec::new();
        let mut standing = start.clone();
        for &(stream, head) in coarse {
            let Some(end) = self.end_in(stream, head, standing.time)? else { continue };
            let plan = match self.enter(stream, head, &standing, Some(StreamPoint::Sequence(end.sequence))) {
                Err(error) if error.kind() == ErrorKind::Expired => {
                    tracing::warn!("{} is left out of the catch-up: {error}", stream.url());
                    continue;
                }
                plan => Plan { last: end.sequence, ..plan? },
            };
            let is_on_final = standing.on.as_ref().is_some_and(|leg| leg.stream.url() == self.stream.url());
            // Leaving the final stream costs an overlap on the way back.
            let pays = !is_on_final || end.timestamp.since(standing.time) > self.options.margin();
            if choice == StreamChoice::Any || (pays && plan.last > plan.overlap_end.unwrap_or(plan.start).sequence) {
                legs.push(Leg { stream: stream.clone(), plan });
                standing = LegStart { time: end.timestamp, origin: Origin::OwnTime, check: Check::Searched, on: None };
            }
        }
        Ok((legs, self.enter(self.stream, self.head, &standing, self.options.until)?))
    }

    /// The last state of a coarser stream that is later than `time`, and from which the goal can be reached.
    fn end_in(&self, stream: &Stream, head: StreamState, time: Timestamp) -> Result<Option<StreamState>> {
        let mut limit = self.goal;
        while let Some(end) = stream.search(limit, head)?.at_or_before.filter(|end| end.timestamp > time) {
            if !self.overlap_passes_until(end.timestamp)? {
                return Ok(Some(end));
            }
            limit = end.timestamp.saturating_sub(Duration::from_secs(1));
        }
        Ok(None)
    }

    /// Where the final stream's times step backwards, a state before the goal in time can be after it in sequence.
    fn overlap_passes_until(&self, time: Timestamp) -> Result<bool> {
        let Some(StreamPoint::Sequence(until)) = self.options.until else { return Ok(false) };
        let around = self.stream.search(time, self.head)?;
        let end = around.at_or_before.filter(|state| state.timestamp == time).or(around.after);
        Ok(around.at_or_before.is_some() && end.is_some_and(|end| end.sequence > until))
    }

    fn enter(
        &self,
        stream: &Stream,
        head: StreamState,
        standing: &LegStart,
        until: Option<StreamPoint>,
    ) -> Result<Plan> {
        if let Some(own) = standing.on.as_ref().filter(|own| own.stream.url() == stream.url()) {
            return Ok(own.plan.clone());
        }
        let LegStart { time, origin, check, .. } = *standing;
        let plan = plan_from_time(stream, head, (time, origin, check), self.options.margin(), until)?;
        stream.refuse_expired(plan.start.sequence, head.sequence)?;
        Ok(plan)
    }
}
