//! Scenes with a store, and ways to move it on. The tests of the `publish` command use them too.

use std::path::Path;
use std::time::Duration;

use osmtide_fixtures::objects;
use osmtide_model::{Result, Sequence};
use osmtide_replication::{OpenOptions, Stream, StreamOptions, StreamPoint, Update, UpdateOptions};
use osmtide_store::{ImportOptions, Retention, import, open_replica};
use osmtide_testkit::{Program, Quirks, Scene, World, repository};

/// A part of the random world, with a long border.
pub const PART: &str = "7.02,47.03,7.07,47.06";
/// The region of the fixtures.
pub const SQUARE: &str = "0,0,2,2";

/// Imports the scene's base as `s.tide`.
pub fn import_base(scene: &Scene) {
    import(&scene.path(Scene::REPLICA), &scene.path("s.tide"), &ImportOptions::default()).unwrap();
}

pub fn with_store(scene: Scene) -> Scene {
    import_base(&scene);
    scene
}

/// A store of these objects.
pub fn fixture(opl: &str) -> Scene {
    let mut scene = with_store(Scene::of(World::new(1, 0, Quirks::default()), 0));
    edit(&mut scene, opl);
    scene
}

/// The first release's store as `s.tide` beside its stream `later`, and a copy of a folder below `crates` as `out`.
pub fn released(folder: &str) -> Scene {
    let scene = Scene::new(0);
    let tests = repository().join("crates");
    let copy = |from: &str, to: &str| Program::new("cp").arg("-r").arg(tests.join(from)).arg(scene.path(to)).succeeds();
    copy("store/tests/store/format-1/town.tide.gz", "s.tide.gz");
    copy("store/tests/store/format-1/stream", "later");
    copy(folder, "out");
    Program::new("gunzip").arg(scene.path("s.tide.gz")).succeeds();
    scene
}

/// Moves the store on by a diff of these records, which are OPL with `;` between them.
pub fn edit(scene: &mut Scene, opl: &str) {
    let lines = Vec::from_iter(opl.split(';').map(str::trim));
    scene.world.edit(0);
    scene.publish_records(&objects(&lines.join("\n")));
    update(scene);
}

/// Brings the store to the head of its stream.
#[track_caller]
pub fn update(scene: &Scene) {
    Updating::default().run(&scene.path("s.tide")).unwrap();
}

/// An update of a store or a PBF. By default it goes to the head of the stream that the replica names.
#[derive(Default)]
pub struct Updating<'a> {
    pub server: Option<&'a str>,
    pub until: Option<u32>,
    pub retention: Option<Retention>,
}

impl Updating<'_> {
    pub fn run(&self, replica: &Path) -> Result<()> {
        let mut replica = open_replica(replica, OpenOptions::default(), self.retention)?;
        let own = replica.final_stream()?;
        let address = self.server.unwrap_or_else(|| own.as_ref().expect("a stream of its own").as_str());
        let mut requests = StreamOptions::default();
        requests.retry_wait = Duration::from_millis(1);
        let stream = Stream::open(address, &requests)?;
        let mut options = UpdateOptions::default();
        options.until = self.until.map(|until| StreamPoint::Sequence(Sequence(until)));
        Update::new(&mut *replica, &stream, &options).run().map(drop)
    }
}
