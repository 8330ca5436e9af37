//! What an update keeps of the file, and which files it refuses.

use std::fs::{self, Permissions};
use std::os::unix::fs::{PermissionsExt, symlink};

use osmtide_model::ErrorKind;
use osmtide_replication::ledger::Event;
use osmtide_testkit::{Metadata, Program, Quirks, Scene, World, print, write_with_osmium};

use crate::run::Run;
use crate::{LEDGER, REPLICA, assert_ledger_lists, count_in_ledger, update, verify};

#[test]
fn permissions_are_kept() {
    let scene = Scene::new(2);
    for (until, mode) in [(101, 0o640), (102, 0o666)] {
        fs::set_permissions(scene.path(REPLICA), Permissions::from_mode(mode)).unwrap();
        update(&scene).until(until).succeeds();
        assert_eq!(fs::metadata(scene.path(REPLICA)).unwrap().permissions().mode() & 0o777, mode);
    }
}

#[test]
fn a_symlink_stays_and_its_target_is_updated_under_one_ledger() {
    let scene = Scene::new(2);
    symlink(REPLICA, scene.path("latest.osm.pbf")).unwrap();
    Run::of(scene.path("latest.osm.pbf")).until(101).succeeds();
    assert!(scene.path("latest.osm.pbf").is_symlink());
    scene.assert_at(101);
    update(&scene).succeeds();
    assert_ledger_lists(&scene, 101..=102);
}

#[test]
fn the_bounding_box_is_kept() {
    let scene = Scene::new(2);
    let bounds = r#"<osm version="0.6"><bounds minlon="7.0000001" minlat="-47.25" maxlon="7.5" maxlat="48"/>"#;
    let xml = print::osm_xml(scene.snapshot(100).objects()).replace(r#"<osm version="0.6">"#, bounds);
    let cat = Program::osmium("cat -F osm -O -o").arg(scene.path(REPLICA));
    cat.args(&scene.header_options(100)).stdin(xml).succeeds();
    update(&scene).succeeds();
    let boxes = Program::osmium("fileinfo -g header.boxes").arg(scene.path(REPLICA)).succeeds().stdout;
    assert_eq!(boxes.trim(), "(7.0000001,-47.25,7.5,48)");
}

#[test]
fn exactly_the_metadata_that_the_data_has_is_kept() {
    for (metadata, columns) in [
        (Metadata::Full, "all"),
        (Metadata::Patchy, "all"),
        (Metadata::Public, "version+timestamp"),
        (Metadata::None, "none"),
    ] {
        let scene = Scene::of(World::new(3, 200, Quirks { metadata, ..Quirks::default() }), 3);
        scene.write_replica_with(100, &format!("{} -f pbf,add_metadata={columns}", scene.header_options(100)));
        update(&scene).succeeds();
        scene.assert_at(103);
    }
}

#[test]
fn every_kind_of_pbf_can_be_a_base() {
    for format in ["pbf_dense_nodes=false", "pbf_compression=none", "pbf_compression=lz4"] {
        let scene = Scene::new(3);
        scene.write_replica_with(100, &format!("{} -f pbf,{format}", scene.header_options(100)));
        update(&scene).succeeds();
        scene.assert_at(103);
    }
}

#[test]
fn a_replica_can_start_empty_and_become_empty() {
    let mut scene = Scene::of(World::new(4, 0, Quirks::default()), 2);
    update(&scene).succeeds();
    scene.assert_at(102);
    let mut deletes: Vec<_> = scene.snapshot(102).objects().cloned().collect();
    deletes.iter_mut().for_each(|record| record.meta.visible = false);
    scene.publish_records(&deletes);
    update(&scene).succeeds();
    assert_eq!(scene.snapshot(103).opl(), "");
    scene.assert_at(103);
}

#[test]
fn an_unsorted_base_is_refused_untouched() {
    let scene = Scene::new(1);
    let across_blocks: String = (2..=8001).chain([1]).map(|id| format!("n{id} v1 x1 y1\n")).collect();
    for opl in ["n2 v1 x1 y1\nn1 v1 x1 y1\n", "w1 v1 Nn1\nn1 v1 x1 y1\n", &across_blocks] {
        let header = format!("{} --output-header sorting=Type_then_ID", scene.header_options(100));
        write_with_osmium(scene.path(REPLICA), opl, &header);
        update(&scene).refused(ErrorKind::Input).says(REPLICA).says("sort");
    }
}

#[test]
fn a_snapshot_with_an_object_twice_is_refused_untouched() {
    let scene = Scene::new(1);
    write_with_osmium(scene.path(REPLICA), "n1 v1 x1 y1\nn1 v2 x2 y2\n", &scene.header_options(100));
    update(&scene).refused(ErrorKind::Input).says("n1");
}

#[test]
fn a_damaged_base_is_refused_untouched_even_where_no_diff_reaches() {
    let mut scene = Scene::new(0);
    scene.publish(0);
    let good = scene.read(REPLICA);
    let flipped = |at: usize| [&good[..at], &[!good[at]], &good[at + 1..]].concat();
    let cut = |at: usize| good[..at].to_vec();
    let middle = good.len() / 2;
    let end = good.len() - 9;
    for bytes in [flipped(middle), flipped(end), cut(middle), cut(end), cut(3), cut(0), [&good[..], b"xy"].concat()] {
        scene.write(REPLICA, bytes);
        update(&scene).refused(ErrorKind::Input).says(REPLICA);
    }
    scene.write(REPLICA, good);
    update(&scene).succeeds();
}

#[test]
fn locations_on_ways_are_refused_rather_than_left_stale() {
    let scene = Scene::new(1);
    let add = Program::osmium("add-locations-to-ways -n -F opl - -O -o").arg(scene.path(REPLICA));
    add.args(&scene.header_options(100)).stdin(scene.snapshot(100).opl()).succeeds();
    update(&scene).refused(ErrorKind::Input).says("locations");
}

#[test]
fn a_missing_replica_leaves_nothing_behind() {
    let scene = Scene::new(0);
    Run::of(scene.path("absent.osm.pbf")).fails(ErrorKind::Io).says("absent.osm.pbf");
    assert_eq!(scene.files(), ["stream", REPLICA]);
}

#[test]
fn a_file_swapped_for_one_at_another_position_is_a_new_base() {
    for swapped_to in [101, 105] {
        let scene = Scene::new(6);
        update(&scene).until(103).succeeds();
        scene.write_replica(swapped_to);
        update(&scene).succeeds();
        scene.assert_at(106);
        assert_eq!(count_in_ledger(&scene, |event| matches!(event, Event::Base(_))), 2);
        assert_ledger_lists(&scene, (101..=103).chain(swapped_to + 1..=106));
    }
}

#[test]
fn changed_bytes_at_the_same_position_need_rebase() {
    let scene = Scene::new(4);
    update(&scene).until(102).succeeds();
    scene.write_replica(102);
    let ledger = scene.read(LEDGER);
    update(&scene).refused(ErrorKind::Damage).says("--rebase");
    verify(scene.path(REPLICA)).fails(ErrorKind::Damage);
    assert_eq!(scene.read(LEDGER), ledger);
    update(&scene).rebase().succeeds();
    scene.assert_at(104);
    assert_eq!(count_in_ledger(&scene, |event| matches!(event, Event::Base(_))), 2);
}

#[test]
fn rebase_does_not_accept_damage() {
    let scene = Scene::new(2);
    update(&scene).until(101).succeeds();
    let mut bytes = scene.read(REPLICA);
    let middle = bytes.len() / 2;
    bytes[middle] ^= 0xff;
    scene.write(REPLICA, bytes);
    update(&scene).refused(ErrorKind::Damage);
    update(&scene).rebase().refused(ErrorKind::Input);
}
