//! The `routing` commands and their followers. What they compute is tested in `crates/routing/tests`.

mod build;
#[path = "../../../routing/tests/routing/builds.rs"]
mod builds;
mod classify;
mod compare;
mod drift;
mod engines;
mod followers;
mod route;
mod support;
