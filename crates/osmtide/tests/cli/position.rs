//! The check of the replica's position against the stream, and how far the plan reaches.

use osmtide_testkit::stream::{diff_path, state_path};
use osmtide_testkit::{Quirks, Scene, Server, World};

use crate::{LEDGER, REPLICA, assert_refused, ledger_entries, shifted};

fn ledger_mentions(scene: &Scene, word: &str) -> bool {
    String::from_utf8(scene.read(LEDGER)).unwrap().contains(word)
}

#[test]
fn at_the_head_nothing_is_fetched_or_rewritten_and_a_quiet_stream_draws_a_warning() {
    let scene = Scene::new(0);
    let outcome = assert_refused(&scene, "--json", 0).says("warn");
    assert_eq!(outcome.json()["diffs"], 0);
    assert_eq!(scene.server.hits(".osc.gz"), 0);
}

#[test]
fn a_replica_ahead_of_the_stream_is_never_up_to_date() {
    let scene = Scene::new(5);
    scene.write_replica(105);
    scene.stream.write_root_state(103, scene.time(103));
    assert_refused(&scene, "", 3).says(103).says(105);
    scene.stream.write_root_state(103, shifted(scene.time(105), 1));
    assert_refused(&scene, "", 4).says(103).says(105);
}

#[test]
fn nothing_beyond_the_root_state_is_fetched() {
    let scene = Scene::new(8);
    scene.stream.write_root_state(104, scene.time(104));
    scene.update("").succeeds();
    scene.assert_at(104);
    scene.update("").succeeds();
    assert_refused(&scene, "--until 106", 3);
    scene.osmtide("status").arg(REPLICA).succeeds();
    scene.osmtide(&format!("sequence --server {} {}", scene.server.url(), scene.time(107))).succeeds();
    for sequence in 105..=108 {
        assert_eq!(scene.server.hits(&diff_path(sequence)) + scene.server.hits(&state_path(sequence)), 0);
    }
}

#[test]
fn the_state_at_the_position_must_have_the_replicas_time() {
    for diffs in [0, 3] {
        let scene = Scene::new(diffs);
        let other = shifted(scene.time(100), -7);
        scene.stream.write_state(100, other);
        if diffs == 0 {
            scene.stream.write_root_state(100, other);
        }
        assert_refused(&scene, "", 4).says(other).says(scene.time(100)).says("--from");
        assert_eq!(scene.server.hits(".osc.gz"), 0);
    }
}

#[test]
fn without_that_state_a_next_one_close_in_time_gives_an_unverified_start() {
    let scene = Scene::new(6);
    scene.stream.expire([100]);
    scene.update("").succeeds();
    scene.assert_at(106);
    assert!(ledger_mentions(&scene, "unverified"));

    let scene = Scene::new(1);
    scene.update("").succeeds();
    assert!(!ledger_mentions(&scene, "unverified"));
}

#[test]
fn without_that_state_a_next_one_far_later_or_earlier_is_refused() {
    for shift in [86_400, -86_400] {
        let scene = Scene::new(6);
        scene.stream.expire([100]);
        for sequence in 101..=106 {
            scene.stream.publish(sequence, shifted(scene.time(sequence), shift), &[]);
        }
        assert_refused(&scene, "", 4).says("--from");
    }
}

#[test]
fn a_header_without_a_time_is_checked_by_the_newest_object() {
    let scene = Scene::new(40);
    let claim = |sequence| format!("--output-header osmosis_replication_sequence_number={sequence}");
    let server = format!("--server {}", scene.server.url());
    scene.write_replica_with(102, &claim(135));
    assert_refused(&scene, &server, 4).says("--from");
    scene.write_replica_with(102, &claim(102));
    scene.update(&server).succeeds();
    scene.assert_at(140);
    assert!(ledger_mentions(&scene, "unverified"));
}

#[test]
fn a_mirror_with_the_same_diffs_becomes_the_replicas_stream() {
    let scene = Scene::new(5);
    scene.update("--until 102").succeeds();
    let mirror = Server::http(scene.stream.folder());
    scene.update("--until 104 --server").arg(mirror.url()).succeeds();
    assert_eq!(scene.header(REPLICA, "base_url"), mirror.url());

    scene.server.forget();
    scene.update("").succeeds();
    scene.assert_at(105);
    assert!(scene.server.requests().is_empty());
    let servers: Vec<_> = ledger_entries(&scene, "diff").iter().map(|entry| entry["server"] == mirror.url()).collect();
    assert_eq!(servers, [false, false, true, true, true]);
}

#[test]
fn a_stream_with_the_same_states_but_other_diffs_needs_from() {
    let mut scene = Scene::new(2);
    let mut region = Scene::of(World::new(2, 300, Quirks::default()), 2);
    // The last diff in the ledger is empty in both, and so proves nothing.
    for scene in [&mut scene, &mut region] {
        scene.publish(0);
    }
    scene.update("").succeeds();
    region.publish(0);
    let server = format!("--server {}", region.server.url());
    assert_refused(&scene, &server, 4).says("--from");
    scene.update(&server).args("--from 103").succeeds();
    assert_eq!(scene.header(REPLICA, "sequence_number"), "104");
}

#[test]
fn a_new_url_with_no_diff_to_compare_warns_that_only_the_time_was_checked() {
    let scene = Scene::new(2);
    let mirror = Server::http(scene.stream.folder());
    scene.update("--server").arg(mirror.url()).succeeds().says("only the time");
    scene.assert_at(102);
}

#[test]
fn a_trailing_slash_does_not_make_another_stream() {
    let scene = Scene::new(2);
    let outcome = scene.update("--server").arg(scene.server.url().trim_end_matches('/')).succeeds();
    assert!(!outcome.stderr.contains("only the time"), "{}", outcome.stderr);
    scene.assert_at(102);
}

#[test]
fn from_a_sequence_overrides_the_header_and_the_check() {
    let scene = Scene::new(5);
    scene.write_replica_with(102, &scene.header_options(104));
    scene.stream.write_state(104, shifted(scene.time(104), 5));
    scene.update("--from 102").succeeds();
    scene.assert_at(105);
    assert_eq!(ledger_entries(&scene, "start").len(), 1);
    assert_eq!(ledger_entries(&scene, "diff")[0]["sequence"], 103);
}

#[test]
fn another_regions_stream_does_not_fit_and_a_mirror_has_expired() {
    let scene = Scene::new(0);
    let other = |name: &str, first: u32, minutes_later: i64, node: &str| {
        let stream = osmtide_testkit::Stream::new(scene.path(name));
        let diff = format!("<osmChange version='0.6'><create><node id='1' version='1' {node}/></create></osmChange>");
        for step in 0..5 {
            stream.publish(first + step, crate::shifted(scene.time(100), 60 * (minutes_later + i64::from(step))), &[]);
            stream.write(&osmtide_testkit::stream::diff_path(first + step), osmtide_testkit::stream::gzip(&diff));
        }
        format!("--server {name}")
    };
    let town = "<osm version='0.6'><bounds minlon='10' minlat='50' maxlon='11' maxlat='51'/></osm>";
    scene.osmtide("cat -F osm -O -o town.osm.pbf").args(&scene.header_options(100)).stdin(town).succeeds();
    for stream in [
        other("same-time", 900, -2, "lon='10.5' lat='50.5'"),
        other("other-numbers", 900, 20, "lon='10.5' lat='50.5'"),
        other("elsewhere", 120, 20, "lon='7.4' lat='43.7'"),
    ] {
        assert!(!assert_refused(&scene, &stream, 4).says("does not fit").stderr.contains("expired"));
    }
    for hopeless in ["--server other-numbers", "--server elsewhere"] {
        assert!(!assert_refused(&scene, hopeless, 4).says("own region").stderr.contains("--from"));
    }
    scene.osmtide("status town.osm.pbf --server same-time").exits(4).says("does not fit");
    assert_refused(&scene, &other("mirror", 120, 20, "lon='10.5' lat='50.5'"), 4).says("expired");
}
