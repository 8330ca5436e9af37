//! `apply-changes`, with the faults of osmium's that it must not have.

use osmtide_testkit::{Quirks, World, print};

use crate::folder::{Folder, POSITION};

/// One is spliced, and the other streamed.
const OUTPUTS: [&str; 2] = ["out.osm.pbf", "out.osm"];

#[track_caller]
fn assert_applies(base: &str, changes: &[&str], expected: &str) {
    let folder = Folder::with(&[("base.osm.pbf", base)]);
    let mut names = String::new();
    for (number, objects) in changes.iter().enumerate() {
        folder.add(&format!("{number}.osc.gz"), objects, "");
        names += &format!(" {number}.osc.gz");
    }
    for output in OUTPUTS {
        folder.osmtide(&format!("apply-changes base.osm.pbf {names} -o {output}")).succeeds();
        assert_eq!(folder.brief(output), expected, "{output}");
    }
}

#[test]
fn a_delete_of_equal_version_and_timestamp_takes_effect() {
    assert_applies("n1 v2 t2020-01-01T00:00:00Z; n2 v1", &["n1 v2 t2020-01-01T00:00:00Z dD"], "n2 v1");
}

#[test]
fn the_last_node_does_not_hide_a_first_way_of_its_number() {
    assert_applies("n5 v1; w5 v1 Nn5; r5 v1", &["n5 v2"], "n5 v2; w5 v1; r5 v1");
    assert_applies("n5 v3", &["w5 v1 Nn5"], "n5 v3; w5 v1");
}

#[test]
fn files_take_effect_one_at_a_time() {
    assert_applies("n1 v3 Ta=old", &["n1 v4 dD", "n1 v3 Ta=back"], "n1 v3 Ta=back");
    assert_applies("n1 v3", &["n1 v4 dD; n1 v3"], "");
    assert_applies("n1 v3", &["n1 v5; n1 v4 dD"], "n1 v5");
}

#[test]
fn a_return_that_may_come_from_files_out_of_order_is_reported() {
    let folder = Folder::with(&[("base.osm", "n1 v2"), ("1.osc", "n1 v3"), ("2.osc", "n1 v4 dD")]);
    assert_eq!(folder.osmtide("apply-changes base.osm 1.osc 2.osc -f opl").succeeds().stderr, "");
    folder.osmtide("apply-changes base.osm 2.osc 1.osc -f opl").succeeds().says("n1").says("oldest first");
}

#[test]
fn an_unsorted_base_is_refused_and_leaves_nothing() {
    let folder = Folder::with(&[("base.osm.pbf", "n1 v1; w1 v1; n2 v1"), ("c.osc", "r1 v1")]);
    for output in OUTPUTS {
        folder.osmtide("apply-changes base.osm.pbf c.osc -o").arg(output).exits(2).says("not sorted");
    }
    assert_eq!(folder.count_files(), 2);
}

#[test]
fn the_header_has_only_the_position_that_the_user_gives() {
    let folder = Folder::with(&[("c.osc", "n1 v2")]);
    folder.add("base.osm.pbf", "n1 v1", POSITION);
    for format in ["pbf", "pbf,pbf_compression=none"] {
        let apply = || folder.osmtide("apply-changes base.osm.pbf c.osc -O -o out.osm.pbf --fsync -f").arg(format);
        apply().succeeds();
        assert_eq!(folder.position("out.osm.pbf"), [""; 0]);
        apply()
            .args("--output-header osmosis_replication_base_url! --output-header osmosis_replication_sequence_number=8")
            .succeeds();
        assert_eq!(folder.position("out.osm.pbf"), ["\"http://127.0.0.1:9/\"", "\"8\""]);
    }
}

#[test]
fn blocks_without_changes_are_copied() {
    let folder = Folder::with(&[("c.osc", "r1 v9")]);
    folder.write("base.opl", print::opl(World::new(1, 3000, Quirks::default()).objects()));
    folder.osmtide("cat base.opl -o base.osm.pbf -f pbf,pbf_compression=none").succeeds();
    folder.osmtide("apply-changes base.osm.pbf c.osc -o out.osm.pbf").succeeds();
    let nodes = &folder.read("base.osm.pbf")[200..10_000];
    assert!(folder.read("out.osm.pbf").windows(nodes.len()).any(|bytes| bytes == nodes));
}

#[test]
fn either_input_can_be_standard_input_and_the_output_can_be_the_base() {
    let folder = Folder::with(&[("base.osm.pbf", "n1 v1"), ("c.osc.gz", "n2 v1")]);
    let base = folder.read("base.osm.pbf");
    folder.osmtide("apply-changes - c.osc.gz -F pbf -o a.osm.pbf").stdin(&base).succeeds();
    assert_eq!(folder.brief("a.osm.pbf"), "n1 v1; n2 v1");
    folder.osmtide("apply-changes - - -F pbf -f opl").exits(2).says("only once");

    let in_place = || folder.osmtide("apply-changes base.osm.pbf - --change-file-format osc.gz -o base.osm.pbf -j");
    in_place().exits(2).says("exists");
    in_place().arg("-O").stdin(&folder.read("c.osc.gz")[..40]).exits(2).says("cut off");
    assert_eq!(folder.read("base.osm.pbf"), base);
    assert_eq!(in_place().arg("-O").stdin(folder.read("c.osc.gz")).succeeds().json()["created"]["nodes"], 1);
    assert_eq!(folder.brief("base.osm.pbf"), "n1 v1; n2 v1");
}

#[test]
fn snapshots_histories_and_changes_are_not_taken_for_each_other() {
    let folder = Folder::with(&[("s.osm.pbf", "n1 v1"), ("h.osh.pbf", "n1 v1; n1 v2 dD"), ("c.osc", "n2 v1")]);
    folder.write("named.osh.pbf", folder.read("s.osm.pbf"));
    folder.osmtide("apply-changes -H s.osm.pbf c.osc -o out.pbf").exits(2).says("not a history");
    folder.osmtide("apply-changes named.osh.pbf c.osc -o out.osh.pbf").exits(2).says("not a history");
    folder.osmtide("apply-changes h.osh.pbf c.osc -o out.osm.pbf").exits(2).says("come back to life");
    folder.osmtide("apply-changes c.osc s.osm.pbf -o out.osm.pbf").exits(2).says("not a base");
    assert_eq!(folder.count_files(), 4);
}

#[test]
fn locations_on_ways_are_refused() {
    let folder = Folder::with(&[("plain.osm", "n1 v1 x1 y1; w1 v1 Nn1"), ("c.osc", "n1 v2 x2 y2")]);
    folder.osmium("add-locations-to-ways -i flex_mem plain.osm -o base.osm.pbf").succeeds();
    for options in ["-o out.osm.pbf", "-o out.osm", "-o out.osm.pbf --locations-on-ways"] {
        folder.osmtide("apply-changes base.osm.pbf c.osc").args(options).exits(2).says("LocationsOnWays");
    }
}

#[test]
fn a_redaction_replaces_a_version_whatever_its_time() {
    let history = "n1 v1 t2020-01-02T00:00:00Z Ta=secret; n1 v2 t2020-01-03T00:00:00Z";
    let folder = Folder::with(&[("h.osh.pbf", history), ("c.osc", "n1 v1 t2020-01-01T00:00:00Z Ta=x")]);
    folder.osmtide("apply-changes h.osh.pbf c.osc -o kept.osh.pbf").succeeds();
    assert_eq!(folder.brief("kept.osh.pbf"), "n1 v1 Ta=secret; n1 v2");
    folder.osmtide("apply-changes --redact h.osh.pbf c.osc -o redacted.osh.pbf").succeeds();
    assert_eq!(folder.brief("redacted.osh.pbf"), "n1 v1 Ta=x; n1 v2");
}

#[test]
fn a_change_that_has_no_effect_is_reported() {
    let folder = Folder::with(&[
        ("base.osm.pbf", "n1 v2 Ta=old; n2 v2; n3 v2"),
        ("old.osc", "n2 v1; n3 v3"),
        ("bare.osc", "n1 Ta=new; n2 dD"),
        ("twice.osc", "n3 v3 Ta=1; n3 v3 Ta=2"),
    ]);
    for output in ["out.osm.pbf", "out.osm"] {
        let apply = |changes| folder.osmtide("apply-changes -O base.osm.pbf -o").arg(output).args(changes).succeeds();
        apply("old.osc").says("n2 keeps its newer version");
        apply("bare.osc").says("n1 (like 1 more) keeps").says("cat -c version -c timestamp");
        apply("twice.osc").says("n3 is there twice");
    }
    folder.osmtide("cat -c version -c timestamp base.osm.pbf -o bare.osm.pbf").succeeds();
    assert_eq!(folder.osmtide("apply-changes bare.osm.pbf bare.osc -o new.osm").succeeds().stderr, "");
    assert_eq!(folder.brief("new.osm"), "n1 v0 Ta=new; n3 v0");
    folder
        .osmtide("merge-changes -s old.osc bare.osc -o both.osc")
        .succeeds()
        .says("n2 has a record without a version");
}
