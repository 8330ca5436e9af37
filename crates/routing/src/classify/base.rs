//! Where the classifier looks up the objects around the edited ones: in views, or in a file that it reads each time.

use std::path::Path;

use foldhash::HashSet;
use osmtide_model::{ObjectId, ObjectList, ObjectRef, ObjectType, Progress, Result};
use osmtide_store::{Action, Change, View};

use super::edit::ChangedObject;
use crate::sorted::sorted;
use crate::source::open_snapshot;

pub(super) type Visit<'a> = &'a mut dyn FnMut(ChangedObject<'_>);

/// Ids are sorted, and so are the objects that are visited.
pub(super) trait Surroundings {
    /// Visits those of `ids` that exist.
    fn objects(&self, ids: &[ObjectId], visit: Visit<'_>) -> Result<()>;

    /// Visits the ways that have any of these nodes, or the relations that have any of these ways.
    fn parents(&self, members: &[ObjectId], kind: ObjectType, visit: Visit<'_>) -> Result<()>;
}

/// Either side will do where all edits are at hand, since all else is the same on both.
impl Surroundings for View {
    fn objects(&self, ids: &[ObjectId], visit: Visit<'_>) -> Result<()> {
        for ids in ids.chunks(self.chunk_length()) {
            self.fetch(ids)?.iter().flat_map(ObjectList::iter).map(ChangedObject::unchanged).for_each(&mut *visit);
        }
        Ok(())
    }

    fn parents(&self, members: &[ObjectId], kind: ObjectType, visit: Visit<'_>) -> Result<()> {
        self.objects(&parent_ids(self, members, kind)?, visit)
    }
}

/// Both sides, for one chunk of a step: what lies around its edits may be edited in another.
pub(super) struct BothViews<'a> {
    pub views: [&'a View; 2],
    pub chunk: &'a [Change],
}

impl Surroundings for BothViews<'_> {
    fn objects(&self, ids: &[ObjectId], visit: Visit<'_>) -> Result<()> {
        for ids in ids.chunks(self.views[0].chunk_length()) {
            let lists = [list(self.views[0], ids)?, list(self.views[1], ids)?];
            ChangedObject::pair(ids, &lists)
                .filter(|edit| edit.states.iter().any(Option::is_some))
                .for_each(&mut *visit);
        }
        Ok(())
    }

    fn parents(&self, members: &[ObjectId], kind: ObjectType, visit: Visit<'_>) -> Result<()> {
        // A plain new node matters only to a road that named it before. Any other road that has it is edited itself.
        let is_plain_and_new = |id: &ObjectId| {
            let change = self.chunk.binary_search_by_key(id, |change| change.id).map(|at| &self.chunk[at]);
            id.kind == ObjectType::Node && change.is_ok_and(|it| it.action == Action::Create && !it.tags_changed)
        };
        let others = Vec::from_iter(members.iter().copied().filter(|id| !is_plain_and_new(id)));
        let before = parent_ids(self.views[0], members, kind)?;
        let after = parent_ids(self.views[1], &others, kind)?;
        self.objects(&sorted(before.into_iter().chain(after)), visit)
    }
}

/// Copies of those of `ids` that exist.
pub(super) fn list(view: &View, ids: &[ObjectId]) -> Result<ObjectList> {
    let mut list = ObjectList::default();
    for ids in ids.chunks(view.chunk_length()) {
        view.fetch(ids)?.iter().flat_map(ObjectList::iter).for_each(|object| list.push(object));
    }
    Ok(list)
}

fn parent_ids(view: &View, members: &[ObjectId], kind: ObjectType) -> Result<Vec<ObjectId>> {
    let mut ids = if kind == ObjectType::Way { view.parents_of_all(members) } else { view.relations_of_all(members) }?;
    ids.retain(|id| id.kind == kind);
    Ok(ids)
}

pub(super) struct FileBase<'a> {
    pub path: &'a Path,
    pub progress: &'a Progress,
}

impl FileBase<'_> {
    /// Copies of those of `ids` that exist. This is the first pass, and it reads the whole file: the later ones may
    /// stop early only if it is in order.
    pub fn list(&self, ids: &[ObjectId]) -> Result<ObjectList> {
        let wanted = HashSet::from_iter(ids);
        let mut list = ObjectList::default();
        self.scan(ObjectType::Relation, |object| wanted.contains(&object.id()), |object| list.push(object))?;
        Ok(list)
    }

    /// Visits the objects that `select` picks, and reads no further than the type `last`.
    fn scan(
        &self,
        last: ObjectType,
        select: impl Fn(ObjectRef<'_>) -> bool,
        mut visit: impl FnMut(ObjectRef<'_>),
    ) -> Result<()> {
        for list in open_snapshot(self.path, self.progress)? {
            let list = list?;
            if list.get(0).id().kind > last {
                break;
            }
            list.iter().filter(|&object| select(object)).for_each(&mut visit);
        }
        Ok(())
    }
}

impl Surroundings for FileBase<'_> {
    fn objects(&self, ids: &[ObjectId], visit: Visit<'_>) -> Result<()> {
        let Some(last) = ids.last() else { return Ok(()) };
        let wanted = HashSet::from_iter(ids);
        self.scan(last.kind, |object| wanted.contains(&object.id()), |object| visit(ChangedObject::unchanged(object)))
    }

    fn parents(&self, members: &[ObjectId], kind: ObjectType, visit: Visit<'_>) -> Result<()> {
        let wanted = HashSet::from_iter(members);
        let is_parent = |object: ObjectRef<'_>| {
            let mut own = object.way_nodes().map(ObjectId::node).chain(object.members().map(|(id, _)| id));
            object.id().kind == kind && own.any(|member| wanted.contains(&member))
        };
        if members.is_empty() {
            Ok(())
        } else {
            self.scan(kind, is_parent, |object| visit(ChangedObject::unchanged(object)))
        }
    }
}
