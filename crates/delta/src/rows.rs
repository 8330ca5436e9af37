//! Packed rows, their places, and the rows of a view's features.

use osmtide_export::{ChangeFilter, GeoColumns, Scope, for_each_batch, is_feature};
use osmtide_formats::parquet::{Cells, Column, Kind, Packer, Value};
use osmtide_geometry::{Geometry, Outcome, build, hilbert_place};
use osmtide_history::Author;
use osmtide_model::{ObjectId, ObjectRef, ObjectType, Result, TagValue};
use osmtide_store::View;

use crate::TableContent;

/// Features that span more degrees have files of their own, so that they do not widen the boxes of all others.
const WIDE: f64 = 1.0;

#[derive(Debug, PartialEq, Eq)]
pub(crate) struct Row {
    /// Rows that are near each other on the map have near numbers. It is part of the table's format.
    pub place: u64,
    pub id: ObjectId,
    pub bytes: Vec<u8>,
}

impl Row {
    /// The row with these packed cells.
    pub fn of(bytes: Vec<u8>, columns: &[Column]) -> Self {
        let mut cells = Cells::of(&bytes);
        let (Some([Value::Bytes(name)]), Some([Value::Int64(id)])) =
            (cells.record([Kind::Text]), cells.record([Kind::Int64]))
        else {
            unreachable!("each row starts with its object");
        };
        let kind = ObjectType::ALL.into_iter().find(|kind| kind.name().as_bytes() == name).unwrap_or(ObjectType::Node);
        columns[2..columns.len() - 1].iter().for_each(|column| cells.skip(column));
        let place = match cells.record([Kind::Float64; 4]) {
            Some([Value::Float64(west), Value::Float64(south), Value::Float64(east), Value::Float64(north)]) => {
                let is_wide = east - west > WIDE || north - south > WIDE;
                u64::from(is_wide) << 62 | hilbert_place([(west + east) / 2.0, (south + north) / 2.0], 180.0)
            }
            _ => 0,
        };
        Self { place, id: ObjectId::new(kind, id), bytes }
    }

    pub fn key(&self) -> (u64, ObjectId) {
        (self.place, self.id)
    }
}

/// Makes the rows of features.
pub(crate) struct FeatureRows<'a> {
    content: &'a TableContent,
    filter: ChangeFilter,
    columns: Vec<Column>,
}

impl<'a> FeatureRows<'a> {
    pub fn new(content: &'a TableContent) -> Result<Self> {
        Ok(Self { content, filter: content.filter()?, columns: content.columns() })
    }

    /// Gives `each` all rows of the view.
    pub fn each(&self, view: &View, mut each: impl FnMut(Row) -> Result<()>) -> Result<()> {
        let Some(region) = &self.filter.region else { return self.each_in(view, Scope::All, each) };
        let near = view.ids_in_box(region.bounds())?;
        near.chunks(view.chunk_length()).try_for_each(|ids| self.each_in(view, Scope::Ids(&ids), &mut each))
    }

    /// Gives `each` the rows of the objects in `scope`, in their order.
    pub fn each_in(&self, view: &View, scope: Scope<'_>, mut each: impl FnMut(Row) -> Result<()>) -> Result<()> {
        let ChangeFilter { tags, region } = &self.filter;
        let wanted =
            |object: ObjectRef<'_>| is_feature(object) && tags.as_ref().is_none_or(|tags| tags.matches(object));
        for_each_batch(view, scope, wanted, |batch| {
            let rows = batch.map(|object, lookup| {
                let Outcome::Valid(geometry) = build(object, lookup)? else { return Ok(None) };
                Ok(region
                    .as_ref()
                    .is_none_or(|region| region.intersects(&geometry))
                    .then(|| self.row(object, &geometry)))
            })?;
            rows.into_iter().flatten().try_for_each(&mut each)
        })
    }

    fn row(&self, object: ObjectRef<'_>, geometry: &Geometry) -> Row {
        let mut bytes = Vec::with_capacity(256);
        let row = &mut Packer(&mut bytes);
        row.value(object.id().kind.name()).value(object.id().id);
        if self.content.metadata {
            let meta = object.meta();
            let author = Author::of(object);
            row.value((meta.version != 0).then_some(meta.version)).value(author.changeset).value(author.uid);
            row.value(Value::microseconds(meta.timestamp)).value(author.user);
        }
        for column in &self.content.columns {
            row.value(match object.tag(&column.key).and_then(|text| column.kind.parse(text)) {
                None => Value::Null,
                Some(TagValue::Text(text)) => text.into(),
                Some(TagValue::Integer(number)) => number.into(),
                Some(TagValue::Boolean(truth)) => truth.into(),
                Some(TagValue::Real(number)) => number.into(),
            });
        }
        row.map(Some(object.tags()));
        GeoColumns::pack(row, Some(geometry));
        Row::of(bytes, &self.columns)
    }
}
