//! The edits of a store's retained revisions.

use osmtide_history::retained::{Known, lives};
use osmtide_model::{ObjectId, ObjectList, ObjectType, Result, Timestamp};
use osmtide_store::{Revision, Step, Store, View};

use crate::engine::EditFinder;
use crate::parts::{LifeVersion, Stamp};
use crate::{Choice, Edit};

/// Gives `each` the edits of a step, sorted by object and then by version. Those of the revisions after `until` only
/// end the others.
pub fn edits_of_store(
    store: &Store,
    step: &Step<'_>,
    until: Option<Revision>,
    choice: &Choice,
    mut each: impl FnMut(Vec<Edit>) -> Result<()>,
) -> Result<()> {
    let view = step.new;
    let mut traces = store.traces_of(step)?;
    let mut suspects = std::mem::take(&mut traces.touched);
    let mut engine = EditFinder::new(choice, Some(view), Stamp::ALWAYS.time + 1, &mut each);
    let has_several_sources = store.sources()?.len() > 1;
    for kind in ObjectType::ALL {
        for ids in Vec::from_iter(suspects.of_type(kind)).chunks(view.chunk_length() / 4) {
            let mut lives = lives(traces.take(ids)?, view, ids)?;
            if has_several_sources {
                drop_repeats(store, step.old, &mut lives)?;
            }
            if engine.needs_as_part(kind) {
                // A parent that the view lacks has changed itself.
                let reshaped = lives.iter().filter(|life| may_reshape(life)).map(|life| life[0].record.object_id());
                for parent in view.parents_of_all(&Vec::from_iter(reshaped))? {
                    suspects.insert(parent);
                }
            }
            let list = ObjectList::from_iter(lives.iter().flatten().map(|known| &known.record));
            let mut objects = list.iter();
            for life in &lives {
                let versions = life.iter().zip(objects.by_ref());
                let versions = versions.map(|(known, object)| LifeVersion {
                    object,
                    stamp: stamp(known, until),
                    is_late: known.is_late,
                });
                engine.add(&Vec::from_iter(versions))?;
            }
        }
    }
    engine.finish()
}

/// A way is among the suspects for itself or for its nodes, and either may change a relation.
fn may_reshape(life: &[Known]) -> bool {
    let first = &life[0];
    let is_same = |known: &Known| known.record.meta.visible && known.record.body == first.record.body;
    first.record.object_id().kind == ObjectType::Way || first.arrival.is_some() || !life.iter().all(is_same)
}

fn stamp(known: &Known, until: Option<Revision>) -> Stamp {
    let Some(arrival) = known.arrival else { return Stamp::ALWAYS };
    // What comes late has the shape of its arrival, since its parts may be just as late.
    let own_time = known.record.meta.timestamp.filter(|_| !known.is_late);
    Stamp {
        time: own_time.unwrap_or(arrival.time).seconds(),
        changeset: known.record.meta.changeset,
        cause: known.cause,
        is_beyond: until.is_some_and(|until| arrival.revision > until),
        ..Stamp::ALWAYS
    }
}

/// Two sources may each tell of an object that came and went within one diff. Only the feed remembers the first.
fn drop_repeats(store: &Store, old: &View, lives: &mut Vec<Vec<Known>>) -> Result<()> {
    let end_of_passing = |life: &[Known]| -> Option<(ObjectId, u32, Option<Timestamp>)> {
        let last = life.last().filter(|last| !last.record.meta.visible && last.arrival == life[0].arrival)?;
        Some((last.record.object_id(), last.record.meta.version, last.record.meta.timestamp))
    };
    let ends = Vec::from_iter(lives.iter().filter_map(|life| end_of_passing(life)));
    let Some(earliest) = ends.iter().map(|(.., time)| *time).min() else { return Ok(()) };
    let earlier = store.traces(old, &Vec::from_iter(ends.iter().map(|(id, ..)| *id)), earliest)?;
    let told = foldhash::HashSet::from_iter(earlier.iter().map(|it| (it.record.object_id(), it.record.meta.version)));
    lives.retain(|life| end_of_passing(life).is_none_or(|(id, version, _)| !told.contains(&(id, version))));
    Ok(())
}
