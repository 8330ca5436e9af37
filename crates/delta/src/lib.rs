//! A Delta Lake table that follows a store: its features, grouped by place, or its edits.
//!
//! Everything here waits for the thread pool, so call it from outside that pool.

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

pub use self::content::{Content, Table, TagColumn};
pub use self::sync::{Delta, Summary};
pub use self::verify::{Verdict, verify};
