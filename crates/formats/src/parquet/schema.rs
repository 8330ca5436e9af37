//! The columns of a table, and how Parquet spells and encodes them.

use std::sync::Arc;

use ::parquet::basic::{Compression, Encoding, LogicalType, Repetition, TimeUnit, Type as Physical};
use ::parquet::errors::Result;
use ::parquet::file::properties::{EnabledStatistics, WriterProperties};
use ::parquet::schema::types::{SchemaDescriptor, Type};

/// The type of a single value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// True or false.
    Bool,
    /// An `i32`.
    Int32,
    /// An `i64`.
    Int64,
    /// An `f64`.
    Float64,
    /// An instant in UTC.
    Timestamp,
    /// The same in microseconds, which is the only unit of Delta Lake.
    Microseconds,
    /// UTF-8 text.
    Text,
    /// Bytes.
    Binary,
}

/// How a column holds its values.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Nesting {
    /// One value.
    Plain,
    /// A struct.
    Record,
    /// A list of values.
    List,
    /// A list of structs.
    Records,
    /// Pairs of a key and a value.
    Map,
}

/// A column. A whole cell can be null, but no part of one.
#[derive(Clone, Debug)]
pub struct Column {
    name: String,
    pub(super) shape: Nesting,
    pub(super) leaves: Vec<(String, Kind)>,
}

impl Column {
    /// A single value.
    pub fn new(name: &str, kind: Kind) -> Self {
        Self::of(name, Nesting::Plain, &[(name, kind)])
    }

    /// A struct with these fields.
    pub fn record(name: &str, fields: &[(&str, Kind)]) -> Self {
        Self::of(name, Nesting::Record, fields)
    }

    /// A list of values.
    pub fn list(name: &str, kind: Kind) -> Self {
        Self::of(name, Nesting::List, &[("element", kind)])
    }

    /// A list of structs with these fields.
    pub fn records(name: &str, fields: &[(&str, Kind)]) -> Self {
        Self::of(name, Nesting::Records, fields)
    }

    /// A map from text to text.
    pub fn map(name: &str) -> Self {
        Self::of(name, Nesting::Map, &[("key", Kind::Text), ("value", Kind::Text)])
    }

    /// The column's name.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// How it holds its values.
    pub fn shape(&self) -> Nesting {
        self.shape
    }

    /// The names and types of its values, or of their fields.
    pub fn leaves(&self) -> &[(String, Kind)] {
        &self.leaves
    }

    pub(super) fn repeats(&self) -> bool {
        !matches!(self.shape, Nesting::Plain | Nesting::Record)
    }

    fn of(name: &str, shape: Nesting, leaves: &[(&str, Kind)]) -> Self {
        let leaves = leaves.iter().map(|&(name, kind)| (name.to_owned(), kind)).collect();
        Self { name: name.to_owned(), shape, leaves }
    }

    fn field(&self) -> Result<Type> {
        let leaves = self.leaves.iter().map(|(name, kind)| leaf(name, *kind, Repetition::REQUIRED));
        let leaves = leaves.collect::<Result<Vec<_>>>()?;
        let (logical, entry, fields) = match self.shape {
            Nesting::Plain => return leaf(&self.name, self.leaves[0].1, Repetition::OPTIONAL),
            Nesting::Record => return group(&self.name, Repetition::OPTIONAL, None, leaves),
            Nesting::List => (LogicalType::List, "list", leaves),
            Nesting::Records => {
                (LogicalType::List, "list", vec![group("element", Repetition::REQUIRED, None, leaves)?])
            }
            Nesting::Map => (LogicalType::Map, "key_value", leaves),
        };
        group(&self.name, Repetition::OPTIONAL, Some(logical), vec![group(entry, Repetition::REPEATED, None, fields)?])
    }
}

fn leaf(name: &str, kind: Kind, repetition: Repetition) -> Result<Type> {
    let (physical, logical) = match kind {
        Kind::Bool => (Physical::BOOLEAN, None),
        Kind::Int32 => (Physical::INT32, None),
        Kind::Int64 => (Physical::INT64, None),
        Kind::Float64 => (Physical::DOUBLE, None),
        Kind::Timestamp => (Physical::INT64, Some(LogicalType::timestamp(true, TimeUnit::MILLIS))),
        Kind::Microseconds => (Physical::INT64, Some(LogicalType::timestamp(true, TimeUnit::MICROS))),
        Kind::Text => (Physical::BYTE_ARRAY, Some(LogicalType::String)),
        Kind::Binary => (Physical::BYTE_ARRAY, None),
    };
    Type::primitive_type_builder(name, physical).with_repetition(repetition).with_logical_type(logical).build()
}

fn group(name: &str, repetition: Repetition, logical: Option<LogicalType>, fields: Vec<Type>) -> Result<Type> {
    let group = Type::group_type_builder(name).with_repetition(repetition).with_logical_type(logical);
    group.with_fields(fields.into_iter().map(Arc::new).collect()).build()
}

/// The file's schema, and the encoding of each leaf.
pub(super) fn describe(columns: &[Column]) -> Result<(Type, WriterProperties)> {
    let fields = columns.iter().map(|column| column.field().map(Arc::new)).collect::<Result<_>>()?;
    let schema = Type::group_type_builder("schema").with_fields(fields).build()?;
    // The bytes depend on no version number, so that a table's hash outlasts an upgrade.
    let mut properties = WriterProperties::builder()
        .set_created_by("osmtide".to_owned())
        .set_compression(Compression::ZSTD(Default::default()))
        .set_statistics_enabled(EnabledStatistics::Chunk)
        .set_offset_index_disabled(true);
    let leaves = columns.iter().flat_map(|column| column.leaves.iter().map(|leaf| (column.shape, leaf.1)));
    for ((shape, kind), leaf) in leaves.zip(SchemaDescriptor::new(Arc::new(schema.clone())).columns()) {
        let path = || leaf.path().clone();
        // Ids, measures and geometries seldom repeat, so a dictionary of them would only cost time.
        if matches!(kind, Kind::Int64 | Kind::Float64 | Kind::Binary) {
            properties = properties.set_column_dictionary_enabled(path(), false);
        }
        match (shape, kind) {
            (Nesting::Plain, Kind::Int64) => {
                properties = properties.set_column_encoding(path(), Encoding::DELTA_BINARY_PACKED)
            }
            (_, Kind::Binary) => properties = properties.set_column_statistics_enabled(path(), EnabledStatistics::None),
            _ => {}
        }
    }
    Ok((schema, properties.build()))
}
