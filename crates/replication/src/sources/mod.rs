//! Updating a store that has several sources, each from its own stream.
//!
//! Each source has a [`Lane`], which fetches on a thread of its own. Their diffs are applied in the order of their
//! times, and those of one time as one revision. A source that fails or does not answer holds up no other for long.

mod lane;

use std::path::Path;
use std::time::{Duration, Instant};

use osmtide_formats::StreamState;
use osmtide_model::{Error, ErrorKind, Result, Sequence, Tally, Timestamp};
use serde::{Deserialize, Serialize};

use self::lane::{Lane, Leap};
use crate::ledger::{AppliedDiff, Event};
use crate::stream::Hosts;
use crate::{ClaimedPosition, Ending, RegionChoice, Replica, Stream, StreamOptions, StreamPoint, UpdateOptions};

/// How long a diff waits for the other sources, unless a person says otherwise.
pub const DEFAULT_SOURCE_WAIT: Duration = Duration::from_mins(30);
/// However short that is, a source is given this long to answer, or no two would ever share a revision.
const LEAST_PATIENCE: Duration = Duration::from_secs(2);
const TICK: Duration = Duration::from_millis(4);

/// One of a store's sources: a region with a stream and a position of its own.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct SourceInfo {
    /// Its name in this store.
    pub name: String,
    /// Its position.
    #[serde(flatten)]
    pub claim: ClaimedPosition,
    /// The URL or file that a fresh snapshot of it can be had from.
    pub snapshot: Option<String>,
}

/// The name that a source gets from its file: `monaco` for `monaco-latest.osm.pbf`.
pub fn source_name(file: &Path) -> String {
    let name = file.file_name().unwrap_or_default().to_string_lossy();
    let stem = name.split('.').find(|part| !part.is_empty()).unwrap_or("source");
    stem.strip_suffix("-latest").unwrap_or(stem).to_owned()
}

/// Where one source has got to with what is staged, and the ledger's entries that say how.
#[derive(Clone, Debug)]
pub struct Moved {
    /// The source's name.
    pub source: String,
    /// Its entries.
    pub events: Vec<Event>,
    /// Its new position.
    pub claim: ClaimedPosition,
}

/// How a source stands, and what has been applied of it.
#[derive(Clone, Debug, Default)]
pub struct SourceReport {
    /// The source.
    pub info: SourceInfo,
    /// Its stream's root state, once that was read.
    pub head: Option<StreamState>,
    /// The first diff that was applied.
    pub first_sequence: Option<Sequence>,
    /// The number of diffs that were applied.
    pub diffs: u64,
    /// What they did.
    pub tally: Tally,
    /// Why it cannot go on, until it has been tried again with success.
    pub error: Option<Error>,
    /// Whether a diff of it is ready, and waits for another source.
    pub is_held_back: bool,
}

/// The rhythm of a service, which calls [`SourcesUpdate::run`] again and again.
#[derive(Clone, Copy, Debug)]
pub struct Pace {
    /// The time between two calls, and the longest that one waits for an answer.
    pub interval: Duration,
    /// The longest wait before a source that failed is tried again.
    pub max_back_off: Duration,
}

/// The update of a store with several sources. It can be run any number of times.
#[derive(Debug)]
pub struct SourcesUpdate {
    lanes: Vec<Lane>,
    options: UpdateOptions,
    /// With a pace, a diff also waits for a source whose stream has nothing for that time yet.
    pace: Option<Pace>,
    unpacked_bytes: u64,
}

impl SourcesUpdate {
    /// Prepares to update each source, or the one that `options` names, from `server` if that is given.
    pub fn new(
        replica: &dyn Replica,
        server: Option<&str>,
        stream_options: &StreamOptions,
        options: &UpdateOptions,
        pace: Option<Pace>,
    ) -> Result<Self> {
        refuse_what_is_for_one(replica, server, options)?;
        let mut sources = replica.sources();
        if let Some(name) = &options.source {
            sources = vec![sources.swap_remove(find_source(replica.path(), &sources, name)?)];
        }
        let mut hosts = Hosts::default();
        let lanes = sources.into_iter().map(|info| {
            let address = server.or(info.claim.server.as_ref().map(|own| own.as_str()));
            let stream = address.ok_or_else(|| no_stream(replica, &info)).and_then(|address| {
                let mut stream = hosts.share(Stream::open(address, stream_options)?);
                if let Some(memory) = replica.diff_memory() {
                    stream = stream.holding_at_most(memory, &replica.quarantine().with_file_name("."));
                }
                Ok(stream.with_quarantine(&replica.quarantine().join(info.name.replace('/', "-"))))
            });
            Lane::new(info, stream)
        });
        Ok(Self { lanes: lanes.collect(), options: options.clone(), pace, unpacked_bytes: 0 })
    }

    /// How each source stands.
    pub fn reports(&self) -> Vec<SourceReport> {
        self.lanes.iter().map(Lane::report).collect()
    }

    /// The gravest of the sources' errors, if there is one.
    pub fn failure(&self) -> Option<Error> {
        let errors = self.lanes.iter().filter_map(|lane| lane.report().error);
        errors.rev().max_by_key(|error| error.kind().needs_person())
    }

    /// Asks each stream for its head and plans its diffs, but applies none. Gives the number of each one's diffs.
    pub fn plan(&mut self, replica: &dyn Replica) -> Vec<u32> {
        self.lanes.iter_mut().map(|lane| lane.count_diffs(replica, &self.options)).collect()
    }

    /// Applies what the streams have. An error is the store's; those of the sources are in their reports.
    ///
    /// `watch` is given the reports after each commit, and at the end.
    pub fn run(&mut self, replica: &mut dyn Replica, watch: &mut dyn FnMut(Vec<SourceReport>)) -> Result<Ending> {
        let ending = self.apply_all(replica, watch);
        watch(self.reports());
        ending
    }

    fn apply_all(&mut self, replica: &mut dyn Replica, watch: &mut dyn FnMut(Vec<SourceReport>)) -> Result<Ending> {
        self.lanes.iter_mut().for_each(|lane| lane.start_if_due(replica, &self.options));
        let mut is_idle = true;
        let mut last_news = Instant::now();
        loop {
            self.lanes.iter_mut().for_each(|lane| lane.receive(self.pace));
            if let Some(time) = self.time_to_apply() {
                if !is_idle && self.options.size.is_some_and(|size| self.unpacked_bytes >= size) {
                    return Ok(Ending::DiffsRemain);
                }
                self.apply(replica, time)?;
                watch(self.reports());
                is_idle = false;
                last_news = Instant::now();
                // A long catch-up of one source must not keep the others from being asked again.
                if self.pace.is_some() {
                    self.lanes.iter_mut().for_each(|lane| lane.start_if_due(replica, &self.options));
                }
                continue;
            }
            let has_waited = self.pace.is_some_and(|pace| last_news.elapsed() > pace.interval);
            if has_waited || !self.lanes.iter().any(Lane::is_fetching) {
                break;
            }
            std::thread::sleep(TICK);
        }
        if is_idle {
            replica.commit_moves(Vec::new())?;
        }
        Ok(Ending::Reached)
    }

    /// The earliest time that a source has diffs ready for, unless those should still wait for another source.
    fn time_to_apply(&mut self) -> Option<Timestamp> {
        let ready = self.lanes.iter().filter_map(Lane::ready);
        let (time, waited) = ready.map(|leap| (leap.position.timestamp, leap.fetched.elapsed())).min()?;
        let wait = self.options.source_wait.unwrap_or(DEFAULT_SOURCE_WAIT);
        let is_worth_waiting_for = |lane: &Lane| match lane.is_fetching() {
            true => waited < wait.max(LEAST_PATIENCE),
            false => waited < wait && self.pace.is_some(),
        };
        if self.lanes.iter().any(|lane| lane.is_awaited_at(time) && is_worth_waiting_for(lane)) {
            return None;
        }
        if self.pace.is_some() {
            self.lanes.iter_mut().filter(|lane| lane.is_awaited_at(time)).for_each(|lane| lane.go_on_without(time));
        }
        Some(time)
    }

    fn apply(&mut self, replica: &mut dyn Replica, time: Timestamp) -> Result<()> {
        self.options.watcher.as_ref().map_or(Ok(()), |watcher| watcher.staging())?;
        let due = self.lanes.iter_mut().enumerate().filter_map(|(at, lane)| Some((at, lane.take_leap_to(time)?)));
        let leaps: Vec<(usize, Leap)> = due.collect();
        let mut staged = Vec::new();
        for (at, leap) in &leaps {
            let applied = self.stage(replica, &self.lanes[*at], leap)?;
            if let Some(error) = first_jump(&applied).filter(|_| self.options.strict) {
                replica.discard()?;
                self.lanes[*at].fail(error, self.pace);
                let others = leaps.iter().filter(|(other, _)| other != at);
                others.for_each(|(other, leap)| self.lanes[*other].put_back(leap.clone()));
                return Ok(());
            }
            staged.push(applied);
        }

        let moved = leaps.iter().zip(&staged).map(|((at, leap), applied)| Moved {
            source: self.lanes[*at].name().to_owned(),
            events: leap
                .start
                .iter()
                .cloned()
                .map(Event::Start)
                .chain(applied.iter().cloned().map(Event::Diff))
                .collect(),
            claim: leap.position.clone().into(),
        });
        replica.commit_moves(moved.collect())?;
        for ((at, leap), applied) in leaps.into_iter().zip(&staged) {
            self.unpacked_bytes += leap.diffs.iter().map(|published| published.unpacked_size).sum::<u64>();
            self.lanes[at].note(leap.position, applied);
        }
        self.options.watcher.iter().for_each(|watcher| watcher.committed(replica, &staged.concat()));
        Ok(())
    }

    fn stage(&self, replica: &mut dyn Replica, lane: &Lane, leap: &Leap) -> Result<Vec<AppliedDiff>> {
        let stage = |published| {
            let tally = replica.stage_from(lane.name(), published, &self.options.progress)?;
            Ok(AppliedDiff {
                sequence: published.sequence,
                server: leap.position.server.clone(),
                timestamp: published.timestamp,
                sha256: published.sha256,
                overlap: leap.is_overlap,
                tally,
                clipped: None,
            })
        };
        leap.diffs.iter().map(stage).collect()
    }
}

/// The index of the source with this name, snapshot or stream.
pub fn find_source(store: &Path, sources: &[SourceInfo], wanted: &str) -> Result<usize> {
    let is_named = |source: &SourceInfo| source.name.to_lowercase() == wanted.to_lowercase();
    let is_from = |source: &SourceInfo| {
        source.snapshot.as_deref() == Some(wanted)
            || source.claim.server == Some(osmtide_model::StreamUrl::new(wanted))
            || (wanted.contains('.') && source.name == source_name(Path::new(wanted)))
    };
    sources.iter().position(is_named).or_else(|| sources.iter().position(is_from)).ok_or_else(|| {
        let names = Vec::from_iter(sources.iter().map(|source| source.name.as_str())).join(", ");
        Error::usage(format_args!("{} has no source {wanted:?}", store.display()))
            .with_hint(format_args!("it has {names}"))
    })
}

fn refuse_what_is_for_one(replica: &dyn Replica, server: Option<&str>, options: &UpdateOptions) -> Result<()> {
    let name = replica.path().display();
    if !options.catch_up.is_empty() || matches!(options.region, RegionChoice::To(_)) {
        let message =
            format!("{name} has several sources, so it cannot catch up by coarser streams or keep to a region");
        return Err(Error::usage(message));
    }
    let is_for_one =
        server.is_some() || options.from.is_some() || matches!(options.until, Some(StreamPoint::Sequence(_)));
    if is_for_one && options.source.is_none() {
        let message = format!("{name} has several sources, and a server, a start or a sequence fits only one of them");
        return Err(Error::usage(message)
            .with_hints("name the source, or stop at a time", "say which with --source NAME, or give --until a time"));
    }
    Ok(())
}

fn no_stream(replica: &dyn Replica, source: &SourceInfo) -> Error {
    let command = format!("osmtide update {} --source {} --server URL", replica.path().display(), source.name);
    Error::usage("it names no stream")
        .with_hints("update that source alone once, and name its stream", format_args!("name it once: {command}"))
}

fn first_jump(applied: &[AppliedDiff]) -> Option<Error> {
    let (sequence, jump) = applied.iter().find_map(|diff| Some((diff.sequence, diff.tally.first_jump?)))?;
    let error = Error::new(ErrorKind::VersionJump, format_args!("diff {sequence} has a version jump: {jump}"));
    Some(error.with_hints(
        "edits may have been lost, or the version was redacted",
        "edits may have been lost, or the version was redacted; without --strict, jumps are only counted",
    ))
}
