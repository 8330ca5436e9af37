//! A row for each version of a history, as Parquet or CSV. Missing metadata is null.

mod csv;
mod parquet;

use std::path::Path;
use std::str::FromStr;

use osmtide_formats::Sink;
use osmtide_formats::parquet::{Column, Kind};
use osmtide_model::{Error, Result};

pub use self::csv::guarded;
use crate::Versions;

/// How the table is stored.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TableFormat {
    /// With types, maps and lists.
    Parquet,
    /// With JSON for maps and lists.
    Csv,
}

impl FromStr for TableFormat {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        match text.to_ascii_lowercase().as_str() {
            "parquet" => Ok(Self::Parquet),
            "csv" => Ok(Self::Csv),
            _ => Err(Error::usage(format_args!("{text:?} is neither parquet nor csv"))),
        }
    }
}

impl TableFormat {
    /// The format that the output's name stands for.
    pub fn of_path(path: Option<&Path>) -> Result<Self> {
        path.and_then(|path| path.extension()?.to_str()?.parse().ok()).ok_or_else(|| {
            Error::usage("cannot tell the table's format")
                .with_hint("give -o FILE.parquet or -o FILE.csv, or name the format with -f")
        })
    }

    /// Writes the table of `history`, and finishes the sink.
    pub fn write(self, history: impl Iterator<Item = Result<Versions>>, mut sink: Sink) -> Result<()> {
        match self {
            Self::Parquet => parquet::write(history, &mut sink)?,
            Self::Csv => csv::write(history, &mut sink)?,
        }
        sink.finish()
    }
}

fn columns() -> [Column; 14] {
    [
        Column::new("type", Kind::Text),
        Column::new("id", Kind::Int64),
        Column::new("version", Kind::Int64),
        Column::new("visible", Kind::Bool),
        Column::new("timestamp", Kind::Timestamp),
        Column::new("valid_to", Kind::Timestamp),
        Column::new("changeset", Kind::Int64),
        Column::new("uid", Kind::Int64),
        Column::new("user", Kind::Text),
        Column::map("tags"),
        Column::new("lon", Kind::Float64),
        Column::new("lat", Kind::Float64),
        Column::list("nodes", Kind::Int64),
        Column::records("members", &[("type", Kind::Text), ("id", Kind::Int64), ("role", Kind::Text)]),
    ]
}
