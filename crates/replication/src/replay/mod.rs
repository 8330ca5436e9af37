//! Rebuilding a past state of a replica from a base, its ledger and the stream.

mod script;

use std::fs::File;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use osmtide_formats::{
    Digest, Encoding, Format, Header, Output, PbfFile, RealDisk, Splice, StreamState, Writer, refuse_existing,
};
use osmtide_model::{Error, ErrorKind, Progress, Result, Sequence, StreamUrl, Tally, Timestamp};
use serde::Serialize;

use self::script::{DiffRange, of_one_source, script};
use crate::clip::Clipper;
use crate::ledger::{AppliedDiff, Entry, Event};
use crate::pbf_replica::refuse_other_content;
use crate::pbf_stage::{StagedPbf, batch_memory, changes_for, convert};
use crate::{ClaimedPosition, Downloads, FetchedDiff, Stream, StreamOptions};

/// What to replay to, and where the diffs are.
#[derive(Clone, Debug)]
pub struct ReplayOptions {
    /// The sequence to rebuild.
    pub until: Sequence,
    /// The file to write, in the format of its name.
    pub output: PathBuf,
    /// Whether it may replace a file.
    pub overwrite: bool,
    /// Addresses that have the ledger's diffs. Each stands in for the streams whose diffs it turns out to have.
    pub servers: Vec<String>,
    /// How to talk to the streams.
    pub stream: StreamOptions,
    /// Told how far the work has come.
    pub progress: Progress,
}

/// A state that was rebuilt.
#[derive(Clone, Debug, Serialize)]
pub struct Replayed {
    /// Its position.
    #[serde(flatten)]
    pub claim: ClaimedPosition,
    /// The diffs that were checked and applied.
    pub diffs: u64,
}

/// Writes the data as the replica with this ledger had it at a sequence.
///
/// `base` and each diff must have their hashes in the ledger, and each diff must do what the ledger says it did.
/// Of a store with several sources, it writes the region of the source that `base` belongs to.
pub fn replay(base: &Path, entries: &[Entry], options: &ReplayOptions) -> Result<Replayed> {
    let path = &options.output;
    let Some(format) = Format::of_path(path) else {
        return Err(Error::usage(format_args!("{} is not named like an OSM file", path.display()))
            .with_hint("name it .osm.pbf"));
    };
    if !options.overwrite {
        refuse_existing(path)?;
    }
    let file = File::open(base).map_err(|error| Error::io("open", base, error))?;
    let digest = Digest::of_file(&file).map_err(|error| Error::io("read", base, error))?;
    let has_several = entries.iter().any(|entry| entry.source.is_some());
    let entries = if has_several { &of_one_source(entries, digest) } else { entries };
    let script = script(entries, base, digest, options.until)?;
    let is_text = Format::of_path(base).is_some_and(|format| format.encoding != Encoding::Pbf);
    let data = if is_text { convert(base, path) } else { PbfFile::new(file, base) }?;
    refuse_other_content(path, &data)?;

    let places = Mirrors::new(entries, options)?;
    let streams = script.runs.iter().map(|run| places.find(run)).collect::<Result<Vec<_>>>()?;
    let mut claim = script.claim;
    if claim.timestamp.is_none() {
        claim.timestamp = match streams.last() {
            Some(stream) => stream.state(options.until)?.map(|state| state.timestamp),
            None => data.header().timestamp.filter(|_| data.header().sequence == claim.sequence),
        };
    }
    let mut work = Work {
        header: claim.in_header(data.header().derived()),
        data,
        staged: None,
        checks_effects: !has_several,
        options,
    };
    for (run, stream) in script.runs.iter().zip(&streams) {
        work.apply_run(run, stream)?;
    }
    let StagedPbf { draft, data, .. } = work.staged.take().map_or_else(|| work.splice(&[]).map(|done| done.0), Ok)?;
    if format.encoding == Encoding::Pbf {
        if !options.overwrite {
            refuse_existing(path)?;
        }
        draft.publish()?;
    } else {
        let mut writer = Writer::create(&Output::new(Some(path), None, options.overwrite)?, &work.header)?;
        (0..data.block_count()).try_for_each(|block| writer.write_list(data.read_block(block)?))?;
        writer.finish()?;
    }
    Ok(Replayed { claim, diffs: script.runs.iter().map(|run| run.diffs.len() as u64).sum() })
}

/// Where the diffs of each ledgered stream can be had.
struct Mirrors<'a> {
    given: Vec<Stream>,
    has_one_stream: bool,
    options: &'a StreamOptions,
}

impl<'a> Mirrors<'a> {
    fn new(entries: &[Entry], options: &'a ReplayOptions) -> Result<Self> {
        let servers: Vec<&StreamUrl> = entries
            .iter()
            .filter_map(|entry| if let Event::Diff(diff) = &entry.event { Some(&diff.server) } else { None })
            .collect();
        let given = options.servers.iter().map(|address| Stream::open(address, &options.stream));
        let has_one_stream = servers.iter().all(|server| *server == servers[0]);
        Ok(Self { given: given.collect::<Result<_>>()?, has_one_stream, options: &options.stream })
    }

    /// A given stream that has the run's diffs, or else the one in the ledger. Only a diff's bytes can tell.
    fn find(&self, run: &DiffRange<'_>) -> Result<Stream> {
        let has_records =
            |diff: &&&AppliedDiff| diff.tally.changes + diff.clipped.as_ref().map_or(0, |it| it.outside) > 0;
        let sample = run.diffs.iter().find(has_records).unwrap_or(&run.diffs[0]);
        for stream in &self.given {
            let is_plain = (self.has_one_stream && self.given.len() == 1) || *stream.url() == sample.server;
            if is_plain || stream.diff_hash(sample.sequence)? == Some(sample.sha256) {
                return Ok(stream.clone());
            }
        }
        Stream::open(sample.server.as_str(), self.options)
    }
}

/// The data so far. Nothing is at the output until all of it is done.
struct Work<'a> {
    data: PbfFile,
    staged: Option<StagedPbf>,
    header: Header,
    /// With several sources the ledger says what a diff did to the store, which is not what it does to its own region.
    checks_effects: bool,
    options: &'a ReplayOptions,
}

impl Work<'_> {
    fn apply_run(&mut self, run: &DiffRange<'_>, stream: &Stream) -> Result<()> {
        let (Some(first), Some(last)) = (run.diffs.first(), run.diffs.last()) else { return Ok(()) };
        let at = |sequence| StreamState { sequence, timestamp: Timestamp::EPOCH };
        // The head only tells expired diffs from missing ones. An archive of diffs need not have a root state.
        let head = match stream.head(None) {
            Err(error) if error.kind() == ErrorKind::NoStream => at(last.sequence),
            head => head?,
        };
        let start = at(Sequence(first.sequence.0.saturating_sub(1)));
        let clipper = run.region.map(Clipper::new).transpose()?;
        let mut batch = Vec::new();
        let mut memory = 0;
        let mut done = 0;
        for (published, entry) in Downloads::new(stream, start, None, last.sequence, head).zip(&run.diffs) {
            let published = published.map_err(|error| match error.kind() {
                ErrorKind::Expired => error.with_hint("name a mirror or a folder that still has them with --server"),
                _ => error,
            })?;
            check_hash(&published, entry, stream)?;
            memory += published.diff.memory();
            batch.push(FetchedDiff { timestamp: entry.timestamp, ..published });
            self.options.progress.report("fetching", (done + batch.len()) as u64, run.diffs.len() as u64);
            if memory >= batch_memory(&self.data) || entry.sequence == last.sequence {
                let cut = clipper.as_ref().map(|clipper| clipper.cut(&self.data, &batch)).transpose()?;
                let (staged, tallies) = self.splice(cut.as_ref().map_or(&batch, |(diffs, _)| diffs))?;
                tallies
                    .into_iter()
                    .zip(&run.diffs[done..])
                    .filter(|_| self.checks_effects)
                    .try_for_each(|(tally, entry)| check_effect(tally, entry))?;
                self.data = staged.data.clone();
                self.staged = Some(staged);
                done += batch.len();
                memory = 0;
                batch.clear();
            }
        }
        Ok(())
    }

    fn splice(&self, diffs: &[FetchedDiff]) -> Result<(StagedPbf, Vec<Tally>)> {
        let ReplayOptions { output, progress, .. } = self.options;
        let changes = changes_for(&self.data, diffs);
        let splice = Splice { changes, header: self.header.clone(), trusted: self.staged.is_some(), progress };
        StagedPbf::splice(&self.data, splice, Arc::new(RealDisk), output, output)
    }
}

fn check_hash(published: &FetchedDiff, entry: &AppliedDiff, stream: &Stream) -> Result<()> {
    if published.sha256 == entry.sha256 {
        return Ok(());
    }
    let sequence = entry.sequence;
    let url = stream.url();
    let found = published.sha256;
    let expected = entry.sha256;
    let message = format!("diff {sequence} of {url} is not the one in the ledger: its hash is {found}, not {expected}");
    Err(Error::new(ErrorKind::Damage, message).with_hint("name a copy of the stream as it was with --server"))
}

fn check_effect(tally: Tally, entry: &AppliedDiff) -> Result<()> {
    let effect = |tally: Tally| (tally.changes, tally.created, tally.modified, tally.deleted);
    if effect(tally) == effect(entry.tally) {
        return Ok(());
    }
    let message = format!("diff {} does not change the data as the ledger says that it did", entry.sequence);
    Err(Error::new(ErrorKind::Damage, message).with_hint("the replica was damaged by then; `osmtide repair` mends it"))
}
