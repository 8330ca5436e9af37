//! `osmtide source`

use std::path::{Path, PathBuf};

use clap::ValueHint;
use osmtide_model::{Result, redact};
use osmtide_replication::{RemoteFile, Replica, SourceInfo, Stream, find_source};
use osmtide_sources::DownloadFolder;
use osmtide_store::{ReplicaOptions, Store, StoreReplica};
use serde_json::json;

use crate::cli::Answer;
use crate::cli::finding::FindingArguments;
use crate::cli::terminal::{Terminal, counted, or_unknown, printable};

/// List, add or remove the regions that a store is made of
#[derive(clap::Subcommand)]
pub enum Command {
    /// List a store's sources with their positions
    List {
        /// The store
        store: PathBuf,
    },
    /// Add a source. Followers redo only what differs
    Add(Add),
    /// Remove a source, and the objects that no other holds
    Remove(Remove),
}

#[derive(clap::Args)]
pub struct Add {
    /// The store
    store: PathBuf,
    /// A region's id, name or ISO code, `planet`, a URL or a file
    source: String,
    /// The source's name [default: the region's id, or the start of the file's name]
    #[arg(long)]
    name: Option<String>,
    /// Its stream [default: the one in the index, or in the file's header]
    #[arg(long, value_name = "URL", value_hint = ValueHint::Url)]
    server: Option<String>,
    #[command(flatten)]
    finding: FindingArguments,
}

#[derive(clap::Args)]
pub struct Remove {
    /// The store
    store: PathBuf,
    /// Its name as `source list` has it, or what it was added as
    source: String,
    #[command(flatten)]
    finding: FindingArguments,
}

impl Command {
    pub fn run(self, terminal: &Terminal) -> Result<Answer> {
        match self {
            Self::List { store } => {
                Store::open(store)?.sources()?.iter().try_for_each(|source| terminal.result(source, describe(source)))
            }
            Self::Add(add) => add.run(terminal),
            Self::Remove(remove) => remove.run(terminal),
        }?;
        Ok(Answer::Done)
    }
}

impl Add {
    fn run(self, terminal: &Terminal) -> Result<()> {
        let mut snapshot = self.finding.finder().find(&self.source)?;
        if let Some(name) = self.name {
            snapshot.name = name;
        }
        if let Some(address) = &self.server {
            snapshot.server = Some(Stream::open(address, &self.finding.request.options())?.url().clone());
        }
        // Before a download that may take hours.
        let mut store = open(&self.store, terminal)?;
        store.refuse_taken_name(&snapshot.name)?;

        let mut downloads = DownloadFolder::of(&self.store);
        let new = snapshot.fetch(&mut downloads, &terminal.progress())?;
        let added = store.add_source(&new, &terminal.progress())?;
        downloads.clear();
        let text = format!(
            "Added {} to {}: {} created, {} modified. It is at sequence {}, as of {}.",
            snapshot.name,
            self.store.display(),
            added.created.total(),
            added.modified.total(),
            or_unknown(added.source.claim.sequence),
            or_unknown(added.source.claim.timestamp),
        );
        let mut json = json!(added);
        json["name"] = snapshot.name.into();
        terminal.result(&json, printable(&text))
    }
}

impl Remove {
    fn run(self, terminal: &Terminal) -> Result<()> {
        let mut store = open(&self.store, terminal)?;
        let (name, removal) = store.remove_source(&self.name_in(&store.sources()))?;
        let objects = counted(removal.deleted.total(), "object");
        let text = format!("Removed {name} from {}, with {objects} that no other source holds.", self.store.display());
        terminal.result(&json!({"name": name, "deleted": removal.deleted}), printable(&text))
    }

    /// A region's code or name is looked up only if the store has no source of that name, and one from a URL.
    fn name_in(&self, sources: &[SourceInfo]) -> String {
        let is_known = find_source(&self.store, sources, &self.source).is_ok();
        let has_download = sources.iter().filter_map(|source| source.snapshot.as_deref()).any(RemoteFile::is_url);
        let found = (!is_known && has_download).then(|| self.finding.finder().find(&self.source).ok()).flatten();
        found.map_or_else(|| self.source.clone(), |snapshot| snapshot.name)
    }
}

fn open(store: &Path, terminal: &Terminal) -> Result<StoreReplica> {
    StoreReplica::open(store, ReplicaOptions { progress: terminal.progress(), ..ReplicaOptions::default() })
}

fn describe(SourceInfo { name, claim, snapshot }: &SourceInfo) -> String {
    let position = format!("sequence {} ({})", or_unknown(claim.sequence), or_unknown(claim.timestamp));
    let from = snapshot.as_ref().map(|snapshot| format!(", from {snapshot}")).unwrap_or_default();
    printable(&redact(&format!("{name}: {position} of {}{from}", or_unknown(claim.server.as_ref()))))
}
