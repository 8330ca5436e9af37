//! The store: one SQLite file with every object, its parents and a spatial index, updated in place.
//!
//! [`import`] makes one and [`StoreReplica`] updates it. [`Store`] reads it: a [`View`] of each retained revision,
//! the [`Change`]s between two, and [`Follower`]s kept in step. `docs/design/store.md` gives the design.

mod against;
mod any_replica;
mod budget;
mod cursor;
mod database;
mod derive;
mod feed;
mod follower;
mod import;
mod ledger;
mod migration;
mod page;
mod place;
mod query;
mod recovery;
mod replica;
mod retention;
mod revision;
mod sources;
mod store;
mod tags;
mod upkeep;
mod verify;
mod view;
mod write;

pub use against::{Against, Disagreement, Discrepancy};
pub use any_replica::AnyReplica;
pub use budget::Work;
pub use cursor::{Cursor, StoreId};
pub use feed::{Action, Arrival, Change, Occasion, Step, Trace, TraceKind, Traces};
pub use follower::{Follower, Hold, Holder, RebuildReason, Standing, SyncOptions, Synced};
pub use import::{ImportOptions, Imported, import, import_sources};
pub use page::recode_page;
pub use recovery::open_to_repair;
pub use replica::{ReplicaOptions, StoreReplica, open_replica, open_replica_with};
pub use retention::Retention;
pub use revision::{Point, Revision, RevisionInfo};
pub use sources::NewSource;
pub use store::Store;
pub use tags::Tagged;
pub use view::View;
