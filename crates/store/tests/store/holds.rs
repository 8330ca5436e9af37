//! A follower's place in the feed, which any update respects.

use std::fs;
use std::sync::Arc;
use std::sync::atomic::{AtomicI64, Ordering};
use std::time::Duration;

use osmtide_model::{ErrorKind, Timestamp};
use osmtide_replication::Clock;
use osmtide_store::{Holder, RebuildReason, ReplicaOptions, Revision, StoreReplica, SyncOptions};

use crate::town::{Diary, Town, node};

#[derive(Debug, Default)]
struct Days(AtomicI64);

impl Clock for Days {
    fn now(&self) -> Timestamp {
        Timestamp::from_seconds(4_000_000_000 + 86_400 * self.0.load(Ordering::Relaxed)).unwrap()
    }

    fn sleep(&self, _: Duration) {}
}

/// A store that retains nothing of its own, with a follower at revision 1 and a limit of three days.
struct Held {
    town: Town,
    clock: Arc<Days>,
    diary: Diary,
}

impl Held {
    fn new() -> Self {
        let mut held = Self { town: Town::new(&[]), clock: Arc::default(), diary: Diary::default() };
        let limits = ReplicaOptions {
            retention: Some("0s".parse().unwrap()),
            follower_limit: Some("3d".parse().unwrap()),
            ..ReplicaOptions::default()
        };
        held.town.update_with(&mut StoreReplica::open(held.town.path(), limits).unwrap());
        held.follow();
        held
    }

    fn follow(&mut self) -> Option<RebuildReason> {
        let holder = Holder::of_folder("diary", &self.town.folder.path().join("out"));
        self.town.store().follow(&holder, &mut self.diary, &SyncOptions::default()).unwrap().rebuilt
    }

    /// Applies a diff a day later, with a writer that is told nothing, and gives the oldest revision.
    fn next_day(&mut self) -> u64 {
        self.clock.0.fetch_add(1, Ordering::Relaxed);
        self.town.publish(&[node(1, self.town.head, &[])]);
        let options = ReplicaOptions { clock: self.clock.clone(), ..ReplicaOptions::default() };
        self.town.update_with(&mut StoreReplica::open(self.town.path(), options).unwrap());
        self.town.store().oldest().unwrap().revision.0
    }
}

#[test]
fn a_hold_keeps_the_feed_and_moves_with_the_cursor() {
    let mut held = Held::new();
    assert_eq!([held.next_day(), held.next_day()], [1, 1]);
    let hold = held.town.store().holds().unwrap().remove(0);
    assert_eq!((&*hold.holder.name, hold.revision, hold.behind), ("diary", Revision(1), Some(2)));
    assert_eq!(held.follow(), None);
    assert_eq!(held.next_day(), 3);
}

#[test]
fn past_the_limit_a_follower_is_lost_and_keeps_nothing() {
    let mut held = Held::new();
    assert_eq!([(); 5].map(|()| held.next_day()), [1, 1, 1, 2, 6]);
    assert_eq!(held.town.store().holds().unwrap()[0].lost, Some(RebuildReason::Expired));
    assert_eq!(held.follow(), Some(RebuildReason::Expired));
    assert_eq!(held.next_day(), 6);
}

#[test]
fn a_hold_is_dropped_by_its_name_or_its_output() {
    for by_output in [false, true] {
        let mut held = Held::new();
        let store = held.town.store();
        assert_eq!(store.drop_hold("dairy").unwrap_err().kind(), ErrorKind::Usage);
        let output = held.town.folder.path().join("out");
        store.drop_hold(if by_output { output.to_str().unwrap() } else { "diary" }).unwrap();
        assert_eq!(store.holds().unwrap(), []);
        assert_eq!(held.next_day(), 2);
    }
}

#[test]
fn a_hold_that_cannot_be_read_keeps_everything() {
    let mut held = Held::new();
    let file = fs::read_dir(held.town.folder.path().join("town.tide.holds")).unwrap().next().unwrap().unwrap().path();
    fs::write(file, "").unwrap();
    assert_eq!(held.next_day(), 1);
    assert_eq!(held.follow(), None);
    assert_eq!(held.next_day(), 2);
}
