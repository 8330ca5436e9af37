//! Seeded edits to a tiling. Each changeset stays in one neighbourhood, and none leaves a reference without its object.

use std::collections::{BTreeSet, HashMap, HashSet};

use fastrand::Rng;
use osmtide_model::{Body, Error, Location, Meta, Object, ObjectId, ObjectType, Result, Timestamp};

use crate::tiling::{Tiling, location};

/// A changeset chooses among this many ways that lie close together.
const NEIGHBOURS: usize = 20;
/// With 3,000 changes a minute, a country changes its shape about every ten minutes.
const CHANGESETS_PER_BORDER_EDIT: u32 = 500;

pub struct Editor<'a> {
    tiling: &'a Tiling,
    random: Rng,
    /// The ways of the extract, ordered by the square of some 300 m in which they start.
    ways: Vec<i64>,
    /// How many objects name each one of the extract.
    parents: HashMap<ObjectId, u32>,
    /// The nodes that new roads start from.
    joined: HashSet<i64>,
    edited: HashMap<ObjectId, Object>,
    last_ids: [i64; 3],
    changeset: Meta,
    records: Vec<Object>,
}

impl<'a> Editor<'a> {
    pub fn new(tiling: &'a Tiling) -> Result<Self> {
        let mut parents = HashMap::new();
        for id in tiling.originals.iter().flatten().flat_map(children) {
            *parents.entry(id).or_default() += 1;
        }
        let square = |way: &Object| {
            location(&tiling.originals[0][children(way).pop_first()?.id as usize]).map(|at| (at.y >> 15, at.x >> 15))
        };
        let ways = BTreeSet::from_iter(tiling.originals[1].iter().filter_map(|way| Some((square(way)?, way.id))));
        if ways.is_empty() {
            return Err(Error::input("the extract has no ways"));
        }
        Ok(Self {
            tiling,
            random: Rng::with_seed(1),
            ways: ways.into_iter().map(|(_, id)| id).collect(),
            parents,
            joined: HashSet::new(),
            edited: HashMap::new(),
            last_ids: ObjectType::ALL.map(|kind| tiling.last_id(kind)),
            changeset: Meta { changeset: 200_000_000, ..Meta::default() },
            records: Vec::new(),
        })
    }

    /// At least `count` records, in the order of a published diff.
    pub fn diff(&mut self, count: usize, now: Timestamp) -> Vec<Object> {
        while self.records.len() < count {
            let changeset = self.changeset.changeset + 1;
            let uid = self.random.u32(1..5000);
            self.changeset = Meta { changeset, uid, timestamp: Some(now), ..Meta::default() };
            let copy = self.random.i64(0..self.tiling.copies);
            let centre = self.random.usize(..self.ways.len());
            let border_nodes = self.tiling.borders.ids(ObjectType::Node);
            if !border_nodes.is_empty() && self.random.u32(..CHANGESETS_PER_BORDER_EDIT) == 0 {
                let node = ObjectId::node(self.random.i64(border_nodes));
                self.nudge(node, 10);
            }
            for _ in 0..self.random.u8(1..25) {
                let id = self.ways[(centre + self.random.usize(..NEIGHBOURS)) % self.ways.len()];
                let way = self.get(self.tiling.id_in(ObjectId::way(id), copy));
                if way.meta.visible {
                    self.edit(way, copy);
                }
            }
        }
        self.records.sort_by_key(|record| (record.object_id(), record.meta.version));
        std::mem::take(&mut self.records)
    }

    fn edit(&mut self, way: Object, copy: i64) {
        let nodes = Vec::from_iter(children(&way));
        let start = self.get(nodes[0]);
        let relations = self.tiling.originals[2].len() as i64;
        let at = self.near(location(&start).expect("ways start at a located node"), 9000);
        match self.random.u8(..100) {
            0..35 => {
                let x = at.x + self.random.i32(500..2000);
                let y = at.y + self.random.i32(500..2000);
                let ring = [at, Location { x, ..at }, Location { x, y }, Location { y, ..at }].map(|at| self.node(at));
                self.create(Body::Way([&ring[..], &ring[..1]].concat()), &[("building", "house")]);
            }
            35..43 => {
                let mut line = vec![start.id];
                let mut at = at;
                for _ in 0..self.random.u8(2..20) {
                    at = self.near(at, 1500);
                    line.push(self.node(at));
                }
                self.joined.insert(start.id);
                self.create(Body::Way(line), &[("highway", "service")]);
            }
            43..47 => _ = self.create(Body::Node(Some(at)), &[("amenity", "cafe"), ("name", "Café")]),
            47..63 => {
                for &id in nodes.iter().take(self.random.usize(1..9)) {
                    self.nudge(id, 90);
                }
            }
            63..80 if nodes.len() < 40 && self.parents(way.object_id()) == 0 => {
                self.save(way, false);
                for id in nodes {
                    let node = self.get(id);
                    if node.tags.is_empty() && self.parents(id) == 1 && !self.joined.contains(&id.id) {
                        self.save(node, false);
                    }
                }
            }
            99 if relations > 0 => {
                let id = self.tiling.id_in(ObjectId::relation(self.random.i64(0..relations)), copy);
                self.retag(self.get(id));
            }
            _ => self.retag(way),
        }
    }

    fn nudge(&mut self, node: ObjectId, reach: i32) {
        let node = self.get(node);
        let body = Body::Node(location(&node).map(|at| self.near(at, reach)));
        self.save(Object { body, ..node }, true);
    }

    fn retag(&mut self, mut object: Object) {
        let key = if object.tag("highway").is_some() && self.random.bool() { "maxspeed" } else { "ref" };
        object.tags.retain(|tag| tag.0 != key);
        object.tags.push((key.to_owned(), self.random.u8(20..100).to_string()));
        self.save(object, true);
    }

    fn near(&mut self, at: Location, reach: i32) -> Location {
        Location { x: at.x + self.random.i32(-reach..reach), y: at.y + self.random.i32(-reach..reach) }
    }

    fn parents(&self, id: ObjectId) -> u32 {
        self.parents.get(&self.tiling.original_of(id)).copied().unwrap_or(0)
    }

    fn get(&self, id: ObjectId) -> Object {
        self.edited.get(&id).cloned().unwrap_or_else(|| self.tiling.get(id))
    }

    fn node(&mut self, at: Location) -> i64 {
        self.create(Body::Node(Some(at)), &[])
    }

    fn create(&mut self, body: Body, tags: &[(&str, &str)]) -> i64 {
        let tags = tags.iter().map(|&(key, value)| (key.to_owned(), value.to_owned())).collect();
        let object = Object { id: 0, meta: Meta::default(), user: String::new(), tags, body };
        let last = &mut self.last_ids[object.object_id().kind as usize];
        *last += 1;
        let id = *last;
        self.save(Object { id, ..object }, true);
        id
    }

    fn save(&mut self, object: Object, visible: bool) {
        let meta = Meta { version: object.meta.version + 1, visible, ..self.changeset };
        let object = Object { meta, user: format!("user {}", meta.uid), ..object };
        self.edited.insert(object.object_id(), object.clone());
        self.records.push(object);
    }
}

fn children(object: &Object) -> BTreeSet<ObjectId> {
    match &object.body {
        Body::Node(_) => BTreeSet::new(),
        Body::Way(nodes) => nodes.iter().copied().map(ObjectId::node).collect(),
        Body::Relation(members) => members.iter().map(|member| member.id).collect(),
    }
}
