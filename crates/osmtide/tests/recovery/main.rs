//! The commands and the service as they catch up, repair, replay and clip.
//!
//! The rules of each are tested in the crates `store` and `sources`.

mod catch_up;
mod clipping;
mod init;
mod mending;
mod repair;
mod replay;
mod sources;

use osmtide_testkit::{Program, Scene, osmium_opl};
use serde_json::Value;

const PBF: &str = "replica.osm.pbf";
const STORE: &str = "replica.tide";
const KINDS: [&str; 2] = [PBF, STORE];

/// Makes the replica `name` afresh from the scene's base, which stays as it is.
fn start(scene: &Scene, name: &str) {
    if name.ends_with(".tide") {
        scene.osmtide(&format!("import -O {} {name}", Scene::REPLICA)).succeeds();
    } else {
        let _ = std::fs::remove_file(scene.path(&format!("{name}.ledger")));
        scene.write(name, scene.read(Scene::REPLICA));
    }
}

fn update(scene: &Scene, name: &str, options: &str) -> Program {
    scene.osmtide(&format!("update --retry-wait 1ms {name} {options}"))
}

/// The replica's objects, as osmium prints them.
fn objects(scene: &Scene, name: &str) -> String {
    if !name.ends_with(".tide") {
        return osmium_opl(scene.path(name));
    }
    scene.osmtide(&format!("extract {name} -O -o whole.osm.pbf")).succeeds();
    osmium_opl(scene.path("whole.osm.pbf"))
}

/// The replica's position, after checking it and its ledger in full.
fn verified(scene: &Scene, name: &str) -> Value {
    scene.osmtide(&format!("verify --json {name}")).succeeds().json()
}

/// The ledger's entries of one kind.
fn entries(scene: &Scene, name: &str, kind: &str) -> Vec<Value> {
    let all = scene.osmtide(&format!("ledger --json {name}")).succeeds().json_lines();
    all.into_iter().filter(|entry| entry["kind"] == kind).collect()
}
