//! What `changes` reads and holds in each of its forms, at one size and at ten times that.

use std::io;

use osmtide_export::{Report, write_change_list, write_osm_change};
use osmtide_fixtures::Town;
use osmtide_formats::Output;
use osmtide_model::Result;
use osmtide_store::{Revision, Step, Store};
use osmtide_testkit::heap;

use crate::support::at_zoom;

/// The pages and records that `write` reads for the first edit, and the most bytes that it holds.
fn cost(town: &Town, memory: usize, write: impl FnOnce(&Step<'_>) -> Result<()>) -> (u64, usize) {
    let store = Store::open(town.path("s.tide")).unwrap().with_memory(memory);
    let [old, new] = [1, 2].map(|revision| store.view(Revision(revision)).unwrap());
    let (written, bytes) = heap::peak(|| write(&Step::between(&old, &new)?));
    written.unwrap();
    (store.work().total(), bytes)
}

fn tiles(zoom: &str) -> Report {
    Report::Tiles(at_zoom(zoom))
}

fn refs(count: usize) -> String {
    Vec::from_iter((1..=count).map(|node| format!("n{node}"))).join(",")
}

/// A way of 200 long strokes side by side, whose first node moves.
fn zigzag() -> Town {
    let nodes =
        String::from_iter((1..=200).map(|node| format!("n{node} v1 x{} y{}\n", node as f64 / 2.0, node % 2 * 60)));
    let mut town = Town::new(&format!("{nodes}w1 v1 Thighway=track N{}", refs(200)));
    town.edit("n1 v2 x0.4 y60");
    town
}

#[test]
fn each_form_holds_no_more_for_ten_times_the_changes() {
    heap::alone(|| {
        let [small, large] = [15_000, 150_000].map(|count| {
            let mut town = Town::new("n1 v1 x1 y1");
            let node = |id| format!("n{id} v2 Tname=A x{}.{:03} y{}\n", id / 1000 % 100, id % 1000, id % 7);
            town.edit(&String::from_iter((1..count).map(node)));
            let output = Output::new(Some(&town.path("out.osc")), None, true).unwrap();
            [
                cost(&town, 1 << 20, |step| write_change_list(step, io::sink()).map(drop)),
                cost(&town, 1 << 20, |step| tiles("18").write(step, io::sink())),
                cost(&town, 1 << 20, |step| Report::AugmentedDiff.write(step, io::sink())),
                cost(&town, 1 << 20, |step| write_osm_change(step, &output).map(drop)),
            ]
        });
        for ((small_work, small_bytes), (work, bytes)) in small.into_iter().zip(large) {
            // The few pages are read once, since they stay in the cache, and the many twice.
            assert!(work <= 2 * 12 * small_work && bytes < 3 * small_bytes, "{small:?}\n{large:?}");
        }
    });
}

#[test]
fn a_long_zigzag_and_a_repeated_member_take_flat_memory() {
    heap::alone(|| {
        let town = zigzag();
        let [few, many] = ["12", "15"].map(|zoom| cost(&town, 4 << 20, |step| tiles(zoom).write(step, io::sink())).1);
        assert!(many < 2 * few, "{few} {many}");

        let [few, many] = [100, 1000].map(|repeats| {
            let nodes = String::from_iter((1..=200).map(|node| format!("n{node} v1 x1.{node:03} y1\n")));
            let members = vec!["w1@"; repeats].join(",");
            let mut town = Town::new(&format!("{nodes}w1 v1 N{}\nr1 v1 Ttype=route M{members}", refs(200)));
            town.edit("n1 v2 x1 y2");
            cost(&town, 1 << 20, |step| Report::AugmentedDiff.write(step, io::sink())).1
        });
        assert!(many < 2 * few, "{few} {many}");
    });
}

#[test]
fn a_list_that_goes_through_the_disk_is_the_same_and_meets_its_limit_exactly() {
    let town = zigzag();
    let list = |memory, max_tiles| {
        let store = Store::open(town.path("s.tide")).unwrap().with_memory(memory);
        let [old, new] = [1, 2].map(|revision| store.view(Revision(revision)).unwrap());
        let mut options = at_zoom("10");
        options.max_tiles = max_tiles;
        let mut text = Vec::new();
        Report::Tiles(options).write(&Step::between(&old, &new).unwrap(), &mut text).map(|()| text).ok()
    };
    let whole = list(1 << 30, u64::MAX).unwrap();
    let lines = whole.iter().filter(|&&byte| byte == b'\n').count() as u64;
    assert!(list(16 << 10, lines) == Some(whole));
    assert!(list(16 << 10, lines - 1).is_none() && list(16 << 10, 1000).is_none());
}
