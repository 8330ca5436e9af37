//! Random worlds through every command, against the slow model.

use osmtide_model::Object;
use osmtide_testkit::model::{History, Snapshot};
use osmtide_testkit::{Quirks, World, assert_same_lines, print};

use crate::folder::Folder;

const DIFFS: &str = "0.osc 1.osc 2.osc 3.osc";

/// Writes a base in small blocks and its diffs, and gives the base and the diffs' records.
fn write_world(folder: &Folder, seed: u64, quirks: Quirks) -> (Snapshot, Vec<Vec<Object>>) {
    let mut world = World::new(seed, 150, quirks);
    // Only an object past its first version can come back at a lower one.
    (0..4).for_each(|_| drop(world.edit(100)));
    let base = Snapshot::of(world.objects());
    write_pbf(folder, "base.osm.pbf", &base.opl(), 1 + seed % 9);
    let diffs: Vec<_> = (0..4).map(|_| world.edit(60)).collect();
    (0..).zip(&diffs).for_each(|(number, diff)| folder.write(&format!("{number}.osc"), print::osm_change(diff)));
    (base, diffs)
}

fn write_pbf(folder: &Folder, name: &str, opl: &str, block_size: u64) {
    folder.osmtide(&format!("cat - -F opl -o {name} -f pbf_block_size={block_size}")).stdin(opl).succeeds();
}

/// Runs a command whose output is `name`, and checks that file.
#[track_caller]
fn assert_writes(folder: &Folder, command: &str, name: &str, expected: &str) {
    folder.osmtide(command).args("-O -o").arg(name).succeeds();
    assert_same_lines(&folder.opl(name), expected);
}

#[test]
fn applying_merging_and_deriving_agree_with_one_diff_at_a_time() {
    let mut derived = 0;
    let mut refused = 0;
    for seed in 0..24 {
        println!("seed {seed}");
        let folder = Folder::new();
        let (base, diffs) = write_world(&folder, seed, Quirks::random(seed));
        let mut result = base.clone();
        diffs.iter().for_each(|diff| result.apply(diff));
        let expected = result.opl();
        for output in ["out.osm.pbf", "out.opl"] {
            assert_writes(&folder, &format!("apply-changes base.osm.pbf {DIFFS}"), output, &expected);
        }

        let stamps = |object: &Object| (object.meta.version, object.meta.timestamp);
        let steps_back = base.objects().any(|old| match result.0.get(&old.object_id()).map(stamps) {
            Some((version, Some(time))) if version == old.meta.version => Some(time) < old.meta.timestamp,
            new => new.is_some_and(|(version, _)| version < old.meta.version),
        });
        let memory = if seed % 2 == 0 { 0 } else { 9 };
        let merged = folder.osmtide(&format!("merge-changes -s {DIFFS} --memory {memory} -o merged.osc")).succeeds();
        if steps_back {
            merged.says("returns at a lower version");
            folder.osmtide("derive-changes base.osm.pbf out.osm.pbf -o derived.osc").exits(4);
            refused += 1;
            continue;
        }
        assert_writes(&folder, "apply-changes base.osm.pbf merged.osc", "merged.osm.pbf", &expected);
        write_pbf(&folder, "aligned.osm.pbf", &expected, 1 + seed % 9);
        for new in ["aligned.osm.pbf", "out.opl"] {
            folder.osmtide("derive-changes base.osm.pbf -O -o derived.osc").arg(new).succeeds();
            assert_writes(&folder, "apply-changes base.osm.pbf derived.osc", "derived.osm.pbf", &expected);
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
        write_pbf(&folder, "half.osh.pbf", &history.opl(), 1 + seed % 4);
        history.apply(&diffs[2..].concat());
        let expected = history.opl();
        for output in ["out.osh.pbf", "out.osh.opl"] {
            assert_writes(&folder, "apply-changes -H half.osh.pbf 1.osc 2.osc 3.osc", output, &expected);
        }
        let merge = format!("merge-changes base.osm.pbf {DIFFS} --memory {}", seed % 2);
        assert_writes(&folder, &merge, "merged.osh.pbf", &expected);
    }
}
