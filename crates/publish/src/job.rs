//! One target's way through a run: where it stands, what it has yet to publish, and what came of it.

use std::collections::VecDeque;
use std::path::PathBuf;

use osmtide_formats::Reader;
use osmtide_model::merge::Keep;
use osmtide_model::{Error, ErrorKind, Result, Sequence, Timestamp, compare};
use osmtide_replication::Claim;
use osmtide_store::{Cursor, RebuildReason, Revision, Standing, Store, View};
use serde::Serialize;

use crate::edits::Edits;
use crate::folder::{Folder, Record, damage};
use crate::schedule::{is_behind, plan};
use crate::{Cadence, Options, Target};

/// What a run did for one target.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Published {
    /// The region's name, if it is from a file of regions.
    pub name: Option<String>,
    /// Its folder.
    pub folder: PathBuf,
    /// The head of its stream.
    pub sequence: Sequence,
    /// The time in that state.
    pub timestamp: Timestamp,
    /// The revision whose extract that state equals.
    pub revision: Revision,
    /// The sequence of `latest.osm.pbf`.
    pub latest_sequence: Sequence,
    /// Whether this run wrote a base.
    pub base: bool,
    /// Why it could not follow the feed, if so. Without a new base, it compared the whole extract.
    pub rebuilt: Option<RebuildReason>,
    /// The diffs that this run published.
    pub diffs: u64,
    /// The records in them.
    pub changes: u64,
    /// Whether the store is behind the stream's head, so that nothing more can be published yet.
    pub waiting: bool,
}

pub(crate) struct Job<'a> {
    pub folder: Folder<'a>,
    options: &'a Options,
    record: Record,
    /// The revisions to publish, in order.
    due: VecDeque<Revision>,
    rebuilt: Option<RebuildReason>,
    diffs: u64,
    changes: u64,
    waiting: bool,
    /// What stopped it. All that came before is published.
    failure: Option<Error>,
}

impl<'a> Job<'a> {
    /// Opens the target's folder, and does what needs the whole extract: a base, or a comparison.
    pub fn begin(store: &Store, target: &'a Target, options: &'a Options) -> Result<Self> {
        let folder = Folder::open(target, options)?;
        let found = if options.restart { None } else { folder.recover()? };
        folder.write_notice()?;
        let reason = if options.restart { RebuildReason::Requested } else { RebuildReason::NoCursor };
        let rebuilt = found.is_none().then_some(reason);
        let record = found.map_or_else(|| folder.start(&store.latest()?), Ok)?;
        if rebuilt.is_some() && Reader::open_path(&folder.latest_path())?.all(|list| list.is_ok_and(|it| it.is_empty()))
        {
            let folder = target.folder.display();
            tracing::warn!("{folder}: the extract is empty; check the filter, and that longitudes come first");
        }
        let due = VecDeque::new();
        let mut job =
            Self { folder, options, record, due, rebuilt, diffs: 0, changes: 0, waiting: false, failure: None };
        let (revision, has_latest) = (job.record.cursor.revision(), job.folder.latest_path().exists());
        match store.standing(Some(job.record.cursor))? {
            Standing::Lost(reason) if !has_latest => {
                return Err(damage(format_args!("{reason}, and it has no latest.osm.pbf to compare with the store")));
            }
            Standing::Lost(reason) => job.compare_whole(&store.latest()?, reason)?,
            _ => {
                if !has_latest {
                    job.folder.rewrite_latest(&job.record, &store.view(revision)?)?;
                }
                let (due, waiting) =
                    plan(job.record.source.clone(), &store.revisions_after(revision)?, options.cadence);
                (job.due, job.waiting) = (due.into(), waiting);
            }
        }
        Ok(job)
    }

    /// Goes on without the feed, by publishing the difference between `latest.osm.pbf` and a fresh extract.
    fn compare_whole(&mut self, view: &View, reason: RebuildReason) -> Result<()> {
        self.waiting = is_behind(&view.claim(), &self.record.source);
        if self.waiting {
            return Ok(());
        }
        tracing::warn!("{}: {reason}, so the whole extract is compared", self.folder.target.folder.display());
        self.folder.refresh_latest(&self.record, Cadence::Revision)?;
        let mut edits = Edits::default();
        let published = Reader::open_path(&self.folder.latest_path())?.checking_order(Keep::Current);
        compare(published, self.folder.target.extract.lists(view)?, Keep::Current, |difference| {
            edits.add(difference);
            Ok(())
        })?;
        self.rebuilt = Some(reason);
        self.publish(edits, view.cursor(), &view.claim());
        Ok(())
    }

    /// The revision that its next diff leads to, and the one that it starts from.
    pub fn next_step(&self) -> Option<(Revision, Revision)> {
        self.due.front().map(|&to| (to, self.record.cursor.revision()))
    }

    pub fn cursor(&self) -> Cursor {
        self.record.cursor
    }

    pub fn steps_left(&self) -> u64 {
        self.due.len() as u64
    }

    /// Publishes the diff of its next step.
    pub fn publish(&mut self, edits: Edits, cursor: Cursor, source: &Claim) {
        let changes = edits.records.len() as u64;
        self.due.pop_front();
        match self.folder.append(&self.record, edits, cursor, source) {
            Ok(record) => {
                self.diffs += u64::from(record.sequence > self.record.sequence);
                (self.record, self.changes) = (record, self.changes + changes);
            }
            // Later edits may have raised the versions again, and then one diff can lead past the fall.
            Err(error) if error.kind() == ErrorKind::Replace && !self.due.is_empty() => {
                self.due = self.due.split_off(self.due.len() - 1);
            }
            Err(error) => self.fail(error),
        }
    }

    pub fn fail(&mut self, error: Error) {
        self.due.clear();
        self.failure = Some(error);
    }

    /// Refreshes `latest.osm.pbf`, and lets old files expire.
    pub fn finish(self) -> Result<Published> {
        let Self { folder, options, record, rebuilt, diffs, changes, waiting, failure, .. } = self;
        // After any other failure the folder may have committed more than this record knows.
        if let Some(error) = failure.as_ref().filter(|error| error.kind() != ErrorKind::Replace) {
            return Err(error.clone());
        }
        let latest_sequence = folder.refresh_latest(&record, options.refresh)?;
        folder.tidy(&record, latest_sequence)?;
        failure.map_or(Ok(()), Err)?;
        let Record { sequence, timestamp, cursor, .. } = record;
        let (name, folder, revision) = (folder.target.name.clone(), folder.target.folder.clone(), cursor.revision());
        let base = matches!(rebuilt, Some(RebuildReason::NoCursor | RebuildReason::Requested));
        Ok(Published {
            name,
            folder,
            sequence,
            timestamp,
            revision,
            latest_sequence,
            base,
            rebuilt,
            diffs,
            changes,
            waiting,
        })
    }
}
