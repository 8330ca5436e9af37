//! All that one partition's graph depends on, and nothing else.
//!
//! A segment belongs to the home of its first node, or failing that of its second. So a partition needs only the
//! roads that have a node in it, and an edit concerns only the homes of the segments that it touches.

use foldhash::HashMap;
use osmtide_formats::Digest;
use osmtide_model::{Error, ErrorKind, Location, ObjectId, ObjectRef, ObjectType, Result};
use osmtide_store::View;

use crate::Classifier;
use crate::partition::Partition;
use crate::profile::{Control, Road, Tags};
use crate::restriction::{Restriction, Turn, ends_of};
use crate::sorted::sorted;

/// An edge's id is its way's times this, plus twice the number of its first segment, plus 1 if it runs backward.
pub(super) const IDS_PER_WAY: i64 = 1_000_000;
const EARTH_RADIUS: f64 = 6_371_008.8;

pub(super) struct Node {
    pub id: i64,
    pub location: Location,
    home: Option<Partition>,
    pub control: Option<Box<Control>>,
    /// Whether it is abroad, or on a segment of another partition.
    pub is_boundary: bool,
}

/// A run of one road's segments that belong to the partition.
pub(super) struct Piece {
    pub way: i64,
    /// An index into [`Input::roads`].
    pub road: usize,
    /// The number of its first segment within the way.
    pub start: usize,
    /// Indexes into [`Input::nodes`]. There are at least two.
    pub nodes: Vec<usize>,
}

#[derive(Default)]
pub(crate) struct Input {
    pub(super) roads: Vec<Road>,
    /// Sorted by id. Those that no piece has mean nothing.
    pub(super) nodes: Vec<Node>,
    pub(super) pieces: Vec<Piece>,
    pub(super) turns: Vec<Turn>,
}

impl Input {
    /// `ways` is sorted, and has at least the roads with a node in the partition.
    pub fn load(rules: Classifier<'_>, view: &View, partition: Partition, ways: &[i64]) -> Result<Self> {
        let (mut input, mut roads) = (Self::default(), Vec::new());
        for &way in ways {
            let read =
                |object: ObjectRef<'_>| Some((way, rules.profile.road(object)?, Vec::from_iter(object.way_nodes())));
            roads.extend(view.with(ObjectId::way(way), read)?.flatten());
        }
        for id in sorted(roads.iter().flat_map(|(_, _, nodes)| nodes.iter().copied())) {
            let read = |node: ObjectRef<'_>| {
                let location = node.location().filter(|location| location.is_valid())?;
                let (home, control) = (rules.partitions.home(location), rules.profile.control(node).map(Box::new));
                Some(Node { id, location, home, control, is_boundary: home != Some(partition) })
            };
            input.nodes.extend(view.with(ObjectId::node(id), read)?.flatten());
        }
        let places: HashMap<i64, usize> = input.nodes.iter().enumerate().map(|(at, node)| (node.id, at)).collect();
        let is_here = |nodes: &[Node], id: &i64| places.get(id).is_some_and(|&at| nodes[at].home == Some(partition));

        // A turn's first junction is an end of its `from` way.
        let ends_here = |nodes: &[i64]| ends_of(nodes).iter().flatten().any(|end| is_here(&input.nodes, end));
        let arriving = roads.iter().filter(|(_, _, nodes)| ends_here(nodes)).map(|&(way, ..)| ObjectId::way(way));
        input.turns = load_turns(rules, view, &Vec::from_iter(arriving))?;
        input.turns.retain(|turn| is_here(&input.nodes, &turn.via_nodes[0]));

        for (way, road, mut nodes) in roads {
            nodes.dedup();
            if way.checked_add(way.signum()).and_then(|way| way.checked_mul(IDS_PER_WAY)).is_none()
                || nodes.len() as i64 > IDS_PER_WAY / 2
            {
                let message = format!("w{way} has too large an id or too many nodes for its edges to be numbered");
                return Err(Error::new(ErrorKind::Limit, message).with_hint("the limits are 9×10¹² and 500,000"));
            }
            input.add_road(partition, way, road, &Vec::from_iter(nodes.iter().map(|id| places.get(id).copied())));
        }
        Ok(input)
    }

    fn add_road(&mut self, partition: Partition, way: i64, mut road: Road, nodes: &[Option<usize>]) {
        let segments = || nodes.windows(2).enumerate().filter_map(|(at, ends)| Some((at, ends[0]?, ends[1]?)));
        if let Some(seconds) = road.duration {
            let length: f64 = segments().map(|(_, a, b)| metres(self.nodes[a].location, self.nodes[b].location)).sum();
            road.speeds = road.speeds.map(|open| open.map(|_| (length / seconds * 3.6).max(0.01)));
        }
        let before = self.pieces.len();
        for (at, from, to) in segments() {
            if self.nodes[from].home.or(self.nodes[to].home) != Some(partition) {
                self.nodes[to].is_boundary = true;
                continue;
            }
            match self.pieces[before..].last_mut().filter(|piece| piece.start + piece.nodes.len() - 1 == at) {
                Some(piece) => piece.nodes.push(to),
                None => self.pieces.push(Piece { way, road: self.roads.len(), start: at, nodes: vec![from, to] }),
            }
        }
        if self.pieces.len() > before {
            self.roads.push(road);
        }
    }

    pub fn is_empty(&self) -> bool {
        self.pieces.is_empty() && self.turns.is_empty()
    }

    /// The hash of `context` and this input.
    pub fn digest(&self, context: &[u8]) -> Digest {
        let mut bytes = Bytes(context.to_vec());
        bytes.numbers([self.pieces.len() as i64]);
        for &Piece { way, road, start, ref nodes } in &self.pieces {
            let [forward, backward] = self.roads[road].speeds.map(|speed| speed.map_or(0, f64::to_bits) as i64);
            bytes.numbers([way, start as i64, nodes.len() as i64, forward, backward]);
            bytes.tags(&self.roads[road].tags);
            for Node { id, location, control, is_boundary, .. } in nodes.iter().map(|&at| &self.nodes[at]) {
                bytes.numbers([*id, i64::from(location.x) << 32 | i64::from(location.y as u32)]);
                bytes.0.push(u8::from(*is_boundary) | u8::from(control.is_some()) << 1);
                control.iter().for_each(|control| bytes.tags(&control.tags));
            }
        }
        for turn in &self.turns {
            bytes.numbers([turn.relation, turn.from, turn.to, turn.via_ways.len() as i64]);
            bytes.numbers(turn.via_ways.iter().chain(&turn.via_nodes).copied());
            bytes.tags(&turn.tags);
        }
        Digest(blake3::hash(&bytes.0).into())
    }
}

struct Bytes(Vec<u8>);

impl Bytes {
    fn numbers(&mut self, numbers: impl IntoIterator<Item = i64>) {
        numbers.into_iter().for_each(|number| self.0.extend(number.to_le_bytes()));
    }

    fn tags(&mut self, tags: &Tags) {
        self.numbers([tags.iter().len() as i64]);
        for text in tags.iter().flat_map(<[&str; 2]>::from) {
            self.numbers([text.len() as i64]);
            self.0.extend(text.as_bytes());
        }
    }
}

fn load_turns(Classifier { profile, .. }: Classifier<'_>, view: &View, ways: &[ObjectId]) -> Result<Vec<Turn>> {
    let mut turns = Vec::new();
    for id in view.relations_of_all(ways)?.into_iter().filter(|id| id.kind == ObjectType::Relation) {
        let Some(restriction) = view.with(id, |relation| Restriction::of(profile, relation))?.flatten() else {
            continue;
        };
        let mut ends = HashMap::default();
        for way in restriction.ways() {
            let read = |way: ObjectRef<'_>| profile.road(way).and_then(|_| ends_of(&Vec::from_iter(way.way_nodes())));
            ends.insert(way, view.with(ObjectId::way(way), read)?.flatten());
        }
        turns.extend(restriction.turns(profile, |way| ends.get(&way).copied().flatten()));
    }
    Ok(turns)
}

/// The distance on a sphere of the Earth's mean radius.
pub(super) fn metres(from: Location, to: Location) -> f64 {
    let haversine = |degrees: f64| (degrees.to_radians() / 2.0).sin().powi(2);
    let widths = from.lat().to_radians().cos() * to.lat().to_radians().cos();
    let sum = haversine(to.lat() - from.lat()) + widths * haversine(to.lon() - from.lon());
    2.0 * EARTH_RADIUS * sum.sqrt().min(1.0).asin()
}
