//! A row in the binary format of `COPY`, or all the rows of one object.
//!
//! Each field has exactly the bytes that PostgreSQL sends back for it, so rows are compared as bytes.

use std::borrow::Cow;

use osmtide_geometry::Geometry;
use osmtide_model::{Location, ObjectRef, Timestamp};

use crate::Srid;
use crate::mapping::Value;

/// PostgreSQL counts time from the year 2000.
const EPOCH: i64 = 946_684_800;
const JSONB_VERSION: u8 = 1;
/// The bit in the last byte of a little-endian WKB type which says that an SRID follows.
const EWKB_HAS_SRID: u8 = 0x20;
const EARTH_RADIUS: f64 = 6_378_137.0;
/// Mercator puts the poles at infinity.
const MERCATOR_LIMIT: f64 = 89.99;

#[derive(Clone, PartialEq, Eq)]
pub(crate) struct Tuple(Vec<u8>);

impl Tuple {
    pub(crate) fn new() -> Self {
        let mut bytes = Vec::with_capacity(384);
        bytes.extend([0, 0]);
        Self(bytes)
    }

    /// Adds a further row. No field can be added after that.
    pub(crate) fn append(&mut self, row: &Self) {
        self.0.extend(&row.0);
    }

    /// Adds a field as it is, or a null.
    pub(crate) fn raw(&mut self, bytes: Option<&[u8]>) {
        let count = u16::from_be_bytes([self.0[0], self.0[1]]) + 1;
        self.0[..2].copy_from_slice(&count.to_be_bytes());
        self.0.extend(bytes.map_or(-1, |bytes| bytes.len() as i32).to_be_bytes());
        self.0.extend(bytes.unwrap_or_default());
    }

    fn field(&mut self, write: impl FnOnce(&mut Vec<u8>)) {
        self.raw(None);
        let start = self.0.len();
        write(&mut self.0);
        let length = (self.0.len() - start) as i32;
        self.0[start - 4..start].copy_from_slice(&length.to_be_bytes());
    }

    pub(crate) fn value(&mut self, value: Option<Value<'_>>) {
        match value {
            None => self.raw(None),
            Some(Value::Text(text)) => self.raw(Some(storable(text).as_bytes())),
            Some(Value::Integer(number)) => self.raw(Some(&number.to_be_bytes())),
            Some(Value::Boolean(truth)) => self.raw(Some(&[truth.into()])),
            Some(Value::Real(number)) => self.raw(Some(&number.to_be_bytes())),
        }
    }

    pub(crate) fn timestamp(&mut self, time: Option<Timestamp>) {
        self.value(time.map(|time| Value::Integer((time.seconds() - EPOCH).saturating_mul(1_000_000))));
    }

    pub(crate) fn jsonb(&mut self, write: impl FnOnce(&mut Vec<u8>)) {
        self.field(|out| {
            out.push(JSONB_VERSION);
            write(out);
        });
    }

    pub(crate) fn hstore(&mut self, object: ObjectRef<'_>) {
        let tags = sorted_tags(object);
        self.field(|out| {
            out.extend((tags.len() as u32).to_be_bytes());
            for text in tags.into_iter().flat_map(|(key, value)| [key, storable(value)]) {
                out.extend((text.len() as u32).to_be_bytes());
                out.extend(text.bytes());
            }
        });
    }

    pub(crate) fn tags(&mut self, object: ObjectRef<'_>) {
        self.json_list(*b"{}", sorted_tags(object), |(key, value), out| {
            json_string(&key, out);
            out.extend(b": ");
            json_string(value, out);
        });
    }

    pub(crate) fn members(&mut self, relation: ObjectRef<'_>) {
        self.json_list(*b"[]", relation.members(), |(member, role), out| {
            out.extend(format!(r#"{{"ref": {}, "role": "#, member.id).bytes());
            json_string(role, out);
            out.extend(format!(r#", "type": "{}"}}"#, member.kind.letter()).bytes());
        });
    }

    fn json_list<T>(&mut self, ends: [u8; 2], items: impl IntoIterator<Item = T>, write: impl Fn(T, &mut Vec<u8>)) {
        self.jsonb(|out| {
            out.push(ends[0]);
            for (index, item) in items.into_iter().enumerate() {
                out.extend(if index == 0 { &b""[..] } else { b", " });
                write(item, out);
            }
            out.push(ends[1]);
        });
    }

    pub(crate) fn geometry(&mut self, geometry: &Geometry, srid: Srid) {
        self.field(|out| {
            let after_type = out.len() + 5;
            match srid {
                Srid::Degrees => geometry.write_wkb(out),
                Srid::Mercator => geometry.write_projected_wkb(out, mercator),
            }
            out[after_type - 1] |= EWKB_HAS_SRID;
            out.splice(after_type..after_type, u32::from(srid).to_le_bytes());
        });
    }
}

impl AsRef<[u8]> for Tuple {
    fn as_ref(&self) -> &[u8] {
        &self.0
    }
}

/// In the order of jsonb and hstore: the shorter key first. Of a repeated key the first value stays, as in mapped
/// columns.
fn sorted_tags(object: ObjectRef<'_>) -> Vec<(Cow<'_, str>, &str)> {
    let mut tags = Vec::from_iter(object.tags().map(|(key, value)| (storable(key), value)));
    tags.sort_by(|(a, _), (b, _)| (a.len(), a).cmp(&(b.len(), b)));
    tags.dedup_by(|(a, _), (b, _)| a == b);
    tags
}

/// libm gives the same bits on every machine, which the system's library does not.
fn mercator(point: Location) -> [f64; 2] {
    let latitude = point.lat().clamp(-MERCATOR_LIMIT, MERCATOR_LIMIT).to_radians();
    [EARTH_RADIUS * point.lon().to_radians(), EARTH_RADIUS * libm::asinh(libm::tan(latitude))]
}

/// Neither text nor jsonb can hold a NUL.
fn storable(text: &str) -> Cow<'_, str> {
    if text.contains('\0') { text.replace('\0', "\u{fffd}").into() } else { text.into() }
}

fn json_string(text: &str, out: &mut Vec<u8>) {
    serde_json::to_writer(out, &storable(text)).expect("a string can be written to memory");
}
