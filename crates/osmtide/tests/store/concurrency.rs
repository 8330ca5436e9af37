//! Readers beside a writer, and writers that are killed or run out of disk.

use std::thread;
use std::time::Instant;

use osmtide::Revision;
use osmtide_testkit::{Program, Quirks, Scene, World};

use crate::{STORE, assert_at, assert_view_at, imported, open, update};

fn sequence_of(scene: &Scene) -> u32 {
    open(scene).current().unwrap().sequence.unwrap().0
}

#[test]
fn a_view_stays_one_revision_while_another_process_updates() {
    let mut scene = imported(Scene::of(World::new(3, 3000, Quirks::default()), 0));
    (0..20).for_each(|_| drop(scene.publish(150)));
    let store = open(&scene);
    let first = store.latest().unwrap();
    let mut half_read = first.scan();
    let mut count = half_read.next().unwrap().unwrap().len();
    thread::scope(|scope| {
        let writer = update(&scene, "--batch-memory 0").spawn();
        let writer = scope.spawn(|| writer.wait().exited(0));
        while !writer.is_finished() {
            let view = store.latest().unwrap();
            assert_view_at(&scene, &view, 100 + view.revision().0 as u32);
            scene.osmtide("verify town.tide").succeeds();
        }
    });
    count += half_read.map(|list| list.unwrap().len()).sum::<usize>();
    assert_eq!(count, scene.snapshot(100).0.len());
    assert_view_at(&scene, &first.try_clone().unwrap(), 100);
    assert_at(&scene, 120);
}

#[test]
fn a_kill_at_any_moment_leaves_a_whole_store() {
    let scene = imported(Scene::of(World::new(6, 1000, Quirks::ALL), 15));
    let base = scene.read(STORE);
    let start = Instant::now();
    update(&scene, "--batch-memory 0").succeeds();
    let whole_run = start.elapsed();
    let mut random = fastrand::Rng::with_seed(6);
    let mut kills = 0;
    for _ in 0..8 {
        scene.write(STORE, &base);
        for _ in 0..3 {
            let before = sequence_of(&scene);
            let run = update(&scene, "--batch-memory 0").spawn();
            thread::sleep(whole_run.mul_f64(random.f64().powi(2) / 1.5));
            kills += usize::from(run.kill().code.is_none());
            assert!(sequence_of(&scene) >= before);
            assert_at(&scene, sequence_of(&scene));
        }
        update(&scene, "").succeeds();
        assert_at(&scene, 115);
        assert_view_at(&scene, &open(&scene).view(Revision(1)).unwrap(), 101);
    }
    assert!(kills > 0);
}

#[test]
fn a_failing_write_leaves_a_whole_store() {
    let mut scene = imported(Scene::new(29));
    scene.publish(20_000);
    let limited = Program::new("sh").args(r#"-c 'trap "" XFSZ; ulimit -f 300; exec "$@"' sh"#);
    limited.arg(Program::osmtide_path()).args("update --batch-memory 0").arg(scene.path(STORE)).exits(2).says(STORE);
    assert!((101..130).contains(&sequence_of(&scene)));
    assert_at(&scene, sequence_of(&scene));
    update(&scene, "").succeeds();
    assert_at(&scene, 130);
}
