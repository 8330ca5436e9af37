//! Files that other tools wrote.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use osmtide_model::ErrorKind;
use osmtide_testkit::{Folder, Program, assert_same_lines, osmium_opl, shared_data};

use crate::support::{Job, with_history};

#[test]
#[ignore = "needs ../shared/data"]
fn the_earlier_maldives_plus_the_versions_that_it_lacks_is_the_later() {
    let [earlier, later] = ["02", "08"].map(|month| shared_data(&format!("history/maldives-2017-{month}.osh.pbf")));
    let had = osmium_opl(&earlier);
    let expected = osmium_opl(&later);
    let had: HashSet<_> = had.lines().collect();
    let lacking: Vec<_> = expected.lines().filter(|line| !had.contains(line)).collect();
    assert!(lacking.len() > 10_000);
    let folder = Folder::new();
    folder.write("lacking.opl", lacking.join("\n") + "\n");
    folder.osmium("cat lacking.opl -o lacking.osc").succeeds();
    let job = Job::new(&folder, &[earlier, "lacking.osc".into()], "out.osh.pbf");
    job.apply_with(&with_history()).succeeds();
    assert_same_lines(&folder.opl("out.osh.pbf"), &expected);
    job.memory(8 << 20).merge().succeeds();
    assert_same_lines(&folder.opl("out.osh.pbf"), &expected);
}

#[test]
#[ignore = "needs ../shared/data"]
fn deriving_and_applying_reproduces_each_snapshot_of_monaco() {
    let dates = ["2015-04-27", "2015-07-07", "2016-01-01", "2021-04-21", "2023-12-26", "2026-03-10"];
    let snapshots = dates.map(|date| shared_data(&format!("snapshots/monaco-{date}.osm.pbf")));
    let folder = Folder::new();
    folder.write("ours.osm.pbf", std::fs::read(&snapshots[0]).unwrap());
    let derive = |new: &Path| Job::new(&folder, &[Path::new("ours.osm.pbf"), new], "c.osc.gz").derive();
    for snapshot in &snapshots[1..] {
        derive(snapshot).succeeds();
        folder.osmium("apply-changes ours.osm.pbf c.osc.gz -O -o theirs.osm.pbf").succeeds();
        Job::new(&folder, &["ours.osm.pbf", "c.osc.gz"], "ours.osm.pbf").apply().succeeds();
        let expected = osmium_opl(snapshot);
        assert_same_lines(&folder.opl("ours.osm.pbf"), &expected);
        assert_same_lines(&folder.opl("theirs.osm.pbf"), &expected);
    }
    derive(&snapshots[0]).fails(ErrorKind::Replace).says("more");
}

#[test]
#[ignore = "needs ../shared/data"]
fn merging_and_sorting_real_files_gives_what_osmium_gives() {
    let folder = Folder::new();
    let assert_same_as_osmium = |command: &str, files: &[PathBuf], ending: &str| {
        let theirs = format!("theirs.{ending}");
        files.iter().fold(folder.osmium(command), Program::arg).args("-O -o").arg(&theirs).succeeds();
        assert_same_lines(&folder.opl(&format!("ours.{ending}")), &folder.opl(&theirs));
    };
    let diffs = ["2016", "2020", "2024"].map(|year| shared_data(&format!("diffs/planet-minute-{year}.osc.gz")));
    Job::new(&folder, &diffs, "ours.osc").merge().succeeds();
    assert_same_as_osmium("merge-changes", &diffs, "osc");
    Job::new(&folder, &diffs, "ours.osc").merge_simplified().succeeds();
    assert_same_as_osmium("merge-changes -s", &diffs, "osc");

    let unsorted = [shared_data("writers/oshdb-sample-unsorted.osm.pbf")];
    Job::new(&folder, &unsorted, "ours.osh.pbf").sort().succeeds();
    assert_same_as_osmium("sort", &unsorted, "osh.pbf");
}
