//! From a region's name to a live copy: `regions` and `init`.

use std::fs;

use osmtide_testkit::{Daemon, Fault, Program, Publisher, Scene, repository};

use crate::verified;

const EAST: &str = "east-latest.osm.pbf";

#[test]
fn two_commands_lead_from_names_to_a_current_store_and_a_second_init_does_nothing() {
    let site = Publisher::new(2);
    let outcome = site.with_index("init map EA").arg("the West").succeeds();
    assert_eq!(outcome.stderr, "");
    for words in ["downloading http://", "of disk", "osmtide follow --config map/osmtide.toml"] {
        assert!(outcome.stdout.contains(words), "{}", outcome.stdout);
    }
    let files = fs::read_dir(site.scene.path("map")).unwrap().map(|entry| entry.unwrap().file_name());
    assert!(files.into_iter().all(|name| !name.to_string_lossy().contains("download")));

    site.server.forget();
    assert_eq!(site.with_index("init map EA --json").arg("the West").succeeds().json()["imported"], false);
    assert_eq!(site.server.hits(".pbf"), 0);

    for (region, sequence) in [("east", 101), ("west", 101), ("east", 102), ("west", 102)] {
        site.publish(region, sequence);
    }
    site.scene.osmtide("follow --config map/osmtide.toml --once").succeeds();
    site.assert_store("map/east-west.tide", &["east", "west"], 102);
}

#[test]
fn a_bad_option_a_failed_download_or_a_small_disk_leaves_no_store() {
    let site = Publisher::new(0);
    site.with_index("init map east --listen nowhere").exits(2).says("listen");
    assert_eq!(site.server.hits(".pbf"), 0);

    site.server.fail_always(EAST, Fault::RangesThenCut);
    site.with_index("init map east --retries 0").exits(3).says("broke off");

    fs::create_dir(site.scene.path("small")).unwrap();
    let script = r#"mount -t tmpfs -o size=8k none small && exec "$@""#;
    let program = Program::new("unshare").args("--map-root-user --mount sh -c").arg(script).arg("sh");
    let init = program.arg(Program::osmtide_path()).args("init small/map").arg(site.url("west-latest.osm.pbf"));
    init.within(site.scene.path("")).exits(2).says("MB of free disk");
    assert!(!site.scene.path("map/east.tide").exists() && !site.scene.path("map/osmtide.toml").exists());
}

#[test]
fn the_config_of_the_planet_has_days_and_hours_to_catch_up() {
    let site = Publisher::new(0);
    fs::create_dir(site.scene.path("site/pbf")).unwrap();
    site.scene.write("site/pbf/planet-latest.osm.pbf", site.scene.read(Scene::REPLICA));
    site.scene.osmtide("init map Planet --planet-server").arg(site.url("")).succeeds().says("no published MD5");
    let source = site.scene.osmtide("source list map/planet.tide --json").succeeds().json();
    assert!(source["server"].as_str().unwrap().starts_with(&site.url("replication/minute")));
    let config = String::from_utf8(site.scene.read("map/osmtide.toml")).unwrap();
    let coarser = format!("catch_up = [{:?}, {:?}]", site.url("replication/day"), site.url("replication/hour"));
    assert!(config.contains(&coarser) && config.contains("auto_repair = true"), "{config}");
}

#[test]
fn import_and_repair_take_urls() {
    let site = Publisher::new(1);
    site.scene.osmtide("import").arg(site.url(EAST)).arg("a.tide").succeeds();
    site.renew_snapshot("east", 101);
    site.scene.osmtide("repair a.tide --from").arg(site.url(EAST)).succeeds();
    assert_eq!(verified(&site.scene, "a.tide")["sequence"], 101);
}

/// What the container of `deploy/` does, without a container.
#[test]
fn the_containers_config_makes_its_store_from_variables_and_passes_its_health_check() {
    let site = Publisher::new(0);
    let config = fs::read_to_string(repository().join("deploy/container/osmtide.toml")).unwrap();
    site.scene.write("osmtide.toml", config.split("[[follower]]").next().unwrap());
    let follow = || site.scene.osmtide("follow --config osmtide.toml --listen 0").env("DATA", site.scene.path("data"));
    follow().exits(2).says("REGION is not set");
    let daemon = Daemon::start(follow().env("REGION", "west").env("INDEX", site.url("index.json")));
    site.scene.osmtide("health").arg(&daemon.address).succeeds();
    let address = daemon.address.clone();
    daemon.stop();
    site.scene.osmtide("health").arg(address).exits(1);
    site.assert_store("data/osm.tide", &["west"], 100);
}

#[test]
fn regions_lists_what_matches_and_init_refuses_what_does_not() {
    let site = Publisher::new(0);
    let found = site.with_index("regions the --json").succeeds().json_lines();
    assert_eq!(Vec::from_iter(found.iter().map(|region| &region["id"])), ["east", "west"]);
    site.with_index("regions atlantis").exits(1);
    site.with_index("init map atlantis").exits(2).says("no region");
}
