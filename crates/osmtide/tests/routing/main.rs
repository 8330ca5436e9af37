//! The `routing` commands and their followers.

mod classify;
mod compare;
mod continuity;
mod drift;
mod editor;
mod folder;
mod followers;
mod gates;
mod graph;
mod profiles;
mod real;
mod steps;
mod support;
