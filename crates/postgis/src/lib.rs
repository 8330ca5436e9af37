//! PostGIS tables that follow a store.
//!
//! A [`Sync`] brings the tables of a [`Mapping`] or a [`Style`] up to the store's newest revision, a transaction a step, and [`verify`]
//! compares them with the store. `docs/design/postgis.md` gives the design.

#![warn(clippy::disallowed_methods)]

mod advance;
mod catalog;
mod compare;
mod connection;
mod extend;
mod fault;
mod mapped;
mod mapping;
mod rebuild;
mod rows;
mod session;
mod state;
mod style;
mod summary;
mod sync;
mod verify;

pub use connection::{Database, Retries};
pub use mapping::{Mapping, Name, Srid};
pub use osmtide_style::{Limits, Print, Style};
pub use rows::Omissions;
pub use summary::{Summary, TableSummary};
pub use sync::{Sync, TableRules};
pub use verify::{TableVerdict, Verdict, verify};
