//! A running `osmtide follow`, seen from outside: its log, its port and its signals.

use std::io::{Read, Write};
use std::net::TcpStream;
use std::thread;
use std::time::{Duration, Instant};

use crate::{Outcome, Program, Running};

const PATIENCE: Duration = Duration::from_secs(90);

fn holds_in_time(mut condition: impl FnMut() -> bool) -> bool {
    let start = Instant::now();
    while !condition() {
        if start.elapsed() > PATIENCE {
            return false;
        }
        thread::sleep(Duration::from_millis(20));
    }
    true
}

/// Waits until the condition holds.
#[track_caller]
pub fn eventually(what: &str, condition: impl FnMut() -> bool) {
    assert!(holds_in_time(condition), "never happened: {what}");
}

/// An HTTP answer.
#[derive(Clone, Debug)]
pub struct Reply {
    /// The status code.
    pub status: u16,
    /// The status line and the headers.
    pub head: String,
    /// The body, as text.
    pub body: String,
}

/// A service that listens on a free loopback port. It is killed if this is dropped.
pub struct Daemon {
    /// Its process.
    pub process: Running,
    /// Its `127.0.0.1:PORT`.
    pub address: String,
}

impl Daemon {
    /// Starts a `follow` that has `--listen 0`, or `listen = 0` in its config, and waits until it serves.
    #[track_caller]
    pub fn start(follow: Program) -> Self {
        let process = follow.spawn();
        let address = || {
            let log = process.stderr();
            Some(log.split_once("listen")?.1.split_once("http://")?.1.split_once('/')?.0.to_owned())
        };
        holds_in_time(|| address().is_some() || process.stderr().to_lowercase().contains("error"));
        let address = address().unwrap_or_else(|| panic!("the service did not start:\n{}", process.stderr()));
        Self { process, address }
    }

    /// Sends a request with the target exactly as given.
    pub fn request(&self, method: &str, target: &str) -> Reply {
        let mut socket = TcpStream::connect(&self.address).unwrap();
        let mut bytes = Vec::new();
        let request = format!("{method} {target} HTTP/1.1\r\nHost: {}\r\nConnection: close\r\n\r\n", self.address);
        socket.write_all(request.as_bytes()).and_then(|()| socket.read_to_end(&mut bytes)).unwrap();
        let text = String::from_utf8_lossy(&bytes);
        let (head, body) = text.split_once("\r\n\r\n").unwrap();
        Reply { status: head[9..12].parse().unwrap(), head: head.to_owned(), body: body.to_owned() }
    }

    /// `GET`s a path.
    pub fn get(&self, path: &str) -> Reply {
        self.request("GET", path)
    }

    /// The value of a series, named without `osmtide_` and with its labels in alphabetical order.
    pub fn metric(&self, series: &str) -> Option<f64> {
        let prefix = format!("osmtide_{series} ");
        self.get("/metrics").body.lines().find_map(|line| line.strip_prefix(&prefix)?.parse().ok())
    }

    /// Waits until the condition holds, and shows the end of the log if it never does.
    #[track_caller]
    pub fn until(&self, what: &str, condition: impl FnMut() -> bool) {
        if !holds_in_time(condition) {
            let log = self.process.stderr();
            let lines: Vec<_> = log.lines().collect();
            panic!("never happened: {what}\n{}", lines[lines.len().saturating_sub(30)..].join("\n"));
        }
    }

    /// Waits until a series has this value.
    #[track_caller]
    pub fn wait_for(&self, series: &str, value: impl Into<f64>) {
        let value = value.into();
        self.until(&format!("{series} = {value}"), || self.metric(series) == Some(value));
    }

    /// Waits until an alert fires, or until it does not.
    #[track_caller]
    pub fn wait_for_alert(&self, name: &str, fires: bool) {
        self.wait_for(&format!("alert{{alert=\"{name}\"}}"), fires);
    }

    /// Sends SIGTERM, and checks that it exits 0.
    #[track_caller]
    pub fn stop(self) -> Outcome {
        self.process.signal("TERM");
        self.process.wait().exited(0)
    }
}
