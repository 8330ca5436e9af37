//! From a `PrimitiveBlock` to objects.

use osmtide_model::{Location, Meta, ObjectId, ObjectList, ObjectType, Result, StringId, Timestamp, varint, warn_once};

use super::NO_COORDINATE;
use super::blob::Blob;
use super::wire::{Column, Fields, Repeated, damaged, uneven};
use crate::limits;

/// Unpacks and decodes the `Blob` of a data block.
pub(super) fn decode_blob(blob: &[u8]) -> Result<ObjectList> {
    let block = Blob::parse(blob)?.unpack()?;
    let mut decoder = Decoder { list: ObjectList::default(), strings: 0, scale: Scale::DEFAULT };
    // The scale and the strings may follow the groups that need them.
    let mut fields = Fields(&block);
    let mut groups = Vec::new();
    while let Some((field, value)) = fields.next()? {
        match field {
            1 => decoder.string_table(value.bytes()?)?,
            2 => groups.push(value.bytes()?),
            17 => decoder.scale.granularity = value.int()?,
            18 => decoder.scale.date_granularity = value.int()?,
            19 => decoder.scale.lat_offset = value.int()?,
            20 => decoder.scale.lon_offset = value.int()?,
            _ => {}
        }
    }
    if decoder.scale.granularity <= 0 || decoder.scale.date_granularity <= 0 {
        return Err(damaged("a granularity is not positive"));
    }
    groups.into_iter().try_for_each(|group| decoder.group(group))?;
    Ok(decoder.list)
}

/// Decodes one group of a block at the default scale.
pub(super) fn decode_group(strings: &[&str], group: &[u8]) -> Result<ObjectList> {
    let mut decoder = Decoder { list: ObjectList::default(), strings: strings.len() as u64, scale: Scale::DEFAULT };
    for text in strings {
        decoder.list.add_string(text);
    }
    decoder.group(group).map(|()| decoder.list)
}

#[derive(Clone, Copy, PartialEq, Eq)]
struct Scale {
    granularity: i64,
    lat_offset: i64,
    lon_offset: i64,
    date_granularity: i64,
}

impl Scale {
    const DEFAULT: Self = Self { granularity: 100, lat_offset: 0, lon_offset: 0, date_granularity: 1000 };

    #[inline(always)]
    fn location(&self, lon: i64, lat: i64) -> Result<Option<Location>> {
        let units = |value: i64, offset: i64| {
            let plain = self.granularity == 100 && offset == 0;
            i32::try_from(if plain { value } else { value.checked_mul(self.granularity)?.checked_add(offset)? / 100 })
                .ok()
        };
        match (units(lon, self.lon_offset), units(lat, self.lat_offset)) {
            (Some(NO_COORDINATE), _) | (_, Some(NO_COORDINATE)) => Ok(None),
            (Some(x), Some(y)) => Ok(Some(Location { x, y })),
            _ => Err(damaged("a coordinate is out of range")),
        }
    }

    #[inline(always)]
    fn timestamp(&self, value: i64) -> Result<Option<Timestamp>> {
        let seconds =
            if self.date_granularity == 1000 { value } else { value.saturating_mul(self.date_granularity) / 1000 };
        if seconds <= 0 {
            return Ok(None);
        }
        Timestamp::from_seconds(seconds).map(Some).ok_or_else(|| damaged("a timestamp is out of range"))
    }
}

/// A version or changeset. Writers use -1 for unknown.
#[inline(always)]
fn number(value: i64) -> Result<u32> {
    u32::try_from(if value == -1 { 0 } else { value }).map_err(|_| damaged("a version or changeset is out of range"))
}

/// Converters give made-up users negative ids.
#[inline(always)]
fn uid(value: i64) -> u32 {
    int32(value).max(0) as u32
}

/// An `int32`, which some writers do not extend to 64 bits.
#[inline(always)]
fn int32(value: i64) -> i64 {
    (value as i32).into()
}

struct Decoder {
    list: ObjectList,
    /// The size of the block's string table. Its string `n` is the list's string `n + 1`.
    strings: u64,
    scale: Scale,
}

impl Decoder {
    fn string_table(&mut self, message: &[u8]) -> Result<()> {
        let mut fields = Fields(message);
        while let Some((field, value)) = fields.next()? {
            if field == 1 {
                let text = value.text()?;
                limits::STRING.check(text.len())?;
                self.list.add_string(text);
                self.strings += 1;
            }
        }
        Ok(())
    }

    #[inline(always)]
    fn string(&self, index: u64) -> Result<StringId> {
        if index < self.strings { Ok(StringId(index as u32 + 1)) } else { Err(damaged("a string is not in the table")) }
    }

    /// Index 0 is no user, even where the table is empty or starts with a placeholder.
    #[inline(always)]
    fn user(&self, index: i64) -> Result<StringId> {
        if index == 0 { Ok(StringId::EMPTY) } else { self.string(index as u64) }
    }

    fn group(&mut self, message: &[u8]) -> Result<()> {
        let mut fields = Fields(message);
        while let Some((field, value)) = fields.next()? {
            match field {
                1 => self.object(ObjectType::Node, value.bytes()?)?,
                2 => self.dense_nodes(value.bytes()?)?,
                3 => self.object(ObjectType::Way, value.bytes()?)?,
                4 => self.object(ObjectType::Relation, value.bytes()?)?,
                5 => warn_once("the changesets in a PBF are passed over".to_owned()),
                _ => return Err(damaged("a group holds objects of an unknown type")),
            }
            limits::BLOCK_OBJECTS.check(self.list.len())?;
        }
        Ok(())
    }

    /// A plain node, a way or a relation. They share their first four fields.
    #[inline]
    fn object(&mut self, kind: ObjectType, message: &[u8]) -> Result<()> {
        let mut id = None;
        let mut info = (Meta::default(), StringId::EMPTY);
        let mut keys = Repeated::default();
        let mut values = Repeated::default();
        let mut body: [Repeated<'_>; 3] = Default::default();
        let mut fields = Fields(message);
        while let Some((field, value)) = fields.next()? {
            match field {
                1 => id = Some(if kind == ObjectType::Node { value.sint()? } else { value.int()? }),
                2 => keys.add(value)?,
                3 => values.add(value)?,
                4 => info = self.info(value.bytes()?)?,
                8..=10 => body[field as usize - 8].add(value)?,
                _ => {}
            }
        }
        let id = id.ok_or_else(|| damaged("an object has no id"))?;
        let (meta, user) = info;

        let mut keys = keys.column();
        let mut values = values.column();
        let mut count = 0;
        while !keys.is_empty() || !values.is_empty() {
            self.list.add_tag(self.string(keys.small()?)?, self.string(values.small()?)?);
            count += 1;
        }
        limits::TAGS.check(count)?;

        let [mut first, mut second, third] = body.each_ref().map(Repeated::column);
        let mut location = None;
        match kind {
            ObjectType::Node if meta.visible => location = self.scale.location(second.delta()?, first.delta()?)?,
            ObjectType::Node => {}
            ObjectType::Way => self.way_nodes(&first, second, third)?,
            ObjectType::Relation => self.members(first, second, third)?,
        }
        self.list.finish_object(ObjectId::new(kind, id), meta, user, location);
        Ok(())
    }

    #[inline]
    fn info(&self, message: &[u8]) -> Result<(Meta, StringId)> {
        let mut fields = Fields(message);
        let mut meta = Meta::default();
        let mut user = StringId::EMPTY;
        while let Some((field, value)) = fields.next()? {
            match field {
                1 => meta.version = number(int32(value.int()?))?,
                2 => meta.timestamp = self.scale.timestamp(value.int()?)?,
                3 => meta.changeset = number(value.int()?)?,
                4 => meta.uid = uid(value.int()?),
                5 => user = self.user(value.int()?)?,
                6 => meta.visible = value.int()? != 0,
                _ => {}
            }
        }
        Ok((meta, user))
    }

    #[inline]
    fn way_nodes(&mut self, nodes: &Column<'_>, mut lats: Column<'_>, mut lons: Column<'_>) -> Result<()> {
        if !varint::is_well_formed(nodes.rest) {
            return Err(damaged("a way's nodes are malformed"));
        }
        if nodes.rest.len() > limits::MEMBERS.most {
            limits::MEMBERS.check(nodes.len())?;
        }
        self.list.add_packed_way_nodes(nodes.rest);
        if !lats.is_empty() || !lons.is_empty() {
            let locations = (0..nodes.len()).map(|_| self.scale.location(lons.delta()?, lats.delta()?));
            self.list.add_way_locations(locations.collect::<Result<_>>()?);
        }
        if lats.is_empty() && lons.is_empty() { Ok(()) } else { Err(uneven()) }
    }

    fn members(&mut self, mut roles: Column<'_>, mut ids: Column<'_>, mut kinds: Column<'_>) -> Result<()> {
        limits::MEMBERS.check(kinds.rest.len())?;
        while !(roles.is_empty() && ids.is_empty() && kinds.is_empty()) {
            let kind =
                ObjectType::ALL.get(kinds.small()? as usize).ok_or_else(|| damaged("a member's type is unknown"))?;
            self.list.add_member(ObjectId::new(*kind, ids.delta()?), self.string(roles.small()?)?);
        }
        Ok(())
    }

    fn dense_nodes(&mut self, message: &[u8]) -> Result<()> {
        let mut nodes: [Repeated<'_>; 4] = Default::default();
        let mut info: [Repeated<'_>; 6] = Default::default();
        let mut fields = Fields(message);
        while let Some((field, value)) = fields.next()? {
            match field {
                1 => nodes[0].add(value)?,
                5 => {
                    let mut fields = Fields(value.bytes()?);
                    while let Some((field, value)) = fields.next()? {
                        info.get_mut(field as usize - 1).map_or(Ok(()), |column| column.add(value))?;
                    }
                }
                8..=10 => nodes[field as usize - 7].add(value)?,
                _ => {}
            }
        }
        let [mut ids, mut lats, mut lons, mut tags] = nodes.each_ref().map(Repeated::column);
        let info = info.each_ref().map(Repeated::column);
        let [has_version, has_time, has_changeset, has_uid, has_user, has_visible] =
            info.each_ref().map(|c| !c.is_empty());
        let [mut versions, mut times, mut changesets, mut uids, mut users, mut visibles] = info;
        let has_tags = !tags.is_empty();
        let count = ids.len();
        limits::BLOCK_OBJECTS.check(self.list.len() + count)?;
        self.list.reserve(count);

        for _ in 0..count {
            let meta = Meta {
                version: if has_version { number(int32(versions.small()? as i64))? } else { 0 },
                timestamp: if has_time { self.scale.timestamp(times.delta()?)? } else { None },
                changeset: if has_changeset { number(changesets.delta()?)? } else { 0 },
                uid: if has_uid { uid(uids.delta()?) } else { 0 },
                visible: !has_visible || visibles.small()? != 0,
            };
            let user = if has_user { self.user(int32(users.small_delta()?))? } else { StringId::EMPTY };
            let mut tag_count = 0;
            while has_tags && let key @ 1.. = tags.small()? {
                self.list.add_tag(self.string(key)?, self.string(tags.small()?)?);
                tag_count += 1;
                limits::TAGS.check(tag_count)?;
            }
            let lon = lons.delta()?;
            let lat = lats.delta()?;
            let location = if meta.visible { self.scale.location(lon, lat)? } else { None };
            self.list.finish_node(ids.small_delta()?, meta, user, location);
        }
        let columns = [ids, lats, lons, tags, versions, times, changesets, uids, users, visibles];
        if columns.iter().all(Column::is_empty) { Ok(()) } else { Err(uneven()) }
    }
}
