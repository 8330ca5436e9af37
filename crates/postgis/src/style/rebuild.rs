//! Making a style's tables equal a view, whatever they hold.
//!
//! As with a mapping, a table that keeps its definition is mended in place. Any other is loaded out of sight.

use std::collections::BTreeSet;

use osmtide_formats::Ordered;
use osmtide_model::{Progress, Result};
use osmtide_store::View;
use osmtide_style::{ColumnKind, Definition, Form, RowSink, Rows, StyleRun};

use super::compare::Comparison;
use super::layout::{self, Layout};
use super::writer::{self, LiveTables, key_of};
use super::{StyleRecord, omissions};
use crate::catalog::{self, Catalog};
use crate::fault::OrGrant;
use crate::mapping::quoted;
use crate::rebuild::SORTING_BUFFERS;
use crate::session::Session;
use crate::state::{self, FoundState, Record};
use crate::summary::{RowCounts, TableSummary};

enum Work<'a> {
    Mend(Box<Comparison<'a>>),
    /// It stays as it is, since it has no ids.
    Skip,
    /// Into this new table.
    Load(Layout),
}

struct Rebuild<'a, 'w, 's> {
    writer: LiveTables<'w, 's>,
    definition: &'a Definition,
    works: Vec<Work<'a>>,
    form: Form,
    ordered: Ordered,
}

pub(super) fn rebuild(
    session: &mut Session<'_>,
    catalog: &Catalog,
    view: &View,
    found: &FoundState<StyleRecord>,
    mut run: StyleRun,
    progress: &Progress,
) -> Result<RowCounts> {
    let definition = run.definition();
    let mut layouts = Layout::of_all(&definition, session)?;
    let former = match found {
        FoundState::Nothing => &[][..],
        FoundState::Damaged(_) => &layouts,
        FoundState::State(state) => &state.record.tables,
    };
    let (kept, dropped) = sort_out(session, former, &layouts)?;
    crate::rebuild::prepare::<StyleRecord>(session, catalog)?;
    prepare(session, &definition)?;
    let mut works = Vec::new();
    for (index, (table, layout)) in definition.tables.iter().zip(&layouts).enumerate() {
        works.push(if kept.iter().any(|old| old.has_name_of(layout)) {
            Comparison::new(session, table)?.map_or(Work::Skip, |comparison| Work::Mend(Box::new(comparison)))
        } else {
            let draft = if dropped.is_empty() { layout.clone() } else { layout.draft(index) };
            let grant = format!("GRANT USAGE, CREATE ON SCHEMA {} TO {}", layout.schema, session.user);
            session
                .run(draft.creation())
                .or_grant(grant)
                .map_err(|error| error.at(format_args!("the table {layout}")))?;
            Work::Load(draft)
        });
    }

    let form = if kept.is_empty() { Form::Binary } else { Form::Text };
    let ordered = Ordered::new(SORTING_BUFFERS * view.buffer_size())?;
    let mut rebuild =
        Rebuild { writer: LiveTables::new(session, &definition), definition: &definition, works, form, ordered };
    let left_out = run.load(view, form, &mut rebuild, progress)?;
    let sources = run.sources()?;
    drop(run);
    let (tables, works) = rebuild.finish(progress)?;

    if !dropped.is_empty() {
        swap(session, &dropped, &layouts, &works)?;
    }
    let catalogs = layout::catalogs(session, &layouts)?;
    layouts.iter_mut().for_each(|layout| layout.note_types(&catalogs));
    state::write(
        session,
        view,
        &StyleRecord { digest: sources.digest(), later: sources.later, tables: layouts },
        false,
    )?;
    Ok(RowCounts { changes: 0, tables, omissions: omissions(left_out) })
}

/// The tables that stay, and those that go or are replaced. What stands in the way is refused before the long work.
fn sort_out(session: &mut Session<'_>, former: &[Layout], layouts: &[Layout]) -> Result<(Vec<Layout>, Vec<Layout>)> {
    let catalogs = layout::catalogs(session, former.iter().chain(layouts))?;
    let is_ours = |layout: &Layout| former.iter().any(|old| old.has_name_of(layout));
    if let Some(foreign) = layouts.iter().find(|layout| layout.exists(&catalogs) && !is_ours(layout)) {
        return Err(
            state::foreign::<StyleRecord>(&foreign.to_string()).with_hint("drop or rename it, or use a new database")
        );
    }
    let present = former.iter().filter(|old| old.exists(&catalogs)).cloned();
    let (kept, dropped): (Vec<_>, Vec<_>) =
        present.partition(|old| old.fits(&catalogs) && layouts.iter().any(|new| new.is_like(old)));
    dropped.iter().try_for_each(|old| catalog::refuse_dependents(session, &old.schema, &old.name))?;
    Ok((kept, dropped))
}

/// Makes the schemas that the style names, and asks for the extension that it needs.
fn prepare(session: &mut Session<'_>, definition: &Definition) -> Result<()> {
    let outputs = definition.expire_outputs.iter().filter(|output| output.table.is_some()).map(|output| &output.schema);
    for schema in BTreeSet::from_iter(definition.tables.iter().map(|table| &table.schema).chain(outputs)) {
        if session.query("SELECT FROM pg_namespace WHERE nspname = $1", schema)?.is_empty() {
            let grant = format!("GRANT CREATE ON DATABASE {} TO {}", session.database, session.user);
            session.run(format_args!("CREATE SCHEMA {}", quoted(schema))).or_grant(grant)?;
        }
    }
    let mut columns = definition.tables.iter().flat_map(|table| &table.columns);
    if columns.any(|column| column.kind == ColumnKind::Hstore && column.sql_type.is_none()) {
        session.hstore()?;
    }
    Ok(())
}

impl RowSink for Rebuild<'_, '_, '_> {
    fn add(&mut self, tables: Vec<Rows>) -> Result<()> {
        for (index, mut rows) in tables.into_iter().enumerate().filter(|(_, rows)| !rows.is_empty()) {
            let table = &self.definition.tables[index];
            match &mut self.works[index] {
                Work::Skip => {}
                Work::Mend(comparison) => {
                    let wrong = comparison.wrong_objects(self.writer.session, &rows)?;
                    let keys = table.ids.iter().flat_map(|ids| wrong.iter().filter_map(|object| key_of(ids, object)));
                    self.writer.delete(index, keys)?;
                    rows.retain(|object| wrong.contains(object));
                    self.writer.write(index, &rows, self.form)?;
                }
                Work::Load(_) if table.is_clustered => {
                    rows.iter().try_for_each(|row| self.ordered.push(index, row.place, row.bytes))?;
                }
                Work::Load(draft) => {
                    let tuples = rows.iter().map(|row| row.bytes);
                    let count = writer::copy(self.writer.session, &*draft, table, table.form(self.form), tuples, true)?;
                    self.writer.summaries[index].written += count;
                }
            }
        }
        Ok(())
    }
}

impl<'a> Rebuild<'a, '_, '_> {
    /// Writes the rows that waited to be sorted, indexes the new tables, and rids the others of extra rows.
    fn finish(self, progress: &Progress) -> Result<(Vec<TableSummary>, Vec<Work<'a>>)> {
        let Self { mut writer, definition, mut works, form, ordered } = self;
        let total = ordered.count;
        let mut done = 0;
        ordered.finish(|index, tuples| {
            let table = &definition.tables[index];
            let Work::Load(draft) = &works[index] else { return Ok(()) };
            let count = writer::copy(writer.session, draft, table, table.form(form), tuples.iter(), true)?;
            writer.summaries[index].written += count;
            done += count;
            progress.report("writing rows", done, total);
            Ok(())
        })?;
        for (index, (work, table)) in works.iter_mut().zip(&definition.tables).enumerate() {
            progress.report("indexing tables", index as u64, definition.tables.len() as u64);
            match work {
                Work::Skip => tracing::warn!("the table {} has no ids, so it is not mended", table.name),
                Work::Mend(comparison) => {
                    let rest = comparison.rest(writer.session)?;
                    while let Some(keys) = comparison.extra_keys(writer.session, &rest)? {
                        writer.delete(index, keys)?;
                    }
                }
                Work::Load(draft) => {
                    tracing::info!("indexing {}", table.name);
                    let mut statements = draft.indexing().chain([format!("ANALYZE {draft}")]);
                    let outcome = statements.try_for_each(|statement| writer.session.run(statement));
                    outcome.map_err(|error| error.at(format_args!("an index of the table {}", table.name)))?;
                }
            }
        }
        Ok((writer.finish()?, works))
    }
}

/// Drops the old tables, and gives the drafts their names and grants.
fn swap(session: &mut Session<'_>, dropped: &[Layout], layouts: &[Layout], works: &[Work<'_>]) -> Result<()> {
    let state = format!("{}.{}", session.schema, StyleRecord::TABLE);
    let tables = Vec::from_iter(dropped.iter().map(Layout::to_string).chain([state.clone()]));
    let ownership =
        Vec::from_iter(tables.iter().map(|table| format!("ALTER TABLE {table} OWNER TO {}", session.user))).join("; ");
    crate::rebuild::lock(session, &tables.join(", ")).or_grant(&ownership)?;
    // A new table ignores the snapshot of a reader who began earlier. So must the state, or the two would disagree.
    let mut statements = vec![format!("TRUNCATE {state}")];
    let mut grants = Vec::new();
    for old in dropped {
        statements.push(format!("DROP TABLE {old}"));
        if layouts.iter().any(|new| new.has_name_of(old)) {
            tracing::warn!("{old} has another definition now, and is replaced. Add your own indexes again");
            grants.extend(catalog::grants(session, &old.schema, &old.name)?);
        } else {
            tracing::warn!("dropping {old}, which the style no longer has");
        }
    }
    for (layout, work) in layouts.iter().zip(works) {
        if let Work::Load(draft) = work {
            statements.extend(layout.renaming(draft));
        }
    }
    statements.extend(grants);
    session.run(statements.join("; ")).or_grant(ownership)
}
