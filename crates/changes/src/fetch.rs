//! A stretch of a stream as one change file. The update loop fetches it, so all its checks apply.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use osmtide_formats::{Content, Header, Input, Reader};
use osmtide_model::merge::Keep;
use osmtide_model::{ErrorKind, Position, Progress, Result, Sequence, Tally, Timestamp};
use osmtide_replication::ledger::{Entry, Event};
use osmtide_replication::{Batch, ClaimedPosition, Replica, Stream, Update, UpdateOptions, plan};
use serde::Serialize;

use crate::select::{self, Reduction};
use crate::sorter::Sorter;
use crate::{OutputTarget, SortOptions};

/// Diffs pass to the sorter, which has a budget of its own, in batches of this much memory.
const BATCH_MEMORY: usize = 16 << 20;

/// The data for which changes are fetched.
#[derive(Default)]
pub struct Fetch {
    data: Option<Input>,
    name: PathBuf,
    claim: ClaimedPosition,
    sorter: Option<Sorter>,
    diffs: u32,
}

/// What was fetched.
#[derive(Clone, Debug, Serialize)]
pub struct Fetched {
    /// Where the change file leaves the data.
    #[serde(flatten)]
    pub position: Position,
    /// The stream's head.
    pub head_sequence: Sequence,
    /// The diffs that remain.
    pub behind: u32,
    /// The number of diffs.
    pub diffs: u64,
    /// The records in the change file.
    pub written: u64,
}

impl Fetch {
    /// For the data in a file. Its header says where it stands or, if that is ignored or silent, its newest object.
    pub fn after(data: Input, ignore_header: bool) -> Result<Self> {
        let claim = if ignore_header { ClaimedPosition::default() } else { Reader::open(&data)?.header().into() };
        Ok(Self { name: data.name().into(), data: Some(data), claim, ..Self::default() })
    }

    /// Where the data says that it stands.
    pub fn position(&self) -> &ClaimedPosition {
        &self.claim
    }

    /// The sequence before the first diff that would be fetched.
    pub fn start(mut self, stream: &Stream, options: &UpdateOptions) -> Result<Sequence> {
        Ok(plan(&mut self, stream, options)?.start.sequence)
    }

    /// Fetches the diffs and writes them as one file, with each object's last record only if `simplify` is set.
    /// After any fault nothing is written: a script that sees an error would not apply the file.
    pub fn run(
        mut self,
        stream: &Stream,
        options: &UpdateOptions,
        target: OutputTarget<'_>,
        simplify: bool,
        sort: &SortOptions,
    ) -> Result<Fetched> {
        let header = Header { content: Content::Changes, sorted: true, ..Header::default() };
        let mut writer = target.create(header, &Header::default())?;
        self.sorter = Some(Sorter::new(sort, target.file()));
        let mut update = Update::new(&mut self, stream, options);
        let ending = update.run();
        let summary = update.summary().clone();
        let reached = summary.position.zip(summary.head);
        let at_head = reached.as_ref().is_some_and(|(position, head)| position.sequence == *head);
        match ending {
            // An end beyond the head is only a limit that was not needed.
            Err(error) if error.kind() != ErrorKind::StreamBehind || !at_head => return Err(error),
            _ => {}
        }
        let ((position, head), sorter) = reached.zip(self.sorter).expect("a run that ends well has a position");
        let selection = match target.output.format.content {
            _ if simplify => Reduction::Last,
            Some(Content::History) => Reduction::Versions,
            _ => Reduction::Applicable,
        };
        let (_, written) = select::write(sorter, selection, &mut writer)?;
        writer.finish()?;
        let behind = head.0 - position.sequence.0;
        Ok(Fetched { position, head_sequence: head, behind, diffs: summary.diffs, written })
    }
}

/// Staging is final here. The loop discards staged diffs only when it fails, and then the file is not written.
impl Replica for Fetch {
    fn path(&self) -> &Path {
        if self.data.is_some() { &self.name } else { Path::new("the start") }
    }

    fn claim(&self) -> ClaimedPosition {
        self.claim.clone()
    }

    fn keep(&self) -> Keep {
        Keep::Current
    }

    fn batch_memory(&self) -> usize {
        BATCH_MEMORY
    }

    fn newest_object(&mut self, progress: &Progress) -> Result<Option<Timestamp>> {
        let Some(data) = &self.data else { return Ok(None) };
        Reader::open(data)?.with_progress(progress).try_fold(None, |newest, list| {
            Ok(list?.iter().map(|object| object.meta().timestamp).fold(newest, Ord::max))
        })
    }

    fn recent_entries(&self) -> Box<dyn Iterator<Item = Result<Entry>> + '_> {
        Box::new(std::iter::empty())
    }

    fn stage(&mut self, batch: Batch<'_>, _: &Progress) -> Result<Vec<Tally>> {
        let sorter = self.sorter.as_mut().expect("only a run stages");
        for published in batch.diffs {
            published.diff.lists().iter().try_for_each(|list| sorter.push(self.diffs, Arc::clone(list)))?;
            self.diffs += 1;
        }
        Ok(vec![Tally::default(); batch.diffs.len()])
    }

    fn discard(&mut self) -> Result<()> {
        Ok(())
    }

    fn commit(&mut self, _: Vec<Event>, position: &Position) -> Result<()> {
        self.claim = position.clone().into();
        Ok(())
    }
}
