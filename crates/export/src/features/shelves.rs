//! The locations and ways of a file so far, kept on disk for the ways and relations that follow.

use osmtide_formats::Shelf;
use osmtide_model::{Location, Meta, ObjectId, ObjectList, ObjectRef, ObjectType, Result, StringId, varint};

/// The bytes of a location.
const POINT: usize = 8;

/// What geometry needs of a sorted file. Memory is 16 bytes for about 400 nodes.
#[derive(Default)]
pub(super) struct Shelves {
    nodes: Shelf,
    ways: Shelf,
}

impl Shelves {
    /// Takes in the next objects.
    pub fn add(&mut self, list: &ObjectList) -> Result<()> {
        let mut record = Vec::new();
        for object in list.iter() {
            if let Some(location) = object.location() {
                self.nodes.add(object.id(), &pack_point(location))?;
            } else if object.id().kind == ObjectType::Way {
                pack_way(object, &mut record);
                self.ways.add(object.id(), &record)?;
            }
        }
        Ok(())
    }

    /// The location of each of the sorted nodes.
    pub fn locations(&self, nodes: &[i64]) -> Result<Vec<Option<Location>>> {
        let ids = Vec::from_iter(nodes.iter().copied().map(ObjectId::node));
        let mut locations = vec![None; nodes.len()];
        self.nodes.find(&ids, |at, record| locations[at] = record.first_chunk().map(unpack_point))?;
        Ok(locations)
    }

    /// Those of the sorted ways that the file has, with nothing but their nodes.
    pub fn ways(&self, ids: &[ObjectId]) -> Result<Vec<ObjectList>> {
        let mut ways = ObjectList::default();
        self.ways.find(ids, |at, record| unpack_way(ids[at], record, &mut ways))?;
        Ok(vec![ways])
    }
}

fn pack_point(Location { x, y }: Location) -> [u8; POINT] {
    (u64::from(x as u32) << 32 | u64::from(y as u32)).to_le_bytes()
}

fn unpack_point(bytes: &[u8; POINT]) -> Location {
    let both = u64::from_le_bytes(*bytes);
    Location { x: (both >> 32) as i32, y: both as i32 }
}

/// Stands for a node of a way that has no location.
const NOWHERE: Location = Location { x: i32::MAX, y: i32::MAX };

/// The size of the nodes, the nodes, and any locations that the way carries.
fn pack_way(way: ObjectRef<'_>, record: &mut Vec<u8>) {
    let nodes = way.way_nodes().packed();
    record.clear();
    varint::write(record, nodes.len() as u64);
    record.extend_from_slice(nodes);
    record.extend(way.way_locations().iter().flat_map(|location| pack_point(location.unwrap_or(NOWHERE))));
}

fn unpack_way(id: ObjectId, mut record: &[u8], ways: &mut ObjectList) {
    let size = varint::read(&mut record).expect("a way's record starts with a size");
    let (nodes, points) = record.split_at(size as usize);
    let points = points.as_chunks().0.iter().map(unpack_point);
    ways.add_packed_way_nodes(nodes);
    ways.add_way_locations(points.map(|point| (point != NOWHERE).then_some(point)).collect());
    ways.finish_way(id.id, Meta::default(), StringId::EMPTY);
}
