//! A step as an OsmChange.

use osmtide_formats::{Content, Header, Output, Writer};
use osmtide_model::merge::supersedes;
use osmtide_model::{Difference, ObjectList, ReplaceCheck, Result};
use osmtide_store::{Action, Change};

use super::{BothStates, Filtered, each_pairs};

/// Writes the change file that turns the old view into the new by the merge rule, and counts its records.
/// If there is none, it fails with `ErrorKind::Replace`, and no reader has seen a byte.
pub fn write_osm_change<'a>(changes: impl Into<Filtered<'a>>, output: &Output) -> Result<u64> {
    let changes = changes.into();
    // A file appears only at the end, but what went into a pipe cannot be taken back.
    let is_file = output.path.as_ref().is_some_and(|path| path.is_file() || !path.exists());
    if !is_file {
        each_list(changes, |change| change.action == Action::Modify, |_| Ok(()))?;
    }
    let mut writer = Writer::create(output, &Header { content: Content::Changes, sorted: true, ..Header::default() })?;
    let mut count = 0;
    let write = |records: ObjectList| {
        count += records.len() as u64;
        writer.write_list(records)
    };
    each_list(changes, |_| true, write)?;
    writer.finish()?;
    Ok(count)
}

/// Gives `each` the records of the `wanted` changes, and fails at the end if one of them has none.
fn each_list(
    changes: Filtered<'_>,
    wanted: impl Fn(&Change) -> bool,
    mut each: impl FnMut(ObjectList) -> Result<()>,
) -> Result<()> {
    let mut check = ReplaceCheck::default();
    each_pairs(changes.step, changes.direct_chunks(), wanted, |pairs| {
        let mut records = ObjectList::default();
        pairs.iter().for_each(|&pair| express(pair, &mut check, &mut records));
        each(records)
    })?;
    check.finish().map_err(|error| error.with_hint("start again from `osmtide extract` of the later revision"))
}

fn express(pair: BothStates<'_>, check: &mut ReplaceCheck, records: &mut ObjectList) {
    match (pair.old, pair.new, &pair.change.delete_record) {
        (Some(old), Some(new), _) => check.express(Difference::Different { old, new }, records),
        (None, Some(new), _) => records.push(new),
        // The real delete can lose against the old object, if that was replaced by a lower version in between.
        (Some(old), None, Some(delete)) if supersedes(&delete.meta, old.meta()) => records.push_owned(delete),
        (Some(old), None, _) => records.push_delete(old),
        (None, None, _) => {}
    }
}
