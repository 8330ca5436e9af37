//! The commands that read a history file.

mod guards;
mod log;
mod real;
#[path = "../../../history/tests/history_files/samples.rs"]
mod samples;
mod snapshots;
mod stats;
mod time_filter;
mod versions;
