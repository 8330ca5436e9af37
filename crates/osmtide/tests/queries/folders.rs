//! The followers that write tile lists and augmented diffs, and `osmtide changes --into`.

use std::fs::{self, File};
use std::io;
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicI32, Ordering};

use osmtide_export::{Report, ReportFolder};
use osmtide_formats::{Disk, RealDisk};
use osmtide_store::{Revision, Store, SyncOptions};

use crate::support::Site;

fn site() -> Site {
    let mut site = Site::of_opl("n1 v1 Tname=A x1 y1");
    (2..5).for_each(|version| site.edit(&format!("n1 v{version} Tname=A x{version} y1")));
    site
}

fn files(site: &Site, folder: &str) -> Vec<String> {
    let names = fs::read_dir(site.path(folder)).unwrap().map(|entry| entry.unwrap().file_name().into_string().unwrap());
    let mut names = Vec::from_iter(names.filter(|name| name != ".state.json"));
    names.sort();
    names
}

#[test]
fn each_run_adds_what_changed_since_the_last() {
    let site = site();
    for format in ["tiles", "adiff"] {
        let follow = format!("changes s.tide -f {format} --into {format}");
        assert_eq!(site.output(&format!("{follow} --until 1")), format!("{format} starts at revision 1\n"));
        site.output(&follow);
        site.output(&follow);
    }
    assert_eq!(files(&site, "tiles"), ["000000001.tiles"]);
    assert_eq!(site.read("tiles/000000001.tiles"), site.output("changes s.tide --since 1 -f tiles"));
    assert_eq!(files(&site, "adiff"), ["000000001.adiff", "000000002.adiff"]);
    assert_eq!(site.read("adiff/000000002.adiff"), site.output("changes s.tide --since 2 -f adiff"));
}

#[test]
fn a_lost_place_in_the_feed_leaves_a_gap_file() {
    let site = site();
    site.output("changes s.tide -f tiles --into out");
    site.output("import base.osm.pbf other.tide");
    site.osmtide("changes other.tide -f tiles --into out").succeeds().says("missing: its cursor is of another store");
    site.output("update other.tide");
    site.output("changes other.tide -f tiles --into out");
    assert_eq!(files(&site, "out"), ["000000001.gap", "000000002.tiles"]);
}

#[test]
fn a_folder_that_is_in_use_or_not_understood_is_left_alone() {
    let site = site();
    let follow = |options| site.osmtide("changes s.tide --into out").args(options);
    follow("-f tiles --until 0").succeeds();
    follow("-f tiles").succeeds();
    follow("-f adiff").exits(2).says("a folder of its own");
    let held = ReportFolder::open(&site.path("out"), Report::AugmentedDiff).unwrap();
    follow("-f tiles").exits(3).says("another process");
    drop(held);
    site.write("out/.state.json", r#"{"format": 2}"#);
    follow("-f tiles").exits(2).says("upgrade osmtide");
    fs::remove_file(site.path("out/.state.json")).unwrap();
    follow("-f tiles").exits(2).says("has no .state.json");
    assert_eq!(files(&site, "out"), ["000000001.tiles"]);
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
    let site = site();
    let store = Store::open(site.path("s.tide")).unwrap();
    let adiff = |span: &str| site.output(&format!("changes s.tide -f adiff {span}"));
    let whole = vec![adiff("--since 0")];
    let halves = vec![adiff("--since 0 --until 1"), adiff("--since 1")];
    let finished = (0..40).position(|budget| {
        let folder = format!("out{budget}");
        let sync = |budget, until| {
            let mut options = SyncOptions::default();
            options.until = Some(Revision(until));
            let disk = Arc::new(Failing(AtomicI32::new(budget)));
            store.sync(&mut ReportFolder::open_on(disk, &site.path(&folder), Report::AugmentedDiff)?, &options)
        };
        // Like a consumer, it takes away what it has read.
        let consume = || {
            let names = files(&site, &folder).into_iter().filter(|name| !name.starts_with('.'));
            let paths = Vec::from_iter(names.map(|name| format!("{folder}/{name}")));
            let texts = Vec::from_iter(paths.iter().map(|path| site.read(path)));
            paths.iter().for_each(|path| fs::remove_file(site.path(path)).unwrap());
            texts
        };
        sync(i32::MAX, 0).unwrap();
        let finished = sync(budget, 1).is_ok();
        let mut seen = consume();
        sync(i32::MAX, 3).unwrap();
        seen.extend(consume());
        assert!(seen == whole || seen == halves, "with {budget} operations: {seen:?}");
        assert_eq!(files(&site, &folder), [""; 0]);
        finished
    });
    assert!(finished > Some(6));
}

#[test]
fn the_service_fills_the_folders_from_its_first_commit_on() {
    let scene = osmtide_testkit::Scene::new(2);
    scene.osmtide("import town.osm.pbf town.tide").succeeds();
    let followers =
        "[[follower]]\nkind = 'tiles'\noutput = 't'\nzoom = '16'\n[[follower]]\nkind = 'adiff'\noutput = 'a'";
    scene.write("osmtide.toml", format!("replica = 'town.tide'\n{followers}"));
    scene.osmtide("follow --config osmtide.toml --once").succeeds();
    for (file, options) in [("t/000000001.tiles", "100 -f tiles --zoom 16"), ("a/000000002.adiff", "101 -f adiff")] {
        let expected = scene.osmtide("changes town.tide --since").args(options).succeeds().stdout;
        assert_eq!(String::from_utf8(scene.read(file)).unwrap(), expected);
    }
}

#[test]
fn a_folder_that_is_emptied_keeps_its_place_and_tells_of_another_zoom() {
    let site = site();
    site.output("changes s.tide -f tiles --into out --until 0");
    site.output("changes s.tide -f tiles --into out --until 1");
    osmtide_testkit::Program::new("sh").args("-c 'rm *'").within(site.path("out")).succeeds();
    site.osmtide("changes s.tide -f tiles --into out --zoom 3").succeeds().says("were for zoom 14, and are for 3");
    assert_eq!(site.read("out/000000002.tiles"), site.output("changes s.tide --since 1 -f tiles --zoom 3"));
}

#[test]
fn text_that_xml_cannot_hold_does_not_stop_an_augmented_diff() {
    let mut site = Site::of_opl("n1 v1 Tname=a%1%b x1 y1");
    site.edit("n1 v2 Tname=ab x1 y1");
    let outcome = site.osmtide("changes s.tide --since 0 -f adiff").succeeds().says("n1");
    assert!(outcome.stdout.contains("v=\"a\u{fffd}b\""), "{}", outcome.stdout);
}

#[test]
fn a_name_that_promises_compression_is_not_given_to_plain_text() {
    site().osmtide("changes s.tide --since 0 -f adiff -o out.xml.gz").exits(2).says("is not compressed");
}

#[test]
fn keep_removes_the_folders_own_old_files() {
    let site = site();
    let follow = "changes s.tide -f adiff --into out";
    site.output(&format!("{follow} --until 0"));
    site.output(follow);
    site.write("out/notes.adiff", "");
    for name in [".state.json", "000000001.adiff", "000000002.adiff", "notes.adiff"] {
        let long_ago = std::time::SystemTime::now() - std::time::Duration::from_hours(3);
        File::open(site.path("out").join(name)).unwrap().set_modified(long_ago).unwrap();
    }
    site.output(&format!("{follow} --keep 4h"));
    assert_eq!(files(&site, "out").len(), 4);
    site.output(&format!("{follow} --keep 2h"));
    assert_eq!(files(&site, "out"), ["000000003.adiff", "notes.adiff"]);
    assert!(site.path("out/.state.json").exists());
}

#[test]
fn an_update_by_hand_keeps_the_feed_that_a_folder_lacks() {
    let mut site = site();
    site.output("changes s.tide -f tiles --into out");
    site.publish(|diff| osmtide_testkit::write_with_osmium(diff, "n1 v9 Tname=B x9 y1\n", ""));
    site.output("update s.tide --retain 0");
    site.output("changes s.tide -f tiles --into out");
    assert_eq!(files(&site, "out"), ["000000001.tiles"]);
}
