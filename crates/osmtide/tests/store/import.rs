//! `osmtide import`

use osmtide_testkit::stream::gzip;
use osmtide_testkit::{Quirks, Scene, World, assert_same_lines, print};

use crate::{imported, open, opl_of};

#[test]
fn the_flags_give_the_format_the_retention_and_leave_to_overwrite() {
    let scene = imported(Scene::new(0));
    let snapshot = scene.snapshot(100);
    scene.write("town.txt", snapshot.opl());
    scene.osmtide("import town.txt -F opl town.tide").exits(2).says("-O");
    let counts = scene.osmtide("import town.txt -F opl town.tide -O --retain forever --json").succeeds().json();
    let total: u64 = ["nodes", "ways", "relations"].iter().map(|kind| counts[kind].as_u64().unwrap()).sum();
    assert_eq!(total, snapshot.0.len() as u64);
    assert_eq!(open(&scene).retention().unwrap().to_string(), "forever");
}

#[test]
fn a_record_that_disagrees_is_named_on_one_line() {
    let scene = Scene::new(0);
    scene.write("a.opl", "n1 Ta=1 x2 y2\nn1 Ta=2 x2 y2\n");
    let said = scene.osmtide("import a.opl town.tide").succeeds().says("a.opl: n1 is there twice").stderr;
    assert_eq!(said.lines().count(), 1);
    let objects = scene.osmtide("get town.tide n1 -f opl,add_metadata=false").succeeds().stdout;
    assert_eq!(objects, "n1 Ta=2 x2 y2\n");
}

#[test]
fn empty_standard_input_and_a_store_that_is_named_like_a_file_are_refused() {
    let scene = Scene::new(0);
    let pbf = scene.read(Scene::REPLICA);
    scene.write("a.opl", "n1 x1 y1\n");
    scene.osmtide("import - town.tide -F opl").exits(2).says("standard input is empty");
    scene.osmtide("import -O a.opl town.osm.pbf").exits(2).says("not a store");
    assert!(scene.read(Scene::REPLICA) == pbf);
}

#[test]
fn a_file_in_any_order_and_standard_input_give_the_same_store() {
    let scene = Scene::of(World::new(6, 2000, Quirks::ALL), 0);
    let snapshot = scene.snapshot(100);
    let mut objects = Vec::from_iter(snapshot.objects().chain(snapshot.objects().step_by(7)));
    fastrand::Rng::with_seed(6).shuffle(&mut objects);
    let shuffled = print::osm_xml(objects);
    scene.write("shuffled.osm", &shuffled);
    scene.osmtide("cat shuffled.osm -o shuffled.osm.pbf").args(&scene.header_options(100)).succeeds();
    for (file, stdin, sequence) in [
        ("shuffled.osm.pbf", Vec::new(), Some(100)),
        ("-", scene.read(Scene::REPLICA), Some(100)),
        ("- -F osm", shuffled.clone().into_bytes(), None),
        ("/dev/stdin", gzip(&shuffled), None),
    ] {
        let imported = scene.osmtide(&format!("import {file} town.tide -O --json")).stdin(stdin).succeeds();
        assert_eq!(imported.json()["sequence"].as_u64(), sequence, "{file}");
        assert_eq!(imported.stderr, "", "{file}");
        assert_same_lines(&opl_of(&open(&scene).latest().unwrap()), &snapshot.opl());
        scene.osmtide("verify town.tide").succeeds();
    }
}
