//! One target's way through a run: where it stands, what it has yet to publish, and what came of it.

use std::collections::VecDeque;
use std::path::PathBuf;
use std::sync::Arc;

use osmtide_export::Strategy;
use osmtide_formats::Writer;
use osmtide_model::merge::Keep;
use osmtide_model::{Difference, Error, ErrorKind, IdSet, Result, Sequence, Timestamp, compare};
use osmtide_store::{Cursor, RebuildReason, Revision, Standing, Step, Store, View};
use serde::Serialize;

use crate::folder::{Folder, OutgoingDiff, Record, damage};
use crate::linger::{Events, Lists};
use crate::membership::Moves;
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

/// Why a folder needs its whole extract.
#[derive(Clone, Copy)]
enum Mend {
    /// It has no cursor, or one that the feed cannot lead on from.
    Lost(RebuildReason),
    /// Its head has only the ways whose first node is inside.
    FirstNodes,
}

pub(crate) struct Job<'a> {
    pub folder: Folder<'a>,
    options: &'a Options,
    /// It has none until its base is written.
    record: Option<Record>,
    mend: Option<Mend>,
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
    /// Opens the target's folder, and finds out what it has to do.
    pub fn begin(store: &Store, target: &'a Target, options: &'a Options) -> Result<Self> {
        let folder = Folder::open(target, options)?;
        let record = if options.restart { None } else { folder.recover()? };
        folder.write_notice()?;
        let is_simple = target.extract.region.is_some() && target.extract.strategy == Strategy::Simple;
        let mend = match store.standing(record.as_ref().map(|record| record.cursor))? {
            _ if options.restart => Some(Mend::Lost(RebuildReason::Requested)),
            Standing::Lost(reason) => Some(Mend::Lost(reason)),
            _ if is_simple && record.as_ref().is_some_and(|record| !record.any_node) => Some(Mend::FirstNodes),
            _ => None,
        };
        let (due, waiting) = match (&record, mend) {
            (Some(record), None) => {
                let revision = record.cursor.revision();
                if !folder.latest_path().exists() {
                    folder.rewrite_latest(record, &store.view(revision)?)?;
                }
                let mut later = store.revisions_after(revision)?;
                later.retain(|info| options.until.is_none_or(|until| info.revision <= until));
                plan(record.source.clone(), &later, options.cadence)
            }
            _ => (Vec::new(), false),
        };
        let due = due.into();
        Ok(Self { folder, options, record, mend, due, rebuilt: None, diffs: 0, changes: 0, waiting, failure: None })
    }

    pub fn cursor(&self) -> Option<Cursor> {
        self.record.as_ref().map(|record| record.cursor)
    }

    /// Whether it has to [rebuild](Self::rebuild) before anything else.
    pub fn needs_whole_extract(&self) -> bool {
        self.mend.is_some()
    }

    /// Gives up its steps, since the feed has lost its cursor after all.
    pub fn lose(&mut self, reason: RebuildReason) {
        self.due.clear();
        self.mend = Some(Mend::Lost(reason));
    }

    /// The revision that its next diff leads to, and the one that it starts from.
    pub fn next_step(&self) -> Option<(Revision, Revision)> {
        Some((*self.due.front()?, self.cursor()?.revision()))
    }

    /// The end of its next step, or of the last that follows in an unbroken row of steps of one revision.
    pub fn end_of_row(&self) -> Option<Revision> {
        let (to, from) = self.next_step()?;
        let row = self.due.iter().zip(from.0 + 1..).take_while(|(due, next)| due.0 == *next);
        Some(row.last().map_or(to, |(&due, _)| due))
    }

    pub fn steps_left(&self) -> u64 {
        self.due.len() as u64
    }

    /// Goes to `view` without the feed: it writes a base, or publishes how `latest.osm.pbf` differs from the extract.
    pub fn rebuild(&mut self, view: &View) -> Result<()> {
        let Some(mend) = self.mend.take() else { return Ok(()) };
        let (reason, why) = match mend {
            Mend::Lost(reason) => (Some(reason), reason.to_string()),
            Mend::FirstNodes => (None, "the simple strategy now takes a way for any of its nodes".to_owned()),
        };
        let Some(record) = &self.record else {
            self.record = Some(self.folder.start(view)?);
            self.rebuilt = reason;
            return Ok(());
        };
        if !self.folder.latest_path().exists() {
            return Err(damage(format_args!("{why}, and it has no latest.osm.pbf to compare with the store")));
        }
        self.waiting = is_behind(&view.info().into(), &record.source);
        if self.waiting {
            return Ok(());
        }
        tracing::warn!("{}: {why}, so the whole extract is compared", self.folder.target.folder.display());
        self.folder.refresh_latest(record, Cadence::Revision)?;
        self.rebuilt = reason;
        self.compare(None, view)
    }

    /// Publishes how the extract of `new` differs from the head, which is read from `latest.osm.pbf` where it can be,
    /// and else from `old`. The next `latest.osm.pbf` is written in the same pass.
    pub fn compare(&mut self, old: Option<&View>, new: &View) -> Result<()> {
        let mut diff = self.begin_diff(new)?;
        let record = self.record()?;
        let head = || match old.filter(|_| !self.folder.is_latest_at(record)) {
            Some(old) => self.folder.contents(record, old),
            None => self.folder.read_latest(),
        };
        let extract = &self.folder.target.extract;
        let mut latest = None;
        if let Some(linger) = &mut diff.next.linger {
            let mut outside = ids_of(head()?)?;
            outside -= &ids_of(Box::new(extract.lists(new)?))?;
            let events = Events { outside: &outside, is_back: &|id| !outside.contains(id), is_changed: &|_| true };
            linger.advance(new, extract, diff.next.timestamp, &events)?;
        } else if self.due.len() <= 1 {
            latest = self.folder.begin_latest(&diff.next, new)?;
        }
        let fresh = self.folder.contents(&diff.next, new)?.map(|list| {
            let list = Arc::new(list?);
            latest.as_mut().map_or(Ok(()), |latest: &mut Writer| latest.write_list(Arc::clone(&list)))?;
            Ok(list)
        });
        compare(head()?, fresh, Keep::Current, |difference| match difference {
            Difference::OnlyOld(old) => diff.add(Some(old), None),
            Difference::OnlyNew(new) => diff.add(None, Some(new)),
            Difference::Different { old, new } => diff.add(Some(old), Some(new)),
        })?;
        let sequence = diff.next.sequence;
        self.publish(diff)?;
        match latest {
            Some(latest) if self.record()?.sequence == sequence => self.folder.finish_latest(latest),
            _ => Ok(()),
        }
    }

    /// Starts the diff of its next step, and adds to the extract's `moves` those of the objects that linger.
    pub fn begin_step(&self, step: &Step<'_>, changed: &IdSet, moves: &mut Moves) -> Result<OutgoingDiff> {
        let mut diff = self.begin_diff(step.new)?;
        let (Some(before), Some(after)) = (&self.record()?.linger, &mut diff.next.linger) else { return Ok(diff) };
        let mut outside = moves.before.clone();
        outside -= &moves.after;
        let is_back = |id| moves.after.contains(id);
        let events = Events { outside: &outside, is_back: &is_back, is_changed: &|id| changed.contains(id) };
        after.advance(step.new, &self.folder.target.extract, diff.next.timestamp, &events)?;
        moves.before.extend(before.ids().filter(|&id| changed.contains(id) || !after.has(id)));
        moves.after.extend(after.ids().filter(|&id| changed.contains(id) || !before.has(id)));
        Ok(diff)
    }

    fn begin_diff(&self, view: &View) -> Result<OutgoingDiff> {
        self.folder.begin_diff(self.record()?, view)
    }

    fn record(&self) -> Result<&Record> {
        self.record.as_ref().ok_or_else(|| RebuildReason::NoCursor.refusal())
    }

    /// Publishes the diff of its next step.
    pub fn publish(&mut self, diff: OutgoingDiff) -> Result<()> {
        let changes = diff.count();
        self.due.pop_front();
        let last = self.record()?;
        match self.folder.append(last, diff) {
            Ok(record) => {
                self.diffs += u64::from(record.sequence > last.sequence);
                self.changes += changes;
                self.record = Some(record);
            }
            // Later edits may have raised the versions again, and then one diff can lead past the fall.
            Err(error) if error.kind() == ErrorKind::Replace && !self.due.is_empty() => {
                self.due = self.due.split_off(self.due.len() - 1);
            }
            Err(error) => return Err(error),
        }
        Ok(())
    }

    /// Does some work, and stops for good if that fails.
    pub fn attempt(&mut self, work: impl FnOnce(&mut Self) -> Result<()>) {
        if let Err(error) = work(self) {
            self.fail(error);
        }
    }

    pub fn fail(&mut self, error: Error) {
        self.due.clear();
        self.mend = None;
        self.failure = Some(error);
    }

    /// Refreshes `latest.osm.pbf`, and lets old files expire.
    pub fn finish(self) -> Result<Published> {
        // After any other failure the folder may have committed more than this record knows.
        if let Some(error) = self.failure.as_ref().filter(|error| error.kind() != ErrorKind::Replace) {
            return Err(error.clone());
        }
        let record = self.record()?;
        let latest_sequence = self.folder.refresh_latest(record, self.options.refresh)?;
        self.folder.tidy(record, latest_sequence)?;
        self.failure.clone().map_or(Ok(()), Err)?;
        Ok(Published {
            name: self.folder.target.name.clone(),
            folder: self.folder.target.folder.clone(),
            sequence: record.sequence,
            timestamp: record.timestamp,
            revision: record.cursor.revision(),
            latest_sequence,
            base: matches!(self.rebuilt, Some(RebuildReason::NoCursor | RebuildReason::Requested)),
            rebuilt: self.rebuilt,
            diffs: self.diffs,
            changes: self.changes,
            waiting: self.waiting,
        })
    }
}

fn ids_of(lists: Lists<'_>) -> Result<IdSet> {
    let mut ids = IdSet::default();
    for list in lists {
        ids.extend(list?.iter().map(|object| object.id()));
    }
    Ok(ids)
}
