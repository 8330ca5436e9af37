//! A series of snapshots: which instants, and which files.

use std::fs;

use osmtide_history::snapshots;
use osmtide_model::ErrorKind;
use osmtide_testkit::{Folder, call};

use crate::support::{HISTORY_FILE, pbfs_in, series, time, versions_in, write_snapshots};

const HISTORY: &str = "w1 v1 t2001 \n w1 v2 dD t2003 \n w2 v1 t2002";

#[test]
fn each_instant_gets_one_file_with_its_time() {
    let folder = Folder::with_history(HISTORY);
    let [earlier, later] = ["2002-01-01", "2003-06-01T01:02:03Z"].map(time);
    let out = folder.path("a/b");
    let written = write_snapshots(&folder.path(HISTORY_FILE), &[later, earlier, earlier], &pbfs_in(&out)).succeeds();
    let written: [_; 2] = written.try_into().unwrap();
    let files = ["a/b/2002-01-01T000000Z.osm.pbf", "a/b/2003-06-01T010203Z.osm.pbf"];
    assert_eq!(written.each_ref().map(|it| it.timestamp), [earlier, later]);
    assert_eq!(written.each_ref().map(|it| it.objects), [2, 1]);
    assert_eq!(written.map(|it| it.file), files.map(|file| folder.path(file).display().to_string()));
    assert_eq!(files.map(|file| versions_in(&folder.opl(file))), ["w1v1 w2v1", "w2v1"]);
    assert_eq!(folder.header(files[1], "timestamp"), "2003-06-01T01:02:03Z");
}

#[test]
fn steps_follow_the_calendar_and_include_both_ends() {
    let folder = Folder::with_history(HISTORY);
    let instants = series("1mo", "2004-01-31", "2004-03-31").unwrap();
    let out = snapshots::Folder { path: &folder.path("out"), format: "opl", overwrite: false };
    write_snapshots(&folder.path(HISTORY_FILE), &instants, &out).succeeds();
    assert_eq!(folder.files("out"), ["01-31", "02-29", "03-31"].map(|day| format!("2004-{day}T000000Z.osm.opl")));
}

#[test]
fn a_long_series_takes_several_passes() {
    let folder = Folder::with_history(HISTORY);
    let instants = series("1d", "2001-01-01", "2002-01-01").unwrap();
    let written = write_snapshots(&folder.path(HISTORY_FILE), &instants, &pbfs_in(&folder.path("out"))).succeeds();
    assert_eq!(folder.files("out").len(), 366);
    assert_eq!(written[364].objects, 1);
    assert_eq!(written[365].objects, 2);
}

#[test]
fn one_existing_snapshot_stops_all_unless_it_may_be_replaced() {
    let folder = Folder::with_history(HISTORY);
    let out = folder.path("out");
    fs::create_dir(&out).unwrap();
    folder.write("out/2003-01-01T000000Z.osm.pbf", "mine");
    let instants = series("1y", "2001-01-01", "2003-12-31").unwrap();
    let write = |overwrite| {
        write_snapshots(&folder.path(HISTORY_FILE), &instants, &snapshots::Folder { overwrite, ..pbfs_in(&out) })
    };
    write(false).fails(ErrorKind::Usage).says("2003-01-01T000000Z.osm.pbf exists");
    assert_eq!(folder.files("out").len(), 1);
    write(true).succeeds();
    assert_eq!(folder.files("out").len(), 3);
}

#[test]
fn a_series_that_makes_no_sense_is_refused() {
    call(|| series("1m", "2001-01-01", "2009-01-01")).fails(ErrorKind::Limit).says("1mo a month");
    call(|| series("0d", "2001-01-01", "2009-01-01")).fails(ErrorKind::Usage).says("not a step");
    call(|| series("1y", "2009-01-01", "2001-01-01")).fails(ErrorKind::Usage).says("is before");

    let folder = Folder::with_history(HISTORY);
    let changes = snapshots::Folder { path: &folder.path("out"), format: "osc", overwrite: false };
    let refused = write_snapshots(&folder.path(HISTORY_FILE), &[time("2001-01-01")], &changes);
    refused.fails(ErrorKind::Usage).says("not a format for snapshots");
    assert_eq!(folder.files("."), [HISTORY_FILE]);
}
