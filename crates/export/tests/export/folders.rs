//! The followers that write tile lists and augmented diffs.

use std::fs::{self, File};
use std::io;
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicI32, Ordering};
use std::time::{Duration, SystemTime};

use osmtide_export::{Report, ReportFolder, TileOptions};
use osmtide_fixtures::Town;
use osmtide_formats::{Disk, RealDisk};
use osmtide_model::ErrorKind;
use osmtide_store::{Retention, Store, SyncOptions, Synced};
use osmtide_testkit::{Called, Program, call, file_names};

use crate::support::{Views, at_zoom, read, view_at};

/// A town at sequence 103.
fn town() -> Town {
    let mut town = Town::new("n1 v1 Tname=A x1 y1");
    (2..5).for_each(|version| town.edit(&format!("n1 v{version} Tname=A x{version} y1")));
    town
}

fn tiles() -> Report {
    Report::Tiles(TileOptions::default())
}

/// Brings the town's folder `out` up to a sequence, or to the newest.
pub fn follow(town: &Town, report: Report, until: Option<u32>) -> Called<Synced> {
    follow_store(&town.path("s.tide"), &town.path("out"), report, until)
}

fn follow_store(store: &Path, folder: &Path, report: Report, until: Option<u32>) -> Called<Synced> {
    let until = until.map(|sequence| view_at(store, sequence).revision());
    call(|| ReportFolder::open(folder, report)?.follow(&Store::open(store)?, report.ending(), until))
}

fn files(town: &Town, folder: &str) -> Vec<String> {
    file_names(town.path(folder)).into_iter().filter(|name| name != ".state.json").collect()
}

#[test]
fn each_run_adds_what_changed_since_the_last() {
    let town = town();
    let store = town.path("s.tide");
    for report in [tiles(), Report::AugmentedDiff] {
        let run = |until| follow_store(&store, &town.path(report.ending()), report, until).succeeds();
        let first = run(Some(101));
        assert_eq!(first.from, None);
        assert_eq!(first.revision, view_at(&store, 101).revision());
        run(None);
        run(None);
    }
    assert_eq!(files(&town, "tiles"), ["000000001.tiles"]);
    assert_eq!(read(town.path("tiles/000000001.tiles")), Views::since(&town, 101).report(tiles()));
    assert_eq!(files(&town, "adiff"), ["000000001.adiff", "000000002.adiff"]);
    assert_eq!(read(town.path("adiff/000000002.adiff")), Views::since(&town, 102).report(Report::AugmentedDiff));
}

#[test]
fn a_lost_place_in_the_feed_leaves_a_gap_file() {
    let other = town();
    let town = town();
    follow(&town, tiles(), None).succeeds();
    let follow_other = |until| follow_store(&other.path("s.tide"), &town.path("out"), tiles(), until);
    follow_other(Some(100)).warns("missing: its cursor is of another store").succeeds();
    follow_other(None).succeeds();
    assert_eq!(files(&town, "out"), ["000000001.gap", "000000002.tiles"]);
}

#[test]
fn a_folder_that_is_in_use_or_not_understood_is_left_alone() {
    let town = town();
    follow(&town, tiles(), Some(100)).succeeds();
    follow(&town, tiles(), None).succeeds();
    follow(&town, Report::AugmentedDiff, None).fails(ErrorKind::Usage).says("a folder of its own");
    let held = ReportFolder::open(&town.path("out"), Report::AugmentedDiff).unwrap();
    follow(&town, tiles(), None).fails(ErrorKind::Locked).says("another process");
    drop(held);
    town.write("out/.state.json", r#"{"format": 2}"#);
    follow(&town, tiles(), None).fails(ErrorKind::Input).says("upgrade osmtide");
    fs::remove_file(town.path("out/.state.json")).unwrap();
    follow(&town, tiles(), None).fails(ErrorKind::Usage).says("has no .state.json");
    assert_eq!(files(&town, "out"), ["000000001.tiles"]);
}

/// Fails every sync and rename after this many.
#[derive(Debug)]
struct Failing(AtomicI32);

impl Failing {
    fn spend(&self) -> io::Result<()> {
        if self.0.fetch_sub(1, Ordering::Relaxed) > 0 { Ok(()) } else { Err(io::Error::other("the power is off")) }
    }
}

impl Disk for Failing {
    fn sync(&self, _: &File, _: &Path) -> io::Result<()> {
        self.spend()
    }

    fn rename(&self, from: &Path, to: &Path) -> io::Result<()> {
        self.spend().and_then(|()| RealDisk.rename(from, to))
    }

    fn sync_folder_of(&self, _: &Path) -> io::Result<()> {
        self.spend()
    }
}

#[test]
fn after_a_failure_at_any_step_each_change_is_in_exactly_one_file() {
    let town = town();
    let store = Store::open(town.path("s.tide")).unwrap();
    let adiff = |since, until| Views::between(store.path(), since, until).report(Report::AugmentedDiff);
    let whole = vec![adiff(100, 103)];
    let halves = vec![adiff(100, 101), adiff(101, 103)];
    let finished = (0..40).position(|budget| {
        let folder = format!("out{budget}");
        let sync = |budget, until| {
            let mut options = SyncOptions::default();
            options.until = Some(view_at(store.path(), until).revision());
            let disk = Arc::new(Failing(AtomicI32::new(budget)));
            store.sync(&mut ReportFolder::open_on(disk, &town.path(&folder), Report::AugmentedDiff)?, &options)
        };
        // Like a consumer, it takes away what it has read.
        let consume = || {
            let names = files(&town, &folder).into_iter().filter(|name| !name.starts_with('.'));
            let paths = Vec::from_iter(names.map(|name| format!("{folder}/{name}")));
            let texts = Vec::from_iter(paths.iter().map(|path| read(town.path(path))));
            paths.iter().for_each(|path| fs::remove_file(town.path(path)).unwrap());
            texts
        };
        sync(i32::MAX, 100).unwrap();
        let finished = sync(budget, 101).is_ok();
        let mut seen = consume();
        sync(i32::MAX, 103).unwrap();
        seen.extend(consume());
        assert!(seen == whole || seen == halves, "with {budget} operations: {seen:?}");
        assert_eq!(files(&town, &folder), [""; 0]);
        finished
    });
    assert!(finished > Some(6));
}

#[test]
fn a_folder_that_is_emptied_keeps_its_place_and_tells_of_another_zoom() {
    let town = town();
    follow(&town, tiles(), Some(100)).succeeds();
    follow(&town, tiles(), Some(101)).succeeds();
    Program::new("sh").args("-c 'rm *'").within(town.path("out")).succeeds();
    let coarse = Report::Tiles(at_zoom("3"));
    follow(&town, coarse, None).warns("were for zoom 14, and are for 3").succeeds();
    assert_eq!(read(town.path("out/000000002.tiles")), Views::since(&town, 101).report(coarse));
}

#[test]
fn keep_removes_the_folders_own_old_files() {
    let town = town();
    follow(&town, Report::AugmentedDiff, Some(100)).succeeds();
    follow(&town, Report::AugmentedDiff, None).succeeds();
    town.write("out/notes.adiff", "");
    for name in [".state.json", "000000001.adiff", "000000002.adiff", "notes.adiff"] {
        let long_ago = SystemTime::now() - Duration::from_hours(3);
        File::open(town.path("out").join(name)).unwrap().set_modified(long_ago).unwrap();
    }
    let store = Store::open(town.path("s.tide")).unwrap();
    let keep_hours = |hours| {
        let keep = Retention::For(Duration::from_hours(hours));
        let folder = ReportFolder::open(&town.path("out"), Report::AugmentedDiff).unwrap();
        folder.keeping(Some(keep)).follow(&store, "adiff", None).unwrap();
    };
    keep_hours(4);
    assert_eq!(files(&town, "out").len(), 4);
    keep_hours(2);
    assert_eq!(files(&town, "out"), ["000000003.adiff", "notes.adiff"]);
    assert!(town.path("out/.state.json").exists());
}
