//! Sorted references, joined with the nodes and then with the ways' places.

use osmtide_formats::external::{Sorted, Sorter};
use osmtide_model::{Bounds, Location, ObjectType, Result};

use super::nodes::join_nodes;
use super::{GatheredReferences, Index, Indexes, Places, Scratch};
use crate::page::{Key, Pages, Table};
use crate::place::Place;

/// Gives `indexes` every index of the objects in `pages`, and `progress` the number of objects that are done.
///
/// It leaves out what member relations add to a relation's place.
pub(crate) fn derive(
    pages: &Pages,
    references: GatheredReferences,
    indexes: &dyn Indexes,
    scratch: Scratch<'_>,
    progress: &dyn Fn(u64) -> Result<()>,
) -> Result<()> {
    write_sorted(indexes.open(Table::Tags), references.tags.finish()?)?;
    let [of_nodes, of_ways, of_relations] = references.members;
    let mut relation_parts = PartBoxes(scratch.small_sorter());
    let mut way_parts = PartBoxes(scratch.sorter());
    let mut cells = scratch.sorter();
    let mut done = 0;
    join_nodes(pages, references.buckets.finish()?, of_nodes.finish()?, indexes, |joined| {
        joined.way_parts.into_iter().try_for_each(|(way, bounds)| way_parts.push(way, bounds))?;
        joined.relation_parts.into_iter().try_for_each(|(relation, bounds)| relation_parts.push(relation, bounds))?;
        joined.cells.into_iter().try_for_each(|pair| cells.push(pair))?;
        done += joined.nodes;
        progress(done)
    })?;
    write_sorted(indexes.open(Table::Cells(ObjectType::Node)), cells.finish()?)?;

    let mut members = Members::new(indexes, ObjectType::Way, of_ways)?;
    file_places(indexes, ObjectType::Way, way_parts, scratch, |way, place| {
        done += 1;
        if done % 10_000 == 0 {
            progress(done)?;
        }
        members.pass(way, place.bounds(), &mut relation_parts)
    })?;
    members.finish()?;
    file_places(indexes, ObjectType::Relation, relation_parts, scratch, |_, _| Ok(()))?;
    Members::new(indexes, ObjectType::Relation, of_relations)?.finish()
}

/// Fills the places and the cells of ways or of relations, and gives each place to `placed`.
fn file_places(
    indexes: &dyn Indexes,
    kind: ObjectType,
    parts: PartBoxes,
    scratch: Scratch<'_>,
    mut placed: impl FnMut(Key, Place) -> Result<()>,
) -> Result<()> {
    let mut places = indexes.open(Table::Places(kind));
    let mut cells = scratch.sorter();
    for next in indexes.places(kind, parts.joined()?) {
        let (key, place) = next?;
        places.push((key, place.0))?;
        cells.push([place.cell(), key])?;
        placed(key, place)?;
    }
    places.finish()?;
    write_sorted(indexes.open(Table::Cells(kind)), cells.finish()?)
}

/// Meets members of one type, as they pass in order, with their relations. It passes on their parent index.
struct Members<'a> {
    pairs: Sorted<2>,
    index: Box<dyn Index + 'a>,
}

impl<'a> Members<'a> {
    fn new(indexes: &'a dyn Indexes, kind: ObjectType, pairs: Sorter<2>) -> Result<Self> {
        Ok(Self { pairs: pairs.finish()?, index: indexes.open(Table::Memberships(kind)) })
    }

    #[inline]
    fn pass(&mut self, key: Key, bounds: Bounds, relation_parts: &mut PartBoxes) -> Result<()> {
        while let Some([member, relation]) = self.pairs.next_up_to(key)? {
            self.index.push((member, relation))?;
            if member == key {
                relation_parts.push(relation, bounds)?;
            }
        }
        Ok(())
    }

    fn finish(self) -> Result<()> {
        write_sorted(self.index, self.pairs)
    }
}

/// Boxes around parts of ways or of relations: a key, and two corners.
struct PartBoxes(Sorter<3>);

impl PartBoxes {
    fn push(&mut self, key: Key, Bounds { min, max }: Bounds) -> Result<()> {
        let [min, max] = [min, max].map(|Location { x, y }| i64::from(x) << 32 | i64::from(y as u32));
        self.0.push([key, min, max])
    }

    /// The place around all parts of each object.
    fn joined(self) -> Result<Places<'static>> {
        let mut parts = self.0.finish()?;
        let bounds_of = |part: [i64; 3]| {
            let [min, max] = [part[1], part[2]].map(|corner| Location { x: (corner >> 32) as i32, y: corner as i32 });
            Bounds { min, max }
        };
        let mut next = move || {
            let Some(first) = parts.next_up_to(Key::MAX)? else { return Ok(None) };
            let key = first[0];
            let mut bounds = bounds_of(first);
            while let Some(part) = parts.next_up_to(key)? {
                bounds = bounds.union(bounds_of(part));
            }
            Ok(Some((key, Place::around(bounds))))
        };
        Ok(Box::new(std::iter::from_fn(move || next().transpose())))
    }
}

/// Gives an index its pairs, each once.
pub(crate) fn write_sorted(mut index: Box<dyn Index + '_>, pairs: Sorted<2>) -> Result<()> {
    let mut previous = None;
    for pair in pairs {
        let pair = pair?;
        if previous.replace(pair) != Some(pair) {
            index.push(pair.into())?;
        }
    }
    index.finish()
}
