//! The commands that read a store: `get`, `extract`, `export`, `changes`, `edits`, `query`, `serve`, `delta`, and those
//! named after osmium's.

mod changes;
mod delta;
mod edits;
mod endpoint;
mod export;
mod extract;
mod folders;
mod get;
mod osmium;
mod overpass;
mod support;
mod warnings;
