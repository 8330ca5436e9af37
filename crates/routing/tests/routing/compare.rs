//! The rows in which two builds differ.

use osmtide_fixtures::Town;
use osmtide_model::ErrorKind;
use serde_json::json;

use crate::builds::CROSSING;
use crate::support::{WEST, at_zoom, build, build_with, compare};

#[test]
fn stale_missing_and_different_rows_are_counted_and_named() {
    let mut town = Town::new(CROSSING);
    build(&town, "old").succeeds();
    let same = compare(&town, "old", "old").succeeds();
    assert!(same.equal);
    assert_eq!(same.divergence_percent, 0.0);
    town.edit("w1 v2 Thighway=primary Nn1,n2\nw4 v2 Thighway=residential,oneway=-1 Nn2,n5\nr1 v2 dD");
    build(&town, "new").succeeds();
    let found = compare(&town, "old", "new").succeeds();
    assert!(!found.equal);
    assert_eq!(json!(found.edges), json!({ "same": 8, "stale": 1, "missing": 1, "different": 2 }));
    assert_eq!(json!(found.restrictions), json!({ "same": 0, "stale": 1, "missing": 0, "different": 0 }));
    assert_eq!(found.divergence_percent, 500.0 / 21.0);
    let row = json!({ "source": 1, "target": 2, "way_id": 1, "forward": true });
    assert_eq!(
        json!(found.differences[0]),
        json!({ "table": "edges", "state": "different", "partition": WEST, "row": row, "columns": ["duration_s", "tags"] })
    );
}

#[test]
fn what_cannot_be_compared_is_refused() {
    let town = Town::new(CROSSING);
    build(&town, "g").succeeds();
    build_with(&town, "coarse", &at_zoom(5)).succeeds();
    compare(&town, "g", "coarse").fails(ErrorKind::Usage).says("different partitions");
    compare(&town, "g", "stream").fails(ErrorKind::Input).says("no routing build");
}
