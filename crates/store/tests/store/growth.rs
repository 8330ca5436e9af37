//! Cost follows the change: pages and records read, and bytes held, at n and at 10n.

use osmtide_model::{ObjectId, ObjectType};
use osmtide_store::{Revision, Step, Store, SyncOptions};
use osmtide_testkit::heap;

use crate::objects_of;
use crate::town::{Diary, Town, node, roads};

/// A cache that the data of these tests outgrows.
const SMALL: usize = 1 << 20;

/// A town of one café that has gained so many roads in each of so many diffs.
fn grown(diffs: i64, roads_each: i64) -> Town {
    let mut town = Town::new(&[node(1, 1, &[("amenity", "cafe")])]);
    for diff in 0..diffs {
        town.publish(&roads(diff * roads_each..(diff + 1) * roads_each));
    }
    town.update_with(&mut town.writer());
    town
}

fn work(town: &Town, read: impl FnOnce(&Store)) -> u64 {
    let store = town.store();
    read(&store);
    store.work().total()
}

fn count_changes(store: &Store) -> usize {
    let old = store.view(Revision(1)).unwrap();
    let new = store.latest().unwrap();
    Step::between(&old, &new).unwrap().chunks().map(|chunk| chunk.unwrap().len()).sum()
}

#[track_caller]
fn assert_grows_at_most(factor: f64, [small, large]: [u64; 2]) {
    assert!(small > 0 && large as f64 <= small as f64 * factor, "{small} at n and {large} at 10n");
}

#[test]
fn a_reader_that_is_behind_pays_for_the_changes_and_not_for_their_square() {
    let towns = [grown(15, 60), grown(150, 60)];
    let measure = |read: fn(&Store)| towns.each_ref().map(|town| work(town, read));

    // A diff touches more pages of an index once that has split, but no more than it has objects. A square would be 100.
    assert_grows_at_most(16.0, measure(|store| assert!(count_changes(store) >= 15 * 60 * 9)));

    let one_at_a_time = measure(|store| {
        let mut diary = Diary { cursor: Some(store.view(Revision(1)).unwrap().cursor()), ..Diary::default() };
        let mut options = SyncOptions::default();
        options.step = Some(std::num::NonZeroU64::MIN);
        store.sync(&mut diary, &options).unwrap();
    });
    assert_grows_at_most(16.0, one_at_a_time);

    let first_revision = measure(|store| {
        let view = store.view(Revision(0)).unwrap();
        assert_eq!(objects_of(&view).unwrap().len(), 1);
        assert_eq!(view.get(ObjectId::node(5000)).unwrap(), None);
    });
    assert_grows_at_most(1.5, first_revision);
}

#[test]
fn one_huge_diff_is_applied_and_read_in_linear_work_and_flat_memory() {
    heap::alone(|| {
        let [small, large] = [2500, 25_000].map(|count| {
            let mut town = Town::new(&[]);
            town.publish(&roads(0..count));
            let mut writer = town.writer().with_memory(4 * SMALL);
            let ((), held_by_update) = heap::peak(|| town.update_with(&mut writer));
            let store = town.store().with_memory(SMALL);
            let (changes, held_by_step) = heap::peak(|| count_changes(&store));
            assert_eq!(changes as i64, 9 * count);
            store.verify(&Default::default()).unwrap();
            [
                writer.work().total(),
                work(&town, |store| assert_eq!(count_changes(store), changes)),
                held_by_update as u64,
                held_by_step as u64,
            ]
        });
        // At n the writer finds some pages in its cache, and its packed download is a tenth of the size.
        for (at, factor) in [15.0, 13.0, 1.7, 1.5].into_iter().enumerate() {
            assert_grows_at_most(factor, [small[at], large[at]]);
        }
    });
}

#[test]
fn a_diff_and_a_rare_tag_cost_the_same_in_a_store_ten_times_as_large() {
    let [small, large] = [1000, 10_000].map(|count| {
        let mut town = Town::new(&roads(0..count));
        town.publish(&[node(1500, 2, &[("amenity", "hospital")]), node(5000, 2, &[])]);
        let mut writer = town.writer();
        town.update_with(&mut writer);
        let search = work(&town, |store| {
            let view = store.latest().unwrap();
            let tagged = view.tagged(ObjectType::Node, "amenity", None, u64::MAX).unwrap().unwrap();
            let lists = Vec::from_iter(view.scan_tagged(tagged).map(Result::unwrap));
            assert!(lists.iter().flat_map(|list| list.iter()).any(|node| node.tag("amenity") == Some("hospital")));
        });
        [writer.work().total(), search]
    });
    assert_grows_at_most(1.5, [small[0], large[0]]);
    assert_grows_at_most(1.5, [small[1], large[1]]);
}
