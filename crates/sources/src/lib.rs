//! From a region's name to a store, and mending a replica from a fresh snapshot.
//!
//! A [`Finder`] turns what a person typed into a [`Snapshot`], through the [`Index`] of regions if need be.
//! [`Founding`] makes a store of some, and a [`Mender`] repairs one whose diffs have expired.

mod find;
mod founding;
mod index;
mod mend;
mod snapshot;

pub use find::{Finder, GEOFABRIK_INDEX, PLANET_SERVER};
pub use founding::Founding;
pub use index::{Index, IndexedRegion};
pub use mend::{Drifted, Mender, repair_from};
pub use snapshot::{DownloadFolder, Snapshot};
