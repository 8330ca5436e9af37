//! The folders that the first release wrote go on. `c7dc776/README.md` says what they are.

use osmtide_testkit::{Program, Scene, assert_same_lines, osmium_extract, osmium_opl, repository};

use crate::support::{Subscriber, files_in, summary};

const BOX: &str = "-b 10.004,50.0005,10.008,50.004";

/// The released store as `s.tide` beside its stream, and one of its folders as `out`.
fn released(folder: &str) -> Scene {
    let scene = Scene::new(0);
    let tests = repository().join("crates");
    let copy = |from: &str, to: &str| Program::new("cp").arg("-r").arg(tests.join(from)).arg(scene.path(to)).succeeds();
    copy("store/tests/store/format-1/town.tide.gz", "s.tide.gz");
    copy("store/tests/store/format-1/stream", "later");
    copy(&format!("osmtide/tests/publish/c7dc776/{folder}"), "out");
    Program::new("gunzip").arg(scene.path("s.tide.gz")).succeeds();
    scene
}

#[track_caller]
fn assert_exact(scene: &Scene, subscriber: &mut Subscriber, strategy: &str) {
    scene.osmtide("extract s.tide -O -o wider.osm.pbf").succeeds();
    let right = osmium_extract(&scene.path(""), &format!("wider.osm.pbf {BOX}"), strategy);
    assert_same_lines(&subscriber.catch_up(&scene.path("out")), &right);
    assert_same_lines(&osmium_opl(scene.path("out/latest.osm.pbf")), &right);
}

#[test]
fn a_published_folder_goes_on_and_the_old_simple_rule_is_mended_by_one_diff() {
    for (strategy, mending_diffs) in [("complete_ways", 0), ("simple", 1)] {
        let scene = released(strategy);
        let mut subscriber = Subscriber::of(&scene.path("out"));
        let publish = || scene.osmtide(&format!("publish s.tide -o out -j {BOX} -s {strategy}")).succeeds().json();
        assert_eq!([&publish()["diffs"], &publish()["diffs"]], [mending_diffs, 0]);
        assert_exact(&scene, &mut subscriber, strategy);
        if mending_diffs > 0 {
            assert_eq!(summary(&scene, 2), "w2v1 w4v1");
        }
        scene.osmtide("update s.tide --server later").succeeds();
        let report = publish();
        assert_eq!((report["rebuilt"].is_null(), &report["sequence"]), (true, &(2 + mending_diffs).into()));
        assert_exact(&scene, &mut subscriber, strategy);
    }
}

#[test]
fn folders_of_tile_lists_and_augmented_diffs_go_on() {
    for kind in ["tiles", "adiff"] {
        let scene = released(kind);
        scene.osmtide("update s.tide --server later").succeeds();
        scene.osmtide(&format!("changes s.tide -f {kind} --into out")).succeeds();
        let names = [".state.json".to_owned(), format!("000000001.{kind}"), format!("000000002.{kind}")];
        assert_eq!(files_in(&scene.path("out")), names);
        for (name, span) in names[1..].iter().zip(["--since rev:1 --until rev:2", "--since rev:2"]) {
            let fresh = scene.osmtide(&format!("changes s.tide -f {kind} {span}")).succeeds().stdout;
            let without_generator = |text: &str| String::from_iter(text.lines().filter(|it| !it.contains("generator")));
            let written = String::from_utf8(scene.read(&format!("out/{name}"))).unwrap();
            assert_eq!(without_generator(&written), without_generator(&fresh));
        }
    }
}
