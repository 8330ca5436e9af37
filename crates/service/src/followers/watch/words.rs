//! What an edit changed, in words.

use std::collections::{BTreeMap, HashSet};

use osmtide_edits::{Edit, EditState};
use osmtide_geometry::{Geometry, Polygon};
use osmtide_model::{Location, ObjectType};
use osmtide_store::Action;

/// The tags that one sentence names.
const MOST_TAGS: usize = 8;
const MOST_CHARACTERS: usize = 80;

/// Like `way 12 (High Street)`.
pub(super) fn subject(edit: &Edit) -> String {
    let id = edit.after.object().id();
    let name = edit.states().find_map(|state| state.tags().find(|(key, _)| *key == "name"));
    let name = name.map(|(_, name)| format!(" ({})", short(name))).unwrap_or_default();
    format!("{} {}{name}", id.kind.name(), id.id)
}

/// Like `name: A → B; moved 3 m`.
pub(super) fn change(edit: &Edit) -> String {
    let Some(before) = &edit.before else { return whole("created", "with", &edit.after) };
    if edit.action == Action::Delete {
        return whole("deleted", "having had", before);
    }
    let mut parts = limited(tag_changes(before, &edit.after));
    if edit.geometry_changed {
        parts.push(shape_change(edit, before));
    }
    if parts.is_empty() { "a new version with the same tags and shape".to_owned() } else { parts.join("; ") }
}

fn whole(verb: &str, link: &str, state: &EditState) -> String {
    let tags = limited(state.tags().map(|(key, value)| format!("{}={}", short(key), short(value))).collect());
    if tags.is_empty() { verb.to_owned() } else { format!("{verb}, {link} {}", tags.join(", ")) }
}

fn tag_changes(before: &EditState, after: &EditState) -> Vec<String> {
    let mut values = BTreeMap::<&str, [Option<&str>; 2]>::new();
    for (side, state) in [before, after].into_iter().enumerate() {
        state.tags().for_each(|(key, value)| values.entry(key).or_default()[side] = Some(value));
    }
    let changes = values.into_iter().filter(|(_, [old, new])| old != new);
    let in_words = |(key, values): (&str, [Option<&str>; 2])| match values.map(|value| value.map(short)) {
        [Some(old), Some(new)] => format!("{}: {old} → {new}", short(key)),
        [Some(old), None] => format!("removed {}={old}", short(key)),
        [None, new] => format!("added {}={}", short(key), new.unwrap_or_default()),
    };
    changes.map(in_words).collect()
}

fn shape_change(edit: &Edit, before: &EditState) -> String {
    match (before.broken(), edit.after.broken()) {
        (None, Some(fault)) => return format!("its geometry is now broken ({fault})"),
        (Some(_), None) if edit.after.geometry().is_some() => return "its geometry is mended".to_owned(),
        _ => {}
    }
    let start = match (metres_moved(edit), edit.after.outline()) {
        (Some(metres), Some(Geometry::Point(_))) => format!("moved {metres:.1} m"),
        (Some(metres), _) => format!("moved by up to {metres:.1} m"),
        (None, _) if edit.after.object().id().kind != ObjectType::Relation => "its shape changed".to_owned(),
        (None, _) => "its shape or its members changed".to_owned(),
    };
    let measure = |name: &str, change: Option<f64>, unit: &str| {
        change.filter(|change| change.abs() >= 0.5).map(|change| format!(", {name} {change:+.0} {unit}"))
    };
    let length = measure("length", edit.change_in(EditState::length_m), "m");
    let area = measure("area", edit.change_in(EditState::area_m2), "m²");
    [start].into_iter().chain(length).chain(area).collect()
}

/// How far the point went that went farthest. It is unknown where points were added, removed or reordered.
pub(super) fn metres_moved(edit: &Edit) -> Option<f64> {
    let [old, new] = [edit.before.as_ref()?, &edit.after].map(|state| state.outline().map(|it| lines(it).concat()));
    let (old, new) = old.zip(new).filter(|(old, new)| old.len() == new.len())?;
    let known: HashSet<&Location> = old.iter().collect();
    let mut farthest: Option<f64> = None;
    for (&from, &to) in old.iter().zip(&new).filter(|(from, to)| from != to) {
        if known.contains(&to) {
            return None;
        }
        let metres = Geometry::Line(vec![from, to]).length_m()?;
        farthest = Some(farthest.map_or(metres, |farthest| farthest.max(metres)));
    }
    farthest
}

/// Its point, lines or rings.
pub(super) fn lines(geometry: &Geometry) -> Vec<&[Location]> {
    match geometry {
        Geometry::Point(point) => vec![std::slice::from_ref(point)],
        Geometry::Line(points) => vec![points],
        Geometry::Lines(lines) => lines.iter().map(Vec::as_slice).collect(),
        Geometry::Area(polygons) => polygons.iter().flat_map(Polygon::rings).collect(),
    }
}

fn limited(mut parts: Vec<String>) -> Vec<String> {
    if parts.len() > MOST_TAGS + 1 {
        let rest = parts.split_off(MOST_TAGS).len();
        parts.push(format!("and {rest} more tags"));
    }
    parts
}

/// On one line, so that no tag can pass for a line of the message.
pub(super) fn short(text: &str) -> String {
    let breaks = |character: char| character.is_control() || matches!(character, '\u{2028}' | '\u{2029}');
    let mut characters = text.chars().map(|character| if breaks(character) { ' ' } else { character });
    let start: String = characters.by_ref().take(MOST_CHARACTERS).collect();
    if characters.next().is_some() { start + "…" } else { start }
}
