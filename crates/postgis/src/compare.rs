//! Holding a table against the rows that it should have, both in the store's order and in bounded memory.

use std::collections::VecDeque;
use std::error::Error;

use osmtide_model::{ObjectId, ObjectType, Result};
use postgres::Portal;
use postgres::types::{FromSql, Type};

use crate::fault::fault;
use crate::mapping::Table;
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
    pub(crate) fn new(session: &Session<'_>, table: &'a Table) -> Self {
        let select = format!("SELECT {} FROM {}.{}", table.select_list(), session.schema, table.name);
        let query =
            |kind: ObjectType, walk| (kind, format!("{select} WHERE osm_type = '{}' AND {walk}", kind.letter()));
        let queries = ObjectType::ALL.into_iter().flat_map(|kind| WALKS.map(|walk| query(kind, walk))).collect();
        Self { table, queries, portal: None, fetched: VecDeque::new() }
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
            match self.next_if(session, |id| id == row.id)? {
                None => differences.missing.push(row),
                // A table whose key was dropped can hold an object twice.
                Some(found) if self.skip(session, row.id)? || found.tuple != row.tuple => {
                    differences.different.push(row)
                }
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

    /// Passes over further rows of an object, and tells whether there were any.
    fn skip(&mut self, session: &mut Session<'_>, object: ObjectId) -> Result<bool> {
        let mut any = false;
        while self.next_if(session, |id| id == object)?.is_some() {
            any = true;
        }
        Ok(any)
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
                self.fetched.push_back(Row { id: ObjectId::new(*kind, row.try_get(1).map_err(fault)?), tuple });
            }
            if self.fetched.len() < ROWS_AT_ONCE as usize {
                self.portal = None;
            }
        }
        Ok(self.fetched.pop_front_if(|row| wanted(row.id)))
    }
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
