//! Which changes can alter a route, and in which partitions, from the old and the new state of each object.

mod base;
mod census;
mod edit;
mod judge;
mod reason;
mod report;
mod scene;

use std::path::{Path, PathBuf};

use osmtide_formats::{Content, Input, Reader};
use osmtide_model::{ChangeSet, Diff, Error, ObjectId, ObjectList, ObjectRef, Progress, Result, merge};
use osmtide_store::{Action, Change, Step, Store, View};

use self::base::{BothViews, FileBase, Surroundings};
use self::edit::ChangedObject;
pub use self::reason::{Reason, Relevant};
pub use self::report::{Classification, Detail, TypeCounts};
use self::scene::Scene;
use crate::{Partitions, Profile};

/// Judges changes for one profile.
#[derive(Clone, Copy, Debug)]
pub struct Classifier<'a> {
    /// What a road is.
    pub profile: &'a Profile,
    /// Where a road belongs.
    pub partitions: &'a Partitions,
}

impl Classifier<'_> {
    /// Judges the changes of a step, in whichever way costs least.
    pub fn step(self, step: &Step<'_>, detail: Detail) -> Result<Classification> {
        let views = [step.old, step.new];
        if detail == Detail::Counts && step.is_large() {
            return self.count_by_comparison(views);
        }
        self.between(views, step.direct_chunks(), detail)
    }

    /// The counts alone, in time that follows the store and not the changes. The old view comes first.
    pub fn count_by_comparison(self, views: [&View; 2]) -> Result<Classification> {
        census::count(self.profile, views)
    }

    /// Judges the changes between two views, the old one first, which come sorted and a chunk at a time.
    ///
    /// The verdict is the same however they are cut. Time follows the changes, and memory a chunk.
    pub fn between(
        self,
        views: [&View; 2],
        chunks: impl Iterator<Item = Result<Vec<Change>>>,
        detail: Detail,
    ) -> Result<Classification> {
        let mut found = Classification::of_nothing();
        let mut chunks = chunks.enumerate().peekable();
        while let Some((index, chunk)) = chunks.next() {
            let chunk = chunk?;
            let direct = chunk.iter().filter(|change| change.action != Action::Indirect);
            let ids: Vec<ObjectId> = direct.map(|change| change.id).collect();
            let lists = [base::list(views[0], &ids)?, base::list(views[1], &ids)?];
            let edits = Vec::from_iter(ChangedObject::pair(&ids, &lists));
            if index == 0 && chunks.peek().is_none() {
                self.judge(views[1], &edits, detail, &mut found)?;
            } else {
                self.judge(&BothViews { views, chunk: &chunk }, &edits, detail, &mut found)?;
            }
        }
        Ok(found)
    }

    /// Judges what change files would do to a store or a snapshot, which is left as it is.
    pub fn files(self, base: &Path, changes: &[PathBuf], progress: &Progress) -> Result<Classification> {
        let diffs: Vec<Diff> = changes.iter().map(|path| read_diff(path)).collect::<Result<_>>()?;
        let changes = ChangeSet::new(&diffs);
        let ids = Vec::from_iter(changes.objects().map(|object| object.id()));
        if Store::is_store(base) {
            let view = Store::open(base)?.latest()?;
            return self.applying(&view, &base::list(&view, &ids)?, &changes);
        }
        if base.metadata().is_ok_and(|metadata| !metadata.is_file()) || base.as_os_str() == "-" {
            return Err(Error::usage(format_args!("the base {} is not a file", base.display()))
                .with_hint("it is read more than once, so give a file or a store"));
        }
        let file = FileBase { path: base, progress };
        self.applying(&file, &file.list(&ids)?, &changes)
    }

    /// `before` has what `base` has of the changed objects.
    fn applying(self, base: &impl Surroundings, before: &ObjectList, changes: &ChangeSet) -> Result<Classification> {
        let edits = changes.objects().map(|object| {
            let old = find(before, object.id());
            ChangedObject { id: object.id(), states: [old, merge::current(old, object, &mut |_| {})] }
        });
        let edits = Vec::from_iter(edits.filter(|edit| edit.differs()));
        let mut found = Classification::of_nothing();
        self.judge(base, &edits, Detail::Objects, &mut found)?;
        Ok(found)
    }

    fn judge(
        self,
        base: &impl Surroundings,
        edits: &[ChangedObject<'_>],
        detail: Detail,
        found: &mut Classification,
    ) -> Result<()> {
        let mut scene = Scene::gather(self.profile, base, edits)?;
        let partitions = (detail >= Detail::Partitions).then_some(self.partitions);
        if partitions.is_some() {
            scene.locate(self.profile, base)?;
        }
        found.add(edits, judge::verdicts(self.profile, partitions, &scene), self.partitions, detail);
        Ok(())
    }
}

fn find(list: &ObjectList, id: ObjectId) -> Option<ObjectRef<'_>> {
    Some(list.lower_bound(id)).filter(|&at| at < list.len()).map(|at| list.get(at)).filter(|object| object.id() == id)
}

fn read_diff(path: &Path) -> Result<Diff> {
    let is_stdin = path.as_os_str() == "-";
    let input = Input::new(path, is_stdin.then_some("osc"))?;
    let reader = Reader::open(&input)?;
    // OPL and PBF have no mark of their own for changes, so only a name or a root that says otherwise is refused.
    if reader.header().content == Content::Snapshot && input.format.content == Some(Content::Snapshot) {
        return Err(Error::input(format_args!("{} is a snapshot, not a change file", input.name()))
            .with_hint("`osmtide derive-changes OLD NEW` makes a change file from two snapshots"));
    }
    reader.collect()
}
