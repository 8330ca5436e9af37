//! `serve`, and `follow` with a `[query]` table, as Overpass's clients use them.

use std::io::{Read, Write};
use std::net::TcpStream;

use osmtide_testkit::{Daemon, Program, shared_data};
use serde_json::{Value, json};

use crate::overpass::STREET;
use crate::support::{Site, ids};

/// It would run for days, even on [`STREET`].
fn endless() -> String {
    format!("node->.all; {}node.all;{}", "foreach.all { ".repeat(30), " }".repeat(30))
}

fn serve(site: &Site, options: &str) -> Daemon {
    Daemon::start(site.osmtide("serve s.tide --listen 0").args(options))
}

/// HTTP/1.0 has no chunks to undo.
fn send(daemon: &Daemon, start: &str, headers: &str, body: &str) -> TcpStream {
    let mut socket = TcpStream::connect(&daemon.address).unwrap();
    write!(socket, "{start} HTTP/1.0\r\nContent-Length: {}\r\n{headers}\r\n{body}", body.len()).unwrap();
    socket
}

/// The status, the head and the body.
fn reply(mut socket: TcpStream) -> (u16, String, String) {
    let mut text = String::new();
    socket.read_to_string(&mut text).unwrap();
    let (head, body) = text.split_once("\r\n\r\n").unwrap();
    (head[9..12].parse().unwrap(), head.to_owned(), body.to_owned())
}

fn ask(daemon: &Daemon, query: &str) -> (u16, String, String) {
    reply(send(daemon, "POST /api/interpreter", "", query))
}

fn wait_for_free_slots(daemon: &Daemon, count: u32) {
    let line = format!("\n{count} slots available now");
    daemon.until(&line, || daemon.get("/api/status").body.contains(&line));
}

fn client(daemon: &Daemon, site: &Site, program: &str) -> Value {
    let start = format!("import json\nURL = 'http://{}/api'\n", daemon.address);
    let python = Program::new("python3").arg("-c").arg(start + program).within(site.path(""));
    python.env("no_proxy", "127.0.0.1").succeeds().json()
}

#[test]
fn overpass_turbo_posts_a_form_from_another_origin() {
    let site = Site::of_opl(STREET);
    let form = "data=%5Bout%3Ajson%5D%5Btimeout%3A25%5D%3B%0A%2F%2F+gather%0Anwr%5B%22name%22%3D%22Caf%C3%A9%22%5D\
                (0.9%2C0.9%2C1.1%2C1.1)%3B%0Aout+geom%3B";
    let post = |daemon: &Daemon, origin: &str, form: &str| {
        let headers = format!("Origin: {origin}\r\nContent-Type: application/x-www-form-urlencoded; charset=UTF-8\r\n");
        reply(send(daemon, "POST /api/interpreter", &headers, form))
    };
    let daemon = serve(&site, "--cors https://turbo.example");
    let (status, head, body) = post(&daemon, "https://turbo.example", form);
    assert_eq!(status, 200);
    assert!(head.contains("content-type: application/json"), "{head}");
    assert!(head.contains("access-control-allow-origin: https://turbo.example"), "{head}");
    assert_eq!(serde_json::from_str::<Value>(&body).unwrap()["elements"][0]["id"], 3);
    assert!(!post(&daemon, "https://other.example", form).1.contains("allow-origin"));
    assert!(!post(&serve(&site, ""), "https://turbo.example", form).1.contains("allow-origin"));

    let (status, head, body) = post(&daemon, "https://turbo.example", "data=node%3B%0A%3Cb%3E");
    assert_eq!(status, 400);
    assert!(head.contains("allow-origin") && body.contains("Error</strong>: line 2: parse error"), "{body}");
    assert!(!body.contains("<b>"));
}

#[test]
fn josm_gets_xml_that_osmium_reads() {
    let site = Site::of_opl(STREET);
    let daemon = serve(&site, "");
    let query = "%5Bout%3Axml%5D%5Bbbox%3A0.9%2C0.9%2C1.1%2C1.1%5D%3B%28way%3B%29%3B%28._%3B%3E%3B%29%3Bout+meta%3B";
    for (target, expected) in [
        (format!("GET /api/interpreter?data={query}"), "n1 n2 w1"),
        ("GET /api/map?bbox=0.9,0.9,1.0005,1.1".to_owned(), "n1 n2 w1 r1"),
    ] {
        let (status, head, body) = reply(send(&daemon, &target, "", ""));
        assert!(status == 200 && head.contains("application/osm3s+xml"), "{head}");
        assert_eq!(ids(&Program::osmium("cat -F osm -f opl").stdin(body).succeeds().stdout), expected);
    }
    assert!(reply(send(&daemon, "GET /api/map?bbox=0.9,0.9,1.0005,1.1", "", "")).2.contains("<bounds minlat=\"0.9"));
    assert_eq!(daemon.get("/api/map").status, 400);
    assert_eq!(daemon.request("DELETE", "/api/interpreter").status, 405);
}

#[test]
fn overpy_reads_answers_and_errors() {
    let site = Site::of_opl(STREET);
    let program = r#"
import overpy
api = overpy.Overpass(url=URL + "/interpreter")
def outcome(query):
    try:
        return [[float(node.lon) for node in way.nodes] for way in api.query(query).ways]
    except overpy.exception.OverPyException as error:
        return type(error).__name__
queries = ["way;(._;>;);out;", "[out:json];way;(._;>;);out;", "way[;", "[out:json][maxsize:10];nwr;out;"]
print(json.dumps([outcome(query) for query in queries]))
"#;
    let expected = json!([[[1.0, 1.001]], [[1.0, 1.001]], "OverpassBadRequest", "OverpassRuntimeError"]);
    assert_eq!(client(&serve(&site, ""), &site, program), expected);
}

#[test]
#[ignore = "needs ../shared/data"]
fn osmnx_builds_the_network_and_features_that_it_builds_from_the_file() {
    let site = Site::empty();
    site.import(&shared_data("snapshots/monaco-2026-03-10.osm.pbf"));
    site.osmium("tags-filter base.osm.pbf w/highway=residential -o streets.osm").succeeds();
    site.osmium("tags-filter base.osm.pbf nwr/amenity=school -o schools.osm").succeeds();
    let program = r#"
import osmnx as ox
ox.settings.overpass_url, ox.settings.use_cache = URL, False
box = (7.3, 43.6, 7.6, 43.9)
served = ox.graph_from_bbox(box, custom_filter='["highway"="residential"]', simplify=False, retain_all=True)
read = ox.graph_from_xml("streets.osm", simplify=False, retain_all=True)
schools = [ox.features_from_bbox(box, {"amenity": "school"}), ox.features_from_xml("schools.osm", tags={"amenity": "school"})]
print(json.dumps({
    "edges": [sorted(graph.edges()) for graph in (served, read)],
    "schools": [sorted(table.geometry.to_wkt()) for table in schools],
    "driving": len(ox.graph_from_bbox(box, network_type="drive")),
}))
"#;
    let found = client(&serve(&site, ""), &site, program);
    for part in ["edges", "schools"] {
        assert!(found[part][0].as_array().unwrap().len() > 5 && found[part][0] == found[part][1], "{part}");
    }
    assert!(found["driving"].as_u64().unwrap() > 100);
}

#[test]
fn users_are_told_only_if_that_is_allowed() {
    let site = Site::of_opl(STREET);
    let closed = serve(&site, "");
    let open = serve(&site, "--show-users");
    assert!(ask(&open, "node(1); out meta;").2.contains(r#"uid="4711" user="ann""#));
    let (_, _, hidden) = ask(&closed, "node(1); out meta;");
    assert!(hidden.contains("version=") && !hidden.contains("4711") && !hidden.contains("ann"), "{hidden}");
    assert_eq!(ask(&closed, "node(user:ann); out;").0, 400);
}

#[test]
fn past_the_slots_and_the_queue_is_429_and_a_client_that_leaves_frees_its_slot() {
    let site = Site::of_opl(STREET);
    let daemon = serve(&site, "--slots 1 --queue 1 --max-wait 10m --max-time 10m");
    let running = send(&daemon, "POST /api/interpreter", "", &endless());
    wait_for_free_slots(&daemon, 0);

    // Whichever arrives first waits, and the other is refused.
    let (sender, replies) = std::sync::mpsc::channel();
    std::thread::scope(|scope| {
        for _ in 0..2 {
            scope.spawn(|| sender.send(ask(&daemon, "node(1); out;").0).unwrap());
        }
        assert_eq!(replies.recv().unwrap(), 429);
        assert_eq!(daemon.get("/healthz").status, 200);
        drop(running);
        assert_eq!(replies.recv().unwrap(), 200);
    });
}

#[test]
fn the_server_caps_time_and_says_that_an_answer_was_cut_short() {
    let site = Site::of_opl(STREET);
    let daemon = serve(&site, "--max-time 200ms");
    let (status, _, body) = ask(&daemon, &format!("[out:json][timeout:9999]; {}", endless()));
    assert!(status == 200 && body.contains(r#""remark": "runtime error: Query timed out"#), "{body}");
    // CSV has no place for a remark.
    assert_eq!(ask(&daemon, &format!("[out:csv(::id)]; {}", endless())).0, 504);
}

#[test]
fn serve_follows_what_another_process_commits() {
    let mut site = Site::of_opl(STREET);
    let daemon = serve(&site, "");
    assert_eq!(daemon.get("/api/timestamp").body, "2030-01-01T00:00:00Z\n");
    site.edit("n9 v1 t2030-01-02T00:00:00Z Tshop=bakery x1 y1");
    assert_eq!(daemon.get("/api/timestamp").body, "2030-01-02T00:00:00Z\n");
    assert_eq!(ask(&daemon, "[out:csv(::id;false)]; node[shop]; out;").2, "9\n");
    daemon.stop().exited(0);
}

#[test]
fn follow_answers_only_with_a_query_table() {
    let site = Site::of_opl(STREET);
    for (table, status) in [("", 404), ("[query]\nslots = 3", 200)] {
        site.write("osmtide.toml", &format!("replica = 's.tide'\nlisten = 0\n{table}"));
        let daemon = Daemon::start(site.osmtide("follow --config osmtide.toml"));
        assert_eq!(daemon.get("/api/interpreter?data=node(1);out;").status, status);
        daemon.stop().exited(0);
    }
}
