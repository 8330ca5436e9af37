//! The data that many tests start from. The tests of the program include this file.

use std::fs;

use osmtide_testkit::repository;

/// A café, a road, a forest of two ways, and a route.
pub const TOWN: &str = "
    n1 v1 x0 y0
    n2 v1 x1 y0
    n3 v1 x1 y1
    n4 v1 x0 y1
    n5 v1 t2020-02-03T04:05:06Z Tamenity=cafe,name=Tide x2 y3
    w1 v1 Thighway=path Nn1,n2
    w2 v1 Nn1,n2,n3
    w3 v1 Nn3,n4,n1
    r1 v1 Ttype=multipolygon,landuse=forest Mw2@outer,w3@outer
    r2 v1 Ttype=route Mw1@,n5@stop
";

/// At zoom 3 the square reaches from the middle of tile 3/4/3 to that of 3/6/1.
pub const SQUARE: &str = "n1 v1 x22 y22\nn2 v1 x112 y22\nn3 v1 x112 y74\nn4 v1 x22 y74\nw1 v1 Ta=b Nn1,n2,n3,n4,n1";

/// The last two digits of the sequence, and the same number as each table has it after [`numbered_edit`].
pub const READING: &str =
    "SELECT sequence % 100, (SELECT version - 1 FROM osm.points), (SELECT ST_XMax(geom) - 1 FROM osm.lines),
    (SELECT ST_XMax(geom) - 1 FROM osm.polygons) FROM osm.state";

/// A diff of [`TOWN`] that leaves its number in the points, the lines and the polygons.
pub fn numbered_edit(number: u32) -> String {
    format!("n2 v{0} x{0} y0\nn5 v{0} Ta=b x2 y3", number + 1)
}

pub fn example_mapping() -> String {
    fs::read_to_string(repository().join("examples/mapping.toml")).unwrap()
}

pub fn example_style() -> String {
    fs::read_to_string(repository().join("examples/style.lua")).unwrap()
}
