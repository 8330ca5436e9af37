//! From a region's name to a store, and mending it, against a publisher on loopback.

mod downloads;
mod finding;
mod mending;

use std::time::Duration;

use osmtide_model::{ObjectRef, Progress};
use osmtide_replication::StreamOptions;
use osmtide_sources::{Finder, Founding};
use osmtide_store::{ImportOptions, Imported, Store};
use osmtide_testkit::{Called, Publisher, assert_same_lines, call, print};

const STORE: &str = "map.tide";

/// Requests with next to no back-off.
fn requests(retries: u32) -> StreamOptions {
    let mut requests = StreamOptions::default();
    requests.retries = retries;
    requests.retry_wait = Duration::from_millis(1);
    requests
}

/// A finder that knows only the publisher, which is also its server for the planet.
fn finder(site: &Publisher, retries: u32) -> Finder {
    Finder::new(&site.url("index.json"), &site.url(""), &requests(retries))
}

/// Makes [`STORE`] of the sources that these words name.
fn found(site: &Publisher, words: &[&str], retries: u32) -> Called<Imported> {
    let finder = finder(site, retries);
    call(|| {
        let snapshots = words.iter().map(|word| finder.find(word)).collect::<Result<_, _>>()?;
        Founding::plan(&site.scene.path(STORE), snapshots)?.run(&ImportOptions::default())
    })
}

fn open(site: &Publisher) -> Store {
    Store::open(site.scene.path(STORE)).unwrap()
}

/// Checks that the store is sound, and equals what `osmium merge` makes of the regions at a sequence.
#[track_caller]
fn assert_store(site: &Publisher, regions: &[&str], sequence: u32) {
    let store = open(site);
    store.verify(&Progress::default()).unwrap();
    let mut objects = Vec::new();
    for list in store.latest().unwrap().scan() {
        objects.extend(list.unwrap().iter().map(ObjectRef::to_object));
    }
    assert_same_lines(&print::opl(&objects), &site.merged(regions, sequence));
}
