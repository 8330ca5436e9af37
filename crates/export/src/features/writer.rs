//! Writing features in any of their formats, and accounting for those that are broken.

use std::collections::BTreeMap;
use std::io::Write;
use std::path::Path;
use std::str::FromStr;

use osmtide_formats::Sink;
use osmtide_geometry::{Broken, Geometry, Outcome};
use osmtide_model::{Error, ObjectId, ObjectRef, Result};
use rayon::prelude::*;
use serde::Serialize;

#[cfg(feature = "parquet")]
use super::geoparquet::GeoParquet;
use super::layout::{Layout, Row};
use super::{geojson, pg};
use crate::Feature;

/// This many broken objects are warned of one by one. The rest are only logged, and counted.
const WARNINGS: u64 = 50;
/// The features that one thread turns into text at a time.
const TEXT_CHUNK: usize = 512;
/// The bytes of a building in GeoJSON.
const TYPICAL_TEXT: usize = 400;

/// A format of features.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FeatureFormat {
    /// One FeatureCollection.
    GeoJson,
    /// One Feature on each line.
    GeoJsonLines,
    /// The same with a record separator before each, as in RFC 8142.
    GeoJsonRecords,
    /// GeoParquet 1.1.
    GeoParquet,
    /// Rows for PostgreSQL's `COPY`.
    Pg,
}

impl FeatureFormat {
    /// The format that a file's ending stands for.
    pub fn of_path(path: &Path) -> Option<Self> {
        path.extension()?.to_str()?.parse().ok()
    }
}

impl FromStr for FeatureFormat {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        match text.to_ascii_lowercase().as_str() {
            "geojson" | "json" => Ok(Self::GeoJson),
            "geojsonseq" | "geojsonl" | "jsonl" | "jsonseq" => Ok(Self::GeoJsonLines),
            "geojsons" => Ok(Self::GeoJsonRecords),
            "parquet" | "geoparquet" => Ok(Self::GeoParquet),
            "pg" => Ok(Self::Pg),
            _ => Err(Error::usage(format_args!("{text:?} is not geojson, geojsonseq, geojsons, parquet or pg"))),
        }
    }
}

/// What was written, and what was left out.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Exported {
    /// The points.
    pub points: u64,
    /// The lines of ways.
    pub lines: u64,
    /// The routes and boundaries as lines.
    #[serde(skip_serializing_if = "is_zero")]
    pub multilines: u64,
    /// The areas.
    pub areas: u64,
    /// The broken objects, by [`Broken::name`].
    pub broken: BTreeMap<&'static str, u64>,
}

fn is_zero(count: &u64) -> bool {
    *count == 0
}

impl Exported {
    /// Takes note of one, and warns if it is among the first that are broken.
    pub fn count(&mut self, feature: &Feature<'_>) {
        match feature.outcome {
            Outcome::Valid(Geometry::Point(_)) => self.points += 1,
            Outcome::Valid(Geometry::Line(_)) => self.lines += 1,
            Outcome::Valid(Geometry::Lines(_)) => self.multilines += 1,
            Outcome::Valid(Geometry::Area(_)) => self.areas += 1,
            Outcome::Broken(reason) => self.count_broken(feature.object.id(), reason),
            Outcome::Shapeless => {}
        }
    }

    fn count_broken(&mut self, id: ObjectId, reason: Broken) {
        *self.broken.entry(reason.name()).or_default() += 1;
        if self.broken_total() <= WARNINGS {
            tracing::warn!("{id} is broken ({}): {reason}", reason.name());
        } else {
            tracing::info!("{id} is broken ({}): {reason}", reason.name());
        }
    }

    /// The number of features.
    pub fn total(&self) -> u64 {
        self.points + self.lines + self.multilines + self.areas
    }

    /// The number of objects that are broken.
    pub fn broken_total(&self) -> u64 {
        self.broken.values().sum()
    }
}

/// Writes features in the order given. A broken one is reported in the log, and left out.
pub struct FeatureWriter {
    encoder: Encoder,
    layout: Layout,
    exported: Exported,
}

enum Encoder {
    Text {
        sink: Sink,
        format: FeatureFormat,
        rows: u64,
        without_geometry: bool,
    },
    #[cfg(feature = "parquet")]
    Table(Box<GeoParquet>),
}

impl FeatureWriter {
    /// Starts the output.
    pub fn new(mut sink: Sink, format: FeatureFormat, layout: Layout) -> Result<Self> {
        if format == FeatureFormat::GeoParquet && (layout.attributes.is_some() || layout.unique_id.is_some()) {
            return Err(Error::usage("GeoParquet has fixed columns, so it takes neither -a nor -u")
                .with_hint("it always has the type and the id, and --metadata adds the rest"));
        }
        if format == FeatureFormat::Pg && layout.metadata {
            return Err(
                Error::usage("pg does not take --metadata").with_hint("name its columns with -a, as in -a id,version")
            );
        }
        if format == FeatureFormat::GeoJson {
            sink.write_all(br#"{"type":"FeatureCollection","features":["#)?;
        }
        let encoder = match format {
            #[cfg(feature = "parquet")]
            FeatureFormat::GeoParquet => Encoder::Table(Box::new(GeoParquet::new(sink, layout.metadata)?)),
            #[cfg(not(feature = "parquet"))]
            FeatureFormat::GeoParquet => return Err(Error::usage("this build has no Parquet")),
            _ => Encoder::Text { sink, format, rows: 0, without_geometry: false },
        };
        Ok(Self { encoder, layout, exported: Exported::default() })
    }

    /// Has GeoJSON show broken and shapeless objects too, with a null geometry.
    #[must_use]
    pub fn with_null_geometries(mut self) -> Self {
        match &mut self.encoder {
            Encoder::Text { without_geometry, .. } => *without_geometry = true,
            #[cfg(feature = "parquet")]
            Encoder::Table(_) => {}
        }
        self
    }

    /// Writes the next features.
    pub fn write(&mut self, features: &[Feature<'_>]) -> Result<()> {
        features.iter().for_each(|feature| self.exported.count(feature));
        let layout = &self.layout;
        let (sink, format, written, without_geometry) = match &mut self.encoder {
            #[cfg(feature = "parquet")]
            Encoder::Table(table) => {
                let mut valid = features.iter().filter_map(valid);
                return valid.try_for_each(|(object, geometry)| table.write(object, geometry, layout));
            }
            Encoder::Text { sink, format, rows, without_geometry } => (sink, *format, rows, *without_geometry),
        };
        let shown = features.iter().filter(|feature| without_geometry || valid(feature).is_some());
        let rows = Vec::from_iter(shown.zip(*written + 1..).map(|(feature, number)| Row {
            object: feature.object,
            geometry: valid(feature).map(|(_, geometry)| geometry),
            number,
        }));
        *written += rows.len() as u64;
        let texts: Vec<String> = rows.par_chunks(TEXT_CHUNK).map(|rows| text_of(rows, format, layout)).collect();
        Ok(texts.iter().try_for_each(|text| sink.write_all(text.as_bytes()))?)
    }

    /// Completes the output.
    pub fn finish(self) -> Result<Exported> {
        match self.encoder {
            Encoder::Text { mut sink, format: FeatureFormat::GeoJson, .. } => {
                sink.write_all(b"\n]}\n")?;
                sink.finish()?;
            }
            Encoder::Text { sink, .. } => sink.finish()?,
            #[cfg(feature = "parquet")]
            Encoder::Table(table) => table.finish()?,
        }
        if self.exported.broken_total() > WARNINGS {
            let counts = Vec::from_iter(self.exported.broken.iter().map(|(name, count)| format!("{count} {name}")));
            let total = self.exported.broken_total();
            tracing::warn!("{total} objects are broken: {}; -v names them all", counts.join(", "));
        }
        Ok(self.exported)
    }
}

fn text_of(rows: &[Row<'_>], format: FeatureFormat, layout: &Layout) -> String {
    let mut text = String::with_capacity(rows.len() * TYPICAL_TEXT);
    for &row in rows {
        let (before, after) = match format {
            FeatureFormat::GeoJson if row.number == 1 => ("\n", ""),
            FeatureFormat::GeoJson => (",\n", ""),
            FeatureFormat::GeoJsonRecords => ("\u{1e}", "\n"),
            _ => ("", "\n"),
        };
        text.push_str(before);
        if format == FeatureFormat::Pg {
            pg::write(&mut text, row, layout)
        } else {
            geojson::write(&mut text, row, layout)
        }
        text.push_str(after);
    }
    text
}

fn valid<'a>(feature: &'a Feature<'_>) -> Option<(ObjectRef<'a>, &'a Geometry)> {
    if let Outcome::Valid(geometry) = &feature.outcome { Some((feature.object, geometry)) } else { None }
}
