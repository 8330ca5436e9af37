//! Random histories with gaps and disordered clocks, in tiny blocks, against the slow model.

use std::collections::BTreeSet;

use fastrand::Rng;
use osmtide_formats::Input;
use osmtide_model::{Body, Object, ObjectId, Progress, Timestamp};
use osmtide_testkit::model::History;
use osmtide_testkit::{Quirks, World, assert_same_lines, print};

use crate::support::Folder;

const SECONDS: i64 = 30;

struct Case {
    history: History,
    folder: Folder,
    /// Every second from before the first version to after the last.
    instants: Vec<Timestamp>,
}

fn case(seed: u64) -> Case {
    let mut rng = Rng::with_seed(seed);
    let mut world = World::new(seed, 40, Quirks { negative_ids: rng.bool(), ..Quirks::planet() });
    world.step = 3;
    let start = world.now().seconds();
    let mut history = History::of(world.objects());
    (0..SECONDS / world.step).for_each(|_| history.apply(&world.edit(25)));
    history.0.retain(|_, _| rng.u8(..12) > 0);
    for version in history.0.values_mut() {
        if rng.u8(..6) == 0 {
            version.meta.timestamp = Timestamp::from_seconds(start + rng.i64(0..=SECONDS));
        }
    }
    let folder = Folder::with_history(&history.opl()).in_blocks_of(rng.usize(1..9));
    let instants = (start - 1..=start + SECONDS + 1).filter_map(Timestamp::from_seconds).collect();
    Case { history, folder, instants }
}

#[test]
fn the_snapshot_at_every_second_equals_the_model() {
    for seed in 0..8 {
        let Case { history, folder, instants } = case(seed);
        let from = instants[0];
        let until = instants[instants.len() - 1];
        let command = format!("snapshots h.osh.pbf --every 1s --from {from} --until {until} -f opl -o out");
        folder.osmtide(&command).succeeds();
        let files = folder.files("out");
        let input = Input::new(&folder.path("h.osh.pbf"), None).unwrap();
        assert_eq!(files.len(), instants.len());
        for (file, &instant) in files.iter().zip(&instants) {
            let expected = history.at(instant).opl();
            assert_same_lines(&std::fs::read_to_string(folder.path("out").join(file)).unwrap(), &expected);
            let lists = osmtide_history::History::open(&input, &Progress::default()).unwrap().at(instant);
            let objects = lists.flat_map(|list| Vec::from_iter(list.unwrap().iter().map(|object| object.to_object())));
            assert_same_lines(&print::opl(&Vec::from_iter(objects)), &expected);
        }
    }
}

#[test]
fn a_range_gives_the_same_snapshots_as_the_whole_history_within_it() {
    for seed in 10..18 {
        let Case { history, folder, instants } = case(seed);
        let range = &instants[seed as usize - 8..][..10];
        folder.osmtide(&format!("time-filter h.osh.pbf {} {} -o range.osh.pbf", range[0], range[9])).succeeds();
        folder.osmtide(&format!("snapshots range.osh.pbf --at {} {} -o out", range[0], range[8])).succeeds();
        for (file, instant) in folder.files("out").iter().zip([range[0], range[8]]) {
            assert_same_lines(&folder.opl(&format!("out/{file}")), &history.at(instant).opl());
        }
        assert!(folder.opl("range.osh.pbf").lines().count() < history.0.len());
    }
}

#[test]
fn the_log_of_a_way_has_each_second_at_which_only_its_geometry_changed() {
    let mut changes = 0;
    for seed in 20..28 {
        let Case { history, folder, instants } = case(seed);
        let snapshots = Vec::from_iter(instants.iter().map(|&instant| history.at(instant).0));
        let mut expected = BTreeSet::new();
        for (pair, instant) in snapshots.windows(2).zip(&instants[1..]) {
            for (id, way) in pair[1].iter().filter(|(id, way)| pair[0].get(id) == Some(way)) {
                let Body::Way(nodes) = &way.body else { continue };
                let place = |side: usize, node| pair[side].get(&ObjectId::node(node)).map(|node: &Object| &node.body);
                if nodes.iter().any(|&node| place(0, node) != place(1, node)) {
                    expected.insert(format!("{} {} \"{instant}\"", id.id, way.meta.version));
                }
            }
        }
        let ids = BTreeSet::from_iter(history.0.keys().map(|key| key.0.to_string()));
        let log = ids.iter().fold(folder.osmtide("log h.osh.pbf --json"), |log, id| log.arg(id));
        let (indirect, own): (Vec<_>, Vec<_>) =
            log.succeeds().json_lines().into_iter().partition(|line| line["action"] == "indirect");
        let of_ways = indirect.iter().filter(|line| line["type"] == "way");
        let moments = of_ways.map(|line| format!("{} {} {}", line["id"], line["version"], line["timestamp"]));
        assert_eq!(BTreeSet::from_iter(moments), expected, "seed {seed}");
        assert_eq!(own.len(), history.0.len());
        changes += expected.len();
    }
    assert!(changes > 50, "only {changes} moments were compared");
}
