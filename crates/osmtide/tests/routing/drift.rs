//! `routing drift`

use std::path::Path;

use osmtide_testkit::{osmium_opl, shared_data};
use serde_json::json;

use crate::support::{Town, grid};

#[test]
fn mass_retagging_and_unparsable_values_are_flagged() {
    let town = Town::new(&grid(10));
    assert_eq!(
        town.osmtide("routing drift base.opl s.tide --json").succeeds().json(),
        json!({ "flagged": 0, "tags": [] })
    );

    town.write("few.opl", grid(10).replacen("=residential", "=service,name=Lane", 3));
    let few = town.osmtide("routing drift base.opl few.opl --json").succeeds().json();
    let moved = |value, old, new, mass| json!({ "type": "way", "key": "highway", "value": value, "old": old, "new": new, "mass_retagging": mass, "unparsable": false });
    assert_eq!(few["tags"], json!([moved("residential", 180, 177, false), moved("service", 0, 3, false)]));

    town.write("many.opl", grid(10).replacen("=residential", "=service", 60));
    let many = town.osmtide("routing drift base.opl many.opl --json").exits(1).json();
    assert_eq!(many["tags"], json!([moved("residential", 180, 120, true), moved("service", 0, 60, true)]));
    town.osmtide("routing drift base.opl many.opl --min-count 61").succeeds();

    town.write("odd.opl", grid(10).replacen("=residential", "=residential,maxspeed:forward=fast,maxheight=3.5", 1));
    let text = town.osmtide("routing drift base.opl odd.opl").exits(1).stdout;
    assert!(text.contains("maxspeed:forward=fast  UNPARSABLE") && text.ends_with("Flagged: 1.\n"), "{text}");
    assert!(town.osmtide("routing drift odd.opl odd.opl").succeeds().stdout.contains("UNPARSABLE"));
}

#[test]
#[ignore = "needs ../shared/data"]
fn five_years_of_mapping_are_no_mass_retagging_and_do_not_hide_one() {
    let [old, new] = ["2016-01-01", "2021-04-21"].map(|date| shared_data(&format!("snapshots/monaco-{date}.osm.pbf")));
    let town = Town::new(&grid(2));
    let drift = |new: &Path| town.osmtide("routing drift --json").arg(&old).arg(new);
    drift(&new).succeeds();
    town.write("retagged.opl", osmium_opl(&new).replace("highway=residential", "highway=service"));
    let found = drift(&town.path("retagged.opl")).exits(1).json();
    assert_eq!(
        [&found["tags"][0]["value"], &found["tags"][0]["mass_retagging"]],
        [&json!("residential"), &json!(true)]
    );
}
