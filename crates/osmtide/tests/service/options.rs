//! Flags and keys, which come from one definition.

use std::fs;

use osmtide_testkit::{Daemon, Scene};

use crate::{REPLICA, STORE, configured, follow, import, lines_of};

#[test]
fn every_flag_of_update_and_of_a_followers_command_is_a_key() {
    let scene = Scene::new(0);
    import(&scene, "");
    let kind = |kind: &str| format!("[[follower]]\nkind = '{kind}'\noutput = 'out'");
    for (command, table, one_time) in [
        ("update", String::new(), ""),
        ("follow", String::new(), "config once"),
        ("postgis sync", "[[follower]]\nkind = 'postgis'".to_owned(), "rebuild"),
        ("publish", kind("publish"), "restart"),
        ("routing build", kind("routing"), "until rebuild accept"),
    ] {
        let refusal = configured(&scene, STORE, &format!("{table}\nzzz = 1")).exits(2).stderr;
        let keys = Vec::from_iter(refusal.split_once("the keys here are ").unwrap().1.trim().split(", "));
        let help = scene.osmtide(command).arg("-h").succeeds().stdout;
        let lines = help.split("Common options").next().unwrap().lines();
        let flags = lines.filter_map(|line| line.get(6..)?.strip_prefix("--")?.split(' ').next());
        let flags = Vec::from_iter(flags.filter(|flag| *flag != "help" && !one_time.split(' ').any(|it| it == *flag)));
        assert!(flags.len() > 5, "{help}");
        for flag in flags {
            assert!(keys.contains(&&*flag.replace('-', "_")), "{command} --{flag} is not among {keys:?}");
        }
    }
}

#[test]
fn a_value_is_taken_in_its_toml_type_or_as_it_is_typed_and_reaches_the_stream() {
    let scene = Scene::new(4);
    let keys = format!(
        "user_agent = 'ops at example'\nconnections = '1'\nbatch_memory = 0.5\nstrict = false\naccept_gaps = true\n\
         catch_up = []\nuntil = {}",
        scene.time(102)
    );
    configured(&scene, REPLICA, &keys).arg("--once").succeeds();
    scene.assert_at(102);
    assert!(scene.server.requests().iter().all(|it| it.header("user-agent").unwrap().ends_with("ops at example")));
    for (keys, words) in [
        ("strict = 'yes'", "`strict`: it must be true or false"),
        ("strict = true\naccept_gaps = true", "`accept_gaps`: it contradicts `strict`"),
        ("bbox = '0,0,1,1'\npolygon = 'a.poly'", "contradicts"),
        ("margin = 5", "give `bbox` or `polygon` with it"),
        ("webhook_format = 'irc'", "slack, discord"),
        ("user-agent = 'a'", "did you mean `user_agent`?"),
        ("[[folower]]", "did you mean `follower`?"),
        ("[[follower]]\nknd = 'exec'", "did you mean `kind`?"),
        ("[[follower]]\nkind = 'routing'\noutput = 'g'\nmax_edge_drp = 1", "did you mean `max_edge_drop`?"),
    ] {
        configured(&scene, REPLICA, keys).exits(2).says(words);
    }
}

#[test]
fn a_tilde_is_the_home_folder() {
    let scene = Scene::new(1);
    fs::create_dir(scene.path("etc")).unwrap();
    let follower = "[[follower]]\nkind = 'exec'\ncommand = 'echo a > seen'\nwrites = ['~/etc']";
    scene.write("etc/osmtide.toml", format!("replica = '~/{REPLICA}'\nserver = '~/stream'\n{follower}"));
    let run = |words| scene.osmtide(words).args("--config etc/osmtide.toml").env("HOME", scene.path("")).succeeds();
    run("follow --once");
    scene.assert_at(101);
    run("systemd -o units");
    assert!(lines_of(&scene, "units/osmtide.service").iter().any(|line| line.starts_with("Environment=HOME=/")));
}

#[test]
fn a_service_waits_for_until_and_then_stays_there_in_good_health() {
    let mut scene = Scene::new(1);
    let daemon = follow(&scene, "until = 102");
    daemon.wait_for("sequence", 101);
    scene.publish(5);
    scene.publish(5);
    daemon.wait_for("head_sequence", 103);
    daemon.until("the stop", || daemon.get("/").body.contains("stops it"));
    assert_eq!(crate::health(&daemon)["state"], "healthy");
    assert!(!daemon.stop().stderr.contains("update failed"));
    scene.assert_at(102);
}

#[test]
fn from_in_a_config_counts_at_the_first_start_only() {
    let mut scene = Scene::new(2);
    scene.write_replica_with(101, "");
    let keys = format!("server = '{}'\nfrom = 101", scene.server.url());
    for _ in 0..2 {
        configured(&scene, REPLICA, &keys).arg("--once").succeeds();
        scene.assert_at(scene.head());
        scene.publish(5);
    }
    let ledger = scene.osmtide("ledger --json").arg(REPLICA).succeeds().json_lines();
    let diffs = ledger.iter().filter(|entry| entry["kind"] == "diff").map(|entry| entry["sequence"].as_u64().unwrap());
    assert_eq!(Vec::from_iter(diffs), [102, 103]);
}

#[test]
fn dry_run_size_and_output_mean_what_they_do_for_update() {
    let mut scene = Scene::new(3);
    let base = scene.read(REPLICA);
    let plan = configured(&scene, REPLICA, "dry_run = true").succeeds().stdout;
    assert!(plan.contains("Would apply 101 to 103"), "{plan}");
    configured(&scene, REPLICA, "output = 'copy.osm.pbf'").arg("--once").succeeds();
    scene.publish(5);
    let daemon = Daemon::start(configured(&scene, REPLICA, "output = 'copy.osm.pbf'"));
    daemon.wait_for("sequence", 104);
    daemon.stop();
    scene.assert_file_at("copy.osm.pbf", 104);
    assert_eq!(scene.read(REPLICA), base);
    configured(&scene, REPLICA, "size = 0").arg("--once").exits(1);
    scene.assert_at(101);
}
