//! Holding a style's table against the rows that it should have.
//!
//! A column can have any type, so the database reads the wanted rows from text, and gives a digest of each and of
//! each that it has. That needs no right to write.

use std::collections::BTreeMap;

use osmtide_model::{IdSet, ObjectId, Progress, Result};
use osmtide_store::View;
use osmtide_style::{Form, IdColumns, Mode, Row, RowSink, Rows, Style, Table};
use postgres::types::Type;

use super::layout::{full_name, label, name_list};
use super::writer::{RowKey, key_columns, key_of, query_by_keys};
use super::{StyleRecord, omissions, start};
use crate::TableVerdict;
use crate::fault::fault;
use crate::session::Session;
use crate::verify::Findings;

const ROWS_AT_ONCE: i32 = 20_000;
const TYPES: &str =
    "SELECT attname::text, format_type(atttypid, atttypmod) FROM pg_attribute WHERE attrelid = $1::regclass";

pub(super) struct Comparison<'a> {
    table: &'a Table,
    ids: &'a IdColumns,
    name: String,
    /// Gives the digests of the rows in its parameters, which are an array for each column.
    digests: String,
    /// The objects so far that should have rows.
    expected: IdSet,
    pub(super) verdict: TableVerdict,
}

impl<'a> Comparison<'a> {
    /// A table without ids cannot be compared.
    pub(super) fn new(session: &mut Session<'_>, table: &'a Table) -> Result<Option<Self>> {
        let Some(ids) = &table.ids else { return Ok(None) };
        let name = full_name(&table.schema, &table.name);
        let types = BTreeMap::<String, String>::from_iter(
            session.query(TYPES, &name)?.iter().map(|row| (row.get(0), row.get(1))),
        );
        let list = |item: &dyn Fn(usize, &str) -> String| {
            let columns = table.filled_columns().zip(1..);
            Vec::from_iter(columns.map(|(column, at)| item(at, types.get(&column.name).map_or("text", String::as_str))))
                .join(", ")
        };
        let digests = format!(
            "SELECT md5(ROW({})::text) FROM unnest({}) WITH ORDINALITY AS wanted ({}, place) ORDER BY place",
            list(&|at, kind| format!("c{at}::{kind}")),
            list(&|at, _| format!("${at}")),
            list(&|at, _| format!("c{at}")),
        );
        Ok(Some(Self { table, ids, name, digests, expected: IdSet::default(), verdict: TableVerdict::default() }))
    }

    /// The objects whose rows are not these, which are in text and all that those objects should have.
    pub(super) fn wrong_objects(&mut self, session: &mut Session<'_>, rows: &Rows) -> Result<IdSet> {
        let mut wrong = IdSet::default();
        if rows.is_empty() {
            return Ok(wrong);
        }
        let wanted = self.wanted_digests(session, rows)?;
        let columns = name_list(self.table.filled_columns().map(|column| &column.name));
        let keys = wanted.keys().filter_map(|&object| key_of(self.ids, object));
        let select = format!("SELECT {}, md5(ROW({columns})::text) FROM {}", key_columns(self.ids), self.name);
        let mut found = BTreeMap::<Option<ObjectId>, Vec<String>>::new();
        for row in query_by_keys(session, self.ids, keys, |condition| format!("{select} WHERE {condition}"))? {
            found.entry(self.ids.object(row.get(0), row.get(1))).or_default().push(row.get(2));
        }
        for (object, wanted) in wanted {
            self.expected.insert(object);
            let found = found.remove(&Some(object)).unwrap_or_default();
            if count_differences(wanted, found, &mut self.verdict) {
                self.verdict.name(object);
                wrong.insert(object);
            }
        }
        Ok(wrong)
    }

    fn wanted_digests(&self, session: &mut Session<'_>, rows: &Rows) -> Result<BTreeMap<ObjectId, Vec<String>>> {
        let mut columns = Vec::from_iter(self.table.filled_columns().map(|_| Vec::new()));
        for row in rows.iter() {
            for (column, field) in columns.iter_mut().zip(Row::fields_of(row.bytes)) {
                column.push(field.map(String::from_utf8_lossy));
            }
        }
        let parameters = Vec::from_iter(columns.iter().map(|column| (column as _, Type::TEXT_ARRAY)));
        let digests = session.transaction.query_typed(&self.digests, &parameters).map_err(fault)?;
        let mut wanted = BTreeMap::<_, Vec<_>>::new();
        for (object, digest) in rows.iter().filter_map(|row| row.object).zip(digests) {
            wanted.entry(object).or_default().push(digest.get(0));
        }
        Ok(wanted)
    }

    /// Begins to read the table for the rows of objects that should have none.
    pub(super) fn rest(&self, session: &mut Session<'_>) -> Result<postgres::Portal> {
        let query = format!("SELECT {} FROM {}", key_columns(self.ids), self.name);
        session.transaction.bind(&query, &[]).map_err(fault)
    }

    /// The keys of such rows in the next stretch of the table, until there is none.
    pub(super) fn extra_keys(
        &mut self,
        session: &mut Session<'_>,
        rest: &postgres::Portal,
    ) -> Result<Option<Vec<RowKey>>> {
        let rows = session.transaction.query_portal(rest, ROWS_AT_ONCE).map_err(fault)?;
        let mut keys = Vec::new();
        for row in &rows {
            let key: RowKey = (row.try_get(0).map_err(fault)?, row.try_get(1).map_err(fault)?);
            match self.ids.object(key.0.as_deref(), key.1) {
                Some(object) if self.expected.contains(object) => continue,
                Some(object) => self.verdict.name(object),
                None => self.verdict.name(key.1),
            }
            self.verdict.extra += 1;
            keys.push(key);
        }
        Ok((!rows.is_empty()).then_some(keys))
    }
}

/// Counts how the rows of one object differ, and tells whether they do.
fn count_differences(mut wanted: Vec<String>, mut found: Vec<String>, verdict: &mut TableVerdict) -> bool {
    verdict.rows += wanted.len() as u64;
    wanted.sort_unstable();
    found.sort_unstable();
    let mut unmatched = found.iter().peekable();
    let is_matched = |&digest: &&String| {
        while unmatched.next_if(|&other| other < digest).is_some() {}
        unmatched.next_if_eq(&digest).is_some()
    };
    let equal = wanted.iter().filter(is_matched).count();
    let lacking = (wanted.len() - equal) as u64;
    let surplus = (found.len() - equal) as u64;
    let different = lacking.min(surplus);
    verdict.different += different;
    verdict.missing += lacking - different;
    verdict.extra += surplus - different;
    lacking + surplus > 0
}

struct StyleChecker<'a, 's> {
    session: &'a mut Session<'s>,
    comparisons: Vec<Option<Comparison<'a>>>,
}

impl RowSink for StyleChecker<'_, '_> {
    fn add(&mut self, tables: Vec<Rows>) -> Result<()> {
        for (comparison, rows) in self.comparisons.iter_mut().zip(tables) {
            if let Some(comparison) = comparison {
                comparison.wrong_objects(self.session, &rows)?;
            }
        }
        Ok(())
    }
}

/// Compares every table that has ids with a fresh run of the style.
pub(crate) fn verify(session: &mut Session<'_>, view: &View, built: &StyleRecord, style: &Style) -> Result<Findings> {
    let mut run = start(session, style, Mode::Create)?;
    built.require(session, style, &run)?;
    let definition = run.definition();
    let comparisons = definition.tables.iter().map(|table| Comparison::new(session, table)).collect::<Result<_>>()?;
    let mut check = StyleChecker { session, comparisons };
    let left_out = run.load(view, Form::Text, &mut check, &Progress::default())?;
    let mut findings = Findings { omissions: omissions(left_out), ..Findings::default() };
    for (comparison, table) in check.comparisons.into_iter().zip(&definition.tables) {
        let Some(mut comparison) = comparison else {
            findings.skipped.push(label(&definition, table));
            continue;
        };
        let rest = comparison.rest(check.session)?;
        while comparison.extra_keys(check.session, &rest)?.is_some() {}
        findings.tables.insert(label(&definition, table), comparison.verdict);
    }
    Ok(findings)
}
