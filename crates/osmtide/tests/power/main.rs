//! Power cuts and failing disks, which `kill -9` does not model, at each step of each path that commits.

mod disk;
mod full;
mod trial;

use std::fs;

use osmtide_testkit::{Program, Scene, repository};

use crate::trial::assert_survives;

const STORE: &str = "town.tide";

/// What a command prints, or nothing where its file does not exist.
fn read(scene: &Scene, file: &str, words: &str) -> String {
    if scene.path(file).exists() { scene.osmtide(words).succeeds().stdout } else { String::new() }
}

/// A sound replica's objects, its sequence, and the diffs in its ledger.
fn replica_state(scene: &Scene, replica: &str) -> String {
    if !scene.path(replica).exists() {
        return String::new();
    }
    let sequence = scene.osmtide("verify --json").arg(replica).succeeds().json()["sequence"].clone();
    let entries = scene.osmtide("ledger --json").arg(replica).succeeds().json_lines();
    let diffs = entries.iter().filter(|entry| entry["kind"] == "diff").filter_map(|entry| entry["sequence"].as_u64());
    let objects =
        read(scene, replica, &format!("{} {replica} -f opl", if replica == STORE { "extract" } else { "cat" }));
    format!("{sequence} {:?}\n{objects}", Vec::from_iter(diffs))
}

/// The model's [`replica_state`] at a sequence, reached by these diffs.
fn modelled(scene: &Scene, sequence: u32, diffs: impl IntoIterator<Item = u32>) -> String {
    format!("{sequence} {:?}\n{}", Vec::from_iter(diffs), scene.snapshot(sequence).opl())
}

fn scene_with_store(diffs: u32) -> Scene {
    let scene = Scene::new(diffs);
    scene.osmtide("import").arg(Scene::REPLICA).arg(STORE).succeeds();
    scene
}

#[test]
fn updates_of_a_pbf_and_of_a_store() {
    for replica in [Scene::REPLICA, STORE] {
        let scene = scene_with_store(2);
        let allowed = [100, 101, 102].map(|sequence| modelled(&scene, sequence, 101..=sequence));
        let words = format!("update {replica} --batch-memory 0");
        assert_survives(&scene, &words, || replica_state(&scene, replica), &allowed);
    }
}

#[test]
fn an_update_into_a_new_file() {
    let scene = Scene::new(2);
    let objects = || read(&scene, "new.osm.pbf", "cat new.osm.pbf -f opl");
    let allowed = [String::new(), scene.snapshot(102).opl()];
    assert_survives(&scene, "update town.osm.pbf -O -o new.osm.pbf", objects, &allowed);
}

/// A scene with the store that the first release wrote.
fn scene_with_format_1() -> Scene {
    let scene = Scene::new(0);
    let fixture = repository().join("crates/store/tests/store/format-1");
    Program::new("cp").arg("-r").arg(fixture.join(".")).arg(scene.path("old")).succeeds();
    Program::new("gunzip").arg(scene.path("old/town.tide.gz")).succeeds();
    fs::rename(scene.path("old/town.tide"), scene.path(STORE)).unwrap();
    scene
}

/// A store's format, its cursor at revision 2, and its [`replica_state`].
fn migration_state(scene: &Scene) -> String {
    let state = replica_state(scene, STORE);
    let store = osmtide::Store::open(scene.path(STORE)).unwrap();
    format!("{} {} {state}", store.format().unwrap(), store.view(osmtide::Revision(2)).unwrap().cursor())
}

#[test]
fn a_migration() {
    let scene = scene_with_format_1();
    let before = migration_state(&scene);
    let after = before.replacen('1', "2", 1);
    let words = "update town.tide --server old/stream --until 102 --retain forever";
    assert_survives(&scene, words, || migration_state(&scene), &[before, after]);
}

#[test]
fn a_backup_a_compaction_and_a_second_source() {
    let scene = scene_with_store(1);
    scene.osmtide("update --retain 0s").arg(STORE).succeeds();
    let updated = [modelled(&scene, 101, [101])];
    assert_survives(&scene, "compact town.tide", || replica_state(&scene, STORE), &updated);

    let copied = || read(&scene, "copy.tide", "verify copy.tide --json");
    let allowed = [String::new(), read(&scene, STORE, "verify town.tide --json")];
    assert_survives(&scene, "backup town.tide -O -o copy.tide", copied, &allowed);

    // The source's name is taken once it has been added, so a second run repairs it instead.
    scene.write("far.opl", "n900001 v1 t2020-01-01T00:00:00Z x1 y1\n");
    scene.osmtide("source add town.tide far.opl").succeeds();
    scene.write("far.opl", "n900002 v1 t2020-01-02T00:00:00Z x1 y1\n");
    let far_nodes = || {
        scene.osmtide("verify town.tide").succeeds();
        read(&scene, STORE, "extract town.tide -f opl").matches("n90000").count().to_string()
            + &scene.osmtide("get town.tide n900002").run().code.unwrap().to_string()
    };
    assert_survives(&scene, "repair town.tide --from far.opl --force", far_nodes, &["11", "10"].map(String::from));
}

#[test]
fn an_import() {
    let scene = Scene::new(0);
    let allowed = [String::new(), modelled(&scene, 100, [])];
    assert_survives(&scene, "import town.osm.pbf town.tide -O", || replica_state(&scene, STORE), &allowed);
}

#[test]
fn repairs_of_a_pbf_and_of_a_store() {
    for replica in [Scene::REPLICA, STORE] {
        let scene = scene_with_store(2);
        scene.update("-o fresh.osm.pbf").succeeds();
        let allowed = [100, 102].map(|sequence| modelled(&scene, sequence, []));
        let words = format!("repair {replica} --from fresh.osm.pbf");
        assert_survives(&scene, &words, || replica_state(&scene, replica), &allowed);
    }
}

/// The texts of a folder's files with this ending.
fn texts(scene: &Scene, folder: &str, ending: &str) -> String {
    let paths = fs::read_dir(scene.path(folder)).into_iter().flatten().map(|entry| entry.unwrap().path());
    paths
        .filter(|path| path.to_string_lossy().ends_with(ending))
        .map(|path| fs::read_to_string(path).unwrap())
        .collect()
}

#[test]
fn a_folder_of_tile_lists() {
    let scene = scene_with_store(1);
    let words = "changes town.tide -f tiles --zoom 16 --into expired";
    scene.osmtide(words).succeeds();
    scene.osmtide("update").arg(STORE).succeeds();
    let tiles = read(&scene, STORE, "changes town.tide -f tiles --zoom 16 --since rev:0");
    assert_survives(&scene, words, || texts(&scene, "expired", ".tiles"), &[String::new(), tiles]);
}

#[test]
fn the_folder_of_a_watch() {
    let mut scene = scene_with_store(0);
    scene.write("watch.toml", "replica = 'town.tide'\n[[follower]]\nkind = 'watch'\nname = 'all'\noutput = 'edits'\n");
    let words = "follow --config watch.toml --once";
    scene.osmtide(words).succeeds();
    scene.publish(20);
    scene.osmtide("update").arg(STORE).succeeds();
    let rehearsal = tempfile::tempdir().unwrap();
    osmtide_testkit::Program::new("cp").arg("-r").arg(scene.path(".")).arg(rehearsal.path()).succeeds();
    osmtide_testkit::Program::osmtide(words).within(&rehearsal).succeeds();
    let edits = texts(&scene, rehearsal.path().join("edits").to_str().unwrap(), ".jsonl");
    assert!(!edits.is_empty());
    assert_survives(&scene, words, || texts(&scene, "edits", ".jsonl"), &[String::new(), edits]);
}

#[test]
fn the_cursor_of_a_command() {
    let mut scene = scene_with_store(0);
    let told = tempfile::NamedTempFile::new().unwrap();
    let words = format!("follow town.tide --once --exec 'echo $OSMTIDE_SEQUENCE >> {}'", told.path().display());
    scene.osmtide(&words).succeeds();
    scene.publish(20);
    let sequence = || {
        let cursor: serde_json::Value = serde_json::from_slice(&scene.read("town.tide.follow/exec.cursor")).unwrap();
        cursor["position"]["sequence"].to_string()
    };
    assert_survives(&scene, &words, sequence, &["100", "101"].map(String::from));
    assert!(fs::read_to_string(told).unwrap().lines().all(|line| line == "101"));
}

#[test]
fn a_routing_build() {
    routing_build_survives("--zoom 15");
}

#[test]
fn a_sharded_routing_build() {
    routing_build_survives("--zoom 13 --manifest sharded");
}

fn routing_build_survives(options: &str) {
    let build = format!("routing build town.tide {options} -o");
    let scene = Scene::new(0);
    Program::new("cp").arg("-r").arg(repository().join("examples")).arg(scene.path("")).succeeds();
    scene.osmtide("import examples/town.osm.pbf").arg(STORE).succeeds();
    let from_scratch = || {
        let folder = tempfile::TempDir::new().unwrap();
        scene.osmtide(&build).arg(folder.path()).succeeds();
        without_totals(&fs::read_to_string(folder.path().join("manifest.json")).unwrap())
    };
    // `compare` checks each file that the manifest names against its hash.
    let live = || {
        read(&scene, "graph/manifest.json", "routing compare graph graph");
        without_totals(&fs::read_to_string(scene.path("graph/manifest.json")).unwrap_or_default())
    };
    let words = &format!("{build} graph");
    let old = from_scratch();
    assert_survives(&scene, words, live, &[String::new(), old.clone()]);
    scene.osmtide("update town.tide --server examples/stream").succeeds();
    assert_survives(&scene, words, live, &[old, from_scratch()]);
}

/// A sharded build counts its nodes only now and then.
fn without_totals(manifest: &str) -> String {
    let Ok(serde_json::Value::Object(mut fields)) = serde_json::from_str(manifest) else { return manifest.to_owned() };
    fields.retain(|key, _| key != "totals" && key != "components_revision");
    serde_json::Value::Object(fields).to_string()
}

/// What a client ends with that takes `base` and follows the stream, as far as its root state says.
fn followed(scene: &Scene, base: &std::path::Path) -> String {
    let folder = tempfile::TempDir::new().unwrap();
    let client = folder.path().join("client.osm.pbf");
    fs::copy(base, &client).unwrap();
    scene.osmtide("update --retries 0 --server out/updates").arg(&client).succeeds();
    scene.osmtide("cat -f opl").arg(&client).succeeds().stdout
}

#[test]
fn a_published_stream() {
    let scene = scene_with_store(2);
    let words = "publish town.tide -o out";
    let objects = [100, 101, 102].map(|sequence| scene.snapshot(sequence).opl());
    let latest = scene.path("out/latest.osm.pbf");
    let from_latest = || {
        if scene.path("out/updates/state.txt").exists() && latest.exists() {
            followed(&scene, &latest)
        } else {
            String::new()
        }
    };
    assert_survives(&scene, words, from_latest, &[String::new(), objects[0].clone()]);

    let base = tempfile::NamedTempFile::new().unwrap();
    fs::copy(&latest, &base).unwrap();
    scene.osmtide("update").arg(STORE).succeeds();
    let from_both = || {
        let objects = followed(&scene, base.path());
        assert!(objects == followed(&scene, &latest), "latest.osm.pbf and the stream disagree");
        objects
    };
    assert_survives(&scene, words, from_both, &objects);
}

#[test]
fn a_delta_table() {
    let scene = scene_with_store(1);
    let words = "delta town.tide -o lake";
    // As a reader has it: by the log alone, with each file that it names in full.
    let newest = || {
        let mut files = std::collections::BTreeMap::new();
        let commits = (0..)
            .map_while(|version| fs::read_to_string(scene.path(&format!("lake/_delta_log/{version:020}.json"))).ok());
        for line in commits.collect::<String>().lines() {
            let action: serde_json::Value = serde_json::from_str(line).unwrap();
            files.remove(action["remove"]["path"].as_str().unwrap_or_default());
            files.extend(action["add"]["path"].as_str().map(|name| (name.to_owned(), action["add"]["size"].clone())));
        }
        files.iter().for_each(|(name, size)| assert_eq!(scene.read(&format!("lake/{name}")).len(), *size));
        files.into_keys().collect::<String>()
    };
    let rehearsed = || {
        let folder = scene.path("rehearsal");
        scene.osmtide("delta town.tide -o rehearsal").succeeds();
        let names = fs::read_dir(folder).unwrap().map(|file| file.unwrap().file_name().into_string().unwrap());
        names.filter(|name| name.ends_with(".parquet")).max().unwrap()
    };
    let first = rehearsed();
    assert_survives(&scene, words, newest, &[String::new(), first.clone()]);
    scene.osmtide("update").arg(STORE).succeeds();
    assert_survives(&scene, words, newest, &[first, rehearsed()]);
    scene.osmtide("delta town.tide -o lake --verify").succeeds();
}
