//! Diffs fetched ahead on several connections, and handed over strictly in order.

use std::collections::VecDeque;
use std::ops::RangeInclusive;
use std::thread::JoinHandle;

use osmtide_formats::{Digest, StreamState};
use osmtide_model::{Result, Sequence};

use crate::stream::Abandon;
use crate::{FetchedDiff, Stream};

/// Diffs below this size in memory are fetched further ahead than there are connections.
const SMALL_DIFF: usize = 4 << 20;

/// The diffs of a range of sequences. It ends after its first error, so nothing can be skipped.
#[derive(Debug)]
pub struct Downloads {
    stream: Stream,
    head: StreamState,
    to_start: RangeInclusive<u32>,
    started: VecDeque<JoinHandle<Result<FetchedDiff>>>,
    ahead: usize,
    with_states: bool,
    /// The hash of the diff before the next one, if it is known.
    previous: Option<Digest>,
    /// The sequence before the first diff, until that diff has come.
    start: Option<StreamState>,
    _abandon: Abandon,
}

impl Downloads {
    /// The diffs after `start` up to `last`, which must not be beyond `head`.
    ///
    /// `start.timestamp` is the time of the data that they follow, and `previous` the hash of its last diff.
    pub fn new(
        stream: &Stream,
        start: StreamState,
        previous: Option<Digest>,
        last: Sequence,
        head: StreamState,
    ) -> Self {
        let (stream, _abandon) = stream.abandonable();
        let to_start = start.sequence.next().0..=last.0;
        let ahead = stream.connections();
        let started = VecDeque::new();
        Self { stream, head, to_start, started, ahead, with_states: false, previous, start: Some(start), _abandon }
    }

    /// Also reads each diff's state, where the stream has one that can be read.
    #[must_use]
    pub fn with_states(self, with_states: bool) -> Self {
        Self { with_states, ..self }
    }

    fn start_more(&mut self) {
        while self.started.len() < self.ahead
            && let Some(sequence) = self.to_start.next().map(Sequence)
        {
            let stream = self.stream.clone();
            let head = self.head;
            let with_states = self.with_states;
            let start = self.start.filter(|start| start.sequence.next() == sequence);
            self.started.push_back(std::thread::spawn(move || {
                let mut published = match start {
                    Some(start) => stream.first_diff(start.sequence, head.sequence)?,
                    None => stream.diff(sequence, None)?,
                };
                if with_states {
                    published.timestamp =
                        stream.state_within(sequence, head).ok().flatten().map(|state| state.timestamp);
                }
                Ok(published)
            }));
        }
    }

    /// Fetches a diff again while it is a copy of the one before it.
    fn refuse_repeat(&mut self, mut published: FetchedDiff) -> Result<FetchedDiff> {
        // Without a hash to compare, a first diff is suspect if it has nothing later than the data.
        if let Some(start) = self.start.take()
            && self.previous.is_none()
            && !published.diff.is_empty()
            && published.diff.iter().all(|record| record.meta().timestamp <= Some(start.timestamp))
        {
            self.previous = self.stream.diff_hash(start.sequence)?;
        }
        if self.previous == Some(published.sha256) && !published.diff.is_empty() {
            published =
                FetchedDiff { timestamp: published.timestamp, ..self.stream.diff(published.sequence, self.previous)? };
        }
        self.previous = Some(published.sha256);
        self.ahead = self.stream.connections() * if published.diff.memory() < SMALL_DIFF { 2 } else { 1 };
        Ok(published)
    }
}

impl Iterator for Downloads {
    type Item = Result<FetchedDiff>;

    fn next(&mut self) -> Option<Self::Item> {
        self.start_more();
        let fetched = self.started.pop_front()?.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic));
        let result = fetched.and_then(|published| self.refuse_repeat(published));
        if result.is_err() {
            self.started.clear();
            self.to_start.by_ref().last();
        }
        Some(result)
    }
}
