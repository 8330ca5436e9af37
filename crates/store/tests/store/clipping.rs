//! Keeping a replica to a region, case by case. The region is the square from 0,0 to 1,1.

use std::collections::BTreeSet;

use osmtide_formats::poly;
use osmtide_geometry::Region;
use osmtide_model::{ErrorKind, Result};
use osmtide_replication::{Clip, ClipSummary};
use osmtide_testkit::square::{self, BASE, scene};
use osmtide_testkit::{Scene, call, write_with_osmium};

use crate::replicas::{
    KINDS, PBF, REPLAYED, ledgered_diffs, ledgered_settings, objects, repair, replay, replica, start,
};
use crate::updating::{clip, updating};

const UNCHANGED: &str = "n1 n2 n3 n4 n5 n6 w1 w2 w3 r1";

fn the_square(margin: u32) -> Clip {
    clip("0,0,1,1", margin)
}

fn polygon(poly: &str) -> Result<Clip> {
    Clip::new(&Region::from_polygons(poly::parse(poly)?)?, 0)
}

fn ids(scene: &Scene, name: &str) -> String {
    square::ids(&objects(scene, name))
}

/// Checks what both kinds of replica hold afterwards, and gives the summary's part on clipping.
#[track_caller]
fn clipped(diffs: &[&str], margin: u32, expected: &str) -> ClipSummary {
    let scene = scene(diffs);
    let [of_pbf, of_store] = KINDS.map(|name| {
        start(&scene, name);
        updating(&scene, name).keep_to(the_square(margin)).run().succeeds().clipped.unwrap()
    });
    assert_eq!(KINDS.map(|name| ids(&scene, name)), [expected; 2]);
    assert_eq!(of_pbf.outside, of_store.outside);
    assert_eq!(of_pbf.left_region, of_store.left_region);
    assert_eq!(of_pbf.incomplete_ways, of_store.incomplete_ways);
    of_pbf
}

#[test]
fn what_lies_outside_is_left_out() {
    let diff = "n10 v1 x9 y9; n11 v1 x9 y8; n12 v1 x0.5 y0.5; n99 v2 dD; w10 v1 Nn10,n11; r10 v1 Mw10@,n4@";
    let summary = clipped(&[diff], 0, "n1 n2 n3 n4 n5 n6 n12 w1 w2 w3 r1");
    assert_eq!(summary.outside, 5);
    assert_eq!(summary.left_region, 0);
    assert_eq!(summary.incomplete_ways, BTreeSet::new());
}

#[test]
fn a_way_brings_the_outside_nodes_of_its_diff_and_relations_follow_their_members() {
    let diff = "n10 v1 x9 y9; w10 v1 Nn1,n10; r10 v1 Mr11@; r11 v1 Mw10@";
    clipped(&[diff], 0, "n1 n2 n3 n4 n5 n6 n10 w1 w2 w3 w10 r1 r10 r11");
}

#[test]
fn objects_that_leave_are_removed_with_the_nodes_that_only_they_needed() {
    assert_eq!(clipped(&["n3 v2 x1.5 y1.5"], 0, "n1 n2 n5 n6 w1 w3 r1").left_region, 3);
    clipped(&["n2 v2 x1.5 y1.5"], 0, UNCHANGED);
    clipped(&["w2 v2 dD"], 0, "n1 n2 n3 n5 n6 w1 w3 r1");
    clipped(&["w10 v1 Nn1,n4", "w2 v2 dD"], 0, "n1 n2 n3 n4 n5 n6 w1 w3 w10 r1");
    clipped(&["r1 v2 Mw77@"], 0, "n1 n2 n3 n4 n5 n6 w1 w2 w3");
}

#[test]
fn what_the_base_held_outside_is_kept_current() {
    clipped(&["n5 v2 x3 y5; n7 v1 x4 y4; w3 v2 Nn5,n6,n7"], 0, "n1 n2 n3 n4 n5 n6 n7 w1 w2 w3 r1");
}

#[test]
fn incomplete_ways_are_listed_in_the_summary_and_the_ledger() {
    let diffs = ["n10 v1 x1.001 y0.5", "w1 v2 Nn1,n10; w10 v1 Nn1,n88", "w10 v2 Nn1,n2"];
    let summary = clipped(&diffs, 0, "n1 n2 n3 n4 n5 n6 w1 w2 w3 w10 r1");
    assert_eq!(summary.incomplete_ways, BTreeSet::from([1]), "a later diff completed way 10");

    let scene = scene(&diffs);
    start(&scene, PBF);
    updating(&scene, PBF).keep_to(the_square(0)).run().succeeds();
    assert_eq!(ledgered_diffs(&scene, PBF)[1].clipped.as_ref().unwrap().incomplete_way_ids, [1, 10]);

    // Node 10 is 111 m outside.
    let summary = clipped(&diffs, 120, "n1 n2 n3 n4 n5 n6 n10 w1 w2 w3 w10 r1");
    assert_eq!(summary.incomplete_ways, BTreeSet::new());
}

#[test]
fn the_region_is_remembered_until_it_is_changed_or_forgotten() {
    let scene = scene(&["n10 v1 x0.1 y0.8; n11 v1 x0.8 y0.1", "n12 v1 x0.1 y0.8; n13 v1 x9 y9", "n14 v1 x9 y9"]);
    let half = polygon("half\n1\n0 0\n1 0\n1 1\nEND\nEND\n").unwrap();
    for name in KINDS {
        start(&scene, name);
        updating(&scene, name).keep_to(half.clone()).until(100).run().succeeds();
        let remembered = replica(&scene, name).settings().unwrap().region.unwrap();
        assert_eq!(remembered.to_string(), "a polygon within 0,0,1,1");
        updating(&scene, name).until(101).run().succeeds();
        updating(&scene, name).keep_to(the_square(0)).until(102).run().succeeds();
        updating(&scene, name).keep_to(the_square(0)).until(102).run().succeeds();
        updating(&scene, name).forget_region().run().succeeds();
        assert_eq!(ids(&scene, name), "n1 n2 n3 n4 n5 n6 n11 n12 n14 w1 w2 w3 r1");
        assert_eq!(ledgered_settings(&scene, name).len(), 3);
        replay(&scene, Scene::REPLICA, name, 103).succeeds();
        assert_eq!(objects(&scene, REPLAYED), objects(&scene, name));
    }
}

#[test]
fn an_output_inherits_the_region() {
    let scene = scene(&["n10 v1 x9 y9", "n11 v1 x9 y9"]);
    start(&scene, PBF);
    updating(&scene, PBF).keep_to(the_square(0)).until(100).run().succeeds();
    updating(&scene, PBF).until(101).output(scene.path("copy.osm.pbf")).run().succeeds();
    updating(&scene, "copy.osm.pbf").run().succeeds();
    assert_eq!(ids(&scene, "copy.osm.pbf"), UNCHANGED);
}

#[test]
fn a_repair_keeps_the_region_and_refuses_a_much_wider_snapshot() {
    let scene = scene(&["n10 v1 x9 y9", "n11 v1 x9 y9"]);
    let wide = BASE.replace("w1 v1 N", "n7 v1 x9 y9\nw1 v1 N");
    write_with_osmium(scene.path("wide.osm.pbf"), &wide, &scene.header_options(101));
    write_with_osmium(scene.path("fresh.osm.pbf"), BASE, &scene.header_options(101));
    for name in KINDS {
        start(&scene, name);
        updating(&scene, name).keep_to(the_square(0)).until(100).run().succeeds();
        repair(&scene, name, "wide.osm.pbf").fails(ErrorKind::Position).says("outside the replica's region");
        repair(&scene, name, "fresh.osm.pbf").succeeds();
        updating(&scene, name).run().succeeds();
        assert_eq!(ids(&scene, name), UNCHANGED);
    }
}

#[test]
fn what_cannot_be_clipped_is_refused() {
    let points: String = (0..30_001).map(|step| format!("{} {}\n", f64::from(step) / 1e5, step % 2)).collect();
    call(|| polygon(&format!("fine\n1\n{points}END\nEND\n"))).fails(ErrorKind::Limit).says("simplify");

    let scene = scene(&[]);
    write_with_osmium(scene.path("past.osh.pbf"), BASE, &scene.header_options(100));
    updating(&scene, "past.osh.pbf").keep_to(the_square(0)).run().fails(ErrorKind::Usage).says("history");
}
