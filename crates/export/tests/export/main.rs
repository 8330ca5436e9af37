//! Extracts, features and reports of changes, tested through the library.

mod augmented;
mod changes;
mod empty;
mod extract;
mod features;
mod folders;
#[cfg(feature = "parquet")]
mod geoparquet;
mod growth;
mod memory;
mod real;
mod support;
mod tiles;
