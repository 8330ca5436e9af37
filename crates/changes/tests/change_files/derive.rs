//! Deriving changes, with the faults of osmium's that it must not have.

use osmtide_changes::DeriveOptions;
use osmtide_model::ErrorKind;
use osmtide_testkit::Folder;

use crate::support::{Job, blocks_of, write_pbf};

/// Two PBFs are read by block, and anything else from start to end.
const SNAPSHOTS: [[&str; 2]; 2] = [["a.osm.pbf", "b.osm.pbf"], ["a.opl", "b.opl"]];

#[track_caller]
fn assert_derives(old: &str, new: &str, expected: &str) {
    for [old_file, new_file] in SNAPSHOTS {
        let folder = Folder::with(&[(old_file, old), (new_file, new)]);
        Job::new(&folder, &[old_file, new_file], "c.osc.gz").derive().succeeds();
        assert_eq!(folder.brief("c.osc.gz"), expected);
        Job::new(&folder, &[old_file, "c.osc.gz"], "out.osm.pbf").apply().succeeds();
        assert_eq!(folder.opl("out.osm.pbf"), folder.opl(new_file));
    }
}

/// Writes a PBF with a block for every two objects, in the order given.
fn in_blocks(folder: &Folder, name: &str, objects: &str) {
    write_pbf(folder, name, &objects.replace("; ", "\n"), blocks_of(2));
}

#[test]
fn the_last_node_does_not_hide_a_first_way_of_its_number() {
    assert_derives("n5 v1", "w5 v1", "n5 v1 dD; w5 v1");
    assert_derives("n5 v2; w5 v1", "w5 v1; r5 v1", "n5 v2 dD; r5 v1");
}

#[test]
fn other_content_at_the_same_version_and_timestamp_is_found() {
    let old = "n1 v1 t2020-01-01T00:00:00Z x1 y1; n2 v1 Ta=b; n3 v1 i1 uann; w1 v1 Nn1,n2; r1 v1 Mn1@a";
    let new = "n1 v1 t2020-01-01T00:00:00Z x1 y2; n2 v1 Ta=c; n3 v1 i1 uanne; w1 v1 Nn2,n1; r1 v1 Mn1@b";
    assert_derives(old, new, "n1 v1; n2 v1 Ta=c; n3 v1; w1 v1; r1 v1");
    assert_derives(old, old, "");
}

#[test]
fn a_step_back_is_refused_and_names_the_objects() {
    let folder = Folder::with(&[
        ("a.osm.pbf", "n1 v3; n2 v1; w7 v2 t2020-01-02T00:00:00Z"),
        ("b.osm.pbf", "n1 v2; n2 v2; w7 v2 t2020-01-01T00:00:00Z"),
    ]);
    let failure = Job::new(&folder, &["a.osm.pbf", "b.osm.pbf"], "c.osc").derive().fails(ErrorKind::Replace);
    let message = failure.says("n1 (version 3 to 2)").says("w7 (version 2 at an earlier time)").0.to_string();
    // The folder's random name may hold any letters.
    assert!(!message.replace(folder.as_ref().to_str().unwrap(), "").contains("n2"), "{message}");
    assert_eq!(folder.files(".").len(), 2);
}

#[test]
fn deletes_have_the_forms_that_osmium_gives_them() {
    let old = "n1 v2 c3 t2020-01-01T00:00:00Z i4 ubob Ta=b x1 y2; w1 v2 c3 t2020-01-01T00:00:00Z Ta=b Nn1";
    let folder = Folder::with(&[("a.osm", old), ("b.osm", "")]);
    let job = Job::new(&folder, &["a.osm", "b.osm"], "ours.osc");
    let plain = DeriveOptions::default;
    for (options, osmium_flags) in [
        (plain(), ""),
        (DeriveOptions { increment_version: true, ..plain() }, "--increment-version"),
        (DeriveOptions { keep_details: true, ..plain() }, "--keep-details"),
        (
            DeriveOptions { keep_details: true, increment_version: true, ..plain() },
            "--keep-details --increment-version",
        ),
    ] {
        job.derive_with(&options).succeeds();
        folder.osmium("derive-changes a.osm b.osm -O -o theirs.osc").args(osmium_flags).succeeds();
        assert_eq!(folder.opl("ours.osc"), folder.opl("theirs.osc"), "{osmium_flags}");
    }
    let time = "2024-05-06T07:08:09Z";
    job.derive_with(&DeriveOptions { timestamp: Some(time.parse().unwrap()), ..plain() }).succeeds();
    assert_eq!(folder.opl("ours.osc").matches(time).count(), 2);
}

#[test]
fn a_history_is_refused_whatever_its_name() {
    let folder = Folder::with(&[("a.osm.pbf", "n1 v1"), ("h.osh.pbf", "n1 v1")]);
    folder.write("b.osm.pbf", folder.read("h.osh.pbf"));
    let job = Job::new(&folder, &["a.osm.pbf", "b.osm.pbf"], "c.osc");
    job.derive().fails(ErrorKind::Input).says("b.osm.pbf is a history");
}

#[test]
fn disorder_is_refused_even_beside_a_block_that_both_files_have() {
    let folder = Folder::new();
    let derive = |files: [&str; 2]| Job::new(&folder, &files, "c.opl").derive();
    in_blocks(&folder, "a.osm.pbf", "n10; n20; n30; n40; n50; n60");
    for unsorted in [
        "n10; n20; n30; n40; n50; n60; n55; n70",
        "n10; n20; n15; n40; n50; n60",
        "n10; n20; n20; n25; n30; n40; n50; n60",
        "n10; n20; n30; n55; n50; n60",
        "n10; n20; n50; n60; n30; n40",
        "n30; n40; n10; n20; n50; n60",
        "n10; n20; n40; n30; n50; n60",
        "n10; n20; n30; n40; n30; n40; n50; n60",
    ] {
        in_blocks(&folder, "b.osm.pbf", unsorted);
        for files in [["a.osm.pbf", "b.osm.pbf"], ["b.osm.pbf", "a.osm.pbf"]] {
            derive(files).fails(ErrorKind::Input).says("b.osm.pbf").says("osmtide sort");
        }
    }
    folder.add("b.opl", "n2; n1", "");
    derive(["a.osm.pbf", "b.opl"]).fails(ErrorKind::Input).says("not sorted");
}

#[test]
fn a_damaged_block_is_refused_unless_both_files_have_it() {
    let folder = Folder::new();
    let derive = |files: [&str; 2]| Job::new(&folder, &files, "c.opl").derive();
    in_blocks(&folder, "a.osm.pbf", "n1; n2; n3; n4; n5; n6; n7; n8");
    let mut bytes = folder.read("a.osm.pbf");
    let in_last_block = bytes.len() - 12;
    bytes[in_last_block] ^= 1;
    folder.write("b.osm.pbf", &bytes);
    derive(["a.osm.pbf", "b.osm.pbf"]).fails(ErrorKind::Input).says("b.osm.pbf: block at byte");
    // Only a block that is never inflated can pass.
    derive(["b.osm.pbf", "b.osm.pbf"]).succeeds();
    assert_eq!(folder.read("c.opl"), b"");
    folder.write("b.osm.pbf", &bytes[..in_last_block]);
    derive(["a.osm.pbf", "b.osm.pbf"]).fails(ErrorKind::Input).says("cut off");
}
