//! Edits as a table: GeoParquet, JSON Lines or CSV.

mod parquet;
mod text;

use std::io::{BufWriter, IntoInnerError, Write};
use std::panic::resume_unwind;
use std::path::Path;
use std::str::FromStr;
use std::sync::mpsc::sync_channel;
use std::thread;

use osmtide_export::GeoColumns;
use osmtide_formats::Sink;
use osmtide_formats::parquet::{Column, TableWriter};
use osmtide_model::{Error, Result};
use rayon::prelude::*;

pub use self::parquet::Layout;
pub use self::text::JsonRow;
use crate::Edit;

/// The edits that one thread encodes at a time.
const EDITS_AT_ONCE: usize = 256;

/// How the table is stored.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    /// GeoParquet.
    Parquet,
    /// An object on each line, with GeoJSON for the geometry.
    JsonLines,
    /// With JSON for the tags, and hexadecimal WKB for the geometry.
    Csv,
}

impl FromStr for Format {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        match text.to_ascii_lowercase().as_str() {
            "parquet" | "geoparquet" => Ok(Self::Parquet),
            "jsonl" | "ndjson" => Ok(Self::JsonLines),
            "csv" => Ok(Self::Csv),
            _ => Err(Error::usage(format_args!("{text:?} is not parquet, jsonl or csv"))),
        }
    }
}

impl Format {
    /// The format that the output's name stands for. Standard output gets JSON Lines.
    pub fn of_path(path: Option<&Path>) -> Result<Self> {
        let Some(path) = path else { return Ok(Self::JsonLines) };
        path.extension().and_then(|ending| ending.to_str()?.parse().ok()).ok_or_else(|| {
            Error::usage(format_args!("cannot tell the format of {}", path.display()))
                .with_hint("end its name in .parquet, .jsonl or .csv, or name the format with -f")
        })
    }
}

/// Writes edits as they come.
pub struct EditWriter(Encoder);

enum Encoder {
    Parquet { table: Box<TableWriter<BufWriter<Sink>>>, columns: Vec<Column>, geo: GeoColumns },
    Text { sink: Box<Sink>, encode: fn(&[Edit]) -> Result<Vec<u8>> },
}

impl EditWriter {
    /// Starts a table.
    pub fn new(mut sink: Sink, format: Format) -> Result<Self> {
        Ok(Self(match format {
            Format::Parquet => {
                let columns = Layout::Whole.columns();
                let table = Box::new(TableWriter::new(BufWriter::new(sink), &columns)?);
                Encoder::Parquet { table, columns, geo: GeoColumns::default() }
            }
            Format::JsonLines => Encoder::Text { sink: Box::new(sink), encode: text::json_lines },
            Format::Csv => {
                sink.write_all(text::csv_heading().as_bytes())?;
                Encoder::Text { sink: Box::new(sink), encode: text::csv_lines }
            }
        }))
    }

    /// Adds their rows.
    fn write(&mut self, edits: &[Edit]) -> Result<()> {
        match &mut self.0 {
            Encoder::Parquet { table, columns, geo } => Layout::Whole.rows(edits).iter().try_for_each(|row| {
                geo.add_packed(columns, row);
                table.push_packed(row)
            }),
            Encoder::Text { sink, encode } => {
                let pieces: Vec<_> = edits.par_chunks(EDITS_AT_ONCE).map(*encode).collect::<Result<_>>()?;
                Ok(pieces.iter().try_for_each(|piece| sink.write_all(piece))?)
            }
        }
    }

    /// Writes all that `find` gives, on another thread, and completes the table. Gives the number of rows.
    pub fn write_all(
        mut self,
        find: impl FnOnce(&mut dyn FnMut(Vec<Edit>) -> Result<()>) -> Result<()>,
    ) -> Result<usize> {
        let (sender, receiver) = sync_channel::<Vec<Edit>>(0);
        let (found, written) = thread::scope(|scope| {
            let writing = scope.spawn(|| {
                receiver.into_iter().try_fold(0, |rows, edits| self.write(&edits).map(|()| rows + edits.len()))
            });
            let found = find(&mut move |edits| sender.send(edits).map_err(|_| Error::input("the table has ended")));
            (found, writing.join().unwrap_or_else(|panic| resume_unwind(panic)))
        });
        // A failure of the writer is the cause of the other.
        let rows = written?;
        found?;
        self.finish().map(|()| rows)
    }

    /// Completes the table.
    fn finish(self) -> Result<()> {
        match self.0 {
            Encoder::Parquet { table, geo, .. } => {
                let sink = table.finish(&[("geo", &geo.metadata()), ("osmtide.format", "edits 1")])?;
                sink.into_inner().map_err(IntoInnerError::into_error)?.finish()
            }
            Encoder::Text { sink, .. } => sink.finish(),
        }
    }
}
