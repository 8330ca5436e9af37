//! What the commands do with a damaged store.

use osmtide_testkit::{Quirks, Scene, World};

use crate::{STORE, imported, run_sql, update};

fn updated_town() -> Scene {
    let scene = imported(Scene::of(World::new(4, 3000, Quirks::default()), 3));
    update(&scene, "--until 102").succeeds();
    scene
}

#[test]
fn an_edited_ledger_stops_an_update() {
    let scene = updated_town();
    run_sql(&scene, "UPDATE ledger SET line = replace(line, '\"outdated\":0', '\"outdated\":1') WHERE entry = 2");
    for command in ["update", "ledger", "verify"] {
        scene.osmtide(command).arg(STORE).exits(4).says("entry 2");
    }
}

#[test]
fn an_update_that_meets_damage_commits_nothing() {
    let scene = updated_town();
    run_sql(&scene, "UPDATE way_places SET page = zeroblob(50)");
    scene.osmtide("verify town.tide").exits(4).says("damaged");
    let before = scene.read(STORE);
    update(&scene, "").exits(4).says("way_places");
    assert!(scene.read(STORE) == before);
}
