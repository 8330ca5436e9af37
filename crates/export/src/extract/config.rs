//! The JSON file of `osmium extract --config`, which lists regions and their outputs.

use std::path::{Path, PathBuf};

use osmtide_formats::text_file::{self, from_home};
use osmtide_geometry::Region;
use osmtide_model::spelling::{key_hint, nearest};
use osmtide_model::{Bounds, Error, Location, Result};
use serde::Deserialize;
use serde_json::{Map, Value, json};

use crate::read_region;

/// One entry of the file.
pub struct ConfiguredExtract {
    /// What to cut.
    pub region: Region,
    /// The file to write, or `-`.
    pub output: PathBuf,
    /// Its format, where the name does not tell.
    pub format: Option<String>,
    /// Header settings, as `KEY=VALUE` or `KEY!`.
    pub header: Vec<String>,
}

#[derive(Deserialize)]
struct Config {
    extracts: Vec<Entry>,
    directory: Option<PathBuf>,
    #[serde(flatten)]
    unknown: Map<String, Value>,
}

#[derive(Deserialize)]
struct Entry {
    output: PathBuf,
    output_format: Option<String>,
    #[serde(default)]
    output_header: Map<String, Value>,
    #[serde(default, rename = "description")]
    _description: Value,
    bbox: Option<Value>,
    polygon: Option<Value>,
    multipolygon: Option<Value>,
    #[serde(flatten)]
    unknown: Map<String, Value>,
}

#[derive(Deserialize)]
#[serde(untagged)]
enum Corners {
    Listed([f64; 4]),
    Named { left: f64, bottom: f64, right: f64, top: f64 },
}

/// The extracts in the file at `path`. Outputs go into `directory`, or else into the one that the file names.
pub fn read_extracts(path: &Path, directory: Option<&Path>) -> Result<Vec<ConfiguredExtract>> {
    let text = text_file::read(path, 256)?;
    let config: Config = serde_json::from_str(&text).map_err(|error| Error::input(error).at(path.display()))?;
    check_unknown_keys(path, &config.unknown, &["extracts", "directory"])?;
    if config.extracts.is_empty() {
        return Err(Error::input(format_args!("{} lists no extracts", path.display())));
    }
    let directory = &from_home(directory.or(config.directory.as_deref()).unwrap_or(Path::new("")))?;
    let mut extracts: Vec<ConfiguredExtract> = Vec::new();
    for entry in &config.extracts {
        let known = ["output", "output_format", "output_header", "description", "bbox", "polygon", "multipolygon"];
        check_unknown_keys(path, &entry.unknown, &known)?;
        let in_entry = |error: Error| error.at(format_args!("{}: {}", path.display(), entry.output.display()));
        let extract = entry.resolve(path.parent().unwrap_or(Path::new("")), directory).map_err(in_entry)?;
        if extracts.iter().any(|earlier| earlier.output == extract.output) {
            return Err(in_entry(Error::input("two extracts have this output")));
        }
        extracts.push(extract);
    }
    Ok(extracts)
}

/// osmium ignores them, so files in use may have some of their own. Only a misspelt one is refused.
fn check_unknown_keys(path: &Path, unknown: &Map<String, Value>, known: &[&str]) -> Result<()> {
    for key in unknown.keys() {
        let hint = key_hint(key, known.iter().copied());
        if nearest(key, known.iter().copied()).is_some() {
            return Err(Error::input(format_args!("{}: unknown key {key:?}", path.display())).with_hint(hint));
        }
        tracing::warn!("{}: the key {key:?} is ignored; {hint}", path.display());
    }
    Ok(())
}

impl Entry {
    fn resolve(&self, beside: &Path, directory: &Path) -> Result<ConfiguredExtract> {
        let region = match (&self.bbox, &self.polygon, &self.multipolygon) {
            (Some(corners), None, None) => read_box(corners)?,
            (None, Some(shape), None) => read_shape(shape, "Polygon", beside)?,
            (None, None, Some(shape)) => read_shape(shape, "MultiPolygon", beside)?,
            _ => return Err(Error::input("an extract needs exactly one of bbox, polygon and multipolygon")),
        };
        let setting = |(key, value): (&String, &Value)| match value {
            Value::Null => format!("{key}!"),
            Value::String(text) => format!("{key}={text}"),
            other => format!("{key}={other}"),
        };
        let output = from_home(&self.output)?;
        Ok(ConfiguredExtract {
            region,
            output: if output == Path::new("-") { output } else { directory.join(output) },
            format: self.output_format.clone(),
            header: self.output_header.iter().map(setting).collect(),
        })
    }
}

/// Any two opposite corners.
fn read_box(corners: &Value) -> Result<Region> {
    let corners = Corners::deserialize(corners)
        .map_err(|_| Error::input("bbox must be four numbers, or an object with left, bottom, right and top"))?;
    let (Corners::Listed([left, bottom, right, top]) | Corners::Named { left, bottom, right, top }) = corners;
    let one = Bounds::of(Location::from_degrees(left, bottom)?);
    let other = Bounds::of(Location::from_degrees(right, top)?);
    Ok(one.union(other).into())
}

/// Coordinates as in GeoJSON, or the name of a file.
fn read_shape(shape: &Value, geojson_type: &str, beside: &Path) -> Result<Region> {
    match shape.get("file_name").and_then(Value::as_str) {
        Some(name) => read_region(&beside.join(from_home(Path::new(name))?)),
        None if shape.is_array() => {
            Region::from_geojson(&json!({"type": geojson_type, "coordinates": shape}).to_string())
        }
        None => Err(Error::input("a polygon must be a list of rings, or an object with a file_name")),
    }
}
