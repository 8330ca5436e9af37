//! From Lua's values to the fields of a row.

use std::borrow::Cow;
use std::fmt::Display;
use std::io::Write;

use mlua::{Lua, LuaString, Table, Value};
use osmtide_model::Timestamp;

use super::geometry::{LuaGeometry, out_of_memory};
use super::options::number;
use super::refuse;
use crate::geometry::{Kind, Srid};
use crate::{ColumnKind, Form};

const JSONB_VERSION: u8 = 1;
/// Tables that are nested deeper are taken to contain themselves.
const DEEPEST_JSON: usize = 100;

/// What became of a value. All but the first two are null.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Field {
    Written,
    /// A geometry, with its place.
    Placed(u64),
    Null,
    NullGeometry,
    Unparsed,
    /// A geometry that its projection has made invalid.
    Invalid,
}

/// One row, as [`Row::bytes`](crate::Row::bytes) has it.
#[derive(Default)]
pub(super) struct Tuple {
    bytes: Vec<u8>,
    count: u16,
    is_text: bool,
    limit: usize,
}

impl Tuple {
    pub(super) fn start(&mut self, form: Form, limit: usize) {
        self.bytes.clear();
        self.bytes.extend([0, 0]);
        self.count = 0;
        self.is_text = form == Form::Text;
        self.limit = limit;
    }

    pub(super) fn finish(&mut self) -> &[u8] {
        self.bytes[..2].copy_from_slice(&self.count.to_be_bytes());
        &self.bytes
    }

    pub(super) fn null(&mut self, why: Field) -> Field {
        self.count += 1;
        self.bytes.extend_from_slice(&(-1_i32).to_be_bytes());
        why
    }

    fn raw(&mut self, bytes: &[u8]) -> Field {
        self.count += 1;
        put_sized(bytes, &mut self.bytes);
        Field::Written
    }

    fn field(&mut self, write: impl FnOnce(&mut Vec<u8>) -> mlua::Result<()>) -> mlua::Result<Field> {
        self.raw(&[]);
        let start = self.bytes.len();
        write(&mut self.bytes)?;
        let Ok(length) = i32::try_from(self.bytes.len() - start) else { return out_of_memory() };
        self.bytes[start - 4..start].copy_from_slice(&length.to_be_bytes());
        Ok(Field::Written)
    }

    fn either(&mut self, binary: &[u8], text: impl Display) -> Field {
        if self.is_text { self.raw(text.to_string().as_bytes()) } else { self.raw(binary) }
    }

    pub(super) fn text(&mut self, bytes: &[u8]) -> mlua::Result<Field> {
        Ok(self.raw(storable(bytes)?.as_bytes()))
    }

    /// A number of `N` bytes, or null if it needs more.
    pub(super) fn integer<const N: usize>(&mut self, number: i64) -> Field {
        let spare_bits = 64 - 8 * N;
        if number << spare_bits >> spare_bits != number {
            return self.null(Field::Unparsed);
        }
        self.either(&number.to_be_bytes()[8 - N..], number)
    }

    pub(super) fn value(&mut self, lua: &Lua, kind: ColumnKind, value: &Value) -> mlua::Result<Field> {
        let limit = self.limit;
        let written = match (kind, value) {
            (_, Value::Nil) => Some(self.null(Field::Null)),
            (ColumnKind::Text | ColumnKind::Timestamp | ColumnKind::TimestampTz, Value::String(text)) => {
                Some(self.text(&text.as_bytes())?)
            }
            (ColumnKind::Text, _) => Some(self.text(&string(lua, value.clone())?.as_bytes())?),
            (ColumnKind::Boolean, _) => truth(value)?.map(|truth| self.either(&[truth.into()], truth)),
            (ColumnKind::Direction, _) => direction(value)?.map(|direction| self.integer::<2>(direction)),
            (ColumnKind::Int2, _) => integer(value)?.map(|number| self.integer::<2>(number)),
            (ColumnKind::Int4, _) => integer(value)?.map(|number| self.integer::<4>(number)),
            (ColumnKind::Int8, _) => integer(value)?.map(|number| self.integer::<8>(number)),
            (ColumnKind::Real, _) => {
                let fits = |&number: &f64| (number as f32).is_finite() == number.is_finite();
                real(value)?
                    .filter(fits)
                    .map(|number| number as f32)
                    .map(|number| self.either(&number.to_be_bytes(), number))
            }
            (ColumnKind::Double, _) => real(value)?.map(|number| self.either(&number.to_be_bytes(), number)),
            (ColumnKind::Timestamp | ColumnKind::TimestampTz, Value::Integer(_) | Value::Number(_)) => {
                integer(value)?.and_then(Timestamp::from_seconds).map(|time| self.raw(time.to_string().as_bytes()))
            }
            (ColumnKind::Hstore, Value::Table(pairs)) => Some(self.hstore(lua, pairs)?),
            (ColumnKind::Json | ColumnKind::Jsonb, _) => {
                let version = (kind == ColumnKind::Jsonb && !self.is_text).then_some(JSONB_VERSION);
                Some(self.field(|out| {
                    out.extend(version);
                    Json { lua, out, limit }.write(value, 0)
                })?)
            }
            (ColumnKind::Geometry(kind, srid), _) => {
                Some(self.geometry(&*LuaGeometry::of(value, "it")?, kind, srid)?)
            }
            _ => return unfit(value),
        };
        Ok(written.unwrap_or_else(|| self.null(Field::Unparsed)))
    }

    fn hstore(&mut self, lua: &Lua, pairs: &Table) -> mlua::Result<Field> {
        let is_text = self.is_text;
        let limit = self.limit;
        self.field(|out| {
            let start = out.len();
            let mut count = 0_u32;
            out.extend_from_slice(if is_text { &[] } else { &[0; 4] });
            pairs.for_each(|key: Value, value: Value| {
                for (text, after) in [(key, "=>"), (value, ",")] {
                    let bytes = string(lua, text)?.as_bytes();
                    let text = storable(&bytes)?;
                    if is_text {
                        write!(out, "\"{}\"{after}", text.replace('\\', "\\\\").replace('"', "\\\""))?;
                    } else {
                        put_sized(text.as_bytes(), out);
                    }
                }
                count += 1;
                if out.len() > limit { out_of_memory() } else { Ok(()) }
            })?;
            if !is_text {
                out[start..start + 4].copy_from_slice(&count.to_be_bytes());
            } else if count > 0 {
                out.pop();
            }
            Ok(())
        })
    }

    fn geometry(&mut self, geometry: &LuaGeometry, wanted: Option<Kind>, srid: Srid) -> mlua::Result<Field> {
        let Some(kind) = geometry.shape.kind() else { return Ok(self.null(Field::NullGeometry)) };
        let wanted = wanted.unwrap_or(kind);
        if wanted != kind && wanted != kind.multi() {
            return refuse(format_args!("it is for a {}, not a {}", wanted.name(), kind.name()));
        }
        let shape = if srid == geometry.srid { &geometry.shape } else { &srid.project(geometry.in_degrees("it")?) };
        if srid != Srid::Degrees && (shape.kind().is_none() || !shape.survived_projection()) {
            return Ok(self.null(Field::Invalid));
        }
        let is_text = self.is_text;
        self.field(|out| {
            let start = out.len();
            shape.write_ewkb(wanted, srid, out);
            if is_text {
                let digits = hex::encode(out.split_off(start));
                out.extend_from_slice(digits.as_bytes());
            }
            Ok(())
        })?;
        Ok(Field::Placed(shape.place(srid)))
    }
}

fn put_sized(bytes: &[u8], out: &mut Vec<u8>) {
    out.extend_from_slice(&(bytes.len() as u32).to_be_bytes());
    out.extend_from_slice(bytes);
}

fn unfit<T>(value: &Value) -> mlua::Result<T> {
    refuse(format_args!("it cannot take a Lua {}", value.type_name()))
}

/// PostgreSQL's text is UTF-8, and cannot hold a NUL.
fn storable(bytes: &[u8]) -> mlua::Result<Cow<'_, str>> {
    match str::from_utf8(bytes) {
        Ok(text) if text.contains('\0') => Ok(text.replace('\0', "\u{fffd}").into()),
        Ok(text) => Ok(text.into()),
        Err(_) => {
            refuse(format_args!("{:?} is not UTF-8; was a character cut in two?", String::from_utf8_lossy(bytes)))
        }
    }
}

/// A string, or a number as Lua writes it.
fn string(lua: &Lua, value: Value) -> mlua::Result<LuaString> {
    match value {
        Value::String(text) => Ok(text),
        other => lua.coerce_string(other.clone())?.map_or_else(|| unfit(&other), Ok),
    }
}

fn truth(value: &Value) -> mlua::Result<Option<bool>> {
    Ok(match value {
        Value::Boolean(truth) => Some(*truth),
        Value::String(text) => match &text.as_bytes()[..] {
            b"yes" | b"true" | b"1" => Some(true),
            b"no" | b"false" | b"0" => Some(false),
            _ => None,
        },
        _ => real(value)?.map(|number| number != 0.0),
    })
}

fn direction(value: &Value) -> mlua::Result<Option<i64>> {
    Ok(match value {
        Value::Boolean(truth) => Some((*truth).into()),
        Value::String(text) => match &text.as_bytes()[..] {
            b"yes" | b"1" => Some(1),
            b"no" | b"0" => Some(0),
            b"-1" => Some(-1),
            _ => None,
        },
        _ => real(value)?.and_then(|number| number.partial_cmp(&0.0)).map(|sign| sign as i64),
    })
}

fn integer(value: &Value) -> mlua::Result<Option<i64>> {
    Ok(match value {
        Value::Boolean(truth) => Some((*truth).into()),
        Value::Integer(number) => Some(*number),
        Value::String(text) => text.to_string_lossy().trim_ascii_start().parse().ok(),
        _ => real(value)?
            .filter(|number| number.fract() == 0.0 && number.abs() < i64::MAX as f64)
            .map(|number| number as i64),
    })
}

fn real(value: &Value) -> mlua::Result<Option<f64>> {
    match value {
        Value::String(text) => Ok(text.to_string_lossy().trim_ascii_start().parse().ok()),
        _ => number(value).map_or_else(|| unfit(value), |number| Ok(Some(number))),
    }
}

struct Json<'a> {
    lua: &'a Lua,
    out: &'a mut Vec<u8>,
    limit: usize,
}

impl Json<'_> {
    fn write(&mut self, value: &Value, depth: usize) -> mlua::Result<()> {
        match value {
            _ if self.out.len() > self.limit => return out_of_memory(),
            Value::Boolean(truth) => write!(self.out, "{truth}")?,
            Value::Integer(number) => write!(self.out, "{number}")?,
            Value::Number(number) if number.is_finite() => write!(self.out, "{number}")?,
            Value::Number(_) => write!(self.out, "null")?,
            Value::String(text) => self.string(&text.as_bytes())?,
            Value::Table(_) if depth == DEEPEST_JSON => return refuse("a Lua table contains itself"),
            Value::Table(table) => self.table(table, depth + 1)?,
            _ => return unfit(value),
        }
        Ok(())
    }

    fn string(&mut self, bytes: &[u8]) -> mlua::Result<()> {
        serde_json::to_writer(&mut self.out, &storable(bytes)?).map_err(mlua::Error::runtime)
    }

    /// Keys are sorted, since Lua's order changes from run to run.
    fn table(&mut self, table: &Table, depth: usize) -> mlua::Result<()> {
        let mut pairs = Vec::new();
        table.for_each(|key: Value, value: Value| {
            pairs.push((key, value));
            Ok(())
        })?;
        let length = pairs.len() as i64;
        let is_place = |key: &Value| key.as_integer().is_some_and(|place| (1..=length).contains(&place));
        if length > 0 && pairs.iter().all(|(key, _)| is_place(key)) {
            pairs.sort_by_key(|(key, _)| key.as_integer());
            return self.list(*b"[]", pairs, |json, (_, value)| json.write(&value, depth));
        }
        if pairs.iter().any(|(key, _)| key.is_string() != pairs[0].0.is_string()) {
            return refuse("a Lua table has both strings and other values as its keys");
        }
        let named = pairs.into_iter().map(|(key, value)| Ok((string(self.lua, key)?.as_bytes(), value)));
        let mut named: Vec<_> = named.collect::<mlua::Result<_>>()?;
        named.sort_by(|(a, _), (b, _)| a[..].cmp(&b[..]));
        self.list(*b"{}", named, |json, (key, value)| {
            json.string(&key)?;
            json.out.push(b':');
            json.write(&value, depth)
        })
    }

    fn list<T>(
        &mut self,
        ends: [u8; 2],
        items: Vec<T>,
        write: impl Fn(&mut Self, T) -> mlua::Result<()>,
    ) -> mlua::Result<()> {
        self.out.push(ends[0]);
        for (index, item) in items.into_iter().enumerate() {
            self.out.extend((index > 0).then_some(b','));
            write(self, item)?;
        }
        self.out.push(ends[1]);
        Ok(())
    }
}
