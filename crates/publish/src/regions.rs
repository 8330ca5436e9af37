//! The file of regions: a `[[region]]` table for each extract.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use osmtide_export::{Strategy, choose_region};
use osmtide_formats::{check_format, text_file};
use osmtide_model::{Error, Result};
use serde::Deserialize;
use toml::Spanned;

use crate::Target;

const FORMAT: u32 = 1;

#[derive(Deserialize)]
struct RegionsFormat {
    format: Option<u32>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Regions {
    #[serde(rename = "format")]
    _format: Option<u32>,
    #[serde(default)]
    region: Vec<Spanned<Entry>>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Entry {
    name: String,
    bbox: Option<String>,
    polygon: Option<PathBuf>,
    #[serde(default)]
    strategy: Strategy,
    #[serde(default)]
    filter: Vec<String>,
}

/// The targets that `file` lists, each in the folder of its name within `output`.
pub fn read_regions(file: &Path, output: &Path) -> Result<Vec<Target>> {
    let text = &text_file::read(file, 4)?;
    let at =
        |offset, error: Error| error.at(format_args!("{}, line {}", file.display(), text_file::line_at(text, offset)));
    let hint =
        r#"a region's keys look like name = "a", bbox = "W,S,E,N", polygon = "a.poly" and filter = ["w/highway"]"#;
    let mistake = |error: toml::de::Error| {
        at(error.span().map_or(0, |span| span.start), Error::input(error.message()).with_hint(hint))
    };
    let RegionsFormat { format } = toml::from_str(text).map_err(mistake)?;
    check_format(file.display(), format.unwrap_or(FORMAT), FORMAT)?;
    let entries = toml::from_str::<Regions>(text).map_err(mistake)?.region;
    if entries.is_empty() {
        return Err(Error::input(format_args!("{} lists no region", file.display()))
            .with_hint("start each with the line [[region]], and give it a name"));
    }
    let mut names = HashSet::new();
    let read = |entry: &Entry, names: &mut HashSet<String>| {
        // Some file systems and web servers do not tell upper from lower case.
        if !names.insert(entry.name.to_ascii_lowercase()) {
            return Err(Error::input(format_args!("another region is named {:?}", entry.name)));
        }
        entry.target(file.parent().unwrap_or(file), output)
    };
    let targets =
        entries.iter().map(|entry| read(entry.get_ref(), &mut names).map_err(|error| at(entry.span().start, error)));
    let targets = targets.collect::<Result<Vec<_>>>()?;
    let siblings = Arc::from_iter(targets.iter().map(|target| target.folder.clone()));
    let as_sibling = |target| Target { output: output.to_owned(), siblings: Arc::clone(&siblings), ..target };
    Ok(targets.into_iter().map(as_sibling).collect())
}

impl Entry {
    fn target(&self, beside: &Path, output: &Path) -> Result<Target> {
        let Self { name, bbox, polygon, strategy, filter } = self;
        // The name becomes a folder and a part of a URL.
        let is_plain = |letter: char| letter.is_ascii_alphanumeric() || matches!(letter, '-' | '_');
        if name.is_empty() || name.len() > 64 || !name.chars().all(is_plain) {
            return Err(Error::input(format_args!("{name:?} is not 1 to 64 letters, digits, hyphens and underscores")));
        }
        let polygon = polygon.as_ref().map(|polygon| beside.join(polygon));
        let region = choose_region(bbox.as_deref(), polygon.as_deref())?;
        Ok(Target { name: Some(name.clone()), ..Target::new(output.join(name), region, *strategy, filter)? })
    }
}
