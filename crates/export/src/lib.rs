//! What can be made of a store's views and of OSM files: extracts, features, change files, tile lists and augmented diffs.
//!
//! Everything here waits for the thread pool, so call it from outside that pool.

mod changes;
mod empty;
mod extract;
mod features;
mod merge;
mod osm_region;
mod references;
mod region_file;
mod scope;
mod source;

pub use changes::tiles::{TileOptions, Zooms};
pub use changes::{ChangeFilter, Filtered, Report, ReportFolder, write_change_list, write_osm_change};
pub use empty::why_empty;
pub use extract::{
    ConfiguredExtract, CutRules, Extract, Found, References, Removals, Selection, Strategy, read_extracts,
};
#[cfg(feature = "parquet")]
pub use features::GeoColumns;
pub use features::{
    Absences, Attribute, Export, Exported, Feature, FeatureChunk, FeatureFormat, FeatureRules, FeatureWriter, Findings,
    GeometryType, Layout, Parts, PartsLookup, UniqueId, for_each_batch, for_each_batch_with_lines, has_lines,
    is_feature,
};
pub use merge::{Joined, merge, merged_header};
pub use references::{CheckedReferences, check_references};
pub use region_file::{choose_region, read_region};
pub use scope::Scope;
pub use source::{Dataset, OnePass, OsmFile};
