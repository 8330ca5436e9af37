//! What the feed keeps of a diff, which views it compares, and how the engine cuts it into steps.

use std::fs;

use osmtide_model::{ErrorKind, ObjectId};
use osmtide_store::{Holder, Revision, Step, Store, SyncOptions};

use crate::town::{Diary, Town, deleted, node, roads};

#[test]
fn every_record_of_a_diff_is_a_state_a_delete_record_or_a_replaced_one() {
    let mut town = Town::new(&[node(1, 1, &[]), node(2, 5, &[]), node(3, 1, &[])]);
    let replaced = [
        node(1, 2, &[("name", "Vandalised")]),
        node(2, 4, &[]),
        node(3, 2, &[]),
        node(4, 1, &[]),
        deleted(node(4, 2, &[])),
        deleted(node(5, 7, &[])),
    ];
    town.apply(&[&[node(1, 3, &[("name", "Mended")]), deleted(node(3, 3, &[]))], &replaced[..]].concat());

    let store = town.store();
    let old = store.view(Revision(1)).unwrap();
    let new = store.latest().unwrap();
    let step = Step::between(&old, &new).unwrap();
    let lists = Vec::from_iter(step.replaced_records().unwrap().map(Result::unwrap));
    let found = lists.iter().flat_map(|list| list.iter()).map(|record| (record.id(), *record.meta()));
    assert_eq!(Vec::from_iter(found), replaced.map(|record| (record.object_id(), record.meta)));
    assert_eq!(lists[0].get(0).tag("name"), Some("Vandalised"));

    let changes = step.changes().unwrap();
    assert_eq!(Vec::from_iter(changes.iter().map(|change| change.id)), [ObjectId::node(1), ObjectId::node(3)]);
    assert_eq!(changes[1].delete_record.as_ref().map(|record| record.meta.version), Some(3));
}

#[test]
fn a_view_of_a_backup_is_compared_only_while_the_two_have_not_diverged() {
    let mut town = Town::new(&[node(1, 1, &[])]);
    let backup = town.folder.path().join("backup.tide");
    fs::copy(town.path(), &backup).unwrap();
    town.apply(&[node(1, 2, &[])]);
    let diverged = town.folder.path().join("diverged.tide");
    fs::rename(town.path(), &diverged).unwrap();
    fs::copy(&backup, town.path()).unwrap();
    town.head -= 1;
    town.apply(&[node(2, 1, &[])]);
    town.apply(&[node(3, 1, &[])]);

    let newest = |path| Store::open(path).unwrap().latest().unwrap();
    let view = newest(town.path());
    assert_eq!(view.changes_since(&newest(backup)).unwrap().len(), 2);
    assert_eq!(view.changes_since(&newest(diverged)).unwrap_err().kind(), ErrorKind::Position);
}

#[test]
fn the_engine_bounds_a_step_by_its_changes_and_never_cuts_a_revision() {
    let mut town = Town::new(&[]);
    let mut diary = Diary::default();
    let holder = Holder::of_folder("diary", town.folder.path());
    town.store().follow(&holder, &mut diary, &SyncOptions::default()).unwrap();
    for numbers in [0..5, 5..10, 10..15, 15..115, 115..116, 116..117] {
        town.publish(&roads(numbers));
    }
    town.update_with(&mut town.writer());

    // With this little memory a step has at most 128 changes, and a road is 9.
    let synced = town.store().with_memory(0).follow(&holder, &mut diary, &SyncOptions::default()).unwrap();
    assert_eq!(diary.reached, [3, 4, 5, 7]);
    assert_eq!(synced.changes, 117 * 9);
}
