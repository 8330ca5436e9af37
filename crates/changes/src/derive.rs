//! The change file that leads from one snapshot to another.

use osmtide_formats::{Content, Header, Input, PbfFile, Reader, Writer};
use osmtide_model::merge::Keep;
use osmtide_model::{
    ByType, Difference, Error, ObjectList, ObjectRef, Progress, ReplaceCheck, Result, Timestamp, compare,
};
use serde::Serialize;

use crate::OutputTarget;
use crate::files::seekable_pbf;

/// The form of the delete records. By default one has only the object's id, version and timestamp.
#[derive(Clone, Debug, Default)]
pub struct DeriveOptions {
    /// Give it the next version.
    pub increment_version: bool,
    /// Give it all that the object had.
    pub keep_details: bool,
    /// Give it this time, unless the object's own is later.
    pub timestamp: Option<Timestamp>,
    /// Told how far the work has come.
    pub progress: Progress,
}

/// The records of a derived change file.
#[derive(Clone, Copy, Debug, Default, Serialize)]
pub struct Derived {
    /// Objects that only the new file has.
    pub created: ByType,
    /// Objects that differ.
    pub modified: ByType,
    /// Objects that only the old file has.
    pub deleted: ByType,
}

type Lists = Box<dyn Iterator<Item = Result<ObjectList>>>;
/// The objects of both files, in one range of ids after the other.
type Ranges = Box<dyn Iterator<Item = Result<[Lists; 2]>>>;

/// Writes the changes that turn `old` into `new`, or fails by the Replace rule.
pub fn derive_changes(old: &Input, new: &Input, target: OutputTarget<'_>, options: &DeriveOptions) -> Result<Derived> {
    target.refuse_existing()?;
    let (header, ranges) = open(old, new, &options.progress)?;
    let mut writer = target.create(Header { content: Content::Changes, sorted: true, ..Header::default() }, &header)?;
    let mut derived = Derived::default();
    let mut replace = ReplaceCheck::default();
    let mut write = |difference: Difference<'_>| {
        let (count, written) = match difference {
            Difference::OnlyOld(old) => (&mut derived.deleted, write_delete(&mut writer, old, options)),
            Difference::OnlyNew(new) => (&mut derived.created, writer.write(new)),
            Difference::Different { old, new } if !replace.allows(new.id(), old.meta(), new.meta()) => return Ok(()),
            Difference::Different { new, .. } => (&mut derived.modified, writer.write(new)),
        };
        *count.get_mut(difference.id().kind) += 1;
        written
    };
    for range in ranges {
        let [old_lists, new_lists] = range?;
        compare(old_lists, new_lists, Keep::Current, &mut write)?;
    }
    replace.finish().map_err(|error| {
        error
            .at(format_args!("from {} to {}", old.name(), new.name()))
            .with_hint("give the older file first; to set a replica back, use `osmtide repair REPLICA --from SNAPSHOT`")
    })?;
    writer.finish()?;
    Ok(derived)
}

/// The old file's header, and the objects of both files that may differ.
fn open(old: &Input, new: &Input, progress: &Progress) -> Result<(Header, Ranges)> {
    if let (Some(old_path), Some(new_path)) = (seekable_pbf(old), seekable_pbf(new)) {
        let files = [&PbfFile::open(old_path)?, &PbfFile::open(new_path)?];
        require_snapshots([old, new], files.map(PbfFile::header))?;
        let boxed = |lists: Vec<ObjectList>| Box::new(lists.into_iter().map(Ok)) as Lists;
        let ranges = PbfFile::unshared(files, progress)?.map(move |range| Ok(range?.map(boxed)));
        return Ok((files[0].header().clone(), Box::new(ranges)));
    }
    let readers = [Reader::open(old)?.with_progress(progress), Reader::open(new)?];
    require_snapshots([old, new], readers.each_ref().map(Reader::header))?;
    let header = readers[0].header().clone();
    let all = readers.map(|reader| Box::new(reader.checking_order(Keep::Current)) as Lists);
    Ok((header, Box::new(std::iter::once(Ok(all)))))
}

fn require_snapshots(inputs: [&Input; 2], headers: [&Header; 2]) -> Result<()> {
    for (input, header) in inputs.into_iter().zip(headers) {
        let (what, hint) = match header.content {
            Content::Snapshot => continue,
            Content::History => ("a history", "take a snapshot of it with `osmtide time-filter`"),
            Content::Changes => ("a change file", "apply it to its base with `osmtide apply-changes`"),
        };
        return Err(Error::input(format_args!("{} is {what}, not a snapshot", input.name())).with_hint(hint));
    }
    Ok(())
}

fn write_delete(writer: &mut Writer, object: ObjectRef<'_>, options: &DeriveOptions) -> Result<()> {
    let mut record = ObjectList::default();
    if options.keep_details {
        record.push(object);
    } else {
        record.push_delete(object);
    }
    record.edit_metadata(|meta, _| {
        meta.visible = false;
        meta.version = meta.version.saturating_add(options.increment_version.into());
        meta.timestamp = meta.timestamp.max(options.timestamp);
    });
    writer.write(record.get(0))
}
