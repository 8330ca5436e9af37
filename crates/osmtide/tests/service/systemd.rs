//! The units, and what a service tells systemd.

use std::fs;
use std::os::unix::net::UnixDatagram;
use std::time::Duration;

use osmtide_testkit::{Daemon, Program, Scene};

use crate::{REPLICA, configured, lines_of};

/// `verify` exits 0 despite lines that it ignores, so it must also say nothing of our units.
fn verify(scene: &Scene, units: &str) {
    let said = Program::new("systemd-analyze").arg("verify").args(units).within(scene.path("units")).succeeds().stderr;
    assert!(!said.contains("osmtide."), "{said}");
}

#[test]
fn systemd_accepts_the_service_even_for_a_folder_with_awkward_characters() {
    let scene = Scene::new(0);
    fs::create_dir_all(scene.path("a 100% $b/out")).unwrap();
    let follower = "[[follower]]\nkind = 'exec'\ncommand = 'true hunter2'\nwrites = ['out']";
    scene.write("a 100% $b/osmtide.toml", format!("replica = '../{REPLICA}'\n{follower}"));
    let write = || scene.osmtide("systemd --config 'a 100% $b/osmtide.toml' -o units --user nobody");
    write().succeeds();
    let unit = lines_of(&scene, "units/osmtide.service");
    let folder = scene.path("").canonicalize().unwrap();
    let folder = folder.display();
    for line in [
        "Type=notify",
        "WatchdogSec=2min",
        "User=nobody",
        "ProtectSystem=strict",
        &format!("ReadWritePaths={folder}"),
        &format!(r#"ReadWritePaths="{folder}/a 100%% $b/out""#),
    ] {
        assert!(unit.iter().any(|own| own == line), "no {line} in {unit:#?}");
    }
    assert!(unit.iter().any(|line| line.ends_with(r#"/a 100%% $$b/osmtide.toml""#)));
    assert!(!unit.concat().contains("hunter2"));
    write().exits(2).says("-O");
    scene.osmtide("systemd --config 'a 100% $b/osmtide.toml' -o units -O").succeeds();
    verify(&scene, "./osmtide.service");
}

#[test]
fn systemd_accepts_the_timer_and_its_service_updates_the_replica() {
    let scene = Scene::new(2);
    scene.write("osmtide.toml", format!("replica = '{REPLICA}'\ninterval = '10m'"));
    scene.osmtide("systemd --config osmtide.toml --timer -o units").succeeds();
    verify(&scene, "./osmtide.service ./osmtide.timer");
    assert!(lines_of(&scene, "units/osmtide.timer").contains(&"OnUnitInactiveSec=600s".to_owned()));
    let unit = lines_of(&scene, "units/osmtide.service");
    Program::new("env").args(unit.iter().find_map(|line| line.strip_prefix("ExecStart=")).unwrap()).succeeds();
    scene.assert_at(102);
}

#[test]
fn it_says_ready_feeds_the_watchdog_even_while_halted_and_says_stopping() {
    let scene = Scene::new(8);
    scene.stream.expire(100..=104);
    let socket = UnixDatagram::bind(scene.path("notify")).unwrap();
    socket.set_read_timeout(Some(Duration::from_secs(90))).unwrap();
    let next = || {
        let mut bytes = [0; 4096];
        let length = socket.recv(&mut bytes).unwrap();
        String::from_utf8_lossy(&bytes[..length]).trim_end().to_owned()
    };
    let hear = |wanted: &str| assert!((0..1000).any(|_| next().contains(wanted)), "never heard {wanted}");
    let program = configured(&scene, REPLICA, "").env("NOTIFY_SOCKET", scene.path("notify"));
    let daemon = Daemon::start(program.env("WATCHDOG_USEC", "400000"));
    assert_eq!(next(), "READY=1");
    hear("halted: the diffs after sequence 100 have expired");
    (0..2).for_each(|_| hear("WATCHDOG=1"));
    daemon.process.signal("TERM");
    hear("STOPPING=1");
}

#[test]
fn the_unit_lets_the_cookie_jar_be_replaced_and_shares_tmp_with_a_command() {
    let scene = Scene::new(0);
    // Outside `/tmp`, since a unit that needs something there shares it anyway.
    let folder = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).unwrap();
    let folder = folder.path().canonicalize().unwrap();
    fs::create_dir(folder.join("login")).unwrap();
    fs::write(folder.join("login/jar"), "").unwrap();
    let unit = |keys: &str| {
        fs::write(folder.join("osmtide.toml"), format!("replica = 'a.osm.pbf'\ncookie = 'login/jar'\n{keys}")).unwrap();
        scene.osmtide("systemd -o units -O --config").arg(folder.join("osmtide.toml")).succeeds();
        verify(&scene, "./osmtide.service");
        lines_of(&scene, "units/osmtide.service").join("\n")
    };
    let plain = unit("");
    assert!(plain.contains(&format!("{}/login", folder.display())), "{plain}");
    assert!(plain.contains("PrivateTmp=yes") || folder.starts_with("/tmp") || folder.starts_with("/var/tmp"));
    let with_command = unit("exec = 'true'");
    assert!(!with_command.contains("PrivateTmp") && with_command.contains("ReadWritePaths=/tmp "), "{with_command}");
}
