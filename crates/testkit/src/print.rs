//! Plain printers for OPL, OSM XML and OsmChange.

use osmtide_model::{Body, Object};

/// The objects as osmium prints them with `-f opl`.
pub fn opl<'a>(objects: impl IntoIterator<Item = &'a Object>) -> String {
    objects.into_iter().map(opl_line).collect()
}

fn opl_line(object: &Object) -> String {
    fn list<T>(items: &[T], print: impl Fn(&T) -> String) -> String {
        items.iter().map(print).collect::<Vec<_>>().join(",")
    }
    let meta = object.meta;
    let body = match &object.body {
        Body::Node(None) => "x y".to_owned(),
        Body::Node(Some(at)) => format!("x{} y{}", degrees(at.x), degrees(at.y)),
        Body::Way(nodes) => format!("N{}", list(nodes, |id| format!("n{id}"))),
        Body::Relation(members) => format!("M{}", list(members, |m| format!("{}@{}", m.id, opl_text(&m.role)))),
    };
    format!(
        "{} v{} d{} c{} t{} i{} u{} T{} {body}\n",
        object.object_id(),
        meta.version,
        if meta.visible { 'V' } else { 'D' },
        meta.changeset,
        meta.timestamp.map(String::from).unwrap_or_default(),
        meta.uid,
        opl_text(&object.user),
        list(&object.tags, |(key, value)| format!("{}={}", opl_text(key), opl_text(value))),
    )
}

fn opl_text(text: &str) -> String {
    let escape = |c: char| match c as u32 {
        0x21..=0x7e if !"%,=@".contains(c) => c.to_string(),
        0xa1..=0xac | 0xae..=0x5ff => c.to_string(),
        code @ ..=0xff => format!("%{code:02x}%"),
        code => format!("%{code:04x}%"),
    };
    text.chars().map(escape).collect()
}

fn degrees(units: i32) -> String {
    format!("{:.7}", f64::from(units) / 1e7).trim_end_matches('0').trim_end_matches('.').to_owned()
}

/// A snapshot as an OSM XML document.
pub fn osm_xml<'a>(objects: impl IntoIterator<Item = &'a Object>) -> String {
    document("osm", &objects.into_iter().map(element).collect::<String>())
}

/// The records as an OsmChange document, in the order given, so that the action blocks alternate.
pub fn osm_change(records: &[Object]) -> String {
    let action = |record: &Object| match record.meta {
        meta if !meta.visible => "delete",
        meta if meta.version == 1 => "create",
        _ => "modify",
    };
    let blocks = records
        .chunk_by(|a, b| action(a) == action(b))
        .map(|block| format!("<{0}>\n{1}</{0}>\n", action(&block[0]), block.iter().map(element).collect::<String>()));
    document("osmChange", &blocks.collect::<String>())
}

fn document(root: &str, content: &str) -> String {
    format!("<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<{root} version=\"0.6\">\n{content}</{root}>\n")
}

fn element(object: &Object) -> String {
    let name = object.object_id().kind;
    let meta = object.meta;
    let mut text = format!(" <{name} id=\"{}\"", object.id);
    for (attribute, number) in [("version", meta.version), ("changeset", meta.changeset), ("uid", meta.uid)] {
        if number != 0 {
            text += &format!(" {attribute}=\"{number}\"");
        }
    }
    if let Some(timestamp) = meta.timestamp {
        text += &format!(" timestamp=\"{timestamp}\"");
    }
    if !object.user.is_empty() {
        text += &format!(" user=\"{}\"", xml_text(&object.user));
    }
    let mut children = String::new();
    match &object.body {
        Body::Node(None) => {}
        Body::Node(Some(at)) => text += &format!(" lat=\"{}\" lon=\"{}\"", degrees(at.y), degrees(at.x)),
        Body::Way(nodes) => children.extend(nodes.iter().map(|id| format!("  <nd ref=\"{id}\"/>\n"))),
        Body::Relation(members) => children.extend(members.iter().map(|member| {
            let id = member.id;
            let role = xml_text(&member.role);
            format!("  <member type=\"{}\" ref=\"{}\" role=\"{role}\"/>\n", id.kind, id.id)
        })),
    }
    children.extend(object.tags.iter().map(|(k, v)| format!("  <tag k=\"{}\" v=\"{}\"/>\n", xml_text(k), xml_text(v))));
    if children.is_empty() { format!("{text}/>\n") } else { format!("{text}>\n{children} </{name}>\n") }
}

fn xml_text(text: &str) -> String {
    let escape = |c: char| match c {
        '&' => "&amp;".to_owned(),
        '<' => "&lt;".to_owned(),
        '"' => "&quot;".to_owned(),
        '\t' | '\n' | '\r' => format!("&#{};", c as u32),
        _ => c.to_string(),
    };
    text.chars().map(escape).collect()
}
