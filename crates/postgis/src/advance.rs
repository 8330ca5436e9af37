//! Rewriting the rows of the objects that changed.

use osmtide_export::Scope;
use osmtide_model::{ObjectType, Result};
use osmtide_store::{Action, Change, Step, View};

use crate::mapping::{Mapping, Table};
use crate::session::Session;
use crate::summary::RowCounts;
use crate::{rows, state};

/// Brings the tables and their state over a step, a chunk at a time.
pub(crate) fn advance(session: &mut Session<'_>, mapping: &Mapping, step: &Step<'_>) -> Result<RowCounts> {
    let mut tally = RowCounts::new(mapping);
    for chunk in step.chunks() {
        rewrite_rows(session, mapping, step.new, &chunk?, &mut tally)?;
    }
    // Also when no row changed: readers go by the sequence, and the store keeps its feed from the cursor on.
    state::write(session, step.new, mapping, false)?;
    Ok(tally)
}

/// Makes the rows of one chunk of sorted changes equal `view`.
fn rewrite_rows(
    session: &mut Session<'_>,
    mapping: &Mapping,
    view: &View,
    changes: &[Change],
    tally: &mut RowCounts,
) -> Result<()> {
    tally.changes += changes.len() as u64;
    for (table, summary) in mapping.tables.iter().zip(&mut tally.tables) {
        let is_stale =
            |change: &&Change| table.holds(change.id.kind) && may_have_had_a_row(change) && !is_spared(table, change);
        let stale = Vec::from_iter(changes.iter().filter(is_stale).map(|change| change.id));
        summary.deleted += session.delete(&table.name, &stale)?;
    }
    let changes = Vec::from_iter(changes.iter().filter(|change| may_have_a_row(change)));
    let ids = Vec::from_iter(changes.iter().map(|change| change.id));
    let omissions = rows::for_each(view, Scope::Ids(&ids), mapping, |batch| {
        for ((table, summary), mut rows) in mapping.tables.iter().zip(&mut tally.tables).zip(batch) {
            rows.retain(|row| !ids.binary_search(&row.id).is_ok_and(|at| is_spared(table, changes[at])));
            let tuples = rows.iter().map(|row| &row.tuple);
            summary.written += session.copy(&table.name, &table.column_list(), tuples, false)?;
        }
        Ok(())
    })?;
    tally.omissions.add(omissions);
    Ok(())
}

/// A row without geometry does not change with its members.
fn is_spared(table: &Table, change: &Change) -> bool {
    !table.has_geometry() && change.action == Action::Indirect
}

/// Most changes create or delete an untagged node, and each id that is sought costs the server a page of the index.
fn may_have_had_a_row(change: &Change) -> bool {
    match change.action {
        Action::Create => false,
        Action::Delete => change.tags_changed || change.id.kind != ObjectType::Node,
        Action::Modify | Action::Indirect => true,
    }
}

/// The same for the store's pages.
fn may_have_a_row(change: &Change) -> bool {
    match change.action {
        Action::Create => change.tags_changed || change.id.kind != ObjectType::Node,
        Action::Delete => false,
        Action::Modify | Action::Indirect => true,
    }
}
