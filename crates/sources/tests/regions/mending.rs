//! Mending a source from a fresh snapshot, and measuring its drift. When to do either is the service's to decide.

use osmtide_model::{ErrorKind, Progress, Timestamp};
use osmtide_replication::ledger::Repair;
use osmtide_replication::{Ending, SourceInfo, Stream, Update, UpdateOptions};
use osmtide_sources::Mender;
use osmtide_store::{Discrepancy, ReplicaOptions, StoreReplica};
use osmtide_testkit::{Called, Publisher, REGIONS, call};

use crate::{STORE, assert_store, found, open, requests};

/// A publisher with this many diffs to come, and a store of these regions.
fn with_store(regions: &[&str], diffs: u32) -> Publisher {
    let site = Publisher::new(diffs);
    found(&site, regions, 0).succeeds();
    site
}

fn mender(site: &Publisher) -> Mender {
    Mender::new(&site.scene.path(STORE), &site.scene.path(""), &requests(0))
}

fn source(site: &Publisher, name: &str) -> SourceInfo {
    open(site).sources().unwrap().into_iter().find(|source| source.name == name).unwrap()
}

/// Updates a store of the east alone, from the stream that it names.
fn update(site: &Publisher) -> Called<Ending> {
    let server = source(site, "east").claim.server.unwrap();
    call(|| {
        let mut store = StoreReplica::open(site.scene.path(STORE), ReplicaOptions::default())?;
        let stream = Stream::open(server.as_str(), &requests(0))?;
        Update::new(&mut store, &stream, &UpdateOptions::default()).run()
    })
}

fn mend(site: &Publisher) -> Called<Repair> {
    let mender = mender(site);
    let east = source(site, "east");
    call(|| {
        let (file, _downloads) = mender.fetch(&east, &Progress::default())?;
        mender.repair(&east, &file, &Progress::default())
    })
}

#[test]
fn expired_diffs_are_mended_and_the_source_stays_on_its_stream() {
    let site = with_store(&["east"], 4);
    site.expire("east");
    assert!(Mender::could_mend(&update(&site).fails(ErrorKind::Expired).0));
    assert!(mend(&site).succeeds().automatic);
    assert_eq!(source(&site, "east").claim.server.unwrap().as_str(), site.url("east-updates"));
    update(&site).succeeds();
    assert_store(&site, &["east"], 104);
}

#[test]
fn a_source_is_repaired_at_most_once_a_day_across_restarts() {
    let site = Publisher::new(0);
    let now = site.time(100);
    let tomorrow = Timestamp::from_seconds(now.seconds() + 86_400).unwrap();
    mender(&site).note_repair("east", now).unwrap();
    assert_eq!(mender(&site).next_repair("east", now).unwrap(), Some(tomorrow));
    assert_eq!(mender(&site).next_repair("east", tomorrow).unwrap(), None);
    assert_eq!(mender(&site).next_repair("west", now).unwrap(), None);
}

#[test]
fn a_stream_that_began_anew_is_mended() {
    let site = with_store(&["east"], 3);
    site.begin_anew("east", &site.extract("east", 103).opl(), site.time(103));
    assert!(Mender::could_mend(&update(&site).fails(ErrorKind::Position).0));
    mend(&site).succeeds();
    update(&site).succeeds();
    assert_store(&site, &["east"], 103);
}

#[test]
fn the_guards_of_a_repair_hold() {
    let site = with_store(&["east"], 3);
    site.begin_anew("east", "n1 v1 x1 y1\n", site.time(103));
    mend(&site).fails(ErrorKind::Position).says("would delete most of the data");
    assert_store(&site, &["east"], 100);
}

#[test]
fn each_source_drifts_only_by_what_its_own_snapshot_has() {
    let site = with_store(&REGIONS, 0);
    let objects = site.extract("east", 100).opl() + "r999999 v1\n";
    site.replace_snapshot("east", &objects, site.time(100), "");
    let [east, west] = REGIONS.map(|name| mender(&site).compare(&source(&site, name)).unwrap());
    assert_eq!(east.total(), 1);
    assert!(east.counts.contains(&(Discrepancy::Missing, 1)));
    assert_eq!(west.total(), 0);
}
