//! Clipped replicas under seeded random edits, held against the whole world and against each other.

use std::collections::BTreeSet;

use osmtide_model::{Body, Location, Object, ObjectId};
use osmtide_testkit::model::Snapshot;
use osmtide_testkit::{Program, Quirks, Scene, World, assert_same_lines, write_with_osmium};

use crate::replicas::{PBF, REPLAYED, objects, replay, start, verified};
use crate::scenes::STORE;
use crate::updating::{clip, updating};

const BOX: &str = "7,47,7.05,47.1";
const STEPWISE: &str = "stepwise.osm.pbf";

fn is_inside(object: Option<&Object>) -> bool {
    let inside = |Location { x, y }| (70_000_000..=70_500_000).contains(&x) && (470_000_000..=471_000_000).contains(&y);
    matches!(object, Some(Object { body: Body::Node(Some(location)), .. }) if inside(*location))
}

fn nodes(object: &Object) -> Vec<ObjectId> {
    let Body::Way(nodes) = &object.body else { return Vec::new() };
    nodes.iter().copied().map(ObjectId::node).collect()
}

#[test]
fn a_clipped_replica_is_a_true_part_of_the_world_whatever_its_kind_or_batches() {
    let mut incomplete_seen = 0;
    for seed in 0..5 {
        let quirks =
            if seed % 2 == 0 { Quirks::default() } else { Quirks { several_versions: true, ..Quirks::default() } };
        let scene = Scene::of(World::new(seed, 600, quirks), 40);
        write_with_osmium(scene.path("world.osm.pbf"), &scene.snapshot(100).opl(), "");
        let cut =
            format!("extract -O -b {BOX} world.osm.pbf -f pbf -o {} {}", Scene::REPLICA, scene.header_options(100));
        Program::osmium(&cut).within(scene.path("")).succeeds();

        let clipping = |name| updating(&scene, name).keep_to(clip(BOX, 0));
        let names = [PBF, STORE, STEPWISE];
        names.into_iter().for_each(|name| start(&scene, name));
        let summary = clipping(PBF).run().succeeds();
        clipping(STORE).run().succeeds();
        clipping(STEPWISE).commit_each_diff().run().succeeds();
        let opl = objects(&scene, PBF);
        for name in names {
            verified(&scene, name);
            assert_same_lines(&objects(&scene, name), &opl);
        }
        replay(&scene, Scene::REPLICA, STORE, 140).succeeds();
        assert_same_lines(&objects(&scene, REPLAYED), &opl);

        // Nothing is stale.
        let world = scene.snapshot(140);
        let ids: BTreeSet<ObjectId> =
            opl.lines().map(|line| line.split(' ').next().unwrap().parse().unwrap()).collect();
        let held = Snapshot::of(world.objects().filter(|object| ids.contains(&object.object_id())));
        assert_same_lines(&opl, &held.opl());

        // Every node inside is there, and nothing that the region does not need.
        let used: BTreeSet<_> = held.objects().flat_map(nodes).collect();
        for object in world.objects() {
            let id = object.object_id();
            let inside = is_inside(Some(object));
            match object.body {
                Body::Node(_) if inside => assert!(ids.contains(&id), "seed {seed}: {id} is missing"),
                Body::Node(_) => assert!(!ids.contains(&id) || used.contains(&id), "seed {seed}: {id} is not needed"),
                Body::Way(_) if ids.contains(&id) => {
                    assert!(
                        nodes(object).iter().any(|node| is_inside(world.0.get(node))),
                        "seed {seed}: {id} is outside"
                    );
                }
                _ => {}
            }
        }

        let incomplete = held.objects().filter(|way| nodes(way).iter().any(|node| !ids.contains(node)));
        let incomplete: BTreeSet<i64> = incomplete.map(|way| way.id).collect();
        assert_eq!(summary.clipped.unwrap().incomplete_ways, incomplete, "seed {seed}");
        incomplete_seen += incomplete.len();
    }
    assert!(incomplete_seen > 0);
}
