//! Options that are both flags and keys of `osmtide.toml`, each defined once.
//!
//! A struct that derives [`clap::Args`] is the definition. A command flattens it into its flags, and a config's table
//! is read through it: `--retry-wait 2s` is `retry_wait = "2s"`. Each follower has its own struct in its own file.

mod mistake;
mod query;
mod selection;
mod stream;
mod table;
mod update;
mod values;
mod variables;

pub(crate) use self::mistake::as_keys;
pub use self::mistake::{Checked, Mistake};
pub use self::query::QueryArguments;
pub use self::selection::{ChangeArguments, FilterArguments, RegionArguments};
pub use self::stream::{RequestArguments, StreamArguments};
pub(crate) use self::table::Table;
pub use self::update::UpdateArguments;
pub use self::values::{duration, megabytes, percentage, positive_duration};
