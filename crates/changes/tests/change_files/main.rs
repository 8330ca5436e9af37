//! The tools for change files, beside osmium and the slow model.

mod apply;
mod derive;
mod fetch;
mod history_replica;
mod merge;
mod random;
mod real_data;
mod sort;
mod support;
