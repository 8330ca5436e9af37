//! `status`: the position, the head and the lag.

use std::time::SystemTime;

use osmtide_model::Timestamp;
use osmtide_testkit::stream::{ROOT_STATE, diff_path};
use osmtide_testkit::{Fault, Scene, Server, shifted};

use crate::REPLICA;

#[test]
fn it_reports_position_head_and_lag_and_writes_nothing() {
    let scene = Scene::new(5);
    scene.write_replica(102);
    let lag = || Timestamp::from(SystemTime::now()).since(scene.time(102)).as_secs();
    let lag_before = lag();
    let status = scene.osmtide("status --json").arg(REPLICA).succeeds().json();
    assert_eq!(status["sequence"], 102);
    assert_eq!(status["timestamp"], scene.time(102).to_string());
    assert_eq!(status["server"], scene.server.url());
    assert_eq!(status["head_sequence"], 105);
    assert_eq!(status["behind"], 3);
    assert!((lag_before..=lag()).contains(&status["lag_seconds"].as_u64().unwrap()));
    assert_eq!(scene.files(), ["stream", REPLICA]);
}

#[test]
fn a_lag_over_max_lag_exits_1() {
    let scene = Scene::new(0);
    scene.stream.publish(101, shifted(SystemTime::now().into(), -3600), &[]);
    scene.update("").succeeds();
    scene.osmtide("status --max-lag 59m").arg(REPLICA).exits(1);
    scene.osmtide("status --max-lag 2h").arg(REPLICA).succeeds();
}

#[test]
fn it_asks_the_server_given() {
    let scene = Scene::new(2);
    let mirror = Server::http(scene.stream.folder());
    let status = scene.osmtide("status --json --server").arg(mirror.url()).arg(REPLICA).succeeds().json();
    assert_eq!(status["behind"], 2);
    assert!(scene.server.requests().is_empty());
}

#[test]
fn a_failing_server_is_an_error_not_a_lag() {
    let scene = Scene::new(1);
    scene.server.fail_always(ROOT_STATE, Fault::Status(503));
    scene.osmtide("status --max-lag 1s --retries 0").arg(REPLICA).exits(3).says(503);
}

#[test]
fn it_works_while_an_update_holds_the_lock() {
    let scene = Scene::new(1);
    scene.server.fail_always(&diff_path(101), Fault::Stall);
    let _update = scene.update("--timeout 10m").spawn();
    scene.server.wait_for(&diff_path(101));
    assert_eq!(scene.osmtide("status --json").arg(REPLICA).succeeds().json()["behind"], 1);
}

#[test]
fn the_time_until_the_next_diff_expires_is_the_distance_to_the_oldest_state() {
    let scene = Scene::new(9);
    scene.write_replica(107);
    scene.stream.expire(100..=102);
    let left = || scene.osmtide("status --json").arg(REPLICA).succeeds().json()["expires_in_seconds"].as_u64();
    assert_eq!(left(), Some(4 * 60));
    scene.stream.write_state(1, scene.time(100));
    assert_eq!(left(), None, "a stream that has its first state drops nothing");
}

#[test]
fn the_search_for_the_oldest_state_is_remembered_and_follows_the_stream() {
    let scene = Scene::new(9);
    scene.write_replica(107);
    let cache = tempfile::tempdir().unwrap();
    let status = || {
        scene.server.forget();
        let status = scene.osmtide("status --json").arg(REPLICA).env("XDG_CACHE_HOME", cache.path()).succeeds().json();
        (status["expires_in_seconds"].as_u64().unwrap() / 60, scene.server.requests().len())
    };
    assert!(matches!(status(), (7, 20..)));
    assert_eq!(status(), (7, 5));
    scene.stream.expire(100..=102);
    assert!(matches!(status(), (4, ..=9)));
    scene.stream.write_state(102, scene.time(102));
    assert_eq!(status().0, 5);
}

#[test]
fn it_counts_down_only_for_a_diff_that_is_outstanding_and_still_there() {
    let scene = Scene::new(9);
    scene.stream.expire(100..=102);
    for (sequence, code, expiry) in
        [(100, 4, "expired"), (103, 0, "at any moment"), (107, 0, "in 4m 0s"), (109, 0, "no diff is outstanding")]
    {
        scene.write_replica(sequence);
        let said = scene.osmtide("status").arg(REPLICA).exits(code).stdout;
        assert!(said.contains(&format!("Expiry:    {expiry}\n")), "{said}");
    }
}

#[test]
fn after_expiry_it_names_this_replicas_remedy_and_does_not_search_a_mirror_twice() {
    let scene = Scene::new(9);
    scene.stream.expire(100..=102);
    let mirror = Server::http(scene.stream.folder());
    let cache = tempfile::tempdir().unwrap();
    let states_read = || {
        mirror.forget();
        let status = scene.osmtide("status --json --server").arg(mirror.url()).arg(REPLICA);
        let status = status.env("XDG_CACHE_HOME", cache.path()).exits(4).says(format!("repair {REPLICA} --from"));
        assert_eq!(status.json()["expires_in_seconds"], 0);
        mirror.requests().iter().filter(|request| request.path.ends_with(".state.txt")).count()
    };
    assert!(states_read() > 20);
    assert!(states_read() < 10);
}
