//! A stream that misbehaves: what is retried, what stops the replica, and what is kept.

use std::fs;
use std::time::Duration;

use osmtide_model::ErrorKind;
use osmtide_testkit::stream::{ROOT_STATE, diff_path, gzip, state_path, state_text};
use osmtide_testkit::{Fault, Scene, Server, print};

use crate::run::Run;
use crate::{assert_ledger_lists, edited_node, update};

/// Faults that can strike any file, each with the error that it ends in.
fn transport_faults() -> Vec<(Fault, ErrorKind)> {
    let statuses = [408, 429, 500, 502, 503, 504].map(|status| (Fault::Status(status), ErrorKind::Network));
    let others = [
        (Fault::Reset, ErrorKind::Network),
        (Fault::ShortBody, ErrorKind::Network),
        (Fault::Html, ErrorKind::Unreadable),
        (Fault::Empty, ErrorKind::Unreadable),
    ];
    statuses.into_iter().chain(others).collect()
}

/// Diff 103 fails for good, then only twice.
#[track_caller]
fn assert_stops_then_recovers(scene: &Scene, run: Run, fault: Fault, kind: ErrorKind) {
    let path = diff_path(103);
    let run = run.retries(2);
    scene.server.fail_always(&path, fault.clone());
    run.fails(kind).says(103);
    scene.assert_at(102);
    assert!(scene.server.hits(&path) >= 3, "it was not retried");

    scene.server.heal();
    scene.server.fail(&path, 2, fault);
    run.succeeds();
    scene.assert_at(scene.head());
    assert_ledger_lists(scene, 101..=scene.head());
}

#[test]
fn a_failed_diff_is_retried_and_then_stops_the_replica_just_before_it() {
    for (fault, kind) in transport_faults().into_iter().chain([(Fault::Status(404), ErrorKind::Missing)]) {
        println!("{fault:?}");
        let scene = Scene::new(5);
        assert_stops_then_recovers(&scene, update(&scene), fault, kind);
    }
}

#[test]
fn a_stall_before_the_answer_times_out() {
    let scene = Scene::new(5);
    let run = update(&scene).timeout(Duration::from_millis(500));
    assert_stops_then_recovers(&scene, run, Fault::Stall, ErrorKind::Network);
}

#[test]
fn a_stall_within_the_body_times_out() {
    let scene = Scene::new(5);
    let run = update(&scene).timeout(Duration::from_millis(500));
    assert_stops_then_recovers(&scene, run, Fault::StallInBody, ErrorKind::Network);
}

#[test]
fn nothing_of_a_damaged_diff_is_applied() {
    let scene = Scene::new(5);
    let good = scene.stream.read(&diff_path(103));
    let xml = print::osm_change(&[edited_node(&scene, 9)]);
    let mut wrong_crc = good.clone();
    wrong_crc[good.len() - 8] ^= 1;
    for (name, bytes) in [
        ("cut gzip", good[..good.len() / 2].to_vec()),
        ("cut gzip trailer", good[..good.len() - 4].to_vec()),
        ("wrong CRC", wrong_crc),
        ("no closing root tag", gzip(xml.replace("</osmChange>", ""))),
        ("gzip of nothing", gzip("")),
        ("gzip of HTML", gzip("<html><body>Maintenance</body></html>")),
        ("a snapshot", gzip(print::osm_xml(&[edited_node(&scene, 9)]))),
        ("the diff before it", scene.stream.read(&diff_path(102))),
    ] {
        println!("{name}");
        let scene = Scene::new(5);
        assert_stops_then_recovers(&scene, update(&scene), Fault::Bytes(bytes), ErrorKind::Unreadable);
    }
}

#[test]
fn a_repeat_of_the_previous_diff_is_noticed_across_runs() {
    let scene = Scene::new(5);
    update(&scene).until(102).succeeds();
    scene.stream.write(&diff_path(103), scene.stream.read(&diff_path(102)));
    update(&scene).refused(ErrorKind::Unreadable).says(103);
}

#[test]
fn bad_bytes_go_to_quarantine_with_the_reason() {
    let scene = Scene::new(3);
    let bad = &scene.stream.read(&diff_path(102))[..100];
    scene.stream.write(&diff_path(102), bad);
    update(&scene).retries(0).fails(ErrorKind::Unreadable).says("quarantine");
    let folder = fs::read_dir(scene.path("town.osm.pbf.quarantine")).unwrap();
    let files: Vec<_> = folder.map(|entry| fs::read(entry.unwrap().path()).unwrap()).collect();
    assert!(files.iter().any(|bytes| bytes == bad));
    assert!(files.iter().any(|bytes| str::from_utf8(bytes).is_ok_and(|reason| reason.contains("102"))));
}

#[test]
fn retries_bounds_the_further_attempts_at_one_file() {
    for retries in [0, 4] {
        let scene = Scene::new(2);
        scene.server.fail_always(&diff_path(101), Fault::Status(500));
        update(&scene).retries(retries).refused(ErrorKind::Network).says(500);
        assert_eq!(scene.server.hits(&diff_path(101)), retries as usize + 1);
    }
}

#[test]
fn retry_after_is_honoured() {
    let scene = Scene::new(1);
    scene.server.fail(&diff_path(101), 1, Fault::RetryAfter(429, "1".to_owned()));
    update(&scene).succeeds();
    let attempts: Vec<_> = scene.server.requests().into_iter().filter(|r| r.path == diff_path(101)).collect();
    assert!(attempts[1].time - attempts[0].time >= Duration::from_secs(1));
}

#[test]
fn a_diff_missing_at_the_head_leaves_the_replica_just_before_it() {
    let scene = Scene::new(5);
    scene.stream.remove(&diff_path(105));
    update(&scene).fails(ErrorKind::Missing).says(105);
    scene.assert_at(104);
}

#[test]
fn a_missing_first_diff_is_not_taken_for_expiry_while_earlier_ones_exist() {
    let scene = Scene::new(8);
    scene.write_replica(104);
    scene.stream.remove(&diff_path(105));
    update(&scene).refused(ErrorKind::Missing).says(105);
}

#[test]
fn expired_diffs_point_to_repair_after_a_bounded_search() {
    let scene = Scene::new(30);
    scene.stream.expire(100..=120);
    update(&scene).retries(0).refused(ErrorKind::Expired).says("repair");
    let earlier = scene.server.requests().into_iter().filter(|request| request.path < diff_path(101));
    assert!(earlier.count() <= 25);
}

#[test]
fn a_failed_state_is_retried_and_never_believed() {
    let scene = Scene::new(5);
    for (path, sequence) in [(ROOT_STATE.to_owned(), 105), (state_path(100), 100)] {
        let whole = state_text(sequence, scene.time(sequence));
        let cut = [&whole[..whole.len() - 8], &whole[..whole.find("timestamp").unwrap()]];
        let cut = cut.map(|text| (Fault::Bytes(text.into()), ErrorKind::Unreadable));
        for (fault, kind) in transport_faults().into_iter().chain(cut) {
            println!("{path}: {fault:?}");
            scene.server.heal();
            scene.server.fail_always(&path, fault.clone());
            update(&scene).retries(1).refused(kind);
            scene.server.heal();
            scene.server.fail(&path, 1, fault);
            update(&scene).retries(1).plan().succeeds();
        }
    }
}

#[test]
fn a_root_state_cut_within_its_number_moves_nothing() {
    let scene = Scene::new(5);
    scene.stream.write(ROOT_STATE, format!("timestamp={}\nsequenceNumber=10", scene.time(105)));
    update(&scene).fails(ErrorKind::Unreadable);
    scene.assert_at(100);
}

#[test]
fn a_commit_is_only_at_a_sequence_whose_state_was_read() {
    let other_number = state_text(103, Scene::new(3).time(103));
    for (fault, kind) in [
        (Fault::Status(404), ErrorKind::Missing),
        (Fault::Status(500), ErrorKind::Network),
        (Fault::Empty, ErrorKind::Unreadable),
        (Fault::Bytes(other_number.into()), ErrorKind::Unreadable),
    ] {
        let scene = Scene::new(5);
        scene.server.fail_always(&state_path(104), fault);
        update(&scene).until(104).fails(kind).says(104);
        assert!(scene.sequence() < 104);
        scene.assert_at(scene.sequence());
    }
}

#[test]
fn states_missing_in_mid_batch_do_no_harm() {
    for memory in [None, Some(0)] {
        let scene = Scene::new(5);
        (102..=104).for_each(|sequence| scene.stream.remove(&state_path(sequence)));
        update(&scene).batch_memory(memory).succeeds();
        scene.assert_at(105);
    }
}

#[test]
fn a_stop_after_a_missing_state_commits_at_an_earlier_state() {
    let scene = Scene::new(5);
    scene.stream.remove(&state_path(103));
    scene.stream.remove(&diff_path(104));
    update(&scene).fails(ErrorKind::Missing);
    scene.assert_at(102);
}

#[test]
fn no_root_state_names_the_url() {
    let scene = Scene::new(1);
    scene.stream.remove(ROOT_STATE);
    update(&scene).refused(ErrorKind::NoStream).says(scene.server.address());
}

#[test]
fn a_refusal_or_a_login_page_names_authentication() {
    let scene = Scene::new(1);
    let login = Server::http(scene.path("nothing"));
    login.fail_always("", Fault::Html);
    for path in [ROOT_STATE, &diff_path(101)] {
        for fault in [Fault::Status(401), Fault::Status(403), Fault::Redirect(login.url() + "login?next=updates")] {
            scene.server.heal();
            scene.server.fail_always(path, fault);
            update(&scene).refused(ErrorKind::Authentication).says("authentication");
        }
    }
}

#[test]
fn a_redirect_loop_ends() {
    let scene = Scene::new(1);
    scene.server.fail(&diff_path(101), 200, Fault::MovedTo(scene.server.url()));
    update(&scene).retries(1).refused(ErrorKind::Network).says("redirect");
}

#[test]
fn empty_diffs_advance_the_position_even_when_they_are_alike() {
    let mut scene = Scene::new(1);
    for sequence in 102..=104 {
        scene.publish(0);
        scene.stream.write(&diff_path(sequence), gzip(r#"<osmChange version="0.6"/>"#));
    }
    update(&scene).until(102).succeeds();
    update(&scene).succeeds();
    scene.assert_at(104);
}

#[test]
fn several_gzip_members_and_content_encoding_read_correctly() {
    let mut scene = Scene::new(2);
    let xml = print::osm_change(&scene.publish(20));
    scene.stream.write(&diff_path(103), xml.as_bytes().chunks(700).flat_map(gzip).collect::<Vec<_>>());
    scene.server.fail_always(&diff_path(101), Fault::LabelledGzip);
    scene.server.fail_always(&diff_path(102), Fault::EncodedGzip);
    update(&scene).succeeds();
    scene.assert_at(103);
}

#[test]
fn a_gzip_bomb_is_refused_at_a_stated_limit() {
    let scene = Scene::new(2);
    let eight_gigabytes = gzip(vec![b' '; 8 << 20]).repeat(1024);
    let bomb = [gzip(r#"<osmChange version="0.6">"#), eight_gigabytes, gzip("</osmChange>")].concat();
    scene.stream.write(&diff_path(102), bomb);
    update(&scene).retries(0).fails(ErrorKind::Unreadable).says(102).says("limit");
    scene.assert_at(101);
}

#[test]
fn a_hole_just_after_a_streams_first_state_is_not_expiry() {
    let scene = Scene::new(3);
    for sequence in [100, 101] {
        scene.stream.remove(&diff_path(sequence));
    }
    update(&scene).retries(0).refused(ErrorKind::Missing).says("diff 101");
}
