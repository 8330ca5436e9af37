//! Features as GeoParquet 1.1: WKB, with a box for each row by which readers skip row groups.

use std::io::{self, BufWriter};

use osmtide_formats::Sink;
use osmtide_formats::parquet::{Column, Kind, TableWriter, Value};
use osmtide_geometry::Geometry;
use osmtide_model::{Bounds, ObjectRef, Result};
use serde_json::json;

use crate::{Exported, Layout};

const CORNERS: [&str; 4] = ["xmin", "ymin", "xmax", "ymax"];

pub(super) struct GeoParquet {
    table: TableWriter<BufWriter<Sink>>,
    metadata: bool,
    bounds: Option<Bounds>,
    wkb: Vec<u8>,
}

impl GeoParquet {
    pub fn new(sink: Sink, metadata: bool) -> Result<Self> {
        let mut columns = vec![Column::new("@type", Kind::Text), Column::new("@id", Kind::Int64)];
        if metadata {
            columns.extend(["@version", "@changeset", "@uid"].map(|name| Column::new(name, Kind::Int64)));
            columns.extend([Column::new("@timestamp", Kind::Timestamp), Column::new("@user", Kind::Text)]);
        }
        let bbox = Column::record("bbox", &CORNERS.map(|name| (name, Kind::Float64)));
        columns.extend([Column::map("tags"), Column::new("geometry", Kind::Binary), bbox]);
        Ok(Self { table: TableWriter::new(BufWriter::new(sink), &columns)?, metadata, bounds: None, wkb: Vec::new() })
    }

    pub fn write(&mut self, object: ObjectRef<'_>, geometry: &Geometry, layout: &Layout) -> Result<()> {
        let bounds = geometry.bounds();
        self.bounds = self.bounds.into_iter().chain(bounds).reduce(Bounds::union);
        self.wkb.clear();
        geometry.write_wkb(&mut self.wkb);
        let mut row = self.table.row().value(object.id().kind.name()).value(object.id().id);
        if self.metadata {
            let meta = object.meta();
            for number in [meta.version, meta.changeset, meta.uid] {
                row = row.value(Some(number).filter(|&number| number != 0));
            }
            row = row.value(meta.timestamp).value(Some(object.user()).filter(|user| !user.is_empty()));
        }
        row.map(layout.rules.tags(object))
            .value(&self.wkb[..])
            .record(bounds.map(|b| corners(b).map(Value::from)))
            .finish()
    }

    pub fn finish(self, exported: &Exported) -> Result<()> {
        let types = [
            ("Point", exported.points),
            ("LineString", exported.lines),
            ("MultiLineString", exported.multilines),
            ("MultiPolygon", exported.areas),
        ];
        let mut column = json!({
            "encoding": "WKB",
            "geometry_types": Vec::from_iter(types.iter().filter(|kind| kind.1 > 0).map(|kind| kind.0)),
            "orientation": "counterclockwise",
            "covering": {"bbox": serde_json::Map::from_iter(CORNERS.map(|name| (name.into(), json!(["bbox", name]))))},
        });
        if let Some(bounds) = self.bounds {
            column["bbox"] = json!(corners(bounds));
        }
        let geo = json!({"version": "1.1.0", "primary_column": "geometry", "columns": {"geometry": column}});
        self.table.finish(&[("geo", &geo.to_string())])?.into_inner().map_err(io::IntoInnerError::into_error)?.finish()
    }
}

fn corners(Bounds { min, max }: Bounds) -> [f64; 4] {
    [min.lon(), min.lat(), max.lon(), max.lat()]
}
