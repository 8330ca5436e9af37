//! Backups, other stores and mappings, and what users have built on the tables.

use std::fs;

use osmtide_testkit::Program;

use crate::database::{CLUSTER, Db, text};
use crate::support::Site;
use crate::{TOWN, town};

const NAMES: &str = "[[table]]\nname = 'points'\ngeometry = 'point'\ncolumns = [{ name = 'name' }]";

#[test]
fn a_restored_database_catches_up() {
    let (mut site, db) = town();
    let tool = |name| Program::new(name).arg("-d").arg(CLUSTER.address(&db.name)).within(site.path(""));
    let restore = tool("pg_restore").args("--clean backup");
    tool("pg_dump").args("-Fc -n osm -f backup").succeeds();
    site.edit("n2 v2 x3 y0");
    db.sync(&site, "").succeeds();
    site.edit("n5 v2 dD");
    restore.succeeds();
    let summary = db.sync(&site, "--json").succeeds().json();
    assert!(summary["from"] == 0 && summary["rebuilt"].is_null(), "{summary}");
    db.assert_fresh(&site);
}

#[test]
fn a_restored_store_or_an_expired_cursor_rebuilds_under_the_users_views_and_grants() {
    let (mut site, db) = town();
    db.sql("CREATE VIEW names AS SELECT tags->>'name' FROM osm.points; GRANT SELECT ON osm.points TO PUBLIC");
    fs::copy(site.path("s.tide"), site.path("backup.tide")).unwrap();
    let restore = |site: &Site| {
        ["s.tide-wal", "s.tide-shm"].into_iter().for_each(|file| drop(fs::remove_file(site.path(file))));
        fs::copy(site.path("backup.tide"), site.path("s.tide")).unwrap();
    };
    site.edit("n5 v2 Tname=Ebb x2 y3");
    db.sync(&site, "").succeeds();
    restore(&site);
    db.verify(&site, "").exits(4).says("ahead");
    assert!(db.sync(&site, "").succeeds().says("ahead of the store").stdout.contains("1 row in, 1 out"));
    assert_eq!(db.sql("TABLE names"), "Tide");
    site.output("update s.tide");
    site.edit("n5 v3 Tname=Flood x2 y3");
    site.output("update s.tide --retain 0s");
    site.edit("n6 v1 x1 y1");
    // The sync by hand has a hold, so the feed still reaches its cursor.
    db.verify(&site, "").succeeds();
    site.output("drop-follower s.tide postgis");
    site.edit("n6 v2 x1 y2");
    db.sync(&site, "").succeeds().says("older than the feed");
    assert_eq!(db.sql("TABLE names; SELECT has_table_privilege('public', 'osm.points', 'SELECT')"), "Flood\nt");
    db.assert_fresh(&site);
}

#[test]
fn another_store_or_mapping_is_rebuilt_only_on_request() {
    let (site, db) = town();
    let other = Site::of_opl("n7 v1 Tname=Other x1 y1");
    let before = db.sql("TABLE osm.points; TABLE osm.state");
    site.write("m.toml", NAMES);
    db.sync(&other, "").exits(4).says("another store").says("--rebuild");
    db.verify(&other, "").exits(4).says("another store");
    db.sync(&site, "--mapping m.toml").exits(4).says("another mapping").says("--rebuild");
    assert_eq!(db.sql("TABLE osm.points; TABLE osm.state"), before);
    db.sync(&other, "--rebuild").succeeds();
    db.assert_fresh(&other);
}

#[test]
fn a_swap_keeps_grants_and_refuses_to_break_a_view() {
    let (site, db) = town();
    site.write("m.toml", NAMES);
    db.sql("CREATE VIEW cafes AS TABLE osm.points; GRANT SELECT ON osm.points TO PUBLIC; CREATE TABLE osm.own ()");
    db.sql("CREATE INDEX by_tags ON osm.points USING gin (tags)");
    db.sync(&site, "--mapping m.toml --srid 3857 --rebuild").exits(4).says("used by view cafes");
    db.sql("DROP VIEW cafes");
    db.sync(&site, "--mapping m.toml --srid 3857 --rebuild").succeeds().says("CREATE INDEX by_tags ON osm.points");
    assert_eq!(db.sql("SELECT name, has_table_privilege('public', 'osm.points', 'SELECT') FROM osm.points"), "Tide|t");
    assert_eq!(db.sql("SELECT tablename FROM pg_tables WHERE schemaname = 'osm' ORDER BY 1"), "own\npoints\nstate");
    // A table is added beside one that stays.
    db.sql("CREATE VIEW cafes AS TABLE osm.points");
    site.write("m.toml", &format!("{NAMES}\n[[table]]\nname = 'ways'\ngeometry = 'line'"));
    db.sync(&site, "--mapping m.toml --srid 3857 --rebuild").succeeds();
    assert_eq!(db.sql("SELECT name FROM cafes; SELECT osm_id FROM osm.ways"), "Tide\n1");
    db.verify(&site, "").succeeds();
}

#[test]
fn a_swap_waits_for_readers_and_shows_none_a_mixture() {
    let (mut site, db) = town();
    site.write("m.toml", NAMES);
    site.edit("n5 v2 Tname=Ebb x2 y3");
    let mut reading = db.connect();
    let mut begun = db.connect();
    text(&mut reading, "BEGIN ISOLATION LEVEL REPEATABLE READ; TABLE osm.state");
    text(&mut begun, "BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1");
    let sync = db.sync(&site, "--mapping m.toml --srid 3857 --rebuild").spawn();
    db.await_blocked_sync();
    let both = "SELECT sequence, tags->>'name' FROM osm.state, osm.points";
    assert_eq!(text(&mut reading, &format!("{both}; COMMIT")), "0|Tide");
    sync.wait().exited(0);
    assert_eq!(text(&mut begun, both), "1|Ebb");
}

#[test]
fn tables_of_others_and_newer_formats_are_never_touched() {
    let site = Site::of_opl(TOWN);
    let db = Db::new();
    db.sql(&format!("SET ROLE {}; CREATE SCHEMA osm", db.name));
    for table in ["lines", "state"] {
        db.sql(&format!("CREATE TABLE osm.{table} AS SELECT 42"));
        db.sync(&site, "--rebuild").exits(4).says(table).says("did not make it");
        assert_eq!(db.sql(&format!("TABLE osm.{table}; DROP TABLE osm.{table}")), "42");
    }
    db.sync(&site, "").succeeds();
    db.sql("UPDATE osm.state SET format = 2");
    db.sync(&site, "--rebuild").exits(2).says("format 2").says("upgrade");
    db.verify(&site, "").exits(2).says("format 2");
}

#[test]
fn a_lost_table_column_or_state_is_noticed() {
    let (site, db) = town();
    for damage in ["DROP TABLE osm.lines", "ALTER TABLE osm.points DROP tags", "DELETE FROM osm.state"] {
        db.sql(damage);
        db.sync(&site, "").exits(4).says("--rebuild");
        db.verify(&site, "").exits(4).says("--rebuild");
        db.sync(&site, "--rebuild").succeeds();
    }
    db.assert_fresh(&site);
}
