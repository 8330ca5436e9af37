//! `osmtide routing`, and the options that its commands share.

mod build;
mod classify;
mod compare;
mod drift;
mod export;
mod route;

use osmtide_model::Result;
use osmtide_service::arguments::percentage;
use osmtide_service::followers::routing::{PartitionArguments, ProfileArguments};

use crate::cli::Answer;
use crate::cli::terminal::Terminal;

/// Find the edits that can change a route, and keep a routing graph current
#[derive(clap::Subcommand)]
pub enum Command {
    Classify(classify::Arguments),
    Build(build::Arguments),
    Route(route::Arguments),
    Export(export::Arguments),
    Compare(compare::Arguments),
    Drift(drift::Arguments),
}

impl Command {
    pub fn run(self, terminal: &Terminal) -> Result<Answer> {
        match self {
            Self::Classify(arguments) => arguments.run(terminal),
            Self::Build(arguments) => arguments.run(terminal),
            Self::Route(arguments) => arguments.run(terminal),
            Self::Export(arguments) => arguments.run(terminal),
            Self::Compare(arguments) => arguments.run(terminal),
            Self::Drift(arguments) => arguments.run(terminal),
        }
    }
}
