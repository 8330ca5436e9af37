//! Addresses, passwords and TLS, with the variables and the home folder that bear on them.

use std::fs;
use std::net::TcpListener;
use std::os::unix::fs::PermissionsExt;

use osmtide_testkit::{Outcome, Program};

use crate::database::{CLUSTER, Db, ENCODED_PASSWORD, PASSWORD};
use crate::samples::TOWN;
use crate::support::Site;
use crate::town;

/// A sync whose home folder is the site's.
fn sync(site: &Site, address: &str) -> Program {
    site.osmtide("postgis sync s.tide -v --retries 0 --database").arg(address).env("HOME", site.path(""))
}

#[track_caller]
fn discreet(outcome: Outcome) -> Outcome {
    assert!(!format!("{}{}", outcome.stdout, outcome.stderr).contains("s3cr3t"), "{}", outcome.stderr);
    outcome
}

#[test]
fn every_way_of_libpq_to_name_a_database_and_a_password_works() {
    let (site, db) = town();
    let name = &db.name;
    let port = CLUSTER.port;
    let socket = CLUSTER.folder.display();
    let bare = format!("postgres://{name}@127.0.0.1:{port}");
    for address in [
        format!("{bare}/{name}?password={ENCODED_PASSWORD}&application_name=x&keepalives_count=3"),
        format!("hostaddr=127.0.0.1 port = {port} user={name} password='{}'", PASSWORD.replace('\'', r"\'")),
        format!("postgresql:///{name}?host={socket}/none,{socket}&port={port}&user={name}&sslmode=require"),
    ] {
        assert!(discreet(sync(&site, &address).succeeds()).stdout.contains("up to date"));
    }
    let variables = site.osmtide("postgis verify s.tide").env("PGHOST", "127.0.0.1").env("PGPORT", port.to_string());
    variables.env("PGUSER", name).env("PGDATABASE", name).env("PGPASSWORD", PASSWORD).succeeds();
    sync(&site, &db.url()).env("PGPASSWORD", "wrong").env("PGDATABASE", "wrong").succeeds();
    sync(&site, &bare).exits(4).says("PGPASSWORD");
    site.write(
        ".pgpass",
        &format!("#\r\nelsewhere:*:*:*:no\r\n127.0.0.1:{port}:*:{name}:{}\r\n", PASSWORD.replace(':', r"\:")),
    );
    fs::set_permissions(site.path(".pgpass"), fs::Permissions::from_mode(0o644)).unwrap();
    sync(&site, &bare).exits(4).says("chmod");
    fs::set_permissions(site.path(".pgpass"), fs::Permissions::from_mode(0o600)).unwrap();
    sync(&site, &bare).succeeds();
    site.write(
        ".pg_service.conf",
        &format!("[a]\nuser=no\n\n[map]\nhost=127.0.0.1\nport={port}\nuser={name}\n[z]\nuser=no"),
    );
    sync(&site, "service=map").succeeds();
}

#[test]
fn no_failure_shows_a_password() {
    let site = Site::of_opl(TOWN);
    let db = Db::new();
    let server = format!("127.0.0.1:{}", CLUSTER.port);
    let silent = TcpListener::bind("127.0.0.1:0").unwrap();
    for (address, code, expected) in [
        (format!("postgres://{}:s3cr3t@{server}", db.name), 4, "authentication failed"),
        (format!("postgres://me:s3cr3t@{}?connect_timeout=1", silent.local_addr().unwrap()), 3, "no answer"),
        (format!("host={} password=s3cr3t", site.path("none").display()), 3, "error connecting"),
        (format!("postgres://me:s3cr3t/s3cr3t@{server}/x"), 2, "percent-encoded"),
        (format!("postgres://{server}?password=s3cr3t@{server}"), 2, "percent-encoded"),
        (format!("postgress://me:s3cr3t@{server}"), 2, "neither"),
        (format!("me:s3cr3t@{server}"), 2, "neither"),
        ("postgres://127.0.0.1:s3cr3t".to_owned(), 2, "port"),
        (format!("host=127.0.0.1 port={} password=a s3cr3t=b", CLUSTER.port), 2, "unknown setting"),
        (format!("host=127.0.0.1 port={} password='s3cr3t", CLUSTER.port), 2, "quote"),
        (format!("{}?sslmode=s3cr3t", db.url()), 2, "sslmode"),
        (format!("{}?keepalives=s3cr3t", db.url()), 2, "keepalives"),
        (format!("{}?require_auth=md5", db.url()), 2, "does not support"),
        (format!("{}?sslcrl=list", db.url()), 2, "cannot read list"),
    ] {
        discreet(sync(&site, &address).exits(code).says(expected));
    }
}

#[test]
fn sslmode_decides_what_is_encrypted_and_what_is_checked() {
    let (site, db) = town();
    db.sql(
        "CREATE TABLE seen (ssl boolean); GRANT INSERT ON seen TO PUBLIC;
         CREATE FUNCTION see() RETURNS trigger LANGUAGE plpgsql AS
             'BEGIN INSERT INTO seen SELECT ssl FROM pg_stat_ssl WHERE pid = pg_backend_pid(); RETURN NULL; END';
         CREATE TRIGGER see AFTER INSERT ON osm.state EXECUTE FUNCTION see()",
    );
    let run = |host: &str, query: &str| {
        let query = query.replace('~', CLUSTER.folder.to_str().unwrap());
        sync(&site, &format!("{}?hostaddr=127.0.0.1&host={host}&{query}", db.url())).arg("--rebuild")
    };
    for (host, query, encrypted) in [
        ("localhost", "", "t"),
        ("localhost", "sslmode=disable", "f"),
        ("localhost", "sslmode=allow", "f"),
        ("localhost", "sslmode=require&channel_binding=require", "t"),
        ("127.0.0.1", "sslmode=verify-ca&sslrootcert=~/server.crt", "t"),
        ("localhost", "sslmode=verify-full&sslrootcert=~/server.crt", "t"),
    ] {
        run(host, query).succeeds();
        assert_eq!(db.sql("DELETE FROM seen RETURNING ssl"), encrypted, "{query}");
    }
    for (host, query) in [
        ("127.0.0.1", "sslmode=verify-full&sslrootcert=~/server.crt"),
        ("localhost", "sslmode=verify-ca&sslrootcert=~/client.crt"),
        ("localhost", "sslmode=require&sslrootcert=~/client.crt"),
        ("localhost", "sslrootcert=system"),
    ] {
        discreet(run(host, query).exits(4).says("certificate"));
    }
    run("localhost", "").env("PGSSLMODE", "verify-full").exits(2).says("sslrootcert");
    db.sql(&format!("CREATE ROLE certified LOGIN IN ROLE {}", db.name));
    run("localhost", "user=certified").exits(4).says("certificate");
    run("localhost", "user=certified&sslcert=~/client.crt&sslkey=~/client.key").succeeds();
}
