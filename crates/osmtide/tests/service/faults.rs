//! Back-off, alerts, halting, and the ways out of a halt.

use std::fs;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpListener;
use std::sync::mpsc::{self, Receiver};
use std::thread;
use std::time::Duration;

use osmtide_testkit::stream::{ROOT_STATE, diff_path};
use osmtide_testkit::{Daemon, Fault, Scene};
use serde_json::Value;

use crate::{REPLICA, configured, follow};

/// A webhook that refuses its first message, and passes on the others with their request line.
fn webhook() -> (String, Receiver<(String, Value)>) {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let (sender, messages) = mpsc::channel();
    let address = listener.local_addr().unwrap().to_string();
    thread::spawn(move || {
        for (count, socket) in listener.incoming().flatten().enumerate() {
            let mut reader = BufReader::new(&socket);
            let head: Vec<_> = reader.by_ref().lines().map_while(Result::ok).take_while(|it| !it.is_empty()).collect();
            let length = head.iter().find_map(|line| line.strip_prefix("content-length: ")?.parse().ok()).unwrap();
            let message = serde_json::from_reader(reader.take(length)).unwrap();
            let status = if count == 0 { 500 } else { 204 };
            write!(&socket, "HTTP/1.1 {status} Test\r\nContent-Length: 0\r\nConnection: close\r\n\r\n").unwrap();
            if count > 0 && sender.send((head[0].clone(), message)).is_err() {
                return;
            }
        }
    });
    (address, messages)
}

#[test]
fn at_the_cap_it_alerts_and_keeps_trying_and_the_webhook_hears_of_both_without_any_secret_showing() {
    let mut scene = Scene::new(0);
    let (hook, messages) = webhook();
    let server = format!("http://me:hunter2@{}/", scene.server.address());
    let daemon = follow(&scene, &format!("server = '{server}'\nwebhook = 'http://{hook}/hunter2'"));
    daemon.wait_for("head_sequence", 100);
    scene.server.fail_always(ROOT_STATE, Fault::Status(503));
    daemon.wait_for_alert("failing", true);
    let health = daemon.get("/healthz");
    let page = daemon.get("/").body;
    let metrics = daemon.get("/metrics").body;
    assert!(health.status == 503 && health.body.contains("503 Service Unavailable"), "{health:?}");
    assert!((0.06..=0.08).contains(&daemon.metric("back_off_seconds").unwrap()));
    assert!(daemon.metric(r#"errors_total{kind="network"}"#) >= Some(3.0));

    scene.publish(5);
    scene.server.heal();
    daemon.wait_for("sequence", 101);
    daemon.wait_for("healthy", true);
    let mut told = String::new();
    for status in ["firing", "resolved"] {
        let (request, message) = messages.recv_timeout(Duration::from_secs(90)).unwrap();
        assert_eq!(request, "POST /hunter2 HTTP/1.1");
        assert_eq!((&message["alert"], &message["status"]), (&"failing".into(), &status.into()));
        told += &message.to_string();
    }
    let log = daemon.stop().says("the webhook failed").stderr;
    assert!([health.body, page, metrics, told, log].iter().all(|text| !text.contains("hunter2")));
}

#[test]
fn a_long_retry_after_is_honoured_until_a_person_sends_sighup() {
    let scene = Scene::new(1);
    scene.server.fail(ROOT_STATE, 1, Fault::RetryAfter(429, "3600".into()));
    let daemon = follow(&scene, "");
    daemon.wait_for("back_off_seconds", 3600);
    assert_eq!(scene.server.requests().len(), 1);
    daemon.process.signal("HUP");
    daemon.wait_for("sequence", 101);
}

#[test]
fn a_bad_diff_is_quarantined_stalls_the_replica_just_before_it_and_is_taken_once_mended() {
    let scene = Scene::new(3);
    scene.server.fail_always(&diff_path(102), Fault::Html);
    let daemon = follow(&scene, "alert_after = '50ms'");
    daemon.wait_for("sequence", 101);
    daemon.wait_for("quarantined_diffs", 1);
    daemon.wait_for_alert("failing", true);
    daemon.wait_for_alert("stalled", true);
    assert_eq!((daemon.metric("diffs_behind"), daemon.get("/healthz").status), (Some(2.0), 503));
    scene.server.heal();
    daemon.wait_for("sequence", 103);
    daemon.wait_for("healthy", true);
}

#[test]
fn data_that_stays_older_than_max_lag_is_unhealthy_even_at_the_head() {
    let scene = Scene::new(0);
    let daemon = follow(&scene, "max_lag = '1h'\nalert_after = '50ms'");
    daemon.wait_for_alert("lag", true);
    assert_eq!(daemon.get("/healthz").status, 503);
    scene.stream.publish(101, std::time::SystemTime::now().into(), &[]);
    daemon.wait_for("healthy", true);
}

#[test]
fn a_quiet_stream_and_a_close_expiry_are_warnings() {
    let scene = Scene::new(10);
    scene.write_replica(102);
    scene.server.fail_always(&diff_path(103), Fault::Status(503));
    let daemon = follow(&scene, "alert_after = '0'");
    daemon.wait_for_alert("expiring", true);
    assert!(daemon.metric("expires_in_seconds") <= Some(120.0));
    scene.server.heal();
    daemon.wait_for("sequence", 110);
    daemon.wait_for_alert("expiring", false);
    daemon.wait_for_alert("quiet", true);
    daemon.wait_for("healthy", true);
}

#[test]
fn expired_diffs_halt_it_alive_and_unlocked_until_a_fresh_snapshot_is_put_in_place() {
    let scene = Scene::new(8);
    scene.stream.expire(100..=104);
    let daemon = follow(&scene, "");
    daemon.wait_for_alert("halted", true);
    assert!(daemon.get("/").body.contains("have expired") && daemon.get("/healthz").body.contains("osmtide repair"));
    // Exit 3 would mean that the lock is held.
    (0..3).for_each(|_| drop(scene.update("").exits(4)));
    scene.osmtide("follow").arg(REPLICA).exits(3);

    scene.write_replica(106);
    daemon.wait_for("sequence", 108);
    daemon.wait_for("healthy", true);
    scene.assert_at(108);
}

#[test]
fn a_halt_that_lies_with_the_server_ends_when_the_server_is_mended() {
    let scene = Scene::new(1);
    scene.server.fail_always("", Fault::Status(403));
    let daemon = follow(&scene, "");
    daemon.wait_for_alert("halted", true);
    scene.server.heal();
    daemon.wait_for("sequence", 101);
    daemon.wait_for("healthy", true);
}

#[test]
fn a_damaged_replica_starts_halted_and_goes_on_after_an_update_with_rebase() {
    let mut scene = Scene::new(1);
    scene.update("").succeeds();
    scene.write_replica(101);
    let changed = fs::read(scene.path(REPLICA)).unwrap();
    scene.publish(5);
    let daemon = Daemon::start(configured(&scene, REPLICA, ""));
    daemon.wait_for_alert("halted", true);
    daemon.wait_for("diffs_behind", 1);
    assert_eq!(scene.read(REPLICA), changed);
    scene.update("--rebase --until 101").succeeds();
    daemon.wait_for("sequence", 102);
    daemon.wait_for("healthy", true);
}
