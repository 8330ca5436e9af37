//! A region from the areas in an OSM file, such as a boundary relation with its ways and nodes.

use std::path::Path;

use foldhash::{HashMap, HashSet};
use osmtide_formats::{Content, Reader};
use osmtide_geometry::{Geometry, Lookup, Outcome, Polygon, Region, build_area};
use osmtide_model::{Error, ErrorKind, Location, ObjectId, ObjectList, ObjectRef, ObjectType, Result};

use crate::features::batch::has_shape;

/// The file is held in memory, so one that is a whole map by mistake is refused early.
const MOST_OBJECTS: usize = 5_000_000;

/// The union of the multipolygon and boundary relations, and of the closed ways that are no part of those.
/// Closed ways without tags count only where there is nothing else.
pub(crate) fn read(path: &Path) -> Result<Region> {
    let lists = read_all(path)?;
    let objects = lists.iter().flat_map(ObjectList::iter).filter(|object| object.meta().visible);
    let mut index = Index(objects.clone().map(|object| (object.id(), object)).collect());

    let is_relation = |object: &ObjectRef<'_>| object.id().kind == ObjectType::Relation;
    let mut outlines = Vec::from_iter(objects.clone().filter(is_relation).filter(|&relation| has_shape(relation)));
    let members: HashSet<ObjectId> = outlines.iter().flat_map(|area| area.member_ids()).map(|(id, _)| id).collect();
    let rings = objects.filter(|&way| is_ring(way) && !members.contains(&way.id()));
    outlines.extend(rings.clone().filter(|way| way.tags().len() > 0));
    if outlines.is_empty() {
        outlines.extend(rings);
    }

    let mut features = Vec::new();
    let mut faults = Vec::new();
    for outline in outlines {
        match build_area(outline, &mut index)? {
            Outcome::Valid(Geometry::Area(polygons)) => features.push(polygons.into_iter().map(rings_of).collect()),
            Outcome::Broken(reason) => faults.push(format!("{} is broken: {reason}", outline.id())),
            _ => {}
        }
    }
    let name = path.display();
    if features.is_empty() {
        let fault = faults.first().map_or("it has no boundary, multipolygon or closed way", String::as_str);
        return Err(Error::input(format_args!("{name}: {fault}"))
            .with_hint("the file needs the relation with all its ways and nodes, as `osmtide getid -r` writes it"));
    }
    if let Some(first) = faults.first() {
        tracing::warn!("{name}: the region leaves out {} of the file's areas; {first}", faults.len());
    }
    Region::from_features(features).map_err(|error| error.at(name))
}

fn read_all(path: &Path) -> Result<Vec<ObjectList>> {
    let reader = Reader::open_path(path)?;
    if reader.header().content != Content::Snapshot {
        return Err(Error::input(format_args!("{} holds history or changes, which make no region", path.display())));
    }
    let mut count = 0;
    let counted = reader.map(|list| {
        count += list.as_ref().map_or(0, ObjectList::len);
        if count <= MOST_OBJECTS {
            return list;
        }
        let message = format_args!("{} has more objects than the limit for a region, {MOST_OBJECTS}", path.display());
        Err(Error::new(ErrorKind::Limit, message).with_hint("take the boundary out of it with `osmtide getid -r`"))
    });
    counted.collect()
}

fn is_ring(way: ObjectRef<'_>) -> bool {
    let mut nodes = way.way_nodes();
    nodes.next().is_some_and(|first| nodes.skip(2).last() == Some(first)) && way.tag("area") != Some("no")
}

fn rings_of(polygon: Polygon) -> Vec<Vec<Location>> {
    [polygon.outer].into_iter().chain(polygon.holes).collect()
}

/// Editors and the API do not sort their files.
struct Index<'a>(HashMap<ObjectId, ObjectRef<'a>>);

impl Lookup for Index<'_> {
    fn location(&mut self, node: i64) -> Result<Option<Location>> {
        Ok(self.0.get(&ObjectId::node(node)).and_then(|node| node.location()))
    }

    fn way_nodes(&mut self, way: i64) -> Result<Option<Vec<i64>>> {
        Ok(self.0.get(&ObjectId::way(way)).map(|way| way.way_nodes().collect()))
    }
}
