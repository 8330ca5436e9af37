//! Several commands together, on real data.

use std::os::unix::fs::symlink;

use osmtide_testkit::{Folder, assert_same_lines, shared_data};

use crate::stats::assert_measuring_changes_no_count;

#[test]
#[ignore = "needs ../shared/data"]
fn measuring_andorra_changes_no_count() {
    let folder = Folder::new();
    symlink(shared_data("history/andorra.osh.pbf"), folder.path("h.osh.pbf")).unwrap();
    assert_measuring_changes_no_count(&folder);
}

#[test]
#[ignore = "needs ../shared/data"]
fn a_history_kept_from_daily_extracts_still_has_its_base() {
    let folder = Folder::new();
    symlink(shared_data("streams/monaco-2021-08"), folder.path("monaco")).unwrap();
    folder.osmtide("merge-changes monaco/base.osm.pbf -o h.osh.pbf").succeeds();
    folder.osmtide("update h.osh.pbf --accept-gaps --server monaco/stream").succeeds();
    folder.osmtide("update monaco/base.osm.pbf -o head.osm.pbf --server monaco/stream").succeeds();
    assert_same_lines(&folder.osmtide("time-filter h.osh.pbf -f opl").succeeds().stdout, &folder.opl("head.osm.pbf"));
    let command = "time-filter h.osh.pbf 2021-08-01T20:21:40Z -f opl";
    for program in [folder.osmtide(command), folder.osmium(command)] {
        assert_same_lines(&program.succeeds().stdout, &folder.opl("monaco/base.osm.pbf"));
    }
}
