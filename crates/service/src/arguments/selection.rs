//! The options that choose a part of the data: a region and a tag filter.

use std::path::PathBuf;

use osmtide_export::{ChangeFilter, choose_region};
use osmtide_geometry::Region;
use osmtide_model::{Result, TagFilter};

use super::{Checked, Mistake};

/// A box or a polygon.
#[derive(Clone, Default, clap::Args)]
#[command(next_help_heading = "Selection options")]
pub struct RegionArguments {
    /// The region as a box, in degrees
    #[arg(short, long, value_name = "W,S,E,N", allow_hyphen_values = true, conflicts_with = "polygon")]
    pub bbox: Option<String>,
    /// The region as a .poly, GeoJSON or OSM file
    #[arg(short, long, value_name = "POLYGON")]
    pub polygon: Option<PathBuf>,
}

impl RegionArguments {
    /// The region, if one is given.
    pub fn region(&self) -> Result<Option<Region>> {
        choose_region(self.bbox.as_deref(), self.polygon.as_deref())
    }

    /// The key that gives the region.
    pub(crate) fn key(&self) -> &'static str {
        if self.polygon.is_some() { "polygon" } else { "bbox" }
    }
}

/// A tag filter.
#[derive(Clone, Default, clap::Args)]
#[command(next_help_heading = "Selection options")]
pub struct FilterArguments {
    /// Keep what matches one of these, written as for `osmium tags-filter`: w/highway=primary,secondary
    #[arg(long, value_name = "EXPR", num_args = 1..)]
    pub filter: Vec<String>,
}

impl FilterArguments {
    /// The filter, if one is given.
    pub fn filter(&self) -> Result<Option<TagFilter>> {
        (!self.filter.is_empty()).then(|| TagFilter::new(&self.filter)).transpose()
    }
}

/// A region and a tag filter, for what follows or lists changes.
#[derive(Clone, Default, clap::Args)]
pub struct ChangeArguments {
    #[command(flatten)]
    region: RegionArguments,
    #[command(flatten)]
    filter: FilterArguments,
}

impl ChangeArguments {
    /// The filter that they make together, with the region's file read.
    pub fn filter(&self) -> Checked<ChangeFilter> {
        let region = self.region.region().map_err(Mistake::of(self.region.key()))?;
        let tags = self.filter.filter().map_err(Mistake::of("filter"))?;
        Ok(ChangeFilter { tags, region })
    }

    /// The tag filter as it was typed.
    pub fn filter_words(&self) -> &[String] {
        &self.filter.filter
    }
}
