//! Sorted references, joined with the nodes and then with the ways' places.

use osmtide_formats::external::{Sorted, Sorter};
use osmtide_model::{Bounds, Location, ObjectList, ObjectType, Result};

use super::{GatheredReferences, Index, Indexes, Places, Scratch};
use crate::page::{BUCKET_BITS, Key, Pages, Table, key_of};
use crate::place::{Place, cell_of};

const BUCKET_SIZE: usize = 1 << BUCKET_BITS;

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
    let mut relation_parts = PartBoxes(scratch.sorter());
    let mut join = NodeJoin {
        buckets: references.buckets.finish()?,
        node_ways: indexes.open(Table::NodeWays),
        way_parts: PartBoxes(scratch.sorter()),
        cells: scratch.sorter(),
        bucket: Bucket::new(Key::MIN),
    };
    let mut members = Members::new(indexes, ObjectType::Node, of_nodes)?;
    let mut done = 0;
    for list in pages.scan::<ObjectList>(Table::Objects(ObjectType::Node)) {
        let list = list?;
        for node in list.iter() {
            let (key, Some(location)) = (key_of(node.id().id), node.location()) else { continue };
            join.add(key, location, !node.tag_ids().is_empty())?;
            members.pass(key, Bounds::of(location), &mut relation_parts)?;
        }
        done += list.len() as u64;
        progress(done)?;
    }
    members.finish()?;
    let way_parts = join.finish(indexes)?;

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

/// The located nodes of one bucket, with a bit for each.
struct Bucket {
    number: Key,
    located: u64,
    tagged: u64,
    locations: [Location; BUCKET_SIZE],
}

impl Bucket {
    fn new(number: Key) -> Self {
        Self { number, located: 0, tagged: 0, locations: [Location { x: 0, y: 0 }; BUCKET_SIZE] }
    }

    /// The key and location of each located node among the bits.
    fn nodes(&self, bits: u64) -> impl Iterator<Item = (Key, Location)> {
        let mut bits = bits & self.located;
        std::iter::from_fn(move || {
            let at = (bits != 0).then(|| bits.trailing_zeros())?;
            bits &= bits - 1;
            Some((self.number << BUCKET_BITS | Key::from(at), self.locations[at as usize]))
        })
    }
}

/// Meets the nodes with the ways that have them, a bucket at a time.
struct NodeJoin<'a> {
    buckets: Sorted<3>,
    node_ways: Box<dyn Index + 'a>,
    way_parts: PartBoxes,
    cells: Sorter<2>,
    bucket: Bucket,
}

impl NodeJoin<'_> {
    #[inline]
    fn add(&mut self, key: Key, location: Location, is_tagged: bool) -> Result<()> {
        if key >> BUCKET_BITS != self.bucket.number {
            self.close_bucket(self.bucket.number)?;
            self.bucket.number = key >> BUCKET_BITS;
            self.bucket.located = 0;
            self.bucket.tagged = 0;
        }
        let at = key as usize % BUCKET_SIZE;
        self.bucket.locations[at] = location;
        self.bucket.located |= 1 << at;
        self.bucket.tagged |= u64::from(is_tagged) << at;
        Ok(())
    }

    /// Takes in the references to all buckets up to `last`. Of those, only the present one has nodes.
    fn close_bucket(&mut self, last: Key) -> Result<()> {
        let mut in_a_way = 0;
        while let Some([number, way, bits]) = self.buckets.next_up_to(last)? {
            self.node_ways.push((number, way))?;
            if number == self.bucket.number
                && let Some(bounds) = Bounds::around(self.bucket.nodes(bits as u64).map(|(_, location)| location))
            {
                in_a_way |= bits as u64;
                self.way_parts.push(way, bounds)?;
            }
        }
        let mut filed = self.bucket.nodes(self.bucket.tagged | !in_a_way);
        filed.try_for_each(|(key, location)| self.cells.push([cell_of(location), key]))
    }

    fn finish(mut self, indexes: &dyn Indexes) -> Result<PartBoxes> {
        self.close_bucket(Key::MAX)?;
        self.node_ways.finish()?;
        write_sorted(indexes.open(Table::Cells(ObjectType::Node)), self.cells.finish()?)?;
        Ok(self.way_parts)
    }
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
