//! What the ledger records, and that verifying finds any tampering.

use std::time::SystemTime;

use osmtide_model::{ErrorKind, Timestamp};
use osmtide_replication::ledger::Event;
use osmtide_testkit::stream::diff_path;
use osmtide_testkit::{Program, Scene};

use crate::{LEDGER, REPLICA, count_in_ledger, ledger_entries, update, verify};

/// A replica after two runs, and its ledger's lines.
fn updated() -> (Scene, Vec<String>) {
    let scene = Scene::new(4);
    update(&scene).until(102).succeeds();
    update(&scene).succeeds();
    verify(scene.path(REPLICA)).succeeds();
    let lines = String::from_utf8(scene.read(LEDGER)).unwrap().split_inclusive('\n').map(String::from).collect();
    (scene, lines)
}

#[track_caller]
fn assert_found(scene: &Scene, lines: &[String]) {
    scene.write(LEDGER, lines.concat());
    verify(scene.path(REPLICA)).fails(ErrorKind::Damage).says("ledger");
    assert_eq!(scene.read(LEDGER), lines.concat().as_bytes(), "verify must not write");
}

#[test]
fn each_diff_is_recorded_with_the_hash_of_its_published_bytes() {
    let start = Timestamp::from(SystemTime::now());
    let (scene, _) = updated();
    let as_json = ledger_entries(&scene).into_iter().map(|entry| serde_json::to_value(entry).unwrap());
    let entries = Vec::from_iter(as_json.filter(|entry| entry["kind"] == "diff"));
    assert_eq!(entries.len(), 4);
    for (entry, sequence) in entries.iter().zip(101..) {
        let sum = Program::new("sha256sum").stdin(scene.stream.read(&diff_path(sequence))).succeeds().stdout;
        assert_eq!(entry["sha256"], sum[..64]);
        assert_eq!(entry["sequence"], sequence);
        assert_eq!(entry["server"], scene.server.url());
        let unread = sequence % 2 == 1 && entry.get("timestamp").unwrap().is_null();
        assert!(unread || entry["timestamp"] == scene.time(sequence).to_string(), "{entry}");
        assert!(entry["applied_at"].as_str().unwrap().parse::<Timestamp>().unwrap() >= start);
    }
    assert_eq!(count_in_ledger(&scene, |event| matches!(event, Event::Base(_))), 1);
}

#[test]
fn an_edited_entry_is_found() {
    let (scene, lines) = updated();
    for (index, line) in lines.iter().enumerate() {
        let digits: Vec<_> = line.match_indices(|c: char| c.is_ascii_digit()).collect();
        for &(at, digit) in digits.iter().step_by(digits.len() / 6) {
            let mut edited = lines.clone();
            edited[index].replace_range(at..=at, if digit == "1" { "2" } else { "1" });
            assert_found(&scene, &edited);
        }
    }
}

#[test]
fn a_removed_entry_is_found() {
    let (scene, lines) = updated();
    for index in 0..lines.len() {
        assert_found(&scene, &[&lines[..index], &lines[index + 1..]].concat());
        assert_found(&scene, &lines[..index.max(1)]);
    }
}

#[test]
fn reordered_entries_are_found() {
    let (scene, lines) = updated();
    for index in 1..lines.len() {
        let mut swapped = lines.clone();
        swapped.swap(index - 1, index);
        assert_found(&scene, &swapped);
    }
}

#[test]
fn update_does_not_build_on_a_damaged_last_entry() {
    let (mut scene, mut lines) = updated();
    scene.publish(20);
    let last = lines.pop().unwrap().replace("104", "103");
    scene.write(LEDGER, lines.concat() + &last);
    update(&scene).refused(ErrorKind::Damage).says("ledger");
}
