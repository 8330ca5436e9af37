//! Through a real PgBouncer, whose one connection to the server every client gets in turn.
//!
//! Each sync has a process of its own, since only there do the names of its prepared statements start at `s0`.

use std::fs;
use std::os::unix::fs::{MetadataExt, PermissionsExt};

use osmtide_testkit::{Program, Running, eventually, repository};
use postgres::{Client, NoTls};

use crate::database::{CLUSTER, Db, text};
use crate::samples::TOWN;
use crate::support::Site;

/// Offers the database as `pooled` in transaction mode and as `single` in statement mode, on a socket in the site.
fn pgbouncer(site: &Site, db: &Db) -> Running {
    let folder = site.path("");
    fs::set_permissions(&folder, fs::Permissions::from_mode(0o777)).unwrap();
    let server = format!("host={} port={} dbname={}", CLUSTER.folder.display(), CLUSTER.port, db.name);
    let settings = format!(
        "[databases]\npooled = {server} pool_mode=transaction\nsingle = {server} pool_mode=statement\n\
         [pgbouncer]\nunix_socket_dir = {}\nauth_type = scram-sha-256\nauth_file = users\ndefault_pool_size = 1\n",
        folder.display()
    );
    site.write("pgbouncer.ini", &settings);
    site.write("users", &format!("\"{}\" \"right\"\n", db.name));
    let unpacked = repository().join("target/tools/usr/sbin/pgbouncer");
    let program = Program::new(if unpacked.exists() { unpacked } else { "/usr/sbin/pgbouncer".into() });
    // It refuses to run as root.
    let user = if folder.metadata().unwrap().uid() == 0 { "-u postgres" } else { "" };
    let running = program.args(user).arg("pgbouncer.ini").within(&folder).spawn();
    eventually("PgBouncer listens", || running.stderr().contains("process up"));
    running
}

#[test]
fn nothing_is_left_on_a_pooled_connection_and_what_others_left_does_no_harm() {
    let mut site = Site::of_opl(TOWN);
    let db = Db::new();
    let _pgbouncer = pgbouncer(&site, &db);
    let address = format!("host={} port=6432 user={} dbname=pooled password=right", site.path("").display(), db.name);
    let mut neighbour = Client::connect(&address, NoTls).unwrap();
    let traces = "SELECT name FROM pg_prepared_statements; SELECT name FROM pg_cursors;
        SELECT name FROM pg_settings WHERE source = 'session' AND name <> 'application_name';
        SELECT objid FROM pg_locks WHERE locktype = 'advisory' AND pid = pg_backend_pid()";
    let commands = ["sync", "verify", "sync", "sync --rebuild", "verify", "sync --rebuild --srid 3857", "verify"];
    for (version, command) in (2..).zip(commands) {
        site.edit(&format!("n2 v{version} x{version} y0"));
        site.osmtide(&format!("postgis {command} s.tide --retries 0 --database")).arg(&address).succeeds();
        assert_eq!(text(&mut neighbour, traces), "", "after {command}");
    }

    let sync =
        |words: &str| site.osmtide("postgis sync s.tide --srid 3857 --database").arg(format!("{address} {words}"));
    text(&mut neighbour, "PREPARE s0 AS SELECT; PREPARE s1 AS SELECT; PREPARE theirs AS SELECT");
    sync("").succeeds();
    assert_eq!(text(&mut neighbour, traces), "theirs");
    db.verify(&site, "").succeeds();

    sync("password=wrong").exits(4).says("PGPASSWORD");
    sync("dbname=none").exits(4).says("[databases]");
    sync("dbname=single").exits(4).says("pool_mode");
    sync("options=--jit=off").exits(4).says("ALTER ROLE");
}
