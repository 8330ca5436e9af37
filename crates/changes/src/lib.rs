//! Change files by hand: applying, merging, deriving, sorting and fetching them.

mod apply;
mod copies;
mod derive;
mod fetch;
mod files;
mod merge;
mod parts;
mod select;
mod sequence_file;
mod sorter;
mod spill;

pub use apply::{ApplyOptions, apply_changes};
pub use derive::{DeriveOptions, Derived, derive_changes};
pub use fetch::{Fetch, Fetched};
pub use files::OutputTarget;
pub use merge::{Merged, merge_changes, sort, sort_snapshot};
pub use parts::sort_into_parts;
pub use sequence_file::SequenceFile;
pub use sorter::SortOptions;
