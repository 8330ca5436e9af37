//! A published folder, and the order in which its files change.
//!
//! A diff or a base is first written where no client looks. Saving the record commits it, and only then does it get
//! its public name, its state and the root state. A later run finishes whatever a crash left of that, so no number is
//! ever seen with two contents.

mod departed;
mod diff;
mod latest;
mod record;
mod updates;

use std::fmt::Display;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use osmtide_formats::{Draft, OutputFolder, Staged, StateFile, Stored, StreamState, make_folder};
use osmtide_model::{Error, ErrorKind, Result, Sequence, Timestamp};
use osmtide_replication::ClaimedPosition;
use osmtide_replication::ledger::Notice;
use osmtide_store::{Cursor, View};

use self::departed::Departures;
pub(crate) use self::diff::OutgoingDiff;
pub(crate) use self::record::Record;
use self::updates::{Updates, diff_name, root_name, state_name};
use crate::linger::Linger;
use crate::{Options, Target};

pub(crate) const UPDATES: &str = "updates";
const LATEST: &str = "latest.osm.pbf";
const NOTICE: &str = "NOTICE.txt";
const PRIVATE: &str = ".osmtide";
const RECORD: &str = ".osmtide/record.json";
const DEPARTED: &str = ".osmtide/departed";

/// A target's folder, which is locked for as long as this lives.
pub(crate) struct Folder<'a> {
    pub target: &'a Target,
    options: &'a Options,
    files: OutputFolder<Record>,
}

/// The cursor of the folder at `path`, if it has one that can be read. It takes no lock.
pub(crate) fn cursor_of(path: &Path) -> Option<Cursor> {
    Some(StateFile::<Record>::read(&path.join(RECORD)).ok()??.cursor)
}

impl<'a> Folder<'a> {
    /// Locks the folder, which is created if need be.
    pub fn open(target: &'a Target, options: &'a Options) -> Result<Self> {
        Ok(Self { target, options, files: OutputFolder::open(Arc::clone(&options.disk), &target.folder, RECORD)? })
    }

    /// Reads the record, unless nothing is published yet, and finishes what a crash interrupted.
    pub fn recover(&self) -> Result<Option<Record>> {
        let Some(mut record) = self.files.load()? else {
            if self.latest_path().exists() || self.updates().newest()?.is_some() {
                return Err(Error::usage(format_args!("it has published files, but no {RECORD}"))
                    .with_hint("name an empty folder, or give --restart to replace them"));
            }
            return Ok(None);
        };
        if record.selection != self.target.selection {
            return Err(Error::usage("it was published with another region, strategy or filter")
                .with_hint("give the same ones as then, or --restart to begin anew with these"));
        }
        let root = self.updates().read_state(&root_name())?;
        let is_foreign = |root: StreamState| root.sequence >= record.sequence && root != record.state();
        if root.is_some_and(is_foreign) || self.files.join(diff_name(record.sequence.next())).exists() {
            return Err(damage(format_args!("its stream has gone further than its {RECORD} knows")));
        }
        if root != Some(record.state()) {
            self.files.reveal(&staged(&record))?;
            self.announce(&record)?;
            Draft::remove_leftovers(&self.files.join(state_name(record.sequence)))?;
        }
        if self.set_stay(&mut record) {
            self.files.save(&record)?;
        }
        Ok(Some(record))
    }

    /// Takes over how long objects linger, if that was given, and tells whether it is new.
    fn set_stay(&self, record: &mut Record) -> bool {
        let Some(stay) = self.options.linger else { return false };
        let is_first = record.linger.is_none();
        record.linger.get_or_insert_with(Linger::default).set_stay(stay) || is_first
    }

    /// Publishes the view's extract as a base, past every number that the folder has used.
    pub fn start(&self, view: &View) -> Result<Record> {
        let recorded = match self.files.load() {
            Err(error) if error.kind() == ErrorKind::Damage => None,
            record => record?.map(|record| record.state()),
        };
        let root = self.updates().read_state(&root_name())?;
        let used = self.updates().newest()?.max(recorded.map(|state| state.sequence));
        // One number is left out, so that a client at the old head finds nothing to go on from.
        let sequence = used.map_or(Ok(Sequence(1)), |used| following(following(used)?))?;
        let last_time = [recorded, root].into_iter().flatten().map(|state| state.timestamp).max();
        let mut record = Record {
            selection: self.target.selection,
            any_node: true,
            cursor: view.cursor(),
            source: view.info().into(),
            base: sequence,
            sequence,
            timestamp: rising(self.time_of(view)?, last_time),
            departed: Vec::new(),
            linger: None,
        };
        make_folder(&*self.options.disk, &self.files.join(PRIVATE))?;
        if self.write_head(&record, view, &staged(&record).hidden)? == 0 {
            let folder = self.target.folder.display();
            tracing::warn!("{folder}: the extract is empty; check the filter, and that longitudes come first");
        }
        self.set_stay(&mut record);
        self.commit(record)
    }

    /// Starts the diff that leads from `last` to `view`.
    pub fn begin_diff(&self, last: &Record, view: &View) -> Result<OutgoingDiff> {
        let source: ClaimedPosition = view.info().into();
        let next = Record {
            any_node: true,
            cursor: view.cursor(),
            sequence: following(last.sequence)?,
            timestamp: rising(source.timestamp.unwrap_or(last.timestamp), Some(last.timestamp)),
            source,
            ..last.clone()
        };
        let oldest = || Ok(self.updates().oldest()?.unwrap_or(last.base).max(last.base));
        let departures = Departures::open(self.files.join(DEPARTED), &last.departed, oldest)?;
        let path = self.files.join(staged(&next).hidden);
        Ok(OutgoingDiff::new(next, departures, path))
    }

    /// Publishes a diff that began at `last`. With no records and no later time, only the cursor moves.
    pub fn append(&self, last: &Record, mut diff: OutgoingDiff) -> Result<Record> {
        if diff.count() == 0 && diff.next.source.timestamp <= Some(last.timestamp) {
            let record = Record { sequence: last.sequence, timestamp: last.timestamp, ..diff.next };
            return self.files.save(&record).map(|()| record);
        }
        diff.stage()?;
        let departed = diff.departures.settle(|| self.files.draft(DEPARTED))?;
        self.commit(Record { departed, ..diff.next })
    }

    /// Removes the files that have expired, and those that killed runs left. Diffs after `latest` stay.
    pub fn tidy(&self, record: &Record, latest: Sequence) -> Result<()> {
        self.updates().expire(record.base, latest, self.options.retain)?;
        for name in [LATEST.into(), NOTICE.into(), root_name()] {
            Draft::remove_leftovers(&self.files.join(name))?;
        }
        for name in self.files.list(PRIVATE)? {
            let name = format!("{PRIVATE}/{name}");
            let is_needed = name == RECORD || (name == DEPARTED && record.sequence > record.base);
            if !is_needed {
                self.files.remove(name)?;
            }
        }
        Ok(())
    }

    /// Writes the attribution notice, unless there is one: the operator may add to it.
    pub fn write_notice(&self) -> Result<()> {
        if self.files.join(NOTICE).exists() {
            return Ok(());
        }
        let mut draft = self.files.draft(NOTICE)?;
        draft.write_all(Notice::new(ClaimedPosition::default()).terms().as_bytes())?;
        draft.publish()
    }

    pub fn latest_path(&self) -> PathBuf {
        self.files.join(LATEST)
    }

    fn commit(&self, record: Record) -> Result<Record> {
        self.files.commit(&record, &staged(&record))?;
        self.announce(&record).map(|()| record)
    }

    /// Tells clients of the record's sequence, whose base or diff has its public name. A repeat is harmless.
    fn announce(&self, record: &Record) -> Result<()> {
        let public = self.files.join(staged(record).public);
        if record.sequence == record.base {
            self.files.sync("")?;
        } else if !public.exists() {
            return Err(damage(format_args!("{} is missing", public.display())));
        }
        self.updates().announce(record.state())
    }

    fn updates(&self) -> Updates<'_> {
        Updates(&self.files)
    }
}

/// The names of the record's base or diff.
fn staged(record: &Record) -> Staged {
    let hidden = |ending: &str| Path::new(PRIVATE).join(format!("{}.{ending}", record.sequence));
    if record.sequence == record.base {
        Staged { hidden: hidden("osm.pbf"), public: LATEST.into() }
    } else {
        Staged { hidden: hidden("osc.gz"), public: diff_name(record.sequence) }
    }
}

/// Clients that go by time need each state to be later than the last, even after a repair.
fn rising(time: Timestamp, last: Option<Timestamp>) -> Timestamp {
    last.and_then(|last| Timestamp::from_seconds(last.seconds() + 1)).map_or(time, |earliest| earliest.max(time))
}

fn following(sequence: Sequence) -> Result<Sequence> {
    Sequence::new(sequence.next().0)
        .ok_or_else(|| Error::new(ErrorKind::Limit, "its stream has no numbers left").with_hint("name an empty folder"))
}

pub(crate) fn damage(what: impl Display) -> Error {
    Error::new(ErrorKind::Damage, what).with_hint(Record::REMEDY)
}
