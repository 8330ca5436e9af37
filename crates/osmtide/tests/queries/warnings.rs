//! Results that are empty, or come from records in conflict, are never silent.

use crate::support::Site;

const HISTORY: &str = "\
n1 v1 dV c1 t2020-01-01T00:00:00Z i1 ua Tamenity=cafe x9.5 y47.1
n1 v2 dV c2 t2021-01-01T00:00:00Z i1 ua Tamenity=bar x9.5 y47.1
";
const EMPTY: &str = "the result is empty";

#[test]
fn each_reader_of_a_history_warns_of_an_empty_result_and_only_of_that() {
    let site = Site::empty();
    site.write("a.osh.opl", HISTORY);
    for command in ["edits", "versions -f csv", "stats --by year", "stats --every 1y"] {
        let run = |options: &str| site.osmtide(&format!("{command} a.osh.opl {options}")).succeeds();
        run("--filter n/amenty").says(EMPTY).says("no object matches the filter");
        run("-b 47,9,48,10").says(EMPTY).says("longitude comes first");
        assert_eq!(run("-b 9,47,10,48 --filter n/amenity").stderr, "");
    }
    site.osmtide("time-filter a.osh.opl 2019-01-01 -f opl").succeeds().says(EMPTY);
    site.osmtide("cat a.osh.opl -t way -f opl").succeeds().says(EMPTY);
    assert_eq!(site.osmtide("cat a.osh.opl -t node -f opl").succeeds().stderr, "");
}

#[test]
fn changes_warns_if_its_filter_takes_none_of_them() {
    let scene = osmtide_testkit::Scene::new(2);
    scene.osmtide("import town.osm.pbf town.tide").succeeds();
    scene.osmtide("update town.tide").succeeds();
    scene.osmtide("changes town.tide --since 100 --filter n/no_such_key").succeeds().says(EMPTY);
    for options in ["--since 100 -b -180,-90,180,90", "--since 102 --filter n/no_such_key"] {
        assert_eq!(scene.osmtide(&format!("changes town.tide {options}")).succeeds().stderr, "");
    }
}

#[test]
fn files_that_disagree_at_one_version_draw_a_warning_and_the_order_of_tags_does_not() {
    let site = Site::empty();
    site.write("a.opl", "n1 v1 Ta=1,b=2 x1 y1\nn2 v1 Ta=1 x1 y1\n");
    site.write("b.opl", "n1 v1 Tb=2,a=1 x1 y1\nn2 v1 Ta=9 x1 y1\n");
    site.osmtide("merge a.opl b.opl -f opl").succeeds().says("same version: 1, such as n2");
    site.osmtide("import a.opl b.opl both.tide").succeeds().says("n2 differs between files at the same version");
    assert!(site.osmtide("extract both.tide -f opl").succeeds().stdout.contains("Ta=9"));
}
