//! Routing: which edits can change a route, and graphs that are rebuilt only where those edits fall.
//!
//! A [`Profile`] says what a road is, and [`Partitions`] where it belongs. The [`Classifier`] judges changes by both,
//! and [`build`] rebuilds the partitions that it names. `docs/design/routing.md` gives the design.

#![warn(clippy::disallowed_methods)]

mod build;
mod classify;
mod compare;
mod drift;
mod export;
mod graph;
mod network;
mod partition;
mod profile;
mod restriction;
mod route;
mod sorted;
mod source;

pub use build::{BuildOptions, Built, Canary, Gates, ManifestForm, Totals, build};
pub use classify::{Classification, Classifier, Detail, Reason, Relevant, TypeCounts};
pub use compare::{Comparison, RowDifference, TableDifferences, compare};
pub use drift::{Drift, DriftOptions, TagDrift, drift};
pub use export::{ExportOptions, Exported, Vertices, export};
pub use graph::UnusedRestriction;
pub use network::write_network;
pub use partition::Partitions;
pub use profile::Profile;
pub use route::{NoRoute, Route, RouteOptions, Waypoint, Weight, route};
