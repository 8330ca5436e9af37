//! The `routing` commands and their followers.

#[path = "../../../routing/tests/routing/builds.rs"]
mod builds;
mod canaries;
mod classify;
mod compare;
mod drift;
mod engines;
mod folder;
mod followers;
mod gates;
mod graph;
mod profiles;
mod route;
mod shards;
mod steps;
mod support;
mod turns;
