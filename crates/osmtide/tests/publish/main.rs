//! `osmtide publish`, as a command and as a follower. What it publishes is tested in `crates/publish/tests`.

mod command;
mod crashes;
#[path = "../../../publish/tests/publishing/folders.rs"]
mod folders;
mod reading;
mod released;
mod service;
#[path = "../../../publish/tests/publishing/stores.rs"]
mod stores;
mod support;
