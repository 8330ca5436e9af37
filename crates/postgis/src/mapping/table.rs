//! One table of a mapping: which objects it takes, and its columns.

use std::collections::BTreeSet;

use osmtide_geometry::{
    Geometry, LineRelation, Lookup, Outcome, build, build_lines, build_partial, build_partial_lines,
};
use osmtide_model::{Error, ObjectRef, ObjectType, Result, TagFilter};
use serde::{Deserialize, Deserializer, Serialize, de};

use super::column::{Column, Index};
use super::name::{Name, quoted};
use super::srid::Srid;

const SYSTEM_COLUMNS: [&str; 6] = ["tableoid", "xmin", "cmin", "xmax", "cmax", "ctid"];
const MEMBER_COLUMNS: [(&str, &str); 4] =
    [("position", "bigint"), ("member_type", "character(1)"), ("member_id", "bigint"), ("role", "text")];
/// A row must fit in a page even when every column is a pointer to a long text.
const MOST_COLUMNS: usize = 250;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Table {
    pub(crate) name: Name,
    #[serde(deserialize_with = "kinds")]
    geometry: BTreeSet<Kind>,
    filter: Option<Filter>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    filter_all: Vec<Expression>,
    exclude: Option<Filter>,
    tags: Option<Tags>,
    /// Once the mapping is read it is `true` or absent, so a mapping without it is stored as it always was.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    partial_lines: Option<bool>,
    #[serde(default)]
    pub(crate) columns: Vec<Column>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) indexes: Vec<Index>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Kind {
    Point,
    Line,
    /// The lines of a route or a boundary.
    Multiline,
    Polygon,
    /// Any relation, with its members in place of a geometry.
    Relation,
    /// Any relation, with a row for each member.
    Member,
}

/// The column that holds all tags. In a mapping it is `true`, `false`, `"jsonb"` or `"hstore"`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "serde_json::Value", into = "serde_json::Value")]
pub(crate) enum Tags {
    None,
    Jsonb,
    Hstore,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "Vec<String>", into = "Vec<String>")]
struct Filter(Vec<String>, TagFilter);

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
struct Expression(String, TagFilter);

impl Table {
    pub(crate) fn has_geometry(&self) -> bool {
        !self.geometry.contains(&Kind::Relation) && !self.lists_members()
    }

    pub(crate) fn lists_members(&self) -> bool {
        self.geometry.contains(&Kind::Member)
    }

    pub(crate) fn holds(&self, kind: ObjectType) -> bool {
        self.geometry.iter().any(|geometry| match geometry {
            Kind::Point => kind == ObjectType::Node,
            Kind::Line => kind == ObjectType::Way,
            Kind::Polygon => kind != ObjectType::Node,
            Kind::Multiline | Kind::Relation | Kind::Member => kind == ObjectType::Relation,
        })
    }

    /// Whether the object belongs here, if its geometry turns out right.
    #[inline]
    pub(crate) fn wants(&self, object: ObjectRef<'_>) -> bool {
        self.holds(object.id().kind)
            && (self.takes_shape_of(object) || !self.has_geometry() || self.takes_lines_of(object))
            && self.passes_filter(object)
            && !self.excludes(object)
    }

    #[inline]
    pub(crate) fn passes_filter(&self, object: ObjectRef<'_>) -> bool {
        self.filters().all(|filter| filter.matches(object))
    }

    /// An object must match each of these.
    fn filters(&self) -> impl Iterator<Item = &TagFilter> {
        self.filter.iter().map(|filter| &filter.1).chain(self.filter_all.iter().map(|expression| &expression.1))
    }

    #[inline]
    pub(crate) fn excludes(&self, object: ObjectRef<'_>) -> bool {
        self.exclude.as_ref().is_some_and(|filter| filter.1.matches(object))
    }

    pub(crate) fn has_filter(&self) -> bool {
        self.filters().next().is_some()
    }

    /// The likely cause, for a store in which nothing passes the filter.
    pub(crate) fn why_nothing_matches(&self) -> String {
        match self.filters().next() {
            Some(_) => "no object matches its `filter`: check the spelling, and the case".to_owned(),
            None => "the store has no tagged object of its `geometry`".to_owned(),
        }
    }

    pub(crate) fn has_partial_lines(&self) -> bool {
        self.partial_lines == Some(true)
    }

    /// Fills in the defaults. It takes the mapping's `partial_lines`, unless it has its own.
    pub(super) fn settle(&mut self, partial_lines: bool) {
        let is_wanted = self.partial_lines.unwrap_or(partial_lines);
        self.partial_lines = is_wanted.then_some(true);
        self.tags = Some(self.tags());
    }

    pub(crate) fn tags(&self) -> Tags {
        self.tags.unwrap_or(if self.lists_members() { Tags::None } else { Tags::Jsonb })
    }

    /// Whether it would hold the object as lines, if it does not as an area.
    pub(crate) fn takes_lines_of(&self, object: ObjectRef<'_>) -> bool {
        self.geometry.contains(&Kind::Multiline) && LineRelation::of(object).is_some()
    }

    /// Whether it would hold the object with the geometry that its tags call for.
    pub(crate) fn takes_shape_of(&self, object: ObjectRef<'_>) -> bool {
        let is_relation = object.id().kind == ObjectType::Relation;
        osmtide_export::is_feature(object) && (!is_relation || self.geometry.contains(&Kind::Polygon))
    }

    pub(crate) fn build(&self, object: ObjectRef<'_>, lookup: &mut impl Lookup) -> Result<Outcome> {
        if self.has_partial_lines() { build_partial(object, lookup) } else { build(object, lookup) }
    }

    pub(crate) fn build_lines(&self, object: ObjectRef<'_>, lookup: &mut impl Lookup) -> Result<Outcome> {
        if self.has_partial_lines() { build_partial_lines(object, lookup) } else { build_lines(object, lookup) }
    }

    pub(crate) fn takes(&self, geometry: &Geometry) -> bool {
        self.geometry.contains(match geometry {
            Geometry::Point(_) => &Kind::Point,
            Geometry::Line(_) => &Kind::Line,
            Geometry::Lines(_) => &Kind::Multiline,
            Geometry::Area(_) => &Kind::Polygon,
        })
    }

    /// Each column's name and its type as PostgreSQL spells it, in the order in which `rows` writes them.
    pub(crate) fn layout(&self, srid: Srid) -> Vec<(&str, String)> {
        let mut columns = vec![("osm_type", "character(1)"), ("osm_id", "bigint"), ("version", "bigint")];
        columns.push(("timestamp", "timestamp with time zone"));
        columns.extend(self.columns.iter().map(|column| (column.name.as_str(), column.sql())));
        match self.tags() {
            Tags::None => {}
            Tags::Jsonb => columns.push(("tags", "jsonb")),
            Tags::Hstore => columns.push(("tags", "hstore")),
        }
        let mut geometry = None;
        match Vec::from_iter(&self.geometry)[..] {
            [Kind::Relation] => columns.push(("members", "jsonb")),
            [Kind::Member] => columns.extend(MEMBER_COLUMNS),
            [Kind::Point] => geometry = Some("Point"),
            [Kind::Line] => geometry = Some("LineString"),
            [Kind::Multiline] => geometry = Some("MultiLineString"),
            [Kind::Polygon] => geometry = Some("MultiPolygon"),
            _ => geometry = Some("Geometry"),
        }
        let geometry = geometry.map(|name| ("geom", format!("geometry({name},{srid})")));
        columns.into_iter().map(|(name, kind)| (name, kind.to_owned())).chain(geometry).collect()
    }

    /// Whether it is the `old` table with all of its columns, and perhaps more.
    pub(crate) fn extends(&self, old: &Self, srid: Srid) -> bool {
        let layout = self.layout(srid);
        self.name == old.name && old.layout(srid).iter().all(|column| layout.contains(column))
    }

    /// Its columns as a list for SQL.
    pub(crate) fn column_list(&self) -> String {
        Vec::from_iter(self.layout(Srid::default()).iter().map(|(name, _)| quoted(name))).join(", ")
    }

    pub(super) fn check(&self) -> Result<()> {
        if self.geometry.is_empty() || (!self.has_geometry() && self.geometry.len() > 1) {
            let choices = r#""relation", "member", or any of "point", "line", "multiline" and "polygon""#;
            return Err(Error::input(format_args!("`geometry` is {choices}")));
        }
        if self.columns.len() > MOST_COLUMNS {
            return Err(Error::input(format_args!("it has more than {MOST_COLUMNS} columns")));
        }
        self.columns.iter().try_for_each(|column| column.check(self.has_geometry()))?;
        self.indexes.iter().try_for_each(|index| self.check_index(index))?;
        let can_match = |kind| self.holds(kind) && self.filters().all(|filter| filter.can_match(kind));
        if !ObjectType::ALL.into_iter().any(can_match) {
            return Err(Error::input("its `filter` matches no object that has its `geometry`")
                .with_hint("a point is a node (n/), a line a way (w/), a multiline a relation (r/), and a polygon a way or a relation (a/)"));
        }
        let mut taken = BTreeSet::from(SYSTEM_COLUMNS);
        match self.layout(Srid::default()).into_iter().find(|(name, _)| !taken.insert(name)) {
            Some((name, _)) => Err(Error::input(format_args!("the column name {name:?} is taken"))
                .with_hint("give the column another `name`, and its key as `tag`")),
            None => Ok(()),
        }
    }

    fn check_index(&self, index: &Index) -> Result<()> {
        let layout = self.layout(Srid::default());
        match index.columns.iter().find(|name| layout.iter().all(|(own, _)| *own != name.as_str())) {
            Some(name) => Err(Error::input(format_args!("an index names the column {name}, which the table lacks"))),
            None if index.columns.is_empty() => Err(Error::input("an index has no `columns`")),
            None => Ok(()),
        }
    }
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

impl TryFrom<String> for Expression {
    type Error = Error;

    fn try_from(text: String) -> Result<Self> {
        TagFilter::new([&text]).map(|filter| Self(text, filter))
    }
}

impl From<Expression> for String {
    fn from(expression: Expression) -> Self {
        expression.0
    }
}

impl TryFrom<serde_json::Value> for Tags {
    type Error = &'static str;

    fn try_from(value: serde_json::Value) -> Result<Self, Self::Error> {
        match (value.as_bool(), value.as_str()) {
            (Some(false), _) => Ok(Self::None),
            (Some(true), _) | (_, Some("jsonb")) => Ok(Self::Jsonb),
            (_, Some("hstore")) => Ok(Self::Hstore),
            _ => Err(r#"`tags` is true, false, "jsonb" or "hstore""#),
        }
    }
}

impl From<Tags> for serde_json::Value {
    fn from(tags: Tags) -> Self {
        match tags {
            Tags::None => false.into(),
            Tags::Jsonb => true.into(),
            Tags::Hstore => "hstore".into(),
        }
    }
}
