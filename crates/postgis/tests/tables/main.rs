//! Syncing and verifying tables, against a real cluster that `scripts/throwaway-postgres` starts.

mod calls;
mod database;
mod faults;
mod mapping;
mod privileges;
mod rebuild;
mod rows;
mod samples;
mod steps;
mod styles;
