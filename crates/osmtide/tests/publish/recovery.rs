//! Stores that go back, are replaced or lose their feed, and versions that would fall.

use std::fs;

use osmtide_testkit::{Scene, assert_same_lines, write_with_osmium};

use crate::support::{
    PART, SQUARE, Subscriber, assert_current, edit, expected, files_in, fixture, head_of, publish, summary, update,
    with_store,
};

/// Puts a fresh import of `town.osm.pbf` in the store's place.
fn import_again(scene: &Scene) {
    for name in scene.files().iter().filter(|name| name.starts_with("s.tide") && scene.path(name).is_file()) {
        fs::remove_file(scene.path(name)).unwrap();
    }
    scene.osmtide("import town.osm.pbf s.tide").succeeds();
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
    scene.osmtide("update s.tide --until 102").succeeds();
    let files = files_in(&scene.path("out"));
    assert_eq!(publish(&scene, PART).exits(3).says("the store is behind").json()["waiting"], true);
    assert_eq!(files_in(&scene.path("out")), files);
    // An edit that the first store never saw makes its ledger differ, whatever the clock says.
    scene.publish(100);
    import_again(&scene);
    update(&scene);
    let report = publish(&scene, PART).succeeds().says("the whole extract is compared").json();
    assert_eq!((&report["rebuilt"], &report["sequence"]), (&"other_store".into(), &5.into()));
    assert_same_lines(&subscriber.catch_up(&scene.path("out")), &expected(&scene, PART));
    assert_current(&scene, "out/latest.osm.pbf", PART);
}

#[test]
fn a_cursor_older_than_the_feed_costs_a_comparison_and_no_restart() {
    let scene = with_store(Scene::new(3));
    publish(&scene, PART).succeeds();
    let mut subscriber = Subscriber::of(&scene.path("out"));
    scene.osmtide("drop-follower s.tide publish").succeeds();
    scene.osmtide("update s.tide --retain 0").succeeds();
    assert_eq!(publish(&scene, PART).succeeds().json()["rebuilt"], "expired");
    assert_same_lines(&subscriber.catch_up(&scene.path("out")), &expected(&scene, PART));
}

#[test]
fn a_correction_at_the_same_time_gets_a_later_state() {
    let scene = fixture("n1 v1 x1 y1");
    let before = publish(&scene, SQUARE).succeeds().json();
    write_with_osmium(scene.path(Scene::REPLICA), "n1 v1 x1 y1\nn2 v1 x2 y2\n", &scene.header_options(101));
    import_again(&scene);
    let after = publish(&scene, SQUARE).succeeds().json();
    assert_eq!([&before["timestamp"], &after["timestamp"]], ["2024-01-01T00:01:00Z", "2024-01-01T00:01:01Z"]);
    assert_eq!(summary(&scene, 2), "n2v1");
    import_again(&scene);
    assert_eq!(publish(&scene, SQUARE).succeeds().json()["sequence"], 2);
}

#[test]
fn a_falling_version_stops_it_until_a_restart_which_no_client_can_pass() {
    let mut scene = fixture("n1 v1 x1 y1");
    let options = format!("{SQUARE} --base-url file://{}", scene.path("out").display());
    publish(&scene, &options).succeeds();
    edit(&mut scene, "n1 v5 x1 y2");
    publish(&scene, &options).succeeds();
    scene.write("client.osm.pbf", scene.read("out/latest.osm.pbf"));
    write_with_osmium(scene.path(Scene::REPLICA), "n1 v4 x2 y2\n", &scene.header_options(102));
    import_again(&scene);
    for _ in 0..2 {
        publish(&scene, &options).exits(4).says("n1 (version 5 to 4)").says("--restart");
    }
    assert_eq!(head_of(&scene.path("out")), 2);
    assert_eq!(publish(&scene, &options).arg("--restart").succeeds().json()["sequence"], 4);
    assert_eq!(files_in(&scene.path("out/updates")), ["000/000/004.state.txt", "state.txt"]);
    scene.osmtide("update client.osm.pbf --retries 0").exits(4).says("expired");
    edit(&mut scene, "n1 v5 x1 y1");
    publish(&scene, &options).succeeds();
    assert_eq!(summary(&scene, 5), "n1v5");
    scene.osmtide("update client.osm.pbf --retries 0").exits(4).says("expired");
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
        publish(&scene, SQUARE).args("--retain forever").exits(4).says(format!("n{count} (version 5 to 3)"));
        assert_eq!(scene.path("out/.osmtide/departed").exists(), count > 1);
        publish(&scene, SQUARE).args("--retain 0").exits(4);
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
    publish(&scene, PART).exits(4).says("gone further");
    scene.write(record, "{");
    publish(&scene, PART).exits(4).says("record.json is not a publisher's record");
    assert_eq!(publish(&scene, PART).arg("--restart").succeeds().json()["sequence"], 5);
    fs::remove_file(scene.path(record)).unwrap();
    publish(&scene, PART).exits(2).says("has published files");
    assert_eq!(publish(&scene, PART).arg("--restart").succeeds().json()["sequence"], 7);
}

#[test]
fn after_a_repair_from_an_older_snapshot_it_waits_and_publishes_no_step_back() {
    let mut scene = with_store(Scene::new(3));
    publish(&scene, PART).succeeds();
    let mut subscriber = Subscriber::of(&scene.path("out"));
    update(&scene);
    publish(&scene, PART).succeeds();
    scene.osmtide("repair s.tide --from town.osm.pbf --force").succeeds();
    scene.osmtide("update s.tide --until 102").succeeds();
    assert_eq!(publish(&scene, PART).exits(3).says("the store is behind").json()["sequence"], 4);
    scene.publish(100);
    update(&scene);
    let report = publish(&scene, PART).succeeds().json();
    assert_eq!((report["rebuilt"].is_null(), &report["sequence"]), (true, &5.into()));
    assert_same_lines(&subscriber.catch_up(&scene.path("out")), &expected(&scene, PART));
}

#[test]
fn the_store_holds_the_feed_for_the_region_that_is_furthest_behind() {
    let scene = with_store(Scene::new(3));
    scene.write("r.toml", "[[region]]\nname = 'a'\n[[region]]\nname = 'b'");
    publish(&scene, "--regions r.toml").succeeds();
    scene.osmtide("update s.tide --retain 0 --until 102").succeeds();
    assert_eq!(publish(&scene, "--regions r.toml --only a").succeeds().json()["diffs"], 2);
    scene.osmtide("update s.tide").succeeds();
    let reports = publish(&scene, "--regions r.toml").succeeds().json_lines();
    assert_eq!([&reports[0]["diffs"], &reports[1]["diffs"]], [1, 3]);
    let holds = osmtide_store::Store::open(scene.path("s.tide")).unwrap().holds().unwrap();
    assert_eq!(Vec::from_iter(holds.iter().map(|hold| hold.behind)), [Some(0)]);
}
