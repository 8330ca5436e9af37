//! How far back a stream reaches, and so how long it will keep a diff.

use std::fs;
use std::path::PathBuf;
use std::time::Duration;

use osmtide_formats::StreamState;
use osmtide_model::{Result, Sequence, Timestamp};

use super::{Stream, sha256};

/// The two ends of a stream at one moment.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Horizon {
    /// The oldest state that it has.
    pub oldest: StreamState,
    /// Its root state.
    pub head: StreamState,
}

impl Horizon {
    /// How long the stream keeps a diff, unless it still has its first.
    pub fn retention(self) -> Option<Duration> {
        (self.oldest.sequence > Sequence(1)).then(|| self.head.timestamp.since(self.oldest.timestamp))
    }

    /// How long data as of `time` can still be updated, if the stream drops old diffs as fast as time passes.
    pub fn time_left(self, time: Timestamp) -> Option<Duration> {
        self.retention().map(|_| time.since(self.oldest.timestamp))
    }

    /// The mean time from one diff to the next, if the stream has two states.
    pub fn step(self) -> Option<Duration> {
        self.head.timestamp.since(self.oldest.timestamp).checked_div(self.head.sequence.0 - self.oldest.sequence.0)
    }
}

impl Stream {
    /// Finds the oldest state. It costs one request where the stream is whole, and otherwise a search.
    pub fn horizon(&self, head: StreamState) -> Result<Horizon> {
        self.horizon_since(None, head)
    }

    /// Like [`Self::horizon`], but the search starts from the last one's result, which the user's cache folder keeps.
    /// So it costs three requests, and two more for each doubling of the diffs that have expired since.
    pub fn remembered_horizon(&self, head: StreamState) -> Result<Horizon> {
        let file = cache_folder().map(|folder| folder.join(sha256(self.url.as_str().as_bytes()).to_string()));
        let earlier = file.as_ref().and_then(|file| StreamState::parse(&fs::read(file).ok()?).ok());
        let horizon = self.horizon_since(earlier, head)?;
        if let Some(file) = file.filter(|_| earlier != Some(horizon.oldest) && horizon.retention().is_some()) {
            let _only_a_cache = file.parent().map(fs::create_dir_all);
            let _only_a_cache = fs::write(&file, horizon.oldest.to_string());
        }
        Ok(horizon)
    }

    fn horizon_since(&self, earlier: Option<StreamState>, head: StreamState) -> Result<Horizon> {
        let mut oldest = if head.sequence > Sequence(1) { self.state(Sequence(1))? } else { Some(head) };
        if let (None, Some(earlier)) = (oldest, earlier) {
            oldest = self.oldest_from(earlier.sequence, head)?;
        }
        let oldest = match oldest {
            Some(oldest) => oldest,
            None => self.search(Timestamp::EPOCH, head)?.after.unwrap_or(head),
        };
        Ok(Horizon { oldest, head })
    }

    /// The first state from `start` on, unless the stream has the one before that.
    fn oldest_from(&self, Sequence(start): Sequence, head: StreamState) -> Result<Option<StreamState>> {
        let Some(mut missing) = start.checked_sub(1).filter(|_| start <= head.sequence.0) else { return Ok(None) };
        if self.state(Sequence(missing))?.is_some() {
            return Ok(None);
        }
        let mut oldest = head;
        let mut stride = 1;
        while oldest.sequence.0 - missing > 1 {
            let probe = (missing + stride).min(missing.midpoint(oldest.sequence.0));
            match self.state(Sequence(probe))? {
                Some(state) => oldest = state,
                None => {
                    missing = probe;
                    stride = (stride * 2).min(Sequence::MAX.0);
                }
            }
        }
        Ok(Some(oldest))
    }
}

fn cache_folder() -> Option<PathBuf> {
    let named = |name| std::env::var_os(name).map(PathBuf::from).filter(|path| path.is_absolute());
    Some(named("XDG_CACHE_HOME").or_else(|| Some(named("HOME")?.join(".cache")))?.join("osmtide/oldest-states"))
}
