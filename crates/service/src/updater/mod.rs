//! Polling the stream and updating the replica, for as long as the service runs.
//!
//! A temporary fault leads to a back-off. One that needs a person halts the updates. The lock is then let go, so
//! that `repair` or `update` can have it, and taken again only when there is a sign that the fault is gone.

mod several;

use std::sync::Arc;
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use osmtide_formats::StreamState;
use osmtide_model::{Error, ErrorKind, Progress, Result, StreamUrl, format_duration};
use osmtide_replication::ledger::Event;
use osmtide_replication::{
    ClaimedPosition, Ending, NodesOutside, Replica, SourceInfo, Status, Stream, StreamOptions, Update,
};
use osmtide_store::{AnyReplica, Holder};

use self::several::Several;
use crate::back_off::BackOff;
use crate::board::{Board, Failure, label, now};
use crate::config::Config;
use crate::mending::Mending;
use crate::recorder::Recorder;
use crate::remedy::{Invocation, Remedies};
use crate::replica::{self, Fingerprint};

/// How often a waiting loop looks at the replica's files.
const TICK: Duration = Duration::from_millis(250);
/// How often the stream's oldest state is searched for.
const SURVEY_INTERVAL: Duration = Duration::from_hours(1);
/// The longest `Retry-After` that is honoured.
const LONGEST_RETRY_AFTER: Duration = Duration::from_hours(24);

/// What a replica follows.
enum Streams {
    One(Box<Stream>),
    Several(Box<Several>),
}

/// A replica whose lock is held, with its streams.
struct LockedReplica {
    replica: Box<dyn Replica + Send>,
    streams: Streams,
    /// Whether the replica has passed the position check, so that an unchanged root state needs no more requests.
    checked: bool,
    /// The replica's files as this process left them.
    files: Fingerprint,
}

/// What ended a wait.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Woken {
    Time,
    /// A person asked for another attempt, or changed the replica's files.
    Person,
    Stop,
}

pub(crate) struct Updater {
    config: Config,
    stream_options: StreamOptions,
    holders: Vec<Holder>,
    recorder: Arc<Recorder>,
    board: Arc<Board>,
    start: Invocation,
    held: Option<LockedReplica>,
    mending: Mending,
    /// The replica's files when the lock was let go.
    released: Option<Fingerprint>,
    back_off: BackOff,
    nudges: u64,
    /// Whether the replica was on a coarser stream when the lock was let go.
    is_catching_up: bool,
    /// The nodes seen so far, until they have led to a warning.
    nodes_outside: Option<NodesOutside>,
    survey: Option<(JoinHandle<()>, Instant)>,
}

impl Updater {
    /// `holders` are the followers. `start` is how the process was started.
    pub(crate) fn new(mut config: Config, start: Invocation, holders: Vec<Holder>, board: Arc<Board>) -> Self {
        // The replica is the output, which the command has made by now.
        config.arguments.update.output = None;
        let mut stream_options = config.arguments.update.stream.options();
        let path = std::path::absolute(&config.replica).unwrap_or_else(|_| config.replica.clone());
        let remedies = Remedies::new(&path, start, stream_options.cookie_jar.clone());
        let recorder = Arc::new(Recorder { board: Arc::clone(&board), remedies });
        stream_options.watcher = Some(recorder.clone());
        config.update.watcher = Some(recorder.clone());
        let beating = Arc::clone(&board);
        config.update.progress = Progress::new(move |_, _, _| beating.lock().heartbeat = Instant::now());
        let back_off = BackOff::new(config.arguments.interval, config.arguments.max_back_off);
        Self {
            mending: Mending::new(&config, &stream_options, Arc::clone(&board)),
            start,
            config,
            stream_options,
            holders,
            recorder,
            board,
            held: None,
            released: None,
            back_off,
            nudges: 0,
            is_catching_up: false,
            nodes_outside: Some(NodesOutside::default()),
            survey: None,
        }
    }

    /// Takes the lock, and notes where the replica stands.
    pub(crate) fn open(&mut self) -> Result<()> {
        self.try_open().map_err(|error| self.recorder.remedies.fit(error))
    }

    fn try_open(&mut self) -> Result<()> {
        let replica = self.config.arguments.update.open(&self.config.replica, self.config.update.progress.clone())?;
        if self.config.update.region_for(&*replica)?.is_some() {
            self.board.lock().clipped.get_or_insert_default();
        }
        let streams = match replica.sources().len() {
            1 => Streams::One(self.only_stream(&*replica)?.into()),
            _ => Streams::Several(
                Several::new(&*replica, &self.config, &self.stream_options, self.start.is_service)?.into(),
            ),
        };
        self.board.change(|facts| match streams {
            Streams::One(_) => facts.sources.clear(),
            Streams::Several(_) => (facts.server, facts.head, facts.horizon) = Default::default(),
        });
        self.hold_for_new_followers()?;
        self.recorder.opened(&*replica);
        let files = Fingerprint::of(&self.config.replica, None);
        self.held = Some(LockedReplica { replica, streams, checked: false, files });
        self.released = None;
        Ok(())
    }

    fn only_stream(&mut self, replica: &dyn Replica) -> Result<Stream> {
        let stream = self.stream(replica.final_stream()?.as_ref())?;
        let stream = stream.with_quarantine(&replica::quarantine(&self.config.replica));
        // A config is read at every start, and its `from` tells where the data stood at the first.
        if self.config.file.is_some() && follows(replica, &stream)? && self.config.update.from.take().is_some() {
            tracing::info!("`from` is ignored, since the replica already follows this stream");
        }
        Ok(stream)
    }

    /// A follower that has no hold may need the whole feed. Its first run that gets to its cursor moves the hold there.
    fn hold_for_new_followers(&self) -> Result<()> {
        let Some(store) = AnyReplica::at(&self.config.replica).store()? else { return Ok(()) };
        // While a hold cannot be read, the store keeps the whole feed anyway.
        let Ok(holds) = store.holds() else { return Ok(()) };
        for holder in self.holders.iter().filter(|it| holds.iter().all(|hold| hold.holder.output != it.output)) {
            store.hold(holder, store.view(store.oldest()?.revision)?.cursor());
        }
        Ok(())
    }

    /// Runs until the service stops. `opened` is how the first [`Self::open`] went.
    pub(crate) fn run(mut self, opened: Result<()>) {
        let mut opened = Some(opened);
        loop {
            let began = Instant::now();
            let generation = self.board.lock().generation;
            let outcome = opened.take().unwrap_or(Ok(())).and_then(|()| self.poll());
            if self.board.lock().is_stopping() {
                return;
            }
            if outcome.is_ok() || self.board.lock().generation != generation {
                self.back_off.reset();
            }
            self.survey_if_due();
            let woken = match outcome {
                Ok(()) => {
                    self.board.change(|facts| {
                        facts.failure = None;
                        facts.retries.clear();
                    });
                    self.wait(self.config.arguments.interval.saturating_sub(began.elapsed()))
                }
                // A person is at work on the replica. The fault stands until they are done.
                Err(error) if error.kind() == ErrorKind::Locked && self.released.is_some() && self.is_alerted() => {
                    self.wait(TICK * 4)
                }
                Err(error) if error.kind().is_temporary() || error.kind() == ErrorKind::Io => self.back_off(&error),
                Err(error) => self.halt(&error),
            };
            if woken == Woken::Stop {
                return;
            }
        }
    }

    /// A round, in which an `until` that the stream has yet to reach is no fault.
    fn poll(&mut self) -> Result<()> {
        let Err(error) = self.round() else { return Ok(()) };
        let is_at_head = self.board.lock().behind() == Some(0);
        let is_early = error.kind() == ErrorKind::StreamBehind && self.config.update.until.is_some() && is_at_head;
        if is_early { Ok(()) } else { Err(error) }
    }

    /// One round for `follow --once`, after which a source that failed is an error.
    pub(crate) fn only_round(&mut self) -> Result<Ending> {
        let ending = self.round();
        self.mending.await_comparison();
        let mut failures = Vec::from_iter(self.board.lock().sources.iter().filter_map(|source| source.failure.clone()));
        failures.sort_by_key(|failure| failure.needs_person);
        ending.and_then(|ending| failures.pop().map_or(Ok(ending), |failure| Err(failure.error)))
    }

    /// Polls the root states, applies whatever is new, and repairs a source that needs it.
    fn round(&mut self) -> Result<Ending> {
        let mut outcome = self.open_and_update();
        // Each source is due once a day at the most, so this ends.
        while self.begin_repair(&outcome) || self.mending.is_downloaded() {
            self.release();
            self.mending.finish();
            outcome = self.open_and_update();
        }
        if let (Ok(_), Some(held)) = (&outcome, &self.held) {
            self.mending.compare_if_due(held.replica.sources());
        }
        outcome.map_err(|error| match self.only_source() {
            Some(source) => self.mending.explain(&source.name, error),
            None => error,
        })
    }

    /// Starts the download for a source that is due, and tells whether there is nothing to do but wait for it.
    fn begin_repair(&mut self, outcome: &Result<Ending>) -> bool {
        match (outcome, &self.held) {
            (Err(error), _) => {
                let has_begun = self.only_source().is_some_and(|source| self.mending.begin(&source, error));
                if has_begun {
                    let error = self.only_source().map(|source| self.mending.explain(&source.name, error.clone()));
                    error.inspect(|error| {
                        self.note_failure(Failure { needs_person: false, ..Failure::new(error, None) })
                    });
                }
                has_begun
            }
            (Ok(_), Some(LockedReplica { streams: Streams::Several(several), .. })) => {
                let mut failed = several.reports().into_iter().filter_map(|report| Some((report.info, report.error?)));
                // In a service the other sources go on meanwhile.
                failed.any(|(source, error)| self.mending.begin(&source, &error)) && !self.start.is_service
            }
            (Ok(_), _) => false,
        }
    }

    /// The source of a replica that has just one, on the stream that the service polls.
    fn only_source(&self) -> Option<SourceInfo> {
        let [mut source] = <[_; 1]>::try_from(AnyReplica::at(&self.config.replica).sources().ok()?).ok()?;
        source.claim.server = self.board.lock().server.clone().or(source.claim.server);
        Some(source)
    }

    fn open_and_update(&mut self) -> Result<Ending> {
        // The lock does not bind `mv`, `cp` or `rm`.
        if self.held.take_if(|held| held.files != Fingerprint::of(&self.config.replica, None)).is_some() {
            tracing::warn!("another program changed {}, so it is opened again", self.config.replica.display());
        }
        if self.held.is_none() {
            self.open()?;
        }
        self.update().map_err(|error| self.recorder.remedies.fit(error))
    }

    fn update(&mut self) -> Result<Ending> {
        let Some(LockedReplica { replica, streams, checked, files }) = &mut self.held else {
            return Ok(Ending::Reached);
        };
        let stream = match streams {
            Streams::One(stream) => stream,
            Streams::Several(several) => {
                let outcome = several.run(&mut **replica, &self.recorder, &self.mending);
                *files = Fingerprint::of(&self.config.replica, None);
                return outcome;
            }
        };
        let before = replica.claim();
        let head = stream.head(before.state())?;
        note_head(&self.board, head);
        if *checked && (before.state() == Some(head) || self.board.lock().is_at_until) {
            return Ok(Ending::Reached);
        }
        let mut update = Update::new(&mut **replica, stream, &self.config.update);
        let outcome = update.run();
        *files = Fingerprint::of(&self.config.replica, None);
        self.nodes_outside.iter_mut().for_each(|seen| *seen += update.summary().nodes_outside);
        if let Some(warning) = self.nodes_outside.and_then(|nodes| nodes.warning("-b or -p")) {
            tracing::warn!("{warning}");
            self.nodes_outside = None;
        }
        if outcome.is_ok() || replica.claim() != before {
            self.config.update.from = None;
        }
        self.board.change(|facts| {
            facts.committing = None;
            facts.is_at_until = self.config.update.until.is_some() && matches!(outcome, Ok(Ending::Reached));
        });
        *checked = outcome.is_ok();
        outcome
    }

    fn stream(&self, own: Option<&StreamUrl>) -> Result<Stream> {
        let address = self.config.arguments.update.stream.server.as_deref().or(own.map(StreamUrl::as_str));
        let address = address.ok_or_else(|| {
            Error::usage(format_args!("{} names no stream", self.config.replica.display()))
                .with_hint("name it with --server; there is no default one")
        })?;
        let stream = Stream::open(address, &self.stream_options)?;
        self.board.lock().server = Some(stream.url().clone());
        Ok(stream)
    }

    fn is_alerted(&self) -> bool {
        self.board.lock().failure.as_ref().is_some_and(|failure| {
            failure.needs_person || failure.at_cap || failure.since.elapsed() >= self.config.arguments.max_back_off
        })
    }

    fn back_off(&mut self, error: &Error) -> Woken {
        let wait = self.back_off.after_failure().max(error.retry_after().unwrap_or_default().min(LONGEST_RETRY_AFTER));
        let at_cap = self.back_off.is_at_cap() || wait >= self.config.arguments.max_back_off;
        let failure = Failure::new(error, self.board.lock().trouble()).backing_off(wait, at_cap);
        let will_alert = at_cap || failure.since.elapsed() + wait >= self.config.arguments.max_back_off;
        let keeps_lock = match error.kind() {
            ErrorKind::Network | ErrorKind::StreamBehind => true,
            // A diff that stays bad can only be passed by a repair.
            ErrorKind::Missing | ErrorKind::Unreadable => !will_alert,
            // After a failed commit the replica must be opened again.
            _ => false,
        };
        if !keeps_lock {
            self.release();
        }
        let kind = label(error.kind());
        let hint = failure.error.command_hint();
        tracing::warn!(kind, hint, retry_in = format_duration(wait), "update failed: {}", failure.error);
        self.note_failure(failure);
        self.wait(wait)
    }

    /// Waits, without the lock, for a sign that the fault is gone.
    fn halt(&mut self, error: &Error) -> Woken {
        self.release();
        let failure = Failure::new(error, self.board.lock().trouble());
        self.note_failure(Failure { needs_person: true, ..failure });
        let lies_with_stream = matches!(
            error.kind(),
            ErrorKind::NoStream | ErrorKind::Authentication | ErrorKind::Expired | ErrorKind::Position
        );
        loop {
            let wait = self.back_off.after_failure();
            match self.wait(wait) {
                Woken::Time if self.only_source().is_some_and(|it| self.mending.is_due(&it.name, error)) => {
                    return Woken::Time;
                }
                Woken::Time if !self.may_go_on() || !lies_with_stream => {}
                woken => return woken,
            }
        }
    }

    /// Only an update can tell whether a catch-up gets through, so one is tried after each back-off.
    fn may_go_on(&self) -> bool {
        let can_catch_up = |error: Error| error.kind() == ErrorKind::Expired && !self.config.update.catch_up.is_empty();
        self.is_catching_up || self.probe().map_or_else(can_catch_up, |()| true)
    }

    /// Holds the replica against the stream without the lock, which also keeps the head on the board fresh.
    fn probe(&self) -> Result<()> {
        let mut status = Status::new(AnyReplica::at(&self.config.replica).claim()?, now());
        let compared = status.compare(&self.config.replica, &self.stream(status.claim.server.as_ref())?);
        if let (Some(sequence), Some(timestamp)) = (status.head_sequence, status.head_timestamp) {
            note_head(&self.board, StreamState { sequence, timestamp });
        }
        compared
    }

    fn release(&mut self) {
        self.is_catching_up = self.held.take().is_some_and(|LockedReplica { replica, .. }| {
            replica.final_stream().is_ok_and(|stream| stream != replica.claim().server)
        });
        self.released = Some(self.fingerprint());
        self.board.lock().holds_lock = false;
    }

    fn fingerprint(&self) -> Fingerprint {
        Fingerprint::of(&self.config.replica, self.stream_options.cookie_jar.as_deref())
    }

    fn note_failure(&self, failure: Failure) {
        // A replica that could not be opened still has a position to show.
        let is_unknown = self.board.lock().claim == ClaimedPosition::default();
        let claim = is_unknown.then(|| AnyReplica::at(&self.config.replica).claim().ok()).flatten();
        self.board.change(|facts| {
            claim.into_iter().for_each(|claim| facts.claim = claim);
            facts.count_error(&failure.error);
            facts.failure = Some(failure);
            facts.retries.clear();
        });
    }

    fn wait(&mut self, duration: Duration) -> Woken {
        let began = Instant::now();
        let mut before = self.released.clone();
        loop {
            let left = duration.saturating_sub(began.elapsed());
            let seen = self.nudges;
            let tick = if self.released.is_some() { TICK } else { Duration::from_mins(1) };
            self.board.wait(left.min(tick), |facts| facts.is_stopping() || facts.nudges != seen);
            let mut facts = self.board.lock();
            facts.heartbeat = Instant::now();
            self.nudges = facts.nudges;
            if facts.is_stopping() {
                return Woken::Stop;
            }
            drop(facts);
            // A file that is still being copied into place is left alone.
            let files = self.released.is_some().then(|| self.fingerprint());
            if self.nudges != seen || (files != self.released && files == before) {
                return Woken::Person;
            }
            if left <= tick && files == before {
                return Woken::Time;
            }
            before = files;
        }
    }

    /// The search takes some dozens of requests, so it has its own thread and delays no poll.
    fn survey_if_due(&mut self) {
        let facts = self.board.lock();
        let head = facts.head;
        let pause = if facts.horizon.is_some() { SURVEY_INTERVAL } else { self.config.arguments.max_back_off };
        drop(facts);
        let is_due = self.survey.as_ref().is_none_or(|(thread, began)| thread.is_finished() && began.elapsed() > pause);
        let (true, Some(LockedReplica { streams: Streams::One(stream), .. }), Some(head)) = (is_due, &self.held, head)
        else {
            return;
        };
        let stream = stream.clone();
        let board = Arc::clone(&self.board);
        let thread = thread::spawn(move || match stream.horizon(head) {
            Ok(horizon) => board.change(|facts| facts.horizon = Some((horizon, Instant::now()))),
            Err(error) => {
                tracing::warn!("cannot tell when the next diff expires: {error}");
                // Its request is repeated no more, and the next poll may be far off.
                board.change(|facts| facts.retries.clear());
            }
        });
        self.survey = Some((thread, Instant::now()));
    }
}

/// Whether the replica is on this stream, and an update has put it there.
fn follows(replica: &dyn Replica, stream: &Stream) -> Result<bool> {
    if replica.final_stream()?.as_ref() != Some(stream.url()) {
        return Ok(false);
    }
    for entry in replica.recent_entries() {
        if matches!(entry?.event, Event::Start(_) | Event::Diff(_) | Event::Repair(_)) {
            return Ok(true);
        }
    }
    Ok(false)
}

fn note_head(board: &Board, head: StreamState) {
    board.change(|facts| (facts.head, facts.last_poll) = (Some(head), Some(now())));
}
