//! What steps and their chunks cost.

use std::fmt::Write;
use std::sync::Arc;

use osmtide_fixtures::{HastyDisk, Town};
use osmtide_formats::Output;
use osmtide_routing::{BuildOptions, Classifier, Detail, Partitions, Profile, build, write_network};
use osmtide_store::{Step, Store};
use osmtide_testkit::heap;

use crate::builds::{assert_same_build, grid};

/// Roads of four nodes, about 200 to a tile of zoom 12. A later version lies further north.
fn roads(count: u32, version: u32) -> String {
    let mut nodes = String::new();
    let mut ways = String::new();
    for road in 1..=count {
        let [a, b, c, d] = [0, 1, 2, 3].map(|at| 4 * road + at);
        for node in [a, b, c, d] {
            writeln!(nodes, "n{node} v{version} x{:.4} y50.000{version}", f64::from(node) * 1e-4).unwrap();
        }
        writeln!(ways, "w{road} v{version} Thighway=service Nn{a},n{b},n{c},n{d}").unwrap();
    }
    nodes + &ways
}

fn options() -> BuildOptions {
    BuildOptions { disk: Arc::new(HastyDisk), ..BuildOptions::default() }
}

fn with_small_chunks(town: &Town) -> Store {
    Store::open(town.path("s.tide")).unwrap().with_memory(256 << 10)
}

/// The pages and records that are read, and the bytes held, for one diff that moves `edited` of `stored` roads:
/// by a build, by the classifier as the engine follower and as a build use it, and for the engine's file.
fn costs(stored: u32, edited: u32) -> [[f64; 2]; 4] {
    let mut town = Town::new(&roads(stored, 1));
    let from = build(&with_small_chunks(&town), &town.path("g"), &options(), None).unwrap().revision;
    town.edit(&roads(edited, 2));
    let cost = |work: &dyn Fn(&Store)| {
        let store = with_small_chunks(&town);
        let ((), bytes) = heap::peak(|| work(&store));
        [store.work().total() as f64, bytes as f64]
    };
    let profile = Profile::default();
    let judge = |store: &Store, detail| {
        let views = [store.view(from).unwrap(), store.latest().unwrap()];
        let step = Step::between(&views[0], &views[1]).unwrap();
        let classifier = Classifier { profile: &profile, partitions: &Partitions::default() };
        let found = classifier.step(&step, detail).unwrap();
        assert_eq!(found.relevant, u64::from(4 * edited));
    };
    let file = Output::new(Some(&town.path("roads.opl")), None, true).unwrap();
    let costs = [
        cost(&|store| assert!(build(store, &town.path("g"), &options(), None).unwrap().built > 0)),
        cost(&|store| judge(store, Detail::Counts)),
        cost(&|store| judge(store, Detail::Partitions)),
        cost(&|store| write_network(&store.latest().unwrap(), &profile, &file).unwrap()),
    ];
    build(&with_small_chunks(&town), &town.path("scratch"), &options(), None).unwrap();
    assert_same_build(&town.path("g"), &town.path("scratch"), "after a step of many chunks");
    costs
}

#[test]
fn ten_times_the_change_takes_ten_times_the_work_in_the_same_memory() {
    heap::alone(|| {
        let [small, large] = [1500, 15_000].map(|roads| costs(roads, roads));
        for (([work, bytes], [more_work, more_bytes]), is_file) in
            small.into_iter().zip(large).zip([false, false, false, true])
        {
            // The writer of a file has a bounded queue of blocks, which neither size fills.
            assert!(more_work <= 13.0 * work && (is_file || more_bytes <= 2.0 * bytes), "{small:?} {large:?}");
        }
    });
}

#[test]
fn ten_times_the_store_takes_the_same_work_for_the_same_change() {
    heap::alone(|| {
        let [small, large] = [1500, 15_000].map(|roads| costs(roads, 10));
        // The engine's file has all roads.
        for ([work, _], [more_work, _]) in small.into_iter().zip(large).take(3) {
            assert!(more_work <= 2.0 * work, "{small:?} {large:?}");
        }
    });
}

#[test]
fn a_bad_edit_and_its_revert_are_one_step_however_many_changes_lie_between() {
    let streets = grid(12);
    let mut town = Town::new(&streets);
    build(&with_small_chunks(&town), &town.path("g"), &options(), None).unwrap();
    let ways = Vec::from_iter(streets.lines().filter(|line| line.starts_with('w'))).join("\n");
    town.edit(&ways.replace(" v1 Thighway=residential", " v2 Tbuilding=yes"));
    town.edit(&ways.replace(" v1 ", " v3 "));
    let store = Store::open(town.path("s.tide")).unwrap().with_memory(16 << 10);
    assert_eq!(build(&store, &town.path("g"), &options(), None).unwrap().built, 0);
}
