//! Mistakes, locks, and the file of regions.

use std::fs::File;

use crate::support::{SQUARE, assert_current, edit, files_in, fixture, head_of, publish};

const REGIONS: &str =
    "format = 1\n[[region]]\nname = 'west'\nbbox = '0,0,2,2'\n\n[[region]]\nname = 'east'\npolygon = 'e.poly'\n";
const POLYGON: &str = "east\n1\n4 0\n6 0\n6 2\n4 2\nEND\nEND\n";

#[test]
fn a_folder_keeps_to_its_selection_its_format_and_its_lock() {
    let scene = fixture("n1 v1 x1 y1");
    publish(&scene, "-b 0,0,2,2 --filter a b").succeeds();
    publish(&scene, "-b 0.0,0,2,2.00 --filter b a").succeeds();
    for other in ["-b 0,0,2,3 --filter a b", "-b 0,0,2,2 -s smart --filter a b", SQUARE, ""] {
        publish(&scene, other).exits(2).says("another region, strategy or filter");
    }
    let lock = File::open(scene.path("out")).unwrap();
    lock.lock().unwrap();
    publish(&scene, SQUARE).arg("--restart").exits(3).says("lock");
    lock.unlock().unwrap();
    publish(&scene, SQUARE).arg("--restart").succeeds();
    scene.write("out/.osmtide/record.json", r#"{"format": 3}"#);
    for options in ["", "--restart"] {
        publish(&scene, SQUARE).args(options).exits(2).says("format 3").says("upgrade");
    }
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
        publish(&scene, options).exits(2).says(words);
    }
    for (text, words) in [
        ("", "lists no region"),
        ("format = 2\nnew = 1", "upgrade"),
        ("[[region]]\nname = '../x'", "line 1: \"../x\" is not 1 to 64 letters"),
        ("[[region]]\nname = 'a'\nbox = '0,0,1,1'", "line 3: unknown field `box`"),
        ("[[region]]\nname = 'a'\n[[region]]\nname = 'A'", "line 3: another region"),
        ("[[region]]\nname = 'a'\nbbox = '0,0,1,1'\npolygon = 'x'", "not both"),
        ("[[region]]\nname = 'a'\nbbox = '2,0,1,1'", "west is greater"),
    ] {
        scene.write("r.toml", text);
        publish(&scene, "--regions r.toml").exits(2).says("r.toml").says(words);
    }
    scene.osmtide("publish town.osm.pbf -o out").exits(2).says("store");
    assert!(!scene.path("out").exists());
}

#[test]
fn a_region_that_fails_holds_up_no_other_and_can_be_restarted_alone() {
    let mut scene = fixture("n1 v5 x1 y1; n2 v1 x5 y1");
    scene.write("r.toml", REGIONS);
    scene.write("e.poly", POLYGON);
    publish(&scene, "--regions r.toml --base-url http://127.0.0.1/x").succeeds();
    assert_eq!(scene.header("out/east/latest.osm.pbf", "base_url"), "http://127.0.0.1/x/east/updates");
    // As an editor on Windows saves them, and with the ring from another corner.
    scene.write("r.toml", format!("\u{feff}{}", REGIONS.replace('\n', "\r\n")));
    scene.write("e.poly", "other\r\n1\r\n6 2\r\n6 0\r\n4 0\r\n4 2\r\nEND\r\nEND\r\n");
    edit(&mut scene, "n1 v6 dD");
    edit(&mut scene, "n1 v2 x1 y1; n2 v2 x5 y0.5");
    let reports = publish(&scene, "--regions r.toml").exits(4).says("out/west: ").json_lines();
    assert_eq!((reports.len(), &reports[0]["name"], &reports[0]["sequence"]), (1, &"east".into(), &3.into()));
    publish(&scene, "--regions r.toml --restart --only north").exits(2).says("north");
    publish(&scene, "--regions r.toml --restart --only west").succeeds();
    assert_eq!([head_of(&scene.path("out/west")), head_of(&scene.path("out/east"))], [4, 3]);
    assert_current(&scene, "out/west/latest.osm.pbf", SQUARE);
}

#[test]
fn more_regions_than_one_pass_holds_each_get_their_own_edits() {
    let mut scene = fixture("n1 v1 x0.5 y1");
    let table = |at| format!("[[region]]\nname = '{at}'\nbbox = '{at}.1,0,{at}.9,2'\n");
    scene.write("r.toml", String::from_iter((0..130).map(table)));
    publish(&scene, "--regions r.toml").succeeds();
    edit(&mut scene, "n2 v1 x127.5 y1; n3 v1 x129.5 y1; n4 v1 x129.6 y1");
    let reports = publish(&scene, "--regions r.toml").succeeds().json_lines();
    let changed = reports.iter().filter(|it| it["changes"] != 0).map(|it| format!("{}:{}", it["name"], it["changes"]));
    assert_eq!(Vec::from_iter(changed), [r#""127":1"#, r#""129":2"#]);
    assert_eq!(files_in(&scene.path("out")).len(), 130 * 7);
}

#[test]
fn an_empty_base_is_warned_of() {
    let scene = fixture("n1 v1 Tname=A x1 y1");
    publish(&scene, "--filter w/higway").succeeds().says("the extract is empty");
    assert_eq!(publish(&scene, "--filter name --restart").succeeds().stderr, "");
}
