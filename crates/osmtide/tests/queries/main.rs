//! The commands that read a store: `get`, `extract`, `export`, `changes`, and those named after osmium's.

mod augmented;
mod changes;
mod export;
mod extract;
mod folders;
mod get;
mod growth;
mod osmium;
mod real;
mod support;
mod tiles;
