//! The one row of the state table: the position for readers, and for osmtide the cursor and what made the tables.

use osmtide_model::{Error, ErrorKind, Result, Timestamp};
use osmtide_store::{Cursor, View};
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::catalog::Catalog;
use crate::fault::{REBUILD, fault};
use crate::mapping::{Value, quoted};
use crate::rows::Tuple;
use crate::session::Session;

/// It covers the tables, and the rules by which an object becomes a row.
const FORMAT: i32 = 1;

/// What a state says of the mapping or style that made the tables.
pub(crate) trait Record: Serialize + DeserializeOwned {
    /// The table of such a state.
    const TABLE: &str;
    /// The column of this in it.
    const COLUMN: &str;
}

fn columns<R: Record>() -> [(&'static str, &'static str); 7] {
    [
        ("sequence", "bigint"),
        ("timestamp", "timestamp with time zone"),
        ("server", "text"),
        ("revision", "bigint"),
        ("cursor", "text"),
        ("format", "integer"),
        (R::COLUMN, "jsonb"),
    ]
}

pub(crate) enum FoundState<R> {
    /// No sync has committed in this schema.
    Nothing,
    /// The table is osmtide's, but somebody has changed its row.
    Damaged(Error),
    State(SchemaState<R>),
}

pub(crate) struct SchemaState<R> {
    pub(crate) cursor: Cursor,
    pub(crate) record: R,
    sequence: Option<i64>,
    seconds: Option<i64>,
}

impl<R> SchemaState<R> {
    /// Whether readers are told the view's position.
    pub(crate) fn shows(&self, view: &View) -> bool {
        self.sequence == view.info().sequence.map(|sequence| sequence.0.into())
            && self.seconds == view.info().timestamp.map(Timestamp::seconds)
    }
}

pub(crate) fn read<R: Record>(session: &mut Session<'_>, catalog: &Catalog) -> Result<FoundState<R>> {
    let table = format!("{}.{}", session.schema, R::TABLE);
    if !catalog.has(R::TABLE) {
        return Ok(FoundState::Nothing);
    }
    if catalog.column_type(R::TABLE, "format") == Some("integer") {
        let row =
            session.transaction.query_typed_one(&format!("SELECT max(format) FROM {table}"), &[]).map_err(fault)?;
        if let Some(format) = row.get::<_, Option<i32>>(0) {
            osmtide_formats::check_format(&table, format, FORMAT)?;
        }
    }
    if !columns::<R>().iter().all(|&(name, kind)| catalog.column_type(R::TABLE, name) == Some(kind)) {
        return Err(foreign::<R>(&table));
    }
    let query =
        format!("SELECT cursor, {}::text, sequence, extract(epoch FROM timestamp)::bigint FROM {table}", R::COLUMN);
    let rows = session.transaction.query_typed(&query, &[]).map_err(fault)?;
    let parse = || {
        let [row] = &rows[..] else { return None };
        let cursor = row.get::<_, Option<&str>>(0)?;
        let record = row.get::<_, Option<&str>>(1)?;
        let cursor = cursor.parse().ok()?;
        let record = serde_json::from_str(record).ok()?;
        Some(SchemaState { cursor, record, sequence: row.get(2), seconds: row.get(3) })
    };
    let damage = Error::new(ErrorKind::Damage, format_args!("{table} does not hold the one row that osmtide wrote"));
    Ok(parse().map_or_else(|| FoundState::Damaged(damage.with_hint(REBUILD)), FoundState::State))
}

/// The refusal to touch a table that is somebody else's.
pub(crate) fn foreign<R: Record>(table: &str) -> Error {
    Error::new(
        ErrorKind::Database,
        format_args!("{table} exists, and osmtide did not make it or has lost its `{}`", R::TABLE),
    )
    .with_hint("drop or rename it, or give another --schema")
}

pub(crate) fn create<R: Record>(session: &mut Session<'_>) -> Result<()> {
    let columns = columns::<R>().map(|(name, kind)| format!("{} {kind}", quoted(name))).join(", ");
    let table = format!("{}.{}", session.schema, R::TABLE);
    // Logical replication cannot pass on a delete from a table that has neither this nor a key.
    session.run(format_args!("CREATE TABLE {table} ({columns}); ALTER TABLE {table} REPLICA IDENTITY FULL"))
}

/// Replaces the row. For `frozen`, see [`Session::copy`].
pub(crate) fn write<R: Record>(session: &mut Session<'_>, view: &View, record: &R, frozen: bool) -> Result<()> {
    let mut row = Tuple::new();
    let info = view.info();
    row.value(info.sequence.map(|sequence| Value::Integer(sequence.0.into())));
    row.timestamp(info.timestamp);
    row.value(info.server.as_ref().map(|server| Value::Text(server.as_str())));
    row.value(Some(Value::Integer(info.revision.0.cast_signed())));
    row.value(Some(Value::Text(&view.cursor().to_string())));
    row.raw(Some(&FORMAT.to_be_bytes()));
    let record = serde_json::to_vec(record).map_err(Error::input)?;
    row.jsonb(|out| out.extend(record));
    session.run(format!("DELETE FROM {}.{}", session.schema, R::TABLE))?;
    session
        .copy(R::TABLE, &columns::<R>().map(|(name, _)| quoted(name)).join(", "), [&row].into_iter(), frozen)
        .map(drop)
}
