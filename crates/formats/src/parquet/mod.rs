//! Tables as Parquet, written a row at a time. The same rows always give the same bytes.
//!
//! ```
//! use osmtide_formats::parquet::{Column, Kind, TableWriter};
//!
//! let columns = [Column::new("id", Kind::Int64), Column::map("tags"), Column::list("nodes", Kind::Int64)];
//! let mut table = TableWriter::new(Vec::new(), &columns)?;
//! table.row().value(7_i64).map([("highway", "path")]).list(Some([1_i64, 2])).finish()?;
//! let bytes = table.finish(&[("licence", "ODbL-1.0")])?;
//! assert!(bytes.starts_with(b"PAR1"));
//! # Ok::<(), osmtide_model::Error>(())
//! ```

mod buffer;
mod packed;
mod reader;
mod schema;

use std::io::{self, Write};
use std::sync::Arc;

use ::parquet::errors::ParquetError;
use ::parquet::file::metadata::KeyValue;
use ::parquet::file::writer::SerializedFileWriter;
use foldhash::HashSet;
use osmtide_model::{Error, ErrorKind, Result};
use rayon::prelude::*;

use self::buffer::ColumnBuffer;
pub use self::buffer::Value;
pub use self::packed::{Cells, Packer};
pub use self::reader::read_packed;
pub use self::schema::{Column, Kind, Nesting};

/// The rows of a full row group. DuckDB's own have as many.
const GROUP_ROWS: usize = 122_880;
/// The memory at which a row group ends early.
const GROUP_BYTES: usize = 24 << 20;
/// Up to this many keys, a search for repeats is faster than a set.
const FEW_KEYS: usize = 32;

/// Writes a table in zstd row groups, each with the least and greatest value of every column.
///
/// It may run on the thread pool or outside it.
pub struct TableWriter<W: Write + Send> {
    file: SerializedFileWriter<W>,
    columns: Vec<ColumnBuffer>,
    rows: usize,
}

impl<W: Write + Send> TableWriter<W> {
    /// Starts a table with these columns. Every column can hold nulls.
    pub fn new(sink: W, columns: &[Column]) -> Result<Self> {
        let (schema, properties) = schema::describe(columns).map_err(failed)?;
        let file = SerializedFileWriter::new(sink, Arc::new(schema), Arc::new(properties)).map_err(failed)?;
        Ok(Self { file, columns: columns.iter().map(ColumnBuffer::new).collect(), rows: 0 })
    }

    /// Starts the next row.
    pub fn row(&mut self) -> Row<'_, W> {
        Row { table: self, filled: 0 }
    }

    /// Adds a row that a [`Packer`] made for these columns.
    pub fn push_packed(&mut self, row: &[u8]) -> Result<()> {
        let mut cells = Cells::of(row);
        self.columns.iter_mut().for_each(|column| column.push_packed(&mut cells));
        Row { filled: self.columns.len(), table: self }.finish()
    }

    /// Ends the row group here, if it has rows, so that readers can skip one side of a border.
    pub fn end_row_group(&mut self) -> Result<()> {
        if std::mem::take(&mut self.rows) == 0 {
            return Ok(());
        }
        let leaves = self.columns.iter().flat_map(|column| (0..column.width()).map(move |leaf| (column, leaf)));
        let jobs: Vec<_> = leaves.zip(self.file.schema_descr().columns()).collect();
        let properties = self.file.properties();
        let chunks = jobs.into_par_iter().map(|((column, leaf), name)| column.encode(leaf, name, properties));
        let chunks: Vec<_> = chunks.collect::<Result<_, _>>().map_err(failed)?;
        self.columns.iter_mut().for_each(ColumnBuffer::clear);
        let mut group = self.file.next_row_group().map_err(failed)?;
        chunks.into_iter().try_for_each(|(bytes, chunk)| group.append_column(&bytes, chunk)).map_err(failed)?;
        group.close().map(drop).map_err(failed)
    }

    /// Writes the footer with these keys and values, and gives the sink back.
    pub fn finish(mut self, metadata: &[(&str, &str)]) -> Result<W> {
        self.end_row_group()?;
        for &(key, value) in metadata {
            self.file.append_key_value_metadata(KeyValue::new(key.to_owned(), value.to_owned()));
        }
        // `into_inner` flushes too, but garbles the reason for a failure.
        self.file.flush()?;
        self.file.into_inner().map_err(failed)
    }
}

/// A row under construction: one call for each column in order, then [`Self::finish`].
///
/// A call that does not fit its column is the caller's mistake, and panics.
#[must_use]
pub struct Row<'t, W: Write + Send> {
    table: &'t mut TableWriter<W>,
    filled: usize,
}

impl<W: Write + Send> Row<'_, W> {
    /// Fills a plain column. `None` is null, in a column of any shape.
    #[inline]
    pub fn value<'a>(self, value: impl Into<Value<'a>>) -> Self {
        let value = Some(value.into()).filter(|value| !matches!(value, Value::Null));
        self.record(value.map(|value| [value]))
    }

    /// Fills a [`Column::record`].
    #[inline]
    pub fn record<const N: usize>(self, fields: Option<[Value<'_>; N]>) -> Self {
        self.fill(|column| column.push(fields))
    }

    /// Fills a [`Column::list`].
    pub fn list<'a>(self, items: Option<impl IntoIterator<Item: Into<Value<'a>>>>) -> Self {
        self.records(items.map(|items| items.into_iter().map(|item| [item.into()])))
    }

    /// Fills a [`Column::records`].
    pub fn records<'a, const N: usize>(self, items: Option<impl IntoIterator<Item = [Value<'a>; N]>>) -> Self {
        self.fill(|column| column.push_list(items))
    }

    /// Fills a [`Column::map`]. Of a repeated key only the first is kept, since readers refuse such a map.
    pub fn map<'a>(self, pairs: impl IntoIterator<Item = (&'a str, &'a str), IntoIter: Clone>) -> Self {
        self.records(Some(distinct(pairs)))
    }

    /// Completes the row.
    pub fn finish(self) -> Result<()> {
        let Self { table, filled } = self;
        assert_eq!(filled, table.columns.len(), "a row fills every column");
        table.rows += 1;
        let memory: usize = table.columns.iter().map(ColumnBuffer::memory).sum();
        if table.rows == GROUP_ROWS || memory >= GROUP_BYTES { table.end_row_group() } else { Ok(()) }
    }

    #[inline]
    fn fill(self, fill: impl FnOnce(&mut ColumnBuffer)) -> Self {
        fill(&mut self.table.columns[self.filled]);
        Self { filled: self.filled + 1, ..self }
    }
}

/// The first pair of each key.
fn distinct<'a>(
    pairs: impl IntoIterator<Item = (&'a str, &'a str), IntoIter: Clone>,
) -> impl Iterator<Item = [Value<'a>; 2]> {
    let pairs = pairs.into_iter();
    let mut seen = pairs.clone().nth(FEW_KEYS).map(|_| HashSet::default());
    let first = pairs.clone().enumerate().filter(move |&(at, (key, _))| match &mut seen {
        Some(seen) => seen.insert(key),
        None => pairs.clone().take(at).all(|(earlier, _)| earlier != key),
    });
    first.map(|(_, (key, value))| [key.into(), value.into()])
}

fn failed(error: ParquetError) -> Error {
    match &error {
        ParquetError::External(cause) if let Some(cause) = cause.downcast_ref::<io::Error>() => cause.into(),
        _ => Error::new(ErrorKind::Io, error),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_failed_write_is_reported_in_the_words_of_the_sink() {
        #[derive(Debug)]
        struct Full;
        impl Write for Full {
            fn write(&mut self, _: &[u8]) -> io::Result<usize> {
                Err(io::Error::other(Error::input("the disk is full")))
            }

            fn flush(&mut self) -> io::Result<()> {
                Ok(())
            }
        }
        let mut table = TableWriter::new(Full, &[Column::new("id", Kind::Int64)]).unwrap();
        table.row().value(1_i64).finish().unwrap();
        assert!(table.finish(&[]).unwrap_err().to_string().ends_with("the disk is full"));
    }
}
