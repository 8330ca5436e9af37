//! Exact extracts of a store, each with a replication stream of its own. `docs/design/followers.md` gives the reasons.
//!
//! [`publish`] waits for the thread pool, so call it from outside that pool.

#![warn(clippy::disallowed_methods)]

mod folder;
mod job;
mod linger;
mod membership;
mod options;
mod pass;
mod regions;
mod schedule;
mod target;

pub use job::Published;
pub use options::{BaseUrl, Options};
pub use pass::{hold, publish};
pub use regions::read_regions;
pub use schedule::Cadence;
pub use target::Target;
