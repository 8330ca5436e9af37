//! Readers without write access, and readers that take long.

use std::fs::{self, Permissions};
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;

use osmtide_testkit::{Program, Scene, assert_same_lines};

use crate::{STORE, assert_at, imported, update};

/// Gives the scene's folder a mode, and a copy of the program that any user can run.
fn shared(scene: Scene, mode: u32) -> Scene {
    let scene = imported(scene);
    fs::copy(Program::osmtide_path(), scene.path("osmtide")).unwrap();
    fs::set_permissions(scene.path(""), Permissions::from_mode(mode)).unwrap();
    scene
}

/// osmtide with the scene's folder mounted read-only.
fn on_read_only_mount(scene: &Scene, words: &str) -> Program {
    let script = r#"mount --bind "$PWD" "$PWD" && mount -o remount,bind,ro "$PWD" && cd "$PWD" && exec "$@""#;
    let program = Program::new("unshare").args("--map-root-user --mount sh -c").arg(script).arg("sh");
    program.arg(Program::osmtide_path()).args(words).within(scene.path(""))
}

/// osmtide as another user. Only root can become one, so for others the read-only mount stands in.
fn as_another_user(scene: &Scene, words: &str) -> Program {
    if scene.path(STORE).metadata().unwrap().uid() != 0 {
        return on_read_only_mount(scene, words);
    }
    let program = Program::new("setpriv").args("--reuid 65534 --regid 65534 --clear-groups ./osmtide");
    program.args(words).within(scene.path(""))
}

type Guest = fn(&Scene, &str) -> Program;

const GUESTS: [(Guest, u32); 3] = [(as_another_user, 0o1777), (as_another_user, 0o755), (on_read_only_mount, 0o755)];

#[test]
fn a_guest_reads_and_leaves_nothing_behind_with_or_without_a_writer() {
    for (guest, mode) in GUESTS {
        let scene = shared(Scene::new(2), mode);
        let files = scene.files();
        let objects = || guest(&scene, "extract town.tide -f opl").succeeds().stdout;
        assert_same_lines(&objects(), &scene.snapshot(100).opl());
        guest(&scene, "verify town.tide").succeeds();
        assert_eq!(scene.files(), files);
        assert_ne!(guest(&scene, "compact town.tide").run().code, Some(0));
        assert!(!scene.path("town.tide-shm").exists() && !scene.path("town.tide-wal").exists());

        // An open connection stands in for the service between two commits, and its long read keeps one in the log.
        let service = rusqlite::Connection::open(scene.path(STORE)).unwrap();
        service.execute_batch("BEGIN; SELECT count(*) FROM ledger").unwrap();
        update(&scene, "--until 101").succeeds();
        assert_same_lines(&objects(), &scene.snapshot(101).opl());
        drop(service);
        update(&scene, "").succeeds();
        assert_same_lines(&objects(), &scene.snapshot(102).opl());
    }
}

#[test]
fn a_guest_whose_read_began_before_the_writer_sees_one_whole_revision() {
    for (guest, mode) in GUESTS {
        let mut scene = shared(Scene::of(osmtide_testkit::World::new(1, 4000, Default::default()), 0), mode);
        for _ in 0..12 {
            scene.publish(150);
        }
        let revisions = Vec::from_iter((100..=112).map(|sequence| scene.snapshot(sequence).opl()));
        let is_done = AtomicBool::new(false);
        thread::scope(|scope| {
            let reader = scope.spawn(|| {
                while !is_done.load(Ordering::Relaxed) {
                    assert!(revisions.contains(&guest(&scene, "extract town.tide -f opl").succeeds().stdout));
                }
            });
            let outcomes = Vec::from_iter((101..=112).map(|until| update(&scene, &format!("--until {until}")).run()));
            is_done.store(true, Ordering::Relaxed);
            reader.join().unwrap();
            outcomes.into_iter().for_each(|outcome| drop(outcome.exited(0)));
        });
        assert_at(&scene, 112);
    }
}

#[test]
fn a_follower_without_write_access_runs_without_a_hold_and_says_so() {
    let scene = shared(Scene::new(0), 0o755);
    let output = tempfile::tempdir().unwrap();
    let publish = on_read_only_mount(&scene, "publish town.tide -o").arg(output.path());
    publish.succeeds().says("runs without a hold");
    assert!(output.path().join("latest.osm.pbf").exists());
}

#[test]
fn status_shows_the_log_that_a_long_reader_holds() {
    let scene = imported(Scene::new(1));
    let log_bytes = || scene.osmtide("status town.tide --json").succeeds().json()["log_bytes"].as_u64().unwrap();
    assert_eq!(log_bytes(), 0);
    let backup = rusqlite::Connection::open(scene.path(STORE)).unwrap();
    backup.execute_batch("BEGIN; SELECT count(*) FROM ledger").unwrap();
    update(&scene, "").succeeds().says("checkpoint is blocked");
    assert!(log_bytes() > 0);
}
