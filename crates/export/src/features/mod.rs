//! Features: objects with their geometry, from a view or from a sorted file.

pub(crate) mod batch;
mod export;
mod geojson;
#[cfg(feature = "parquet")]
mod geoparquet;
mod layout;
mod located;
mod parts;
mod pg;
mod pieces;
mod shelves;
mod writer;

pub use self::batch::{Feature, FeatureChunk, for_each_batch, for_each_batch_with_lines, has_lines, is_feature};
pub use self::export::{Absences, Export, FeatureRules, GeometryType};
#[cfg(feature = "parquet")]
pub use self::geoparquet::GeoColumns;
pub use self::layout::{Attribute, Layout, UniqueId};
pub use self::parts::{Parts, PartsLookup};
pub use self::pieces::Findings;
pub use self::writer::{Exported, FeatureFormat, FeatureWriter};
