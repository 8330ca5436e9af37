//! Fetching a stretch of a stream as one change file.

use std::time::Duration;

use osmtide_changes::{Fetch, Fetched, SequenceFile};
use osmtide_formats::{Input, Output};
use osmtide_model::{ErrorKind, Sequence};
use osmtide_replication::{Stream, StreamOptions, StreamPoint, UpdateOptions};
use osmtide_testkit::stream::diff_path;
use osmtide_testkit::{Called, Fault, Folder, Scene, assert_same_lines, call, osmium_opl};

use crate::support::{Job, in_memory, target};

const CHANGES: &str = "c.osc.gz";

fn open(address: &str) -> Stream {
    let mut options = StreamOptions::default();
    options.retry_wait = Duration::from_millis(1);
    Stream::open(address, &options).unwrap()
}

/// The scene's stream as a folder, which no proxy in the environment can divert.
fn stream(scene: &Scene) -> Stream {
    open(scene.stream.folder().to_str().unwrap())
}

fn starting_at(point: StreamPoint) -> UpdateOptions {
    let mut options = UpdateOptions::default();
    options.from = Some(point);
    options
}

fn after(sequence: u32) -> UpdateOptions {
    starting_at(StreamPoint::Sequence(Sequence(sequence)))
}

/// Writes [`CHANGES`], with the last record of each object.
fn fetch(scene: &Scene, options: &UpdateOptions) -> Called<Fetched> {
    run(Fetch::default(), scene, &stream(scene), options, true)
}

fn run(fetch: Fetch, scene: &Scene, stream: &Stream, options: &UpdateOptions, simplify: bool) -> Called<Fetched> {
    let output = Output::new(Some(&scene.path(CHANGES)), None, true).unwrap();
    call(|| fetch.run(stream, options, target(&output), simplify, &in_memory()))
}

/// Checks that the fetch ended at a sequence, and that its change file brings the base there.
#[track_caller]
fn assert_leads_to(scene: &Scene, fetched: &Fetched, sequence: u32) {
    assert_eq!(fetched.position.sequence, Sequence(sequence));
    Job::new(scene.path(""), &[Scene::REPLICA, CHANGES], "result.osm.pbf").apply().succeeds();
    assert_same_lines(&osmium_opl(scene.path("result.osm.pbf")), &scene.snapshot(sequence).opl());
}

#[test]
fn a_sequence_file_holds_the_number_alone_and_may_come_from_an_editor() {
    let folder = Folder::new();
    let file = || SequenceFile::open(&folder.path("seq"));
    let read = || call(|| file()?.read());
    read().fails(ErrorKind::Io).says("--start-id");
    call(|| file()?.save(Sequence(100))).succeeds();
    assert_eq!(folder.read("seq"), b"100");
    folder.write("seq", "\u{feff}100 \r\n");
    assert_eq!(read().succeeds(), Sequence(100));
    folder.write("seq", "");
    read().fails(ErrorKind::Input).says("seq: \"\" is not a sequence number");
}

#[test]
fn the_smallest_size_still_takes_one_diff() {
    let scene = Scene::new(3);
    let mut options = after(100);
    options.size = Some(0);
    let fetched = fetch(&scene, &options).succeeds();
    assert_eq!(fetched.behind, 2);
    assert_leads_to(&scene, &fetched, 101);
}

#[test]
fn with_nothing_new_the_diff_is_empty() {
    let scene = Scene::new(1);
    assert_eq!(fetch(&scene, &after(101)).succeeds().position.sequence, Sequence(101));
    assert_eq!(osmium_opl(scene.path(CHANGES)), "");
    fetch(&scene, &after(102)).fails(ErrorKind::StreamBehind);
}

#[test]
fn a_start_from_a_time_is_wound_back() {
    let scene = Scene::new(6);
    let mut wound_back = starting_at(StreamPoint::Time(scene.time(103)));
    wound_back.wind_back = Some(Duration::from_secs(120));
    assert_eq!(call(|| Fetch::default().start(&stream(&scene), &wound_back)).succeeds(), Sequence(101));

    let mut bounded = starting_at(StreamPoint::Time(scene.time(100)));
    bounded.until = Some(StreamPoint::Time(scene.time(104)));
    assert_leads_to(&scene, &fetch(&scene, &bounded).succeeds(), 104);

    let long_ago = starting_at(StreamPoint::Time("2001-01-01".parse().unwrap()));
    fetch(&scene, &long_ago).fails(ErrorKind::Expired).says("expired");
}

#[test]
fn an_object_that_returns_after_a_delete_is_kept() {
    let mut scene = Scene::new(0);
    let object = scene.world.objects().next().unwrap().clone();
    let mut delete = object.clone();
    delete.meta.version = object.meta.version + 1;
    delete.meta.visible = false;
    scene.publish_records(&[delete]);
    scene.publish_records(&[object]);
    for simplify in [true, false] {
        let fetched = run(Fetch::default(), &scene, &stream(&scene), &after(100), simplify).succeeds();
        assert_leads_to(&scene, &fetched, 102);
    }
}

#[test]
fn after_a_fault_nothing_is_written() {
    let scene = Scene::new(4);
    let fetch_from_server = || run(Fetch::default(), &scene, &open(&scene.server.url()), &after(100), true);
    let before = scene.files();
    for (fault, kind) in [
        (Fault::Status(404), ErrorKind::Missing),
        (Fault::Html, ErrorKind::Unreadable),
        (Fault::ShortBody, ErrorKind::Network),
    ] {
        scene.server.fail_always(&diff_path(103), fault);
        fetch_from_server().fails(kind).says("diff 103");
        assert_eq!(scene.files(), before);
        scene.server.heal();
    }
    scene.stream.expire(100..=102);
    fetch_from_server().fails(ErrorKind::Expired).says("expired");
}

#[test]
fn a_files_position_is_checked_against_the_stream() {
    let scene = Scene::new(2);
    let fetch_for_replica = || {
        let data = Input::new(&scene.path(Scene::REPLICA), None).unwrap();
        run(Fetch::after(data, false).unwrap(), &scene, &stream(&scene), &UpdateOptions::default(), true)
    };
    assert_eq!(fetch_for_replica().succeeds().position.sequence, Sequence(102));
    scene.stream.write_state(100, scene.time(101));
    fetch_for_replica().fails(ErrorKind::Position);
}
