//! Geometry as styles know it: in floating point, of seven kinds, and by osm2pgsql's rules.

pub(crate) mod build;
mod lines;
mod measure;
mod mercator;
mod pole;
mod utm;
mod validity;
mod wkb;

use std::slice;

pub(crate) use self::measure::Envelope;
pub(crate) use self::mercator::HALF_WORLD;
pub(crate) use self::validity::{encloses, segments_meet};
pub use self::wkb::recode_ewkb;

/// x and y.
pub(crate) type Xy = [f64; 2];

/// A coordinate system.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs, reason = "the names say it")]
pub enum Srid {
    Degrees,
    Mercator,
    Utm(utm::Zone),
}

/// The kinds of geometry, with their numbers in WKB.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs, reason = "the names say it")]
pub enum Kind {
    Point = 1,
    Line,
    Polygon,
    MultiPoint,
    MultiLine,
    MultiPolygon,
    Collection,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Shape {
    Null,
    Point(Xy),
    Line(Vec<Xy>),
    /// The outer ring, then the holes.
    Polygon(Vec<Vec<Xy>>),
    /// One of the last four kinds, and its members.
    Multi(Kind, Vec<Shape>),
}

impl Srid {
    pub(crate) fn from_code(code: i64) -> Result<Self, String> {
        let known = match code {
            4326 => Some(Self::Degrees),
            3857 => Some(Self::Mercator),
            _ => u32::try_from(code).ok().and_then(utm::Zone::from_code).map(Self::Utm),
        };
        known.ok_or_else(|| format!("the projection {code} is not supported, only 4326, 3857 and the UTM zones are"))
    }

    pub(crate) fn code(self) -> u32 {
        match self {
            Self::Degrees => 4326,
            Self::Mercator => 3857,
            Self::Utm(zone) => zone.code(),
        }
    }

    /// A shape in degrees, in these coordinates.
    pub(crate) fn project(self, shape: &Shape) -> Shape {
        match self {
            Self::Degrees => shape.clone(),
            Self::Mercator => shape.to_mercator(),
            Self::Utm(zone) => zone.project(shape),
        }
    }
}

impl Kind {
    pub(crate) const ALL: [Self; 7] = [
        Self::Point,
        Self::Line,
        Self::Polygon,
        Self::MultiPoint,
        Self::MultiLine,
        Self::MultiPolygon,
        Self::Collection,
    ];

    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Point => "POINT",
            Self::Line => "LINESTRING",
            Self::Polygon => "POLYGON",
            Self::MultiPoint => "MULTIPOINT",
            Self::MultiLine => "MULTILINESTRING",
            Self::MultiPolygon => "MULTIPOLYGON",
            Self::Collection => "GEOMETRYCOLLECTION",
        }
    }

    /// The kind for several of this one.
    pub(crate) fn multi(self) -> Self {
        match self {
            Self::Point => Self::MultiPoint,
            Self::Line => Self::MultiLine,
            Self::Polygon => Self::MultiPolygon,
            multi => multi,
        }
    }
}

impl Shape {
    /// Null for no members.
    pub(crate) fn multi(kind: Kind, members: Vec<Self>) -> Self {
        if members.is_empty() { Self::Null } else { Self::Multi(kind, members) }
    }

    /// [`Self::multi`], but a single member stands for itself.
    pub(crate) fn simplest(kind: Kind, mut members: Vec<Self>) -> Self {
        if members.len() == 1 { members.remove(0) } else { Self::multi(kind, members) }
    }

    pub(crate) fn kind(&self) -> Option<Kind> {
        match self {
            Self::Null => None,
            Self::Point(_) => Some(Kind::Point),
            Self::Line(_) => Some(Kind::Line),
            Self::Polygon(_) => Some(Kind::Polygon),
            Self::Multi(kind, _) => Some(*kind),
        }
    }

    pub(crate) fn name(&self) -> &'static str {
        self.kind().map_or("NULL", Kind::name)
    }

    /// The points, lines and polygons that it is made of.
    pub(crate) fn members(&self) -> &[Self] {
        match self {
            Self::Null => &[],
            Self::Multi(_, members) => members,
            single => slice::from_ref(single),
        }
    }

    /// The members that are lines.
    pub(crate) fn lines(&self) -> impl Iterator<Item = &[Xy]> {
        self.members()
            .iter()
            .filter_map(|member| if let Self::Line(points) = member { Some(&points[..]) } else { None })
    }

    /// The rings of each member that is a polygon.
    pub(crate) fn polygons(&self) -> impl Iterator<Item = &[Vec<Xy>]> {
        self.members()
            .iter()
            .filter_map(|member| if let Self::Polygon(rings) = member { Some(&rings[..]) } else { None })
    }

    /// Each ring and line, and each point as a path of its own.
    pub(crate) fn paths(&self) -> impl Iterator<Item = &[Xy]> {
        self.members().iter().flat_map(|member| {
            let (path, rings) = match member {
                Self::Point(point) => (Some(slice::from_ref(point)), &[][..]),
                Self::Line(points) => (Some(&points[..]), &[][..]),
                Self::Polygon(rings) => (None, &rings[..]),
                Self::Null | Self::Multi(..) => (None, &[][..]),
            };
            path.into_iter().chain(rings.iter().map(Vec::as_slice))
        })
    }

    pub(crate) fn point_count(&self) -> usize {
        self.paths().map(<[Xy]>::len).sum()
    }

    pub(crate) fn map(&self, convert: &impl Fn(Xy) -> Xy) -> Self {
        let path = |points: &Vec<Xy>| points.iter().map(|&point| convert(point)).collect();
        match self {
            Self::Null => Self::Null,
            Self::Point(point) => Self::Point(convert(*point)),
            Self::Line(points) => Self::Line(path(points)),
            Self::Polygon(rings) => Self::Polygon(rings.iter().map(path).collect()),
            Self::Multi(kind, members) => {
                Self::Multi(*kind, members.iter().map(|member| member.map(convert)).collect())
            }
        }
    }
}

/// Each pair of neighbours in a path.
pub(crate) fn segments(path: &[Xy]) -> impl DoubleEndedIterator<Item = [Xy; 2]> + Clone + '_ {
    path.array_windows().copied()
}

fn distance(a: Xy, b: Xy) -> f64 {
    ((a[0] - b[0]).powi(2) + (a[1] - b[1]).powi(2)).sqrt()
}

/// The square of the distance from a point to a segment.
fn squared_gap(point: Xy, [a, b]: [Xy; 2]) -> f64 {
    let along = [b[0] - a[0], b[1] - a[1]];
    let ahead = (point[0] - a[0]) * along[0] + (point[1] - a[1]) * along[1];
    let length = along[0].powi(2) + along[1].powi(2);
    let nearest = match ahead {
        ..=0.0 => a,
        _ if ahead >= length => b,
        _ => [a[0] + along[0] * (ahead / length), a[1] + along[1] * (ahead / length)],
    };
    (point[0] - nearest[0]).powi(2) + (point[1] - nearest[1]).powi(2)
}
