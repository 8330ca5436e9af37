//! A ledger that has grown long, and the space that a store gives back.

use osmtide_model::Progress;
use osmtide_store::{ReplicaOptions, Revision, StoreReplica};

use crate::town::{Town, deleted, node, roads};

#[test]
fn a_long_ledger_is_packed_and_keeps_its_chain() {
    let mut town = Town::new(&[]);
    for version in 1..=1600 {
        town.publish(&[node(1, version, &[])]);
    }
    town.update_with(&mut town.writer());
    let store = town.store();
    assert_eq!(store.verify(&Progress::default()).unwrap().ledger_entries, 1602);
    assert_eq!(store.changes(Revision(2), Revision(1500)).unwrap().len(), 1);

    let file = rusqlite::Connection::open(town.path()).unwrap();
    let number = |sql| file.query_row(sql, [], |row| row.get::<_, f64>(0)).unwrap();
    assert_eq!(number("SELECT count(*) FROM ledger"), 1602.0 - 1024.0);
    let packed = number("SELECT sum(length(lines)) / 1024.0 FROM ledger_blocks");
    let plain = number("SELECT avg(length(line)) FROM ledger");
    assert!(packed * 5.0 < plain, "{packed} bytes for each entry, against {plain}");

    file.execute_batch("UPDATE ledger_blocks SET lines = substr(lines, 1, 9000) WHERE first = 513").unwrap();
    assert!(town.store().verify(&Progress::default()).unwrap_err().to_string().contains("entry 513"));
}

#[test]
fn compacting_gives_back_the_space_of_a_feed_that_has_run_out_under_an_open_view() {
    let mut town = Town::new(&roads(0..3000));
    town.apply(&Vec::from_iter(roads(100..3000).into_iter().map(deleted)));
    let view = town.store().latest().unwrap();
    let options = ReplicaOptions { retention: Some("0s".parse().unwrap()), ..ReplicaOptions::default() };
    let (before, after) = StoreReplica::open(town.path(), options).unwrap().compact().unwrap();
    assert!(after * 3 < before * 2, "{before} to {after}");
    assert_eq!(crate::objects_of(&view).unwrap().len(), 900);
    town.store().verify(&Progress::default()).unwrap();
}
