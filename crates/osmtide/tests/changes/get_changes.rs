//! `get-changes`: its flags and what it prints, beside pyosmium's.

use osmtide_testkit::stream::diff_path;
use osmtide_testkit::{Fault, Program, Quirks, Scene, World, assert_same_lines, osmium_opl};

fn get(scene: &Scene, options: &str) -> Program {
    scene.osmtide("get-changes --retry-wait 1ms --server").arg(scene.server.url()).args(options)
}

#[test]
fn records_and_sequence_are_those_of_pyosmium() {
    let scene = Scene::of(World::new(2, 100, Quirks { several_versions: true, ..Quirks::default() }), 5);
    let cases = ["--start-id 101", "-I 100 --end-id 103 -d", "-O town.osm.pbf --end-id 999 --socket-timeout 30 -vv"];
    for (number, options) in cases.iter().enumerate() {
        let [ours, theirs] = ["ours", "theirs"].map(|name| scene.path(&format!("{name}{number}.osc.gz")));
        let pyosmium = Program::new("pyosmium-get-changes").within(scene.path("")).arg("--server");
        let expected = pyosmium.arg(scene.server.url()).args(options).arg("-o").arg(&theirs).succeeds().stdout;
        assert_eq!(get(&scene, options).arg("--outfile").arg(&ours).succeeds().stdout, expected);
        assert_same_lines(&osmium_opl(ours), &osmium_opl(theirs));
    }
}

#[test]
fn a_sequence_file_is_started_read_and_advanced() {
    let scene = Scene::new(3);
    get(&scene, "-f seq -o c.osc").exits(2).says("--start-id");
    assert_eq!(get(&scene, "--start-osm-data town.osm.pbf --sequence-file seq").succeeds().stdout, "");
    assert_eq!(scene.read("seq"), b"100");
    let first = get(&scene, "-f seq -o c.osc --size 0 --json").succeeds().json();
    assert_eq!(first["sequence"], 101);
    assert_eq!(first["behind"], 2);

    get(&scene, "-f seq -o c.osc").exits(2).says("exists");
    assert_eq!(scene.read("seq"), b"101");
    let rest = get(&scene, "-f seq -f opl -o -").succeeds().stdout;
    assert_eq!(rest, get(&scene, "--start-id 101 --format opl -o -").succeeds().stdout);
    assert_eq!(scene.read("seq"), b"103");
    assert_eq!(get(&scene, "--start-id 103 --no-deduplicate -O -o c.osc").succeeds().stdout, "103\n");
    assert_eq!(osmium_opl(scene.path("c.osc")), "");
}

#[test]
fn the_start_and_the_end_can_be_times() {
    let scene = Scene::new(6);
    let start = format!("--start-date {} --wind-back 2m", scene.time(103));
    assert_eq!(get(&scene, &start).succeeds().stdout, "101\n");
    let until = format!("-D {} -E {} -o c.osc", scene.time(100), scene.time(104));
    assert_eq!(get(&scene, &until).succeeds().stdout, "104\n");
    get(&scene, "--start-date 2001-01-01 -o d.osc").exits(4).says("expired");
}

#[test]
fn after_a_fault_the_sequence_stays() {
    let scene = Scene::new(4);
    scene.write("seq", "100");
    let before = scene.files();
    scene.server.fail_always(&diff_path(103), Fault::Status(404));
    get(&scene, "-f seq -o c.osc.gz").exits(3).says("diff 103");
    assert_eq!(scene.files(), before);
    assert_eq!(scene.read("seq"), b"100");
}

#[test]
fn a_files_header_names_the_stream() {
    let scene = Scene::new(2);
    assert_eq!(scene.osmtide("get-changes --start-osm-data town.osm.pbf -o c.osc").succeeds().stdout, "102\n");
}

#[test]
fn the_user_agent_can_be_added_to() {
    let scene = Scene::new(0);
    get(&scene, "-I 100 --user-agent 'a map (ops)'").succeeds();
    let agent = scene.server.requests()[0].header("user-agent").unwrap().to_owned();
    assert!(agent.starts_with("osmtide/") && agent.ends_with(" - a map (ops)"), "{agent}");
    get(&scene, "-I 100 --user-agent").arg("a\r\nb").exits(2).says("printable");
}
