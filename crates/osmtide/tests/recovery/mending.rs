//! A service that repairs itself and measures its drift, and a backup that brings it all back.

use std::fs;

use osmtide_testkit::{Daemon, Publisher, REGIONS, Server};

fn add_to_config(site: &Publisher, lines: &str) {
    let config = String::from_utf8(site.scene.read("map/osmtide.toml")).unwrap();
    let quick = "interval = \"20ms\"\nmax_back_off = \"80ms\"\nretries = 0";
    site.scene.write("map/osmtide.toml", format!("{quick}\n{lines}\n{config}"));
}

#[test]
fn expired_diffs_are_mended_by_a_single_run_which_says_so_and_tries_once_a_day() {
    let site = Publisher::new(8);
    site.with_index("init map east").succeeds();
    let hooks = Server::http(site.scene.path("site"));
    add_to_config(&site, &format!("webhook = \"{}/index.json\"", hooks.url().trim_end_matches('/')));
    site.expire("east");
    let once = || site.scene.osmtide("follow --config map/osmtide.toml --once");
    once().succeeds().says("repaired east");
    site.assert_store("map/east.tide", &["east"], 104);
    let ledger = site.scene.osmtide("ledger map/east.tide --json").succeeds().json_lines();
    assert!(ledger.iter().any(|entry| entry["kind"] == "repair" && entry["automatic"] == true));
    assert_eq!(hooks.requests().len(), 1);

    (105..=108).for_each(|sequence| site.publish("east", sequence));
    site.stream("east").expire(103..=106);
    site.server.forget();
    once().exits(4).says("at most once a day");
    assert_eq!(site.server.hits(".pbf"), 0);
}

#[test]
fn a_stream_that_began_anew_is_mended_and_the_guards_of_a_repair_hold() {
    for is_fit in [true, false] {
        let site = Publisher::new(3);
        site.with_index("init map east").succeeds();
        let objects = if is_fit { site.extract("east", 103).opl() } else { "n1 v1 x1 y1\n".to_owned() };
        site.begin_anew("east", &objects, site.time(103));
        let outcome = site.scene.osmtide("follow --config map/osmtide.toml --once").run();
        let _ = if is_fit { outcome.exited(0) } else { outcome.exited(4).says("would delete most of the data") };
        site.assert_store("map/east.tide", &["east"], if is_fit { 103 } else { 100 });
    }
}

#[test]
fn a_service_mends_one_source_beside_the_other_and_measures_their_drift() {
    let site = Publisher::new(4);
    site.with_index("init map east west").succeeds();
    add_to_config(&site, "source_wait = \"0s\"");
    site.expire("west");
    (101..=104).for_each(|sequence| site.publish("east", sequence));
    let follow = || Daemon::start(site.scene.osmtide("follow --config map/osmtide.toml --listen 0"));
    let daemon = follow();
    REGIONS.into_iter().for_each(|name| daemon.wait_for(&format!("source_sequence{{source={name:?}}}"), 104));
    assert_eq!(daemon.metric(r#"repairs_total{source="west"}"#), Some(1.0));
    daemon.stop();
    site.assert_store("map/east-west.tide", &REGIONS, 104);

    // The east's snapshot has an object that its diffs never brought.
    site.renew_snapshot("west", 104);
    let objects = site.extract("east", 104).opl() + "r999999 v1\n";
    site.replace_snapshot("east", &objects, site.time(104), "");
    let config = String::from_utf8(site.scene.read("map/osmtide.toml")).unwrap();
    site.scene.write("map/osmtide.toml", format!("drift_check = \"1s\"\n{config}"));
    let daemon = follow();
    daemon.wait_for(r#"drift_objects{source="east"}"#, 1);
    daemon.wait_for(r#"drift_objects{source="west"}"#, 0);
    daemon.stop().says("1 missing");
}

/// The list of what to save is that of `docs/reference/running-for-years.md`.
#[test]
fn a_backup_made_beside_the_service_restores_all_that_it_needs() {
    let site = Publisher::new(3);
    let osmtide = |words: &str| site.scene.osmtide(words);
    site.with_index("init map east").succeeds();
    add_to_config(&site, "");
    let config = String::from_utf8(site.scene.read("map/osmtide.toml")).unwrap();
    site.scene.write("map/osmtide.toml", config + "[[follower]]\nkind = \"publish\"\noutput = \"out\"\n");
    let daemon = Daemon::start(osmtide("follow --config map/osmtide.toml --listen 0"));
    site.publish("east", 101);
    daemon.wait_for("sequence", 101);
    daemon.wait_for(r#"follower_revisions_behind{follower="publish"}"#, 0);
    fs::create_dir(site.scene.path("saved")).unwrap();
    let copy = osmtide_testkit::Program::new("cp").args("-a map/osmtide.toml map/out map/east.tide.follow saved/");
    copy.within(site.scene.path("")).succeeds();
    site.publish("east", 102);
    osmtide("backup map/east.tide -o saved/east.tide").succeeds();
    osmtide("backup map/east.tide -o saved/east.tide").exits(2).says("exists");
    osmtide("compact map/east.tide").exits(3).says("lock");
    daemon.stop();

    fs::remove_dir_all(site.scene.path("map")).unwrap();
    site.publish("east", 103);
    site.server.forget();
    let outcome = osmtide("follow --config saved/osmtide.toml --once").succeeds();
    assert!(!outcome.stderr.contains("whole extract") && site.server.hits(".pbf") == 0, "{}", outcome.stderr);
    site.assert_store("saved/east.tide", &["east"], 103);
    osmtide("verify saved/east.tide --against saved/out/latest.osm.pbf").succeeds();
}
