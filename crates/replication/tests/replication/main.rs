//! A PBF replica and its stream, tested through the library. The topics are modules of one test binary, so that it
//! links once.

mod batching;
mod faults;
mod ledger;
mod overlap;
mod position;
mod real_streams;
mod replica_file;
mod run;
mod search;
mod transport;
mod update;

use std::fs::File;
use std::path::Path;
use std::time::Duration;

use osmtide_model::{Object, Progress, Timestamp};
use osmtide_replication::ledger::{AppliedDiff, Entry, Event, LedgerFile};
use osmtide_replication::{Stream, StreamOptions, Verified, verify_pbf};
use osmtide_testkit::{Called, Scene, call};

use crate::run::Run;

const REPLICA: &str = Scene::REPLICA;
const LEDGER: &str = "town.osm.pbf.ledger";

/// An update of the scene's replica.
fn update(scene: &Scene) -> Run {
    Run::of(scene.path(REPLICA))
}

/// The default options, with next to no back-off.
fn impatient() -> StreamOptions {
    let mut options = StreamOptions::default();
    options.retry_wait = Duration::from_millis(1);
    options
}

fn verify(replica: impl AsRef<Path>) -> Called<Verified> {
    call(|| verify_pbf(replica.as_ref(), &Progress::default()))
}

/// The last sequence of a stream that is stamped at or before a time, if it reaches back that far.
fn sequence_at(address: &str, time: Timestamp) -> Called<Option<u32>> {
    call(|| {
        let stream = Stream::open(address, &impatient())?;
        let found = stream.search(time, stream.head(None)?)?;
        Ok(found.at_or_before.map(|state| state.sequence.0))
    })
}

/// The replica's ledger, which must end with the file as it is.
#[track_caller]
fn ledger_entries(scene: &Scene) -> Vec<Entry> {
    let path = scene.path(REPLICA);
    let (ledger, digest) = LedgerFile::of(&path, &File::open(&path).unwrap()).unwrap();
    assert_eq!(ledger.last_commit().unwrap().new_blake3, digest);
    let mut entries = Vec::new();
    let keep = |entry| {
        entries.push(entry);
        Ok(())
    };
    ledger.read(keep).unwrap();
    entries
}

/// How many of the ledger's entries are of one kind.
#[track_caller]
fn count_in_ledger(scene: &Scene, is_of_kind: impl Fn(&Event) -> bool) -> usize {
    ledger_entries(scene).iter().filter(|entry| is_of_kind(&entry.event)).count()
}

#[track_caller]
fn ledgered_diffs(scene: &Scene) -> Vec<AppliedDiff> {
    let diff = |entry: Entry| match entry.event {
        Event::Diff(diff) => Some(diff),
        _ => None,
    };
    ledger_entries(scene).into_iter().filter_map(diff).collect()
}

/// Checks that the ledger is sound, and lists exactly these diffs.
#[track_caller]
fn assert_ledger_lists(scene: &Scene, sequences: impl IntoIterator<Item = u32>) {
    verify(scene.path(REPLICA)).succeeds();
    let listed = Vec::from_iter(ledgered_diffs(scene).iter().map(|diff| diff.sequence.0));
    assert_eq!(listed, Vec::from_iter(sequences));
}

/// The first node at the stream's head, retagged, with its version raised by `step`.
fn edited_node(scene: &Scene, step: u32) -> Object {
    let mut node = scene.snapshot(scene.head()).objects().next().unwrap().clone();
    node.meta.version += step;
    node.tags = vec![("name".to_owned(), "Edited".to_owned())];
    node
}
