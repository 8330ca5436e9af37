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
use super::layout::{Layout, Row, UniqueId};
use super::pieces::TextPiece;
use super::{geojson, pg};
use crate::Feature;

/// This many broken objects are warned of one by one. The rest are only logged, and counted.
const WARNINGS: u64 = 50;
/// The features that one thread turns into text at a time.
const TEXT_CHUNK: usize = 512;
/// The bytes of a building in GeoJSON.
pub(super) const TYPICAL_TEXT: usize = 400;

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

    fn add(&mut self, piece: &TextPiece) {
        self.points += piece.valid.points;
        self.lines += piece.valid.lines;
        self.multilines += piece.valid.multilines;
        self.areas += piece.valid.areas;
        piece.findings.broken.iter().for_each(|&(id, reason)| self.count_broken(id, reason));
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
    Text(TextOutput),
    #[cfg(feature = "parquet")]
    Table(Box<GeoParquet>),
}

struct TextOutput {
    sink: Sink,
    format: FeatureFormat,
    rows: u64,
    is_empty: bool,
    without_geometry: bool,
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
            _ => Encoder::Text(TextOutput { sink, format, rows: 0, is_empty: true, without_geometry: false }),
        };
        Ok(Self { encoder, layout, exported: Exported::default() })
    }

    /// Has GeoJSON show broken and shapeless objects too, with a null geometry.
    #[must_use]
    pub fn with_null_geometries(mut self) -> Self {
        match &mut self.encoder {
            Encoder::Text(text) => text.without_geometry = true,
            #[cfg(feature = "parquet")]
            Encoder::Table(_) => {}
        }
        self
    }

    /// Writes the next features.
    pub fn write(&mut self, features: &[Feature<'_>]) -> Result<()> {
        features.iter().for_each(|feature| self.exported.count(feature));
        let layout = &self.layout;
        match &mut self.encoder {
            Encoder::Text(text) => text.write_features(features, layout),
            #[cfg(feature = "parquet")]
            Encoder::Table(table) => features
                .iter()
                .filter_map(valid)
                .try_for_each(|(object, geometry)| table.write(object, geometry, layout)),
        }
    }

    /// What another thread needs to make its text, unless it is no text or needs each feature's place in it.
    pub(super) fn text_form(&self) -> Option<(FeatureFormat, Layout)> {
        let is_numbered = self.layout.unique_id == Some(UniqueId::Counter);
        match &self.encoder {
            Encoder::Text(text) if !is_numbered && !text.without_geometry => Some((text.format, self.layout.clone())),
            _ => None,
        }
    }

    /// Writes the next features, which are in its [`Self::text_form`].
    pub(super) fn write_piece(&mut self, piece: &TextPiece) -> Result<()> {
        self.exported.add(piece);
        match &mut self.encoder {
            Encoder::Text(text) => text.write(&piece.text),
            #[cfg(feature = "parquet")]
            Encoder::Table(_) => unreachable!("a table has no text form"),
        }
    }

    /// What it has written so far.
    pub(super) fn exported(&self) -> &Exported {
        &self.exported
    }

    /// Completes the output.
    pub fn finish(self) -> Result<Exported> {
        match self.encoder {
            Encoder::Text(text) => text.finish()?,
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

impl TextOutput {
    fn write_features(&mut self, features: &[Feature<'_>], layout: &Layout) -> Result<()> {
        let shown = features.iter().filter(|feature| self.without_geometry || valid(feature).is_some());
        let rows = Vec::from_iter(shown.zip(self.rows + 1..).map(|(feature, number)| Row {
            object: feature.object,
            geometry: valid(feature).map(|(_, geometry)| geometry),
            number,
        }));
        self.rows += rows.len() as u64;
        let format = self.format;
        let text_of = |rows: &[Row<'_>]| {
            let mut text = String::with_capacity(rows.len() * TYPICAL_TEXT);
            rows.iter().for_each(|&row| write_row(&mut text, row, format, layout));
            text
        };
        let texts: Vec<String> = rows.par_chunks(TEXT_CHUNK).map(text_of).collect();
        texts.iter().try_for_each(|text| self.write(text))
    }

    fn write(&mut self, mut text: &str) -> Result<()> {
        if self.is_empty && self.format == FeatureFormat::GeoJson {
            text = text.trim_start_matches(',');
        }
        self.is_empty &= text.is_empty();
        Ok(self.sink.write_all(text.as_bytes())?)
    }

    fn finish(mut self) -> Result<()> {
        if self.format == FeatureFormat::GeoJson {
            self.sink.write_all(b"\n]}\n")?;
        }
        self.sink.finish()
    }
}

/// In a collection each row starts with a comma, which the output takes from the first.
pub(super) fn write_row(text: &mut String, row: Row<'_>, format: FeatureFormat, layout: &Layout) {
    let (before, after) = match format {
        FeatureFormat::GeoJson => (",\n", ""),
        FeatureFormat::GeoJsonRecords => ("\u{1e}", "\n"),
        _ => ("", "\n"),
    };
    text.push_str(before);
    if format == FeatureFormat::Pg {
        pg::write(text, row, layout)
    } else {
        geojson::write(text, row, layout)
    }
    text.push_str(after);
}

fn valid<'a>(feature: &'a Feature<'_>) -> Option<(ObjectRef<'a>, &'a Geometry)> {
    if let Outcome::Valid(geometry) = &feature.outcome { Some((feature.object, geometry)) } else { None }
}
