//! An extract laid side by side in a square, each copy with ids of its own. Only the extract is held in memory.

use std::collections::HashMap;
use std::fmt::Write;

use osmtide_formats::Reader;
use osmtide_model::merge::Keep;
use osmtide_model::{Body, Bounds, Error, Location, Meta, Object, ObjectId, ObjectType, Result, Timestamp};

use crate::borders::Borders;
use crate::numbering::Numbering;

/// A country is a square of up to this many copies each way.
const COUNTRY_SIDE: i64 = 10;
/// The made-up authors. A few of them make most edits.
const AUTHORS: f64 = 2_000_000.0;

pub struct Tiling {
    /// By type. Ids and references are indexes into these lists, and none is to what the extract lacks.
    pub originals: [Vec<Object>; 3],
    pub copies: i64,
    pub borders: Borders,
    numberings: [Numbering; 3],
    /// From one column of copies to the next, and from one row to the next.
    stride: [i32; 2],
    makes_up_authors: bool,
}

impl Tiling {
    pub fn new(extract: Reader, copies: i64, is_like_the_planet: bool) -> Result<Self> {
        let mut originals = <[Vec<Object>; 3]>::default();
        let mut real_ids = <[Vec<i64>; 3]>::default();
        let mut indexes = HashMap::new();
        for list in extract.checking_order(Keep::History) {
            for object in list?.iter() {
                let ObjectId { kind, id } = object.id();
                let index = *indexes.entry(object.id()).or_insert_with(|| {
                    real_ids[kind as usize].push(id);
                    real_ids[kind as usize].len() as i64 - 1
                });
                originals[kind as usize].push(Object { id: index, ..object.to_object() });
            }
        }
        originals.iter_mut().flatten().for_each(|object| renumber(object, |id| indexes.get(&id).copied()));

        let numberings = ObjectType::ALL.map(|kind| match is_like_the_planet {
            true => Numbering::like_the_planet(kind, &real_ids[kind as usize], copies),
            false => Numbering::plain(real_ids[kind as usize].len(), copies),
        });
        let bounds = core_bounds(&originals[0]).ok_or_else(|| Error::input("the extract has no nodes"))?;
        // Copies go towards the equator and the prime meridian, so that they stay on the globe.
        let inwards = |low: i32, high: i32| if low > 0 { low - high } else { high - low };
        let stride = [inwards(bounds.min.x, bounds.max.x), inwards(bounds.min.y, bounds.max.y)];
        let borders = Borders { after: numberings.each_ref().map(Numbering::last_id), ..Borders::default() };
        let mut tiling = Self { originals, copies, borders, numberings, stride, makes_up_authors: is_like_the_planet };
        if is_like_the_planet {
            let timestamp = Some(tiling.newest());
            tiling.borders.meta = Meta { version: 1, changeset: 1, uid: 1, timestamp, ..Meta::default() };
            tiling.borders.countries = tiling.countries(bounds);
        }
        Ok(tiling)
    }

    fn columns(&self) -> i64 {
        (self.copies - 1).isqrt() + 1
    }

    fn countries(&self, first_copy: Bounds) -> Vec<Bounds> {
        let columns = self.columns();
        let side = COUNTRY_SIDE.min(columns);
        let across = columns / side;
        let bounds_of =
            |copy: i64| Bounds { min: self.shift(first_copy.min, copy), max: self.shift(first_copy.max, copy) };
        let corners = (0..across * across).map(|country| side * (country / across * columns + country % across));
        corners.map(|corner| bounds_of(corner).union(bounds_of(corner + (side - 1) * (columns + 1)))).collect()
    }

    fn shift(&self, at: Location, copy: i64) -> Location {
        let column = (copy % self.columns()) as i32;
        let row = (copy / self.columns()) as i32;
        Location { x: at.x + column * self.stride[0], y: at.y + row * self.stride[1] }
    }

    /// New objects come after this id.
    pub fn last_id(&self, kind: ObjectType) -> i64 {
        *self.borders.ids(kind).end()
    }

    pub fn newest(&self) -> Timestamp {
        self.originals.iter().flatten().filter_map(|object| object.meta.timestamp).max().unwrap_or(Timestamp::EPOCH)
    }

    /// Gives `visit` all objects, in the order of a file.
    pub fn each_object(&self, mut visit: impl FnMut(&Object) -> Result<()>) -> Result<()> {
        for kind in ObjectType::ALL {
            let originals = &self.originals[kind as usize];
            // Each round writes over these, which saves copying their tags a billion times.
            let mut objects = originals.clone();
            for round in 0..self.copies {
                for (object, original) in objects.iter_mut().zip(originals) {
                    let copy = self.numberings[kind as usize].copy_in_round(original.id as usize, round);
                    self.make_copy(object, original, copy);
                    visit(object)?;
                }
            }
            self.borders.ids(kind).try_for_each(|id| visit(&self.borders.get(ObjectId::new(kind, id))))?;
        }
        Ok(())
    }

    /// The id that an original has in one copy.
    pub fn id_in(&self, original: ObjectId, copy: i64) -> ObjectId {
        ObjectId::new(original.kind, self.numberings[original.kind as usize].id(original.id as usize, copy))
    }

    pub fn original_of(&self, id: ObjectId) -> ObjectId {
        ObjectId::new(id.kind, self.numberings[id.kind as usize].index_and_copy(id.id).0 as i64)
    }

    /// One object, in a tiling of a snapshot.
    pub fn get(&self, id: ObjectId) -> Object {
        if self.borders.ids(id.kind).contains(&id.id) {
            return self.borders.get(id);
        }
        let (index, copy) = self.numberings[id.kind as usize].index_and_copy(id.id);
        let original = &self.originals[id.kind as usize][index];
        let mut object = original.clone();
        self.make_copy(&mut object, original, copy);
        object
    }

    /// `object` has the tags of `original`, and gets the rest.
    fn make_copy(&self, object: &mut Object, original: &Object, copy: i64) {
        object.id = self.id_in(original.object_id(), copy).id;
        object.body.clone_from(&original.body);
        renumber(object, |member| Some(self.id_in(member, copy).id));
        if let Body::Node(Some(at)) = &mut object.body {
            *at = self.shift(*at, copy);
        }
        if self.makes_up_authors {
            make_up_author(object, copy);
        }
    }
}

/// What one copy has from the same ten minutes is one changeset, and from the same day by one author.
fn make_up_author(object: &mut Object, copy: i64) {
    let seconds = object.meta.timestamp.map_or(0, Timestamp::seconds);
    let draw = |period: i64| fastrand::Rng::with_seed(((seconds / period) << 20 | copy) as u64);
    object.meta.changeset = (seconds / 600 * 50) as u32 + draw(600).u32(1..50);
    object.meta.uid = 1 + (AUTHORS * draw(86_400).f64().powi(8)) as u32;
    object.user.clear();
    write!(object.user, "user {}", object.meta.uid).expect("a string takes any text");
}

/// The box of nearly all nodes. A few of borders and ferries lie far outside.
fn core_bounds(nodes: &[Object]) -> Option<Bounds> {
    let range = |axis: fn(Location) -> i32| {
        let mut values = Vec::from_iter(nodes.iter().filter_map(location).map(axis));
        values.sort_unstable();
        let outliers = values.len() / 200;
        Some((*values.get(outliers)?, *values.iter().nth_back(outliers)?))
    };
    let (west, east) = range(|at| at.x)?;
    let (south, north) = range(|at| at.y)?;
    Some(Bounds { min: Location { x: west, y: south }, max: Location { x: east, y: north } })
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
