//! Today's clients follow a published stream over loopback, and end with osmium's extract of the wider data.

use std::io::{BufRead, BufReader};
use std::process::{Command, Stdio};

use osmtide_model::{ErrorKind, Progress};
use osmtide_publish::Options;
use osmtide_store::{Against, ImportOptions, Store, import};
use osmtide_testkit::{Program, Quirks, Scene, Server, World, assert_same_lines, repository};

use crate::folders::{assert_current, expected, head_of};
use crate::stores::{PART, edit, fixture, update, with_store};
use crate::support::{Cut, publish, publish_with, restart, served_at, update_client};

/// A stream behind a plain web server, with `client.osm.pbf` downloaded at its base.
///
/// In its last diffs a way and a node leave, return and leave, or return for good, all at one version.
fn published() -> (Scene, Server) {
    let mut scene = with_store(Scene::of(World::new(3, 500, Quirks::planet()), 0));
    let server = Server::http(scene.path("out"));
    let options = served_at(&server.url());
    publish_with(&scene, PART, &options).succeeds();
    scene.write("client.osm.pbf", scene.read("out/latest.osm.pbf"));
    (0..8).for_each(|_| drop(scene.publish(60)));
    update(&scene);
    let meta = "c1 t2024-01-01T00:00:00Z i1 ume";
    let inside = "x7.03 y47.04";
    let outside = "x7.2 y47.2";
    let line = |at| format!("n9{at}001 v1 {meta} x8 y48; w9{at}000 v1 {meta} Thighway=path Nn9{at}000,n9{at}001");
    edit(&mut scene, &format!("{}; {}", line(1), line(2)));
    for (version, places) in (1..).zip([[inside, inside], [outside, outside], [inside, inside], [outside, inside]]) {
        edit(&mut scene, &format!("n91000 v{version} {meta} {}; n92000 v{version} {meta} {}", places[0], places[1]));
    }
    publish_with(&scene, PART, &options).succeeds();
    (scene, server)
}

#[test]
fn a_second_osmtide_follows_as_a_file_and_as_a_store() {
    let (scene, _server) = published();
    let store = scene.path("client.tide");
    import(&scene.path("client.osm.pbf"), &store, &ImportOptions::default()).unwrap();
    update_client(&scene, "client.osm.pbf").succeeds();
    assert_current(&scene, "client.osm.pbf", PART);
    update_client(&scene, "client.tide").succeeds();
    Store::open(&store).unwrap().verify(&Progress::default()).unwrap();
    let latest = Against::open(&scene.path("out/latest.osm.pbf"), &Progress::default()).unwrap();
    latest.compare(&store, |found| panic!("{found:?}")).unwrap();
}

fn pyosmium(scene: &Scene, server: &Server) -> Program {
    let client = Program::new("pyosmium-up-to-date").args("--force-update-of-old-planet client.osm.pbf --server");
    client.arg(format!("{}updates", server.url())).within(scene.path(""))
}

fn osmupdate(scene: &Scene, server: &Server) -> Program {
    let client = Program::new("osmupdate").arg(format!("--base-url={}updates", server.url()));
    client.args("-v --sporadic --max-days=100000 client.osm.pbf new.osm.pbf").within(scene.path(""))
}

#[test]
fn pyosmium_up_to_date_follows() {
    let (scene, server) = published();
    pyosmium(&scene, &server).succeeds();
    assert_current(&scene, "client.osm.pbf", PART);
}

#[test]
fn osmupdate_follows() {
    let (scene, server) = published();
    osmupdate(&scene, &server).succeeds();
    assert_current(&scene, "new.osm.pbf", PART);
}

#[test]
fn osm2pgsql_replication_ends_with_the_tables_of_a_fresh_import() {
    let (scene, _server) = published();
    let mut cluster = Command::new(repository().join("scripts/throwaway-postgres"));
    let mut cluster = cluster.arg("--fsync=off").stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    let ready = BufReader::new(cluster.stdout.as_mut().unwrap()).lines().next().expect("a cluster").unwrap();
    let (port, socket) = ready.split_once(' ').unwrap();
    let run = |program: &str, words: &str| {
        let program = Program::new(program).env("PGHOST", socket).env("PGPORT", port).env("PGUSER", "postgres");
        program.args(words).args("-d gis").within(scene.path("")).succeeds().stdout
    };
    run("osm2pgsql", "--slim --cache 10 client.osm.pbf");
    run("osm2pgsql-replication", "init --osm-file client.osm.pbf");
    // Of records that tie in several diffs, it takes the first. So it is shown one diff at a time.
    for sequence in 2..=head_of(&scene.path("out")) {
        scene.write("out/updates/state.txt", scene.read(&format!("out/updates/000/000/{sequence:03}.state.txt")));
        run("osm2pgsql-replication", "update");
    }
    scene.write("right.opl", expected(&scene, PART));
    run("osm2pgsql", "--slim --cache 10 --prefix fresh right.opl");
    for table in ["nodes", "ways", "rels", "point", "line", "polygon"] {
        let rows = |prefix| run("psql", &format!("-XAt -c 'SELECT t::text FROM {prefix}_{table} t ORDER BY 1'"));
        let [followed, fresh] = ["planet_osm", "fresh"].map(rows);
        assert!(!fresh.is_empty(), "{table}");
        assert_same_lines(&followed, &fresh);
    }
    // This closes its input, which stops it.
    cluster.wait().unwrap();
}

#[test]
fn no_peer_passes_a_restart() {
    let (mut scene, server) = published();
    scene.write("client.osm.pbf", scene.read("out/latest.osm.pbf"));
    publish_with(&scene, PART, &restart()).succeeds();
    edit(&mut scene, "n93000 v1 x7.03 y47.04");
    publish(&scene, PART).succeeds();
    for client in [pyosmium, osmupdate] {
        let outcome = client(&scene, &server).run();
        assert_ne!(outcome.code, Some(0), "{outcome:?}");
    }
}

#[test]
fn osmconvert_sees_the_versions_of_data_that_has_no_changesets() {
    let scene = fixture("n1 v6 t2020-01-01T00:00:00Z x1 y1; w1 v7 t2020-01-01T00:00:00Z Nn1");
    Cut::default().publish(&scene, "out", &Options::default()).succeeds();
    let xml = Program::new("osmconvert").arg(scene.path("out/latest.osm.pbf")).succeeds().stdout;
    assert!([6, 7].iter().all(|version| xml.contains(&format!(r#"version="{version}" timestamp="2020-"#))), "{xml}");
}

#[test]
fn straight_after_a_restart_a_client_learns_that_its_diffs_have_expired() {
    let (scene, server) = published();
    publish_with(&scene, PART, &restart()).succeeds();
    update_client(&scene, "client.osm.pbf").fails(ErrorKind::Expired).says("expired");
    assert_eq!(scene.header("out/latest.osm.pbf", "base_url"), format!("{}updates", server.url()));
}
