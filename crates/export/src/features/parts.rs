//! The locations and member ways that some objects need for their geometry, in memory.

use foldhash::HashMap;
use osmtide_geometry::Lookup;
use osmtide_model::{Location, ObjectId, ObjectList, ObjectRef, ObjectType, Result};
use osmtide_store::View;

use super::located::{Bucket, LocatedNodes};
use super::shelves::Shelves;
use crate::scope::{of_type, sorted};

/// Node locations and the nodes of ways. Unlike a view, it can be shared between threads.
#[derive(Default)]
pub struct Parts {
    nodes: LocatedNodes,
    /// Sorted, and with nothing but their nodes. None is empty.
    ways: Vec<ObjectList>,
    /// Locations that a file has only on its ways.
    on_ways: HashMap<i64, Location>,
}

impl Parts {
    /// The nodes of the ways among `objects`, and the member nodes and ways of the relations with those ways' nodes.
    /// It reads each page that they are on once.
    pub fn of<'a>(view: &View, objects: impl Iterator<Item = ObjectRef<'a>>) -> Result<Self> {
        Self::gather(objects, |ways| view.fetch(ways), |nodes| view.locations(nodes))
    }

    /// The same from what has been read of a file.
    pub(super) fn of_shelved(shelves: &Shelves, objects: &[ObjectRef<'_>]) -> Result<Self> {
        let mut parts =
            Self::gather(objects.iter().copied(), |ways| shelves.ways(ways), |nodes| shelves.locations(nodes))?;
        for way in objects.iter().copied().chain(parts.ways.iter().flat_map(ObjectList::iter)) {
            let locations = way.way_locations().iter().zip(way.way_nodes());
            parts.on_ways.extend(locations.filter_map(|(&location, node)| Some((node, location?))));
        }
        Ok(parts)
    }

    /// Asks once for the member ways and once for the locations, each time with sorted ids.
    fn gather<'a>(
        objects: impl Iterator<Item = ObjectRef<'a>>,
        fetch_ways: impl FnOnce(&[ObjectId]) -> Result<Vec<ObjectList>>,
        locate: impl FnOnce(&[i64]) -> Result<Vec<Option<Location>>>,
    ) -> Result<Self> {
        let mut nodes = Vec::new();
        let mut members = Vec::new();
        for object in objects {
            nodes.extend(object.way_nodes());
            members.extend(object.member_ids().map(|(member, _)| member));
        }
        let members = sorted(members);
        let mut ways = fetch_ways(of_type(&members, ObjectType::Way))?;
        ways.retain(|list| !list.is_empty());
        nodes.extend(ways.iter().flat_map(ObjectList::iter).flat_map(ObjectRef::way_nodes));
        nodes.extend(of_type(&members, ObjectType::Node).iter().map(|node| node.id));
        Ok(Self { nodes: LocatedNodes::new(&nodes, locate)?, ways, ..Self::default() })
    }

    /// A way to look the parts up, for one thread.
    pub fn lookup(&self) -> PartsLookup<'_> {
        PartsLookup { parts: self, recent: Bucket::default() }
    }
}

/// Looks up [`Parts`]. It never fails.
pub struct PartsLookup<'a> {
    parts: &'a Parts,
    recent: Bucket,
}

impl<'a> PartsLookup<'a> {
    /// A node's location.
    #[inline]
    pub fn locate(&mut self, node: i64) -> Option<Location> {
        self.parts.nodes.get(node, &mut self.recent).or_else(|| self.parts.on_ways.get(&node).copied())
    }

    /// A member way. Only its nodes are sure to be there.
    pub fn way(&self, way: i64) -> Option<ObjectRef<'a>> {
        let id = ObjectId::way(way);
        let lists = &self.parts.ways;
        let list = lists.get(lists.partition_point(|list| list.get(list.len() - 1).id() < id))?;
        Some(list.get(list.lower_bound(id))).filter(|way| way.id() == id)
    }
}

impl Lookup for PartsLookup<'_> {
    #[inline]
    fn location(&mut self, node: i64) -> Result<Option<Location>> {
        Ok(self.locate(node))
    }

    fn way_nodes(&mut self, way: i64) -> Result<Option<Vec<i64>>> {
        Ok(self.way(way).map(|way| way.way_nodes().collect()))
    }
}
