//! Telling a mere copy of an object from a record that disagrees with it.

use osmtide_model::merge::{conflict, winner};
use osmtide_model::{Doubts, ObjectRef};

pub(crate) const CONFLICT: &str =
    "is there twice with one version and different content; only the later record is kept";

/// Whether `copy` says nothing that `full` does not, as when Overpass lists an object again without tags or metadata.
fn is_bare_copy(copy: ObjectRef<'_>, full: ObjectRef<'_>) -> bool {
    let has_references = copy.way_nodes().next().is_some() || copy.members().len() > 0;
    copy.meta().version == 0
        && copy.meta().visible == full.meta().visible
        && (copy.tags().len() == 0 || copy.tags().eq(full.tags()))
        && copy.location().is_none_or(|location| full.location() == Some(location))
        && (!has_references || (copy.way_nodes().eq(full.way_nodes()) && copy.members().eq(full.members())))
}

/// The records of one object, in their order, but for those that are bare copies of another.
pub(crate) fn without_bare_copies<'a>(records: impl Iterator<Item = ObjectRef<'a>>) -> Vec<ObjectRef<'a>> {
    /// Bounds the work for an object with very many records.
    const MOST_COMPARED: usize = 16;
    let mut kept: Vec<ObjectRef<'a>> = Vec::new();
    for record in records {
        if kept.len() > MOST_COMPARED {
            kept.push(record);
        } else if !kept.iter().any(|&full| is_bare_copy(record, full)) {
            kept.retain(|&copy| !is_bare_copy(copy, record));
            kept.push(record);
        }
    }
    kept
}

/// The records that lose against another without being plainly older.
#[derive(Default)]
pub(crate) struct Losers {
    conflicts: Doubts,
    unversioned: Doubts,
}

impl Losers {
    /// Looks at the records of one object, in the order given, of which only the winner will count.
    pub(crate) fn inspect<'a>(&mut self, records: impl Iterator<Item = ObjectRef<'a>> + Clone) {
        let Some(best) = winner(records.clone()) else { return };
        let id = best.id();
        // Edits without versions follow each other, but two files may each give a new object the same made-up id.
        let is_next_edit = best.meta().version == 0 && id.id > 0;
        if !is_next_edit && records.clone().any(|record| conflict(record, best)) {
            self.conflicts.note(id);
        }
        if best.meta().version > 0 && records.last().is_some_and(|last| last.meta().version == 0) {
            self.unversioned.note(id);
        }
    }

    pub(crate) fn warn(self) {
        self.conflicts.warn(CONFLICT);
        self.unversioned.warn("has a record without a version, which loses against an earlier record with one");
    }
}
