//! Steps and their chunks: what each commits, what it costs, and tables that an earlier osmtide wrote.

use std::fmt::Write;
use std::{fs, thread};

use osmtide_fixtures::{Town, update};
use osmtide_model::Sequence;
use osmtide_store::Store;
use osmtide_testkit::{Folder, Program, eventually, heap, repository};

use crate::calls::{Tables, built_town, open_store, revision_at};
use crate::database::{Db, text};

/// Roads of four nodes, the first of which is a crossing. Road N is way N.
fn roads(numbers: std::ops::Range<u32>, version: u32) -> String {
    let mut nodes = String::new();
    let mut ways = String::new();
    for road in numbers {
        for (at, tags) in (0..).zip(["highway=crossing", "", "", ""]) {
            let x = f64::from(4 * road + at) * 1e-4;
            writeln!(nodes, "n{} v{version} T{tags} x{x:.4} y{version}", 4 * road + at).unwrap();
        }
        let [a, b, c, d] = [0, 1, 2, 3].map(|at| 4 * road + at);
        writeln!(ways, "w{road} v{version} Thighway=service Nn{a},n{b},n{c},n{d}").unwrap();
    }
    nodes + &ways
}

/// Three revisions, each of which is one step of several chunks for the store that comes with them.
fn three_steps() -> (Town, Db, Store) {
    let (mut town, db) = built_town();
    [100..130, 200..230, 300..330].into_iter().for_each(|numbers| town.edit(&roads(numbers, 1)));
    let store = open_store(&town).with_memory(16 << 10);
    (town, db, store)
}

#[test]
fn a_step_that_fails_in_its_last_chunk_shows_nothing_and_the_steps_before_it_stay() {
    let (town, db, store) = three_steps();
    db.sql("ALTER TABLE osm.lines ADD CONSTRAINT late CHECK (osm_id <> 229)");
    let sync = db.tables(&town).follower().unwrap();
    assert!(sync.run(&store).unwrap_err().to_string().contains("late"));
    let first = revision_at(&town, 101);
    assert_eq!(db.sql("SELECT revision, (SELECT max(osm_id) FROM osm.points) FROM osm.state"), format!("{first}|516"));
    assert_eq!(Vec::from_iter(store.holds().unwrap().iter().map(|hold| hold.revision)), [first]);

    db.sql("ALTER TABLE osm.lines DROP CONSTRAINT late");
    let summary = sync.run(&store).unwrap();
    assert_eq!(summary.synced.from, Some(first));
    assert_eq!([summary.synced.changes, summary.tables["lines"].written], [300, 60]);
    assert!(!store.holds().unwrap()[0].holder.output.contains("s3cr3t"));
    db.assert_fresh(&town);
}

#[test]
fn tables_that_change_between_two_steps_are_looked_at_anew() {
    let (town, db, store) = three_steps();
    let holder = db.hold_state();
    let sync = db.tables(&town).follower().unwrap();
    let mut rival = db.connect();
    thread::scope(|scope| {
        let running = scope.spawn(move || sync.run(&store));
        db.await_blocked_sync();
        // It is next in the queue for the lock.
        let lock = format!("SELECT pg_advisory_xact_lock({}, hashtext('osm'))", i32::from_be_bytes(*b"osmt"));
        scope.spawn(move || text(&mut rival, &format!("{lock}; DROP SCHEMA osm CASCADE")));
        let waiting = "SELECT 1 FROM pg_stat_activity WHERE datname = current_database() AND wait_event = 'advisory'";
        eventually("the rival waits", || !db.sql(waiting).is_empty());
        drop(holder);
        assert!(running.join().unwrap().unwrap().synced.rebuilt.is_some());
    });
    db.assert_fresh(&town);
}

/// The pages and records that are read, and the bytes held, for one diff that moves `edited` of `stored` roads.
fn cost(db: &Db, stored: u32, edited: u32) -> [f64; 2] {
    let mut town = Town::new(&roads(1..1 + stored, 1));
    db.tables(&town).rebuild().succeeds();
    town.edit(&roads(1..1 + edited, 2));
    let store = open_store(&town).with_memory(32 << 10);
    let sync = db.tables(&town).follower().unwrap();
    let (summary, bytes) = heap::peak(|| sync.run(&store).unwrap());
    assert_eq!(summary.tables["lines"].written, u64::from(edited));
    assert_eq!(summary.synced.rebuilt, None);
    [store.work().total() as f64, bytes as f64]
}

#[test]
fn work_follows_the_change_and_memory_follows_neither_it_nor_the_store() {
    heap::alone(|| {
        let db = Db::new();
        let costs = [(500, 15), (5000, 15), (5000, 150)].map(|(stored, edited)| cost(&db, stored, edited));
        let [[work, bytes], larger_store, larger_change] = costs;
        assert!(larger_store[0] <= 1.5 * work && larger_change[0] <= 13.0 * work, "{costs:?}");
        assert!(larger_store[1].max(larger_change[1]) <= 2.0 * bytes, "{costs:?}");
    });
}

#[test]
fn a_large_step_costs_a_first_load_and_keeps_what_users_built() {
    let mut town = Town::new(&roads(1..3000, 1));
    let db = Db::new();
    db.tables(&town).sync().succeeds();
    db.sql("CREATE VIEW moved AS SELECT FROM osm.lines WHERE ST_YMin(geom) = 2; GRANT SELECT ON osm.lines TO PUBLIC");
    town.edit(&(roads(1..2001, 2) + "w2999 v2 dD"));
    let run = |tables: Tables| {
        let store = open_store(&town).with_memory(256 << 10);
        let summary = tables.follower().unwrap().run(&store).unwrap();
        (summary, store.work().total())
    };
    let (summary, work) = run(db.tables(&town));
    let (_, first_load) = run(db.tables(&town).schema("first"));
    assert!(work <= 2 * first_load, "{work} against {first_load}");
    assert_eq!(summary.synced.from, Some(revision_at(&town, 100)));
    assert_eq!(summary.synced.rebuilt, None);
    let lines = summary.tables["lines"];
    assert_eq!([summary.synced.changes, lines.written, lines.deleted], [10_001, 2000, 2001]);
    assert_eq!(db.sql("SELECT count(*), has_table_privilege('public', 'osm.lines', 'SELECT') FROM moved"), "2000|t");
    db.assert_fresh(&town);
}

/// `format-1/README.md` says what the fixture is.
#[test]
fn tables_of_the_first_release_go_on() {
    let folder = Folder::new();
    let db = Db::new();
    let fixture = repository().join("crates/postgis/tests/tables/format-1/town.tar.gz");
    Program::new("tar").arg("-xzf").arg(fixture).within(&folder).succeeds();
    let dump = fs::read_to_string(folder.path("osm.sql")).unwrap();
    db.sql(&format!("SET ROLE {}; {dump}", db.name));
    let tables = db.tables_of_folder(folder.as_ref()).mapping("m.toml");
    tables.assert_equal();
    update(&folder.path("s.tide"), &repository().join("examples/stream"), Some(100));
    let summary = tables.sync().succeeds();
    assert_eq!(summary.synced.rebuilt, None);
    assert_eq!(summary.sequence, Some(Sequence(103)));
    tables.assert_equal();
}
