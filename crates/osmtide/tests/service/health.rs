//! What the health check and the page say on a bad day, before any alert, and that their hints work.

use std::fs;

use osmtide_testkit::stream::{ROOT_STATE, diff_path};
use osmtide_testkit::{Daemon, Fault, Program, Scene, write_with_osmium};

use crate::{REPLICA, STORE, configured, follow, health, import};

/// A service with the default waits for an alert.
fn patient(scene: &Scene, replica: &str, lines: &str) -> Daemon {
    scene.write("osmtide.toml", format!("replica = '{replica}'\nlisten = 0\ninterval = '20ms'\n{lines}"));
    Daemon::start(scene.osmtide("follow --config osmtide.toml"))
}

fn wait_for_state(daemon: &Daemon, state: &str) {
    daemon.until(state, || health(daemon)["state"] == state);
}

fn hint(daemon: &Daemon) -> String {
    let mut hint = None;
    daemon.until("a hint", || {
        hint = health(daemon)["problems"][0]["hint"].as_str().map(str::to_owned);
        hint.is_some()
    });
    hint.unwrap()
}

/// The command of a hint, as a shell would run it, with the scene's PBF as the snapshot.
fn command_of(scene: &Scene, hint: &str) -> Program {
    let words = hint.split('`').find_map(|part| part.strip_prefix("osmtide ")).unwrap();
    scene.osmtide(&words.replace("SNAPSHOT", REPLICA))
}

#[test]
fn a_server_that_never_answers_degrades_it_at_the_first_timeout() {
    let scene = Scene::new(0);
    let daemon = patient(&scene, REPLICA, "timeout = '300ms'\nretries = 1000\nretry_wait = '1ms'");
    daemon.until("the survey", || daemon.metric("expires_in_seconds").is_some());
    wait_for_state(&daemon, "healthy");
    scene.server.fail_always(ROOT_STATE, Fault::Stall);
    wait_for_state(&daemon, "degraded");
    let said = health(&daemon);
    assert!(
        said["healthy"] == true && said["alerts"].as_array().unwrap().is_empty() && said["last_answer"].is_string()
    );
    assert_eq!(daemon.get("/healthz").status, 200);
    let page = daemon.get("/").body;
    assert!(page.contains(r#"class="warning"><h2>Degraded"#) && page.matches("stalled for").count() == 1, "{page}");
    scene.server.heal();
    wait_for_state(&daemon, "healthy");
}

#[test]
fn failing_fires_after_the_longest_back_off_even_within_one_requests_retries() {
    let scene = Scene::new(0);
    scene.server.fail_always(ROOT_STATE, Fault::Stall);
    let daemon = patient(&scene, REPLICA, "timeout = '50ms'\nretries = 1000\nmax_back_off = '300ms'");
    daemon.wait_for_alert("failing", true);
    assert_eq!(health(&daemon)["state"], "unhealthy");
    assert_eq!(daemon.get("/").body.matches("stalled for").count(), 1);
    assert!(!daemon.process.stderr().contains("update failed"));
}

#[test]
fn a_missing_diff_names_the_remedies_and_the_lock_and_each_remedy_works() {
    for remedy in ["mirror", "repair"] {
        let scene = Scene::new(4);
        import(&scene, "");
        scene.server.fail_always(&diff_path(102), Fault::Status(404));
        let daemon = patient(&scene, STORE, "retries = 0");
        let hint = hint(&daemon);
        assert!(hint.contains("with the key `server`") && hint.contains("holds the replica's lock"), "{hint}");
        assert_eq!(health(&daemon)["state"], "degraded");
        daemon.until("the countdown", || daemon.get("/").body.contains("Next diff"));
        assert!(!daemon.get("/").body.contains('`'));
        scene.write_replica(103);
        command_of(&scene, &hint).exits(3);
        daemon.stop();
        if remedy == "repair" {
            command_of(&scene, &hint).succeeds();
        }
        patient(&scene, STORE, if remedy == "mirror" { "server = 'stream'" } else { "" }).wait_for("sequence", 104);
    }
}

#[test]
fn once_it_is_failing_on_a_missing_diff_it_says_nothing_of_the_lock() {
    let scene = Scene::new(2);
    scene.server.fail_always(&diff_path(102), Fault::Status(404));
    let daemon = follow(&scene, "");
    daemon.wait_for_alert("failing", true);
    daemon.until("the release", || !hint(&daemon).contains("lock"));
}

#[test]
fn the_hint_for_expired_diffs_fits_a_store_and_the_way_of_starting_and_ends_the_halt() {
    let scene = Scene::new(8);
    import(&scene, "");
    let store = "my town.tide";
    fs::rename(scene.path(STORE), scene.path(store)).unwrap();
    scene.stream.expire(100..=104);
    let by_hand = scene.osmtide("update").arg(store).exits(4).says("with --catch-up").stderr;
    let by_flags = hint(&Daemon::start(scene.osmtide("follow --listen 0").arg(store)));
    assert!(by_flags.contains("with --catch-up and restart"), "{by_flags}");
    let daemon = Daemon::start(configured(&scene, store, ""));
    let by_config = hint(&daemon);
    assert!(by_config.contains("the key `catch_up`") && !by_config.contains("--catch-up"), "{by_config}");
    assert!([&by_hand, &by_flags, &by_config].iter().all(|hint| !hint.contains("place")));
    let page = daemon.get("/").body;
    assert!(page.contains("<dd>Expired</dd>") && page.matches("have expired").count() == 1, "{page}");

    scene.write_replica(108);
    command_of(&scene, &by_hand).arg("--dry-run").succeeds();
    let repaired = command_of(&scene, &by_config).arg("--json").succeeds().json();
    wait_for_state(&daemon, "healthy");
    let modified: u64 = repaired["modified"].as_object().unwrap().values().filter_map(|count| count.as_u64()).sum();
    let page = daemon.get("/").body;
    assert!(page.contains(&format!(" {modified} modified")) && !page.contains("Next diff"), "{page}");
}

#[test]
fn the_hint_for_a_history_is_to_replace_it_since_it_cannot_be_repaired() {
    let scene = Scene::new(8);
    let write = |sequence| {
        write_with_osmium(scene.path("new.osh.pbf"), &scene.snapshot(sequence).opl(), &scene.header_options(sequence));
        fs::rename(scene.path("new.osh.pbf"), scene.path("town.osh.pbf")).unwrap();
    };
    write(100);
    scene.stream.expire(100..=104);
    let daemon = Daemon::start(configured(&scene, "town.osh.pbf", "accept_gaps = true"));
    let hint = hint(&daemon);
    assert!(hint.contains("fresh history file, and move it to") && !hint.contains("repair"), "{hint}");
    write(106);
    daemon.wait_for("sequence", 108);
}

#[test]
fn the_hints_for_a_changed_file_and_a_refused_login_work() {
    let mut scene = Scene::new(1);
    scene.update("").succeeds();
    scene.write_replica(101);
    let jar = |value| format!("127.0.0.1\tFALSE\t/\tFALSE\t0\tlogin\t{value}\n");
    scene.write("jar", jar("old"));
    let daemon = follow(&scene, "cookie = 'jar'");
    command_of(&scene, &hint(&daemon)).succeeds();
    wait_for_state(&daemon, "healthy");

    scene.server.fail_always("", Fault::NeedsCookie("login=new".into()));
    assert!(hint(&daemon).starts_with("renew the cookie jar /"));
    scene.publish(5);
    scene.write("jar", jar("new"));
    daemon.wait_for("sequence", 102);
}

#[test]
fn the_hints_for_a_stream_that_does_not_fit_and_for_a_version_jump_work() {
    let mut scene = Scene::new(3);
    let header = scene.header_options(101).replace("number=101", "number=102");
    scene.write_replica_with(101, &header);
    let daemon = follow(&scene, "strict = true");
    let misfit = hint(&daemon);
    assert!(misfit.starts_with("name the right stream with the key `server`"), "{misfit}");
    command_of(&scene, &misfit).succeeds();
    wait_for_state(&daemon, "healthy");
    scene.assert_at(103);

    let mut object = scene.snapshot(103).objects().next().unwrap().clone();
    object.meta.version += 3;
    scene.publish_records(&[object]);
    let jump = hint(&daemon);
    assert!(jump.contains("without `strict`") && jump.ends_with("change the config and restart the service"), "{jump}");
    daemon.stop();
    follow(&scene, "").wait_for("sequence", 104);
}

#[test]
fn a_command_that_fails_shows_the_end_of_its_error_output_and_has_never_succeeded() {
    let mut scene = Scene::new(0);
    let command = "[ -e mended ] && exit; seq 9 >&2; cat reason >&2; exit 1";
    scene.write("reason", "<b>no postgres://me:hunter2@db/gis `a` Authorization: Bearer hunter2");
    let keys = format!("exec = '{command}'");
    let daemon = patient(&scene, REPLICA, &keys);
    daemon.wait_for(r#"follower_runs_total{follower="exec"}"#, 1);
    scene.publish(5);
    wait_for_state(&daemon, "degraded");
    let problem = &health(&daemon)["problems"][0];
    assert_eq!(
        problem["reason"],
        "the command ended with exit status: 1, and said:\n6\n7\n8\n9\n<b>no postgres://db/gis `a` Authorization: ***"
    );
    assert!(problem["next_attempt"].is_string() && problem["alert"].is_null());
    let page = daemon.get("/").body;
    assert!(page.matches("&#60;b&#62;no postgres").count() == 1 && page.contains("<td>never</td>"), "{page}");
    assert!(page.contains("gis `a` ") && !page.contains("hunter2"), "{page}");

    scene.write("mended", "");
    daemon.process.signal("HUP");
    wait_for_state(&daemon, "healthy");
    daemon.stop().says("1\n2\n3\n");
    assert!(!patient(&scene, REPLICA, &keys).get("/").body.contains("<td>never</td>"));
}

#[test]
fn old_data_shows_its_date_and_that_the_stream_is_quiet_and_no_countdown() {
    let scene = Scene::new(2);
    let daemon = follow(&scene, "");
    daemon.wait_for("sequence", 102);
    daemon.until("the survey", || daemon.metric("expires_in_seconds").is_some());
    let page = daemon.get("/").body;
    assert!(page.contains("<h2>Healthy, but the stream is quiet") && !page.contains("Next diff"), "{page}");
    assert!(page.contains(&format!("The data is as of {}", scene.time(102))));
    scene.stream.publish(103, std::time::SystemTime::now().into(), &[]);
    daemon.until("a plain verdict", || daemon.get("/").body.contains("<h2>Healthy</h2>"));
}

#[test]
fn sizes_and_version_jumps_are_shown_and_a_full_disk_is_a_warning() {
    let mut scene = Scene::new(1);
    import(&scene, "");
    let mut object = scene.snapshot(101).objects().next().unwrap().clone();
    object.meta.version += 3;
    scene.publish_records(&[object]);
    let daemon = Daemon::start(configured(&scene, STORE, "disk_warning = 1e12"));
    daemon.wait_for("sequence", 102);
    daemon.wait_for_alert("disk", true);
    assert_eq!(health(&daemon)["state"], "degraded");
    let size = || fs::metadata(scene.path(STORE)).unwrap().len() as f64;
    daemon
        .until("the sizes", || daemon.metric("store_bytes") == Some(size()) && daemon.metric("feed_bytes") > Some(0.0));
    assert!(daemon.metric("feed_bytes") < Some(size()) && daemon.metric("disk_free_bytes") > Some(0.0));
    let page = daemon.get("/").body;
    for expected in ["; 1 version jump", "since the start</dt><dd>1<", "<dt>Store<", "<dt>Feed<", "<dt>Free disk<"] {
        assert!(page.contains(expected), "no {expected} in {page}");
    }
}
