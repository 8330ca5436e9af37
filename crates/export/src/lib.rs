//! What can be made of a store's views: extracts, features, change files, tile lists and augmented diffs.
//!
//! Everything here waits for the thread pool, so call it from outside that pool.

mod changes;
mod extract;
mod features;
mod region_file;
mod scope;

pub use changes::tiles::{Tile, TileOptions, TileSet, Zooms, expired_tiles};
pub use changes::{Report, ReportFolder, Step, write_augmented_diff, write_change_list, write_osm_change};
pub use extract::{Extract, Strategy, with_members};
pub use features::{
    Batch, Export, Exported, Feature, FeatureFormat, FeatureWriter, Parts, PartsLookup, for_each_batch, is_feature,
};
pub use region_file::{choose_region, read_region};
pub use scope::Scope;
