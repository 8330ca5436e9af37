//! The default tables, and how edits reach them.

use osmtide_testkit::{Quirks, Scene, World};

use crate::database::{Db, TABLES};
use crate::support::Site;
use crate::{TOWN, town};

const SHAPES: &str = "SELECT osm_type || osm_id, ST_AsText(geom) FROM";

#[test]
fn the_first_sync_fills_and_indexes_the_four_tables() {
    let (site, db) = town();
    let point =
        db.sql("SET TIME ZONE UTC; SELECT osm_type, osm_id, version, timestamp, tags, ST_AsEWKT(geom) FROM osm.points");
    assert_eq!(point, r#"n|5|1|2020-02-03 04:05:06+00|{"name": "Tide", "amenity": "cafe"}|SRID=4326;POINT(2 3)"#);
    assert_eq!(db.sql(&format!("{SHAPES} osm.lines")), "w1|LINESTRING(0 0,1 0)");
    assert_eq!(db.sql(&format!("{SHAPES} osm.polygons")), "r1|MULTIPOLYGON(((0 0,1 0,1 1,0 1,0 0)))");
    let members = r#"[{"ref": 1, "role": "", "type": "w"}, {"ref": 5, "role": "stop", "type": "n"}]"#;
    assert_eq!(db.sql("SELECT members FROM osm.relations WHERE osm_id = 2"), members);
    assert_eq!(db.sql("SELECT sequence, timestamp = '2030-01-01Z' FROM osm.state"), "0|t");
    assert_eq!(
        db.sql("SELECT tablename FROM pg_indexes WHERE indexdef LIKE '%gist (geom)' ORDER BY 1"),
        "lines\npoints\npolygons"
    );
    assert!(db.sync(&site, "").succeeds().stdout.contains("up to date"));
}

#[test]
fn a_moved_node_under_a_way_under_a_multipolygon_rewrites_that_row_alone() {
    let (mut site, db) = town();
    site.edit("n4 v2 x0 y2");
    db.sync(&site, "").succeeds();
    assert_eq!(db.sql(&format!("{SHAPES} osm.polygons")), "r1|MULTIPOLYGON(((0 0,1 0,1 1,0 2,0 0)))");
    let rewritten =
        TABLES.map(|table| db.sql(&format!("SELECT osm_id FROM osm.{table} t, osm.state s WHERE t.xmin = s.xmin")));
    assert_eq!(rewritten, ["", "", "1", ""]);
    db.assert_fresh(&site);
}

#[test]
fn a_way_that_closes_moves_to_the_polygons_and_back() {
    let (mut site, db) = town();
    for (version, nodes, expected) in [(1, "n1,n2,n3", "line"), (2, "n1,n2,n3,n1", "polygon"), (3, "n2,n3,n1", "line")]
    {
        site.edit(&format!("w9 v{version} Tbuilding=yes N{nodes}"));
        db.sync(&site, "").succeeds();
        let query =
            "SELECT 'line' FROM osm.lines WHERE osm_id = 9; SELECT 'polygon' FROM osm.polygons WHERE osm_id = 9";
        assert_eq!(db.sql(query), expected);
    }
}

#[test]
fn a_ring_that_breaks_is_counted_and_returns_when_mended() {
    let (mut site, db) = town();
    let whole = db.sql("TABLE osm.polygons");
    site.edit("w3 v2 Nn3,n4");
    assert_eq!(db.sync(&site, "--json").succeeds().json()["broken"]["open_ring"], 1);
    assert_eq!(db.sql("TABLE osm.polygons; SELECT count(*) FROM osm.relations"), "2");
    site.edit("w3 v3 Nn3,n4,n1");
    db.sync(&site, "").succeeds();
    assert_eq!(db.sql("TABLE osm.polygons"), whole);
}

#[test]
fn state_moves_with_a_diff_that_changes_no_row() {
    let (mut site, db) = town();
    for (diff, expected) in [("n99 v1 x5 y5", "1|2"), ("", "2|3")] {
        site.edit(diff);
        assert!(db.sync(&site, "").succeeds().stdout.contains("0 rows in, 0 out"));
        assert_eq!(db.sql("SELECT sequence, extract(day FROM timestamp AT TIME ZONE 'UTC') FROM osm.state"), expected);
    }
}

#[test]
fn tags_stay_data() {
    let site = Site::empty();
    let db = Db::new();
    let tags = r#"a%0%b=c%0%d,q='"\%9%%a%%1f%%7f%);--,twice=1,twice=2,é=%1f600%,z="#;
    site.write("odd.opl", &format!("n1 T{tags} x1 y1\nr1 Mn1@%0%\"\n"));
    site.output("import odd.opl s.tide");
    db.sync(&site, "").succeeds();
    let expected = serde_json::json!({
        "a\u{fffd}b": "c\u{fffd}d", "q": "'\"\\\t\n\u{1f}\u{7f});--", "twice": "1", "é": "😀", "z": "",
    });
    assert_eq!(db.sql("SELECT tags FROM osm.points").parse::<serde_json::Value>().unwrap(), expected);
    assert_eq!(db.sql("SELECT members->0->>'role', version, timestamp FROM osm.relations"), "\u{fffd}\"|null|null");
    assert_eq!(db.sql("SELECT sequence, timestamp FROM osm.state"), "null|null");
    db.verify(&site, "").succeeds();
    site.write("m.toml", "[[table]]\nname = 't'\ngeometry = 'point'\ncolumns = [{ name = 'c' }]");
    site.write("odd.opl", "n1 Tc=x%0%y x1 y1\n");
    site.output("import odd.opl s.tide -O");
    db.sync(&site, "--mapping m.toml --rebuild").succeeds();
    assert_eq!(db.sql("SELECT c FROM osm.t"), "x\u{fffd}y");
}

#[test]
fn web_mercator_is_that_of_postgis() {
    let (mut site, db) = town();
    db.sync(&site, "--schema web --srid 3857").succeeds();
    site.edit("n4 v2 x-179.5 y88\nn6 v1 Ta=b x0 y-90");
    db.sync(&site, "").succeeds();
    db.sync(&site, "--schema web").exits(4).says("another SRID");
    db.sync(&site, "--schema web --srid 3857").succeeds();
    db.verify(&site, "--schema web").succeeds();
    for table in &TABLES[..3] {
        let close = "ST_HausdorffDistance(w.geom, ST_Transform(o.geom, 3857)) < 1e-6";
        assert_eq!(
            db.sql(&format!("SELECT {close} FROM web.{table} w JOIN osm.{table} o USING (osm_id) WHERE osm_id <> 6")),
            "t"
        );
    }
    assert_eq!(db.sql("SELECT ST_Y(geom) BETWEEN -7e7 AND -2e7 FROM web.points WHERE osm_id = 6"), "t");
}

#[test]
fn random_edits_leave_what_a_first_load_gives() {
    for (seed, quirks) in [Quirks::default(), Quirks::ALL].into_iter().enumerate() {
        let mut scene = Scene::of(World::new(seed as u64, 600, quirks), 0);
        let site = Site::empty();
        let db = Db::new();
        site.osmtide("import").arg(scene.path(Scene::REPLICA)).arg("s.tide").succeeds();
        for round in 0..8 {
            db.sync(&site, "").succeeds();
            (0..=round % 3).for_each(|_| drop(scene.publish(40)));
            site.output("update s.tide");
        }
        assert!(db.sync(&site, "--json").succeeds().json()["rebuilt"].is_null());
        db.assert_fresh(&site);
    }
}

#[test]
fn verify_names_each_kind_of_difference_and_a_rebuild_mends_it() {
    let mut site = Site::of_opl(TOWN);
    let db = Db::new();
    db.verify(&site, "").exits(2).says("postgis sync");
    db.sync(&site, "").succeeds();
    site.edit("n5 v2 dD");
    assert_eq!(db.verify(&site, "--json").succeeds().json()["sequence"], 0);
    db.sync(&site, "").succeeds();
    for (damage, expected) in [
        ("DELETE FROM osm.lines", "lines: 1 missing, 0 different, 0 extra (w1)"),
        (
            "UPDATE osm.polygons SET geom = ST_Translate(geom, 1e-9, 0)",
            "polygons: 0 missing, 1 different, 0 extra (r1)",
        ),
        ("UPDATE osm.relations SET tags = '{}' WHERE osm_id = 2", "relations: 0 missing, 1 different, 0 extra (r2)"),
        (
            "INSERT INTO osm.lines VALUES ('n', -1), ('w', 0), ('r', 7)",
            "lines: 0 missing, 0 different, 3 extra (n-1, w0, r7)",
        ),
        ("ALTER TABLE osm.lines DROP CONSTRAINT lines_pkey; INSERT INTO osm.lines TABLE osm.lines", "1 different"),
        ("UPDATE osm.state SET sequence = 7", "state: another sequence"),
    ] {
        db.sql(damage);
        let report = db.verify(&site, "").exits(1).stdout;
        assert!(report.contains(expected) && report.lines().count() == 3, "{report}");
        db.sync(&site, "--rebuild").succeeds();
        db.verify(&site, "").succeeds();
    }
}
