//! The step from one view to another, as an OsmChange, an augmented diff or a list of tiles.

#![warn(clippy::disallowed_methods)]

mod augmented;
mod files;
mod filter;
mod list;
mod osm_change;
pub(crate) mod tiles;

use osmtide_model::{Error, ErrorKind, ObjectId, ObjectList, ObjectRef, Result};
use osmtide_store::{Action, Change, Step, View};

pub use self::files::{Report, ReportFolder};
pub use self::filter::{ChangeFilter, Filtered};
pub use self::list::write_change_list;
pub use self::osm_change::write_osm_change;
use crate::Parts;
use crate::features::batch::{affordable_runs, cost};

/// A changed object as each view has it.
#[derive(Clone, Copy)]
struct BothStates<'a> {
    change: &'a Change,
    old: Option<ObjectRef<'a>>,
    new: Option<ObjectRef<'a>>,
}

/// Gives `each` the `wanted` changes among a step's `chunks`, in order.
fn each_pairs(
    step: &Step<'_>,
    chunks: impl Iterator<Item = Result<Vec<Change>>>,
    wanted: impl Fn(&Change) -> bool,
    mut each: impl FnMut(&[BothStates<'_>]) -> Result<()>,
) -> Result<()> {
    for chunk in chunks {
        let mut changes = chunk?;
        changes.retain(&wanted);
        let ids_unless = |absent: Action| -> Vec<ObjectId> {
            changes.iter().filter(|change| change.action != absent).map(|change| change.id).collect()
        };
        let lists = [step.old.fetch(&ids_unless(Action::Create))?, step.new.fetch(&ids_unless(Action::Delete))?];
        let [mut old, mut new] = lists.each_ref().map(|lists| lists.iter().flat_map(ObjectList::iter));
        let pairs = changes.iter().map(|change| {
            let old = (change.action != Action::Create).then(|| expect(old.next(), change.id, step.old));
            let new = (change.action != Action::Delete).then(|| expect(new.next(), change.id, step.new));
            Ok(BothStates { change, old: old.transpose()?, new: new.transpose()? })
        });
        each(&pairs.collect::<Result<Vec<_>>>()?)?;
    }
    Ok(())
}

/// Gives `each` the pairs with their old and new parts, as many at a time as fit in memory.
fn with_parts(
    step: &Step<'_>,
    pairs: &[BothStates<'_>],
    mut each: impl FnMut(&[BothStates<'_>], &[Parts; 2]) -> Result<()>,
) -> Result<()> {
    for pairs in affordable_runs(pairs, |pair| pair.old.into_iter().chain(pair.new).map(cost).sum()) {
        let old = Parts::of(step.old, pairs.iter().filter_map(|pair| pair.old))?;
        let new = Parts::of(step.new, pairs.iter().filter_map(|pair| pair.new))?;
        each(pairs, &[old, new])?;
    }
    Ok(())
}

fn expect<'a>(found: Option<ObjectRef<'a>>, id: ObjectId, view: &View) -> Result<ObjectRef<'a>> {
    found.filter(|object| object.id() == id).ok_or_else(|| {
        let revision = view.revision();
        Error::new(ErrorKind::Damage, format_args!("the feed has {id} at revision {revision}, but the view lacks it"))
            .with_hint("check the store with `osmtide verify`")
    })
}
