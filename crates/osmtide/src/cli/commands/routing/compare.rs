//! `osmtide routing compare`

use std::path::PathBuf;

use osmtide_model::Result;
use osmtide_routing::{Comparison, TableDifferences, compare};

use crate::cli::Answer;
use crate::cli::terminal::{Terminal, one_line};

/// List what is stale, missing or different in one build, against another. Exits 1 if anything is
#[derive(clap::Args)]
pub struct Arguments {
    /// The build to check
    #[arg(value_name = "DIR")]
    build: PathBuf,
    /// The build that is taken to be right
    reference: PathBuf,
    /// The most rows to list. All are counted
    #[arg(long, value_name = "N", default_value_t = 100)]
    limit: usize,
}

impl Arguments {
    pub fn run(self, terminal: &Terminal) -> Result<Answer> {
        let comparison = compare(&self.build, &self.reference, self.limit)?;
        terminal.result(&comparison, describe(&comparison))?;
        Ok(if comparison.equal { Answer::Done } else { Answer::No })
    }
}

fn describe(comparison: &Comparison) -> String {
    let rows = comparison.differences.iter().map(|it| {
        let row = Vec::from_iter(it.row.iter().map(|(column, value)| format!("{column}={value}"))).join(" ");
        let columns = if it.columns.is_empty() { String::new() } else { format!(" ({})", it.columns.join(", ")) };
        one_line(&format!("{:9} {} {} {row}{columns}", it.state, it.partition, it.table))
    });
    let tables = [
        ("Edges:", comparison.edges),
        ("Nodes:", comparison.nodes),
        ("Restrictions:", comparison.restrictions),
        ("Turns:", comparison.turns),
    ];
    let counts = tables.map(|(name, TableDifferences { same, stale, missing, different })| {
        format!("{name:13} {same} same, {stale} stale, {missing} missing, {different} different")
    });
    let verdict = match comparison.equal {
        true => "The builds are equal: the divergence is 0%.".to_owned(),
        false => format!("The divergence is {:.4}%.", comparison.divergence_percent),
    };
    Vec::from_iter(rows.chain(counts).chain([verdict])).join("\n")
}
