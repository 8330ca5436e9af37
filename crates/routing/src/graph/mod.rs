//! The graph of one partition: its input, its edges, vertices and turns, their tables and their summary.

mod components;
mod edges;
mod input;
mod rows;
mod summary;
mod tables;
mod turns;

pub(crate) use self::edges::Graph;
pub use self::input::UnusedRestriction;
pub(crate) use self::input::{EARTH_RADIUS, PartitionInput, metres};
pub(crate) use self::rows::{EdgeRow, TurnRow};
pub(crate) use self::summary::{Extent, Summary, largest_component};
pub(crate) use self::tables::Table;
