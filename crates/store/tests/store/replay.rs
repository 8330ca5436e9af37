//! Rebuilding a past state from a base and the ledger of a PBF or a store.

use std::time::Duration;

use osmtide_model::ErrorKind;
use osmtide_replication::ReplayOptions;
use osmtide_replication::ledger::read_copy;
use osmtide_testkit::stream::diff_path;
use osmtide_testkit::{Quirks, Scene, World, call, write_with_osmium};

use crate::replicas::{KINDS, PBF, REPLAYED, repair, replay, replay_options, replay_with, start};
use crate::scenes::STORE;
use crate::updating::updating;

const BASE: &str = Scene::REPLICA;

fn updated(diffs: u32) -> Scene {
    let scene = Scene::of(World::new(3, 300, Quirks::ALL), diffs);
    for name in KINDS {
        start(&scene, name);
        updating(&scene, name).run().succeeds();
    }
    scene
}

#[test]
fn another_base_another_diff_or_an_edited_ledger_writes_nothing() {
    let scene = updated(4);
    write_with_osmium(scene.path("other.osm.pbf"), &scene.snapshot(101).opl(), &scene.header_options(100));
    replay(&scene, "other.osm.pbf", PBF, 104).fails(ErrorKind::Damage).says(format!("builds on the base {PBF}"));
    replay(&scene, BASE, PBF, 105).fails(ErrorKind::Usage).says("not in the ledger");
    scene.write("notes.txt", "hello\n");
    call(|| read_copy(&scene.path("notes.txt"))).fails(ErrorKind::Input).says("not a ledger");
    let ledger = String::from_utf8(scene.read(&format!("{PBF}.ledger"))).unwrap();
    scene.write("edited.ledger", ledger.replace(r#""sequence":102"#, r#""sequence":202"#));
    call(|| read_copy(&scene.path("edited.ledger"))).fails(ErrorKind::Damage).says("was changed");

    scene.stream.write_diff(103, &[]);
    replay(&scene, BASE, STORE, 104).fails(ErrorKind::Damage).says("diff 103").says("not the one in the ledger");
    scene.stream.remove(&diff_path(103));
    replay(&scene, BASE, STORE, 104).fails(ErrorKind::Missing).says("diff 103");
    assert!(!scene.files().iter().any(|name| name.contains(REPLAYED)));
    replay(&scene, BASE, STORE, 102).succeeds();
}

#[test]
fn a_folder_without_a_root_state_can_stand_in_for_the_server() {
    let scene = updated(3);
    scene.stream.remove("state.txt");
    scene.server.forget();
    let servers = vec![scene.stream.folder().display().to_string()];
    replay_with(&scene, BASE, PBF, &ReplayOptions { servers, ..replay_options(&scene, 102) }).succeeds();
    scene.assert_file_at(REPLAYED, 102);
    assert!(scene.server.requests().is_empty());
}

#[test]
fn after_a_repair_it_names_the_snapshot_that_it_needs() {
    let scene = Scene::new(6);
    write_with_osmium(scene.path("fresh.osm.pbf"), &scene.snapshot(104).opl(), &scene.header_options(104));
    for name in KINDS {
        start(&scene, name);
        updating(&scene, name).until(102).run().succeeds();
        repair(&scene, name, "fresh.osm.pbf").succeeds();
        updating(&scene, name).run().succeeds();
        replay(&scene, BASE, name, 106).fails(ErrorKind::Damage).says("give fresh.osm.pbf as it was then as BASE");
        replay(&scene, BASE, name, 103).fails(ErrorKind::Usage).says("not in the ledger");
        for (base, until) in [(BASE, 102), ("fresh.osm.pbf", 104), ("fresh.osm.pbf", 106)] {
            replay(&scene, base, name, until).succeeds();
            scene.assert_file_at(REPLAYED, until);
        }
    }
}

#[test]
fn a_backup_of_a_pbf_serves_as_the_base_when_earlier_diffs_are_gone() {
    let scene = Scene::new(6);
    start(&scene, PBF);
    updating(&scene, PBF).until(103).run().succeeds();
    scene.write("backup.osm.pbf", scene.read(PBF));
    updating(&scene, PBF).run().succeeds();
    scene.stream.expire(100..=103);
    replay(&scene, BASE, PBF, 105).fails(ErrorKind::Expired).says("expired");
    replay(&scene, "backup.osm.pbf", PBF, 102).fails(ErrorKind::Damage);
    replay(&scene, "backup.osm.pbf", PBF, 105).succeeds();
    scene.assert_file_at(REPLAYED, 105);
}

#[test]
fn the_inside_of_an_overlap_is_not_a_state() {
    let scene = Scene::new(8);
    scene.write_replica_with(105, &format!("--output-header osmosis_replication_timestamp={}", scene.time(105)));
    for name in KINDS {
        start(&scene, name);
        updating(&scene, name).server(&scene.server).wind_back(Duration::from_mins(3)).run().succeeds();
        replay(&scene, BASE, name, 104).fails(ErrorKind::Usage).says("the overlap ends at sequence 105");
        for until in [105, 107] {
            replay(&scene, BASE, name, until).succeeds();
            scene.assert_file_at(REPLAYED, until);
        }
    }
}
