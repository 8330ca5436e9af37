//! Sorting files, and merging change files into one, or into a history.

use std::path::Path;
use std::sync::Arc;

use osmtide_formats::{Content, Header, Input, Reader, Writer, several_versions};
use osmtide_model::merge::{agree, winner};
use osmtide_model::{Bounds, Doubts, Error, Result};
use serde::Serialize;

use crate::copies::without_bare_copies;
use crate::files::{readers, time_of_changes};
use crate::select::{self, Reduction};
use crate::sorter::Sorter;
use crate::{OutputTarget, SortOptions};

/// The counts of a merge or a sort.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct Merged {
    /// The records in the inputs.
    pub read: u64,
    /// The records in the output.
    pub written: u64,
}

/// Merges change files, given oldest first. With `simplify`, only each object's last record is kept.
///
/// An output that is named as a history gets each version once.
pub fn merge_changes(
    inputs: &[Input],
    target: OutputTarget<'_>,
    simplify: bool,
    options: &SortOptions,
) -> Result<Merged> {
    let content = target.output.format.content.unwrap_or(Content::Changes);
    let selection = match content {
        Content::Snapshot => {
            let message = "merged changes cannot be written as a snapshot: their deletes would come back to life";
            return Err(Error::usage(message).with_hint("name the output .osc or .osh, or use `osmtide apply-changes`"));
        }
        _ if simplify => Reduction::Last,
        Content::History => Reduction::Versions,
        Content::Changes => Reduction::All,
    };
    let inputs = Vec::from_iter(inputs.iter().map(|input| input.keeping_deletes(true)));
    run(&inputs, target, selection, options, |header| match content {
        Content::History => Header { content, ..header },
        _ => Header { content, ..Header::default() },
    })
}

/// Sorts the objects of all inputs by type, id and version. With `unique`, each version is kept once.
pub fn sort(inputs: &[Input], target: OutputTarget<'_>, unique: bool, options: &SortOptions) -> Result<Merged> {
    let inputs = Vec::from_iter(inputs.iter().map(|input| input.keeping_deletes(target.output.shows_deletes())));
    run(&inputs, target, if unique { Reduction::Versions } else { Reduction::All }, options, |header| header)
}

/// Writes a snapshot in order, with each object once. It fails at one that has several versions.
///
/// Deletes are the caller's to refuse. The sort spills beside the file `near`, unless the options name a folder.
pub fn sort_snapshot(reader: Reader, mut writer: Writer, near: &Path, options: &SortOptions) -> Result<()> {
    let name = reader.name().to_owned();
    let mut sorter = Sorter::new(options, Some(near));
    for list in reader {
        sorter.push(0, Arc::new(list?))?;
    }
    let mut conflicts = Doubts::default();
    sorter.finish(|records| {
        if let [only] = records {
            return writer.write(only.object);
        }
        let objects = without_bare_copies(records.iter().map(|record| record.object));
        let Some(best) = winner(objects.iter().copied()) else { return Ok(()) };
        if objects.iter().any(|object| ![0, best.meta().version].contains(&object.meta().version)) {
            return Err(several_versions(best.id()).at(&name));
        }
        if objects.iter().any(|&object| !agree(object, best)) {
            conflicts.note(best.id());
        }
        writer.write(best)
    })?;
    conflicts.warn_in(&name, "is there twice with different content; the record with a version, or the later, is kept");
    writer.finish()
}

fn run(
    inputs: &[Input],
    target: OutputTarget<'_>,
    selection: Reduction<'_>,
    options: &SortOptions,
    propose: impl FnOnce(Header) -> Header,
) -> Result<Merged> {
    target.refuse_existing()?;
    let mut sorter = Sorter::new(options, target.file());
    let mut headers = Vec::new();
    // Each file's header, with the time of its data where it states none.
    let mut dated = Vec::<Header>::new();
    for (file, reader) in (0..).zip(readers(inputs, &options.progress)) {
        let reader = reader?;
        let header = reader.header().clone();
        let mut newest = None;
        for list in reader {
            let list = list?;
            newest = list.iter().map(|record| record.meta().timestamp).fold(newest, Ord::max);
            sorter.push(file, Arc::new(list))?;
        }
        let timestamp = match header.content {
            Content::Changes => time_of_changes(newest, dated.last().and_then(|before| before.timestamp)),
            Content::Snapshot | Content::History => header.timestamp.or(newest),
        };
        dated.push(Header { timestamp, ..header.clone() });
        headers.push(header);
    }
    let first = headers.first().ok_or_else(|| Error::usage("there is no input"))?;
    let header = Header { sorted: true, history_start: Header::joint_start(&dated), ..propose(joint_header(&headers)) };
    let diff_time = |file: &Header| file.timestamp.filter(|_| file.content == Content::Changes);
    let diff_times = Vec::from_iter(dated.iter().map(diff_time));
    let selection = match (selection, target.output.format.content.unwrap_or(header.content)) {
        (Reduction::Versions, Content::Snapshot) => Reduction::Distinct,
        (Reduction::Versions, Content::History) => Reduction::History(&diff_times),
        _ => selection,
    };
    let mut writer = target.create(header, first)?;
    let (read, written) = select::write(sorter, selection, &mut writer)?;
    writer.finish()?;
    Ok(Merged { read, written })
}

/// Only the objects of a single file stand where that file did.
fn joint_header(headers: &[Header]) -> Header {
    if let [only] = headers {
        return Header { generator: None, ..only.clone() };
    }
    let any = |content| headers.iter().any(|header| header.content == content).then_some(content);
    let bounds = headers.iter().filter_map(|header| header.bounds).map(Bounds::from).reduce(Bounds::union);
    let content = any(Content::History).or(any(Content::Changes)).unwrap_or_default();
    Header { content, bounds: bounds.map(Into::into), ..Header::default() }
}
