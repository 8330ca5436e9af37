//! A real file system that runs out of room under a store.

use std::collections::BTreeSet;

use osmtide_testkit::Program;

use crate::{STORE, migration_state, modelled, replica_state, scene_with_format_1, scene_with_store};

/// Runs an update on a file system of `$1` bytes, in a mount namespace of its own, and brings back what is left there.
const SCRIPT: &str = r#"
    mount -t tmpfs -o "size=$1" none small && cp town.tide small/ || exit 99
    "$2" update small/town.tide --batch-memory 0
    code=$?
    cp small/* . && exit $code"#;

#[test]
fn a_store_on_a_full_file_system_stays_at_a_whole_diff_and_goes_on_when_there_is_room() {
    let mut scene = scene_with_store(0);
    // Each diff needs more room than the one before.
    for changes in [1, 100, 1000] {
        scene.publish(changes);
    }
    let base = scene.read(STORE);
    let mut reached = BTreeSet::new();
    let allowed = Vec::from_iter((100..=103).map(|sequence| modelled(&scene, sequence, 101..=sequence)));
    std::fs::create_dir(scene.path("small")).unwrap();
    let fits = (0..100).any(|step| {
        scene.write(STORE, &base);
        let program = Program::new("unshare").args("--map-root-user --mount sh -c").arg(SCRIPT).arg("sh");
        let size = base.len() + step * (12 << 10);
        let outcome = program.arg(size.to_string()).arg(Program::osmtide_path()).within(scene.path("")).run();
        let state = replica_state(&scene, STORE);
        reached.insert(allowed.iter().position(|it| *it == state).expect("the state after a whole diff"));
        if outcome.code == Some(0) {
            assert!(state == allowed[3]);
            return true;
        }
        outcome.exited(2).says("free space");
        scene.osmtide("update").arg(STORE).succeeds();
        assert!(replica_state(&scene, STORE) == allowed[3]);
        false
    });
    assert!(fits && reached.len() == allowed.len(), "{reached:?}");
}

#[test]
fn a_migration_checks_the_free_disk_first() {
    let scene = scene_with_format_1();
    let before = migration_state(&scene);
    std::fs::create_dir(scene.path("small")).unwrap();
    // There is room for the index of the log, which is 32 kB, and for little else.
    let size = scene.read(STORE).len() + (36 << 10);
    let program = Program::new("unshare").args("--map-root-user --mount sh -c").arg(SCRIPT).arg("sh");
    let program = program.arg(size.to_string()).arg(Program::osmtide_path()).within(scene.path(""));
    program.exits(2).says("MB of free disk").says("left it as it was");
    assert!(migration_state(&scene) == before);
}
