//! The columns of an edit in Parquet.

use osmtide_export::GeoColumns;
use osmtide_formats::parquet::{Column, Kind, Packer, Value};
use rayon::prelude::*;

use crate::{Cause, Edit, EditState};

/// Which columns a table has. The last two are those of [`GeoColumns`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Layout {
    /// All.
    Whole,
    /// All but `valid_to`, which a row that is never changed cannot have.
    Appended,
}

impl Layout {
    /// The columns.
    pub fn columns(self) -> Vec<Column> {
        let of_kind = |kind, names: &[&str]| Vec::from_iter(names.iter().map(|name| Column::new(name, kind)));
        let times: &[&str] = if self == Self::Whole { &["valid_from", "valid_to"] } else { &["valid_from"] };
        let groups = [
            of_kind(Kind::Text, &["type"]),
            of_kind(Kind::Int64, &["id", "version", "minor_version"]),
            of_kind(Kind::Text, &["action"]),
            of_kind(Kind::Bool, &["tags_changed", "geometry_changed"]),
            of_kind(Kind::Microseconds, times),
            of_kind(Kind::Int64, &["changeset", "uid"]),
            of_kind(Kind::Text, &["user", "cause"]),
            vec![Column::map("tags"), Column::map("tags_before")],
            of_kind(Kind::Float64, &["length_m", "length_change_m", "area_m2", "area_change_m2"]),
            of_kind(Kind::Text, &["broken"]),
            vec![GeoColumns::box_column("bbox_before")],
            GeoColumns::columns().into(),
        ];
        groups.concat()
    }

    /// Their packed rows, made on all cores.
    pub fn rows(self, edits: &[Edit]) -> Vec<Vec<u8>> {
        edits.par_iter().map(|edit| self.row(edit)).collect()
    }

    fn row(self, edit: &Edit) -> Vec<u8> {
        let before = edit.before.as_ref();
        let after = &edit.after;
        let author = edit.author();
        let id = after.object().id();
        let version = after.object().meta().version;
        let mut bytes = Vec::with_capacity(512);
        let row = &mut Packer(&mut bytes);
        row.value(id.kind.name()).value(id.id).value((version != 0).then_some(version)).value(edit.minor_version);
        row.value(edit.action.name()).value(edit.tags_changed).value(edit.geometry_changed);
        row.value(Value::microseconds(edit.valid_from));
        if self == Self::Whole {
            row.value(Value::microseconds(edit.valid_to));
        }
        row.value(author.changeset).value(author.uid).value(author.user).value(edit.cause.map(Cause::name));
        row.map(Some(after.tags())).map(before.map(EditState::tags));
        row.value(after.length_m()).value(edit.change_in(EditState::length_m));
        row.value(after.area_m2()).value(edit.change_in(EditState::area_m2));
        row.value(after.broken());
        GeoColumns::pack_box(row, before.and_then(EditState::geometry));
        GeoColumns::pack(row, after.geometry());
        bytes
    }
}
