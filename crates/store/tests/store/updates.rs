//! What an update does to a store and to its ledger.

use osmtide_model::{ErrorKind, Object, Sequence};
use osmtide_replication::ledger::Event;
use osmtide_replication::{Clock, Status, Stream, SystemClock};
use osmtide_store::{Action, Revision};
use osmtide_testkit::stream::diff_path;
use osmtide_testkit::{Quirks, Scene, World};

use crate::replicas::{ledger, ledgered_diffs, replica};
use crate::scenes::{STORE, assert_at, assert_view_at, imported, open};
use crate::updating::{quick_requests, updating};

fn status(scene: &Scene) -> Status {
    let stream = Stream::open(&scene.server.url(), &quick_requests()).unwrap();
    let mut status = Status::new(replica(scene, STORE).claim().unwrap(), SystemClock.now());
    status.compare(&scene.path(STORE), &stream).unwrap();
    status
}

#[test]
fn each_diff_of_a_batch_is_a_revision_and_an_entry() {
    let scene = imported(Scene::of(World::new(2, 600, Quirks::ALL), 5));
    assert_eq!(status(&scene).behind, Some(5));
    assert_eq!(updating(&scene, STORE).run().succeeds().diffs, 5);
    assert_at(&scene, 105);
    (0..=5).for_each(|at| assert_view_at(&scene, &open(&scene).view(Revision(at.into())).unwrap(), 100 + at));
    let status = status(&scene);
    assert_eq!(status.claim.sequence, Some(Sequence(105)));
    assert_eq!(status.behind, Some(0));

    let entries = ledger(&scene, STORE);
    assert!(matches!(&entries[0].event, Event::Base(base) if base.source.file == "town.osm.pbf"), "{entries:?}");
    assert_eq!(entries.len(), 6);
    let sequences = ledgered_diffs(&scene, STORE).into_iter().map(|diff| diff.sequence.0);
    assert_eq!(Vec::from_iter(sequences), [101, 102, 103, 104, 105]);
    assert_eq!(scene.files(), ["stream", "town.osm.pbf", "town.tide", "town.tide.lock"]);
}

#[test]
fn a_dry_run_and_a_run_with_nothing_to_apply_change_no_byte() {
    let scene = imported(Scene::new(2));
    let before = scene.read(STORE);
    updating(&scene, STORE).retain("1s").plan().succeeds();
    updating(&scene, STORE).until(100).run().succeeds();
    assert!(scene.read(STORE) == before);
}

#[test]
fn a_bad_diff_stops_the_store_after_the_good_ones() {
    let scene = imported(Scene::new(4));
    scene.stream.write(&diff_path(103), "<html>");
    updating(&scene, STORE).without_retries().run().fails(ErrorKind::Unreadable).says("103");
    assert_at(&scene, 102);
    assert!(scene.path("town.tide.quarantine").is_dir());
}

#[test]
fn strict_commits_what_came_before_a_jump_and_nothing_of_it() {
    let mut scene = imported(Scene::new(2));
    let mut node = scene.snapshot(102).objects().next().unwrap().clone();
    node.meta.version += 2;
    scene.publish_records(&[node]);
    updating(&scene, STORE).strict().retain("forever").run().fails(ErrorKind::VersionJump).says("version jump");
    assert_at(&scene, 102);
    assert_eq!(open(&scene).retention().unwrap().to_string(), "forever");
    updating(&scene, STORE).run().succeeds();
    assert_at(&scene, 103);
}

#[test]
fn a_delete_keeps_its_record_and_counts_what_it_leaves_dangling() {
    let mut scene = imported(Scene::new(0));
    let view = open(&scene).latest().unwrap();
    let is_used = |object: &&Object| !view.parents(object.object_id()).unwrap().is_empty();
    let mut record = scene.snapshot(100).objects().find(is_used).unwrap().clone();
    record.meta.visible = false;
    record.meta.version = 2;
    record.user = "remover".to_owned();
    scene.world.edit(0);
    scene.publish_records(std::slice::from_ref(&record));
    updating(&scene, STORE).run().succeeds();

    let diff = ledgered_diffs(&scene, STORE).pop().unwrap();
    let parents = view.parents(record.object_id()).unwrap();
    assert_eq!(diff.tally.dangling_references, Some(parents.len() as u64));
    let changes = open(&scene).changes(Revision(0), Revision(1)).unwrap();
    assert_eq!(changes[0].action, Action::Delete);
    assert_eq!(changes[0].delete_record, Some(record));
    assert!(changes.len() > 1 && changes[1..].iter().all(|change| change.action == Action::Indirect));
}
