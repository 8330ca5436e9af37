//! Putting a style's rows into its tables and taking them out, with the tiles that this expires.

use std::collections::BTreeMap;
use std::fmt::Display;
use std::io::Write;

use osmtide_model::{IdSet, ObjectId, Result};
use osmtide_style::{Definition, ExpiredTiles, Form, IdColumns, Row, RowSink, Rows, Table};
use postgres::types::{ToSql, Type};

use super::expiry;
use super::layout::{full_name, name_list};
use crate::TableSummary;
use crate::fault::{copy_fault, fault};
use crate::mapping::quoted;
use crate::session::{COPY_HEADER, COPY_TRAILER, Session};

/// The bytes of one message to the server.
const MESSAGE_SIZE: usize = 1 << 16;

/// How a row names its object: by the type column, if there is one, and the id column.
pub(super) type RowKey = (Option<String>, i64);

pub(super) fn key_of(ids: &IdColumns, object: ObjectId) -> Option<RowKey> {
    let letter = ids.type_column.as_ref().map(|_| IdColumns::letter(object.kind).to_owned());
    Some((letter, ids.number(object)?))
}

/// The two columns of a [`RowKey`], for a query.
pub(super) fn key_columns(ids: &IdColumns) -> String {
    format!("{}::text, {}", ids.type_column.as_deref().map_or_else(|| "NULL".to_owned(), quoted), quoted(&ids.column))
}

/// Gives the rows that a statement returns for these keys. `statement` is made around the condition.
pub(super) fn query_by_keys(
    session: &mut Session<'_>,
    ids: &IdColumns,
    keys: impl IntoIterator<Item = RowKey>,
    statement: impl Fn(&str) -> String,
) -> Result<Vec<postgres::Row>> {
    let mut by_letter = BTreeMap::<_, Vec<i64>>::new();
    keys.into_iter().for_each(|(letter, number)| by_letter.entry(letter).or_default().push(number));
    let mut rows = Vec::new();
    for (letter, numbers) in &by_letter {
        let mut condition = format!("{} = ANY($1)", quoted(&ids.column));
        let mut parameters: Vec<(&(dyn ToSql + Sync), Type)> = vec![(numbers, Type::INT8_ARRAY)];
        if let Some(column) = &ids.type_column {
            condition += &format!(" AND {} = $2", quoted(column));
            parameters.push((letter, Type::BPCHAR));
        }
        rows.extend(session.transaction.query_typed(&statement(&condition), &parameters).map_err(fault)?);
    }
    Ok(rows)
}

/// Adds tuples whose fields have this form to the table `target`. For `frozen`, see [`Session::copy`].
pub(super) fn copy<'t>(
    session: &mut Session<'_>,
    target: impl Display,
    table: &Table,
    form: Form,
    tuples: impl Iterator<Item = &'t [u8]>,
    frozen: bool,
) -> Result<u64> {
    let columns = name_list(table.filled_columns().map(|column| &column.name));
    let (format, header, trailer) = match form {
        Form::Binary => ("binary", COPY_HEADER, COPY_TRAILER),
        Form::Text => ("text", &[][..], &[][..]),
    };
    let statement = format!("COPY {target} ({columns}) FROM STDIN (FORMAT {format}, FREEZE {frozen})");
    let send = || {
        let mut writer = session.transaction.copy_in(&statement).map_err(fault)?;
        let mut buffer = header.to_vec();
        for tuple in tuples {
            match form {
                Form::Binary => buffer.extend_from_slice(tuple),
                Form::Text => write_line(tuple, &mut buffer),
            }
            if buffer.len() > MESSAGE_SIZE {
                writer.write_all(&buffer).map_err(copy_fault)?;
                buffer.clear();
            }
        }
        buffer.extend_from_slice(trailer);
        writer.write_all(&buffer).map_err(copy_fault)?;
        writer.finish().map_err(fault)
    };
    send().map_err(|error| error.at(format_args!("the table {}", table.name)))
}

fn write_line(tuple: &[u8], out: &mut Vec<u8>) {
    for (index, field) in Row::fields_of(tuple).enumerate() {
        out.extend((index > 0).then_some(b'\t'));
        let Some(field) = field else {
            out.extend(b"\\N");
            continue;
        };
        for &byte in field {
            match byte {
                b'\\' => out.extend(b"\\\\"),
                b'\t' => out.extend(b"\\t"),
                b'\n' => out.extend(b"\\n"),
                b'\r' => out.extend(b"\\r"),
                _ => out.push(byte),
            }
        }
    }
    out.push(b'\n');
}

/// Changes tables that readers see.
pub(super) struct LiveTables<'a, 's> {
    pub(super) session: &'a mut Session<'s>,
    definition: &'a Definition,
    expired: ExpiredTiles<'a>,
    pub(super) summaries: Vec<TableSummary>,
}

impl<'a, 's> LiveTables<'a, 's> {
    pub(super) fn new(session: &'a mut Session<'s>, definition: &'a Definition) -> Self {
        let summaries = vec![TableSummary::default(); definition.tables.len()];
        Self { session, definition, expired: ExpiredTiles::new(definition), summaries }
    }

    pub(super) fn delete(&mut self, index: usize, keys: impl IntoIterator<Item = RowKey>) -> Result<()> {
        let table = &self.definition.tables[index];
        let Some(ids) = &table.ids else { return Ok(()) };
        let expiring = Vec::from_iter(table.filled_columns().enumerate().filter(|(_, column)| column.expires()));
        let mut returned = key_columns(ids);
        for (_, column) in &expiring {
            returned += &format!(", {}.ST_AsEWKB({}, 'NDR')", self.session.postgis, quoted(&column.name));
        }
        let name = full_name(&table.schema, &table.name);
        let statement = |condition: &str| format!("DELETE FROM {name} WHERE {condition} RETURNING {returned}");
        for row in query_by_keys(self.session, ids, keys, statement)? {
            self.summaries[index].deleted += 1;
            for (at, &(column, _)) in expiring.iter().enumerate() {
                if let Some(ewkb) = row.get(2 + at) {
                    self.expired.add(index, column, ids.object(row.get(0), row.get(1)), ewkb)?;
                }
            }
        }
        Ok(())
    }

    /// `wanted` is the form that the style was asked for.
    pub(super) fn write(&mut self, index: usize, rows: &Rows, wanted: Form) -> Result<()> {
        if rows.is_empty() {
            return Ok(());
        }
        let table = &self.definition.tables[index];
        let form = table.form(wanted);
        if table.columns.iter().any(|column| column.expires()) {
            rows.iter().try_for_each(|row| self.expired.add_row(index, row, form))?;
        }
        let tuples = rows.iter().map(|row| row.bytes);
        self.summaries[index].written +=
            copy(self.session, full_name(&table.schema, &table.name), table, form, tuples, false)?;
        Ok(())
    }

    /// Writes the tiles, and tells what was done to each table.
    pub(super) fn finish(self) -> Result<Vec<TableSummary>> {
        for (output, tiles) in self.expired.finish() {
            expiry::write(self.session, output, tiles)?;
        }
        Ok(self.summaries)
    }
}

impl RowSink for LiveTables<'_, '_> {
    fn remove(&mut self, objects: &[ObjectId]) -> Result<()> {
        for (index, table) in self.definition.tables.iter().enumerate() {
            let keys = table.ids.iter().flat_map(|ids| objects.iter().filter_map(|&object| key_of(ids, object)));
            self.delete(index, keys)?;
        }
        Ok(())
    }

    fn add(&mut self, tables: Vec<Rows>) -> Result<()> {
        tables.iter().enumerate().try_for_each(|(index, rows)| self.write(index, rows, Form::Binary))
    }

    fn cached(&mut self, table: usize, nodes: &[i64]) -> Result<Vec<i64>> {
        let table = &self.definition.tables[table];
        let Some(ids) = &table.ids else { return Ok(Vec::new()) };
        let name = full_name(&table.schema, &table.name);
        let query = |condition: &str| format!("SELECT {} FROM {name} WHERE {condition}", quoted(&ids.column));
        let rows = query_by_keys(self.session, ids, nodes.iter().map(|&node| (None, node)), query)?;
        Ok(rows.iter().map(|row| row.get(0)).collect())
    }

    fn reshaped(&mut self, objects: IdSet) {
        self.expired.set_reshaped(objects);
    }
}
