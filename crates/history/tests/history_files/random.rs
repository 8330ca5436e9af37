//! Random histories with gaps and disordered clocks, in tiny blocks, against the slow model.

use std::collections::BTreeSet;

use fastrand::Rng;
use osmtide_history::log::LogAction;
use osmtide_history::snapshots::CalendarInterval;
use osmtide_history::{Period, snapshots};
use osmtide_model::{Body, Object, ObjectId, ObjectType, Timestamp};
use osmtide_testkit::model::History;
use osmtide_testkit::{Folder, Quirks, World, assert_same_lines, print};

use crate::support::{HISTORY_FILE, filter, history_in_blocks, open, pbfs_in, read_log, write_snapshots};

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
    let folder = history_in_blocks(&history.opl(), rng.usize(1..9));
    let instants = (start - 1..=start + SECONDS + 1).filter_map(Timestamp::from_seconds).collect();
    Case { history, folder, instants }
}

#[test]
fn the_snapshot_at_every_second_equals_the_model() {
    for seed in 0..8 {
        let Case { history, folder, instants } = case(seed);
        let from = instants[0];
        let until = instants[instants.len() - 1];
        let series = "1s".parse::<CalendarInterval>().unwrap().instants(from, until).unwrap();
        let out = snapshots::Folder { path: &folder.path("out"), format: "opl", overwrite: false };
        write_snapshots(&folder.path(HISTORY_FILE), &series, &out).succeeds();
        let files = folder.files("out");
        assert_eq!(files.len(), instants.len());
        for (file, &instant) in files.iter().zip(&instants) {
            let expected = history.at(instant).opl();
            assert_same_lines(&std::fs::read_to_string(folder.path("out").join(file)).unwrap(), &expected);
            let lists = open(&folder.path(HISTORY_FILE)).unwrap().at(instant);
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
        let part = folder.path("range.osh.pbf");
        filter(&folder.path(HISTORY_FILE), Period::between(range[0], range[9]).unwrap(), &part).succeeds();
        write_snapshots(&part, &[range[0], range[8]], &pbfs_in(&folder.path("out"))).succeeds();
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
                    expected.insert((*id, Some(way.meta.version), Some(*instant)));
                }
            }
        }
        let mut ids = Vec::from_iter(history.0.keys().map(|key| key.0));
        ids.dedup();
        let log = read_log(&folder.path(HISTORY_FILE), &ids).succeeds();
        let entries = ids.iter().flat_map(|&id| log.entries(id));
        let (indirect, own): (Vec<_>, Vec<_>) = entries.partition(|entry| entry.action == LogAction::Indirect);
        let of_ways = indirect.iter().filter(|entry| entry.id.kind == ObjectType::Way);
        let moments = of_ways.map(|entry| (entry.id, entry.version, entry.timestamp));
        assert_eq!(BTreeSet::from_iter(moments), expected, "seed {seed}");
        assert_eq!(own.len(), history.0.len());
        changes += expected.len();
    }
    assert!(changes > 50, "only {changes} moments were compared");
}
