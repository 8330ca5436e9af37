//! How flags and the environment decide the way to a stream: connections, logins, TLS, proxies and folders.

use std::time::Duration;

use osmtide_testkit::{Fault, Proxy, Scene, Server};

use crate::{LEDGER, REPLICA, assert_refused};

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
fn cookie_names_the_jar() {
    let scene = Scene::new(1);
    scene.server.fail_always("", Fault::NeedsCookie("session=open-sesame".to_owned()));
    assert_refused(&scene, "", 4).says("--cookie");
    scene.write("jar.txt", "127.0.0.1\tFALSE\t/\tFALSE\t0\tsession\topen-sesame\n");
    scene.update("--cookie jar.txt").succeeds();
    scene.assert_at(101);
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
