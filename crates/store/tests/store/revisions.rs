//! Which revisions a store has: points, retention, overlaps, faulty states and changes of stream.

use std::sync::Arc;
use std::sync::atomic::{AtomicI64, Ordering};
use std::time::Duration;

use osmtide_model::{ErrorKind, Timestamp};
use osmtide_replication::Clock;
use osmtide_store::{Point, ReplicaOptions, Retention, Revision, Store, StoreReplica};
use osmtide_testkit::{Fault, Scene, Stream, call};

use crate::scenes::{STORE, assert_at, assert_view_at, catch_up, imported, open};
use crate::updating::updating;
use crate::{objects_of, update};

fn resolve(store: &Store, point: impl ToString) -> Result<u64, ErrorKind> {
    store.resolve(point.to_string().parse().unwrap()).map(|revision| revision.0).map_err(|error| error.kind())
}

#[test]
fn points_name_retained_revisions_and_nothing_else() {
    let scene = imported(Scene::new(3));
    catch_up(&scene, None);
    let store = open(&scene);
    let before = |sequence| scene.time(sequence).saturating_sub(Duration::from_secs(1));
    assert_eq!(["rev:2", "100", "103", "2100-01-01"].map(|point| resolve(&store, point)), [Ok(2), Ok(0), Ok(3), Ok(3)]);
    assert_eq!([scene.time(102), before(102)].map(|time| resolve(&store, time)), [Ok(2), Ok(1)]);
    assert_eq!([resolve(&store, 99), resolve(&store, before(100))], [Err(ErrorKind::Expired); 2]);
    assert_eq!([resolve(&store, 104), resolve(&store, "rev:4")], [Err(ErrorKind::Usage); 2]);
    assert_eq!(store.changes(Revision(2), Revision(1)).unwrap_err().kind(), ErrorKind::Usage);
}

#[derive(Debug, Default)]
struct Days(AtomicI64);

impl Clock for Days {
    fn now(&self) -> Timestamp {
        Timestamp::from_seconds(2_000_000_000 + 86_400 * self.0.load(Ordering::Relaxed)).unwrap()
    }

    fn sleep(&self, _: Duration) {}
}

/// The oldest revision after one diff on each of twelve days.
fn oldest_after_twelve_days(retention: Option<&str>, hold: Option<(u64, &str)>) -> u64 {
    let scene = imported(Scene::new(12));
    let clock = Arc::new(Days::default());
    let retention = retention.map(|text| text.parse().unwrap());
    let options = ReplicaOptions { retention, clock: clock.clone(), ..ReplicaOptions::default() };
    let mut replica = StoreReplica::open(scene.path(STORE), options).unwrap();
    if let Some((needed, limit)) = hold {
        replica.keep_for_followers(Some(Revision(needed)), limit.parse().unwrap());
    }
    for day in 1..=12 {
        clock.0.store(day.into(), Ordering::Relaxed);
        update(&mut replica, scene.stream.folder(), None, 100 + day);
    }
    assert_at(&scene, 112);
    let oldest = open(&scene).oldest().unwrap().revision;
    assert_view_at(&scene, &open(&scene).view(oldest).unwrap(), 100 + oldest.0 as u32);
    oldest.0
}

#[test]
fn a_state_stays_readable_for_the_retention_after_it_was_replaced() {
    assert_eq!(
        [None, Some("2d"), Some("0s"), Some("forever")].map(|it| oldest_after_twelve_days(it, None)),
        [5, 10, 12, 0]
    );
}

#[test]
fn the_feed_waits_for_a_slow_follower_up_to_a_limit() {
    let holds = [(3, "30d"), (3, "6d"), (11, "30d")];
    assert_eq!(holds.map(|hold| oldest_after_twelve_days(Some("2d"), Some(hold))), [3, 6, 10]);
}

#[test]
fn a_view_whose_revision_leaves_the_feed_fails() {
    let scene = imported(Scene::new(2));
    let view = open(&scene).latest().unwrap();
    catch_up(&scene, None);
    catch_up(&scene, Some("0s"));
    assert_eq!(objects_of(&view).unwrap_err().kind(), ErrorKind::Expired);
    assert_eq!(open(&scene).view(Revision(1)).unwrap_err().kind(), ErrorKind::Expired);
    assert_eq!(open(&scene).retention().unwrap(), Retention::For(Duration::ZERO));
}

#[test]
fn a_setting_commits_with_the_data() {
    let scene = imported(Scene::new(1));
    let mut replica = StoreReplica::open(scene.path(STORE), ReplicaOptions::default()).unwrap();
    replica.set_setting("colour", Some("blue"));
    assert_eq!(open(&scene).setting("colour").unwrap(), None);
    update(&mut replica, scene.stream.folder(), None, 101);
    assert_eq!(open(&scene).setting("colour").unwrap().as_deref(), Some("blue"));
}

#[test]
fn an_overlap_is_one_revision() {
    let scene = Scene::new(8);
    scene.write_replica_with(105, &format!("--output-header osmosis_replication_timestamp={}", scene.time(105)));
    let scene = imported(scene);
    let from_a_time = updating(&scene, STORE).folder(scene.stream.folder()).wind_back(Duration::from_mins(3));
    from_a_time.commit_each_diff().run().succeeds();
    assert_at(&scene, 108);
    let store = open(&scene);
    let sequences = store.revisions().unwrap().into_iter().map(|info| info.sequence.map(|sequence| sequence.0));
    assert_eq!(Vec::from_iter(sequences), [None, Some(105), Some(106), Some(107), Some(108)]);
    assert_eq!(store.changes(Revision(0), Revision(1)).unwrap(), []);
}

#[test]
fn a_state_that_cannot_be_read_in_mid_batch_is_retried_and_never_gives_a_wrong_revision() {
    let scene = imported(Scene::new(6));
    scene.server.fail("101.state.txt", 1, Fault::Status(404));
    scene.server.fail_always("103.state.txt", Fault::Html);
    let called = updating(&scene, STORE).run().warns("sequence 103 has no time");
    assert!(!called.warnings.contains("sequence 101 has no time"), "{}", called.warnings);
    called.succeeds();
    let store = open(&scene);
    let resolved = [101, 102, 103, 104].map(|sequence| resolve(&store, scene.time(sequence)));
    assert_eq!(resolved, [Ok(1), Ok(2), Err(ErrorKind::Usage), Ok(4)]);
    call(|| store.resolve(Point::Time(scene.time(103)))).fails(ErrorKind::Usage).says("rev:3");
}

#[test]
fn after_a_change_of_stream_sequences_are_those_of_the_new_one() {
    let mut scene = imported(Scene::new(2));
    updating(&scene, STORE).run().succeeds();
    let other = Stream::new(scene.path("other"));
    other.publish(99, scene.time(102), &[]);
    let records = scene.world.edit(10);
    other.publish(100, scene.world.now(), &records);
    updating(&scene, STORE).folder(other.folder()).after(99).run().succeeds();
    assert_eq!([99, 100, 101].map(|sequence| resolve(&open(&scene), sequence)), [Ok(2), Ok(3), Err(ErrorKind::Usage)]);
}
