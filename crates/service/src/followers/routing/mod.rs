//! The followers `routing`, which keeps a graph, and `engine`, which feeds a route planner that builds its own.

pub(super) mod engine;
pub mod graph;
mod shared;

pub use self::shared::{PartitionArguments, ProfileArguments};
