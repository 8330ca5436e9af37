//! Seeded edits at the border: every published state equals a fresh extract, and no diff says more than it must.

use std::collections::BTreeMap;

use fastrand::Rng;
use osmtide_export::Extract;
use osmtide_model::{Body, Location, Member, Meta, Object, ObjectId, ObjectType, TagFilter};
use osmtide_store::Revision;
use osmtide_testkit::model::Snapshot;
use osmtide_testkit::{Program, Quirks, Scene, World, assert_same_lines, osmium_extract, osmium_opl};

use crate::folders::{Subscriber, objects_in};
use crate::stores::{update, with_store};
use crate::support::{open, publish_all, regions};

const BOX: &str = "7.02,47.03,7.06,47.07";
const TRIANGLE: &str = "triangle\n1\n7.01 47.01\n7.09 47.02\n7.04 47.06\nEND\nEND\n";
const FILTER: [&str; 3] = ["w/highway", "r/type=route", "n/amenity"];

/// An extract: whether it is cut by the box or the triangle and how, and whether it is filtered.
#[derive(Clone, Copy, Debug)]
struct Case(Option<(&'static str, &'static str)>, bool);

const CASES: [Case; 9] = [
    Case(Some(("bbox", "simple")), false),
    Case(Some(("bbox", "complete_ways")), false),
    Case(Some(("bbox", "smart")), false),
    Case(Some(("polygon", "smart")), false),
    Case(Some(("bbox", "simple")), true),
    Case(Some(("polygon", "complete_ways")), true),
    Case(Some(("bbox", "smart")), true),
    Case(None, true),
    Case(None, false),
];

fn shape(key: &str) -> &'static str {
    if key == "bbox" { BOX } else { "triangle.poly" }
}

impl Case {
    fn table(self, name: usize) -> String {
        let region = self.0.map(|(key, strategy)| format!("{key} = {:?}\nstrategy = {strategy:?}\n", shape(key)));
        let filter = if self.1 { &FILTER[..] } else { &[] };
        format!("[[region]]\nname = '{name}'\nfilter = {filter:?}\n{}", region.unwrap_or_default())
    }

    fn by_osmium(self, scene: &Scene, sequence: u32) -> String {
        let osmium = |words: &str| Program::osmium(words).within(scene.path("")).succeeds();
        scene.write("data.opl", scene.snapshot(sequence).opl());
        if let Some((key, strategy)) = self.0 {
            let file_and_region = format!("data.opl --{key} {}", shape(key));
            scene.write("data.opl", osmium_extract(&scene.path(""), &file_and_region, strategy));
        }
        if self.1 {
            return osmium(&format!("tags-filter data.opl -f opl {}", FILTER.join(" "))).stdout;
        }
        String::from_utf8(scene.read("data.opl")).unwrap()
    }

    fn by_extract(self, scene: &Scene, sequence: u32) -> String {
        let region = self.0.map(|(key, _)| match key {
            "bbox" => BOX.parse().unwrap(),
            _ => osmtide_export::read_region(&scene.path(shape(key))).unwrap(),
        });
        let strategy = self.0.map(|(_, strategy)| strategy.parse().unwrap()).unwrap_or_default();
        let extract = Extract { region, strategy, filter: self.1.then(|| TagFilter::new(FILTER).unwrap()) };
        let view = open(scene).view(Revision((sequence - Scene::BASE).into())).unwrap();
        Snapshot::of(&objects_in(extract.lists(&view).unwrap())).opl()
    }
}

/// Publishes all cases in one pass over the scene's diffs.
fn in_one_pass(scene: &Scene) {
    publish_all(&open(scene), &regions(scene).unwrap());
}

/// Publishes so many cases at a time, in so little memory that each step counts as large or takes many batches.
fn in_little_memory<const AT_ONCE: usize>(scene: &Scene) {
    let store = open(scene).with_memory(16 << 10);
    for targets in regions(scene).unwrap().chunks(AT_ONCE) {
        publish_all(&store, targets);
    }
}

/// Has `publish` go over the scene's diffs, and holds each state against `right`.
fn assert_every_state(scene: Scene, seed: u64, publish: fn(&Scene), right: fn(Case, &Scene, u32) -> String) {
    let scene = with_store(scene);
    scene.write("triangle.poly", TRIANGLE);
    scene.write("regions.toml", String::from_iter(CASES.iter().enumerate().map(|(name, case)| case.table(name))));
    let folder = |name: usize| scene.path(&format!("out/{name}"));
    publish(&scene);
    let subscribers = Vec::from_iter((0..CASES.len()).map(|name| Subscriber::of(&folder(name))));
    update(&scene);
    publish(&scene);
    for (name, mut subscriber) in subscribers.into_iter().enumerate() {
        let mut records = 0;
        for sequence in Scene::BASE + 1..=scene.head() {
            println!("seed {seed}, {:?}, sequence {sequence}", CASES[name]);
            let before = BTreeMap::from_iter(subscriber.data.objects().map(|old| (old.object_id(), old.clone())));
            for record in subscriber.step(&folder(name)) {
                let old = before.get(&record.object_id());
                assert!(if record.meta.visible { old != Some(&record) } else { old.is_some() }, "needless: {record:?}");
                records += 1;
            }
            assert_same_lines(&subscriber.data.opl(), &right(CASES[name], &scene, sequence));
        }
        assert!(records > 0);
        assert_same_lines(&osmium_opl(folder(name).join("latest.osm.pbf")), &subscriber.data.opl());
    }
}

/// A few objects that refer to each other at random, in cycles and to what does not exist, and jump far.
pub fn tangle(seed: u64, diffs: usize) -> Scene {
    let mut scene = Scene::of(World::new(seed, 0, Quirks::default()), 0);
    let mut rng = Rng::with_seed(seed);
    let any = |rng: &mut Rng, kind: ObjectType| ObjectId::new(kind, rng.i64(1..=[30, 12, 10][kind as usize]));
    let any_type = |rng: &mut Rng| ObjectType::ALL[rng.usize(..3)];
    let mut versions = BTreeMap::new();
    for diff in 0..diffs {
        let mut records = Vec::new();
        for _ in 0..if diff == 0 { 120 } else { rng.usize(1..8) } {
            let kind = any_type(&mut rng);
            let id = any(&mut rng, kind);
            let length = if rng.u8(..20) == 0 { 20 } else { rng.usize(1..4) };
            let member = |rng: &mut Rng| {
                let kind = any_type(rng);
                Member { id: any(rng, kind), role: String::new() }
            };
            let at = Location { x: 70_000_000 + 100_000 * rng.i32(0..10), y: 470_000_000 + 100_000 * rng.i32(0..10) };
            let body = match kind {
                ObjectType::Node => Body::Node(Some(at)),
                ObjectType::Way => Body::Way((0..length).map(|_| any(&mut rng, ObjectType::Node).id).collect()),
                ObjectType::Relation => Body::Relation((0..length).map(|_| member(&mut rng)).collect()),
            };
            let tags = [("highway", "path"), ("amenity", "bar"), ("type", "route"), ("type", "multipolygon")];
            let tags = Vec::from_iter(
                tags.get(rng.usize(..6).min(3 + rng.usize(..2)))
                    .map(|&(key, value)| (key.to_owned(), value.to_owned())),
            );
            let version = *versions.entry(id).and_modify(|version| *version += 1).or_insert(1);
            let meta = Meta { version, visible: rng.u8(..8) != 0, ..Meta::default() };
            records.push(Object { id: id.id, meta, user: String::new(), tags, body });
        }
        scene.world.edit(0);
        scene.publish_records(&records);
    }
    scene
}

#[test]
fn a_town_equals_osmium() {
    let quirks = Quirks { deletes_repeat_version: true, ..Quirks::planet() };
    let mut scene = Scene::of(World::new(1, 400, quirks), 0);
    (0..4).for_each(|_| drop(scene.publish(150)));
    assert_every_state(scene, 1, in_one_pass, Case::by_osmium);
}

#[test]
fn a_tangle_equals_osmium() {
    assert_every_state(tangle(0, 5), 0, in_one_pass, Case::by_osmium);
}

#[test]
fn towns_with_any_quirk_equal_a_fresh_extract() {
    for seed in 1..=3 {
        let quirks = Quirks { low_returns: false, negative_ids: seed == 1, ..Quirks::random(seed) };
        assert_every_state(Scene::of(World::new(seed, 200, quirks), 15), seed, in_one_pass, Case::by_extract);
    }
}

#[test]
fn tangles_equal_a_fresh_extract() {
    for seed in 1..=5 {
        assert_every_state(tangle(seed, 60), seed, in_one_pass, Case::by_extract);
    }
}

#[test]
fn steps_that_outgrow_memory_equal_a_fresh_extract() {
    for (seed, publish) in (1..).zip([in_little_memory::<1>, in_little_memory::<9>, in_little_memory::<9>]) {
        let mut scene = Scene::of(World::new(seed, 300, Quirks::planet()), 0);
        (0..5).for_each(|_| drop(scene.publish(60)));
        assert_every_state(scene, seed, publish, Case::by_extract);
    }
}
