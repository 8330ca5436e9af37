//! From an object to its geometry, through a [`Lookup`].

use std::collections::BTreeSet;

use osmtide_model::{AREA_RELATION_TYPES, Bounds, Error, Location, ObjectRef, ObjectType, Result};

use crate::segment::Segment;
use crate::{Broken, Geometry, area, has_area_tags};

/// Where the parts of ways and relations come from. `Ok(None)` means that the data lacks the object; an error, that
/// it could not be read.
pub trait Lookup {
    /// A node's location.
    fn location(&mut self, node: i64) -> Result<Option<Location>>;

    /// The ids of a way's nodes.
    fn way_nodes(&mut self, way: i64) -> Result<Option<Vec<i64>>>;
}

/// What became of an object.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Outcome {
    /// It has this geometry.
    Valid(Geometry),
    /// It should have a geometry, but has this fault.
    Broken(Broken),
    /// It is not meant to have one, like a turn restriction, or a route whose lines are not asked for.
    Shapeless,
}

/// The geometry of an object: a point for a node, an area for a multipolygon or boundary relation, and a line for a
/// way, unless that ends where it starts and [`has_area_tags`]. Fails only if the lookup does.
///
/// It costs one lookup for each node of each way, and O(n log n) in the segments of an area.
pub fn build(object: ObjectRef<'_>, lookup: &mut (impl Lookup + ?Sized)) -> Result<Outcome> {
    settle(match object.id().kind {
        ObjectType::Node => on_globe(object.id().id, object.location()).map(Geometry::Point).map_err(Stop::from),
        ObjectType::Way => way_points(object, lookup).and_then(|points| {
            if points.first() == points.last() && has_area_tags(object) { ring(points) } else { line(points) }
        }),
        ObjectType::Relation if object.tag("type").is_some_and(|kind| AREA_RELATION_TYPES.contains(&kind)) => {
            multipolygon(object, lookup)
        }
        ObjectType::Relation => return Ok(Outcome::Shapeless),
    })
}

/// A way as a line, whatever its tags. Other objects are shapeless.
pub fn build_line(object: ObjectRef<'_>, lookup: &mut (impl Lookup + ?Sized)) -> Result<Outcome> {
    match object.id().kind {
        ObjectType::Way => settle(way_points(object, lookup).and_then(line)),
        ObjectType::Node | ObjectType::Relation => Ok(Outcome::Shapeless),
    }
}

/// [`build`], but a way that lacks nodes is the line through those that it has. A way that is meant to be an area
/// stays broken, as does one with fewer than two points left.
pub fn build_partial(object: ObjectRef<'_>, lookup: &mut (impl Lookup + ?Sized)) -> Result<Outcome> {
    let is_meant_as_area = || object.way_nodes().next() == object.way_nodes().last() && has_area_tags(object);
    match build(object, lookup)? {
        whole if is_meant_as_area() => Ok(whole),
        whole => bridge_gaps(whole, object, lookup),
    }
}

/// [`build_line`], but through the nodes that the data has.
pub fn build_partial_line(object: ObjectRef<'_>, lookup: &mut (impl Lookup + ?Sized)) -> Result<Outcome> {
    let whole = build_line(object, lookup)?;
    bridge_gaps(whole, object, lookup)
}

/// Puts the line of the nodes that exist in the place of a way that is broken for a missing one.
fn bridge_gaps(whole: Outcome, object: ObjectRef<'_>, lookup: &mut (impl Lookup + ?Sized)) -> Result<Outcome> {
    if !matches!(whole, Outcome::Broken(Broken::MissingNode(_))) {
        return Ok(whole);
    }
    match settle(locate_present(object.way_nodes(), lookup).and_then(line))? {
        Outcome::Broken(Broken::TooFewPoints) => Ok(whole),
        partial => Ok(partial),
    }
}

/// A relation's member ways as lines, whatever its tags: [`LineRelation`](crate::LineRelation) says which have them.
/// Other objects are shapeless.
///
/// Each way is one line, at the place where it is first listed. One that is missing or broken is left out, since most
/// routes and boundaries leave an extract. If none is left, the relation is broken for the reason of the first.
pub fn build_lines(object: ObjectRef<'_>, lookup: &mut (impl Lookup + ?Sized)) -> Result<Outcome> {
    member_lines(object, lookup, false)
}

/// [`build_lines`], but a way that lacks nodes is the line through those that it has.
pub fn build_partial_lines(object: ObjectRef<'_>, lookup: &mut (impl Lookup + ?Sized)) -> Result<Outcome> {
    member_lines(object, lookup, true)
}

fn member_lines(object: ObjectRef<'_>, lookup: &mut (impl Lookup + ?Sized), bridges_gaps: bool) -> Result<Outcome> {
    if object.id().kind != ObjectType::Relation {
        return Ok(Outcome::Shapeless);
    }
    let mut seen = BTreeSet::new();
    let mut lines = Vec::new();
    let mut first_fault = None;
    for (way, _) in object.member_ids().filter(|(id, _)| id.kind == ObjectType::Way && seen.insert(id.id)) {
        match member_line(way.id, lookup, bridges_gaps) {
            Ok(points) => lines.push(points),
            Err(Stop::Broken(fault)) => first_fault = first_fault.or(Some(fault)),
            Err(Stop::Lookup(error)) => return Err(error),
        }
    }
    if lines.is_empty() {
        return Ok(Outcome::Broken(first_fault.unwrap_or(Broken::NoWays)));
    }
    Ok(Outcome::Valid(Geometry::Lines(lines)))
}

fn member_line(way: i64, lookup: &mut (impl Lookup + ?Sized), bridges_gaps: bool) -> Result<Vec<Location>, Stop> {
    let nodes = lookup.way_nodes(way)?.ok_or(Broken::MissingWay(way))?;
    let (points, fault) = match locate(nodes.len(), nodes.iter().copied(), lookup) {
        Err(Stop::Broken(gap @ Broken::MissingNode(_))) if bridges_gaps => (locate_present(nodes, lookup)?, gap),
        whole => (whole?, Broken::TooFewPoints),
    };
    if points.len() < 2 { Err(fault.into()) } else { Ok(points) }
}

/// A way or a relation as an area, whatever its tags. A node is shapeless.
pub fn build_area(object: ObjectRef<'_>, lookup: &mut (impl Lookup + ?Sized)) -> Result<Outcome> {
    match object.id().kind {
        ObjectType::Node => Ok(Outcome::Shapeless),
        ObjectType::Way => settle(way_points(object, lookup).and_then(ring)),
        ObjectType::Relation => settle(multipolygon(object, lookup)),
    }
}

/// The box around what can be found of any object, broken or not: a node, a way's nodes, or a relation's member nodes
/// and ways. Member relations are not followed, and points off the globe are left out.
pub fn bounds(object: ObjectRef<'_>, lookup: &mut (impl Lookup + ?Sized)) -> Result<Option<Bounds>> {
    let mut found: Option<Bounds> = None;
    let mut add = |location: Option<Location>| {
        if let Some(point) = location.filter(|point| point.is_valid()).map(Bounds::of) {
            found = Some(found.map_or(point, |found| found.union(point)));
        }
    };
    add(object.location());
    for node in object.way_nodes() {
        add(lookup.location(node)?);
    }
    for node in members(object, ObjectType::Node) {
        add(lookup.location(node)?);
    }
    for way in members(object, ObjectType::Way) {
        for node in lookup.way_nodes(way)?.unwrap_or_default() {
            add(lookup.location(node)?);
        }
    }
    Ok(found)
}

/// Lets `?` carry both kinds of failure until [`settle`] parts them.
enum Stop {
    Lookup(Error),
    Broken(Broken),
}

impl From<Error> for Stop {
    fn from(error: Error) -> Self {
        Self::Lookup(error)
    }
}

impl From<Broken> for Stop {
    fn from(reason: Broken) -> Self {
        Self::Broken(reason)
    }
}

fn settle(built: Result<Geometry, Stop>) -> Result<Outcome> {
    match built {
        Ok(geometry) => Ok(Outcome::Valid(geometry)),
        Err(Stop::Broken(reason)) => Ok(Outcome::Broken(reason)),
        Err(Stop::Lookup(error)) => Err(error),
    }
}

fn line(points: Vec<Location>) -> Result<Geometry, Stop> {
    if points.len() < 2 { Err(Broken::TooFewPoints.into()) } else { Ok(Geometry::Line(points)) }
}

fn ring(points: Vec<Location>) -> Result<Geometry, Stop> {
    Ok(Geometry::Area(area::from_way(points)?))
}

fn multipolygon(relation: ObjectRef<'_>, lookup: &mut (impl Lookup + ?Sized)) -> Result<Geometry, Stop> {
    let ways = members(relation, ObjectType::Way);
    if ways.is_empty() {
        return Err(Broken::NoWays.into());
    }
    let mut segments = Vec::new();
    for way in ways {
        let nodes = lookup.way_nodes(way)?.ok_or(Broken::MissingWay(way))?;
        segments.extend(Segment::along(&locate(nodes.len(), nodes, lookup)?));
    }
    Ok(Geometry::Area(area::from_segments(segments)?))
}

/// The members of one type, each once, so that a way listed twice does not cancel itself.
/// They come in the order of their ids, which is the cheapest in which to read a store.
fn members(relation: ObjectRef<'_>, kind: ObjectType) -> Vec<i64> {
    let mut ids: Vec<i64> = relation.member_ids().filter(|(id, _)| id.kind == kind).map(|(id, _)| id.id).collect();
    ids.sort_unstable();
    ids.dedup();
    ids
}

fn way_points(way: ObjectRef<'_>, lookup: &mut (impl Lookup + ?Sized)) -> Result<Vec<Location>, Stop> {
    locate(way.way_nodes().count(), way.way_nodes(), lookup)
}

/// The locations of `count` nodes, without those that repeat the one before.
fn locate(
    count: usize,
    nodes: impl IntoIterator<Item = i64>,
    lookup: &mut (impl Lookup + ?Sized),
) -> Result<Vec<Location>, Stop> {
    let mut points = Vec::with_capacity(count);
    for node in nodes {
        points.push(on_globe(node, lookup.location(node)?)?);
    }
    points.dedup();
    Ok(points)
}

/// [`locate`] for those of the nodes that the data has.
fn locate_present(
    nodes: impl IntoIterator<Item = i64>,
    lookup: &mut (impl Lookup + ?Sized),
) -> Result<Vec<Location>, Stop> {
    let mut present = Vec::new();
    for node in nodes {
        if lookup.location(node)?.is_some() {
            present.push(node);
        }
    }
    locate(present.len(), present, lookup)
}

#[inline]
fn on_globe(node: i64, location: Option<Location>) -> Result<Location, Broken> {
    let location = location.ok_or(Broken::MissingNode(node))?;
    if location.is_valid() { Ok(location) } else { Err(Broken::OffGlobe(node)) }
}
