//! A transaction on one schema, with the statements that write rows.
//!
//! Nothing outlasts the transaction, no setting, lock or named statement, since a pooler hands the connection on.

use std::fmt::Display;
use std::io::Write;
use std::thread;
use std::time::{Duration, Instant};

use osmtide_model::{Error, ErrorKind, ObjectId, ObjectType, Result};
use postgres::types::Type;
use postgres::{Client, IsolationLevel, Row, Transaction};

use crate::Name;
use crate::fault::{copy_fault, fault, remedy};
use crate::mapping::quoted;

pub(crate) const COPY_HEADER: &[u8] = b"PGCOPY\n\xff\r\n\0\0\0\0\0\0\0\0\0";
pub(crate) const COPY_TRAILER: &[u8] = b"\xff\xff";
/// The first key of osmtide's advisory locks. The second stands for the schema.
const LOCK_CLASS: i32 = i32::from_be_bytes(*b"osmt");
const LOCK_POLL: Duration = Duration::from_millis(50);
const IDS_AT_ONCE: usize = 20_000;

/// Settings for this transaction only, where the server has them. They make it notice a client that has gone, whose
/// lock it would otherwise keep; and no statement here repays compiling.
const SETTINGS: &str = "SELECT set_config(name, value, true)
    FROM (VALUES ('client_connection_check_interval', '1s'), ('tcp_keepalives_idle', '60'), ('jit', 'off')) AS s (name, value)
    WHERE current_setting(name, true) IS NOT NULL AND (name NOT LIKE 'client%' OR version() ILIKE '%linux%')";

/// The sixth fact closes the statements that others left on a pooled connection under the names that `COPY` needs.
const FACTS: &str = "SELECT current_user::text, current_database()::text, current_setting('server_encoding'),
    (SELECT nspname::text FROM pg_extension JOIN pg_namespace n ON n.oid = extnamespace WHERE extname = 'postgis'),
    EXISTS (SELECT FROM pg_namespace WHERE nspname = $1),
    (SELECT string_agg('DEALLOCATE ' || name, '; ') FROM pg_prepared_statements WHERE name ~ '^s[0-9]+$'),
    (SELECT nspname::text FROM pg_extension JOIN pg_namespace n ON n.oid = extnamespace WHERE extname = 'hstore'),
    (SELECT has_schema_privilege(extnamespace, 'USAGE') FROM pg_extension WHERE extname = 'hstore')";

pub(crate) struct Session<'a> {
    pub(crate) transaction: Transaction<'a>,
    pub(crate) schema: &'a Name,
    /// The role, the database and the schema of PostGIS, each quoted.
    pub(crate) user: String,
    pub(crate) database: String,
    pub(crate) postgis: String,
    hstore: Option<String>,
    may_use_hstore: bool,
    pub(crate) has_schema: bool,
}

impl<'a> Session<'a> {
    /// A transaction that sees one state of the database, and needs no right to write.
    pub(crate) fn to_read(client: &'a mut Client, schema: &'a Name) -> Result<Self> {
        let builder = client.build_transaction().isolation_level(IsolationLevel::RepeatableRead).read_only(true);
        Self::open(builder.start().map_err(fault)?, schema)
    }

    /// The schema's only writer, after waiting up to `patience` for another. It sees all that the other committed.
    pub(crate) fn to_write(client: &'a mut Client, schema: &'a Name, patience: Duration) -> Result<Self> {
        let builder = client.build_transaction().isolation_level(IsolationLevel::ReadCommitted);
        let mut transaction = builder.start().map_err(fault)?;
        lock(&mut transaction, schema, patience)?;
        Self::open(transaction, schema)
    }

    /// Makes it the only writer again, after a commit.
    pub(crate) fn lock(&mut self, patience: Duration) -> Result<()> {
        lock(&mut self.transaction, self.schema, patience)?;
        self.run(SETTINGS)
    }

    fn open(mut transaction: Transaction<'a>, schema: &'a Name) -> Result<Self> {
        transaction.batch_execute(SETTINGS).map_err(fault)?;
        let facts = transaction.query_typed_one(FACTS, &[(&schema.as_str(), Type::TEXT)]).map_err(fault)?;
        if let Some(closing) = facts.get(5) {
            transaction.batch_execute(closing).map_err(fault)?;
        }
        let user = quoted(facts.get(0));
        let database = quoted(facts.get(1));
        let encoding: &str = facts.get(2);
        if !["UTF8", "SQL_ASCII"].contains(&encoding) {
            return Err(Error::new(
                ErrorKind::Database,
                format_args!("its encoding, {encoding}, cannot hold every tag"),
            )
            .with_hint(remedy(format_args!("CREATE DATABASE osm OWNER {user} ENCODING 'UTF8' TEMPLATE template0"))));
        }
        let Some(postgis) = facts.get::<_, Option<&str>>(3).map(quoted) else {
            return Err(Error::new(ErrorKind::Database, "it lacks the PostGIS extension")
                .with_hint(remedy("CREATE EXTENSION postgis")));
        };
        let hstore = facts.get::<_, Option<&str>>(6).map(quoted);
        let may_use_hstore = facts.get::<_, Option<bool>>(7) == Some(true);
        Ok(Self { transaction, schema, user, database, postgis, hstore, may_use_hstore, has_schema: facts.get(4) })
    }

    /// The schema of the hstore extension, quoted.
    pub(crate) fn hstore(&self) -> Result<&str> {
        let Some(schema) = self.hstore.as_deref() else {
            return Err(Error::new(ErrorKind::Database, "it lacks the hstore extension")
                .with_hint(remedy("CREATE EXTENSION hstore")));
        };
        if !self.may_use_hstore {
            return Err(Error::new(
                ErrorKind::Authentication,
                "the schema of the hstore extension is closed to this role",
            )
            .with_hint(remedy(format_args!("GRANT USAGE ON SCHEMA {schema} TO {}", self.user))));
        }
        Ok(schema)
    }

    /// A type with the schema of its extension, which need not be on the search path.
    pub(crate) fn qualified_type(&self, kind: &str) -> Result<String> {
        Ok(match kind {
            "hstore" => format!("{}.hstore", self.hstore()?),
            _ if kind.starts_with("geometry") => format!("{}.{kind}", self.postgis),
            _ => kind.to_owned(),
        })
    }

    /// Commits, which gives up the lock, and goes on in a new transaction.
    pub(crate) fn commit(&mut self) -> Result<()> {
        self.run("COMMIT AND CHAIN")
    }

    pub(crate) fn run(&mut self, statements: impl Display) -> Result<()> {
        self.transaction.batch_execute(&statements.to_string()).map_err(fault)
    }

    /// The rows of a query with one parameter, which is text.
    pub(crate) fn query(&mut self, query: &str, parameter: &str) -> Result<Vec<Row>> {
        self.transaction.query_typed(query, &[(&parameter, Type::TEXT)]).map_err(fault)
    }

    /// The statement that lets this role do `what` with the schema's tables.
    pub(crate) fn grant(&self, what: &str) -> String {
        let Self { schema, user, .. } = self;
        format!("GRANT USAGE ON SCHEMA {schema} TO {user}; GRANT {what} ON ALL TABLES IN SCHEMA {schema} TO {user}")
    }

    /// Adds rows. `frozen` spares the server a later rewrite, and is for a table that this transaction made or emptied.
    pub(crate) fn copy(
        &mut self,
        table: impl Display,
        columns: &str,
        tuples: impl Iterator<Item: AsRef<[u8]>>,
        frozen: bool,
    ) -> Result<u64> {
        let mut tuples = tuples.peekable();
        if tuples.peek().is_none() {
            return Ok(0);
        }
        let statement = format!("COPY {}.{table} ({columns}) FROM STDIN (FORMAT binary, FREEZE {frozen})", self.schema);
        let mut writer = self.transaction.copy_in(&statement).map_err(fault)?;
        // Each write that finds the library's small buffer full becomes a message of its own.
        let mut buffer = COPY_HEADER.to_vec();
        for tuple in tuples {
            buffer.extend(tuple.as_ref());
            if buffer.len() > 1 << 16 {
                writer.write_all(&buffer).map_err(copy_fault)?;
                buffer.clear();
            }
        }
        buffer.extend(COPY_TRAILER);
        writer.write_all(&buffer).map_err(copy_fault)?;
        writer.finish().map_err(fault)
    }

    /// Removes the rows of these objects, which are sorted, and counts them.
    pub(crate) fn delete(&mut self, table: &Name, ids: &[ObjectId]) -> Result<u64> {
        let mut deleted = 0;
        for run in ids.chunk_by(|a, b| a.kind == b.kind).flat_map(|run| run.chunks(IDS_AT_ONCE)) {
            let letter = ObjectType::letter(run[0].kind);
            let numbers = Vec::from_iter(run.iter().map(|id| id.id));
            let statement =
                format!("DELETE FROM {}.{table} WHERE osm_type = '{letter}' AND osm_id = ANY($1)", self.schema);
            deleted += self.transaction.execute_typed(&statement, &[(&numbers, Type::INT8_ARRAY)]).map_err(fault)?;
        }
        Ok(deleted)
    }
}

fn lock(transaction: &mut Transaction<'_>, schema: &Name, patience: Duration) -> Result<()> {
    let began = Instant::now();
    let query = format!("SELECT pg_try_advisory_xact_lock({LOCK_CLASS}, hashtext($1))");
    while !transaction.query_typed_one(&query, &[(&schema.as_str(), Type::TEXT)]).map_err(fault)?.get::<_, bool>(0) {
        if began.elapsed() >= patience {
            return Err(Error::new(ErrorKind::Locked, format_args!("another sync is writing to schema {schema}"))
                .with_hint("try again when it has ended"));
        }
        thread::sleep(LOCK_POLL);
    }
    Ok(())
}
