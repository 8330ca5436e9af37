//! How long the feed keeps a revision, and dropping what has outlived that.

use std::fmt;
use std::str::FromStr;
use std::time::Duration;

use osmtide_model::{Error, Result, Timestamp, format_duration, parse_duration};

use crate::database::Database;
use crate::follower::hold;
use crate::{Cursor, Revision, StoreId, revision};

/// The setting that says how long a follower's hold may keep a revision.
pub(crate) const FOLLOWER_LIMIT_SETTING: &str = "follower_limit";
const DEFAULT_FOLLOWER_LIMIT: Retention = Retention::For(Duration::from_hours(30 * 24));

/// How long after a revision was applied the state before it stays readable.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Retention {
    /// This long.
    For(Duration),
    /// Every state since the import stays readable.
    Forever,
}

impl Default for Retention {
    fn default() -> Self {
        Self::For(Duration::from_secs(7 * 24 * 3600))
    }
}

impl Retention {
    pub(crate) const SETTING: &str = "retention";

    pub(crate) fn of(database: &Database) -> Result<Self> {
        Ok(database.parsed_setting(Self::SETTING, |text| text.parse().ok())?.unwrap_or_default())
    }

    /// Exact, unlike what is shown to people.
    pub(crate) fn to_setting(self) -> String {
        match self {
            Self::For(duration) => format!("{}s", duration.as_secs()),
            Self::Forever => self.to_string(),
        }
    }

    fn has_run_out(self, applied_at: Timestamp, now: Timestamp) -> bool {
        Self::For(now.since(applied_at)) >= self
    }
}

impl FromStr for Retention {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        if text.eq_ignore_ascii_case("forever") { Ok(Self::Forever) } else { parse_duration(text).map(Self::For) }
    }
}

impl fmt::Display for Retention {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::For(duration) => f.write_str(&format_duration(duration)),
            Self::Forever => f.write_str("forever"),
        }
    }
}

pub(crate) fn follower_limit(database: &Database) -> Result<Retention> {
    let limit = database.parsed_setting(FOLLOWER_LIMIT_SETTING, |text| text.parse().ok())?;
    Ok(limit.unwrap_or(DEFAULT_FOLLOWER_LIMIT))
}

/// About how many bytes the retained records take, from evenly spaced ones.
pub(crate) fn feed_bytes(database: &Database) -> Result<u64> {
    const SAMPLES: u64 = 512;
    const ROW_OVERHEAD: u64 = 10;
    database.snapshot(|| {
        let numbers = revision::oldest(database)?.feed_end + 1..revision::newest(database)?.feed_end + 1;
        let count = (numbers.end - numbers.start) as u64;
        let stride = count.div_ceil(SAMPLES).max(1);
        let mut sampled = 0;
        for number in numbers.step_by(stride as usize) {
            let sql = "SELECT length(record) FROM feed WHERE number = ?";
            let length: Option<u32> = database.row(sql, [number], |row| row.get(0))?;
            sampled += u64::from(length.unwrap_or_default()) + ROW_OVERHEAD;
        }
        Ok(sampled * stride)
    })
}

/// Drops the revisions that have run out. Those that a follower holds get the follower limit, if that is longer.
///
/// `also_held` is a revision to keep besides, with a limit of its own.
pub(crate) fn prune(database: &Database, also_held: Option<(Revision, Retention)>, now: Timestamp) -> Result<()> {
    let retention = Retention::of(database)?;
    let first = revision::oldest(database)?;
    let mut holds = None;
    let mut kept = first.clone();
    while let Some(next) = revision::select(database, "WHERE revision = ?", [kept.revision.next().row()])?.pop() {
        if !retention.has_run_out(next.applied_at, now) {
            break;
        }
        if holds.is_none() {
            holds = Some([oldest_hold(database, first.revision)?, also_held]);
        }
        let mut limits = holds.iter().flatten().flatten().filter(|(needed, _)| kept.revision >= *needed);
        if limits.any(|(_, limit)| !limit.has_run_out(next.applied_at, now)) {
            break;
        }
        kept = next;
    }
    if kept.revision > first.revision {
        database.execute("DELETE FROM revisions WHERE revision < ?", [kept.revision.row()])?;
        database.execute("DELETE FROM feed WHERE number <= ?", [kept.feed_end])?;
    }
    Ok(())
}

/// The oldest revision that a follower needs, with the limit. One that has lost its place needs none.
fn oldest_hold(database: &Database, oldest: Revision) -> Result<Option<(Revision, Retention)>> {
    let store = StoreId::of(database)?;
    let needed = match hold::read_all(database.path()) {
        Ok(holds) => {
            let own = holds.into_iter().map(|(_, saved)| saved.cursor).filter(|cursor| cursor.store() == store);
            own.map(Cursor::revision).filter(|&revision| revision >= oldest).min()
        }
        Err(error) => {
            tracing::warn!(hint = error.hint(), "the whole feed is kept, up to the follower limit: {error}");
            Some(oldest)
        }
    };
    let limit = follower_limit(database)?;
    Ok(needed.map(|revision| (revision, limit)))
}
