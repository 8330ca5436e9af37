//! From an object to a shape in degrees. Nodes and ways that the store lacks are passed over.

use osmtide_export::{Parts, PartsLookup};
use osmtide_geometry::{Broken, Geometry, Lookup, Outcome, Polygon, build_area};
use osmtide_model::{Location, ObjectRef, ObjectType, Result};

use super::{Kind, Shape, Xy};

/// A shape that is not null, or why there is none.
pub(crate) type ShapeOrFault = Result<Shape, Broken>;

fn degrees(location: Location) -> Xy {
    [location.lon(), location.lat()]
}

fn point(node: i64, location: Option<Location>) -> ShapeOrFault {
    let location = location.ok_or(Broken::MissingNode(node))?;
    if location.is_valid() { Ok(Shape::Point(degrees(location))) } else { Err(Broken::OffGlobe(node)) }
}

pub(crate) fn node(node: ObjectRef<'_>) -> ShapeOrFault {
    point(node.id().id, node.location())
}

/// A way's node, counted from 1 at the front or from -1 at the back.
pub(crate) fn way_node(way: ObjectRef<'_>, parts: &Parts, number: i64) -> ShapeOrFault {
    let index = if number < 0 { way.way_nodes().count() as i64 + number } else { number - 1 };
    let node = usize::try_from(index).ok().and_then(|index| way.way_nodes().nth(index)).ok_or(Broken::TooFewPoints)?;
    point(node, parts.lookup().locate(node))
}

pub(crate) fn line(way: ObjectRef<'_>, parts: &Parts) -> ShapeOrFault {
    let mut lookup = parts.lookup();
    let located = way.way_nodes().filter_map(|node| lookup.locate(node)).filter(|location| location.is_valid());
    let mut points = Vec::from_iter(located.map(degrees));
    points.dedup();
    if points.len() < 2 { Err(Broken::TooFewPoints) } else { Ok(Shape::Line(points)) }
}

/// The outline of a closed way. Of one that touches itself only the first outer ring is kept.
pub(crate) fn polygon(way: ObjectRef<'_>, parts: &Parts) -> ShapeOrFault {
    let mut present = Present { lookup: parts.lookup(), ways: Vec::new(), last: None };
    if way.way_nodes().next().is_some_and(|first| present.locate(first).is_none()) {
        // The way begins where the first node that exists is.
        present.last = way.way_nodes().find_map(|node| present.locate(node));
    }
    let polygons = assemble(way, present)?;
    Ok(Shape::Polygon(vec![ring(&polygons[0].outer)]))
}

pub(crate) fn multipolygon(relation: ObjectRef<'_>, parts: &Parts) -> ShapeOrFault {
    let mut ways = Vec::from_iter(members(relation, ObjectType::Way));
    ways.sort_unstable();
    let polygons = assemble(relation, Present { lookup: parts.lookup(), ways, last: None })?;
    let shapes = polygons.iter().map(|polygon| Shape::Polygon(polygon.rings().map(ring).collect()));
    Ok(Shape::simplest(Kind::MultiPolygon, shapes.collect()))
}

/// The shapes of a relation's member nodes, member ways or both, in order.
pub(crate) fn of_members(relation: ObjectRef<'_>, parts: &Parts, kind: Kind) -> ShapeOrFault {
    let mut lookup = parts.lookup();
    let shapes = relation.members().filter_map(|(member, _)| match member.kind {
        ObjectType::Node if kind != Kind::MultiLine => point(member.id, lookup.locate(member.id)).ok(),
        ObjectType::Way if kind != Kind::MultiPoint => line(lookup.way(member.id)?, parts).ok(),
        _ => None,
    });
    match Vec::from_iter(shapes) {
        shapes if shapes.is_empty() => Err(Broken::TooFewPoints),
        shapes if kind == Kind::Collection => Ok(Shape::Multi(kind, shapes)),
        shapes => Ok(Shape::simplest(kind, shapes)),
    }
}

fn members(relation: ObjectRef<'_>, kind: ObjectType) -> impl Iterator<Item = i64> {
    relation.members().filter(move |(member, _)| member.kind == kind).map(|(member, _)| member.id)
}

fn ring(locations: &[Location]) -> Vec<Xy> {
    locations.iter().copied().map(degrees).collect()
}

fn assemble(object: ObjectRef<'_>, mut present: Present<'_>) -> Result<Vec<Polygon>, Broken> {
    match build_area(object, &mut present) {
        Ok(Outcome::Valid(Geometry::Area(polygons))) => Ok(polygons),
        Ok(Outcome::Broken(fault)) => Err(fault),
        _ => Err(Broken::TooFewPoints),
    }
}

/// Shows the assembler only what exists.
struct Present<'a> {
    lookup: PartsLookup<'a>,
    /// The member ways, sorted and with their repeats.
    ways: Vec<i64>,
    /// What a missing node of a way repeats, and so comes to nothing.
    last: Option<Location>,
}

impl Present<'_> {
    fn locate(&mut self, node: i64) -> Option<Location> {
        self.lookup.locate(node).filter(|location| location.is_valid())
    }
}

impl Lookup for Present<'_> {
    fn location(&mut self, node: i64) -> Result<Option<Location>> {
        self.last = self.locate(node).or(self.last);
        Ok(self.last)
    }

    /// A way that is listed twice cancels itself.
    fn way_nodes(&mut self, way: i64) -> Result<Option<Vec<i64>>> {
        let listings = self.ways.partition_point(|&id| id <= way) - self.ways.partition_point(|&id| id < way);
        let nodes = self.lookup.way(way).filter(|_| listings % 2 == 1).into_iter().flat_map(ObjectRef::way_nodes);
        Ok(Some(nodes.filter(|&node| self.locate(node).is_some()).collect()))
    }
}
