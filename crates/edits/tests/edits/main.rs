//! The edits of histories and stores, and the questions that are asked of them, tested through the library.

mod history;
mod inputs;
mod store;
mod support;
