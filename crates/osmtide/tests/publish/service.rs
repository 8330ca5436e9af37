//! The follower `publish`, and what the service lets clients fetch.

use osmtide_testkit::{Daemon, Scene};

use crate::folders::assert_current;
use crate::stores::{PART, with_store};

const CONFIG: &str =
    "replica = 's.tide'\ninterval = '20ms'\nlisten = 0\n[[follower]]\nkind = 'publish'\noutput = 'out'\n";

#[test]
fn the_service_publishes_and_serves_many_regions_and_nothing_else() {
    let mut scene = with_store(Scene::new(0));
    let regions = format!("[[region]]\nname = 'part'\nbbox = '{PART}'\n[[region]]\nname = 'all'");
    scene.write("regions.toml", regions);
    scene.write("osmtide.toml", format!("{CONFIG}regions = 'regions.toml'"));
    let daemon = Daemon::start(scene.osmtide("follow --config osmtide.toml"));
    let sequence = r#"publish_sequence{follower="publish",region="part"}"#;
    daemon.wait_for(sequence, 1);
    scene.write("client.osm.pbf", scene.read("out/part/latest.osm.pbf"));
    (0..3).for_each(|_| drop(scene.publish(50)));
    daemon.wait_for(sequence, 4);
    let url = format!("http://{}/files/publish/part/updates", daemon.address);
    scene.osmtide("update client.osm.pbf --server").arg(url).succeeds();
    assert_current(&scene, "client.osm.pbf", PART);

    std::os::unix::fs::symlink(scene.path("osmtide.toml"), scene.path("out/part/link")).unwrap();
    let status = |path: &str| daemon.get(&format!("/files/publish/{path}")).status;
    assert_eq!(["all/latest.osm.pbf", "all/NOTICE.txt", "part/updates/000/000/004.osc.gz"].map(status), [200; 3]);
    let absolute = scene.path("osmtide.toml").display().to_string();
    for path in [
        "../s.tide",
        "part/%2e%2e/%2e%2e/osmtide.toml",
        "part/.osmtide/record.json",
        "part/link",
        "part/.osmtide/",
        &absolute,
    ] {
        assert_eq!(status(path), 404, "{path}");
    }
    let listing = daemon.get("/files/publish/part/").body;
    assert!(listing.contains("latest.osm.pbf") && !listing.contains(".osmtide") && !listing.contains(">link<"));
    daemon.stop();
}

#[test]
fn one_region_stands_in_the_config_and_the_command_can_carry_on_from_it() {
    let scene = with_store(Scene::new(2));
    let once = |keys: &str| {
        scene.write("osmtide.toml", format!("{CONFIG}{keys}"));
        scene.osmtide("follow --config osmtide.toml --once")
    };
    scene.write("here.toml", CONFIG.replace("'out'", "'stream/..'"));
    scene.osmtide("follow --config here.toml --once").exits(2).says("it holds the config");
    once("cadence = 'often'").exits(2).says("line 7: `cadence`");
    once("filter = ['x/y']").exits(2).says("line 7: `filter`");
    once("filter = ['a']\nregions = 'r.toml'").exits(2).says("belong in that file");
    once(&format!("bbox = '{PART}'\nstrategy = 'smart'\nretain = '1d'")).succeeds();
    scene.osmtide("publish s.tide -o out -s smart -b").arg(PART).succeeds();
    assert_current(&scene, "out/latest.osm.pbf", &format!("{PART} -s smart"));
}
