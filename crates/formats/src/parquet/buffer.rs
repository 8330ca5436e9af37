//! One column of the row group under construction.

use std::sync::Arc;

use ::parquet::column::writer::{ColumnCloseResult, ColumnWriter, get_column_writer};
use ::parquet::data_type::ByteArray;
use ::parquet::errors::Result;
use ::parquet::file::properties::WriterPropertiesPtr;
use ::parquet::file::writer::{SerializedPageWriter, TrackedWrite};
use ::parquet::schema::types::ColumnDescPtr;
use bytes::Bytes;
use osmtide_model::Timestamp;

use super::packed::Cells;
use super::schema::{Column, Kind};

/// The strings handed to the encoder at one time, since it wants 32 bytes for each.
const STRING_BATCH: usize = 4096;

/// A single value. Numbers, text, bytes, timestamps and options of them convert into it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Value<'a> {
    /// No value.
    Null,
    /// For [`Kind::Bool`].
    Bool(bool),
    /// For [`Kind::Int32`].
    Int32(i32),
    /// For [`Kind::Int64`], or in milliseconds for [`Kind::Timestamp`].
    Int64(i64),
    /// For [`Kind::Float64`].
    Float64(f64),
    /// For [`Kind::Binary`], or as UTF-8 for [`Kind::Text`].
    Bytes(&'a [u8]),
}

impl Value<'_> {
    /// For [`Kind::Microseconds`].
    pub fn microseconds(time: Option<Timestamp>) -> Self {
        time.map(|time| time.seconds() * 1_000_000).into()
    }
}

macro_rules! converts {
    ($($source:ty: $value:ident => $result:expr,)*) => {$(
        impl<'a> From<$source> for Value<'a> {
            #[inline]
            fn from($value: $source) -> Self {
                $result
            }
        }
    )*};
}

converts! {
    bool: value => Self::Bool(value),
    i32: value => Self::Int32(value),
    i64: value => Self::Int64(value),
    u32: value => Self::Int64(value.into()),
    f64: value => Self::Float64(value),
    Timestamp: value => Self::Int64(value.seconds() * 1000),
    &'a str: value => Self::Bytes(value.as_bytes()),
    &'a [u8]: value => Self::Bytes(value),
}

impl<'a, T: Into<Value<'a>>> From<Option<T>> for Value<'a> {
    #[inline]
    fn from(value: Option<T>) -> Self {
        value.map_or(Self::Null, Into::into)
    }
}

/// The values of one leaf, without the nulls.
enum Leaf {
    Bool(Vec<bool>),
    Int32(Vec<i32>),
    Int64(Vec<i64>),
    Float64(Vec<f64>),
    Bytes { bytes: Vec<u8>, lengths: Vec<u32> },
}

impl Leaf {
    fn new(kind: Kind) -> Self {
        match kind {
            Kind::Bool => Self::Bool(Vec::new()),
            Kind::Int32 => Self::Int32(Vec::new()),
            Kind::Int64 | Kind::Timestamp | Kind::Microseconds => Self::Int64(Vec::new()),
            Kind::Float64 => Self::Float64(Vec::new()),
            Kind::Text | Kind::Binary => Self::Bytes { bytes: Vec::new(), lengths: Vec::new() },
        }
    }

    /// Gives about the bytes that the value takes.
    #[inline]
    fn push(&mut self, value: Value<'_>) -> usize {
        match (self, value) {
            (Self::Bool(values), Value::Bool(value)) => values.push(value),
            (Self::Int32(values), Value::Int32(value)) => values.push(value),
            (Self::Int64(values), Value::Int64(value)) => values.push(value),
            (Self::Float64(values), Value::Float64(value)) => values.push(value),
            (Self::Bytes { bytes, lengths }, Value::Bytes(value)) => {
                bytes.extend_from_slice(value);
                lengths.push(value.len() as u32);
                return value.len() + size_of::<u32>();
            }
            _ => panic!("{value:?} does not fit its column"),
        }
        size_of::<i64>()
    }
}

/// No part of a cell can be null, so the leaves of a column share their levels.
pub(super) struct ColumnBuffer {
    column: Column,
    /// 0 for a null, 1 for a value or an empty list, 2 for an item of a list.
    definitions: Vec<i16>,
    /// In a list only: 0 where a row starts, and 1 elsewhere.
    repetitions: Vec<i16>,
    leaves: Vec<Leaf>,
    value_bytes: usize,
}

impl ColumnBuffer {
    pub(super) fn new(column: &Column) -> Self {
        let leaves = column.leaves.iter().map(|&(_, kind)| Leaf::new(kind)).collect();
        Self { column: column.clone(), definitions: Vec::new(), repetitions: Vec::new(), leaves, value_bytes: 0 }
    }

    /// Frees the memory too, or each column would keep the most that it ever needed.
    pub(super) fn clear(&mut self) {
        *self = Self::new(&self.column);
    }

    pub(super) fn width(&self) -> usize {
        self.leaves.len()
    }

    #[inline]
    pub(super) fn memory(&self) -> usize {
        self.value_bytes + size_of::<i16>() * (self.definitions.len() + self.repetitions.len())
    }

    #[inline]
    fn repeats(&self) -> bool {
        self.column.repeats()
    }

    #[inline]
    pub(super) fn push<const N: usize>(&mut self, fields: Option<[Value<'_>; N]>) {
        self.definitions.push(fields.is_some().into());
        if self.repeats() {
            assert!(fields.is_none(), "{} takes a list", self.column.name());
            self.repetitions.push(0);
        }
        fields.into_iter().for_each(|fields| self.push_fields(fields));
    }

    pub(super) fn push_list<'a, const N: usize>(&mut self, items: Option<impl IntoIterator<Item = [Value<'a>; N]>>) {
        assert!(self.repeats(), "{} takes no list", self.column.name());
        let start = self.definitions.len();
        let without_items = items.is_some().into();
        for fields in items.into_iter().flatten() {
            self.definitions.push(2);
            self.push_fields(fields);
        }
        if self.definitions.len() == start {
            self.definitions.push(without_items);
        }
        self.repetitions.push(0);
        self.repetitions.resize(self.definitions.len(), 1);
    }

    #[inline]
    fn push_fields<const N: usize>(&mut self, fields: [Value<'_>; N]) {
        assert_eq!(N, self.leaves.len(), "the fields of {}", self.column.name());
        for (leaf, value) in self.leaves.iter_mut().zip(fields) {
            self.value_bytes += leaf.push(value);
        }
    }

    /// Takes the next cell off a packed row.
    pub(super) fn push_packed(&mut self, row: &mut Cells<'_>) {
        let count = row.count();
        let items = count.unwrap_or(0);
        if self.repeats() {
            let level = if items == 0 { count.is_some().into() } else { 2 };
            self.definitions.extend(std::iter::repeat_n(level, items.max(1)));
            self.repetitions.push(0);
            self.repetitions.resize(self.definitions.len(), 1);
        } else {
            self.definitions.push(count.is_some().into());
        }
        for _ in 0..items {
            for (leaf, &(_, kind)) in self.leaves.iter_mut().zip(&self.column.leaves) {
                self.value_bytes += leaf.push(row.value(kind));
            }
        }
    }

    /// One leaf as a finished column chunk.
    pub(super) fn encode(
        &self,
        leaf: usize,
        description: &ColumnDescPtr,
        properties: &WriterPropertiesPtr,
    ) -> Result<(Bytes, ColumnCloseResult)> {
        let mut out = TrackedWrite::new(Vec::new());
        let pages = Box::new(SerializedPageWriter::new(&mut out));
        let mut writer = get_column_writer(Arc::clone(description), Arc::clone(properties), pages);
        let definitions = Some(&self.definitions[..]);
        let repetitions = self.repeats().then_some(&self.repetitions[..]);
        match (&mut writer, &self.leaves[leaf]) {
            (ColumnWriter::BoolColumnWriter(to), Leaf::Bool(all)) => to.write_batch(all, definitions, repetitions)?,
            (ColumnWriter::Int32ColumnWriter(to), Leaf::Int32(all)) => to.write_batch(all, definitions, repetitions)?,
            (ColumnWriter::Int64ColumnWriter(to), Leaf::Int64(all)) => to.write_batch(all, definitions, repetitions)?,
            (ColumnWriter::DoubleColumnWriter(to), Leaf::Float64(all)) => {
                to.write_batch(all, definitions, repetitions)?
            }
            (ColumnWriter::ByteArrayColumnWriter(to), Leaf::Bytes { bytes, lengths }) => {
                let mut rest = Bytes::copy_from_slice(bytes);
                let mut strings = lengths.iter().map(|&length| ByteArray::from(rest.split_to(length as usize)));
                let mut start = 0;
                while start < self.definitions.len() {
                    let mut end = self.definitions.len().min(start + STRING_BATCH);
                    // A batch must hold whole rows.
                    while self.repetitions.get(end) == Some(&1) {
                        end += 1;
                    }
                    let levels = &self.definitions[start..end];
                    let count = levels.iter().filter(|&&level| level == description.max_def_level()).count();
                    let batch: Vec<_> = strings.by_ref().take(count).collect();
                    to.write_batch(&batch, Some(levels), repetitions.map(|all| &all[start..end]))?;
                    start = end;
                }
                lengths.len()
            }
            _ => unreachable!("the schema and the buffer come from the same column"),
        };
        let chunk = writer.close()?;
        Ok((out.into_inner()?.into(), chunk))
    }
}
