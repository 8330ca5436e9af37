//! Edits as JSON Lines and as CSV. In CSV, users' text stands in JSON or is guarded, as in the table of versions.

use std::io;

use osmtide_geometry::Geometry;
use osmtide_history::Author;
use osmtide_history::table::guarded;
use osmtide_model::{Bounds, Result, Timestamp};
use osmtide_store::Action;
use serde::{Serialize, Serializer};

use super::Layout;
use crate::{Cause, Edit, EditState};

/// The columns of an edit, but for its geometry.
#[derive(Serialize)]
pub struct JsonRow<'a> {
    #[serde(rename = "type")]
    kind: &'static str,
    id: i64,
    version: Option<u32>,
    minor_version: Option<u32>,
    action: Action,
    tags_changed: bool,
    geometry_changed: bool,
    valid_from: Option<Timestamp>,
    valid_to: Option<Timestamp>,
    #[serde(flatten)]
    author: Author<'a>,
    cause: Option<Cause>,
    tags: Tags<'a>,
    tags_before: Option<Tags<'a>>,
    length_m: Option<f64>,
    length_change_m: Option<f64>,
    area_m2: Option<f64>,
    area_change_m2: Option<f64>,
    broken: Option<&'static str>,
    bbox_before: Option<[f64; 4]>,
    bbox: Option<[f64; 4]>,
}

struct Tags<'a>(&'a EditState);

impl Serialize for Tags<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(self.0.tags())
    }
}

impl<'a> JsonRow<'a> {
    /// The row of an edit.
    pub fn of(edit: &'a Edit) -> Self {
        let before = edit.before.as_ref();
        let after = &edit.after;
        let corners = |Bounds { min, max }| [min.lon(), min.lat(), max.lon(), max.lat()];
        let bbox = |state: &EditState| state.geometry()?.bounds().map(corners);
        Self {
            kind: after.object().id().kind.name(),
            id: after.object().id().id,
            version: Some(after.object().meta().version).filter(|&version| version != 0),
            minor_version: edit.minor_version,
            action: edit.action,
            tags_changed: edit.tags_changed,
            geometry_changed: edit.geometry_changed,
            valid_from: edit.valid_from,
            valid_to: edit.valid_to,
            author: edit.author(),
            cause: edit.cause,
            tags: Tags(after),
            tags_before: before.map(Tags),
            length_m: after.length_m(),
            length_change_m: edit.change_in(EditState::length_m),
            area_m2: after.area_m2(),
            area_change_m2: edit.change_in(EditState::area_m2),
            broken: after.broken(),
            bbox_before: before.and_then(bbox),
            bbox: bbox(after),
        }
    }
}

pub(super) fn json_lines(edits: &[Edit]) -> Result<Vec<u8>> {
    let mut lines = String::new();
    for edit in edits {
        let row = json(&JsonRow::of(edit))?;
        lines.push_str(&row[..row.len() - 1]);
        lines.push_str(r#","geometry":"#);
        match edit.after.geometry() {
            Some(geometry) => geometry.write_geojson(&mut lines),
            None => lines.push_str("null"),
        }
        lines.push_str("}\n");
    }
    Ok(lines.into_bytes())
}

pub(super) fn csv_heading() -> String {
    Vec::from_iter(Layout::Whole.columns().iter().map(|column| column.name())).join(",") + "\n"
}

pub(super) fn csv_lines(edits: &[Edit]) -> Result<Vec<u8>> {
    let mut out = csv::WriterBuilder::new().has_headers(false).from_writer(Vec::new());
    for edit in edits {
        let row = JsonRow::of(edit);
        let cells = (
            (row.kind, row.id, row.version, row.minor_version, row.action, row.tags_changed, row.geometry_changed),
            (row.valid_from, row.valid_to),
            (row.author.changeset, row.author.uid, row.author.user.map(guarded), row.cause),
            (json(&row.tags)?, row.tags_before.as_ref().map(json).transpose()?),
            (row.length_m, row.length_change_m, row.area_m2, row.area_change_m2, row.broken),
            row.bbox_before.as_ref().map(json).transpose()?,
            edit.after.geometry().map(hexadecimal),
            row.bbox.as_ref().map(json).transpose()?,
        );
        out.serialize(cells).map_err(io::Error::from)?;
    }
    Ok(out.into_inner().map_err(csv::IntoInnerError::into_error)?)
}

fn json(value: &impl Serialize) -> io::Result<String> {
    Ok(serde_json::to_string(value)?)
}

fn hexadecimal(geometry: &Geometry) -> String {
    let mut wkb = Vec::new();
    geometry.write_wkb(&mut wkb);
    hex::encode_upper(wkb)
}
