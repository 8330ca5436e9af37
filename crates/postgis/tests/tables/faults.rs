//! Restarts and rivals in the middle of a sync.

use std::time::Duration;

use osmtide_fixtures::Town;
use osmtide_model::ErrorKind;
use osmtide_postgis::Retries;

use crate::calls::{built_town, revision_at};
use crate::database::{CLUSTER, Db};
use crate::samples::{READING, TOWN, numbered_edit};

#[test]
fn a_crash_of_the_server_in_mid_sync_is_outlasted() {
    let mut town = Town::new(TOWN);
    let db = Db::alone();
    db.tables(&town).sync().succeeds();
    let sync_through_a_crash = |town: &Town, count| {
        let _holder = db.hold_state();
        let retries = Retries { count, wait: Duration::from_millis(20) };
        let sync = db.tables(town).retries(retries).sync_in_background();
        db.await_blocked_sync();
        CLUSTER.crash_and_restart();
        sync.join().unwrap()
    };
    town.edit(&numbered_edit(1));
    sync_through_a_crash(&town, 0).fails(ErrorKind::Network).says("again");
    assert_eq!(db.sql(READING), "0|0|0|0");
    town.edit(&numbered_edit(2));
    sync_through_a_crash(&town, 12).warns("again").succeeds();
    assert_eq!(db.sql(READING), "2|2|2|2");
    db.assert_fresh(&town);
}

#[test]
fn a_second_sync_waits_for_the_first_or_gives_up() {
    let (mut town, db) = built_town();
    town.edit(&numbered_edit(1));
    let holder = db.hold_state();
    let first = db.tables(&town).sync_in_background();
    db.await_blocked_sync();
    assert_eq!(db.sql(READING), "0|0|0|0");
    db.tables(&town).assert_equal();
    let impatient = db.tables(&town).patience(Duration::ZERO);
    impatient.sync().fails(ErrorKind::Locked).says("another sync");
    impatient.schema("other").sync().succeeds();
    town.edit(&numbered_edit(2));
    let second = db.tables(&town).sync_in_background();
    db.await_sync("query LIKE '%pg_try_advisory%'");
    drop(holder);
    assert_eq!(first.join().unwrap().succeeds().synced.from, Some(revision_at(&town, 100)));
    assert_eq!(second.join().unwrap().succeeds().synced.from, Some(revision_at(&town, 101)));
    assert_eq!(db.sql(READING), "2|2|2|2");
}
