//! One feature as GeoJSON.

use osmtide_model::{ObjectRef, Timestamp};

use super::layout::{Attribute, Layout, Row, UniqueId};

/// Appends a Feature, on one line.
pub(super) fn write(out: &mut String, row: Row<'_>, layout: &Layout) {
    out.push_str(r#"{"type":"Feature","#);
    if let Some(kind) = layout.unique_id {
        let quote = if kind == UniqueId::TypeId { "\"" } else { "" };
        out.extend([r#""id":"#, quote, &row.unique_id(kind), quote, ","]);
    }
    out.push_str(r#""geometry":"#);
    match row.geometry {
        Some(geometry) => geometry.write_geojson(out),
        None => out.push_str("null"),
    }
    out.push_str(r#","properties":{"#);
    if layout.attributes.is_some() {
        layout.ordered_attributes().for_each(|attribute| write_attribute(out, row, attribute));
    } else {
        write_attribute(out, row, Attribute::Type);
        write_attribute(out, row, Attribute::Id);
        if layout.metadata {
            write_metadata(out, row.object);
        }
    }
    for (key, value) in layout.tags(row.object) {
        // The second @ keeps a tag from passing for the feature's id.
        write_key(out, if key.starts_with('@') { "@" } else { "" }, key);
        write_text(out, value);
    }
    out.push_str("}}");
}

/// Starts the next member of an object.
#[inline]
pub(super) fn write_key(out: &mut String, prefix: &str, key: &str) {
    out.extend([if out.ends_with('{') { "\"" } else { ",\"" }, prefix]);
    escape(out, key);
    out.push_str("\":");
}

#[inline]
pub(super) fn write_text(out: &mut String, text: &str) {
    out.push('"');
    escape(out, text);
    out.push('"');
}

#[inline]
fn write_attribute(out: &mut String, row: Row<'_>, attribute: Attribute) {
    let name = attribute.name();
    let meta = row.object.meta();
    let number = match attribute {
        Attribute::Id => row.object.id().id,
        Attribute::Version => meta.version.into(),
        Attribute::Changeset => meta.changeset.into(),
        Attribute::Uid => meta.uid.into(),
        Attribute::Timestamp => meta.timestamp.map_or(0, Timestamp::seconds),
        Attribute::Type | Attribute::User => {
            write_key(out, "@", name);
            let text = if attribute == Attribute::Type { row.object.id().kind.name() } else { row.object.user() };
            return write_text(out, text);
        }
        Attribute::WayNodes => {
            let Some(nodes) = row.way_nodes() else { return };
            write_key(out, "@", name);
            return out.extend(["[", &nodes, "]"]);
        }
    };
    write_key(out, "@", name);
    out.push_str(itoa::Buffer::new().format(number));
}

fn write_metadata(out: &mut String, object: ObjectRef<'_>) {
    let meta = object.meta();
    for (name, number) in [("version", meta.version), ("changeset", meta.changeset), ("uid", meta.uid)] {
        if number != 0 {
            out.extend([",\"@", name, "\":", itoa::Buffer::new().format(number)]);
        }
    }
    if let Some(timestamp) = meta.timestamp {
        out.push_str(r#","@timestamp":""#);
        timestamp.write(out);
        out.push('"');
    }
    if !object.user().is_empty() {
        out.push_str(r#","@user":""#);
        escape(out, object.user());
        out.push('"');
    }
}

/// Appends the inside of a JSON string.
#[inline]
fn escape(out: &mut String, text: &str) {
    // Without an early end, the check takes many bytes at a time.
    if text.bytes().fold(true, |is_plain, byte| is_plain & (byte >= b' ') & (byte != b'"') & (byte != b'\\')) {
        return out.push_str(text);
    }
    let quoted = serde_json::Value::from(text).to_string();
    out.push_str(&quoted[1..quoted.len() - 1]);
}
