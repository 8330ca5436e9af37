//! What each kind of object becomes, why one is broken, and how geometry is written.

use osmtide_geometry::{Broken, Geometry, Lookup, Outcome, bounds, build, build_partial};
use osmtide_model::{Error, ErrorKind, Location, Result};

use crate::support::{Index, file, opl, osmium};

const NODES: &str = "n1 x0 y0\nn2 x4 y0\nn3 x4 y4\nn4 x0 y4\nn5 x1 y1\nn6 x2 y1\nn7 x1 y2\nn8 x2 y0\nn9 x0 y0\n";

/// The outcome for the last object of the text.
fn outcome(text: &str) -> Outcome {
    let objects = opl(&format!("{NODES}{text}\n"));
    build(objects.get(objects.len() - 1), &mut Index::of(&objects)).unwrap()
}

fn geometry(text: &str) -> Geometry {
    match outcome(text) {
        Outcome::Valid(geometry) => geometry,
        other => panic!("{text}: {other:?}"),
    }
}

const POINT: &str = "n10 x-7.0000001 y43.5";
const LINE: &str = "w1 Nn1,n9,n2,n2,n3";
const AREA: &str = "w1 Nn1,n4,n3\nw2 Nn9,n2,n3\nw3 Nn5,n6,n7,n5\nr1 Ttype=boundary Mw3@outer,n5@,r7@,w1@inner,w2@,w2@";

#[test]
fn tags_decide_whether_a_closed_way_is_an_area() {
    let is_area = |tags: &str| matches!(geometry(&format!("w1 T{tags} Nn1,n2,n3,n1")), Geometry::Area(_));
    for tags in ["building=yes", "natural=water", "highway=services", "highway=path,area=yes", "barrier=wall,shop=x"] {
        assert!(is_area(tags), "{tags}");
    }
    for tags in ["", "name=x", "highway=path", "natural=coastline", "building=no", "leisure=park,area=no"] {
        assert!(!is_area(tags), "{tags}");
    }
}

#[test]
fn a_way_is_closed_by_location_and_a_line_until_then() {
    assert!(matches!(geometry("w1 Tbuilding=yes Nn1,n2,n3,n9"), Geometry::Area(_)));
    assert!(matches!(geometry("w1 Tarea=yes Nn1,n2,n3,n4"), Geometry::Line(_)));
}

#[test]
fn other_relations_are_shapeless() {
    assert_eq!(outcome("w1 Nn1,n2,n3,n1\nr1 Ttype=route Mw1@"), Outcome::Shapeless);
}

#[test]
fn a_broken_object_says_why_and_where() {
    for (text, expected) in [
        ("n10", "node 10 is missing"),
        ("w1 Nn1,n99", "node 99 is missing"),
        ("n10 x181 y0\nw1 Nn1,n10", "node 10 is not on the globe"),
        ("w1 N", "too few points are left without the repeated ones"),
        ("w1 Nn1,n9", "too few points are left without the repeated ones"),
        ("w1 Tarea=yes Nn1,n2,n1", "too few points are left without the repeated ones"),
        ("w1 Tarea=yes Nn1,n3,n2,n4,n1", "segments cross at 2,2"),
        ("w1 Tarea=yes Nn1,n2,n3,n8,n4,n1", "segments touch without a shared node at 2,0"),
        ("w1 Tarea=yes Nn1,n8,n2,n1", "segments overlap from 0,0"),
        ("r1 Ttype=multipolygon Mn1@,r1@", "no member is a way"),
        ("r1 Ttype=multipolygon Mw5@", "way 5 is missing"),
        ("w1 Nn2,n1,n3\nr1 Ttype=multipolygon Mw1@", "a ring is open at 4,0"),
    ] {
        let Outcome::Broken(reason) = outcome(text) else { panic!("{text} is not broken") };
        assert_eq!(reason.to_string(), expected, "{text}");
    }
}

#[test]
fn a_lookup_that_fails_is_an_error_and_not_a_missing_object() {
    struct Damaged;
    impl Lookup for Damaged {
        fn location(&mut self, _: i64) -> Result<Option<Location>> {
            Err(Error::new(ErrorKind::Damage, "bad page"))
        }
        fn way_nodes(&mut self, _: i64) -> Result<Option<Vec<i64>>> {
            Err(Error::new(ErrorKind::Damage, "bad page"))
        }
    }
    let objects = opl("w1 Nn1,n2\nr1 Ttype=multipolygon Mw1@\n");
    for object in [objects.get(0), objects.get(1)] {
        assert_eq!(build(object, &mut Damaged).unwrap_err().kind(), ErrorKind::Damage);
        assert_eq!(bounds(object, &mut Damaged).unwrap_err().kind(), ErrorKind::Damage);
    }
}

#[test]
fn bounds_cover_what_can_be_found() {
    let objects = opl(&format!("{NODES}w1 Nn5,n99,n6\nw2 Nn99\nr1 Mw1@,w7@,n3@,r1@\n"));
    let found = objects.iter().skip(8).map(|object| bounds(object, &mut Index::of(&objects)).unwrap());
    let found: Vec<_> = found.map(|bounds| bounds.map(|bounds| bounds.to_string()).unwrap_or_default()).collect();
    assert_eq!(found, ["0,0,0,0", "1,1,2,1", "", "1,1,4,4"]);
    assert_eq!(geometry(AREA).bounds().unwrap().to_string(), "0,0,4,4");
}

#[test]
fn geojson_is_exact_and_follows_the_right_hand_rule() {
    for (text, expected) in [
        (POINT, r#"{"type":"Point","coordinates":[-7.0000001,43.5]}"#),
        (LINE, r#"{"type":"LineString","coordinates":[[0,0],[4,0],[4,4]]}"#),
        (
            AREA,
            r#"{"type":"MultiPolygon","coordinates":[[[[0,0],[4,0],[4,4],[0,4],[0,0]],[[1,1],[1,2],[2,1],[1,1]]]]}"#,
        ),
    ] {
        let mut json = String::new();
        geometry(text).write_geojson(&mut json);
        assert_eq!(json, expected);
    }
}

#[test]
fn wkb_is_what_osmium_writes() {
    for (text, kind) in
        [(POINT, "point"), (LINE, "linestring"), ("w1 Tarea=yes Nn1,n4,n3,n2,n1", "polygon"), (AREA, "polygon")]
    {
        let input = file(".opl", &format!("{NODES}{text}\n"));
        let rows = osmium("export", input.path(), &["-n", "-f", "pg", "--geometry-types", kind]);
        let ewkb = rows.lines().last().unwrap().split('\t').next().unwrap().to_lowercase();
        // osmium flags each header, and follows it with the SRID.
        let expected = ewkb.replace("000020e6100000", "000000");
        let mut wkb = Vec::new();
        geometry(text).write_wkb(&mut wkb);
        assert_eq!(hex::encode(wkb), expected, "{text}");
    }
}

#[test]
fn a_partial_line_passes_over_missing_nodes_but_an_area_stays_broken() {
    let partial = |text: &str| {
        let objects = opl(&format!("{NODES}{text}\n"));
        build_partial(objects.get(objects.len() - 1), &mut Index::of(&objects)).unwrap()
    };
    let missing = Outcome::Broken(Broken::MissingNode(90));
    assert_eq!(partial("w1 Nn90,n1,n91,n9,n2,n92"), outcome("w1 Nn1,n2"));
    assert_eq!(partial("w1 Thighway=path Nn1,n2,n90,n3,n1"), outcome("w1 Nn1,n2,n3,n1"));
    assert_eq!(partial("w1 Tbuilding=yes Nn1,n2,n90,n3,n1"), missing);
    assert_eq!(partial("w1 Nn1,n90,n9"), missing);
    assert_eq!(partial("w1 Nn1,n2,n90,n3,n1\nr1 Ttype=multipolygon Mw1@"), missing);
    assert_eq!(partial(AREA), outcome(AREA));
}
