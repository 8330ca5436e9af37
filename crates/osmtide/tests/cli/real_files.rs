//! Commands on files that other tools wrote.

use std::fs;

use osmtide_testkit::shared_data;

#[test]
#[ignore = "needs ../shared/data"]
fn fileinfo_gives_osmiums_values() {
    crate::fileinfo::assert_same_as_osmium(&shared_data("streams/monaco-2021-08/base.osm.pbf"));
}

#[test]
#[ignore = "needs ../shared/data"]
fn a_file_that_only_claims_to_be_sorted_is_refused_as_a_base() {
    let scene = osmtide_testkit::Scene::new(1);
    scene.write(crate::REPLICA, fs::read(shared_data("writers/oshdb-sample-unsorted.osm.pbf")).unwrap());
    crate::assert_refused(&scene, "--server stream --from 100", 2).says("sort");
}
