//! The options and the metrics that all of routing shares.

use std::path::{Path, PathBuf};

use clap::ValueHint;
use osmtide_model::Result;
use osmtide_routing::{Classification, Partitions, Profile};

use crate::task::Turn;

/// Which vehicle.
#[derive(clap::Args)]
pub struct ProfileArguments {
    /// car (the default), truck, bicycle, foot; for an engine osrm-car, osrm-bicycle, osrm-foot, valhalla, any; or a TOML file
    #[arg(long, value_name = "NAME|FILE", value_hint = ValueHint::FilePath)]
    profile: Option<String>,
}

impl ProfileArguments {
    /// The profile, if one is given. A file is looked for in `folder`.
    pub fn load(&self, folder: &Path) -> Result<Option<Profile>> {
        self.profile.as_ref().map(|name| Profile::load(Path::new(name), folder)).transpose()
    }
}

/// How the graph is cut.
#[derive(clap::Args)]
pub struct PartitionArguments {
    /// Cut the graph by the polygons of a GeoJSON file
    #[arg(long, value_name = "FILE")]
    pub partitions: Option<PathBuf>,
    /// Cut the graph into the tiles of this zoom (the default is 12)
    #[arg(long, value_name = "Z", conflicts_with = "partitions")]
    zoom: Option<u8>,
}

impl PartitionArguments {
    /// The partitions, if any are given.
    pub fn load(&self) -> Result<Option<Partitions>> {
        self.partitions.as_deref().map(Partitions::read).or_else(|| self.zoom.map(Partitions::tiles)).transpose()
    }

    /// The key that gives them.
    pub(super) fn key(&self) -> &'static str {
        if self.zoom.is_some() { "zoom" } else { "partitions" }
    }
}

/// Adds a verdict to the metrics and the chart, less the part that an `earlier` one from the same revision has added.
pub(super) fn record(turn: &Turn, found: &Classification, earlier: Option<&Classification>) {
    let news = |count: &dyn Fn(&Classification) -> u64| count(found).saturating_sub(earlier.map_or(0, count));
    for kind in found.by_type.keys() {
        let labels = [("type", kind.name())];
        let help = "Changed objects that were classified.";
        turn.count("routing_changes_total", help, &labels, news(&|it| it.by_type[kind].total));
        let help = "Changed objects that can alter a route.";
        turn.count("routing_relevant_total", help, &labels, news(&|it| it.by_type[kind].relevant));
    }
    for reason in found.by_reason.keys() {
        let help = "Relevant objects by reason.";
        let labels = [("reason", reason.name())];
        turn.count("routing_reasons_total", help, &labels, news(&|it| it.by_reason[reason]));
    }
    turn.plot("routing-relevant changes", news(&|it| it.relevant));
}
