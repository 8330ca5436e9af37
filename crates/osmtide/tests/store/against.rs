//! What `verify --against` prints.

use osmtide_testkit::{Scene, write_with_osmium};
use serde_json::json;

use crate::{STORE, imported};

#[test]
fn each_kind_of_difference_is_printed_and_exits_1() {
    let scene = Scene::new(0);
    let opl = "n1 v1 x1 y1\nn3 v1 x1 y1\nn4 v1 x1 y1\nn5 v3 x1 y1\nw5 v1 Nn1\n";
    write_with_osmium(scene.path(Scene::REPLICA), opl, "");
    let scene = imported(scene);
    scene.write("snapshot.opl", "n1 v2 x1 y1\nn2 v1 x1 y1\nn3 v1 x2 y1\nn5 v2 x1 y1\nw5 v1 Nn1\n");
    for replica in [STORE, Scene::REPLICA] {
        let lines = scene.osmtide("verify --json --against snapshot.opl").arg(replica).exits(1).json_lines();
        let kinds: Vec<_> = lines.iter().map(|line| line["difference"].as_str().unwrap()).collect();
        assert_eq!(kinds, ["stale", "missing", "different", "extra", "newer"]);
        let missing =
            json!({"type": "node", "id": 2, "difference": "missing", "replica_version": null, "snapshot_version": 1});
        assert_eq!(lines[1], missing);
        let text = scene.osmtide("verify --against snapshot.opl").arg(replica).exits(1).stdout;
        assert!(text.starts_with("stale     n1: version 1 in the replica, version 2 in the snapshot\n"), "{text}");
        assert!(text.ends_with("1 stale, 1 missing, 1 different, 1 extra, 1 newer.\n"), "{text}");
    }
}

#[test]
fn no_difference_exits_0_and_a_bad_snapshot_2() {
    let scene = imported(Scene::new(0));
    scene.osmtide("verify town.tide --against town.osm.pbf").succeeds();
    scene.osmtide("verify town.tide --against absent.osm").exits(2).says("absent");
}
