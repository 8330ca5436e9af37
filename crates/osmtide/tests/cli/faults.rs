//! How `update` ends when its stream misbehaves, or another run holds the lock.

use osmtide_testkit::stream::{ROOT_STATE, diff_path};
use osmtide_testkit::{Fault, Scene};

use crate::{REPLICA, assert_refused};

#[test]
fn timeout_and_retries_bound_the_wait_for_a_file() {
    let scene = Scene::new(1);
    scene.server.fail_always(&diff_path(101), Fault::Stall);
    assert_refused(&scene, "--timeout 500ms --retries 1", 3).says("stalled for 500ms");
    assert_eq!(scene.server.hits(&diff_path(101)), 2);
}

#[test]
fn an_unreadable_diff_exits_3_and_is_kept_beside_the_replica() {
    let scene = Scene::new(2);
    scene.stream.write(&diff_path(102), "no gzip");
    scene.update("--retries 0").exits(3).says(102).says("quarantine");
    scene.assert_at(101);
    assert_eq!(scene.read("town.osm.pbf.quarantine/000000102.osc.gz"), b"no gzip");
}

#[test]
fn a_url_without_a_stream_exits_4() {
    let scene = Scene::new(1);
    scene.stream.remove(ROOT_STATE);
    assert_refused(&scene, "", 4).says(scene.server.address());
}

#[test]
fn a_second_run_exits_at_once_and_names_the_lock() {
    let scene = Scene::new(2);
    scene.server.fail(&diff_path(101), 1, Fault::Stall);
    let first = scene.update("--timeout 10m").spawn();
    scene.server.wait_for(&diff_path(101));
    scene.update("").exits(3).says(format!("{REPLICA}.lock"));
    assert_eq!(first.kill().code, None, "the first run was still going");
    scene.update("").succeeds();
    scene.assert_at(102);
}
