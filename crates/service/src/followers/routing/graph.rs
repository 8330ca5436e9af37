//! The follower `routing`: `routing build` after each commit, and now and then a check against a build from scratch.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use osmtide_model::{Error, ErrorKind, Result};
use osmtide_routing::{BuildOptions, Built, Canary, Classification, Gates, ManifestForm, build, compare};
use osmtide_store::{Revision, Store};

use super::shared::{PartitionArguments, ProfileArguments, record};
use crate::arguments::{Checked, Mistake, duration, percentage, positive_duration};
use crate::task::{Done, Task, Turn};

/// The options of `routing build` and of the follower.
#[derive(clap::Args)]
pub struct GraphArguments {
    /// The build's folder
    #[arg(short, long, value_name = "DIR")]
    pub output: PathBuf,
    #[command(flatten)]
    profile: ProfileArguments,
    #[command(flatten)]
    partitions: PartitionArguments,
    /// How long a file stays after it has left the live build. Those of the previous build always stay
    #[arg(long, value_name = "DURATION", default_value = "10m", value_parser = duration)]
    keep: Duration,
    /// How the partitions are listed [default: single]
    #[arg(long, value_name = "FORM")]
    manifest: Option<ManifestChoice>,
    /// How often a sharded build counts its components, and removes old files
    #[arg(long, value_name = "DURATION", default_value = "1h", value_parser = duration)]
    components_every: Duration,
    #[command(flatten)]
    gates: GateArguments,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum ManifestChoice {
    /// All in manifest.json
    Single,
    /// In a tree of small files, so that a build costs only what changed
    Sharded,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Gates")]
struct GateArguments {
    /// The least share of the nodes in the largest strongly connected component
    #[arg(long, value_name = "PERCENT", value_parser = percentage, default_value_t = Gates::default().min_component)]
    min_component: f64,
    /// The most by which that share may fall
    #[arg(long, value_name = "PERCENT", value_parser = percentage, default_value_t = Gates::default().max_component_drop)]
    max_component_drop: f64,
    /// The greatest share of edges with an impossible length or speed
    #[arg(long, value_name = "PERCENT", value_parser = percentage, default_value_t = Gates::default().max_odd_edges)]
    max_odd_edges: f64,
    /// The most by which the mean speed may move
    #[arg(long, value_name = "PERCENT", value_parser = percentage, default_value_t = Gates::default().max_speed_change)]
    max_speed_change: f64,
    /// The most by which the number of edges may fall
    #[arg(long, value_name = "PERCENT", value_parser = percentage, default_value_t = Gates::default().max_edge_drop)]
    max_edge_drop: f64,
    /// The most by which it may rise
    #[arg(long, value_name = "PERCENT", value_parser = percentage, default_value_t = Gates::default().max_edge_rise)]
    max_edge_rise: f64,
    /// The most by which the number of restrictions may fall
    #[arg(long, value_name = "PERCENT", value_parser = percentage, default_value_t = Gates::default().max_restriction_drop)]
    max_restriction_drop: f64,
    /// The most by which it may rise
    #[arg(long, value_name = "PERCENT", value_parser = percentage, default_value_t = Gates::default().max_restriction_rise)]
    max_restriction_rise: f64,
    /// Routes that must exist: lines of FROM TO [NAME], each place a point like 9.52,47.14 or a node like n12
    #[arg(long, value_name = "FILE")]
    canaries: Option<PathBuf>,
    /// The most by which the length or the time of such a route may rise
    #[arg(long, value_name = "PERCENT", value_parser = percentage, default_value_t = Gates::default().max_canary_growth)]
    max_canary_growth: f64,
    /// A change of up to N edges or nodes, or N/5 restrictions, passes whatever its share
    #[arg(long, value_name = "N", default_value_t = Gates::default().slack)]
    slack: u64,
}

impl GraphArguments {
    /// The choices for a build. A profile's file is looked for in `folder`.
    pub fn options(&self, folder: &Path) -> Checked<BuildOptions> {
        let given = &self.gates;
        let canaries = given.canaries.as_deref().map(Canary::read_all).transpose();
        Ok(BuildOptions {
            profile: self.profile.load(folder).map_err(Mistake::of("profile"))?,
            partitions: self.partitions.load().map_err(Mistake::of(self.partitions.key()))?,
            manifest: self.manifest.map(|form| match form {
                ManifestChoice::Single => ManifestForm::Single,
                ManifestChoice::Sharded => ManifestForm::Sharded,
            }),
            components_every: self.components_every,
            canaries: canaries.map_err(Mistake::of("canaries"))?.unwrap_or_default(),
            gates: Gates {
                min_component: given.min_component,
                max_component_drop: given.max_component_drop,
                max_odd_edges: given.max_odd_edges,
                max_speed_change: given.max_speed_change,
                max_edge_drop: given.max_edge_drop,
                max_edge_rise: given.max_edge_rise,
                max_restriction_drop: given.max_restriction_drop,
                max_restriction_rise: given.max_restriction_rise,
                max_canary_growth: given.max_canary_growth,
                slack: given.slack,
            },
            keep: self.keep,
            ..BuildOptions::default()
        })
    }
}

#[derive(clap::Args)]
pub(in crate::followers) struct Keys {
    #[command(flatten)]
    graph: GraphArguments,
    /// How often to compare the live build with one from scratch.
    #[arg(long, value_parser = positive_duration)]
    check_every: Option<Duration>,
}

struct GraphFollower {
    output: PathBuf,
    options: BuildOptions,
    check_every: Option<Duration>,
    /// The verdict on changes that are counted and not yet promoted. A retry judges them again.
    counted: Option<Classification>,
}

pub(in crate::followers) fn task(keys: Keys, folder: &Path) -> Checked<Task> {
    let mut options = keys.graph.options(folder)?;
    // A config says all: taking a key out of it goes back to the default, not to the folder's last value.
    options.profile.get_or_insert_default();
    options.partitions.get_or_insert_default();
    options.manifest.get_or_insert_default();
    let mut graph =
        GraphFollower { output: keys.graph.output.clone(), options, check_every: keys.check_every, counted: None };
    Ok(Task::new(move |turn| graph.run(turn)).publishing(&keys.graph.output).like("osmtide routing build"))
}

impl GraphFollower {
    fn run(&mut self, turn: &Turn) -> Result<Done> {
        let store = turn.store()?;
        self.options.until = turn.until();
        self.options.name = Some(turn.name().to_owned());
        let mut observe = |found: &Classification| {
            record(turn, found, self.counted.as_ref());
            self.counted = Some(found.clone());
        };
        let built = build(&store, &self.output, &self.options, Some(&mut observe))?;
        self.counted = None;
        measure(turn, &built);
        let done = Done::at(built.revision);
        let Some(every) = self.check_every else { return Ok(done) };
        // The time of this file is that of the last check, so that restarts do not put the next one off.
        let mark = turn.own_file("checked");
        let age = mark.metadata().and_then(|file| file.modified()).ok().and_then(|time| time.elapsed().ok());
        if let Some(wait) = age.and_then(|age| every.checked_sub(age)).filter(|wait| !wait.is_zero()) {
            return Ok(done.again_in(wait));
        }
        if built.built < built.partitions || built.from_scratch.is_none() {
            self.check(turn, &store, built.revision)?;
        }
        fs::write(&mark, format!("rev:{}\n", built.revision)).map_err(|error| Error::io("write", &mark, error))?;
        Ok(done.again_in(every))
    }

    /// Compares the live build with one from scratch, and builds it anew if they differ.
    fn check(&self, turn: &Turn, store: &Store, revision: Revision) -> Result<()> {
        let reference = self.output.join(".check");
        let anew = BuildOptions { rebuild: true, until: Some(revision), ..self.options.clone() };
        let _only_a_killed_check_leaves_it = fs::remove_dir_all(&reference);
        let ungated = BuildOptions { accept: true, name: None, canaries: Vec::new(), ..anew.clone() };
        let compared = build(store, &reference, &ungated, None).map(|_| compare(&self.output, &reference, 0));
        let _the_next_check_tries_again = fs::remove_dir_all(&reference);
        let fault = match compared? {
            Ok(comparison) => {
                let help = "The share of rows that differed from a build from scratch at the last check.";
                turn.gauge("routing_divergence_ratio", help, &[], comparison.divergence_percent / 100.0);
                (!comparison.equal).then(|| format!("it diverges by {:.4}%", comparison.divergence_percent))
            }
            Err(error) if error.kind() == ErrorKind::Damage => Some(error.to_string()),
            Err(error) => return Err(error),
        };
        if let Some(fault) = &fault {
            tracing::error!(follower = turn.name(), "the graph failed its check, and is built anew: {fault}");
        }
        count_check(turn, if fault.is_some() { "failed" } else { "passed" }, 1);
        fault.map_or(Ok(()), |_| build(store, &self.output, &anew, None).map(|built| measure(turn, &built)))
    }
}

fn count_check(turn: &Turn, result: &str, amount: u64) {
    turn.count("routing_checks_total", "Checks against a build from scratch.", &[("result", result)], amount);
}

fn measure(turn: &Turn, Built { built, totals, .. }: &Built) {
    // A counter that appears with its first failure would show no increase.
    count_check(turn, "failed", 0);
    turn.count("routing_partitions_built_total", "Partitions that were built anew.", &[], *built);
    turn.gauge("routing_edges", "Directed edges in the live graph.", &[], totals.edges as f64);
    turn.gauge("routing_restrictions", "Restricted turns in the live graph.", &[], totals.restrictions as f64);
    let help = "Restrictions on its roads that the live graph does not have.";
    turn.gauge("routing_left_out_restrictions", help, &[], totals.left_out_restrictions as f64);
    let help = "Edges with an access value that the profile does not know.";
    turn.gauge("routing_unknown_access_edges", help, &[], totals.unknown_access as f64);
    let help = "The share of the nodes in the largest strongly connected component.";
    turn.gauge("routing_largest_component_ratio", help, &[], totals.component_percent() / 100.0);
}
