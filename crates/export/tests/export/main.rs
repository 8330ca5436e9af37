//! Extracts, features and reports of changes, tested through the library.

mod growth;
mod memory;
