//! Days, then hours, then minutes. Here a "day" is 30 minutes and an "hour" is 5.

use std::time::Duration;

use osmtide_model::{ErrorKind, Sequence};
use osmtide_replication::ledger::Event;
use osmtide_replication::{Ending, Leg};
use osmtide_testkit::stream::diff_path;
use osmtide_testkit::{Planet, Scene, Server};

use crate::replicas::{
    KINDS, PBF, REPLAYED, assert_objects_at, events, ledgered_diffs, ledgered_settings, objects, replay, start,
    verified,
};
use crate::updating::{Updating, updating};

const MARGIN: Duration = Duration::from_mins(4);

fn catching_up(planet: &Planet, name: &str) -> Updating {
    updating(&planet.scene, name).wind_back(MARGIN).catch_up(&planet.hours).catch_up(&planet.days)
}

#[track_caller]
fn assert_at(planet: &Planet, name: &str, sequence: u32) {
    let position = verified(&planet.scene, name);
    assert_eq!(position.server.unwrap().as_str(), planet.scene.server.url());
    assert_eq!(position.sequence, Some(Sequence(sequence)));
    assert_objects_at(&planet.scene, name, sequence);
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
        let summary = catching_up(&planet, name).run().succeeds();
        assert_at(&planet, name, scene.head());
        let taken = Vec::from_iter(summary.stretches.iter().map(|stretch| stretch.server.as_str()));
        assert_eq!(taken, [planet.days.url(), planet.hours.url(), scene.server.url()], "seed {seed}");
        assert!(diffs_fetched(&scene.server) <= 12, "seed {seed}");

        replay(scene, Scene::REPLICA, name, scene.head()).succeeds();
        scene.assert_file_at(REPLAYED, scene.head());
    }
}

#[test]
fn without_the_overlap_a_late_upload_is_lost() {
    let loses = |seed| {
        let planet = Planet::new(seed, 103);
        start(&planet.scene, PBF);
        catching_up(&planet, PBF).wind_back(Duration::ZERO).run().succeeds();
        objects(&planet.scene, PBF) != planet.scene.snapshot(203).opl()
    };
    assert!((0..6).any(loses), "so these streams do put the overlap to the test");
}

#[test]
fn a_dry_run_plans_each_stream_and_changes_nothing() {
    let planet = Planet::new(1, 103);
    let scene = &planet.scene;
    start(scene, PBF);
    let route = catching_up(&planet, PBF).plan().succeeds();
    let milestones = |Leg { plan, .. }: &Leg| {
        [plan.start.sequence.next(), plan.overlap_end.unwrap().sequence, plan.last].map(|sequence| sequence.0)
    };
    assert_eq!(Vec::from_iter(route.coarse.iter().map(milestones)), [[1, 1, 3], [18, 18, 20]]);
    assert_eq!(milestones(&route.last)[2], 203);
    assert_eq!(scene.read(PBF), scene.read(Scene::REPLICA));
    assert_eq!(planet.days.hits(&diff_path(3)) + scene.server.hits(&diff_path(203)), 0);
}

#[test]
fn a_run_that_size_stops_carries_on_without_arguments() {
    let planet = Planet::new(2, 103);
    let scene = &planet.scene;
    for name in KINDS {
        start(scene, name);
        assert_eq!(catching_up(&planet, name).run_one_step().succeeds(), Ending::DiffsRemain);
        assert_eq!(verified(scene, name).server.unwrap().as_str(), planet.days.url());
        assert_objects_at(scene, name, 130);
        updating(scene, name).folder(scene.stream.folder()).run().fails(ErrorKind::Position).says("--from");

        let mut endings = (0..20).map(|_| updating(scene, name).run_one_step().succeeds());
        assert!(endings.any(|ending| ending == Ending::Reached));
        assert_at(&planet, name, 203);
        assert!(ledgered_diffs(scene, name).iter().any(|diff| diff.server.as_str() == planet.hours.url()));
        assert_eq!(ledgered_settings(scene, name).last().unwrap().catch_up, None);
    }
}

#[test]
fn it_rescues_a_replica_whose_minutes_have_expired() {
    let planet = Planet::new(4, 103);
    let scene = &planet.scene;
    scene.stream.expire(100..=180);
    for name in KINDS {
        start(scene, name);
        updating(scene, name).run().fails(ErrorKind::Expired).says("--catch-up");
        catching_up(&planet, name).run().succeeds();
        assert_at(&planet, name, 203);
    }
    // Days that have expired are left to the hours. With neither, nothing is skipped.
    planet.day_files.expire(1..=2);
    start(scene, PBF);
    updating(scene, PBF).wind_back(MARGIN).catch_up(&planet.days).run().fails(ErrorKind::Expired).says("expired");
    assert_eq!(scene.read(PBF), scene.read(Scene::REPLICA));
    catching_up(&planet, PBF).run().warns("left out").succeeds();
    assert_at(&planet, PBF, 203);
}

#[test]
fn until_names_a_place_in_the_final_stream() {
    let planet = Planet::new(5, 103);
    for until in [114, 159, 160, 161, 162, 166, 171, 190] {
        start(&planet.scene, PBF);
        catching_up(&planet, PBF).until(until).run().succeeds();
        assert_at(&planet, PBF, until);
    }
}

#[test]
fn a_dump_with_only_a_time_starts_on_the_coarsest_stream() {
    let planet = Planet::new(6, 103);
    let scene = &planet.scene;
    let time = scene.time(Planet::START);
    scene.write_replica_with(Planet::START, &format!("--output-header osmosis_replication_timestamp={time}"));
    start(scene, PBF);
    catching_up(&planet, PBF).server(&scene.server).run().succeeds();
    assert_at(&planet, PBF, 203);
    let first = events(scene, PBF).find_map(|event| if let Event::Start(start) = event { Some(start) } else { None });
    assert_eq!(first.unwrap().server.as_str(), planet.days.url());
}

#[test]
fn near_the_head_the_coarser_streams_are_not_asked() {
    let planet = Planet::new(7, 103);
    planet.scene.write_replica(200);
    start(&planet.scene, PBF);
    catching_up(&planet, PBF).run().succeeds();
    assert_at(&planet, PBF, 203);
    assert!(planet.days.requests().is_empty() && planet.hours.requests().is_empty());
}

#[test]
fn a_position_that_does_not_fit_is_refused_as_ever() {
    let planet = Planet::new(8, 103);
    let scene = &planet.scene;
    scene.write_replica_with(Planet::START, &scene.header_options(Planet::START).replace("number=112", "number=113"));
    start(scene, PBF);
    catching_up(&planet, PBF).run().fails(ErrorKind::Position).says("does not fit");
}
