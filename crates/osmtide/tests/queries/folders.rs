//! `osmtide changes --into`, and the service's followers that write the same folders.

use std::fs;

use osmtide_export::{Report, ReportFolder};
use osmtide_testkit::file_names;

use crate::support::Site;

fn site() -> Site {
    let mut site = Site::of_opl("n1 v1 Tname=A x1 y1");
    (2..5).for_each(|version| site.edit(&format!("n1 v{version} Tname=A x{version} y1")));
    site
}

fn files(site: &Site, folder: &str) -> Vec<String> {
    file_names(site.path(folder)).into_iter().filter(|name| name != ".state.json").collect()
}

#[test]
fn into_adds_files_up_to_a_point_and_keeps_them_for_a_time() {
    let site = site();
    let follow = |options| site.osmtide("changes s.tide --into out").args(options);
    assert_eq!(follow("-f adiff --until 1").succeeds().stdout, "out starts at revision 1\n");
    follow("-f adiff").succeeds();
    assert_eq!(site.read("out/000000002.adiff"), site.output("changes s.tide --since 2 -f adiff"));

    let long_ago = std::time::SystemTime::now() - std::time::Duration::from_hours(3);
    fs::File::open(site.path("out/000000001.adiff")).unwrap().set_modified(long_ago).unwrap();
    follow("-f adiff --keep 2h").succeeds();
    assert_eq!(files(&site, "out"), ["000000002.adiff"]);

    follow("-f tiles").exits(2).says("a folder of its own");
    let _held = ReportFolder::open(&site.path("out"), Report::AugmentedDiff).unwrap();
    follow("-f adiff").exits(3).says("another process");
}

#[test]
fn the_service_fills_the_folders_from_its_first_commit_on() {
    let scene = osmtide_testkit::Scene::new(2);
    scene.osmtide("import town.osm.pbf town.tide").succeeds();
    let followers =
        "[[follower]]\nkind = 'tiles'\noutput = 't'\nzoom = '16'\n[[follower]]\nkind = 'adiff'\noutput = 'a'";
    scene.write("osmtide.toml", format!("replica = 'town.tide'\n{followers}"));
    scene.osmtide("follow --config osmtide.toml --once").succeeds();
    for (file, options) in [("t/000000001.tiles", "100 -f tiles --zoom 16"), ("a/000000002.adiff", "101 -f adiff")] {
        let expected = scene.osmtide("changes town.tide --since").args(options).succeeds().stdout;
        assert_eq!(String::from_utf8(scene.read(file)).unwrap(), expected);
    }
}

#[test]
fn an_update_by_hand_keeps_the_feed_that_a_folder_lacks() {
    let mut site = site();
    site.output("changes s.tide -f tiles --into out");
    site.publish(|diff| osmtide_testkit::write_with_osmium(diff, "n1 v9 Tname=B x9 y1\n", ""));
    site.output("update s.tide --retain 0");
    site.output("changes s.tide -f tiles --into out");
    assert_eq!(files(&site, "out"), ["000000001.tiles"]);
}
