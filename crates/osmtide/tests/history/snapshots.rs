//! `snapshots`: its flags, and what it prints.

use osmtide_testkit::Folder;
use serde_json::json;

const HISTORY: &str = "w1 v1 t2001 \n w1 v2 dD t2003 \n w2 v1 t2002";

#[test]
fn json_has_a_line_for_each_file() {
    let folder = Folder::with_history(HISTORY);
    let command = "snapshots h.osh.pbf --at 2003-06-01T01:02:03Z 2002-01-01 --at 2002-01-01 -o a/b --json";
    let expected = [
        json!({"timestamp": "2002-01-01T00:00:00Z", "file": "a/b/2002-01-01T000000Z.osm.pbf", "objects": 2}),
        json!({"timestamp": "2003-06-01T01:02:03Z", "file": "a/b/2003-06-01T010203Z.osm.pbf", "objects": 1}),
    ];
    assert_eq!(folder.osmtide(command).succeeds().json_lines(), expected);
    assert_eq!(folder.header("a/b/2003-06-01T010203Z.osm.pbf", "timestamp"), "2003-06-01T01:02:03Z");
}

#[test]
fn a_series_takes_a_format_and_is_replaced_only_on_request() {
    let folder = Folder::with_history(HISTORY);
    let series = || folder.osmtide("snapshots h.osh.pbf --every 1y --from 2001-01-01 --until 2002-12-31 -f opl -o out");
    series().succeeds();
    assert_eq!(folder.files("out"), ["2001-01-01T000000Z.osm.opl", "2002-01-01T000000Z.osm.opl"]);
    series().exits(2).says("exists");
    series().arg("-O").succeeds();
}

#[test]
fn a_long_series_cannot_come_from_standard_input() {
    let folder = Folder::new();
    let command = "snapshots - -F pbf --every 1d --from 2001-01-01 --until 2002-01-01 -o out";
    folder.osmtide(command).exits(2).says("as a file");
}

#[test]
fn flags_that_make_no_series_are_refused() {
    let folder = Folder::with_history(HISTORY);
    let cases = [
        ("--every 0d --from 2001-01-01 --until 2009-01-01", "not a step"),
        ("--every 1m --from 2001-01-01 --until 2009-01-01", "1mo a month"),
        ("--every 1y --from 2001-01-01", "--until"),
        ("--at 2001-01-01 --every 1y", "cannot be used with"),
        ("", "--at"),
    ];
    for (options, reason) in cases {
        folder.osmtide(&format!("snapshots h.osh.pbf -o out {options}")).exits(2).says(reason);
    }
    assert_eq!(folder.files("."), ["h.osh.pbf"]);
}
