//! A start from a timestamp: the margin, and the overlap that commits as one.

use std::time::Duration;

use osmtide_model::{ErrorKind, Timestamp};
use osmtide_testkit::stream::diff_path;
use osmtide_testkit::{Quirks, Scene, World, shifted};

use crate::{REPLICA, assert_ledger_lists, update};

/// Diffs 101 to 120, of which nine make the default margin of three hours.
fn slow_scene() -> Scene {
    let mut world = World::new(5, 100, Quirks::planet());
    world.step = 20 * 60;
    Scene::of(world, 20)
}

/// Gives the replica the data of a sequence, and a header with a time and a stream but no sequence.
fn stamp_only(scene: &Scene, sequence: u32, time: Timestamp) {
    let option = "--output-header osmosis_replication";
    let url = scene.server.url();
    scene.write_replica_with(sequence, &format!("{option}_timestamp={time} {option}_base_url={url}"));
}

#[test]
fn the_margin_picks_up_edits_that_arrived_after_their_time() {
    let scene = slow_scene();
    stamp_only(&scene, 112, scene.time(115));
    update(&scene).succeeds();
    scene.assert_at(120);
    assert_ledger_lists(&scene, 107..=120);
}

#[test]
fn wind_back_sets_the_margin() {
    let scene = slow_scene();
    stamp_only(&scene, 115, scene.time(115));
    update(&scene).wind_back(Duration::from_mins(50)).succeeds();
    scene.assert_at(120);
    assert_ledger_lists(&scene, 113..=120);
}

#[test]
fn the_overlap_commits_as_one_or_not_at_all() {
    let scene = slow_scene();
    stamp_only(&scene, 115, shifted(scene.time(115), 30));
    let last_of_overlap = scene.stream.read(&diff_path(116));
    scene.stream.remove(&diff_path(116));
    scene.stream.remove(&diff_path(118));
    update(&scene).batch_memory(0).refused(ErrorKind::Missing).says(116);
    scene.stream.write(&diff_path(116), last_of_overlap);
    update(&scene).batch_memory(0).fails(ErrorKind::Missing).says(118);
    scene.assert_at(117);
}

#[test]
fn the_overlap_ignores_size_and_strict() {
    let scene = slow_scene();
    stamp_only(&scene, 115, scene.time(115));
    update(&scene).size(1).strict().stops_early();
    assert!((115..=116).contains(&scene.sequence()));
    scene.assert_at(scene.sequence());
}

#[test]
fn until_cannot_end_within_the_overlap() {
    let scene = slow_scene();
    stamp_only(&scene, 115, scene.time(115));
    update(&scene).until(110).refused(ErrorKind::Usage);
}

#[test]
fn a_replica_later_than_the_head_waits() {
    let scene = slow_scene();
    stamp_only(&scene, 120, scene.time(120));
    scene.stream.write_root_state(117, scene.time(117));
    update(&scene).refused(ErrorKind::StreamBehind);
}

#[test]
fn a_stream_shorter_than_the_margin_needs_a_state_at_exactly_the_replicas_time() {
    let scene = Scene::new(5);
    stamp_only(&scene, 102, shifted(scene.time(102), 1));
    update(&scene).refused(ErrorKind::Expired);
    stamp_only(&scene, 102, scene.time(102));
    update(&scene).succeeds();
    scene.assert_at(105);
    assert_ledger_lists(&scene, 103..=105);
}

#[test]
fn a_time_older_than_the_oldest_diff_never_starts_at_the_oldest() {
    let scene = slow_scene();
    stamp_only(&scene, 103, scene.time(103));
    scene.stream.expire(100..=105);
    update(&scene).refused(ErrorKind::Expired);
    assert_eq!(scene.server.hits(&diff_path(107)), 0);
}

#[test]
fn without_any_position_it_starts_from_the_newest_object() {
    let scene = slow_scene();
    scene.write_replica_with(115, "");
    update(&scene).server(scene.server.url()).succeeds();
    scene.assert_at(120);
    assert_eq!(scene.header(REPLICA, "base_url"), scene.server.url());
    assert_eq!([104, 107].map(|sequence| scene.server.hits(&diff_path(sequence))), [0, 1]);
}

#[test]
fn from_a_time_overrides_the_header_and_searches_with_the_margin() {
    let scene = slow_scene();
    scene.write_replica_with(112, &scene.header_options(118));
    update(&scene).start_time(scene.time(112)).succeeds();
    scene.assert_at(120);
    assert_ledger_lists(&scene, 104..=120);
}

#[test]
fn diffs_that_from_replays_over_ledgered_ones_are_an_overlap() {
    let scene = Scene::new(4);
    update(&scene).until(103).succeeds();
    update(&scene).start(100).until(101).refused(ErrorKind::Usage).says("never goes back");
    update(&scene).start(100).size(0).stops_early();
    scene.assert_at(103);
}
