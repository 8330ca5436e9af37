//! The server: its limits, what it says of a file, its listings, and how it bears slow clients.

use std::fs::{self, File};
use std::io::{Read, Write};
use std::net::TcpStream;
use std::time::{Duration, SystemTime};

use flate2::read::GzDecoder;
use osmtide_testkit::{Daemon, Scene};

use crate::{STORE, configured, follow, import};

fn serving(scene: &Scene) -> Daemon {
    fs::create_dir(scene.path("out")).unwrap();
    follow(scene, "[[follower]]\nkind = 'exec'\ncommand = 'true'\nserve = 'out'")
}

fn connect(daemon: &Daemon, sent: &str) -> TcpStream {
    let mut socket = TcpStream::connect(&daemon.address).unwrap();
    socket.set_read_timeout(Some(Duration::from_secs(90))).unwrap();
    socket.write_all(sent.as_bytes()).unwrap();
    socket
}

/// The head and the body. HTTP/1.0 has no chunks to undo.
fn get(daemon: &Daemon, path: &str, headers: &str) -> (String, Vec<u8>) {
    let mut bytes = Vec::new();
    connect(daemon, &format!("GET {path} HTTP/1.0\r\n{headers}\r\n")).read_to_end(&mut bytes).unwrap();
    let body = bytes.split_off(bytes.windows(4).position(|it| it == b"\r\n\r\n").unwrap() + 4);
    (String::from_utf8(bytes).unwrap(), body)
}

fn header<'a>(head: &'a str, name: &str) -> Option<&'a str> {
    head.lines().find_map(|line| line.strip_prefix(name)?.strip_prefix(": "))
}

fn status_of(socket: &mut TcpStream) -> String {
    let mut start = [0; 12];
    socket.read_exact(&mut start).unwrap();
    String::from_utf8_lossy(&start[9..]).into_owned()
}

/// A socket that the server has closed answers a byte with a reset, even while its earlier data waits to be read.
fn is_connected(socket: &mut TcpStream) -> bool {
    socket.write_all(b"a").is_ok() && socket.take_error().unwrap().is_none()
}

#[test]
fn a_file_has_ranges_validators_compression_and_its_type() {
    let scene = Scene::new(0);
    let daemon = serving(&scene);
    let text = "14/8530/5974\n".repeat(10_000);
    let path = "/files/exec/1.tiles";
    scene.write("out/1.tiles", &text);
    File::open(scene.path("out/1.tiles")).unwrap().set_modified(SystemTime::now() - Duration::from_hours(1)).unwrap();
    let (head, body) = get(&daemon, path, "");
    assert_eq!(body, text.as_bytes());
    let [tag, date] = ["etag", "last-modified"].map(|name| header(&head, name).unwrap());
    for condition in [format!("If-None-Match: {tag}\r\n"), format!("If-Modified-Since: {date}\r\n")] {
        assert!(get(&daemon, path, &condition).0.contains(" 304 "));
    }
    let resume = format!("Range: bytes=3-6\r\nIf-Range: {tag}\r\nAccept-Encoding: gzip\r\n");
    let (part, bytes) = get(&daemon, path, &resume);
    assert!(part.contains(" 206 ") && bytes == b"8530", "{part}");
    assert!(get(&daemon, path, "Range: bytes=999999-\r\n").0.contains(" 416 "));
    for (range, status) in [("bytes=-999999", " 206 "), ("lines=1-2", " 200 ")] {
        let (head, whole) = get(&daemon, path, &format!("Range: {range}\r\n"));
        assert!(head.contains(status) && whole == text.as_bytes(), "{head}");
    }

    let (packed, bytes) = get(&daemon, path, "Accept-Encoding: gzip\r\n");
    assert!(bytes.len() < text.len() / 10 && header(&packed, "etag").unwrap().starts_with("W/"));
    assert_eq!(std::io::read_to_string(GzDecoder::new(&bytes[..])).unwrap(), text);

    scene.write("out/1.tiles", "another file");
    assert!(get(&daemon, path, &resume).0.contains(" 200 "));
    for (name, kind, is_packed) in [
        ("a.osc.gz", "application/gzip", false),
        ("a.osm.pbf", "application/octet-stream", false),
        ("a.parquet", "application/vnd.apache.parquet", false),
        ("a.adiff", "application/xml", true),
        ("a.json", "application/json", true),
        ("a.csv", "text/csv", true),
        ("state.txt", "text/plain; charset=utf-8", true),
    ] {
        scene.write(&format!("out/{name}"), &text);
        let (head, _) = get(&daemon, &format!("/files/exec/{name}"), "Accept-Encoding: gzip\r\n");
        assert_eq!(header(&head, "content-type"), Some(kind));
        assert_eq!(header(&head, "content-encoding").is_some(), is_packed, "{name}");
    }
}

#[test]
fn a_head_or_a_body_that_is_too_large_or_too_slow_is_refused() {
    let scene = Scene::new(0);
    let daemon = follow(&scene, "");
    let mut slow_head = connect(&daemon, "GET / HTTP/1.1\r\nX: ");
    let mut slow_body = connect(&daemon, "POST / HTTP/1.1\r\nContent-Length: 10\r\n\r\nhalf");
    assert_eq!(status_of(&mut connect(&daemon, "POST / HTTP/1.1\r\nContent-Length: 200000000\r\n\r\n")), "413");
    for (length, status) in [(32_000, "200"), (33_000, "431")] {
        let head = format!("GET /healthz HTTP/1.1\r\nX: {}\r\n\r\n", "a".repeat(length));
        assert_eq!(status_of(&mut connect(&daemon, &head)), status);
    }
    let mut endless = connect(&daemon, "GET / HTTP/1.1\r\nX: ");
    let megabytes = (0..200).take_while(|_| endless.write_all(&[b'a'; 1 << 20]).is_ok()).count();
    assert!(megabytes < 100, "it took {megabytes} MB of one header");
    assert_eq!(status_of(&mut slow_body), "408");
    assert!(slow_head.read_to_end(&mut Vec::new()).is_ok());
}

#[test]
fn the_page_links_to_listings_of_public_files_and_of_nothing_else() {
    let scene = Scene::new(1);
    import(&scene, "");
    let followers = [
        "kind = 'tiles'\noutput = '.'",
        "kind = 'adiff'\noutput = 'private'",
        "kind = 'adiff'\nname = 'open'\noutput = 'open'\nserve = true",
        "kind = 'publish'\noutput = 'extract'",
        "kind = 'exec'\ncommand = 'true'\nserve = 'open'",
    ];
    let daemon =
        Daemon::start(configured(&scene, STORE, &followers.map(|it| format!("[[follower]]\n{it}\n")).concat()));
    daemon.wait_for("sequence", 101);
    for name in ["tiles", "adiff", "open", "publish"] {
        daemon.wait_for(&format!(r#"follower_revisions_behind{{follower="{name}"}}"#), 0);
    }
    scene.write("extract/<i> & \"a\"#.txt", "odd");
    std::os::unix::fs::symlink(scene.path(STORE), scene.path("extract/link")).unwrap();
    let links = |path: &str| {
        let page = daemon.get(path).body;
        let links = page.split("<td><a href=\"").skip(1).map(|rest| rest.split('"').next().unwrap().to_owned());
        Vec::from_iter(links)
    };
    assert_eq!(links("/"), ["files/tiles/", "files/open/", "files/publish/"]);
    assert_eq!(links("/files/tiles/"), ["000000001.tiles"]);
    assert_eq!(links("/files/open/"), ["000000001.adiff"]);
    let published = links("/files/publish/");
    assert!(published.contains(&"updates/".to_owned()) && !published.contains(&"link".to_owned()), "{published:?}");
    assert_eq!(daemon.get(&format!("/files/publish/{}", published[0])).body, "odd");
    assert!(!daemon.get("/files/publish/").body.contains("<i>"));
    assert!(daemon.get("/files/publish/updates").head.contains("location: ./updates/"));
    for path in [
        "tiles/osmtide.toml",
        "tiles/.state.json",
        "tiles/private/000000001.adiff",
        "tiles/private/",
        "adiff/000000001.adiff",
        "exec/",
        "exec",
    ] {
        assert_eq!(daemon.get(&format!("/files/{path}")).status, 404, "{path}");
    }
    (2..=1001).for_each(|number| scene.write(&format!("open/{number:09}.adiff"), ""));
    assert!(daemon.get("/files/open/").body.contains("?after=000001000.adiff"));
    assert_eq!(links("/files/open/?after=000001000.adiff"), ["000001001.adiff"]);
}

#[test]
fn health_and_metrics_answer_while_500_slow_downloads_and_500_slow_heads_are_connected() {
    let limit = rustix::process::getrlimit(rustix::process::Resource::Nofile);
    let scene = Scene::new(0);
    let daemon = serving(&scene);
    let raised = rustix::process::Rlimit { current: limit.current.max(Some(4096)), ..limit };
    rustix::process::setrlimit(rustix::process::Resource::Nofile, raised).unwrap();
    File::create(scene.path("out/large.osm.pbf")).unwrap().set_len(1 << 30).unwrap();
    let answers_beside_all = || {
        let mut clients =
            Vec::from_iter((0..500).map(|_| connect(&daemon, "GET /files/exec/large.osm.pbf HTTP/1.1\r\n\r\n")));
        clients.iter_mut().for_each(|download| assert_eq!(status_of(download), "200"));
        clients.extend((0..500).map(|_| connect(&daemon, "GET / HTTP/1.1\r\nX: ")));
        for path in ["/healthz", "/metrics"] {
            assert_eq!(daemon.get(path).status, 200);
        }
        clients.iter_mut().all(is_connected)
    };
    // A head's deadline can pass on a busy machine. A server that answers only after it fails every attempt.
    assert!((0..3).any(|_| answers_beside_all()), "it answered only after it had dropped slow clients");
}
