//! Appending edits: those of a step, and at first those of a history.

use std::path::Path;

use osmtide_edits::table::Layout;
use osmtide_edits::{Choice, Edit, edits_of_history, edits_of_store};
use osmtide_formats::Input;
use osmtide_history::History;
use osmtide_model::{Error, ErrorKind, Progress, Result, Timestamp};
use osmtide_store::{RevisionInfo, Step, Store, View};

use crate::rows::Row;
use crate::version::{NextVersion, Outcome};

/// Cuts edits into files.
pub(crate) struct Appender<'a, 'f> {
    next: &'a mut NextVersion<'f>,
    rows: Vec<Row>,
    bytes: usize,
}

/// Where the store takes over.
pub(crate) struct Handover {
    pub view: View,
    /// The edits up to this time are the history's.
    pub history_end: Option<Timestamp>,
}

impl<'a, 'f> Appender<'a, 'f> {
    pub fn new(next: &'a mut NextVersion<'f>) -> Self {
        Self { next, rows: Vec::new(), bytes: 0 }
    }

    fn add(&mut self, edits: &[Edit]) -> Result<()> {
        for bytes in Layout::Appended.rows(edits) {
            self.bytes += bytes.len();
            self.rows.push(Row::of(bytes, &self.next.codec.columns));
            // The versions of an object are much alike, so they compress better than features do.
            if self.bytes > 2 * self.next.codec.row_bytes_per_file() {
                self.end_file()?;
            }
        }
        Ok(())
    }

    pub fn end_file(&mut self) -> Result<()> {
        let rows = std::mem::take(&mut self.rows);
        self.bytes = 0;
        self.next.add(move |codec| codec.encode(&rows).map(Outcome::Written))
    }

    pub fn add_step(&mut self, store: &Store, step: &Step<'_>, choice: &Choice) -> Result<()> {
        edits_of_store(store, step, None, choice, |edits| self.add(&edits))
    }

    /// Adds all edits of a history, and finds the revision of the store, up to `newest`, that goes on from its end.
    pub fn add_history(
        &mut self,
        file: &Path,
        store: &Store,
        newest: &View,
        choice: &Choice,
        progress: &Progress,
    ) -> Result<Handover> {
        let history = History::open(&Input::new(file, None)?, progress)?;
        let header = history.header().clone();
        let mut revisions = usable_revisions(store, newest)?;
        let has_its_position = |info: &&RevisionInfo| {
            header.sequence.is_some() && (info.sequence, info.timestamp) == (header.sequence, header.timestamp)
        };
        let exact = revisions.iter().rfind(has_its_position).map(|info| info.revision);
        let first = revisions[0].clone();
        if let (None, Some(end)) = (exact, header.timestamp) {
            require_no_gap(file, end, &first)?;
        }

        let mut contents = HistoryEnd::default();
        let lists = history.dated().inspect(|versions| {
            for (version, lifetime) in versions.iter().flat_map(|versions| versions.iter()) {
                contents.add(version.meta().timestamp, version.meta().visible && lifetime.end().is_none());
            }
        });
        edits_of_history(lists, header.history_start, choice, |edits| self.add(&edits))?;
        if let Some(revision) = exact {
            return Ok(Handover { view: store.view(revision)?, history_end: None });
        }

        let empty = || Error::input(format_args!("{} has no versions", file.display()));
        let end = header.timestamp.max(contents.newest).ok_or_else(empty)?;
        // Without a stated end, a history may be as new as the store and just have had no edits for a while.
        if let Err(gap) = require_no_gap(file, end, &first)
            && HistoryEnd::of(&store.view(first.revision)?)?.goes_beyond(contents)
        {
            return Err(gap);
        }
        revisions.retain(|info| info.timestamp.is_some_and(|time| time <= end));
        Ok(Handover { view: store.view(revisions.last().unwrap_or(&first).revision)?, history_end: Some(end) })
    }
}

/// The retained revisions up to `newest` from which on the store knows every edit. There is at least one.
pub(crate) fn usable_revisions(store: &Store, newest: &View) -> Result<Vec<RevisionInfo>> {
    let migration = store.first_complete_revision()?.0;
    let mut revisions = store.revisions()?;
    revisions.retain(|info| (migration..newest.revision().0).contains(&info.revision.0));
    revisions.push(newest.info().clone());
    Ok(revisions)
}

fn require_no_gap(file: &Path, end: Timestamp, first: &RevisionInfo) -> Result<()> {
    if first.timestamp.is_some_and(|start| start <= end) {
        return Ok(());
    }
    let start = first.timestamp.map_or_else(|| "an unknown time".to_owned(), String::from);
    let message =
        format!("{} ends at {end}, and the store's revisions start at {start}: that leaves a gap", file.display());
    Err(Error::new(ErrorKind::Position, message)
        .with_hint("update the history, or import the store from its last state with `osmtide time-filter`"))
}

/// How many objects there are at the end, and the time of the newest version.
#[derive(Clone, Copy, Default)]
struct HistoryEnd {
    objects: u64,
    newest: Option<Timestamp>,
}

impl HistoryEnd {
    fn of(view: &View) -> Result<Self> {
        let mut contents = Self::default();
        for list in view.scan() {
            list?.iter().for_each(|object| contents.add(object.meta().timestamp, true));
        }
        Ok(contents)
    }

    fn add(&mut self, time: Option<Timestamp>, lasts: bool) {
        self.objects += u64::from(lasts);
        self.newest = self.newest.max(time);
    }

    fn goes_beyond(self, history: Self) -> bool {
        self.newest > history.newest || self.objects != history.objects
    }
}
