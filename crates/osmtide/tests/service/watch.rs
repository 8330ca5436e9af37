//! The follower of kind `watch`.

use std::net::TcpListener;

use osmtide_testkit::stream::diff_path;
use osmtide_testkit::{Daemon, Program, Scene, write_with_osmium};
use serde_json::{Value, json};

use crate::webhooks::{HOSTILE, receive};
use crate::{STORE, configured, lines_of};

const BASE: &str = "n1 v1 x1 y1
n2 v1 x1.01 y1
n3 v1 Tamenity=hospital,name=Mercy x1 y1.01
n4 v1 Tamenity=hospital x5 y5
w1 v1 Thighway=path Nn1,n2
";

fn town() -> Scene {
    let scene = Scene::new(0);
    write_with_osmium(scene.path("base.osm.pbf"), BASE, &scene.header_options(Scene::BASE));
    scene.osmtide("import base.osm.pbf").arg(STORE).succeeds();
    scene
}

/// Publishes a diff. `@` stands for its time.
fn edit(scene: &mut Scene, opl: &str) {
    let draft = scene.path("draft.osc.gz");
    write_with_osmium(&draft, &opl.replace(" @", &format!(" t{}", scene.time(scene.head()))), "");
    let sequence = scene.head() + 1;
    scene.server.fail_always(".osc.gz", osmtide_testkit::Fault::Status(503));
    scene.publish_records(&[]);
    scene.stream.write(&diff_path(sequence), std::fs::read(draft).unwrap());
    scene.server.heal();
}

fn watch(keys: &str) -> String {
    format!("[[follower]]\nkind = 'watch'\n{keys}\n")
}

fn wait_for(daemon: &Daemon, follower: &str, diffs: u32) {
    daemon.wait_for("sequence", Scene::BASE + diffs);
    daemon.wait_for(&format!("follower_revisions_behind{{follower=\"{follower}\"}}"), 0);
}

fn once(scene: &Scene, followers: &str) -> Program {
    configured(scene, STORE, followers).arg("--once")
}

fn notices(scene: &Scene, file: &str) -> Vec<Value> {
    lines_of(scene, file).iter().map(|line| serde_json::from_str(line).unwrap()).collect()
}

/// The sentence of each edit in a file.
fn told(scene: &Scene, file: &str) -> Vec<String> {
    let sentences = |notice: &Value| -> Vec<String> {
        let edits = notice["edits"].as_array().unwrap().iter();
        edits
            .map(|edit| format!("{}: {}: {}", notice["user"], edit["subject"], edit["text"]).replace('"', ""))
            .collect()
    };
    notices(scene, file).iter().flat_map(sentences).collect()
}

const EDITS: &str = "n2 v2 c7 @ i7 uann x1.011 y1
n3 v2 c8 @ i8 uvandal Tamenity=hospital,name=Oops x1 y1.01
n3 v3 c9 @ i9 ubob Tamenity=hospital,name=Oops,beds=9 x1 y1.0101
n4 v2 dD c9 @ i9 ubob
";

#[test]
fn each_key_narrows_what_is_told() {
    let mut scene = town();
    let moved = "ann: way 1: moved by up to 111.3 m, length +111 m";
    let renamed = "vandal: node 3 (Mercy): name: Mercy → Oops";
    let nudged = "bob: node 3 (Oops): added beds=9; moved 11.1 m";
    let deleted = "bob: node 4: deleted, having had amenity=hospital";
    let cases: [(&str, &[&str]); 7] = [
        ("", &[moved, renamed, nudged, deleted]),
        ("filter = ['amenity=hospital']\nbbox = '4,4,6,6'", &[deleted]),
        ("ids = ['w1', 'n2']", &["ann: node 2: moved 111.3 m", moved]),
        ("users = ['vandal', '7']", &[moved, renamed]),
        ("exclude_users = ['bob', 'ann']", &[renamed]),
        ("actions = ['delete', 'indirect']", &[moved, deleted]),
        ("filter = ['shop']", &[]),
    ];
    let table =
        |(index, (keys, _)): (usize, &(&str, _))| watch(&format!("name = 'w{index}'\noutput = 'w{index}'\n{keys}"));
    let config: String = cases.iter().enumerate().map(table).collect();
    let daemon = Daemon::start(configured(&scene, STORE, &config));
    edit(&mut scene, EDITS);
    for (index, (keys, expected)) in cases.into_iter().enumerate() {
        wait_for(&daemon, &format!("w{index}"), 1);
        assert_eq!(told(&scene, &format!("w{index}/000000001.jsonl")), expected, "{keys}");
    }
    let last = &notices(&scene, "w0/000000001.jsonl")[2];
    assert_eq!(last["title"], "2 edits in changeset 9 by bob");
    assert_eq!(last["link"], "https://www.openstreetmap.org/changeset/9");
    assert_eq!(last["edits"][1]["link"], "https://www.openstreetmap.org/node/4");
    assert_eq!(last["edits"][1]["tags_before"], json!({"amenity": "hospital"}));

    // The watch that had nothing to tell has not saved its cursor, and must neither miss nor repeat anything.
    daemon.stop();
    edit(&mut scene, "n9 v1 c10 @ i7 uann Tshop=bakery x1 y1\n");
    once(&scene, &config).succeeds();
    assert_eq!(told(&scene, "w6/000000001.jsonl"), ["ann: node 9: created, with shop=bakery"]);
    assert_eq!(told(&scene, "w0/000000002.jsonl").len(), 1);
}

#[test]
fn a_command_and_a_webhook_that_fail_are_told_again_after_a_restart() {
    let mut scene = town();
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    listener.set_nonblocking(true).unwrap();
    let config = watch(&format!(
        "filter = ['amenity']\nwebhook = 'http://{}/'\ncommand = 'test -e ready && cat \"$OSMTIDE_EDITS\" >> got'",
        listener.local_addr().unwrap()
    ));
    let daemon = Daemon::start(configured(&scene, STORE, &config));
    edit(&mut scene, EDITS);
    let changeset = |status| serde_json::from_str::<Value>(&receive(&listener, status).1).unwrap()["changeset"].take();
    assert_eq!([changeset(200), changeset(503)], [8, 9]);
    daemon.process.kill();
    while listener.accept().is_ok() {}

    scene.write("ready", "");
    let daemon = Daemon::start(configured(&scene, STORE, &config));
    assert_eq!(changeset(200), 9);
    wait_for(&daemon, "watch", 1);
    assert_eq!(told(&scene, "got").len(), 3);
}

#[test]
fn names_and_tags_stay_text_and_a_flood_becomes_one_summary() {
    let mut scene = town();
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    listener.set_nonblocking(true).unwrap();
    let address = listener.local_addr().unwrap();
    let keys =
        format!("atom = true\nflood = 3\noutput = 'w'\nwebhook = 'http://{address}/'\nwebhook_format = 'discord'");
    let daemon = Daemon::start(configured(&scene, STORE, &watch(&keys)));
    let hostile: String = format!("<script>{HOSTILE}").chars().map(|it| format!("%{:x}%", u32::from(it))).collect();
    edit(&mut scene, &format!("w1 v2 c7 @ i7 u{hostile} Thighway=path,name={hostile} Nn1,n3\n"));
    let message = receive(&listener, 200).1;
    assert!(message.contains("way 1") && !message.contains(['<', '@']), "{message}");

    edit(&mut scene, &(10..15).map(|id| format!("n{id} v1 c8 @ i8 ubot Ta=b x1 y1\n")).collect::<String>());
    assert!(
        receive(&listener, 200).1.contains("A flood of 5 edits in 1 changeset (5 create), most of them by bot (5)")
    );
    wait_for(&daemon, "watch", 2);
    assert_eq!(told(&scene, "w/000000002.jsonl").len(), 5);

    let page = daemon.get("/").body;
    assert!(page.contains("A flood") && page.contains(r#"<path class="old" d="M"#) && !page.contains("<script"));
    assert_eq!(daemon.get("/files/watch/000000001.jsonl").status, 404);
    assert!(daemon.get("/files/watch/feed.atom").head.contains("application/atom+xml"));
    let titles = "import xml.etree.ElementTree as x\nfor it in x.parse('w/feed.atom').iterfind('{*}entry/{*}title'): print(it.text)";
    let titles = Program::new("python3").arg("-c").arg(titles).within(scene.path("")).succeeds().stdout;
    assert!(titles.starts_with("A flood") && titles.contains("by <script>@everyone"), "{titles}");
}

#[test]
fn a_watch_that_loses_its_place_says_so() {
    let mut scene = town();
    let config = watch("output = 'w'");
    once(&scene, &config).succeeds();
    edit(&mut scene, EDITS);
    scene.osmtide("import -O base.osm.pbf").arg(STORE).succeeds();
    once(&scene, &config).succeeds();
    assert_eq!(notices(&scene, "w/000000001.jsonl")[0]["kind"], "gap");
}
