//! What a file holds, found by reading it.

use osmtide_model::{Bounds, ByType, Location, ObjectId, ObjectRef, ObjectType, Timestamp};

use crate::Attributes;

/// Counts and ranges over objects in any order.
#[derive(Clone, Debug, Default)]
pub struct Inventory {
    /// The objects.
    pub counts: ByType,
    /// The smallest and the largest id of each type.
    pub ids: [Option<(i64, i64)>; 3],
    /// The box around the nodes that lie on the globe.
    pub bounds: Option<Bounds>,
    /// The first and the last timestamp.
    pub times: Option<(Timestamp, Timestamp)>,
    /// Whether an object came after one that it should precede.
    pub unsorted: bool,
    /// Whether an object came twice in a row.
    pub several_versions: bool,
    /// The attributes that all objects have, and those that some have.
    attributes: Option<(Attributes, Attributes)>,
    last: Option<ObjectId>,
}

impl Inventory {
    /// Takes in the next object.
    #[inline]
    pub fn add(&mut self, object: ObjectRef<'_>) {
        let id = object.id();
        *self.counts.get_mut(id.kind) += 1;
        widen(&mut self.ids[id.kind as usize], id.id);
        object.meta().timestamp.inspect(|&timestamp| widen(&mut self.times, timestamp));
        if let Some(point) = object.location().filter(|location| location.is_valid()).map(Bounds::of) {
            self.bounds = Some(self.bounds.map_or(point, |bounds| bounds.union(point)));
        }
        self.unsorted |= self.last > Some(id);
        self.several_versions |= self.last.replace(id) == Some(id);
        let known = Attributes::known(object.meta(), !object.user().is_empty());
        self.attributes = Some(self.attributes.map_or((known, known), |(all, some)| (all.and(known), some.or(known))));
    }

    /// The attributes that every object has.
    pub fn on_all(&self) -> Attributes {
        self.attributes.map_or(Attributes::NONE, |(all, _)| all)
    }

    /// The attributes that some object has.
    pub fn on_some(&self) -> Attributes {
        self.attributes.map_or(Attributes::NONE, |(_, some)| some)
    }
}

#[inline]
fn widen<T: Copy + Ord>(range: &mut Option<(T, T)>, value: T) {
    *range = Some(range.map_or((value, value), |(least, most)| (least.min(value), most.max(value))));
}

/// osmium's checksum of objects, which does not depend on the format that they came in.
#[derive(Debug, Default)]
pub struct Checksum {
    crc: flate2::Crc,
    bytes: Vec<u8>,
}

impl Checksum {
    /// Takes in the next object.
    pub fn add(&mut self, object: ObjectRef<'_>) {
        let meta = object.meta();
        let bytes = &mut self.bytes;
        let place = |location: Option<Location>| {
            location.map_or([i32::MAX; 2], |Location { x, y }| [x, y]).map(i32::to_le_bytes).into_iter().flatten()
        };
        bytes.clear();
        bytes.extend(object.id().id.to_le_bytes());
        bytes.push(meta.visible.into());
        let seconds = meta.timestamp.map_or(0, Timestamp::seconds) as u32;
        bytes.extend([meta.version, seconds, meta.uid].map(u32::to_le_bytes).as_flattened());
        bytes.extend(object.user().bytes());
        bytes.extend(object.tags().flat_map(|(key, value)| key.bytes().chain(value.bytes())));
        if object.id().kind == ObjectType::Node {
            bytes.extend(place(object.location()));
        }
        for (at, node) in object.way_nodes().enumerate() {
            bytes
                .extend(node.to_le_bytes().into_iter().chain(place(object.way_locations().get(at).copied().flatten())));
        }
        for (member, role) in object.members() {
            bytes.extend(member.id.to_le_bytes().into_iter().chain([member.kind as u8 + 1, 0]).chain(role.bytes()));
        }
        self.crc.update(bytes);
    }

    /// The CRC-32 so far.
    pub fn sum(&self) -> u32 {
        self.crc.sum()
    }
}
