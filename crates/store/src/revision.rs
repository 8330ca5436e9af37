//! Revisions: their table, and the ways in which a person names one.

use std::fmt;
use std::str::FromStr;

use osmtide_formats::Digest;
use osmtide_model::{Error, ErrorKind, Result, Sequence, StreamUrl, Timestamp};
use osmtide_replication::ClaimedPosition;
use osmtide_replication::ledger::Chain;
use rusqlite::{Params, Row, params};
use serde::{Deserialize, Serialize};

use crate::database::Database;
use crate::sources::Roster;

/// The store's own count of its diffs, overlaps and repairs. The import is revision 0.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Revision(pub u64);

impl Revision {
    /// The one after this.
    #[must_use]
    pub fn next(self) -> Self {
        Self(self.0.saturating_add(1))
    }

    pub(crate) fn row(self) -> i64 {
        self.0.try_into().unwrap_or(i64::MAX)
    }
}

impl fmt::Display for Revision {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

/// A revision as a person names it: `rev:12`, `6999990` or `2025-01-01T12:00:00Z`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Point {
    /// This revision.
    Revision(Revision),
    /// The newest revision at this sequence of the current stream.
    Sequence(Sequence),
    /// The newest revision stamped at or before this time. With several sources, none may be past it.
    Time(Timestamp),
}

impl FromStr for Point {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let point = match text.strip_prefix("rev:") {
            Some(number) => number.parse().ok().map(|number| Self::Revision(Revision(number))),
            None if text.bytes().all(|byte| byte.is_ascii_digit()) => text.parse().ok().map(Self::Sequence),
            // The time's own error says more, such as that it lacks a zone.
            None if text.starts_with(|first: char| first.is_ascii_digit()) => {
                return text.parse().map(Self::Time).map_err(|error: Error| error.with_kind(ErrorKind::Usage));
            }
            None => text.parse().ok().map(Self::Time),
        };
        point.ok_or_else(|| Error::usage(format_args!("{text:?} is not rev:N, a sequence number or a time")))
    }
}

impl fmt::Display for Point {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Revision(revision) => write!(f, "rev:{revision}"),
            Self::Sequence(sequence) => sequence.fmt(f),
            Self::Time(time) => time.fmt(f),
        }
    }
}

/// A revision, and as much of its position as is known.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct RevisionInfo {
    /// Its number.
    pub revision: Revision,
    /// The stream that the store followed then.
    pub server: Option<StreamUrl>,
    /// The last diff in its data.
    pub sequence: Option<Sequence>,
    /// The time of its data. With several sources it is that of the oldest, and there is no stream or sequence.
    pub timestamp: Option<Timestamp>,
    /// When it was committed.
    pub applied_at: Timestamp,
    /// The end of the ledger after it.
    #[serde(skip)]
    pub(crate) chain: Chain,
    /// The number of the feed's last record after it.
    #[serde(skip)]
    pub(crate) feed_end: i64,
}

impl From<&RevisionInfo> for ClaimedPosition {
    fn from(info: &RevisionInfo) -> Self {
        info.claim()
    }
}

impl RevisionInfo {
    pub(crate) fn new(
        revision: Revision,
        claim: ClaimedPosition,
        applied_at: Timestamp,
        chain: Chain,
        feed_end: i64,
    ) -> Self {
        let ClaimedPosition { server, sequence, timestamp } = claim;
        Self { revision, server, sequence, timestamp, applied_at, chain, feed_end }
    }

    pub(crate) fn claim(&self) -> ClaimedPosition {
        ClaimedPosition { server: self.server.clone(), sequence: self.sequence, timestamp: self.timestamp }
    }

    pub(crate) fn insert(&self, database: &Database) -> Result<()> {
        database.execute(
            "INSERT INTO revisions (revision, server, sequence, timestamp, applied_at, ledger_entry, ledger_hash,
                feed_end, checksum, current_stream_sequence) VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, ?3)",
            params![
                self.revision.row(),
                self.server.as_ref().map(StreamUrl::as_str),
                self.sequence.map(|sequence| sequence.0),
                self.timestamp.map(String::from),
                String::from(self.applied_at),
                self.chain.entries as i64,
                self.chain.hash.0,
                self.feed_end,
                self.checksum(),
            ],
        )
    }

    /// `None` if the row is not as it was written.
    fn from_row(row: &Row<'_>) -> rusqlite::Result<Option<Self>> {
        let time = |text: String| Timestamp::parse_rfc3339(&text).ok();
        let info = Self {
            revision: Revision(row.get::<_, i64>(0)? as u64),
            server: row.get::<_, Option<String>>(1)?.map(|url| StreamUrl::new(&url)),
            sequence: row.get::<_, Option<u32>>(2)?.map(Sequence),
            timestamp: row.get::<_, Option<String>>(3)?.and_then(time),
            applied_at: time(row.get(4)?).unwrap_or(Timestamp::EPOCH),
            chain: Chain { entries: row.get::<_, i64>(5)? as u64, hash: Digest(row.get(6)?) },
            feed_end: row.get(7)?,
        };
        Ok((info.checksum() == row.get::<_, u32>(8)?).then_some(info))
    }

    fn checksum(&self) -> u32 {
        let Self { revision, applied_at, chain: Chain { entries, hash }, feed_end, .. } = self;
        let server = self.server.as_ref().map_or("", StreamUrl::as_str);
        let sequence = self.sequence.map(|sequence| sequence.to_string()).unwrap_or_default();
        let timestamp = self.timestamp.map(String::from).unwrap_or_default();
        let fields = format!("{revision} {server} {sequence} {timestamp} {applied_at} {entries} {hash} {feed_end}");
        libdeflater::crc32(fields.as_bytes())
    }
}

/// The revisions that the end of a `SELECT` picks.
pub(crate) fn select(database: &Database, clauses: &str, parameters: impl Params + Clone) -> Result<Vec<RevisionInfo>> {
    let rows = database.rows(&format!("SELECT * FROM revisions {clauses}"), parameters, RevisionInfo::from_row)?;
    rows.into_iter().collect::<Option<_>>().ok_or_else(|| database.damage("one of its revisions was changed"))
}

pub(crate) fn newest(database: &Database) -> Result<RevisionInfo> {
    select(database, "ORDER BY revision DESC LIMIT 1", [])?.pop().ok_or_else(|| database.damage("it has no revision"))
}

pub(crate) fn oldest(database: &Database) -> Result<RevisionInfo> {
    select(database, "ORDER BY revision LIMIT 1", [])?.pop().ok_or_else(|| database.damage("it has no revision"))
}

pub(crate) fn find(database: &Database, revision: Revision) -> Result<RevisionInfo> {
    resolve(database, Point::Revision(revision))
}

pub(crate) fn resolve(database: &Database, point: Point) -> Result<RevisionInfo> {
    let newest_where = |test| format!("WHERE {test} ORDER BY revision DESC LIMIT 1");
    let roster = || Roster::read(database, &newest(database)?);
    database.snapshot(|| {
        let mut found = match point {
            Point::Revision(revision) => select(database, "WHERE revision = ?", [revision.row()]),
            Point::Sequence(sequence) if roster()?.has_several() => {
                let message =
                    format!("{} has several sources, so {sequence} names no revision", database.path().display());
                Err(Error::usage(message).with_hint("give a time, or a revision like rev:12"))
            }
            Point::Sequence(sequence) => select(database, &newest_where("current_stream_sequence = ?"), [sequence.0]),
            Point::Time(time) if roster()?.was_shared => {
                select(database, &newest_where("coalesce(latest_timestamp, timestamp) <= ?"), [String::from(time)])
            }
            Point::Time(time) => select(database, &newest_where("timestamp <= ?"), [String::from(time)]),
        }?;
        if let Point::Time(time) = point {
            refuse_doubtful(database, time, found.last())?;
        }
        found.pop().map_or_else(|| Err(why_not_found(database, point)?), Ok)
    })
}

/// A revision whose state could not be read has no time. If one comes just after `found`, it may be the right answer.
fn refuse_doubtful(database: &Database, time: Timestamp, found: Option<&RevisionInfo>) -> Result<()> {
    let Some(found) = found.filter(|found| found.timestamp != Some(time)) else { return Ok(()) };
    let next = select(database, "WHERE revision = ?", [found.revision.next().row()])?.pop();
    let Some(untimed) = next.filter(|next| next.timestamp.is_none()) else { return Ok(()) };
    let sequence = untimed.sequence.map(|sequence| format!(" (sequence {sequence})")).unwrap_or_default();
    let message = format!(
        "cannot tell which revision of {} stood at {time}: the time of rev:{}{sequence} is unknown, \
         since its state could not be read",
        database.path().display(),
        untimed.revision
    );
    Err(Error::usage(message).with_hint(format_args!("name a revision: rev:{} or a later one", found.revision)))
}

fn why_not_found(database: &Database, point: Point) -> Result<Error> {
    let first = oldest(database)?;
    let last = newest(database)?;
    let path = database.path().display();
    let is_before = match point {
        Point::Revision(revision) if (first.revision..=last.revision).contains(&revision) => {
            return Ok(database.damage(format_args!("revision {revision} is missing")));
        }
        Point::Revision(revision) => revision < first.revision,
        Point::Sequence(sequence) => {
            if let Some(earlier) = select(database, "WHERE sequence = ? ORDER BY revision", [sequence.0])?.pop() {
                return Ok(Error::usage(format_args!("{path} was at sequence {sequence} before it changed streams"))
                    .with_hint(format_args!("name that revision as rev:{}, or by its time", earlier.revision)));
            }
            let lowest = database.row("SELECT min(current_stream_sequence) FROM revisions", [], |row| row.get(0))?;
            lowest.flatten().is_some_and(|lowest: u32| sequence.0 < lowest)
        }
        Point::Time(_) => last.timestamp.is_some(),
    };
    let describe = |info: &RevisionInfo| {
        let sequence = info.sequence.map(|sequence| format!(", sequence {sequence}")).unwrap_or_default();
        let time = info.timestamp.map(|time| format!(", {time}")).unwrap_or_default();
        format!("rev:{}{sequence}{time}", info.revision)
    };
    let retained = format!("it has the revisions from ({}) to ({})", describe(&first), describe(&last));
    Ok(if is_before {
        Error::new(ErrorKind::Expired, format_args!("{point} is before what {path} retains: {retained}")).with_hints(
            "choose a later point; a longer retention keeps more from now on",
            "choose a later point; `osmtide update --retain` keeps more from now on",
        )
    } else {
        Error::usage(format_args!("{path} has no revision at {point}: {retained}"))
    })
}

/// Notes the time of the newest of a revision's several sources.
pub(crate) fn set_latest(database: &Database, revision: Revision, latest: Option<Timestamp>) -> Result<()> {
    let sql = "UPDATE revisions SET latest_timestamp = ? WHERE revision = ?";
    latest.map_or(Ok(()), |latest| database.execute(sql, (String::from(latest), revision.row())))
}

/// After a move to a stream with other numbers, only the newest revision can have a sequence in it.
pub(crate) fn renumber(database: &Database, newest: Revision, sequence: Option<Sequence>) -> Result<()> {
    database.execute(
        "UPDATE revisions SET current_stream_sequence = iif(revision = ?, ?, NULL)",
        (newest.row(), sequence.map(|sequence| sequence.0)),
    )
}
