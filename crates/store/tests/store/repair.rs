//! Setting a PBF or a store to a fresh snapshot.

use std::time::Duration;

use osmtide_formats::{Digest, PbfFile};
use osmtide_model::{ByType, ErrorKind, Object, ObjectId, Progress, Sequence};
use osmtide_replication::ledger::{Event, Provenance, Repair};
use osmtide_replication::{ClaimedPosition, RepairOptions, Replacement};
use osmtide_store::{Action, ImportOptions, Revision, import, open_to_repair};
use osmtide_testkit::model::Snapshot;
use osmtide_testkit::{Called, Scene, assert_same_lines, write_with_osmium};

use crate::replicas::{KINDS, PBF, assert_objects_at, events, objects, repair, repair_with, start, verified};
use crate::scenes::{STORE, imported, open};
use crate::updating::updating;

const FRESH: &str = "fresh.osm.pbf";

fn write_snapshot(scene: &Scene, sequence: u32) {
    write_with_osmium(scene.path(FRESH), &scene.snapshot(sequence).opl(), &scene.header_options(sequence));
}

fn force_repair(scene: &Scene, name: &str, snapshot: &str) -> Called<Repair> {
    let mut options = RepairOptions::default();
    options.force = true;
    repair_with(scene, name, snapshot, &options)
}

fn ledgered_repair(scene: &Scene, name: &str) -> Repair {
    events(scene, name).find_map(|event| if let Event::Repair(entry) = event { Some(entry) } else { None }).unwrap()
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
    let mut dry_run = RepairOptions::default();
    dry_run.dry_run = true;
    for name in KINDS {
        start(&scene, name);
        updating(&scene, name).run().fails(ErrorKind::Expired).says("repair");
        let planned = repair_with(&scene, name, FRESH, &dry_run).succeeds();
        assert_eq!(verified(&scene, name).sequence, Some(Sequence(100)));
        assert_eq!(repair(&scene, name, FRESH).succeeds(), planned);
        assert_eq!(verified(&scene, name).sequence, Some(Sequence(106)));
        assert_objects_at(&scene, name, 106);

        let entry = ledgered_repair(&scene, name);
        let counted = entry.created.total() + entry.modified.total() + entry.deleted.total();
        assert_eq!(counted as usize, differing(scene.snapshot(100), scene.snapshot(106)).len());
        assert_eq!(entry.source.file, FRESH);
        assert!(!entry.forced);

        updating(&scene, name).run().succeeds();
        assert_objects_at(&scene, name, 109);
    }
}

#[test]
fn in_a_store_it_is_one_revision_of_only_what_differed() {
    let scene = imported(Scene::new(3));
    write_snapshot(&scene, 103);
    repair(&scene, STORE, FRESH).succeeds();
    let store = open(&scene);
    assert_eq!(store.current().unwrap().revision, Revision(1));
    let changes = store.changes(Revision(0), Revision(1)).unwrap();
    let direct = changes.iter().filter(|change| change.action != Action::Indirect);
    assert_eq!(Vec::from_iter(direct.map(|change| change.id)), differing(scene.snapshot(100), scene.snapshot(103)));
}

#[test]
fn a_store_finds_the_differences_again_when_they_were_too_many_to_keep() {
    let scene = imported(Scene::new(3));
    write_snapshot(&scene, 103);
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
    assert_eq!(verified(&scene, STORE).sequence, Some(Sequence(103)));
    assert_objects_at(&scene, STORE, 103);
}

#[test]
fn an_older_snapshot_needs_force_and_then_versions_fall() {
    let scene = Scene::new(4);
    write_snapshot(&scene, 101);
    for name in KINDS {
        start(&scene, name);
        updating(&scene, name).run().succeeds();
        repair(&scene, name, FRESH).fails(ErrorKind::Position).says("older").says("--force");
        assert_eq!(verified(&scene, name).sequence, Some(Sequence(104)));
        force_repair(&scene, name, FRESH).succeeds();
        assert_objects_at(&scene, name, 101);
        assert!(ledgered_repair(&scene, name).forced);
        updating(&scene, name).run().succeeds();
        assert_objects_at(&scene, name, 104);
    }
}

#[test]
fn a_snapshot_that_would_delete_most_of_the_data_needs_force() {
    let scene = Scene::new(1);
    let few = Snapshot::of(scene.snapshot(101).objects().take(50)).opl();
    write_with_osmium(scene.path(FRESH), &few, &scene.header_options(101));
    for name in KINDS {
        start(&scene, name);
        repair(&scene, name, FRESH).fails(ErrorKind::Position).says("delete most of the data");
        assert_objects_at(&scene, name, 100);
        force_repair(&scene, name, FRESH).succeeds();
        assert_same_lines(&objects(&scene, name), &few);
    }
}

#[test]
fn history_changes_and_unsorted_or_cut_files_are_refused_even_with_force() {
    let scene = Scene::new(1);
    let opl = scene.snapshot(101).opl();
    let backwards = String::from_iter(opl.lines().rev().map(|line| format!("{line}\n")));
    write_with_osmium(scene.path("past.osh.pbf"), &opl, "");
    write_with_osmium(scene.path("change.osc"), &opl, "");
    write_with_osmium(scene.path("unsorted.osm.pbf"), &backwards, "");
    scene.write("cut.osm.pbf", &scene.read(Scene::REPLICA)[..1000]);
    for name in KINDS {
        start(&scene, name);
        for (file, why) in [
            ("past.osh.pbf", "history"),
            ("change.osc", "change file"),
            ("unsorted.osm.pbf", "sort"),
            ("cut.osm.pbf", "cut"),
        ] {
            force_repair(&scene, name, file).fails(ErrorKind::Input).says(why);
        }
        assert_objects_at(&scene, name, 100);
    }
    force_repair(&scene, "past.osh.pbf", PBF).fails(ErrorKind::Usage).says("history");
}

#[test]
fn a_snapshot_without_a_sequence_stays_on_the_stream_and_is_found_by_its_time() {
    let scene = Scene::new(9);
    let dump = format!("--output-header osmosis_replication_timestamp={}", scene.time(106));
    for (name, file, header) in [(PBF, "dump.osm.pbf", &*dump), (STORE, "dump.osm.pbf", &dump), (PBF, "bare.osm", "")] {
        write_with_osmium(scene.path(file), &scene.snapshot(106).opl(), header);
        start(&scene, name);
        repair(&scene, name, file).succeeds();
        assert_eq!(verified(&scene, name).sequence, None);
        updating(&scene, name).wind_back(Duration::from_mins(2)).run().succeeds();
        assert_objects_at(&scene, name, 109);
    }
}

#[test]
fn it_mends_a_file_that_drifted_at_its_position() {
    let scene = Scene::new(2);
    start(&scene, PBF);
    updating(&scene, PBF).run().succeeds();
    write_with_osmium(scene.path(PBF), &scene.snapshot(101).opl(), &scene.header_options(102));
    updating(&scene, PBF).run().fails(ErrorKind::Damage);
    write_snapshot(&scene, 102);
    repair(&scene, PBF, FRESH).succeeds();
    scene.assert_file_at(PBF, 102);
    verified(&scene, PBF);
}

#[test]
fn a_snapshot_with_less_metadata_is_warned_of_and_one_without_versions_refused() {
    let scene = imported(Scene::new(0));
    for (file, metadata) in [("bare.osm.pbf", "false"), ("public.osm.pbf", "version+timestamp")] {
        let options = format!("-f pbf,add_metadata={metadata} {}", scene.header_options(100));
        write_with_osmium(scene.path(file), &scene.snapshot(100).opl(), &options);
    }
    repair(&scene, STORE, "bare.osm.pbf").fails(ErrorKind::Position).says("it has no versions");
    repair(&scene, STORE, "public.osm.pbf").warns("lose their changeset").succeeds();
}

#[test]
fn a_repair_drops_nothing_from_the_feed() {
    let scene = Scene::new(1);
    let options = ImportOptions { retention: "0s".parse().unwrap(), ..ImportOptions::default() };
    import(&scene.path(Scene::REPLICA), &scene.path(STORE), &options).unwrap();
    write_snapshot(&scene, 101);
    repair(&scene, STORE, FRESH).succeeds();
    assert_ne!(open(&scene).changes(Revision(0), Revision(1)).unwrap(), []);
}
