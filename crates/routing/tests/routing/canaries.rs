//! The gate on canary routes.

use osmtide_fixtures::Town;
use osmtide_model::ErrorKind;
use osmtide_routing::{BuildOptions, Canary, ManifestForm};
use osmtide_testkit::call;

use crate::builds::{grid, manifest};
use crate::support::{build, build_with, usual};

/// The usual options, with the canaries of a file with this text.
fn with_canaries(town: &Town, text: &str) -> BuildOptions {
    town.write("canaries.txt", text);
    BuildOptions { canaries: Canary::read_all(&town.path("canaries.txt")).unwrap(), ..usual() }
}

#[test]
fn one_lost_bridge_fails_a_canary_that_names_the_edit() {
    let mut town = Town::new(&grid(10));
    let options =
        with_canaries(&town, "\u{feff}# Ours\r\n\r\nn1\tn3  the bridge\r\n10.0, 50.02  10.02, 50.02 # no name\r\n");
    build_with(&town, "g", &options).succeeds();
    let good = manifest(&town.path("g"));

    town.edit("w4 v2 dD c77 i5 uMapper\nw150 v2 dD");
    let refusal = build_with(&town, "g", &options).fails(ErrorKind::Gate);
    let refusal = refusal.says("\"the bridge\" from n1 to n3 grew from 572 to 1461 m").says("stays live");
    assert!(!refusal.says("w4 left_network, in changeset 77 by \"Mapper\"").0.to_string().contains("w150"));
    assert_eq!(manifest(&town.path("g")), good);
    let mut lenient = options.clone();
    lenient.gates.max_canary_growth = 200.0;
    build_with(&town, "g", &lenient).succeeds();

    town.edit("w2 v2 dD\nw3 v2 dD");
    let refusal = build_with(&town, "g", &options).fails(ErrorKind::Gate);
    refusal.says("has no route: n1 is on no road").says("w3 left_network");
    build_with(&town, "g", &BuildOptions { accept: true, ..options }).warns("accepted although the canary").succeeds();
}

#[test]
fn a_slower_route_of_the_same_length_fails_too() {
    let mut town = Town::new(&grid(3));
    let options = with_canaries(&town, "n1 n2");
    build_with(&town, "g", &BuildOptions { manifest: Some(ManifestForm::Sharded), ..options.clone() }).succeeds();
    town.edit("w2 v2 Thighway=residential,maxspeed=10 Nn1,n2");
    build_with(&town, "g", &options).fails(ErrorKind::Gate).says("from 41 to 129 s").says("w2 tags_changed (maxspeed)");
}

#[test]
fn a_point_does_not_slip_onto_another_road() {
    let mut town = Town::new(&grid(3));
    let options = with_canaries(&town, "10.008,50.0 10.002,50.0");
    build_with(&town, "g", &options).succeeds();
    town.edit("w2 v2 dD");
    build_with(&town, "g", &options).fails(ErrorKind::Gate).says("has lost the road").says("w2 left_network");
}

#[test]
fn a_bad_file_is_refused_with_its_line() {
    let town = Town::new(&grid(3));
    for (text, cause) in [("n1 n2\nn3", "line 2"), ("from to", "neither a point"), ("# none", "has no canary")] {
        town.write("canaries.txt", text);
        call(|| Canary::read_all(&town.path("canaries.txt"))).fails(ErrorKind::Input).says(cause);
    }
    let options = with_canaries(&town, "n1 n99");
    build_with(&town, "g", &options).fails(ErrorKind::Gate).says("nothing is promoted");
    build(&town, "g").succeeds();
    build_with(&town, "g", &options).fails(ErrorKind::Gate).says("the live build fails");
}
