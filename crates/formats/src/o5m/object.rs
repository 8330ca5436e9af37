//! From the dataset of a node, way or relation to an object.

use osmtide_model::{Error, Location, Meta, ObjectId, ObjectList, ObjectType, Result, StringId};

use super::strings::Strings;
use super::{damaged, signed, time, unsigned};
use crate::limits;

/// All that one object takes from those before it.
#[derive(Default)]
pub(super) struct Decoder {
    strings: Strings,
    id: DeltaCoded,
    time: DeltaCoded,
    changeset: DeltaCoded,
    x: DeltaCoded,
    y: DeltaCoded,
    way_node: DeltaCoded,
    /// By the type of the member.
    members: [DeltaCoded; 3],
}

/// A number that is given as the difference from its last value.
#[derive(Default)]
struct DeltaCoded(i64);

impl DeltaCoded {
    fn next(&mut self, data: &mut &[u8]) -> Result<i64> {
        self.0 = self.0.wrapping_add(signed(data)?);
        Ok(self.0)
    }
}

impl Decoder {
    pub(super) fn object(&mut self, kind: ObjectType, mut data: &[u8], list: &mut ObjectList) -> Result<()> {
        let id = ObjectId::new(kind, self.id.next(&mut data)?);
        self.after_id(id, &mut data, list).map_err(|error| error.at(id))
    }

    fn after_id(&mut self, id: ObjectId, data: &mut &[u8], list: &mut ObjectList) -> Result<()> {
        let (mut meta, user) = self.metadata(data, list)?;
        // A delete ends after its metadata.
        meta.visible = !data.is_empty();
        let mut location = None;
        match id.kind {
            _ if !meta.visible => {}
            // The differences of coordinates wrap around in 32 bits.
            ObjectType::Node => {
                location = Some(Location { x: self.x.next(data)? as i32, y: self.y.next(data)? as i32 })
            }
            ObjectType::Way | ObjectType::Relation => self.references(id.kind, data, list)?,
        }
        let mut tags = 0;
        while !data.is_empty() {
            let [key, value] = self.strings.next(data)?;
            let key = list.add_string(text(key)?);
            let value = list.add_string(text(value)?);
            list.add_tag(key, value);
            tags += 1;
            limits::TAGS.check(tags)?;
        }
        list.finish_object(id, meta, user, location);
        Ok(())
    }

    /// Each of version and timestamp ends the metadata if it is 0.
    fn metadata(&mut self, data: &mut &[u8], list: &mut ObjectList) -> Result<(Meta, StringId)> {
        let mut meta = Meta::default();
        if !data.is_empty() {
            meta.version = small(unsigned(data)?)?;
        }
        if meta.version == 0 || data.is_empty() || self.time.next(data)? == 0 {
            return Ok((meta, StringId::EMPTY));
        }
        meta.timestamp = time(self.time.0);
        meta.changeset = self.changeset.next(data)?.try_into().unwrap_or(0);
        if data.is_empty() {
            return Ok((meta, StringId::EMPTY));
        }
        let [mut uid, name] = self.strings.next(data)?;
        if !uid.is_empty() {
            meta.uid = small(unsigned(&mut uid)?).unwrap_or(0);
        }
        Ok((meta, list.add_user(text(name)?)))
    }

    fn references(&mut self, kind: ObjectType, data: &mut &[u8], list: &mut ObjectList) -> Result<()> {
        let length = unsigned(data)? as usize;
        let mut section = data.split_off(..length).ok_or_else(damaged)?;
        let mut count = 0;
        while !section.is_empty() {
            count += 1;
            limits::MEMBERS.check(count)?;
            if kind == ObjectType::Way {
                list.add_way_node(self.way_node.next(&mut section)?);
                continue;
            }
            // The difference comes before the type that says what it is from.
            let difference = signed(&mut section)?;
            let [[digit @ b'0'..=b'2', role @ ..]] = self.strings.next(&mut section)? else { return Err(damaged()) };
            let kind = ObjectType::ALL[usize::from(digit - b'0')];
            let DeltaCoded(last) = &mut self.members[kind as usize];
            *last = last.wrapping_add(difference);
            let role = list.add_string(text(role)?);
            list.add_member(ObjectId::new(kind, *last), role);
        }
        Ok(())
    }
}

fn small(number: u64) -> Result<u32> {
    i32::try_from(number).map(i32::unsigned_abs).map_err(|_| damaged())
}

fn text(bytes: &[u8]) -> Result<&str> {
    limits::STRING.check(bytes.len())?;
    str::from_utf8(bytes).map_err(|_| Error::input("a string is not UTF-8"))
}
