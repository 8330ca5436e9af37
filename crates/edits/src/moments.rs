//! The moments at which an object may have changed, and its shape at each.

use std::ops::Range;

use osmtide_geometry::{Geometry, LineRelation, Outcome, build, build_lines};
use osmtide_model::{AREA_RELATION_TYPES, ObjectList, ObjectRef, ObjectType, Result};

use crate::edit::BuiltShape;
use crate::parts::{PartHistories, PartsAt, Stamp, ends};

/// The start of a version, or the end of a run of changes to its parts.
#[derive(Clone, Copy)]
pub(crate) struct Moment {
    /// The version's place in its list.
    pub index: usize,
    pub stamp: Stamp,
    pub is_minor: bool,
    /// When the version was replaced, or `i64::MAX`.
    pub version_end: i64,
    /// Whether the shape is worth building.
    pub needs_shape: bool,
    /// About the points of that shape.
    pub points: usize,
}

/// The moments of the object whose versions are at `life` in the list.
pub(crate) fn plan(
    list: &ObjectList,
    stamps: &[Stamp],
    life: Range<usize>,
    parts: Option<&PartHistories>,
) -> Vec<Moment> {
    let mut version_ends = Vec::new();
    ends(stamps[life.clone()].iter().map(|stamp| stamp.time), &mut version_ends);
    let mut moments = Vec::new();
    for (index, end) in life.zip(version_ends) {
        let object = list.get(index);
        let stamp = stamps[index];
        let parts = parts.filter(|_| object.meta().visible);
        let mut changes = Vec::new();
        let points = parts.map_or(0, |parts| changes_of_parts(object, parts, stamp.time, end, &mut changes));
        let version_end = end.max(stamp.time);
        let version = Moment { index, stamp, is_minor: false, version_end, needs_shape: parts.is_some(), points };
        moments.push(version);
        moments.extend(ends_of_runs(changes).map(|stamp| Moment { stamp, is_minor: true, ..version }));
    }
    moments
}

/// Whether the ways among its members make a geometry.
pub(crate) fn is_made_of_ways(object: ObjectRef<'_>) -> bool {
    object.id().kind == ObjectType::Relation
        && object.tag("type").is_some_and(|kind| kind == "route" || AREA_RELATION_TYPES.contains(&kind))
}

/// Adds the changes to the object's parts after `start` and before `end`. Gives about the number of its points.
fn changes_of_parts(
    object: ObjectRef<'_>,
    parts: &PartHistories,
    start: i64,
    end: i64,
    changes: &mut Vec<Stamp>,
) -> usize {
    let mut points = moves(object.way_nodes(), parts, start, end, changes);
    let ways = object.member_ids().map(|(id, _)| id).filter(|id| id.kind == ObjectType::Way);
    for way in ways.take(if is_made_of_ways(object) { usize::MAX } else { 0 }) {
        let states = parts.way(way.id);
        let mut most_points = 0;
        for (at, (stamp, nodes)) in states.iter().enumerate() {
            let until = states.get(at + 1).map_or(end, |(next, _)| next.time.min(end));
            if stamp.time >= end.max(start + 1) || (until <= start && until != end) {
                continue;
            }
            changes.extend(Some(*stamp).filter(|stamp| stamp.time > start));
            let nodes = nodes.iter().flatten().copied();
            most_points = most_points.max(moves(nodes, parts, start.max(stamp.time), until, changes));
        }
        points += most_points;
    }
    points
}

/// The same for some nodes, which it counts.
fn moves(
    nodes: impl Iterator<Item = i64>,
    parts: &PartHistories,
    start: i64,
    end: i64,
    changes: &mut Vec<Stamp>,
) -> usize {
    let mut count = 0;
    for node in nodes {
        count += 1;
        let stamps = parts.node(node).iter().map(|(stamp, _)| *stamp);
        changes.extend(stamps.filter(|stamp| start < stamp.time && stamp.time < end));
    }
    count
}

/// Of the changes in one second, and of consecutive ones in one changeset, the last.
fn ends_of_runs(mut changes: Vec<Stamp>) -> impl Iterator<Item = Stamp> {
    changes.sort_unstable_by_key(|stamp| (stamp.time, stamp.changeset, stamp.user));
    changes.reverse();
    changes.dedup_by_key(|stamp| stamp.time);
    changes.dedup_by(|a, b| a.changeset != 0 && a.changeset == b.changeset && a.is_beyond == b.is_beyond);
    changes.into_iter().rev()
}

impl BuiltShape {
    /// With `places`, an object that has no geometry gets what can be found of one.
    pub(crate) fn of(object: ObjectRef<'_>, mut parts: PartsAt<'_>, places: bool) -> Result<Self> {
        let outcome = match LineRelation::of(object) {
            Some(LineRelation::Route) => build_lines(object, &mut parts)?,
            _ => build(object, &mut parts)?,
        };
        Ok(match &outcome {
            Outcome::Valid(valid) => {
                Self { length_m: valid.length_m(), area_m2: valid.area_m2(), remains: None, outcome }
            }
            _ => Self {
                outcome,
                remains: places.then(|| remains(object, parts)).flatten(),
                length_m: None,
                area_m2: None,
            },
        })
    }
}

fn remains(object: ObjectRef<'_>, parts: PartsAt<'_>) -> Option<Geometry> {
    let line = |nodes: &mut dyn Iterator<Item = i64>| {
        Vec::from_iter(nodes.filter_map(|node| parts.locate(node)).filter(|point| point.is_valid()))
    };
    let mut lines = vec![line(&mut object.way_nodes())];
    lines.extend(object.member_ids().map(|(member, _)| match member.kind {
        ObjectType::Node => line(&mut [member.id; 2].into_iter()),
        ObjectType::Way => line(&mut parts.nodes_of(member.id).into_iter().flatten().copied()),
        ObjectType::Relation => Vec::new(),
    }));
    lines.retain(|line| !line.is_empty());
    (!lines.is_empty()).then_some(Geometry::Lines(lines))
}
