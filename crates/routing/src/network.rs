//! The network alone as an OSM file, for engines that build their own graph.

use osmtide_formats::{Header, Output, Writer};
use osmtide_model::{IdSet, ObjectId, ObjectRef, ObjectType, Result};
use osmtide_store::View;

use crate::Profile;
use crate::sorted::sorted;

/// Writes the roads, their nodes and the restrictions, each with all its tags. The file has a time and no sequence,
/// since no stream can update it.
pub fn write_network(view: &View, profile: &Profile, output: &Output) -> Result<()> {
    let mut nodes = IdSet::default();
    for list in view.scan_type(ObjectType::Way) {
        let list = list?;
        let roads = list.iter().filter(|&way| profile.road(way).is_some());
        nodes.extend(sorted(roads.flat_map(ObjectRef::way_nodes).map(ObjectId::node)));
    }
    let mut writer =
        Writer::create(output, &Header { timestamp: view.info().timestamp, sorted: true, ..Header::default() })?;
    for nodes in nodes.chunks(view.chunk_length()) {
        view.fetch(&nodes)?.into_iter().try_for_each(|list| writer.write_list(list))?;
    }
    for list in view.scan_type(ObjectType::Way) {
        list?.iter().filter(|&way| profile.road(way).is_some()).try_for_each(|way| writer.write(way))?;
    }
    for list in view.scan_type(ObjectType::Relation) {
        let is_restriction = |relation: &ObjectRef<'_>| profile.restriction_tags(*relation).is_some();
        list?.iter().filter(is_restriction).try_for_each(|relation| writer.write(relation))?;
    }
    writer.finish()
}
