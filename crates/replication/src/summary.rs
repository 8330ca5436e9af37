//! What an update has committed.

use std::collections::BTreeSet;

use osmtide_model::{Position, Result, Sequence, StreamUrl, Tally};
use serde::Serialize;

use crate::clip::still_incomplete;
use crate::ledger::AppliedDiff;
use crate::{Holdings, NodesOutside};

/// What an update has committed.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Summary {
    /// The replica's position, once the stream has confirmed it.
    pub position: Option<Position>,
    /// The head of that position's stream.
    pub head: Option<Sequence>,
    /// The diffs applied, by stream. Only a catch-up has more than one.
    pub stretches: Vec<Stretch>,
    /// The number of diffs applied.
    pub diffs: u64,
    /// What they did.
    pub tally: Tally,
    /// What keeping to a region did, if the replica has one.
    pub clipped: Option<ClipSummary>,
    /// If it has none, how the nodes that were fetched lie to the box in its header.
    pub nodes_outside: NodesOutside,
}

/// Consecutive diffs of one stream.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Stretch {
    /// The stream.
    pub server: StreamUrl,
    /// The first diff.
    pub first_sequence: Sequence,
    /// The last diff.
    pub last_sequence: Sequence,
}

/// What keeping to a region did to the diffs of one update.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct ClipSummary {
    /// The records that were left out.
    pub outside: u64,
    /// The objects that were removed because they left the region.
    pub left_region: u64,
    /// The ways that the diffs left without all of their nodes, and that still lack some at the end.
    pub incomplete_ways: BTreeSet<i64>,
}

impl Summary {
    pub(crate) fn note(&mut self, applied: &[AppliedDiff], position: Position, head: Sequence) {
        self.position = Some(position);
        self.head = Some(head);
        for AppliedDiff { server, sequence, tally, clipped, .. } in applied {
            match self.stretches.last_mut().filter(|stretch| stretch.server == *server) {
                Some(stretch) => stretch.last_sequence = *sequence,
                None => self.stretches.push(Stretch {
                    server: server.clone(),
                    first_sequence: *sequence,
                    last_sequence: *sequence,
                }),
            }
            self.diffs += 1;
            self.tally += *tally;
            if let (Some(sum), Some(clipped)) = (&mut self.clipped, clipped) {
                sum.outside += clipped.outside;
                sum.left_region += clipped.left_region;
                sum.incomplete_ways.extend(&clipped.incomplete_way_ids);
            }
        }
    }

    /// Forgets the incomplete ways that a later diff completed or removed.
    pub(crate) fn recheck(&mut self, holdings: Option<&dyn Holdings>) -> Result<()> {
        if let (Some(sum), Some(holdings), 2..) = (&mut self.clipped, holdings, self.diffs) {
            sum.incomplete_ways = still_incomplete(holdings, &sum.incomplete_ways)?;
        }
        Ok(())
    }
}
