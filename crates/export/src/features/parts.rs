//! The locations and member ways that some objects need for their geometry, in memory.

use foldhash::HashMap;
use osmtide_geometry::Lookup;
use osmtide_model::{Location, ObjectId, ObjectList, ObjectRef, ObjectType, Result};
use osmtide_store::View;

use super::shelves::Shelves;
use crate::scope::{of_type, sorted};

/// A way's next node is mostly this close to the last, among sorted nodes.
const NEARBY: usize = 16;

/// Node locations and the nodes of ways. Unlike a view, it can be shared between threads.
#[derive(Default)]
pub struct Parts {
    /// In the order of a sorted file.
    nodes: Vec<(i64, Location)>,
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
        rayon::slice::ParallelSliceMut::par_sort_unstable_by_key(&mut nodes[..], |&node| ObjectId::node(node));
        nodes.dedup();
        let located = nodes.iter().zip(locate(&nodes)?).filter_map(|(&node, at)| Some((node, at?)));
        Ok(Self { nodes: located.collect(), ways, ..Self::default() })
    }

    /// A way to look the parts up, for one thread.
    pub fn lookup(&self) -> PartsLookup<'_> {
        PartsLookup { parts: self, last: 0 }
    }
}

/// Looks up [`Parts`]. It never fails.
pub struct PartsLookup<'a> {
    parts: &'a Parts,
    /// The index of the node that was found last.
    last: usize,
}

impl<'a> PartsLookup<'a> {
    /// A node's location.
    #[inline]
    pub fn locate(&mut self, node: i64) -> Option<Location> {
        let nodes = &self.parts.nodes;
        let find = |from: usize, to: usize| {
            let index = nodes[from..to].binary_search_by_key(&ObjectId::node(node), |entry| ObjectId::node(entry.0));
            index.ok().map(|index| from + index)
        };
        let next = Some(self.last + 1).filter(|&next| nodes.get(next).is_some_and(|entry| entry.0 == node));
        let nearby = || find(self.last.saturating_sub(NEARBY), nodes.len().min(self.last + NEARBY));
        let Some(index) = next.or_else(nearby).or_else(|| find(0, nodes.len())) else {
            return self.parts.on_ways.get(&node).copied();
        };
        self.last = index;
        Some(nodes[index].1)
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
