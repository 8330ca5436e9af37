//! Geometry, regions and tag filters against osmium, the `geo` crate and the format's public cases.

mod features;
mod filter;
mod grid;
mod lines;
mod measure;
mod random;
mod region;
mod snapshots;
mod support;
