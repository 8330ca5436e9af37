//! The commands that read a store: `get`, `extract`, `export`, `changes`, `query`, `serve`, and those named after osmium's.

mod augmented;
mod changes;
mod endpoint;
mod export;
mod extract;
mod folders;
mod get;
mod growth;
mod osmium;
mod overpass;
mod real;
mod support;
mod tiles;
