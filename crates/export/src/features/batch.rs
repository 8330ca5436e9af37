//! Objects together with their parts, a bounded amount at a time, so that geometry can be built on all cores.

use std::ops::Range;
use std::sync::Arc;

use osmtide_geometry::{LineRelation, Outcome, build, build_lines};
use osmtide_model::{AREA_RELATION_TYPES, ObjectList, ObjectRef, ObjectType, Result};
use osmtide_store::View;
use rayon::prelude::*;

use crate::{Parts, PartsLookup, Scope};

/// About the number of nodes behind one batch. Larger batches read a page fewer times, and take more memory.
const BATCH_COST: usize = 1 << 19;
/// The most memory of the lists that one batch is picked from.
const LIST_MEMORY: usize = 8 << 20;
/// A guess at the nodes of a member way.
const MEMBER_COST: usize = 100;

/// An object and what became of its geometry.
#[derive(Clone, Debug)]
pub struct Feature<'a> {
    /// The object.
    pub object: ObjectRef<'a>,
    /// Its geometry, or why it has none.
    pub outcome: Outcome,
}

/// Objects in order, with the parts of those that have a geometry.
#[derive(Clone, Copy)]
pub struct FeatureChunk<'a> {
    /// The objects.
    pub objects: &'a [ObjectRef<'a>],
    /// Their parts.
    pub parts: &'a Parts,
}

impl<'a> FeatureChunk<'a> {
    /// The result of `make` for each object, made on all cores.
    pub fn map<T: Send>(
        self,
        make: impl Fn(ObjectRef<'a>, &mut PartsLookup<'a>) -> Result<T> + Sync,
    ) -> Result<Vec<T>> {
        self.objects.par_iter().map_init(|| self.parts.lookup(), |lookup, &object| make(object, lookup)).collect()
    }

    /// Each object with the geometry that its tags call for. A relation of the kinds in `multilines` has its lines
    /// after its area, or in the place of one that it lacks.
    pub fn features(self, multilines: &[LineRelation]) -> Result<Vec<Feature<'a>>> {
        let features = self.map(|object, lookup| {
            let own = build(object, lookup)?;
            let lines = has_lines(object, multilines).then(|| build_lines(object, lookup)).transpose()?;
            let outcomes = match (own, lines) {
                (area @ Outcome::Valid(_), lines) => [Some(area), lines],
                (own, lines) => [lines.or(Some(own)), None],
            };
            Ok(outcomes.into_iter().flatten().map(move |outcome| Feature { object, outcome }))
        })?;
        Ok(features.into_iter().flatten().collect())
    }
}

/// Whether the object is shown on its own: it has tags, and is of a kind that has geometry.
pub fn is_feature(object: ObjectRef<'_>) -> bool {
    !object.tag_ids().is_empty() && has_shape(object)
}

pub(crate) fn has_shape(object: ObjectRef<'_>) -> bool {
    object.id().kind != ObjectType::Relation
        || object.tag("type").is_some_and(|kind| AREA_RELATION_TYPES.contains(&kind))
}

/// Whether the object is a relation of one of these kinds.
#[inline]
pub fn has_lines(object: ObjectRef<'_>, multilines: &[LineRelation]) -> bool {
    LineRelation::of(object).is_some_and(|kind| multilines.contains(&kind))
}

/// Gives `each` the `wanted` objects in `scope`, in order. Memory depends on the largest relation, not on the view.
pub fn for_each_batch(
    view: &View,
    scope: Scope<'_>,
    wanted: impl Fn(ObjectRef<'_>) -> bool,
    each: impl FnMut(FeatureChunk<'_>) -> Result<()>,
) -> Result<()> {
    for_each_batch_with_lines(view, scope, wanted, |_| false, each)
}

/// [`for_each_batch`], with the parts of the relations that `needs_lines` too.
pub fn for_each_batch_with_lines(
    view: &View,
    scope: Scope<'_>,
    wanted: impl Fn(ObjectRef<'_>) -> bool,
    needs_lines: impl Fn(ObjectRef<'_>) -> bool,
    mut each: impl FnMut(FeatureChunk<'_>) -> Result<()>,
) -> Result<()> {
    let needs_parts = |object: ObjectRef<'_>| has_shape(object) || needs_lines(object);
    read_chunks(view, scope.lists(view), wanted, needs_parts, |chunk| chunk.lend(&mut each))
}

/// A [`FeatureChunk`] that owns its objects, and so can go to another thread.
pub(super) struct OwnedChunk {
    lists: Arc<Vec<ObjectList>>,
    /// The index of each object's list, and its own in that.
    indexes: Vec<(usize, usize)>,
    parts: Parts,
}

impl OwnedChunk {
    pub(super) fn lend(&self, each: impl FnOnce(FeatureChunk<'_>) -> Result<()>) -> Result<()> {
        let objects = Vec::from_iter(self.objects(0..self.indexes.len()));
        each(FeatureChunk { objects: &objects, parts: &self.parts })
    }

    pub(super) fn objects(&self, range: Range<usize>) -> impl Iterator<Item = ObjectRef<'_>> {
        self.indexes[range].iter().map(|&(list, at)| self.lists[list].get(at))
    }

    pub(super) fn parts(&self) -> &Parts {
        &self.parts
    }

    /// Cuts its objects into ranges of about this [`cost`].
    pub(super) fn ranges(&self, most: usize) -> impl Iterator<Item = Range<usize>> {
        let mut end = 0;
        runs(&self.indexes, most, |&(list, at)| cost(self.lists[list].get(at))).map(move |run| {
            end += run.len();
            end - run.len()..end
        })
    }
}

/// Gives `each` the `wanted` objects of any lists of the view.
pub(super) fn read_chunks(
    view: &View,
    lists: impl Iterator<Item = Result<ObjectList>>,
    mut wanted: impl FnMut(ObjectRef<'_>) -> bool,
    needs_parts: impl Fn(ObjectRef<'_>) -> bool,
    mut each: impl FnMut(OwnedChunk) -> Result<()>,
) -> Result<()> {
    let mut lists = lists.peekable();
    while lists.peek().is_some() {
        let mut held = Vec::new();
        let mut indexes = Vec::new();
        let mut memory = 0;
        while memory < LIST_MEMORY
            && let Some(list) = lists.next().transpose()?
        {
            memory += list.memory();
            indexes.extend((0..list.len()).filter(|&at| wanted(list.get(at))).map(|at| (held.len(), at)));
            held.push(list);
        }
        let held = Arc::new(held);
        let object = |&(list, at): &(usize, usize)| held[list].get(at);
        for indexes in affordable_runs(&indexes, |at| if needs_parts(object(at)) { cost(object(at)) } else { 1 }) {
            let parts = Parts::of(view, indexes.iter().map(object).filter(|&object| needs_parts(object)))?;
            each(OwnedChunk { lists: Arc::clone(&held), indexes: indexes.to_vec(), parts })?;
        }
    }
    Ok(())
}

/// About the number of nodes behind an object.
pub(crate) fn cost(object: ObjectRef<'_>) -> usize {
    8 + object.way_nodes().count() + MEMBER_COST * object.member_ids().len()
}

/// Cuts `items` into runs whose parts fit in memory.
pub(crate) fn affordable_runs<T>(items: &[T], cost: impl Fn(&T) -> usize) -> impl Iterator<Item = &[T]> {
    runs(items, BATCH_COST, cost)
}

/// Each run ends with the item that takes its cost to `most`.
fn runs<T>(mut items: &[T], most: usize, cost: impl Fn(&T) -> usize) -> impl Iterator<Item = &[T]> {
    std::iter::from_fn(move || {
        let mut spent = 0;
        let before_limit = |item: &&T| {
            let room = spent < most;
            spent += cost(item);
            room
        };
        let length = items.iter().take_while(before_limit).count();
        items.split_off(..length).filter(|run| !run.is_empty())
    })
}
