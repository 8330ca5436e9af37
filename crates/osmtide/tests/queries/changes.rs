//! `osmtide changes`: its points, formats and options, and what it prints.

use serde_json::json;

use crate::support::Site;

/// Sequence 1 moves a corner of a large field, and sequence 2 deletes a café far from it.
fn site() -> Site {
    let mut site = Site::of_opl(
        "n1 v1 x1 y1\nn2 v1 x20 y1\nn3 v1 x20 y20\nn4 v1 x1 y20\nn5 v1 Tamenity=cafe x50 y50
         w1 v1 Tlanduse=meadow Nn1,n2,n3,n4,n1",
    );
    site.edit("n3 v2 x21 y21");
    site.edit("n5 v2 dD");
    site
}

#[test]
fn points_a_region_and_a_filter_choose_the_changes() {
    let site = site();
    let lines = |options: &str| site.osmtide("changes s.tide").args(options).succeeds().json_lines();
    let ids = |options| json!(Vec::from_iter(lines(options).iter().map(|line| &line["id"])));
    assert_eq!(ids("--since rev:0"), json!([3, 5, 1]));
    assert_eq!(ids("--since 0 --until 1"), json!([3, 1]));
    assert_eq!(ids("--since 1 -f json"), json!([5]));
    assert_eq!(ids("--since 2 --json"), json!([]));
    assert_eq!(ids("--since 0 -b 49,49,51,51"), json!([5]));
    assert_eq!(ids("--since 0 --filter w/landuse"), json!([1]));
    site.osmtide("changes s.tide --since 2 --until 1").exits(2).says("earlier point first");
    site.osmtide("changes s.tide --since 2001-01-01").exits(4);
}

#[test]
fn the_flag_or_the_outputs_name_chooses_the_format() {
    let site = site();
    let changes = |options: &str| site.output(&format!("changes s.tide --since 0 --filter amenity {options}"));
    for (format, start) in [("osc", "<node"), ("adiff", "<action")] {
        let printed = changes(&format!("-f {format}"));
        assert_eq!(printed.matches(start).count(), 1, "{printed}");
        changes(&format!("-o c.{format}"));
        assert_eq!(site.read(&format!("c.{format}")), printed);
    }
    site.write("c.osc.gz", "old");
    changes("-f osc -O -o c.osc.gz");
    assert!(site.osmium("cat c.osc.gz -f opl").succeeds().stdout.starts_with("n5 v2 dD"));
    site.osmtide("changes s.tide --since 0 -f adiff -o out.xml.gz").exits(2).says("is not compressed");
}

#[test]
fn a_version_that_fell_needs_a_person_and_nothing_is_printed() {
    let mut site = Site::of_opl("n1 v5 x1 y1");
    site.edit("n1 v6 dD");
    site.edit("n1 v3 x1 y1");
    let outcome = site.osmtide("changes s.tide --since 0 -f osc").exits(4).says("n1 (version 5 to 3)");
    assert_eq!(outcome.stdout, "");
}

#[test]
fn each_tile_option_reaches_the_list_and_mistakes_are_refused() {
    let site = site();
    let list = |options: &str| site.osmtide("changes s.tide --since 0 -f tiles").args(options);
    let count = |options: &str| list("--zoom 8").args(options).succeeds().stdout.lines().count();
    let whole = count("");
    let outline = count("--fill-limit 1");
    assert!(whole < count("--buffer 2") && outline < whole && count("--changed-parts") < outline);
    assert_eq!(list("--zoom 0-1").succeeds().stdout, "0/0/0\n1/0/0\n1/1/0\n1/0/1\n1/1/1\n");
    let refused = list("--zoom 8 --max-tiles 10").exits(2).says("everything is to be drawn again");
    assert_eq!(refused.stdout, "");
    for mistake in ["--zoom 23", "--zoom 9-8", "--buffer 32", "--buffer NaN", "--buffer=-1"] {
        list(mistake).exits(2);
    }
}
