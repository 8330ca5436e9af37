//! A history that a merge has started, as a replica.

use osmtide_model::{Progress, Sequence};
use osmtide_replication::{
    Ending, OpenOptions, PbfReplica, Stream, StreamOptions, StreamPoint, Update, UpdateOptions, verify_pbf,
};
use osmtide_testkit::model::History;
use osmtide_testkit::{Quirks, Scene, World, assert_same_lines, osmium_opl};

use crate::support::{Job, blocks_of};

const REPLICA: &str = "town.osh.pbf";

#[track_caller]
fn assert_updates_to(scene: &Scene, options: &UpdateOptions, history: &History) {
    let stream = Stream::open(scene.stream.folder().to_str().unwrap(), &StreamOptions::default()).unwrap();
    let mut replica = PbfReplica::open(&scene.path(REPLICA), OpenOptions::default()).unwrap();
    assert_eq!(Update::new(&mut replica, &stream, options).run().unwrap(), Ending::Reached);
    assert_eq!(scene.header(REPLICA, "sequence_number"), scene.head().to_string());
    assert_same_lines(&osmium_opl(scene.path(REPLICA)), &history.opl());
}

#[test]
fn an_update_keeps_each_version_once() {
    let mut scene = Scene::of(World::new(5, 300, Quirks::planet()), 0);
    Job::new(scene.path(""), &[Scene::REPLICA], REPLICA).writing(blocks_of(3)).merge().succeeds();
    let mut history = History::of(scene.world.objects());
    for diffs in [1, 5, 2] {
        (0..diffs).for_each(|_| history.apply(&scene.publish(40)));
        assert_updates_to(&scene, &UpdateOptions::default(), &history);
    }
    let mut replay = UpdateOptions::default();
    replay.from = Some(StreamPoint::Sequence(Sequence(Scene::BASE)));
    assert_updates_to(&scene, &replay, &history);
    verify_pbf(&scene.path(REPLICA), &Progress::default()).unwrap();
}
