//! What the commands make of an editor's file, and of something else in the place of a file.

use osmtide_testkit::{Folder, Scene};

const JOSM_SAVE: &str = "<osm version='0.6' generator='JOSM'><node id='-1' action='modify' lat='1' lon='2'/>\
    <node id='7' action='delete' version='1' lat='1' lon='1'><tag k='a' v='b'/></node></osm>";

#[test]
fn what_josm_deleted_is_gone_from_a_snapshot_and_a_delete_among_changes() {
    let folder = Folder::new();
    folder.write("josm.osm", JOSM_SAVE);
    folder.write("base.opl", "n7 v1 x1 y1\n");
    folder.osmtide("cat josm.osm -o a.osm.pbf").succeeds().says("n7 was deleted in the editor");
    let kept = "n-1 v0 dV c0 t i0 u T x2 y1\n";
    assert_eq!(folder.opl("a.osm.pbf"), kept);
    assert_eq!(folder.osmtide("import josm.osm a.tide --json").succeeds().json()["nodes"], 1);
    assert_eq!(folder.osmtide("apply-changes base.opl josm.osm -f opl").succeeds().stdout, kept);
    assert!(folder.osmtide("cat -f opl -F osm").stdin(JOSM_SAVE).succeeds().stdout.contains("n7 v1 dD"));
}

#[test]
fn kml_for_a_region_and_a_url_for_a_file_are_called_what_they_are() {
    let scene = Scene::new(0);
    scene.write("a.kml", "<?xml version='1.0'?><kml/>");
    scene.osmtide("update town.osm.pbf -p a.kml").exits(2).says("this is KML");
    let url = format!("http://{}/a.osm.pbf", scene.server.address());
    for words in ["cat -f opl URL", "update URL", "update town.osm.pbf -p URL", "export URL"] {
        scene.osmtide(&words.replace("URL", &url)).exits(2).says("is a URL");
    }
}

#[test]
fn a_region_with_a_hole_that_nobody_meant_draws_a_warning() {
    let scene = Scene::new(0);
    scene.write("a.poly", "a\n1\n0 0\n4 0\n4 4\n0 4\nEND\n2\n2 2\n6 2\n6 6\n2 6\nEND\nEND\n");
    scene.osmtide("update town.osm.pbf --dry-run -p a.poly").run().says("a.poly: outer rings overlap at 3,3");
}
