//! Random worlds through every tool, against the slow model.

use osmtide_model::{ErrorKind, Object};
use osmtide_testkit::model::{History, Snapshot};
use osmtide_testkit::{Folder, Quirks, World, assert_same_lines, print};

use crate::support::{Job, blocks_of, with_history, write_pbf};

const BASE_AND_DIFFS: [&str; 5] = ["base.osm.pbf", "0.osc", "1.osc", "2.osc", "3.osc"];

/// Writes a base in small blocks and its diffs, and gives the base and the diffs' records.
fn write_world(folder: &Folder, seed: usize, quirks: Quirks) -> (Snapshot, Vec<Vec<Object>>) {
    let mut world = World::new(seed as u64, 150, quirks);
    // Only an object past its first version can come back at a lower one.
    (0..4).for_each(|_| drop(world.edit(100)));
    let base = Snapshot::of(world.objects());
    write_pbf(folder, "base.osm.pbf", &base.opl(), blocks_of(1 + seed % 9));
    let diffs: Vec<_> = (0..4).map(|_| world.edit(60)).collect();
    (0..).zip(&diffs).for_each(|(number, diff)| folder.write(&format!("{number}.osc"), print::osm_change(diff)));
    (base, diffs)
}

#[track_caller]
fn assert_applies(folder: &Folder, inputs: &[&str], output: &str, expected: &str) {
    Job::new(folder, inputs, output).apply().succeeds();
    assert_same_lines(&folder.opl(output), expected);
}

#[test]
fn applying_merging_and_deriving_agree_with_one_diff_at_a_time() {
    let mut derived = 0;
    let mut refused = 0;
    for seed in 0..24 {
        println!("seed {seed}");
        let folder = Folder::new();
        let (base, diffs) = write_world(&folder, seed, Quirks::random(seed as u64));
        let mut result = base.clone();
        diffs.iter().for_each(|diff| result.apply(diff));
        let expected = result.opl();
        for output in ["out.osm.pbf", "out.opl"] {
            assert_applies(&folder, &BASE_AND_DIFFS, output, &expected);
        }

        let stamps = |object: &Object| (object.meta.version, object.meta.timestamp);
        let steps_back = base.objects().any(|old| match result.0.get(&old.object_id()).map(stamps) {
            Some((version, Some(time))) if version == old.meta.version => Some(time) < old.meta.timestamp,
            new => new.is_some_and(|(version, _)| version < old.meta.version),
        });
        let memory = if seed % 2 == 0 { 0 } else { 9 << 20 };
        let merged = Job::new(&folder, &BASE_AND_DIFFS[1..], "merged.osc").memory(memory).merge_simplified();
        let derive = |new| Job::new(&folder, &["base.osm.pbf", new], "derived.osc").derive();
        if steps_back {
            merged.warns("returns at a lower version").succeeds();
            derive("out.osm.pbf").fails(ErrorKind::Replace);
            refused += 1;
            continue;
        }
        merged.succeeds();
        assert_applies(&folder, &["base.osm.pbf", "merged.osc"], "merged.osm.pbf", &expected);
        write_pbf(&folder, "aligned.osm.pbf", &expected, blocks_of(1 + seed % 9));
        for new in ["aligned.osm.pbf", "out.opl"] {
            derive(new).succeeds();
            assert_applies(&folder, &["base.osm.pbf", "derived.osc"], "derived.osm.pbf", &expected);
        }
        derived += 1;
    }
    assert!(derived > 5 && refused > 0, "{derived} derived, {refused} refused");
}

#[test]
fn a_history_gets_each_version_once_however_its_blocks_fall() {
    for seed in 0..12 {
        println!("seed {seed}");
        let folder = Folder::new();
        let (base, diffs) = write_world(&folder, seed, Quirks { negative_ids: seed % 2 == 0, ..Quirks::planet() });
        let mut history = History::of(base.objects().chain(diffs[..2].concat().iter()));
        write_pbf(&folder, "half.osh.pbf", &history.opl(), blocks_of(1 + seed % 4));
        history.apply(&diffs[2..].concat());
        let expected = history.opl();
        for output in ["out.osh.pbf", "out.osh.opl"] {
            let job = Job::new(&folder, &["half.osh.pbf", "1.osc", "2.osc", "3.osc"], output);
            job.apply_with(&with_history()).succeeds();
            assert_same_lines(&folder.opl(output), &expected);
        }
        let memory = if seed % 2 == 0 { 0 } else { 1 << 20 };
        Job::new(&folder, &BASE_AND_DIFFS, "merged.osh.pbf").memory(memory).merge().succeeds();
        assert_same_lines(&folder.opl("merged.osh.pbf"), &expected);
    }
}
