//! `osmtide routing build`

use std::path::{Path, PathBuf};

use osmtide_model::Result;
use osmtide_routing::{BuildOptions, build};
use osmtide_service::followers::routing::graph::GraphArguments;
use osmtide_store::{Point, Store};

use crate::Answer;
use crate::terminal::{Terminal, counted};

/// Bring a folder of partitioned routing graphs up to a store, or make the first
///
/// A later run keeps the folder's profile and zoom unless it is given others.
#[derive(clap::Args)]
pub struct Arguments {
    /// The store
    store: PathBuf,
    /// Stop at this point: rev:N, a sequence or a time
    #[arg(long, value_name = "POINT")]
    until: Option<Point>,
    /// Build every partition anew
    #[arg(long)]
    rebuild: bool,
    #[command(flatten)]
    graph: GraphArguments,
    /// Promote the build even if a gate fails
    #[arg(long, help_heading = "Gates")]
    accept: bool,
}

impl Arguments {
    pub fn run(self, terminal: &Terminal) -> Result<Answer> {
        let store = Store::open(&self.store)?;
        let options = BuildOptions {
            accept: self.accept,
            rebuild: self.rebuild,
            until: self.until.map(|until| store.resolve(until)).transpose()?,
            progress: terminal.progress(),
            ..self.graph.options(Path::new(""))?
        };
        let built = build(&store, &self.graph.output, &options, None)?;
        let text = format!(
            "{} is at rev:{}. Built {} and reused {}.\nIt has {}, {} and {}; {:.1}% of the nodes are in the largest component.",
            self.graph.output.display(),
            built.revision,
            counted(built.built, "partition"),
            built.reused,
            counted(built.totals.nodes, "node"),
            counted(built.totals.edges, "edge"),
            counted(built.totals.restrictions, "restriction"),
            built.totals.component_percent(),
        );
        terminal.result(&built, text)?;
        Ok(Answer::Done)
    }
}
