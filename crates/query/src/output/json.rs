//! `[out:json]`

use std::borrow::Cow;

use osmtide_formats::GENERATOR;
use osmtide_model::{Location, ObjectId, ObjectRef, ObjectType, Result};

use super::{AnswerText, COPYRIGHT, Counts, Shown};
use crate::set::Class;
use crate::syntax::Script;
use crate::value::Figure;

impl AnswerText<'_> {
    fn string(&mut self, text: &str) -> &mut Self {
        let escape = |character| match character {
            '"' => Some(Cow::from("\\\"")),
            '\\' => Some("\\\\".into()),
            '\n' => Some("\\n".into()),
            '\t' => Some("\\t".into()),
            '\r' => Some("\\r".into()),
            ..' ' => Some(format!("\\u{:04x}", u32::from(character)).into()),
            _ => None,
        };
        self.put("\"").escaped(text, escape).put("\"")
    }

    /// Items on lines of their own, with commas between them.
    fn lines<T>(
        &mut self,
        items: impl IntoIterator<Item = T>,
        mut write: impl FnMut(&mut Self, T) -> Result<()>,
    ) -> Result<&mut Self> {
        let mut separator = "\n";
        for item in items {
            write(self.put(std::mem::replace(&mut separator, ",\n")), item)?;
            self.pass_on()?;
        }
        Ok(self)
    }
}

pub(super) fn begin(text: &mut AnswerText<'_>, script: &Script, timestamp: &str) {
    text.put("{\n  \"version\": 0.6,\n  \"generator\": ").string(GENERATOR);
    text.put(",\n  \"osm3s\": {\n    \"timestamp_osm_base\": ").string(timestamp);
    if script.uses_areas {
        text.put(",\n    \"timestamp_areas_base\": ").string(timestamp);
    }
    text.put(",\n    \"copyright\": ").string(COPYRIGHT).put("\n  },\n  \"elements\": [\n\n");
}

pub(super) fn end(text: &mut AnswerText<'_>, remark: Option<&str>) {
    text.put("\n\n  ]");
    if let Some(remark) = remark {
        text.put(",\n\"remark\": ").string(remark);
    }
    text.put("\n}\n");
}

pub(super) fn count(text: &mut AnswerText<'_>, counts: &Counts) {
    text.put("{\n  \"type\": \"count\",\n  \"id\": 0,\n  \"tags\": {");
    for (index, &(name, count)) in counts.iter().enumerate() {
        text.put(if index == 0 { "\n    " } else { ",\n    " }).string(name).put(": \"").number(count).put("\"");
    }
    text.put("\n  }\n}");
}

pub(super) fn element(text: &mut AnswerText<'_>, shown: &Shown<'_>) -> Result<()> {
    text.put("{\n  \"type\": ").string(shown.element.type_name());
    if let Some(id) = shown.id() {
        text.put(",\n  \"id\": ").number(id);
    }
    if let Some(location) = shown.location() {
        text.location(",\n  \"lat\": ", ",\n  \"lon\": ", location);
    }
    if let Some(object) = shown.with_meta() {
        metadata(text, object, shown.hides_users);
    }
    if let Some(bounds) = shown.bounds() {
        text.location(",\n  \"bounds\": {\n    \"minlat\": ", ",\n    \"minlon\": ", bounds.min);
        text.location(",\n    \"maxlat\": ", ",\n    \"maxlon\": ", bounds.max).put("\n  }");
    }
    if let Some(center) = shown.center() {
        text.location(",\n  \"center\": {\n    \"lat\": ", ",\n    \"lon\": ", center).put("\n  }");
    }
    if let Some(way) = shown.skeleton().filter(|way| way.way_nodes().next().is_some() && shown.id().is_some()) {
        let node = |text: &mut AnswerText<'_>, node: i64| {
            text.put("    ").number(node);
            Ok(())
        };
        text.put(",\n  \"nodes\": [").lines(way.way_nodes(), node)?.put("\n  ]");
    }
    if shown.has_geometry() && shown.element.class == Class::Way {
        let line = shown.line(ObjectId::way(shown.element.id()));
        points(text.put(",\n  \"geometry\": ["), "    ", &line)?;
        text.put("\n  ]");
    }
    if let Some(relation) = shown.skeleton().filter(|relation| relation.members().len() > 0) {
        text.put(",\n  \"members\": [");
        text.lines(relation.members(), |text, (id, role)| member(text, shown, id, role))?.put("\n  ]");
    }
    if let Some(shape) = shown.figure() {
        figure(text.put(",\n  \"geometry\": "), &shape)?;
    }
    let tags = shown.tags();
    if !tags.is_empty() {
        let tag = |text: &mut AnswerText<'_>, (key, value)| {
            text.put("    ").string(key).put(": ").string(value);
            Ok(())
        };
        text.put(",\n  \"tags\": {").lines(tags, tag)?.put("\n  }");
    }
    text.put("\n}");
    Ok(())
}

fn metadata(text: &mut AnswerText<'_>, object: ObjectRef<'_>, hides_users: bool) {
    let meta = object.meta();
    if meta.timestamp.is_some() {
        text.put(",\n  \"timestamp\": \"").time(meta.timestamp).put("\"");
    }
    text.put(",\n  \"version\": ").number(meta.version).put(",\n  \"changeset\": ").number(meta.changeset);
    if !hides_users {
        text.put(",\n  \"user\": ").string(object.user()).put(",\n  \"uid\": ").number(meta.uid);
    }
}

fn member(text: &mut AnswerText<'_>, shown: &Shown<'_>, id: ObjectId, role: &str) -> Result<()> {
    text.put("    {\n      \"type\": \"").put(id.kind.name()).put("\"");
    if shown.id().is_some() {
        text.put(",\n      \"ref\": ").number(id.id);
    }
    text.put(",\n      \"role\": ").string(role);
    match (id.kind, &shown.line(id)[..]) {
        _ if !shown.has_geometry() => {}
        (ObjectType::Node, &[Some(location)]) => {
            _ = text.location(",\n      \"lat\": ", ",\n      \"lon\": ", location)
        }
        (ObjectType::Way, line) if line.is_empty() || line.iter().any(Option::is_some) => {
            points(text.put(",\n      \"geometry\": ["), "         ", line)?;
            text.put("\n      ]");
        }
        _ => {}
    }
    text.put("\n    }");
    Ok(())
}

fn points(text: &mut AnswerText<'_>, indent: &str, line: &[Option<Location>]) -> Result<()> {
    let point = |text: &mut AnswerText<'_>, point: &Option<Location>| {
        match *point {
            Some(point) => text.put(indent).location("{ \"lat\": ", ", \"lon\": ", point).put(" }"),
            None => text.put(indent).put("null"),
        };
        Ok(())
    };
    text.lines(line, point).map(drop)
}

/// As GeoJSON.
fn figure(text: &mut AnswerText<'_>, shape: &Figure) -> Result<()> {
    fn position(text: &mut AnswerText<'_>, point: &Location) -> Result<()> {
        text.put("      [ ").degrees(point.x).put(", ").degrees(point.y).put(" ]");
        Ok(())
    }
    text.put("{\n    \"type\": ");
    match shape {
        Figure::Point(point) => {
            text.put("\"Point\",\n    \"coordinates\": [ ").degrees(point.x).put(", ").degrees(point.y)
        }
        Figure::Line(line) => text.put("\"LineString\",\n    \"coordinates\": [").lines(line, position)?,
        Figure::Polygon(rings) => text.put("\"Polygon\",\n    \"coordinates\": [").lines(rings, |text, ring| {
            text.put("    [").lines(ring, position)?.put(" ]");
            Ok(())
        })?,
        Figure::Group(parts) => text.put("\"GeometryCollection\",\n    \"geometries\": [").lines(parts, figure)?,
    };
    text.put(" ]\n  }");
    Ok(())
}
