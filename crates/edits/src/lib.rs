//! The edits of a history or of a store: each version, and each change of shape that came through an object's parts.
//!
//! Both sources give the lives of objects in order, nodes first. Where each node was, and which nodes each way had, goes
//! on a shelf on disk. A batch of later objects takes the pasts of its parts from there, plans the moments at which each
//! may have changed, and has the geometry of each moment built on all cores.
//!
//! Everything here waits for the thread pool, so call it from outside that pool.

mod edit;
mod engine;
mod history;
mod moments;
mod parts;
pub mod questions;
mod store;
pub mod table;

pub use osmtide_history::retained::Cause;

pub use self::edit::{Edit, EditState};
pub use self::engine::Choice;
pub use self::history::edits_of_history;
pub use self::store::edits_of_store;
