//! Addresses, passwords, TLS and privileges.

use std::fs;
use std::net::TcpListener;
use std::os::unix::fs::PermissionsExt;

use osmtide_testkit::{Outcome, Program};

use crate::database::{CLUSTER, Db, ENCODED_PASSWORD, PASSWORD};
use crate::support::Site;
use crate::{TOWN, town};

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

/// Runs each statement that a failure asks for, until there is no failure.
fn obey(db: &Db, command: impl Fn() -> Program) -> Vec<String> {
    let mut statements = Vec::new();
    while let Outcome { code: Some(4), stderr, .. } = discreet(command().run()) {
        let statement = stderr.split_once("run: ").expect(&stderr).1.trim().replace(&db.name, "X");
        assert!(!statements.contains(&statement), "{statement} did not help");
        db.sql(&statement.replace("\"X", &format!("\"{}", db.name)));
        statements.push(statement);
    }
    command().succeeds();
    statements
}

#[test]
fn a_missing_extension_or_privilege_gets_the_statement_that_mends_it() {
    let mut site = Site::of_opl(TOWN);
    let db = Db::new();
    let name = &db.name;
    db.sql(&format!(
        "DROP EXTENSION postgis; ALTER DATABASE {name} OWNER TO postgres; REVOKE ALL ON DATABASE {name} FROM PUBLIC"
    ));
    let expected = [
        r#"GRANT CONNECT ON DATABASE "X" TO "X";"#,
        "CREATE EXTENSION postgis;",
        r#"GRANT CREATE ON DATABASE "X" TO "X";"#,
    ];
    assert_eq!(obey(&db, || db.sync(&site, "")), expected);
    db.sql("CREATE SCHEMA theirs");
    assert_eq!(obey(&db, || db.sync(&site, "--schema theirs")), [r#"GRANT USAGE, CREATE ON SCHEMA "theirs" TO "X";"#]);
    db.sql(&format!("REASSIGN OWNED BY {name} TO postgres"));
    assert!(obey(&db, || db.verify(&site, "")).concat().contains("GRANT SELECT ON ALL TABLES"));
    site.edit("n2 v2 x2 y0");
    assert!(obey(&db, || db.sync(&site, "")).concat().contains("INSERT, DELETE"));
    assert!(obey(&db, || db.sync(&site, "--rebuild --srid 3857")).concat().contains("OWNER TO"));
    sync(&site, &format!("{}_none", db.url())).exits(4).says(format!("CREATE DATABASE \"{name}_none\""));
    db.sql(&format!("CREATE DATABASE {name}_latin ENCODING LATIN1 TEMPLATE template0"));
    sync(&site, &format!("{}_latin", db.url())).exits(4).says("ENCODING 'UTF8'");
}

#[test]
fn postgis_may_be_in_a_schema_off_the_search_path() {
    let site = Site::of_opl(TOWN);
    let db = Db::new();
    db.sql("DROP EXTENSION postgis; CREATE SCHEMA \"G.is\"; CREATE EXTENSION postgis SCHEMA \"G.is\"");
    assert_eq!(obey(&db, || db.sync(&site, "")), [r#"GRANT USAGE ON SCHEMA "G.is" TO "X";"#]);
    db.verify(&site, "").succeeds();
}
