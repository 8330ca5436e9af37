//! The flags, the printed text, the JSON and the exit codes, with a mapping.

use osmtide_testkit::Program;
use serde_json::json;

use crate::database::Db;
use crate::samples::{TOWN, example_mapping};
use crate::support::Site;
use crate::town;

#[track_caller]
fn assert_prints(program: Program, line: &str) {
    assert_eq!(program.succeeds().stdout.trim_end(), line);
}

#[test]
fn a_sync_prints_what_it_did() {
    let mut site = Site::of_opl(TOWN);
    let db = Db::new();
    assert_prints(db.sync(&site, ""), r#"Built schema "osm" at rev:0, sequence 0: 5 rows."#);
    assert_prints(db.sync(&site, ""), r#"Schema "osm" is up to date at rev:0, sequence 0."#);
    site.edit("n99 v1 x5 y5");
    assert_prints(db.sync(&site, ""), r#"Schema "osm" went from rev:0 to rev:1, sequence 1: 0 rows in, 0 out."#);
    site.edit("n5 v2 Tname=Ebb x2 y3");
    assert_prints(db.sync(&site, "--rebuild"), r#"Rebuilt schema "osm" at rev:2, sequence 2: 1 row in, 1 out."#);
    // A sync by hand has a hold of this name.
    site.output("drop-follower s.tide postgis");
}

#[test]
fn the_json_of_a_sync_has_its_way_and_what_it_left_out() {
    let mut site = Site::of_opl(TOWN);
    let db = Db::new();
    site.write("m.toml", &example_mapping());
    db.sync(&site, "--mapping m.toml").succeeds();
    site.edit("n5 v2 Tplace=town,population=many x2 y3\nr3 v1 Ttype=multipolygon,building=yes Mw2@outer");
    let summary = db.sync(&site, "--mapping m.toml --json").succeeds().json();
    assert_eq!(summary["from"], 0);
    assert_eq!(summary["sequence"], 1);
    assert!(summary["rebuilt"].is_null());
    assert_eq!(summary["broken"], json!({ "open_ring": 1 }));
    assert_eq!(summary["unparsed"], json!({ "places.population": 1 }));
    let verdict = db.verify(&site, "--json").succeeds().json();
    assert_eq!(verdict["sequence"], 1);
    assert_eq!(verdict["unparsed"], summary["unparsed"]);
}

#[test]
fn verify_prints_a_line_for_each_difference_and_exits_1() {
    let (site, db) = town();
    db.verify(&site, "--schema none").exits(2).says("postgis sync");
    db.sql("UPDATE osm.state SET sequence = 7; DELETE FROM osm.lines");
    db.sql("INSERT INTO osm.lines VALUES ('n', -1), ('r', 7)");
    let report = db.verify(&site, "").exits(1).stdout;
    let lines = Vec::from_iter(report.lines());
    assert_eq!(lines.len(), 4, "{report}");
    assert_eq!(lines[1], "state: another sequence or timestamp");
    assert_eq!(lines[2], "lines: 1 missing, 0 different, 2 extra (w1, n-1, r7)");
    let table = &db.verify(&site, "--json").exits(1).json()["tables"]["lines"];
    let examples = ["w1", "n-1", "r7"];
    assert_eq!(*table, json!({ "rows": 1, "missing": 1, "different": 0, "extra": 2, "examples": examples }));
}

#[test]
fn the_flags_choose_the_tables_and_other_tables_need_a_rebuild() {
    let site = Site::of_opl(TOWN);
    let db = Db::new();
    site.write("m.toml", "[[table]]\nname = 'roads'\ngeometry = 'line'");
    db.sync(&site, "--schema web").succeeds();
    let options = "--schema web --mapping m.toml --srid 3857";
    db.sync(&site, options).exits(4).says("was built with another").says("--rebuild");
    db.sync(&site, options).arg("--rebuild").succeeds().says("dropping");
    assert_eq!(db.sql("SELECT osm_id, ST_SRID(geom) FROM web.roads"), "1|3857");
    db.verify(&site, "--schema web").succeeds();
}

#[test]
fn a_mistake_in_a_name_or_a_mapping_exits_2() {
    let site = Site::of_opl(TOWN);
    let db = Db::new();
    db.sync(&site, "--schema").arg("a".repeat(64)).exits(2).says("63 bytes");
    site.write("m.toml", "[[table]]\nname = 't'\ngeometry = 'lines'");
    db.sync(&site, "--mapping m.toml").exits(2).says("m.toml").says("did you mean `line`?");
}

#[test]
fn a_sync_that_may_not_wait_for_another_exits_3() {
    let (mut site, db) = town();
    site.edit("n5 v2 dD");
    let holder = db.hold_state();
    let first = db.sync(&site, "").spawn();
    db.await_blocked_sync();
    db.sync(&site, "--wait 0s").exits(3).says("another sync");
    drop(holder);
    first.wait().exited(0);
}
