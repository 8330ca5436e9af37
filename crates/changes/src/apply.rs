//! Applying change files to a snapshot or a history.

use std::io::{self, BufWriter, Write};
use std::sync::Arc;

use osmtide_formats::{
    Content, Draft, Encoding, Header, Input, PbfFile, Reader, RealDisk, Splice, WriteOptions, Writer,
};
use osmtide_model::merge::{self, Effect, Keep, RuleApplied};
use osmtide_model::{ChangeSet, Diff, Doubts, Error, ObjectId, ObjectList, ObjectRef, Progress, Result, Tally};

use crate::OutputTarget;
use crate::copies::Losers;
use crate::files::{readers, seekable_pbf, time_of_changes};
use crate::select::Outcome;

const WRITE_BUFFER: usize = 512 << 10;

/// The choices for [`apply_changes`].
#[derive(Clone, Debug, Default)]
pub struct ApplyOptions {
    /// The base must be a history. Text is taken as one whatever its name.
    pub with_history: bool,
    /// A record replaces the same version in the history, even with an earlier timestamp.
    pub redact: bool,
    /// Told how far the work has come.
    pub progress: Progress,
}

/// Writes `base` with the change files applied one at a time, in the order given. They are held in memory.
///
/// The output has no position, since change files do not say where they end.
pub fn apply_changes(
    base: &Input,
    changes: &[Input],
    target: OutputTarget<'_>,
    options: &ApplyOptions,
) -> Result<Tally> {
    target.refuse_existing()?;
    let format = target.output.format;
    let progress = &options.progress;
    let keeps_blocks = format.encoding == Encoding::Pbf && format.options == WriteOptions::default() && !options.redact;
    let can_splice = keeps_blocks && (target.file().is_some() || target.output.path.is_none());

    let file = seekable_pbf(base).filter(|_| can_splice).map(PbfFile::open).transpose()?;
    let base_data = match file {
        Some(file) => OpenBase::Blocks(file),
        None => OpenBase::Objects(Box::new(Reader::open(base)?)),
    };
    let keep = check(base, base_data.header(), target, options)?;
    let changes = Arc::new(read_changes(changes, base_data.header(), keep, progress)?);
    let Applied { tally, outdated } = match base_data {
        OpenBase::Blocks(file) => splice(&file, Arc::clone(&changes), target, progress)?,
        OpenBase::Objects(reader) => {
            let content = if keep == Keep::History { Content::History } else { Content::Snapshot };
            let header = Header { content, sorted: true, ..reader.header().derived() };
            let writer = target.create(header, reader.header())?;
            let applied = Applied::default();
            let merger = Merger { changes: &changes, done: 0, keep, redact: options.redact, writer, applied };
            merger.run(reader.with_progress(progress).checking_order(keep))?
        }
    };
    if let Some(jump) = tally.first_jump.filter(|_| keep == Keep::History) {
        tracing::warn!("the history has gaps ({} in all): {jump}", tally.version_jumps);
    }
    let has_no_version = |list: &ObjectList| list.iter().any(|record| record.meta().version == 0);
    outdated.warn(if changes.lists().any(has_no_version) {
        "keeps its newer version, and its change has no effect. A change without a version counts as version 0; \
         it takes effect on a base without versions, which `osmtide cat -c version -c timestamp` writes"
    } else {
        "keeps its newer version, and its change has no effect"
    });
    Ok(tally)
}

/// The base, opened as the output allows.
enum OpenBase {
    Blocks(PbfFile),
    Objects(Box<Reader>),
}

impl OpenBase {
    fn header(&self) -> &Header {
        match self {
            Self::Blocks(file) => file.header(),
            Self::Objects(reader) => reader.header(),
        }
    }
}

#[derive(Default)]
struct Applied {
    tally: Tally,
    outdated: Doubts,
}

/// What the base keeps of each object, if base, output and options agree on that.
fn check(base: &Input, header: &Header, target: OutputTarget<'_>, options: &ApplyOptions) -> Result<Keep> {
    let name = base.name();
    let output = target.output;
    if header.locations_on_ways || output.format.options.locations_on_ways {
        let name = if header.locations_on_ways { name } else { output.name() };
        return Err(Error::input(format_args!("{name} has LocationsOnWays, which changes would leave stale"))
            .with_hint("`osmtide cat` writes a copy without them"));
    }
    let wants_history = options.with_history || options.redact;
    let is_history = match header.content {
        Content::Changes => {
            return Err(Error::input(format_args!("{name} is a change file, not a base"))
                .with_hint("give the base first, or join change files with `osmtide merge-changes`"));
        }
        Content::History => true,
        Content::Snapshot => wants_history && base.format.encoding != Encoding::Pbf,
    };
    match output.format.content {
        Some(Content::Changes) => Err(Error::usage(format_args!("{} is named as a change file", output.name()))
            .with_hint("name it .osm or .osh, or join change files with `osmtide merge-changes`")),
        Some(Content::Snapshot) if is_history => Err(Error::usage(format_args!(
            "{name} is a history, and its deletes would come back to life in a snapshot"
        ))
        .with_hint("name the output .osh.pbf")),
        named if !is_history && (wants_history || named == Some(Content::History)) => {
            Err(Error::input(format_args!("{name} is a snapshot, not a history"))
                .with_hint("start a history with `osmtide merge-changes BASE CHANGE... -o OUT.osh.pbf`"))
        }
        _ => Ok(if is_history { Keep::History } else { Keep::Current }),
    }
}

fn read_changes(inputs: &[Input], base: &Header, keep: Keep, progress: &Progress) -> Result<ChangeSet> {
    let inputs = Vec::from_iter(inputs.iter().map(|input| input.keeping_deletes(true)));
    let diffs = readers(&inputs, progress).map(|reader| reader?.collect()).collect::<Result<Vec<Diff>>>()?;
    let mut changes = ChangeSet::new(&diffs);
    if keep == Keep::History {
        let times = diffs.iter().scan(base.timestamp.max(base.history_start), |time, diff| {
            *time = time_of_changes(diff.newest(), *time);
            Some(*time)
        });
        changes = changes.with_times(times.collect());
    }
    let mut doubts = Doubts::default();
    let mut losers = Losers::default();
    let mut unversioned = Doubts::default();
    // osmium takes files in any order, so a script may rely on that.
    for object in changes.objects().filter(|object| keep == Keep::Current && object.records().len() > 1) {
        let winners = object.by_diff().filter_map(|(_, diff)| merge::winner(diff.records()));
        if Outcome::of(winners).is_some_and(|outcome| outcome.low_return) {
            doubts.note(object.id());
        }
        losers.inspect(object.records());
    }
    for object in changes.objects().filter(|_| keep == Keep::History) {
        if object.records().any(|record| record.meta().version == 0) {
            unversioned.note(object.id());
        }
    }
    unversioned.warn("has a change without a version, which the history takes as older than all its versions");
    losers.warn();
    doubts.warn("is deleted in one file and returns at a lower version in a later one. Files must come oldest first");
    Ok(changes)
}

fn splice(base: &PbfFile, changes: Arc<ChangeSet>, target: OutputTarget<'_>, progress: &Progress) -> Result<Applied> {
    let header = (target.header)(base.header().derived(), base.header())?;
    let mut draft = target.file().map(|path| Draft::create(Arc::new(RealDisk), path)).transpose()?;
    let mut stdout = io::stdout();
    let sink: &mut dyn Write = if let Some(draft) = &mut draft { draft } else { &mut stdout };
    let mut out = BufWriter::with_capacity(WRITE_BUFFER, sink);
    let spliced = base.splice(Splice { changes, header, trusted: false, progress }, &mut out)?;
    out.flush()?;
    drop(out);
    target.refuse_existing()?;
    draft.map_or(Ok(()), Draft::publish)?;
    tracing::info!("rewrote {} of {} blocks", spliced.rewritten_blocks, base.block_count());
    let mut tally = Tally::default();
    spliced.tallies.into_iter().for_each(|diff| tally += diff);
    Ok(Applied { tally, outdated: spliced.outdated })
}

/// Merges changes into a base that passes by.
struct Merger<'a> {
    changes: &'a ChangeSet,
    /// The records of `changes` that are merged.
    done: usize,
    keep: Keep,
    redact: bool,
    writer: Writer,
    applied: Applied,
}

impl Merger<'_> {
    fn run(mut self, base: Reader) -> Result<Applied> {
        // The versions of a list's last object may go on in the next list, so they wait for it.
        let mut waiting = ObjectList::default();
        for list in base {
            let list = list?;
            let Some(last) = list.iter().next_back().map(ObjectRef::id) else { continue };
            let front = waiting.lower_bound(last);
            let back = list.lower_bound(last);
            self.merge(waiting.iter().take(front).chain(list.iter().take(back)).collect(), Some(last))?;
            if front > 0 {
                waiting = ObjectList::default();
            }
            list.iter().skip(back).for_each(|object| waiting.push(object));
        }
        self.merge(waiting.iter().collect(), None)?;
        self.writer.finish()?;
        Ok(self.applied)
    }

    /// Writes `base` with all changes to objects before `end`.
    fn merge(&mut self, mut base: Vec<ObjectRef<'_>>, end: Option<ObjectId>) -> Result<()> {
        let records = self.done..end.map_or(self.changes.len(), |end| self.changes.lower_bound(end));
        self.done = records.end;
        if self.redact {
            let key = |object: ObjectRef<'_>| (object.id(), object.meta().version);
            let changed = self.changes.objects_in(records.clone()).flat_map(|object| object.records());
            let redacted: std::collections::HashSet<_> = changed.map(key).collect();
            base.retain(|&object| !redacted.contains(&key(object)));
        }
        // A version that is taken out and put back is no gap.
        let mut count = |step: RuleApplied| {
            self.applied.tally.count(RuleApplied { jump: step.jump.filter(|_| !self.redact), ..step });
            if step.effect == Effect::Outdated {
                self.applied.outdated.note(step.id);
            }
        };
        let merged = merge::run(&base, self.changes.objects_in(records), self.keep, &mut count);
        merged.into_iter().try_for_each(|object| self.writer.write(object))
    }
}
