//! `osmtide ledger`

use std::fmt;
use std::path::PathBuf;

use osmtide_model::{ByType, Result};
use osmtide_replication::ledger::{BaseReason, Check, Entry, Event, Provenance};

use crate::Replica;
use crate::cli::Answer;
use crate::cli::terminal::{Terminal, counted, or_unknown, printable};

/// List what went into a replica: its base, its licence and each diff
#[derive(clap::Args)]
pub struct Arguments {
    /// The replica
    replica: PathBuf,
    /// Print a dated attribution notice to ship with the data
    #[arg(long)]
    notice: bool,
}

impl Arguments {
    pub fn run(self, terminal: &Terminal) -> Result<Answer> {
        let replica = Replica::at(&self.replica);
        if self.notice {
            let notice = replica.notice_in_fields()?;
            return terminal.result(&notice, printable(&notice.to_string())).map(|()| Answer::Done);
        }
        replica.ledger(|entry| terminal.result(&entry, EntryLine(&entry.0)))?;
        Ok(Answer::Done)
    }
}

struct EntryLine<'a>(&'a Entry);

impl fmt::Display for EntryLine<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let source = self.0.source.as_ref().map(|name| format!("[{name}] ")).unwrap_or_default();
        write!(f, "{} {}", self.0.applied_at, printable(&(source + &describe(&self.0.event))))
    }
}

fn describe(event: &Event) -> String {
    match event {
        Event::Base(base) => {
            let reason = match base.reason {
                BaseReason::First => "",
                BaseReason::Swapped => " (swapped in)",
                BaseReason::Rebase => " (changed, accepted with --rebase)",
            };
            format!("base   {}", describe_source(&base.source, reason))
        }
        Event::Repair(repair) => {
            let remarks = [(repair.forced, " (forced)"), (repair.automatic, " (automatic)")];
            let remark = remarks.into_iter().find(|(applies, _)| *applies).map_or("", |(_, remark)| remark);
            let source = describe_source(&repair.source, remark);
            let [created, modified, deleted] = [repair.created, repair.modified, repair.deleted].map(ByType::total);
            format!("repair {created} created, {modified} modified, {deleted} deleted, from {source}")
        }
        Event::SourceAdded(added) => {
            let [created, modified] = [added.created, added.modified].map(ByType::total);
            format!("add    {created} created, {modified} modified, from {}", describe_source(&added.source, ""))
        }
        Event::SourceRemoved(removal) => format!("remove {} deleted", removal.deleted.total()),
        Event::Settings(settings) => format!("set    {settings}"),
        Event::Start(start) => {
            let check = match start.check {
                Check::Passed => "a mirror that passed the position check",
                Check::TimeOnly => "only the time was checked",
                Check::Unverified => "unverified",
                Check::Searched => "found from the data's time",
                Check::Overridden => "the position check was overridden with --from",
            };
            format!("start  after {} of {}: {check}", start.sequence, start.server)
        }
        Event::Diff(diff) => {
            let changes = counted(diff.tally.changes, "change");
            let jumps = counted(diff.tally.version_jumps, "version jump");
            let overlap = if diff.overlap { " (overlap)" } else { "" };
            let incomplete = diff.clipped.as_ref().map_or_else(String::new, |clipped| {
                format!(", {}", incomplete_ways(clipped.incomplete_ways, &clipped.incomplete_way_ids))
            });
            let dangling = diff.tally.dangling_references.map(|count| counted(count, "dangling reference") + ", ");
            let dangling = dangling.unwrap_or_default();
            format!(
                "diff   {}{overlap}: {changes}, {jumps}{incomplete}, {dangling}sha256 {}",
                diff.sequence, diff.sha256
            )
        }
        Event::Commit(commit) => {
            let sequence = or_unknown(commit.claim.sequence);
            let time = or_unknown(commit.claim.timestamp);
            format!("commit at {sequence} ({time}), blake3 {}", commit.new_blake3)
        }
    }
}

fn describe_source(Provenance { file, blake3, claim, licence, attribution }: &Provenance, remark: &str) -> String {
    let sequence = or_unknown(claim.sequence);
    let time = or_unknown(claim.timestamp);
    format!("{file}{remark} at {sequence} ({time}), blake3 {blake3}; {attribution}, {licence}")
}

/// `2 incomplete ways (w5 w7)`. A long list is cut short.
pub(super) fn incomplete_ways<'a>(count: u64, ids: impl IntoIterator<Item = &'a i64>) -> String {
    const SHOWN: usize = 20;
    let shown: Vec<_> = ids.into_iter().take(SHOWN).map(|id| format!("w{id}")).collect();
    let more = if count > shown.len() as u64 { " and more; --json lists them" } else { "" };
    let list = if count == 0 { String::new() } else { format!(" ({}{more})", shown.join(" ")) };
    format!("{}{list}", counted(count, "incomplete way"))
}
