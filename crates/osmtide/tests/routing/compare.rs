//! `routing compare`

use std::fs;

use crate::support::{CROSSING, Town};

#[test]
fn the_exit_code_tells_equal_different_missing_and_damaged_builds_apart() {
    let mut town = Town::new(CROSSING);
    town.build("-o old").succeeds();
    assert_eq!(town.osmtide("routing compare old old --json").succeeds().json()["divergence_percent"], 0.0);
    town.edit("w1 v2 Thighway=primary Nn1,n2\nw4 v2 Thighway=residential,oneway=-1 Nn2,n5\nr1 v2 dD");
    town.build("-o new").succeeds();
    let found = town.osmtide("routing compare old new --json").exits(1).json();
    assert_eq!(found["edges"]["different"], 2);
    assert_eq!(found["restrictions"]["stale"], 1);
    assert_eq!(found["differences"][0]["state"], "different");
    assert_eq!(town.osmtide("routing compare old new --limit 1").exits(1).stdout.lines().count(), 6);
    town.osmtide("routing compare old stream").exits(2).says("no routing build");
    fs::remove_dir_all(town.path("old/nodes")).unwrap();
    town.osmtide("routing compare old new").exits(4).says("is missing");
}
