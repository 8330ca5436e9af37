//! Each part of the language, on a map that is small enough to check by eye.

use crate::{Map, json};

/// Two streets that cross at n2, a square park around n5, a town whose boundary holds all but n9, and a bus line.
const TOWN: &str = "
    n1 v1 t2020-01-01T00:00:00Z i7 uann x1.00 y1.00
    n2 v2 t2021-01-01T00:00:00Z i8 ubob Thighway=crossing x1.01 y1.00
    n3 v1 t2020-01-01T00:00:00Z i7 uann x1.02 y1.00
    n4 v1 t2020-01-01T00:00:00Z i7 uann x1.01 y1.01
    n5 v3 t2022-01-01T00:00:00Z i8 ubob Tamenity=cafe,name=Café%20%Nord,seats=12 x1.05 y1.05
    n6 v1 t2020-01-01T00:00:00Z i7 uann Tamenity=bar,name=Zum%20%Löwen,seats=9 x1.08 y1.01
    n9 v1 t2020-01-01T00:00:00Z i7 uann Tamenity=cafe,name=<\"Far\"%20%&%20%away>%9%x x3.00 y3.00
    n11 x1.04 y1.04
    n12 x1.06 y1.04
    n13 x1.06 y1.06
    n14 x1.04 y1.06
    n21 x0.9 y0.9
    n22 x1.2 y0.9
    n23 x1.2 y1.2
    n24 x0.9 y1.2
    w1 Thighway=primary,name=High%20%Street Nn1,n2,n3
    w2 Thighway=service Nn2,n4
    w3 Tleisure=park,name=Green Nn11,n12,n13,n14,n11
    w4 Nn21,n22,n23
    w5 Nn23,n24,n21
    r1 Ttype=boundary,boundary=administrative,admin_level=8,name=Town Mw4@outer,w5@outer
    r2 Ttype=route,route=bus Mn2@stop,w1@,w2@forward
    r3 Ttype=route_master Mr2@
";

#[track_caller]
fn assert_finds(cases: &[(&str, &str)]) {
    let map = Map::of_opl(TOWN);
    let differing = cases.iter().map(|&(query, expected)| (query, map.ids(&format!("{query} out;")), expected));
    let differing: Vec<_> = differing.filter(|(_, found, expected)| found != expected).collect();
    assert!(differing.is_empty(), "{differing:#?}");
}

/// What an expression gives for the objects of a selection.
#[track_caller]
fn value(map: &Map, selection: &str, expression: &str) -> String {
    let answer = json(&map.answer(&format!("[out:json]; {selection}; make it value={expression}; out;")));
    answer["elements"][0]["tags"]["value"].as_str().unwrap().to_owned()
}

#[test]
fn tags_and_patterns_select() {
    assert_finds(&[
        ("node[amenity];", "n5 n6 n9"),
        ("node[amenity=cafe][seats];", "n5"),
        ("node[amenity][!seats];", "n9"),
        ("node[amenity][amenity!=cafe];", "n6"),
        ("node['name'='Caf\\u00e9 Nord'];", "n5"),
        ("nwr[name~'^(green|town)$',i];", "w3 r1"),
        ("nwr[name~'LÖWEN',i];", "n6"),
        ("way[highway][name!~'Street'];", "w2"),
        ("nw[~'^(leisure|seats)$'~'^[[:digit:]]+$'];", "n5 n6"),
        ("wr[name];", "w1 w3 r1"),
        ("nwr[name='no such name'];", ""),
    ]);
}

#[test]
fn a_global_box_limits_all_but_some_filters_that_stand_alone() {
    let within = |query: &str| format!("[bbox:1.03,1.03,1.07,1.07]; {query}");
    assert_finds(&[
        (&within("way(1);"), "w1"),
        (&within("way(1)[highway];"), ""),
        (&within("way(2); node(w);"), "n2 n4"),
        (&within("node(2,2,4,4);"), "n9"),
        (&within("node(1,1,4,4)[amenity];"), "n5"),
        (&within("way(0.99,0.99,1.02,1.03);"), ""),
        (&within("area[name];"), "w3 a3600000001"),
    ]);
}

#[test]
fn a_closed_way_is_in_its_own_area_and_going_up_keeps_relations() {
    assert_finds(&[("way(3); map_to_area; nw(area)[name];", "n5 w3"), ("rel(2); <;", "r2")]);
}

#[test]
fn geometry_is_printed_as_overpass_does() {
    let map = Map::of_opl(TOWN);
    assert_eq!(map.answer("[out:csv(::lat; false)]; way(3); out geom; out bb;"), "1.0500000\n1.0500000\n");
    assert!(!map.answer("way(3); out tags geom;").contains("<nd"));
    let lacking = Map::of_opl("r1 Ta=b Mw1@").answer("[out:json]; rel(1); out geom;");
    assert_eq!(json(&lacking)["elements"][0]["members"][0]["geometry"].to_string(), "[]");
    // The box is between n1 and n2.
    let clipped = map.answer("(way(1); node(9);); out skel geom(0.999,1.002,1.001,1.004);");
    assert_eq!(clipped.matches(" lat=").count(), 3, "{clipped}");
}

#[test]
fn places_select() {
    assert_finds(&[
        ("node(0.995,1.005,1.005,1.025);", "n2 n3"),
        // No node of w1 is in this box.
        ("way(0.999,1.002,1.001,1.004);", "w1"),
        ("rel(0.999,1.002,1.001,1.004);", "r2"),
        ("[bbox:1.03,1.03,1.07,1.07]; nw[name];", "n5 w3"),
        ("node(around:1200,1.0,1.0);", "n1 n2"),
        ("node(around:1100,1.0,1.0);", "n1"),
        ("node(5); way(around:1200);", "w3"),
        ("node[amenity](around:100,1.05,1.0,1.05,1.1);", "n5"),
        ("node[amenity](poly:'1.0 1.03 1.1 1.03 1.1 1.07 1.0 1.07');", "n5"),
    ]);
}

#[test]
fn areas_are_relations_by_the_default_rules_and_closed_ways() {
    assert_finds(&[
        ("area[name=Town];", "a3600000001"),
        ("area[name=Town]; node[amenity](area);", "n5 n6"),
        ("node[amenity](area:3600000001);", "n5 n6"),
        ("area[name=Green]->.park; node[amenity](area.park);", "n5"),
        ("area[name=Town]; rel(pivot);", "r1"),
        ("rel(1); map_to_area;", "a3600000001"),
        ("rel(2); map_to_area;", ""),
        ("node(5); is_in;", "w3 a3600000001"),
        ("is_in(3.0,3.0);", ""),
    ]);
}

#[test]
fn recursion_follows_members_and_roles() {
    assert_finds(&[
        ("way(2); >;", "n2 n4"),
        ("rel(2); >;", "n1 n2 n3 n4 w1 w2"),
        ("rel(3); >>;", "n1 n2 n3 n4 w1 w2 r2 r3"),
        ("node(4); <;", "w2 r2"),
        ("node(4); <<;", "w2 r2 r3"),
        ("rel(2); way(r:forward);", "w2"),
        ("rel(2); way(r:'');", "w1"),
        ("node(2); rel(bn:stop);", "r2"),
        ("node(2); rel(bn:platform);", ""),
        ("node(2); way(bn);", "w1 w2"),
        ("rel(2); rel(br);", "r3"),
        ("way[highway]; node(way_cnt:2-);", "n2"),
        ("way[highway]; node(way_link:1);", "n1 n3 n4"),
    ]);
}

#[test]
fn metadata_selects() {
    assert_finds(&[
        ("node(newer:'2020-06-01T00:00:00Z');", "n2 n5"),
        ("node(user:'bob');", "n2 n5"),
        ("node[amenity](uid:7,99);", "n6 n9"),
        ("node(if:version() > 2);", "n5"),
        ("node[seats](if:number(t['seats']) < 10);", "n6"),
        ("way(if:is_closed());", "w3"),
    ]);
}

#[test]
fn sets_combine_and_blocks_repeat() {
    assert_finds(&[
        ("(node(6); way(1); node(5););", "n5 n6 w1"),
        ("(node[amenity]; - node[seats];);", "n9"),
        ("node[amenity=cafe]->.a; node[seats]->.b; node.a.b;", "n5"),
        ("node(id:9,1,77);", "n1 n9"),
        ("way(2); complete { node(w); way(bn); }", "w1 w2"),
        ("node(5); if (count(nodes) == 1) { way(1); } else { way(2); }", "w1"),
        ("way[highway]; foreach->.street { node(w.street); (._; .all;)->.all; } .all;", "n1 n2 n3 n4"),
    ]);
    let map = Map::of_opl(TOWN);
    let groups =
        "[out:csv(kind, n; false)]; node[amenity]; for (t['amenity']) { make it kind=_.val, n=count(nodes); out; }";
    assert_eq!(map.answer(groups), "bar\t1\ncafe\t2\n");
    assert_eq!(map.ids("node[amenity]; out 2;"), "n5 n6");
}

#[test]
fn expressions_compute() {
    let map = Map::of_opl(TOWN);
    for (expression, expected) in [
        ("1 + 2 * 3", "7"),
        ("'a' + 1", "a1"),
        ("10 < 9 ? 'text' : 'number'", "number"),
        ("sum(t['seats'])", "21"),
        ("min(t['seats'])", "9"),
        ("set(t['amenity'])", "bar;cafe"),
        ("u(t['amenity'])", "< multiple values found >"),
        ("max(count_tags())", "3"),
        ("lrs_isect('a;b;c', 'c;b;x')", "b;c"),
        ("suffix('12 km')", "km"),
    ] {
        assert_eq!(value(&map, "node[seats]", expression), expected, "{expression}");
    }
    // Two hundredths of a degree, near the equator.
    let length: f64 = value(&map, "way(1)", "sum(length())").parse().unwrap();
    assert!((length - 2222.0).abs() < 1.0, "{length}");
}

#[test]
fn a_users_text_stays_text_in_each_format() {
    let map = Map::of_opl(TOWN);
    let name = "<\"Far\" & away>\tx";
    assert_eq!(json(&map.answer("[out:json]; node(9); out;"))["elements"][0]["tags"]["name"], name);
    assert!(map.answer("node(9); out;").contains(r#"v="&lt;&quot;Far&quot; &amp; away&gt;&#x09;x""#));
    assert_eq!(map.answer("[out:csv(::id, name)]; node(9); out;"), "@id\tname\n9\t\"<\"\"Far\"\" & away>\tx\"\n");
}

#[test]
fn a_mistake_gives_its_place_and_what_was_expected() {
    let map = Map::of_opl(TOWN);
    for (query, words) in [
        ("node[amenity;\nout;", &["line 1, column 13", "expected"][..]),
        ("node(1);\n  out", &["line 2, column 6", "`;`"]),
        ("/* ü */ nod(1);", &["line 1, column 9", "nod"]),
        ("node[name~'(a'];", &["line 1", "regular expression"]),
        ("node(91,0,92,1);", &["line 1", "latitude"]),
        ("node({{bbox}});", &["line 1", "needs a box"]),
    ] {
        let refusal = map.refusal(query);
        assert!(words.iter().all(|word| refusal.contains(word)), "{query}: {refusal}");
    }
}

#[test]
fn what_is_not_built_is_refused_by_name() {
    let map = Map::of_opl(TOWN);
    for (query, name) in [
        ("<osm-script><print/></osm-script>", "XML query language"),
        ("timeline(node, 1); out;", "`timeline`"),
        ("retro('2020-01-01T00:00:00Z') { node(1); out; }", "`retro`"),
        ("node(1); compare; out;", "`compare`"),
        ("way(1); local; out;", "`local`"),
        ("node(user_touched:'ann'); out;", "`user_touched`"),
    ] {
        let refusal = map.refusal(query);
        assert!(refusal.contains(name) && refusal.contains("not supported"), "{query}: {refusal}");
    }
}
