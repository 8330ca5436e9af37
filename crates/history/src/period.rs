//! Cutting instants and ranges of time out of a history.

use osmtide_formats::{Content, Header, Writer};
use osmtide_model::{Error, Result, Timestamp};

use crate::{History, Versions};

/// The part of a history to keep.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Period {
    /// The snapshot at the present instant, which is given.
    Now(Timestamp),
    /// The snapshot at an instant.
    At(Timestamp),
    /// Every version from the first instant up to, but not including, the second, with the deletes.
    Range(Timestamp, Timestamp),
}

impl Period {
    /// The range between two instants. As in osmium, equal ones mean the snapshot at that instant.
    pub fn between(from: Timestamp, to: Timestamp) -> Result<Self> {
        if to < from {
            return Err(Error::usage(format_args!("the range ends at {to}, before it starts at {from}"))
                .with_hint("give the earlier time first"));
        }
        Ok(if from == to { Self::At(from) } else { Self::Range(from, to) })
    }

    /// The header for this period of a history. It has no sequence, or an update would skip all diffs up to that.
    pub fn header(self, history: &Header) -> Header {
        let range = Header { sorted: true, ..history.derived() };
        let snapshot = |timestamp, server| Header { content: Content::Snapshot, timestamp, server, ..range.clone() };
        match (self, history.timestamp) {
            (Self::Range(..), _) => range,
            // The data is only as new as the history, whatever the clock says.
            (Self::Now(now), end) => snapshot(end.map(|end| end.min(now)), history.server.clone()),
            (Self::At(instant), Some(end)) if end < instant => snapshot(Some(instant), None),
            (Self::At(instant), _) => snapshot(Some(instant), history.server.clone()),
        }
    }

    fn select(self, versions: &Versions) -> Vec<u32> {
        match self {
            Self::Now(instant) | Self::At(instant) => versions.at(instant),
            Self::Range(from, to) => versions.select(|_, lifetime| lifetime.overlaps(from, to)),
        }
    }
}

impl History {
    /// Writes each period to its writer in one pass, and finishes them. Gives the number of objects in each.
    pub fn write_periods(self, mut outputs: Vec<(Period, Writer)>) -> Result<Vec<u64>> {
        for (Period::Now(from) | Period::At(from) | Period::Range(from, _), _) in &outputs {
            self.warn_if_before_start(*from);
        }
        let mut counts = vec![0; outputs.len()];
        let stated_end = self.header().timestamp;
        let mut newest = None;
        for versions in self.dated() {
            let versions = versions?;
            newest = versions.list.iter().map(|version| version.meta().timestamp).fold(newest, Ord::max);
            for ((period, writer), count) in outputs.iter_mut().zip(&mut counts) {
                let indexes = period.select(&versions);
                *count += indexes.len() as u64;
                if versions.has_returns() && !matches!(period, Period::Range(..)) {
                    writer.write_list(versions.as_uploaded(&indexes))?;
                } else {
                    writer.write_selected(&versions.list, &indexes)?;
                }
            }
        }
        for (period, _) in &outputs {
            if let (Period::At(instant), Some(end)) = (*period, stated_end.or(newest))
                && end < instant
            {
                tracing::warn!(
                    "the history ends at {end}, so its snapshot at {instant} lacks any edit in between; \
                     to update that snapshot, give --from {end}"
                );
            }
        }
        outputs.into_iter().try_for_each(|(_, writer)| writer.finish())?;
        Ok(counts)
    }
}
