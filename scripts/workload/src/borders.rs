//! Made-up countries: each is a relation of a hundred ways with 2,000 nodes, the most that a way may have.

use std::f64::consts::TAU;

use osmtide_model::{Body, Bounds, Location, Member, Meta, Object, ObjectId, ObjectType};

const WAYS: i64 = 100;
const SEGMENTS_IN_A_WAY: i64 = 1999;
const NODES: i64 = WAYS * SEGMENTS_IN_A_WAY;

#[derive(Default)]
pub struct Borders {
    /// The box that each border fills.
    pub countries: Vec<Bounds>,
    /// The ids of each type come after this one.
    pub after: [i64; 3],
    pub meta: Meta,
}

impl Borders {
    pub fn ids(&self, kind: ObjectType) -> std::ops::RangeInclusive<i64> {
        let after = self.after[kind as usize];
        after + 1..=after + [NODES, WAYS, 1][kind as usize] * self.countries.len() as i64
    }

    pub fn get(&self, ObjectId { kind, id }: ObjectId) -> Object {
        let number = id - self.ids(kind).start();
        let mut tags = Vec::new();
        let body = match kind {
            ObjectType::Node => Body::Node(Some(self.location(number / NODES, number % NODES))),
            ObjectType::Way => Body::Way(self.nodes_of(number / WAYS, number % WAYS)),
            ObjectType::Relation => {
                tags.extend([("type", "boundary".to_owned()), ("name", format!("Country {}", number + 1))]);
                let first = self.ids(ObjectType::Way).start() + number * WAYS;
                let outer = |way| Member { id: ObjectId::way(way), role: "outer".to_owned() };
                Body::Relation((first..first + WAYS).map(outer).collect())
            }
        };
        if kind != ObjectType::Node {
            tags.extend([("boundary", "administrative".to_owned()), ("admin_level", "2".to_owned())]);
        }
        let tags = tags.into_iter().map(|(key, value)| (key.to_owned(), value)).collect();
        Object { id, meta: self.meta, user: format!("user {}", self.meta.uid), tags, body }
    }

    fn nodes_of(&self, country: i64, way: i64) -> Vec<i64> {
        let first = self.ids(ObjectType::Node).start() + country * NODES;
        (0..=SEGMENTS_IN_A_WAY).map(|at| first + (way * SEGMENTS_IN_A_WAY + at) % NODES).collect()
    }

    /// A wavy ellipse. Each ray from its centre meets it once, so it never crosses itself.
    fn location(&self, country: i64, node: i64) -> Location {
        let Bounds { min, max } = self.countries[country as usize];
        let angle = TAU * node as f64 / NODES as f64;
        let reach = 0.45 + 0.04 * (7.0 * angle).sin() + 0.002 * (997.0 * angle).sin();
        let along = |low: i32, high: i32, part: f64| low + (f64::from(high - low) * (0.5 + reach * part)) as i32;
        Location { x: along(min.x, max.x, angle.cos()), y: along(min.y, max.y, angle.sin()) }
    }
}
