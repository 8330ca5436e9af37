//! The followers `routing` and `engine`, in a running service.

use std::fs;

use osmtide_testkit::{Daemon, Program, osmium_opl};

use crate::support::{CROSSING, Town, assert_same_build, grid, manifest, objects};

fn configured(town: &Town, follower: &str) -> Program {
    let top = "replica = 's.tide'\ninterval = '20ms'\nmax_back_off = '80ms'\nlisten = 0";
    town.write("osmtide.toml", format!("{top}\n[[follower]]\n{follower}"));
    town.osmtide("follow --config osmtide.toml")
}

const GRAPH: &str = "kind = 'routing'\noutput = 'g'\nzoom = 13\n";
const ENGINE: &str = "kind = 'engine'\noutput = 'osrm/roads.osm.pbf'\n\
    command = 'test -s \"$OSMTIDE_PBF\" && test ! -e broken && echo $OSMTIDE_SEQUENCE >> runs'\n";

fn runs(town: &Town) -> String {
    fs::read_to_string(town.path("runs")).unwrap_or_default().replace('\n', " ")
}

#[test]
fn the_graph_follows_the_store_and_the_verdicts_reach_the_metrics_and_the_page() {
    let mut town = Town::new(CROSSING);
    let daemon = Daemon::start(configured(&town, GRAPH));
    daemon.wait_for(r#"routing_edges{follower="routing"}"#, 11);
    town.publish(&objects("n8 v2 dD\nw4 v2 dD"));
    daemon.wait_for(r#"routing_edges{follower="routing"}"#, 10);
    for (series, count) in [
        (r#"changes_total{follower="routing",type="node"}"#, 1.0),
        (r#"relevant_total{follower="routing",type="node"}"#, 0.0),
        (r#"relevant_total{follower="routing",type="way"}"#, 1.0),
        (r#"reasons_total{follower="routing",reason="left_network"}"#, 1.0),
    ] {
        assert_eq!(daemon.metric(&format!("routing_{series}")), Some(count), "{series}");
    }
    let metrics = daemon.get("/metrics").body;
    Program::new("promtool").args("check metrics").stdin(&metrics).succeeds();
    let names = |text: &'static str| text.split(['(', '[', '{']).filter(|word| word.starts_with("osmtide_routing_"));
    names(include_str!("../../../../deploy/alerts.yml")).for_each(|name| assert!(metrics.contains(name), "{name}"));
    for line in metrics.lines().filter(|line| line.starts_with("osmtide_routing_")) {
        assert!(
            include_str!("../../../../docs/reference/routing.md").contains(line.split('{').next().unwrap()),
            "{line}"
        );
    }
    assert!(daemon.get("/").body.contains("routing-relevant changes"));
    assert_eq!(
        daemon.get("/files/routing/manifest.json").body,
        fs::read_to_string(town.path("g/manifest.json")).unwrap()
    );
    town.build("-o scratch").succeeds();
    assert_same_build(&town.path("g"), &town.path("scratch"), "followed");
}

#[test]
fn a_failed_gate_raises_the_alert_and_its_changes_are_counted_once() {
    let mut town = Town::new(&grid(4));
    let daemon = Daemon::start(configured(&town, &format!("{GRAPH}slack = 0\nmax_edge_drop = 1")));
    daemon.wait_for(r#"routing_edges{follower="routing"}"#, 48);
    town.publish(&objects("w2 v2 dD"));
    daemon.wait_for_alert("follower_failing", true);
    daemon.until("a retry", || daemon.metric(r#"follower_errors_total{follower="routing"}"#) > Some(2.0));
    assert_eq!(daemon.metric(r#"routing_relevant_total{follower="routing",type="way"}"#), Some(1.0));
    assert_eq!(manifest(&town.path("g"))["totals"]["edges"], 48);
    daemon.until("the lock", || town.osmtide("routing build s.tide -o g --slack 2").run().code == Some(0));
    daemon.wait_for(r#"routing_edges{follower="routing"}"#, 46);
}

#[test]
fn the_scheduled_check_finds_a_wrong_graph_and_mends_it() {
    let mut town = Town::new(CROSSING);
    town.build("-o g").succeeds();
    town.edit("w4 v2 dD");
    town.build("-o right").succeeds();
    // As if the delete had been judged irrelevant.
    let mut wrong = manifest(&town.path("g"));
    wrong["cursor"] = manifest(&town.path("right"))["cursor"].clone();
    town.write("g/manifest.json", wrong.to_string());

    let daemon = Daemon::start(configured(&town, &format!("{GRAPH}check_every = '100ms'")));
    daemon.until("a good check", || {
        daemon.metric(r#"routing_checks_total{follower="routing",result="passed"}"#).is_some()
    });
    assert_eq!(daemon.metric(r#"routing_checks_total{follower="routing",result="failed"}"#), Some(1.0));
    daemon.stop().says("it diverges by 10.0000%");
    assert_same_build(&town.path("g"), &town.path("right"), "mended");
}

#[test]
fn the_engine_runs_only_for_relevant_changes_and_again_after_a_failure() {
    let mut town = Town::new(CROSSING);
    let once = |town: &Town| configured(town, &format!("{ENGINE}min_interval = '0s'")).arg("--once");
    once(&town).succeeds();
    let network = osmium_opl(town.path("osrm/roads.osm.pbf"));
    let ids = Vec::from_iter(network.lines().map(|line| line.split(' ').next().unwrap())).join(" ");
    assert_eq!(ids, "n1 n2 n3 n4 n5 n6 n7 n9 w1 w2 w3 w4 w5 w6 r1");

    town.publish(&objects("n8 v2 dD\nw2 v2 Thighway=primary,check_date=2027-01-01 Nn2,n3"));
    once(&town).succeeds();
    assert_eq!(runs(&town), "100 ");
    town.publish(&objects("w2 v3 Thighway=primary,lanes=4 Nn2,n3"));
    town.write("broken", "");
    once(&town).exits(2).says("the command ended");
    fs::remove_file(town.path("broken")).unwrap();
    once(&town).succeeds();
    once(&town).succeeds();
    assert_eq!(runs(&town), "100 102 ");
    assert!(osmium_opl(town.path("osrm/roads.osm.pbf")).contains("lanes=4"));
}

#[test]
fn the_engine_keeps_its_interval_and_its_threshold_until_the_longest_wait() {
    let mut town = Town::new(CROSSING);
    for pace in ["min_interval = '1h'", "min_interval = '0s'\nthreshold = 5"] {
        configured(&town, &format!("{ENGINE}{pace}")).arg("--once").succeeds();
        town.publish(&objects(if pace.contains("1h") { "w4 v2 dD" } else { "w5 v2 dD" }));
        configured(&town, &format!("{ENGINE}{pace}")).arg("--once").succeeds();
        assert_eq!(runs(&town), "100 ");
    }
    let waiting = Daemon::start(configured(&town, &format!("{ENGINE}threshold = 5")));
    waiting.until("the count", || waiting.get("/").body.contains("<td>Waiting, 2 changes</td>"));
    waiting.stop();
    let daemon =
        Daemon::start(configured(&town, &format!("{ENGINE}min_interval = '0s'\nthreshold = 5\nmax_wait = '2s'")));
    daemon.until("the run", || runs(&town) == "100 102 ");
}

#[test]
fn mistakes_in_the_config_name_their_key() {
    let town = Town::new(CROSSING);
    for (follower, words) in [
        (format!("{GRAPH}partitions = 'a.geojson'"), "`zoom`"),
        (format!("{GRAPH}max_edge_drop = -1"), "percentage"),
        (format!("{GRAPH}profile = 'tractor'"), "no profile"),
        (format!("{ENGINE}threshold = 0"), "`threshold`"),
        (ENGINE.replace(".osm.pbf", ""), "`output`"),
    ] {
        configured(&town, &follower).exits(2).says(words);
    }
}
