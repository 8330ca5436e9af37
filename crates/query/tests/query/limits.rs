//! What stops a query, and what its answer says then.

use std::io::{self, Write};
use std::sync::atomic::Ordering;

use osmtide_model::ErrorKind;
use osmtide_query::{MOST_QUERY_BYTES, Options, Query};
use osmtide_testkit::heap;

use crate::{Map, grid, json};

/// It would run for days.
const ENDLESS: &str = "node->.all; foreach.all { foreach.all { foreach.all { node.all[name~'x']; } } }";

#[test]
fn a_query_past_its_time_ends_with_a_remark() {
    let map = Map::of_opl(&grid(30));
    let options = Options { most_time: Some(std::time::Duration::from_millis(50)), ..Options::default() };
    let (answer, outcome) = map.run(&format!("[out:json][timeout:9999]; node(1); out; {ENDLESS}"), &options);
    assert_eq!(outcome.unwrap_err().kind(), ErrorKind::Limit);
    let answer = json(&answer);
    assert_eq!(answer["elements"][0]["id"], 1);
    assert!(answer["remark"].as_str().unwrap().starts_with("runtime error: Query timed out"), "{answer}");
}

#[test]
fn a_query_past_its_memory_ends_with_a_remark_and_stays_near_the_limit() {
    heap::alone(|| {
        let map = Map::of_opl(&grid(60));
        let doubling =
            format!("[maxsize:4000000]; make it a='x'; {} out;", "make it a=u(t['a'])+u(t['a']);".repeat(40));
        let copying = format!("[maxsize:4000000]; node->.all; {} out;", "(._; .all convert it ::=::;);".repeat(500));
        for query in [doubling, copying] {
            let ((answer, outcome), peak) = heap::peak(|| map.run(&query, &Options::default()));
            assert_eq!(outcome.unwrap_err().kind(), ErrorKind::Limit);
            assert!(answer.contains("<remark> runtime error: Query run out of memory"), "{answer}");
            assert!(peak < 16_000_000, "{peak}");
        }
    });
}

#[test]
fn a_query_stops_when_it_is_cancelled_or_nobody_reads() {
    struct Closed;
    impl Write for Closed {
        fn write(&mut self, _: &[u8]) -> io::Result<usize> {
            Err(io::ErrorKind::BrokenPipe.into())
        }
        fn flush(&mut self) -> io::Result<()> {
            Ok(())
        }
    }
    let map = Map::of_opl(&grid(60));
    let query = Query::parse(&format!("node; out; {ENDLESS}"), None).unwrap();
    let prepared = query.prepare(&map.store, map.store.latest().unwrap(), &Options::default()).unwrap();
    prepared.write(&mut Closed).unwrap_err();

    let options = Options::default();
    options.cancelled.store(true, Ordering::Relaxed);
    assert!(map.run(ENDLESS, &options).0.contains("Query was stopped"));
}

#[test]
fn a_query_that_is_too_long_or_too_deep_is_refused() {
    for (text, words) in [
        (" ".repeat(MOST_QUERY_BYTES + 1), "1 MiB"),
        ("(".repeat(100_000), "nests deeper"),
        (format!("node(if:{}1);", "!".repeat(100_000)), "nests deeper"),
        (format!("node(if:1{});", "+1".repeat(100_000)), "the query"),
        ("out;".repeat(100_000), "more than 50000"),
        ("node[a~'((a{255}){255}){255}'];".to_owned(), "regular expression"),
    ] {
        let refusal = Query::parse(&text, None).unwrap_err().to_string();
        assert!(refusal.contains(words), "{refusal:.200}");
    }
}

#[test]
fn a_pattern_that_backtracking_would_never_finish_is_answered() {
    let map = Map::of_opl(&format!("n1 Tname={}b x1 y1", "a".repeat(200)));
    assert_eq!(map.ids("node[name~'^(a+)+$']; out;"), "");
    assert_eq!(map.ids("node[name~'^(a|aa)+b$']; out;"), "n1");
}

#[test]
fn hidden_users_can_be_neither_read_nor_asked_about() {
    let map = Map::of_opl("n1 v1 c5 t2020-01-01T00:00:00Z i4711 uann Ta=b x1 y1");
    let options = Options { hides_users: true, ..Options::default() };
    for setting in ["xml", "json"] {
        let query = format!("[out:{setting}]; node(1); out meta;");
        assert!(map.answer(&query).contains("ann") && map.answer(&query).contains("4711"));
        let hidden = map.run(&query, &options).0;
        assert!(hidden.contains("2020-01-01") && !hidden.contains("ann") && !hidden.contains("4711"), "{hidden}");
    }
    for query in ["node(user:ann);", "node(uid:4711);", "node(if:user()=='ann');", "node(1); convert it a=uid();"] {
        assert!(map.run(query, &options).1.unwrap_err().to_string().contains("user names"), "{query}");
    }
    let table = map.run("[out:csv(::id, ::user, ::uid)]; node(1); out meta;", &options).0;
    assert!(!table.contains("ann") && !table.contains("4711"), "{table}");
}
