//! A query with a small answer costs the same on a map of ten times the size.

use osmtide_query::{Options, Query};
use osmtide_store::Store;

use crate::{Map, grid};

/// The pages that a query reads from a store with an empty cache, and its plan.
fn cost(map: &Map, text: &str) -> (u64, String) {
    let store = Store::open(map.path()).unwrap();
    let query = Query::parse(text, None).unwrap();
    let steps = query.prepare(&store, store.latest().unwrap(), &Options::default()).unwrap().explain().unwrap();
    assert!(steps[0].found > 0, "{text}");
    (store.work().pages, steps[0].source.clone())
}

#[test]
fn a_rare_tag_anywhere_and_a_common_tag_in_a_small_box_cost_their_answer() {
    let [small, large] = [150, 480].map(|side| Map::of_opl(&grid(side)));
    for (query, source) in [
        ("node[amenity=hospital]; out;", "the tag index"),
        ("node[natural=tree][amenity=hospital]; out;", "the tag index"),
        ("node[natural=tree](0.010,0.010,0.015,0.015); out;", "the spatial index"),
        ("node[amenity=hospital](-1,-1,1,1); out;", "the tag index"),
        ("node(around:300,0.02,0.02)[natural]; out;", "the spatial index"),
        ("node(77); out;", "a list of ids"),
    ] {
        let (few, _) = cost(&small, query);
        let (many, plan) = cost(&large, query);
        assert!(plan.contains(source), "{query}: {plan}");
        assert!(many <= 2 * few, "{query}: {few} pages, then {many}");
    }
    assert!(cost(&large, "node; out;").0 > 5 * cost(&small, "node; out;").0, "pages are a measure of work");
}
