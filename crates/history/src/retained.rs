//! An object's life as a store knows it, from the traces in its feed.

use std::time::Duration;

use osmtide_model::merge::dated;
use osmtide_model::{Meta, Object, ObjectId, ObjectList, ObjectRef, Result};
use osmtide_store::{Arrival, Occasion, Trace, TraceKind, View};
use serde::Serialize;

/// No upload takes longer to reach a diff.
const LONGEST_DELAY: Duration = Duration::from_hours(24);

/// Why a change has no author.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Cause {
    /// The object left a regional stream, or entered it.
    Regional,
    /// The store was mended from a snapshot.
    Repair,
    /// A source was added or removed.
    Source,
}

impl Cause {
    /// The word for it.
    pub fn name(self) -> &'static str {
        ["regional", "repair", "source"][self as usize]
    }
}

/// One state of an object.
#[derive(Clone, Debug)]
pub struct Known {
    /// The version. With a `cause` it is dated at its revision, and has no author.
    pub record: Object,
    /// The revision that brought it, unless it was there before all the traces.
    pub arrival: Option<Arrival>,
    /// Why it has no author.
    pub cause: Option<Cause>,
    /// Whether it is much older than the revision that brought the object, as when a way comes into a region.
    pub is_late: bool,
}

/// The states of an object, each once, given its traces from the oldest on and what it is after them.
fn life(mut traces: &[Trace], present: Option<&Object>) -> Vec<Known> {
    let first = state_before(traces, present).cloned();
    let mut life = Vec::from_iter(first.map(|record| Known { record, arrival: None, cause: None, is_late: false }));
    while let Some(&Trace { arrival, .. }) = traces.first() {
        let (own, later) = traces.split_at(traces.partition_point(|trace| trace.arrival == arrival));
        let of_kind = |kind| own.iter().filter(move |trace| trace.kind == kind).map(|trace| &trace.record);
        let before = state_before(traces, present);
        let after = state_before(later, present);
        traces = later;

        let last = after.or(of_kind(TraceKind::Delete).next_back());
        let mut between = Vec::from_iter(of_kind(TraceKind::Replaced));
        between.sort_by_key(|record| record.meta.version);
        between.retain(|record| last.is_none_or(|last| record.meta.version < last.meta.version));
        let is_passing = before.is_none() && after.is_none();
        if is_passing {
            // Nothing of it stays, so only a delete can be the end of it, and an overlap may tell of it again.
            between.truncate(between.iter().rposition(|record| !record.meta.visible).map_or(0, |end| end + 1));
            let is_past = |end: &&Object| arrival.origin == Occasion::Overlap && end.meta.timestamp <= arrival.earlier;
            if between.last().is_some_and(is_past) {
                continue;
            }
        }
        for record in between {
            let known = life.last().map(|known| &known.record.meta);
            let is_new = known.is_none_or(|known| known.version < record.meta.version);
            if is_new && (record.meta.visible || known.is_some_and(|known| known.visible)) {
                life.push(Known { record: record.clone(), arrival: Some(arrival), cause: None, is_late: false });
            }
        }
        if let Some(record) = last.or(before).filter(|_| before != after) {
            life.push(ending(record, after.is_some(), arrival, life.last()));
        }
    }
    life
}

/// The state in which a revision leaves an object.
fn ending(record: &Object, visible: bool, arrival: Arrival, previous: Option<&Known>) -> Known {
    let meta = Meta { visible, ..record.meta };
    let repeats = previous.is_some_and(|previous| {
        let known = &previous.record.meta;
        let keeps_time = meta.timestamp.is_some() && meta.timestamp == known.timestamp;
        (meta.version != 0 && meta.version <= known.version)
            || (!visible && keeps_time && previous.arrival != Some(arrival))
    });
    let is_old = meta.timestamp.zip(arrival.earlier).is_some_and(|(own, earlier)| earlier.since(own) > LONGEST_DELAY);
    let is_late = is_old && previous.is_none_or(|previous| !previous.record.meta.visible);
    let cause = match arrival.origin {
        Occasion::Repair => Some(Cause::Repair),
        Occasion::Source => Some(Cause::Source),
        _ => (repeats || (is_late && meta.version > 1)).then_some(Cause::Regional),
    };
    let record = match cause {
        Some(_) => Object { meta: dated(&meta, Some(arrival.time)), user: String::new(), ..record.clone() },
        None => record.clone(),
    };
    Known { record, arrival: Some(arrival), cause, is_late }
}

/// The object before all these traces.
fn state_before<'a>(traces: &'a [Trace], present: Option<&'a Object>) -> Option<&'a Object> {
    match traces.iter().find(|trace| trace.kind == TraceKind::Before) {
        Some(trace) => Some(&trace.record).filter(|record| record.meta.visible),
        None => present,
    }
}

/// The lives of those of the sorted `ids` that the traces or the view have, in order.
pub fn lives(mut traces: Vec<Trace>, view: &View, ids: &[ObjectId]) -> Result<Vec<Vec<Known>>> {
    traces.sort_by_key(|trace| trace.record.object_id());
    let lists = view.fetch(ids)?;
    let mut present = lists.iter().flat_map(ObjectList::iter).peekable();
    let mut rest = &traces[..];
    let lives = ids.iter().map(|&id| {
        let own = rest.split_off(..rest.partition_point(|trace| trace.record.object_id() == id));
        let object = present.next_if(|object| object.id() == id).map(ObjectRef::to_object);
        life(own.unwrap_or_default(), object.as_ref())
    });
    Ok(lives.filter(|life| !life.is_empty()).collect())
}
