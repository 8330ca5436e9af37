//! Backups, other stores and mappings, and what users have built on the tables.

use std::time::Duration;
use std::{fs, thread};

use osmtide_fixtures::Town;
use osmtide_model::ErrorKind;
use osmtide_postgis::Srid;
use osmtide_store::{ReplicaOptions, Retention, StoreReplica};
use osmtide_testkit::Program;

use crate::calls::{built_town, open_store, revision_at, rows_in_and_out};
use crate::database::{CLUSTER, Db, text};
use crate::samples::TOWN;

const NAMES: &str = "[[table]]\nname = 'points'\ngeometry = 'point'\ncolumns = [{ name = 'name' }]";

#[test]
fn a_restored_database_catches_up() {
    let (mut town, db) = built_town();
    let tool = |name| Program::new(name).arg("-d").arg(CLUSTER.address(&db.name)).within(town.path(""));
    let restore = tool("pg_restore").args("--clean backup");
    tool("pg_dump").args("-Fc -n osm -f backup").succeeds();
    town.edit("n2 v2 x3 y0");
    db.tables(&town).sync().succeeds();
    town.edit("n5 v2 dD");
    restore.succeeds();
    let synced = db.tables(&town).sync().succeeds().synced;
    assert_eq!(synced.from, Some(revision_at(&town, 100)));
    assert_eq!(synced.rebuilt, None);
    db.assert_fresh(&town);
}

/// From now on the feed keeps only what a follower holds.
fn retain_nothing(town: &Town) {
    let options = ReplicaOptions { retention: Some(Retention::For(Duration::ZERO)), ..ReplicaOptions::default() };
    // Any commit saves the setting.
    StoreReplica::open(town.path("s.tide"), options).unwrap().compact().unwrap();
}

#[test]
fn a_restored_store_or_an_expired_cursor_rebuilds_under_the_users_views_and_grants() {
    let (mut town, db) = built_town();
    db.sql("CREATE VIEW names AS SELECT tags->>'name' FROM osm.points; GRANT SELECT ON osm.points TO PUBLIC");
    fs::copy(town.path("s.tide"), town.path("backup.tide")).unwrap();
    let restore = |town: &Town| {
        ["s.tide-wal", "s.tide-shm"].into_iter().for_each(|file| drop(fs::remove_file(town.path(file))));
        fs::copy(town.path("backup.tide"), town.path("s.tide")).unwrap();
    };
    town.edit("n5 v2 Tname=Ebb x2 y3");
    db.tables(&town).sync().succeeds();
    restore(&town);
    db.tables(&town).verify().fails(ErrorKind::Position).says("ahead");
    let summary = db.tables(&town).sync().warns("ahead of the store").succeeds();
    assert_eq!(rows_in_and_out(&summary), [1, 1]);
    assert_eq!(db.sql("TABLE names"), "Tide");
    town.update();
    town.edit("n5 v3 Tname=Flood x2 y3");
    retain_nothing(&town);
    town.edit("n6 v1 x1 y1");
    // The sync has a hold, so the feed still reaches its cursor.
    db.tables(&town).assert_equal();
    open_store(&town).drop_hold("tables").unwrap();
    town.edit("n6 v2 x1 y2");
    db.tables(&town).sync().warns("older than the feed").succeeds();
    assert_eq!(db.sql("TABLE names; SELECT has_table_privilege('public', 'osm.points', 'SELECT')"), "Flood\nt");
    db.assert_fresh(&town);
}

#[test]
fn another_store_or_mapping_is_rebuilt_only_on_request() {
    let (town, db) = built_town();
    let other = Town::new("n7 v1 Tname=Other x1 y1");
    let before = db.sql("TABLE osm.points; TABLE osm.state");
    town.write("m.toml", NAMES);
    db.tables(&other).sync().fails(ErrorKind::Position).says("another store").says("--rebuild");
    db.tables(&other).verify().fails(ErrorKind::Position).says("another store");
    db.tables(&town).mapping("m.toml").sync().fails(ErrorKind::Position).says("another mapping").says("--rebuild");
    assert_eq!(db.sql("TABLE osm.points; TABLE osm.state"), before);
    db.tables(&other).rebuild().succeeds();
    db.assert_fresh(&other);
}

#[test]
fn a_swap_keeps_grants_and_refuses_to_break_a_view() {
    let (town, db) = built_town();
    town.write("m.toml", NAMES);
    let mapped = db.tables(&town).mapping("m.toml").srid(Srid::Mercator);
    db.sql("CREATE VIEW cafes AS TABLE osm.points; GRANT SELECT ON osm.points TO PUBLIC; CREATE TABLE osm.own ()");
    db.sql("CREATE INDEX by_tags ON osm.points USING gin (tags)");
    mapped.rebuild().fails(ErrorKind::Database).says("used by view cafes");
    db.sql("DROP VIEW cafes");
    mapped.rebuild().warns("CREATE INDEX by_tags ON osm.points").succeeds();
    assert_eq!(db.sql("SELECT name, has_table_privilege('public', 'osm.points', 'SELECT') FROM osm.points"), "Tide|t");
    assert_eq!(db.sql("SELECT tablename FROM pg_tables WHERE schemaname = 'osm' ORDER BY 1"), "own\npoints\nstate");
    // A table is added beside one that stays.
    db.sql("CREATE VIEW cafes AS TABLE osm.points");
    town.write("m.toml", format!("{NAMES}\n[[table]]\nname = 'ways'\ngeometry = 'line'"));
    mapped.rebuild().succeeds();
    assert_eq!(db.sql("SELECT name FROM cafes; SELECT osm_id FROM osm.ways"), "Tide\n1");
    db.tables(&town).assert_equal();
}

#[test]
fn a_swap_waits_for_readers_and_shows_none_a_mixture() {
    let (mut town, db) = built_town();
    town.write("m.toml", NAMES);
    town.edit("n5 v2 Tname=Ebb x2 y3");
    let mut reading = db.connect();
    let mut begun = db.connect();
    text(&mut reading, "BEGIN ISOLATION LEVEL REPEATABLE READ; TABLE osm.state");
    text(&mut begun, "BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1");
    let names = db.tables(&town).mapping("m.toml").srid(Srid::Mercator);
    let sync = thread::spawn(move || names.rebuild());
    db.await_blocked_sync();
    let both = "SELECT sequence, tags->>'name' FROM osm.state, osm.points";
    assert_eq!(text(&mut reading, &format!("{both}; COMMIT")), "100|Tide");
    sync.join().unwrap().succeeds();
    assert_eq!(text(&mut begun, both), "101|Ebb");
}

#[test]
fn tables_of_others_and_newer_formats_are_never_touched() {
    let town = Town::new(TOWN);
    let db = Db::new();
    db.sql(&format!("SET ROLE {}; CREATE SCHEMA osm", db.name));
    for table in ["lines", "state"] {
        db.sql(&format!("CREATE TABLE osm.{table} AS SELECT 42"));
        db.tables(&town).rebuild().fails(ErrorKind::Database).says(table).says("did not make it");
        assert_eq!(db.sql(&format!("TABLE osm.{table}; DROP TABLE osm.{table}")), "42");
    }
    db.tables(&town).sync().succeeds();
    db.sql("UPDATE osm.state SET format = 2");
    db.tables(&town).rebuild().fails(ErrorKind::Input).says("format 2").says("upgrade");
    db.tables(&town).verify().fails(ErrorKind::Input).says("format 2");
}

#[test]
fn a_lost_table_column_or_state_is_noticed() {
    let (town, db) = built_town();
    for damage in ["DROP TABLE osm.lines", "ALTER TABLE osm.points DROP tags", "DELETE FROM osm.state"] {
        db.sql(damage);
        db.tables(&town).sync().fails(ErrorKind::Damage).says("--rebuild");
        db.tables(&town).verify().fails(ErrorKind::Damage).says("--rebuild");
        db.tables(&town).rebuild().succeeds();
    }
    db.assert_fresh(&town);
}
