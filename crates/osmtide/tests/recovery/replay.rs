//! `replay` and `ledger --notice`

use osmtide_testkit::stream::diff_path;
use osmtide_testkit::{Program, Quirks, Scene, World, assert_same_lines, osmium_opl};

use crate::{KINDS, PBF, STORE, start, update};

const BASE: &str = Scene::REPLICA;
const OUT: &str = "again.osm.pbf";

fn replay(scene: &Scene, base: &str, ledger: &str, until: u32) -> Program {
    scene.osmtide(&format!("replay {base} --ledger {ledger} --until {until} -O -o {OUT} --retry-wait 1ms"))
}

fn updated(diffs: u32) -> Scene {
    let scene = Scene::of(World::new(3, 300, Quirks::ALL), diffs);
    for name in KINDS {
        start(&scene, name);
        update(&scene, name, "").succeeds();
    }
    scene
}

#[test]
fn any_ledgered_sequence_is_rebuilt_from_any_form_of_the_ledger() {
    let scene = updated(5);
    let printed = scene.osmtide(&format!("ledger --json {STORE}")).succeeds().stdout;
    scene.write("printed.jsonl", &printed);
    scene.write("saved.JSONL", format!("\u{feff}{}\r\n", printed.replace('\n', "\r\n")));
    scene.write("of-pbf.json", scene.osmtide(&format!("ledger --json {PBF}")).succeeds().stdout);
    let ledgers = [PBF, &format!("{PBF}.ledger"), STORE, "printed.jsonl", "saved.JSONL", "of-pbf.json"];
    for (until, ledger) in (100..).zip(ledgers) {
        replay(&scene, BASE, ledger, until).succeeds();
        scene.assert_file_at(OUT, until);
    }
    assert!(!scene.files().iter().any(|name| name.contains(OUT) && name != OUT), "{:?}", scene.files());
    scene.osmtide(&format!("replay {BASE} --ledger {PBF} --until 103 -o {OUT}")).exits(2).says("exists");
    scene.osmtide(&format!("replay {BASE} --ledger {PBF} --until 103 -o again.osm.gz")).succeeds();
    assert_same_lines(&osmium_opl(scene.path("again.osm.gz")), &scene.snapshot(103).opl());
}

#[test]
fn the_server_can_be_named_and_another_diff_exits_4_and_a_missing_one_3() {
    let scene = updated(4);
    scene.server.forget();
    replay(&scene, BASE, PBF, 102).args("--server stream").succeeds();
    assert!(scene.server.requests().is_empty());
    scene.stream.write_diff(103, &[]);
    replay(&scene, BASE, STORE, 104).exits(4).says("not the one in the ledger");
    scene.stream.remove(&diff_path(103));
    replay(&scene, BASE, STORE, 104).exits(3).says("diff 103");
}

#[test]
fn the_notice_has_the_credit_the_licence_and_the_date() {
    let scene = updated(2);
    for name in KINDS {
        let notice = scene.osmtide(&format!("ledger {name} --notice")).succeeds().stdout;
        for part in ["© OpenStreetMap contributors", "ODbL", &scene.time(102).to_string(), "sequence 102", "2 diffs"] {
            assert!(notice.contains(part), "{part} in {notice}");
        }
        assert_eq!(scene.osmtide(&format!("ledger {name} --notice --json")).succeeds().json()["sequence"], 102);
    }
    let unledgered = scene.osmtide(&format!("ledger {BASE} --notice")).succeeds().stdout;
    assert!(unledgered.contains(&format!("as of {}", scene.time(100))));
}
