//! The change-file commands and history replicas, from outside.

mod apply;
mod derive;
mod get_changes;
mod history_replica;
mod merge;
mod sort;
