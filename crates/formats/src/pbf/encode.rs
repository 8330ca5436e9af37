//! From objects to `PrimitiveBlock`s.

use foldhash::{HashMap, HashMapExt};
use osmtide_model::{Location, ObjectList, ObjectRef, ObjectType, Result, StringId, Timestamp, varint};

use super::wire::{put_bytes, put_deltas, put_int, put_nested, put_sint, put_smalls};
use super::{NO_COORDINATE, blob};
use crate::{Attributes, Content, WriteOptions, limits};

/// The [weight](ObjectRef::weight) at which a block is full. A change to one object costs a whole block.
pub(crate) const BLOCK_WEIGHT: usize = 1 << 20;

/// How far a block may grow before it is split, so that one new object does not halve it.
pub(super) fn past_full(full: usize) -> usize {
    full + full / 4
}

/// The frames for `objects`: one for each run of one type, unless it would not fit.
pub(crate) fn write_blocks(objects: &[ObjectRef<'_>], content: Content, options: &WriteOptions) -> Result<Vec<u8>> {
    let mut out = Vec::new();
    for run in objects.chunk_by(|a, b| a.id().kind == b.id().kind) {
        write_block(&mut out, run, content, options)?;
    }
    Ok(out)
}

/// Appends the frame for some objects, at least one and all of one type.
pub(super) fn write_block(
    out: &mut Vec<u8>,
    objects: &[ObjectRef<'_>],
    content: Content,
    options: &WriteOptions,
) -> Result<()> {
    let mut encoder = Encoder::new(StringTable::keeping(&[""], &[true]), content, options);
    let group = encoder.group(objects);
    let block = encoder.block(&group);
    if block.len() > limits::BLOCK.most / 2 && objects.len() > 1 {
        let (front, back) = objects.split_at(objects.len() / 2);
        return [front, back].into_iter().try_for_each(|half| write_block(out, half, content, options));
    }
    blob::write(out, blob::DATA, &block, options).map_err(|error| error.at(objects[0].id()))
}

/// The strings that a block uses. Only those get in, so dead ones drop out.
pub(super) struct StringTable<'a> {
    strings: Vec<&'a str>,
    /// The places that dead strings left empty, the lowest last.
    free: Vec<u32>,
    indexes: HashMap<&'a str, u32>,
    /// Recent answers by list and string id, which spare most lookups the hashing.
    recent: Box<[(*const ObjectList, StringId, u32); RECENT_STRINGS]>,
}

const RECENT_STRINGS: usize = 2048;

impl<'a> StringTable<'a> {
    /// The table of another block, in which the strings that are still used keep their places.
    pub(super) fn keeping(old: &[&'a str], used: &[bool]) -> Self {
        let mut strings = old[..=used.iter().rposition(|&used| used).unwrap_or(0)].to_vec();
        let mut free = Vec::new();
        let mut indexes = HashMap::with_capacity(strings.len());
        // Index 0 ends a dense node's tags, so even an empty key needs another.
        for index in (1..strings.len()).rev() {
            if used[index] {
                indexes.insert(strings[index], index as u32);
            } else {
                strings[index] = "";
                free.push(index as u32);
            }
        }
        Self { strings, free, indexes, recent: Box::new([(std::ptr::null(), StringId::EMPTY, 0); RECENT_STRINGS]) }
    }

    #[inline(always)]
    fn index(&mut self, list: &'a ObjectList, id: StringId) -> u32 {
        let slot = id.0 as usize % RECENT_STRINGS;
        let (recent_list, recent_id, index) = self.recent[slot];
        if std::ptr::eq(recent_list, list) && recent_id == id {
            return index;
        }
        let index = self.look_up(list.string(id));
        self.recent[slot] = (list, id, index);
        index
    }

    fn look_up(&mut self, text: &'a str) -> u32 {
        *self.indexes.entry(text).or_insert_with(|| {
            let index = self.free.pop().unwrap_or_else(|| {
                self.strings.push("");
                self.strings.len() as u32 - 1
            });
            self.strings[index as usize] = text;
            index
        })
    }

    #[inline(always)]
    fn user(&mut self, object: ObjectRef<'a>) -> u32 {
        if has_user(object) { self.index(object.list(), object.user_id()) } else { 0 }
    }
}

#[inline(always)]
fn has_user(object: ObjectRef<'_>) -> bool {
    object.user_id() != StringId::EMPTY && !object.user().is_empty()
}

#[inline(always)]
fn known_attributes(object: ObjectRef<'_>) -> Attributes {
    Attributes::known(object.meta(), has_user(object))
}

#[inline(always)]
fn or_none(location: Option<Location>) -> Location {
    location.unwrap_or(Location { x: NO_COORDINATE, y: NO_COORDINATE })
}

pub(super) struct Encoder<'a> {
    strings: StringTable<'a>,
    options: WriteOptions,
    marks_deletes: bool,
}

impl<'a> Encoder<'a> {
    pub(super) fn new(strings: StringTable<'a>, content: Content, options: &WriteOptions) -> Self {
        Self { strings, options: *options, marks_deletes: content != Content::Snapshot }
    }

    pub(super) fn string_count(&self) -> usize {
        self.strings.strings.len()
    }

    /// The `PrimitiveGroup` for objects of one type.
    pub(super) fn group(&mut self, objects: &[ObjectRef<'a>]) -> Vec<u8> {
        let mut group = Vec::with_capacity(objects.len() * 16);
        let Some(first) = objects.first() else { return group };
        match first.id().kind {
            ObjectType::Node if self.options.dense_nodes => {
                put_nested(&mut group, 2, |out| self.dense_nodes(out, objects))
            }
            kind => {
                let field = [1, 3, 4][kind as usize];
                objects.iter().for_each(|&object| put_nested(&mut group, field, |out| self.object(out, object)));
            }
        }
        group
    }

    /// The `PrimitiveBlock` for a group and the strings so far.
    pub(super) fn block(&self, group: &[u8]) -> Vec<u8> {
        let strings = &self.strings.strings;
        let mut block = Vec::with_capacity(strings.iter().map(|text| text.len() + 3).sum::<usize>() + group.len() + 16);
        put_nested(&mut block, 1, |out| strings.iter().for_each(|text| put_bytes(out, 1, text.as_bytes())));
        put_bytes(&mut block, 2, group);
        block
    }

    #[inline]
    fn object(&mut self, out: &mut Vec<u8>, object: ObjectRef<'a>) {
        let id = object.id();
        let list = object.list();
        match id.kind {
            ObjectType::Node => put_sint(out, 1, id.id),
            _ => put_int(out, 1, id.id as u64),
        }
        put_smalls(out, 2, object.tag_ids().iter().map(|&[key, _]| self.strings.index(list, key)));
        put_smalls(out, 3, object.tag_ids().iter().map(|&[_, value]| self.strings.index(list, value)));
        put_nested(out, 4, |out| self.info(out, object));
        match id.kind {
            ObjectType::Node => {
                let location = or_none(object.location());
                put_sint(out, 8, location.y.into());
                put_sint(out, 9, location.x.into());
            }
            ObjectType::Way => {
                put_nested(out, 8, |out| out.extend_from_slice(object.way_nodes().packed()));
                if self.options.locations_on_ways {
                    let known = object.way_locations();
                    let all = (0..object.way_nodes().count()).map(|at| or_none(known.get(at).copied().flatten()));
                    put_deltas(out, 9, all.clone().map(|location| location.y.into()));
                    put_deltas(out, 10, all.map(|location| location.x.into()));
                }
            }
            ObjectType::Relation => {
                put_smalls(out, 8, object.member_ids().map(|(_, role)| self.strings.index(list, role)));
                put_deltas(out, 9, object.member_ids().map(|(member, _)| member.id));
                put_smalls(out, 10, object.member_ids().map(|(member, _)| member.kind as u32));
            }
        }
    }

    /// osmconvert drops a version and a timestamp unless a changeset follows, and in dense nodes all other columns
    /// too. So those are written as 0 where they are not known.
    #[inline]
    fn attributes_to_write(&self, known: Attributes, is_dense: bool) -> Attributes {
        let companions = if is_dense { Attributes::ALL } else { Attributes::CHANGESET };
        let complete = if known.has(Attributes::TIMESTAMP) { known.or(companions) } else { known };
        complete.and(self.options.attributes)
    }

    #[inline]
    fn info(&mut self, out: &mut Vec<u8>, object: ObjectRef<'a>) {
        let meta = object.meta();
        let wanted = self.attributes_to_write(known_attributes(object), false);
        let numbers = [
            (1, Attributes::VERSION, meta.version.into()),
            (2, Attributes::TIMESTAMP, meta.timestamp.map_or(0, Timestamp::seconds) as u64),
            (3, Attributes::CHANGESET, meta.changeset.into()),
            (4, Attributes::UID, meta.uid.into()),
        ];
        for (field, attribute, value) in numbers {
            if wanted.has(attribute) {
                put_int(out, field, value);
            }
        }
        if wanted.has(Attributes::USER) {
            put_int(out, 5, self.strings.user(object).into());
        }
        if self.marks_deletes {
            put_int(out, 6, meta.visible.into());
        }
    }

    fn dense_nodes(&mut self, out: &mut Vec<u8>, nodes: &[ObjectRef<'a>]) {
        let known = nodes.iter().fold(Attributes::NONE, |known, &node| known.or(known_attributes(node)));
        let wanted = self.attributes_to_write(known, true);
        let metas = || nodes.iter().map(|node| node.meta());

        put_deltas(out, 1, nodes.iter().map(|node| node.id().id));
        put_nested(out, 5, |out| {
            if wanted.has(Attributes::VERSION) {
                put_smalls(out, 1, metas().map(|meta| meta.version));
            }
            if wanted.has(Attributes::TIMESTAMP) {
                put_deltas(out, 2, metas().map(|meta| meta.timestamp.map_or(0, Timestamp::seconds)));
            }
            if wanted.has(Attributes::CHANGESET) {
                put_deltas(out, 3, metas().map(|meta| meta.changeset.into()));
            }
            if wanted.has(Attributes::UID) {
                put_deltas(out, 4, metas().map(|meta| meta.uid.into()));
            }
            if wanted.has(Attributes::USER) {
                put_deltas(out, 5, nodes.iter().map(|&node| self.strings.user(node).into()));
            }
            if self.marks_deletes {
                put_smalls(out, 6, metas().map(|meta| meta.visible.into()));
            }
        });
        put_deltas(out, 8, nodes.iter().map(|node| or_none(node.location()).y.into()));
        put_deltas(out, 9, nodes.iter().map(|node| or_none(node.location()).x.into()));
        put_nested(out, 10, |out| {
            for node in nodes {
                for &string in node.tag_ids().as_flattened() {
                    varint::write_small(out, self.strings.index(node.list(), string).into());
                }
                out.push(0);
            }
        });
    }
}
