//! Setting a replica to a fresh snapshot, as one ledgered step.

use std::fs::File;
use std::path::Path;

use osmtide_formats::{Content, Digest, Encoding, Format, PbfFile, Reader, Survey};
use osmtide_model::merge::Keep;
use osmtide_model::{ByType, Difference, Error, ErrorKind, ObjectList, Progress, Result, StreamUrl};

use crate::ledger::{Event, Provenance, Repair};
use crate::pbf_stage::convert;
use crate::{ClaimedPosition, Clip, Replica};

/// The differences are kept while they take less memory than this. Otherwise a store looks for them again.
const KEPT_MEMORY: usize = 64 << 20;

/// The choices for a repair.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct RepairOptions {
    /// Accept a snapshot that is older, that deletes most of the data, or that lies mostly outside the region.
    pub force: bool,
    /// Compare and check, but change nothing.
    pub dry_run: bool,
    /// The stream to follow from then on, whichever the snapshot names.
    pub server: Option<StreamUrl>,
    /// Whether no person asked for it, which the ledger notes.
    pub is_automatic: bool,
    /// Told how far the work has come.
    pub progress: Progress,
}

/// A snapshot that has passed all checks, and is to take the place of a replica's data.
#[derive(Clone, Copy, Debug)]
pub struct Replacement<'a> {
    /// The snapshot, which is whole and sorted.
    pub snapshot: &'a PbfFile,
    /// The position that the replica adopts.
    pub claim: &'a ClaimedPosition,
    /// The objects that differ, with deletes for those to remove, unless they were too many to keep.
    pub differences: Option<&'a ObjectList>,
}

/// Called for each difference between a replica and a snapshot.
pub type EachDifference<'a> = dyn FnMut(Difference<'_>) -> Result<()> + 'a;

/// A replica whose data can be set outright.
pub trait Repairable: Replica {
    /// Calls `each` for every object on which the committed data and a sorted snapshot disagree, in order.
    fn compare_with(&self, snapshot: &PbfFile, progress: &Progress, each: &mut EachDifference<'_>) -> Result<()>;

    /// Commits a snapshot's objects in place of its own, whatever their versions, with this entry in the ledger.
    fn replace(&mut self, replacement: Replacement<'_>, entry: Event, progress: &Progress) -> Result<()>;
}

/// Adds the object as a repair sets it, or its delete.
pub fn push_replacement(objects: &mut ObjectList, difference: Difference<'_>) {
    match difference {
        Difference::OnlyOld(old) => objects.push_delete(old),
        Difference::OnlyNew(new) | Difference::Different { new, .. } => objects.push(new),
    }
}

/// Makes the replica equal to the snapshot at `path`, whose position it adopts. Gives the ledger's entry.
///
/// It costs reading both in full. A store then writes only what differs.
pub fn repair(replica: &mut dyn Repairable, path: &Path, options: &RepairOptions) -> Result<Repair> {
    let name = replica.path().to_owned();
    let own = replica.claim();
    let progress = &options.progress;
    if replica.keep() == Keep::History {
        return Err(Error::usage(format_args!("{} is a history, which a snapshot cannot repair", name.display()))
            .with_hint("put a fresh history file in its place"));
    }
    let (snapshot, blake3) = open_snapshot(path, &name)?;
    let survey = snapshot.survey(progress)?;
    let mut stated = ClaimedPosition::from(snapshot.header());
    stated.server = options.server.clone().or(stated.server);
    let claim = adopted(stated.clone(), &own, survey);
    let mut doubts = Vec::from_iter(why_older(replica, stated, survey, progress)?);
    if let Some(clip) = replica.settings()?.region {
        doubts.extend(why_wider(&snapshot, &clip)?);
    }
    let refuse = |doubts: &[String]| match doubts.first() {
        Some(why) if !options.force => {
            let message = format!("{} is not fit to repair {}: {why}", path.display(), name.display());
            Err(Error::new(ErrorKind::Position, message).with_hint(
                "nothing was changed; get a fresh snapshot of the same region or, if this is meant, give --force",
            ))
        }
        _ => Ok(()),
    };
    refuse(&doubts)?;

    let [mut created, mut modified, mut deleted] = [ByType::default(); 3];
    let mut kept = Some(ObjectList::default());
    let mut unversioned = 0_u64;
    let mut anonymous = 0_u64;
    replica.compare_with(&snapshot, progress, &mut |difference| {
        if let Difference::Different { old, new } = difference {
            unversioned += u64::from(old.meta().version > 0 && new.meta().version == 0);
            anonymous += u64::from(old.meta().changeset > 0 && new.meta().changeset == 0);
        }
        let count = match difference {
            Difference::OnlyNew(_) => &mut created,
            Difference::Different { .. } => &mut modified,
            Difference::OnlyOld(_) => &mut deleted,
        };
        *count.get_mut(difference.id().kind) += 1;
        kept.take_if(|kept| kept.memory() > KEPT_MEMORY);
        kept.iter_mut().for_each(|kept| push_replacement(kept, difference));
        Ok(())
    })?;
    let lost = deleted.total();
    let before = survey.objects + deleted.total() - created.total();
    if lost * 2 > before {
        doubts.push(format!("it would delete most of the data, {lost} of {before} objects"));
    }
    if unversioned > 0 {
        doubts.push(format!("it has no versions, so {unversioned} objects would lose theirs"));
    }
    refuse(&doubts)?;
    if anonymous > 0 {
        tracing::warn!("{} has less metadata: {anonymous} objects lose their changeset and user", path.display());
    }

    let source = Provenance::new(path, blake3, claim.clone());
    let forced = !doubts.is_empty();
    let entry = Repair { source, forced, automatic: options.is_automatic, created, modified, deleted };
    if !options.dry_run {
        let replacement = Replacement { snapshot: &snapshot, claim: &claim, differences: kept.as_ref() };
        replica.replace(replacement, Event::Repair(entry.clone()), progress)?;
    }
    Ok(entry)
}

/// The snapshot as a PBF, and the hash of its file. A text file is converted in the replica's folder.
fn open_snapshot(path: &Path, replica: &Path) -> Result<(PbfFile, Digest)> {
    let name = path.display();
    if path.as_os_str() == "-" || path.metadata().is_ok_and(|file| !file.is_file()) {
        return Err(Error::usage(format_args!("{name} is not a file, and the ledger needs the hash of one")));
    }
    let file = File::open(path).map_err(|error| Error::io("open", path, error))?;
    let digest = Digest::of_file(&file).map_err(|error| Error::io("read", path, error))?;
    let refuse = |what, hint| Err(Error::input(format_args!("{name} is {what}, not a snapshot")).with_hint(hint));
    let is_pbf = Format::of_path(path).is_some_and(|format| format.encoding == Encoding::Pbf);
    let snapshot = match Reader::open_path(path)?.header().content {
        Content::History => return refuse("a history", "take a snapshot of it with `osmtide time-filter`"),
        Content::Changes => return refuse("a change file", "give a whole extract or planet file"),
        Content::Snapshot if is_pbf => PbfFile::new(file, path)?,
        Content::Snapshot => convert(path, replica)?,
    };
    snapshot.refuse_locations_on_ways()?;
    Ok((snapshot, digest))
}

/// The snapshot's position. One that names no stream stays on the replica's, and the next update checks or finds it.
fn adopted(
    ClaimedPosition { server, sequence, timestamp }: ClaimedPosition,
    own: &ClaimedPosition,
    survey: Survey,
) -> ClaimedPosition {
    let timestamp = timestamp.or(survey.newest.filter(|_| sequence.is_none()));
    ClaimedPosition { server: server.or_else(|| own.server.clone()), sequence, timestamp }
}

/// Compares like with like: sequences of one stream, else the headers' times, else the newest objects.
fn why_older(
    replica: &mut dyn Replica,
    new: ClaimedPosition,
    survey: Survey,
    progress: &Progress,
) -> Result<Option<String>> {
    let own = replica.claim();
    let same_stream = own.server.is_some() && own.server == new.server;
    let times = new.timestamp.zip(own.timestamp);
    // A stream that was reset has lower numbers at later times, and times can step backwards within one.
    if let Some((sequence, own)) = new.sequence.zip(own.sequence).filter(|_| same_stream)
        && (sequence > own || times.is_none())
    {
        return Ok((sequence < own).then(|| format!("it is older, at sequence {sequence} against {own}")));
    }
    let (what, times) = match times {
        Some(times) => ("as of", Some(times)),
        None => ("with its newest object from", survey.newest.zip(replica.newest_object(progress)?)),
    };
    Ok(times.filter(|(time, own)| time < own).map(|(time, own)| format!("it is older, {what} {time} against {own}")))
}

/// A repair takes the whole snapshot, so a much wider one would undo the clipping.
fn why_wider(snapshot: &PbfFile, clip: &Clip) -> Result<Option<String>> {
    const SAMPLED_BLOCKS: usize = 256;
    let region = clip.region()?;
    let mut outside = 0_u64;
    let mut total = 0_u64;
    for block in (0..snapshot.block_count()).step_by(snapshot.block_count().div_ceil(SAMPLED_BLOCKS).max(1)) {
        for point in snapshot.read_block(block)?.iter().filter_map(|object| object.location()) {
            total += 1;
            outside += u64::from(!region.is_near(point, clip.margin));
        }
    }
    Ok((outside * 2 > total).then(|| format!("most of its nodes lie outside the replica's region, {clip}")))
}
