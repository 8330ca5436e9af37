//! The options of an update, and what it counts.

use osmtide_model::ErrorKind;
use osmtide_replication::Ending;
use osmtide_replication::ledger::Event;
use osmtide_testkit::stream::diff_path;
use osmtide_testkit::{Scene, print, shifted};

use crate::run::Run;
use crate::{LEDGER, assert_ledger_lists, count_in_ledger, edited_node, update, verify};

/// Diff 102 takes a node three versions on.
fn scene_with_a_jump() -> Scene {
    let mut scene = Scene::new(1);
    scene.publish_records(&[edited_node(&scene, 3)]);
    scene.publish(0);
    scene
}

#[test]
fn until_takes_a_sequence_or_a_time() {
    let scene = Scene::new(6);
    update(&scene).until(102).succeeds();
    scene.assert_at(102);
    update(&scene).until_time(scene.time(103)).succeeds();
    scene.assert_at(103);
    update(&scene).until_time(shifted(scene.time(105), -1)).succeeds();
    scene.assert_at(104);
    assert_eq!(scene.server.hits(&diff_path(105)), 0);
    update(&scene).until(104).leaves_the_replica_alone().succeeds();
    update(&scene).until(103).refused(ErrorKind::Usage).says("--until");
    update(&scene).until_time(scene.time(101)).refused(ErrorKind::Usage).says("--until");
}

#[test]
fn until_beyond_the_head_is_not_yet_possible() {
    let scene = Scene::new(2);
    update(&scene).until(103).fails(ErrorKind::StreamBehind).says(103);
    scene.assert_at(scene.sequence());
}

#[test]
fn size_applies_at_least_one_diff_and_tells_whether_more_remain() {
    let scene = Scene::new(3);
    for (sequence, ending) in [(101, Ending::DiffsRemain), (102, Ending::DiffsRemain), (103, Ending::Reached)] {
        assert_eq!(update(&scene).size(1).call().succeeds().ending, ending);
        scene.assert_at(sequence);
    }
}

#[test]
fn batch_memory_bounds_a_batch() {
    let commits = |memory: Option<usize>| {
        let scene = Scene::new(6);
        update(&scene).batch_memory(memory).succeeds();
        scene.assert_at(106);
        count_in_ledger(&scene, |event| matches!(event, Event::Commit(_)))
    };
    assert_eq!(commits(Some(0)) - commits(None), 5);
}

#[test]
fn a_version_jump_is_counted_and_applied() {
    let scene = scene_with_a_jump();
    assert_eq!(update(&scene).succeeds().tally.version_jumps, 1);
    scene.assert_at(103);
}

#[test]
fn strict_stops_just_before_a_version_jump_and_names_the_object() {
    let scene = scene_with_a_jump();
    update(&scene).strict().fails(ErrorKind::VersionJump).says(102).says(edited_node(&scene, 0).object_id());
    scene.assert_at(101);
    assert_ledger_lists(&scene, [101]);
    update(&scene).succeeds();
    scene.assert_at(103);
}

#[test]
fn with_an_output_the_base_is_left_alone_and_the_output_is_a_replica() {
    let scene = Scene::new(4);
    update(&scene).until(102).output(scene.path("new.osm.pbf")).leaves_the_replica_alone().succeeds();
    scene.assert_file_at("new.osm.pbf", 102);
    assert!(!scene.path(LEDGER).exists());
    Run::of(scene.path("new.osm.pbf")).succeeds();
    verify(scene.path("new.osm.pbf")).succeeds();
    scene.assert_file_at("new.osm.pbf", 104);
}

#[test]
fn an_output_is_written_even_when_there_is_nothing_to_apply() {
    let scene = Scene::new(0);
    update(&scene).output(scene.path("new.osm.pbf")).succeeds();
    scene.assert_file_at("new.osm.pbf", 100);
}

#[test]
fn an_existing_output_is_refused_unless_overwrite_is_given() {
    let scene = Scene::new(2);
    scene.write("new.osm.pbf", "precious");
    let to_output = || update(&scene).output(scene.path("new.osm.pbf"));
    to_output().refused(ErrorKind::Usage).says("--overwrite");
    assert_eq!(scene.read("new.osm.pbf"), b"precious");
    for until in [102, 101] {
        to_output().overwrite().until(until).leaves_the_replica_alone().succeeds();
        scene.assert_file_at("new.osm.pbf", until);
        verify(scene.path("new.osm.pbf")).succeeds();
    }
}

#[test]
fn an_xml_base_needs_an_output() {
    let scene = Scene::new(3);
    let xml = print::osm_xml(scene.snapshot(100).objects());
    scene.write("base.osm", &xml);
    let run = Run::of(scene.path("base.osm")).folder(scene.stream.folder()).start(100);
    run.fails(ErrorKind::Usage).says("-o");
    run.batch_memory(0).output(scene.path("new.osm.pbf")).succeeds();
    scene.assert_file_at("new.osm.pbf", 103);
    assert_eq!(scene.read("base.osm"), xml.as_bytes());
}
