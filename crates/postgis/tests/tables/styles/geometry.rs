//! Geometry by osm2pgsql's rules.

use osmtide_testkit::{Program, osmium_opl, shared_data};

use super::Styled;
use crate::database::CLUSTER;
use crate::samples::example_style;

/// A square with a hole. Node 99 and way 99 are missing.
const SHAPES: &str = "
    n1 x0 y0\nn2 x0 y4\nn3 x4 y4\nn4 x4 y0\nn5 x1 y1\nn6 x1 y2\nn7 x2 y1
    w1 Ta=b Nn3,n4,n99,n1,n2,n3\nw2 Nn5,n6,n7,n5\nw3 Nn1,n2\nw4 Nn3,n2\nw5 Nn2,n6
    r1 Ta=b Mw1@,w99@,w2@,n5@\nr2 Ta=b Mw3@,w4@,w5@,n1@,n2@";

#[test]
fn every_constructor_and_function_gives_the_right_value() {
    let cases = [
        ("w1", "o:as_linestring()", "LINESTRING(4 4,4 0,0 0,0 4,4 4)"),
        ("w1", "o:as_polygon()", "POLYGON((0 0,4 0,4 4,0 4,0 0))"),
        ("w1", "o:as_point(-2)", "POINT(0 4)"),
        ("w1", "o:as_point(3)", "null"),
        ("w1", "o:as_point() == o:as_point(-1)", "true"),
        ("w1", "o:as_linestring():simplify(3)", "LINESTRING(4 4,0 0,4 4)"),
        ("w1", "o:as_linestring():simplify(9)", "null"),
        ("w1", "o:as_linestring():segmentize(6)", "MULTILINESTRING((4 4,4 0,2 0),(2 0,0 0,0 4),(0 4,4 4))"),
        ("w1", "o:as_linestring():length()", "16.0"),
        ("w1", "o:as_linestring():centroid()", "POINT(2 2)"),
        ("w1", "o:as_polygon():pole_of_inaccessibility{ stretch = 2 }", "POINT(2 2)"),
        ("w1", "o:as_polygon():transform(3857):srid()", "3857"),
        // osm2pgsql's digits, which are not the exact formula's.
        ("w1", "('%.7f'):format(select(4, o:as_point():transform(3857):get_bbox()))", "445640.1096100"),
        ("w1", "table.concat({ o:get_bbox() }, ' ')", "0.0 0.0 4.0 4.0"),
        ("r1", "o:as_multipolygon()", "POLYGON((0 0,4 0,4 4,0 4,0 0),(1 1,1 2,2 1,1 1))"),
        ("r1", "o:as_multipolygon():area()", "15.5"),
        ("r1", "o:as_multipolygon():n_points()", "9"),
        ("r1", "o:as_multipolygon():centroid()", "POINT(2.022 2.022)"),
        ("r1", "o:as_multipolygon():pole_of_inaccessibility():get_bbox() // 0.1", "25.0"),
        ("r1", "o:as_multipoint()", "POINT(1 1)"),
        ("r1", "o:as_geometrycollection():geometry_n(3):geometry_type()", "POINT"),
        ("r2", "o:as_multipolygon()", "null"),
        ("r2", "o:as_multipoint():centroid()", "POINT(0 2)"),
        ("r2", "o:as_multilinestring():line_merge()", "MULTILINESTRING((0 0,0 4,4 4),(0 4,1 2))"),
        ("r2", "#o:as_geometrycollection()", "5"),
    ];
    let calls =
        cases.iter().enumerate().map(|(n, (id, code, _))| format!("if is(o, '{id}') then add({n}, {code}) end\n"));
    let style = format!(
        "local t = osm2pgsql.define_table{{ name = 't', columns = {{ {{ column = 'n', type = 'int' }}, {{ column = 'value' }},
            {{ column = 'geom', type = 'geometry', projection = 4326 }} }} }}
        local function is(o, id) return o.type:sub(1, 1) .. o.id == id end
        local function add(n, value)
            t:insert(type(value) == 'userdata' and {{ n = n, geom = value }} or {{ n = n, value = tostring(value) }})
        end
        function osm2pgsql.process_way(o)
            {}
            if is(o, 'r1') then
                t:insert{{ n = -1, value = o:as_multipolygon():spherical_area(), geom = o:as_multipolygon() }}
                t:insert{{ n = -2, value = o:as_multilinestring():spherical_length(), geom = o:as_multilinestring() }}
            end
        end
        osm2pgsql.process_relation = osm2pgsql.process_way",
        String::from_iter(calls)
    );
    let styled = Styled::built(SHAPES, &style);
    let expected = cases.map(|(_, _, value)| value).join("\n");
    styled.assert("SELECT coalesce(value, ST_AsText(geom, 3)) FROM t WHERE n >= 0 ORDER BY n", &expected);
    let measure = "ST_Area(geom::geography) + ST_Length(geom::geography)";
    styled.assert(&format!("SELECT abs(value::float8 / ({measure}) - 1) < 1e-9 FROM t WHERE n < 0"), "t\nt");
}

#[test]
fn utm_zones_agree_with_postgis_and_leave_out_what_is_far_away() {
    let opl = "n1 Ta=b x9.5 y47.1\nn2 Ta=b x-20 y-33.3\nn3 Ta=b x40 y81\nn4 Ta=b x99 y0.5";
    let style = "local t = osm2pgsql.define_node_table('t', {
            { column = 'plain', type = 'point', projection = 4326 },
            { column = 'north', type = 'point', projection = 25832 },
            { column = 'south', type = 'point', projection = 32731 } })
        function osm2pgsql.process_node(object)
            local point = object:as_point()
            t:insert({ plain = point, north = point, south = point:transform(32731) })
        end";
    let styled = Styled::new(opl, style);
    assert_eq!(styled.tables().sync().succeeds().omissions.broken["invalid_projection"], 1);
    let gaps = "ST_Distance(north, ST_Transform(plain, 25832)), ST_Distance(south, ST_Transform(plain, 32731))";
    styled.assert(&format!("SELECT greatest({gaps}) < 0.001 FROM t"), "t\nt\nt");
}

#[test]
fn a_polygon_that_its_projection_makes_invalid_is_left_out() {
    // In Mercator the long edge passes on the other side of node 4.
    let opl = "n1 x0 y0\nn2 x60 y60\nn3 x0 y70\nn4 x30 y31\nw1 Ta=b Nn1,n2,n3,n4,n1\nw2 Ta=b Nn1,n2,n3,n1";
    let styled = Styled::new(opl, &example_style());
    assert_eq!(styled.tables().sync().succeeds().omissions.broken["invalid_projection"], 1);
    styled.assert("SELECT area_id, ST_IsValid(geom) FROM areas", "2|t");
}

#[test]
#[ignore = "needs ../shared/data"]
fn real_edits_give_the_tables_of_a_fresh_import_by_osm2pgsql() {
    let [old, new] = ["2021-04-21", "2023-12-26"].map(|date| shared_data(&format!("snapshots/monaco-{date}.osm.pbf")));
    let mut styled = Styled::new(&osmium_opl(&old), &example_style());
    styled.tables().schema("ours").sync().succeeds();
    let expected = styled.town.path("expected.osm.pbf");
    let diff = styled.town.publish(&[]);
    Program::osmium("derive-changes -O").arg(&old).arg(&new).arg("-o").arg(&diff).succeeds();
    Program::osmium("apply-changes").arg(&old).arg(&diff).arg("-o").arg(&expected).succeeds();
    styled.town.update();
    styled.tables().schema("ours").sync().succeeds();
    let peer = Program::osm2pgsql_2().args("--slim -O flex -S").arg(styled.town.path("style.lua"));
    peer.arg("-d").arg(CLUSTER.address(&styled.db.name)).arg(&expected).succeeds();
    for table in ["places", "roads", "areas"] {
        let rows = |schema| format!("SELECT to_jsonb(t) - 'geom', ST_Normalize(geom)::text FROM {schema}.{table} t");
        let [ours, theirs] = ["ours", "public"].map(rows);
        styled.assert(&format!("({ours} EXCEPT ALL {theirs}) UNION ALL ({theirs} EXCEPT ALL {ours})"), "");
        styled.assert(&format!("SELECT count(*) > 1000 FROM ours.{table}"), "t");
    }
}
