//! A scene with a store, and a reader of what was published from it.

use std::fs;
use std::path::Path;

use osmtide_formats::{Encoding, Format, Reader, StreamState};
use osmtide_model::{Object, Sequence};
use osmtide_testkit::model::Snapshot;
use osmtide_testkit::stream::diff_path;
use osmtide_testkit::{Program, Quirks, Scene, World, assert_same_lines, osmium_opl};

/// A part of the random world, with a long border.
pub const PART: &str = "-b 7.02,47.03,7.07,47.06";
/// The region of the fixtures.
pub const SQUARE: &str = "-b 0,0,2,2";

/// Imports the scene's base as `s.tide`.
pub fn with_store(scene: Scene) -> Scene {
    scene.osmtide("import town.osm.pbf s.tide").succeeds();
    scene
}

/// A store of these objects.
pub fn fixture(opl: &str) -> Scene {
    let mut scene = with_store(Scene::of(World::new(1, 0, Quirks::default()), 0));
    edit(&mut scene, opl);
    scene
}

/// Moves the store on by a diff of these records, which are OPL with `;` between them.
pub fn edit(scene: &mut Scene, opl: &str) {
    let lines: String = opl.split(';').map(|line| format!("{}\n", line.trim())).collect();
    let reader = Reader::new(std::io::Cursor::new(lines), Format::new(Encoding::Opl), "the fixture".to_owned());
    scene.world.edit(0);
    scene.publish_records(&all_of(reader.unwrap()));
    update(scene);
}

#[track_caller]
pub fn update(scene: &Scene) {
    scene.osmtide("update s.tide").succeeds();
}

/// `publish` to `out`.
pub fn publish(scene: &Scene, options: &str) -> Program {
    scene.osmtide("publish s.tide -o out --json").args(options)
}

fn all_of(reader: Reader) -> Vec<Object> {
    reader.flat_map(|list| Vec::from_iter(list.unwrap().iter().map(|object| object.to_object()))).collect()
}

pub fn objects_of(file: &Path) -> Vec<Object> {
    all_of(Reader::open_path(file).unwrap())
}

pub fn diff_of(folder: &Path, sequence: u32) -> Vec<Object> {
    objects_of(&folder.join("updates").join(diff_path(sequence)))
}

/// A diff of `out` in short, like `n1v2 -w1v1`.
pub fn summary(scene: &Scene, sequence: u32) -> String {
    let word = |record: &Object| {
        format!("{}{}v{}", if record.meta.visible { "" } else { "-" }, record.object_id(), record.meta.version)
    };
    Vec::from_iter(diff_of(&scene.path("out"), sequence).iter().map(word)).join(" ")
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

/// What osmium cuts from the world at the scene's head.
pub fn expected(scene: &Scene, region: &str) -> String {
    scene.write("wider.opl", scene.snapshot(scene.head()).opl());
    Program::osmium("extract -f opl").args(region).arg(scene.path("wider.opl")).succeeds().stdout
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
        Self { data: Snapshot::of(&all_of(reader)), sequence }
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
