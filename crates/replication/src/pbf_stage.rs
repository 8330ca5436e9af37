//! Writing the next version of a PBF beside its target, where no reader sees it yet.

use std::io::{BufWriter, Write};
use std::path::Path;
use std::sync::Arc;

use osmtide_formats::{
    Content, Digest, Disk, Draft, Encoding, Format, HashingWriter, Header, OrderCheck, PbfFile, Reader, RealDisk,
    Splice, Writer,
};
use osmtide_model::merge::Keep;
use osmtide_model::{ChangeSet, Error, Result, Tally};

use crate::FetchedDiff;

/// Each batch costs a copy of the file, so a large file gets large batches: this share of its size, within bounds.
const BATCH_SHARE: u64 = 32;
const BATCH_MEMORY: (u64, u64) = (64 << 20, 2 << 30);
/// Whole multiples of this keep the hash on its fastest path.
const WRITE_BUFFER: usize = 512 << 10;

/// A whole, sorted PBF that is not yet in its place.
#[derive(Debug)]
pub(crate) struct StagedPbf {
    pub draft: Draft,
    pub digest: Digest,
    pub data: PbfFile,
}

impl StagedPbf {
    /// Splices `source` into a draft of `target`, which messages call `name`. Also gives what each diff did.
    pub fn splice(
        source: &PbfFile,
        splice: Splice<'_>,
        disk: Arc<dyn Disk>,
        target: &Path,
        name: &Path,
    ) -> Result<(Self, Vec<Tally>)> {
        let mut draft = Draft::create(disk, target)?;
        let mut out = BufWriter::with_capacity(WRITE_BUFFER, HashingWriter::new(&mut draft));
        let spliced = source.splice(splice, &mut out)?;
        out.flush()?;
        let digest = out.get_ref().digest();
        drop(out);
        let data = PbfFile::new(draft.file().try_clone()?, name)?;
        Ok((Self { draft, digest, data }, spliced.tallies))
    }
}

/// The records of a batch for this file. A history also needs each diff's time.
pub(crate) fn changes_for(data: &PbfFile, diffs: &[FetchedDiff]) -> Arc<ChangeSet> {
    let changes = ChangeSet::new(diffs.iter().map(|published| &published.diff));
    let times = diffs.iter().map(|published| published.timestamp.or_else(|| published.diff.newest()));
    Arc::new(if data.keep() == Keep::History { changes.with_times(times.collect()) } else { changes })
}

/// The bytes of memory that a batch for this file should take.
pub(crate) fn batch_memory(data: &PbfFile) -> usize {
    let size = data.file().metadata().map_or(0, |metadata| metadata.len());
    (size / BATCH_SHARE).clamp(BATCH_MEMORY.0, BATCH_MEMORY.1) as usize
}

/// Writes a text base as a PBF without a name, in the folder of `target`, checking its order on the way.
pub(crate) fn convert(base: &Path, target: &Path) -> Result<PbfFile> {
    let reader = Reader::open_path(base)?;
    let keep = match reader.header().content {
        Content::Snapshot => Keep::Current,
        Content::History => Keep::History,
        Content::Changes => return Err(Error::input(format_args!("{} is a change file, not a base", base.display()))),
    };
    let file = Draft::create(Arc::new(RealDisk), target)?.file().try_clone()?;
    let header = Header { generator: None, ..reader.header().clone() };
    let mut writer = Writer::new(file.try_clone()?, Format::new(Encoding::Pbf), &header)?;
    let mut order = OrderCheck::new(keep);
    for list in reader {
        let list = list?;
        order.check(&list).map_err(|error| error.at(base.display()))?;
        writer.write_list(list)?;
    }
    writer.finish()?;
    PbfFile::new(file, base)
}
