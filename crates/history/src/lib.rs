//! What a history file can tell: the data at any instant, one object's life, every version, and who did how much.
//!
//! Everything here waits for the thread pool, so call it from outside that pool.

mod history;
mod known;
pub mod log;
mod period;
pub mod retained;
pub mod snapshots;
pub mod stats;
pub mod table;

pub use history::{History, Versions};
pub use known::Author;
pub use period::Period;
