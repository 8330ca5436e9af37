//! Holding a table against the rows that it should have, both in the store's order and in bounded memory.

use std::collections::VecDeque;
use std::error::Error;

use osmtide_model::{ObjectId, ObjectType, Result};
use postgres::Portal;
use postgres::types::{FromSql, Type};

use crate::fault::fault;
use crate::mapping::{Srid, Table, quoted};
use crate::rows::{Row, Tuple};
use crate::session::Session;

const ROWS_AT_ONCE: i32 = 2000;
/// The store's order within a type, as two walks along the primary key.
const WALKS: [&str; 2] = ["osm_id <= 0 ORDER BY osm_id DESC", "osm_id > 0 ORDER BY osm_id"];

/// How a stretch of a table differs from what it should be. Each list is sorted.
#[derive(Default)]
pub(crate) struct Differences {
    pub(crate) missing: Vec<Row>,
    /// The right rows, where the table has others for the same objects.
    pub(crate) different: Vec<Row>,
    pub(crate) extra: Vec<ObjectId>,
}

/// A walk through one table. The rows that it has passed may be changed meanwhile.
pub(crate) struct Comparison<'a> {
    table: &'a Table,
    queries: VecDeque<(ObjectType, String)>,
    portal: Option<(ObjectType, Portal)>,
    fetched: VecDeque<Row>,
}

impl<'a> Comparison<'a> {
    pub(crate) fn new(session: &Session<'_>, table: &'a Table) -> Result<Self> {
        let select = format!("SELECT {} FROM {}.{}", select_list(session, table)?, session.schema, table.name);
        let within = if table.lists_members() { r#", "position""# } else { "" };
        let query = |kind: ObjectType, walk| {
            (kind, format!("{select} WHERE osm_type = '{}' AND {walk}{within}", kind.letter()))
        };
        let queries = ObjectType::ALL.into_iter().flat_map(|kind| WALKS.map(|walk| query(kind, walk))).collect();
        Ok(Self { table, queries, portal: None, fetched: VecDeque::new() })
    }

    pub(crate) fn table(&self) -> &'a Table {
        self.table
    }

    /// Compares as far as the last of `expected`, which follow those of the call before.
    pub(crate) fn advance(&mut self, session: &mut Session<'_>, expected: Vec<Row>) -> Result<Differences> {
        let mut differences = Differences::default();
        for row in expected {
            while let Some(extra) = self.next_if(session, |id| id < row.id)? {
                differences.extra.push(extra.id);
            }
            match self.rows_of(session, row.id)? {
                None => differences.missing.push(row),
                Some(found) if found != row.tuple => differences.different.push(row),
                Some(_) => {}
            }
        }
        Ok(differences)
    }

    /// Compares the rest, where nothing is expected.
    pub(crate) fn finish(&mut self, session: &mut Session<'_>) -> Result<Differences> {
        let mut differences = Differences::default();
        while let Some(extra) = self.next_if(session, |_| true)? {
            differences.extra.push(extra.id);
        }
        Ok(differences)
    }

    /// All the rows of an object. It has several in a table of members, and may have in one whose key was dropped.
    fn rows_of(&mut self, session: &mut Session<'_>, object: ObjectId) -> Result<Option<Tuple>> {
        let Some(Row { tuple: mut all, .. }) = self.next_if(session, |id| id == object)? else { return Ok(None) };
        while let Some(row) = self.next_if(session, |id| id == object)? {
            all.append(&row.tuple);
        }
        Ok(Some(all))
    }

    fn next_if(&mut self, session: &mut Session<'_>, wanted: impl Fn(ObjectId) -> bool) -> Result<Option<Row>> {
        while self.fetched.is_empty() {
            let Some((kind, portal)) = &self.portal else {
                let Some((kind, query)) = self.queries.pop_front() else { return Ok(None) };
                self.portal = Some((kind, session.transaction.bind(&query, &[]).map_err(fault)?));
                continue;
            };
            for row in session.transaction.query_portal(portal, ROWS_AT_ONCE).map_err(fault)? {
                let mut tuple = Tuple::new();
                (0..row.len()).for_each(|column| tuple.raw(row.get::<_, Option<Field>>(column).map(|field| field.0)));
                let id = ObjectId::new(*kind, row.try_get(1).map_err(fault)?);
                self.fetched.push_back(Row { id, tuple, place: 0 });
            }
            if self.fetched.len() < ROWS_AT_ONCE as usize {
                self.portal = None;
            }
        }
        Ok(self.fetched.pop_front_if(|row| wanted(row.id)))
    }
}

/// The types of extensions are read as bytes: the library would look them up with a statement that it never closes.
fn select_list(session: &Session<'_>, table: &Table) -> Result<String> {
    let mut columns = Vec::new();
    for (name, kind) in table.layout(Srid::default()) {
        columns.push(match quoted(name) {
            name if kind == "hstore" => format!("{}.hstore_send({name})", session.hstore()?),
            name if kind.starts_with("geometry") => format!("{name}::bytea"),
            name => name,
        });
    }
    Ok(columns.join(", "))
}

/// A value of any type, as the server sends it.
struct Field<'a>(&'a [u8]);

impl<'a> FromSql<'a> for Field<'a> {
    fn from_sql(_: &Type, bytes: &'a [u8]) -> Result<Self, Box<dyn Error + Sync + Send>> {
        Ok(Self(bytes))
    }

    fn accepts(_: &Type) -> bool {
        true
    }
}
