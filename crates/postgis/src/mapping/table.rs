//! One table of a mapping: which objects it takes, and its columns.

use std::collections::BTreeSet;

use osmtide_geometry::{Geometry, Lookup, Outcome, build, build_partial};
use osmtide_model::{Error, ObjectRef, ObjectType, Result, TagFilter};
use serde::{Deserialize, Deserializer, Serialize, de};

use super::name::{Name, quoted};
use super::srid::Srid;
use super::value::Type;

const SYSTEM_COLUMNS: [&str; 6] = ["tableoid", "xmin", "cmin", "xmax", "cmax", "ctid"];
/// A row must fit in a page even when every column is a pointer to a long text.
const MOST_COLUMNS: usize = 250;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Table {
    pub(crate) name: Name,
    #[serde(deserialize_with = "kinds")]
    geometry: BTreeSet<Kind>,
    filter: Option<Filter>,
    exclude: Option<Filter>,
    #[serde(default = "yes")]
    pub(crate) tags: bool,
    /// Once the mapping is read it is `true` or absent, so a mapping without it is stored as it always was.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    partial_lines: Option<bool>,
    #[serde(default)]
    pub(crate) columns: Vec<Column>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Kind {
    Point,
    Line,
    Polygon,
    /// Any relation, with its members in place of a geometry.
    Relation,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields, expecting = r#"a column like { name = "lanes", type = "integer" }"#)]
pub(crate) struct Column {
    pub(crate) name: Name,
    #[serde(rename = "type", default)]
    pub(crate) kind: Type,
    tag: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "Vec<String>", into = "Vec<String>")]
struct Filter(Vec<String>, TagFilter);

impl Column {
    pub(crate) fn tag(&self) -> &str {
        self.tag.as_deref().unwrap_or(self.name.as_str())
    }
}

impl Table {
    pub(crate) fn has_geometry(&self) -> bool {
        !self.geometry.contains(&Kind::Relation)
    }

    pub(crate) fn holds(&self, kind: ObjectType) -> bool {
        self.geometry.iter().any(|geometry| match geometry {
            Kind::Point => kind == ObjectType::Node,
            Kind::Line => kind == ObjectType::Way,
            Kind::Polygon => kind != ObjectType::Node,
            Kind::Relation => kind == ObjectType::Relation,
        })
    }

    /// Whether the object belongs here, if its geometry turns out right.
    #[inline]
    pub(crate) fn wants(&self, object: ObjectRef<'_>) -> bool {
        self.holds(object.id().kind)
            && (osmtide_export::is_feature(object) || !self.has_geometry())
            && self.passes_filter(object)
            && !self.excludes(object)
    }

    #[inline]
    pub(crate) fn passes_filter(&self, object: ObjectRef<'_>) -> bool {
        self.filter.as_ref().is_none_or(|filter| filter.1.matches(object))
    }

    #[inline]
    pub(crate) fn excludes(&self, object: ObjectRef<'_>) -> bool {
        self.exclude.as_ref().is_some_and(|filter| filter.1.matches(object))
    }

    pub(crate) fn has_filter(&self) -> bool {
        self.filter.is_some()
    }

    /// The likely cause, for a store in which nothing passes the filter.
    pub(crate) fn why_nothing_matches(&self) -> String {
        match &self.filter {
            Some(_) => "no object matches its `filter`: check the spelling, and the case".to_owned(),
            None => "the store has no tagged object of its `geometry`".to_owned(),
        }
    }

    pub(crate) fn has_partial_lines(&self) -> bool {
        self.partial_lines == Some(true)
    }

    /// Takes the mapping's `partial_lines`, unless it has its own.
    pub(super) fn settle_partial_lines(&mut self, by_default: bool) {
        let is_wanted = self.partial_lines.unwrap_or(by_default);
        self.partial_lines = is_wanted.then_some(true);
    }

    pub(crate) fn build(&self, object: ObjectRef<'_>, lookup: &mut impl Lookup) -> Result<Outcome> {
        if self.has_partial_lines() { build_partial(object, lookup) } else { build(object, lookup) }
    }

    pub(crate) fn takes(&self, geometry: &Geometry) -> bool {
        self.geometry.contains(match geometry {
            Geometry::Point(_) => &Kind::Point,
            Geometry::Line(_) | Geometry::Lines(_) => &Kind::Line,
            Geometry::Area(_) => &Kind::Polygon,
        })
    }

    /// Each column's name and its type as PostgreSQL spells it, in the order in which `rows` writes them.
    pub(crate) fn layout(&self, srid: Srid) -> Vec<(&str, String)> {
        let mut columns = vec![("osm_type", "character(1)"), ("osm_id", "bigint"), ("version", "bigint")];
        columns.push(("timestamp", "timestamp with time zone"));
        columns.extend(self.columns.iter().map(|column| (column.name.as_str(), column.kind.sql())));
        columns.extend(self.tags.then_some(("tags", "jsonb")));
        let geometry = |name| ("geom", format!("geometry({name},{srid})"));
        let last = match Vec::from_iter(&self.geometry)[..] {
            [Kind::Relation] => ("members", "jsonb".to_owned()),
            [Kind::Point] => geometry("Point"),
            [Kind::Line] => geometry("LineString"),
            [Kind::Polygon] => geometry("MultiPolygon"),
            _ => geometry("Geometry"),
        };
        columns.into_iter().map(|(name, kind)| (name, kind.to_owned())).chain([last]).collect()
    }

    /// Its columns as a list for SQL.
    pub(crate) fn column_list(&self) -> String {
        Vec::from_iter(self.layout(Srid::default()).iter().map(|(name, _)| quoted(name))).join(", ")
    }

    /// The same for reading. The library would look the geometry's type up with a statement that it never closes.
    pub(crate) fn select_list(&self) -> String {
        self.column_list() + if self.has_geometry() { "::bytea" } else { "" }
    }

    pub(super) fn check(&self) -> Result<()> {
        if self.geometry.is_empty() || (!self.has_geometry() && self.geometry.len() > 1) {
            return Err(Error::input("`geometry` is \"relation\", or any of \"point\", \"line\" and \"polygon\""));
        }
        if self.columns.len() > MOST_COLUMNS {
            return Err(Error::input(format_args!("it has more than {MOST_COLUMNS} columns")));
        }
        let can_match =
            |filter: &Filter| ObjectType::ALL.iter().any(|&kind| self.holds(kind) && filter.1.can_match(kind));
        if !self.filter.as_ref().is_none_or(can_match) {
            return Err(Error::input("its `filter` matches no object that has its `geometry`")
                .with_hint("a point is a node (n/), a line a way (w/), and a polygon a way or a relation (a/)"));
        }
        let mut taken = BTreeSet::from(SYSTEM_COLUMNS);
        match self.layout(Srid::default()).into_iter().find(|(name, _)| !taken.insert(name)) {
            Some((name, _)) => Err(Error::input(format_args!("the column name {name:?} is taken"))
                .with_hint("give the column another `name`, and its key as `tag`")),
            None => Ok(()),
        }
    }
}

fn yes() -> bool {
    true
}

/// One kind, or a list of them.
fn kinds<'de, D: Deserializer<'de>>(source: D) -> Result<BTreeSet<Kind>, D::Error> {
    let value = serde_json::Value::deserialize(source)?;
    serde_json::from_value(if value.is_array() { value } else { [value].into() }).map_err(de::Error::custom)
}

impl TryFrom<Vec<String>> for Filter {
    type Error = Error;

    fn try_from(expressions: Vec<String>) -> Result<Self> {
        TagFilter::new(&expressions).map(|filter| Self(expressions, filter))
    }
}

impl From<Filter> for Vec<String> {
    fn from(filter: Filter) -> Self {
        filter.0
    }
}
