//! What each chat service is sent, and which refusals are tried again.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpListener;
use std::time::Duration;

use osmtide_testkit::{Daemon, Scene, eventually};
use serde_json::{Value, json};

use crate::follow;

pub const HOSTILE: &str = "@everyone <users/all> <!channel> <@1> &lt; ``` *bold* [a](http://a.invalid)";

/// A service whose command fails with [`HOSTILE`] text until there is a file named `mended`, and its webhook.
fn failing(scene: &Scene, format: &str) -> (Daemon, TcpListener) {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    listener.set_nonblocking(true).unwrap();
    scene.write("reason", HOSTILE);
    let keys = format!(
        "webhook = 'http://{}/topic'\nwebhook_format = '{format}'\nexec = 'cat reason >&2; test -e mended'",
        listener.local_addr().unwrap()
    );
    (follow(scene, &keys), listener)
}

/// Answers the next request with this status, and gives its head and body.
pub fn receive(listener: &TcpListener, status: u16) -> (Vec<String>, String) {
    let mut accepted = None;
    eventually("a message", || {
        accepted = listener.accept().ok();
        accepted.is_some()
    });
    let (socket, _) = accepted.unwrap();
    socket.set_nonblocking(false).and_then(|()| socket.set_read_timeout(Some(Duration::from_secs(90)))).unwrap();
    let mut reader = BufReader::new(&socket);
    let head = Vec::from_iter(reader.by_ref().lines().map_while(Result::ok).take_while(|line| !line.is_empty()));
    let length = head.iter().find_map(|line| line.strip_prefix("content-length: ")?.parse().ok()).unwrap();
    let body = std::io::read_to_string(reader.take(length)).unwrap();
    write!(&socket, "HTTP/1.1 {status} Test\r\nContent-Length: 0\r\nConnection: close\r\n\r\n").unwrap();
    (head, body)
}

fn first_message(format: &str) -> (Vec<String>, String) {
    let scene = Scene::new(1);
    let (_daemon, listener) = failing(&scene, format);
    receive(&listener, 200)
}

#[track_caller]
fn assert_inert_block(text: &Value) {
    let inside = text.as_str().unwrap().strip_prefix("```\n").unwrap().strip_suffix("\n```").unwrap();
    assert!(inside.contains("follower_failing (exec)") && inside.contains("*bold*"), "{inside}");
    assert!(!inside.contains(['`', '<', '@']), "{inside}");
}

#[test]
fn each_service_gets_its_own_fields_and_text_that_can_neither_ping_nor_format() {
    let document = |format| serde_json::from_str::<Value>(&first_message(format).1).unwrap();
    let discord = document("discord");
    assert_inert_block(&discord["content"]);
    assert_eq!(discord["allowed_mentions"], json!({"parse": []}));

    let google = document("google_chat");
    assert_inert_block(&google["text"]);
    assert_eq!(google.as_object().unwrap().len(), 1);

    let slack = document("slack");
    assert!(slack["mrkdwn"] == false && slack["blocks"][0]["text"]["type"] == "plain_text");
    assert!(slack["text"].as_str().unwrap().contains("&lt;!channel&gt;") && !slack.to_string().contains(['<', '@']));
    assert!(!slack["blocks"].to_string().contains('&'), "{slack}");

    let (head, body) = first_message("ntfy");
    assert!(head.contains(&"title: osmtide: follower_failing (exec)".to_owned()), "{head:?}");
    assert!(head.contains(&"content-type: text/plain; charset=utf-8".to_owned()) && body.ends_with(HOSTILE));
}

#[test]
fn only_408_and_429_among_the_refusals_are_tried_again() {
    let scene = Scene::new(1);
    let (daemon, listener) = failing(&scene, "json");
    for status in [408, 429, 400] {
        assert!(receive(&listener, status).1.contains(r#""status":"firing""#));
    }
    scene.write("mended", "");
    assert!(receive(&listener, 204).1.contains(r#""status":"resolved""#));
    daemon.stop().says("the webhook refused a message");
}
