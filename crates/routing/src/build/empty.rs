//! Why a graph has no edges.

use osmtide_model::{Location, ObjectType, Result};
use osmtide_store::View;

use crate::Classifier;

/// The likely cause, from the way that came nearest to giving an edge. It costs up to one scan of the ways.
pub(super) fn likely_cause(Classifier { profile, partitions }: Classifier<'_>, view: &View) -> Result<String> {
    let mut closed = None;
    for list in view.scan_type(ObjectType::Way) {
        for way in list?.iter().filter(|&way| profile.knows(way)) {
            let id = way.id();
            if !profile.road(way).is_some_and(|road| road.is_open()) {
                closed.get_or_insert(id);
                continue;
            }
            let points = Vec::from_iter(view.locations(&Vec::from_iter(way.way_nodes()))?.into_iter().flatten());
            let [first, _, ..] = points[..] else {
                return Ok(format!("the store lacks the nodes of roads such as {id}"));
            };
            let swapped = Location { x: first.y, y: first.x };
            return Ok(match (partitions.home(first), partitions.home(swapped)) {
                (Some(_), _) => format!("roads such as {id} are blocked at their nodes, or lack some"),
                (None, Some(_)) => "the polygons seem to give the latitude first, and GeoJSON the longitude".to_owned(),
                (None, None) => format!("roads such as {id} lie outside the polygons"),
            });
        }
    }
    Ok(match closed {
        Some(id) => format!("all ways of its kinds, such as {id}, are closed to it by access, `size` or `excluded`"),
        None => "no way in the store has a tag that is listed under its [speeds]".to_owned(),
    })
}
