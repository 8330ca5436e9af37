//! What the program says of a replica's position, and the flags that set it.

use osmtide_testkit::stream::{diff_path, state_path};
use osmtide_testkit::{Scene, shifted};

use crate::{REPLICA, assert_ledger_lists, assert_refused};

#[test]
fn at_the_head_it_reports_no_diffs_and_prints_the_warning_of_a_quiet_stream() {
    let scene = Scene::new(0);
    let outcome = assert_refused(&scene, "--json", 0).says("warn");
    assert_eq!(outcome.json()["diffs"], 0);
}

#[test]
fn status_and_sequence_fetch_nothing_beyond_the_root_state() {
    let scene = Scene::new(8);
    scene.write_replica(104);
    scene.stream.write_root_state(104, scene.time(104));
    scene.osmtide("status").arg(REPLICA).succeeds();
    scene.osmtide(&format!("sequence --server {} {}", scene.server.url(), scene.time(107))).succeeds();
    for sequence in 105..=108 {
        assert_eq!(scene.server.hits(&diff_path(sequence)) + scene.server.hits(&state_path(sequence)), 0);
    }
}

#[test]
fn without_any_position_it_needs_a_server() {
    let scene = Scene::new(3);
    scene.write_replica_with(102, "");
    assert_refused(&scene, "", 2).says("--server");
    scene.update("--from 102 --server").arg(scene.server.url()).succeeds();
    scene.assert_at(103);
    assert_ledger_lists(&scene, [103]);
}

#[test]
fn from_takes_a_time_and_wind_back_its_margin() {
    let scene = Scene::new(6);
    scene.write_replica_with(104, &scene.header_options(106));
    scene.update(&format!("--from {} --wind-back 2m", scene.time(104))).succeeds();
    scene.assert_at(106);
    assert_ledger_lists(&scene, 103..=106);
}

/// The check keeps each stream's oldest state in the cache folder, which only the environment can move.
#[test]
fn another_regions_stream_does_not_fit_and_a_mirror_has_expired() {
    let scene = Scene::new(0);
    let other = |name: &str, first: u32, minutes_later: i64, node: &str| {
        let stream = osmtide_testkit::Stream::new(scene.path(name));
        let diff = format!("<osmChange version='0.6'><create><node id='1' version='1' {node}/></create></osmChange>");
        for step in 0..5 {
            stream.publish(first + step, shifted(scene.time(100), 60 * (minutes_later + i64::from(step))), &[]);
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
