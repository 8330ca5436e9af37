//! A store that the first release wrote is read as it is, and migrated by its first writer.

use std::fs;
use std::path::{Path, PathBuf};

use osmtide_model::{ErrorKind, ObjectType, Progress};
use osmtide_store::{Holder, ReplicaOptions, Retention, Revision, Standing, Step, Store, StoreReplica};
use osmtide_testkit::model::Snapshot;
use osmtide_testkit::stream::diff_path;
use osmtide_testkit::{Program, assert_same_lines, osmium_opl, print};
use tempfile::TempDir;

use crate::{model, objects_of};

/// `format-1/README.md` says what the fixture is. It must never be written again.
fn fixture(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/store/format-1").join(name)
}

fn unpacked(folder: &TempDir) -> PathBuf {
    let packed = folder.path().join("town.tide.gz");
    fs::copy(fixture("town.tide.gz"), &packed).unwrap();
    Program::new("gunzip").arg(&packed).succeeds();
    packed.with_extension("")
}

/// Holds each revision up to `last` against osmium's result, and against the model of a view.
fn assert_revisions(store: &Store, last: u32) {
    let folder = TempDir::new().unwrap();
    let mut file = fixture("town.osm.pbf");
    for revision in 0..=last {
        if revision > 0 {
            let next = folder.path().join(format!("{revision}.osm.pbf"));
            let diff = fixture("stream").join(diff_path(100 + revision));
            Program::osmium("apply-changes -o").arg(&next).arg(&file).arg(diff).succeeds();
            file = next;
        }
        let view = store.view(Revision(revision.into())).unwrap();
        let objects = objects_of(&view).unwrap();
        assert_same_lines(&print::opl(&objects), &osmium_opl(&file));
        model::assert_view_equals(&view, &Snapshot::of(&objects), &mut fastrand::Rng::with_seed(1));
    }
    store.verify(&Progress::default()).unwrap();
    assert!(store.changes(Revision(0), Revision(2)).unwrap().iter().any(|change| change.delete_record.is_some()));
}

#[test]
fn reading_it_and_taking_a_hold_change_no_byte() {
    let folder = TempDir::new().unwrap();
    let path = unpacked(&folder);
    let bytes = fs::read(&path).unwrap();
    let store = Store::open(&path).unwrap();
    assert_revisions(&store, 2);
    store.hold(&Holder::of_folder("tiles", folder.path()), store.latest().unwrap().cursor());
    assert_eq!(store.holds().unwrap().len(), 1);
    drop(StoreReplica::open(&path, ReplicaOptions { read_only: true, ..ReplicaOptions::default() }).unwrap());
    assert_eq!(store.format().unwrap(), 1);
    drop(store);
    assert!(fs::read(&path).unwrap() == bytes);
}

#[test]
fn its_first_writer_migrates_it_and_every_cursor_still_stands() {
    let folder = TempDir::new().unwrap();
    let path = unpacked(&folder);
    let store = Store::open(&path).unwrap();
    let revisions = store.revisions().unwrap();
    let opened_before = store.view(Revision(1)).unwrap();

    let (steps, seen) = std::sync::mpsc::channel();
    let progress = Progress::new(move |step, done, total| steps.send((step, done == total)).unwrap());
    let options = ReplicaOptions { retention: Some(Retention::Forever), progress, ..ReplicaOptions::default() };
    let mut writer = StoreReplica::open(&path, options).unwrap();
    assert_eq!(seen.try_iter().last(), Some(("migrating", true)));
    assert_eq!(store.format().unwrap(), 2);
    assert_eq!(store.revisions().unwrap(), revisions);

    crate::update(&mut writer, &fixture("stream"), None, 103);
    assert_revisions(&store, 3);
    assert_eq!(store.standing(Some(opened_before.cursor())).unwrap(), Standing::Behind(2));
    let views = [0, 1, 2, 3].map(|revision| store.view(Revision(revision)).unwrap());
    assert_eq!(objects_of(&opened_before).unwrap(), objects_of(&views[1]).unwrap());

    let has_index = |at: usize| views[at].tagged(ObjectType::Way, "highway", None, u64::MAX).unwrap().is_some();
    assert_eq!([0, 1, 2, 3].map(has_index), [false, false, true, true]);
    let missing = Step::between(&views[1], &views[3]).unwrap().replaced_records().err().unwrap();
    assert_eq!(missing.kind(), ErrorKind::Expired);
    assert!(missing.to_string().contains("replaced records of rev:2 are missing"), "{missing}");
    assert!(Step::between(&views[2], &views[3]).unwrap().replaced_records().is_ok());
}
