//! Comparing a replica, whether a store or a PBF, with a snapshot.

use std::fmt;
use std::path::Path;

use osmtide_formats::{Content, Reader};
use osmtide_model::merge::Keep;
use osmtide_model::{Difference, Error, Meta, ObjectId, ObjectList, ObjectRef, Progress, Result, compare};
use osmtide_replication::{ClaimedPosition, find_source};
use serde::Serialize;

use crate::page::sorted;
use crate::query::same_shape;
use crate::sources::Roster;
use crate::sources::holding::HoldingReader;
use crate::{AnyReplica, View, revision};

/// How a replica's object stands to the snapshot's.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Discrepancy {
    /// The replica has an earlier version.
    Stale,
    /// Only the snapshot has it.
    Missing,
    /// Both have the same version, with other content.
    Different,
    /// Only the replica has it.
    Extra,
    /// The replica has a later version.
    Newer,
}

impl Discrepancy {
    /// Every kind, in order.
    pub const ALL: [Self; 5] = [Self::Stale, Self::Missing, Self::Different, Self::Extra, Self::Newer];
}

impl fmt::Display for Discrepancy {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(["stale", "missing", "different", "extra", "newer"][*self as usize])
    }
}

/// One object on which a replica and a snapshot disagree.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct Disagreement {
    /// The object.
    #[serde(flatten)]
    pub id: ObjectId,
    /// How they disagree.
    pub difference: Discrepancy,
    /// Its version in the replica, if that has it.
    pub replica_version: Option<u32>,
    /// Its version in the snapshot, if that has it.
    pub snapshot_version: Option<u32>,
}

impl Disagreement {
    /// Publishers differ in the order of tags and in which metadata they give, and neither is drift.
    fn of(difference: Difference<'_>) -> Option<Self> {
        let (drift, ours, theirs) = match difference {
            Difference::OnlyOld(ours) => (Discrepancy::Extra, Some(ours), None),
            Difference::OnlyNew(theirs) => (Discrepancy::Missing, None, Some(theirs)),
            Difference::Different { old, new } => {
                let drift = match (old.meta().version, new.meta().version) {
                    (ours @ 1.., theirs) if ours < theirs => Discrepancy::Stale,
                    (ours, theirs @ 1..) if ours > theirs => Discrepancy::Newer,
                    _ if agree(old, new) => return None,
                    _ => Discrepancy::Different,
                };
                (drift, Some(old), Some(new))
            }
        };
        let [replica_version, snapshot_version] = [ours, theirs].map(|object| Some(object?.meta().version));
        Some(Self { id: difference.id(), difference: drift, replica_version, snapshot_version })
    }
}

/// The user's name is left out: a rename changes it on old versions, and no diff says so.
fn agree(a: ObjectRef<'_>, b: ObjectRef<'_>) -> bool {
    let known = |meta: &Meta| [meta.timestamp.map_or(0, |time| time.seconds()), meta.changeset.into(), meta.uid.into()];
    let same_metadata = known(a.meta()).into_iter().zip(known(b.meta())).all(|(a, b)| a == b || a == 0 || b == 0);
    same_metadata && a.meta().visible == b.meta().visible && same_shape(a, b) && sorted(a.tags()) == sorted(b.tags())
}

/// A sorted file to hold a replica against. It must be a history if the replica is one, and otherwise a snapshot.
pub struct Against(Reader);

impl Against {
    /// Opens the file, and reads only its header.
    pub fn open(snapshot: &Path, progress: &Progress) -> Result<Self> {
        Ok(Self(Reader::open_path(snapshot)?.with_progress(progress)))
    }

    /// Gives `each` every object on which the two disagree, in order.
    pub fn compare(self, replica: &Path, each: impl FnMut(Disagreement) -> Result<()>) -> Result<()> {
        AnyReplica::at(replica).read_objects(|ours, content, claim| self.compare_with(ours, content, &claim, each))
    }

    /// The same for what one source holds in a view.
    pub fn compare_source(
        self,
        view: &View,
        source: &str,
        mut each: impl FnMut(Disagreement) -> Result<()>,
    ) -> Result<()> {
        let database = &view.pages.database;
        let roster = database.snapshot(|| Roster::read(database, &revision::newest(database)?))?;
        let own = roster.members[find_source(database.path(), &roster.infos(), source)?].alone();
        let mut holding = HoldingReader::new(&view.pages);
        self.compare_with(view.scan(), Content::Snapshot, &view.claim(), |found| {
            let is_anothers =
                found.difference == Discrepancy::Extra && roster.is_shared && !holding.holders(found.id)?.meets(own);
            if is_anothers { Ok(()) } else { each(found) }
        })
    }

    fn compare_with(
        self,
        ours: impl Iterator<Item = Result<ObjectList>>,
        content: Content,
        claim: &ClaimedPosition,
        mut each: impl FnMut(Disagreement) -> Result<()>,
    ) -> Result<()> {
        let theirs = self.0.header();
        let name = self.0.name();
        let (keep, what) = match content {
            Content::History => (Keep::History, "a history file"),
            _ => (Keep::Current, "a snapshot"),
        };
        if theirs.content != content {
            return Err(Error::input(format_args!("{name} is not {what}, and the replica is one")));
        }
        if let Some((ours, theirs)) = claim.timestamp.zip(theirs.timestamp).filter(|(ours, theirs)| ours != theirs) {
            tracing::warn!("the replica is at {ours} and {name} at {theirs}, so the edits in between will show");
        }
        compare(ours, self.0.checking_order(keep), keep, |found| Disagreement::of(found).map_or(Ok(()), &mut each))
    }
}
