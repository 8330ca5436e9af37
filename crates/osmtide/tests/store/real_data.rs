//! Real streams and years of real edits, against osmium. Every command is given a folder as its stream.

use std::path::Path;

use osmtide::{Revision, Store, Timestamp};
use osmtide_testkit::stream::diff_path;
use osmtide_testkit::{Program, Scene, Stream, assert_same_lines, osmium_opl, shared_data};

use crate::{STORE, open, opl_of, update};

#[track_caller]
fn assert_revision_is(store: &Store, revision: usize, file: &Path) {
    assert_same_lines(&opl_of(&store.view(Revision(revision as u64)).unwrap()), &osmium_opl(file));
}

#[test]
#[ignore = "needs ../shared/data"]
fn both_streams_give_what_osmium_gives() {
    for (name, diffs) in [("monaco-2021-08", 3048..=3076), ("liechtenstein-2019-11", 2435..=2437)] {
        let scene = Scene::new(0);
        let source = shared_data("streams").join(name);
        let mut expected = source.join("base.osm.pbf");
        scene.osmtide("import").arg(&expected).arg(STORE).succeeds();
        update(&scene, "--server").arg(source.join("stream")).succeeds();
        for (at, sequence) in diffs.clone().enumerate() {
            if at % 10 == 5 {
                assert_revision_is(&open(&scene), at, &expected);
            }
            let next = scene.path(&format!("{sequence}.osm.pbf"));
            let apply = Program::osmium("apply-changes -f pbf,pbf_compression=none -o").arg(&next).arg(expected);
            apply.arg(source.join("stream").join(diff_path(sequence))).succeeds();
            expected = next;
        }
        assert_revision_is(&open(&scene), diffs.count(), &expected);
        scene.osmtide("verify town.tide --against").arg(expected).succeeds();
    }
}

#[test]
#[ignore = "needs ../shared/data"]
fn diffs_derived_along_the_snapshots_give_what_osmium_gives() {
    let monaco = ["2015-04-27", "2015-07-07", "2016-01-01", "2021-04-21", "2023-12-26", "2026-03-10"];
    for (place, dates) in [("monaco", &monaco[..]), ("liechtenstein", &["2021-10-28", "2022-07-25"])] {
        let scene = Scene::new(0);
        let stream = Stream::new(scene.path("years"));
        let file = |date| shared_data(&format!("snapshots/{place}-{date}.osm.pbf"));
        let mut states = vec![file(dates[0])];
        for (sequence, &date) in (0..).zip(dates) {
            stream.publish(sequence, date.parse::<Timestamp>().unwrap(), &[]);
            if sequence > 0 {
                let diff = stream.folder().join(diff_path(sequence));
                let next = scene.path(&format!("{date}.osm.pbf"));
                let last = states.last().unwrap();
                Program::osmium("derive-changes -O").arg(last).arg(file(date)).arg("-o").arg(&diff).succeeds();
                Program::osmium("apply-changes -f pbf,pbf_compression=none -o")
                    .arg(&next)
                    .arg(last)
                    .arg(diff)
                    .succeeds();
                states.push(next);
            }
        }
        scene.osmtide("import").arg(&states[0]).arg(STORE).succeeds();
        update(&scene, "--server years --from 0").succeeds();
        scene.osmtide("verify town.tide").succeeds();
        states.iter().enumerate().for_each(|(revision, file)| assert_revision_is(&open(&scene), revision, file));
    }
}

#[test]
#[ignore = "needs ../shared/data"]
fn the_files_of_other_writers_come_back_whole() {
    let scene = Scene::new(0);
    for name in [
        "Helsinki.osm.pbf",
        "gibraltar.osm.pbf",
        "osm4j-data-without-metadata.osm.pbf",
        "osmpbf-loc_on_ways.osm.pbf",
        "planet-dump-ng-planet.osm.pbf",
    ] {
        let file = shared_data("writers").join(name);
        scene.osmtide("import -O").arg(&file).arg(STORE).succeeds();
        scene.osmtide("verify town.tide").succeeds();
        assert_revision_is(&open(&scene), 0, &file);
    }
}
