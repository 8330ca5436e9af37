//! All of a view or some ids in it, read a piece at a time.

use osmtide_model::{ObjectId, ObjectList, ObjectType, Result};
use osmtide_store::View;

pub(crate) type Lists<'a> = Box<dyn Iterator<Item = Result<ObjectList>> + 'a>;

/// Which objects of a view to read.
#[derive(Clone, Copy, Debug)]
pub enum Scope<'a> {
    /// Every one.
    All,
    /// Those that exist of these, which are sorted and there once each.
    Ids(&'a [ObjectId]),
}

impl<'a> Scope<'a> {
    /// The objects in order, in bounded memory.
    pub fn lists(self, view: &'a View) -> Lists<'a> {
        let Self::Ids(ids) = self else { return Box::new(view.scan()) };
        fetch(view, ids.iter().copied())
    }
}

/// The objects that exist of these sorted ids, in bounded memory.
pub(crate) fn fetch<'a>(view: &'a View, mut ids: impl Iterator<Item = ObjectId> + 'a) -> Lists<'a> {
    let batches = std::iter::from_fn(move || {
        Some(Vec::from_iter(ids.by_ref().take(view.chunk_length()))).filter(|ids| !ids.is_empty())
    });
    Box::new(batches.flat_map(|ids| match view.fetch(&ids) {
        Ok(lists) => lists.into_iter().map(Ok).collect(),
        Err(error) => vec![Err(error)],
    }))
}

/// The run of one type in sorted ids.
pub(crate) fn of_type(ids: &[ObjectId], kind: ObjectType) -> &[ObjectId] {
    &ids[ids.partition_point(|id| id.kind < kind)..ids.partition_point(|id| id.kind <= kind)]
}

/// The ids in order, once each.
pub(crate) fn sorted(mut ids: Vec<ObjectId>) -> Vec<ObjectId> {
    // They come in long runs, of which the stable sort takes advantage.
    rayon::slice::ParallelSliceMut::par_sort(&mut ids[..]);
    ids.dedup();
    ids
}
