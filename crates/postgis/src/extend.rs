//! Columns and indexes that a mapping adds to tables which stay, so that the views on those stay too.

use osmtide_model::Result;

use crate::catalog::{self, Catalog};
use crate::fault::OrGrant;
use crate::mapping::{Index, Table, quoted};
use crate::rebuild::lock;
use crate::session::Session;
use crate::{Mapping, Name};

/// Adds the new columns, empty, and tells whether there were any.
///
/// This shuts readers out until the commit, so it is a transaction of its own. The former mapping still fits after it.
pub(crate) fn add_columns(
    session: &mut Session<'_>,
    catalog: &Catalog,
    former: &Mapping,
    mapping: &Mapping,
) -> Result<bool> {
    let mut has_added = false;
    for table in &mapping.tables {
        let stays = |old: &Table| table.extends(old, mapping.srid) && catalog.fits(old, mapping.srid);
        if !former.tables.iter().any(stays) {
            continue;
        }
        let name = format!("{}.{}", session.schema, table.name);
        let ownership = format!("ALTER TABLE {name} OWNER TO {}", session.user);
        for (column, kind) in table.layout(mapping.srid) {
            if catalog.column_type(table.name.as_str(), column).is_none() {
                let definition = format!("{} {}", quoted(column), session.qualified_type(&kind)?);
                lock(session, &name).or_grant(&ownership)?;
                session.run(format_args!("ALTER TABLE {name} ADD COLUMN {definition}")).or_grant(&ownership)?;
                has_added = true;
            }
        }
    }
    Ok(has_added)
}

/// Makes those of the table's `indexes` that the table called `name` lacks.
pub(crate) fn add_indexes(session: &mut Session<'_>, table: &Table, name: &Name) -> Result<()> {
    for index in &table.indexes {
        if catalog::index_like(session, name, index)?.is_none() {
            let columns = Vec::from_iter(index.columns.iter().map(Name::to_string)).join(", ");
            let schema = session.schema;
            let method = index.method.sql();
            session.run(format_args!("CREATE INDEX ON {schema}.{name} USING {method} ({columns})"))?;
        }
    }
    Ok(())
}

/// Drops the indexes that the former mapping made, and that the table has no more, or not in this form.
pub(crate) fn drop_indexes(session: &mut Session<'_>, old: &Table, kept: &[Index]) -> Result<()> {
    for index in old.indexes.iter().filter(|index| !kept.contains(index)) {
        if let Some(name) = catalog::index_like(session, &old.name, index)? {
            lock(session, &format!("{}.{}", session.schema, old.name))?;
            session.run(format_args!("DROP INDEX {name}"))?;
        }
    }
    Ok(())
}
