//! What publishing reads and holds, at one size and at ten times that.

use std::fmt::Write;

use osmtide_publish::Target;
use osmtide_testkit::{Scene, assert_same_lines, heap, osmium_opl};

use crate::folders::Subscriber;
use crate::stores::{edit, fixture};
use crate::support::{Cut, open, publish_all};

const MEMORY: usize = 1 << 20;

/// Roads of four nodes in a row of squares of one degree, at some version.
fn roads(range: std::ops::Range<usize>, version: u32) -> String {
    let mut opl = String::new();
    for node in range.start * 4..range.end * 4 {
        write!(opl, "n{} v{version} x{}.{version}{node:06} y1;", node + 1, node / 4 % 10).unwrap();
    }
    for road in range {
        let nodes = Vec::from_iter((1..=4).map(|step| format!("n{}", 4 * road + step))).join(",");
        write!(opl, "w{} v{version} Thighway=path N{nodes};", road + 1).unwrap();
    }
    opl.trim_end_matches(';').to_owned()
}

/// The pages and records that a run reads, and the most bytes that it holds.
fn cost(scene: &Scene, targets: &[Target]) -> (u64, usize) {
    let store = open(scene).with_memory(MEMORY);
    let (_, bytes) = heap::peak(|| publish_all(&store, targets));
    (store.work().total(), bytes)
}

#[test]
fn a_base_and_a_large_diff_take_flat_memory_and_a_small_diff_reads_little_of_any_store() {
    heap::alone(|| {
        let [small, large] = [8_000, 80_000].map(|count| {
            let mut scene = fixture(&roads(0..count, 1));
            let targets = [Cut::default().target(scene.path("out"))];
            let base = cost(&scene, &targets);
            edit(&mut scene, &roads(0..5, 2));
            let minute = cost(&scene, &targets);
            let subscriber = (count < 10_000).then(|| Subscriber::of(&scene.path("out")));
            edit(&mut scene, &roads(count / 2..count + count / 2, 3));
            let day = cost(&scene, &targets);
            if let Some(mut subscriber) = subscriber {
                let right = scene.snapshot(scene.head()).opl();
                assert_same_lines(&subscriber.catch_up(&scene.path("out")), &right);
                assert_same_lines(&osmium_opl(scene.path("out/latest.osm.pbf")), &right);
            }
            [base, minute, day]
        });
        println!("{small:?}\n{large:?}");
        let [base, minute, day] = [0, 1, 2];
        // The queues of the writers have bounds of their own, which the small size does not reach.
        assert!(large[base].1 < 3 * small[base].1 && large[day].1 < 3 * small[day].1);
        assert!(large[minute].0 < 2 * small[minute].0);
        assert!(large[day].0 < 2 * large[base].0, "a day reads no more than the extract");
    });
}

#[test]
fn many_regions_share_the_reading_of_the_feed() {
    heap::alone(|| {
        let mut scene = fixture(&roads(0..2000, 1));
        let square = |x: usize| Cut::of(&format!("{0},0,{0}.9,2", x % 10)).target(scene.path(&x.to_string()));
        let one = [square(100)];
        let many = Vec::from_iter((0..30).map(square));
        cost(&scene, &one);
        cost(&scene, &many);
        edit(&mut scene, &roads(0..50, 2));
        assert!(cost(&scene, &many).0 < 2 * cost(&scene, &one).0);
    });
}
