//! The edits of a history file.

use osmtide_history::Versions;
use osmtide_model::merge::repeats;
use osmtide_model::{ObjectList, ObjectRef, Result, Timestamp};

use crate::engine::EditFinder;
use crate::parts::{LifeVersion, Stamp};
use crate::{Cause, Choice, Edit};

/// Gives `each` the edits of a history, sorted by object and then by version. `start` is the time of the snapshot from
/// which it was started, if it was.
///
/// The pasts of all nodes and ways go to the system's temporary folder.
pub fn edits_of_history(
    history: impl Iterator<Item = Result<Versions>>,
    start: Option<Timestamp>,
    choice: &Choice,
    mut each: impl FnMut(Vec<Edit>) -> Result<()>,
) -> Result<()> {
    let mut engine = EditFinder::new(choice, None, start.map_or(i64::MIN, Timestamp::seconds), &mut each);
    // The versions of the last object so far, which may go on in the next list.
    let mut carried = ObjectList::default();
    for versions in history {
        let list = versions?.list;
        let mut objects = list.iter().peekable();
        while let Some(version) = objects.next_if(|next| !carried.is_empty() && carried.get(0).id() == next.id()) {
            carried.push(version);
        }
        if objects.peek().is_none() {
            continue;
        }
        add_all(&mut engine, &std::mem::take(&mut carried))?;

        let mut life: Vec<LifeVersion<'_>> = Vec::new();
        for object in objects {
            if life.first().is_some_and(|first| first.object.id() != object.id()) {
                engine.add(&life)?;
                life.clear();
            }
            extend(&mut life, object);
        }
        life.iter().for_each(|version| carried.push(version.object));
    }
    add_all(&mut engine, &carried)?;
    engine.finish()
}

fn add_all(engine: &mut EditFinder<'_>, versions: &ObjectList) -> Result<()> {
    let mut life = Vec::new();
    versions.iter().for_each(|object| extend(&mut life, object));
    if life.is_empty() { Ok(()) } else { engine.add(&life) }
}

/// A version without a time lasts for none, unless it is the last.
#[inline]
fn extend<'a>(life: &mut Vec<LifeVersion<'a>>, object: ObjectRef<'a>) {
    let meta = object.meta();
    let is_regional = life.last().is_some_and(|earlier| repeats(meta, earlier.object.meta()));
    let stamp = Stamp {
        time: meta.timestamp.map_or(0, Timestamp::seconds),
        changeset: meta.changeset,
        cause: is_regional.then_some(Cause::Regional),
        ..Stamp::ALWAYS
    };
    life.push(LifeVersion { object, stamp, is_late: false });
}
