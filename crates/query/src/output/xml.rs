//! `[out:xml]`

use osmtide_formats::GENERATOR;
use osmtide_formats::xml_attribute::is_forbidden;
use osmtide_model::{Location, ObjectId, ObjectRef, ObjectType, Result};

use super::{AnswerText, COPYRIGHT, Counts, Shown};
use crate::set::Class;
use crate::syntax::Script;
use crate::value::Figure;

impl AnswerText<'_> {
    /// A character that XML cannot hold becomes a question mark.
    fn markup_free(&mut self, text: &str) -> &mut Self {
        self.escaped(text, |character| match character {
            '&' => Some("&amp;"),
            '"' => Some("&quot;"),
            '<' => Some("&lt;"),
            '>' => Some("&gt;"),
            '\n' => Some("&#x0a;"),
            '\t' => Some("&#x09;"),
            '\r' => Some("&#x0d;"),
            _ => is_forbidden(character).then_some("?"),
        })
    }

    fn point(&mut self, point: Option<Location>) -> &mut Self {
        match point {
            Some(point) => self.location(" lat=\"", "\" lon=\"", point).put("\""),
            None => self,
        }
    }

    fn corners(&mut self, min: Location, max: Location) -> &mut Self {
        self.location("<bounds minlat=\"", "\" minlon=\"", min)
            .location("\" maxlat=\"", "\" maxlon=\"", max)
            .put("\"/>\n")
    }

    fn whole(&mut self, name: &str, number: Option<i64>) -> &mut Self {
        match number {
            Some(number) => self.put(" ").put(name).put("=\"").number(number).put("\""),
            None => self,
        }
    }
}

pub(super) fn begin(text: &mut AnswerText<'_>, script: &Script, timestamp: &str) {
    text.put("<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<osm version=\"0.6\" generator=\"").put(GENERATOR);
    text.put("\">\n<note>").put(COPYRIGHT).put("</note>\n<meta osm_base=\"").put(timestamp);
    if script.uses_areas {
        text.put("\" areas=\"").put(timestamp);
    }
    text.put("\"/>\n\n");
    if let Some(bbox) = script.settings.bbox {
        text.put("  ").corners(bbox.south_west, bbox.north_east).put("\n");
    }
}

pub(super) fn end(text: &mut AnswerText<'_>, remark: Option<&str>) {
    if let Some(remark) = remark {
        text.put("<remark> ").markup_free(remark).put(" </remark>\n");
    }
    text.put("\n</osm>\n");
}

pub(super) fn count(text: &mut AnswerText<'_>, counts: &Counts) {
    text.put("  <count id=\"0\">\n");
    for &(name, count) in counts {
        text.put("    <tag k=\"").put(name).put("\" v=\"").number(count).put("\"/>\n");
    }
    text.put("  </count>\n");
}

pub(super) fn element(text: &mut AnswerText<'_>, shown: &Shown<'_>) -> Result<()> {
    let name = shown.element.type_name();
    text.put("  <").put(name).whole("id", shown.id()).point(shown.location());
    if let Some(object) = shown.with_meta() {
        metadata(text, object, shown.hides_users);
    }
    // The start tag ends with the first child.
    let mut opening = ">\n";
    let mut child = |text: &mut AnswerText<'_>| {
        text.put(std::mem::take(&mut opening)).put("    ");
        text.pass_on()
    };
    if let Some(bounds) = shown.bounds() {
        child(text)?;
        text.corners(bounds.min, bounds.max);
    }
    if let Some(center) = shown.center() {
        child(text)?;
        text.put("<center").point(Some(center)).put("/>\n");
    }
    if let Some(way) = shown.skeleton().filter(|_| shown.element.class == Class::Way) {
        let line = shown.line(way.id());
        for (index, node) in way.way_nodes().enumerate() {
            let point = line.get(index).copied().flatten().filter(|_| shown.has_geometry());
            child(text)?;
            text.put("<nd").whole("ref", shown.id().and(Some(node))).point(point).put("/>\n");
        }
    }
    for (id, role) in shown.skeleton().into_iter().flat_map(ObjectRef::members) {
        child(text)?;
        member(text, shown, id, role);
    }
    for part in shown.figure().iter().flat_map(|figure| figure.parts()) {
        child(text)?;
        figure(text, part)?;
    }
    for (key, value) in shown.tags() {
        child(text)?;
        text.put("<tag k=\"").markup_free(key).put("\" v=\"").markup_free(value).put("\"/>\n");
    }
    match opening {
        "" => text.put("  </").put(name).put(">\n"),
        _ => text.put("/>\n"),
    };
    Ok(())
}

/// An object that has left the answer, as an augmented diff shows it afterwards.
pub(super) fn departed(
    text: &mut AnswerText<'_>,
    id: ObjectId,
    is_visible: bool,
    meta: Option<ObjectRef<'_>>,
    hides_users: bool,
) {
    text.put("  <").put(id.kind.name()).whole("id", Some(id.id));
    text.put(if is_visible { " visible=\"true\"" } else { " visible=\"false\"" });
    if let Some(object) = meta {
        metadata(text, object, hides_users);
    }
    text.put("/>\n");
}

fn metadata(text: &mut AnswerText<'_>, object: ObjectRef<'_>, hides_users: bool) {
    let meta = object.meta();
    text.whole("version", Some(meta.version.into()));
    if meta.timestamp.is_some() {
        text.put(" timestamp=\"").time(meta.timestamp).put("\"");
    }
    text.whole("changeset", Some(meta.changeset.into()));
    if !hides_users {
        text.whole("uid", Some(meta.uid.into())).put(" user=\"").markup_free(object.user()).put("\"");
    }
}

fn member(text: &mut AnswerText<'_>, shown: &Shown<'_>, id: ObjectId, role: &str) {
    text.put("<member type=\"").put(id.kind.name()).put("\"").whole("ref", shown.id().and(Some(id.id)));
    text.put(" role=\"").markup_free(role).put("\"");
    match (id.kind, &shown.line(id)[..]) {
        (ObjectType::Node, &[point]) if shown.has_geometry() => text.point(point).put("/>\n"),
        (ObjectType::Way, line) if shown.has_geometry() && line.iter().any(Option::is_some) => {
            text.put(">\n");
            for &point in line {
                text.put("      <nd").point(point).put("/>\n");
            }
            text.put("    </member>\n")
        }
        _ => text.put("/>\n"),
    };
}

fn figure(text: &mut AnswerText<'_>, part: &Figure) -> Result<()> {
    let lines = match part {
        Figure::Point(point) => {
            text.put("<point").point(Some(*point)).put("/>\n");
            return Ok(());
        }
        Figure::Line(line) => std::slice::from_ref(line),
        Figure::Polygon(rings) => rings,
        Figure::Group(_) => &[],
    };
    for line in lines {
        text.put("<linestring>\n");
        for &point in line {
            text.put("      <vertex").point(Some(point)).put("/>\n").pass_on()?;
        }
        text.put("    </linestring>\n");
    }
    Ok(())
}
