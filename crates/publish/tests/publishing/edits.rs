//! The edits that a clipped or filtered diff loses.

use osmtide_export::Strategy;
use osmtide_publish::Options;
use osmtide_testkit::Scene;

use crate::folders::{assert_current, diff_of};
use crate::stores::{SQUARE, edit, fixture};
use crate::support::{Cut, summary};

/// Publishes the base and then each edit, and checks the diff that it gives.
#[track_caller]
fn assert_diffs(base: &str, cut: Cut<'_>, steps: &[(&str, &str)]) -> Scene {
    let mut scene = fixture(base);
    cut.publish(&scene, "out", &Options::default()).succeeds();
    steps.iter().for_each(|(opl, _)| edit(&mut scene, opl));
    cut.publish(&scene, "out", &Options::default()).succeeds();
    for (sequence, (opl, expected)) in (2..).zip(steps) {
        assert_eq!(summary(&scene, sequence), *expected, "after {opl}");
    }
    scene
}

#[test]
fn a_way_comes_and_goes_with_its_outside_nodes() {
    let scene = assert_diffs(
        "n1 v1 x1 y1; n2 v1 x5 y5; n3 v4 x6 y6; w1 v1 Nn2,n3; r1 v1 Mw1@; r2 v1 Mr1@",
        Cut::of(SQUARE),
        &[
            ("w1 v2 Nn2,n3,n1", "n2v1 n3v4 w1v2 r1v1 r2v1"),
            ("n3 v5 x7 y7", "n3v5"),
            ("w1 v3 Nn2,n3", "-n2v1 -n3v5 -w1v2 -r1v1 -r2v1"),
            ("n3 v6 x8 y8", ""),
            ("n2 v2 x1 y2", "n2v2 n3v6 w1v3 r1v1 r2v1"),
        ],
    );
    assert_current(&scene, "out/latest.osm.pbf", SQUARE);
}

#[test]
fn smart_completes_a_multipolygon_for_as_long_as_it_is_one() {
    assert_diffs(
        "n1 v1 x1 y1; n2 v1 x5 y5; n3 v1 x6 y6; w1 v1 Nn2,n3; r1 v1 Mn1@,w1@",
        Cut { strategy: Strategy::Smart, ..Cut::of(SQUARE) },
        &[
            ("r1 v2 Ttype=multipolygon Mn1@,w1@", "n2v1 n3v1 w1v1 r1v2"),
            ("n3 v2 x7 y7", "n3v2"),
            ("n1 v2 x3 y3", "-n1v1 -n2v1 -n3v2 -w1v1 -r1v2"),
        ],
    );
}

#[test]
fn objects_gain_and_lose_the_filters_tags_and_a_cycle_does_not_keep_itself() {
    assert_diffs(
        "n1 v1 x1 y1; n2 v1 x5 y5; w1 v1 Nn1,n2; r1 v1 Mr2@; r2 v1 Mr1@,n1@; r3 v1 Mr1@",
        Cut::filtered(&["railway"]),
        &[
            ("w1 v2 Trailway=rail Nn1,n2", "n1v1 n2v1 w1v2"),
            ("r3 v2 Trailway=yes Mr1@", "r1v1 r2v1 r3v2"),
            ("w1 v3 dD", "-n2v1 -w1v2"),
            ("r3 v3 Mr1@", "-n1v1 -r1v1 -r2v1 -r3v2"),
        ],
    );
}

#[test]
fn a_delete_repeats_the_old_version_and_time_and_nothing_else() {
    let scene = assert_diffs(
        "n1 v3 c7 t2020-01-01T00:00:00Z i5 ume Ta=b x1 y1",
        Cut::of(SQUARE),
        &[("n1 v4 dD c8 t2024-01-01T00:00:00Z i6 uyou", "-n1v3")],
    );
    let opl = osmtide_testkit::print::opl(&diff_of(&scene.path("out"), 2));
    assert_eq!(opl, "n1 v3 dD c0 t2020-01-01T00:00:00Z i0 u T x y\n");
}
