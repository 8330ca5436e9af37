//! The pasts of nodes and ways: on shelves for all of them, and in memory for those that a batch needs.

use std::ops::Range;
use std::sync::Arc;

use foldhash::HashMap;
use osmtide_formats::Shelf;
use osmtide_geometry::Lookup;
use osmtide_model::{Location, ObjectId, ObjectRef, ObjectType, Result, varint};
use osmtide_store::View;

use crate::Cause;
use crate::edit::Mover;

const CAUSES: [Option<Cause>; 4] = [None, Some(Cause::Regional), Some(Cause::Repair), Some(Cause::Source)];

/// When a state began, and by whose hand.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Stamp {
    /// In seconds.
    pub time: i64,
    pub changeset: u32,
    /// A place in [`Pasts::users`]. Only the stamps of parts have one.
    pub user: u32,
    pub cause: Option<Cause>,
    /// Whether it arrived after the last revision that was asked for.
    pub is_beyond: bool,
}

impl Stamp {
    /// Of what was there before the source's start.
    pub const ALWAYS: Self = Self { time: i64::MIN, changeset: 0, user: 0, cause: None, is_beyond: false };
}

/// One version in an object's life.
#[derive(Clone, Copy)]
pub(crate) struct LifeVersion<'a> {
    pub object: ObjectRef<'a>,
    pub stamp: Stamp,
    /// Whether its author has nothing to do with its arrival, and so with what that does to other objects.
    pub is_late: bool,
}

/// For each version, the earliest time of a later one.
pub(crate) fn ends(times: impl DoubleEndedIterator<Item = i64>, ends: &mut Vec<i64>) {
    ends.clear();
    ends.extend(times.rev().scan(i64::MAX, |earliest, time| Some(std::mem::replace(earliest, time.min(*earliest)))));
    ends.reverse();
}

/// Where each node was, and which nodes each way had.
pub(crate) struct Pasts {
    nodes: Shelf,
    ways: Shelf,
    /// The first is nobody.
    users: Vec<(u32, Arc<str>)>,
    latest_by_uid: HashMap<u32, u32>,
    record: Vec<u8>,
    ends: Vec<i64>,
}

impl Pasts {
    pub fn new() -> Self {
        Self {
            nodes: Shelf::default(),
            ways: Shelf::default(),
            users: vec![(0, "".into())],
            latest_by_uid: HashMap::from_iter([(0, 0)]),
            record: Vec::new(),
            ends: Vec::new(),
        }
    }

    /// Shelves the next node or way. Only the versions that lasted and changed its shape are kept.
    pub fn add(&mut self, life: &[LifeVersion<'_>]) -> Result<()> {
        let id = life[0].object.id();
        self.record.clear();
        ends(life.iter().map(|version| version.stamp.time), &mut self.ends);
        let mut known = None;
        for (index, version) in life.iter().enumerate() {
            let object = version.object;
            let shape = object.meta().visible.then(|| (object.location(), object.way_nodes().packed()));
            if version.stamp.time >= self.ends[index] || shape == known {
                continue;
            }
            known = shape;
            let location = shape.and_then(|(location, _)| location);
            self.write_stamp(version, if id.kind == ObjectType::Node { location.is_some() } else { shape.is_some() });
            if let Some(Location { x, y }) = location {
                self.record.extend([x, y].map(i32::to_le_bytes).as_flattened());
            } else if shape.is_some() && id.kind == ObjectType::Way {
                varint::write(&mut self.record, object.way_nodes().count() as u64);
                object.way_nodes().for_each(|node| varint::write(&mut self.record, varint::zigzag(node)));
            }
        }
        let shelf = if id.kind == ObjectType::Node { &mut self.nodes } else { &mut self.ways };
        shelf.add(id, &self.record)
    }

    fn write_stamp(&mut self, version: &LifeVersion<'_>, exists: bool) {
        let Stamp { time, changeset, cause, is_beyond, .. } = version.stamp;
        let (changeset, user, cause) = match version.is_late {
            true => (0, 0, cause.or(Some(Cause::Regional))),
            false => (changeset, self.place_of_user(version.object), cause),
        };
        let cause = CAUSES.iter().position(|&known| known == cause).unwrap_or_default() as u64;
        let flags = cause << 2 | u64::from(is_beyond) << 1 | u64::from(exists);
        for number in [varint::zigzag(time), changeset.into(), u64::from(user) << 4 | flags] {
            varint::write(&mut self.record, number);
        }
    }

    fn place_of_user(&mut self, version: ObjectRef<'_>) -> u32 {
        let uid = version.meta().uid;
        let name = version.user();
        let known = self.latest_by_uid.get(&uid).copied().filter(|&place| *self.users[place as usize].1 == *name);
        known.unwrap_or_else(|| {
            let place = self.users.len() as u32;
            self.users.push((uid, name.into()));
            self.latest_by_uid.insert(uid, place);
            place
        })
    }

    pub fn mover(&self, stamp: Stamp) -> Mover {
        let (uid, user) = self.users[stamp.user as usize].clone();
        Mover { changeset: stamp.changeset, uid, user }
    }

    /// The pasts of these nodes and ways, and of the ways' nodes. What is on no shelf has always been as in `view`.
    pub fn parts(&self, mut nodes: Vec<i64>, mut ways: Vec<ObjectId>, view: Option<&View>) -> Result<PartHistories> {
        let mut parts = PartHistories::default();
        ways.sort_unstable();
        ways.dedup();
        self.ways.find(&ways, |at, record| drop(parts.ways.insert(ways[at].id, read_way(record))))?;
        if let Some(view) = view {
            ways.retain(|way| !parts.ways.contains_key(&way.id));
            view.each_object(&ways, |way| {
                parts.ways.insert(way.id().id, vec![(Stamp::ALWAYS, Some(way.way_nodes().collect()))]);
            })?;
        }

        nodes.extend(parts.ways.values().flatten().filter_map(|(_, nodes)| nodes.as_ref()).flatten());
        let mut ids = Vec::from_iter(nodes.into_iter().map(ObjectId::node));
        rayon::slice::ParallelSliceMut::par_sort_unstable(&mut ids[..]);
        ids.dedup();
        parts.nodes.reserve(ids.len());
        self.nodes.find(&ids, |at, mut record| {
            parts.add_node(ids[at].id, std::iter::from_fn(|| read_location(&mut record)));
        })?;
        if let Some(view) = view {
            let rest = Vec::from_iter(ids.iter().map(|node| node.id).filter(|node| !parts.nodes.contains_key(node)));
            for (&node, location) in rest.iter().zip(view.locations(&rest)?) {
                parts.add_node(node, [(Stamp::ALWAYS, location)]);
            }
        }
        Ok(parts)
    }
}

fn read_stamp(record: &mut &[u8]) -> Option<(Stamp, bool)> {
    let time = varint::unzigzag(varint::read(record)?);
    let changeset = varint::read(record)? as u32;
    let rest = varint::read(record)?;
    let cause = CAUSES[(rest >> 2 & 3) as usize];
    Some((Stamp { time, changeset, user: (rest >> 4) as u32, cause, is_beyond: rest & 2 != 0 }, rest & 1 != 0))
}

fn read_location(record: &mut &[u8]) -> Option<(Stamp, Option<Location>)> {
    let (stamp, exists) = read_stamp(record)?;
    let mut coordinate = || Some(i32::from_le_bytes(*record.split_off(..4)?.first_chunk()?));
    Some((stamp, if exists { Some(Location { x: coordinate()?, y: coordinate()? }) } else { None }))
}

fn read_way(mut record: &[u8]) -> Vec<(Stamp, Option<Vec<i64>>)> {
    let mut states = Vec::new();
    while let Some((stamp, exists)) = read_stamp(&mut record) {
        let mut number = || varint::read(&mut record).unwrap_or_default();
        states.push((stamp, exists.then(|| (0..number()).map(|_| varint::unzigzag(number())).collect())));
    }
    states
}

/// The states of some nodes and ways, each list in the order of time.
#[derive(Default)]
pub(crate) struct PartHistories {
    nodes: HashMap<i64, Range<u32>>,
    locations: Vec<(Stamp, Option<Location>)>,
    ways: HashMap<i64, Vec<WayState>>,
}

/// A way's nodes from a moment on, or none if it is deleted.
type WayState = (Stamp, Option<Vec<i64>>);

impl PartHistories {
    fn add_node(&mut self, node: i64, states: impl IntoIterator<Item = (Stamp, Option<Location>)>) {
        let start = self.locations.len() as u32;
        self.locations.extend(states);
        self.nodes.insert(node, start..self.locations.len() as u32);
    }

    #[inline]
    pub fn node(&self, node: i64) -> &[(Stamp, Option<Location>)] {
        self.nodes.get(&node).map_or(&[], |range| &self.locations[range.start as usize..range.end as usize])
    }

    pub fn way(&self, way: i64) -> &[(Stamp, Option<Vec<i64>>)] {
        self.ways.get(&way).map_or(&[], Vec::as_slice)
    }

    pub fn at(&self, time: i64) -> PartsAt<'_> {
        PartsAt { parts: self, time }
    }
}

/// The parts as they were at one time.
#[derive(Clone, Copy)]
pub(crate) struct PartsAt<'a> {
    parts: &'a PartHistories,
    time: i64,
}

impl<'a> PartsAt<'a> {
    #[inline]
    pub fn locate(self, node: i64) -> Option<Location> {
        self.state(self.parts.node(node)).copied()
    }

    pub fn nodes_of(self, way: i64) -> Option<&'a Vec<i64>> {
        self.state(self.parts.way(way))
    }

    #[inline]
    fn state<T>(self, states: &[(Stamp, Option<T>)]) -> Option<&T> {
        states.iter().rfind(|(stamp, _)| stamp.time <= self.time)?.1.as_ref()
    }
}

impl Lookup for PartsAt<'_> {
    #[inline]
    fn location(&mut self, node: i64) -> Result<Option<Location>> {
        Ok(self.locate(node))
    }

    fn way_nodes(&mut self, way: i64) -> Result<Option<Vec<i64>>> {
        Ok(self.nodes_of(way).cloned())
    }
}
