//! The files of a published stream: their cadence, header, notice and expiry.

use std::fs::{self, File};
use std::time::{Duration, SystemTime};

use osmtide_formats::StreamState;
use osmtide_model::{ErrorKind, Sequence};
use osmtide_publish::{Cadence, Options};
use osmtide_store::{ImportOptions, RebuildReason, Retention, Revision, import};
use osmtide_testkit::stream::state_path;
use osmtide_testkit::{Scene, assert_same_lines, write_with_osmium};

use crate::folders::{Subscriber, assert_current, expected, files_in};
use crate::stores::{PART, SQUARE, update, with_store};
use crate::support::{NO_TIME, publish, publish_with, retaining, served_at};

const LATEST: &str = "out/latest.osm.pbf";

fn time_of(scene: &Scene, sequence: u32) -> String {
    StreamState::parse(&scene.read(&format!("out/updates/{}", state_path(sequence)))).unwrap().timestamp.to_string()
}

#[test]
fn the_first_run_writes_a_base_with_its_state_and_later_runs_a_diff_for_each_revision() {
    let scene = with_store(Scene::new(2));
    let first = publish(&scene, PART).succeeds();
    assert!(first.base);
    assert_eq!(first.rebuilt, Some(RebuildReason::NoCursor));
    assert_eq!(first.sequence, Sequence(1));
    update(&scene);
    assert_eq!(publish(&scene, PART).succeeds().diffs, 2);
    assert_eq!(publish(&scene, PART).succeeds().diffs, 0);
    let numbered = ["001.state.txt", "002.osc.gz", "002.state.txt", "003.osc.gz", "003.state.txt"];
    let numbered = numbered.map(|name| format!("updates/000/000/{name}")).join(" ");
    let files = format!(".osmtide/record.json NOTICE.txt latest.osm.pbf {numbered} updates/state.txt");
    assert_eq!(files_in(&scene.path("out")).join(" "), files);
    assert_eq!([1, 2, 3].map(|at| time_of(&scene, at)), [100, 101, 102].map(|at| scene.time(at).to_string()));
    assert!(String::from_utf8(scene.read("out/NOTICE.txt")).unwrap().contains("© OpenStreetMap contributors"));
    assert_current(&scene, LATEST, PART);
}

#[test]
fn the_header_has_the_streams_own_position_and_follows_the_base_url() {
    let scene = with_store(Scene::new(0));
    let header = || ["sequence_number", "timestamp", "base_url"].map(|field| scene.header(LATEST, field));
    publish(&scene, PART).succeeds();
    assert_eq!(header(), ["1", &scene.time(100).to_string(), ""]);
    publish_with(&scene, PART, &served_at("https://me:secret@example.org/town/")).succeeds();
    assert_eq!(header()[2], "https://example.org/town/updates");
    assert_current(&scene, LATEST, PART);
}

#[test]
fn diffs_and_the_file_each_keep_their_cadence_by_the_time_of_the_data() {
    let mut scene = with_store(Scene::new(0));
    let options = Options { cadence: Cadence::Hourly, refresh: Cadence::Daily, ..retaining(NO_TIME) };
    publish_with(&scene, PART, &options).succeeds();
    scene.world.step = 25 * 60;
    (0..6).for_each(|_| drop(scene.publish(30)));
    update(&scene);
    let report = publish_with(&scene, PART, &options).succeeds();
    assert_eq!(report.sequence, Sequence(3));
    assert_eq!(report.revision, Revision(5));
    assert_eq!(report.latest_sequence, Sequence(1));
    assert_eq!([time_of(&scene, 2), time_of(&scene, 3)], ["2024-01-01T01:15:00Z", "2024-01-01T02:05:00Z"]);
    let mut subscriber = Subscriber::of(&scene.path("out"));
    scene.world.step = 22 * 3600;
    scene.publish(30);
    update(&scene);
    let by_length = Options { cadence: "1h".parse().unwrap(), refresh: "1d".parse().unwrap(), ..Options::default() };
    assert_eq!(publish_with(&scene, PART, &by_length).succeeds().latest_sequence, Sequence(4));
    assert_same_lines(&subscriber.catch_up(&scene.path("out")), &expected(&scene, PART));
    assert_current(&scene, LATEST, PART);
}

#[test]
fn a_state_expires_when_the_next_one_has_been_public_for_the_retention() {
    let scene = with_store(Scene::new(4));
    publish(&scene, PART).succeeds();
    update(&scene);
    publish(&scene, PART).succeeds();
    for sequence in 1..=3 {
        let state = File::open(scene.path("out/updates").join(state_path(sequence))).unwrap();
        state.set_modified(SystemTime::now() - Duration::from_hours(100 * 24)).unwrap();
    }
    for (options, oldest) in [
        (retaining(Retention::Forever), "001.state.txt"),
        (Options::default(), "003.osc.gz"),
        (retaining(NO_TIME), "005.osc.gz"),
    ] {
        publish_with(&scene, PART, &options).succeeds();
        assert_eq!(files_in(&scene.path("out/updates/000/000"))[0], oldest);
    }
}

#[test]
fn a_lost_file_is_written_anew_and_a_foreign_one_is_refused() {
    let scene = with_store(Scene::new(2));
    publish(&scene, PART).succeeds();
    update(&scene);
    scene.write(LATEST, scene.read(Scene::REPLICA));
    let remedy = format!("remove {}", scene.path(LATEST).display());
    publish(&scene, PART).fails(ErrorKind::Damage).says("no state of its stream").says(remedy);
    fs::remove_file(scene.path(LATEST)).unwrap();
    publish(&scene, PART).succeeds();
    assert_current(&scene, LATEST, PART);
    assert_eq!(scene.header(LATEST, "sequence_number"), "3");
}

#[test]
fn a_store_without_a_time_is_as_new_as_the_extracts_newest_object() {
    let scene = Scene::new(0);
    write_with_osmium(
        scene.path("bare.osm.pbf"),
        "n1 t2020-02-02T00:00:00Z x1 y1\nn2 t2021-01-01T00:00:00Z x5 y5\n",
        "",
    );
    import(&scene.path("bare.osm.pbf"), &scene.path("s.tide"), &ImportOptions::default()).unwrap();
    assert_eq!(publish(&scene, SQUARE).succeeds().timestamp.to_string(), "2020-02-02T00:00:00Z");
}
