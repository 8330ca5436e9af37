//! The flags and keys of a catch-up, and a run that is killed in one.

use std::time::Duration;

use osmtide_testkit::stream::diff_path;
use osmtide_testkit::{Daemon, Fault, Planet, Scene, assert_same_lines};

use crate::{KINDS, PBF, STORE, objects, start, update, verified};

fn options(planet: &Planet) -> String {
    format!("--wind-back 4m --catch-up {} --catch-up {}", planet.hours.url(), planet.days.url())
}

#[track_caller]
fn assert_at(planet: &Planet, name: &str, sequence: u32) {
    let position = verified(&planet.scene, name);
    assert_eq!(position["server"], planet.scene.server.url());
    assert_eq!(position["sequence"], sequence);
    assert_same_lines(&objects(&planet.scene, name), &planet.scene.snapshot(sequence).opl());
}

#[test]
fn a_dry_run_and_the_summary_show_each_stream() {
    let planet = Planet::new(1, 103);
    let scene = &planet.scene;
    start(scene, PBF);
    let plan = update(scene, PBF, &format!("--dry-run --json {}", options(&planet))).succeeds().json();
    let legs = plan["streams"].as_array().unwrap().iter();
    let legs: Vec<_> = legs
        .map(|leg| ["first_sequence", "overlap_until", "last_sequence"].map(|key| leg[key].as_u64().unwrap()))
        .collect();
    assert_eq!(legs[..2], [[1, 1, 3], [18, 18, 20]]);
    assert_eq!(legs[2][2], 203);
    assert_eq!(update(scene, PBF, &format!("--dry-run {}", options(&planet))).succeeds().stdout.lines().count(), 3);
    assert_eq!(scene.read(PBF), scene.read(Scene::REPLICA));

    let summary = update(scene, PBF, &format!("--json {}", options(&planet))).succeeds().json();
    let taken: Vec<_> = summary["streams"].as_array().unwrap().iter().map(|it| it["server"].clone()).collect();
    assert_eq!(taken, [planet.days.url(), planet.hours.url(), scene.server.url()]);
}

#[test]
fn expired_minutes_exit_4_and_status_tells_of_a_catch_up_that_size_stopped() {
    let planet = Planet::new(2, 103);
    let scene = &planet.scene;
    scene.stream.expire(100..=180);
    for name in KINDS {
        start(scene, name);
        update(scene, name, "").exits(4).says("--catch-up").says("repair");
        update(scene, name, &format!("--size 0 {}", options(&planet))).exits(1);
        scene.osmtide(&format!("status {name}")).succeeds().says(format!("takes it on to {}", scene.server.url()));
    }
}

#[test]
fn a_run_that_is_killed_or_fails_at_a_switch_carries_on_without_arguments() {
    let planet = Planet::new(3, 103);
    let scene = &planet.scene;
    for name in KINDS {
        start(scene, name);
        planet.hours.forget();
        planet.hours.fail_always(&diff_path(19), Fault::Delay(Duration::from_secs(60)));
        let running = update(scene, name, &options(&planet)).spawn();
        planet.hours.wait_for(&diff_path(19));
        running.kill();
        planet.hours.heal();
        assert_ne!(verified(scene, name)["server"], scene.server.url());

        scene.server.fail_always(&diff_path(199), Fault::Status(503));
        update(scene, name, "--retries 0").exits(3);
        assert_eq!(verified(scene, name)["server"], planet.hours.url());
        assert_same_lines(&objects(scene, name), &scene.snapshot(200).opl());
        scene.server.heal();
        update(scene, name, "").succeeds();
        assert_at(&planet, name, 203);
    }
}

#[test]
fn follow_catches_up_from_flags_or_a_config_and_carries_on_where_an_update_stopped() {
    let mut planet = Planet::new(9, 103);
    planet.scene.stream.expire(100..=180);
    start(&planet.scene, PBF);
    planet.scene.osmtide(&format!("follow {PBF} --once {}", options(&planet))).succeeds();
    assert_at(&planet, PBF, 203);

    start(&planet.scene, PBF);
    update(&planet.scene, PBF, &format!("--size 0 {}", options(&planet))).exits(1);
    planet.scene.osmtide(&format!("follow {PBF} --once")).succeeds();
    assert_at(&planet, PBF, 203);

    start(&planet.scene, STORE);
    let keys = "listen = 0\ninterval = '20ms'\nmax_back_off = '80ms'\nwind_back = '4m'\ncatch_up = ['later', 'hours']";
    planet.scene.write("osmtide.toml", format!("replica = '{STORE}'\n{keys}"));
    let daemon = Daemon::start(planet.scene.osmtide("follow --config osmtide.toml"));
    daemon.wait_for("healthy", 0);
    std::fs::rename(planet.day_files.folder(), planet.scene.path("later")).unwrap();
    daemon.wait_for("sequence", 203);
    planet.scene.publish(5);
    daemon.wait_for("sequence", 204);
    daemon.stop();
    assert_at(&planet, STORE, 204);
}

#[test]
fn an_explicit_margin_of_three_hours_replaces_the_remembered_one() {
    let planet = Planet::new(9, 103);
    start(&planet.scene, PBF);
    update(&planet.scene, PBF, &format!("--size 0 {}", options(&planet))).exits(1);
    let plan = |options| {
        let outcome = update(&planet.scene, PBF, &format!("--dry-run {options}")).run();
        outcome.stdout + &outcome.stderr
    };
    assert_eq!(plan(""), plan("--wind-back 4m"));
    assert_ne!(plan(""), plan("--wind-back 3h"));
}
