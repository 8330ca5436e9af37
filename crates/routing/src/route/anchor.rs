//! From a place to the edges that pass it.

use osmtide_model::{Location, Result};

use super::Waypoint;
use super::loaded::LoadedGraph;
use crate::Partitions;
use crate::build::artefact::Artefact;
use crate::graph::{EARTH_RADIUS, EdgeRow, metres};
use crate::partition::Scheme;
use crate::sorted::sorted;

/// A point on a road that is no further than this from a node, in metres, is that node.
const AT_A_NODE: f64 = 0.05;

/// A point of the graph.
pub(super) struct Anchor {
    pub location: Location,
    /// Unless it lies between two.
    pub node: Option<i64>,
    /// From the place, in metres.
    pub distance: f64,
    pub spots: Vec<Spot>,
}

/// A point on one edge.
pub(super) struct Spot {
    pub edge: EdgeRow,
    /// The part of the edge's length that lies before it.
    pub share: f64,
    /// Its place among the edge's nodes. Half way between two numbers stands for anywhere between those nodes.
    pub place: f64,
}

pub(super) fn find(loaded: &mut LoadedGraph<'_>, place: Waypoint, radius: f64) -> Result<Option<Anchor>> {
    match place {
        Waypoint::Node(id) => locate(loaded, id)?.map(|location| at_node(loaded, id, location)).transpose(),
        Waypoint::Point(point) => near_point(loaded, point, radius),
    }
}

/// Nothing says where an id lies, so it reads the partitions whose range has it, the narrowest first, and keeps none.
fn locate(loaded: &LoadedGraph<'_>, id: i64) -> Result<Option<Location>> {
    let contents = loaded.build.contents()?;
    let ranges = contents.partitions.iter().filter_map(|artefact| Some((artefact.extent?.node_ids, artefact)));
    let mut candidates = Vec::from_iter(ranges.filter(|([lowest, highest], _)| (lowest..=highest).contains(&&id)));
    candidates.sort_by_key(|([lowest, highest], _)| highest.abs_diff(*lowest));
    let mut failure = None;
    for (_, artefact) in candidates {
        // A file that cannot be read matters only if no other has the node.
        for edge in loaded.build.edges(artefact).map_err(|error| failure = Some(error)).unwrap_or_default() {
            if let Some(at) = edge.nodes.iter().position(|&node| node == id) {
                return Ok(Some(edge.line[at]));
            }
        }
    }
    failure.map_or(Ok(None), Err)
}

fn at_node(loaded: &mut LoadedGraph<'_>, id: i64, location: Location) -> Result<Anchor> {
    let mut spots = Vec::new();
    for (_, partition) in partitions_near(loaded, location, 0.0)? {
        for edge in loaded.edges(&partition)?.iter() {
            let places = edge.nodes.iter().enumerate().filter(|(_, node)| **node == id);
            spots.extend(places.map(|(at, _)| Spot::new(edge, at as f64, location)));
        }
    }
    Ok(Anchor { location, node: Some(id), distance: 0.0, spots })
}

fn near_point(loaded: &mut LoadedGraph<'_>, point: Location, radius: f64) -> Result<Option<Anchor>> {
    let mut distance = radius;
    let mut nearest = None;
    for (least_distance, partition) in partitions_near(loaded, point, radius)? {
        if least_distance > distance {
            break;
        }
        let edges = loaded.edges(&partition)?;
        for (index, edge) in edges.iter().enumerate() {
            for (segment, ends) in edge.line.windows(2).enumerate() {
                let foot = foot_of(point, ends[0], ends[1]);
                let to_foot = metres(point, foot);
                if to_foot < distance || (nearest.is_none() && to_foot == distance) {
                    distance = to_foot;
                    nearest = Some((edges.clone(), index, segment, foot));
                }
            }
        }
    }
    let Some((edges, index, segment, location)) = nearest else { return Ok(None) };
    let edge = &edges[index];
    if let Some(at) = [segment, segment + 1].into_iter().find(|&at| metres(location, edge.line[at]) <= AT_A_NODE) {
        return Ok(Some(Anchor { distance, ..at_node(loaded, edge.nodes[at], edge.line[at])? }));
    }
    let place = segment as f64 + 0.5;
    let mut spots = vec![Spot::new(edge, place, location)];
    let reverse = edges.iter().find(|other| other.id == edge.id ^ 1);
    spots.extend(reverse.map(|reverse| Spot::new(reverse, (edge.nodes.len() - 1) as f64 - place, location)));
    Ok(Some(Anchor { location, node: None, distance, spots }))
}

/// The partitions whose edges may come within `radius` metres, with their least distance, the nearest first.
fn partitions_near(loaded: &LoadedGraph<'_>, point: Location, radius: f64) -> Result<Vec<(f64, String)>> {
    let build = loaded.build;
    let if_near = |artefact: &Artefact| {
        let distance = metres(point, artefact.extent?.nearest_to(point));
        (distance <= radius).then(|| (distance, artefact.id.clone()))
    };
    let mut near = Vec::new();
    match (build.manifest.partitioning, &build.manifest.shards) {
        // To read all shards would cost too much, so a segment counts only if it ends within a kilometre more.
        (Scheme::Zoom(zoom), Some(_)) if radius < 10_000.0 => {
            let mut ids = Partitions::tiles(zoom)?.tiles_around(point, ((radius + 1000.0) / EARTH_RADIUS).to_degrees());
            for tile in ids.clone() {
                ids.extend(build.artefact(&tile)?.into_iter().flat_map(|artefact| artefact.neighbours));
            }
            for id in sorted(ids) {
                near.extend(build.artefact(&id)?.as_ref().and_then(if_near));
            }
        }
        _ => near.extend(build.contents()?.partitions.iter().filter_map(if_near)),
    }
    near.sort_by(|a, b| a.0.total_cmp(&b.0).then_with(|| a.1.cmp(&b.1)));
    Ok(near)
}

/// The point of a segment that is nearest to `point`, on a plane that fits the globe there.
fn foot_of(point: Location, from: Location, to: Location) -> Location {
    let squeeze = point.lat().to_radians().cos();
    let offset = |other: Location| [(other.lon() - from.lon()) * squeeze, other.lat() - from.lat()];
    let [x, y] = offset(point);
    let [along_x, along_y] = offset(to);
    let share = if from == to { 0.0 } else { (x * along_x + y * along_y) / (along_x.powi(2) + along_y.powi(2)) };
    let between =
        |a: i32, b: i32| (f64::from(a) + share.clamp(0.0, 1.0) * (f64::from(b) - f64::from(a))).round() as i32;
    Location { x: between(from.x, to.x), y: between(from.y, to.y) }
}

impl Spot {
    fn new(edge: &EdgeRow, place: f64, location: Location) -> Self {
        let length = |line: &[Location]| line.windows(2).map(|ends| metres(ends[0], ends[1])).sum::<f64>();
        let passed = place as usize;
        let before = length(&edge.line[..=passed]) + metres(edge.line[passed], location);
        let whole = length(&edge.line);
        let share = if whole > 0.0 { before / whole } else { place / (edge.line.len() - 1) as f64 };
        Self { edge: edge.clone(), share: share.min(1.0), place }
    }

    pub fn is_at_start(&self) -> bool {
        self.place == 0.0
    }

    pub fn is_at_end(&self) -> bool {
        self.place == (self.edge.nodes.len() - 1) as f64
    }
}
