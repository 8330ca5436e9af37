//! Builds and their classifier, tested through the library.

mod builds;
mod continuity;
mod editor;
mod growth;
mod real;
