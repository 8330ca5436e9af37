//! What a table holds. It is kept with the table, so that a sync with other options is noticed.

use std::collections::BTreeSet;
use std::str::FromStr;

use osmtide_edits::table::Layout;
use osmtide_export::{ChangeFilter, GeoColumns};
use osmtide_formats::parquet::{Column, Kind};
use osmtide_geometry::Region;
use osmtide_model::{Bounds, Coordinate, Error, Location, Result, TagFilter, TagType};
use serde::de::IntoDeserializer;
use serde::{Deserialize, Serialize};

/// What Delta allows in no column's name.
const FORBIDDEN: &str = " ,;{}()\n\t=";

/// What the rows are.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Table {
    /// Those of `export`.
    Features,
    /// Those of `edits`.
    Edits,
}

impl FromStr for Table {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        by_name(text).ok_or_else(|| Error::usage("the tables are features and edits"))
    }
}

fn by_name<'a, T: Deserialize<'a>>(name: &'a str) -> Option<T> {
    T::deserialize(IntoDeserializer::<serde::de::value::Error>::into_deserializer(name)).ok()
}

/// A tag in a column of its own, written as `NAME[=KEY][:TYPE]`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct TagColumn {
    name: String,
    pub(crate) key: String,
    #[serde(rename = "type")]
    pub(crate) kind: TagType,
}

impl FromStr for TagColumn {
    type Err = Error;

    /// Keys have colons too, so only the name of a type is taken for one.
    fn from_str(text: &str) -> Result<Self> {
        let typed = text.rsplit_once(':').and_then(|(rest, kind)| Some((rest, by_name(kind)?)));
        let (rest, kind) = typed.unwrap_or((text, TagType::Text));
        let (name, key) = rest.split_once('=').unwrap_or((rest, rest));
        if name.is_empty() || key.is_empty() || name.contains(|character| FORBIDDEN.contains(character)) {
            return Err(Error::usage("write NAME[=KEY][:TYPE], with no blank and none of ,;{}() in the name"));
        }
        if name.contains(':') {
            let types = "text, integer, boolean, number, speed, length and weight";
            return Err(Error::usage(format_args!("the types are {types}; for a key with a colon, write NAME={name}")));
        }
        Ok(Self { name: name.to_owned(), key: key.to_owned(), kind })
    }
}

/// Which rows and columns a table has.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct TableContent {
    pub(crate) table: Table,
    filter: BTreeSet<String>,
    region: Option<TableRegion>,
    pub(crate) metadata: bool,
    pub(crate) columns: Vec<TagColumn>,
}

type Ring = Vec<[i32; 2]>;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
enum TableRegion {
    Box(String),
    Features(Vec<Vec<Vec<Ring>>>),
}

impl TableContent {
    /// Refuses a column whose name is taken.
    pub fn new(
        table: Table,
        filter: &[String],
        region: Option<&Region>,
        metadata: bool,
        columns: &[TagColumn],
    ) -> Result<Self> {
        let filter = filter.iter().cloned().collect();
        let region = region.map(TableRegion::of);
        let metadata = metadata && table == Table::Features;
        let content = Self { table, filter, region, metadata, columns: columns.to_vec() };
        let mut names = BTreeSet::new();
        match content.columns().iter().find(|column| !names.insert(column.name().to_lowercase())) {
            Some(column) => Err(Error::usage(format_args!("the column name {:?} is taken", column.name()))
                .with_hint("write another name before the key, as in NAME=KEY")),
            None => Ok(content),
        }
    }

    pub(crate) fn filter(&self) -> Result<ChangeFilter> {
        let tags = (!self.filter.is_empty()).then(|| TagFilter::new(&self.filter)).transpose()?;
        Ok(ChangeFilter { tags, region: self.region.as_ref().map(TableRegion::region).transpose()? })
    }

    /// The first two are the object's type and id, and the last two its geometry and box.
    pub(crate) fn columns(&self) -> Vec<Column> {
        if self.table == Table::Edits {
            return Layout::Appended.columns();
        }
        let mut columns = vec![Column::new("osm_type", Kind::Text), Column::new("osm_id", Kind::Int64)];
        if self.metadata {
            columns.extend(["version", "changeset", "uid"].map(|name| Column::new(name, Kind::Int64)));
            columns.extend([Column::new("timestamp", Kind::Microseconds), Column::new("user", Kind::Text)]);
        }
        columns.extend(self.columns.iter().map(|column| {
            let kind = match column.kind {
                TagType::Text => Kind::Text,
                TagType::Integer => Kind::Int64,
                TagType::Boolean => Kind::Bool,
                TagType::Number | TagType::Speed | TagType::Length | TagType::Weight => Kind::Float64,
            };
            Column::new(&column.name, kind)
        }));
        columns.push(Column::map("tags"));
        columns.extend(GeoColumns::columns());
        columns
    }

    /// The option in which another differs from this.
    pub(crate) fn difference(&self, other: &Self) -> Option<&'static str> {
        let differences = [
            (self.table != other.table, "--table"),
            (self.filter != other.filter, "--filter"),
            (self.region != other.region, "region"),
            (self.metadata != other.metadata, "--metadata"),
            (self.columns != other.columns, "--column"),
        ];
        differences.into_iter().find(|(differs, _)| *differs).map(|(_, option)| option)
    }
}

impl TableRegion {
    fn of(region: &Region) -> Self {
        if region.is_box() {
            let Bounds { min, max } = region.bounds();
            return Self::Box([min.x, min.y, max.x, max.y].map(|units| Coordinate(units).to_string()).join(","));
        }
        Self::Features(map_points(region.features(), |point: &Location| [point.x, point.y]))
    }

    fn region(&self) -> Result<Region> {
        match self {
            Self::Box(text) => text.parse(),
            Self::Features(features) => Region::from_features(map_points(features, |&[x, y]| Location { x, y })),
        }
    }
}

type Polygons<T> = Vec<Vec<Vec<T>>>;

fn map_points<A, B>(features: &[Polygons<A>], map: impl Fn(&A) -> B) -> Vec<Polygons<B>> {
    let polygon = |rings: &Vec<Vec<A>>| rings.iter().map(|ring| ring.iter().map(&map).collect()).collect();
    features.iter().map(|polygons| polygons.iter().map(polygon).collect()).collect()
}
