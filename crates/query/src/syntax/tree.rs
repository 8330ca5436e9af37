//! What a query is made of.

use std::fmt;
use std::ops::RangeInclusive;
use std::sync::Arc;
use std::time::Duration;

use osmtide_model::{Bounds, Error, Location, ObjectType, Timestamp};

use super::RegexPattern;
use crate::set::Class;

/// A line and a column of the text, both from 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct TextOffset {
    pub line: u32,
    pub column: u32,
}

impl TextOffset {
    pub const START: Self = Self { line: 1, column: 1 };

    pub fn error(self, message: impl fmt::Display) -> Error {
        Error::usage(format_args!("{self}: {message}"))
    }
}

impl fmt::Display for TextOffset {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "line {}, column {}", self.line, self.column)
    }
}

#[derive(Debug)]
pub struct Script {
    pub settings: Settings,
    pub statements: Vec<Statement>,
    pub set_count: usize,
    /// Such a query's header and counts have a field for areas.
    pub uses_areas: bool,
    pub first_use_of_users: Option<TextOffset>,
}

#[derive(Debug, Default)]
pub struct Settings {
    pub format: Format,
    pub names_format: bool,
    pub timeout: Option<Duration>,
    pub maxsize: Option<usize>,
    pub bbox: Option<BoundingBox>,
    pub date: Option<Timestamp>,
    pub comparison: Option<Comparison>,
}

/// `diff` or `adiff`.
#[derive(Clone, Copy, Debug)]
pub struct Comparison {
    pub period: TimeRange,
    pub is_augmented: bool,
}

#[derive(Clone, Copy, Debug)]
pub struct TimeRange {
    pub from: Timestamp,
    pub to: Option<Timestamp>,
}

#[derive(Debug, Default)]
pub enum Format {
    #[default]
    Xml,
    Json,
    Csv(Table),
}

#[derive(Debug)]
pub struct Table {
    pub columns: Vec<Column>,
    pub has_header: bool,
    pub separator: String,
}

#[derive(Debug)]
pub enum Column {
    Tag(String),
    /// One of [`Column::SPECIAL`].
    Special(&'static str),
}

impl Column {
    #[rustfmt::skip]
    pub const SPECIAL: [&'static str; 15] = [
        "id", "type", "otype", "lat", "lon", "version", "timestamp", "changeset", "uid", "user",
        "count", "count:nodes", "count:ways", "count:relations", "count:areas",
    ];
}

/// A box that crosses the antimeridian if its west is beyond its east.
#[derive(Clone, Copy, Debug)]
pub struct BoundingBox {
    pub south_west: Location,
    pub north_east: Location,
}

impl BoundingBox {
    /// Its one or two parts.
    pub fn parts(self) -> Vec<Bounds> {
        let Self { south_west: min, north_east: max } = self;
        if min.x <= max.x {
            return vec![Bounds { min, max }];
        }
        let western = Bounds { min, max: Location { x: Bounds::WORLD.max.x, ..max } };
        let eastern = Bounds { min: Location { x: Bounds::WORLD.min.x, ..min }, max };
        vec![western, eastern]
    }
}

/// The number that stands for a set's name.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct SetName(pub usize);

impl SetName {
    /// `_`
    pub const DEFAULT: Self = Self(0);
}

#[derive(Debug)]
pub struct Statement {
    pub place: TextOffset,
    pub input: SetName,
    pub output: SetName,
    pub action: Operation,
}

#[derive(Debug)]
pub enum Operation {
    Select(Selector),
    Copy,
    Union(Vec<Statement>),
    Difference(Box<[Statement; 2]>),
    Recurse(Recursion),
    IsIn(Option<Location>),
    MapToArea,
    Out(Out),
    Foreach(Vec<Statement>),
    For(Expression, Vec<Statement>),
    If { condition: Expression, then: Vec<Statement>, otherwise: Vec<Statement> },
    Complete { most_rounds: u64, body: Vec<Statement> },
    Make(Template),
    Convert(Template),
}

impl Operation {
    /// What Overpass calls it in an error.
    pub fn name(&self) -> &'static str {
        match self {
            Self::Select(_) => "query",
            Self::Copy => "item",
            Self::Union(_) => "union",
            Self::Difference(_) => "difference",
            Self::Recurse(_) => "recurse",
            Self::IsIn(_) => "coord-query",
            Self::MapToArea => "map-to-area",
            Self::Out(_) => "print",
            Self::Foreach(_) => "foreach",
            Self::For(..) => "for",
            Self::If { .. } => "if",
            Self::Complete { .. } => "complete",
            Self::Make(_) => "make",
            Self::Convert(_) => "convert",
        }
    }

    /// Whether it gives a set, as the parts of a union must.
    pub fn has_result(&self) -> bool {
        !matches!(self, Self::Out(_) | Self::Foreach(_) | Self::For(..) | Self::If { .. })
    }
}

#[derive(Debug)]
pub struct Selector {
    pub classes: &'static [Class],
    pub filters: Vec<Criterion>,
}

/// `>`, `>>`, `<` and `<<`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Recursion {
    Down,
    AllDown,
    Up,
    AllUp,
}

#[derive(Debug)]
pub enum Criterion {
    Tag(TagTest),
    In(SetName),
    Ids(Vec<i64>),
    Box(BoundingBox),
    AroundSet(f64, SetName),
    AroundLine(f64, Vec<Location>),
    Polygon(Vec<Location>),
    InAreas(SetName),
    InAreasById(Vec<i64>),
    Pivot(SetName),
    /// `(w)` and `(r)`, by the type of the parents in the set.
    MemberOf(ObjectType, SetName, Membership),
    /// `(bn)`, `(bw)` and `(br)`, by the type of the members in the set.
    ParentOf(ObjectType, SetName, Membership),
    Reached(Recursion, SetName),
    WayCount(SetName, RangeInclusive<u64>),
    WayLinks(SetName, RangeInclusive<u64>),
    Newer(Timestamp),
    Changed(TimeRange),
    Users(Vec<String>),
    Uids(Vec<i64>),
    If(Expression),
}

/// Which of the nodes or members of a parent count.
#[derive(Debug)]
pub enum Membership {
    Any,
    Role(String),
    /// From 1 for the first, or from -1 for the last.
    Positions(Vec<i64>),
}

#[derive(Debug)]
pub enum TagTest {
    Has(String),
    Lacks(String),
    Equals(String, String),
    Differs(String, String),
    Matches(String, Arc<RegexPattern>),
    Mismatches(String, Arc<RegexPattern>),
    AnyMatches(Arc<RegexPattern>, Arc<RegexPattern>),
}

#[derive(Debug, Default)]
pub struct Out {
    pub detail: Verbosity,
    pub hides_ids: bool,
    pub geometry: GeometryDetail,
    pub clip: Option<BoundingBox>,
    pub limit: Option<u64>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Verbosity {
    Ids,
    Skeleton,
    #[default]
    Body,
    Tags,
    Meta,
    Count,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum GeometryDetail {
    #[default]
    None,
    Center,
    Bounds,
    Full,
}

/// What `make` and `convert` fill in.
#[derive(Debug)]
pub struct Template {
    pub type_name: String,
    pub fields: Vec<Field>,
}

#[derive(Debug)]
pub enum Field {
    Id(Expression),
    Geometry(Expression),
    Tag(String, Expression),
    /// `::=…`, for each key of the element or, if one is named, of a set.
    OtherTags(Option<SetName>, Expression),
    Without(String),
}

#[derive(Debug)]
pub enum Expression {
    Literal(String),
    Not(Box<Self>),
    Negative(Box<Self>),
    /// Operators of one precedence, from left to right. A list, so that a long sum is not a deep tree.
    Chain(Box<Self>, Vec<(Operator, Self)>),
    Choice(Box<[Self; 3]>),
    Call(Function, Vec<Self>),
    Aggregate(Aggregator, SetName, Box<Self>),
    Count(SetName, &'static [Class]),
    /// `.val`
    LoopValue(SetName),
    /// `::`
    ValueOfKey,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operator {
    Or,
    And,
    Equal,
    Unequal,
    Less,
    LessOrEqual,
    Greater,
    GreaterOrEqual,
    Plus,
    Minus,
    Times,
    Divide,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Aggregator {
    Unique,
    Set,
    Min,
    Max,
    Sum,
    Geometries,
}

/// A function, by what it needs besides its arguments.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Function {
    Pure(Pure),
    OfElement(OfElement),
    OfMember(OfMember),
    PerMember,
    PerVertex,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Pure {
    Number,
    IsNumber,
    Suffix,
    Abs,
    Date,
    IsDate,
    ListHas,
    ListIntersection,
    ListUnion,
    ListMin,
    ListMax,
    Point,
    Line,
    Polygon,
    Center,
    Trace,
    Hull,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum OfElement {
    Id,
    Type,
    Tag,
    IsTag,
    Keys,
    Version,
    Timestamp,
    Changeset,
    Uid,
    User,
    CountTags,
    CountMembers,
    CountDistinctMembers,
    CountByRole,
    CountDistinctByRole,
    IsClosed,
    Lat,
    Lon,
    Length,
    Geometry,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum OfMember {
    Position,
    Type,
    Ref,
    Role,
    Angle,
}
