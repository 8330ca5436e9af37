//! The mapping: which tables there are, and what goes into each.

mod column;
mod name;
mod srid;
mod table;

use std::path::Path;

use osmtide_formats::text_file;
pub(crate) use osmtide_model::TagValue as Value;
use osmtide_model::spelling::explain_unknown;
use osmtide_model::{Error, Result};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

pub(crate) use self::column::Index;
pub use self::name::Name;
pub(crate) use self::name::quoted;
pub use self::srid::Srid;
pub(crate) use self::table::{Table, Tags};

/// The table that holds the position, whose name no other can have.
pub(crate) const STATE_TABLE: &str = "state";
const FORMAT: u32 = 1;
const DEFAULT: &str = include_str!("default.toml");

/// The tables of one schema. It is kept in the database too, so that a sync with another is noticed.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Mapping {
    #[serde(default = "first_format")]
    format: u32,
    #[serde(default)]
    pub(crate) srid: Srid,
    /// The default of the tables, which hold it once the mapping is read.
    #[serde(default, skip_serializing)]
    partial_lines: bool,
    /// Sorted by name.
    #[serde(rename = "table")]
    pub(crate) tables: Vec<Table>,
}

/// What can be read of a mapping of any format.
#[derive(Deserialize)]
struct MappingFormat {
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
            None => Self::parse(DEFAULT)?,
        };
        mapping.srid = srid.unwrap_or(mapping.srid);
        Ok(mapping)
    }

    pub(crate) fn has_default_tables(&self) -> bool {
        Self::parse(DEFAULT).is_ok_and(|default| default.tables == self.tables)
    }

    fn parse(text: &str) -> Result<Self> {
        let MappingFormat { format } = from_toml(text)?;
        osmtide_formats::check_format("the mapping", format, FORMAT)?;
        let mut mapping: Self = from_toml(text)?;
        if mapping.tables.is_empty() {
            return Err(Error::input("the mapping has no table").with_hint("start each with the line [[table]]"));
        }
        let partial_lines = std::mem::take(&mut mapping.partial_lines);
        mapping.tables.iter_mut().for_each(|table| table.settle(partial_lines));
        mapping.tables.sort_by(|a, b| a.name.cmp(&b.name));
        for (index, table) in mapping.tables.iter().enumerate() {
            if table.name.as_str() == STATE_TABLE || (index > 0 && mapping.tables[index - 1].name == table.name) {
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
        explain_unknown(error.message()).at(format_args!("line {line}"))
    })
}
