//! How the counts of a profile's tags move between two snapshots.

use std::path::Path;

use osmtide_fixtures::Town;
use osmtide_model::{ErrorKind, Progress};
use osmtide_routing::{Drift, DriftOptions, Profile};
use osmtide_testkit::{Called, Folder, call, osmium_opl, shared_data};
use serde_json::json;

use crate::builds::grid;

fn drift(old: &Path, new: &Path, options: DriftOptions) -> Called<Drift> {
    call(|| osmtide_routing::drift([old, new], &Profile::default(), options, &Progress::default()))
}

#[test]
fn mass_retagging_and_unparsable_values_are_flagged() {
    let town = Town::new(&grid(10));
    let between = |old, new| drift(&town.path(old), &town.path(new), DriftOptions::default()).succeeds();
    assert_eq!(json!(between("base.opl", "s.tide")), json!({ "flagged": 0, "tags": [] }));

    town.write("few.opl", grid(10).replacen("=residential", "=service,name=Lane", 3));
    let few = between("base.opl", "few.opl");
    let moved = |value, old, new, mass| json!({ "type": "way", "key": "highway", "value": value, "old": old, "new": new, "mass_retagging": mass, "unparsable": false });
    assert_eq!(json!(few.tags), json!([moved("residential", 180, 177, false), moved("service", 0, 3, false)]));
    assert_eq!(few.flagged, 0);

    town.write("many.opl", grid(10).replacen("=residential", "=service", 60));
    let many = between("base.opl", "many.opl");
    assert_eq!(json!(many.tags), json!([moved("residential", 180, 120, true), moved("service", 0, 60, true)]));
    assert_eq!(many.flagged, 2);
    let lenient = DriftOptions { min_count: 61, ..DriftOptions::default() };
    assert_eq!(drift(&town.path("base.opl"), &town.path("many.opl"), lenient).succeeds().flagged, 0);

    town.write("odd.opl", grid(10).replacen("=residential", "=residential,maxspeed:forward=fast,maxheight=3.5", 1));
    for (old, flagged) in [("base.opl", 1), ("odd.opl", 0)] {
        let found = between(old, "odd.opl");
        let unparsable = found.tags.iter().filter(|tag| tag.unparsable).map(|tag| (&*tag.key, tag.value.as_deref()));
        assert_eq!(Vec::from_iter(unparsable), [("maxspeed:forward", Some("fast"))]);
        assert_eq!(found.flagged, flagged);
    }
}

#[test]
fn a_history_is_refused() {
    let folder = Folder::new();
    folder.write("base.opl", grid(2));
    folder.write("base.osh.opl", grid(2));
    let refused = drift(&folder.path("base.opl"), &folder.path("base.osh.opl"), DriftOptions::default());
    refused.fails(ErrorKind::Input).says("history");
}

#[test]
#[ignore = "needs ../shared/data"]
fn five_years_of_mapping_are_no_mass_retagging_and_do_not_hide_one() {
    let [old, new] = ["2016-01-01", "2021-04-21"].map(|date| shared_data(&format!("snapshots/monaco-{date}.osm.pbf")));
    assert_eq!(drift(&old, &new, DriftOptions::default()).succeeds().flagged, 0);
    let folder = Folder::new();
    folder.write("retagged.opl", osmium_opl(&new).replace("highway=residential", "highway=service"));
    let found = drift(&old, &folder.path("retagged.opl"), DriftOptions::default()).succeeds();
    assert!(found.flagged > 0);
    assert_eq!(found.tags[0].value.as_deref(), Some("residential"));
    assert!(found.tags[0].mass_retagging);
}
