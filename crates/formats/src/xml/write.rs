//! Writing OSM XML and OsmChange, in osmium's layout.

use osmtide_model::{Bounds, ObjectRef, Result};

use super::attribute::{attribute, location, metadata, number, text};
use crate::{Content, GENERATOR, Header, WriteOptions};

pub(crate) fn opening(header: &Header) -> Result<String> {
    let changes = header.content == Content::Changes;
    let root = if changes { "osmChange" } else { "osm" };
    let mut out = format!("<?xml version='1.0' encoding='UTF-8'?>\n<{root} version=\"0.6\"");
    text(&mut out, "generator", header.generator.as_deref().unwrap_or(GENERATOR))?;
    if let Some(timestamp) = header.timestamp {
        attribute(&mut out, "timestamp", |out| timestamp.write(out));
    }
    out.push_str(">\n");
    if let Some(Bounds { min, max }) = header.bounds.filter(|_| !changes).map(Bounds::from) {
        out.push_str("  <bounds");
        location(&mut out, ["minlat", "minlon"], Some(min));
        location(&mut out, ["maxlat", "maxlon"], Some(max));
        out.push_str("/>\n");
    }
    Ok(out)
}

pub(crate) fn closing(content: Content) -> &'static str {
    if content == Content::Changes { "</osmChange>\n" } else { "</osm>\n" }
}

pub(crate) fn write(objects: &[ObjectRef<'_>], content: Content, options: &WriteOptions) -> Result<String> {
    let mut out = String::with_capacity(objects.len() * 160);
    let write_all = |out: &mut String, objects: &[ObjectRef<'_>]| {
        objects
            .iter()
            .try_for_each(|&object| element(out, object, content, options).map_err(|error| error.at(object.id())))
    };
    if content == Content::Changes {
        for run in objects.chunk_by(|a, b| action(*a) == action(*b)) {
            out.extend(["  <", action(run[0]), ">\n"]);
            write_all(&mut out, run)?;
            out.extend(["  </", action(run[0]), ">\n"]);
        }
    } else {
        write_all(&mut out, objects)?;
    }
    Ok(out)
}

fn action(object: ObjectRef<'_>) -> &'static str {
    match (object.meta().visible, object.meta().version) {
        (false, _) => "delete",
        (true, 1) => "create",
        (true, _) => "modify",
    }
}

fn element(out: &mut String, object: ObjectRef<'_>, content: Content, options: &WriteOptions) -> Result<()> {
    let indent = if content == Content::Changes { "    " } else { "  " };
    let name = object.id().kind.name();
    out.extend([indent, "<", name]);
    number(out, "id", object.id().id);
    metadata(out, object, options.attributes)?;
    if content == Content::History {
        out.push_str(if object.meta().visible { " visible=\"true\"" } else { " visible=\"false\"" });
    }
    location(out, ["lat", "lon"], object.location());
    if object.tags().len() + object.members().len() + object.way_nodes().packed().len() == 0 {
        out.push_str("/>\n");
        return Ok(());
    }
    out.push_str(">\n");
    let way_locations = if options.locations_on_ways { object.way_locations() } else { &[] };
    for (at, node) in object.way_nodes().enumerate() {
        out.extend([indent, "  <nd"]);
        number(out, "ref", node);
        location(out, ["lat", "lon"], way_locations.get(at).copied().flatten());
        out.push_str("/>\n");
    }
    for (member, role) in object.members() {
        out.extend([indent, "  <member type=\"", member.kind.name(), "\""]);
        number(out, "ref", member.id);
        text(out, "role", role)?;
        out.push_str("/>\n");
    }
    for (key, value) in object.tags() {
        out.extend([indent, "  <tag"]);
        text(out, "k", key)?;
        text(out, "v", value)?;
        out.push_str("/>\n");
    }
    out.extend([indent, "</", name, ">\n"]);
    Ok(())
}
