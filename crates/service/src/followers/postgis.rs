//! The follower of kind `postgis`.

use std::num::{NonZeroU32, NonZeroUsize};
use std::path::{Path, PathBuf};
use std::time::Duration;

use osmtide_model::{Progress, Result};
use osmtide_postgis::{Database, Mapping, Name, Print, Retries, Srid, Style, Sync, TableRules};
use osmtide_store::Holder;

use crate::arguments::{Checked, Mistake, duration};
use crate::task::{Done, Task, Turn};

/// Which tables, and how to reach them.
#[derive(clap::Args)]
pub struct DatabaseArguments {
    /// A postgresql:// URL, key=value words or a database's name; the PG* variables fill in the rest
    #[arg(short, long, value_name = "URL")]
    database: Option<String>,
    /// The schema that holds the tables [default: osm, or public with a style]
    #[arg(long, value_name = "NAME")]
    schema: Option<Name>,
    /// A Lua style for the flex output of osm2pgsql, which defines the tables and makes their rows
    #[arg(long, value_name = "FILE")]
    style: Option<PathBuf>,
    /// Share a first load among Lua states; only for a style that keeps nothing between objects [default: 1]
    #[arg(long, value_name = "N", requires = "style")]
    style_threads: Option<NonZeroUsize>,
    /// The most memory of a Lua state, in MB [default: 1024]
    #[arg(long, value_name = "N", requires = "style")]
    style_memory: Option<NonZeroU32>,
    /// Further attempts when the database cannot be reached, or the connection is lost [default: 5]
    #[arg(long, value_name = "N")]
    retries: Option<u32>,
    /// The first wait between attempts, which then doubles
    #[arg(long, value_name = "DURATION", default_value = "500ms", value_parser = duration)]
    retry_wait: Duration,
}

/// The options of `postgis sync` and of the follower.
#[derive(clap::Args)]
pub struct SyncArguments {
    #[command(flatten)]
    target: DatabaseArguments,
    /// A TOML file that defines the tables [default: points, lines, polygons and relations]
    #[arg(long, value_name = "FILE", conflicts_with = "style")]
    mapping: Option<PathBuf>,
    /// The coordinate system [default: the mapping's, or 4326]
    #[arg(long, value_name = "4326|3857", conflicts_with = "style")]
    srid: Option<Srid>,
    /// How long to wait for another sync of the same schema [default: 1m]
    #[arg(long, value_name = "DURATION", value_parser = duration)]
    wait: Option<Duration>,
}

/// The defaults of `retries` and `wait`.
#[derive(Clone, Copy)]
pub struct Patience {
    retries: u32,
    wait: Duration,
}

impl Patience {
    /// For a command, which nobody will run again.
    pub const BY_HAND: Self = Self { retries: 5, wait: Duration::from_mins(1) };
    /// Enough for a server to restart. After that the service's back-off takes over, and shows the failure.
    const IN_A_SERVICE: Self = Self { retries: 3, wait: Duration::from_secs(5) };
}

impl DatabaseArguments {
    /// The database. It is not connected to yet.
    pub fn database(&self) -> Checked<Database> {
        Database::new(self.database.as_deref().unwrap_or_default()).map_err(Mistake::of("database"))
    }

    /// The schema.
    pub fn schema(&self) -> Checked<Name> {
        let default = if self.style.is_some() { "public" } else { "osm" };
        self.schema.clone().map_or_else(|| default.parse(), Ok).map_err(Mistake::of("schema"))
    }

    /// The style, if there is one. It is not run yet.
    pub fn style(&self, print: Print) -> Checked<Option<Style>> {
        let Some(path) = &self.style else { return Ok(None) };
        let mut style = Style::new(path).map_err(Mistake::of("style"))?;
        style.print = print;
        style.threads = self.style_threads.unwrap_or(style.threads);
        style.limits.memory = self.style_memory.map_or(style.limits.memory, |size| (size.get() as usize) << 20);
        Ok(Some(style))
    }

    /// How often to try again.
    pub fn retries(&self, default: Patience) -> Retries {
        Retries { count: self.retries.unwrap_or(default.retries), wait: self.retry_wait }
    }
}

impl SyncArguments {
    /// The sync, with its mapping read. `print` is for a style.
    pub fn sync(&self, default: Patience, print: Print) -> Checked<Sync> {
        let content = match self.target.style(print)? {
            Some(style) => TableRules::Style(style),
            None => {
                TableRules::Mapping(Mapping::load(self.mapping.as_deref(), self.srid).map_err(Mistake::of("mapping"))?)
            }
        };
        Ok(Sync {
            content,
            database: self.target.database()?,
            schema: self.target.schema()?,
            rebuild: false,
            patience: self.wait.unwrap_or(default.wait),
            retries: self.target.retries(default),
            name: "postgis".to_owned(),
            until: None,
            progress: Progress::default(),
        })
    }
}

pub(super) fn task(arguments: SyncArguments, _: &Path) -> Checked<Task> {
    let mut sync = arguments.sync(Patience::IN_A_SERVICE, Print::Stderr)?;
    let output = sync.holder().output;
    let holder = Box::new(move |turn: &Turn| Holder { name: turn.name().to_owned(), output: output.clone() });
    Ok(Task { holder, ..Task::new(move |turn| run(&mut sync, turn)).like("osmtide postgis sync") })
}

fn run(sync: &mut Sync, turn: &Turn) -> Result<Done> {
    sync.name = turn.name().to_owned();
    sync.until = turn.until();
    let summary = sync.run(&turn.store()?)?;
    for (table, rows) in &summary.tables {
        turn.count("postgis_rows_written_total", "Rows put into a table.", &[("table", table)], rows.written);
        turn.count("postgis_rows_deleted_total", "Rows taken out of a table.", &[("table", table)], rows.deleted);
    }
    for (fault, &count) in &summary.omissions.broken {
        turn.count("postgis_broken_total", "Objects left out for a broken geometry.", &[("fault", fault)], count);
    }
    for (column, &count) in &summary.omissions.unparsed {
        turn.count("postgis_unparsed_total", "Values that did not parse.", &[("column", column)], count);
    }
    Ok(Done::at(summary.synced.revision))
}
