//! The gate on canary routes.

use crate::support::{Town, grid, manifest};

#[test]
fn one_lost_bridge_fails_a_canary_that_names_the_edit() {
    let mut town = Town::new(&grid(10));
    town.write("canaries.txt", "\u{feff}# Ours\r\n\r\nn1\tn3  the bridge\r\n10.0, 50.02  10.02, 50.02 # no name\r\n");
    let build = |town: &Town, options: &str| town.build("-o g --canaries canaries.txt").args(options);
    build(&town, "").succeeds();
    let good = manifest(&town.path("g"));

    town.edit("w4 v2 dD c77 i5 uMapper\nw150 v2 dD");
    let refusal = build(&town, "").exits(4);
    let refusal = refusal.says("\"the bridge\" from n1 to n3 grew from 572 to 1461 m").says("stays live");
    assert!(!refusal.says("w4 left_network, in changeset 77 by \"Mapper\"").stderr.contains("w150"));
    assert_eq!(manifest(&town.path("g")), good);
    build(&town, "--max-canary-growth 200").succeeds();

    town.edit("w2 v2 dD\nw3 v2 dD");
    build(&town, "").exits(4).says("has no route: n1 is on no road").says("w3 left_network");
    build(&town, "--accept").succeeds().says("accepted although the canary");
}

#[test]
fn a_slower_route_of_the_same_length_fails_too() {
    let mut town = Town::new(&grid(3));
    town.write("canaries.txt", "n1 n2");
    town.build("-o g --canaries canaries.txt --manifest sharded").succeeds();
    town.edit("w2 v2 Thighway=residential,maxspeed=10 Nn1,n2");
    town.build("-o g --canaries canaries.txt").exits(4).says("from 41 to 129 s").says("w2 tags_changed (maxspeed)");
}

#[test]
fn a_point_does_not_slip_onto_another_road() {
    let mut town = Town::new(&grid(3));
    town.write("canaries.txt", "10.008,50.0 10.002,50.0");
    town.build("-o g --canaries canaries.txt").succeeds();
    town.edit("w2 v2 dD");
    town.build("-o g --canaries canaries.txt").exits(4).says("has lost the road").says("w2 left_network");
}

#[test]
fn a_bad_file_is_refused_with_its_line() {
    let town = Town::new(&grid(3));
    for (text, cause) in [("n1 n2\nn3", "line 2"), ("from to", "neither a point"), ("# none", "has no canary")] {
        town.write("canaries.txt", text);
        town.build("-o g --canaries canaries.txt").exits(2).says(cause);
    }
    town.write("canaries.txt", "n1 n99");
    town.build("-o g --canaries canaries.txt").exits(4).says("nothing is promoted");
    town.build("-o g").succeeds();
    town.build("-o g --canaries canaries.txt").exits(4).says("the live build fails");
}
