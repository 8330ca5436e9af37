//! `osmtide routing build`

use std::path::{Path, PathBuf};

use osmtide_model::Result;
use osmtide_routing::{BuildOptions, Built, build};
use osmtide_service::followers::routing::graph::GraphArguments;
use osmtide_store::{Point, Store};

use crate::cli::Answer;
use crate::cli::terminal::{Terminal, counted};

/// The restrictions that the text names.
const SHOWN: usize = 20;

/// Bring a folder of partitioned routing graphs up to a store, or make the first
///
/// A later run keeps the folder's profile, zoom and form of manifest unless it is given others.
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
        terminal.result(&built, describe(&built, &self.graph.output))?;
        Ok(Answer::Done)
    }
}

fn describe(built: &Built, folder: &Path) -> String {
    let totals = &built.totals;
    let counted_at = match built.components_revision == built.revision {
        true => String::new(),
        false => format!(" (as of rev:{})", built.components_revision),
    };
    let partitions = counted(built.built, "partition");
    let mut lines = vec![
        format!("{} is at rev:{}. Built {partitions} and reused {}.", folder.display(), built.revision, built.reused),
        format!(
            "It has {}, {}, {} and {}; {:.1}% of the nodes are in the largest component{counted_at}.",
            counted(totals.nodes, "node"),
            counted(totals.edges, "edge"),
            counted(totals.turns, "turn"),
            counted(totals.restrictions, "restriction"),
            totals.component_percent(),
        ),
    ];
    if totals.unknown_access > 0 {
        let edges = counted(totals.unknown_access, "edge");
        lines.push(format!("The profile does not know the value of `access` on {edges}."));
    }
    if totals.left_out_restrictions > 0 {
        let restrictions = counted(totals.left_out_restrictions, "restriction");
        lines.push(format!("It leaves out {restrictions}, which the manifest lists under `left_out`."));
        lines.extend(built.left_out.iter().take(SHOWN).map(|it| format!("  r{}: {}", it.relation_id, it.reason)));
    }
    lines.join("\n")
}
