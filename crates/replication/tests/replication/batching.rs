//! The central property: any batching of random diffs gives what the model gives one diff at a time.

use fastrand::Rng;
use osmtide_formats::{Header, Output, Writer};
use osmtide_model::{Position, Sequence, StreamUrl};
use osmtide_testkit::{Quirks, Scene, World, shifted};

use crate::{REPLICA, assert_ledger_lists, edited_node, update};

/// Writes the base anew, in so many blocks that a diff touches only some.
fn write_base_in_small_blocks(scene: &Scene) {
    let position = Position {
        server: StreamUrl::new(&scene.server.url()),
        sequence: Sequence(Scene::BASE),
        timestamp: scene.time(Scene::BASE),
    };
    let overwrite = true;
    let output = Output::new(Some(&scene.path(REPLICA)), Some("pbf,pbf_block_size=50"), overwrite).unwrap();
    let mut writer = Writer::create(&output, &Header::default().with_position(position)).unwrap();
    for object in scene.snapshot(Scene::BASE).objects() {
        writer.write_owned(object).unwrap();
    }
    writer.finish().unwrap();
}

fn assert_any_batching_equals_the_model(seed: u64, quirks: Quirks) {
    println!("seed {seed}: {quirks:?}");
    let mut rng = Rng::with_seed(seed);
    let mut scene = Scene::of(World::new(seed, rng.usize(100..1500), quirks), 0);
    for _ in 0..24 {
        scene.publish(rng.choice([0, 1, 3, 30, 30, 200]).unwrap());
    }
    write_base_in_small_blocks(&scene);
    scene.assert_at(Scene::BASE);

    while scene.sequence() < scene.head() {
        let until = scene.head().min(scene.sequence() + rng.choice([1, 2, 5, 24]).unwrap());
        let memory = rng.choice([0, 5_242, 31_457, 100 << 20]).unwrap();
        update(&scene).until(until).batch_memory(memory).succeeds();
        scene.assert_at(until);
    }
    assert_ledger_lists(&scene, 101..=scene.head());
}

#[test]
fn any_batching_equals_the_model_with_every_quirk() {
    (0..10).for_each(|seed| assert_any_batching_equals_the_model(seed, Quirks::ALL));
}

#[test]
fn any_batching_equals_the_model_with_mixed_quirks() {
    (10..30).for_each(|seed| assert_any_batching_equals_the_model(seed, Quirks::random(seed)));
}

/// Random records for a handful of objects, which no editor would upload, reach every branch of the rule.
#[test]
fn any_batching_equals_the_model_for_arbitrary_versions_and_times() {
    for seed in 0..8 {
        let mut rng = Rng::with_seed(seed);
        let mut scene = Scene::new(0);
        let template = edited_node(&scene, 0);
        for _ in 0..12 {
            let records = (0..60).map(|_| {
                let mut record = template.clone();
                record.id = rng.i64(-10..20);
                record.meta.version = rng.u32(..4);
                record.meta.visible = rng.u32(..3) > 0;
                record.meta.timestamp = rng.bool().then(|| shifted(scene.time(100), rng.i64(-1..=1)));
                record.tags[0].1 = rng.u32(..).to_string();
                record
            });
            let records: Vec<_> = records.collect();
            scene.publish_records(&records);
        }
        for until in [rng.u32(101..112), 112] {
            update(&scene).until(until).succeeds();
            scene.assert_at(until);
        }
    }
}

#[test]
fn a_delete_and_a_return_at_a_lower_version_in_one_batch_end_with_the_return() {
    let mut scene = Scene::new(0);
    let mut delete = edited_node(&scene, 3);
    let lower = edited_node(&scene, 2);
    delete.meta.visible = false;
    scene.publish_records(&[delete]);
    scene.publish_records(std::slice::from_ref(&lower));
    assert_eq!(scene.snapshot(102).0[&lower.object_id()], lower);
    update(&scene).succeeds();
    scene.assert_at(102);
}
