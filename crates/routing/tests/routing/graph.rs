//! What the tables hold, as DuckDB reads them.

use osmtide_fixtures::Town;
use serde_json::json;

use crate::builds::CROSSING;
use crate::support::{build, query};

#[test]
fn roads_are_split_at_junctions_and_borders_with_lengths_and_times() {
    let town = Town::new(CROSSING);
    let built = build(&town, "g").succeeds();
    assert_eq!(built.partitions, 2);
    assert_eq!([built.totals.nodes, built.totals.edges, built.totals.largest_component], [7, 11, 6]);
    // 0.002° of longitude at 50.01° are 142.92 m, and of latitude 222.39 m. The speeds are 0.8 × 50 and 25 km/h.
    assert_eq!(
        query(&town, "SELECT id, source, target, length_m, duration_s FROM edges WHERE way_id IN (1, 4) ORDER BY id"),
        json!([[1_000_000, 1, 2, 142.92, 12.86], [1_000_001, 2, 1, 142.92, 12.86], [4_000_000, 2, 5, 222.39, 32.02]])
    );
    assert_eq!(query(&town, "SELECT id, count(*) FROM nodes WHERE boundary GROUP BY id"), json!([[6, 2]]));
    assert_eq!(
        query(&town, "SELECT class, tags['maxspeed'], geometry::VARCHAR FROM edges WHERE id = 1000001"),
        json!([["primary", "50", "LINESTRING (10.012 50.01, 10.01 50.01)"]])
    );
}

#[test]
fn tags_decide_directions_access_and_speed() {
    let cases = [
        ("highway=primary,oneway=-1", [0, 65]),
        ("highway=motorway", [100, 0]),
        ("highway=motorway,oneway=no", [100, 100]),
        ("highway=primary,junction=roundabout", [65, 0]),
        ("highway=primary,access=no,motorcar=destination", [65, 65]),
        ("highway=primary,access=yes,motor_vehicle:forward=no", [0, 65]),
        ("highway=primary,maxspeed=50,maxspeed:backward=25%20%mph,maxspeed:hgv=10", [40, 32]),
        ("highway=primary,maxspeed=fast,surface=gravel", [40, 40]),
        ("highway=track,tracktype=grade5,access=yes", [10, 10]),
        ("highway=track", [0, 0]),
        ("highway=primary,access=restricted", [0, 0]),
        ("highway=primary,motor_vehicle=taxi", [0, 0]),
        ("highway=primary,construction=yes", [0, 0]),
        ("highway=primary,construction=minor", [65, 65]),
        ("highway=primary,status=impassable", [0, 0]),
        ("highway=primary,width=1.5", [0, 0]),
        ("highway=primary,maxspeed:type=DE:zone30", [24, 24]),
        ("highway=primary,maxspeed=50,zone:maxspeed=DE:30", [40, 40]),
        ("highway=primary,maxheight=5'6\"", [0, 0]),
        ("highway=pedestrian,access=yes", [0, 0]),
        ("highway=pedestrian,motor_vehicle=yes", [5, 5]),
        ("route=ferry,duration=00:20", [3, 3]),
    ];
    let ways: String = (1..).zip(cases).map(|(id, (tags, _))| format!("w{id} v1 T{tags} Nn1,n2\n")).collect();
    let town = Town::new(&format!("n1 v1 x10 y50\nn2 v1 x10 y50.009\n{ways}"));
    build(&town, "g").succeeds();
    let speeds = query(&town, "SELECT way_id, forward, round(length_m / duration_s * 3.6)::INT FROM edges");
    for (id, (tags, expected)) in (1..).zip(cases) {
        let speed = |forward: bool| speeds.as_array().unwrap().iter().find(|row| row[0] == id && row[1] == forward);
        assert_eq!([true, false].map(|way| speed(way).map_or(0, |row| row[2].as_i64().unwrap())), expected, "{tags}");
    }
    assert_eq!(query(&town, "SELECT DISTINCT access FROM edges WHERE way_id = 5"), json!([["destination"]]));
}

#[test]
fn an_unknown_access_value_is_reported_and_counted() {
    let town = Town::new(
        "n1 v1 x10 y50\nn2 v1 x10 y50.001\n\
         w1 v1 Thighway=primary,access=residents Nn1,n2\n\
         w2 v1 Thighway=primary,access=yes,motorcar=on_tuesdays Nn1,n2\n\
         w3 v1 Thighway=primary,access=no,motorcar=on_tuesdays Nn1,n2\n",
    );
    assert_eq!(build(&town, "g").succeeds().totals.unknown_access, 2);
    let found = query(&town, "SELECT DISTINCT way_id, access FROM edges ORDER BY ALL");
    assert_eq!(found, json!([[1, "residents"], [2, "on_tuesdays"]]));
}

#[test]
fn no_edge_leaves_a_barrier_and_a_signal_costs_time() {
    let town = Town::new(
        "n1 v1 x10 y50\n\
         n2 v1 x10 y50.001 Tbarrier=bollard\n\
         n3 v1 x10 y50.002 Tbarrier=bollard,motor_vehicle=yes\n\
         n4 v1 x10 y50.003\n\
         n5 v1 x10 y50.004 Thighway=traffic_signals\n\
         n7 v1 x10 y50.005\n\
         w1 v1 Thighway=residential Nn1,n2,n3,n3,n4,n5,n6,n7\n",
    );
    build(&town, "g").succeeds();
    assert_eq!(
        query(&town, "SELECT source, target, round(duration_s)::INT FROM edges ORDER BY ALL"),
        json!([[1, 2, 16], [3, 2, 16], [3, 5, 40], [5, 3, 32]])
    );
    assert_eq!(query(&town, "SELECT id, tags['barrier'] FROM nodes WHERE blocked"), json!([[2, "bollard"]]));
}

#[test]
fn restrictions_go_via_nodes_and_ways_and_broken_ones_are_left_out() {
    let town = Town::new(&format!(
        "{CROSSING}\
         r2 v1 Ttype=restriction,restriction=only_straight_on Mw5@from,w2@via,w1@to\n\
         r3 v1 Ttype=restriction,restriction:conditional=no_entry%20%%40%%20%Su Mw1@from,w2@from,n2@via,w4@to\n\
         r4 v1 Ttype=restriction,restriction=no_left_turn Mw1@from,n3@via,w5@to\n\
         r5 v1 Ttype=restriction,restriction=no_left_turn Mw3@from,n4@via,w6@to\n\
         r6 v1 Ttype=restriction,restriction=only_u_turn Mw4@from,n5@via,w4@to\n\
         r7 v1 Ttype=restriction Mw1@from,n2@via,w2@to\n"
    ));
    let built = build(&town, "g").succeeds();
    assert_eq!(built.totals.left_out_restrictions, 4);
    assert_eq!(
        json!(built.left_out),
        json!([
            { "relation_id": 4, "reason": "its members do not meet end to end" },
            { "relation_id": 5, "reason": "w6 is missing, or is no road for this profile" },
            { "relation_id": 6, "reason": "it commands a turn against a one-way road" },
            { "relation_id": 7, "reason": "it has no known rule, such as no_left_turn" },
        ])
    );
    assert_eq!(
        query(&town, "SELECT * EXCLUDE tags FROM restrictions"),
        json!([
            [1, "no_left_turn", false, 1, [], [2], 3],
            [2, "only_straight_on", false, 5, [2], [3, 2], 1],
            [3, "no_entry", true, 1, [], [2], 4],
            [3, "no_entry", true, 2, [], [2], 4],
        ])
    );
}
