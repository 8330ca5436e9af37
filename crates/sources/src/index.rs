//! Geofabrik's index of regions.

use std::path::Path;

use osmtide_formats::limits::Limit;
use osmtide_formats::{limits, text_file};
use osmtide_model::{Error, Result, redact, spelling};
use osmtide_replication::{RemoteFile, StreamOptions};
use serde::{Deserialize, Serialize};

const LIMIT: Limit = limits::REGION_INDEX;

/// A region that a publisher offers.
#[derive(Clone, Debug, Serialize)]
pub struct IndexedRegion {
    /// Its id, such as `us/georgia`.
    pub id: String,
    /// Its name.
    pub name: String,
    /// The id of the region that it is part of.
    pub parent: Option<String>,
    /// Its codes in ISO 3166.
    pub iso: Vec<String>,
    /// The URL of its newest snapshot.
    pub pbf: String,
    /// The URL of its stream.
    pub updates: Option<String>,
}

impl IndexedRegion {
    /// Its id after that of its parent, which tells it from a region with the same name.
    pub fn full_id(&self) -> String {
        self.parent.as_ref().map_or_else(|| self.id.clone(), |parent| format!("{parent}/{}", self.id))
    }

    /// All that it may be called. A name such as `Bayern (Bavaria)` also stands for its parts.
    fn words(&self) -> impl Iterator<Item = String> {
        let parts = self.name.split(['(', ')']).map(str::trim).filter(|part| !part.is_empty());
        let last_of_id = self.id.rsplit('/').next();
        let words =
            [&*self.id, &*self.name].into_iter().chain(parts).chain(last_of_id).chain(self.iso.iter().map(|it| &**it));
        words.map(plain).chain([plain(&self.full_id())])
    }
}

/// Letter case does not count, nor whether words are joined by a space or a hyphen.
fn plain(word: &str) -> String {
    word.trim().to_lowercase().replace([' ', '_'], "-")
}

#[derive(Deserialize)]
struct Collection {
    features: Vec<IndexFeature>,
}

#[derive(Deserialize)]
struct IndexFeature {
    properties: Properties,
}

#[derive(Deserialize)]
struct Properties {
    id: String,
    name: Option<String>,
    parent: Option<String>,
    #[serde(default, rename = "iso3166-1:alpha2")]
    countries: Vec<String>,
    #[serde(default, rename = "iso3166-2")]
    subdivisions: Vec<String>,
    #[serde(default)]
    urls: Urls,
}

#[derive(Default, Deserialize)]
struct Urls {
    pbf: Option<String>,
    updates: Option<String>,
}

/// The regions that have a snapshot, by id.
#[derive(Clone, Debug)]
pub struct Index(Vec<IndexedRegion>);

impl Index {
    /// Reads the index at a URL, or in a file.
    pub fn load(address: &str, options: &StreamOptions) -> Result<Self> {
        let bytes = match RemoteFile::is_url(address) {
            true => RemoteFile::new(address, options)?.read(LIMIT),
            false => text_file::read_bytes(Path::new(address.trim_start_matches("file://")), (LIMIT.most >> 20) as _),
        };
        let bytes = bytes.map_err(|error| error.at("the index of regions"))?;
        Self::parse(&bytes).map_err(|error| {
            Error::input(format_args!("{} is not an index of regions: {error}", redact(address)))
                .with_hint("name a copy of Geofabrik's index-v1-nogeom.json, unpacked")
        })
    }

    fn parse(bytes: &[u8]) -> serde_json::Result<Self> {
        let collection: Collection =
            serde_json::from_slice(bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes))?;
        let regions = collection.features.into_iter().filter_map(|IndexFeature { properties }| {
            Some(IndexedRegion {
                name: properties.name.as_ref().unwrap_or(&properties.id).replace("<br />", " "),
                id: properties.id,
                parent: properties.parent,
                iso: [properties.countries, properties.subdivisions].concat(),
                pbf: properties.urls.pbf?,
                updates: properties.urls.updates,
            })
        });
        let mut regions = Vec::from_iter(regions);
        regions.sort_by(|a, b| a.id.cmp(&b.id));
        Ok(Self(regions))
    }

    /// The regions with this code, or with this text in their id or name.
    pub fn search(&self, text: &str) -> Vec<&IndexedRegion> {
        let text = plain(text);
        let has_code = |region: &IndexedRegion| region.iso.iter().any(|code| plain(code) == text);
        let has_text =
            |region: &IndexedRegion| [&region.full_id(), &region.name].iter().any(|it| plain(it).contains(&text));
        self.0.iter().filter(|region| has_code(region) || has_text(region)).collect()
    }

    /// The one region with this id, name or code.
    pub fn find(&self, word: &str) -> Result<&IndexedRegion> {
        let wanted = plain(word);
        let found = Vec::from_iter(self.0.iter().filter(|region| region.words().any(|own| own == wanted)));
        match found[..] {
            [region] => Ok(region),
            [] => {
                Err(Error::usage(format_args!("there is no region or file named {word:?}"))
                    .with_hint(self.hint_for(word)))
            }
            _ => {
                let candidates = Vec::from_iter(found.iter().map(|region| self.describe(region))).join(" and ");
                Err(Error::usage(format_args!("{word:?} is ambiguous: there are {candidates}"))
                    .with_hint("name one as it is written here, or by its code"))
            }
        }
    }

    /// What to try in place of a word that names no region.
    pub fn hint_for(&self, word: &str) -> String {
        let words = Vec::from_iter(self.0.iter().flat_map(|region| region.words().map(move |own| (own, region))));
        let nearest = spelling::nearest(word, words.iter().map(|(own, _)| own.as_str()).filter(|own| own.len() > 3));
        let meant = words.iter().find(|(own, _)| Some(own.as_str()) == nearest).map(|&(_, region)| region);
        match meant.or_else(|| self.search(word).first().copied()) {
            Some(region) => format!("did you mean {}?", self.unique_word(region)),
            None => "`osmtide regions` lists the regions".to_owned(),
        }
    }

    /// A word that names this region and no other.
    pub fn unique_word(&self, region: &IndexedRegion) -> String {
        let id = plain(&region.id);
        let others = self.0.iter().filter(|other| other.id != region.id);
        if others.flat_map(IndexedRegion::words).any(|word| word == id) { region.full_id() } else { region.id.clone() }
    }

    fn describe(&self, region: &IndexedRegion) -> String {
        let codes = String::from_iter(region.iso.iter().map(|code| format!(", {code}")));
        format!("{} ({}{codes})", self.unique_word(region), region.name)
    }
}
