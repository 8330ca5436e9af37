//! Days, then hours, then minutes. Here a "day" is 30 minutes and an "hour" is 5.

use std::time::Duration;

use osmtide_model::{Object, Timestamp};
use osmtide_testkit::stream::diff_path;
use osmtide_testkit::{Daemon, Fault, Quirks, Scene, Server, Stream, World, assert_same_lines};

use crate::{KINDS, PBF, STORE, entries, objects, start, update, verified};

const LATENESS: Duration = Duration::from_secs(90);
/// The replica starts here, so that every stream reaches back past it by the margin.
const START: u32 = 112;

/// The scene's stream of minutes, with its two roll-ups.
struct Planet {
    scene: Scene,
    hours: Server,
    days: Server,
    day_files: Stream,
}

impl Planet {
    /// Often the minute after a full hour is a late upload: it is stamped before that hour, and rolled into the next.
    fn new(seed: u64, minutes: u32) -> Self {
        let mut scene = Scene::of(World::new(seed, 120, Quirks::planet()), 0);
        let mut random = fastrand::Rng::with_seed(seed);
        let mut diffs = Vec::<Vec<Object>>::new();
        for minute in 1..=minutes {
            let mut diff = scene.world.edit(6);
            while diffs.last() == Some(&diff) {
                diff.extend(scene.world.edit(1));
            }
            scene.publish_records(&diff);
            if minute % 5 == 1 && minute > 1 && minute < minutes && random.u8(..3) > 0 {
                scene.stream.write_state(scene.head(), scene.world.now().saturating_sub(LATENESS));
            }
            diffs.push(diff);
        }
        let [hours, days] = [("hours", 5), ("days", 30)].map(|(name, size)| {
            let stream = Stream::new(scene.path(name));
            stream.write_state(0, scene.time(Scene::BASE));
            for (sequence, whole) in (1..).zip(diffs.chunks_exact(size as usize)) {
                stream.publish(sequence, scene.time(Scene::BASE + sequence * size), &whole.concat());
            }
            stream
        });
        scene.write_replica(START);
        Self { scene, hours: Server::http(hours.folder()), days: Server::http(days.folder()), day_files: days }
    }

    fn options(&self) -> String {
        format!("--wind-back 4m --catch-up {} --catch-up {}", self.hours.url(), self.days.url())
    }

    #[track_caller]
    fn assert_at(&self, name: &str, sequence: u32) {
        let position = verified(&self.scene, name);
        assert_eq!(position["server"], self.scene.server.url());
        assert_eq!(position["sequence"], sequence);
        assert_same_lines(&objects(&self.scene, name), &self.scene.snapshot(sequence).opl());
    }
}

fn diffs_fetched(server: &Server) -> usize {
    server.requests().iter().filter(|request| request.method == "GET" && request.path.ends_with(".osc.gz")).count()
}

#[test]
fn it_ends_where_minutes_alone_would_despite_late_uploads_deletes_and_returns() {
    for seed in 0..6 {
        let planet = Planet::new(seed, 100 + 3 * seed as u32);
        let scene = &planet.scene;
        let name = KINDS[seed as usize % 2];
        start(scene, name);
        let summary = update(scene, name, &format!("--json {}", planet.options())).succeeds().json();
        planet.assert_at(name, scene.head());
        let taken: Vec<_> = summary["streams"].as_array().unwrap().iter().map(|it| it["server"].clone()).collect();
        assert_eq!(taken, [planet.days.url(), planet.hours.url(), scene.server.url()], "seed {seed}");
        assert!(diffs_fetched(&scene.server) <= 12, "seed {seed}");

        let until = scene.head();
        scene
            .osmtide(&format!("replay {} --ledger {name} --until {until} -o again.osm.pbf", Scene::REPLICA))
            .succeeds();
        scene.assert_file_at("again.osm.pbf", until);
    }
}

#[test]
fn without_the_overlap_a_late_upload_is_lost() {
    let loses = |seed| {
        let planet = Planet::new(seed, 103);
        start(&planet.scene, PBF);
        update(&planet.scene, PBF, &planet.options().replace("4m", "0s")).succeeds();
        objects(&planet.scene, PBF) != planet.scene.snapshot(203).opl()
    };
    assert!((0..6).any(loses), "so these streams do put the overlap to the test");
}

#[test]
fn a_dry_run_shows_each_stream_and_changes_nothing() {
    let planet = Planet::new(1, 103);
    let scene = &planet.scene;
    start(scene, PBF);
    let plan = update(scene, PBF, &format!("--dry-run --json {}", planet.options())).succeeds().json();
    let legs = plan["streams"].as_array().unwrap().iter();
    let legs: Vec<_> = legs
        .map(|leg| ["first_sequence", "overlap_until", "last_sequence"].map(|key| leg[key].as_u64().unwrap()))
        .collect();
    assert_eq!(legs[..2], [[1, 1, 3], [18, 18, 20]]);
    assert_eq!(legs[2][2], 203);
    assert_eq!(update(scene, PBF, &format!("--dry-run {}", planet.options())).succeeds().stdout.lines().count(), 3);
    assert_eq!(scene.read(PBF), scene.read(Scene::REPLICA));
    assert_eq!(planet.days.hits(&diff_path(3)) + scene.server.hits(&diff_path(203)), 0);
}

#[test]
fn a_run_that_size_stops_carries_on_without_arguments() {
    let planet = Planet::new(2, 103);
    let scene = &planet.scene;
    for name in KINDS {
        start(scene, name);
        update(scene, name, &format!("--size 0 {}", planet.options())).exits(1);
        assert_eq!(verified(scene, name)["server"], planet.days.url());
        assert_same_lines(&objects(scene, name), &scene.snapshot(130).opl());
        scene.osmtide(&format!("status {name}")).succeeds().says(format!("takes it on to {}", scene.server.url()));
        update(scene, name, "--server stream").exits(4).says("--from");

        let mut codes = (0..20).map(|_| update(scene, name, "--size 0").run().code);
        assert_eq!(codes.find(|&code| code != Some(1)), Some(Some(0)));
        planet.assert_at(name, 203);
        assert!(entries(scene, name, "diff").iter().any(|diff| diff["server"] == planet.hours.url()));
        assert!(entries(scene, name, "settings").last().unwrap()["catch_up"].is_null());
    }
}

#[test]
fn a_run_that_is_killed_or_fails_at_a_switch_carries_on_without_arguments() {
    let planet = Planet::new(3, 103);
    let scene = &planet.scene;
    for name in KINDS {
        start(scene, name);
        planet.hours.forget();
        planet.hours.fail_always(&diff_path(19), Fault::Delay(Duration::from_secs(60)));
        let running = update(scene, name, &planet.options()).spawn();
        planet.hours.wait_for(&diff_path(19));
        running.kill();
        planet.hours.heal();
        assert_ne!(verified(scene, name)["server"], scene.server.url());

        scene.server.fail_always(&diff_path(199), Fault::Status(503));
        update(scene, name, "--retries 0").exits(3);
        assert_eq!(verified(scene, name)["server"], planet.hours.url());
        assert_same_lines(&objects(scene, name), &scene.snapshot(200).opl());
        scene.server.heal();
        update(scene, name, "").succeeds();
        planet.assert_at(name, 203);
    }
}

#[test]
fn it_rescues_a_replica_whose_minutes_have_expired() {
    let planet = Planet::new(4, 103);
    let scene = &planet.scene;
    scene.stream.expire(100..=180);
    for name in KINDS {
        start(scene, name);
        update(scene, name, "").exits(4).says("--catch-up");
        update(scene, name, &planet.options()).succeeds();
        planet.assert_at(name, 203);
    }
    // Days that have expired are left to the hours. With neither, nothing is skipped.
    planet.day_files.expire(1..=2);
    start(scene, PBF);
    update(scene, PBF, &format!("--wind-back 4m --catch-up {}", planet.days.url())).exits(4).says("expired");
    assert_eq!(scene.read(PBF), scene.read(Scene::REPLICA));
    update(scene, PBF, &planet.options()).succeeds().says("left out");
    planet.assert_at(PBF, 203);
}

#[test]
fn follow_catches_up_from_flags_or_a_config_and_carries_on_where_an_update_stopped() {
    let mut planet = Planet::new(9, 103);
    planet.scene.stream.expire(100..=180);
    start(&planet.scene, PBF);
    planet.scene.osmtide(&format!("follow {PBF} --once {}", planet.options())).succeeds();
    planet.assert_at(PBF, 203);

    start(&planet.scene, PBF);
    update(&planet.scene, PBF, &format!("--size 0 {}", planet.options())).exits(1);
    planet.scene.osmtide(&format!("follow {PBF} --once")).succeeds();
    planet.assert_at(PBF, 203);

    start(&planet.scene, STORE);
    let keys = "listen = 0\ninterval = '20ms'\nmax_back_off = '80ms'\nwind_back = '4m'\ncatch_up = ['later', 'hours']";
    planet.scene.write("osmtide.toml", format!("replica = '{STORE}'\n{keys}"));
    let daemon = Daemon::start(planet.scene.osmtide("follow --config osmtide.toml"));
    daemon.wait_for("healthy", 0);
    std::fs::rename(planet.day_files.folder(), planet.scene.path("later")).unwrap();
    daemon.wait_for("sequence", 203);
    planet.scene.publish(5);
    daemon.wait_for("sequence", 204);
    daemon.stop();
    planet.assert_at(STORE, 204);
}

#[test]
fn an_explicit_margin_of_three_hours_replaces_the_remembered_one() {
    let planet = Planet::new(9, 103);
    start(&planet.scene, PBF);
    update(&planet.scene, PBF, &format!("--size 0 {}", planet.options())).exits(1);
    let plan = |options| {
        let outcome = update(&planet.scene, PBF, &format!("--dry-run {options}")).run();
        outcome.stdout + &outcome.stderr
    };
    assert_eq!(plan(""), plan("--wind-back 4m"));
    assert_ne!(plan(""), plan("--wind-back 3h"));
}

#[test]
fn until_names_a_place_in_the_final_stream() {
    let planet = Planet::new(5, 103);
    for until in [114, 159, 160, 161, 162, 166, 171, 190] {
        start(&planet.scene, PBF);
        update(&planet.scene, PBF, &format!("--until {until} {}", planet.options())).succeeds();
        planet.assert_at(PBF, until);
    }
}

#[test]
fn a_dump_with_only_a_time_starts_on_the_coarsest_stream() {
    let planet = Planet::new(6, 103);
    let scene = &planet.scene;
    let time: Timestamp = planet.scene.time(START);
    scene.write_replica_with(START, &format!("--output-header osmosis_replication_timestamp={time}"));
    start(scene, PBF);
    update(scene, PBF, &format!("--server {} {}", scene.server.url(), planet.options())).succeeds();
    planet.assert_at(PBF, 203);
    assert_eq!(entries(scene, PBF, "start")[0]["server"], planet.days.url());
}

#[test]
fn near_the_head_the_coarser_streams_are_not_asked() {
    let planet = Planet::new(7, 103);
    planet.scene.write_replica(200);
    start(&planet.scene, PBF);
    update(&planet.scene, PBF, &planet.options()).succeeds();
    planet.assert_at(PBF, 203);
    assert!(planet.days.requests().is_empty() && planet.hours.requests().is_empty());
}

#[test]
fn a_position_that_does_not_fit_is_refused_as_ever() {
    let planet = Planet::new(8, 103);
    let scene = &planet.scene;
    scene.write_replica_with(START, &scene.header_options(START).replace("number=112", "number=113"));
    start(scene, PBF);
    update(scene, PBF, &planet.options()).exits(4).says("does not fit");
}
