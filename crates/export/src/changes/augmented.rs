//! A step as an augmented diff, laid out as Overpass answers `[adiff:…]` with `out meta geom`.

use std::collections::BTreeSet;
use std::io::Write;

use osmtide_formats::xml_attribute::{is_forbidden, location, metadata, number, text};
use osmtide_formats::{Attributes, GENERATOR};
use osmtide_geometry::bounds;
use osmtide_model::{Body, Bounds, ObjectId, ObjectList, ObjectRef, ObjectType, Result};
use rayon::prelude::*;

use super::{BothStates, Filtered, each_pairs, with_parts};
use crate::{Parts, PartsLookup};

const LAT_LON: [&str; 2] = ["lat", "lon"];
/// About the bytes of a line.
const LINE_LENGTH: usize = 64;
/// The bytes that gather before they are passed on.
const PIECE: usize = 32 << 10;

/// Writes each changed object before and after, with its geometry. `out` should buffer.
///
/// A way or relation that changed only through its members is a `modify` with the same version on both sides.
pub(super) fn write_augmented_diff(changes: Filtered<'_>, out: &mut impl Write) -> Result<()> {
    let step = changes.step;
    writeln!(out, "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<osm version=\"0.6\" generator=\"{GENERATOR}\">")?;
    writeln!(out, "<note>Map data © OpenStreetMap contributors, under the ODbL.</note>")?;
    if let Some(timestamp) = step.new.info().timestamp {
        writeln!(out, "<meta osm_base=\"{timestamp}\"/>")?;
    }
    let most_lines = step.new.buffer_size() / LINE_LENGTH;
    each_pairs(
        step,
        changes.chunks(),
        |_| true,
        |pairs| with_parts(step, pairs, |pairs, parts| actions(pairs, parts, most_lines, out)),
    )?;
    Ok(writeln!(out, "</osm>")?)
}

/// Makes as many actions on all cores as have `most_lines` together. One that has more goes out as it is made.
fn actions(mut pairs: &[BothStates<'_>], parts: &[Parts; 2], most_lines: usize, out: &mut impl Write) -> Result<()> {
    while !pairs.is_empty() {
        let mut total = 0;
        let fits = |pair: &&BothStates<'_>| {
            total += lines(pair.old, &parts[0]) + lines(pair.new, &parts[1]);
            total <= most_lines
        };
        let (together, rest) = pairs.split_at(pairs.iter().take_while(fits).count().max(1));
        if together.len() == 1 {
            write_actions(together, parts, out)?;
        } else {
            let texts = together.par_chunks(together.len().div_ceil(4 * rayon::current_num_threads())).map(|pairs| {
                let mut text = Vec::new();
                write_actions(pairs, parts, &mut text).map(|()| text)
            });
            texts.collect::<Result<Vec<_>>>()?.iter().try_for_each(|text| out.write_all(text))?;
        }
        pairs = rest;
    }
    Ok(())
}

/// About the lines of an object's element.
fn lines(object: Option<ObjectRef<'_>>, parts: &Parts) -> usize {
    let Some(object) = object else { return 0 };
    let lookup = parts.lookup();
    let ways = object.members().filter(|(member, _)| member.kind == ObjectType::Way);
    let points: usize = ways.filter_map(|(way, _)| lookup.way(way.id)).map(|way| way.way_nodes().count()).sum();
    4 + object.tags().len() + object.way_nodes().count() + object.members().len() + points
}

fn write_actions(pairs: &[BothStates<'_>], parts: &[Parts; 2], out: &mut dyn Write) -> Result<()> {
    let mut lookups = parts.each_ref().map(Parts::lookup);
    let mut xml = Xml { text: String::new(), out };
    pairs.iter().try_for_each(|&pair| xml.action(pair, &mut lookups))?;
    xml.pass_on()
}

/// Text on its way out.
struct Xml<'a> {
    text: String,
    out: &'a mut dyn Write,
}

impl Xml<'_> {
    fn pass_on(&mut self) -> Result<()> {
        self.out.write_all(self.text.as_bytes())?;
        self.text.clear();
        Ok(())
    }

    /// Ends a line.
    fn end(&mut self, rest: &str) -> Result<()> {
        self.text.extend([rest, "\n"]);
        if self.text.len() >= PIECE { self.pass_on() } else { Ok(()) }
    }

    fn action(&mut self, pair: BothStates<'_>, [old_parts, new_parts]: &mut [PartsLookup<'_>; 2]) -> Result<()> {
        match (pair.old, pair.new) {
            (None, None) => return Ok(()),
            // What changed lies in a member relation, whose geometry the format does not show.
            (Some(old), Some(new)) if old == new && has_same_points(old, old_parts, new_parts) => return Ok(()),
            (None, Some(new)) => {
                self.end("<action type=\"create\">")?;
                self.mended_element(new, new_parts)?;
            }
            (Some(old), new) => {
                self.text.extend(["<action type=\"", if new.is_some() { "modify" } else { "delete" }]);
                self.end("\">\n<old>")?;
                self.mended_element(old, old_parts)?;
                self.end("</old>\n<new>")?;
                match new {
                    Some(new) => self.mended_element(new, new_parts)?,
                    None => self.deleted(pair)?,
                }
                self.end("</new>")?;
            }
        }
        self.end("</action>")
    }

    /// What is known of the delete itself.
    fn deleted(&mut self, pair: BothStates<'_>) -> Result<()> {
        self.open(pair.change.id);
        self.text.push_str(" visible=\"false\"");
        for record in ObjectList::from_iter(&pair.change.delete_record).iter() {
            metadata(&mut self.text, record, Attributes::ALL).map_err(|error| error.at(record.id()))?;
        }
        self.end("/>")
    }

    fn open(&mut self, ObjectId { kind, id }: ObjectId) {
        self.text.extend(["  <", kind.name()]);
        number(&mut self.text, "id", id);
    }

    /// Text that XML cannot hold is replaced, because a follower could never get past it.
    fn mended_element(&mut self, object: ObjectRef<'_>, parts: &mut PartsLookup<'_>) -> Result<()> {
        let tags = object.tags().flat_map(|(key, value)| [key, value]);
        let mut texts = tags.chain(object.members().map(|(_, role)| role)).chain([object.user()]);
        let Some(unfit) = texts.find(|text| text.contains(is_forbidden)) else { return self.element(object, parts) };
        tracing::warn!("{}: {unfit:?} has a character that XML cannot hold, so U+FFFD stands for it", object.id());
        let mut copy = object.to_object();
        let members = if let Body::Relation(members) = &mut copy.body { &mut members[..] } else { &mut [] };
        let tags = copy.tags.iter_mut().flat_map(|(key, value)| [key, value]);
        for text in tags.chain(members.iter_mut().map(|member| &mut member.role)).chain([&mut copy.user]) {
            *text = text.replace(is_forbidden, "\u{fffd}");
        }
        self.element(ObjectList::from_iter([&copy]).get(0), parts)
    }

    fn element(&mut self, object: ObjectRef<'_>, parts: &mut PartsLookup<'_>) -> Result<()> {
        let kind = object.id().kind;
        self.open(object.id());
        location(&mut self.text, LAT_LON, object.location());
        metadata(&mut self.text, object, Attributes::ALL)?;
        if object.tags().len() + object.members().len() + object.way_nodes().take(1).count() == 0 {
            return self.end("/>");
        }
        self.end(">")?;
        if let Some(Bounds { min, max }) = bounds(object, parts)?.filter(|_| kind != ObjectType::Node) {
            self.text.push_str("    <bounds");
            location(&mut self.text, ["minlat", "minlon"], Some(min));
            location(&mut self.text, ["maxlat", "maxlon"], Some(max));
            self.end("/>")?;
        }
        for node in object.way_nodes() {
            self.text.push_str("    <nd");
            number(&mut self.text, "ref", node);
            location(&mut self.text, LAT_LON, parts.locate(node));
            self.end("/>")?;
        }
        for (id, role) in object.members() {
            self.member(id, role, parts)?;
        }
        for (key, value) in object.tags() {
            self.text.push_str("    <tag");
            text(&mut self.text, "k", key)?;
            text(&mut self.text, "v", value)?;
            self.end("/>")?;
        }
        self.text.extend(["  </", kind.name()]);
        self.end(">")
    }

    fn member(&mut self, ObjectId { kind, id }: ObjectId, role: &str, parts: &mut PartsLookup<'_>) -> Result<()> {
        self.text.extend(["    <member type=\"", kind.name(), "\""]);
        number(&mut self.text, "ref", id);
        text(&mut self.text, "role", role)?;
        if kind == ObjectType::Node {
            location(&mut self.text, LAT_LON, parts.locate(id));
        }
        let Some(way) = (kind == ObjectType::Way).then(|| parts.way(id)).flatten() else { return self.end("/>") };
        self.end(">")?;
        for node in way.way_nodes() {
            self.text.push_str("      <nd");
            location(&mut self.text, LAT_LON, parts.locate(node));
            self.end("/>")?;
        }
        self.end("    </member>")
    }
}

/// Whether the element of an object shows the same places with either parts.
fn has_same_points(object: ObjectRef<'_>, old: &mut PartsLookup<'_>, new: &mut PartsLookup<'_>) -> bool {
    let members = BTreeSet::from_iter(object.members().map(|(member, _)| member));
    let mut parts = object.way_nodes().map(ObjectId::node).chain(members);
    parts.all(|ObjectId { kind, id }| match kind {
        ObjectType::Node => old.locate(id) == new.locate(id),
        ObjectType::Way => match (old.way(id), new.way(id)) {
            (Some(before), Some(after)) => {
                before.way_nodes().map(|node| old.locate(node)).eq(after.way_nodes().map(|node| new.locate(node)))
            }
            (before, after) => before.is_none() && after.is_none(),
        },
        ObjectType::Relation => true,
    })
}
