//! Cutting an instant or a range out of a history.

use std::time::SystemTime;

use osmtide_history::Period;
use osmtide_model::ErrorKind;
use osmtide_testkit::{Folder, call};
use serde_json::{Value, json};

use crate::support::{
    HISTORY_FILE, at, between, filter, history_in_blocks, pbfs_in, time, versions_in, write_snapshots,
};

#[track_caller]
fn kept(folder: &Folder, period: Period) -> String {
    filter(&folder.path(HISTORY_FILE), period, &folder.path("out.opl")).succeeds();
    versions_in(&String::from_utf8(folder.read("out.opl")).unwrap())
}

fn now() -> Period {
    Period::Now(SystemTime::now().into())
}

#[test]
fn a_deleted_object_is_gone_until_it_is_undeleted() {
    let folder = Folder::with_history("n1 v1 t2001 x1 y1 \n n1 v2 dD t2003 \n n1 v3 t2005 x1 y1");
    let times = ["2000-12-31T23:59:59Z", "2001-01-01", "2002-12-31T23:59:59Z", "2003-01-01", "2005-01-01"];
    assert_eq!(times.map(|time| kept(&folder, at(time))), ["", "n1v1", "n1v1", "", "n1v3"]);
    assert_eq!(kept(&folder, now()), "n1v3");
}

#[test]
fn of_versions_in_one_second_the_highest_counts() {
    let folder = Folder::with_history("n1 v1 t2001 x1 y1 \n n1 v2 t2001 x2 y2 \n n2 v1 t2001 x1 y1 \n n2 v2 dD t2001");
    assert_eq!(kept(&folder, at("2001-01-01")), "n1v2");
    assert_eq!(kept(&folder, between("2001-01-01", "2001-01-02")), "n1v1 n1v2 n2v1 n2v2");
    assert_eq!(kept(&folder, between("2001-01-02", "2001-01-03")), "n1v2 n2v2");
}

#[test]
fn timestamps_that_run_backwards_give_one_version() {
    let folder = Folder::with_history("w1 v1 t2001 \n w1 v2 t2009 \n w1 v3 t2005");
    let times = ["2004-01-01", "2006-01-01", "2010-01-01"];
    assert_eq!(times.map(|time| kept(&folder, at(time))), ["w1v1", "w1v3", "w1v3"]);
    assert_eq!(kept(&folder, between("2006-01-01", "2010-01-01")), "w1v3");
}

#[test]
fn a_version_lasts_across_a_redacted_gap() {
    let folder = Folder::with_history("w1 v1 t2001 \n w1 v4 t2005 \n w2 v3 t2003");
    assert_eq!(["2002-01-01", "2004-01-01"].map(|time| kept(&folder, at(time))), ["w1v1", "w1v1 w2v3"]);
}

#[test]
fn versions_that_straddle_blocks_are_one_object() {
    let opl = "n1 v1 t2001 x1 y1 \n n2 v1 t2001 x1 y1 \n n2 v2 t2002 x1 y1 \n n2 v3 t2008 x1 y1 \n n2 v4 t2009 x1 y1
               n2 v5 t2003 x1 y1 \n w2 v6 t2001";
    for size in 1..=4 {
        assert_eq!(kept(&history_in_blocks(opl, size), at("2004-01-01")), "n1v1 n2v5 w2v6", "{size}");
    }
}

#[test]
fn a_range_is_a_history_from_its_start_up_to_its_end_with_the_deletes() {
    let folder = Folder::with_history("w1 v1 t2001 \n w1 v2 t2002 \n w1 v3 dD t2003 \n w1 v4 t2004 \n w2 v2 dD t2001");
    let range = between("2002-01-01", "2004-01-01");
    let write_range = |name| filter(&folder.path(HISTORY_FILE), range, &folder.path(name));
    write_range("range.pbf").succeeds();
    assert_eq!(versions_in(&folder.opl("range.pbf")), "w1v2 w1v3 w2v2");
    assert_eq!(folder.osmium("fileinfo -g header.with_history range.pbf").succeeds().stdout, "yes\n");
    assert_eq!(kept(&folder, between("2002-01-01", "2002-01-01")), "w1v2");
    write_range("r.osm.pbf").fails(ErrorKind::Usage).says("come back to life");
    call(|| Period::between(time("2004-01-01"), time("2002-01-01"))).fails(ErrorKind::Usage).says("before it starts");
}

#[test]
fn a_snapshot_has_its_instant_and_no_sequence() {
    let folder = Folder::with_history("w1 v1 t2001");
    folder.osmium("cat h.osh.pbf -o replica.osh.pbf").args(Folder::POSITION).succeeds();
    let write = |period| filter(&folder.path("replica.osh.pbf"), period, &folder.path("out.pbf"));
    let header = || ["timestamp", "sequence_number"].map(|key| folder.header("out.pbf", key));

    write(at("2005-01-01")).quietly().succeeds();
    assert_eq!(header(), [json!("2005-01-01T00:00:00Z"), Value::Null]);
    assert_eq!(folder.osmium("fileinfo -g header.with_history out.pbf").succeeds().stdout, "no\n");
    write(now()).succeeds();
    assert_eq!(header(), [json!("2020-01-01T00:00:00Z"), Value::Null]);
    write(between("2002-01-01", "2003-01-01")).succeeds();
    assert_eq!(header(), [Value::Null, Value::Null]);
    write(at("2021-01-01")).warns("the history ends at 2020-01-01T00:00:00Z").succeeds();
    assert_eq!(folder.header("out.pbf", "base_url"), Value::Null);
}

#[test]
fn an_instant_after_the_newest_version_draws_a_warning_where_the_header_has_no_time() {
    let folder = Folder::with_history("w1 v1 t2001 \n w1 v2 t2003 \n w2 v1 t2002");
    let history = folder.path(HISTORY_FILE);
    let warning = "give --from 2003-01-01T00:00:00Z";
    filter(&history, at("2003-01-01"), &folder.path("out.opl")).quietly().succeeds();
    filter(&history, at("2004-01-01"), &folder.path("out.opl")).warns(warning).succeeds();
    write_snapshots(&history, &[time("2004-01-01")], &pbfs_in(&folder.path("out"))).warns(warning).succeeds();
}
