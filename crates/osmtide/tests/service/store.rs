//! A store's feed, as a command is told of it.

use std::collections::BTreeSet;
use std::fs;

use osmtide_testkit::model::Snapshot;
use osmtide_testkit::{Daemon, Quirks, Scene, World, assert_same_lines, osmium_opl};

use crate::{STORE, configured, import, lines_of};

/// Notes each run and keeps its list, and then fails if there is a file named `broken`.
pub const RECORD: &str = r#"
exec = '''
[ -n "$OSMTIDE_REBUILD" ] || cp "$OSMTIDE_CHANGES" "list-$OSMTIDE_SINCE-$OSMTIDE_REVISION"
echo "${OSMTIDE_SINCE-rebuild} $OSMTIDE_REVISION $OSMTIDE_SEQUENCE" >> runs
test ! -e broken
'''
"#;

/// Checks that a list has exactly the objects that differ between two snapshots, besides indirect ones.
#[track_caller]
pub fn assert_list(list: &[String], old: &Snapshot, new: &Snapshot) {
    let ids: BTreeSet<_> = old.0.keys().chain(new.0.keys()).collect();
    let expected = ids.into_iter().filter_map(|id| {
        let action = match (old.0.get(id), new.0.get(id)) {
            (None, _) => "create",
            (_, None) => "delete",
            (old, new) => (old != new).then_some("modify")?,
        };
        Some(format!("{} {} {action}", id.kind.name(), id.id))
    });
    let changes = list.iter().map(|line| serde_json::from_str::<serde_json::Value>(line).unwrap());
    let direct = changes.filter(|change| change["action"] != "indirect");
    let told =
        direct.map(|it| format!("{} {} {}", it["type"].as_str().unwrap(), it["id"], it["action"].as_str().unwrap()));
    assert_eq!(Vec::from_iter(told), Vec::from_iter(expected));
}

fn distinct_runs(scene: &Scene) -> Vec<String> {
    let mut runs = lines_of(scene, "runs");
    runs.dedup();
    runs
}

#[test]
fn the_command_gets_each_commit_with_its_list() {
    let mut scene = Scene::of(World::new(3, 300, Quirks { awkward_text: true, ..Quirks::default() }), 3);
    import(&scene, "");
    let daemon = Daemon::start(configured(&scene, STORE, RECORD));
    daemon.until("the first run", || lines_of(&scene, "runs") == ["0 3 103"]);
    scene.publish(20);
    daemon.until("the second run", || lines_of(&scene, "runs") == ["0 3 103", "3 4 104"]);
    daemon.wait_for(r#"follower_revisions_behind{follower="exec"}"#, 0);
    let lists = ["list-0-3", "list-3-4"].map(|name| lines_of(&scene, name));
    assert_list(&lists[0], scene.snapshot(100), scene.snapshot(103));
    assert_list(&lists[1], scene.snapshot(103), scene.snapshot(104));
    daemon.wait_for(r#"exec_changes_total{follower="exec"}"#, lists.concat().len() as u32);
    assert!(daemon.get("/").body.contains("exec: objects reported"));
    daemon.stop();
    assert!(fs::metadata(scene.path("town.tide-wal")).ok().is_none_or(|log| log.len() == 0), "one file holds all");
}

#[test]
fn a_list_that_failed_is_repeated_exactly_and_the_feed_is_kept_for_it_past_the_retention() {
    let mut scene = Scene::new(1);
    import(&scene, "--retain 0");
    scene.write("broken", "");
    let daemon = Daemon::start(configured(&scene, STORE, RECORD));
    daemon.wait_for_alert("follower_failing", true);
    for sequence in 102..=104 {
        scene.publish(20);
        daemon.wait_for("sequence", sequence);
    }
    daemon.stop();

    fs::remove_file(scene.path("broken")).unwrap();
    scene.publish(20);
    configured(&scene, STORE, RECORD).arg("--once").succeeds();
    assert_eq!(distinct_runs(&scene), ["0 1 101", "1 5 105"]);
    assert_list(&lines_of(&scene, "list-1-5"), scene.snapshot(101), scene.snapshot(105));
}

#[test]
fn past_the_limit_the_feed_is_dropped_and_the_command_is_told_to_rebuild() {
    let mut scene = Scene::new(0);
    import(&scene, "--retain 0");
    scene.write("broken", "");
    let daemon = Daemon::start(configured(&scene, STORE, &format!("follower_limit = '0'{RECORD}")));
    scene.publish(20);
    daemon.wait_for_alert("follower_behind", true);
    daemon.wait_for_alert("follower_failing", true);
    fs::remove_file(scene.path("broken")).unwrap();
    daemon.wait_for(r#"follower_revisions_behind{follower="exec"}"#, 0);
    daemon.stop().says("its cursor is older than the feed");
    assert_eq!(distinct_runs(&scene), ["rebuild 1 101"]);
}

#[test]
fn revisions_that_an_update_made_meanwhile_are_reported_in_lists_of_bounded_length() {
    let mut scene = Scene::new(0);
    import(&scene, "");
    configured(&scene, STORE, RECORD).arg("--once").succeeds();
    (0..130).for_each(|_| drop(scene.publish(1)));
    scene.osmtide("update").arg(STORE).succeeds();
    configured(&scene, STORE, RECORD).arg("--once").succeeds();
    assert_eq!(lines_of(&scene, "runs"), ["0 120 220", "120 130 230"]);
}

#[test]
fn osmium_can_apply_a_list_in_osm_change_form_and_a_fallen_version_asks_for_a_rebuild() {
    let mut scene = Scene::new(3);
    import(&scene, "");
    let follower = r#"
[[follower]]
kind = "exec"
changes = "osc"
command = '[ "$OSMTIDE_REBUILD" ] && touch rebuild || osmium apply-changes town.osm.pbf "$OSMTIDE_CHANGES" -o new.osm.pbf'
"#;
    configured(&scene, STORE, follower).arg("--once").succeeds();
    assert_same_lines(&osmium_opl(scene.path("new.osm.pbf")), &scene.snapshot(103).opl());

    let mut object = scene.snapshot(103).objects().find(|object| object.meta.version > 1).unwrap().clone();
    object.meta.visible = false;
    object.meta.version += 1;
    scene.publish_records(&[object.clone()]);
    object.meta.visible = true;
    object.meta.version = 1;
    scene.publish_records(&[object]);
    configured(&scene, STORE, follower).arg("--once").succeeds().says("told to rebuild");
    assert!(scene.path("rebuild").exists());
}

#[test]
fn a_repair_ends_a_halt_while_the_service_runs_and_the_command_hears_only_what_differed() {
    let mut scene = Scene::new(8);
    import(&scene, "");
    scene.stream.expire(100..=104);
    let daemon = Daemon::start(configured(&scene, STORE, RECORD));
    daemon.wait_for_alert("halted", true);
    scene.write_replica(108);
    scene.osmtide("repair").arg(STORE).arg("--from").arg(Scene::REPLICA).succeeds();
    daemon.wait_for("healthy", true);
    daemon.until("the repair's run", || lines_of(&scene, "runs") == ["0 1 108"]);
    assert_list(&lines_of(&scene, "list-0-1"), scene.snapshot(100), scene.snapshot(108));
    scene.publish(5);
    daemon.wait_for("sequence", 109);
}

#[test]
fn after_a_store_is_imported_again_the_command_is_told_to_rebuild() {
    let scene = Scene::new(2);
    for _ in 0..2 {
        import(&scene, "-O");
        configured(&scene, STORE, RECORD).arg("--once").succeeds();
    }
    assert_eq!(lines_of(&scene, "runs"), ["0 2 102", "rebuild 2 102"]);
}

#[test]
fn a_replica_that_is_replaced_under_the_service_is_caught_up_and_one_that_is_removed_raises_the_alert() {
    for (replica, spare) in [(STORE, "spare.tide"), (crate::REPLICA, "spare.osm.pbf")] {
        let scene = Scene::new(3);
        import(&scene, "");
        fs::copy(scene.path(replica), scene.path(spare)).unwrap();
        let daemon = Daemon::start(configured(&scene, replica, ""));
        daemon.wait_for("diffs_total", 3);
        let polls = scene.server.requests().len();
        daemon.until("the end of that round", || scene.server.requests().len() > polls + 20);
        fs::rename(scene.path(spare), scene.path(replica)).unwrap();
        daemon.wait_for("diffs_total", 6);
        assert_eq!(scene.osmtide("verify --json").arg(replica).succeeds().json()["sequence"], 103);
        fs::remove_file(scene.path(replica)).unwrap();
        daemon.wait_for_alert("failing", true);
    }
}

#[test]
fn a_killed_service_leaves_no_log_to_spoil_a_restored_backup() {
    let scene = Scene::new(4);
    import(&scene, "");
    let backup = scene.read(STORE);
    scene.osmtide("update --until 102").arg(STORE).succeeds();
    let daemon = Daemon::start(configured(&scene, STORE, ""));
    daemon.wait_for("sequence", 104);
    drop(daemon);
    assert_eq!(scene.read("town.tide-wal"), [] as [u8; 0]);
    scene.write(STORE, backup);
    assert_eq!(scene.osmtide("verify --json").arg(STORE).succeeds().json()["sequence"], 100);
}
