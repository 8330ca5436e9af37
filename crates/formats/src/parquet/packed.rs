//! A row as bytes, so that it can be made on one thread, sorted on disk and compared.
//!
//! A cell is 0 for a null, or else one more than its number of items, followed by the fields of each. The bytes never
//! outlast the process.

use osmtide_model::varint;

use super::{Column, Kind, Value, distinct};

/// Packs a row: one call for each column in order. See [`Row`](super::Row) for each.
pub struct Packer<'a>(pub &'a mut Vec<u8>);

impl Packer<'_> {
    /// Fills a plain column.
    #[inline]
    pub fn value<'v>(&mut self, value: impl Into<Value<'v>>) -> &mut Self {
        let value = Some(value.into()).filter(|value| !matches!(value, Value::Null));
        self.record(value.map(|value| [value]))
    }

    /// Fills a [`Column::record`].
    #[inline]
    pub fn record<const N: usize>(&mut self, fields: Option<[Value<'_>; N]>) -> &mut Self {
        self.count(fields.map(|_| 1));
        fields.into_iter().flatten().for_each(|field| self.field(field));
        self
    }

    /// Fills a [`Column::map`].
    pub fn map<'v>(
        &mut self,
        pairs: Option<impl IntoIterator<Item = (&'v str, &'v str), IntoIter: Clone>>,
    ) -> &mut Self {
        let pairs = pairs.map(|pairs| Vec::from_iter(distinct(pairs)));
        self.count(pairs.as_ref().map(Vec::len));
        pairs.into_iter().flatten().flatten().for_each(|field| self.field(field));
        self
    }

    #[inline]
    pub(super) fn count(&mut self, items: Option<usize>) {
        varint::write_small(self.0, items.map_or(0, |items| items as u64 + 1));
    }

    #[inline]
    pub(super) fn field(&mut self, value: Value<'_>) {
        match value {
            Value::Null => panic!("no part of a cell can be null"),
            Value::Bool(truth) => self.0.push(truth.into()),
            Value::Int32(number) => varint::write(self.0, varint::zigzag(number.into())),
            Value::Int64(number) => varint::write(self.0, varint::zigzag(number)),
            Value::Float64(number) => self.0.extend(number.to_le_bytes()),
            Value::Bytes(bytes) => {
                varint::write_small(self.0, bytes.len() as u64);
                self.0.extend_from_slice(bytes);
            }
        }
    }
}

/// Reads the cells of a packed row in order. A column that the row was not packed for is a mistake, and panics.
pub struct Cells<'a>(&'a [u8]);

impl<'a> Cells<'a> {
    /// Starts at the first cell.
    pub fn of(row: &'a [u8]) -> Self {
        Self(row)
    }

    /// The next cell, which is a plain value or a struct with fields of these types.
    pub fn record<const N: usize>(&mut self, kinds: [Kind; N]) -> Option<[Value<'a>; N]> {
        self.count().map(|_| kinds.map(|kind| self.value(kind)))
    }

    /// The next cell, which is a list of this type. A null has no items.
    pub fn list(&mut self, kind: Kind) -> Vec<Value<'a>> {
        (0..self.count().unwrap_or(0)).map(|_| self.value(kind)).collect()
    }

    /// Passes over the next cell.
    pub fn skip(&mut self, column: &Column) {
        for _ in 0..self.count().unwrap_or(0) {
            for &(_, kind) in &column.leaves {
                self.value(kind);
            }
        }
    }

    /// Starts the next cell, and gives the number of its items, or `None` for a null. Their values must be read next.
    #[inline]
    pub fn count(&mut self) -> Option<usize> {
        (self.number() as usize).checked_sub(1)
    }

    /// The next value within a cell.
    #[inline]
    pub fn value(&mut self, kind: Kind) -> Value<'a> {
        match kind {
            Kind::Bool => Value::Bool(self.number() == 1),
            Kind::Int32 => Value::Int32(varint::unzigzag(self.number()) as i32),
            Kind::Int64 | Kind::Timestamp | Kind::Microseconds => Value::Int64(varint::unzigzag(self.number())),
            Kind::Float64 => Value::Float64(f64::from_le_bytes(self.bytes(8).try_into().expect("they are eight"))),
            Kind::Text | Kind::Binary => {
                let length = self.number() as usize;
                Value::Bytes(self.bytes(length))
            }
        }
    }

    #[inline]
    fn number(&mut self) -> u64 {
        varint::read_small(&mut self.0).expect("the row has this cell")
    }

    #[inline]
    fn bytes(&mut self, length: usize) -> &'a [u8] {
        self.0.split_off(..length).expect("the row has this cell")
    }
}
