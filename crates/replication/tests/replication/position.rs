//! The check of the replica's position against the stream, and how far the plan reaches.

use osmtide_formats::Reader;
use osmtide_model::{ErrorKind, Sequence};
use osmtide_replication::ledger::Event;
use osmtide_replication::{Status, Stream};
use osmtide_testkit::stream::{diff_path, state_path};
use osmtide_testkit::{Quirks, Scene, Server, World, call, shifted};

use crate::{LEDGER, REPLICA, count_in_ledger, impatient, ledgered_diffs, sequence_at, update};

fn ledger_mentions(scene: &Scene, word: &str) -> bool {
    String::from_utf8(scene.read(LEDGER)).unwrap().contains(word)
}

#[test]
fn at_the_head_nothing_is_fetched_or_rewritten_and_a_quiet_stream_draws_a_warning() {
    let scene = Scene::new(0);
    let summary = update(&scene).leaves_the_replica_alone().warns("gone quiet").succeeds();
    assert_eq!(summary.diffs, 0);
    assert_eq!(scene.server.hits(".osc.gz"), 0);
}

#[test]
fn a_replica_ahead_of_the_stream_is_never_up_to_date() {
    let scene = Scene::new(5);
    scene.write_replica(105);
    scene.stream.write_root_state(103, scene.time(103));
    update(&scene).refused(ErrorKind::StreamBehind).says(103).says(105);
    scene.stream.write_root_state(103, shifted(scene.time(105), 1));
    update(&scene).refused(ErrorKind::Position).says(103).says(105);
}

#[test]
fn a_replica_ahead_of_its_stream_is_not_reported_as_current() {
    let scene = Scene::new(3);
    scene.write_replica(103);
    scene.stream.write_root_state(101, scene.time(101));
    let path = scene.path(REPLICA);
    let claim = Reader::open_path(&path).unwrap().header().into();
    let stream = Stream::open(&scene.server.url(), &impatient()).unwrap();
    let mut status = Status::new(claim, scene.time(103));
    call(|| status.compare(&path, &stream)).fails(ErrorKind::StreamBehind).says(101);
    assert_eq!(status.behind, None);
}

#[test]
fn nothing_beyond_the_root_state_is_fetched() {
    let scene = Scene::new(8);
    scene.stream.write_root_state(104, scene.time(104));
    update(&scene).succeeds();
    scene.assert_at(104);
    update(&scene).succeeds();
    update(&scene).until(106).refused(ErrorKind::StreamBehind);
    assert_eq!(sequence_at(&scene.server.url(), scene.time(107)).succeeds(), Some(104));
    for sequence in 105..=108 {
        assert_eq!(scene.server.hits(&diff_path(sequence)) + scene.server.hits(&state_path(sequence)), 0);
    }
}

#[test]
fn the_state_at_the_position_must_have_the_replicas_time() {
    for diffs in [0, 3] {
        let scene = Scene::new(diffs);
        let other = shifted(scene.time(100), -7);
        scene.stream.write_state(100, other);
        if diffs == 0 {
            scene.stream.write_root_state(100, other);
        }
        update(&scene).refused(ErrorKind::Position).says(other).says(scene.time(100)).says("--from");
        assert_eq!(scene.server.hits(".osc.gz"), 0);
    }
}

#[test]
fn without_that_state_a_next_one_close_in_time_gives_an_unverified_start() {
    let scene = Scene::new(6);
    scene.stream.expire([100]);
    update(&scene).succeeds();
    scene.assert_at(106);
    assert!(ledger_mentions(&scene, "unverified"));

    let scene = Scene::new(1);
    update(&scene).succeeds();
    assert!(!ledger_mentions(&scene, "unverified"));
}

#[test]
fn without_that_state_a_next_one_far_later_or_earlier_is_refused() {
    for shift in [86_400, -86_400] {
        let scene = Scene::new(6);
        scene.stream.expire([100]);
        for sequence in 101..=106 {
            scene.stream.publish(sequence, shifted(scene.time(sequence), shift), &[]);
        }
        update(&scene).refused(ErrorKind::Position).says("--from");
    }
}

#[test]
fn a_header_without_a_time_is_checked_by_the_newest_object() {
    let scene = Scene::new(40);
    let claim = |sequence| format!("--output-header osmosis_replication_sequence_number={sequence}");
    let run = update(&scene).server(scene.server.url());
    scene.write_replica_with(102, &claim(135));
    run.refused(ErrorKind::Position).says("--from");
    scene.write_replica_with(102, &claim(102));
    run.succeeds();
    scene.assert_at(140);
    assert!(ledger_mentions(&scene, "unverified"));
}

#[test]
fn a_mirror_with_the_same_diffs_becomes_the_replicas_stream() {
    let scene = Scene::new(5);
    update(&scene).until(102).succeeds();
    let mirror = Server::http(scene.stream.folder());
    update(&scene).until(104).server(mirror.url()).succeeds();
    assert_eq!(scene.header(REPLICA, "base_url"), mirror.url());

    scene.server.forget();
    update(&scene).succeeds();
    scene.assert_at(105);
    assert!(scene.server.requests().is_empty());
    let servers: Vec<_> = ledgered_diffs(&scene).iter().map(|diff| diff.server.as_str() == mirror.url()).collect();
    assert_eq!(servers, [false, false, true, true, true]);
}

#[test]
fn a_stream_with_the_same_states_but_other_diffs_needs_from() {
    let mut scene = Scene::new(2);
    let mut region = Scene::of(World::new(2, 300, Quirks::default()), 2);
    // The last diff in the ledger is empty in both, and so proves nothing.
    for scene in [&mut scene, &mut region] {
        scene.publish(0);
    }
    update(&scene).succeeds();
    region.publish(0);
    let run = update(&scene).server(region.server.url());
    run.refused(ErrorKind::Position).says("--from");
    run.start(103).succeeds();
    assert_eq!(scene.header(REPLICA, "sequence_number"), "104");
}

#[test]
fn a_new_url_with_no_diff_to_compare_warns_that_only_the_time_was_checked() {
    let scene = Scene::new(2);
    let mirror = Server::http(scene.stream.folder());
    update(&scene).server(mirror.url()).reaches_its_end().warns("only the time").succeeds();
    scene.assert_at(102);
}

#[test]
fn a_trailing_slash_does_not_make_another_stream() {
    let scene = Scene::new(2);
    let called = update(&scene).server(scene.server.url().trim_end_matches('/')).reaches_its_end();
    assert!(!called.warnings.contains("only the time"), "{}", called.warnings);
    scene.assert_at(102);
}

#[test]
fn from_a_sequence_overrides_the_header_and_the_check() {
    let scene = Scene::new(5);
    scene.write_replica_with(102, &scene.header_options(104));
    scene.stream.write_state(104, shifted(scene.time(104), 5));
    update(&scene).start(102).succeeds();
    scene.assert_at(105);
    assert_eq!(count_in_ledger(&scene, |event| matches!(event, Event::Start(_))), 1);
    assert_eq!(ledgered_diffs(&scene)[0].sequence, Sequence(103));
}
