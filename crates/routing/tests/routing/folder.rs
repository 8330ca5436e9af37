//! A build's folder: reuse, crashes, damage and cleaning up.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use osmtide_fixtures::Town;
use osmtide_formats::Disk;
use osmtide_model::ErrorKind;
use osmtide_routing::BuildOptions;
use osmtide_store::{ImportOptions, import};

use crate::builds::{CROSSING, artefacts, assert_same_build, manifest};
use crate::support::{build, build_with, compare, rebuilding, usual};

fn move_east_end(town: &mut Town, version: u32) {
    town.edit(&format!("n7 v{version} x10.03{version} y50.010"));
}

fn edge_files(town: &Town) -> usize {
    town.path("g/edges").read_dir().unwrap().count()
}

#[test]
fn only_a_partition_whose_input_changed_is_built() {
    let mut town = Town::new(CROSSING);
    let counts = |town: &Town| {
        let built = build(town, "g").succeeds();
        [built.built, built.reused]
    };
    assert_eq!(counts(&town), [2, 0]);
    assert_eq!(counts(&town), [0, 2]);
    town.edit("n8 v2 dD");
    assert_eq!(counts(&town), [0, 2]);
    assert_eq!(manifest(&town.path("g"))["sequence"], 101);
    town.edit("n1 v2 x10.009 y50.010");
    assert_eq!(counts(&town), [1, 1]);
    let replacing = ImportOptions { overwrite: true, ..ImportOptions::default() };
    import(&town.path("base.opl"), &town.path("s.tide"), &replacing).unwrap();
    assert_eq!(build(&town, "g").warns("another store").succeeds().reused, 1);
}

#[test]
fn the_previous_build_stays_readable_and_older_files_go_after_their_time() {
    let mut town = Town::new(CROSSING);
    build(&town, "g").succeeds();
    town.write("g/edges/mine.parquet", "not osmtide's");
    for version in 2..5 {
        move_east_end(&mut town, version);
        build(&town, "g").succeeds();
    }
    assert_eq!(edge_files(&town), 6);
    let previous = manifest(&town.path("g"));
    town.write("g/edges/.13-1-1.00.parquet.abcdefgh.tmp", "of a killed build");
    move_east_end(&mut town, 5);
    build_with(&town, "g", &BuildOptions { keep: Duration::ZERO, ..usual() }).succeeds();
    assert_eq!(edge_files(&town), 4);
    assert!(town.path("g").join(previous["partitions"][1]["edges"]["path"].as_str().unwrap()).exists());
    assert!(town.path("g/edges/mine.parquet").exists());
}

#[test]
fn lost_and_damaged_files_are_found_and_mended() {
    let town = Town::new(CROSSING);
    build(&town, "g").succeeds();
    build(&town, "good").succeeds();
    let file = town.path("g").join(manifest(&town.path("g"))["partitions"][0]["nodes"]["path"].as_str().unwrap());
    fs::remove_file(&file).unwrap();
    compare(&town, "g", "good").fails(ErrorKind::Damage).says("is missing");
    assert_eq!(build(&town, "g").warns("missing").succeeds().built, 1);
    fs::write(&file, "PAR1").unwrap();
    compare(&town, "g", "good").fails(ErrorKind::Damage).says("--rebuild");
    build_with(&town, "g", &rebuilding()).succeeds();
    assert_same_build(&town.path("g"), &town.path("good"), "mended");

    let text = manifest(&town.path("g")).to_string();
    town.write("g/manifest.json", text.replacen("\"format\":1", "\"format\":3", 1));
    build(&town, "g").fails(ErrorKind::Input).says("upgrade");
    for bad in
        [&text[..100], &text.replacen("edges/", "../", 1), &text.replacen("\"sizes\":[", "\"sizes\":[],\"x\":[", 1)]
    {
        town.write("g/manifest.json", bad);
        build(&town, "g").fails(ErrorKind::Damage).says("not a routing manifest");
    }
}

/// Fails from one operation on, and checks that all is durable by the time of the manifest's rename.
#[derive(Debug, Default)]
struct FailingDisk(Mutex<DiskState>);

#[derive(Debug, Default)]
struct DiskState {
    operations_left: usize,
    unsynced_files: BTreeSet<PathBuf>,
    unsynced_folders: BTreeSet<PathBuf>,
}

impl FailingDisk {
    fn step(&self, note: impl FnOnce(&mut DiskState)) -> io::Result<()> {
        let state = &mut self.0.lock().unwrap();
        state.operations_left = state.operations_left.checked_sub(1).ok_or(io::ErrorKind::StorageFull)?;
        note(state);
        Ok(())
    }
}

impl Disk for FailingDisk {
    fn write(&self, mut file: &File, path: &Path, bytes: &[u8]) -> io::Result<()> {
        self.step(|state| _ = state.unsynced_files.insert(path.into()))?;
        io::Write::write_all(&mut file, bytes)
    }

    fn sync(&self, _: &File, path: &Path) -> io::Result<()> {
        self.step(|state| _ = state.unsynced_files.remove(path))
    }

    fn rename(&self, from: &Path, to: &Path) -> io::Result<()> {
        self.step(|state| {
            assert!(!state.unsynced_files.contains(from));
            assert!(!to.ends_with("manifest.json") || state.unsynced_files.len() + state.unsynced_folders.len() == 0);
            state.unsynced_folders.insert(to.parent().unwrap().into());
        })?;
        fs::rename(from, to)
    }

    fn sync_folder_of(&self, path: &Path) -> io::Result<()> {
        self.step(|state| _ = state.unsynced_folders.remove(path.parent().unwrap()))
    }
}

#[test]
fn a_failure_at_any_write_leaves_the_old_build_or_the_new() {
    let mut town = Town::new(CROSSING);
    build(&town, "old").succeeds();
    town.edit("n6 v2 x10.023 y50.010");
    build(&town, "new").succeeds();
    let whole = ["old", "new"].map(|it| artefacts(&town.path(it)));
    let succeeds = |operations_left: usize| {
        let name = format!("g{operations_left}");
        osmtide_testkit::Program::new("cp").args(&format!("-r old {name}")).within(town.path("")).succeeds();
        let disk = Arc::new(FailingDisk(Mutex::new(DiskState { operations_left, ..DiskState::default() })));
        let outcome = build_with(&town, &name, &BuildOptions { disk, ..BuildOptions::default() }).result;
        assert!(whole.contains(&artefacts(&town.path(&name))));
        build(&town, &name).succeeds();
        assert_same_build(&town.path(&name), &town.path("new"), &name);
        outcome.is_ok()
    };
    assert!((0..100).position(succeeds).unwrap() > 15);
}
