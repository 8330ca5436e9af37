//! One route through a build, and the whole build as a matrix.

use osmtide_fixtures::Town;
use osmtide_model::ErrorKind;
use osmtide_routing::{BuildOptions, ExportOptions, ManifestForm, RouteOptions, Vertices, Waypoint, Weight};
use osmtide_testkit::call;
use serde_json::{Value, json};

use crate::builds::{CROSSING, grid, python};
use crate::support::{at_zoom, build, build_with, export, route, route_with, usual};

#[test]
fn a_route_runs_between_nodes_or_points_on_the_way() {
    let town = Town::new(CROSSING);
    build(&town, "g").succeeds();
    let whole = route(&town, "n1", "n5");
    assert_eq!(whole.length_m, 365.31);
    assert_eq!(whole.duration_s, 44.88);
    assert_eq!(whole.ways, [1, 4]);
    assert_eq!(route(&town, "10.010,50.010", "10.012,50.008").nodes, [1, 2, 5]);
    assert_eq!(route(&town, "n2", "n2").length_m, 0.0);

    // Half of w1 and half of w4, from 11 m beside the road.
    let halves = route(&town, "10.011,50.0101", "10.012,50.009");
    assert_eq!(halves.length_m, 182.65);
    assert_eq!(halves.snapped_m, [11.12, 0.0]);
    let mut map = Vec::new();
    halves.write_geojson(&mut map).unwrap();
    let map: Value = serde_json::from_slice(&map).unwrap();
    assert_eq!(
        map["features"][0]["geometry"]["coordinates"],
        json!([[10.011, 50.01], [10.012, 50.01], [10.012, 50.009]])
    );
    assert_eq!(route(&town, "10.012,50.0095", "10.012,50.0085").length_m, 111.2);
    assert!(route_with(&town, "10.012,50.0085", "10.012,50.0095", RouteOptions::default()).is_err());
}

#[test]
fn where_there_is_no_route_it_says_why() {
    let town = Town::new(CROSSING);
    build(&town, "g").succeeds();
    let wide = RouteOptions::default();
    let narrow = RouteOptions { radius: 500.0, ..wide };
    for (from, to, options, cause) in [
        ("n5", "n1", wide, "no allowed way"),
        ("n1", "n9", wide, "n9 is on no road"),
        ("n1", "50.01,10.01", wide, "longitude comes first"),
        ("-10.01,-50.01", "n1", wide, "near -10.01,-50.01"),
        ("n1", "10.0,50.01", narrow, "no road of the graph is near"),
    ] {
        let why = route_with(&town, from, to, options).unwrap_err().to_string();
        assert!(why.contains(cause), "{from} to {to}: {why}");
    }
    call(|| "w1".parse::<Waypoint>()).fails(ErrorKind::Input).says("neither a point");
    call(|| "10,95".parse::<Waypoint>()).fails(ErrorKind::Input).says("not on the globe");
    let elsewhere = call(|| osmtide_routing::route(&town.path("stream"), Waypoint::Node(1), Waypoint::Node(2), wide));
    elsewhere.fails(ErrorKind::Input).says("no routing build");
}

#[test]
fn a_short_route_reads_the_same_few_partitions_of_a_graph_ten_times_as_large() {
    for form in [ManifestForm::Single, ManifestForm::Sharded] {
        let [small, large] = [5, 16].map(|side| {
            let town = Town::new(&grid(side));
            build_with(&town, "g", &BuildOptions { manifest: Some(form), ..at_zoom(16) }).succeeds();
            route(&town, "10.0,50.0", "10.004,50.004").partitions_read
        });
        assert!(small == large && small < 10, "{small} {large}");
    }
}

#[test]
fn a_sharded_build_finds_a_long_segment_from_another_partition() {
    let town = Town::new("n1 v1 x10.01 y50\nn2 v1 x10.3 y50\nw1 v1 Thighway=primary,oneway=yes Nn1,n2");
    build_with(&town, "g", &BuildOptions { manifest: Some(ManifestForm::Sharded), ..usual() }).succeeds();
    for [from, to] in [["n1", "n2"], ["10.01,50", "10.299,50"]] {
        assert_eq!(route(&town, from, to).ways, [1]);
    }
}

#[test]
fn the_matrix_of_nodes_has_the_lighter_of_two_parallel_edges() {
    let town = Town::new(&CROSSING.replace("w6 v1 Thighway=footway Nn4,n9", "w6 v1 Thighway=service Nn1,n2"));
    build(&town, "g").succeeds();
    let exported = export(&town, ExportOptions { vertices: Vertices::Nodes, weight: Weight::Cost });
    assert_eq!([exported.vertices, exported.arcs], [7, 11]);
    let code = "
import numpy, scipy.sparse
print([numpy.load('../g.npz')['ids'].tolist(), float(scipy.sparse.load_npz('../g.npz')[0, 1])])";
    assert_eq!(python(&town.path("g"), code, ""), json!([[1, 2, 3, 4, 5, 6, 7], 12.86]));
}
