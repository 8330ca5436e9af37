//! `osmtide routing drift`

use std::path::{Path, PathBuf};

use osmtide_model::Result;
use osmtide_routing::{Drift, DriftOptions, drift};

use super::{ProfileArguments, percentage};
use crate::cli::Answer;
use crate::cli::terminal::{Terminal, one_line};

/// The counts that the text shows beyond the flagged and the unparsable ones.
const SHOWN: usize = 20;

/// Show how the counts of a profile's tags moved between two snapshots. Exits 1 if any is flagged
#[derive(clap::Args)]
pub struct Arguments {
    /// The earlier snapshot: a sorted file or a store
    old: PathBuf,
    /// The later one
    new: PathBuf,
    #[command(flatten)]
    profile: ProfileArguments,
    /// Mass retagging moves a count by at least this many objects
    #[arg(long, value_name = "N", default_value_t = DriftOptions::default().min_count)]
    min_count: u64,
    /// and by at least this share of the old count
    #[arg(long, value_name = "PERCENT", value_parser = percentage, default_value_t = DriftOptions::default().min_percent)]
    min_percent: f64,
    /// beyond what ordinary mapping does: it may raise a count by this share of all roads each year
    #[arg(long, value_name = "PERCENT", value_parser = percentage, default_value_t = DriftOptions::default().yearly_percent)]
    yearly_percent: f64,
}

impl Arguments {
    pub fn run(self, terminal: &Terminal) -> Result<Answer> {
        let options = DriftOptions {
            min_count: self.min_count,
            min_percent: self.min_percent,
            yearly_percent: self.yearly_percent,
        };
        let profile = self.profile.load(Path::new(""))?.unwrap_or_default();
        let drift = drift([&self.old, &self.new], &profile, options, &terminal.progress())?;
        terminal.result(&drift, describe(&drift))?;
        Ok(if drift.flagged == 0 { Answer::Done } else { Answer::No })
    }
}

fn describe(Drift { flagged, tags, years, growth }: &Drift) -> String {
    let shown = tags.iter().enumerate().filter(|(at, tag)| *at < *flagged as usize + SHOWN || tag.unparsable);
    let rows = shown.map(|(_, tag)| {
        let notes = [(tag.mass_retagging, "  MASS RETAGGING"), (tag.unparsable, "  UNPARSABLE")];
        let notes: String = notes.into_iter().filter_map(|(holds, note)| holds.then_some(note)).collect();
        let value = tag.value.as_deref().unwrap_or("*");
        let moved = tag.new as i64 - tag.old as i64;
        one_line(&format!(
            "{:>9} {:>9} {moved:>+9}  {:8} {}={value}{notes}",
            tag.old,
            tag.new,
            tag.kind.name(),
            tag.key
        ))
    });
    let heading = (!tags.is_empty()).then(|| format!("{:>9} {:>9} {:>9}  {:8} tag", "old", "new", "change", "type"));
    let moved = tags.iter().filter(|tag| tag.old != tag.new).count();
    let allowed = format!("Allowing for {years:.1} years, in which the roads went to {growth:.2} times their number.");
    let summary = format!("{allowed}\nCounts that moved: {moved}. Flagged: {flagged}.");
    Vec::from_iter(heading.into_iter().chain(rows).chain([summary])).join("\n")
}
