//! A checkpoint: actions as the rows of a Parquet file.

use std::sync::Arc;

use osmtide_model::{Error, ErrorKind, Result};
use parquet::basic::Repetition;
use parquet::column::writer::ColumnWriter;
use parquet::data_type::ByteArray;
use parquet::errors::Result as ParquetResult;
use parquet::file::writer::SerializedFileWriter;
use parquet::schema::parser::parse_message_type;
use parquet::schema::types::Type;
use serde_json::{Value, json};

/// The parts of the protocol's schema that osmtide's actions have.
const SCHEMA: &str = "message checkpoint {
    optional group txn { optional binary appId (STRING); optional int64 version; }
    optional group add {
        optional binary path (STRING);
        optional group partitionValues (MAP) { PAIRS }
        optional int64 size;
        optional int64 modificationTime;
        optional boolean dataChange;
        optional binary stats (STRING);
    }
    optional group remove {
        optional binary path (STRING);
        optional int64 deletionTimestamp;
        optional boolean dataChange;
    }
    optional group metaData {
        optional binary id (STRING);
        optional binary name (STRING);
        optional binary description (STRING);
        optional group format { optional binary provider (STRING); optional group options (MAP) { PAIRS } }
        optional binary schemaString (STRING);
        optional group partitionColumns (LIST) { repeated group list { optional binary element (STRING); } }
        optional group configuration (MAP) { PAIRS }
        optional int64 createdTime;
    }
    optional group protocol { optional int32 minReaderVersion; optional int32 minWriterVersion; }
}";
const PAIRS: &str = "repeated group key_value { required binary key (STRING); optional binary value (STRING); }";

/// The values and levels of one leaf of the schema.
#[derive(Default)]
struct Leaf {
    values: Vec<Value>,
    definitions: Vec<i16>,
    repetitions: Vec<i16>,
}

pub(super) fn encode(actions: &[Value]) -> Result<Vec<u8>> {
    write(actions).map_err(|error| Error::new(ErrorKind::Io, format_args!("cannot encode a checkpoint: {error}")))
}

fn write(actions: &[Value]) -> ParquetResult<Vec<u8>> {
    let schema = Arc::new(parse_message_type(&SCHEMA.replace("PAIRS", PAIRS))?);
    let mut file = SerializedFileWriter::new(Vec::new(), Arc::clone(&schema), Arc::default())?;
    let descriptions = file.schema_descr().columns().to_vec();
    let mut group = file.next_row_group()?;
    for description in descriptions {
        let mut leaf = Leaf::default();
        actions.iter().for_each(|action| leaf.add(&schema, description.path().parts(), action, 0, 0));
        let mut column = group.next_column()?.expect("the schema has this leaf");
        leaf.write(column.untyped(), description.max_rep_level() > 0)?;
        column.close()?;
    }
    group.close()?;
    file.into_inner()
}

impl Leaf {
    /// Adds what lies at `path` below a value of the type `group`. No list or map of the schema holds another.
    fn add(&mut self, group: &Type, path: &[String], value: &Value, definition: i16, repetition: i16) {
        let Some((name, rest)) = path.split_first() else {
            self.values.push(value.clone());
            return self.add_levels(definition, repetition);
        };
        let field = group.get_fields().iter().find(|field| field.name() == name).expect("the path is the schema's");
        let items = match (field.get_basic_info().repetition(), value) {
            (Repetition::REQUIRED, _) => return self.add(field, rest, &value[name], definition, repetition),
            (Repetition::REPEATED, Value::Object(pairs)) => {
                pairs.iter().map(|(key, value)| json!({"key": key, "value": value})).collect()
            }
            (Repetition::REPEATED, Value::Array(items)) => items.iter().map(|item| json!({"element": item})).collect(),
            _ => Vec::from_iter(value.get(name).cloned()),
        };
        if items.is_empty() {
            self.add_levels(definition, repetition);
        }
        for (index, item) in items.iter().enumerate() {
            self.add(field, rest, item, definition + 1, if index == 0 { repetition } else { 1 });
        }
    }

    fn add_levels(&mut self, definition: i16, repetition: i16) {
        self.definitions.push(definition);
        self.repetitions.push(repetition);
    }

    fn write(&self, column: &mut ColumnWriter<'_>, repeats: bool) -> ParquetResult<usize> {
        let definitions = Some(&self.definitions[..]);
        let repetitions = repeats.then_some(&self.repetitions[..]);
        let values = self.values.iter();
        match column {
            ColumnWriter::BoolColumnWriter(to) => {
                to.write_batch(&Vec::from_iter(values.filter_map(Value::as_bool)), definitions, repetitions)
            }
            ColumnWriter::Int32ColumnWriter(to) => {
                let numbers = values.filter_map(Value::as_i64).map(|number| number as i32);
                to.write_batch(&Vec::from_iter(numbers), definitions, repetitions)
            }
            ColumnWriter::Int64ColumnWriter(to) => {
                to.write_batch(&Vec::from_iter(values.filter_map(Value::as_i64)), definitions, repetitions)
            }
            ColumnWriter::ByteArrayColumnWriter(to) => {
                let texts = values.filter_map(Value::as_str).map(ByteArray::from);
                to.write_batch(&Vec::from_iter(texts), definitions, repetitions)
            }
            _ => unreachable!("the schema has no other type"),
        }
    }
}
