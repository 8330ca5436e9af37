//! The follower `engine`: a routing-only PBF and the operator's command, only when something relevant has changed.

use std::path::{Path, PathBuf};
use std::time::Duration;

use osmtide_formats::{Digest, Draft, Output, RealDisk, Stored, make_folder};
use osmtide_model::{Error, Result, Timestamp, warn_once};
use osmtide_routing::{Classifier, Detail, Partitions, Profile, write_network};
use osmtide_store::{Cursor, Follower, RebuildReason, Step, View};
use serde::{Deserialize, Serialize};

use super::shared::{ProfileArguments, record};
use crate::arguments::{Checked, Mistake, duration};
use crate::board::now;
use crate::task::{CommandArguments, Done, Exclusive, Shell, Task, Turn};

#[derive(clap::Args)]
pub(in crate::followers) struct Keys {
    /// The PBF of the roads.
    #[arg(long)]
    output: PathBuf,
    #[command(flatten)]
    command: CommandArguments,
    #[command(flatten)]
    profile: ProfileArguments,
    #[command(flatten)]
    pace: PaceArguments,
}

#[derive(clap::Args)]
struct PaceArguments {
    /// The relevant changes that make a run due.
    #[arg(long, default_value_t = 1, value_parser = clap::value_parser!(u64).range(1..))]
    threshold: u64,
    /// The shortest time between two runs.
    #[arg(long, default_value = "10m", value_parser = duration)]
    min_interval: Duration,
    /// The longest that a relevant change waits for the threshold.
    #[arg(long, default_value = "6h", value_parser = duration)]
    max_wait: Duration,
}

struct EngineFollower {
    path: PathBuf,
    output: Output,
    profile: Profile,
    shell: Shell,
    pace: PaceArguments,
}

/// What the engine has not been given yet, as the file `NAME.cursor` holds it.
#[derive(Default, Serialize, Deserialize)]
struct Backlog {
    profile: Digest,
    /// How far the feed has been judged.
    cursor: Option<Cursor>,
    relevant: u64,
    /// When the first of them was seen.
    since: Option<Timestamp>,
    /// Whether a run is due whatever the count, since what the engine has is not known.
    is_unknown: bool,
    /// When the last run that succeeded began.
    last_run: Option<Timestamp>,
}

pub(in crate::followers) fn task(keys: Keys, folder: &Path) -> Checked<Task> {
    let Keys { output: path, command, profile, pace } = keys;
    let shell = command.shell(folder)?;
    let output = Output::new(Some(&path), None, true);
    let output = output.map_err(|_| Mistake::new("output", Error::usage("name it like roads.osm.pbf")))?;
    let profile = profile.load(folder).transpose().unwrap_or_else(|| Profile::load(Path::new("any"), folder));
    let profile = profile.map_err(Mistake::of("profile"))?;
    if profile.is_for_own_graph_only() {
        let name = profile.name();
        warn_once(format!(
            "the profile {name} is for osmtide's own graph, and misses edits that an engine reads; take osrm-car, osrm-bicycle, osrm-foot, valhalla or any"
        ));
    }
    let writes = command.writes.into_iter().chain(path.parent().map(PathBuf::from)).collect();
    let engine = EngineFollower { path: path.clone(), output, profile, shell, pace };
    let prepare = Box::new(move |turn: &Turn| prepare(&path, turn));
    Ok(Task { prepare, runs_command: true, writes, ..Task::new(move |turn| engine.run(turn)) })
}

fn prepare(output: &Path, turn: &Turn) -> Result<()> {
    if output.canonicalize().is_ok_and(|path| turn.replica().path().canonicalize().is_ok_and(|same| path == same)) {
        return Err(Error::usage("the output would replace the replica"));
    }
    turn.cursor_file::<Backlog>().remove_leftovers()
}

impl PaceArguments {
    /// How long until the next run, if one is to come.
    fn wait(&self, backlog: &Backlog, now: Timestamp) -> Option<Duration> {
        let left = |span: Duration, from: Option<Timestamp>| from.map(|from| span.saturating_sub(now.since(from)));
        let is_ripe = backlog.is_unknown || backlog.relevant >= self.threshold;
        let ripe_in = if is_ripe { Duration::ZERO } else { left(self.max_wait, backlog.since)? };
        Some(ripe_in.max(left(self.min_interval, backlog.last_run).unwrap_or_default()))
    }
}

impl EngineFollower {
    fn run(&self, turn: &Turn) -> Result<Done> {
        let store = turn.store()?;
        let mut backlog = turn.cursor_file::<Backlog>().load()?.unwrap_or_default();
        let mut options = turn.sync_options();
        options.rebuild = backlog.profile != self.profile.digest();
        let mut judge = Judge { profile: &self.profile, turn, backlog: &mut backlog };
        let revision = store.follow(&turn.holder(), &mut judge, &options)?.revision;
        let began = now();
        let done = Done::at(revision);
        let waiting = |count: u64| {
            turn.gauge("routing_waiting_changes", "Relevant changes that the engine lacks.", &[], count as f64);
        };
        waiting(backlog.relevant);
        match self.pace.wait(&backlog, began) {
            None => return Ok(done.idle()),
            Some(Duration::ZERO) => self.feed(turn, &store.view(revision)?)?,
            Some(wait) => {
                return Ok(done.idle().with_waiting(backlog.relevant.max(backlog.is_unknown.into())).again_in(wait));
            }
        }
        turn.cursor_file().save(&Backlog {
            relevant: 0,
            since: None,
            is_unknown: false,
            last_run: Some(began),
            ..backlog
        })?;
        waiting(0);
        turn.count("routing_engine_runs_total", "Runs of the engine's command that succeeded.", &[], 1);
        Ok(done)
    }

    fn feed(&self, turn: &Turn, view: &View) -> Result<()> {
        // Taken first, so that the file does not change under a command that outlived its service.
        let exclusive = Exclusive::take(turn)?;
        if let Some(folder) = self.path.parent() {
            make_folder(&RealDisk, folder)?;
        }
        Draft::remove_leftovers(&self.path)?;
        tracing::info!(follower = turn.name(), revision = view.revision().0, "running the engine");
        write_network(view, &self.profile, &self.output)?;
        let variables =
            [("OSMTIDE_PBF", self.path.clone().into()), ("OSMTIDE_REVISION", view.revision().to_string().into())];
        self.shell.run(turn, &exclusive, &view.info().into(), variables)
    }
}

struct Judge<'a> {
    profile: &'a Profile,
    turn: &'a Turn,
    backlog: &'a mut Backlog,
}

impl Judge<'_> {
    fn reach(&mut self, view: &View) -> Result<()> {
        self.backlog.profile = self.profile.digest();
        self.backlog.cursor = Some(view.cursor());
        self.turn.cursor_file().save(&*self.backlog)
    }
}

impl Follower for Judge<'_> {
    fn cursor(&mut self) -> Result<Option<Cursor>> {
        Ok(self.backlog.cursor)
    }

    fn rebuild(&mut self, view: &View, reason: RebuildReason) -> Result<()> {
        if self.backlog.cursor.is_some() {
            let why =
                if reason == RebuildReason::Requested { "the profile changed".to_owned() } else { reason.to_string() };
            tracing::warn!(follower = self.turn.name(), "the engine will rebuild: {why}");
        }
        self.backlog.is_unknown = true;
        self.reach(view)
    }

    fn take_step(&mut self, step: &Step<'_>) -> Result<()> {
        let classifier = Classifier { profile: self.profile, partitions: &Partitions::default() };
        let found = classifier.step(step, Detail::Counts)?;
        self.backlog.relevant = self.backlog.relevant.saturating_add(found.relevant);
        self.backlog.since = self.backlog.since.or((found.relevant > 0).then(now));
        self.reach(step.new).map(|()| record(self.turn, &found, None))
    }
}

impl Stored for Backlog {
    const FORMAT: u32 = 1;
    const WHAT: &str = "a cursor";
    const REMEDY: &str = "remove it, and the engine will rebuild";
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_run_waits_for_the_threshold_or_the_longest_wait_and_always_for_the_interval() {
        let pace =
            PaceArguments { threshold: 10, min_interval: Duration::from_secs(60), max_wait: Duration::from_secs(300) };
        let wait = |relevant: u64, last_run, now| {
            let since = Timestamp::from_seconds(1000).filter(|_| relevant > 0);
            let last_run = Timestamp::from_seconds(last_run);
            let backlog = Backlog { relevant, since, last_run, ..Backlog::default() };
            pace.wait(&backlog, Timestamp::from_seconds(now).unwrap()).map(|wait| wait.as_secs())
        };
        assert_eq!(wait(0, 0, 9000), None);
        assert_eq!([wait(10, 0, 1000), wait(10, 990, 1000)], [Some(0), Some(50)]);
        assert_eq!([wait(9, 0, 1100), wait(9, 0, 1300), wait(9, 1290, 1300)], [Some(200), Some(0), Some(50)]);
    }
}
