//! Merging change files into one, or into a history.

use osmtide_model::ErrorKind;
use osmtide_testkit::Folder;

use crate::support::{Job, add_changes};

const MERGED: &str = "out.osc.gz";

/// The job that merges change files of these contents into [`MERGED`].
fn job(folder: &Folder, contents: &[&str]) -> Job {
    Job::new(folder, &add_changes(folder, contents, "osc"), MERGED)
}

#[test]
fn records_are_sorted_and_simplifying_keeps_only_the_last() {
    let folder = Folder::new();
    let job = job(&folder, &["w5 v1; n5 v3 dD; n5 v2; n-1 v1", "n5 v4; w5 v2 dD"]);
    job.merge().quietly().succeeds();
    assert_eq!(folder.brief(MERGED), "n-1 v1; n5 v2; n5 v3 dD; n5 v4; w5 v1; w5 v2 dD");
    job.merge_simplified().quietly().succeeds();
    assert_eq!(folder.brief(MERGED), "n-1 v1; n5 v4; w5 v2 dD");
}

#[test]
fn an_object_that_returns_after_a_delete_is_kept() {
    let folder = Folder::new();
    job(&folder, &["n1 v3 dD", "n1 v3"]).merge_simplified().quietly().succeeds();
    assert_eq!(folder.brief(MERGED), "n1 v3");
    let lower = job(&folder, &["n1 v4 dD", "n1 v3"]);
    lower.merge_simplified().warns("n1 is deleted in one diff and returns at a lower version").succeeds();
    assert_eq!(folder.brief(MERGED), "n1 v3");
    lower.merge().warns("the delete wins").succeeds();
}

#[test]
fn of_several_deletes_the_highest_is_kept() {
    let folder = Folder::new();
    job(&folder, &["n1 v6 dD", "n1 v3", "n1 v3 dD"]).merge_simplified().succeeds();
    assert_eq!(folder.brief(MERGED), "n1 v6 dD");
}

#[test]
fn a_base_and_its_diffs_start_a_history() {
    let folder = Folder::with(&[("0.osc", "n1 v2; n2 v1"), ("1.osc", "n2 v1; n1 v3 dD")]);
    folder.add("base.osm.pbf", "n1 v1; w1 v1", Folder::POSITION);
    Job::new(&folder, &["base.osm.pbf", "0.osc", "1.osc"], "h.osh.pbf").merge().succeeds();
    assert_eq!(folder.brief("h.osh.pbf"), "n1 v1; n1 v2; n1 v3 dD; n2 v1; w1 v1");
    assert_eq!(folder.osmium("fileinfo -g header.with_history h.osh.pbf").succeeds().stdout, "yes\n");
    assert_eq!(folder.position("h.osh.pbf"), [""; 0]);

    Job::new(&folder, &["base.osm.pbf"], "alone.osh.pbf").merge().succeeds();
    assert_eq!(folder.position("alone.osh.pbf"), folder.position("base.osm.pbf"));
}

#[test]
fn a_version_that_a_history_loses_is_reported() {
    let folder = Folder::with(&[("0.osc", "n1 v2"), ("1.osc", "n1 v2 dD")]);
    Job::new(&folder, &["0.osc", "1.osc"], "h.osh").merge().warns("n1 is deleted or restored without").succeeds();
}

#[test]
fn a_bad_input_or_a_snapshot_as_output_leaves_nothing() {
    let folder = Folder::with(&[("0.osc", "n1 v2 dD")]);
    folder.write("cut.osc", "<osmChange version=\"0.6\"><create><node id=\"1\"/>");
    Job::new(&folder, &["0.osc"], "out.osm.pbf").merge().fails(ErrorKind::Usage).says("come back to life");
    Job::new(&folder, &["0.osc", "cut.osc"], "out.osc").merge().fails(ErrorKind::Input).says("cut.osc");
    Job::new(&folder, &["0.osc", "absent.osc"], "out.osc").merge().fails(ErrorKind::Io).says("absent.osc");
    assert_eq!(folder.files(".").len(), 2);
}
