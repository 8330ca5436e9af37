//! `routing drift`

use serde_json::json;

use crate::support::{Town, grid};

#[test]
fn what_is_flagged_is_marked_in_the_text_and_decides_the_exit_code() {
    let town = Town::new(&grid(10));
    assert_eq!(
        town.osmtide("routing drift base.opl s.tide --json").succeeds().json(),
        json!({ "flagged": 0, "tags": [] })
    );

    town.write("many.opl", grid(10).replacen("=residential", "=service", 60));
    assert_eq!(town.osmtide("routing drift base.opl many.opl --json").exits(1).json()["flagged"], 2);
    town.osmtide("routing drift base.opl many.opl --min-count 61").succeeds();

    town.write("odd.opl", grid(10).replacen("=residential", "=residential,maxspeed:forward=fast,maxheight=3.5", 1));
    let text = town.osmtide("routing drift base.opl odd.opl").exits(1).stdout;
    assert!(text.contains("maxspeed:forward=fast  UNPARSABLE") && text.ends_with("Flagged: 1.\n"), "{text}");
    assert!(town.osmtide("routing drift odd.opl odd.opl").succeeds().stdout.contains("UNPARSABLE"));
}
