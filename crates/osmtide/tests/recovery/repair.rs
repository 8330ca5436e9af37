//! `repair --from SNAPSHOT`

use osmtide_testkit::{Program, Scene, write_with_osmium};

use crate::{STORE, entries, start, update, verified};

const FRESH: &str = "fresh.osm.pbf";

fn repair(scene: &Scene, name: &str, options: &str) -> Program {
    scene.osmtide(&format!("repair {name} --from {FRESH} {options}"))
}

#[test]
fn a_dry_run_prints_what_the_repair_then_does_and_changes_lists_it() {
    let scene = Scene::new(2);
    write_with_osmium(scene.path(FRESH), &scene.snapshot(102).opl(), &scene.header_options(102));
    start(&scene, STORE);
    let planned = repair(&scene, STORE, "--json --dry-run").succeeds().json();
    assert_eq!(verified(&scene, STORE)["sequence"], 100);
    assert_eq!(repair(&scene, STORE, "--json").succeeds().json(), planned);
    assert_eq!(verified(&scene, STORE)["sequence"], 102);

    let entry = &entries(&scene, STORE, "repair")[0];
    assert_eq!(entry["file"], FRESH);
    assert_eq!(entry["forced"], false);
    let counts =
        ["created", "modified", "deleted"].into_iter().flat_map(|key| entry[key].as_object().unwrap().values());
    let counted: u64 = counts.map(|count| count.as_u64().unwrap()).sum();
    let changes = scene.osmtide(&format!("changes {STORE} --since rev:0 -f json")).succeeds().json_lines();
    assert_eq!(changes.iter().filter(|change| change["action"] != "indirect").count() as u64, counted);
}

#[test]
fn a_doubtful_snapshot_exits_4_without_force_and_a_bad_file_2() {
    let scene = Scene::new(0);
    start(&scene, STORE);
    scene.write(FRESH, &scene.read(Scene::REPLICA)[..1000]);
    repair(&scene, STORE, "--force").exits(2).says(FRESH);
    scene.osmtide(&format!("extract {STORE} -f pbf,add_metadata=false -O -o {FRESH}")).succeeds();
    repair(&scene, STORE, "").exits(4).says("it has no versions").says("--force");
    repair(&scene, STORE, "--force").succeeds();
    assert_eq!(entries(&scene, STORE, "repair")[0]["forced"], true);
}

#[test]
fn a_snapshot_of_another_stream_says_how_to_go_back() {
    let scene = Scene::new(2);
    let header = scene.header_options(102).replace(&scene.server.url(), "file:///daily");
    write_with_osmium(scene.path(FRESH), &scene.snapshot(102).opl(), &header);
    start(&scene, STORE);
    let back = format!("--server {} --from {}", scene.server.url(), scene.time(102));
    repair(&scene, STORE, "").succeeds().says(&back);
    update(&scene, STORE, &back).succeeds();
}
