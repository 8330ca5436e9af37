//! `latest.osm.pbf`: written from a view once, and from then on spliced with the stream's own diffs.

use std::path::Path;
use std::sync::Arc;

use osmtide_formats::{Draft, Header, Output, PbfFile, Reader, Splice, Staged, StreamState, Writer};
use osmtide_model::merge::Keep;
use osmtide_model::{ChangeSet, Diff, Error, ErrorKind, Progress, Result, Sequence, StreamUrl, Timestamp};
use osmtide_store::View;

use super::updates::{diff_name, state_name};
use super::{Folder, LATEST, PRIVATE, Record};
use crate::Cadence;
use crate::linger::Lists;

/// The bytes of records that one splice takes on.
const SPLICE_MEMORY: usize = 64 << 20;
/// About the bytes of an object in a PBF.
const OBJECT_SIZE: u64 = 8;

impl Folder<'_> {
    /// The objects of the record's head, from the view at its cursor.
    pub fn contents<'v>(&self, record: &Record, view: &'v View) -> Result<Lists<'v>> {
        let extract = Box::new(self.target.extract.lists(view)?);
        match &record.linger {
            Some(linger) => linger.added_to(extract, view),
            None => Ok(extract),
        }
    }

    /// Writes the record's head under `name`, from the view at its cursor, and counts its objects.
    pub(super) fn write_head(&self, record: &Record, view: &View, name: &Path) -> Result<u64> {
        let mut writer = self.writer(record, view, name)?;
        let mut count = 0;
        for list in self.contents(record, view)? {
            let list = list?;
            count += list.len() as u64;
            self.options.progress.report("writing", count, 0);
            writer.write_list(list)?;
        }
        writer.finish().map(|()| count)
    }

    fn writer(&self, record: &Record, view: &View, name: &Path) -> Result<Writer> {
        let header = self.header(self.target.extract.header(view), record.state());
        Writer::create(&Output::new(Some(&self.files.join(name)), Some("pbf"), true)?, &header)
    }

    /// Writes the file anew from the view at the cursor.
    pub fn rewrite_latest(&self, record: &Record, view: &View) -> Result<()> {
        self.write_head(record, view, LATEST.as_ref()).map(drop)
    }

    /// Starts a hidden successor of the file, for the objects of `next`, if a refresh will be due then.
    pub fn begin_latest(&self, next: &Record, view: &View) -> Result<Option<Writer>> {
        let time = self.open_latest(next).ok().map(|(_, state)| state.timestamp);
        let is_due = time.is_some() && self.options.refresh.is_due(time, Some(next.timestamp));
        is_due.then(|| self.writer(next, view, &successor().hidden)).transpose()
    }

    /// Puts that successor in the file's place, once its sequence is published.
    pub fn finish_latest(&self, writer: Writer) -> Result<()> {
        writer.finish()?;
        self.files.reveal(&successor())
    }

    /// Whether the file has the objects of the record's head.
    pub fn is_latest_at(&self, record: &Record) -> bool {
        self.open_latest(record).is_ok_and(|(_, state)| state == record.state())
    }

    /// The file's objects.
    pub fn read_latest(&self) -> Result<Lists<'_>> {
        let reader = Reader::open_path(&self.latest_path()).map_err(|error| self.explain(error))?;
        Ok(Box::new(reader.checking_order(Keep::Current).map(|list| list.map_err(|error| self.explain(error)))))
    }

    /// About the number of objects in the extract.
    pub fn size(&self) -> u64 {
        self.latest_path().metadata().map_or(0, |file| file.len() / OBJECT_SIZE)
    }

    /// Brings the file up to the stream's head if that is due, or if its header names another URL. Gives its sequence.
    pub fn refresh_latest(&self, record: &Record, cadence: Cadence) -> Result<Sequence> {
        let refresh = || {
            let (file, at) = self.open_latest(record)?;
            let url = self.stream_url();
            let is_due = at != record.state() && cadence.is_due(Some(at.timestamp), Some(record.timestamp));
            if is_due || file.header().server.as_ref().map(StreamUrl::as_str) != url.as_ref().map(StreamUrl::as_str) {
                return self.splice(file, at.sequence, record.state()).map(|()| record.sequence);
            }
            Ok(at.sequence)
        };
        refresh().map_err(|error| self.explain(error))
    }

    fn explain(&self, error: Error) -> Error {
        if error.kind() == ErrorKind::Io {
            return error;
        }
        error.with_kind(ErrorKind::Damage).with_hint(format_args!(
            "remove {}, and the next run writes it anew; if the stream's files are damaged, give --restart",
            self.latest_path().display()
        ))
    }

    fn open_latest(&self, record: &Record) -> Result<(PbfFile, StreamState)> {
        let file = PbfFile::open(&self.latest_path())?;
        let sequence = file.header().sequence.filter(|sequence| (record.base..=record.sequence).contains(sequence));
        let state = sequence.map(|sequence| self.state(sequence)).transpose()?;
        let state = state.filter(|state| Some(state.timestamp) == file.header().timestamp);
        let unfit = || Error::input(format_args!("{} is at no state of its stream", self.latest_path().display()));
        Ok((file, state.ok_or_else(unfit)?))
    }

    /// Applies the diffs after `at`, as many records at a time as fit in memory. Only the last copy gets the name.
    ///
    /// A diff has each object once, so it can be cut anywhere.
    fn splice(&self, mut file: PbfFile, mut at: Sequence, head: StreamState) -> Result<()> {
        let header = self.header(file.header().derived(), head);
        let apply = |file: &PbfFile, diffs: Vec<Diff>| -> Result<Draft> {
            let changes = Arc::new(ChangeSet::new(&diffs));
            let mut draft = self.files.draft(LATEST)?;
            let splice = Splice { changes, header: header.clone(), trusted: true, progress: &Progress::default() };
            file.splice(splice, &mut draft)?;
            Ok(draft)
        };
        let mut diffs = Vec::new();
        let mut memory = 0;
        while at < head.sequence {
            at = at.next();
            let mut lists = Vec::new();
            for list in self.diff(at)? {
                let list = list?;
                memory += list.memory();
                lists.push(list);
                if memory >= SPLICE_MEMORY {
                    diffs.push(Diff::from_iter(lists.drain(..)));
                    // The open file outlasts its draft.
                    file = PbfFile::open(apply(&file, std::mem::take(&mut diffs))?.path())?;
                    memory = 0;
                }
            }
            diffs.push(Diff::from_iter(lists));
        }
        apply(&file, diffs)?.publish()
    }

    fn diff(&self, sequence: Sequence) -> Result<Reader> {
        let path = self.files.join(diff_name(sequence));
        if !path.exists() {
            return Err(Error::input("it is missing").at(path.display()));
        }
        Reader::open_path(&path)
    }

    fn state(&self, sequence: Sequence) -> Result<StreamState> {
        let name = state_name(sequence);
        let missing = || Error::input("it is missing or unreadable").at(self.files.join(&name).display());
        self.updates().read_state(&name)?.ok_or_else(missing)
    }

    fn header(&self, header: Header, StreamState { sequence, timestamp }: StreamState) -> Header {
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

fn successor() -> Staged {
    Staged { hidden: Path::new(PRIVATE).join(LATEST), public: LATEST.into() }
}
