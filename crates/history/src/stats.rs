//! How many versions each user, changeset, month or year has, and what they won and lost.

use foldhash::HashMap;
use jiff::tz::Offset;
use osmtide_model::{ByType, Error, Meta, ObjectRef, Result, Timestamp};
use serde::Serialize;

use crate::Author;

/// What the versions are counted by.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Grouping {
    /// The user's id, since names change.
    User,
    /// The changeset.
    Changeset,
    /// The month in UTC.
    Month,
    /// The year in UTC.
    Year,
}

/// What the versions of one row share. `None` stands for the versions that lack it.
#[derive(Clone, Debug, Serialize)]
#[serde(untagged)]
pub enum Group {
    /// A user.
    User {
        /// The user's id.
        uid: Option<u32>,
        /// The name on the user's latest version.
        user: Option<String>,
    },
    /// A changeset.
    Changeset {
        /// Its id.
        changeset: Option<u32>,
    },
    /// A month.
    Month {
        /// Like `2021-08`.
        month: Option<String>,
    },
    /// A year.
    Year {
        /// Like 2021.
        year: Option<u32>,
    },
}

/// Each version counts once, under the action that it had in its diff.
#[derive(Clone, Copy, Debug, Default, Serialize)]
pub struct Counts {
    /// Visible versions with the number 1.
    pub created: ByType,
    /// Other visible versions.
    pub modified: ByType,
    /// Deletes.
    pub deleted: ByType,
}

/// How much lines and areas grew and shrank, added up edit by edit.
#[derive(Clone, Copy, Debug, Default, Serialize)]
pub struct Balance {
    /// The metres by which lines grew.
    pub length_won_m: f64,
    /// The metres by which they shrank.
    pub length_lost_m: f64,
    /// The square metres by which areas grew.
    pub area_won_m2: f64,
    /// The square metres by which they shrank.
    pub area_lost_m2: f64,
}

/// A group and its counts.
#[derive(Clone, Debug, Serialize)]
pub struct Row {
    /// The user, changeset or month.
    #[serde(flatten)]
    pub group: Group,
    /// Its versions.
    #[serde(flatten)]
    pub counts: Counts,
    /// What its edits won and lost, if that was measured.
    #[serde(flatten)]
    pub balance: Option<Balance>,
}

impl Counts {
    /// All versions.
    pub fn total(&self) -> u64 {
        self.created.total() + self.modified.total() + self.deleted.total()
    }
}

impl Grouping {
    /// The group's number, or 0 if it is unknown.
    fn key(self, author: Author<'_>, time: Option<Timestamp>) -> u32 {
        let date = || Some(Offset::UTC.to_datetime(jiff::Timestamp::from_second(time?.seconds()).ok()?));
        let key = match self {
            Self::User => author.uid,
            Self::Changeset => author.changeset,
            Self::Month => date().map(|date| date.year() as u32 * 100 + date.month() as u32),
            Self::Year => date().map(|date| date.year() as u32),
        };
        key.unwrap_or(0)
    }

    fn group(self, key: u32, user: Option<String>) -> Group {
        let key = Some(key).filter(|&key| key != 0);
        match self {
            Self::User => Group::User { uid: key, user },
            Self::Changeset => Group::Changeset { changeset: key },
            Self::Month => Group::Month { month: key.map(|key| format!("{}-{:02}", key / 100, key % 100)) },
            Self::Year => Group::Year { year: key },
        }
    }

    fn lacking(self, file: &str) -> Error {
        let (attribute, hint) = match self {
            Self::User => ("user ids", PUBLIC_EXTRACTS),
            Self::Changeset => ("changeset ids", PUBLIC_EXTRACTS),
            Self::Month | Self::Year => ("timestamps", "use a history that was written with its metadata"),
        };
        Error::input(format_args!("{file} has no {attribute} to count by")).with_hint(hint)
    }
}

const PUBLIC_EXTRACTS: &str =
    "public extracts often leave out users and changesets; use a file with full metadata, or count --by month";

/// Adds versions and measures up by group. Memory grows with the groups.
pub struct Counter {
    by: Grouping,
    measures: bool,
    rows: Vec<(u32, Counts, Balance)>,
    places: HashMap<u32, u32>,
    names: HashMap<u32, (Option<Timestamp>, String)>,
}

impl Counter {
    /// Its rows have a balance if it `measures`.
    pub fn new(by: Grouping, measures: bool) -> Self {
        Self { by, measures, rows: Vec::new(), places: HashMap::default(), names: HashMap::default() }
    }

    /// Counts a version.
    pub fn count(&mut self, version: ObjectRef<'_>) {
        let meta = version.meta();
        let (_, counts, _) = self.row(Author::of(version), meta.timestamp);
        let action = match meta {
            Meta { visible: false, .. } => &mut counts.deleted,
            Meta { version: 1, .. } => &mut counts.created,
            _ => &mut counts.modified,
        };
        *action.get_mut(version.id().kind) += 1;
    }

    /// Adds the change that one edit made to a length and to an area.
    pub fn measure(&mut self, author: Author<'_>, time: Option<Timestamp>, metres: f64, square_metres: f64) {
        let (_, _, balance) = self.row(author, time);
        balance.length_won_m += metres.max(0.0);
        balance.length_lost_m -= metres.min(0.0);
        balance.area_won_m2 += square_metres.max(0.0);
        balance.area_lost_m2 -= square_metres.min(0.0);
    }

    fn row(&mut self, author: Author<'_>, time: Option<Timestamp>) -> &mut (u32, Counts, Balance) {
        let key = self.by.key(author, time);
        if let Some(user) = author.user.filter(|_| self.by == Grouping::User && key != 0) {
            let (latest, name) = self.names.entry(key).or_default();
            if *latest <= time {
                *latest = time;
                user.clone_into(name);
            }
        }
        let place = *self.places.entry(key).or_insert_with(|| {
            self.rows.push((key, Counts::default(), Balance::default()));
            self.rows.len() as u32 - 1
        });
        &mut self.rows[place as usize]
    }

    /// The rows: users from the most versions to the fewest, the others in order. `file` is for a message.
    pub fn finish(self, file: &str) -> Result<impl Iterator<Item = Row> + use<>> {
        let Self { by, measures, mut rows, mut names, .. } = self;
        if matches!(rows[..], [(0, ..)]) {
            return Err(by.lacking(file));
        }
        let rank = |counts: &Counts| if by == Grouping::User { u64::MAX - counts.total() } else { 0 };
        rows.sort_unstable_by_key(|(key, counts, _)| (*key == 0, rank(counts), *key));
        Ok(rows.into_iter().map(move |(key, counts, balance)| {
            let group = by.group(key, names.remove(&key).map(|name| name.1));
            Row { group, counts, balance: measures.then_some(balance) }
        }))
    }
}
