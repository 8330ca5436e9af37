//! Real extracts. Their headers name a public server, so every command that reads a stream is given a folder.

use osmtide_testkit::{Program, Scene, assert_same_lines, osmium_opl, shared_data};

use crate::{KINDS, PBF, objects, start, update, verified};

#[test]
#[ignore = "needs ../shared/data"]
fn a_repair_across_years_gives_the_later_snapshot() {
    let scene = Scene::new(0);
    let later = shared_data("snapshots/monaco-2023-12-26.osm.pbf");
    std::fs::copy(shared_data("snapshots/monaco-2021-04-21.osm.pbf"), scene.path("old.osm.pbf")).unwrap();
    scene.write(Scene::REPLICA, scene.read("old.osm.pbf"));
    for name in KINDS {
        start(&scene, name);
        scene.osmtide(&format!("repair {name} --from")).arg(&later).succeeds();
        verified(&scene, name);
        assert_same_lines(&objects(&scene, name), &osmium_opl(&later));
        scene.osmtide(&format!("repair {name} --from old.osm.pbf")).exits(4).says("older");
    }
}

#[test]
#[ignore = "needs ../shared/data"]
fn half_of_monaco_follows_the_stream_of_the_whole_and_replays() {
    const HALF: &str = "-b 7.40,43.72,7.425,43.76";
    let scene = Scene::new(0);
    let source = shared_data("streams/monaco-2021-08");
    let cut = |from: std::path::PathBuf, to: &str| {
        Program::osmium(&format!("extract -O {HALF} -o")).arg(scene.path(to)).arg(from).succeeds();
    };
    cut(source.join("base.osm.pbf"), Scene::REPLICA);
    let whole = scene.osmtide("update -o all.osm.pbf").arg(source.join("base.osm.pbf"));
    whole.arg("--server").arg(source.join("stream")).succeeds();
    cut(scene.path("all.osm.pbf"), "fresh.osm.pbf");
    let without_relations = |opl: String| opl[..opl.find("\nr").unwrap()].to_owned();

    for name in KINDS {
        start(&scene, name);
        let run = update(&scene, name, &format!("{HALF} --json --from 3047 --server")).arg(source.join("stream"));
        let clipped = run.succeeds().json()["clipped"].clone();
        assert!(clipped["outside"].as_u64().unwrap() > 0);
        assert_eq!(clipped["incomplete_ways"], 0);
        assert_same_lines(
            &without_relations(objects(&scene, name)),
            &without_relations(objects(&scene, "fresh.osm.pbf")),
        );

        let replay = format!("replay {} --ledger {name} --until 3076 -O -o again.osm.pbf --server", Scene::REPLICA);
        scene.osmtide(&replay).arg(source.join("stream")).succeeds();
        assert_same_lines(&objects(&scene, "again.osm.pbf"), &objects(&scene, PBF));
    }
}
