//! A build's hold, and a build that an earlier osmtide wrote.

use std::time::Duration;

use osmtide_fixtures::{Town, update};
use osmtide_model::ErrorKind;
use osmtide_routing::{BuildOptions, RouteOptions, Waypoint, compare, route};
use osmtide_store::{ImportOptions, Retention, Store, import};
use osmtide_testkit::{Folder, Program, call, repository};

use crate::builds::{CROSSING, assert_same_build, manifest};
use crate::support::{build, open};

#[test]
fn a_build_by_hand_holds_its_place_in_the_feed() {
    let mut town = Town::new(CROSSING);
    let forgetful =
        ImportOptions { retention: Retention::For(Duration::ZERO), overwrite: true, ..ImportOptions::default() };
    import(&town.path("base.opl"), &town.path("s.tide"), &forgetful).unwrap();
    update(&town.path("s.tide"), &town.path("stream"), Some(100));
    let revision = build(&town, "g").succeeds().revision;
    (2..5).for_each(|version| town.edit(&format!("n6 v{version} x10.02{version} y50.010")));
    let holds = open(&town).holds().unwrap();
    assert_eq!(Vec::from_iter(holds.iter().map(|hold| hold.revision)), [revision]);
    assert_eq!(build(&town, "g").succeeds().from_scratch, None);
}

/// `format-1/README.md` says what the fixture is.
#[test]
fn a_build_of_the_first_release_opens_and_says_why_it_is_built_again() {
    let folder = Folder::new();
    let fixture = repository().join("crates/routing/tests/routing/format-1/town.tar.gz");
    Program::new("tar").arg("-xzf").arg(fixture).within(&folder).succeeds();
    let graph = folder.path("g");
    let build = |name: &str| {
        let store = Store::open(folder.path("s.tide")).unwrap();
        call(|| osmtide_routing::build(&store, &folder.path(name), &BuildOptions::default(), None))
    };
    assert!(compare(&graph, &graph, 0).unwrap().equal);
    let routed = call(|| route(&graph, Waypoint::Node(1), Waypoint::Node(9), RouteOptions::default()));
    routed.fails(ErrorKind::Input).says("without turns");
    build("g").warns("without the table of turns").warns("the built-in profile car was corrected").succeeds();
    let ferry = &manifest(&graph)["partitions"][1];
    assert_eq!(ferry["summary"]["centiseconds"], 2 * 120_000);

    update(&folder.path("s.tide"), &repository().join("examples/stream"), Some(100));
    assert_eq!(build("g").succeeds().from_scratch, None);
    build("scratch").succeeds();
    assert_same_build(&graph, &folder.path("scratch"), "carried on");
}
