//! `osmtide verify`

use std::path::PathBuf;

use osmtide_model::Result;
use osmtide_replication::ClaimedPosition;
use osmtide_store::{Against, Disagreement, Discrepancy};

use crate::Replica;
use crate::cli::Answer;
use crate::cli::terminal::{Terminal, counted, or_unknown};

/// Check a replica and its ledger in full
#[derive(clap::Args)]
pub struct Arguments {
    /// The replica
    replica: PathBuf,
    /// Also list each object that differs from this sorted file, and exit 1 if there is any
    #[arg(long, value_name = "SNAPSHOT")]
    against: Option<PathBuf>,
}

impl Arguments {
    pub fn run(self, terminal: &Terminal) -> Result<Answer> {
        let progress = terminal.progress();
        let against = self.against.as_deref().map(|snapshot| Against::open(snapshot, &progress)).transpose()?;
        let verified = Replica::at(&self.replica).verify_for_report(&progress)?;
        let ledger = match verified.ledger_entries {
            0 => "It has no ledger, so nothing vouches for its origin".to_owned(),
            1 => "Its ledger of 1 entry is intact, and ends with it".to_owned(),
            entries => format!("Its ledger of {entries} entries is intact, and ends with it"),
        };
        let at = |claim: &ClaimedPosition| format!("at sequence {}", or_unknown(claim.sequence));
        let sources = Vec::from_iter(verified.sources.iter().map(|it| format!("{} {}", it.name, at(&it.claim))));
        let place = if sources.is_empty() { at(&verified.claim) } else { format!("of {}", sources.join(", ")) };
        let objects = counted(verified.objects, "object");
        let sound = format!("{} is sound: {objects} {place}. {ledger}.", self.replica.display());
        let Some(against) = against else { return terminal.result(&verified, sound).map(|()| Answer::Done) };

        let mut counts = [0; Discrepancy::ALL.len()];
        against.compare(&self.replica, |found| {
            counts[found.difference as usize] += 1;
            terminal.result(&found, describe(&found))
        })?;
        let found = Discrepancy::ALL.into_iter().zip(counts).filter(|&(_, count)| count > 0);
        let found: Vec<String> = found.map(|(drift, count)| format!("{count} {drift}")).collect();
        if !terminal.json {
            let verdict = if found.is_empty() { "no differences".to_owned() } else { found.join(", ") };
            terminal.print(format_args!("{sound} Against the snapshot: {verdict}."))?;
        }
        Ok(if found.is_empty() { Answer::Done } else { Answer::No })
    }
}

fn describe(found: &Disagreement) -> String {
    let [ours, theirs] = [found.replica_version, found.snapshot_version]
        .map(|version| version.map_or_else(|| "not".to_owned(), |version| format!("version {version}")));
    format!("{:9} {}: {ours} in the replica, {theirs} in the snapshot", found.difference, found.id)
}
