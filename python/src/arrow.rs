//! From the packed rows that osmtide's tables are made of to Arrow's batches.

use std::sync::Arc;

use arrow_array::builder::{
    ArrayBuilder, BinaryBuilder, BooleanBuilder, Float64Builder, Int32Builder, Int64Builder, MapBuilder,
    NullBufferBuilder, StringBuilder, TimestampMicrosecondBuilder,
};
use arrow_array::{ArrayRef, RecordBatch, StructArray};
use arrow_schema::{Field, Fields, Schema, SchemaRef};
use osmtide_formats::parquet::{Cells, Column, Kind, Nesting, Value};

const GEOMETRY: &str = "geometry";
const GEOARROW: [(&str, &str); 2] = [
    ("ARROW:extension:name", "geoarrow.wkb"),
    ("ARROW:extension:metadata", r#"{"crs":"OGC:CRS84","crs_type":"authority_code"}"#),
];

pub(crate) struct Batches {
    columns: Vec<(String, Builder)>,
}

enum Builder {
    Plain(Leaf),
    Record(Vec<(String, Leaf)>, NullBufferBuilder),
    Map(Box<MapBuilder<StringBuilder, StringBuilder>>),
}

enum Leaf {
    Bool(BooleanBuilder),
    Int32(Int32Builder),
    Int64(Int64Builder),
    Float64(Float64Builder),
    Time(TimestampMicrosecondBuilder),
    Text(StringBuilder),
    Binary(BinaryBuilder),
}

impl Batches {
    /// The columns are plain, records or maps, and times are in microseconds.
    pub fn new(columns: &[Column]) -> Self {
        let builder = |column: &Column| match column.shape() {
            Nesting::Plain => Builder::Plain(Leaf::new(column.leaves()[0].1)),
            Nesting::Map => Builder::Map(Box::new(MapBuilder::new(None, StringBuilder::new(), StringBuilder::new()))),
            _ => {
                let fields = column.leaves().iter().map(|(name, kind)| (name.clone(), Leaf::new(*kind)));
                Builder::Record(fields.collect(), NullBufferBuilder::new(0))
            }
        };
        Self { columns: columns.iter().map(|column| (column.name().to_owned(), builder(column))).collect() }
    }

    pub fn schema(columns: &[Column]) -> SchemaRef {
        Self::new(columns).finish().schema()
    }

    pub fn push(&mut self, row: &[u8]) {
        let cells = &mut Cells::of(row);
        for (_, builder) in &mut self.columns {
            let count = cells.count();
            match builder {
                Builder::Plain(leaf) => leaf.push(cells, count.is_some()),
                Builder::Record(fields, nulls) => {
                    fields.iter_mut().for_each(|(_, leaf)| leaf.push(cells, count.is_some()));
                    nulls.append(count.is_some());
                }
                Builder::Map(map) => {
                    for _ in 0..count.unwrap_or(0) {
                        map.keys().append_value(text(cells));
                        map.values().append_value(text(cells));
                    }
                    map.append(count.is_some()).expect("each key has a value");
                }
            }
        }
    }

    /// The rows since the last batch.
    pub fn finish(&mut self) -> RecordBatch {
        let (fields, arrays): (Vec<_>, _) =
            self.columns.iter_mut().map(|(name, it)| with_field(name, it.finish())).unzip();
        RecordBatch::try_new(Arc::new(Schema::new(fields)), arrays).expect("each row has filled each column")
    }
}

impl Builder {
    fn finish(&mut self) -> ArrayRef {
        match self {
            Self::Plain(leaf) => leaf.finish(),
            Self::Map(map) => Arc::new(map.finish()),
            Self::Record(leaves, nulls) => {
                let (fields, arrays): (Vec<_>, _) =
                    leaves.iter_mut().map(|(name, leaf)| with_field(name, leaf.finish())).unzip();
                Arc::new(StructArray::new(Fields::from(fields), arrays, nulls.finish()))
            }
        }
    }
}

impl Leaf {
    fn new(kind: Kind) -> Self {
        match kind {
            Kind::Bool => Self::Bool(BooleanBuilder::new()),
            Kind::Int32 => Self::Int32(Int32Builder::new()),
            Kind::Int64 | Kind::Timestamp => Self::Int64(Int64Builder::new()),
            Kind::Float64 => Self::Float64(Float64Builder::new()),
            Kind::Microseconds => Self::Time(TimestampMicrosecondBuilder::new().with_timezone("UTC")),
            Kind::Text => Self::Text(StringBuilder::new()),
            Kind::Binary => Self::Binary(BinaryBuilder::new()),
        }
    }

    fn push(&mut self, cells: &mut Cells<'_>, is_there: bool) {
        let mut next = |kind| if is_there { cells.value(kind) } else { Value::Null };
        match self {
            Self::Bool(all) => all.append_option(if let Value::Bool(it) = next(Kind::Bool) { Some(it) } else { None }),
            Self::Int32(all) => all.append_option(integer(next(Kind::Int64)).map(|number| number as i32)),
            Self::Int64(all) => all.append_option(integer(next(Kind::Int64))),
            Self::Time(all) => all.append_option(integer(next(Kind::Int64))),
            Self::Float64(all) => {
                all.append_option(if let Value::Float64(number) = next(Kind::Float64) { Some(number) } else { None });
            }
            Self::Text(all) => all.append_option(bytes(next(Kind::Text)).map(String::from_utf8_lossy)),
            Self::Binary(all) => all.append_option(bytes(next(Kind::Binary))),
        }
    }

    fn finish(&mut self) -> ArrayRef {
        let builder: &mut dyn ArrayBuilder = match self {
            Self::Bool(all) => all,
            Self::Int32(all) => all,
            Self::Int64(all) => all,
            Self::Float64(all) => all,
            Self::Time(all) => all,
            Self::Text(all) => all,
            Self::Binary(all) => all,
        };
        builder.finish()
    }
}

fn with_field(name: &str, array: ArrayRef) -> (Field, ArrayRef) {
    let metadata = GEOARROW.iter().filter(|_| name == GEOMETRY).map(|&(key, value)| (key.to_owned(), value.to_owned()));
    (Field::new(name, array.data_type().clone(), true).with_metadata(metadata.collect()), array)
}

fn integer(value: Value<'_>) -> Option<i64> {
    if let Value::Int64(number) = value { Some(number) } else { None }
}

fn bytes(value: Value<'_>) -> Option<&[u8]> {
    if let Value::Bytes(bytes) = value { Some(bytes) } else { None }
}

fn text<'a>(cells: &mut Cells<'a>) -> &'a str {
    bytes(cells.value(Kind::Text)).and_then(|bytes| str::from_utf8(bytes).ok()).expect("it was packed from text")
}
