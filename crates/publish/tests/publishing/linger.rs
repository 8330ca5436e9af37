//! Lingering: streams from which a client that merges diffs loses nothing.

use std::fs;

use osmtide_model::{Body, Object, ObjectId};
use osmtide_publish::Options;
use osmtide_testkit::model::Snapshot;
use osmtide_testkit::{Program, Scene, Server, assert_same_lines, osmium_opl};

use crate::folders::{Subscriber, objects_of};
use crate::random::tangle;
use crate::stores::{SQUARE, edit, fixture, with_store};
use crate::support::{Cut, open, publish, publish_with, summary, update_until};

const META: &str = "t2020-01-01T00:00:00Z";

/// Follows a stream as Nominatim and osm2pgsql-replication do, with each size of batch from each first batch on. After
/// each batch it compares with a client that takes one diff at a time, and prints what differs.
const MERGING_CLIENT: &str = r#"
import sys
import osmium
from osmium.replication.server import ReplicationServer

class Client(osmium.SimpleHandler):
    def __init__(self):
        super().__init__()
        self.data = {}
        self.apply_file("base.osm.pbf")

    def node(self, it):
        name = f"{it.type_str()}{it.id}"
        if it.deleted:
            self.data.pop(name, None)
        else:
            self.data[name] = (it.version, it.timestamp)

    way = relation = node

with ReplicationServer(sys.argv[1]) as server:
    head, single, states = server.get_state_info().sequence, Client(), {}
    for at in range(2, head + 1):
        server.apply_diffs(single, at, end_id=at)
        states[at] = dict(single.data)
    for size in range(2, head):
        for first in range(1, size + 1):
            client, at, end = Client(), 1, 1 + first
            while at < head:
                at = server.apply_diffs(client, at + 1, end_id=min(end, head))
                end = at + size
                for name in {*client.data, *states[at]}:
                    if client.data.get(name) != states[at].get(name):
                        print("wrong" if name in client.data else "lost", name)
"#;

fn lingering(time: Option<&str>) -> Options {
    Options { linger: time.map(|time| time.parse().unwrap()), ..Options::default() }
}

#[test]
fn pyosmium_loses_a_way_that_leaves_and_returns_unless_the_stream_is_for_it() {
    let mut scene = fixture(&format!("n1 v1 {META} x1 y1; n2 v1 {META} x5 y5; w1 v1 {META} Nn1,n2; r1 v1 Mw1@"));
    let modes = [None, Some("0"), Some("2m"), Some("forever")];
    for (at, mode) in modes.into_iter().enumerate() {
        Cut::of(SQUARE).publish(&scene, &format!("out/{at}"), &lingering(mode)).succeeds();
    }
    scene.write("base.osm.pbf", scene.read("out/0/latest.osm.pbf"));
    // It is away for one diff, then until just after its stay has ended, and then for good.
    for (version, x) in (2..).zip([3, 1, 3, 4, 5, 1, 3, 4, 5]) {
        edit(&mut scene, &format!("n1 v{version} {META} x{x} y1"));
    }
    let server = Server::http(scene.path("out"));
    for (at, mode) in modes.into_iter().enumerate() {
        Cut::of(SQUARE).publish(&scene, &format!("out/{at}"), &Options::default()).succeeds();
        let client = Program::new("python3").arg("-c").arg(MERGING_CLIENT).arg(format!("{}{at}/updates", server.url()));
        let faults = client.within(scene.path("")).succeeds().stdout;
        assert!(if mode.is_none() { faults.contains("lost w1") } else { faults.is_empty() }, "{mode:?}: {faults}");
    }
}

#[test]
fn what_left_stays_current_and_whole_until_its_time_is_up() {
    let mut scene = fixture(&format!("n1 v1 x1 y1; n2 v1 x5 y5; n3 v1 x6 y6; n4 v1 x1 y1; w1 v1 {META} Nn1,n2"));
    publish_with(&scene, SQUARE, &lingering(Some("3m"))).succeeds();
    let steps = [
        ("n1 v2 x3 y3; n4 v2 dD", "n1v2 -n4v1"),
        (&format!("w1 v2 {META} Nn1,n2,n3"), "n3v1 w1v2"),
        ("n3 v2 x7 y7", "n3v2"),
        ("n9 v1 x9 y9", "-n1v2 -n2v1 -n3v2 -w1v2"),
        ("n1 v3 x1 y1", "n1v3 n2v1 n3v2 w1v2"),
        ("n1 v4 x3 y3", "n1v4"),
        ("n1 v5 x1 y1", "n1v5"),
    ];
    for (sequence, (opl, expected)) in (2..).zip(steps) {
        edit(&mut scene, opl);
        publish(&scene, SQUARE).succeeds();
        assert_eq!(summary(&scene, sequence), expected, "after {opl}");
        let latest = scene.path("out/latest.osm.pbf");
        let spliced = osmium_opl(&latest);
        fs::remove_file(&latest).unwrap();
        publish(&scene, SQUARE).succeeds();
        assert_same_lines(&osmium_opl(&latest), &spliced);
    }
    assert!(osmium_opl(scene.path("out/latest.osm.pbf")).contains("w1 v2 dV c0 t2020-01-01T00:00:02Z"));
}

/// The stream has all of the extract, and only what the store has.
#[track_caller]
fn assert_between(stream: &Snapshot, extract: &Snapshot, world: &Snapshot) {
    let find = |data: &Snapshot, id| data.objects().find(|object| object.object_id() == id).cloned();
    let timeless = |mut object: Object| {
        object.meta.timestamp = None;
        object
    };
    extract.objects().for_each(|object| assert!(find(stream, object.object_id()).is_some(), "lost: {object:?}"));
    for object in stream.objects() {
        assert_eq!(Some(timeless(object.clone())), find(world, object.object_id()).map(timeless));
    }
}

#[test]
fn under_random_edits_it_has_the_extract_and_only_current_objects_by_following_and_by_comparing() {
    for seed in 1..=3 {
        let scene = with_store(tangle(seed, 40));
        let run = |folder: &str, linger: Option<&str>, memory| {
            let store = open(&scene).with_memory(memory);
            let targets = [Cut::of("7.02,47.03,7.06,47.07").target(scene.path(folder))];
            osmtide_publish::publish(&store, &targets, &lingering(linger)).remove(0).unwrap();
            Snapshot::of(&objects_of(&scene.path(folder).join("latest.osm.pbf")))
        };
        let mut lingered = 0;
        for sequence in (Scene::BASE..=scene.head()).step_by(4) {
            update_until(&scene, sequence);
            let exact = run("exact", None, 1 << 20);
            let followed = run("followed", Some("6m"), 1 << 20);
            assert_between(&followed, &exact, scene.snapshot(sequence));
            lingered += followed.objects().count() - exact.objects().count();

            // A cursor of another store leaves only the comparison.
            let record = scene.path("compared/.osmtide/record.json");
            if let Ok(text) = fs::read_to_string(&record) {
                let identity = open(&scene).id().to_string();
                fs::write(&record, text.replace(&identity, &"0".repeat(32))).unwrap();
            }
            let mut subscriber = record.exists().then(|| Subscriber::of(&scene.path("compared")));
            let compared = run("compared", Some("6m"), 16 << 10);
            assert_between(&compared, &exact, scene.snapshot(sequence));
            assert_whole_ways(&compared, scene.snapshot(sequence));
            if let Some(subscriber) = &mut subscriber {
                assert_same_lines(&subscriber.catch_up(&scene.path("compared")), &compared.opl());
            }
            assert_whole_ways(&followed, scene.snapshot(sequence));
        }
        assert!(lingered > 0);
    }
}

#[track_caller]
fn assert_whole_ways(stream: &Snapshot, world: &Snapshot) {
    let has = |data: &Snapshot, node| data.objects().any(|object| object.object_id() == ObjectId::node(node));
    for way in stream.objects() {
        let Body::Way(nodes) = &way.body else { continue };
        assert!(nodes.iter().all(|&node| has(stream, node) || !has(world, node)), "{way:?}");
    }
}
