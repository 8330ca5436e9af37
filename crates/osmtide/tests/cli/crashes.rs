//! A run that is killed or runs out of disk leaves the old or the new replica, and the next one carries on.

use std::time::Instant;
use std::{fs, thread};

use osmtide_testkit::{Program, Quirks, Scene, World};

use crate::{LEDGER, REPLICA, assert_ledger_lists, assert_no_temporary_files};

fn restart_from_the_base(scene: &Scene) {
    scene.write_replica(Scene::BASE);
    fs::remove_file(scene.path(LEDGER)).unwrap();
}

#[track_caller]
fn assert_carries_on(scene: &Scene) {
    scene.update("").succeeds();
    scene.assert_at(scene.head());
    assert_ledger_lists(scene, 101..=scene.head());
    assert_no_temporary_files(scene);
}

#[test]
fn a_kill_at_any_moment_leaves_a_whole_replica() {
    let scene = Scene::of(World::new(6, 1000, Quirks::ALL), 15);
    let start = Instant::now();
    scene.update("--batch-memory 0").succeeds();
    let whole_run = start.elapsed();
    let mut rng = fastrand::Rng::with_seed(6);
    let mut kills = 0;
    for _ in 0..12 {
        restart_from_the_base(&scene);
        for _ in 0..3 {
            let before = scene.sequence();
            let run = scene.update("--batch-memory 0").spawn();
            thread::sleep(whole_run.mul_f64(rng.f64().powi(2) / 2.0));
            let outcome = run.kill();
            assert!(matches!(outcome.code, None | Some(0)), "{outcome:?}");
            kills += usize::from(outcome.code.is_none());
            assert!(scene.sequence() >= before);
            scene.assert_at(scene.sequence());
        }
        assert_carries_on(&scene);
    }
    assert!(kills > 0);
}

#[test]
fn a_failing_write_leaves_a_whole_replica() {
    // The ledger soon outgrows so small a replica, so low limits strike the one and higher limits the other.
    let mut scene = Scene::of(World::new(7, 100, Quirks::default()), 0);
    (0..30).for_each(|_| drop(scene.publish(1)));
    let mut reached = Vec::new();
    for blocks_of_512_bytes in [2, 4, 8, 12, 16, 20] {
        let script = format!(r#"trap "" XFSZ; ulimit -f {blocks_of_512_bytes}; exec "$@""#);
        let limited = Program::new("sh").arg("-c").arg(script).arg("sh").arg(Program::osmtide_path());
        limited.args("update --batch-memory 0").arg(scene.path(REPLICA)).exits(2).says("too large");
        reached.push(scene.sequence());
        scene.assert_at(scene.sequence());
        assert_no_temporary_files(&scene);
        assert_carries_on(&scene);
        restart_from_the_base(&scene);
    }
    assert!(reached[0] == Scene::BASE && reached[5] > Scene::BASE, "{reached:?}");
}

#[test]
fn a_crash_at_any_byte_of_the_ledgers_append_or_before_the_rename_is_undone() {
    for committed in [100, 102] {
        let scene = Scene::new(5);
        scene.update(&format!("--until {committed}")).succeeds();
        let old_file = scene.read(REPLICA);
        let old_length = scene.read(LEDGER).len();
        scene.update("").succeeds();
        let ledger = scene.read(LEDGER);
        let line_ends = (old_length..ledger.len()).filter(|&at| ledger[at] == b'\n');
        for length in line_ends.flat_map(|at| [at - 40, at, at + 1]) {
            scene.write(REPLICA, &old_file);
            scene.write(LEDGER, &ledger[..length]);
            assert_ledger_lists(&scene, 101..=committed);
            assert_carries_on(&scene);
        }
    }
}

#[test]
fn a_torn_first_line_of_the_ledger_is_undone() {
    let scene = Scene::new(2);
    scene.update("").succeeds();
    scene.write_replica(Scene::BASE);
    scene.write(LEDGER, &scene.read(LEDGER)[..50]);
    assert_carries_on(&scene);
}

#[test]
fn other_programs_temporary_files_are_left_alone() {
    let scene = Scene::new(1);
    scene.write(".notes.tmp", "mine");
    scene.update("").succeeds();
    assert_eq!(scene.read(".notes.tmp"), b"mine");
}
