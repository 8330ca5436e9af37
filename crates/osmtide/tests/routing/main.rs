//! The `routing` commands and their followers.

mod canaries;
mod classify;
mod compare;
mod continuity;
mod drift;
mod editor;
mod engines;
mod folder;
mod followers;
mod gates;
mod graph;
mod profiles;
mod real;
mod route;
mod shards;
mod steps;
mod support;
mod turns;
