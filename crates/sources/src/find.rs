//! From what a person calls a source to where its snapshot is.

use std::cell::OnceCell;
use std::path::Path;

use osmtide_formats::Format;
use osmtide_model::{Result, StreamUrl};
use osmtide_replication::{RemoteFile, StreamOptions};

use crate::{Index, Snapshot};

/// The index that is used unless another is named.
pub const GEOFABRIK_INDEX: &str = "https://download.geofabrik.de/index-v1-nogeom.json";
/// The server that `planet` comes from, unless a mirror is named.
pub const PLANET_SERVER: &str = "https://planet.openstreetmap.org";

/// Finds sources. It reads the index only when a word needs it.
#[derive(Debug)]
pub struct Finder {
    index_address: String,
    planet_server: String,
    options: StreamOptions,
    index: OnceCell<Result<Index>>,
}

impl Finder {
    /// A finder with this index, and this server for the planet.
    pub fn new(index: &str, planet_server: &str, options: &StreamOptions) -> Self {
        Self {
            index_address: index.to_owned(),
            planet_server: planet_server.trim_end_matches('/').to_owned(),
            options: options.clone(),
            index: OnceCell::new(),
        }
    }

    /// The index of regions.
    pub fn index(&self) -> Result<&Index> {
        self.index.get_or_init(|| Index::load(&self.index_address, &self.options)).as_ref().map_err(Clone::clone)
    }

    /// Whether a word is meant as a file, whether or not there is one. A folder such as `monaco` is not.
    pub fn is_file(word: &str) -> bool {
        Format::of_path(Path::new(word)).is_some() || word.starts_with(['/', '.']) || Path::new(word).is_file()
    }

    /// The snapshot of a URL, a file, `planet`, or a region's id, name or code.
    pub fn find(&self, word: &str) -> Result<Snapshot> {
        if RemoteFile::is_url(word) || Self::is_file(word) {
            return Snapshot::at(word, &self.options);
        }
        if word.eq_ignore_ascii_case("planet") {
            let stream = |cadence| format!("{}/replication/{cadence}", self.planet_server);
            let mut planet = Snapshot::at(&format!("{}/pbf/planet-latest.osm.pbf", self.planet_server), &self.options)?;
            planet.server = Some(StreamUrl::new(&stream("minute")));
            planet.catch_up = vec![stream("day"), stream("hour")];
            return Ok(planet);
        }
        let region = self.index()?.find(word)?;
        let mut snapshot = Snapshot::remote(&region.pbf, &self.options)?;
        snapshot.name.clone_from(&region.id);
        snapshot.server = region.updates.as_deref().map(StreamUrl::new);
        Ok(snapshot)
    }
}
