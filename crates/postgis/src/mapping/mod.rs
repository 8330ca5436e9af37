//! The mapping: which tables there are, and what goes into each.

mod name;
mod table;
mod value;

use std::fmt;
use std::path::Path;
use std::str::FromStr;

use osmtide_formats::text_file;
use osmtide_model::{Error, Result};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

pub use self::name::Name;
pub(crate) use self::name::quoted;
pub(crate) use self::table::Table;
pub(crate) use self::value::{Type, Value};
use crate::state;

const FORMAT: u32 = 1;

/// The tables of one schema. It is kept in the database too, so that a sync with another is noticed.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Mapping {
    #[serde(default = "first_format")]
    format: u32,
    #[serde(default)]
    pub(crate) srid: Srid,
    /// Sorted by name.
    #[serde(rename = "table")]
    pub(crate) tables: Vec<Table>,
}

/// What can be read of a mapping of any format.
#[derive(Deserialize)]
struct Versioned {
    #[serde(default = "first_format")]
    format: u32,
}

fn first_format() -> u32 {
    1
}

impl Mapping {
    /// The mapping in `file`, or else the default one. `srid` overrides the mapping's own.
    pub fn load(file: Option<&Path>, srid: Option<Srid>) -> Result<Self> {
        let mut mapping = match file {
            Some(file) => Self::parse(&text_file::read(file, 1)?).map_err(|error| error.at(file.display()))?,
            None => Self::parse(include_str!("default.toml"))?,
        };
        mapping.srid = srid.unwrap_or(mapping.srid);
        Ok(mapping)
    }

    fn parse(text: &str) -> Result<Self> {
        let Versioned { format } = from_toml(text)?;
        osmtide_formats::check_format("the mapping", format, FORMAT)?;
        let mut mapping: Self = from_toml(text)?;
        if mapping.tables.is_empty() {
            return Err(Error::input("the mapping has no table").with_hint("start each with the line [[table]]"));
        }
        mapping.tables.sort_by(|a, b| a.name.cmp(&b.name));
        for (index, table) in mapping.tables.iter().enumerate() {
            if table.name.as_str() == state::TABLE || (index > 0 && mapping.tables[index - 1].name == table.name) {
                return Err(Error::input(format_args!("the table name {} is taken", table.name)));
            }
            table.check().map_err(|error| error.at(format_args!("table {}", table.name)))?;
        }
        Ok(mapping)
    }
}

fn from_toml<T: DeserializeOwned>(text: &str) -> Result<T> {
    toml::from_str(text).map_err(|error| {
        let line = text_file::line_at(text, error.span().map_or(0, |span| span.start));
        Error::input(error.message()).at(format_args!("line {line}"))
    })
}

/// The coordinate system of the geometries.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "u32", into = "u32")]
pub enum Srid {
    /// Longitude and latitude.
    #[default]
    Degrees = 4326,
    /// Web Mercator.
    Mercator = 3857,
}

impl TryFrom<u32> for Srid {
    type Error = Error;

    fn try_from(code: u32) -> Result<Self> {
        let known = [Self::Degrees, Self::Mercator].into_iter().find(|srid| *srid as u32 == code);
        known.ok_or_else(|| Error::usage("the SRID is 4326 or 3857"))
    }
}

impl From<Srid> for u32 {
    fn from(srid: Srid) -> Self {
        srid as Self
    }
}

impl FromStr for Srid {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        text.to_ascii_uppercase().trim_start_matches("EPSG:").parse().unwrap_or(0).try_into()
    }
}

impl fmt::Display for Srid {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        u32::from(*self).fmt(f)
    }
}
