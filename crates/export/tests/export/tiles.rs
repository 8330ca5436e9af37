//! Lists of expired tiles.

use std::collections::BTreeSet;
use std::f64::consts::PI;

use geo::{Coord, Intersects, LineString, Polygon, Rect};
use osmtide_export::{Report, TileOptions};
use osmtide_fixtures::Town;
use osmtide_model::ErrorKind;
use osmtide_testkit::call;

use crate::folders::follow;
use crate::support::{Views, at_zoom, read};

type Tiles = BTreeSet<(u32, u32)>;

/// A node at a place given in tiles of zoom level 8.
fn node(id: usize, version: u32, (x, y): (f64, f64)) -> String {
    let lat = (PI * (1.0 - y / 128.0)).sinh().atan().to_degrees();
    format!("n{id} v{version} x{:.7} y{lat:.7}\n", x / 256.0 * 360.0 - 180.0)
}

fn nodes(points: &[(f64, f64)]) -> String {
    (1..).zip(points).map(|(id, &point)| node(id, 1, point)).collect()
}

fn expired(town: &Town, since: u32) -> Tiles {
    expired_with(town, since, |_| {})
}

fn changed_parts(town: &Town, since: u32) -> Tiles {
    expired_with(town, since, |options| options.changed_parts = true)
}

fn expired_with(town: &Town, since: u32, choose: impl FnOnce(&mut TileOptions)) -> Tiles {
    let mut options = at_zoom("8");
    choose(&mut options);
    let list = Views::since(town, since).report(Report::Tiles(options));
    let pairs = list.lines().map(|line| line.strip_prefix("8/").unwrap().split_once('/').unwrap());
    let tiles = Tiles::from_iter(pairs.map(|(x, y)| (x.parse().unwrap(), y.parse().unwrap())));
    assert_eq!(tiles.len(), list.lines().count(), "each tile once");
    tiles
}

/// Tries every tile.
fn touched(buffer: f64, touches: impl Fn(&Rect) -> bool) -> Tiles {
    let square = |x: u32, y: u32| {
        let corner = |offset: f64| Coord { x: f64::from(x) + offset, y: f64::from(y) + offset };
        Rect::new(corner(-buffer), corner(1.0 + buffer))
    };
    (90..160).flat_map(|x| (90..160).map(move |y| (x, y))).filter(|&(x, y)| touches(&square(x, y))).collect()
}

#[test]
fn a_line_expires_along_its_old_and_new_course_with_the_buffer() {
    let mut rng = fastrand::Rng::with_seed(6);
    let mut point = || (100.0 + 50.0 * rng.f64(), 100.0 + 50.0 * rng.f64());
    let mut points = [point(), point(), point(), point()];
    let mut town = Town::new(&format!("{}w1 v1 Thighway=path Nn1,n2,n3,n4", nodes(&points)));
    for (step, buffer) in [0.0, 0.1, 0.5, 2.3].into_iter().enumerate() {
        let old = LineString::from(points.to_vec());
        points[step] = point();
        town.edit(&node(step + 1, 2, points[step]));
        let new = LineString::from(points.to_vec());
        let expected = touched(buffer, |tile| tile.intersects(&old) || tile.intersects(&new));
        assert_eq!(expired_with(&town, 100 + step as u32, |options| options.buffer = buffer), expected);
    }
}

const OUTER: [(f64, f64); 4] = [(100.3, 101.7), (149.2, 104.4), (140.6, 150.2), (103.8, 139.3)];
const INNER: [(f64, f64); 3] = [(110.4, 110.3), (135.7, 115.2), (120.2, 132.6)];
const MOVED: (f64, f64) = (156.4, 157.3);

/// A forest with a hole, one of whose corners has moved, and its old and new shape.
fn forest() -> (Town, [Polygon; 2]) {
    let ways = "w1 v1 Nn1,n2\nw2 v1 Nn2,n3,n4\nw3 v1 Nn4,n1\nw4 v1 Nn5,n6,n7,n5";
    let relation = "r1 v1 Ttype=multipolygon,landuse=forest Mw1@,w2@,w3@,w4@";
    let mut town = Town::new(&format!("{}{ways}\n{relation}", nodes(&[&OUTER[..], &INNER].concat())));
    town.edit(&node(3, 2, MOVED));
    let shape = |corner| Polygon::new(vec![OUTER[0], OUTER[1], corner, OUTER[3]].into(), vec![INNER.to_vec().into()]);
    (town, [shape(OUTER[2]), shape(MOVED)])
}

fn on_outline(tile: &Rect, shape: &Polygon) -> bool {
    tile.intersects(shape.exterior()) || tile.intersects(&shape.interiors()[0])
}

#[test]
fn an_area_that_changed_through_a_member_expires_its_inside_but_not_its_hole() {
    let (mut town, [old, new]) = forest();
    let tiles = expired(&town, 100);
    assert_eq!(tiles, touched(0.1, |tile| tile.intersects(&old) || tile.intersects(&new)));
    assert!(tiles.contains(&(106, 120)) && !tiles.contains(&(121, 120)));

    town.edit("w3 v2 Nn4,n5");
    let broken = expired(&town, 101);
    assert!(
        broken.is_superset(&touched(0.1, |tile| tile.intersects(&new))),
        "the forest that a broken ring takes away"
    );
}

#[test]
fn an_area_past_the_fill_limit_expires_its_outlines_and_the_land_between_them() {
    let (town, [old, new]) = forest();
    let changed = |tile: &Rect| tile.intersects(&old) != tile.intersects(&new);
    let expected = touched(0.1, |tile| on_outline(tile, &old) || on_outline(tile, &new) || changed(tile));
    assert_eq!(expired_with(&town, 100, |options| options.fill_limit = 100), expected);
}

#[test]
fn a_route_expires_as_a_whole_only_when_it_is_edited_itself() {
    let points = [(100.5, 100.5), (101.5, 100.5), (120.5, 120.5), (121.5, 120.5)];
    let mut town = Town::new(&format!("{}w1 v1 Nn1,n2\nw2 v1 Nn3,n4\nr1 v1 Ttype=route Mw1@,w2@", nodes(&points)));
    town.edit(&node(1, 2, (100.6, 100.5)));
    assert_eq!(expired(&town, 100), [(100, 100), (101, 100)].into());
    town.edit("r1 v2 Ttype=route,ref=7 Mw1@,w2@");
    assert_eq!(expired(&town, 101), [(100, 100), (101, 100), (120, 120), (121, 120)].into());
    town.edit("w1 v2 Nn1,n2");
    assert_eq!(expired(&town, 102), [].into(), "a new version that looks the same");
}

#[test]
fn a_range_lists_ancestors_and_the_edges_of_the_map_hold() {
    let list = |town: &Town, zooms, buffer| {
        let mut options = at_zoom(zooms);
        options.buffer = buffer;
        Views::since(town, 100).report(Report::Tiles(options))
    };
    let mut town = Town::new("n1 v1 Tname=A x13.4 y52.52");
    town.edit("n1 v2 dD");
    assert_eq!(list(&town, "8-10", 0.0), "8/137/83\n9/275/167\n10/550/335\n");
    town.edit("n2 v1 Tname=B x180 y90\nn3 v1 Tname=C x0.7 y-90");
    assert_eq!(expired(&town, 101), [(0, 0), (255, 0), (128, 255)].into());
    assert_eq!(list(&town, "0", 16.0), "0/0/0\n");
}

#[test]
fn changed_parts_are_the_segments_that_differ_and_the_land_between() {
    let (mut town, [old, new]) = forest();
    let moved = [OUTER[2], MOVED].map(|corner| LineString::from(vec![OUTER[1], corner, OUTER[3]]));
    let on_moved = |tile: &Rect| moved.iter().any(|line| tile.intersects(line));
    let expected = touched(0.1, |tile| on_moved(tile) || tile.intersects(&old) != tile.intersects(&new));
    assert_eq!(changed_parts(&town, 100), expected);
    assert!(expected.len() < expired(&town, 100).len() / 2);

    let retagged = "r1 v2 Ttype=multipolygon,landuse=grass Mw1@,w2@,w3@,w4@";
    for (since, edit) in (101..).zip([retagged, "w3 v2 Nn4,n5", "w3 v3 Nn4,n1"]) {
        town.edit(edit);
        let whole = expired(&town, since);
        assert_eq!(changed_parts(&town, since), whole, "{edit}");
    }
    town.edit("r1 v3 Ttype=multipolygon,landuse=grass Mw1@,w2@,w3@");
    let hole = Polygon::new(INNER.to_vec().into(), Vec::new());
    assert_eq!(changed_parts(&town, 104), touched(0.1, |tile| tile.intersects(&hole)));
}

#[test]
fn changed_parts_include_a_new_direction_and_a_new_role() {
    let points = [(100.5, 100.5), (101.5, 100.5), (102.5, 100.5), (120.5, 120.5), (121.5, 120.5)];
    let ways = "w1 v1 Toneway=yes Nn1,n2,n3\nw2 v1 Nn4,n5";
    let mut town = Town::new(&format!("{}{ways}\nr1 v1 Ttype=route Mw1@,w2@", nodes(&points)));
    let steps: [(&str, &[(u32, u32)]); 4] = [
        ("w1 v2 Toneway=yes Nn3,n2,n1", &[(100, 100), (101, 100), (102, 100)]),
        ("w1 v3 Toneway=yes Nn3,n2", &[(100, 100), (101, 100)]),
        ("r1 v2 Ttype=route Mw1@,w2@forward", &[(120, 120), (121, 120)]),
        ("r1 v3 Ttype=route Mw2@forward", &[(101, 100), (102, 100)]),
    ];
    for (since, (edit, tiles)) in (100..).zip(steps) {
        town.edit(edit);
        assert_eq!(Vec::from_iter(changed_parts(&town, since)), tiles, "{edit}");
    }
}

#[test]
fn past_the_most_tiles_an_error_or_a_gap_says_to_draw_everything() {
    let (mut town, _) = forest();
    let at_most = |zooms, max_tiles| {
        let mut options = at_zoom(zooms);
        options.max_tiles = max_tiles;
        Report::Tiles(options)
    };
    let views = Views::since(&town, 100);
    let lines = views.report(Report::Tiles(at_zoom("6-8"))).lines().count() as u64;
    views.report(at_most("6-8", lines));
    let mut written = Vec::new();
    let refused = call(|| at_most("6-8", lines - 1).write(&views.step(), &mut written));
    refused.fails(ErrorKind::Limit).says("everything is to be drawn again");
    assert_eq!(written, b"");

    let few = at_most("8", 10);
    follow(&town, few, Some(100)).succeeds();
    follow(&town, few, None).succeeds();
    assert!(read(town.path("out/000000001.gap")).contains("everything is to be drawn again"));
    town.edit(&node(9, 1, (50.5, 50.5)));
    follow(&town, few, None).succeeds();
    assert_eq!(read(town.path("out/000000002.tiles")), "8/50/50\n");
}
