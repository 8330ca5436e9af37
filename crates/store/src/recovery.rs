//! A store's part in repairs, catch-ups and clipping, whose rules are in the replication crate.

use std::path::Path;

use osmtide_formats::{PbfFile, Pipeline, Reader};
use osmtide_model::merge::Keep;
use osmtide_model::{Bounds, ObjectId, ObjectList, ObjectRef, Progress, Result, compare};
use osmtide_replication::ledger::Event;
use osmtide_replication::{
    EachDifference, Holdings, OpenOptions, PbfReplica, RepairOptions, Repairable, Replacement, Replica, Settings,
    push_replacement,
};

use crate::database::Database;
use crate::page::Pages;
use crate::{ReplicaOptions, Retention, Revision, Store, StoreReplica, View};

/// A copy of the ledger's last entry of settings, so that a run need not search for it.
const SETTINGS: &str = "update_settings";
/// The bytes of differences that are staged at a time.
const STAGED_MEMORY: usize = 32 << 20;

pub(crate) fn settings(database: &Database) -> Result<Settings> {
    Ok(database.parsed_setting(SETTINGS, |text| serde_json::from_str(text).ok())?.unwrap_or_default())
}

pub(crate) fn save_settings(database: &Database, settings: &Settings) -> Result<()> {
    database.set_setting(SETTINGS, Some(&serde_json::to_string(settings).expect("settings are plain data")))
}

/// Opens a PBF or a store for a repair. A PBF whose bytes have changed is accepted: that is what a repair is for.
///
/// Of several sources it is the one that is named, or else the one that `snapshot` is of.
pub fn open_to_repair(
    path: &Path,
    source: Option<&str>,
    snapshot: &Path,
    options: &RepairOptions,
) -> Result<Box<dyn Repairable>> {
    let read_only = options.dry_run;
    if !Store::is_store(path) {
        let options = OpenOptions { rebase: true, read_only, ..OpenOptions::default() };
        return Ok(Box::new(PbfReplica::open(path, options)?));
    }
    let progress = options.progress.clone();
    let mut replica = StoreReplica::open(path, ReplicaOptions { read_only, progress, ..ReplicaOptions::default() })?;
    let is_ambiguous = source.is_none() && replica.roster.has_several();
    let stream =
        is_ambiguous.then(|| Reader::open_path(snapshot)).transpose()?.and_then(|it| it.header().server.clone());
    replica.choose_source(source, snapshot, stream.as_ref())?;
    // A follower of an earlier release has no hold yet, so a repair drops nothing from the feed.
    replica.keep_for_followers(Some(Revision(0)), Retention::Forever);
    Ok(Box::new(replica))
}

impl Repairable for StoreReplica {
    fn compare_with(&self, snapshot: &PbfFile, progress: &Progress, each: &mut EachDifference<'_>) -> Result<()> {
        match self.chosen {
            Some(index) => self.compare_source(index, Box::new(lists_of(snapshot, progress)), each),
            None => compare_view(&self.committed()?, snapshot, progress, each),
        }
    }

    fn replace(&mut self, replacement: Replacement<'_>, entry: Event, progress: &Progress) -> Result<()> {
        let index = self.chosen.unwrap_or(0);
        let mut roster = self.roster.clone();
        let member = &mut roster.members[index];
        member.info.claim = replacement.claim.clone();
        if let Some(bounds) = replacement.snapshot.header().bounds {
            member.bounds = Some(Bounds::from(bounds).to_string());
        }
        if roster.has_several() {
            self.stage_source(&roster, index, Box::new(lists_of(replacement.snapshot, progress)))?;
        } else {
            stage(self, replacement, progress).inspect_err(|_| drop(self.discard()))?;
            // Nothing is left of any other source, so the plain rule holds again.
            roster.is_shared = false;
        }
        let source = roster.name_in_ledger(index);
        self.commit_roster(roster, vec![(source, entry)])
    }
}

fn lists_of<'a>(snapshot: &'a PbfFile, progress: &'a Progress) -> impl Iterator<Item = Result<ObjectList>> + 'a {
    let mut jobs = (0..snapshot.block_count()).map(|block| {
        progress.report("comparing", block as u64, snapshot.block_count() as u64);
        let file = snapshot.clone();
        move || file.read_block(block)
    });
    let mut pipeline = Pipeline::new(2);
    std::iter::from_fn(move || pipeline.next_from(&mut jobs))
}

fn compare_view(view: &View, snapshot: &PbfFile, progress: &Progress, each: &mut EachDifference<'_>) -> Result<()> {
    compare(view.scan(), lists_of(snapshot, progress), Keep::Current, each)
}

fn stage(replica: &mut StoreReplica, replacement: Replacement<'_>, progress: &Progress) -> Result<()> {
    if let Some(differences) = replacement.differences {
        return replica.stage_repair(differences);
    }
    let view = replica.committed()?;
    let mut objects = ObjectList::default();
    compare_view(&view, replacement.snapshot, progress, &mut |difference| {
        push_replacement(&mut objects, difference);
        if objects.memory() > STAGED_MEMORY { replica.stage_repair(&std::mem::take(&mut objects)) } else { Ok(()) }
    })?;
    replica.stage_repair(&objects)
}

impl Holdings for Pages {
    fn each_of(&self, ids: &[ObjectId], visit: &mut dyn FnMut(ObjectRef<'_>)) -> Result<()> {
        self.each_object(ids, |_, object| object.into_iter().for_each(&mut *visit))
    }

    fn ways_with(&self, nodes: &[ObjectId]) -> Result<Vec<ObjectId>> {
        Ok(self.way_references(nodes)?.into_iter().map(|reference| reference.parent).collect())
    }
}
