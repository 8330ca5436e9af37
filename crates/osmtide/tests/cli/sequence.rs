//! `sequence`: what it prints, and how it exits.

use osmtide_model::Timestamp;
use osmtide_testkit::stream::state_path;
use osmtide_testkit::{Fault, Program, Scene, shifted};

fn sequence(scene: &Scene, time: Timestamp) -> Program {
    scene.osmtide("sequence --retry-wait 1ms --server").arg(scene.server.url()).arg(time.to_string())
}

#[test]
fn it_prints_the_sequence_for_a_time_or_a_date() {
    let scene = Scene::new(3);
    assert_eq!(sequence(&scene, shifted(scene.time(102), 1)).succeeds().stdout, "102\n");
    assert_eq!(scene.osmtide("sequence --server stream 2100-01-01").succeeds().stdout, "103\n");
}

#[test]
fn a_time_before_the_oldest_state_has_expired() {
    let scene = Scene::new(3);
    assert_eq!(sequence(&scene, shifted(scene.time(100), -1)).exits(4).stdout, "");
}

#[test]
fn a_server_error_exits_3() {
    let scene = Scene::new(3);
    scene.server.fail_always(&state_path(101), Fault::Status(500));
    sequence(&scene, scene.time(101)).exits(3);
}
