//! The table of turns: a plain search over it is legal and finds the best route, however the graph is cut.

use std::fmt::Write;

use fastrand::Rng;
use osmtide_fixtures::Town;
use osmtide_routing::{ExportOptions, NoRoute, Route, RouteOptions, Vertices, Weight};
use serde_json::json;

use crate::builds::{CROSSING, grid, python};
use crate::support::{at_zoom, build, build_for, build_with, export, query, route, route_with};

/// A street n1 to n4, whose middle way has the side road n5, and a long way round from n2 to n4.
const STREET: &str = "\
n1 v1 x10.010 y50.010
n2 v1 x10.012 y50.010
n3 v1 x10.024 y50.010
n4 v1 x10.026 y50.010
n5 v1 x10.022 y50.008
n6 v1 x10.022 y50.010
n7 v1 x10.019 y50.020
n8 v1 x10.018 y50.010
w1 v1 Thighway=primary Nn1,n2
w2 v1 Thighway=primary Nn2,n8
w3 v1 Thighway=primary Nn3,n6,n8
w4 v1 Thighway=primary Nn3,n4
w5 v1 Thighway=primary,oneway=yes Nn6,n5
w6 v1 Thighway=primary Nn2,n7,n4
";

fn shortest(town: &Town, from: &str, to: &str) -> Result<Route, NoRoute> {
    route_with(town, from, to, RouteOptions { weight: Weight::Length, ..RouteOptions::default() })
}

#[test]
fn a_restriction_by_ways_binds_only_who_comes_that_way_and_its_members_are_put_in_order() {
    let mut town =
        Town::new(&format!("{STREET}r1 v1 Ttype=restriction,restriction=no_straight_on Mw4@to,w3@via,w1@from,w2@via"));
    build(&town, "g").succeeds();
    assert_eq!(query(&town, "SELECT via_ways, via_nodes FROM restrictions"), json!([[[2, 3], [2, 8, 3]]]));
    assert_eq!(shortest(&town, "n1", "n4").unwrap().ways, [1, 6]);
    assert_eq!(shortest(&town, "n2", "n4").unwrap().ways, [2, 3, 4]);
    assert_eq!(shortest(&town, "n1", "n5").unwrap().ways, [1, 2, 3, 5]);
    assert_eq!(shortest(&town, "n1", "n3").unwrap().ways, [1, 2, 3]);

    let copies = "SELECT DISTINCT to_edge FROM turns WHERE to_edge != original ORDER BY ALL";
    let before = query(&town, copies);
    town.edit(
        "n1 v2 x10.009 y50.010\nr1 v2 Ttype=restriction,restriction=only_straight_on Mw1@from,w2@via,w3@via,w4@to",
    );
    build(&town, "g").succeeds();
    assert_eq!(before.as_array().unwrap().len(), 3);
    assert_eq!(query(&town, copies), before);
    assert_eq!(shortest(&town, "n1", "n4").unwrap().ways, [1, 2, 3, 4]);
    assert_eq!(shortest(&town, "n1", "n5").unwrap().ways, [1, 2, 3, 4, 6, 2, 3, 5]);
}

#[test]
fn one_turns_round_only_where_nothing_else_is_allowed_and_loses_time() {
    let town = Town::new(CROSSING);
    build(&town, "g").succeeds();
    let sql = "SELECT t.source, round(t.duration_s - e.duration_s) FROM turns t JOIN edges e ON e.id = original \
        WHERE xor(from_edge, to_edge) = 1 ORDER BY ALL";
    assert_eq!(query(&town, sql), json!([[1, 20.0], [4, 20.0], [7, 20.0]]));
    assert_eq!(route(&town, "n1", "n4").nodes, [1, 2, 3, 6, 7, 6, 3, 2, 4]);
}

#[test]
fn a_road_for_destinations_is_taken_only_to_get_there() {
    let town = Town::new(&STREET.replace("primary Nn3,n6,n8", "primary,access=destination Nn3,n6,n8"));
    build(&town, "g").succeeds();
    assert_eq!(route(&town, "n1", "n4").ways, [1, 6]);
    assert_eq!(route(&town, "n6", "n1").ways, [3, 2, 1]);
    let inside = route(&town, "n1", "n6");
    assert_eq!(inside.ways, [1, 2, 3]);
    assert_eq!(inside.access, ["destination"]);
    assert!(inside.duration_s < 60.0);

    town.write("bold.toml", "extends = 'car'\nentry_costs.access.destination = 0");
    build_for(&town, "g", "bold.toml").succeeds();
    assert_eq!(route(&town, "n1", "n4").ways, [1, 2, 3, 4]);
}

/// A grid with restrictions along random walks, so that many overlap. With it comes `[[is_only, nodes], ...]`.
fn restricted_grid(side: usize, seed: u64) -> (String, String) {
    let mut random = Rng::with_seed(seed);
    let mut opl = grid(side);
    let mut rules = Vec::new();
    for relation in 1..=4 * side * side / 3 {
        let mut walk = vec![random.usize(1..=side * side)];
        let length = random.usize(3..7);
        while walk.len() < length {
            let here = walk[walk.len() - 1];
            let steps = [
                (here % side != 0).then(|| here + 1),
                (here % side != 1).then(|| here - 1),
                (here + side <= side * side).then(|| here + side),
                (here > side).then(|| here - side),
            ];
            let onward = steps.into_iter().flatten().filter(|next| !walk.contains(next));
            let Some(next) = random.choice(Vec::from_iter(onward)) else { break };
            walk.push(next);
        }
        let way = |ends: &[usize]| 2 * ends[0].min(ends[1]) + usize::from(ends[0].abs_diff(ends[1]) > 1);
        let ways = Vec::from_iter(walk.windows(2).map(way));
        let [from, vias @ .., to] = &ways[..] else { continue };
        let is_only = random.u8(..12) == 0;
        let rule = if is_only { "only_straight_on" } else { "no_straight_on" };
        write!(opl, "r{relation} v1 Ttype=restriction,restriction={rule} Mw{from}@from,w{to}@to").unwrap();
        vias.iter().rev().for_each(|via| write!(opl, ",w{via}@via").unwrap());
        writeln!(opl, "{}", if vias.is_empty() { format!(",n{}@via", walk[1]) } else { String::new() }).unwrap();
        rules.push(json!([is_only, walk]));
    }
    (opl, json!([side, rules]).to_string())
}

/// The slow model keeps the last six nodes as its state, and knows nothing of copies.
const MODEL: &str = "
import networkx, numpy, scipy.sparse
side, rules = json.loads(sys.argv[1])
metres = {}
for nodes, length in db.sql('SELECT nodes, length_m FROM edges').fetchall():
    metres[tuple(nodes)] = length
def allows(trail):
    for is_only, walk in rules:
        for n in range(3, len(walk) + 1):
            on_it = list(trail[-n:-1]) == walk[:n - 1]
            if on_it and (trail[-1] != walk[n - 1] if is_only else n == len(walk) and trail[-1] == walk[-1]):
                return False
    return True
model, todo = networkx.DiGraph(), [(node,) for node in range(1, side * side + 1)]
while todo:
    trail = todo.pop()
    onward = [b for a, b in metres if a == trail[-1] and allows((*trail, b))]
    for node in [b for b in onward if trail[-2:-1] != (b,)] or onward:
        state = (*trail, node)[-6:]
        todo += [] if state in model else [state]
        model.add_edge(trail, state, weight=metres[trail[-1], node])

graph = networkx.DiGraph()
graph.add_weighted_edges_from(db.sql('SELECT from_edge, to_edge, length_m FROM turns').fetchall())
graph.add_weighted_edges_from((('from', a), b, c) for a, b, c in db.sql('SELECT source, id, length_m FROM edges').fetchall())
target = dict(db.sql('SELECT id, target FROM edges UNION SELECT to_edge, target FROM turns').fetchall())
matrix, arrays = scipy.sparse.load_npz('../g.npz'), numpy.load('../g.npz')
by_scipy = scipy.sparse.csgraph.dijkstra(matrix)
def best(pairs):
    found = {}
    for node, length in pairs:
        found[node] = min(round(float(length), 1), found.get(node, 1e9))
    return {node: length for node, length in found.items() if length < 1e9}
answers = []
for start in range(1, side * side + 1):
    right = best((trail[-1], length) for trail, length in networkx.single_source_dijkstra_path_length(model, (start,)).items() if len(trail) > 1)
    ours = best((target[edge], length) for edge, length in networkx.single_source_dijkstra_path_length(graph, ('from', start)).items() if edge in target)
    rows = numpy.flatnonzero((arrays['source'] == start) & (arrays['ids'] == arrays['original']))
    exported = best(zip(arrays['target'].tolist(), (by_scipy[rows] + arrays['weight'][rows, None]).min(axis=0)))
    for other in [ours, exported]:
        assert right.keys() == other.keys() and all(abs(right[node] - other[node]) < 0.15 for node in right), (start, right, other)
    answers.append(right.get(side * side + 1 - start))
print(json.dumps(answers))
";

#[test]
fn among_overlapping_restrictions_networkx_scipy_and_route_all_agree_with_a_slow_model() {
    const SIDE: usize = 4;
    for (seed, zoom) in [(1, 5), (2, 16), (3, 17), (4, 15)] {
        let (opl, rules) = restricted_grid(SIDE, seed);
        let town = Town::new(&opl);
        assert_eq!(build_with(&town, "g", &at_zoom(zoom)).succeeds().left_out, []);
        export(&town, ExportOptions { vertices: Vertices::Edges, weight: Weight::Length });
        for (start, right) in (1..).zip(python(&town.path("g"), MODEL, &rules).as_array().unwrap()) {
            let end = SIDE * SIDE + 1 - start;
            let found = shortest(&town, &format!("n{start}"), &format!("n{end}")).ok().map(|route| route.length_m);
            let difference = found.unwrap_or(-1.0) - right.as_f64().unwrap_or(-1.0);
            assert!(difference.abs() < 0.15, "seed {seed}, from n{start}: {found:?}, and not {right}");
        }
    }
}
