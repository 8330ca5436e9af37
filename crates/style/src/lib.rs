//! Lua styles, written for the flex output of osm2pgsql, that turn the objects of a store into rows.
//!
//! A [`Style`] is a file with its limits. Starting it gives a [`StyleRun`], with the [`Definition`] of its tables. A run
//! either loads a whole view or advances over one step, and gives the [`Rows`] to a [`RowSink`]. Nothing here knows of a
//! database. `docs/reference/styles.md` gives the rules.

#![warn(clippy::disallowed_methods)]

mod definition;
mod expiry;
mod geometry;
mod locator;
mod lua;
mod rows;
mod run;

pub use definition::{Column, ColumnKind, Definition, IdColumns, IdIndex, IdKind, Index, IndexKey, Table};
pub use expiry::{ExpireOutput, ExpiredTiles, Tile};
pub use geometry::recode_ewkb;
pub use lua::Sources;
pub use rows::{Form, LeftOut, Row, Rows};
pub use run::{Limits, Mode, Print, RowSink, Style, StyleRun};
