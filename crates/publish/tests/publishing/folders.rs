//! Ways to read what was published, and what it should be. The tests of the `publish` command use them too.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use osmtide_formats::{Reader, StreamState};
use osmtide_model::{Object, ObjectList, Result, Sequence};
use osmtide_testkit::model::Snapshot;
use osmtide_testkit::stream::{diff_path, state_path};
use osmtide_testkit::{Program, Scene, assert_same_lines, osmium_opl};

pub fn objects_in(lists: impl Iterator<Item = Result<ObjectList>>) -> Vec<Object> {
    lists.flat_map(|list| Vec::from_iter(list.unwrap().iter().map(|object| object.to_object()))).collect()
}

pub fn objects_of(file: &Path) -> Vec<Object> {
    objects_in(Reader::open_path(file).unwrap())
}

pub fn diff_of(folder: &Path, sequence: u32) -> Vec<Object> {
    objects_of(&folder.join("updates").join(diff_path(sequence)))
}

pub fn head_of(folder: &Path) -> u32 {
    StreamState::parse(&fs::read(folder.join("updates/state.txt")).unwrap()).unwrap().sequence.0
}

/// The sorted paths of all files below a folder.
pub fn files_in(folder: &Path) -> Vec<String> {
    let found = Program::new("find").args(". -type f -printf '%P\\n'").within(folder).succeeds().stdout;
    let mut files = Vec::from_iter(found.lines().map(str::to_owned));
    files.sort();
    files
}

/// What osmium cuts from the world at the scene's head. `region` is a box, and any options after it.
pub fn expected(scene: &Scene, region: &str) -> String {
    scene.write("wider.opl", scene.snapshot(scene.head()).opl());
    Program::osmium("extract -f opl -b").args(region).arg(scene.path("wider.opl")).succeeds().stdout
}

/// Checks that a file of the scene is osmium's extract of the world at the scene's head.
#[track_caller]
pub fn assert_current(scene: &Scene, file: &str, region: &str) {
    assert_same_lines(&osmium_opl(scene.path(file)), &expected(scene, region));
}

/// Someone who downloaded `latest.osm.pbf` once, and applies the diffs by the model's merge rule.
pub struct Subscriber {
    pub data: Snapshot,
    pub sequence: u32,
}

impl Subscriber {
    pub fn of(folder: &Path) -> Self {
        let reader = Reader::open_path(&folder.join("latest.osm.pbf")).unwrap();
        let Sequence(sequence) = reader.header().sequence.unwrap();
        Self { data: Snapshot::of(&objects_in(reader)), sequence }
    }

    /// Applies the next diff, and gives its records.
    pub fn step(&mut self, folder: &Path) -> Vec<Object> {
        self.sequence += 1;
        let diff = diff_of(folder, self.sequence);
        self.data.apply(&diff);
        diff
    }

    /// Applies all diffs, and gives the data as OPL.
    pub fn catch_up(&mut self, folder: &Path) -> String {
        (self.sequence..head_of(folder)).for_each(|_| drop(self.step(folder)));
        self.data.opl()
    }
}

/// Every numbered file that was ever public.
#[derive(Default)]
pub struct Seen(BTreeMap<String, Vec<u8>>);

impl Seen {
    #[track_caller]
    pub fn check(&mut self, out: &Path) {
        let updates = out.join("updates");
        if !updates.exists() {
            return;
        }
        for name in files_in(&updates).into_iter().filter(|name| name.starts_with('0') && !name.contains("/.")) {
            let bytes = fs::read(updates.join(&name)).unwrap();
            assert!(*self.0.entry(name.clone()).or_insert_with(|| bytes.clone()) == bytes, "{name} changed");
        }
        if updates.join("state.txt").exists() {
            let head = head_of(out);
            assert_eq!(fs::read(updates.join("state.txt")).unwrap(), self.0[&state_path(head)]);
            assert!((Subscriber::of(out).sequence + 1..=head).all(|at| updates.join(diff_path(at)).exists()));
        }
    }
}
