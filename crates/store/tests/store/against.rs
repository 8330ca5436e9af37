//! Comparing a store or a PBF with a snapshot.

use osmtide_model::{ErrorKind, ObjectId};
use osmtide_store::Discrepancy::{Different, Extra, Missing, Newer, Stale};
use osmtide_testkit::{Scene, write_with_osmium};

use crate::replicas::disagreements;
use crate::scenes::{STORE, imported};

fn replicas(opl: &str) -> Scene {
    let scene = Scene::new(0);
    write_with_osmium(scene.path(Scene::REPLICA), opl, "");
    imported(scene)
}

#[test]
fn each_kind_of_difference_is_listed() {
    let scene = replicas("n1 v1 x1 y1\nn3 v1 x1 y1\nn4 v1 x1 y1\nn5 v3 x1 y1\nw5 v1 Nn1\n");
    scene.write("snapshot.opl", "n1 v2 x1 y1\nn2 v1 x1 y1\nn3 v1 x2 y1\nn5 v2 x1 y1\nw5 v1 Nn1\n");
    for name in [STORE, Scene::REPLICA] {
        let found = disagreements(&scene, name, &scene.path("snapshot.opl")).succeeds();
        let found = found.iter().map(|it| (it.id, it.difference, it.replica_version, it.snapshot_version));
        let expected = [
            (ObjectId::node(1), Stale, Some(1), Some(2)),
            (ObjectId::node(2), Missing, None, Some(1)),
            (ObjectId::node(3), Different, Some(1), Some(1)),
            (ObjectId::node(4), Extra, Some(1), None),
            (ObjectId::node(5), Newer, Some(3), Some(2)),
        ];
        assert_eq!(Vec::from_iter(found), expected);
    }
}

#[test]
fn the_order_of_tags_and_metadata_that_one_side_lacks_are_no_difference() {
    let scene = replicas("n1 v1 c5 i7 uAnna x1 y1 Ta=1,b=2\n");
    for (snapshot, count) in [("n1 v1 x1 y1 Tb=2,a=1", 0), ("n1 x1 y1 Ta=1,b=2", 0), ("n1 v1 c6 x1 y1 Ta=1,b=2", 1)] {
        scene.write("snapshot.opl", snapshot);
        let found = disagreements(&scene, STORE, &scene.path("snapshot.opl")).succeeds();
        assert_eq!(found.len(), count, "{snapshot}");
    }
}

#[test]
fn what_is_not_a_sorted_snapshot_is_refused() {
    let scene = replicas("n1 v1 x1 y1\n");
    scene.write("unsorted.opl", "n2 v1 x1 y1\nn1 v1 x1 y1\n");
    scene.write("history.osh", "<osm version=\"0.6\"/>");
    let against = |file| disagreements(&scene, STORE, &scene.path(file));
    against("unsorted.opl").fails(ErrorKind::Input).says("not sorted");
    against("history.osh").fails(ErrorKind::Input).says("not a snapshot");
    against("absent.osm").fails(ErrorKind::Io).says("absent");
}
