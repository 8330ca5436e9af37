//! `latest.osm.pbf`: written from a view once, and from then on spliced with the stream's own diffs.

use std::fs;
use std::path::Path;
use std::sync::Arc;

use osmtide_formats::{Draft, Header, Output, PbfFile, Splice, State, Writer, read_published_diff};
use osmtide_model::{ChangeSet, Diff, Error, ErrorKind, Progress, Result, Sequence, StreamUrl, Timestamp};
use osmtide_store::View;

use super::updates::Updates;
use super::{Folder, Record};
use crate::Cadence;

/// The bytes of diffs that one splice takes on.
const SPLICE_MEMORY: usize = 256 << 20;

impl Folder<'_> {
    /// Writes the view's extract to `path`, as the data at this state.
    pub(super) fn write_extract(&self, view: &View, state: State, path: &Path) -> Result<()> {
        let header = self.header(self.target.extract.header(view), state);
        let mut writer = Writer::create(&Output::new(Some(path), Some("pbf"), true)?, &header)?;
        self.target.extract.write(view, &mut writer, &self.options.progress)?;
        writer.finish()
    }

    /// Writes the file anew from the view at the cursor.
    pub fn rewrite_latest(&self, record: &Record, view: &View) -> Result<()> {
        self.write_extract(view, record.state(), &self.latest_path())
    }

    /// Brings the file up to the stream's head if that is due, or if its header names another URL. Gives its sequence.
    pub fn refresh_latest(&self, record: &Record, cadence: Cadence) -> Result<Sequence> {
        let refresh = || {
            let (mut file, mut at) = self.open_latest(record)?;
            let url = self.stream_url();
            let is_due = at != record.state() && cadence.is_due(Some(at.timestamp), Some(record.timestamp));
            if is_due || file.header().server.as_ref().map(StreamUrl::as_str) != url.as_ref().map(StreamUrl::as_str) {
                while self.splice(&file, at.sequence, record.sequence)? < record.sequence {
                    (file, at) = self.open_latest(record)?;
                }
                return Ok(record.sequence);
            }
            Ok(at.sequence)
        };
        refresh().map_err(|error: Error| match error.kind() {
            ErrorKind::Io => error,
            _ => error.with_kind(ErrorKind::Damage).with_hint(format_args!(
                "remove {}, and the next run writes it anew; if the stream's files are damaged, give --restart",
                self.latest_path().display()
            )),
        })
    }

    fn open_latest(&self, record: &Record) -> Result<(PbfFile, State)> {
        let file = PbfFile::open(&self.latest_path())?;
        let sequence = file.header().sequence.filter(|sequence| (record.base..=record.sequence).contains(sequence));
        let state = sequence.map(|sequence| self.state(sequence)).transpose()?;
        let state = state.filter(|state| Some(state.timestamp) == file.header().timestamp);
        let unfit = || Error::input(format_args!("{} is at no state of its stream", self.latest_path().display()));
        Ok((file, state.ok_or_else(unfit)?))
    }

    /// Applies diffs after `at`, up to `head` or as many as fit in memory, and gives the sequence reached.
    fn splice(&self, file: &PbfFile, mut at: Sequence, head: Sequence) -> Result<Sequence> {
        let (mut diffs, mut memory) = (Vec::new(), 0);
        while at < head && memory < SPLICE_MEMORY {
            at = at.next();
            let diff = self.diff(at)?;
            memory += diff.memory();
            diffs.push(diff);
        }
        let header = self.header(file.header().derived(), self.state(at)?);
        let splice =
            Splice { changes: Arc::new(ChangeSet::new(&diffs)), header, trusted: true, progress: &Progress::default() };
        let mut draft = Draft::create(Arc::clone(&self.options.disk), &self.latest_path())?;
        file.splice(splice, &mut draft)?;
        draft.publish().map(|()| at)
    }

    fn diff(&self, sequence: Sequence) -> Result<Diff> {
        let path = self.updates.diff_path(sequence);
        let bytes = super::if_present(fs::read(&path), "read", &path)?.ok_or_else(|| Error::input("it is missing"));
        bytes.and_then(|bytes| Ok(read_published_diff(&bytes)?.0)).map_err(|error| error.at(path.display()))
    }

    fn state(&self, sequence: Sequence) -> Result<State> {
        let path = self.updates.state_path(sequence);
        Updates::read_state(&path)?.ok_or_else(|| Error::input("it is missing or unreadable").at(path.display()))
    }

    fn header(&self, header: Header, State { sequence, timestamp }: State) -> Header {
        Header { sequence: Some(sequence), timestamp: Some(timestamp), server: self.stream_url(), ..header }
    }

    /// The URL that was given, or else the one that the file already names.
    fn stream_url(&self) -> Option<StreamUrl> {
        let given = self.options.base_url.as_ref().map(|url| url.stream(self.target.name()));
        given.or_else(|| PbfFile::open(&self.latest_path()).ok()?.header().server.clone())
    }

    /// The time of the view's data. A store that has none is at least as new as the extract's newest object.
    pub(super) fn time_of(&self, view: &View) -> Result<Timestamp> {
        if let Some(time) = view.info().timestamp {
            return Ok(time);
        }
        let mut newest = None;
        for list in self.target.extract.lists(view)? {
            newest = list?.iter().map(|object| object.meta().timestamp).fold(newest, Option::max);
        }
        // Some readers take a time of 0 for none.
        Ok(newest.max(Timestamp::from_seconds(1)).unwrap_or(Timestamp::EPOCH))
    }
}
