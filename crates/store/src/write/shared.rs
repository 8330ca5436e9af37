//! Applying one source's diff to a store that has several.

use osmtide_model::merge::{self, Effect, RuleApplied};
use osmtide_model::{ObjectChanges, ObjectRef, Result, Tally};

use super::PageWriter;
use crate::page::{Frame, Key, Packed, Pairs, Table};
use crate::sources::SourceSet;

/// An object after one source's records for it, and the sources that hold it then.
///
/// A delete only says that this source no longer holds it, whatever its version: the store may have a later one from
/// another source. The object goes with its last holder.
pub(super) fn after<'a>(
    old: Option<ObjectRef<'a>>,
    held_by: SourceSet,
    source: SourceSet,
    changes: ObjectChanges<'a>,
    tally: &mut Tally,
) -> (Option<ObjectRef<'a>>, SourceSet) {
    let others = if old.is_some() { held_by.without(source) } else { SourceSet::NONE };
    if merge::winner(changes.records()).is_some_and(|winner| winner.meta().visible) {
        return (merge::current(old, changes, &mut |step| tally.count(step)), others.with(source));
    }
    let new = old.filter(|_| others != SourceSet::NONE);
    let effect = if old.is_some() && new.is_none() { Effect::Deleted } else { Effect::Unchanged };
    tally.count(RuleApplied { diff: 0, id: changes.id(), records: changes.records().len(), effect, jump: None });
    (new, others)
}

impl PageWriter<'_> {
    /// Adds what only a store of several sources has. Until it is written, the first source holds everything.
    pub fn begin_sharing(&mut self) -> Result<()> {
        let database = &self.pages.database;
        database.create_table(Table::Holding)?;
        database.run("ALTER TABLE revisions ADD COLUMN latest_timestamp TEXT")?;
        self.pages.put(&Frame::new(Table::Holding, Key::MIN..=Key::MAX, 0, Packed::new::<Pairs>(&[])))
    }
}
