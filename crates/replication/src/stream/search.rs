//! From a time to a sequence, in a stream whose states may be missing, expired or out of order.

use std::collections::BTreeSet;
use std::time::Duration;

use osmtide_formats::StreamState;
use osmtide_model::{Result, Sequence, Timestamp};

use super::Stream;

/// The missing states after which a search settles for what it has found.
const MOST_MISSES: usize = 256;
/// So many missing states in a row are sure to be taken for a hole, and not for the start of the stream.
const LONGEST_HOLE: u32 = 24;
/// How many states past the first later one are read, in case time steps backwards there.
const LOOK_AHEAD: u32 = 5;
/// How many states on each side are read to learn a stream's usual step.
const STEP_SAMPLE: u32 = 4;

/// The states around an instant. Both were read, so neither is a guess.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Bracket {
    /// The last state stamped at or before the instant, if the stream reaches back that far.
    pub at_or_before: Option<StreamState>,
    /// The next state that exists, unless the head is at or before the instant.
    pub after: Option<StreamState>,
}

impl Stream {
    /// Finds the states around `time`, in about two requests for each bit of the head's number.
    pub fn search(&self, time: Timestamp, head: StreamState) -> Result<Bracket> {
        search(time, head, |sequence| self.state(sequence))
    }

    /// The mean time from one state to the next near `around`, if two states can be found there.
    pub fn usual_step(&self, around: StreamState, head: StreamState) -> Result<Option<Duration>> {
        let Sequence(middle) = around.sequence;
        let later = (middle + 1..=(middle + STEP_SAMPLE).min(head.sequence.0)).rev();
        for number in later.chain(middle.saturating_sub(STEP_SAMPLE)..middle) {
            if let Some(other) = self.state_within(Sequence(number), head)? {
                let span = other.timestamp.seconds().abs_diff(around.timestamp.seconds());
                return Ok(Some(Duration::from_secs(span) / number.abs_diff(middle)));
            }
        }
        Ok(None)
    }
}

fn search(
    time: Timestamp,
    head: StreamState,
    mut read: impl FnMut(Sequence) -> Result<Option<StreamState>>,
) -> Result<Bracket> {
    if head.timestamp <= time {
        return Ok(Bracket { at_or_before: Some(head), after: None });
    }
    let mut early = None;
    let mut late = head;
    let mut missing = BTreeSet::new();
    while missing.len() < MOST_MISSES
        && let Some(probe) = next_probe(early, late, &missing)
    {
        match read(Sequence(probe))? {
            None => drop(missing.insert(probe)),
            Some(state) if state.timestamp <= time => early = Some(state),
            Some(state) => late = state,
        }
    }
    let mut number = late.sequence.0 + 1;
    let mut after = Some(late);
    while number < head.sequence.0 && after.is_none_or(|after| number <= after.sequence.0 + LOOK_AHEAD) {
        match read(Sequence(number))? {
            Some(state) if state.timestamp <= time => {
                early = Some(state);
                after = None;
            }
            state => after = after.or(state),
        }
        number += 1;
        if number > late.sequence.0 + MOST_MISSES as u32 {
            break;
        }
    }
    Ok(Bracket { at_or_before: early, after: after.or(Some(head)) })
}

/// The next state worth reading strictly between `early` and `late`.
fn next_probe(early: Option<StreamState>, late: StreamState, missing: &BTreeSet<u32>) -> Option<u32> {
    let start = early.map_or(0, |state| state.sequence.0 + 1);
    let end = late.sequence.0;
    let edges = missing.range(start..end).copied();
    let gaps: Vec<_> = [start].into_iter().chain(edges.clone().map(|n| n + 1)).zip(edges.chain([end])).collect();
    let middle = |&(from, to): &(u32, u32)| (from < to).then(|| from.midpoint(to));
    // Beside a state that exists there are likely more. Below a missing one the stream has likely expired,
    // so without an early state only a few samples go there, in case it is a hole.
    let below_late = gaps.last().and_then(middle);
    if early.is_none() {
        let distances = (0..u32::BITS).map(|power| 1 << power).chain(1..=LONGEST_HOLE);
        let mut samples = distances.filter_map(|distance| end.checked_sub(distance));
        return below_late.or_else(|| samples.find(|number| !missing.contains(number)));
    }
    below_late
        .or_else(|| gaps.first().and_then(middle))
        .or_else(|| gaps.iter().max_by_key(|(a, b)| b - a).and_then(middle))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn state(number: u32, seconds: i64) -> StreamState {
        StreamState { sequence: Sequence(number), timestamp: Timestamp::from_seconds(seconds).unwrap() }
    }

    #[test]
    fn the_search_finds_the_last_state_at_or_before_among_holes_and_backward_steps() {
        let mut random = fastrand::Rng::with_seed(7);
        for _ in 0..300 {
            let oldest = random.u32(0..7_000_000);
            let mut states = vec![state(oldest, 1000)];
            for _ in 0..random.u32(0..300) {
                let hole = if random.u8(..10) == 0 && states.len() > 40 { random.u32(1..20) } else { 0 };
                let number = states[states.len() - 1].sequence.0 + 1 + hole;
                let back = if random.u8(..10) == 0 && hole == 0 { 100 } else { 0 };
                states.push(state(number, 1000 + 60 * i64::from(number - oldest) - back));
            }
            let head = states[states.len() - 1];
            let time = Timestamp::from_seconds(random.i64(900..head.timestamp.seconds() + 100)).unwrap();
            let read = |sequence| {
                assert!(sequence < head.sequence);
                Ok(states.iter().copied().find(|state| state.sequence == sequence))
            };
            let early = states.iter().rposition(|state| state.timestamp <= time);
            let after = states.get(early.map_or(0, |at| at + 1)).copied();
            assert_eq!(search(time, head, read).unwrap(), Bracket { at_or_before: early.map(|at| states[at]), after });
        }
    }
}
