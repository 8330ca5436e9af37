//! Followers among each other and in the feed: `after`, holds, and one that cannot start.

use std::fs;

use osmtide_testkit::{Daemon, Scene};

use crate::{REPLICA, STORE, configured, health, import, lines_of};

const DATABASE: &str = "[[follower]]\nkind = 'exec'\nname = 'db'\ncommand = 'test ! -e broken'\n";
const TILES: &str = "[[follower]]\nkind = 'tiles'\noutput = 'tiles'\n";

fn tile_lists(scene: &Scene) -> usize {
    let files = fs::read_dir(scene.path("tiles")).unwrap().flatten();
    files.filter(|file| file.path().extension().is_some_and(|ending| ending == "tiles")).count()
}

fn is_retained(scene: &Scene, revision: u32) -> bool {
    scene.osmtide(&format!("changes {STORE} --since rev:{revision}")).run().code == Some(0)
}

#[test]
fn a_tile_list_does_not_appear_before_the_follower_that_it_is_after_has_finished() {
    let mut scene = Scene::new(0);
    import(&scene, "");
    let daemon = Daemon::start(configured(&scene, STORE, &format!("{TILES}after = 'db'\n{DATABASE}")));
    scene.publish(20);
    daemon.until("the first list", || tile_lists(&scene) == 1);
    scene.write("broken", "");
    scene.publish(20);
    daemon.wait_for_alert("follower_failing", true);
    daemon.until("the wait", || daemon.get("/").body.contains("Waiting for db"));
    assert_eq!(daemon.metric(r#"follower_revisions_behind{follower="tiles"}"#), Some(1.0));
    assert_eq!(tile_lists(&scene), 1);
    fs::remove_file(scene.path("broken")).unwrap();
    daemon.until("the second list", || tile_lists(&scene) == 2);
}

#[test]
fn once_keeps_the_order_on_a_store_and_on_a_pbf() {
    for replica in [STORE, REPLICA] {
        let scene = Scene::new(2);
        import(&scene, "");
        let second = "[[follower]]\nkind = 'exec'\nafter = 'db'\ncommand = 'echo $OSMTIDE_SEQUENCE >> second'\n";
        let once = || configured(&scene, replica, &format!("{second}{DATABASE}")).arg("--once");
        scene.write("broken", "");
        once().exits(2).says("follower db");
        assert!(lines_of(&scene, "second").is_empty());
        fs::remove_file(scene.path("broken")).unwrap();
        once().succeeds();
        assert_eq!(lines_of(&scene, "second"), ["102"]);
    }
}

#[test]
fn a_cycle_and_an_unknown_name_are_refused() {
    let scene = Scene::new(0);
    import(&scene, "");
    for (keys, words) in [
        (format!("{TILES}after = 'tiles'"), "cycle: tiles after tiles"),
        (format!("{TILES}after = 'db'\n{DATABASE}after = 'tiles'"), "cycle: tiles after db after tiles"),
        (format!("exec = 'true'\n{TILES}after = 'bd'\n{DATABASE}"), "line 10: `after`: there is no follower named"),
    ] {
        configured(&scene, STORE, &keys).exits(2).says(words);
    }
}

#[test]
fn once_respects_retain_and_an_update_by_hand_respects_the_hold_up_to_the_limit() {
    let mut scene = Scene::new(0);
    import(&scene, "--retain 0");
    for _ in 0..3 {
        scene.publish(5);
        configured(&scene, STORE, &format!("{TILES}{DATABASE}")).arg("--once").succeeds();
    }
    assert!(!is_retained(&scene, 1));
    for (options, is_held) in [("", true), ("--follower-limit 0", false)] {
        scene.publish(5);
        scene.osmtide("update").arg(STORE).args(options).succeeds();
        assert_eq!(is_retained(&scene, 3), is_held);
    }
}

#[test]
fn a_follower_that_has_a_cursor_and_no_hold_keeps_its_feed_even_while_it_cannot_run() {
    let mut scene = Scene::new(1);
    import(&scene, "--retain 0");
    configured(&scene, STORE, TILES).arg("--once").succeeds();
    fs::remove_dir_all(scene.path("town.tide.holds")).unwrap();
    let state = scene.read("tiles/.state.json");
    scene.write("tiles/.state.json", "");
    for _ in 0..2 {
        scene.publish(20);
        configured(&scene, STORE, TILES).arg("--once").exits(2);
    }
    scene.write("tiles/.state.json", state);
    configured(&scene, STORE, TILES).arg("--once").succeeds();
    assert_eq!(tile_lists(&scene), 2);
}

#[test]
fn a_follower_that_cannot_make_its_folder_stops_nothing_and_later_misses_nothing() {
    let scene = Scene::new(2);
    import(&scene, "--retain 0");
    scene.write("tiles", "a file in the folder's place");
    let daemon = Daemon::start(configured(&scene, STORE, &format!("{TILES}{DATABASE}")));
    daemon.wait_for("sequence", 102);
    daemon.wait_for(r#"follower_revisions_behind{follower="db"}"#, 0);
    daemon.until("the failure", || health(&daemon)["problems"][0]["follower"] == "tiles");
    fs::remove_file(scene.path("tiles")).unwrap();
    daemon.wait_for(r#"follower_revisions_behind{follower="tiles"}"#, 0);
    assert_eq!(tile_lists(&scene), 1);
}
