//! `routing compare`

use serde_json::json;

use crate::support::{CROSSING, Town, WEST};

#[test]
fn stale_missing_and_different_rows_are_counted_and_named() {
    let mut town = Town::new(CROSSING);
    town.build("-o old").succeeds();
    assert_eq!(town.osmtide("routing compare old old --json").succeeds().json()["divergence_percent"], 0.0);
    town.edit("w1 v2 Thighway=primary Nn1,n2\nw4 v2 Thighway=residential,oneway=-1 Nn2,n5\nr1 v2 dD");
    town.build("-o new").succeeds();
    let found = town.osmtide("routing compare old new --json").exits(1).json();
    assert_eq!(found["edges"], json!({ "same": 8, "stale": 1, "missing": 1, "different": 2 }));
    assert_eq!(found["restrictions"], json!({ "same": 0, "stale": 1, "missing": 0, "different": 0 }));
    assert_eq!(found["divergence_percent"], 500.0 / 21.0);
    let row = json!({ "source": 1, "target": 2, "way_id": 1, "forward": true });
    assert_eq!(
        found["differences"][0],
        json!({ "table": "edges", "state": "different", "partition": WEST, "row": row, "columns": ["duration_s", "tags"] })
    );
    assert_eq!(town.osmtide("routing compare old new --limit 1").exits(1).stdout.lines().count(), 6);
}

#[test]
fn what_cannot_be_compared_is_refused() {
    let town = Town::new(CROSSING);
    town.build("-o g").succeeds();
    town.osmtide("routing build s.tide -o coarse --zoom 5").succeeds();
    town.osmtide("routing compare g coarse").exits(2).says("different partitions");
    town.osmtide("routing compare g stream").exits(2).says("no routing build");
}
