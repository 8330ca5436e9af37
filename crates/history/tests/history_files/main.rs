//! The tools for history files, beside osmium, DuckDB and the slow model.

mod guards;
mod log;
mod random;
mod real;
mod samples;
mod snapshots;
mod stats;
mod support;
mod time_filter;
mod versions;
