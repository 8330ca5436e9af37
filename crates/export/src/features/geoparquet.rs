//! Features as GeoParquet 1.1: WKB, with a box for each row by which readers skip row groups.

use std::io::{self, BufWriter};

use osmtide_formats::Sink;
use osmtide_formats::parquet::{Cells, Column, Kind, Packer, TableWriter, Value};
use osmtide_geometry::Geometry;
use osmtide_model::{Bounds, ObjectRef, Result};
use serde_json::json;

use crate::Layout;

const CORNERS: [&str; 4] = ["xmin", "ymin", "xmax", "ymax"];
/// Each type of geometry, by its number in WKB.
const TYPES: [(u8, &str); 4] = [(1, "Point"), (2, "LineString"), (5, "MultiLineString"), (6, "MultiPolygon")];

/// The columns `geometry` and `bbox`, and what a file's footer says of them.
#[derive(Clone, Copy, Debug, Default)]
pub struct GeoColumns {
    /// The box around all geometries so far, as its four corners.
    pub extent: Option<[f64; 4]>,
    /// Their number.
    pub count: u64,
    /// A bit for each type of WKB.
    types: u8,
}

impl GeoColumns {
    /// The two columns.
    pub fn columns() -> [Column; 2] {
        [Column::new("geometry", Kind::Binary), Self::box_column("bbox")]
    }

    /// A column like `bbox`.
    pub fn box_column(name: &str) -> Column {
        Column::record(name, &CORNERS.map(|name| (name, Kind::Float64)))
    }

    /// Fills the two cells of a packed row.
    pub fn pack(row: &mut Packer<'_>, geometry: Option<&Geometry>) {
        let mut wkb = Vec::new();
        geometry.inspect(|geometry| geometry.write_wkb(&mut wkb));
        row.value(geometry.map(|_| &wkb[..]));
        Self::pack_box(row, geometry);
    }

    /// Fills the cell of a [`Self::box_column`].
    pub fn pack_box(row: &mut Packer<'_>, geometry: Option<&Geometry>) {
        row.record(geometry.and_then(Geometry::bounds).map(|bounds| corners(bounds).map(Value::from)));
    }

    /// Takes note of one row's two cells.
    fn add(&mut self, wkb: &[u8], [west, south, east, north]: [f64; 4]) {
        self.count += 1;
        self.types |= 1 << (wkb[1] & 7);
        let all = self.extent.unwrap_or([west, south, east, north]);
        self.extent = Some([all[0].min(west), all[1].min(south), all[2].max(east), all[3].max(north)]);
    }

    /// The value of the footer's key `geo`.
    pub fn metadata(&self) -> String {
        let types = TYPES.iter().filter(|(number, _)| self.types >> number & 1 == 1).map(|(_, name)| name);
        let mut column = json!({
            "encoding": "WKB",
            "geometry_types": Vec::from_iter(types),
            "orientation": "counterclockwise",
            "covering": {"bbox": serde_json::Map::from_iter(CORNERS.map(|name| (name.into(), json!(["bbox", name]))))},
        });
        if let Some(extent) = self.extent {
            column["bbox"] = json!(extent);
        }
        json!({"version": "1.1.0", "primary_column": "geometry", "columns": {"geometry": column}}).to_string()
    }

    /// Takes note of a packed row, whose last two columns are these.
    pub fn add_packed(&mut self, columns: &[Column], row: &[u8]) {
        let mut cells = Cells::of(row);
        columns[..columns.len() - 2].iter().for_each(|column| cells.skip(column));
        if let (Some([Value::Bytes(wkb)]), Some(corners)) =
            (cells.record([Kind::Binary]), cells.record([Kind::Float64; 4]))
        {
            self.add(wkb, corners.map(|corner| if let Value::Float64(degrees) = corner { degrees } else { 0.0 }));
        }
    }
}

pub(super) struct GeoParquet {
    table: TableWriter<BufWriter<Sink>>,
    metadata: bool,
    geo: GeoColumns,
    wkb: Vec<u8>,
}

impl GeoParquet {
    pub fn new(sink: Sink, metadata: bool) -> Result<Self> {
        let mut columns = vec![Column::new("@type", Kind::Text), Column::new("@id", Kind::Int64)];
        if metadata {
            columns.extend(["@version", "@changeset", "@uid"].map(|name| Column::new(name, Kind::Int64)));
            columns.extend([Column::new("@timestamp", Kind::Timestamp), Column::new("@user", Kind::Text)]);
        }
        columns.push(Column::map("tags"));
        columns.extend(GeoColumns::columns());
        let table = TableWriter::new(BufWriter::new(sink), &columns)?;
        Ok(Self { table, metadata, geo: GeoColumns::default(), wkb: Vec::new() })
    }

    pub fn write(&mut self, object: ObjectRef<'_>, geometry: &Geometry, layout: &Layout) -> Result<()> {
        let corners = geometry.bounds().map(corners);
        self.wkb.clear();
        geometry.write_wkb(&mut self.wkb);
        corners.inspect(|&corners| self.geo.add(&self.wkb, corners));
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
            .record(corners.map(|corners| corners.map(Value::from)))
            .finish()
    }

    pub fn finish(self) -> Result<()> {
        let sink = self.table.finish(&[("geo", &self.geo.metadata())])?;
        sink.into_inner().map_err(io::IntoInnerError::into_error)?.finish()
    }
}

fn corners(Bounds { min, max }: Bounds) -> [f64; 4] {
    [min.lon(), min.lat(), max.lon(), max.lat()]
}
