//! A store's part in repairs, catch-ups and clipping, whose rules are in the replication crate.

use std::path::Path;

use osmtide_formats::{PbfFile, Pipeline};
use osmtide_model::merge::Keep;
use osmtide_model::{Bounds, ObjectId, ObjectList, ObjectRef, Progress, Result, compare};
use osmtide_replication::ledger::Event;
use osmtide_replication::{
    EachDifference, Holdings, OpenOptions, PbfReplica, Repairable, Replacement, Replica, Settings, push_replacement,
};

use crate::budget::Budget;
use crate::database::Database;
use crate::page::Pages;
use crate::view::BOUNDS_SETTING;
use crate::{Retention, Revision, Store, StoreReplica, View, WriteOptions};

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
pub fn open_to_repair(path: &Path, read_only: bool) -> Result<Box<dyn Repairable>> {
    Ok(if Store::is_store(path) {
        let mut replica = StoreReplica::open(path, WriteOptions { read_only, ..WriteOptions::default() })?;
        // Only a halted service knows what its followers still need, so a repair drops nothing from the feed.
        replica.keep_for_followers(Some(Revision(0)), Retention::Forever);
        Box::new(replica)
    } else {
        Box::new(PbfReplica::open(path, OpenOptions { rebase: true, read_only, ..OpenOptions::default() })?)
    })
}

impl Repairable for StoreReplica {
    fn compare_with(&self, snapshot: &PbfFile, progress: &Progress, each: &mut EachDifference<'_>) -> Result<()> {
        compare_view(&committed(self)?, snapshot, progress, each)
    }

    fn replace(&mut self, replacement: Replacement<'_>, entry: Event, progress: &Progress) -> Result<()> {
        stage(self, replacement, progress).inspect_err(|_| drop(self.discard()))?;
        if let Some(bounds) = replacement.snapshot.header().bounds {
            self.set_setting(BOUNDS_SETTING, Some(&Bounds::from(bounds).to_string()));
        }
        self.commit_repair(vec![entry], replacement.claim.clone())
    }
}

/// A view has its own connection, so it does not see what is staged meanwhile.
fn committed(replica: &StoreReplica) -> Result<View> {
    View::open(replica.path(), Some(replica.current().revision), Budget::default())
}

fn compare_view(view: &View, snapshot: &PbfFile, progress: &Progress, each: &mut EachDifference<'_>) -> Result<()> {
    let mut jobs = (0..snapshot.block_count()).map(|block| {
        progress.report("comparing", block as u64, snapshot.block_count() as u64);
        let file = snapshot.clone();
        move || file.read_block(block)
    });
    let mut pipeline = Pipeline::new(2);
    compare(view.scan(), std::iter::from_fn(|| pipeline.next_from(&mut jobs)), Keep::Current, each)
}

fn stage(replica: &mut StoreReplica, replacement: Replacement<'_>, progress: &Progress) -> Result<()> {
    if let Some(differences) = replacement.differences {
        return replica.stage_repair(differences);
    }
    let (view, mut objects) = (committed(replica)?, ObjectList::default());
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
