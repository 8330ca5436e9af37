//! The language, through the crate's own interface.

mod answers;
