//! A Delta Lake table that follows a store: its features, grouped by place, or its edits.
//!
//! Everything here waits for the thread pool, so call it from outside that pool.

#![warn(clippy::disallowed_methods)]

mod content;
mod edits;
mod features;
mod files;
mod log;
mod rows;
mod state;
mod sync;
mod verify;
mod version;

pub use self::content::{Table, TableContent, TagColumn};
pub use self::sync::{Delta, Summary};
pub use self::verify::{Verdict, verify};
