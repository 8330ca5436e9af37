//! Kills and retries in the middle of a sync, what a reader sees meanwhile, and the service.

use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;
use std::time::Duration;

use osmtide_testkit::{Daemon, eventually};

use crate::database::{Db, ENCODED_PASSWORD, text};
use crate::samples::{READING, TOWN, example_mapping, numbered_edit};
use crate::support::Site;
use crate::town;

#[test]
fn a_killed_first_sync_leaves_nothing() {
    let site = Site::of_opl(TOWN);
    let db = Db::new();
    let mut holder = db.connect();
    text(
        &mut holder,
        "SELECT pg_advisory_lock(1);
         CREATE FUNCTION pause() RETURNS event_trigger LANGUAGE plpgsql AS 'BEGIN PERFORM pg_advisory_xact_lock(1); END';
         CREATE EVENT TRIGGER pause ON ddl_command_start WHEN TAG IN ('CREATE INDEX') EXECUTE FUNCTION pause()",
    );
    let sync = db.sync(&site, "").spawn();
    db.await_blocked_sync();
    assert_eq!(db.sql("SELECT to_regnamespace('osm')"), "null");
    sync.kill();
    drop(holder);
    assert_eq!(db.sync(&site, "--json").succeeds().json()["rebuilt"], "no_cursor");
    db.assert_fresh(&site);
}

#[test]
fn a_transaction_that_the_server_ends_as_idle_is_tried_again() {
    let (mut site, db) = town();
    site.edit(&numbered_edit(1));
    // A sync is idle between its tries for the lock.
    let mut rival = db.connect();
    text(&mut rival, &format!("SELECT pg_advisory_lock({}, hashtext('osm'))", i32::from_be_bytes(*b"osmt")));
    db.sql(&format!("ALTER ROLE {} SET idle_in_transaction_session_timeout = '5ms'", db.name));
    db.sync(&site, "--retries 1 --retry-wait 1ms").exits(3).says("trying again");
    let sync = db.sync(&site, "--retries 12 --retry-wait 20ms").spawn();
    eventually("a retry", || sync.stderr().contains("trying again"));
    db.sql(&format!("ALTER ROLE {} RESET ALL", db.name));
    drop(rival);
    sync.wait().exited(0);
    assert_eq!(db.sql(READING), "1|1|1|1");
}

#[test]
fn a_polling_reader_never_sees_rows_and_state_disagree() {
    let (mut site, db) = town();
    let done = AtomicBool::new(false);
    let mut reader = db.connect();
    let mut random = fastrand::Rng::with_seed(6);
    thread::scope(|scope| {
        let polling = scope.spawn(|| {
            let mut seen = Vec::new();
            while seen.last().is_none_or(|last| last != "10|10|10|10") && !done.load(Ordering::Relaxed) {
                seen.push(text(&mut reader, READING));
                seen.dedup();
                thread::sleep(Duration::from_millis(1));
            }
            seen
        });
        let work = std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| {
            for sequence in 1..=10 {
                site.edit(&numbered_edit(sequence));
                let options = if sequence % 3 == 0 { "--rebuild" } else { "" };
                let holder = (sequence % 2 == 0).then(|| db.hold_state());
                let doomed = db.sync(&site, options).spawn();
                match holder {
                    Some(_) => db.await_blocked_sync(),
                    None => thread::sleep(Duration::from_millis(random.u64(..100))),
                }
                doomed.kill();
                drop(holder);
                let rival = db.sync(&site, options).spawn();
                db.sync(&site, "").succeeds();
                rival.wait().exited(0);
            }
        }));
        done.store(work.is_err(), Ordering::Relaxed);
        let seen = polling.join().unwrap();
        work.unwrap();
        let agrees = |reading: &String| reading.split('|').all(|number| reading.starts_with(&format!("{number}|")));
        assert!(seen.len() > 2 && seen.iter().all(agrees), "{seen:?}");
    });
    db.assert_fresh(&site);
}

#[test]
fn the_service_follows_shows_a_refused_login_without_the_password_and_recovers() {
    let mut site = Site::of_opl(TOWN);
    let db = Db::new();
    site.edit(&numbered_edit(1));
    site.write("m.toml", &example_mapping());
    let follower = |rest| format!("[[follower]]\nkind = 'postgis'\ndatabase = {:?}\n{rest}\n", db.url());
    let followers = follower("") + &follower("name = 'mapped'\nschema = 'map'\nmapping = 'm.toml'\nsrid = 3857");
    site.write(
        "osmtide.toml",
        &format!("replica = 's.tide'\ninterval = '50ms'\nmax_back_off = '100ms'\nlisten = 0\n{followers}"),
    );
    db.sql(&format!("ALTER ROLE {} NOLOGIN", db.name));
    let daemon = Daemon::start(site.osmtide("follow --config osmtide.toml"));
    eventually("the page shows the failure", || daemon.get("/").body.contains("not permitted to log in"));
    let shown = ["/", "/healthz", "/metrics"].map(|path| daemon.get(path).body).concat();
    db.sql(&format!("ALTER ROLE {} LOGIN", db.name));
    let built = r#"osmtide_postgis_rows_written_total{follower="mapped",table="roads"} 1"#;
    eventually("the mapped tables", || daemon.get("/metrics").body.contains(built));
    eventually("the default tables", || db.sql("SELECT to_regnamespace('osm')") == "osm");
    site.publish(|diff| osmtide_testkit::write_with_osmium(diff, "n2 v3 x3 y0\nn5 v3 Ta=b x2 y3\n", ""));
    eventually("the next diff", || db.sql(READING) == "2|2|2|2");
    let log = daemon.stop().stderr;
    assert!(log.contains("not permitted to log in"));
    assert!(!(shown + &log + &site.output("ledger s.tide --json")).contains(&ENCODED_PASSWORD[..6]));
}
