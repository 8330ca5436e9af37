//! The one cluster, and a database and a role in it for each test. The tests of the program include this file.

use std::io::{BufRead, BufReader, Write};
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};
use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::{LazyLock, Mutex, PoisonError, RwLock};

use osmtide_testkit::{assert_same_lines, eventually, repository};
use postgres::{Client, NoTls, SimpleQueryMessage};

pub const PASSWORD: &str = "s3cr3t/p@ss: 'x";
pub const ENCODED_PASSWORD: &str = "s3cr3t%2Fp%40ss%3A%20'x";
pub const TABLES: [&str; 4] = ["points", "lines", "polygons", "relations"];

pub static CLUSTER: LazyLock<Cluster> = LazyLock::new(Cluster::start);
/// A test that restarts the server has it to itself.
static USERS: RwLock<()> = RwLock::new(());

/// The script stops the server when this process ends, because that closes its input.
pub struct Cluster {
    script: Mutex<Child>,
    pub port: u16,
    pub folder: PathBuf,
}

impl Cluster {
    pub fn start() -> Self {
        let mut command = Command::new(repository().join("scripts/throwaway-postgres"));
        command.args(["--fsync=off", "--autovacuum=off"]).process_group(0);
        let mut script = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let (port, folder) = Self::ready(&mut script);
        Self { script: script.into(), port, folder }
    }

    fn ready(script: &mut Child) -> (u16, PathBuf) {
        let line = BufReader::new(script.stdout.as_mut().unwrap()).lines().next().expect("a cluster").unwrap();
        line.split_once(' ').map(|(port, folder)| (port.parse().unwrap(), folder.into())).unwrap()
    }

    pub fn crash_and_restart(&self) {
        let mut script = self.script.lock().unwrap();
        writeln!(script.stdin.as_ref().unwrap()).unwrap();
        Self::ready(&mut script);
    }

    /// The superuser's way into a database.
    pub fn address(&self, database: &str) -> String {
        format!("host={} port={} user=postgres dbname={database}", self.folder.display(), self.port)
    }

    pub fn connect(&self, database: &str) -> Client {
        Client::connect(&self.address(database), NoTls).unwrap()
    }
}

/// A database with PostGIS, owned by an ordinary role of the same name. A test has one at a time.
pub struct Db {
    pub name: String,
    _turn: Box<dyn std::any::Any>,
}

impl Db {
    pub fn new() -> Self {
        Self::create(Box::new(USERS.read().unwrap_or_else(PoisonError::into_inner)))
    }

    pub fn alone() -> Self {
        Self::create(Box::new(USERS.write().unwrap_or_else(PoisonError::into_inner)))
    }

    fn create(turn: Box<dyn std::any::Any>) -> Self {
        static COUNT: AtomicU32 = AtomicU32::new(0);
        let name = format!("t{}", COUNT.fetch_add(1, Ordering::Relaxed));
        let mut client = CLUSTER.connect("postgres");
        client.batch_execute(&format!("CREATE ROLE {name} LOGIN PASSWORD $${PASSWORD}$$")).unwrap();
        client.batch_execute(&format!("CREATE DATABASE {name} OWNER {name} TEMPLATE gis")).unwrap();
        Self { name, _turn: turn }
    }

    pub fn url(&self) -> String {
        format!("postgresql://{0}:{ENCODED_PASSWORD}@127.0.0.1:{1}/{0}", self.name, CLUSTER.port)
    }

    pub fn connect(&self) -> Client {
        CLUSTER.connect(&self.name)
    }

    /// What the superuser gets for these statements: a line for each row, with `|` between the values.
    #[track_caller]
    pub fn sql(&self, statements: &str) -> String {
        text(&mut self.connect(), statements)
    }

    /// Checks that the default tables in `osm` equal those in `fresh`, which is then dropped.
    #[track_caller]
    pub fn assert_same_as_fresh_schema(&self) {
        let mut client = self.connect();
        for table in TABLES.into_iter().chain(["state"]) {
            let [ours, fresh] = ["osm", "fresh"]
                .map(|schema| text(&mut client, &format!("SELECT t::text FROM {schema}.{table} t ORDER BY 1")));
            assert_same_lines(&ours, &fresh);
        }
        text(&mut client, "DROP SCHEMA fresh CASCADE");
    }

    /// Keeps a sync from writing `state`, its last step, until the connection is dropped.
    pub fn hold_state(&self) -> Client {
        let mut client = self.connect();
        text(&mut client, "BEGIN; LOCK TABLE osm.state IN SHARE MODE");
        client
    }

    /// Waits until a connection of osmtide fits a condition on `pg_stat_activity`.
    pub fn await_sync(&self, condition: &str) {
        let mut client = self.connect();
        let ours = "datname = current_database() AND application_name = 'osmtide'";
        let query = format!("SELECT 1 FROM pg_stat_activity WHERE {ours} AND {condition}");
        eventually(condition, || !text(&mut client, &query).is_empty());
    }

    pub fn await_blocked_sync(&self) {
        self.await_sync("wait_event_type = 'Lock'");
    }
}

#[track_caller]
pub fn text(client: &mut Client, statements: &str) -> String {
    let rows = client.simple_query(statements).unwrap().into_iter().filter_map(|message| {
        let SimpleQueryMessage::Row(row) = message else { return None };
        Some(Vec::from_iter((0..row.len()).map(|column| row.get(column).unwrap_or("null"))).join("|"))
    });
    Vec::from_iter(rows).join("\n")
}
