//! Working out the net changes between two views, a chunk at a time.
//!
//! The feed names the objects that were touched, and the two views tell what became of them. Geometry changes upwards
//! only, so one pass does: nodes mark their ways and relations, and ways their relations. The later view's parents are
//! enough, since a parent that only the earlier one has changed its own members.

use std::collections::BTreeMap;

use osmtide_formats::external::{Sorted, Sorter};
use osmtide_model::{ObjectId, ObjectList, ObjectRef, ObjectType, Result};

use super::Action;
use super::list::{ChangeList, ListWriter, Outline};
use crate::View;
use crate::page::{Table, sorted};
use crate::query::{find, same_shape};

/// The records of the feed that are read in one transaction.
const RECORDS_AT_ONCE: usize = 1000;

// Why an object is a suspect. A number above these is the feed's record that has its delete.
const RESHAPED_MEMBER: i64 = -1;
const TOUCHED: i64 = 0;

/// For each type, the keys of the objects that may have changed, each with a reason.
struct Suspects([Sorter<2>; 3]);

impl Suspects {
    fn add(&mut self, id: ObjectId, reason: i64) -> Result<()> {
        self.0[id.kind as usize].push([id.key(), reason])
    }
}

/// All that is known of one object before the views are asked.
struct Suspect {
    id: ObjectId,
    is_touched: bool,
    has_reshaped_member: bool,
    delete_record: Option<i64>,
}

/// How far a change is followed.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Reach {
    /// To the object itself.
    Direct,
    /// To all whose geometry changes with it.
    Parents,
}

pub(super) fn changes(old: &View, new: &View, reach: Reach) -> Result<ChangeList> {
    let budget = &new.pages.budget;
    let sorter = || Sorter::new(&std::env::temp_dir(), budget.buffer());
    let mut suspects = Suspects([sorter(), sorter(), sorter()]);
    read_feed(old, new, &mut suspects)?;

    let mut list = ListWriter::new(budget);
    let mut relations = BTreeMap::new();
    for kind in ObjectType::ALL {
        let mut reasons = std::mem::replace(&mut suspects.0[kind as usize], sorter()).finish()?;
        while reasons.next_key().is_some() {
            let chunk = next_chunk(kind, &mut reasons, budget.chunk())?;
            let outlines = compare(old, new, &chunk)?;
            if reach == Reach::Parents {
                if kind == ObjectType::Relation {
                    relations.extend(outlines.into_iter().map(|outline| (outline.id, outline)));
                    continue;
                }
                for parent in new.parents_of_all(&reshaped(&outlines))? {
                    suspects.add(parent, RESHAPED_MEMBER)?;
                }
            }
            outlines.into_iter().try_for_each(|outline| list.push(outline))?;
        }
    }
    add_ancestors(new, &mut relations)?;
    relations.into_values().try_for_each(|outline| list.push(outline))?;
    list.finish()
}

fn read_feed(old: &View, new: &View, suspects: &mut Suspects) -> Result<()> {
    let pages = &new.pages;
    let mut next = old.info().feed_end + 1;
    while next <= new.info().feed_end {
        let last = new.info().feed_end.min(next + RECORDS_AT_ONCE as i64);
        pages.database.snapshot(|| {
            while next <= last {
                let record = pages.record_after(old.revision(), next)?;
                let reason = match record.table {
                    Table::Objects(_) if !record.was_split => Some(TOUCHED),
                    Table::Deletes(_) => Some(next),
                    _ => None,
                };
                if let Some(reason) = reason {
                    let objects: ObjectList = record.unpack().ok_or_else(|| pages.unreadable_record(next))?;
                    objects.iter().try_for_each(|object| suspects.add(object.id(), reason))?;
                }
                next += 1;
            }
            Ok(())
        })?;
    }
    Ok(())
}

fn next_chunk(kind: ObjectType, reasons: &mut Sorted<2>, length: usize) -> Result<Vec<Suspect>> {
    let mut chunk = Vec::new();
    while let Some(key) = reasons.next_key().filter(|_| chunk.len() < length) {
        let id = ObjectId::from_key(kind, key);
        let mut suspect = Suspect { id, is_touched: false, has_reshaped_member: false, delete_record: None };
        while let Some([_, reason]) = reasons.next_up_to(key)? {
            match reason {
                RESHAPED_MEMBER => suspect.has_reshaped_member = true,
                TOUCHED => suspect.is_touched = true,
                // The reasons rise, so the latest delete stays.
                record => suspect.delete_record = Some(record),
            }
        }
        chunk.push(suspect);
    }
    Ok(chunk)
}

/// The suspects that have changed.
fn compare(old: &View, new: &View, suspects: &[Suspect]) -> Result<Vec<Outline>> {
    let touched = Vec::from_iter(suspects.iter().filter(|suspect| suspect.is_touched).map(|suspect| suspect.id));
    let mut before = ObjectList::default();
    old.pages.each_object(&touched, |_, object| object.into_iter().for_each(|object| before.push(object)))?;
    let mut differences = Vec::new();
    new.pages.each_object(&touched, |id, after| differences.extend(difference(id, find(&before, id), after)))?;

    let mut differences = differences.into_iter().peekable();
    let outlines = suspects.iter().filter_map(|suspect| match differences.next_if(|found| found.id == suspect.id) {
        Some(found) => Some(Outline {
            geometry_changed: found.geometry_changed || suspect.has_reshaped_member,
            delete_record: suspect.delete_record.filter(|_| found.action == Action::Delete),
            ..found
        }),
        None => suspect.has_reshaped_member.then(|| indirect(suspect.id)),
    });
    Ok(outlines.collect())
}

fn difference(id: ObjectId, old: Option<ObjectRef<'_>>, new: Option<ObjectRef<'_>>) -> Option<Outline> {
    let (action, tags_changed, geometry_changed) = match (old, new) {
        (None, Some(new)) => (Action::Create, new.tags().len() > 0, true),
        (Some(old), None) => (Action::Delete, old.tags().len() > 0, true),
        (Some(old), Some(new)) if old != new => {
            (Action::Modify, sorted(old.tags()) != sorted(new.tags()), !same_shape(old, new))
        }
        _ => return None,
    };
    Some(Outline { id, action, tags_changed, geometry_changed, delete_record: None })
}

fn indirect(id: ObjectId) -> Outline {
    Outline { id, action: Action::Indirect, tags_changed: false, geometry_changed: true, delete_record: None }
}

fn reshaped<'a>(outlines: impl IntoIterator<Item = &'a Outline>) -> Vec<ObjectId> {
    outlines.into_iter().filter(|outline| outline.geometry_changed).map(|outline| outline.id).collect()
}

/// Relations may have each other as members in any order, so theirs are the only changes that are held together.
fn add_ancestors(view: &View, relations: &mut BTreeMap<ObjectId, Outline>) -> Result<()> {
    let mut frontier = reshaped(relations.values());
    while !frontier.is_empty() {
        frontier = view.relations_of_all(&frontier)?;
        frontier.retain(|&parent| match relations.get_mut(&parent) {
            Some(known) => !std::mem::replace(&mut known.geometry_changed, true),
            None => relations.insert(parent, indirect(parent)).is_none(),
        });
    }
    Ok(())
}
