//! The default tables, and how edits reach them.

use osmtide_fixtures::{Town, update};
use osmtide_model::{ErrorKind, Sequence};
use osmtide_postgis::{Srid, Verdict};
use osmtide_store::{ImportOptions, import};
use osmtide_testkit::{Folder, Quirks, Scene, World};

use crate::calls::{built_town, rows_in_and_out};
use crate::database::{Db, TABLES};
use crate::samples::TOWN;

const SHAPES: &str = "SELECT osm_type || osm_id, ST_AsText(geom) FROM";

#[test]
fn the_first_sync_fills_and_indexes_the_four_tables() {
    let (town, db) = built_town();
    let point =
        db.sql("SET TIME ZONE UTC; SELECT osm_type, osm_id, version, timestamp, tags, ST_AsEWKT(geom) FROM osm.points");
    assert_eq!(point, r#"n|5|1|2020-02-03 04:05:06+00|{"name": "Tide", "amenity": "cafe"}|SRID=4326;POINT(2 3)"#);
    assert_eq!(db.sql(&format!("{SHAPES} osm.lines")), "w1|LINESTRING(0 0,1 0)");
    assert_eq!(db.sql(&format!("{SHAPES} osm.polygons")), "r1|MULTIPOLYGON(((0 0,1 0,1 1,0 1,0 0)))");
    let members = r#"[{"ref": 1, "role": "", "type": "w"}, {"ref": 5, "role": "stop", "type": "n"}]"#;
    assert_eq!(db.sql("SELECT members FROM osm.relations WHERE osm_id = 2"), members);
    assert_eq!(db.sql("SELECT sequence, timestamp = '2027-01-15 09:40Z' FROM osm.state"), "100|t");
    assert_eq!(
        db.sql("SELECT tablename FROM pg_indexes WHERE indexdef LIKE '%gist (geom)' ORDER BY 1"),
        "lines\npoints\npolygons"
    );
    db.tables(&town).assert_up_to_date();
}

#[test]
fn a_moved_node_under_a_way_under_a_multipolygon_rewrites_that_row_alone() {
    let (mut town, db) = built_town();
    town.edit("n4 v2 x0 y2");
    db.tables(&town).sync().succeeds();
    assert_eq!(db.sql(&format!("{SHAPES} osm.polygons")), "r1|MULTIPOLYGON(((0 0,1 0,1 1,0 2,0 0)))");
    let rewritten =
        TABLES.map(|table| db.sql(&format!("SELECT osm_id FROM osm.{table} t, osm.state s WHERE t.xmin = s.xmin")));
    assert_eq!(rewritten, ["", "", "1", ""]);
    db.assert_fresh(&town);
}

#[test]
fn a_way_that_closes_moves_to_the_polygons_and_back() {
    let (mut town, db) = built_town();
    for (version, nodes, expected) in [(1, "n1,n2,n3", "line"), (2, "n1,n2,n3,n1", "polygon"), (3, "n2,n3,n1", "line")]
    {
        town.edit(&format!("w9 v{version} Tbuilding=yes N{nodes}"));
        db.tables(&town).sync().succeeds();
        let query =
            "SELECT 'line' FROM osm.lines WHERE osm_id = 9; SELECT 'polygon' FROM osm.polygons WHERE osm_id = 9";
        assert_eq!(db.sql(query), expected);
    }
}

#[test]
fn a_ring_that_breaks_is_counted_and_returns_when_mended() {
    let (mut town, db) = built_town();
    let whole = db.sql("TABLE osm.polygons");
    town.edit("w3 v2 Nn3,n4");
    assert_eq!(db.tables(&town).sync().succeeds().omissions.broken["open_ring"], 1);
    assert_eq!(db.sql("TABLE osm.polygons; SELECT count(*) FROM osm.relations"), "2");
    town.edit("w3 v3 Nn3,n4,n1");
    db.tables(&town).sync().succeeds();
    assert_eq!(db.sql("TABLE osm.polygons"), whole);
}

#[test]
fn state_moves_with_a_diff_that_changes_no_row() {
    let (mut town, db) = built_town();
    for (diff, expected) in [("n99 v1 x5 y5", "101|41"), ("", "102|42")] {
        town.edit(diff);
        assert_eq!(rows_in_and_out(&db.tables(&town).sync().succeeds()), [0, 0]);
        assert_eq!(
            db.sql("SELECT sequence, extract(minute FROM timestamp AT TIME ZONE 'UTC') FROM osm.state"),
            expected
        );
    }
}

#[test]
fn tags_stay_data() {
    let folder = Folder::new();
    let db = Db::new();
    let tables = db.tables_of_folder(folder.as_ref());
    let import_opl = |opl: &str| {
        folder.write("odd.opl", opl);
        let options = ImportOptions { overwrite: true, ..ImportOptions::default() };
        import(&folder.path("odd.opl"), &folder.path("s.tide"), &options).unwrap();
    };
    let tags = r#"a%0%b=c%0%d,q='"\%9%%a%%1f%%7f%);--,twice=1,twice=2,é=%1f600%,z="#;
    import_opl(&format!("n1 T{tags} x1 y1\nr1 Mn1@%0%\"\n"));
    tables.sync().succeeds();
    let expected = serde_json::json!({
        "a\u{fffd}b": "c\u{fffd}d", "q": "'\"\\\t\n\u{1f}\u{7f});--", "twice": "1", "é": "😀", "z": "",
    });
    assert_eq!(db.sql("SELECT tags FROM osm.points").parse::<serde_json::Value>().unwrap(), expected);
    assert_eq!(db.sql("SELECT members->0->>'role', version, timestamp FROM osm.relations"), "\u{fffd}\"|null|null");
    assert_eq!(db.sql("SELECT sequence, timestamp FROM osm.state"), "null|null");
    tables.assert_equal();
    folder.write("m.toml", "[[table]]\nname = 't'\ngeometry = 'point'\ncolumns = [{ name = 'c' }]");
    import_opl("n1 Tc=x%0%y x1 y1\n");
    tables.mapping("m.toml").rebuild().succeeds();
    assert_eq!(db.sql("SELECT c FROM osm.t"), "x\u{fffd}y");
}

#[test]
fn web_mercator_is_that_of_postgis() {
    let (mut town, db) = built_town();
    let web = db.tables(&town).schema("web").srid(Srid::Mercator);
    web.sync().succeeds();
    town.edit("n4 v2 x-179.5 y88\nn6 v1 Ta=b x0 y-90");
    db.tables(&town).sync().succeeds();
    db.tables(&town).schema("web").sync().fails(ErrorKind::Position).says("another SRID");
    web.sync().succeeds();
    web.assert_equal();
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
        let store = scene.path("s.tide");
        import(&scene.path(Scene::REPLICA), &store, &ImportOptions::default()).unwrap();
        let db = Db::new();
        let tables = db.tables_of_folder(&scene.path(""));
        for round in 0..8 {
            tables.sync().succeeds();
            (0..=round % 3).for_each(|_| drop(scene.publish(40)));
            update(&store, scene.stream.folder(), None);
        }
        assert_eq!(tables.sync().succeeds().synced.rebuilt, None);
        db.assert_fresh_of_folder(&scene.path(""));
    }
}

/// A line for the state if it differs, and one for each table that does.
fn differences(verdict: &Verdict) -> Vec<String> {
    let mut lines = Vec::from_iter((!verdict.state_equal).then(|| "state".to_owned()));
    for (name, table) in verdict.tables.iter().filter(|(_, table)| !table.examples.is_empty()) {
        let counts = format!("{} missing, {} different, {} extra", table.missing, table.different, table.extra);
        lines.push(format!("{name}: {counts} ({})", table.examples.join(", ")));
    }
    lines
}

#[test]
fn verify_names_each_kind_of_difference_and_a_rebuild_mends_it() {
    let mut town = Town::new(TOWN);
    let db = Db::new();
    let tables = db.tables(&town);
    tables.verify().fails(ErrorKind::Usage).says("postgis sync");
    tables.sync().succeeds();
    town.edit("n5 v2 dD");
    assert_eq!(tables.assert_equal().sequence, Some(Sequence(100)));
    tables.sync().succeeds();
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
        ("UPDATE osm.state SET sequence = 7", "state"),
    ] {
        db.sql(damage);
        let found = differences(&tables.assert_unequal());
        assert!(found.len() == 1 && found[0].contains(expected), "{found:?}");
        tables.rebuild().succeeds();
        tables.assert_equal();
    }
}
