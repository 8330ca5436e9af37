//! The command's flags, what it prints, and its exit codes.

use std::fs::File;

use osmtide_testkit::{Program, Scene};
use serde_json::json;

use crate::folders::{assert_current, diff_of, files_in, head_of};
use crate::stores::{PART, SQUARE, edit, fixture, update, with_store};
use crate::support::publish;

const REGIONS: &str =
    "format = 1\n[[region]]\nname = 'west'\nbbox = '0,0,2,2'\n\n[[region]]\nname = 'east'\npolygon = 'e.poly'\n";
const POLYGON: &str = "east\n1\n4 0\n6 0\n6 2\n4 2\nEND\nEND\n";

fn publish_regions(scene: &Scene, options: &str) -> Program {
    scene.osmtide("publish s.tide -o out --json --regions r.toml").args(options)
}

#[test]
fn a_run_is_told_as_json_or_in_a_line() {
    let scene = with_store(Scene::new(2));
    let first = publish(&scene, PART).succeeds().json();
    let expected = json!({
        "name": null, "folder": "out", "sequence": 1, "timestamp": scene.time(100), "revision": 0,
        "latest_sequence": 1, "base": true, "rebuilt": "no_cursor", "diffs": 0, "changes": 0, "waiting": false,
    });
    assert_eq!(first, expected);
    update(&scene);
    assert_eq!(publish(&scene, PART).succeeds().json()["diffs"], 2);
    let again = scene.osmtide("publish s.tide -o out -b").arg(PART).succeeds().stdout;
    assert_eq!(again, format!("out: nothing to publish; at sequence 3 ({})\n", scene.time(102)));
}

#[test]
fn the_cadences_and_the_retention_are_those_of_the_flags() {
    let mut scene = with_store(Scene::new(0));
    publish(&scene, PART).succeeds();
    scene.world.step = 25 * 60;
    (0..6).for_each(|_| drop(scene.publish(30)));
    update(&scene);
    let report = publish(&scene, PART).args("--cadence hourly --refresh 1d --retain forever").succeeds().json();
    assert_eq!([&report["sequence"], &report["revision"], &report["latest_sequence"]], [3, 5, 1]);
    publish(&scene, PART).args("--retain 0").succeeds();
    assert_eq!(files_in(&scene.path("out/updates/000/000"))[0], "004.osc.gz");
}

#[test]
fn with_linger_a_node_that_leaves_is_not_deleted() {
    let mut scene = fixture("n1 v1 x1 y1");
    publish(&scene, SQUARE).args("--linger 3m").succeeds();
    edit(&mut scene, "n1 v2 x3 y3");
    publish(&scene, SQUARE).succeeds();
    assert!(diff_of(&scene.path("out"), 2)[0].meta.visible);
}

#[test]
fn another_selection_needs_a_restart_and_a_held_lock_is_worth_another_try() {
    let scene = fixture("n1 v1 Tname=A x1 y1");
    publish(&scene, SQUARE).args("--filter w/higway").succeeds().says("the extract is empty");
    publish(&scene, SQUARE).args("--filter name ref").exits(2).says("another region, strategy or filter");
    let lock = File::open(scene.path("out")).unwrap();
    lock.lock().unwrap();
    publish(&scene, SQUARE).arg("--restart").exits(3).says("lock");
    lock.unlock().unwrap();
    assert_eq!(publish(&scene, SQUARE).args("--filter name ref --restart").succeeds().stderr, "");
}

#[test]
fn a_store_that_is_behind_is_reported_and_worth_another_try() {
    let scene = with_store(Scene::new(2));
    update(&scene);
    publish(&scene, PART).succeeds();
    scene.osmtide("repair s.tide --from town.osm.pbf --force").succeeds();
    let report = publish(&scene, PART).exits(3).says("the store is behind").json();
    assert_eq!(report["waiting"], true);
    assert_eq!(report["sequence"], 1);
}

#[test]
fn a_dropped_follower_whose_feed_has_expired_says_so() {
    let scene = with_store(Scene::new(3));
    publish(&scene, PART).succeeds();
    scene.osmtide("drop-follower s.tide publish").succeeds();
    scene.osmtide("update s.tide --retain 0").succeeds();
    assert_eq!(publish(&scene, PART).succeeds().json()["rebuilt"], "expired");
}

#[test]
fn mistakes_are_named_before_anything_is_written() {
    let scene = fixture("n1 v1 x1 y1");
    for (options, words) in [
        ("--cadence weekly", "hourly"),
        ("--base-url example.org", "URL of a folder"),
        ("--filter x/y", "not an object type"),
        ("--regions r.toml -b 0,0,1,1", "belong in that file"),
        ("--regions r.toml", "cannot read r.toml"),
    ] {
        scene.osmtide("publish s.tide -o out").args(options).exits(2).says(words);
    }
    scene.write("r.toml", "");
    publish_regions(&scene, "").exits(2).says("r.toml lists no region");
    scene.osmtide("publish town.osm.pbf -o out").exits(2).says("store");
    assert!(!scene.path("out").exists());
}

#[test]
fn a_region_that_fails_holds_up_no_other_and_can_be_restarted_alone() {
    let mut scene = fixture("n1 v5 x1 y1; n2 v1 x5 y1");
    scene.write("r.toml", REGIONS);
    scene.write("e.poly", POLYGON);
    publish_regions(&scene, "--base-url http://127.0.0.1/x").succeeds();
    assert_eq!(scene.header("out/east/latest.osm.pbf", "base_url"), "http://127.0.0.1/x/east/updates");
    // As an editor on Windows saves them, and with the ring from another corner.
    scene.write("r.toml", format!("\u{feff}{}", REGIONS.replace('\n', "\r\n")));
    scene.write("e.poly", "other\r\n1\r\n6 2\r\n6 0\r\n4 0\r\n4 2\r\nEND\r\nEND\r\n");
    edit(&mut scene, "n1 v6 dD");
    edit(&mut scene, "n1 v2 x1 y1; n2 v2 x5 y0.5");
    let reports = publish_regions(&scene, "").exits(4).says("out/west: ").json_lines();
    assert_eq!((reports.len(), &reports[0]["name"], &reports[0]["sequence"]), (1, &"east".into(), &3.into()));
    publish_regions(&scene, "--restart --only north").exits(2).says("north");
    publish_regions(&scene, "--restart --only west").succeeds();
    assert_eq!([head_of(&scene.path("out/west")), head_of(&scene.path("out/east"))], [4, 3]);
    assert_current(&scene, "out/west/latest.osm.pbf", SQUARE);
}
