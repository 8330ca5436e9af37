//! `derive-changes`: its flags, its exit codes and standard input.

use osmtide_testkit::Folder;

#[test]
fn flags_choose_the_form_of_a_delete() {
    let folder = Folder::with(&[("a.osm", "n1 v2 t2020-01-01T00:00:00Z Ta=b x1 y2"), ("b.osm", "")]);
    let derive = |flag| folder.osmtide("derive-changes a.osm b.osm -O -o c.osc").args(flag).succeeds();
    derive("");
    assert_eq!(folder.brief("c.osc"), "n1 v2 dD");
    derive("--increment-version");
    assert_eq!(folder.brief("c.osc"), "n1 v3 dD");
    derive("--keep-details");
    assert_eq!(folder.brief("c.osc"), "n1 v2 dD Ta=b");
    let stamped = folder.osmtide("derive-changes a.osm b.osm --update-timestamp -f opl").succeeds().stdout;
    assert!(stamped.contains(" t20") && !stamped.contains("t2020"), "{stamped}");
}

#[test]
fn a_step_back_needs_a_person() {
    let folder = Folder::with(&[("a.osm.pbf", "n1 v3"), ("b.osm.pbf", "n1 v2")]);
    folder.osmtide("derive-changes a.osm.pbf b.osm.pbf -o c.osc").exits(4).says("n1 (version 3 to 2)");
}

#[test]
fn a_history_on_standard_input_is_refused() {
    let folder = Folder::with(&[("a.osm.pbf", "n1 v1"), ("h.osh.pbf", "n1 v1")]);
    let derive = folder.osmtide("derive-changes - a.osm.pbf -F pbf -o c.osc");
    derive.stdin(folder.read("h.osh.pbf")).exits(2).says("history");
}
