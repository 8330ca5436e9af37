//! The lines of routes and boundaries.

use osmtide_geometry::{LineRelation, Outcome, build_lines, build_partial_lines};

use crate::support::{Index, opl};

const WAYS: &str = "n1 x0 y0\nn2 x1 y0\nn3 x1 y1\nw1 Nn1,n2\nw2 Nn3,n3,n2\nw3 Nn1,n9,n3\nw4 Nn1,n1\nw5 Nn1,n9";

/// The coordinates of a relation's lines or its fault: of whole ways, and of partial ones.
fn lines(members: &str) -> [String; 2] {
    let objects = opl(&format!("{WAYS}\nr1 M{members}\n"));
    let relation = objects.get(objects.len() - 1);
    let mut index = Index::of(&objects);
    [build_lines(relation, &mut index), build_partial_lines(relation, &mut index)].map(|built| match built.unwrap() {
        Outcome::Valid(geometry) => {
            let mut json = String::new();
            geometry.write_geojson(&mut json);
            json.replace(r#"{"type":"MultiLineString","coordinates":"#, "").replace('}', "")
        }
        Outcome::Broken(fault) => fault.to_string(),
        Outcome::Shapeless => panic!("{members}"),
    })
}

#[test]
fn each_way_is_one_line_in_the_order_of_the_members() {
    assert_eq!(lines("w2@,n1@stop,w1@platform,r1@,w2@backward"), ["[[[1,1],[1,0]],[[0,0],[1,0]]]"; 2]);
}

#[test]
fn a_missing_or_broken_way_is_left_out_until_none_is_left() {
    assert_eq!(lines("w9@,w3@,w4@,w1@"), ["[[[0,0],[1,0]]]", "[[[0,0],[1,1]],[[0,0],[1,0]]]"]);
    assert_eq!(lines("w9@,w4@"), ["way 9 is missing"; 2]);
    assert_eq!(lines("w5@"), ["node 9 is missing"; 2]);
    assert_eq!(lines("n1@"), ["no member is a way"; 2]);
}

#[test]
fn routes_and_boundaries_are_known_by_their_tags() {
    for (object, kind) in [
        ("r1 Ttype=route", Some(LineRelation::Route)),
        ("r1 Ttype=boundary", Some(LineRelation::Boundary)),
        ("r1 Ttype=multipolygon,boundary=protected_area", Some(LineRelation::Boundary)),
        ("r1 Ttype=multipolygon", None),
        ("r1 Troute=bus", None),
        ("w1 Ttype=route", None),
    ] {
        assert_eq!(LineRelation::of(opl(&format!("{object}\n")).get(0)), kind, "{object}");
    }
}
