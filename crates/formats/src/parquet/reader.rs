//! Reading back what a [`TableWriter`](super::TableWriter) wrote.

use ::parquet::column::reader::{ColumnReader, ColumnReaderImpl};
use ::parquet::data_type::{ByteArray, DataType};
use ::parquet::errors::Result as ParquetResult;
use ::parquet::file::reader::{FileReader, SerializedFileReader};
use bytes::Bytes;
use osmtide_model::{Error, ErrorKind, Result};

use super::{Column, Packer, Value, failed, schema};

/// The values of one leaf of a row group.
enum Values {
    Bool(Vec<bool>),
    Int32(Vec<i32>),
    Int64(Vec<i64>),
    Float64(Vec<f64>),
    Bytes(Vec<ByteArray>),
}

/// One column of a row group, and how far it has been read.
#[derive(Default)]
struct ColumnChunk {
    definitions: Vec<i16>,
    repetitions: Vec<i16>,
    leaves: Vec<Values>,
    next_level: usize,
    next_value: usize,
}

/// Gives `each` the rows of a file with these columns, packed. The caller vouches for the file, as by its hash.
pub fn read_packed(file: Vec<u8>, columns: &[Column], mut each: impl FnMut(&[u8]) -> Result<()>) -> Result<()> {
    let reader = SerializedFileReader::new(Bytes::from(file)).map_err(failed)?;
    let (expected, _) = schema::describe(columns).map_err(failed)?;
    if reader.metadata().file_metadata().schema().get_fields() != expected.get_fields() {
        return Err(Error::new(ErrorKind::Damage, "it has other columns than its table"));
    }
    let mut row = Vec::new();
    for group in 0..reader.num_row_groups() {
        let group = reader.get_row_group(group).map_err(failed)?;
        let rows = group.metadata().num_rows() as usize;
        let mut leaves = (0..group.num_columns()).map(|leaf| group.get_column_reader(leaf));
        let mut chunks = Vec::new();
        for column in columns {
            let mut chunk = ColumnChunk::default();
            for leaf in leaves.by_ref().take(column.leaves.len()) {
                leaf.and_then(|leaf| chunk.read_leaf(leaf, rows)).map_err(failed)?;
            }
            chunks.push(chunk);
        }
        for _ in 0..rows {
            row.clear();
            chunks.iter_mut().zip(columns).for_each(|(chunk, column)| chunk.pack_next(column, &mut Packer(&mut row)));
            each(&row)?;
        }
    }
    Ok(())
}

impl ColumnChunk {
    fn read_leaf(&mut self, leaf: ColumnReader, rows: usize) -> ParquetResult<()> {
        let values = match leaf {
            ColumnReader::BoolColumnReader(leaf) => Values::Bool(self.read(leaf, rows)?),
            ColumnReader::Int32ColumnReader(leaf) => Values::Int32(self.read(leaf, rows)?),
            ColumnReader::Int64ColumnReader(leaf) => Values::Int64(self.read(leaf, rows)?),
            ColumnReader::DoubleColumnReader(leaf) => Values::Float64(self.read(leaf, rows)?),
            ColumnReader::ByteArrayColumnReader(leaf) => Values::Bytes(self.read(leaf, rows)?),
            _ => unreachable!("the schema has been checked"),
        };
        self.leaves.push(values);
        Ok(())
    }

    /// The leaves of a column share their levels.
    fn read<T: DataType>(&mut self, mut leaf: ColumnReaderImpl<T>, rows: usize) -> ParquetResult<Vec<T::T>> {
        self.definitions.clear();
        self.repetitions.clear();
        let mut values = Vec::new();
        leaf.read_records(rows, Some(&mut self.definitions), Some(&mut self.repetitions), &mut values)?;
        Ok(values)
    }

    fn pack_next(&mut self, column: &Column, row: &mut Packer<'_>) {
        let further = self.repetitions.iter().skip(self.next_level + 1).take_while(|&&level| level == 1).count();
        let items = match self.definitions[self.next_level] {
            0 => None,
            1 if column.repeats() => Some(0),
            _ => Some(1 + further),
        };
        self.next_level += 1 + further;
        row.count(items);
        for _ in 0..items.unwrap_or(0) {
            self.leaves.iter().for_each(|leaf| row.field(leaf.get(self.next_value)));
            self.next_value += 1;
        }
    }
}

impl Values {
    #[inline]
    fn get(&self, index: usize) -> Value<'_> {
        match self {
            Self::Bool(all) => all[index].into(),
            Self::Int32(all) => all[index].into(),
            Self::Int64(all) => all[index].into(),
            Self::Float64(all) => all[index].into(),
            Self::Bytes(all) => all[index].data().into(),
        }
    }
}
