//! `--style`: its flags, its files in the working folder, and the service.

use std::fs;

use osmtide_testkit::{Daemon, eventually};

use crate::database::Db;
use crate::samples::{SQUARE, TOWN, example_style};
use crate::support::Site;

const STYLE: &str = "--style style.lua";

fn styled(opl: &str, style: &str) -> (Site, Db) {
    let site = Site::of_opl(opl);
    site.write("style.lua", style);
    let db = Db::new();
    db.sql("CREATE EXTENSION hstore");
    (site, db)
}

#[test]
fn the_tables_of_a_style_are_in_public_and_verify_needs_the_style() {
    let style = "
        local log = osm2pgsql.define_table{ name = 'log', columns = { { column = 'name' } } }
        function osm2pgsql.process_node(object) log:insert(object.tags) end";
    let (site, db) = styled(TOWN, style);
    db.sync(&site, STYLE).succeeds();
    assert_eq!(db.sql("TABLE public.log"), "Tide");
    assert_eq!(db.verify(&site, STYLE).arg("--json").succeeds().json()["skipped"][0], "log");
    db.verify(&site, "--schema public").exits(2).says("--style");
}

#[test]
fn the_threads_and_the_memory_reach_the_style() {
    // A table's address differs from one Lua state to the next.
    let style = "
        Unique = {}
        osm2pgsql.define_node_table('t', { { column = tostring(Unique):match('%x+$') } })
        function osm2pgsql.process_node(object) object.type = string.rep('x', 8 << 20) end";
    let (site, db) = styled(TOWN, style);
    db.sync(&site, STYLE).args("--style-memory 4").exits(2).says("its limit of 4 MB");
    db.sync(&site, STYLE).args("--style-threads 2").succeeds().says("one thread");
}

#[test]
fn a_file_gets_its_tiles_only_after_the_commit_and_loses_none() {
    let style = "
        local file = osm2pgsql.define_expire_output{ filename = 'out/tiles', maxzoom = 1 }
        local t = osm2pgsql.define_area_table('t', { { column = 'geom', type = 'polygon', expire = file } })
        function osm2pgsql.process_way(object) t:insert{ geom = object:as_polygon() } end";
    let (mut site, db) = styled(SQUARE, style);
    db.sync(&site, STYLE).succeeds();
    fs::create_dir(site.path("out")).unwrap();
    site.edit("n1 v2 x23 y23");
    let mut holder = db.connect();
    holder.batch_execute("BEGIN; LOCK TABLE osmtide_state IN SHARE MODE").unwrap();
    let sync = db.sync(&site, STYLE).spawn();
    db.await_blocked_sync();
    sync.kill();
    drop(holder);
    assert!(!site.path("out/tiles").exists());

    // The rows commit, and the file cannot be written.
    fs::remove_dir(site.path("out")).unwrap();
    assert_ne!(db.sync(&site, STYLE).run().says("the next sync lists the tiles").code, Some(0));
    assert_eq!(db.sql("SELECT sequence FROM osmtide_state"), "1");
    fs::create_dir(site.path("out")).unwrap();
    db.sync(&site, STYLE).succeeds();
    db.sync(&site, STYLE).succeeds();
    assert_eq!(site.read("out/tiles"), "1/1/0\n");
    site.edit("w1 v2 dD");
    db.sync(&site, STYLE).succeeds();
    db.verify(&site, STYLE).succeeds();
    assert_eq!(site.read("out/tiles"), "1/1/0\n1/1/0\n");
}

#[test]
fn the_service_runs_a_style() {
    let (mut site, db) = styled(TOWN, &example_style());
    let follower = format!("[[follower]]\nkind = 'postgis'\ndatabase = {:?}\nstyle = 'style.lua'", db.url());
    site.write("osmtide.toml", &format!("replica = 's.tide'\ninterval = '50ms'\nlisten = 0\n{follower}"));
    site.edit("n9 v1 x9 y9");
    let daemon = Daemon::start(site.osmtide("follow --config osmtide.toml"));
    let written = r#"osmtide_postgis_rows_written_total{follower="postgis",table="roads"} 1"#;
    eventually("the tables", || daemon.get("/metrics").body.contains(written));
    site.publish(|diff| osmtide_testkit::write_with_osmium(diff, "r2 v2 dD\n", ""));
    eventually("the next diff", || db.sql("SELECT routes, sequence FROM roads, osmtide_state") == "{}|2");
}
