//! What a service is told to do, by flags or by `osmtide.toml`.

use std::net::{Ipv4Addr, SocketAddr, ToSocketAddrs};
use std::path::{Path, PathBuf};
use std::time::Duration;

use clap::ValueHint;
use osmtide_formats::{check_format, text_file};
use osmtide_model::{Error, Progress, Result};
use osmtide_replication::{UpdateOptions, beside};
use osmtide_sources::{Finder, Founding, GEOFABRIK_INDEX, PLANET_SERVER};
use osmtide_store::{AnyReplica, ImportOptions};
use url::Url;

use crate::arguments::{
    Checked, Mistake, QueryArguments, Table, UpdateArguments, duration, megabytes, positive_duration,
};
use crate::followers::{self, Schedule};
use crate::task::Task;
use crate::webhook::{WebhookFormat, webhook_url};

const FORMAT: u32 = 1;

/// The flags of `follow`, which are the keys at the top of a config.
#[derive(Clone, clap::Args)]
pub struct ServiceArguments {
    /// The time from one poll of the stream to the next
    #[arg(long, value_name = "DURATION", default_value = "1m", value_parser = positive_duration)]
    pub interval: Duration,
    /// Serve the status page, /metrics and /healthz here. A port alone is on loopback
    #[arg(long, value_name = "ADDR", value_parser = listen_address)]
    pub listen: Option<SocketAddr>,
    /// A shell command to run after commits. It gets OSMTIDE_SEQUENCE and, on a store, OSMTIDE_CHANGES
    #[arg(long, value_name = "COMMAND")]
    exec: Option<String>,
    /// Post alerts and recoveries to this URL
    // Not read by clap, whose error would repeat the URL and its secret.
    #[arg(long, value_name = "URL")]
    webhook: Option<String>,
    /// What the webhook expects: json, slack, discord, google_chat or ntfy
    #[arg(long, value_name = "FORMAT", default_value = "json", hide_possible_values = true)]
    pub(crate) webhook_format: WebhookFormat,
    /// Fail /healthz when the data stays older than this [default: 1h older than the stream's head]
    #[arg(long, value_name = "DURATION", value_parser = duration)]
    pub max_lag: Option<Duration>,
    /// How long lag or a standstill must last to raise an alert
    #[arg(long, value_name = "DURATION", default_value = "15m", value_parser = duration)]
    pub alert_after: Duration,
    /// The longest wait after a failure. A failure that lasts this long raises an alert
    #[arg(long, value_name = "DURATION", default_value = "10m", value_parser = positive_duration)]
    pub max_back_off: Duration,
    /// How long before the next diff expires an alert is raised
    #[arg(long, value_name = "DURATION", default_value = "14d", value_parser = duration)]
    pub expiry_warning: Duration,
    /// The free space below which an alert is raised. A PBF needs its own size on top
    #[arg(long, value_name = "MB", default_value = "1000", value_parser = megabytes)]
    pub disk_warning: u64,
    /// When diffs have expired or a stream has begun anew, download a fresh snapshot and repair, at most once a day
    #[arg(long)]
    pub auto_repair: bool,
    /// Compare a store with a fresh snapshot this often, and report the drift
    #[arg(long, value_name = "DURATION", value_parser = positive_duration)]
    pub drift_check: Option<Duration>,
    /// How long the other sources of a store wait for one that is late [default: 30m]
    #[arg(long, value_name = "DURATION", value_parser = duration)]
    source_wait: Option<Duration>,
    /// How to write the log: text or json [default: text, or json with --json]
    #[arg(long, value_name = "FORMAT", hide_possible_values = true)]
    pub log_format: Option<LogFormat>,
    /// The options of each update.
    #[command(flatten)]
    pub update: UpdateArguments,
}

/// How a service writes its log.
#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum LogFormat {
    /// A line of time, level, message and `key=value` fields
    Text,
    /// A line of JSON
    Json,
}

#[derive(clap::Args)]
struct Keys {
    #[arg(long)]
    replica: PathBuf,
    #[command(flatten)]
    founding: FoundingKeys,
    #[command(flatten)]
    service: ServiceArguments,
}

/// What to make the store from if it is missing.
#[derive(clap::Args)]
struct FoundingKeys {
    #[arg(long, value_hint = ValueHint::FilePath)]
    sources: Vec<String>,
    #[arg(long, default_value = GEOFABRIK_INDEX, value_hint = ValueHint::Url)]
    index: String,
    #[arg(long, default_value = PLANET_SERVER)]
    planet_server: String,
}

/// The checked settings of one service. It has no `Debug`, because it can hold passwords.
pub struct Config {
    /// The PBF or store to keep current.
    pub replica: PathBuf,
    /// The file to make the replica from, if `output` names the replica.
    pub base: Option<PathBuf>,
    /// The options as they were given.
    pub arguments: ServiceArguments,
    /// The file that they are from, unless they are flags.
    pub(crate) file: Option<PathBuf>,
    founding: Option<FoundingKeys>,
    pub(crate) update: UpdateOptions,
    pub(crate) webhook: Option<Url>,
    pub(crate) followers: Vec<(Schedule, Task)>,
    pub(crate) query: Option<QueryArguments>,
}

impl Config {
    /// The settings that flags give.
    pub fn new(replica: PathBuf, arguments: ServiceArguments) -> Result<Self> {
        Self::checked(replica, arguments, Path::new(".")).map_err(|Mistake { key, error }| match key {
            "webhook" | "exec" => error.at(format_args!("--{key}")),
            _ => error,
        })
    }

    /// Reads a config file. Nothing is written, and no server is asked.
    pub fn load(file: &Path) -> Result<Self> {
        Self::parse(file, &text_file::read(file, 1)?)
    }

    pub(crate) fn parse(file: &Path, text: &str) -> Result<Self> {
        let mut table = Table::parse(file, text)?;
        let format = table.get("format")?.unwrap_or(FORMAT);
        check_format("the file", format, FORMAT).map_err(|error| table.place(Mistake::new("format", error)))?;
        let mut tables = table.tables("follower")?;
        let query = table.table("query")?;
        let mut config = table.read(|keys: Keys, folder| {
            Self::checked(keys.replica, keys.service, folder)?.founded_on(keys.founding, folder)
        })?;
        config.file = Some(file.to_owned());
        config.query = query.map(|mut query| query.read(|keys, _| Ok(keys))).transpose()?;
        if config.query.is_some() && !AnyReplica::at(&config.replica).is_store() {
            let error = table.mistake("query", "queries need a store, and the replica is a PBF");
            return Err(error.with_hint("make a store with `osmtide import`"));
        }
        for table in &mut tables {
            let (schedule, task) = followers::read(table)?;
            config.admit(&schedule, &task).map_err(|mistake| table.place(mistake))?;
            config.followers.push((schedule, task));
        }
        // From the end, since the follower of `exec` has no table.
        for (table, (schedule, _)) in tables.iter().rev().zip(config.followers.iter().rev()) {
            config.leaders(schedule).map_err(|error| table.place(Mistake::new("after", error)))?;
        }
        Ok(config)
    }

    fn checked(given: PathBuf, arguments: ServiceArguments, folder: &Path) -> Checked<Self> {
        let update = &arguments.update;
        if update.retain.is_some() && !AnyReplica::at(&given).is_store() {
            return Err(Mistake::new("retain", Error::usage("--retain is for a store, and the replica is not one")));
        }
        let servers = update.stream.server.iter().map(|address| ("server", address));
        for (key, address) in servers.chain(update.catch_up.iter().map(|address| ("catch_up", address))) {
            osmtide_replication::Stream::open(address, &Default::default()).map_err(Mistake::of(key))?;
        }
        if arguments.drift_check.is_some() && !AnyReplica::at(&given).is_store() {
            return Err(Mistake::new(
                "drift_check",
                Error::usage("--drift-check is for a store, and the replica is not one"),
            ));
        }
        let mut options = update.options()?;
        options.source_wait = arguments.source_wait;
        let exec = arguments.exec.clone().map(|command| followers::exec(command, folder));
        Ok(Self {
            replica: update.output.as_ref().unwrap_or(&given).clone(),
            base: update.output.is_some().then_some(given),
            file: None,
            founding: None,
            query: None,
            update: options,
            webhook: arguments.webhook.as_deref().map(webhook_url).transpose().map_err(Mistake::of("webhook"))?,
            followers: Vec::from_iter(exec.transpose().map_err(Mistake::of("exec"))?),
            arguments,
        })
    }

    fn founded_on(self, mut keys: FoundingKeys, folder: &Path) -> Checked<Self> {
        if keys.sources.is_empty() {
            return Ok(self);
        }
        if !AnyReplica::at(&self.replica).is_store() {
            let error = Error::usage("they make a store, and the replica is not named like one");
            return Err(Mistake::new("sources", error.with_hint("end its name in .tide")));
        }
        for word in keys.sources.iter_mut().filter(|word| !word.contains("://")) {
            let path = folder.join(&word);
            if Finder::is_file(word) || path.is_file() {
                *word = path.display().to_string();
            }
        }
        Ok(Self { founding: Some(keys), ..self })
    }

    /// Makes the store from the config's `sources`, if it is missing.
    pub fn make_missing_store(&self, progress: Progress) -> Result<()> {
        let Some(keys) = self.founding.as_ref().filter(|_| !self.replica.exists()) else { return Ok(()) };
        let finder = Finder::new(&keys.index, &keys.planet_server, &self.arguments.update.stream.options());
        let snapshots = keys.sources.iter().map(|word| finder.find(word)).collect::<Result<_>>()?;
        let founding = Founding::plan(&self.replica, snapshots)?;
        let Founding { download_bytes, store_bytes, .. } = founding;
        tracing::info!(download_bytes, store_bytes, "making {} from its sources", self.replica.display());
        founding.refuse_full_disk()?;
        founding.make_folder()?;
        founding.run(&ImportOptions { progress, ..ImportOptions::default() }).map(drop)
    }

    /// The folder for the service's lock, and for what followers keep between runs.
    pub(crate) fn folder(&self) -> PathBuf {
        beside(&self.replica.canonicalize().unwrap_or_else(|_| self.replica.clone()), "follow")
    }

    /// The indexes of the followers that this one comes after, the nearest first.
    pub(crate) fn leaders(&self, schedule: &Schedule) -> Result<Vec<usize>> {
        let name_at = |index: usize| self.followers[index].0.name();
        let mut leaders = Vec::new();
        let mut next = &schedule.after;
        while let Some(name) = next {
            let Some(index) = (0..self.followers.len()).find(|&index| name_at(index) == name) else {
                // A mistake further along is reported on its own line.
                if !leaders.is_empty() {
                    break;
                }
                let names = Vec::from_iter((0..self.followers.len()).map(name_at)).join(", ");
                let error = Error::usage(format_args!("there is no follower named {name:?}"));
                return Err(error.with_hint(format_args!("the followers are {names}")));
            };
            if let Some(start) = leaders.iter().position(|&seen| seen == index) {
                let cycle = Vec::from_iter(leaders[start..].iter().map(|&index| name_at(index))).join(" after ");
                return Err(Error::usage(format_args!("the followers form a cycle: {cycle} after {name}")));
            }
            leaders.push(index);
            next = &self.followers[index].0.after;
        }
        Ok(leaders)
    }

    fn admit(&self, schedule: &Schedule, task: &Task) -> Checked<()> {
        let name = schedule.name();
        if self.followers.iter().any(|(other, _)| other.name() == name) {
            return Err(Mistake::new("name", Error::usage(format_args!("another follower is named {name:?}"))));
        }
        let shares_output = |other: &Task| task.output.is_some() && other.output == task.output;
        if let Some((other, _)) = self.followers.iter().find(|(_, other)| shares_output(other)) {
            let error = Error::usage(format_args!("the follower {:?} writes this folder too", other.name()));
            return Err(Mistake::new("output", error.with_hint("give each follower a folder of its own")));
        }
        if task.needs_store && !AnyReplica::at(&self.replica).is_store() {
            let error = Error::usage("this follower needs a store's feed, and the replica is a PBF");
            return Err(Mistake::new("kind", error.with_hint("make a store with `osmtide import`")));
        }
        let real = |path: &Path| path.canonicalize().ok();
        let served = task.public.as_ref().filter(|public| public.endings.is_none()).and_then(|it| real(&it.folder));
        if served.zip(real(&self.replica)).is_some_and(|(folder, replica)| replica.starts_with(folder)) {
            let error = Error::usage("its folder holds the replica, and all that it holds is public");
            return Err(Mistake::new("kind", error.with_hint("name a folder of its own")));
        }
        Ok(())
    }
}

/// Reads `HOST:PORT`. A port alone, with or without its colon, is on loopback.
pub fn listen_address(text: &str) -> Result<SocketAddr> {
    let address = match text.strip_prefix(':').unwrap_or(text).parse() {
        Ok(port) => Some(SocketAddr::from((Ipv4Addr::LOCALHOST, port))),
        Err(_) => text.to_socket_addrs().ok().and_then(|found| found.min_by_key(SocketAddr::is_ipv6)),
    };
    let refusal =
        || Error::usage(format_args!("{text:?} is not a port up to 65535, or an address like 127.0.0.1:9187"));
    address.ok_or_else(refusal)
}
