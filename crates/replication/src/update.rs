//! The update loop: plan, fetch, check, commit.

use osmtide_formats::StreamState;
use osmtide_model::merge::Keep;
use osmtide_model::{Bounds, Error, ErrorKind, Position, Result, Sequence};

use crate::clip::Clipper;
use crate::ledger::{AppliedDiff, Event, Start};
use crate::{
    Batch, ClaimedPosition, ClipSummary, Clipped, Downloads, FetchedDiff, Itinerary, Leg, Plan, Replica, Settings,
    Stream, Summary, UpdateOptions, find_source, route,
};

/// How far a batch grows or shrinks to end at a diff that has a state.
pub(crate) const STATE_SEARCH: usize = 25;

/// How an update ended, when nothing went wrong.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Ending {
    /// The replica is at the stream's head, or at `until`.
    Reached,
    /// `size` stopped it with diffs remaining.
    DiffsRemain,
}

/// One run of the loop. After an error, [`Self::summary`] still tells what was committed before it.
pub struct Update<'a> {
    replica: &'a mut dyn Replica,
    /// The stream of the leg under way, and its head.
    stream: Stream,
    head: Sequence,
    options: &'a UpdateOptions,
    summary: Summary,
    /// The start entry, until a commit has carried it into the ledger.
    start_entry: Option<Start>,
    /// What the replica remembers, and what it is to remember from the next commit on.
    remembered: Settings,
    settings: Settings,
    clipper: Option<Clipper>,
    /// The box in the header of a replica that is not clipped.
    bounds: Option<Bounds>,
    unpacked_bytes: u64,
}

impl<'a> Update<'a> {
    /// Prepares a run.
    pub fn new(replica: &'a mut dyn Replica, stream: &'a Stream, options: &'a UpdateOptions) -> Self {
        Self {
            replica,
            stream: stream.clone(),
            head: Sequence(0),
            options,
            summary: Summary::default(),
            start_entry: None,
            remembered: Settings::default(),
            settings: Settings::default(),
            clipper: None,
            bounds: None,
            unpacked_bytes: 0,
        }
    }

    /// What has been committed.
    pub fn summary(&self) -> &Summary {
        &self.summary
    }

    /// Brings the replica as far as the options allow. A bad diff stops it after the good ones before it.
    pub fn run(&mut self) -> Result<Ending> {
        if let Some(name) = &self.options.source {
            find_source(self.replica.path(), &self.replica.sources(), name)?;
        }
        self.remembered = self.replica.settings()?;
        self.settings.region = self.options.region_for(self.replica)?;
        self.clipper = self.settings.region.as_ref().map(Clipper::new).transpose()?;
        self.summary.clipped = self.clipper.as_ref().map(|_| ClipSummary::default());
        self.bounds = if self.clipper.is_none() { self.replica.bounds()? } else { None };
        // Keeping to a region takes all of a diff at once.
        if let Some(memory) = self.replica.diff_memory().filter(|_| self.clipper.is_none()) {
            self.stream = self.stream.clone().holding_at_most(memory, &self.replica.quarantine().with_file_name("."));
        }
        let route = route(self.replica, &self.stream, self.options)?;

        let ending = self.follow_route(&route);
        let discarded = self.replica.discard().and_then(|()| self.summary.recheck(self.replica.holdings()));
        let ending = ending?;
        let plan = &route.last.plan;
        discarded?;
        if ending == Ending::Reached {
            plan.refuse_short_of(self.options.until)?;
        }
        Ok(ending)
    }

    fn follow_route(&mut self, route: &Itinerary) -> Result<Ending> {
        self.settings.catch_up.clone_from(&route.catch_up);
        for leg in &route.coarse {
            if self.follow_leg(leg)? == Ending::DiffsRemain || self.size_is_spent() {
                return Ok(Ending::DiffsRemain);
            }
        }
        self.settings.catch_up = None;
        self.follow_leg(&route.last)
    }

    fn follow_leg(&mut self, Leg { stream, plan }: &Leg) -> Result<Ending> {
        self.stream = stream.clone();
        self.head = plan.head.sequence;
        self.start_entry = plan.entry.clone();
        if plan.diffs() == 0 { self.stay(plan) } else { self.advance(plan) }
    }

    /// With no diff to apply, only a new stream, a corrected position or new settings are committed.
    fn stay(&mut self, plan: &Plan) -> Result<Ending> {
        let position = self.stream.position(plan.start);
        if self.replica.claim() == ClaimedPosition::from(position.clone()) && self.settings == self.remembered {
            self.replica.settle(&position, &self.options.progress)?;
            self.summary.note(&[], position, self.head);
        } else {
            let state = self.stream.state_within(plan.last, plan.head)?.ok_or_else(|| missing_state(plan.last))?;
            let position = self.stream.position(state);
            self.replica.stage(Batch { diffs: &[], position: &position, overlap: false }, &self.options.progress)?;
            self.commit(Vec::new(), position)?;
        }
        Ok(Ending::Reached)
    }

    fn advance(&mut self, plan: &Plan) -> Result<Ending> {
        let previous = self.ledgered_hash(plan.start.sequence)?;
        let url = self.stream.url().clone();
        let mut downloads = Downloads::new(&self.stream, plan.start, previous, plan.last, plan.head)
            .with_states(self.replica.wants_every_state());
        if let Some(end) = plan.overlap_end {
            self.apply_overlap(&mut downloads, plan, end)?;
        }
        let is_short = |position: &Position| position.server != url || position.sequence < plan.last;
        while self.summary.position.as_ref().is_none_or(is_short) {
            if self.summary.diffs > 0 && self.size_is_spent() {
                return Ok(Ending::DiffsRemain);
            }
            let mut batch = Vec::new();
            let gathered = self.gather(&mut batch, &mut downloads, plan);
            self.apply(batch, plan)?;
            gathered?;
        }
        Ok(Ending::Reached)
    }

    /// Replayed diffs revive deleted objects for a while, so no state within an overlap may be seen.
    fn apply_overlap(&mut self, downloads: &mut Downloads, plan: &Plan, end: StreamState) -> Result<()> {
        let position = self.stream.position(end);
        let mut applied = Vec::new();
        let mut batch = Vec::new();
        let mut memory = 0;
        for published in downloads.take((end.sequence.0 - plan.start.sequence.0) as usize) {
            let mut published = self.note_arrival(published?, plan);
            let is_last = published.sequence == end.sequence;
            if is_last {
                published.timestamp = Some(end.timestamp);
            }
            memory += published.diff.memory();
            batch.push(published);
            if is_last || memory >= self.batch_memory() {
                applied.extend(self.stage(Batch { diffs: &batch, position: &position, overlap: true })?);
                batch = Vec::new();
                memory = 0;
            }
        }
        self.commit(applied, position)
    }

    /// Fills `batch` until it is full and ends at a diff whose state was read, or until a fault.
    fn gather(&mut self, batch: &mut Vec<FetchedDiff>, downloads: &mut Downloads, plan: &Plan) -> Result<()> {
        let mut memory = 0;
        let mut states_missing = 0;
        for published in downloads {
            let mut published = self.note_arrival(published?, plan);
            memory += published.diff.memory() + size_of::<AppliedDiff>();
            let is_last = published.sequence == plan.last;
            let is_full = is_last || memory >= self.batch_memory() || self.size_is_spent();
            if is_full && !self.read_state(&mut published, plan)? {
                states_missing += 1;
                if is_last || states_missing > STATE_SEARCH {
                    return Err(missing_state(published.sequence));
                }
            }
            let can_end = is_full && published.timestamp.is_some();
            batch.push(published);
            if can_end {
                break;
            }
        }
        Ok(())
    }

    /// Commits as much of `batch` as ends at a state and, where every version is required, skips none.
    fn apply(&mut self, mut batch: Vec<FetchedDiff>, plan: &Plan) -> Result<()> {
        let Some(end) = self.trim_to_state(&mut batch, plan) else { return Ok(()) };
        if self.replica.wants_every_state() {
            batch.iter_mut().for_each(|published| self.insist_on_state(published, plan));
        }
        let position = self.stream.position(end);
        let applied = self.stage(Batch { diffs: &batch, position: &position, overlap: false })?;
        let is_history = self.replica.keep() == Keep::History;
        let strict = self.options.strict || (is_history && !self.options.accept_gaps);
        let jump = applied.iter().enumerate().find_map(|(at, diff)| Some((at, diff.sequence, diff.tally.first_jump?)));
        let Some((good, sequence, jump)) = jump.filter(|_| strict) else { return self.commit(applied, position) };

        self.replica.discard()?;
        batch.truncate(good);
        self.apply(batch, plan)?;
        let (cause, flag) = match is_history && !self.options.strict {
            true => ("this stream does not carry every version", "give --accept-gaps to keep a history with gaps"),
            false => {
                ("edits may have been lost, or the version was redacted", "without --strict, jumps are only counted")
            }
        };
        let error = Error::new(ErrorKind::VersionJump, format_args!("diff {sequence} has a version jump: {jump}"));
        Err(error.with_hints(cause, format_args!("{cause}; {flag}")))
    }

    /// Drops diffs from the end until the last has a state: a commit is only ever at a state that was read.
    fn trim_to_state(&self, batch: &mut Vec<FetchedDiff>, plan: &Plan) -> Option<StreamState> {
        for _ in 0..STATE_SEARCH {
            let last = batch.last_mut()?;
            match self.read_state(last, plan) {
                Ok(true) => return last.timestamp.map(|timestamp| StreamState { sequence: last.sequence, timestamp }),
                Err(error) if error.kind() != ErrorKind::Unreadable => return None,
                _ => drop(batch.pop()),
            }
        }
        None
    }

    /// Asks once more for a state in mid-batch. The diff is applied without it, since only its time is at stake.
    fn insist_on_state(&self, published: &mut FetchedDiff, plan: &Plan) {
        let why = match self.read_state(published, plan) {
            Ok(true) => return,
            Ok(false) => "it is missing".to_owned(),
            Err(error) => error.to_string(),
        };
        let sequence = published.sequence;
        tracing::warn!("sequence {sequence} has no time, since its state cannot be read: {why}");
    }

    /// Makes sure that the diff has its timestamp, unless its state is missing.
    fn read_state(&self, published: &mut FetchedDiff, plan: &Plan) -> Result<bool> {
        if published.timestamp.is_none() {
            published.timestamp = self.stream.state_within(published.sequence, plan.head)?.map(|state| state.timestamp);
        }
        Ok(published.timestamp.is_some())
    }

    fn stage(&mut self, batch: Batch<'_>) -> Result<Vec<AppliedDiff>> {
        self.options.progress.cancellation().check()?;
        self.options.watcher.as_ref().map_or(Ok(()), |watcher| watcher.staging())?;
        let cut = self.clipper.as_ref().zip(self.replica.holdings());
        let cut = cut.map(|(clipper, holdings)| clipper.cut(holdings, batch.diffs)).transpose()?;
        let (diffs, clipped) = cut.unzip();
        let mut clipped = clipped.into_iter().flatten();
        let diffs = diffs.as_deref().unwrap_or(batch.diffs);
        let tallies = self.replica.stage(Batch { diffs, ..batch }, &self.options.progress)?;
        let entry = |(&FetchedDiff { sequence, timestamp, sha256, .. }, tally)| AppliedDiff {
            sequence,
            server: self.stream.url().clone(),
            timestamp,
            sha256,
            overlap: batch.overlap,
            tally,
            clipped: clipped.next(),
        };
        Ok(batch.diffs.iter().zip(tallies).map(entry).collect())
    }

    fn commit(&mut self, applied: Vec<AppliedDiff>, position: Position) -> Result<()> {
        let mut summary = self.summary.clone();
        let watched = self.options.watcher.as_ref().map(|watcher| (watcher, applied.clone()));
        summary.note(&applied, position.clone(), self.head);
        let settings = (self.settings != self.remembered).then(|| Event::Settings(self.settings.clone()));
        let abridge = |diff: AppliedDiff| AppliedDiff { clipped: diff.clipped.map(Clipped::abridged), ..diff };
        let diffs = applied.into_iter().map(abridge).map(Event::Diff);
        let events = settings.into_iter().chain(self.start_entry.take().map(Event::Start)).chain(diffs);
        self.replica.commit(events.collect(), &position)?;
        self.summary = summary;
        self.remembered = self.settings.clone();
        watched.into_iter().for_each(|(watcher, applied)| watcher.committed(self.replica, &applied));
        Ok(())
    }

    fn note_arrival(&mut self, published: FetchedDiff, plan: &Plan) -> FetchedDiff {
        let count_to = |sequence: Sequence| u64::from(sequence.0 - plan.start.sequence.0);
        self.options.progress.report("fetching", count_to(published.sequence), count_to(plan.last));
        self.unpacked_bytes += published.unpacked_size;
        if let Some(bounds) = self.bounds {
            self.summary.nodes_outside.count(&published.diff, bounds);
        }
        published
    }

    /// The hash of the diff at `sequence`, if that is the last one in the ledger.
    fn ledgered_hash(&self, sequence: Sequence) -> Result<Option<osmtide_formats::Digest>> {
        for entry in self.replica.recent_entries() {
            if let Event::Diff(diff) = entry?.event {
                return Ok((diff.sequence == sequence).then_some(diff.sha256));
            }
        }
        Ok(None)
    }

    fn batch_memory(&self) -> usize {
        self.options.batch_memory.unwrap_or_else(|| self.replica.batch_memory())
    }

    fn size_is_spent(&self) -> bool {
        self.options.size.is_some_and(|size| self.unpacked_bytes >= size)
    }
}

pub(crate) fn missing_state(sequence: Sequence) -> Error {
    Error::new(
        ErrorKind::Missing,
        format_args!("the state of sequence {sequence} is missing, so the replica cannot stand there"),
    )
    .with_hints("try again later, or stop elsewhere", "try again later, or with another --until")
}
