//! `osmtide import`

use std::fs;
use std::sync::{Arc, Mutex};

use osmtide::{Bounds, Location, ObjectId};
use osmtide_model::Progress;
use osmtide_store::{ImportOptions, import};
use osmtide_testkit::{Quirks, Scene, World, assert_same_lines, print};

use crate::{STORE, open, opl_of};

fn from_opl(opl: &str) -> Scene {
    let scene = Scene::new(0);
    scene.write("town.opl", opl);
    scene.osmtide("import town.opl town.tide").succeeds();
    scene.osmtide("verify town.tide").succeeds();
    scene
}

fn ids(text: &str) -> Vec<ObjectId> {
    text.split_whitespace().map(|id| id.parse().unwrap()).collect()
}

#[test]
fn every_format_gives_the_same_objects_with_all_their_metadata() {
    let scene = Scene::of(World::new(5, 2000, Quirks::ALL), 0);
    let snapshot = scene.snapshot(100);
    scene.write("town.osm", print::osm_xml(snapshot.objects()));
    scene.write("town.txt", snapshot.opl());
    for file in ["town.osm.pbf", "town.osm", "town.txt -F opl"] {
        let counts = scene.osmtide(&format!("import {file} town.tide -O --json")).succeeds().json();
        let total: u64 = ["nodes", "ways", "relations"].iter().map(|kind| counts[kind].as_u64().unwrap()).sum();
        assert_eq!(total, snapshot.0.len() as u64);
        assert_same_lines(&opl_of(&open(&scene).latest().unwrap()), &snapshot.opl());
    }
}

#[test]
fn a_box_finds_what_crosses_or_surrounds_it_and_not_what_is_far() {
    let scene = from_opl(
        "n1 x9 y10\nn2 x11 y10\nn3 x9 y9\nn4 x11 y9\nn5 x11 y11\nn6 x10 y10\nn7 x10 y10 Ta=b\nn8 x10 y10\nn9 x10.1 y10\n\
         n10 x y\nw1 Nn1,n2,n99\nw2 Nn3,n4\nw3 Nn4,n5\nw4 Nn7,n8\nw5 Nn99\nr1 Mw2@,w3@\nr2 Mr1@,r3@\nr3 Mr2@\nr4 Mw2@,r4@\n",
    );
    let middle = Bounds::of(Location::from_degrees(10.0, 10.0).unwrap());
    assert_eq!(open(&scene).latest().unwrap().in_box(middle).unwrap(), ids("n6 n7 w1 w4 r1 r2 r3"));
    assert_eq!(open(&scene).latest().unwrap().parents(ObjectId::node(99)).unwrap(), ids("w1 w5"));
}

#[test]
fn an_empty_file_and_a_huge_relation_are_ordinary_data() {
    assert_eq!(opl_of(&open(&from_opl("")).latest().unwrap()), "");
    let members: Vec<String> = (1..=250_000).map(|id| format!("{}{id}@", ["n", "w", "r"][id % 3])).collect();
    let scene = from_opl(&format!("n3 x1 y1\nr1 M{}\nr2 Mr1@\n", members.join(",")));
    let view = open(&scene).latest().unwrap();
    assert_eq!(view.with(ObjectId::relation(1), |relation| relation.members().len()).unwrap(), Some(250_000));
    assert_eq!(view.parents(ObjectId::way(250_000)).unwrap(), ids("r1"));
}

#[test]
fn a_bad_file_is_refused_and_leaves_no_store() {
    let scene = Scene::new(0);
    let pbf = scene.read(Scene::REPLICA);
    let cases: [(&str, &[u8], &str); 6] = [
        ("bad.opl", b"n2 x1 y1\nn1 x1 y1\nn3 v2 dD\n", "n3 is marked as deleted"),
        ("bad.opl", b"n1 v1 x1 y1\nn1 v2 x1 y1\n", "several versions"),
        ("bad.opl", b"n1 v2 dD\n", "deleted"),
        ("bad.osh", b"<osm version=\"0.6\"/>", "history"),
        ("bad.osc", b"<osmChange version=\"0.6\"/>", "change file"),
        ("bad.osm.pbf", &pbf[..pbf.len() - 10], "bad.osm.pbf"),
    ];
    for (name, bytes, cause) in cases {
        scene.write(name, bytes);
        scene.osmtide(&format!("import {name} town.tide")).exits(2).says(cause);
        assert!(scene.files().iter().all(|name| !name.contains(STORE) || name.ends_with(".lock")));
    }
    scene.osmtide("import - town.tide -F opl").exits(2).says("standard input is empty");
    scene.osmtide("import -O bad.opl town.osm.pbf").exits(2).says("not a store");
    assert!(scene.read(Scene::REPLICA) == pbf);
}

#[test]
fn nothing_looks_like_a_store_until_the_import_has_ended() {
    let scene = Scene::new(0);
    let drafts = Arc::new(Mutex::new(Vec::new()));
    let folder = scene.path("");
    let seen = Arc::clone(&drafts);
    let progress = Progress::new(move |_, _, _| {
        assert!(!folder.join(STORE).exists());
        let files = fs::read_dir(&folder).unwrap().map(|entry| entry.unwrap().path());
        let draft = files.filter(|path| path.extension().is_some_and(|ending| ending == "tmp")).last().unwrap();
        seen.lock().unwrap().push((draft.clone(), fs::read(draft).unwrap()));
    });
    import(&scene.path(Scene::REPLICA), &scene.path(STORE), &ImportOptions { progress, ..Default::default() }).unwrap();

    // What a kill would have left.
    let (draft, bytes) = drafts.lock().unwrap().pop().unwrap();
    fs::write(&draft, bytes).unwrap();
    assert!(osmtide::Store::open(&draft).is_err());
    scene.osmtide("import town.osm.pbf town.tide").exits(2).says("-O");
    scene.osmtide("import town.osm.pbf town.tide -O").succeeds();
    assert!(!draft.exists());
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
        ("/dev/stdin", osmtide_testkit::stream::gzip(&shuffled), None),
    ] {
        let imported = scene.osmtide(&format!("import {file} town.tide -O --json")).stdin(stdin).succeeds();
        assert_eq!((imported.json()["sequence"].as_u64(), &*imported.stderr), (sequence, ""), "{file}");
        assert_same_lines(&opl_of(&open(&scene).latest().unwrap()), &snapshot.opl());
        scene.osmtide("verify town.tide").succeeds();
    }
}

#[test]
fn a_bare_copy_adds_nothing_and_a_record_that_disagrees_is_named() {
    let scene = Scene::new(0);
    scene.write("a.opl", "n2 v3 Tbarrier=gate x1 y1\nn1 Ta=1 x2 y2\nn2 x1 y1\nn1 Ta=2 x2 y2\n");
    let said = scene.osmtide("import a.opl town.tide").succeeds().says("a.opl: n1 is there twice").stderr;
    assert_eq!(said.lines().count(), 1);
    let objects = scene.osmtide("get town.tide n1 n2 -f opl,add_metadata=false").succeeds().stdout;
    assert_eq!(objects, "n1 Ta=2 x2 y2\nn2 Tbarrier=gate x1 y1\n");
}

#[test]
fn an_object_that_no_pbf_could_hold_is_refused() {
    let scene = Scene::new(0);
    let tags = Vec::from_iter((0..2200).map(|key| format!("{key}={key:016000}")));
    scene.write("a.opl", format!("n1 x1 y1 T{}\n", tags.join(",")));
    scene.osmtide("import a.opl town.tide").exits(2).says("n1").says("no PBF could hold");
}
