//! `osmtide postgis sync` and `osmtide postgis verify`

use std::collections::BTreeMap;
use std::fmt::Display;
use std::path::PathBuf;

use osmtide_model::Result;
use osmtide_postgis::{Name, Omissions, Print, Summary, Sync, Verdict, verify};
use osmtide_service::followers::postgis::{DatabaseArguments, Patience, SyncArguments};
use osmtide_store::Store;

use crate::cli::Answer;
use crate::cli::terminal::{Terminal, counted, or_unknown};

/// Keep PostGIS tables in step with a store
#[derive(clap::Args)]
pub struct Arguments {
    #[command(subcommand)]
    command: Command,
}

#[derive(clap::Subcommand)]
enum Command {
    /// Bring the tables up to the store's newest revision; the first run builds them
    Sync {
        /// The store
        store: PathBuf,
        #[command(flatten)]
        sync: SyncArguments,
        /// Make every row equal the store, even if the tables are of another store, mapping or style
        #[arg(long)]
        rebuild: bool,
    },
    /// Compare every row with the store at the tables' cursor; exit 1 if any differs
    Verify {
        /// The store
        store: PathBuf,
        #[command(flatten)]
        target: DatabaseArguments,
    },
}

impl Arguments {
    pub fn run(self, terminal: &Terminal) -> Result<Answer> {
        let print = if terminal.json { Print::Stderr } else { Print::Stdout };
        match self.command {
            Command::Sync { store, sync, rebuild } => {
                let sync = Sync { rebuild, progress: terminal.progress(), ..sync.sync(Patience::BY_HAND, print)? };
                let summary = sync.run(&Store::open(&store)?)?;
                terminal.result(&summary, describe_sync(&sync.schema, &summary))?;
                Ok(Answer::Done)
            }
            Command::Verify { store, target } => {
                let database = target.database()?;
                let schema = target.schema()?;
                let style = target.style(print)?;
                let retries = target.retries(Patience::BY_HAND);
                let verdict = verify(&Store::open(&store)?, &database, &schema, style.as_ref(), retries)?;
                terminal.result(&verdict, describe_verdict(&schema, &verdict) + &describe_skipped(&verdict.skipped))?;
                Ok(if verdict.equal { Answer::Done } else { Answer::No })
            }
        }
    }
}

fn describe_sync(schema: &Name, summary: &Summary) -> String {
    let Summary { synced, tables, .. } = summary;
    let place = format!("rev:{}, sequence {}", synced.revision, or_unknown(summary.sequence));
    let written = counted(tables.values().map(|table| table.written).sum(), "row");
    let deleted: u64 = tables.values().map(|table| table.deleted).sum();
    let text = match (synced.from, synced.rebuilt) {
        (Some(from), _) if from == synced.revision => format!("Schema {schema} is up to date at {place}."),
        (Some(from), _) => format!("Schema {schema} went from rev:{from} to {place}: {written} in, {deleted} out."),
        (_, Some(osmtide_store::RebuildReason::NoCursor)) => format!("Built schema {schema} at {place}: {written}."),
        _ => format!("Rebuilt schema {schema} at {place}: {written} in, {deleted} out."),
    };
    text + &describe_omissions(&summary.omissions)
}

fn describe_verdict(schema: &Name, verdict: &Verdict) -> String {
    let place = format!("rev:{}, sequence {}", verdict.revision, or_unknown(verdict.sequence));
    if verdict.equal {
        let rows = counted(verdict.tables.values().map(|table| table.rows).sum(), "row");
        return format!("Schema {schema} equals the store at {place}: {rows}.")
            + &describe_omissions(&verdict.omissions);
    }
    let mut lines = vec![format!("Schema {schema} differs from the store at {place}.")];
    lines.extend((!verdict.state_equal).then(|| "state: another sequence or timestamp".to_owned()));
    lines.extend(verdict.tables.iter().filter(|(_, table)| !table.examples.is_empty()).map(|(name, table)| {
        let counts = format!("{} missing, {} different, {} extra", table.missing, table.different, table.extra);
        format!("{name}: {counts} ({})", table.examples.join(", "))
    }));
    lines.join("\n")
        + "\nTo mend it, add --rebuild to your usual `osmtide postgis sync`, with its --mapping and --srid, or its --style."
}

fn describe_skipped(tables: &[String]) -> String {
    if tables.is_empty() { String::new() } else { format!("\nSkipped, since they have no ids: {}.", tables.join(", ")) }
}

fn describe_omissions(omissions: &Omissions) -> String {
    fn line(heading: &str, counts: &BTreeMap<impl Display, u64>) -> String {
        let list = Vec::from_iter(counts.iter().map(|(name, count)| format!("{name} {count}"))).join(", ");
        if list.is_empty() { list } else { format!("\n{heading}: {list}.") }
    }
    line("Objects left out for a broken geometry", &omissions.broken)
        + &line("Values that did not parse, and are null", &omissions.unparsed)
}
