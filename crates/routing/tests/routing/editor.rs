//! A random road network, and a mapper who does to it all that can be done, sensible or not.

use std::collections::BTreeMap;

use fastrand::Rng;
use osmtide_model::{Body, Location, Member, Meta, Object, ObjectId, ObjectType};

const WAY_TAGS: &[(&str, &[&str])] = &[
    ("highway", &["residential", "primary", "motorway", "footway", "track", "pedestrian", "proposed"]),
    ("oneway", &["yes", "-1", "no", "reversible"]),
    ("oneway:bicycle", &["no"]),
    ("access", &["no", "destination"]),
    ("motor_vehicle:forward", &["no", "yes"]),
    ("bicycle", &["yes", "no"]),
    ("maxspeed", &["30", "50 mph", "fast"]),
    ("maxheight", &["1.5", "3.5"]),
    ("junction", &["roundabout"]),
    ("surface", &["gravel", "asphalt"]),
    ("duration", &["00:05", "00:10"]),
    ("name", &["High Street", "Low Street"]),
    ("check_date", &["2026-01-01", "2027-01-01"]),
];
const NODE_TAGS: &[(&str, &[&str])] = &[
    ("barrier", &["gate", "bollard"]),
    ("highway", &["traffic_signals", "crossing"]),
    ("access", &["no", "yes"]),
    ("amenity", &["cafe"]),
];
const RELATION_TAGS: &[(&str, &[&str])] = &[
    ("restriction", &["no_left_turn", "only_straight_on", "odd"]),
    ("restriction:hgv", &["no_u_turn"]),
    ("restriction:foot", &["no_u_turn"]),
    ("except", &["bicycle", "motorcar"]),
    ("note", &["seen"]),
];

pub struct Editor {
    random: Rng,
    /// The last version of every object, deletes included.
    objects: BTreeMap<ObjectId, Object>,
    edits: Vec<Object>,
}

impl Editor {
    /// A network of about 0.1° × 0.06° from 10° east, 50° north.
    pub fn new(seed: u64) -> Self {
        let mut editor = Self { random: Rng::with_seed(seed), objects: BTreeMap::new(), edits: Vec::new() };
        for _ in 0..60 {
            editor.draw_road();
        }
        for _ in 0..15 {
            editor.restrict();
        }
        editor
    }

    pub fn snapshot(&self) -> impl Iterator<Item = &Object> {
        self.objects.values().filter(|object| object.meta.visible)
    }

    /// The records of a few edits. Most diffs have one, so that no other edit marks its partitions by chance.
    pub fn diff(&mut self) -> Vec<Object> {
        self.edits.clear();
        for _ in 0..[1, 1, 1, 2, 6][self.random.usize(..5)] {
            match self.random.u8(..14) {
                0 => self.draw_road(),
                1 => self.restrict(),
                2 => self.split(),
                3 => self.change(ObjectType::Node, |editor, node| editor.retag(node, NODE_TAGS)),
                4 | 5 => self.change(ObjectType::Way, |editor, way| editor.retag(way, WAY_TAGS)),
                6 => self.change(ObjectType::Relation, |editor, relation| editor.retag(relation, RELATION_TAGS)),
                7..=9 => self.change(ObjectType::Node, |editor, node| {
                    let Body::Node(near) = node.body else { return };
                    node.body = Body::Node(Some(editor.place(near)));
                }),
                10 | 11 => self.change(ObjectType::Way, Self::reshape),
                _ => {
                    let kind = ObjectType::ALL[self.random.usize(..3)];
                    self.change(kind, |_, object| object.meta.visible = false);
                }
            }
        }
        self.edits.clone()
    }

    /// Edits any object, which brings it back if it was deleted.
    fn change(&mut self, kind: ObjectType, edit: impl FnOnce(&mut Self, &mut Object)) {
        let mut object = self.pick(kind);
        object.meta.visible = true;
        edit(self, &mut object);
        self.save(object);
    }

    fn pick(&mut self, kind: ObjectType) -> Object {
        let id = self.random.i64(1..=self.count(kind));
        self.objects[&ObjectId::new(kind, id)].clone()
    }

    fn count(&self, kind: ObjectType) -> i64 {
        self.objects.keys().filter(|id| id.kind == kind).count() as i64
    }

    fn save(&mut self, mut object: Object) {
        object.meta.version += 1;
        self.objects.insert(object.object_id(), object.clone());
        self.edits.push(object);
    }

    fn create(&mut self, tags: &[(&str, &str)], body: Body) -> i64 {
        let tags = tags.iter().map(|&(key, value)| (key.to_owned(), value.to_owned())).collect();
        let object = Object { id: 0, meta: Meta::default(), user: String::new(), tags, body };
        let id = self.count(object.object_id().kind) + 1;
        self.save(Object { id, ..object });
        id
    }

    fn place(&mut self, near: Option<Location>) -> Location {
        match near.filter(|_| self.random.u8(..4) > 0) {
            Some(Location { x, y }) => {
                Location { x: x + self.random.i32(-99_999..99_999), y: y + self.random.i32(-60_000..60_000) }
            }
            None => {
                Location { x: self.random.i32(100_000_000..101_000_000), y: self.random.i32(500_000_000..500_600_000) }
            }
        }
    }

    fn nodes_of(&self, way: i64) -> Vec<i64> {
        let Body::Way(nodes) = &self.objects[&ObjectId::way(way)].body else { unreachable!() };
        nodes.clone()
    }

    /// Most roads start at the end of another, where a restriction can join them.
    fn draw_road(&mut self) {
        let mut nodes = Vec::new();
        let mut near = None;
        if self.count(ObjectType::Way) > 0 {
            let other = self.pick(ObjectType::Way).id;
            nodes.extend(self.nodes_of(other).last());
            near = nodes.first().and_then(|&node| match self.objects[&ObjectId::node(node)].body {
                Body::Node(location) => location,
                _ => None,
            });
        }
        for _ in 0..self.random.u8(2..5) {
            near = Some(self.place(near));
            let is_new = nodes.is_empty() || self.random.u8(..5) > 0;
            nodes.push(if is_new { self.create(&[], Body::Node(near)) } else { self.pick(ObjectType::Node).id });
        }
        let tags: &[_] = match self.random.u8(..8) {
            0 => &[("route", "ferry"), ("duration", "00:20")],
            1 => &[("highway", "footway")],
            4 => &[("waterway", "river")],
            2 | 3 => &[("highway", "primary"), ("oneway", "yes")],
            _ => &[("highway", "residential")],
        };
        self.create(tags, Body::Way(nodes));
    }

    fn restrict(&mut self) {
        let member = |id, role: &str| Member { id, role: role.to_owned() };
        let mut members = vec![member(ObjectId::way(self.pick(ObjectType::Way).id), "from")];
        let mut junctions = Vec::new();
        for _ in 0..self.random.u8(1..4) {
            let junction = self.nodes_of(members[members.len() - 1].id.id).last().copied();
            let next = (1..=self.count(ObjectType::Way)).filter(|&way| self.nodes_of(way).first().copied() == junction);
            let Some(way) = self.random.choice(Vec::from_iter(next)) else { break };
            junctions.extend(junction);
            members.push(member(ObjectId::way(way), "via"));
        }
        let last = members.len() - 1;
        members[last].role = "to".to_owned();
        if let [junction] = junctions[..] {
            members.push(member(ObjectId::node(junction), "via"));
        }
        self.random.shuffle(&mut members);
        let tags = match self.random.u8(..8) {
            0 => [("type", "boundary"), ("boundary", "administrative")],
            1 => [("type", "restriction"), ("restriction", "only_straight_on")],
            _ => [("type", "restriction"), ("restriction", "no_left_turn")],
        };
        self.create(&tags, Body::Relation(members));
    }

    fn split(&mut self) {
        self.change(ObjectType::Way, |editor, way| {
            let Body::Way(nodes) = &mut way.body else { return };
            let tags = Vec::from_iter(way.tags.iter().map(|(key, value)| (key.as_str(), value.as_str())));
            editor.create(&tags, Body::Way(nodes[nodes.len() / 2..].to_vec()));
            nodes.truncate(nodes.len() / 2 + 1);
        });
    }

    fn reshape(&mut self, way: &mut Object) {
        let Body::Way(nodes) = &mut way.body else { return };
        let at = self.random.usize(..=nodes.len());
        match self.random.u8(..5) {
            0 => nodes.reverse(),
            1 if at < nodes.len() => _ = nodes.remove(at),
            2 => nodes.extend(nodes.first().copied()),
            _ => nodes.insert(at, self.pick(ObjectType::Node).id),
        }
    }

    fn retag(&mut self, object: &mut Object, choices: &[(&str, &[&str])]) {
        let (key, values) = choices[self.random.usize(..choices.len())];
        object.tags.retain(|(known, _)| known != key);
        if self.random.u8(..4) > 0 {
            object.tags.push((key.to_owned(), values[self.random.usize(..values.len())].to_owned()));
        }
    }
}
