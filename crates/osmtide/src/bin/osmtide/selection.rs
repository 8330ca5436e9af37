//! The options that choose a part of the data: a region, a tag filter and a revision.

use std::path::Path;

use osmtide_geometry::LineRelation;
use osmtide_model::Result;
pub use osmtide_service::arguments::{FilterArguments, RegionArguments};
use osmtide_store::{Point, Store, View};

#[derive(clap::Args)]
#[command(next_help_heading = "Selection options")]
pub struct PointArguments {
    /// Read the data as it was at rev:N, a sequence or a time
    #[arg(long, value_name = "POINT")]
    pub at: Option<Point>,
}

impl PointArguments {
    pub fn view(&self, store: &Path) -> Result<View> {
        view_at(&Store::open(store)?, self.at)
    }
}

/// The view at a point, or else the newest.
pub fn view_at(store: &Store, point: Option<Point>) -> Result<View> {
    point.map_or_else(|| store.latest(), |point| store.view(store.resolve(point)?))
}

#[derive(clap::Args)]
pub struct LineArguments {
    /// Give routes and boundaries their ways as lines. --multilines=routes or =boundaries takes one kind
    #[arg(long, value_name = "KINDS", num_args = 0..=1, require_equals = true, value_delimiter = ',')]
    #[arg(default_missing_value = "routes,boundaries")]
    pub multilines: Vec<LineRelation>,
}
