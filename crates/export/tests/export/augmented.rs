//! Augmented diffs.

use osmtide_export::{ChangeFilter, Extract, Report};
use osmtide_fixtures::Town;
use osmtide_testkit::{Quirks, Scene, World, assert_same_lines};

use crate::support::{Views, python, save_extract, store_of};

#[test]
fn the_layout_is_that_of_overpass() {
    let mut town = Town::new(
        "n1 v1 x1 y2\nn2 v1 x3 y4\nn3 v1 Tname=%3c%A%26%B%3e% x5 y6\n\
         w1 v1 Thighway=path Nn1,n2,n9\n\
         r1 v1 Mw1@outer,n2@label,w9@,r2@\nr2 v1 Mr1@",
    );
    town.edit("n1 v2 t2026-01-01T00:00:00Z c7 i8 uAda x0 y2\nn3 v2 dD t2026-01-01T00:00:00Z c7 i8 uAda\nn4 v1 x7 y8");
    let by_ada = r#"version="2" timestamp="2026-01-01T00:00:00Z" uid="8" user="Ada" changeset="7""#;
    let way = |west| {
        format!(
            r#"  <way id="1" version="1">
    <bounds minlat="2" minlon="{west}" maxlat="4" maxlon="3"/>
    <nd ref="1" lat="2" lon="{west}"/>
    <nd ref="2" lat="4" lon="3"/>
    <nd ref="9"/>
    <tag k="highway" v="path"/>
  </way>"#
        )
    };
    let relation = |west| {
        format!(
            r#"  <relation id="1" version="1">
    <bounds minlat="2" minlon="{west}" maxlat="4" maxlon="3"/>
    <member type="way" ref="1" role="outer">
      <nd lat="2" lon="{west}"/>
      <nd lat="4" lon="3"/>
      <nd/>
    </member>
    <member type="node" ref="2" role="label" lat="4" lon="3"/>
    <member type="way" ref="9" role=""/>
    <member type="relation" ref="2" role=""/>
  </relation>"#
        )
    };
    let action = |name, old: &str, new: &str| {
        format!("<action type=\"{name}\">\n<old>\n{old}\n</old>\n<new>\n{new}\n</new>\n</action>\n")
    };
    let named =
        "  <node id=\"3\" lat=\"6\" lon=\"5\" version=\"1\">\n    <tag k=\"name\" v=\"&lt;A&amp;B&gt;\"/>\n  </node>";
    let expected = [
        "<meta osm_base=\"2027-01-15T09:41:00Z\"/>\n".to_owned(),
        action(
            "modify",
            r#"  <node id="1" lat="2" lon="1" version="1"/>"#,
            &format!(r#"  <node id="1" lat="2" lon="0" {by_ada}/>"#),
        ),
        action("delete", named, &format!(r#"  <node id="3" visible="false" {by_ada}/>"#)),
        "<action type=\"create\">\n  <node id=\"4\" lat=\"8\" lon=\"7\" version=\"1\"/>\n</action>\n".to_owned(),
        action("modify", &way(1), &way(0)),
        action("modify", &relation(1), &relation(0)),
        "</osm>\n".to_owned(),
    ];
    let written = Views::since(&town, 100).report(Report::AugmentedDiff);
    assert_same_lines(written.split_once("</note>\n").unwrap().1, &expected.concat());
}

/// Joins the geometry in by itself, compares the two states, and requires the same actions of the augmented diff.
const CHECK: &str = r#"
import xml.etree.ElementTree as xml
def place(element): return element is not None and (element.get("lat"), element.get("lon")) or (None, None)
def facts(e, geometry):
    return sorted(e.attrib.items()), [(c.tag, *map(c.get, ["k", "v", "ref", "role"])) for c in e if c.tag != "bounds"], geometry
def state(name):
    objects = {(e.tag, e.get("id")): e for e in xml.parse(name).getroot() if e.get("id")}
    def points(kind, id):
        if kind == "node": return [place(objects.get((kind, id)))]
        return [p for nd in objects.get((kind, id), []) if nd.tag == "nd" for p in points("node", nd.get("ref"))]
    def geometry(e):
        return points(e.tag, e.get("id")) + [p for m in e.iter("member") for p in points(m.get("type"), m.get("ref"))]
    return {key: facts(e, geometry(e)) for key, e in objects.items()}
def shown(e):
    return facts(e, [place(c) for c in e.iter() if c.tag in ("node", "nd") or c.get("type") == "node"])
old, new, actual = state("old.osm"), state("new.osm"), {}
for action in xml.parse("c.adiff").getroot().iter("action"):
    kind = action.get("type")
    before, after = (None, action[0]) if kind == "create" else (action.find("old")[0], action.find("new")[0])
    actual[after.tag, after.get("id")] = (None if before is None else shown(before), None if kind == "delete" else shown(after))
expected = {key: (old.get(key), new.get(key)) for key in old | new if old.get(key) != new.get(key)}
for key in expected | actual: assert actual.get(key) == expected.get(key), (key, actual.get(key), expected.get(key))
assert any(a and b and a[0] == b[0] for a, b in expected.values()), "nothing changed only through its members"
"#;

#[test]
fn it_holds_exactly_what_differs_between_two_states_with_their_geometry() {
    let scene = Scene::of(World::new(7, 400, Quirks::ALL), 12);
    let views = Views::between(&store_of(&scene), 102, 111);
    save_extract(&Extract::default(), &views.old, &scene.path("old.osm"));
    save_extract(&Extract::default(), &views.new, &scene.path("new.osm"));
    scene.write("c.adiff", views.report(Report::AugmentedDiff));
    python(&scene.path(""), CHECK);
}

#[test]
fn text_that_xml_cannot_hold_does_not_stop_an_augmented_diff() {
    let mut town = Town::new("n1 v1 Tname=a%1%b x1 y1");
    town.edit("n1 v2 Tname=ab x1 y1");
    let written = Views::since(&town, 100).filtered_report(Report::AugmentedDiff, &ChangeFilter::default());
    let text = written.warns("n1").succeeds();
    assert!(text.contains("v=\"a\u{fffd}b\""), "{text}");
}
