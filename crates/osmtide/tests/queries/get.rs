//! `osmtide get`

use serde_json::json;

use crate::support::{Site, ids};

fn site() -> Site {
    Site::of_opl(
        "n1 v1 t2020-01-01T00:00:00Z c7 i8 uAda Tname=A x1 y1.5
         n2 v1 x2 y2
         n3 v1 x3 y3
         w1 v1 Thighway=path Nn1,n2
         w2 v1 Nn2,n3,n9
         r1 v1 Ttype=route Mw1@forward,r2@
         r2 v1 Mr1@,n3@",
    )
}

#[test]
fn objects_come_once_each_in_order_with_their_parents_or_members() {
    let site = site();
    assert_eq!(site.output("get s.tide n1"), "n1 v1 dV c7 t2020-01-01T00:00:00Z i8 uAda Tname=A x1 y1.5\n");
    assert_eq!(ids(&site.output("get s.tide w1 n3 w1")), "n3 w1");
    assert_eq!(ids(&site.output("get s.tide n3 --parents")), "n3 w2 r2");
    assert_eq!(ids(&site.output("get s.tide r2 --members")), "n1 n2 n3 w1 r1 r2");
    assert_eq!(ids(&site.output("get s.tide w2 --members")), "n2 n3 w2");
}

#[test]
fn a_missing_object_is_named_and_the_answer_is_no() {
    let outcome = site().osmtide("get s.tide n1 n9 --parents").exits(1).says("has no n9");
    assert_eq!(ids(&outcome.stdout), "n1 w1 w2");
}

#[test]
fn an_earlier_point_gives_the_object_as_it_was() {
    let mut site = site();
    site.edit("n2 v2 x5 y5");
    for (point, x) in [("rev:0", "x2"), ("0", "x2"), ("2030-01-01T12:00:00Z", "x2"), ("1", "x5")] {
        assert!(site.output(&format!("get s.tide n2 --at {point}")).contains(x), "{point}");
    }
    site.osmtide("get s.tide n2 --at 2029-01-01").exits(4);
}

#[test]
fn each_format_shows_every_object() {
    let site = site();
    assert!(site.output("get s.tide w1 -f osm").contains(r#"<nd ref="2"/>"#));
    let features =
        &site.osmtide("get s.tide w1 w2 r1 -f geojson").succeeds().says("node 9 is missing").json()["features"];
    assert_eq!(features[0]["geometry"], json!({"type": "LineString", "coordinates": [[1, 1.5], [2, 2]]}));
    assert_eq!([&features[1]["geometry"], &features[2]["geometry"]], [&json!(null); 2]);
    assert_eq!(features[2]["properties"], json!({"@type": "relation", "@id": 1, "@version": 1, "type": "route"}));
    let lines = site.osmtide("get s.tide n1 w1 r1 --json").succeeds().json_lines();
    assert_eq!([&lines[0]["lat"], &lines[0]["user"], &lines[1]["nodes"]], [&json!(1.5), &json!("Ada"), &json!([1, 2])]);
    assert_eq!(lines[2]["members"][0], json!({"type": "way", "id": 1, "role": "forward"}));
}

#[test]
fn ids_are_taken_as_osmium_and_the_website_write_them() {
    let site = site();
    assert_eq!(
        ids(&site.output("get s.tide n1,N2 3 way/1 https://osm.example/relation/2#map=1/2/3")),
        "n1 n2 n3 w1 r2"
    );
    site.osmtide("get s.tide w3").exits(1).says("it has n3");
}
