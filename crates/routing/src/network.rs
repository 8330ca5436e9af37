//! The network alone as an OSM file, for engines that build their own graph.

use osmtide_formats::external::Sorter;
use osmtide_formats::{Header, Output, Writer};
use osmtide_model::{IdSet, ObjectId, ObjectRef, ObjectType, Result};
use osmtide_store::View;

use crate::Profile;

/// Writes the roads, their nodes and the relations that matter, each with all its tags. The file has a time and no
/// sequence, since no stream can update it.
///
/// The ids of the nodes are sorted in the system's temporary folder, so that memory does not follow the roads.
pub fn write_network(view: &View, profile: &Profile, output: &Output) -> Result<()> {
    let in_outline = outline_ways(view, profile)?;
    let is_wanted = |object: &ObjectRef<'_>| match object.id().kind {
        ObjectType::Way => in_outline.contains(object.id()) || profile.road(*object).is_some(),
        _ => profile.restriction_tags(*object).is_some() || profile.reading(*object).is_some(),
    };
    let mut nodes = Sorter::new(&std::env::temp_dir(), view.buffer_size());
    for list in view.scan_type(ObjectType::Way) {
        for node in list?.iter().filter(is_wanted).flat_map(ObjectRef::way_nodes) {
            nodes.push([ObjectId::node(node).key()])?;
        }
    }
    let header = Header { timestamp: view.info().timestamp, sorted: true, ..Header::default() };
    let mut writer = Writer::create(output, &header)?;
    write_nodes(view, nodes, &mut writer)?;
    for list in view.scan_type(ObjectType::Way).chain(view.scan_type(ObjectType::Relation)) {
        list?.iter().filter(is_wanted).try_for_each(|object| writer.write(object))?;
    }
    writer.finish()
}

fn outline_ways(view: &View, profile: &Profile) -> Result<IdSet> {
    let mut ways = IdSet::default();
    for list in view.scan_type(ObjectType::Relation) {
        for outline in list?.iter().filter(|&relation| profile.engine().is_outline(relation)) {
            ways.extend(outline.members().map(|(id, _)| id).filter(|id| id.kind == ObjectType::Way));
        }
    }
    Ok(ways)
}

fn write_nodes(view: &View, keys: Sorter<1>, writer: &mut Writer) -> Result<()> {
    let mut write = |ids: &[ObjectId]| view.fetch(ids)?.into_iter().try_for_each(|list| writer.write_list(list));
    let mut chunk = Vec::new();
    for key in keys.finish()? {
        let id = ObjectId::from_key(ObjectType::Node, key?[0]);
        if chunk.last() == Some(&id) {
            continue;
        }
        if chunk.len() == view.chunk_length() {
            write(&std::mem::take(&mut chunk))?;
        }
        chunk.push(id);
    }
    write(&chunk)
}
