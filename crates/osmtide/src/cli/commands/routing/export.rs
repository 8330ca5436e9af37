//! `osmtide routing export`

use std::path::PathBuf;

use osmtide_formats::Sink;
use osmtide_model::Result;
use osmtide_routing::{ExportOptions, Vertices, Weight, export};

use crate::cli::Answer;
use crate::cli::terminal::{Terminal, counted};

/// Write a build as a sparse matrix that scipy.sparse.load_npz reads
///
/// Its rows are the edges and its entries the turns, so every path in it is legal.
#[derive(clap::Args)]
pub struct Arguments {
    /// The build's folder
    #[arg(value_name = "DIR")]
    build: PathBuf,
    /// The file to write, like graph.npz
    #[arg(short, long, value_name = "FILE")]
    output: PathBuf,
    /// Replace the file if it exists
    #[arg(short = 'O', long)]
    overwrite: bool,
    /// Weigh by metres [default: by seconds]
    #[arg(long)]
    shortest: bool,
    /// Make the nodes its rows, and the edges its entries. Paths then ignore turn restrictions
    #[arg(long)]
    nodes: bool,
}

impl Arguments {
    pub fn run(self, terminal: &Terminal) -> Result<Answer> {
        let options = ExportOptions {
            vertices: if self.nodes { Vertices::Nodes } else { Vertices::Edges },
            weight: if self.shortest { Weight::Length } else { Weight::Cost },
        };
        let mut file = Sink::create(Some(&self.output), self.overwrite)?;
        let exported = export(&self.build, options, &mut file, &terminal.progress())?;
        file.finish()?;
        if self.output.as_os_str() != "-" {
            let rows = counted(exported.vertices as u64, "row");
            let arcs = counted(exported.arcs as u64, "arc");
            terminal.result(&exported, format_args!("Wrote {rows} with {arcs} to {}.", self.output.display()))?;
        }
        Ok(Answer::Done)
    }
}
