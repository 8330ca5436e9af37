//! `cat` against osmium, on files of the random world.

use osmtide_testkit::model::History;
use osmtide_testkit::{Quirks, Scene, World, assert_same_lines, osmium_opl, print, write_with_osmium};

use crate::{REPLICA, assert_no_temporary_files};

const FILES: [&str; 8] = ["a.osm.pbf", "a.osm", "a.osm.gz", "a.osm.bz2", "a.opl", "a.opl.gz", "a.opl.bz2", "a.pbf"];
const PBF_OPTIONS: [&str; 4] =
    ["pbf_dense_nodes=false", "pbf_compression=none", "pbf_compression=lz4", "add_metadata=version+timestamp"];

fn awkward_scene() -> Scene {
    Scene::of(World::new(8, 500, Quirks::ALL), 1)
}

#[track_caller]
fn assert_reads_as_osmium(scene: &Scene, name: &str) {
    assert_same_lines(&scene.osmtide("cat -f opl").arg(name).succeeds().stdout, &osmium_opl(scene.path(name)));
}

#[test]
fn it_reads_every_format_that_osmium_writes() {
    let scene = awkward_scene();
    let variants = PBF_OPTIONS.map(|option| ("a.osm.pbf", format!("-f pbf,{option}")));
    for (name, options) in FILES.map(|name| (name, String::new())).into_iter().chain(variants) {
        write_with_osmium(scene.path(name), &scene.snapshot(100).opl(), &options);
        assert_reads_as_osmium(&scene, name);
    }
}

#[test]
fn osmium_reads_every_format_that_it_writes() {
    let scene = awkward_scene();
    for name in FILES {
        scene.osmtide("cat").arg(REPLICA).arg("-o").arg(name).succeeds();
        assert_same_lines(&osmium_opl(scene.path(name)), &scene.snapshot(100).opl());
    }
}

#[test]
fn format_options_mean_what_they_mean_to_osmium() {
    let scene = awkward_scene();
    for option in PBF_OPTIONS {
        scene.osmtide(&format!("cat {REPLICA} -O -o ours.osm.pbf -f pbf,{option}")).succeeds();
        write_with_osmium(scene.path("theirs.osm.pbf"), &scene.snapshot(100).opl(), &format!("-f pbf,{option}"));
        assert_same_lines(&osmium_opl(scene.path("ours.osm.pbf")), &osmium_opl(scene.path("theirs.osm.pbf")));
    }
}

#[test]
fn it_joins_files_and_standard_input_in_the_order_given() {
    let scene = Scene::new(0);
    scene.write("a.opl", "w2 v1 Nn1\n");
    let joined = scene.osmtide("cat -F opl -f opl a.opl - a.opl").stdin("n1 v3 x1 y2\n").succeeds().stdout;
    let way = "w2 v1 dV c0 t i0 u T Nn1\n";
    let node = "n1 v3 dV c0 t i0 u T x1 y2\n";
    assert_eq!(joined, [way, node, way].concat());
}

#[test]
fn a_byte_order_mark_and_crlf_make_no_difference() {
    let scene = awkward_scene();
    let snapshot = scene.snapshot(100);
    for (format, text) in [("opl", snapshot.opl()), ("osm", print::osm_xml(snapshot.objects()))] {
        let saved = format!("\u{feff}{}", text.replace('\n', "\r\n"));
        assert_same_lines(&scene.osmtide("cat -f opl -F").arg(format).stdin(saved).succeeds().stdout, &snapshot.opl());
    }
}

#[test]
fn history_and_changes_are_copied_but_never_into_a_snapshot() {
    let scene = Scene::new(0);
    let mut world = World::new(9, 100, Quirks::planet());
    let mut history = History::of(world.objects());
    let diff = world.edit(200);
    history.apply(&diff);
    scene.write("a.osc", print::osm_change(&diff));
    write_with_osmium(scene.path("a.osh.pbf"), &history.opl(), "");
    for (name, copy) in [("a.osc", "b.osc.gz"), ("a.osh.pbf", "b.osh.pbf"), ("a.osh.pbf", "b.osh")] {
        assert_reads_as_osmium(&scene, name);
        scene.osmtide(&format!("cat {name} -o {copy}")).succeeds();
        assert_same_lines(&osmium_opl(scene.path(copy)), &osmium_opl(scene.path(name)));
        scene.osmtide(&format!("cat {name} -o snapshot.osm.pbf")).exits(2);
        scene.osmtide(&format!("cat {name} -f osm")).exits(2);
        assert!(!scene.path("snapshot.osm.pbf").exists());
    }
}

#[test]
fn an_output_appears_whole_or_not_at_all() {
    let scene = Scene::new(0);
    scene.write("bad.opl", scene.snapshot(100).opl() + "q1\n");
    scene.osmtide("cat bad.opl -o out.osm.pbf").exits(2).says("bad.opl");
    assert!(!scene.path("out.osm.pbf").exists());
    scene.write("out.osm.pbf", "precious");
    scene.osmtide("cat -o out.osm.pbf").arg(REPLICA).exits(2).says("--overwrite");
    scene.osmtide("cat bad.opl -O -o out.osm.pbf").exits(2);
    assert_eq!(scene.read("out.osm.pbf"), b"precious");
    assert_no_temporary_files(&scene);
}

#[test]
fn a_control_character_goes_into_pbf_but_not_into_xml() {
    let scene = Scene::new(0);
    let opl = "n1 v1 dV c0 t i0 u Tnote=a%01%b x1 y2\n";
    scene.osmtide("cat -F opl -o a.osm.pbf").stdin(opl).succeeds();
    assert_eq!(osmium_opl(scene.path("a.osm.pbf")), opl);
    scene.osmtide("cat a.osm.pbf -o a.osm").exits(2).says("n1");
}

#[test]
fn a_relation_of_300_000_members_survives_every_format() {
    let scene = Scene::new(0);
    let members: Vec<_> = (1..=300_000).map(|id| format!("n{id}@")).collect();
    let opl = format!("r1 v1 dV c0 t i0 u T M{}\n", members.join(","));
    scene.osmtide("cat -F opl -o a.osm.pbf").stdin(&opl).succeeds();
    scene.osmtide("cat a.osm.pbf -o a.osm").succeeds();
    assert!(scene.osmtide("cat a.osm -f opl").succeeds().stdout == opl);
}

#[test]
fn no_damage_to_a_file_causes_a_panic() {
    let scene = Scene::of(World::new(10, 40, Quirks::ALL), 0);
    let mut rng = fastrand::Rng::with_seed(10);
    for (name, options) in [("a.osm.pbf", "-f pbf,pbf_compression=none"), ("a.osm", ""), ("a.opl", "")] {
        write_with_osmium(scene.path(name), &scene.snapshot(100).opl(), options);
        let good = scene.read(name);
        for round in 0..60 {
            let mut bytes = good.clone();
            bytes[rng.usize(..good.len())] = rng.u8(..);
            scene.write(name, bytes);
            let outcome = scene.osmtide("cat -f opl").arg(name).run();
            assert!(matches!(outcome.code, Some(0 | 2)), "round {round}: {outcome:?}");
        }
    }
}

#[test]
fn only_an_empty_diff_needs_no_version() {
    let cat = |text: &str| osmtide_testkit::Program::osmtide("cat -F osc -f opl").stdin(text);
    assert_eq!(cat("<osmChange/>").succeeds().stdout, "");
    cat("<osmChange><delete><node id='1'/></delete></osmChange>").exits(2).says("lacks version");
}
