//! Applying changes, with the faults of osmium's that it must not have.

use osmtide_changes::{ApplyOptions, OutputTarget, apply_changes};
use osmtide_formats::{BlobCompression, Header, WriteOptions};
use osmtide_model::{ErrorKind, Sequence};
use osmtide_testkit::{Folder, Quirks, World, print};

use crate::support::{Job, add_changes, with_history, write_pbf};

/// One is spliced, and the other streamed.
const OUTPUTS: [&str; 2] = ["out.osm.pbf", "out.osm"];

#[track_caller]
fn assert_applies(base: &str, changes: &[&str], expected: &str) {
    let folder = Folder::with(&[("base.osm.pbf", base)]);
    let mut inputs = vec!["base.osm.pbf".to_owned()];
    inputs.extend(add_changes(&folder, changes, "osc.gz"));
    for output in OUTPUTS {
        Job::new(&folder, &inputs, output).apply().succeeds();
        assert_eq!(folder.brief(output), expected, "{output}");
    }
}

fn uncompressed() -> WriteOptions {
    WriteOptions { blob_compression: BlobCompression::Raw, ..WriteOptions::default() }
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
    Job::new(&folder, &["base.osm", "1.osc", "2.osc"], "out.opl").apply().quietly().succeeds();
    Job::new(&folder, &["base.osm", "2.osc", "1.osc"], "out.opl").apply().warns("n1").warns("oldest first").succeeds();
}

#[test]
fn an_unsorted_base_is_refused_and_leaves_nothing() {
    let folder = Folder::with(&[("base.osm.pbf", "n1 v1; w1 v1; n2 v1"), ("c.osc", "r1 v1")]);
    for output in OUTPUTS {
        Job::new(&folder, &["base.osm.pbf", "c.osc"], output).apply().fails(ErrorKind::Input).says("not sorted");
    }
    assert_eq!(folder.files(".").len(), 2);
}

#[test]
fn the_header_has_only_the_position_that_the_caller_gives() {
    let folder = Folder::with(&[("c.osc", "n1 v2")]);
    folder.add("base.osm.pbf", "n1 v1", Folder::POSITION);
    let header = |proposed: Header, base: &Header| {
        Ok(Header { server: base.server.clone(), sequence: Some(Sequence(8)), ..proposed })
    };
    for options in [WriteOptions::default(), uncompressed()] {
        let job = Job::new(&folder, &["base.osm.pbf", "c.osc"], "out.osm.pbf").writing(options);
        job.apply().succeeds();
        assert_eq!(folder.position("out.osm.pbf"), [""; 0]);
        let with_position = job.run(|inputs, target| {
            let target = OutputTarget { output: target.output, header: &header };
            apply_changes(&inputs[0], &inputs[1..], target, &ApplyOptions::default())
        });
        with_position.succeeds();
        assert_eq!(folder.position("out.osm.pbf"), ["\"http://127.0.0.1:9/\"", "\"8\""]);
    }
}

#[test]
fn blocks_without_changes_are_copied() {
    let folder = Folder::with(&[("c.osc", "r1 v9")]);
    let base = print::opl(World::new(1, 3000, Quirks::default()).objects());
    write_pbf(&folder, "base.osm.pbf", &base, uncompressed());
    Job::new(&folder, &["base.osm.pbf", "c.osc"], "out.osm.pbf").apply().succeeds();
    let nodes = &folder.read("base.osm.pbf")[200..10_000];
    assert!(folder.read("out.osm.pbf").windows(nodes.len()).any(|bytes| bytes == nodes));
}

#[test]
fn snapshots_histories_and_changes_are_not_taken_for_each_other() {
    let folder = Folder::with(&[("s.osm.pbf", "n1 v1"), ("h.osh.pbf", "n1 v1; n1 v2 dD"), ("c.osc", "n2 v1")]);
    folder.write("named.osh.pbf", folder.read("s.osm.pbf"));
    let job = |base, change, output| Job::new(&folder, &[base, change], output);
    job("s.osm.pbf", "c.osc", "out.pbf").apply_with(&with_history()).fails(ErrorKind::Input).says("not a history");
    job("named.osh.pbf", "c.osc", "out.osh.pbf").apply().fails(ErrorKind::Input).says("not a history");
    job("h.osh.pbf", "c.osc", "out.osm.pbf").apply().fails(ErrorKind::Usage).says("come back to life");
    job("c.osc", "s.osm.pbf", "out.osm.pbf").apply().fails(ErrorKind::Input).says("not a base");
    assert_eq!(folder.files(".").len(), 4);
}

#[test]
fn a_file_of_another_kind_is_called_what_it_is() {
    let folder = Folder::with(&[("real.osm.pbf", "n1 v1"), ("real.osm", "n1 v1")]);
    for (name, bytes, what) in [
        ("a.osm", &folder.read("real.osm.pbf")[..], "this is PBF, not OSM XML"),
        ("a.osm.pbf", &folder.read("real.osm")[..], "this is OSM XML, not PBF"),
        ("a.osm.pbf", b"<!DOCTYPE html><html>", "a web page"),
        ("a.osm.gz", b"PK\x03\x04", "a zip archive"),
        ("a.opl", b"{\"elements\": []}", "JSON"),
        ("a.geojson", b"{}", "only as a region"),
    ] {
        folder.write(name, bytes);
        Job::new(&folder, &[name, name], "out.osm.pbf").apply().fails(ErrorKind::Input).says(what);
    }
}

#[test]
fn locations_on_ways_are_refused() {
    let folder = Folder::with(&[("plain.osm", "n1 v1 x1 y1; w1 v1 Nn1"), ("c.osc", "n1 v2 x2 y2")]);
    folder.osmium("add-locations-to-ways -i flex_mem plain.osm -o base.osm.pbf").succeeds();
    for output in OUTPUTS {
        Job::new(&folder, &["base.osm.pbf", "c.osc"], output).apply().fails(ErrorKind::Input).says("LocationsOnWays");
    }
}

#[test]
fn a_string_that_osmium_cannot_read_is_spliced_in_with_a_warning() {
    let folder = Folder::with(&[("base.osm.pbf", "n1 v1 x1 y1; n2 v1 x1 y1")]);
    folder.write("long.opl", format!("n1 v99 Tnote={} x1 y1\n", "a".repeat(1025)));
    let job = Job::new(&folder, &["base.osm.pbf", "long.opl"], "out.osm.pbf");
    job.apply().warns("n1 has a string of over 1024 bytes").succeeds();
    folder.osmium("cat -f opl out.osm.pbf").exits(1);
}

#[test]
fn a_redaction_replaces_a_version_whatever_its_time() {
    let history = "n1 v1 t2020-01-02T00:00:00Z Ta=secret; n1 v2 t2020-01-03T00:00:00Z";
    let folder = Folder::with(&[("h.osh.pbf", history), ("c.osc", "n1 v1 t2020-01-01T00:00:00Z Ta=x")]);
    let job = Job::new(&folder, &["h.osh.pbf", "c.osc"], "out.osh.pbf");
    job.apply().succeeds();
    assert_eq!(folder.brief("out.osh.pbf"), "n1 v1 Ta=secret; n1 v2");
    job.apply_with(&ApplyOptions { redact: true, ..ApplyOptions::default() }).succeeds();
    assert_eq!(folder.brief("out.osh.pbf"), "n1 v1 Ta=x; n1 v2");
}

#[test]
fn a_change_that_has_no_effect_is_reported() {
    let folder = Folder::with(&[
        ("base.osm.pbf", "n1 v2 Ta=old; n2 v2; n3 v2"),
        ("bare.osm.pbf", "n1 Ta=old; n2; n3"),
        ("old.osc", "n2 v1; n3 v3"),
        ("bare.osc", "n1 Ta=new; n2 dD"),
        ("twice.osc", "n3 v3 Ta=1; n3 v3 Ta=2"),
    ]);
    for output in OUTPUTS {
        let apply = |changes| Job::new(&folder, &["base.osm.pbf", changes], output).apply();
        apply("old.osc").warns("n2 keeps its newer version").succeeds();
        apply("bare.osc").warns("n1 (like 1 more) keeps").warns("cat -c version -c timestamp").succeeds();
        apply("twice.osc").warns("n3 is there twice").succeeds();
    }
    Job::new(&folder, &["bare.osm.pbf", "bare.osc"], "new.osm").apply().quietly().succeeds();
    assert_eq!(folder.brief("new.osm"), "n1 v0 Ta=new; n3 v0");
    let merged = Job::new(&folder, &["old.osc", "bare.osc"], "both.osc").merge_simplified();
    merged.warns("n2 has a record without a version").succeeds();
}
