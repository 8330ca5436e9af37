//! Reading `osmtide.toml`.

use std::fs;

use osmtide_testkit::Scene;

use crate::{REPLICA, lines_of};

#[test]
fn a_mistake_names_its_key_and_line_and_no_secret() {
    let scene = Scene::new(0);
    for (lines, line, words) in [
        ("intervall = '1m'", 3, "unknown key `intervall`\nhint: did you mean `interval`?"),
        ("interval = 60", 3, "`interval`: a duration is a string with a unit"),
        ("interval = 60s", 3, "`interval`"),
        ("interval = 'soon'", 3, "`interval`: \"soon\" is not a duration"),
        ("interval = '0'", 3, "`interval`: it must be more than zero"),
        ("\nretries = -1", 4, "`retries`"),
        ("connections = 0", 3, "`connections`"),
        ("listen = 'nowhere'", 3, "`listen`"),
        ("replica = 'again'", 3, "`replica`: duplicate key"),
        ("format = 2", 3, "`format`: the file has format 2"),
        ("server = 'ftp://me:hunter2@127.0.0.1/'", 3, "`server`"),
        ("server = 'http://me:hunter2/x@127.0.0.1/'", 3, "`server`"),
        ("server = 'http://me:hunter2@127.0.0.1/", 3, "`server`"),
        ("webhook = '127.0.0.1/hunter2'", 3, "`webhook`"),
        ("[follower]\nkind = 'exec'", 3, "[[follower]]"),
        ("[[follower]]\nkind = 'magic'", 4, "`kind`: there is no kind of follower named \"magic\""),
        ("[[follower]]\nkind = 'exec'", 3, "the key `command` is missing"),
        ("[[follower]]\nkind = 'exec'\ncomand = 'true'", 5, "did you mean `command`?"),
        ("[[follower]]\nkind = 'exec'\nname = '../x'", 5, "`name`"),
        ("[[follower]]\nkind = 'exec'\ncommand = 'true'\nlisten = 1", 6, "unknown key `listen`"),
        ("exec = 'true'\n[[follower]]\nkind = 'exec'\ncommand = 'true'", 4, "another follower is named \"exec\""),
    ] {
        scene.write("osmtide.toml", format!("# A comment\nreplica = '{REPLICA}'\n{lines}\n"));
        let outcome = scene.osmtide("follow --once --config osmtide.toml").exits(2);
        assert!(!outcome.says(format!("osmtide.toml, line {line}:")).says(words).stderr.contains("hunter2"), "{lines}");
    }
    assert!(scene.server.requests().is_empty());
}

#[test]
fn paths_are_relative_to_the_file_which_may_be_saved_on_windows() {
    let scene = Scene::new(2);
    fs::create_dir(scene.path("etc")).unwrap();
    let lines =
        ["\u{feff}format = 1", "replica = '../town.osm.pbf'", "server = '../stream'", "exec = 'echo a > seen'", ""];
    scene.write("etc/osmtide.toml", lines.join("\r\n"));
    scene.osmtide("follow --once --config etc/osmtide.toml").succeeds();
    scene.assert_at(102);
    assert_eq!(lines_of(&scene, "etc/seen"), ["a"]);
}

#[test]
fn a_file_that_is_no_config_is_refused() {
    let scene = Scene::new(0);
    scene.osmtide("follow --config").arg(REPLICA).exits(2).says("UTF-8");
    scene.osmtide("follow --config /dev/zero").exits(2).says("1 MiB");
    scene.write("empty.toml", "");
    scene.osmtide("follow --config empty.toml").exits(2).says("the key `replica` is missing");
}

#[test]
fn two_followers_cannot_share_an_output() {
    let scene = Scene::new(0);
    let follower = |name: &str| format!("[[follower]]\nkind = 'tiles'\nname = '{name}'\noutput = 'lists'\n");
    scene.write("osmtide.toml", format!("replica = 'town.tide'\n{}{}", follower("one"), follower("two")));
    scene.osmtide("follow --once --config osmtide.toml").exits(2).says("line 9").says("\"one\" writes this folder too");
}
