//! Geofabrik's streams over HTTP, against osmium and pyosmium. Their headers name a public server, so every update
//! here is given a local one.

use std::fs;
use std::ops::RangeInclusive;
use std::path::PathBuf;

use osmtide_model::ErrorKind;
use osmtide_testkit::stream::{ROOT_STATE, diff_path};
use osmtide_testkit::{Folder, Program, Server, Stream, assert_same_lines, osmium_opl, shared_data};

use crate::run::Run;
use crate::{sequence_at, verify};

const COPY: &str = "replica.osm.pbf";
const MONACO: (&str, RangeInclusive<u32>) = ("streams/monaco-2021-08", 3048..=3076);
const LIECHTENSTEIN: (&str, RangeInclusive<u32>) = ("streams/liechtenstein-2019-11", 2435..=2437);

/// A copy of a real base, with its stream behind a server.
struct Extract {
    source: PathBuf,
    diffs: RangeInclusive<u32>,
    server: Server,
    folder: Folder,
}

impl Extract {
    fn new((name, diffs): (&str, RangeInclusive<u32>)) -> Self {
        let source = shared_data(name);
        let folder = Folder::new();
        folder.write(COPY, fs::read(source.join("base.osm.pbf")).unwrap());
        Self { server: Server::http(source.join("stream")), source, diffs, folder }
    }

    fn update(&self) -> Run {
        Run::of(self.folder.path(COPY)).server(self.server.url())
    }

    /// Compares the replica with osmium's result of one diff at a time.
    #[track_caller]
    fn assert_at_head(&self) {
        let mut expected = self.source.join("base.osm.pbf");
        for sequence in self.diffs.clone() {
            let next = self.folder.path(&format!("{sequence}.osm.pbf"));
            let apply = Program::osmium("apply-changes -f pbf,pbf_compression=none -o").arg(&next).arg(expected);
            apply.arg(self.source.join("stream").join(diff_path(sequence))).succeeds();
            expected = next;
        }
        let replica = self.folder.path(COPY);
        assert_same_lines(&osmium_opl(&replica), &osmium_opl(expected));
        let sequence = Program::osmium("fileinfo -g header.option.osmosis_replication_sequence_number").arg(replica);
        assert_eq!(sequence.succeeds().stdout.trim(), self.diffs.end().to_string());
    }
}

#[test]
#[ignore = "needs ../shared/data"]
fn both_streams_give_object_for_object_what_osmium_gives() {
    for (stream, memory) in [(MONACO, None), (MONACO, Some(0)), (LIECHTENSTEIN, None)] {
        let extract = Extract::new(stream);
        extract.update().batch_memory(memory).succeeds();
        extract.assert_at_head();
        verify(extract.folder.path(COPY)).succeeds();
    }
}

#[test]
#[ignore = "needs ../shared/data"]
fn pyosmium_carries_on_from_our_output_and_we_from_its() {
    let extract = Extract::new(MONACO);
    extract.update().until(3055).succeeds();
    extract.server.forget();
    let pyosmium = Program::new("pyosmium-up-to-date").args("--force-update-of-old-planet --end-id 3066");
    let outcome = pyosmium.arg(COPY).arg("--server").arg(extract.server.url()).within(&extract.folder).run();
    assert!(matches!(outcome.code, Some(0 | 1)), "{outcome:?}");
    assert_eq!([3055, 3056].map(|sequence| extract.server.hits(&diff_path(sequence))), [0, 1]);
    assert_eq!(extract.update().succeeds().diffs, 10);
    extract.assert_at_head();
}

#[test]
#[ignore = "needs ../shared/data"]
fn the_state_files_of_every_era_are_read() {
    let folder = Folder::new();
    let stream = Stream::new(folder.path("stream"));
    let far_ahead = "2100-01-01".parse().unwrap();
    for entry in fs::read_dir(shared_data("states")).unwrap() {
        let path = entry.unwrap().path();
        let number = path.file_prefix().unwrap().to_str().unwrap().rsplit('-').next().unwrap();
        stream.write(ROOT_STATE, fs::read(&path).unwrap());
        let found = sequence_at(stream.folder().to_str().unwrap(), far_ahead).succeeds();
        assert_eq!(found.unwrap().to_string(), number);
    }
}

#[test]
#[ignore = "needs ../shared/data"]
fn monacos_stream_does_not_fit_liechtenstein() {
    let extract = Extract::new(LIECHTENSTEIN);
    let run = extract.update().folder(shared_data("streams/monaco-2021-08/stream"));
    run.fails(ErrorKind::Position).says("does not fit").says("its newest edits lie in 7.4");
}

#[test]
#[ignore = "needs ../shared/data"]
fn another_regions_stream_is_no_stale_mirror_for_ending_earlier() {
    let extract = Extract::new(MONACO);
    let run = extract.update().folder(shared_data("streams/liechtenstein-2019-11/stream"));
    run.fails(ErrorKind::Position).says("does not fit").says("its newest edits lie in 9.");
}
