//! The follower `publish`: extracts with streams of their own, which the service also serves.

use std::path::{Path, PathBuf};

use osmtide_export::Strategy;
use osmtide_model::{Error, Result};
use osmtide_publish::{BaseUrl, Cadence, Options, Published, Target, publish, read_regions};
use osmtide_store::Retention;

use crate::arguments::{Checked, FilterArguments, Mistake, RegionArguments};
use crate::task::{Done, Task, Turn};

/// The options of `publish` and of the follower.
#[derive(clap::Args)]
pub struct PublishArguments {
    /// The folder for latest.osm.pbf and updates/, or with --regions for a folder of each region
    #[arg(short, long, value_name = "DIR")]
    output: PathBuf,
    /// When to publish a diff: revision, hourly or daily
    #[arg(long, value_name = "CADENCE", default_value_t = Options::default().cadence)]
    cadence: Cadence,
    /// When to bring latest.osm.pbf up to the stream: revision, hourly or daily
    #[arg(long, value_name = "CADENCE", default_value_t = Options::default().refresh)]
    refresh: Cadence,
    /// How long to keep a diff, or `forever` [default: 90d]
    #[arg(long, value_name = "DURATION")]
    retain: Option<Retention>,
    /// For clients that merge diffs, like pyosmium: keep what leaves the extract current for this long, or `forever`
    #[arg(long, value_name = "DURATION")]
    linger: Option<Retention>,
    /// The public URL of the output folder, from which the header of latest.osm.pbf names its stream
    #[arg(long, value_name = "URL")]
    base_url: Option<BaseUrl>,
    #[command(flatten)]
    region: RegionArguments,
    /// What a region takes besides its nodes: simple, complete_ways or smart, as in osmium [default: complete_ways]
    #[arg(short, long, value_name = "STRATEGY")]
    strategy: Option<Strategy>,
    #[command(flatten)]
    filter: FilterArguments,
    /// Publish each [[region]] of this TOML file, in one pass
    #[arg(long, value_name = "FILE")]
    regions: Option<PathBuf>,
    /// Of those regions, only this one. Can be repeated
    #[arg(long, value_name = "NAME", requires = "regions")]
    only: Vec<String>,
}

impl PublishArguments {
    /// The choices that all targets share.
    pub fn options(&self) -> Options {
        let defaults = Options::default();
        Options {
            cadence: self.cadence,
            refresh: self.refresh,
            retain: self.retain.unwrap_or(defaults.retain),
            linger: self.linger,
            base_url: self.base_url.clone(),
            ..defaults
        }
    }

    /// The extracts, with their regions read.
    pub fn targets(&self) -> Checked<Vec<Target>> {
        let region = self.region.region().map_err(Mistake::of(self.region.key()))?;
        let filter = &self.filter.filter;
        let Some(file) = &self.regions else {
            let target = Target::new(self.output.clone(), region, self.strategy.unwrap_or_default(), filter);
            return Ok(vec![target.map_err(Mistake::of("filter"))?]);
        };
        if region.is_some() || self.strategy.is_some() || !filter.is_empty() {
            let error = Error::usage(
                "--regions cannot be used with --bbox, --polygon, --strategy or --filter: they belong in that file",
            );
            return Err(Mistake::new("regions", error));
        }
        let mut targets = read_regions(file, &self.output).map_err(Mistake::of("regions"))?;
        if let Some(name) = self.only.iter().find(|name| !targets.iter().any(|target| target.name() == Some(name))) {
            let error = Error::usage(format_args!("{} has no region named {name:?}", file.display()));
            return Err(Mistake::new("only", error));
        }
        targets.retain(|target| self.only.is_empty() || self.only.iter().any(|name| target.name() == Some(name)));
        Ok(targets)
    }
}

pub(super) fn task(arguments: PublishArguments, folder: &Path) -> Checked<Task> {
    let real = |path: &Path| path.canonicalize().ok();
    if real(&arguments.output).zip(real(folder)).is_some_and(|(output, config)| config.starts_with(output)) {
        let error = Error::usage("it holds the config, and all that it holds is public");
        return Err(Mistake::new("output", error.with_hint("name a folder of its own")));
    }
    let mut extracts = PublishFollower { targets: arguments.targets()?, options: arguments.options() };
    Ok(Task::new(move |turn| extracts.run(turn)).publishing(&arguments.output).like("osmtide publish"))
}

struct PublishFollower {
    targets: Vec<Target>,
    options: Options,
}

impl PublishFollower {
    fn run(&mut self, turn: &Turn) -> Result<Done> {
        self.options.name = turn.name().to_owned();
        self.options.until = turn.until();
        let mut revisions = Vec::new();
        let mut errors = Vec::new();
        for outcome in publish(&turn.store()?, &self.targets, &self.options) {
            match outcome {
                Ok(published) => {
                    measure(turn, &published);
                    revisions.push(published.revision);
                }
                Err(error) => errors.push(error),
            }
        }
        errors.sort_by_key(|error| error.kind().needs_person());
        let gravest = errors.pop();
        errors.iter().for_each(|error| turn.warn_of(error));
        gravest.map_or(Ok(revisions.into_iter().min().map(Done::at).unwrap_or_default()), Err)
    }
}

fn measure(turn: &Turn, published: &Published) {
    let region = published.name.as_deref().unwrap_or(turn.name());
    let labels = [("region", region)];
    let sequence = published.sequence.0.into();
    let time = published.timestamp.seconds() as f64;
    turn.gauge("publish_sequence", "The head of a published stream.", &labels, sequence);
    turn.gauge("publish_timestamp_seconds", "The time in a published stream's root state.", &labels, time);
    turn.gauge("publish_waiting", "1 while the store is behind a published stream.", &labels, published.waiting.into());
    turn.count("publish_changes_total", "Records in published diffs.", &labels, published.changes);
    if published.waiting {
        tracing::info!(follower = turn.name(), region, "waiting, because the store is behind the published stream");
    }
}
