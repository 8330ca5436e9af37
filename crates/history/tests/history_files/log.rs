//! The log: what each version changed, and when a way or a relation changed through its parts.

use std::path::Path;

use osmtide_history::log::{Log, LogAction};
use osmtide_model::{ByType, ErrorKind, Object, ObjectId};
use osmtide_store::{ImportOptions, Store, import};
use osmtide_testkit::model::History;
use osmtide_testkit::{Folder, Quirks, Scene, World, assert_same_lines, write_with_osmium};
use serde_json::{Value, json};

use crate::samples::WAY;
use crate::support::{HISTORY_FILE, history_in_blocks, read_log};

/// The entries of one object, serialised.
#[track_caller]
fn entries(history: &Path, id: ObjectId) -> Vec<Value> {
    read_log(history, &[id]).succeeds().entries(id).iter().map(|entry| json!(entry)).collect()
}

/// One field of each entry.
fn column(entries: &[Value], field: &str) -> Value {
    entries.iter().map(|entry| entry[field].clone()).collect()
}

fn years(entries: &[Value]) -> Vec<&str> {
    entries.iter().map(|entry| &entry["timestamp"].as_str().unwrap()[..4]).collect()
}

fn moved(node: i64, version: u32, from: Option<[f64; 2]>, to: Option<[f64; 2]>) -> Value {
    json!({"id": node, "version": version, "from": from, "to": to})
}

/// The log of a store that is imported from the scene's base, and brought to the head.
fn log_of_store(scene: &Scene, ids: &[ObjectId]) -> Log {
    let store = scene.path("town.tide");
    import(&scene.path(Scene::REPLICA), &store, &ImportOptions::default()).unwrap();
    osmtide_fixtures::update(&store, scene.stream.folder(), None);
    Log::of_store(&Store::open(&store).unwrap(), ids).unwrap()
}

#[test]
fn a_node_has_the_same_changes_however_the_blocks_fall() {
    let opl = "n1 v1 t2001 c10 i7 uann Ta=1,b=2 x1 y1 \n n1 v2 t2002 c11 i8 ubob Tb=3,c=x x1.5 y1
               n1 v3 dD t2003 \n n1 v6 t2004 i8 Tb=3 x1.5 y1 \n n2 v1 t2001 x1 y1";
    let tag = |key: &str, from: Option<&str>, to: Option<&str>| json!({"key": key, "from": from, "to": to});
    let tags = json!([
        [tag("a", None, Some("1")), tag("b", None, Some("2"))],
        [tag("a", Some("1"), None), tag("b", Some("2"), Some("3")), tag("c", None, Some("x"))],
        [],
        [tag("c", Some("x"), None)],
    ]);
    let locations = json!([{"from": null, "to": [1.0, 1.0]}, {"from": [1.0, 1.0], "to": [1.5, 1.0]}, null, null]);
    for size in [1, 3, 8000] {
        let folder = history_in_blocks(opl, size);
        let entries = entries(&folder.path(HISTORY_FILE), ObjectId::node(1));
        assert_eq!(years(&entries), ["2001", "2002", "2003", "2004"]);
        assert_eq!(column(&entries, "version"), json!([1, 2, 3, 6]));
        assert_eq!(column(&entries, "missing_versions"), json!([0, 0, 0, 2]));
        assert_eq!(column(&entries, "action"), json!(["create", "modify", "delete", "undelete"]));
        assert_eq!(column(&entries, "user"), json!(["ann", "bob", null, null]));
        assert_eq!(column(&entries, "uid"), json!([7, 8, null, 8]));
        assert_eq!(column(&entries, "changeset"), json!([10, 11, null, null]));
        assert_eq!(column(&entries, "tags"), tags);
        assert_eq!(column(&entries, "location"), locations);
    }
}

#[test]
fn a_way_has_the_moves_of_its_nodes_in_small_blocks_and_in_text() {
    let folder = history_in_blocks(WAY, 2);
    let of_pbf = entries(&folder.path(HISTORY_FILE), ObjectId::way(1));
    assert_eq!(years(&of_pbf), ["2001", "2003", "2005", "2008", "2009"]);
    let moves = json!([
        [],
        [moved(1, 3, Some([1.0, 1.0]), Some([2.0, 1.0])), moved(2, 3, Some([1.0, 2.0]), Some([2.0, 2.0]))],
        [moved(2, 4, Some([2.0, 2.0]), Some([3.0, 2.0]))],
        [moved(2, 5, Some([3.0, 2.0]), None)],
        [],
    ]);
    assert_eq!(column(&of_pbf, "moved_nodes"), moves);
    folder.osmium("cat h.osh.pbf -o h.osh").succeeds();
    assert_eq!(entries(&folder.path("h.osh"), ObjectId::way(1)), of_pbf);
}

#[test]
fn an_entry_is_serialised_with_null_for_what_is_unknown() {
    let folder = Folder::with_history(WAY);
    let of_node = entries(&folder.path(HISTORY_FILE), ObjectId::node(3));
    assert_eq!(column(&of_node, "action"), json!(["create"]));
    let of_way = entries(&folder.path(HISTORY_FILE), ObjectId::way(1));
    assert_eq!(column(&of_way, "action"), json!(["create", "indirect", "modify", "indirect", "delete"]));
    let expected = json!({
        "type": "way", "id": 1, "version": 2, "action": "modify", "visible": true, "timestamp": "2005-01-01T00:00:00Z",
        "changeset": null, "uid": null, "user": null, "missing_versions": 0, "tags": [], "location": null,
        "nodes": {"added": [3], "removed": [1, 1], "reordered": false}, "members": null,
        "moved_nodes": [{"id": 2, "version": 4, "from": [2.0, 2.0], "to": [3.0, 2.0]}],
    });
    assert_eq!(of_way[2], expected);
}

#[test]
fn a_relation_has_the_changes_of_its_members_in_small_blocks() {
    let opl = "
        n1 v1 t2001 x1 y1 \n n1 v2 t2002 c5 uann x2 y1 \n n1 v3 t2005 x3 y1
        n2 v1 t2001 x1 y2 \n n3 v1 t2004 x1 y3 \n n3 v2 t2006 x2 y3 \n n4 v7 t2003 x4 y4 \n n4 v8 t2009 x5 y4
        w1 v1 t2001 Nn1,n2 \n w1 v2 t2003 Tonly=tags Nn1,n2 \n w1 v3 t2004 c6 Nn2,n3 \n w1 v4 dD t2007
        r1 v1 t2001 Mr2@,n4@ \n r1 v2 t2008 Mr2@ \n r2 v1 t2001 Mw1@,r1@,w9@";
    let folder = history_in_blocks(opl, 2);
    let relation = ObjectId::relation(1);
    let entries = entries(&folder.path(HISTORY_FILE), relation);
    assert_eq!(years(&entries), ["2001", "2002", "2003", "2004", "2006", "2007", "2008"]);
    let moves = json!([
        [],
        [moved(1, 2, Some([1.0, 1.0]), Some([2.0, 1.0]))],
        [moved(4, 7, None, Some([4.0, 4.0]))],
        [],
        [moved(3, 2, Some([1.0, 3.0]), Some([2.0, 3.0]))],
        [],
        [],
    ]);
    assert_eq!(column(&entries, "moved_nodes"), moves);
    let reshaped = json!({"type": "way", "id": 1, "version": 3, "was_visible": true, "visible": true});
    let deleted = json!({"type": "way", "id": 1, "version": 4, "was_visible": true, "visible": false});
    assert_eq!(column(&entries, "changed_members"), json!([[], [], [], [reshaped], [], [deleted], []]));
    let log = read_log(&folder.path(HISTORY_FILE), &[relation]).succeeds();
    assert_eq!(log.missing_parts(relation), ByType { ways: 1, ..ByType::default() });
}

#[test]
fn a_store_gives_the_log_of_the_history_of_its_diffs() {
    let mut scene = Scene::of(World::new(3, 200, Quirks::planet()), 0);
    let mut history = History::of(scene.world.objects());
    (0..8).for_each(|_| history.apply(&scene.publish(20)));
    write_with_osmium(scene.path("town.osh.pbf"), &history.opl(), "");
    let objects = scene.snapshot(100).objects().chain(scene.snapshot(104).objects());
    let ids = Vec::from_iter(objects.map(Object::object_id));
    let lines = |log: Log| {
        let entries = ids.iter().flat_map(|&id| log.entries(id));
        String::from_iter(entries.map(|entry| format!("{}\n", json!(entry))))
    };
    let of_store = lines(log_of_store(&scene, &ids));
    assert!(["indirect", "delete", r#""changed_members":[{"#].iter().all(|it| of_store.contains(it)));
    assert_same_lines(&of_store, &lines(read_log(&scene.path("town.osh.pbf"), &ids).succeeds()));
}

#[test]
fn a_regional_delete_in_a_store_has_the_time_of_its_diff_and_no_author() {
    let mut scene = Scene::new(1);
    let mut record = scene.world.objects().last().unwrap().clone();
    record.meta.visible = false;
    scene.world.edit(1);
    scene.publish_records(std::slice::from_ref(&record));
    let log = log_of_store(&scene, &[record.object_id()]);
    let last = log.entries(record.object_id()).pop().unwrap();
    assert_eq!(last.action, LogAction::Delete);
    assert_eq!(last.timestamp, Some(scene.time(102)));
    assert_eq!(last.author.user, None);
}

#[test]
fn it_does_not_read_the_blocks_of_other_objects() {
    let nodes = (1..=400).map(|id| format!("n{id} v1 t2001 x1 y1\n"));
    let folder = history_in_blocks(&nodes.collect::<String>(), 4);
    let mut bytes = folder.read(HISTORY_FILE);
    // The last block's checksum.
    *bytes.last_mut().unwrap() ^= 1;
    folder.write(HISTORY_FILE, bytes);
    let file = folder.path(HISTORY_FILE);
    let entries = entries(&file, ObjectId::node(7));
    assert_eq!(years(&entries), ["2001"]);
    assert_eq!(column(&entries, "action"), json!(["create"]));
    assert_eq!(column(&entries, "location"), json!([{"from": null, "to": [1.0, 1.0]}]));
    read_log(&file, &[ObjectId::node(399)]).fails(ErrorKind::Input).says("cannot be unpacked");
}
