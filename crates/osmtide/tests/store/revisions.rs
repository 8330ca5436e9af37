//! Which revisions `update` gives a store: with an overlap, a faulty state, or a change of stream.

use osmtide::{ErrorKind, Revision, Store};
use osmtide_testkit::{Fault, Scene, Stream};

use crate::{assert_at, imported, open, update};

fn resolve(store: &Store, point: impl ToString) -> Result<u64, ErrorKind> {
    store.resolve(point.to_string().parse().unwrap()).map(|revision| revision.0).map_err(|error| error.kind())
}

#[test]
fn an_overlap_is_one_revision() {
    let scene = Scene::new(8);
    scene.write_replica_with(105, &format!("--output-header osmosis_replication_timestamp={}", scene.time(105)));
    let scene = imported(scene);
    update(&scene, "--wind-back 3m --batch-memory 0 --server stream").succeeds();
    assert_at(&scene, 108);
    let store = open(&scene);
    let sequences = store.revisions().unwrap().into_iter().map(|info| info.sequence.map(|sequence| sequence.0));
    assert_eq!(Vec::from_iter(sequences), [None, Some(105), Some(106), Some(107), Some(108)]);
    assert_eq!(store.changes(Revision(0), Revision(1)).unwrap(), []);
}

#[test]
fn a_state_that_cannot_be_read_in_mid_batch_is_retried_and_never_gives_a_wrong_revision() {
    let scene = imported(Scene::new(6));
    scene.server.fail("101.state.txt", 1, Fault::Status(404));
    scene.server.fail_always("103.state.txt", Fault::Html);
    let outcome = update(&scene, "").succeeds().says("sequence 103 has no time");
    assert!(!outcome.stderr.contains("sequence 101 has no time"), "{}", outcome.stderr);
    let store = open(&scene);
    let resolved = [101, 102, 103, 104].map(|sequence| resolve(&store, scene.time(sequence)));
    assert_eq!(resolved, [Ok(1), Ok(2), Err(ErrorKind::Usage), Ok(4)]);
    scene.osmtide("extract town.tide -f opl --at").arg(scene.time(103).to_string()).exits(2).says("rev:3");
}

#[test]
fn after_a_change_of_stream_sequences_are_those_of_the_new_one() {
    let mut scene = imported(Scene::new(2));
    update(&scene, "").succeeds();
    let other = Stream::new(scene.path("other"));
    other.publish(99, scene.time(102), &[]);
    let records = scene.world.edit(10);
    other.publish(100, scene.world.now(), &records);
    update(&scene, "--server other --from 99").succeeds();
    assert_eq!([99, 100, 101].map(|sequence| resolve(&open(&scene), sequence)), [Ok(2), Ok(3), Err(ErrorKind::Usage)]);
}
