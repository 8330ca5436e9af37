//! Geofabrik's streams over HTTP, against osmium and pyosmium. Their headers name a public server, so every command
//! here is given a loopback one.

use std::fs;
use std::ops::RangeInclusive;
use std::path::PathBuf;

use osmtide_testkit::stream::diff_path;
use osmtide_testkit::{Program, Scene, Server, assert_same_lines, osmium_opl, shared_data};
use tempfile::TempDir;

const MONACO: (&str, RangeInclusive<u32>) = ("streams/monaco-2021-08", 3048..=3076);
const LIECHTENSTEIN: (&str, RangeInclusive<u32>) = ("streams/liechtenstein-2019-11", 2435..=2437);

/// A copy of a real base, with its stream behind a server.
struct Extract {
    source: PathBuf,
    diffs: RangeInclusive<u32>,
    server: Server,
    folder: TempDir,
}

impl Extract {
    fn new((name, diffs): (&str, RangeInclusive<u32>)) -> Self {
        let source = shared_data(name);
        let folder = TempDir::new().unwrap();
        fs::write(folder.path().join("replica.osm.pbf"), fs::read(source.join("base.osm.pbf")).unwrap()).unwrap();
        Self { server: Server::http(source.join("stream")), source, diffs, folder }
    }

    fn run(&self, program: Program) -> Program {
        program.within(&self.folder).args("replica.osm.pbf --server").arg(self.server.url())
    }

    /// Compares the replica with osmium's result of one diff at a time.
    #[track_caller]
    fn assert_at_head(&self) {
        let mut expected = self.source.join("base.osm.pbf");
        for sequence in self.diffs.clone() {
            let next = self.folder.path().join(format!("{sequence}.osm.pbf"));
            let apply = Program::osmium("apply-changes -f pbf,pbf_compression=none -o").arg(&next).arg(expected);
            apply.arg(self.source.join("stream").join(diff_path(sequence))).succeeds();
            expected = next;
        }
        let replica = self.folder.path().join("replica.osm.pbf");
        assert_same_lines(&osmium_opl(&replica), &osmium_opl(expected));
        let sequence = Program::osmium("fileinfo -g header.option.osmosis_replication_sequence_number").arg(replica);
        assert_eq!(sequence.succeeds().stdout.trim(), self.diffs.end().to_string());
    }
}

#[test]
#[ignore = "needs ../shared/data"]
fn both_streams_give_object_for_object_what_osmium_gives() {
    for (stream, options) in [(MONACO, ""), (MONACO, "--batch-memory 0"), (LIECHTENSTEIN, "")] {
        let extract = Extract::new(stream);
        extract.run(Program::osmtide("update").args(options)).succeeds();
        extract.assert_at_head();
        Program::osmtide("verify replica.osm.pbf").within(&extract.folder).succeeds();
    }
}

#[test]
#[ignore = "needs ../shared/data"]
fn pyosmium_carries_on_from_our_output_and_we_from_its() {
    let extract = Extract::new(MONACO);
    extract.run(Program::osmtide("update --until 3055")).succeeds();
    extract.server.forget();
    let pyosmium = Program::new("pyosmium-up-to-date").args("--force-update-of-old-planet --end-id 3066");
    assert!(matches!(extract.run(pyosmium).run().code, Some(0 | 1)));
    assert_eq!([3055, 3056].map(|sequence| extract.server.hits(&diff_path(sequence))), [0, 1]);
    assert_eq!(extract.run(Program::osmtide("update --json")).succeeds().json()["diffs"], 10);
    extract.assert_at_head();
}

#[test]
#[ignore = "needs ../shared/data"]
fn the_state_files_of_every_era_are_read() {
    let scene = Scene::new(0);
    for entry in fs::read_dir(shared_data("states")).unwrap() {
        let path = entry.unwrap().path();
        let number = path.file_prefix().unwrap().to_str().unwrap().rsplit('-').next().unwrap();
        scene.stream.write("state.txt", fs::read(&path).unwrap());
        assert_eq!(scene.osmtide("sequence --server stream 2100-01-01").succeeds().stdout.trim(), number);
    }
}

#[test]
#[ignore = "needs ../shared/data"]
fn monacos_stream_does_not_fit_liechtenstein() {
    let folder = tempfile::tempdir().unwrap();
    let replica = folder.path().join("a.osm.pbf");
    std::fs::write(&replica, std::fs::read(shared_data("streams/liechtenstein-2019-11/base.osm.pbf")).unwrap())
        .unwrap();
    let update = Program::osmtide("update --server").arg(shared_data("streams/monaco-2021-08/stream")).arg(replica);
    update.exits(4).says("does not fit").says("its newest edits lie in 7.4");
}

#[test]
#[ignore = "needs ../shared/data"]
fn another_regions_stream_is_no_stale_mirror_for_ending_earlier() {
    let folder = tempfile::tempdir().unwrap();
    let replica = folder.path().join("a.osm.pbf");
    fs::write(&replica, fs::read(shared_data("streams/monaco-2021-08/base.osm.pbf")).unwrap()).unwrap();
    let update = Program::osmtide("update --server").arg(shared_data("streams/liechtenstein-2019-11/stream"));
    update.arg(replica).exits(4).says("does not fit").says("its newest edits lie in 9.");
}
