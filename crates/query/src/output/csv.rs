//! `[out:csv(…)]`

use osmtide_model::Result;

use super::{AnswerText, Counts, Shown};
use crate::syntax::{Column, Table};
use crate::value::center_of;

impl AnswerText<'_> {
    fn cell(&mut self, text: &str, table: &Table) -> &mut Self {
        if text.contains(['"', '\n', '\r']) || (!table.separator.is_empty() && text.contains(&table.separator)) {
            return self.put("\"").escaped(text, |character| (character == '"').then_some("\"\"")).put("\"");
        }
        self.put(text)
    }

    /// What follows the cell in this column.
    fn end_cell(&mut self, index: usize, table: &Table) -> &mut Self {
        self.put(if index + 1 == table.columns.len() { "\n" } else { &table.separator })
    }
}

pub(super) fn begin(text: &mut AnswerText<'_>, table: &Table) {
    for (index, column) in table.columns.iter().enumerate().filter(|_| table.has_header) {
        match column {
            Column::Tag(key) => text.cell(key, table),
            Column::Special(name) => text.put("@").put(name),
        };
        text.end_cell(index, table);
    }
}

pub(super) fn count(text: &mut AnswerText<'_>, table: &Table, counts: &Counts) {
    let of = |wanted: &str| counts.iter().find(|&&(name, _)| name == wanted).map_or(0, |&(_, count)| count);
    for (index, column) in table.columns.iter().enumerate() {
        match column {
            Column::Special("type") => text.put("count"),
            Column::Special("id") => text.put("0"),
            Column::Special("count") => text.number(of("total")),
            Column::Special(name) if name.starts_with("count:") => text.number(of(&name["count:".len()..])),
            Column::Tag(key) if counts.iter().any(|(name, _)| name == key) => text.number(of(key)),
            _ => text,
        };
        text.end_cell(index, table);
    }
}

pub(super) fn element(text: &mut AnswerText<'_>, table: &Table, shown: &Shown<'_>) -> Result<()> {
    let tags = shown.tags();
    let point =
        shown.location().or_else(|| shown.extent().map(center_of)).or_else(|| shown.figure()?.center().points().next());
    for (index, column) in table.columns.iter().enumerate() {
        match (column, point, shown.with_meta()) {
            (Column::Tag(key), ..) => {
                text.cell(tags.iter().find(|(own, _)| own == key).map_or("", |&(_, value)| value), table)
            }
            (Column::Special("id"), ..) if shown.id().is_some() => text.number(shown.element.id()),
            (Column::Special("type"), ..) => text.put(shown.element.type_name()),
            (Column::Special("otype"), ..) => text.number(shown.element.class as u8 + 1),
            (Column::Special("lat"), Some(point), _) => text.degrees(point.y),
            (Column::Special("lon"), Some(point), _) => text.degrees(point.x),
            (Column::Special("version"), _, Some(object)) => text.number(object.meta().version),
            (Column::Special("timestamp"), _, Some(object)) => text.time(object.meta().timestamp),
            (Column::Special("changeset"), _, Some(object)) => text.number(object.meta().changeset),
            (Column::Special("uid"), _, Some(object)) if !shown.hides_users => text.number(object.meta().uid),
            (Column::Special("user"), _, Some(object)) if !shown.hides_users => text.cell(object.user(), table),
            _ => text,
        };
        text.end_cell(index, table).pass_on()?;
    }
    Ok(())
}
