//! `routing route` and `routing export`

use std::fs;

use serde_json::{Value, json};

use crate::support::{CROSSING, Town, grid, python};

#[test]
fn a_route_runs_between_nodes_or_points_on_the_way() {
    let town = Town::new(CROSSING);
    town.build("-o g").succeeds();
    let route = town.route("n1 n5");
    assert_eq!(json!([route["length_m"], route["duration_s"], route["ways"]]), json!([365.31, 44.88, [1, 4]]));
    assert_eq!(town.route("10.010,50.010 10.012,50.008")["nodes"], json!([1, 2, 5]));
    assert_eq!(town.route("n2 n2")["length_m"], 0.0);

    // Half of w1 and half of w4, from 11 m beside the road.
    let halves = town.route("10.011,50.0101 10.012,50.009 --geojson r.geojson");
    assert_eq!(json!([halves["length_m"], halves["snapped_m"]]), json!([182.65, [11.12, 0.0]]));
    let map: Value = serde_json::from_slice(&fs::read(town.path("r.geojson")).unwrap()).unwrap();
    assert_eq!(
        map["features"][0]["geometry"]["coordinates"],
        json!([[10.011, 50.01], [10.012, 50.01], [10.012, 50.009]])
    );
    assert_eq!(town.route("10.012,50.0095 10.012,50.0085")["length_m"], 111.2);
    assert_eq!(town.route("10.012,50.0085 10.012,50.0095"), Value::Null);
}

#[test]
fn where_there_is_no_route_it_says_why() {
    let town = Town::new(CROSSING);
    town.build("-o g").succeeds();
    for (ends, cause) in [
        ("n5 n1", "no allowed way"),
        ("n1 n9", "n9 is on no road"),
        ("n1 50.01,10.01", "longitude comes first"),
        ("-10.01,-50.01 n1", "near -10.01,-50.01"),
        ("n1 10.0,50.01 --radius 500", "no road of the graph is near"),
    ] {
        assert!(town.osmtide("routing route g").args(ends).exits(1).stdout.contains(cause), "{ends}");
    }
    town.osmtide("routing route g w1 n2").exits(2).says("neither a point");
    town.osmtide("routing route g 10,95 n2").exits(2).says("not on the globe");
    town.osmtide("routing route stream n1 n2").exits(2).says("no routing build");
}

#[test]
fn a_short_route_reads_the_same_few_partitions_of_a_graph_ten_times_as_large() {
    for form in ["single", "sharded"] {
        let [small, large] = [5, 16].map(|side| {
            let town = Town::new(&grid(side));
            town.osmtide("routing build s.tide -o g --zoom 16 --manifest").arg(form).succeeds();
            town.route("10.0,50.0 10.004,50.004")["partitions_read"].as_u64().unwrap()
        });
        assert!(small == large && small < 10, "{small} {large}");
    }
}

#[test]
fn a_sharded_build_finds_a_long_segment_from_another_partition() {
    let town = Town::new("n1 v1 x10.01 y50\nn2 v1 x10.3 y50\nw1 v1 Thighway=primary,oneway=yes Nn1,n2");
    town.build("-o g --manifest sharded").succeeds();
    for ends in ["n1 n2", "10.01,50 10.299,50"] {
        assert_eq!(town.route(ends)["ways"], json!([1]));
    }
}

#[test]
fn the_matrix_of_nodes_has_the_lighter_of_two_parallel_edges() {
    let town = Town::new(&CROSSING.replace("w6 v1 Thighway=footway Nn4,n9", "w6 v1 Thighway=service Nn1,n2"));
    town.build("-o g").succeeds();
    assert_eq!(
        town.osmtide("routing export g -o g.npz --nodes --json").succeeds().json(),
        json!({ "vertices": 7, "arcs": 11 })
    );
    town.osmtide("routing export g -o g.npz").exits(2).says("exists");
    let code = "
import numpy, scipy.sparse
print([numpy.load('../g.npz')['ids'].tolist(), float(scipy.sparse.load_npz('../g.npz')[0, 1])])";
    assert_eq!(python(&town.path("g"), code, ""), json!([[1, 2, 3, 4, 5, 6, 7], 12.86]));
}
