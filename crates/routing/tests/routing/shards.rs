//! The sharded manifest: the same graph, at a cost that follows the partitions that changed.

use std::fmt::Write as _;
use std::fs::{self, File};
use std::io::{self, Write as _};
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use osmtide_fixtures::{HastyDisk, Town};
use osmtide_formats::Disk;
use osmtide_model::ErrorKind;
use osmtide_routing::{BuildOptions, ManifestForm, Partitions};
use osmtide_testkit::heap;
use serde_json::json;

use crate::builds::{artefacts, assert_same_build, manifest, partitions};
use crate::support::{build, build_with, compare, rebuilding, usual};

/// Roads that each lie in a tile of their own.
fn roads(numbers: impl Iterator<Item = u32>, version: u32) -> String {
    let mut nodes = String::new();
    let mut ways = String::new();
    for road in numbers {
        let x = f64::from(road % 1000) * 360.0 / 4096.0 + 0.01;
        let y = f64::from(road / 1000) * 0.2 + 0.01 * f64::from(version);
        writeln!(nodes, "n{} v{version} x{x:.4} y{y:.4}", 2 * road + 1).unwrap();
        writeln!(nodes, "n{} v{version} x{:.4} y{y:.4}", 2 * road + 2, x + 0.01).unwrap();
        writeln!(ways, "w{} v{version} Thighway=service Nn{},n{}", road + 1, 2 * road + 1, 2 * road + 2).unwrap();
    }
    nodes + &ways
}

fn build_sharded(town: &Town, folder: &str, disk: Arc<dyn Disk>) -> u64 {
    let options = BuildOptions {
        partitions: Some(Partitions::default()),
        manifest: Some(ManifestForm::Sharded),
        accept: true,
        disk,
        ..BuildOptions::default()
    };
    build_with(town, folder, &options).succeeds().built
}

#[test]
fn shards_split_and_join_as_a_build_from_scratch_would_have_them() {
    let mut town = Town::new(&roads(0..950, 1));
    build_sharded(&town, "g", Arc::new(HastyDisk));
    let deletes = String::from_iter((1..=250).map(|way| format!("w{way} v3 dD\n")));
    for (step, change) in [roads(950..1150, 1), roads(5..7, 2), deletes].iter().enumerate() {
        town.edit(change);
        let scratch = format!("scratch{step}");
        ["g", &scratch].into_iter().for_each(|folder| _ = build_sharded(&town, folder, Arc::new(HastyDisk)));
        let [ours, mut right] = ["g", &scratch].map(|folder| manifest(&town.path(folder)));
        let lists_itself = |branch: &serde_json::Value| branch["count"].as_u64() <= Some(64);
        assert_eq!(right["shards"].as_object().unwrap().values().filter(|it| lists_itself(it)).count() > 8, step == 2);
        right["totals"]["nodes"] = json!(1900);
        assert_eq!([&ours["shards"], &ours["totals"]], [&right["shards"], &right["totals"]]);
    }
    let counting = BuildOptions { components_every: Duration::ZERO, accept: true, ..BuildOptions::default() };
    build_with(&town, "g", &counting).succeeds();
    assert_same_build(&town.path("g"), &town.path("scratch2"), "after a count");
}

#[test]
fn a_folder_keeps_its_form_until_it_is_given_another_and_damage_is_mended() {
    let mut town = Town::new(&roads(0..5, 1));
    let in_form = |form| BuildOptions { manifest: Some(form), ..usual() };
    build(&town, "single").succeeds();
    build(&town, "g").succeeds();
    assert_eq!(build_with(&town, "g", &in_form(ManifestForm::Sharded)).succeeds().built, 0);
    let root = manifest(&town.path("g"));
    assert_eq!([&root["format"], &root["partitions"]], [&json!(2), &json!(null)]);
    assert_eq!(artefacts(&town.path("g")), artefacts(&town.path("single")));
    assert!(compare(&town, "g", "single").succeeds().equal);

    let shard = root["shards"].as_object().unwrap().values().next().unwrap()["path"].as_str().unwrap();
    town.write(&format!("g/{shard}"), "{}");
    let counting = BuildOptions { components_every: Duration::ZERO, ..usual() };
    build_with(&town, "g", &counting).fails(ErrorKind::Damage).says("--rebuild");
    build_with(&town, "g", &rebuilding()).succeeds();
    for version in 2..5 {
        town.edit(&roads(0..1, version));
        let built = build_with(&town, "g", &BuildOptions { keep: Duration::ZERO, ..usual() }).succeeds();
        assert!(built.components_revision < built.revision);
    }
    let files = || town.path("g/edges").read_dir().unwrap().count();
    assert_eq!(files(), 8);
    build_with(&town, "g", &BuildOptions { keep: Duration::ZERO, ..counting }).succeeds();
    assert_eq!(files(), 5);

    build_with(&town, "g", &in_form(ManifestForm::Single)).succeeds();
    build(&town, "single").succeeds();
    assert_same_build(&town.path("g"), &town.path("single"), "back again");
}

/// Counts the bytes that are written, and waits for nothing.
#[derive(Debug, Default)]
struct CountingDisk(AtomicUsize);

impl Disk for CountingDisk {
    fn write(&self, mut file: &File, _: &Path, bytes: &[u8]) -> io::Result<()> {
        self.0.fetch_add(bytes.len(), Ordering::Relaxed);
        file.write_all(bytes)
    }

    fn sync(&self, _: &File, _: &Path) -> io::Result<()> {
        Ok(())
    }

    fn sync_folder_of(&self, _: &Path) -> io::Result<()> {
        Ok(())
    }
}

#[test]
fn ten_times_the_partitions_take_no_more_writing_or_memory_for_one_change() {
    heap::alone(|| {
        let [small, large] = [400, 4000].map(|count| {
            let mut town = Town::new(&roads(0..count, 1));
            build_sharded(&town, "g", Arc::new(HastyDisk));
            // No build that looked at all partitions would let this pass.
            let other = partitions(&town.path("g"), &manifest(&town.path("g")))
                .into_iter()
                .find(|it| it["id"] == "12/2049/2047");
            fs::remove_file(town.path("g").join(other.unwrap()["edges"]["path"].as_str().unwrap())).unwrap();
            town.edit(&roads(0..1, 2));
            let disk = Arc::new(CountingDisk::default());
            let (built, memory) = heap::peak(|| build_sharded(&town, "g", disk.clone()));
            assert_eq!(built, 1);
            [disk.0.load(Ordering::Relaxed), memory]
        });
        assert!(large[0] <= 2 * small[0] && large[1] <= 2 * small[1], "{small:?} {large:?}");
    });
}
