//! `osmtide init`

use std::path::{Path, PathBuf};

use osmtide_model::{Error, Result, redact};
use osmtide_service::{Config, NewConfig, format_bytes};
use osmtide_sources::{Founding, Snapshot};
use osmtide_store::{ImportOptions, Store};
use serde_json::json;

use crate::cli::Answer;
use crate::cli::finding::FindingArguments;
use crate::cli::terminal::{Terminal, counted, printable};

const CONFIG: &str = "osmtide.toml";

/// Download regions into a new store, and write the config that keeps it current
#[derive(clap::Args)]
pub struct Arguments {
    /// The folder for the store and its osmtide.toml
    #[arg(value_name = "DIR")]
    folder: PathBuf,
    /// A region's id, name or ISO code (see `osmtide regions`), `planet`, a URL or a file
    #[arg(value_name = "SOURCE", required = true)]
    sources: Vec<String>,
    /// Also keep tables in this PostGIS database
    #[arg(long, value_name = "URL")]
    database: Option<String>,
    /// The osm2pgsql Lua style for those tables
    #[arg(long, value_name = "FILE", requires = "database", conflicts_with = "mapping")]
    style: Option<PathBuf>,
    /// The mapping for those tables
    #[arg(long, value_name = "FILE", requires = "database")]
    mapping: Option<PathBuf>,
    /// Serve the status page, /metrics and /healthz here. A port alone is on loopback
    #[arg(long, value_name = "ADDR")]
    listen: Option<String>,
    /// Say what would be downloaded and how much disk it takes, but write nothing
    #[arg(long)]
    dry_run: bool,
    #[command(flatten)]
    finding: FindingArguments,
}

impl Arguments {
    pub fn run(self, terminal: &Terminal) -> Result<Answer> {
        let finder = self.finding.finder();
        let snapshots = self.sources.iter().map(|word| finder.find(word)).collect::<Result<Vec<_>>>()?;
        let file = self.folder.join(CONFIG);
        let wanted = self.config_for(&snapshots)?;
        let store = if file.exists() { Config::load(&file)?.replica } else { self.folder.join(&wanted.replica) };
        if store.exists() {
            refuse_other_sources(&store, &snapshots)?;
        }
        wanted.check(&file)?;

        let is_new = !store.exists();
        if is_new {
            let founding = Founding::plan(&store, snapshots)?;
            describe(&founding, terminal)?;
            founding.refuse_full_disk()?;
            if self.dry_run {
                return terminal.result(&founding, "Nothing was written.").map(|()| Answer::Done);
            }
            founding.make_folder()?;
            let imported =
                founding.run(&ImportOptions { progress: terminal.progress(), ..ImportOptions::default() })?;
            let objects = counted(imported.counts.total(), "object");
            say(terminal, &format!("Imported {objects} into {} ({}).", store.display(), format_bytes(imported.bytes)))?;
        } else {
            say(terminal, &format!("{} is already there.", store.display()))?;
        }
        if !self.dry_run && wanted.write_unless_there(&file)? {
            say(terminal, &format!("Wrote {}.", file.display()))?;
        }

        let quoted = shlex::try_quote(&file.to_string_lossy()).unwrap_or_default().into_owned();
        let next = format!("osmtide follow --config {quoted}");
        let json = json!({"store": store, "config": file, "imported": is_new, "next": next});
        terminal.result(&json, format_args!("To keep it current, run:\n  {next}")).map(|()| Answer::Done)
    }

    fn config_for(&self, snapshots: &[Snapshot]) -> Result<NewConfig> {
        let absolute = |path: &PathBuf| path.canonicalize().map_err(|error| Error::io("open", path, error));
        let named = |(word, snapshot): (&String, &Snapshot)| {
            snapshot.address().filter(|_| snapshot.file().is_some()).unwrap_or_else(|| word.clone())
        };
        Ok(NewConfig {
            replica: Founding::store_name(snapshots),
            sources: self.sources.iter().zip(snapshots).map(named).collect(),
            index: self.finding.other_index(),
            planet_server: self.finding.other_planet_server(),
            catch_up: if let [only] = snapshots { only.catch_up.clone() } else { Vec::new() },
            cookie: self.finding.request.options().cookie_jar.as_ref().map(absolute).transpose()?,
            listen: self.listen.clone(),
            database: self.database.clone(),
            style: self.style.as_ref().map(absolute).transpose()?,
            mapping: self.mapping.as_ref().map(absolute).transpose()?,
        })
    }
}

fn refuse_other_sources(store: &Path, snapshots: &[Snapshot]) -> Result<()> {
    let sources = Store::open(store)?.sources()?;
    let is_there =
        |wanted: &&Snapshot| sources.iter().any(|it| it.name == wanted.name || it.snapshot == wanted.address());
    let Some(missing) = snapshots.iter().find(|wanted| !is_there(wanted)) else { return Ok(()) };
    Err(Error::usage(format_args!("{} is already there, and lacks the source {}", store.display(), missing.name))
        .with_hint(format_args!(
            "add it with `osmtide source add {} SOURCE`, or choose another folder",
            store.display()
        )))
}

fn describe(founding: &Founding, terminal: &Terminal) -> Result<()> {
    for (snapshot, length) in &founding.snapshots {
        let verb = if snapshot.file().is_some() { "reading" } else { "downloading" };
        let size = length.map_or_else(|| "of unknown size".to_owned(), format_bytes);
        say(terminal, &format!("{}: {verb} {} ({size})", snapshot.name, snapshot.address().unwrap_or_default()))?;
    }
    let [store, needed, free] = [founding.store_bytes, founding.needed_bytes, founding.free_bytes].map(format_bytes);
    say(
        terminal,
        &format!("The store will take about {store}. That needs up to {needed} of disk, and {free} are free."),
    )
}

/// With `--json`, standard output has only the result.
fn say(terminal: &Terminal, text: &str) -> Result<()> {
    let text = printable(&redact(text));
    if terminal.json { terminal.remark(text) } else { terminal.print(text) }
}
