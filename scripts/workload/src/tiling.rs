//! An extract laid side by side in a square, each copy with ids of its own. Only the first is held in memory.

use std::collections::HashMap;

use osmtide_formats::Reader;
use osmtide_model::merge::Keep;
use osmtide_model::{Body, Error, Location, Object, ObjectId, ObjectType, Result, Timestamp};

pub struct Tiling {
    /// By type, with ids counted from 1, and without references to what the extract lacks.
    pub first: [Vec<Object>; 3],
    pub copies: i64,
    /// The width and the height of a copy.
    size: [i32; 2],
}

impl Tiling {
    pub fn new(extract: Reader, copies: i64) -> Result<Self> {
        let mut first = <[Vec<Object>; 3]>::default();
        let mut numbers = HashMap::new();
        for list in extract.checking_order(Keep::History) {
            for object in list?.iter() {
                let kept = &mut first[object.id().kind as usize];
                let id = *numbers.entry(object.id()).or_insert(kept.last().map_or(1, |last| last.id + 1));
                kept.push(Object { id, ..object.to_object() });
            }
        }
        first.iter_mut().flatten().for_each(|object| renumber(object, |id| numbers.get(&id).copied()));

        // A few nodes of borders and ferries lie far outside.
        let extent = |axis: fn(Location) -> i32| {
            let mut values = Vec::from_iter(first[0].iter().filter_map(location).map(axis));
            values.sort_unstable();
            Some(values.iter().nth_back(values.len() / 200)?.saturating_sub(values[values.len() / 200]))
        };
        let size = extent(|at| at.x).zip(extent(|at| at.y)).ok_or_else(|| Error::input("the extract has no nodes"))?;
        Ok(Self { first, copies, size: size.into() })
    }

    /// The ids of this type in one copy.
    pub fn span(&self, kind: ObjectType) -> i64 {
        self.first[kind as usize].last().map_or(0, |last| last.id)
    }

    pub fn newest(&self) -> Timestamp {
        self.first.iter().flatten().filter_map(|object| object.meta.timestamp).max().unwrap_or(Timestamp::EPOCH)
    }

    /// All objects, in the order of a file.
    pub fn objects(&self) -> impl Iterator<Item = Object> {
        let in_each_copy = move |kind: usize| (0..self.copies).map(move |copy| (kind, copy));
        (0..3)
            .flat_map(in_each_copy)
            .flat_map(move |(kind, copy)| self.first[kind].iter().map(move |it| self.copy(it, copy)))
    }

    /// The index of an object's original, in a tiling of a snapshot.
    pub fn index(&self, id: ObjectId) -> usize {
        ((id.id - 1) % self.span(id.kind)) as usize
    }

    pub fn get(&self, id: ObjectId) -> Object {
        self.copy(&self.first[id.kind as usize][self.index(id)], (id.id - 1) / self.span(id.kind))
    }

    /// Copies go towards the equator and the prime meridian, so that they stay on the globe.
    fn copy(&self, original: &Object, copy: i64) -> Object {
        let mut object = original.clone();
        object.id += copy * self.span(object.object_id().kind);
        renumber(&mut object, |id| Some(id.id + copy * self.span(id.kind)));
        if let Body::Node(Some(at)) = &mut object.body {
            let columns = (self.copies - 1).isqrt() + 1;
            let anchor = self.first[0].iter().find_map(location);
            let inwards = |side: Option<i32>, steps: i64| if side > Some(0) { -steps } else { steps } as i32;
            at.x += inwards(anchor.map(|at| at.x), copy % columns) * self.size[0];
            at.y += inwards(anchor.map(|at| at.y), copy / columns) * self.size[1];
        }
        object
    }
}

pub fn location(object: &Object) -> Option<Location> {
    if let Body::Node(at) = object.body { at } else { None }
}

/// Gives each reference its new number, and drops those that get none.
fn renumber(object: &mut Object, number: impl Fn(ObjectId) -> Option<i64>) {
    let set = |id: &mut i64, kind| number(ObjectId::new(kind, *id)).map(|new| *id = new).is_some();
    match &mut object.body {
        Body::Node(_) => {}
        Body::Way(nodes) => nodes.retain_mut(|id| set(id, ObjectType::Node)),
        Body::Relation(members) => members.retain_mut(|member| set(&mut member.id.id, member.id.kind)),
    }
}
