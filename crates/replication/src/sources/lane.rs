//! One source's way through its stream, on a thread of its own.

use std::path::{Path, PathBuf};
use std::sync::mpsc::{Receiver, SyncSender, TryRecvError, sync_channel};
use std::time::Instant;

use osmtide_formats::StreamState;
use osmtide_model::merge::Keep;
use osmtide_model::{Error, ErrorKind, Position, Progress, Result, Tally, Timestamp};

use super::{Pace, SourceInfo, SourceReport};
use crate::ledger::{AppliedDiff, Entry, Event, Start};
use crate::stream::Abandon;
use crate::update::{STATE_SEARCH, missing_state};
use crate::{Batch, ClaimedPosition, Downloads, FetchedDiff, Plan, Replica, Stream, UpdateOptions, plan};

/// The newest entries of the ledger, among which a source's last diffs are looked for.
const RECENT_ENTRIES: usize = 256;

/// Diffs that take a source from one state to the next that was read. Nearly always that is one diff.
#[derive(Clone, Debug)]
pub(super) struct Leap {
    pub start: Option<Start>,
    pub diffs: Vec<FetchedDiff>,
    pub is_overlap: bool,
    pub position: Position,
    pub fetched: Instant,
}

enum News {
    Head(StreamState),
    Leap(Leap),
    End(Result<()>),
}

#[derive(Debug)]
struct Fetching {
    news: Receiver<News>,
    _abandon: Abandon,
}

#[derive(Debug)]
pub(super) struct Lane {
    report: SourceReport,
    stream: Result<Stream>,
    fetching: Option<Fetching>,
    ready: Option<Leap>,
    /// Whether it has passed the position check, so that an unchanged root state needs no more requests.
    is_checked: bool,
    /// Whether the others have gone on without it. They do not wait again until it has brought something.
    is_left_behind: bool,
    failures: u32,
    /// When its stream may be asked next.
    next_start: Instant,
}

impl Lane {
    pub fn new(info: SourceInfo, stream: Result<Stream>) -> Self {
        Self {
            report: SourceReport { info, ..SourceReport::default() },
            stream,
            fetching: None,
            ready: None,
            is_checked: false,
            is_left_behind: false,
            failures: 0,
            next_start: Instant::now(),
        }
    }

    pub fn name(&self) -> &str {
        &self.report.info.name
    }

    pub fn report(&self) -> SourceReport {
        SourceReport { is_held_back: self.ready.is_some(), ..self.report.clone() }
    }

    pub fn ready(&self) -> Option<&Leap> {
        self.ready.as_ref()
    }

    /// Whether more is to come, and nothing is ready.
    pub fn is_fetching(&self) -> bool {
        self.fetching.is_some() && self.ready.is_none()
    }

    /// Whether diffs of this time should wait for it.
    pub fn is_awaited_at(&self, time: Timestamp) -> bool {
        self.ready.is_none() && !self.is_left_behind && self.report.info.claim.timestamp < Some(time)
    }

    pub fn go_on_without(&mut self, time: Timestamp) {
        tracing::warn!("going on to {time} without the source {}, which is late", self.name());
        self.is_left_behind = true;
    }

    pub fn count_diffs(&mut self, replica: &dyn Replica, options: &UpdateOptions) -> u32 {
        let mut source = Detached::of(replica, &self.report.info);
        match self.stream.clone().and_then(|stream| plan(&mut source, &stream, options)) {
            Ok(plan) => {
                self.report.head = Some(plan.head);
                plan.diffs()
            }
            Err(error) => {
                self.fail(error, None);
                0
            }
        }
    }

    pub fn start_if_due(&mut self, replica: &dyn Replica, options: &UpdateOptions) {
        if self.fetching.is_some() || self.ready.is_some() || Instant::now() < self.next_start {
            return;
        }
        let (stream, _abandon) = match &self.stream {
            Ok(stream) => stream.abandonable(),
            Err(error) => return self.fail(error.clone(), None),
        };
        let (sender, news) = sync_channel(0);
        let is_first = self.report.diffs == 0 && !self.is_checked;
        let options = UpdateOptions { from: options.from.filter(|_| is_first), ..options.clone() };
        let source = Detached::of(replica, &self.report.info);
        let fetcher = Fetcher { stream, source, options, is_checked: self.is_checked, sender };
        std::thread::spawn(move || fetcher.run());
        self.fetching = Some(Fetching { news, _abandon });
    }

    /// Takes in what its thread has, up to the next leap.
    pub fn receive(&mut self, pace: Option<Pace>) {
        while let Some(fetching) = self.fetching.as_ref().filter(|_| self.ready.is_none()) {
            match fetching.news.try_recv() {
                Ok(News::Head(head)) => self.report.head = Some(head),
                Ok(News::Leap(leap)) => self.ready = Some(leap),
                Ok(News::End(Ok(()))) => self.finish(pace),
                Ok(News::End(Err(error))) => self.fail(error, pace),
                Err(TryRecvError::Empty) => return,
                Err(TryRecvError::Disconnected) => self.fail(Error::new(ErrorKind::Io, "its fetching crashed"), pace),
            }
        }
    }

    fn finish(&mut self, pace: Option<Pace>) {
        self.fetching = None;
        self.report.error = None;
        self.is_checked = true;
        self.failures = 0;
        self.next_start = Instant::now() + pace.map(|pace| pace.interval / 2).unwrap_or_default();
    }

    pub fn fail(&mut self, error: Error, pace: Option<Pace>) {
        let back_off = |pace: Pace| pace.interval.saturating_mul(1 << self.failures.min(20)).min(pace.max_back_off);
        self.next_start = Instant::now() + pace.map(back_off).unwrap_or_default();
        self.fetching = None;
        self.report.error = Some(error.at(format_args!("source {}", self.name())));
        self.is_checked = false;
        self.failures += 1;
    }

    pub fn take_leap_to(&mut self, time: Timestamp) -> Option<Leap> {
        self.ready.take_if(|leap| leap.position.timestamp == time)
    }

    pub fn put_back(&mut self, leap: Leap) {
        self.ready = Some(leap);
    }

    pub fn note(&mut self, position: Position, applied: &[AppliedDiff]) {
        self.report.info.claim = position.into();
        self.report.error = None;
        self.is_left_behind = false;
        for diff in applied {
            self.report.first_sequence.get_or_insert(diff.sequence);
            self.report.diffs += 1;
            self.report.tally += diff.tally;
        }
    }
}

/// The work of a lane's thread. It ends when nobody listens any more.
struct Fetcher {
    stream: Stream,
    source: Detached,
    options: UpdateOptions,
    is_checked: bool,
    sender: SyncSender<News>,
}

impl Fetcher {
    fn run(mut self) {
        let outcome = self.fetch();
        let _nobody_listens = self.sender.send(News::End(outcome));
    }

    fn tell(&self, news: News) -> Result<()> {
        self.sender.send(news).map_err(|_| Error::new(ErrorKind::Io, "the update has ended"))
    }

    fn fetch(&mut self) -> Result<()> {
        let own = self.source.claim.state();
        if self.is_checked && own == Some(self.stream.head(own)?) {
            return Ok(());
        }
        let plan = plan(&mut self.source, &self.stream, &self.options)?;
        self.tell(News::Head(plan.head))?;
        let start = self.stream.position(plan.start);
        if plan.diffs() > 0 {
            self.fetch_diffs(&plan)?;
        } else if self.source.claim != ClaimedPosition::from(start) {
            let state = self.stream.state_within(plan.last, plan.head)?.ok_or_else(|| missing_state(plan.last))?;
            self.tell_leap(&plan, Vec::new(), state)?;
        }
        plan.refuse_short_of(self.options.until)
    }

    fn fetch_diffs(&self, plan: &Plan) -> Result<()> {
        let previous = self.source.entries.iter().find_map(|entry| match &entry.event {
            Event::Diff(diff) if diff.sequence == plan.start.sequence => Some(diff.sha256),
            _ => None,
        });
        let mut diffs = Vec::new();
        for published in Downloads::new(&self.stream, plan.start, previous, plan.last, plan.head).with_states(true) {
            let mut published = published?;
            let sequence = published.sequence;
            let is_within_overlap = plan.overlap_end.is_some_and(|end| sequence < end.sequence);
            if !is_within_overlap && published.timestamp.is_none() {
                published.timestamp = self.stream.state_within(sequence, plan.head)?.map(|state| state.timestamp);
            }
            let timestamp = published.timestamp.filter(|_| !is_within_overlap);
            diffs.push(published);
            match timestamp {
                Some(timestamp) => {
                    self.tell_leap(plan, std::mem::take(&mut diffs), StreamState { sequence, timestamp })?
                }
                None if is_within_overlap => {}
                // Without a time it has no place among the other sources' diffs, so it goes with the next one.
                None if sequence < plan.last && diffs.len() <= STATE_SEARCH => {}
                None => return Err(missing_state(sequence)),
            }
        }
        Ok(())
    }

    fn tell_leap(&self, plan: &Plan, diffs: Vec<FetchedDiff>, end: StreamState) -> Result<()> {
        let is_first = diffs.first().is_none_or(|first| first.sequence == plan.start.sequence.next());
        self.tell(News::Leap(Leap {
            start: plan.entry.clone().filter(|_| is_first),
            is_overlap: is_first && plan.overlap_end.is_some(),
            diffs,
            position: self.stream.position(end),
            fetched: Instant::now(),
        }))
    }
}

/// What planning needs to know of a source, for a thread that cannot ask the store.
struct Detached {
    path: PathBuf,
    claim: ClaimedPosition,
    /// Newest first.
    entries: Vec<Entry>,
}

impl Detached {
    fn of(replica: &dyn Replica, source: &SourceInfo) -> Self {
        let is_own = |entry: &Entry| match (&entry.source, &entry.event) {
            (Some(name), _) => *name == source.name,
            (None, Event::Diff(diff)) => Some(&diff.server) == source.claim.server.as_ref(),
            (None, _) => false,
        };
        let entries = replica.recent_entries().take(RECENT_ENTRIES).map_while(Result::ok).filter(is_own).collect();
        Self { path: replica.path().to_owned(), claim: source.claim.clone(), entries }
    }
}

impl Replica for Detached {
    fn path(&self) -> &Path {
        &self.path
    }

    fn claim(&self) -> ClaimedPosition {
        self.claim.clone()
    }

    fn keep(&self) -> Keep {
        Keep::Current
    }

    fn batch_memory(&self) -> usize {
        0
    }

    /// A source that has any object with a time has a time itself.
    fn newest_object(&mut self, _: &Progress) -> Result<Option<Timestamp>> {
        Ok(None)
    }

    fn recent_entries(&self) -> Box<dyn Iterator<Item = Result<Entry>> + '_> {
        Box::new(self.entries.iter().cloned().map(Ok))
    }

    fn stage(&mut self, _: Batch<'_>, _: &Progress) -> Result<Vec<Tally>> {
        Err(Error::usage("a source is only planned for"))
    }

    fn discard(&mut self) -> Result<()> {
        Ok(())
    }

    fn commit(&mut self, _: Vec<Event>, _: &Position) -> Result<()> {
        Err(Error::usage("a source is only planned for"))
    }
}
