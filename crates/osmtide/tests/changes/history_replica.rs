//! `update` on a history file.

use osmtide_model::Object;
use osmtide_testkit::model::History;
use osmtide_testkit::{Quirks, Scene, World, assert_same_lines, osmium_opl};

const REPLICA: &str = "town.osh.pbf";

/// A scene whose base also starts a history, and the model of that history.
fn scene() -> (Scene, History) {
    let scene = Scene::of(World::new(5, 300, Quirks::default()), 0);
    scene.osmtide("merge-changes town.osm.pbf -f pbf_block_size=3 -o").arg(REPLICA).succeeds();
    let history = History::of(scene.world.objects());
    (scene, history)
}

#[track_caller]
fn assert_at(scene: &Scene, sequence: u32, history: &History) {
    assert_eq!(scene.header(REPLICA, "sequence_number"), sequence.to_string());
    assert_same_lines(&osmium_opl(scene.path(REPLICA)), &history.opl());
}

/// Publishes a good diff, then one with this edit of an object, and checks that only --accept-gaps goes on.
fn assert_needs_accept_gaps(edit: impl Fn(&mut Object)) {
    let (mut scene, mut history) = scene();
    history.apply(&scene.publish(20));
    let mut record = scene.world.objects().last().unwrap().clone();
    edit(&mut record);
    scene.publish_records(std::slice::from_ref(&record));

    let update = || scene.osmtide("update").arg(REPLICA);
    update().exits(4).says("diff 102").says(record.object_id()).says("--accept-gaps");
    assert_at(&scene, 101, &history);
    update().arg("--accept-gaps").succeeds().says("1 version jump");
    history.apply([&record]);
    assert_at(&scene, 102, &history);
}

#[test]
fn a_stream_that_skips_a_version_needs_accept_gaps() {
    assert_needs_accept_gaps(|record| record.meta.version += 2);
}

/// A scene in which the last object leaves the region in diff 102, returns in 103 and leaves again in 104.
fn scene_with_departures() -> Scene {
    let (mut scene, _) = scene();
    scene.publish(20);
    let mut record = scene.world.objects().last().unwrap().clone();
    for visible in [false, true, false] {
        record.meta.visible = visible;
        // The world's clock goes on only with an edit.
        let mut diff = scene.world.edit(3);
        diff.retain(|other| other.object_id() != record.object_id());
        diff.push(record.clone());
        scene.publish_records(&diff);
    }
    scene
}

#[track_caller]
fn assert_every_past_state(scene: &Scene, history: &str) {
    for sequence in Scene::BASE..=scene.head() {
        let snapshot =
            scene.osmtide("time-filter -f opl").arg(history).arg(scene.time(sequence).to_string()).succeeds();
        assert_same_lines(&snapshot.stdout, &scene.snapshot(sequence).opl());
    }
}

#[test]
fn a_delete_or_return_that_repeats_its_version_is_dated_at_its_diff_and_leaves_the_past_alone() {
    let scene = scene_with_departures();
    scene.osmtide("update").arg(REPLICA).exits(4).says("diff 102").says("--accept-gaps");
    scene.osmtide("update --accept-gaps").arg(REPLICA).succeeds().says("3 version jumps");
    assert_every_past_state(&scene, REPLICA);
    scene.osmtide("verify").arg(REPLICA).succeeds();

    let whole = osmium_opl(scene.path(REPLICA));
    let delete = format!(" dD c0 t{} i0 u ", scene.time(102));
    assert_eq!(whole.matches(&delete).count(), 1, "it has the diff's time, and blames nobody");
    for command in [
        "cat town.osh.pbf -f osh.pbf,pbf_block_size=1",
        "sort --unique town.osh.pbf town.osh.pbf",
        "merge town.osh.pbf town.osh.pbf",
        "merge-changes town.osh.pbf town.osh.pbf",
    ] {
        scene.osmtide(command).args("-O -o copy.osh.pbf").succeeds();
        assert_same_lines(&osmium_opl(scene.path("copy.osh.pbf")), &whole);
        assert_every_past_state(&scene, "copy.osh.pbf");
    }
    scene.osmtide("update --accept-gaps --from 100").arg(REPLICA).succeeds();
    assert_same_lines(&osmium_opl(scene.path(REPLICA)), &whole);
}

#[test]
fn change_files_date_such_a_delete_after_the_base() {
    let scene = scene_with_departures();
    let diffs = "stream/000/000/101.osc.gz stream/000/000/102.osc.gz";
    scene.osmtide("merge-changes town.osm.pbf -o merged.osh.pbf").args(diffs).succeeds().says("dates that at");
    scene.osmtide("apply-changes town.osh.pbf -o applied.osh.pbf").args(diffs).succeeds();
    assert_same_lines(&osmium_opl(scene.path("applied.osh.pbf")), &osmium_opl(scene.path("merged.osh.pbf")));
    for sequence in [100, 102] {
        let snapshot = scene.osmtide("time-filter merged.osh.pbf -f opl").arg(scene.time(sequence).to_string());
        assert_same_lines(&snapshot.succeeds().stdout, &scene.snapshot(sequence).opl());
    }
}

#[test]
fn a_history_that_began_with_a_snapshot_warns_of_earlier_dates() {
    let (mut scene, _) = scene();
    scene.publish(20);
    scene.osmtide("update").arg(REPLICA).succeeds();
    scene.osmtide("cat town.osm.pbf -o cat.osh.pbf").succeeds();
    let warning = format!("starts at {}", scene.time(100));
    for command in [
        "time-filter town.osh.pbf -f opl 2001-01-01",
        "time-filter town.osh.pbf -f opl 2001-01-01 2040-01-01",
        "time-filter cat.osh.pbf -f opl 2001-01-01",
        "snapshots town.osh.pbf --at 2001-01-01 -o out",
        "export town.osh.pbf --at 2001-01-01 -o out.geojson",
    ] {
        scene.osmtide(command).succeeds().says(&warning);
    }
    let at_its_start = scene.osmtide("time-filter town.osh.pbf -f opl").arg(scene.time(100).to_string());
    assert_eq!(at_its_start.succeeds().stderr, "");
}

#[test]
fn the_hint_for_expired_diffs_does_not_name_repair() {
    let (mut scene, _) = scene();
    (0..4).for_each(|_| drop(scene.publish(5)));
    scene.stream.expire(100..=102);
    for command in
        ["update", "update --dry-run", "update --from 2001-01-01", "update -o new.osh.pbf", "status", "follow --once"]
    {
        let said = scene.osmtide(command).arg(REPLICA).run().says("fresh history file").stderr;
        assert!(!said.contains("repair"), "{said}");
    }
}
