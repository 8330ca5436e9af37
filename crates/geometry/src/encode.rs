//! Geometry as WKB and as GeoJSON. An area is always a MultiPolygon, so that its type does not change with an edit.

use osmtide_model::{Coordinate, Location};

use crate::Geometry;

const WKB_LITTLE_ENDIAN: u8 = 1;
const EWKB_HAS_SRID: u32 = 1 << 29;

#[derive(Clone, Copy)]
enum WkbType {
    Point = 1,
    LineString = 2,
    Polygon = 3,
    MultiLineString = 5,
    MultiPolygon = 6,
}

impl Geometry {
    /// Appends little-endian well-known binary, in degrees and without an SRID.
    pub fn write_wkb(&self, out: &mut Vec<u8>) {
        self.write_projected_wkb(out, |point| [point.lon(), point.lat()]);
    }

    /// [`Self::write_wkb`] with the x and y that `project` gives each point.
    pub fn write_projected_wkb(&self, out: &mut Vec<u8>, project: impl Fn(Location) -> [f64; 2] + Copy) {
        self.write_binary(out, project, None);
    }

    /// Appends PostGIS's extended binary: [`Self::write_wkb`] with the SRID 4326.
    pub fn write_ewkb(&self, out: &mut Vec<u8>) {
        self.write_binary(out, |point| [point.lon(), point.lat()], Some(4326));
    }

    fn write_binary(&self, out: &mut Vec<u8>, project: impl Fn(Location) -> [f64; 2] + Copy, srid: Option<u32>) {
        match self {
            Self::Point(point) => {
                wkb_header(WkbType::Point, srid, out);
                wkb_point(project(*point), out);
            }
            Self::Line(points) => {
                wkb_header(WkbType::LineString, srid, out);
                wkb_points(points, out, project);
            }
            Self::Lines(lines) => {
                wkb_header(WkbType::MultiLineString, srid, out);
                wkb_count(lines.len(), out);
                for points in lines {
                    wkb_header(WkbType::LineString, srid, out);
                    wkb_points(points, out, project);
                }
            }
            Self::Area(polygons) => {
                wkb_header(WkbType::MultiPolygon, srid, out);
                wkb_count(polygons.len(), out);
                for polygon in polygons {
                    wkb_header(WkbType::Polygon, srid, out);
                    wkb_count(1 + polygon.holes.len(), out);
                    polygon.rings().for_each(|ring| wkb_points(ring, out, project));
                }
            }
        }
    }

    /// Appends a GeoJSON geometry object, with each coordinate in its shortest exact form.
    pub fn write_geojson(&self, out: &mut String) {
        match self {
            Self::Point(point) => {
                out.push_str(r#"{"type":"Point","coordinates":"#);
                json_point(point, out);
            }
            Self::Line(points) => {
                out.push_str(r#"{"type":"LineString","coordinates":"#);
                json_array(points, out, json_point);
            }
            Self::Lines(lines) => {
                out.push_str(r#"{"type":"MultiLineString","coordinates":"#);
                json_array(lines, out, |points, out| json_array(points, out, json_point));
            }
            Self::Area(polygons) => {
                out.push_str(r#"{"type":"MultiPolygon","coordinates":"#);
                json_array(polygons, out, |polygon, out| {
                    json_array(polygon.rings(), out, |ring, out| json_array(ring, out, json_point));
                });
            }
        }
        out.push('}');
    }
}

fn wkb_header(kind: WkbType, srid: Option<u32>, out: &mut Vec<u8>) {
    out.push(WKB_LITTLE_ENDIAN);
    out.extend((kind as u32 | srid.map_or(0, |_| EWKB_HAS_SRID)).to_le_bytes());
    out.extend(srid.into_iter().flat_map(u32::to_le_bytes));
}

fn wkb_count(count: usize, out: &mut Vec<u8>) {
    out.extend((count as u32).to_le_bytes());
}

fn wkb_point([x, y]: [f64; 2], out: &mut Vec<u8>) {
    out.extend(x.to_le_bytes());
    out.extend(y.to_le_bytes());
}

fn wkb_points(points: &[Location], out: &mut Vec<u8>, project: impl Fn(Location) -> [f64; 2]) {
    wkb_count(points.len(), out);
    points.iter().for_each(|&point| wkb_point(project(point), out));
}

#[inline]
fn json_point(point: &Location, out: &mut String) {
    out.push('[');
    Coordinate(point.x).write(out);
    out.push(',');
    Coordinate(point.y).write(out);
    out.push(']');
}

fn json_array<T>(items: impl IntoIterator<Item = T>, out: &mut String, write: impl Fn(T, &mut String)) {
    out.push('[');
    for (index, item) in items.into_iter().enumerate() {
        if index > 0 {
            out.push(',');
        }
        write(item, out);
    }
    out.push(']');
}
