//! The table's data files: from rows to bytes, and back.

use std::fs;
use std::path::{Path, PathBuf};

use osmtide_export::GeoColumns;
use osmtide_formats::parquet::{Cells, Column, Kind, TableWriter, Value, read_packed};
use osmtide_model::{Error, ErrorKind, Result, Timestamp};
use serde::{Deserialize, Serialize};

use crate::rows::Row;
use crate::{Table, TableContent};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct DataFile {
    pub name: String,
    pub hash: String,
    pub bytes: u64,
    pub rows: u64,
    /// The rows without a geometry.
    pub shapeless: u64,
    pub written: Timestamp,
    /// The place of its first row. It has all rows from there up to the next file's.
    pub start: u64,
    /// West, south, east and north.
    pub extent: Option<[f64; 4]>,
    /// For edits, the first and the last `valid_from`.
    pub times: Option<[Timestamp; 2]>,
}

/// A file that has no name yet.
pub(crate) struct Encoded {
    pub file: DataFile,
    pub bytes: Vec<u8>,
}

/// What the threads need to read and write a table's files.
pub(crate) struct Codec {
    pub folder: PathBuf,
    pub table: Table,
    pub columns: Vec<Column>,
    pub file_bytes: u64,
}

pub(crate) fn hash_of(bytes: &[u8]) -> String {
    blake3::hash(bytes).to_hex()[..32].to_owned()
}

impl Codec {
    pub fn new(folder: &Path, content: &TableContent, file_bytes: u64) -> Self {
        Self { folder: folder.to_owned(), table: content.table, columns: content.columns(), file_bytes }
    }

    /// The bytes of packed rows that mostly make a file a little over half full, which leaves it room to grow.
    pub fn row_bytes_per_file(&self) -> usize {
        self.file_bytes as usize * 3 / 2
    }

    /// A file that is gone or has changed is damage.
    pub fn read(&self, file: &DataFile) -> Result<Vec<Row>> {
        let path = self.folder.join(&file.name);
        let bytes = osmtide_formats::if_present(fs::read(&path), "read", &path)?;
        let Some(bytes) = bytes.filter(|bytes| hash_of(bytes) == file.hash) else {
            let remedy = if self.table == Table::Edits { "restore it" } else { "run `osmtide delta --rebuild`" };
            return Err(Error::new(ErrorKind::Damage, format_args!("{} is missing or damaged", path.display()))
                .with_hint(remedy));
        };
        let mut rows = Vec::with_capacity(file.rows as usize);
        let read = read_packed(bytes, &self.columns, |row| {
            rows.push(Row::of(row.to_vec(), &self.columns));
            Ok(())
        });
        read.map(|()| rows).map_err(|error| error.at(path.display()))
    }

    /// As few files as hold the rows, which are sorted by place if they are features. One place is never split.
    pub fn encode(&self, rows: &[Row]) -> Result<Vec<Encoded>> {
        if rows.is_empty() {
            return Ok(Vec::new());
        }
        let whole = self.encode_one(rows)?;
        let middle = match self.table {
            Table::Features => {
                let place = rows[rows.len() / 2].place;
                let sides =
                    [rows.partition_point(|row| row.place < place), rows.partition_point(|row| row.place <= place)];
                sides.into_iter().find(|&side| side > 0).unwrap_or_default()
            }
            Table::Edits => rows.len() / 2,
        };
        if whole.file.bytes <= self.file_bytes || middle == 0 || middle == rows.len() {
            return Ok(vec![whole]);
        }
        let (first, second) = rows.split_at(middle);
        Ok(self.encode(first)?.into_iter().chain(self.encode(second)?).collect())
    }

    fn encode_one(&self, rows: &[Row]) -> Result<Encoded> {
        let mut order = Vec::from_iter(rows);
        // Ids, tags and coordinates are all smaller in this order, and a reader takes a file whole anyway.
        if self.table == Table::Features {
            order.sort_unstable_by_key(|row| row.id);
        }
        let mut table = TableWriter::new(Vec::new(), &self.columns)?;
        let mut geo = GeoColumns::default();
        for row in order {
            geo.add_packed(&self.columns, &row.bytes);
            table.push_packed(&row.bytes)?;
        }
        let bytes = table.finish(&[("geo", &geo.metadata())])?;
        let times = || rows.iter().filter_map(|row| self.valid_from(row));
        let file = DataFile {
            name: String::new(),
            hash: hash_of(&bytes),
            bytes: bytes.len() as u64,
            rows: rows.len() as u64,
            shapeless: rows.len() as u64 - geo.count,
            written: std::time::SystemTime::now().into(),
            start: rows[0].place,
            extent: geo.extent,
            times: (self.table == Table::Edits).then(|| Some([times().min()?, times().max()?])).flatten(),
        };
        Ok(Encoded { file, bytes })
    }

    fn valid_from(&self, row: &Row) -> Option<Timestamp> {
        let mut cells = Cells::of(&row.bytes);
        self.columns.iter().take_while(|column| column.name() != "valid_from").for_each(|column| cells.skip(column));
        let [Value::Int64(microseconds)] = cells.record([Kind::Microseconds])? else { return None };
        Timestamp::from_seconds(microseconds / 1_000_000)
    }
}
