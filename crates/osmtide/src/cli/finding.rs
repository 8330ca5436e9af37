//! The options of the commands that find and download snapshots.

use std::path::Path;

use clap::ValueHint;
use osmtide_service::arguments::RequestArguments;
use osmtide_sources::{Finder, GEOFABRIK_INDEX, PLANET_SERVER};

#[derive(clap::Args)]
pub struct FindingArguments {
    /// The index of regions: a URL or a file in Geofabrik's form
    #[arg(long, value_name = "URL", default_value = GEOFABRIK_INDEX, value_hint = ValueHint::Url)]
    index: String,
    /// The server or mirror for `planet`, with its folders pbf and replication
    #[arg(long, value_name = "URL", default_value = PLANET_SERVER, value_hint = ValueHint::Url)]
    planet_server: String,
    #[command(flatten)]
    pub request: RequestArguments,
}

impl FindingArguments {
    /// The index as a config in another folder would name it, unless it is the default.
    pub fn other_index(&self) -> Option<String> {
        let file = Path::new(&self.index).canonicalize().map(|file| file.display().to_string());
        Some(file.unwrap_or_else(|_| self.index.clone())).filter(|index| index != GEOFABRIK_INDEX)
    }

    pub fn other_planet_server(&self) -> Option<String> {
        Some(self.planet_server.clone()).filter(|server| server != PLANET_SERVER)
    }

    pub fn finder(&self) -> Finder {
        Finder::new(&self.index, &self.planet_server, &self.request.options())
    }
}
