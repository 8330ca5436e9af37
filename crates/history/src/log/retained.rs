//! The versions of a few objects that a store still has: the present ones, and those in its feed.

use std::collections::BTreeMap;

use osmtide_model::merge::dated;
use osmtide_model::{Meta, Object, ObjectId, ObjectList, ObjectRef, Result};
use osmtide_store::{Store, Trace, TraceKind, View};

use super::find::Found;

/// The versions of the sorted `ids`, as a history would have them.
pub(super) fn find(store: &Store, view: &View, ids: &[ObjectId]) -> Result<Found> {
    let mut known = BTreeMap::<ObjectId, (Vec<Trace>, Option<Object>)>::new();
    for trace in store.traces(view, ids)? {
        known.entry(trace.record.object_id()).or_default().0.push(trace);
    }
    for present in view.fetch(ids)?.iter().flat_map(ObjectList::iter).map(ObjectRef::to_object) {
        let id = present.object_id();
        known.entry(id).or_default().1 = Some(present);
    }
    let lives = known.into_iter().map(|(id, (traces, present))| (id, life(&traces, present.as_ref())));
    Ok(lives.filter(|(_, life)| !life.is_empty()).map(|(id, life)| (id, ObjectList::from_iter(&life))).collect())
}

fn life(mut traces: &[Trace], present: Option<&Object>) -> Vec<Object> {
    let mut life = Vec::from_iter(state_before(traces, present).cloned());
    while let Some(Trace { revision, time, .. }) = traces.first() {
        let (own, later) = traces.split_at(traces.partition_point(|trace| trace.revision == *revision));
        let of_kind = |kind| own.iter().filter(move |trace| trace.kind == kind).map(|trace| &trace.record);
        let before = state_before(traces, present);
        let after = state_before(later, present);
        traces = later;

        let last = after.or(of_kind(TraceKind::Delete).next_back());
        let mut between = Vec::from_iter(of_kind(TraceKind::Replaced));
        between.sort_by_key(|record| record.meta.version);
        for record in between {
            let is_new = life.last().is_none_or(|known| known.meta.version < record.meta.version);
            if is_new && last.is_none_or(|last| record.meta.version < last.meta.version) {
                life.push(record.clone());
            }
        }
        let Some(record) = last.or(before).filter(|_| before != after) else { continue };
        let meta = Meta { visible: after.is_some(), ..record.meta };
        // A regional delete, a return or a repair has no version of its own, and so neither a time nor an author.
        life.push(if life.last().is_some_and(|known| meta.version <= known.meta.version) {
            Object { meta: dated(&meta, Some(*time)), user: String::new(), ..record.clone() }
        } else {
            record.clone()
        });
    }
    life
}

/// The object before all these traces.
fn state_before<'a>(traces: &'a [Trace], present: Option<&'a Object>) -> Option<&'a Object> {
    match traces.iter().find(|trace| trace.kind == TraceKind::Before) {
        Some(trace) => Some(&trace.record).filter(|record| record.meta.visible),
        None => present,
    }
}
