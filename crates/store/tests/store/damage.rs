//! Damage is reported as damage, and never as other or fewer objects.

use osmtide_model::{Bounds, ErrorKind, Progress};
use osmtide_store::{Revision, Store};
use osmtide_testkit::{Quirks, Scene, World, call};

use crate::objects_of;
use crate::replicas::replica;
use crate::scenes::{STORE, imported, run_sql};
use crate::updating::updating;

/// A store at revision 2, with one diff still to come.
fn updated_town() -> Scene {
    let scene = imported(Scene::of(World::new(4, 3000, Quirks::default()), 3));
    updating(&scene, STORE).until(102).run().succeeds();
    scene
}

/// The answers to questions that between them read every table.
fn answers(scene: &Scene) -> osmtide_model::Result<String> {
    let store = Store::open(scene.path(STORE))?;
    let mut answers = String::new();
    for revision in [0, 2] {
        let view = store.view(Revision(revision))?;
        let objects = objects_of(&view)?;
        let parents = view.parents_of_all(&Vec::from_iter(objects.iter().map(|object| object.object_id())))?;
        let checksum = std::hash::BuildHasher::hash_one(
            &std::hash::BuildHasherDefault::<std::hash::DefaultHasher>::new(),
            objects,
        );
        answers += &format!("{:?}", (view.info(), checksum, parents, view.in_box(Bounds::WORLD)?));
    }
    Ok(format!("{answers}{:?}", store.changes(Revision(0), Revision(2))?))
}

#[test]
fn a_lost_moved_or_changed_row_is_damage() {
    let scene = updated_town();
    let whole = scene.read(STORE);
    let second = "(SELECT first FROM nodes ORDER BY first LIMIT 1 OFFSET 1)";
    for sql in [
        &format!("DELETE FROM nodes WHERE first = {second}"),
        &format!("UPDATE nodes SET first = first + 1 WHERE first = {second}"),
        "DELETE FROM nodes WHERE first = (SELECT max(first) FROM nodes)",
        "DELETE FROM relations",
        "DELETE FROM way_cells",
        "DROP TABLE node_ways",
        "UPDATE ways SET page = substr(page, 1, 100)",
        "UPDATE ways SET page = 7",
        "REPLACE INTO node_relations SELECT * FROM way_relations",
        "DELETE FROM feed WHERE number = 2",
        "DELETE FROM revisions WHERE revision = 2",
        "UPDATE revisions SET sequence = 103 WHERE revision = 2",
        "DELETE FROM settings",
    ] {
        scene.write(STORE, &whole);
        run_sql(&scene, sql);
        assert_eq!(answers(&scene).map_err(|error| error.kind()).map(drop), Err(ErrorKind::Damage), "{sql}");
        let verified = Store::open(scene.path(STORE)).and_then(|store| store.verify(&Progress::default()));
        assert_eq!(verified.unwrap_err().kind(), ErrorKind::Damage, "{sql}");
    }
}

#[test]
fn a_flipped_bit_or_a_cut_file_gives_the_right_answers_or_damage() {
    let scene = updated_town();
    let whole = scene.read(STORE);
    let right = answers(&scene).unwrap();
    let used: Vec<usize> = (100..whole.len()).filter(|&at| whole[at] != 0).collect();
    let mut random = fastrand::Rng::with_seed(4);
    let mut noticed = 0;
    for attempt in 0..100 {
        let mut bytes = whole.clone();
        let at = used[random.usize(..used.len())];
        match attempt % 10 {
            0 => bytes.truncate(at),
            1 => bytes[at / 4096 * 4096..][..4096].fill(0),
            _ => bytes[at] ^= 1 << random.u8(..8),
        }
        scene.write(STORE, bytes);
        match answers(&scene) {
            Ok(found) => assert!(found == right, "attempt {attempt} at {at}"),
            Err(error) => {
                assert_eq!(error.kind(), ErrorKind::Damage, "attempt {attempt} at {at}: {error}");
                noticed += 1;
            }
        }
    }
    assert!(noticed > 60, "{noticed}");
}

#[test]
fn an_edited_ledger_stops_an_update() {
    let scene = updated_town();
    run_sql(&scene, "UPDATE ledger SET line = replace(line, '\"outdated\":0', '\"outdated\":1') WHERE entry = 2");
    let store = replica(&scene, STORE);
    updating(&scene, STORE).run().fails(ErrorKind::Damage).says("entry 2");
    call(|| store.read_ledger(|_| Ok(()))).fails(ErrorKind::Damage).says("entry 2");
    call(|| store.verify(&Progress::default())).fails(ErrorKind::Damage).says("entry 2");
}

#[test]
fn an_update_that_meets_damage_commits_nothing() {
    let scene = updated_town();
    run_sql(&scene, "UPDATE way_places SET page = zeroblob(50)");
    call(|| replica(&scene, STORE).verify(&Progress::default())).fails(ErrorKind::Damage).says("damaged");
    let before = scene.read(STORE);
    updating(&scene, STORE).run().fails(ErrorKind::Damage).says("way_places");
    assert!(scene.read(STORE) == before);
}
