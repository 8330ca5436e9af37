//! Making a store from a file.

use std::fs;
use std::sync::{Arc, Mutex};

use osmtide_model::{Bounds, ErrorKind, Location, ObjectId, Progress, Sequence};
use osmtide_store::{ImportOptions, Imported, Store, import};
use osmtide_testkit::{Called, Program, Quirks, Scene, World, assert_same_lines, call, print};

use crate::replicas::{objects, overwriting, verified};
use crate::scenes::{STORE, open};

fn import_file(scene: &Scene, file: &str, options: &ImportOptions) -> Called<Imported> {
    call(|| import(&scene.path(file), &scene.path(STORE), options))
}

fn from_opl(opl: &str) -> Scene {
    let scene = Scene::new(0);
    scene.write("town.opl", opl);
    import_file(&scene, "town.opl", &ImportOptions::default()).succeeds();
    verified(&scene, STORE);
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
    for (file, format) in [("town.osm.pbf", None), ("town.osm", None), ("town.txt", Some("opl"))] {
        let options = ImportOptions { format: format.map(str::to_owned), ..overwriting() };
        let imported = import_file(&scene, file, &options).succeeds();
        assert_eq!(imported.counts.total(), snapshot.0.len() as u64);
        assert_same_lines(&objects(&scene, STORE), &snapshot.opl());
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
    assert_eq!(objects(&from_opl(""), STORE), "");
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
        import_file(&scene, name, &ImportOptions::default()).fails(ErrorKind::Input).says(cause);
        assert!(scene.files().iter().all(|name| !name.contains(STORE) || name.ends_with(".lock")));
    }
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
    import_file(&scene, Scene::REPLICA, &ImportOptions { progress, ..Default::default() }).succeeds();

    // What a kill would have left.
    let (draft, bytes) = drafts.lock().unwrap().pop().unwrap();
    fs::write(&draft, bytes).unwrap();
    assert!(Store::open(&draft).is_err());
    import_file(&scene, Scene::REPLICA, &ImportOptions::default()).fails(ErrorKind::Usage).says("-O");
    import_file(&scene, Scene::REPLICA, &overwriting()).succeeds();
    assert!(!draft.exists());
}

#[test]
fn a_file_in_any_order_gives_the_same_store() {
    let scene = Scene::of(World::new(6, 2000, Quirks::ALL), 0);
    let snapshot = scene.snapshot(100);
    let mut shuffled = Vec::from_iter(snapshot.objects().chain(snapshot.objects().step_by(7)));
    fastrand::Rng::with_seed(6).shuffle(&mut shuffled);
    scene.write("shuffled.osm", print::osm_xml(shuffled));
    let convert = Program::osmium("cat shuffled.osm -o shuffled.osm.pbf").args(&scene.header_options(100));
    convert.within(scene.path("")).succeeds();
    for (file, sequence) in [("shuffled.osm.pbf", Some(Sequence(100))), ("shuffled.osm", None)] {
        let imported = import_file(&scene, file, &overwriting()).quietly().succeeds();
        assert_eq!(imported.claim.sequence, sequence, "{file}");
        assert_same_lines(&objects(&scene, STORE), &snapshot.opl());
        verified(&scene, STORE);
    }
}

#[test]
fn a_bare_copy_adds_nothing_and_a_record_that_disagrees_is_named() {
    let scene = Scene::new(0);
    scene.write("a.opl", "n2 v3 Tbarrier=gate x1 y1\nn1 Ta=1 x2 y2\nn2 x1 y1\nn1 Ta=2 x2 y2\n");
    let called = import_file(&scene, "a.opl", &ImportOptions::default()).warns("a.opl: n1 is there twice");
    assert_eq!(called.warnings.lines().count(), 1);
    called.succeeds();
    assert_eq!(objects(&scene, STORE), "n1 v0 dV c0 t i0 u Ta=2 x2 y2\nn2 v3 dV c0 t i0 u Tbarrier=gate x1 y1\n");
}

#[test]
fn an_object_that_no_pbf_could_hold_is_refused() {
    let scene = Scene::new(0);
    let tags = Vec::from_iter((0..2200).map(|key| format!("{key}={key:016000}")));
    scene.write("a.opl", format!("n1 x1 y1 T{}\n", tags.join(",")));
    import_file(&scene, "a.opl", &ImportOptions::default())
        .fails(ErrorKind::Limit)
        .says("n1")
        .says("no PBF could hold");
}
