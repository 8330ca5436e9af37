//! Several sources in one store, through the commands and the service.

use osmtide_testkit::{Daemon, Fault, Publisher, REGIONS};
use serde_json::Value;

const STORE: &str = "map/east-west.tide";

fn both(diffs: u32) -> Publisher {
    let site = Publisher::new(diffs);
    site.with_index("init map east west").succeeds();
    site
}

fn follow(site: &Publisher, lines: &str) -> Daemon {
    let quick = "interval = \"20ms\"\nmax_back_off = \"80ms\"\nretries = 0\nlisten = 0";
    site.scene.write("follow.toml", format!("replica = {STORE:?}\n{quick}\n{lines}"));
    Daemon::start(site.scene.osmtide("follow --config follow.toml"))
}

fn sequences(sources: &Value) -> Vec<u64> {
    sources.as_array().unwrap().iter().map(|source| source["sequence"].as_u64().unwrap()).collect()
}

#[test]
fn update_goes_on_without_a_source_that_fails_and_every_command_knows_each() {
    let site = both(3);
    let osmtide = |words: &str| site.scene.osmtide(&words.replace("STORE", STORE));
    REGIONS.into_iter().for_each(|region| (101..=103).for_each(|sequence| site.publish(region, sequence)));
    site.server.fail_always("west-updates/000/000/102.osc.gz", Fault::Status(500));
    let summary = osmtide("update STORE --retries 0 --json").exits(3).says("source west").json();
    assert_eq!(sequences(&summary["sources"]), [103, 101]);
    let status = osmtide("status STORE --json").succeeds().json();
    assert_eq!((sequences(&status["sources"]), &status["behind"]), (vec![103, 101], &2.into()));
    assert_eq!((&status["sequence"], &status["timestamp"]), (&Value::Null, &site.time(101).to_string().into()));

    site.server.heal();
    osmtide("update STORE").succeeds();
    site.assert_store(STORE, &REGIONS, 103);
    assert_eq!(sequences(&osmtide("verify STORE --json").succeeds().json()["sources"]), [103, 103]);
    let ledger = osmtide("ledger STORE --json").succeeds().json_lines();
    assert_eq!(ledger.iter().filter(|entry| entry["source"] == "west" && entry["kind"] == "diff").count(), 3);
    osmtide("extract STORE --at 103 -f opl").exits(2).says("several sources");
    osmtide("update STORE --until 103").exits(2).says("--source");
    osmtide("extract STORE -o all.osm.pbf").succeeds();
    assert_eq!(site.scene.header("all.osm.pbf", "sequence_number"), "");
}

#[test]
fn adding_repairing_and_removing_a_source_are_revisions_that_a_follower_takes_in_its_stride() {
    let site = Publisher::new(2);
    let osmtide = |words: &str| site.scene.osmtide(&words.replace("STORE", "map/east.tide"));
    site.with_index("init map east").succeeds();
    osmtide("publish STORE -o out").succeeds();
    let assert_followed = |regions: &[&str], sequence| {
        site.assert_store("map/east.tide", regions, sequence);
        assert_eq!(osmtide("publish STORE -o out --json").succeeds().json()["rebuilt"], Value::Null);
        osmtide("verify STORE --against out/latest.osm.pbf").succeeds();
    };
    site.with_index("source add map/east.tide WE").succeeds();
    site.with_index("source add map/east.tide west").exits(2).says("already a source");
    assert_followed(&REGIONS, 100);

    site.publish("east", 101);
    osmtide("update STORE").succeeds();
    site.renew_snapshot("west", 101);
    osmtide("repair STORE --from site/west-latest.osm.pbf").succeeds();
    assert_followed(&REGIONS, 101);

    site.with_index("source remove map/east.tide we").succeeds();
    osmtide("source remove STORE east").exits(2).says("only source");
    assert_followed(&["east"], 101);
    site.publish("east", 102);
    assert_eq!(osmtide("update STORE --json").succeeds().json()["sequence"], 102);
    assert_followed(&["east"], 102);
}

#[test]
fn follow_holds_a_diff_back_for_a_late_source_and_then_goes_on_without_it() {
    let site = both(3);
    let daemon = follow(&site, "source_wait = \"1h\"");
    site.publish("east", 101);
    daemon.wait_for(r#"source_waiting{source="east"}"#, 1);
    assert_eq!(daemon.metric("revision"), Some(0.0));
    site.publish("west", 101);
    daemon.wait_for(r#"source_sequence{source="east"}"#, 101);
    assert_eq!(daemon.metric("revision"), Some(1.0));
    daemon.stop();

    site.server.fail_always("west-updates/state.txt", Fault::Stall);
    let daemon = follow(&site, "source_wait = \"100ms\"");
    site.publish("east", 102);
    daemon.wait_for(r#"source_sequence{source="east"}"#, 102);
    daemon.stop().says("without the source west");

    site.server.heal();
    site.server.fail_always("west-updates/state.txt", Fault::Status(503));
    let daemon = follow(&site, "source_wait = \"100ms\"");
    site.publish("east", 103);
    daemon.wait_for(r#"source_sequence{source="east"}"#, 103);
    daemon.wait_for_alert("failing", true);
    let health: Value = serde_json::from_str(&daemon.get("/healthz").body).unwrap();
    assert!(health["alerts"].as_array().unwrap().iter().any(|alert| alert["source"] == "west"), "{health}");
    assert!(daemon.get("/").body.contains("<td>west</td><td>Failed</td><td>101</td>"));
    [102, 103].into_iter().for_each(|sequence| site.publish("west", sequence));
    site.server.heal();
    daemon.wait_for(r#"source_sequence{source="west"}"#, 103);
    daemon.wait_for_alert("failing", false);
    daemon.stop();
    site.assert_store(STORE, &REGIONS, 103);
}
