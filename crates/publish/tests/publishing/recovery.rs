//! Stores that go back, are replaced or lose their feed, and versions that would fall.

use std::fs;

use osmtide_model::{ErrorKind, Sequence};
use osmtide_publish::{Options, Published};
use osmtide_replication::{RepairOptions, repair};
use osmtide_store::{RebuildReason, Retention, open_to_repair};
use osmtide_testkit::{Scene, assert_same_lines, write_with_osmium};

use crate::folders::{Subscriber, assert_current, expected, files_in, head_of};
use crate::stores::{PART, SQUARE, Updating, edit, fixture, import_base, update, with_store};
use crate::support::{
    Cut, NO_TIME, open, publish, publish_all, publish_with, regions, restart, retaining, served_at, summary,
    update_client, update_until,
};

/// Puts a fresh import of `town.osm.pbf` in the store's place.
fn import_again(scene: &Scene) {
    for name in scene.files().iter().filter(|name| name.starts_with("s.tide") && scene.path(name).is_file()) {
        fs::remove_file(scene.path(name)).unwrap();
    }
    import_base(scene);
}

/// Publishes from a store that must be behind the stream.
#[track_caller]
fn assert_waits(scene: &Scene) -> Published {
    let targets = [Cut::of(PART).target(scene.path("out"))];
    let published = osmtide_publish::publish(&open(scene), &targets, &Options::default()).remove(0).unwrap();
    assert!(published.waiting);
    published
}

/// Sets the store to `town.osm.pbf`, although that is older.
fn repair_by_force(scene: &Scene) {
    let snapshot = scene.path(Scene::REPLICA);
    let mut options = RepairOptions::default();
    options.force = true;
    let mut store = open_to_repair(&scene.path("s.tide"), None, &snapshot, &options).unwrap();
    repair(&mut *store, &snapshot, &options).unwrap();
}

#[test]
fn it_waits_for_a_restored_store_and_then_goes_on_in_the_same_stream() {
    let mut scene = with_store(Scene::new(3));
    let backup = scene.read("s.tide");
    publish(&scene, PART).succeeds();
    let mut subscriber = Subscriber::of(&scene.path("out"));
    update(&scene);
    publish(&scene, PART).succeeds();
    import_again(&scene);
    scene.write("s.tide", backup);
    update_until(&scene, 102);
    let files = files_in(&scene.path("out"));
    assert_waits(&scene);
    assert_eq!(files_in(&scene.path("out")), files);
    // An edit that the first store never saw makes its ledger differ, whatever the clock says.
    scene.publish(100);
    import_again(&scene);
    update(&scene);
    let report = publish(&scene, PART).warns("the whole extract is compared").succeeds();
    assert_eq!(report.rebuilt, Some(RebuildReason::OtherStore));
    assert_eq!(report.sequence, Sequence(5));
    assert_same_lines(&subscriber.catch_up(&scene.path("out")), &expected(&scene, PART));
    assert_current(&scene, "out/latest.osm.pbf", PART);
}

#[test]
fn a_cursor_older_than_the_feed_costs_a_comparison_and_no_restart() {
    let scene = with_store(Scene::new(3));
    publish(&scene, PART).succeeds();
    let mut subscriber = Subscriber::of(&scene.path("out"));
    open(&scene).drop_hold("publish").unwrap();
    Updating { retention: Some(NO_TIME), ..Updating::default() }.run(&scene.path("s.tide")).unwrap();
    assert_eq!(publish(&scene, PART).succeeds().rebuilt, Some(RebuildReason::Expired));
    assert_same_lines(&subscriber.catch_up(&scene.path("out")), &expected(&scene, PART));
}

#[test]
fn a_correction_at_the_same_time_gets_a_later_state() {
    let scene = fixture("n1 v1 x1 y1");
    let before = publish(&scene, SQUARE).succeeds();
    write_with_osmium(scene.path(Scene::REPLICA), "n1 v1 x1 y1\nn2 v1 x2 y2\n", &scene.header_options(101));
    import_again(&scene);
    let after = publish(&scene, SQUARE).succeeds();
    assert_eq!(before.timestamp.to_string(), "2024-01-01T00:01:00Z");
    assert_eq!(after.timestamp.to_string(), "2024-01-01T00:01:01Z");
    assert_eq!(summary(&scene, 2), "n2v1");
    import_again(&scene);
    assert_eq!(publish(&scene, SQUARE).succeeds().sequence, Sequence(2));
}

#[test]
fn a_falling_version_stops_it_until_a_restart_which_no_client_can_pass() {
    let mut scene = fixture("n1 v1 x1 y1");
    let options = served_at(&format!("file://{}", scene.path("out").display()));
    publish_with(&scene, SQUARE, &options).succeeds();
    edit(&mut scene, "n1 v5 x1 y2");
    publish_with(&scene, SQUARE, &options).succeeds();
    scene.write("client.osm.pbf", scene.read("out/latest.osm.pbf"));
    write_with_osmium(scene.path(Scene::REPLICA), "n1 v4 x2 y2\n", &scene.header_options(102));
    import_again(&scene);
    for _ in 0..2 {
        publish_with(&scene, SQUARE, &options).fails(ErrorKind::Replace).says("n1 (version 5 to 4)").says("--restart");
    }
    assert_eq!(head_of(&scene.path("out")), 2);
    let restarting = Options { restart: true, ..options.clone() };
    assert_eq!(publish_with(&scene, SQUARE, &restarting).succeeds().sequence, Sequence(4));
    assert_eq!(files_in(&scene.path("out/updates")), ["000/000/004.state.txt", "state.txt"]);
    update_client(&scene, "client.osm.pbf").fails(ErrorKind::Expired).says("expired");
    edit(&mut scene, "n1 v5 x1 y1");
    publish_with(&scene, SQUARE, &options).succeeds();
    assert_eq!(summary(&scene, 5), "n1v5");
    update_client(&scene, "client.osm.pbf").fails(ErrorKind::Expired).says("expired");
}

#[test]
fn a_return_at_a_lower_version_is_refused_while_the_delete_is_kept() {
    // With many departures, the first are looked up in their file.
    for count in [1, 1100] {
        let nodes = |rest: &str| Vec::from_iter((1..=count).map(|id| format!("n{id} {rest}"))).join(";");
        let mut scene = fixture(&nodes("v5 x1 y1"));
        publish(&scene, SQUARE).succeeds();
        for opl in [&nodes("v6 dD"), "n5000 v1 x1 y1", "n5000 v2 x1 y1", &format!("n{count} v3 x1 y1")] {
            edit(&mut scene, opl);
        }
        let refusal = publish_with(&scene, SQUARE, &retaining(Retention::Forever)).fails(ErrorKind::Replace);
        refusal.says(format!("n{count} (version 5 to 3)"));
        assert_eq!(scene.path("out/.osmtide/departed").exists(), count > 1);
        publish_with(&scene, SQUARE, &retaining(NO_TIME)).fails(ErrorKind::Replace);
        publish(&scene, SQUARE).succeeds();
        assert_eq!(summary(&scene, 5), format!("n{count}v3"));
    }
}

#[test]
fn one_diff_leads_past_a_fall_that_later_edits_made_up_for() {
    let mut scene = fixture("n1 v5 x1 y1");
    publish(&scene, SQUARE).succeeds();
    for opl in ["n1 v6 dD", "n1 v3 x1 y1", "n2 v1 x1 y1", "n1 v7 x1 y2"] {
        edit(&mut scene, opl);
    }
    publish(&scene, SQUARE).succeeds();
    assert_eq!([summary(&scene, 2), summary(&scene, 3)], ["-n1v5", "n1v7 n2v1"]);
}

#[test]
fn a_lost_old_or_damaged_record_never_leads_to_a_number_used_twice() {
    let scene = with_store(Scene::new(2));
    let record = "out/.osmtide/record.json";
    publish(&scene, PART).succeeds();
    let old = scene.read(record);
    update(&scene);
    publish(&scene, PART).succeeds();
    scene.write(record, old);
    publish(&scene, PART).fails(ErrorKind::Damage).says("gone further");
    scene.write(record, "{");
    publish(&scene, PART).fails(ErrorKind::Damage).says("record.json is not a publisher's record");
    assert_eq!(publish_with(&scene, PART, &restart()).succeeds().sequence, Sequence(5));
    fs::remove_file(scene.path(record)).unwrap();
    publish(&scene, PART).fails(ErrorKind::Usage).says("has published files");
    assert_eq!(publish_with(&scene, PART, &restart()).succeeds().sequence, Sequence(7));
}

#[test]
fn after_a_repair_from_an_older_snapshot_it_waits_and_publishes_no_step_back() {
    let mut scene = with_store(Scene::new(3));
    publish(&scene, PART).succeeds();
    let mut subscriber = Subscriber::of(&scene.path("out"));
    update(&scene);
    publish(&scene, PART).succeeds();
    repair_by_force(&scene);
    update_until(&scene, 102);
    assert_eq!(assert_waits(&scene).sequence, Sequence(4));
    scene.publish(100);
    update(&scene);
    let report = publish(&scene, PART).succeeds();
    assert_eq!(report.rebuilt, None);
    assert_eq!(report.sequence, Sequence(5));
    assert_same_lines(&subscriber.catch_up(&scene.path("out")), &expected(&scene, PART));
}

#[test]
fn the_store_holds_the_feed_for_the_region_that_is_furthest_behind() {
    let scene = with_store(Scene::new(3));
    scene.write("regions.toml", "[[region]]\nname = 'a'\n[[region]]\nname = 'b'");
    let targets = regions(&scene).unwrap();
    publish_all(&open(&scene), &targets);
    let forgetful = Updating { retention: Some(NO_TIME), until: Some(102), ..Updating::default() };
    forgetful.run(&scene.path("s.tide")).unwrap();
    assert_eq!(publish_all(&open(&scene), &targets[..1])[0].diffs, 2);
    update(&scene);
    let reports = publish_all(&open(&scene), &targets);
    assert_eq!([reports[0].diffs, reports[1].diffs], [1, 3]);
    let holds = open(&scene).holds().unwrap();
    assert_eq!(Vec::from_iter(holds.iter().map(|hold| hold.behind)), [Some(0)]);
}
