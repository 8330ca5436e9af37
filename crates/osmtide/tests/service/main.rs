//! `follow` and `systemd`, run as an operator would against a stream on loopback.

mod config;
mod exec;
mod faults;
mod following;
mod health;
mod http;
mod monitoring;
mod options;
mod order;
mod page;
mod selection;
mod signals;
mod soak;
mod store;
mod systemd;
mod watch;
mod webhooks;

use std::fs;

use osmtide_testkit::{Daemon, Program, Scene};

const REPLICA: &str = Scene::REPLICA;
const STORE: &str = "town.tide";

/// Short waits, a free port, and one failed request for each failed update.
const QUICK: &str = r#"
interval = "20ms"
max_back_off = "80ms"
retries = 0
listen = 0
"#;

/// `follow` with a config of [`QUICK`] and these lines.
fn configured(scene: &Scene, replica: &str, lines: &str) -> Program {
    scene.write("osmtide.toml", format!("replica = {replica:?}{QUICK}{lines}"));
    scene.osmtide("follow --config osmtide.toml")
}

/// A service for the scene's PBF.
fn follow(scene: &Scene, lines: &str) -> Daemon {
    Daemon::start(configured(scene, REPLICA, lines))
}

/// What `/healthz` says.
fn health(daemon: &Daemon) -> serde_json::Value {
    serde_json::from_str(&daemon.get("/healthz").body).unwrap()
}

/// Makes [`STORE`] from the scene's PBF.
fn import(scene: &Scene, options: &str) {
    scene.osmtide("import").arg(REPLICA).arg(STORE).args(options).succeeds();
}

/// The lines of a file that may not exist yet.
fn lines_of(scene: &Scene, name: &str) -> Vec<String> {
    fs::read_to_string(scene.path(name)).unwrap_or_default().lines().map(str::to_owned).collect()
}
