//! The polygons in GeoJSON text.

use osmtide_model::{Error, Location, Result, warn_once};
use serde_json::Value;

use super::Polygons;

const HINT: &str = "give a GeoJSON Polygon or MultiPolygon, alone or in a Feature or a FeatureCollection";

/// The polygons of each feature. Several documents may follow each other, as in a GeoJSON sequence.
///
/// A point beside them is a label, and is passed over. Where there is no polygon, closed lines serve as rings.
pub(super) fn parse(text: &str) -> Result<Vec<Polygons>> {
    let text = text.trim_start_matches('\u{feff}').replace('\u{1e}', " ");
    let documents = serde_json::Deserializer::from_str(&text).into_iter().collect::<Result<Vec<Value>, _>>();
    let documents = documents.map_err(|error| Error::input(format_args!("not JSON: {error}")).with_hint(HINT))?;
    let mut shapes = Shapes::default();
    documents.iter().try_for_each(|document| shapes.add(document, None))?;
    if shapes.polygons.is_empty() {
        shapes.polygons = std::mem::take(&mut shapes.closed_lines);
    }
    if let Some(error) = shapes.first_other.filter(|_| shapes.polygons.is_empty()) {
        return Err(error);
    }
    if let count @ 1.. = shapes.closed_lines.len() + shapes.gaps {
        warn_once(format!(
            "the region is without the GeoJSON's lines and empty features ({count} in all); if they are parts of a \
             boundary, that boundary is broken or incomplete"
        ));
    }
    Ok(shapes.polygons)
}

#[derive(Default)]
struct Shapes {
    polygons: Vec<Polygons>,
    closed_lines: Vec<Polygons>,
    /// The open lines, and the features without a geometry.
    gaps: usize,
    /// Why the first that is no polygon cannot be the region.
    first_other: Option<Error>,
}

impl Shapes {
    fn add(&mut self, value: &Value, feature: Option<usize>) -> Result<()> {
        let place = |error: Error| feature.into_iter().fold(error, |error, it| error.at(format_args!("feature {it}")));
        match value["type"].as_str() {
            Some("FeatureCollection") => {
                (1..).zip(list(&value["features"], "features")?).try_for_each(|(at, it)| self.add(it, Some(at)))
            }
            Some("GeometryCollection") => {
                list(&value["geometries"], "geometries")?.iter().try_for_each(|part| self.add(part, feature))
            }
            Some("Feature") => self.add(&value["geometry"], feature),
            kind => {
                let fault = self.add_geometry(kind, value).map_err(place)?;
                let error = fault.map(|fault| place(Error::input(fault).with_hint(HINT)));
                self.first_other = self.first_other.take().or(error);
                Ok(())
            }
        }
    }

    /// Gives the reason if the geometry is no polygon.
    fn add_geometry(&mut self, kind: Option<&str>, geometry: &Value) -> Result<Option<String>> {
        let coordinates = &geometry["coordinates"];
        let polygons = match kind {
            Some("Polygon") => vec![rings(coordinates)?],
            Some("MultiPolygon") => list(coordinates, "polygons")?.iter().map(rings).collect::<Result<_>>()?,
            Some(other) => {
                match other {
                    "Point" | "MultiPoint" => {}
                    "LineString" => self.add_line(ring(coordinates)?),
                    "MultiLineString" => rings(coordinates)?.into_iter().for_each(|line| self.add_line(line)),
                    _ => return Err(Error::input(format_args!("type {other:?} is not GeoJSON")).with_hint(HINT)),
                }
                return Ok(Some(format!("type {other:?} is not a polygon")));
            }
            None if geometry["elements"].is_array() => {
                return Err(Error::input("this is Overpass's own JSON, not GeoJSON")
                    .with_hint("in overpass turbo, export as GeoJSON"));
            }
            None => {
                self.gaps += 1;
                return Ok(Some("there is no geometry with a type".to_owned()));
            }
        };
        self.polygons.push(polygons);
        Ok(None)
    }

    fn add_line(&mut self, line: Vec<Location>) {
        if line.len() > 3 && line.first() == line.last() {
            self.closed_lines.push(vec![vec![line]]);
        } else {
            self.gaps += 1;
        }
    }
}

fn ring(line: &Value) -> Result<Vec<Location>> {
    list(line, "positions")?.iter().map(position).collect()
}

fn rings(polygon: &Value) -> Result<Vec<Vec<Location>>> {
    list(polygon, "rings")?.iter().map(ring).collect()
}

fn position(value: &Value) -> Result<Location> {
    let (lon, lat) = value[0].as_f64().zip(value[1].as_f64()).ok_or_else(|| {
        Error::input("a position is not [longitude, latitude]")
            .with_hint("give numbers without quotes, and check the depth of the brackets: three in a Polygon, four in a MultiPolygon")
    })?;
    Location::from_degrees(lon, lat)
}

fn list<'a>(value: &'a Value, of: &str) -> Result<&'a Vec<Value>> {
    value.as_array().ok_or_else(|| Error::input(format_args!("a list of {of} is missing")).with_hint(HINT))
}
