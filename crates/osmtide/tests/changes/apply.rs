//! `apply-changes`: its flags, and standard input.

use osmtide_testkit::Folder;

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
fn the_header_has_the_position_that_the_user_gives() {
    let folder = Folder::with(&[("c.osc", "n1 v2")]);
    folder.add("base.osm.pbf", "n1 v1", Folder::POSITION);
    folder
        .osmtide("apply-changes base.osm.pbf c.osc -o out.osm.pbf --fsync -f pbf")
        .args("--output-header osmosis_replication_base_url! --output-header osmosis_replication_sequence_number=8")
        .succeeds();
    assert_eq!(folder.position("out.osm.pbf"), ["\"http://127.0.0.1:9/\"", "\"8\""]);
}

#[test]
fn flags_ask_for_a_history_and_for_a_redaction() {
    let folder = Folder::with(&[
        ("s.osm.pbf", "n1 v1"),
        ("h.osh.pbf", "n1 v1 t2020-01-02T00:00:00Z Ta=secret"),
        ("c.osc", "n1 v1 t2020-01-01T00:00:00Z Ta=x"),
    ]);
    folder.osmtide("apply-changes -H s.osm.pbf c.osc -o out.pbf").exits(2).says("not a history");
    folder.osmtide("apply-changes --redact h.osh.pbf c.osc -o out.osh.pbf").succeeds();
    assert_eq!(folder.brief("out.osh.pbf"), "n1 v1 Ta=x");
}

#[test]
fn osmiums_flag_for_locations_on_ways_is_refused() {
    let folder = Folder::with(&[("base.osm.pbf", "n1 v1"), ("c.osc", "n1 v2")]);
    let apply = folder.osmtide("apply-changes base.osm.pbf c.osc -o out.osm.pbf --locations-on-ways");
    apply.exits(2).says("LocationsOnWays");
}

#[test]
fn the_command_in_the_warning_makes_a_base_for_changes_without_versions() {
    let folder = Folder::with(&[("base.osm.pbf", "n1 v2 Ta=old; n2 v2; n3 v2"), ("bare.osc", "n1 Ta=new; n2 dD")]);
    let remedy = "cat -c version -c timestamp";
    folder.osmtide("apply-changes base.osm.pbf bare.osc -f opl").succeeds().says(remedy);
    folder.osmtide(remedy).args("base.osm.pbf -o bare.osm.pbf").succeeds();
    assert_eq!(folder.osmtide("apply-changes bare.osm.pbf bare.osc -o new.osm").succeeds().stderr, "");
    assert_eq!(folder.brief("new.osm"), "n1 v0 Ta=new; n3 v0");
}
