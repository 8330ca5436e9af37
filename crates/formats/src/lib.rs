//! The files of OpenStreetMap: PBF and its splicing, OSM XML, OsmChange, OPL and state files.
//!
//! [`Reader`] and [`Writer`] stream any format, with the heavy work on a thread pool. Call them from outside that
//! pool: they wait for it. [`PbfFile`] gives access by block, and splices. [`Draft`] writes a file atomically,
//! and [`OutputFolder`] several.

mod compression;
mod digest;
mod disk;
pub mod external;
mod fields;
mod format;
mod header;
mod inventory;
pub mod limits;
mod lock;
mod looks;
mod o5m;
mod opl;
mod order;
mod ordered;
mod output_folder;
#[cfg(feature = "parquet")]
pub mod parquet;
mod pbf;
mod pipeline;
pub mod poly;
mod portability;
mod reader;
mod remarks;
mod rewound;
mod shelf;
mod sink;
mod state;
mod stored;
pub mod text_file;
mod writer;
mod xml;

pub use digest::{Digest, HashingWriter};
pub use disk::{Disk, Draft, RealDisk, free_bytes, if_present, make_folder, refuse_existing, require_free_disk};
pub use format::{Attributes, BlobCompression, Compression, Content, Encoding, Format, WriteOptions};
pub use header::{GENERATOR, Header, HeaderBounds};
pub use inventory::{Checksum, Inventory};
pub use lock::Lock;
pub use looks::Looks;
pub use order::{OrderCheck, Survey, marked_as_deleted, several_versions};
pub use ordered::{Ordered, Tuples};
pub use output_folder::{OutputFolder, Staged};
pub use pbf::{PbfFile, Splice, Spliced};
pub use pipeline::Pipeline;
pub use portability::refuse_unwritable;
pub use reader::{Input, Reader};
pub use rewound::rewound;
pub use shelf::Shelf;
pub use sink::Sink;
pub use state::StreamState;
pub use stored::{StateFile, Stored, check_format};
pub use writer::{Output, Writer};
pub use xml::{StartOfDiff, attribute as xml_attribute, published_lists, read_published_diff, read_start_of_diff};
