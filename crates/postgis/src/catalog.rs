//! What a schema holds, and what its users have built on its tables.

use std::collections::BTreeMap;

use osmtide_model::{Error, ErrorKind, Result};
use postgres::Row;

use crate::fault::REBUILD;
use crate::mapping::{Index, Table};
use crate::session::Session;
use crate::{Mapping, Name, Srid};

const COLUMNS: &str = "SELECT relname::text, attname::text, format_type(atttypid, atttypmod)
    FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace
    LEFT JOIN pg_attribute ON attrelid = c.oid AND attnum > 0 AND NOT attisdropped
    WHERE nspname = $1";

/// All that would be lost with a table, or stop its removal, but for indexes and grants.
const DEPENDENTS: &str = "SELECT DISTINCT coalesce(pg_describe_object('pg_class'::regclass, ev_class, 0),
        pg_describe_object(classid, objid, 0))
    FROM pg_depend LEFT JOIN pg_rewrite r ON classid = 'pg_rewrite'::regclass AND r.oid = objid
    WHERE refclassid = 'pg_class'::regclass AND refobjid = $1::regclass
    AND (classid::regclass::text IN ('pg_rewrite', 'pg_policy', 'pg_proc', 'pg_publication_rel')
        OR classid = 'pg_trigger'::regclass AND objid IN (SELECT oid FROM pg_trigger WHERE NOT tgisinternal)
        OR classid = 'pg_constraint'::regclass AND objid IN (SELECT oid FROM pg_constraint WHERE contype = 'f'))
    ORDER BY 1";

const GRANTS: &str = "SELECT format('GRANT %s ON %s TO %s%s', privilege_type, $1,
        CASE grantee WHEN 0 THEN 'PUBLIC' ELSE grantee::regrole::text END,
        CASE WHEN is_grantable THEN ' WITH GRANT OPTION' END)
    FROM pg_class, aclexplode(relacl) WHERE oid = $1::regclass";

const ADDED_INDEXES: &str = "SELECT definition FROM pg_index, pg_get_indexdef(indexrelid) AS definition
    WHERE indrelid = $1::regclass AND NOT indisprimary AND definition NOT LIKE '% USING gist (geom)'
    AND definition NOT LIKE '% USING btree (member_id, member_type)'";

/// The name, the method and the columns of each index that is on plain columns and all rows.
const PLAIN_INDEXES: &str = "SELECT indexrelid::regclass::text, amname::text,
        ARRAY(SELECT attname::text FROM unnest(indkey) WITH ORDINALITY AS k (number, place)
            JOIN pg_attribute ON attrelid = indrelid AND attnum = number ORDER BY place)
    FROM pg_index JOIN pg_class c ON c.oid = indexrelid JOIN pg_am a ON a.oid = relam
    WHERE indrelid = $1::regclass AND NOT indisunique AND indpred IS NULL AND indexprs IS NULL
    ORDER BY indexrelid DESC";

/// Every table, view and index of the schema, with the type of each column.
pub(crate) struct Catalog(BTreeMap<String, BTreeMap<String, String>>);

impl Catalog {
    pub(crate) fn read(session: &mut Session<'_>) -> Result<Self> {
        Self::of(session, session.schema)
    }

    pub(crate) fn of(session: &mut Session<'_>, schema: &Name) -> Result<Self> {
        let mut tables = BTreeMap::<String, BTreeMap<_, _>>::new();
        for row in session.query(COLUMNS, schema.as_str())? {
            // A type comes with its schema if that is not on the search path.
            let kind = row.get::<_, Option<&str>>(2).and_then(|kind| kind.rsplit('.').next()).map(str::to_owned);
            tables.entry(row.get(0)).or_default().extend(row.get::<_, Option<String>>(1).zip(kind));
        }
        Ok(Self(tables))
    }

    pub(crate) fn has(&self, table: &str) -> bool {
        self.0.contains_key(table)
    }

    pub(crate) fn column_type(&self, table: &str, column: &str) -> Option<&str> {
        self.0.get(table)?.get(column).map(String::as_str)
    }

    /// Whether the table is there with all its columns. It may have more.
    pub(crate) fn fits(&self, table: &Table, srid: Srid) -> bool {
        table.layout(srid).iter().all(|(column, kind)| self.column_type(table.name.as_str(), column) == Some(kind))
    }

    pub(crate) fn require(&self, mapping: &Mapping) -> Result<()> {
        let Some(table) = mapping.tables.iter().find(|table| !self.fits(table, mapping.srid)) else { return Ok(()) };
        let fault = if self.has(table.name.as_str()) { "has lost a column, or its type" } else { "is missing" };
        Err(Error::new(ErrorKind::Damage, format_args!("the table {} {fault}", table.name)).with_hint(REBUILD))
    }
}

fn lines(session: &mut Session<'_>, query: &str, schema: &Name, table: &Name) -> Result<Vec<String>> {
    let rows = session.query(query, &format!("{schema}.{table}"))?;
    Ok(rows.iter().map(|row| row.get(0)).collect())
}

/// Refuses to go on if dropping the table would take a user's work with it.
pub(crate) fn refuse_dependents(session: &mut Session<'_>, schema: &Name, table: &Name) -> Result<()> {
    let dependents = lines(session, DEPENDENTS, schema, table)?.join(", ");
    if dependents.is_empty() {
        return Ok(());
    }
    Err(Error::new(
        ErrorKind::Database,
        format_args!("the table {table} has to be dropped, but is used by {dependents}"),
    )
    .with_hint("drop those and make them again after the rebuild, or build into another --schema"))
}

/// The statements that give a table of this name the grants that it has now.
pub(crate) fn grants(session: &mut Session<'_>, schema: &Name, table: &Name) -> Result<Vec<String>> {
    lines(session, GRANTS, schema, table)
}

/// The statements that made the indexes which users added.
pub(crate) fn added_indexes(session: &mut Session<'_>, schema: &Name, table: &Name) -> Result<Vec<String>> {
    lines(session, ADDED_INDEXES, schema, table)
}

/// The name, for SQL, of the table's newest index that is what a mapping describes.
pub(crate) fn index_like(session: &mut Session<'_>, table: &Name, index: &Index) -> Result<Option<String>> {
    let columns = Vec::from_iter(index.columns.iter().map(Name::as_str));
    let rows = session.query(PLAIN_INDEXES, &format!("{}.{table}", session.schema))?;
    let is_like = |row: &&Row| row.get::<_, &str>(1) == index.method.sql() && row.get::<_, Vec<&str>>(2) == columns;
    Ok(rows.iter().find(is_like).map(|row| row.get(0)))
}
