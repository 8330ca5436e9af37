//! The content of a page of objects, in columns. In a change, an object that is not visible is one to remove.

use foldhash::{HashMap, HashMapExt};
use osmtide_model::varint::{self, unzigzag, zigzag};
use osmtide_model::{Location, Meta, ObjectId, ObjectList, ObjectRef, ObjectType, StringId, Timestamp};

use super::{Key, PageContent, Table, key_of};

// Each object has a head: its version, above these flags.
const NEW_CHANGESET: u64 = 1;
const NEW_TIME: u64 = 2;
const TAGGED: u64 = 4;
/// It is not visible, or is a node without a location. Which of the two follows the head.
const UNUSUAL: u64 = 8;
const FLAG_BITS: u32 = 4;
const INVISIBLE: u64 = 1;
const UNLOCATED: u64 = 2;

/// Like values stand together, which is what makes them compress.
#[derive(Default)]
struct Columns<T> {
    string_lengths: T,
    text: T,
    ids: T,
    heads: T,
    stamps: T,
    tags: T,
    shapes: T,
}

impl<T> Columns<T> {
    fn each(&mut self) -> [&mut T; 7] {
        let Self { string_lengths, text, ids, heads, stamps, tags, shapes } = self;
        [string_lengths, text, ids, heads, stamps, tags, shapes]
    }
}

impl<'a> Columns<&'a [u8]> {
    fn of(mut bytes: &'a [u8]) -> Option<Self> {
        let mut columns = Self::default();
        for column in columns.each() {
            *column = take_counted(&mut bytes)?;
        }
        Some(columns)
    }
}

/// The values that the next object's are stored as differences from.
#[derive(Default)]
struct Previous {
    id: i64,
    changeset: i64,
    /// Seconds, plus one so that 0 can mean unknown.
    time: i64,
    x: i64,
    y: i64,
    references: [i64; 3],
}

impl Previous {
    #[inline(always)]
    fn read_location(&mut self, shapes: &mut &[u8]) -> Option<Location> {
        let x = read_difference(shapes, &mut self.x)? as i32;
        let y = read_difference(shapes, &mut self.y)? as i32;
        Some(Location { x, y })
    }
}

impl PageContent for ObjectList {
    type Item<'a> = ObjectRef<'a>;

    const PAGE_WEIGHT: usize = 1800;

    fn len(&self) -> usize {
        self.len()
    }

    #[inline]
    fn item(&self, index: usize) -> ObjectRef<'_> {
        self.get(index)
    }

    #[inline]
    fn key(object: ObjectRef<'_>) -> Key {
        key_of(object.id().id)
    }

    #[inline]
    fn weight(object: ObjectRef<'_>) -> usize {
        object.weight()
    }

    fn memory(&self) -> usize {
        self.memory()
    }

    fn collect(objects: &[ObjectRef<'_>]) -> Self {
        let mut list = Self::default();
        objects.iter().for_each(|&object| list.push(object));
        list
    }

    fn apply<'a>(mut objects: &[Self::Item<'a>], change: &[Self::Item<'a>]) -> Vec<Self::Item<'a>> {
        let mut result = Vec::with_capacity(objects.len() + change.len());
        for &new in change {
            let (before, rest) = objects.split_at(objects.partition_point(|object| object.id() < new.id()));
            result.extend_from_slice(before);
            result.extend(new.meta().visible.then_some(new));
            objects = &rest[usize::from(rest.first().is_some_and(|old| old.id() == new.id()))..];
        }
        result.extend_from_slice(objects);
        result
    }

    fn encode(objects: &[ObjectRef<'_>], out: &mut Vec<u8>) {
        let mut encoder = Encoder::new(objects.len());
        objects.iter().for_each(|&object| encoder.object(object));
        let columns = encoder.columns.each();
        out.reserve(columns.iter().map(|column| column.len() + 8).sum());
        for column in columns {
            varint::write(out, column.len() as u64);
            out.append(column);
        }
    }

    fn decode(table: Table, bytes: &[u8]) -> Option<Self> {
        let kind = table.object_type()?;
        let mut decoder = Decoder::new(bytes)?;
        decoder.list.reserve(decoder.columns.ids.len());
        while !decoder.columns.ids.is_empty() {
            let (id, location) = decoder.parts(kind)?;
            decoder.finish(id, location)?;
        }
        Some(decoder.list)
    }
}

/// Those nodes of a page that have tags.
pub(super) fn tagged_nodes(bytes: &[u8]) -> Option<ObjectList> {
    let mut decoder = Decoder::new(bytes)?;
    while !decoder.columns.tags.is_empty() && !decoder.columns.ids.is_empty() {
        let tags_before = decoder.columns.tags.len();
        let (id, location) = decoder.parts(ObjectType::Node)?;
        if decoder.columns.tags.len() < tags_before {
            decoder.finish(id, location)?;
        }
    }
    Some(decoder.list)
}

/// The location of each of the sorted `nodes` in a page. It reads three columns, and only up to the last of them.
pub(super) fn locations(bytes: &[u8], nodes: &[i64]) -> Option<Vec<Option<Location>>> {
    let Columns { mut ids, mut heads, mut shapes, .. } = Columns::of(bytes)?;
    let mut previous = Previous::default();
    let mut locations = Vec::with_capacity(nodes.len());
    while locations.len() < nodes.len() && !ids.is_empty() {
        let id = read_difference(&mut ids, &mut previous.id)?;
        let (_, unusual) = read_head(&mut heads)?;
        let location = if unusual & UNLOCATED == 0 { Some(previous.read_location(&mut shapes)?) } else { None };
        while let Some(&node) = nodes.get(locations.len()).filter(|&&node| key_of(node) <= key_of(id)) {
            locations.push(location.filter(|_| node == id));
        }
    }
    locations.resize(nodes.len(), None);
    Some(locations)
}

struct Encoder<'a> {
    columns: Columns<Vec<u8>>,
    strings: HashMap<&'a str, u64>,
    previous: Previous,
    user: (u32, &'a str),
}

impl<'a> Encoder<'a> {
    fn new(objects: usize) -> Self {
        let mut columns = Columns::<Vec<u8>>::default();
        columns.each().into_iter().for_each(|column| column.reserve(6 * objects + 32));
        Self {
            columns,
            strings: HashMap::with_capacity(objects.min(100)),
            previous: Previous::default(),
            user: (0, ""),
        }
    }

    /// The number of a string in the page. The empty one is 0.
    fn string(&mut self, text: &'a str) -> u64 {
        if text.is_empty() {
            return 0;
        }
        let next = self.strings.len() as u64 + 1;
        *self.strings.entry(text).or_insert_with(|| {
            varint::write_small(&mut self.columns.string_lengths, text.len() as u64);
            self.columns.text.extend_from_slice(text.as_bytes());
            next
        })
    }

    #[inline]
    fn object(&mut self, object: ObjectRef<'a>) {
        let id = object.id();
        let meta = object.meta();
        write_difference(&mut self.columns.ids, &mut self.previous.id, id.id);

        let user = (meta.uid, object.user());
        let time = meta.timestamp.map_or(0, |time| time.seconds() + 1);
        let same_user =
            user.0 == self.user.0 && user.1.len() == self.user.1.len() && user.1.bytes().eq(self.user.1.bytes());
        let new_changeset = i64::from(meta.changeset) != self.previous.changeset || !same_user;
        let new_time = time != self.previous.time;
        let tagged = !object.tag_ids().is_empty();
        let unlocated = id.kind == ObjectType::Node && object.location().is_none();
        let unusual = (u64::from(!meta.visible) * INVISIBLE) | (u64::from(unlocated) * UNLOCATED);
        let flags = (u64::from(new_changeset) * NEW_CHANGESET)
            | (u64::from(new_time) * NEW_TIME)
            | (u64::from(tagged) * TAGGED)
            | (u64::from(unusual != 0) * UNUSUAL);
        varint::write_small(&mut self.columns.heads, u64::from(meta.version) << FLAG_BITS | flags);
        if unusual != 0 {
            varint::write_small(&mut self.columns.heads, unusual);
        }
        if new_changeset {
            write_difference(&mut self.columns.stamps, &mut self.previous.changeset, meta.changeset.into());
            let name = self.string(user.1);
            varint::write(&mut self.columns.stamps, user.0.into());
            varint::write_small(&mut self.columns.stamps, name);
            self.user = user;
        }
        if new_time {
            write_difference(&mut self.columns.stamps, &mut self.previous.time, time);
        }
        if tagged {
            varint::write_small(&mut self.columns.tags, object.tags().len() as u64);
            for text in object.tags().flat_map(|(key, value)| [key, value]) {
                let number = self.string(text);
                varint::write_small(&mut self.columns.tags, number);
            }
        }
        self.shape(object);
    }

    #[inline]
    fn shape(&mut self, object: ObjectRef<'a>) {
        match object.id().kind {
            ObjectType::Node => {
                if let Some(Location { x, y }) = object.location() {
                    write_difference(&mut self.columns.shapes, &mut self.previous.x, x.into());
                    write_difference(&mut self.columns.shapes, &mut self.previous.y, y.into());
                }
            }
            ObjectType::Way => {
                let mut nodes = object.way_nodes();
                let first = nodes.next();
                let length = first.map_or(0, |_| nodes.packed().len() + 1);
                varint::write_small(&mut self.columns.heads, length as u64);
                if let Some(first) = first {
                    write_difference(&mut self.columns.shapes, &mut self.previous.references[0], first);
                    self.columns.shapes.extend_from_slice(nodes.packed());
                }
            }
            ObjectType::Relation => {
                varint::write_small(&mut self.columns.heads, object.members().len() as u64);
                for (ObjectId { kind, id }, role) in object.members() {
                    let role = self.string(role);
                    varint::write_small(&mut self.columns.tags, role << 2 | kind as u64);
                    write_difference(&mut self.columns.shapes, &mut self.previous.references[kind as usize], id);
                }
            }
        }
    }
}

#[derive(Default)]
struct Decoder<'a> {
    columns: Columns<&'a [u8]>,
    list: ObjectList,
    previous: Previous,
    meta: Meta,
    user: u64,
}

impl<'a> Decoder<'a> {
    fn new(bytes: &'a [u8]) -> Option<Self> {
        let mut decoder = Self { columns: Columns::of(bytes)?, ..Self::default() };
        decoder.strings()?;
        Some(decoder)
    }

    fn strings(&mut self) -> Option<()> {
        let mut text = str::from_utf8(self.columns.text).ok()?;
        while !self.columns.string_lengths.is_empty() {
            let (string, rest) =
                text.split_at_checked(varint::read_small(&mut self.columns.string_lengths)? as usize)?;
            self.list.add_string(string);
            text = rest;
        }
        Some(())
    }

    #[inline]
    fn string(&self, number: u64) -> Option<StringId> {
        (number < self.list.string_count() as u64).then_some(StringId(number as u32))
    }

    /// Reads the next object. Its tags, nodes and members go into the list.
    #[inline(always)]
    fn parts(&mut self, kind: ObjectType) -> Option<(ObjectId, Option<Location>)> {
        let id = read_difference(&mut self.columns.ids, &mut self.previous.id)?;
        let (head, unusual) = read_head(&mut self.columns.heads)?;
        self.meta.version = (head >> FLAG_BITS) as u32;
        self.meta.visible = unusual & INVISIBLE == 0;
        if head & NEW_CHANGESET != 0 {
            self.meta.changeset = read_difference(&mut self.columns.stamps, &mut self.previous.changeset)? as u32;
            self.meta.uid = varint::read(&mut self.columns.stamps)? as u32;
            self.user = varint::read_small(&mut self.columns.stamps)?;
        }
        if head & NEW_TIME != 0 {
            let time = read_difference(&mut self.columns.stamps, &mut self.previous.time)?;
            self.meta.timestamp = Timestamp::from_seconds(time.wrapping_sub(1));
        }
        if head & TAGGED != 0 {
            for _ in 0..varint::read_small(&mut self.columns.tags)? {
                let key = varint::read_small(&mut self.columns.tags)?;
                let value = varint::read_small(&mut self.columns.tags)?;
                self.list.add_tag(self.string(key)?, self.string(value)?);
            }
        }
        let mut location = None;
        match kind {
            ObjectType::Node if unusual & UNLOCATED != 0 => {}
            ObjectType::Node => location = Some(self.previous.read_location(&mut self.columns.shapes)?),
            ObjectType::Way => self.way_nodes()?,
            ObjectType::Relation => self.members()?,
        }
        Some((ObjectId::new(kind, id), location))
    }

    #[inline(always)]
    fn finish(&mut self, id: ObjectId, location: Option<Location>) -> Option<()> {
        self.list.finish_object(id, self.meta, self.string(self.user)?, location);
        Some(())
    }

    fn way_nodes(&mut self) -> Option<()> {
        if let Some(length) = varint::read_small(&mut self.columns.heads)?.checked_sub(1) {
            self.list.add_way_node(read_difference(&mut self.columns.shapes, &mut self.previous.references[0])?);
            let rest = self.columns.shapes.split_off(..length as usize).filter(|rest| varint::is_well_formed(rest))?;
            self.list.add_packed_way_nodes(rest);
        }
        Some(())
    }

    fn members(&mut self) -> Option<()> {
        for _ in 0..varint::read_small(&mut self.columns.heads)? {
            let role_and_kind = varint::read_small(&mut self.columns.tags)?;
            let kind = *ObjectType::ALL.get(role_and_kind as usize & 3)?;
            let id = read_difference(&mut self.columns.shapes, &mut self.previous.references[kind as usize])?;
            self.list.add_member(ObjectId::new(kind, id), self.string(role_and_kind >> 2)?);
        }
        Some(())
    }
}

/// An object's head, and what is unusual about it.
#[inline(always)]
fn read_head(heads: &mut &[u8]) -> Option<(u64, u64)> {
    let head = varint::read_small(heads)?;
    let unusual = if head & UNUSUAL == 0 { 0 } else { varint::read_small(heads)? };
    Some((head, unusual))
}

#[inline(always)]
fn write_difference(column: &mut Vec<u8>, previous: &mut i64, value: i64) {
    varint::write(column, zigzag(value.wrapping_sub(std::mem::replace(previous, value))));
}

#[inline(always)]
fn read_difference(column: &mut &[u8], previous: &mut i64) -> Option<i64> {
    *previous = previous.wrapping_add(unzigzag(varint::read(column)?));
    Some(*previous)
}

fn take_counted<'a>(bytes: &mut &'a [u8]) -> Option<&'a [u8]> {
    let length = varint::read(bytes)?;
    bytes.split_off(..length as usize)
}
