//! The commands that read a history file.

mod guards;
mod log;
mod real;
mod snapshots;
mod stats;
mod time_filter;
mod versions;
