//! `repair --from SNAPSHOT`

use osmtide_formats::{Digest, PbfFile};
use osmtide_model::{ByType, Object, ObjectId, Progress};
use osmtide_replication::ledger::{Event, Provenance, Repair};
use osmtide_replication::{ClaimedPosition, Replacement};
use osmtide_store::open_to_repair;
use osmtide_testkit::model::Snapshot;
use osmtide_testkit::{Scene, assert_same_lines, write_with_osmium};

use crate::{KINDS, PBF, STORE, entries, objects, start, update, verified};

const FRESH: &str = "fresh.osm.pbf";

fn write_snapshot(scene: &Scene, sequence: u32) {
    write_with_osmium(scene.path(FRESH), &scene.snapshot(sequence).opl(), &scene.header_options(sequence));
}

fn repair(scene: &Scene, name: &str, options: &str) -> osmtide_testkit::Program {
    scene.osmtide(&format!("repair {name} --from {FRESH} {options}"))
}

fn differing(old: &Snapshot, new: &Snapshot) -> Vec<ObjectId> {
    let mut ids: Vec<_> = old.objects().chain(new.objects()).map(Object::object_id).collect();
    ids.sort();
    ids.dedup();
    ids.retain(|id| old.0.get(id) != new.0.get(id));
    ids
}

#[test]
fn after_expired_diffs_it_adopts_the_snapshot_and_updates_go_on() {
    let scene = Scene::new(9);
    scene.stream.expire(100..=104);
    write_snapshot(&scene, 106);
    for name in KINDS {
        start(&scene, name);
        update(&scene, name, "").exits(4).says("repair");
        let planned = repair(&scene, name, "--json --dry-run").succeeds().json();
        assert_eq!(verified(&scene, name)["sequence"], 100);
        assert_eq!(repair(&scene, name, "--json").succeeds().json(), planned);
        assert_eq!(verified(&scene, name)["sequence"], 106);
        assert_same_lines(&objects(&scene, name), &scene.snapshot(106).opl());

        let entry = &entries(&scene, name, "repair")[0];
        let counts =
            ["created", "modified", "deleted"].into_iter().flat_map(|key| entry[key].as_object().unwrap().values());
        let counted: u64 = counts.map(|count| count.as_u64().unwrap()).sum();
        assert_eq!(counted as usize, differing(scene.snapshot(100), scene.snapshot(106)).len());
        assert_eq!((&entry["file"], &entry["forced"]), (&FRESH.into(), &false.into()));

        update(&scene, name, "").succeeds();
        assert_same_lines(&objects(&scene, name), &scene.snapshot(109).opl());
    }
}

#[test]
fn in_a_store_it_is_one_revision_of_only_what_differed() {
    let scene = Scene::new(3);
    write_snapshot(&scene, 103);
    start(&scene, STORE);
    repair(&scene, STORE, "").succeeds();
    let store = osmtide::Store::open(scene.path(STORE)).unwrap();
    assert_eq!(store.current().unwrap().revision, osmtide::Revision(1));
    let changes = scene.osmtide(&format!("changes {STORE} --since rev:0 -f json")).succeeds().json_lines();
    let direct = changes.iter().filter(|change| change["action"] != "indirect");
    let ids = direct.map(|it| ObjectId::new(it["type"].as_str().unwrap().parse().unwrap(), it["id"].as_i64().unwrap()));
    assert_eq!(ids.collect::<Vec<_>>(), differing(scene.snapshot(100), scene.snapshot(103)));
}

#[test]
fn a_store_finds_the_differences_again_when_they_were_too_many_to_keep() {
    let scene = Scene::new(3);
    write_snapshot(&scene, 103);
    start(&scene, STORE);
    let snapshot = PbfFile::open(&scene.path(FRESH)).unwrap();
    let claim = ClaimedPosition::from(snapshot.header());
    let [created, modified, deleted] = [ByType::default(); 3];
    let source = Provenance::new(snapshot.path(), Digest::default(), claim.clone());
    let entry = Event::Repair(Repair { source, forced: false, automatic: false, created, modified, deleted });
    let replacement = Replacement { snapshot: &snapshot, claim: &claim, differences: None };
    open_to_repair(&scene.path(STORE), None, "".as_ref(), &Default::default())
        .unwrap()
        .replace(replacement, entry, &Progress::default())
        .unwrap();
    assert_eq!(verified(&scene, STORE)["sequence"], 103);
    assert_same_lines(&objects(&scene, STORE), &scene.snapshot(103).opl());
}

#[test]
fn an_older_snapshot_needs_force_and_then_versions_fall() {
    let scene = Scene::new(4);
    write_snapshot(&scene, 101);
    for name in KINDS {
        start(&scene, name);
        update(&scene, name, "").succeeds();
        repair(&scene, name, "").exits(4).says("older").says("--force");
        assert_eq!(verified(&scene, name)["sequence"], 104);
        repair(&scene, name, "--force").succeeds();
        assert_same_lines(&objects(&scene, name), &scene.snapshot(101).opl());
        assert_eq!(entries(&scene, name, "repair")[0]["forced"], true);
        update(&scene, name, "").succeeds();
        assert_same_lines(&objects(&scene, name), &scene.snapshot(104).opl());
    }
}

#[test]
fn a_snapshot_that_would_delete_most_of_the_data_needs_force() {
    let scene = Scene::new(1);
    let few = Snapshot::of(scene.snapshot(101).objects().take(50)).opl();
    write_with_osmium(scene.path(FRESH), &few, &scene.header_options(101));
    for name in KINDS {
        start(&scene, name);
        repair(&scene, name, "").exits(4).says("delete most of the data");
        assert_same_lines(&objects(&scene, name), &scene.snapshot(100).opl());
        repair(&scene, name, "--force").succeeds();
        assert_same_lines(&objects(&scene, name), &few);
    }
}

#[test]
fn history_changes_and_unsorted_or_cut_files_are_refused_even_with_force() {
    let scene = Scene::new(1);
    let opl = scene.snapshot(101).opl();
    write_with_osmium(scene.path("past.osh.pbf"), &opl, "");
    write_with_osmium(scene.path("change.osc"), &opl, "");
    write_with_osmium(
        scene.path("unsorted.osm.pbf"),
        &opl.lines().rev().map(|line| format!("{line}\n")).collect::<String>(),
        "",
    );
    scene.write("cut.osm.pbf", &scene.read(Scene::REPLICA)[..1000]);
    for name in KINDS {
        start(&scene, name);
        for (file, why) in [
            ("past.osh.pbf", "history"),
            ("change.osc", "change file"),
            ("unsorted.osm.pbf", "sort"),
            ("cut.osm.pbf", "cut"),
        ] {
            scene.osmtide(&format!("repair {name} --force --from {file}")).exits(2).says(why);
        }
        assert_same_lines(&objects(&scene, name), &scene.snapshot(100).opl());
    }
    scene.osmtide(&format!("repair past.osh.pbf --force --from {PBF}")).exits(2).says("history");
}

#[test]
fn a_snapshot_without_a_sequence_stays_on_the_stream_and_is_found_by_its_time() {
    let scene = Scene::new(9);
    let dump = format!("--output-header osmosis_replication_timestamp={}", scene.time(106));
    for (name, file, header) in [(PBF, "dump.osm.pbf", &*dump), (STORE, "dump.osm.pbf", &dump), (PBF, "bare.osm", "")] {
        write_with_osmium(scene.path(file), &scene.snapshot(106).opl(), header);
        start(&scene, name);
        scene.osmtide(&format!("repair {name} --from {file}")).succeeds();
        assert!(verified(&scene, name)["sequence"].is_null());
        update(&scene, name, "--wind-back 2m").succeeds();
        assert_same_lines(&objects(&scene, name), &scene.snapshot(109).opl());
    }
}

#[test]
fn it_mends_a_file_that_drifted_at_its_position() {
    let scene = Scene::new(2);
    start(&scene, PBF);
    update(&scene, PBF, "").succeeds();
    write_with_osmium(scene.path(PBF), &scene.snapshot(101).opl(), &scene.header_options(102));
    update(&scene, PBF, "").exits(4);
    write_snapshot(&scene, 102);
    repair(&scene, PBF, "").succeeds();
    scene.assert_file_at(PBF, 102);
    verified(&scene, PBF);
}

#[test]
fn a_snapshot_of_another_stream_says_how_to_go_back() {
    let scene = Scene::new(2);
    let header = scene.header_options(102).replace(&scene.server.url(), "file:///daily");
    write_with_osmium(scene.path(FRESH), &scene.snapshot(102).opl(), &header);
    start(&scene, STORE);
    let back = format!("--server {} --from {}", scene.server.url(), scene.time(102));
    repair(&scene, STORE, "").succeeds().says(&back);
    update(&scene, STORE, &back).succeeds();
}

#[test]
fn a_snapshot_with_less_metadata_is_warned_of_and_one_without_versions_refused() {
    let scene = Scene::new(0);
    scene.osmtide("import town.osm.pbf s.tide").succeeds();
    scene.osmtide("extract s.tide -f pbf,add_metadata=false -o bare.osm.pbf").succeeds();
    scene.osmtide("extract s.tide -f pbf,add_metadata=version+timestamp -o public.osm.pbf").succeeds();
    scene.osmtide("repair s.tide --from bare.osm.pbf").exits(4).says("it has no versions");
    scene.osmtide("repair s.tide --from public.osm.pbf").succeeds().says("lose their changeset");
}

#[test]
fn a_repair_drops_nothing_from_the_feed() {
    let scene = Scene::new(1);
    scene.osmtide("import town.osm.pbf s.tide --retain 0s").succeeds();
    scene.update("").succeeds();
    scene.osmtide("repair s.tide --from town.osm.pbf").succeeds();
    assert_ne!(scene.osmtide("changes s.tide --since rev:0").succeeds().stdout, "");
}
