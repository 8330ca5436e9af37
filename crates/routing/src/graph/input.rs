//! All that one partition's graph depends on, and nothing else.
//!
//! A segment belongs to the home of its first node, or failing that of its second, and a turn to the home of its node.
//! So a partition needs only the roads that have a node in it, and an edit concerns only the homes of the segments
//! that it touches.

use std::collections::BTreeMap;

use foldhash::HashMap;
use osmtide_formats::Digest;
use osmtide_model::{Error, ErrorKind, Location, ObjectId, ObjectRef, ObjectType, Result};
use osmtide_store::View;
use serde::{Deserialize, Serialize};

use crate::partition::Partition;
use crate::profile::{ControlNode, Road, Tags};
use crate::restriction::{OpenMember, Outcome, Passage, Restriction};
use crate::sorted::sorted;
use crate::{Classifier, Partitions, Profile};

/// An edge's id is its way's times this, plus twice the number of its first segment, plus 1 if it runs backward.
pub(super) const IDS_PER_WAY: i64 = 1_000_000;
/// In metres.
pub(crate) const EARTH_RADIUS: f64 = 6_371_008.8;

pub(super) struct RoadNode {
    pub id: i64,
    pub location: Location,
    pub home: Option<Partition>,
    pub control: Option<Box<ControlNode>>,
    /// Whether it is abroad, or on a segment of another partition.
    pub is_boundary: bool,
}

/// A run of one road's segments that belong to one partition.
pub(super) struct RoadPiece {
    pub way: i64,
    /// An index into [`PartitionInput::roads`].
    pub road: usize,
    /// The number of its first segment within the way.
    pub start: usize,
    /// Indexes into [`PartitionInput::nodes`]. There are at least two.
    pub nodes: Vec<usize>,
}

/// A restriction on a road that the graph does not have.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct UnusedRestriction {
    /// The relation.
    pub relation_id: i64,
    /// Why, as a clause.
    pub reason: String,
}

pub(crate) struct PartitionInput {
    partition: Partition,
    pub(super) roads: Vec<Road>,
    /// Sorted by id. Those that no piece has mean nothing.
    pub(super) nodes: Vec<RoadNode>,
    pub(super) pieces: Vec<RoadPiece>,
    /// The segments of other partitions that end at one of this one's nodes.
    pub(super) crossings: Vec<RoadPiece>,
    /// Those that pass one of its nodes.
    pub(super) passages: Vec<Passage>,
    pub left_out: Vec<UnusedRestriction>,
}

/// Each open road with its nodes.
type Roads = BTreeMap<i64, (Road, Vec<i64>)>;

impl PartitionInput {
    /// `ways` has at least the roads with a node in the partition.
    pub fn load(rules: Classifier<'_>, view: &View, partition: Partition, ways: &[i64]) -> Result<Self> {
        let mut roads = Roads::new();
        for &way in ways {
            roads.extend(open_road(rules.profile, view, way)?.map(|road| (way, road)));
        }
        let mut nodes = Vec::new();
        for id in sorted(roads.values().flat_map(|(_, nodes)| nodes.iter().copied())) {
            let read = |node: ObjectRef<'_>| {
                let location = node.location().filter(|location| location.is_valid())?;
                let home = rules.partitions.home(location);
                let control = rules.profile.control(node).map(Box::new);
                Some(RoadNode { id, location, home, control, is_boundary: home != Some(partition) })
            };
            nodes.extend(view.with(ObjectId::node(id), read)?.flatten());
        }
        let places: HashMap<i64, usize> = nodes.iter().enumerate().map(|(at, node)| (node.id, at)).collect();
        let mut input = Self {
            partition,
            roads: Vec::new(),
            nodes,
            pieces: Vec::new(),
            crossings: Vec::new(),
            passages: Vec::new(),
            left_out: Vec::new(),
        };
        input.add_restrictions(rules.profile, view, &roads)?;
        for (way, (road, mut nodes)) in roads {
            nodes.dedup();
            refuse_unnumberable(way, nodes.len())?;
            input.add_road(way, road, &Vec::from_iter(nodes.iter().map(|id| places.get(id).copied())));
        }
        Ok(input)
    }

    fn add_restrictions(&mut self, profile: &Profile, view: &View, roads: &Roads) -> Result<()> {
        let ways = sorted(roads.keys().copied().map(ObjectId::way));
        for id in view.relations_of_all(&ways)?.into_iter().filter(|id| id.kind == ObjectType::Relation) {
            let Some(restriction) = view.with(id, |relation| Restriction::of(profile, relation))?.flatten() else {
                continue;
            };
            let mut members = HashMap::default();
            for way in restriction.ways() {
                let road = open_road(profile, view, way)?;
                members.insert(way, road.and_then(|(road, nodes)| OpenMember::of(way, &road, &nodes)));
            }
            match restriction.resolve(profile, |way| members[&way].clone()) {
                Outcome::Passages(mut passages) => {
                    passages.retain(|passage| passage.nodes.iter().any(|&node| self.is_home_of(node)));
                    self.passages.append(&mut passages);
                }
                Outcome::LeftOut { reason, road } => {
                    let nodes = roads.get(&road).map_or(&[][..], |(_, nodes)| nodes);
                    if nodes.iter().find_map(|&node| self.home_of(node)) == Some(self.partition) {
                        self.left_out.push(UnusedRestriction { relation_id: id.id, reason });
                    }
                }
            }
        }
        Ok(())
    }

    fn add_road(&mut self, way: i64, mut road: Road, nodes: &[Option<usize>]) {
        let segments = || nodes.windows(2).enumerate().filter_map(|(at, ends)| Some((at, ends[0]?, ends[1]?)));
        if let Some(seconds) = road.duration {
            let length: f64 = segments().map(|(_, a, b)| metres(self.nodes[a].location, self.nodes[b].location)).sum();
            road.speeds = road.speeds.map(|open| open.map(|_| (length / seconds * 3.6).max(0.01)));
        }
        let earlier_pieces = self.pieces.len();
        let earlier_crossings = self.crossings.len();
        for (at, from, to) in segments() {
            let alone = || RoadPiece { way, road: self.roads.len(), start: at, nodes: vec![from, to] };
            if self.nodes[from].home.or(self.nodes[to].home) != Some(self.partition) {
                self.nodes[to].is_boundary = true;
                self.crossings.extend(self.is_at_home(to).then(alone));
                continue;
            }
            match self.pieces[earlier_pieces..].last_mut().filter(|piece| piece.start + piece.nodes.len() - 1 == at) {
                Some(piece) => piece.nodes.push(to),
                None => self.pieces.push(alone()),
            }
        }
        if self.pieces.len() > earlier_pieces || self.crossings.len() > earlier_crossings {
            self.roads.push(road);
        }
    }

    /// Whether the node at this index lies in the partition.
    pub(super) fn is_at_home(&self, node: usize) -> bool {
        self.nodes[node].home == Some(self.partition)
    }

    fn is_home_of(&self, id: i64) -> bool {
        self.home_of(id) == Some(self.partition)
    }

    fn home_of(&self, id: i64) -> Option<Partition> {
        self.nodes[self.nodes.binary_search_by_key(&id, |node| node.id).ok()?].home
    }

    /// The ids of the partitions that its crossings belong to.
    pub fn neighbours(&self, partitions: &Partitions) -> Vec<String> {
        let homes = sorted(self.crossings.iter().filter_map(|crossing| self.nodes[crossing.nodes[0]].home));
        homes.into_iter().map(|home| partitions.id(home)).collect()
    }

    /// The passages that its table of restrictions lists.
    pub(super) fn own_passages(&self) -> impl Iterator<Item = &Passage> {
        self.passages.iter().filter(|passage| self.is_home_of(passage.via_nodes[0]))
    }

    /// The hash of `context` and this input.
    pub fn digest(&self, context: &[u8], partitions: &Partitions) -> Digest {
        let mut bytes = Bytes(context.to_vec());
        let counts = [self.pieces.len(), self.crossings.len(), self.passages.len(), self.left_out.len()];
        bytes.numbers(counts.map(|count| count as i64));
        for &RoadPiece { way, road, start, ref nodes } in self.pieces.iter().chain(&self.crossings) {
            let [forward, backward] = self.roads[road].speeds.map(|speed| speed.map_or(0, f64::to_bits) as i64);
            bytes.numbers([way, start as i64, nodes.len() as i64, forward, backward]);
            bytes.tags(&self.roads[road].tags);
            for RoadNode { id, location, home, control, is_boundary } in nodes.iter().map(|&at| &self.nodes[at]) {
                let neighbour = home.filter(|&home| home != self.partition);
                bytes.numbers([*id, i64::from(location.x) << 32 | i64::from(location.y as u32)]);
                bytes.0.extend([*is_boundary, control.is_some(), home.is_some(), neighbour.is_some()].map(u8::from));
                control.iter().for_each(|control| bytes.tags(&control.tags));
                neighbour.iter().for_each(|&neighbour| bytes.text(&partitions.id(neighbour)));
            }
        }
        for passage in &self.passages {
            bytes.numbers([passage.relation, passage.from, passage.to, self.is_home_of(passage.via_nodes[0]).into()]);
            bytes.numbers([passage.via_ways.len(), passage.paths.len()].map(|count| count as i64));
            bytes.numbers(passage.via_ways.iter().chain(&passage.via_nodes).copied());
            for path in &passage.paths {
                bytes.numbers([path.len() as i64]);
                bytes.numbers(path.iter().flat_map(|it| [it.way, it.number as i64, it.direction as i64]));
            }
            bytes.tags(&passage.tags);
        }
        for UnusedRestriction { relation_id, reason } in &self.left_out {
            bytes.numbers([*relation_id]);
            bytes.text(reason);
        }
        Digest(blake3::hash(&bytes.0).into())
    }
}

fn open_road(profile: &Profile, view: &View, way: i64) -> Result<Option<(Road, Vec<i64>)>> {
    let read = |way: ObjectRef<'_>| Some((profile.road(way).filter(Road::is_open)?, way.way_nodes().collect()));
    Ok(view.with(ObjectId::way(way), read)?.flatten())
}

fn refuse_unnumberable(way: i64, nodes: usize) -> Result<()> {
    let next_way = way.checked_add(way.signum());
    if next_way.and_then(|way| way.checked_mul(IDS_PER_WAY)).is_some() && nodes as i64 <= IDS_PER_WAY / 2 {
        return Ok(());
    }
    let message = format!("w{way} has too large an id or too many nodes for its edges to be numbered");
    Err(Error::new(ErrorKind::Limit, message).with_hint("the limits are 9×10¹² and 500,000"))
}

struct Bytes(Vec<u8>);

impl Bytes {
    fn numbers(&mut self, numbers: impl IntoIterator<Item = i64>) {
        numbers.into_iter().for_each(|number| self.0.extend(number.to_le_bytes()));
    }

    fn text(&mut self, text: &str) {
        self.numbers([text.len() as i64]);
        self.0.extend(text.as_bytes());
    }

    fn tags(&mut self, tags: &Tags) {
        self.numbers([tags.iter().len() as i64]);
        tags.iter().flat_map(<[&str; 2]>::from).for_each(|text| self.text(text));
    }
}

/// The distance on a sphere of the Earth's mean radius.
pub(crate) fn metres(from: Location, to: Location) -> f64 {
    let haversine = |degrees: f64| (degrees.to_radians() / 2.0).sin().powi(2);
    let widths = from.lat().to_radians().cos() * to.lat().to_radians().cos();
    let sum = haversine(to.lat() - from.lat()) + widths * haversine(to.lon() - from.lon());
    2.0 * EARTH_RADIUS * sum.sqrt().min(1.0).asin()
}
