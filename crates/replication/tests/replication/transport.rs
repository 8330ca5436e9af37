//! How the stream is reached: connections, headers, cookies, buckets and folders.

use std::time::Duration;

use osmtide_model::ErrorKind;
use osmtide_testkit::stream::{ROOT_STATE, diff_path};
use osmtide_testkit::{Fault, Scene, Server};

use crate::{sequence_at, update};

const JAR: &str = "# Netscape HTTP Cookie File\n127.0.0.1\tFALSE\t/\tFALSE\t0\tsession\topen-sesame\n";

#[test]
fn diffs_that_arrive_out_of_order_are_applied_in_order() {
    let scene = Scene::new(8);
    scene.server.fail_always(&diff_path(101), Fault::Delay(Duration::from_millis(200)));
    update(&scene).connections(4).batch_memory(0).succeeds();
    scene.assert_at(108);
}

#[test]
fn every_request_names_the_program_and_asks_for_the_bytes_as_published() {
    let scene = Scene::new(2);
    update(&scene).succeeds();
    assert_eq!(scene.server.hits(".osc.gz"), 2);
    for request in scene.server.requests() {
        assert!(request.header("user-agent").unwrap().starts_with(concat!("osmtide/", env!("CARGO_PKG_VERSION"))));
        assert_eq!(request.header("accept-encoding"), Some("identity"));
    }
}

#[test]
fn a_cookie_from_the_jar_opens_the_stream() {
    let saved_on_windows = format!("\u{feff}{}", JAR.replace('\n', "\r\n"));
    for jar in [JAR.to_owned(), saved_on_windows, JAR.replace("127.0", "#HttpOnly_127.0")] {
        let scene = Scene::new(2);
        scene.server.fail_always("", Fault::NeedsCookie("session=open-sesame".to_owned()));
        update(&scene).refused(ErrorKind::Authentication).says("--cookie");
        scene.write("jar.txt", jar);
        update(&scene).cookie_jar(scene.path("jar.txt")).succeeds();
        scene.assert_at(102);
    }
}

#[test]
fn cookies_go_to_the_configured_host_only() {
    let scene = Scene::new(2);
    let elsewhere = Server::http(scene.stream.folder());
    scene.server.fail_always(".osc.gz", Fault::MovedTo(elsewhere.url().replace("127.0.0.1", "localhost")));
    scene.write("jar.txt", format!("{JAR}localhost\tFALSE\t/\tFALSE\t0\tother\tsecret\n"));
    update(&scene).cookie_jar(scene.path("jar.txt")).succeeds();
    assert!(scene.server.requests().iter().all(|request| request.header("cookie") == Some("session=open-sesame")));
    assert_eq!(elsewhere.hits(".osc.gz"), 2);
    assert!(elsewhere.requests().iter().all(|request| request.header("cookie").is_none()));
}

#[test]
fn a_folder_with_a_gap_stops_like_a_server() {
    let scene = Scene::new(4);
    scene.stream.remove(&diff_path(103));
    update(&scene).folder(scene.stream.folder()).fails(ErrorKind::Missing).says(103);
    scene.assert_at(102);
}

#[test]
fn a_login_that_another_program_renews_is_used_and_never_written_over() {
    let scene = Scene::new(2);
    let renewed = JAR.replace("open-sesame", "from-cron");
    scene.write("jar.txt", JAR);
    scene.server.fail("", 1, Fault::EchoesCookieAfterWriting(scene.path("jar.txt"), renewed.clone()));
    scene.server.fail_always("", Fault::NeedsCookie("session=from-cron".to_owned()));
    update(&scene).cookie_jar(scene.path("jar.txt")).succeeds();
    assert_eq!(scene.read("jar.txt"), renewed.as_bytes());
}

#[test]
fn a_login_that_the_server_renews_is_saved() {
    let scene = Scene::new(2);
    scene.write("jar.txt", JAR);
    scene.server.fail("", 1, Fault::SetsCookie("session=next; Path=/".to_owned()));
    scene.server.fail_always("", Fault::NeedsCookie("session=next".to_owned()));
    update(&scene).cookie_jar(scene.path("jar.txt")).succeeds();
    assert_eq!(scene.read("jar.txt"), JAR.replace("open-sesame", "next").as_bytes());
}

#[test]
fn a_root_state_that_is_gone_for_a_moment_is_asked_for_again() {
    let scene = Scene::new(2);
    scene.server.fail(ROOT_STATE, 2, Fault::Status(404));
    update(&scene).succeeds();
    scene.assert_at(102);
}

#[test]
fn a_buckets_denial_means_missing_only_where_the_root_state_can_be_read() {
    let scene = Scene::new(6);
    let sequence = || sequence_at(&scene.server.url(), scene.time(103));
    scene.server.fail_always("", Fault::Bucket("ExpiredToken"));
    sequence().fails(ErrorKind::Authentication).says("authentication");
    scene.server.heal();
    scene.server.fail_always("", Fault::Bucket("AccessDenied"));
    assert_eq!(sequence().succeeds(), Some(103));
    update(&scene).until_time(scene.time(104)).succeeds();
    scene.assert_at(104);
    scene.stream.remove(ROOT_STATE);
    sequence().fails(ErrorKind::Authentication).says("authentication");
}
