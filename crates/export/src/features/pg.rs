//! One feature as a row for PostgreSQL's `COPY`, with the columns of `osmium export -f pg`.

use super::geojson::{write_key, write_text};
use super::layout::{Attribute, Layout, Row};

const NULL: &str = "\\N";

/// Appends the unique id if there is one, the geometry, the attributes and the tags.
pub(super) fn write(out: &mut String, row: Row<'_>, layout: &Layout) {
    if let Some(kind) = layout.unique_id {
        out.extend([&row.unique_id(kind), "\t"]);
    }
    let geometry = row.geometry.map(|geometry| {
        let mut binary = Vec::new();
        geometry.write_ewkb(&mut binary);
        hex::encode_upper(binary)
    });
    write_field(out, geometry.as_deref());
    for attribute in layout.ordered_attributes() {
        out.push('\t');
        write_field(out, value_of(row, attribute).as_deref());
    }
    let tags = layout.tags(row.object);
    out.push('\t');
    write_field(out, Some(&if layout.hstore { hstore(tags) } else { json(tags) }));
}

fn value_of(row: Row<'_>, attribute: Attribute) -> Option<String> {
    let meta = row.object.meta();
    Some(match attribute {
        Attribute::Type => row.object.id().kind.to_string(),
        Attribute::Id => row.object.id().id.to_string(),
        Attribute::Version => meta.version.to_string(),
        Attribute::Changeset => meta.changeset.to_string(),
        Attribute::Uid => meta.uid.to_string(),
        Attribute::User => row.object.user().to_owned(),
        Attribute::Timestamp => meta.timestamp?.to_string(),
        Attribute::WayNodes => format!("{{{}}}", row.way_nodes()?),
    })
}

fn json<'a>(tags: impl Iterator<Item = (&'a str, &'a str)>) -> String {
    let mut text = "{".to_owned();
    for (key, value) in tags {
        write_key(&mut text, "", key);
        write_text(&mut text, value);
    }
    text + "}"
}

fn hstore<'a>(tags: impl Iterator<Item = (&'a str, &'a str)>) -> String {
    let quoted = |text: &str| format!("\"{}\"", text.replace('\\', "\\\\").replace('"', "\\\""));
    Vec::from_iter(tags.map(|(key, value)| format!("{}=>{}", quoted(key), quoted(value)))).join(",")
}

/// Keeps text from ending its field or its row.
fn write_field(out: &mut String, text: Option<&str>) {
    let Some(text) = text else { return out.push_str(NULL) };
    for character in text.chars() {
        match character {
            '\\' => out.push_str("\\\\"),
            '\t' => out.push_str("\\t"),
            '\n' => out.push_str("\\n"),
            '\r' => out.push_str("\\r"),
            _ => out.push(character),
        }
    }
}
