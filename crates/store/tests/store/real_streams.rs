//! Real streams and years of real edits, against osmium.
//!
//! Their headers name a public server, so every update is given a folder as its stream.

use std::fs;
use std::path::Path;

use osmtide_model::{ErrorKind, Timestamp};
use osmtide_replication::ReplayOptions;
use osmtide_store::{Revision, Store, import};
use osmtide_testkit::stream::diff_path;
use osmtide_testkit::{Program, Scene, Stream, assert_same_lines, osmium_opl, shared_data};

use crate::opl_of;
use crate::replicas::{
    KINDS, PBF, REPLAYED, disagreements, objects, overwriting, repair, replay_options, replay_with, start, verified,
};
use crate::scenes::{STORE, open};
use crate::updating::{clip, updating};

#[track_caller]
fn assert_revision_is(store: &Store, revision: usize, file: &Path) {
    assert_same_lines(&opl_of(&store.view(Revision(revision as u64)).unwrap()), &osmium_opl(file));
}

fn apply_with_osmium(base: &Path, diff: &Path, output: &Path) {
    Program::osmium("apply-changes -f pbf,pbf_compression=none -o").arg(output).arg(base).arg(diff).succeeds();
}

#[test]
#[ignore = "needs ../shared/data"]
fn both_streams_give_what_osmium_gives() {
    for (name, diffs) in [("monaco-2021-08", 3048..=3076), ("liechtenstein-2019-11", 2435..=2437)] {
        let scene = Scene::new(0);
        let source = shared_data("streams").join(name);
        let stream = source.join("stream");
        let mut expected = source.join("base.osm.pbf");
        import(&expected, &scene.path(STORE), &Default::default()).unwrap();
        updating(&scene, STORE).folder(&stream).run().succeeds();
        for (at, sequence) in diffs.clone().enumerate() {
            if at % 10 == 5 {
                assert_revision_is(&open(&scene), at, &expected);
            }
            let next = scene.path(&format!("{sequence}.osm.pbf"));
            apply_with_osmium(&expected, &stream.join(diff_path(sequence)), &next);
            expected = next;
        }
        assert_revision_is(&open(&scene), diffs.count(), &expected);
        assert!(disagreements(&scene, STORE, &expected).succeeds().is_empty());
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
                apply_with_osmium(last, &diff, &next);
                states.push(next);
            }
        }
        import(&states[0], &scene.path(STORE), &Default::default()).unwrap();
        updating(&scene, STORE).folder(stream.folder()).after(0).run().succeeds();
        verified(&scene, STORE);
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
        import(&file, &scene.path(STORE), &overwriting()).unwrap();
        verified(&scene, STORE);
        assert_revision_is(&open(&scene), 0, &file);
    }
}

#[test]
#[ignore = "needs ../shared/data"]
fn a_repair_across_years_gives_the_later_snapshot() {
    let scene = Scene::new(0);
    let later = shared_data("snapshots/monaco-2023-12-26.osm.pbf");
    let earlier = shared_data("snapshots/monaco-2021-04-21.osm.pbf");
    scene.write(Scene::REPLICA, fs::read(&earlier).unwrap());
    for name in KINDS {
        start(&scene, name);
        repair(&scene, name, &later).succeeds();
        verified(&scene, name);
        assert_same_lines(&objects(&scene, name), &osmium_opl(&later));
        repair(&scene, name, &earlier).fails(ErrorKind::Position).says("older");
    }
}

#[test]
#[ignore = "needs ../shared/data"]
fn half_of_monaco_follows_the_stream_of_the_whole_and_replays() {
    const HALF: &str = "7.40,43.72,7.425,43.76";
    let scene = Scene::new(0);
    let base = shared_data("streams/monaco-2021-08/base.osm.pbf");
    let stream = shared_data("streams/monaco-2021-08/stream");
    let cut = |from: &Path, to: &str| {
        Program::osmium(&format!("extract -O -b {HALF} -o")).arg(scene.path(to)).arg(from).succeeds();
    };
    cut(&base, Scene::REPLICA);
    scene.write("base.osm.pbf", fs::read(&base).unwrap());
    updating(&scene, "base.osm.pbf").folder(&stream).output(scene.path("all.osm.pbf")).run().succeeds();
    cut(&scene.path("all.osm.pbf"), "fresh.osm.pbf");
    let without_relations = |name| {
        let opl = objects(&scene, name);
        opl[..opl.find("\nr").unwrap()].to_owned()
    };

    for name in KINDS {
        start(&scene, name);
        let summary = updating(&scene, name).folder(&stream).after(3047).keep_to(clip(HALF, 0)).run().succeeds();
        let clipped = summary.clipped.unwrap();
        assert!(clipped.outside > 0);
        assert_eq!(clipped.incomplete_ways.len(), 0);
        assert_same_lines(&without_relations(name), &without_relations("fresh.osm.pbf"));

        let options = ReplayOptions { servers: vec![stream.display().to_string()], ..replay_options(&scene, 3076) };
        replay_with(&scene, Scene::REPLICA, name, &options).succeeds();
        assert_same_lines(&objects(&scene, REPLAYED), &objects(&scene, PBF));
    }
}
