//! Builds, their classifier and their routes, tested through the library.

mod builds;
mod canaries;
mod classify;
mod compare;
mod continuity;
mod drift;
mod editor;
mod folder;
mod gates;
mod graph;
mod growth;
mod profiles;
mod real;
mod route;
mod shards;
mod steps;
mod support;
mod turns;
