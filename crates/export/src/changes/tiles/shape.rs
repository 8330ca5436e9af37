//! The tiles of one changed object: all of its old and new shape, or only the parts that differ.

use std::cmp::Ordering;
use std::collections::{BTreeMap, BTreeSet};
use std::mem::discriminant;

use osmtide_geometry::{Geometry, Outcome, Polygon, build};
use osmtide_model::{Location, ObjectId, ObjectRef, ObjectType, Result};

use super::TileOptions;
use super::raster::{Raster, TileSegment};
use crate::PartsLookup;
use crate::changes::BothStates;

/// An object in one of the two views.
struct Side<'a, 'p> {
    object: ObjectRef<'a>,
    parts: &'a mut PartsLookup<'p>,
    outcome: Outcome,
}

/// Draws what a change leaves out of date.
pub(super) fn draw(
    raster: &mut Raster<'_>,
    pair: BothStates<'_>,
    parts: &mut [PartsLookup<'_>; 2],
    options: &TileOptions,
) -> Result<()> {
    let mut sides = Vec::new();
    for (object, parts) in [pair.old, pair.new].into_iter().zip(parts) {
        if let Some(object) = object {
            sides.push(Side { object, outcome: build(object, parts)?, parts });
        }
    }
    match &mut sides[..] {
        [old, new]
            if options.changed_parts && !pair.change.tags_changed && is_same_sort(&old.outcome, &new.outcome) =>
        {
            draw_difference(raster, old, new)
        }
        sides => draw_whole(raster, sides, options.fill_limit),
    }
}

/// A map shows a line that was closed, broken or mended otherwise all along.
fn is_same_sort(old: &Outcome, new: &Outcome) -> bool {
    match (old, new) {
        (Outcome::Valid(old), Outcome::Valid(new)) => discriminant(old) == discriminant(new),
        (Outcome::Broken(_), Outcome::Broken(_)) | (Outcome::Shapeless, Outcome::Shapeless) => true,
        _ => false,
    }
}

fn draw_whole(raster: &mut Raster<'_>, sides: &mut [Side<'_, '_>], fill_limit: u64) -> Result<()> {
    let mut has_large_area = false;
    for side in sides.iter_mut() {
        side.each_segment(|segment| raster.stroke(segment))?;
        let Outcome::Valid(area @ Geometry::Area(_)) = &side.outcome else { continue };
        if area.bounds().is_some_and(|bounds| raster.tiles_in(bounds) <= fill_limit) {
            raster.fill(side.edges())?;
        } else {
            has_large_area = true;
        }
    }
    match sides {
        [old, new] if has_large_area && old.is_area() && new.is_area() => raster.fill(edges_between(old, new)),
        _ => Ok(()),
    }
}

/// Segments count with their direction, which a map can show.
fn draw_difference(raster: &mut Raster<'_>, old: &mut Side<'_, '_>, new: &mut Side<'_, '_>) -> Result<()> {
    for segment in in_only_one(old.segments()?, new.segments()?) {
        raster.stroke(segment)?;
    }
    let old_roles = roles(old.object);
    for (member, roles) in roles(new.object) {
        if old_roles.get(&member).is_some_and(|old_roles| *old_roles != roles) {
            each_segment_of_member(member, new.parts, &mut |segment| raster.stroke(segment))?;
        }
    }
    let edges = edges_between(old, new);
    edges.iter().try_for_each(|&edge| raster.stroke(edge))?;
    raster.fill(edges)
}

/// The outline of the land that an area won or lost.
fn edges_between(old: &Side<'_, '_>, new: &Side<'_, '_>) -> Vec<TileSegment> {
    in_only_one(old.edges().collect(), new.edges().collect())
}

impl Side<'_, '_> {
    fn is_area(&self) -> bool {
        matches!(self.outcome, Outcome::Valid(Geometry::Area(_)))
    }

    /// The edges of its rings without their direction, if it is an area.
    fn edges(&self) -> impl Iterator<Item = TileSegment> {
        let polygons = if let Outcome::Valid(Geometry::Area(polygons)) = &self.outcome { &polygons[..] } else { &[] };
        let edges = polygons.iter().flat_map(Polygon::rings).flat_map(<[Location]>::array_windows);
        edges.map(|&[from, to]| [from.min(to), from.max(to)])
    }

    fn segments(&mut self) -> Result<Vec<TileSegment>> {
        let mut segments = Vec::new();
        self.each_segment(|segment| {
            segments.push(segment);
            Ok(())
        })?;
        Ok(segments)
    }

    /// Visits the points and lines that can be found of it, so that a broken one counts too.
    fn each_segment(&mut self, mut visit: impl FnMut(TileSegment) -> Result<()>) -> Result<()> {
        along(self.object.location(), &mut visit)?;
        along(self.object.way_nodes().filter_map(|node| self.parts.locate(node)), &mut visit)?;
        let members = BTreeSet::from_iter(self.object.members().map(|(member, _)| member));
        members.into_iter().try_for_each(|member| each_segment_of_member(member, self.parts, &mut visit))
    }
}

fn each_segment_of_member(
    member: ObjectId,
    parts: &mut PartsLookup<'_>,
    visit: &mut impl FnMut(TileSegment) -> Result<()>,
) -> Result<()> {
    match member.kind {
        ObjectType::Node => along(parts.locate(member.id), visit),
        ObjectType::Way => {
            let nodes = parts.way(member.id).into_iter().flat_map(ObjectRef::way_nodes);
            along(nodes.filter_map(|node| parts.locate(node)), visit)
        }
        ObjectType::Relation => Ok(()),
    }
}

/// Visits the segments of a line. A lone point is a segment without length.
fn along(points: impl IntoIterator<Item = Location>, visit: &mut impl FnMut(TileSegment) -> Result<()>) -> Result<()> {
    let mut points = points.into_iter().filter(|point| point.is_valid()).peekable();
    let Some(mut from) = points.next() else { return Ok(()) };
    if points.peek().is_none() {
        return visit([from, from]);
    }
    points.try_for_each(|to| visit([std::mem::replace(&mut from, to), to]))
}

fn roles(relation: ObjectRef<'_>) -> BTreeMap<ObjectId, BTreeSet<&str>> {
    let mut roles = BTreeMap::<_, BTreeSet<_>>::new();
    for (member, role) in relation.members() {
        roles.entry(member).or_default().insert(role);
    }
    roles
}

/// What is left of the two when equal segments cancel, one against one.
fn in_only_one(mut old: Vec<TileSegment>, mut new: Vec<TileSegment>) -> Vec<TileSegment> {
    old.sort_unstable();
    new.sort_unstable();
    let mut left = Vec::new();
    while let (Some(in_old), Some(in_new)) = (old.last(), new.last()) {
        match in_old.cmp(in_new) {
            Ordering::Greater => left.extend(old.pop()),
            Ordering::Less => left.extend(new.pop()),
            Ordering::Equal => {
                old.pop();
                new.pop();
            }
        }
    }
    left.extend(old.into_iter().chain(new));
    left
}
