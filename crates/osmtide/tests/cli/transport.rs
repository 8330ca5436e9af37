//! How the stream is reached: connections, headers, redirects, cookies, TLS, proxies and folders.

use std::time::Duration;

use osmtide_testkit::stream::{ROOT_STATE, diff_path};
use osmtide_testkit::{Fault, Proxy, Scene, Server};

use crate::{LEDGER, REPLICA, assert_refused};

const JAR: &str = "# Netscape HTTP Cookie File\n127.0.0.1\tFALSE\t/\tFALSE\t0\tsession\topen-sesame\n";

#[test]
fn at_most_two_connections_are_used_unless_more_are_asked_for() {
    for (options, allowed) in [("", 2..=2), ("--connections 1", 1..=1), ("--connections 5", 3..=5)] {
        let scene = Scene::new(12);
        scene.server.fail_always(".osc.gz", Fault::Delay(Duration::from_millis(100)));
        scene.update(options).succeeds();
        let peak = scene.server.peak_concurrent_requests();
        let connections = scene.server.connections();
        assert!(allowed.contains(&peak) && allowed.contains(&connections), "{options}: {peak}, {connections}");
    }
}

#[test]
fn diffs_that_arrive_out_of_order_are_applied_in_order() {
    let scene = Scene::new(8);
    scene.server.fail_always(&diff_path(101), Fault::Delay(Duration::from_millis(200)));
    scene.update("--connections 4 --batch-memory 0").succeeds();
    scene.assert_at(108);
}

#[test]
fn every_request_names_the_program_and_asks_for_the_bytes_as_published() {
    let scene = Scene::new(2);
    scene.update("").succeeds();
    assert_eq!(scene.server.hits(".osc.gz"), 2);
    for request in scene.server.requests() {
        assert!(request.header("user-agent").unwrap().starts_with(concat!("osmtide/", env!("CARGO_PKG_VERSION"))));
        assert_eq!(request.header("accept-encoding"), Some("identity"));
    }
}

#[test]
fn a_redirect_is_followed_but_the_stream_stays_the_configured_url() {
    let scene = Scene::new(3);
    let elsewhere = Server::https(scene.stream.folder());
    scene.server.fail_always("", Fault::MovedTo(elsewhere.url()));
    scene.write("trusted.pem", elsewhere.certificate());
    scene.update("").env("SSL_CERT_FILE", "trusted.pem").succeeds();
    scene.assert_at(103);
    assert_eq!(scene.header(REPLICA, "base_url"), scene.server.url());
}

#[test]
fn a_cookie_from_the_jar_opens_the_stream() {
    let saved_on_windows = format!("\u{feff}{}", JAR.replace('\n', "\r\n"));
    for jar in [JAR.to_owned(), saved_on_windows, JAR.replace("127.0", "#HttpOnly_127.0")] {
        let scene = Scene::new(2);
        scene.server.fail_always("", Fault::NeedsCookie("session=open-sesame".to_owned()));
        assert_refused(&scene, "", 4).says("--cookie");
        scene.write("jar.txt", jar);
        scene.update("--cookie jar.txt").succeeds();
        scene.assert_at(102);
    }
}

#[test]
fn cookies_go_to_the_configured_host_only() {
    let scene = Scene::new(2);
    let elsewhere = Server::http(scene.stream.folder());
    scene.server.fail_always(".osc.gz", Fault::MovedTo(elsewhere.url().replace("127.0.0.1", "localhost")));
    scene.write("jar.txt", format!("{JAR}localhost\tFALSE\t/\tFALSE\t0\tother\tsecret\n"));
    scene.update("--cookie jar.txt").succeeds();
    assert!(scene.server.requests().iter().all(|request| request.header("cookie") == Some("session=open-sesame")));
    assert_eq!(elsewhere.hits(".osc.gz"), 2);
    assert!(elsewhere.requests().iter().all(|request| request.header("cookie").is_none()));
}

#[test]
fn a_password_in_the_url_is_sent_but_never_stored_or_shown() {
    let scene = Scene::new(2);
    let outcome = scene.update("--json --server").arg(scene.server.url().replace("//", "//me:hunter2@")).succeeds();
    assert_eq!(scene.server.requests()[0].header("authorization"), Some("Basic bWU6aHVudGVyMg=="));
    let ledger = String::from_utf8(scene.read(LEDGER)).unwrap();
    for text in [outcome.stdout, outcome.stderr, ledger, scene.header(REPLICA, "base_url")] {
        assert!(!text.contains("hunter2"), "{text}");
    }
}

#[test]
fn https_needs_a_trusted_certificate() {
    let scene = Scene::new(2);
    let [server, stranger] = [(); 2].map(|()| Server::https(scene.stream.folder()));
    let update = || scene.update("--server").arg(server.url()).env("SSL_CERT_FILE", "trusted.pem");
    scene.write("trusted.pem", stranger.certificate());
    let outcome = update().run().says("certificate");
    assert!(matches!(outcome.code, Some(3 | 4)) && server.requests().is_empty(), "{outcome:?}");
    scene.write("trusted.pem", server.certificate());
    update().succeeds();
    scene.assert_at(102);
}

#[test]
fn the_proxy_variables_are_honoured() {
    for variable in ["https_proxy", "HTTPS_PROXY", "http_proxy", "ALL_PROXY"] {
        let scene = Scene::new(2);
        let secure = Server::https(scene.stream.folder());
        scene.write("trusted.pem", secure.certificate());
        let server = if variable == "http_proxy" { &scene.server } else { &secure };
        let proxy = Proxy::to(server);
        let update = |options| {
            let program = scene.update(options).arg("--server").arg(server.url());
            program.env("SSL_CERT_FILE", "trusted.pem").env(variable, proxy.url())
        };
        update("--until 101").env("no_proxy", "127.0.0.1").succeeds();
        assert!(proxy.requests().is_empty(), "{variable}");
        server.forget();
        update("").succeeds();
        scene.assert_at(102);
        assert_eq!(proxy.requests().len(), server.connections(), "{variable}");
        assert_eq!(proxy.requests()[0].path, server.address().to_string());
    }
}

#[test]
fn a_folder_is_a_stream_by_path_or_file_url_and_is_found_again_from_anywhere() {
    for by_url in [false, true] {
        let scene = Scene::new(3);
        std::fs::rename(scene.stream.folder(), scene.path("my stream")).unwrap();
        let url = format!("file://{}", scene.path("my%20stream").display());
        scene.update("--until 102 --server").arg(if by_url { &url } else { "my stream" }).succeeds();
        scene.osmtide("update").arg(scene.path(REPLICA)).within(scene.path("my stream")).succeeds();
        scene.assert_at(103);
        assert!(scene.server.requests().is_empty());
    }
}

#[test]
fn a_folder_with_a_gap_stops_like_a_server() {
    let scene = Scene::new(4);
    scene.stream.remove(&diff_path(103));
    scene.update("--server stream").exits(3).says(103);
    scene.assert_at(102);
}

#[test]
fn a_login_that_another_program_renews_is_used_and_never_written_over() {
    let scene = Scene::new(2);
    let renewed = JAR.replace("open-sesame", "from-cron");
    scene.write("jar.txt", JAR);
    scene.server.fail("", 1, Fault::EchoesCookieAfterWriting(scene.path("jar.txt"), renewed.clone()));
    scene.server.fail_always("", Fault::NeedsCookie("session=from-cron".to_owned()));
    scene.update("--cookie jar.txt").succeeds();
    assert_eq!(scene.read("jar.txt"), renewed.as_bytes());
}

#[test]
fn a_login_that_the_server_renews_is_saved() {
    let scene = Scene::new(2);
    scene.write("jar.txt", JAR);
    scene.server.fail("", 1, Fault::SetsCookie("session=next; Path=/".to_owned()));
    scene.server.fail_always("", Fault::NeedsCookie("session=next".to_owned()));
    scene.update("--cookie jar.txt").succeeds();
    assert_eq!(scene.read("jar.txt"), JAR.replace("open-sesame", "next").as_bytes());
}

#[test]
fn a_root_state_that_is_gone_for_a_moment_is_asked_for_again() {
    let scene = Scene::new(2);
    scene.server.fail(ROOT_STATE, 2, Fault::Status(404));
    scene.update("").succeeds();
    scene.assert_at(102);
}

#[test]
fn a_buckets_denial_means_missing_only_where_the_root_state_can_be_read() {
    let scene = Scene::new(6);
    let sequence = || scene.osmtide("sequence --server").arg(scene.server.url()).arg(scene.time(103).to_string());
    scene.server.fail_always("", Fault::Bucket("ExpiredToken"));
    sequence().exits(4).says("authentication");
    scene.server.heal();
    scene.server.fail_always("", Fault::Bucket("AccessDenied"));
    assert_eq!(sequence().succeeds().stdout.trim(), "103");
    scene.update("--until").arg(scene.time(104).to_string()).succeeds();
    scene.assert_at(104);
    scene.stream.remove(ROOT_STATE);
    sequence().exits(4).says("authentication");
}

#[test]
fn no_proxy_takes_spaces_networks_and_domains() {
    let scene = Scene::new(0);
    let proxy = Proxy::to(&scene.server);
    for (host, list, is_direct) in [
        ("127.0.0.1", "example.org, 127.0.0.1", true),
        ("127.0.0.1", "example.org 127.0.0.0/8", true),
        ("localhost", ".LocalHost", true),
        ("127.0.0.1", "10.0.0.0/8, 0.0.1", false),
    ] {
        let before = proxy.requests().len();
        let update = scene.update("--server").arg(scene.server.url().replace("127.0.0.1", host));
        update.env("http_proxy", proxy.url()).env("NO_PROXY", list).succeeds();
        assert_eq!(proxy.requests().len() == before, is_direct, "{list}");
    }
}

#[test]
fn no_mistake_in_an_address_shows_its_password() {
    let scene = Scene::new(0);
    for words in [
        "update town.osm.pbf --server http://me:hu/nter2@127.0.0.1/",
        "update town.osm.pbf --server 'http://me:hu#n ter2@127.0.0.1/'",
        "update town.osm.pbf --server me:hunter2@127.0.0.1/stream",
        "update town.osm.pbf --timeout http://me:hunter2@127.0.0.1/",
        "update town.osm.pbf --catch-up ftp://me:hunter2@127.0.0.1/",
        "status https://me:hunter2@127.0.0.1/a.osm.pbf",
        "cat -f opl https://me:hunter2@127.0.0.1/a.osm.pbf",
    ] {
        let said = scene.osmtide(words).exits(2).stderr;
        assert!(!said.contains("ter2") && !said.contains("me:hu"), "{said}");
    }
}
