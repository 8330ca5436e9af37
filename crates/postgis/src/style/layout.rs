//! A style's table as SQL.

use std::collections::BTreeMap;
use std::fmt;

use osmtide_model::{Error, ErrorKind, Result};
use osmtide_style::{Definition, IdIndex, Index, IndexKey, Table};
use serde::{Deserialize, Serialize};

use crate::Name;
use crate::catalog::Catalog;
use crate::fault::REBUILD;
use crate::mapping::quoted;
use crate::session::Session;

/// What each schema holds.
pub(super) type Catalogs = BTreeMap<Name, Catalog>;

/// All that it takes to make a table. It is displayed as its full name.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Layout {
    pub(super) schema: Name,
    pub(super) name: Name,
    /// Each column's name, and the rest of its definition.
    columns: Vec<(String, String)>,
    tablespace: Option<String>,
    indexes: Vec<IndexLayout>,
    /// The columns' types in the database's own words, once it has made them.
    types: Vec<String>,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
struct IndexLayout {
    name: Option<Name>,
    kind: IndexKind,
    /// What follows the table's name, or the words `PRIMARY KEY`.
    rest: String,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum IndexKind {
    Plain,
    Unique,
    PrimaryKey,
}

/// What summaries call a table: its name, with its schema if another has the same.
pub(super) fn label(definition: &Definition, table: &Table) -> String {
    let is_ambiguous = definition.tables.iter().filter(|other| other.name == table.name).count() > 1;
    if is_ambiguous { format!("{}.{}", table.schema, table.name) } else { table.name.clone() }
}

pub(super) fn full_name(schema: &str, name: &str) -> String {
    format!("{}.{}", quoted(schema), quoted(name))
}

pub(super) fn name_list<'a>(names: impl IntoIterator<Item = &'a String>) -> String {
    Vec::from_iter(names.into_iter().map(|name| quoted(name))).join(", ")
}

pub(super) fn catalogs<'a>(
    session: &mut Session<'_>,
    tables: impl IntoIterator<Item = &'a Layout>,
) -> Result<Catalogs> {
    let mut catalogs = Catalogs::new();
    for table in tables {
        if !catalogs.contains_key(&table.schema) {
            catalogs.insert(table.schema.clone(), Catalog::of(session, &table.schema)?);
        }
    }
    Ok(catalogs)
}

/// `words` and then `value`, if there is one.
fn clause(words: &str, value: Option<String>) -> String {
    value.map_or_else(String::new, |value| format!(" {words} {value}"))
}

impl Layout {
    pub(super) fn of_all(definition: &Definition, session: &Session<'_>) -> Result<Vec<Self>> {
        definition.tables.iter().map(|table| Self::of(table, &session.postgis)).collect()
    }

    fn of(table: &Table, postgis: &str) -> Result<Self> {
        let columns = table.columns.iter().map(|column| {
            let constraint = if column.not_null { " NOT NULL" } else { "" };
            (column.name.clone(), column.database_type(postgis) + constraint)
        });
        let mut indexes: Vec<_> = table.indexes.iter().map(IndexLayout::of).collect::<Result<_>>()?;
        indexes.extend(table.ids.iter().map(|ids| {
            let key = name_list(ids.type_column.iter().chain([&ids.column]));
            let tablespace = clause("TABLESPACE", table.index_tablespace.as_deref().map(quoted));
            let (kind, rest) = match ids.index {
                IdIndex::Plain => (IndexKind::Plain, format!("({key}){tablespace}")),
                IdIndex::Unique => (IndexKind::Unique, format!("({key}){tablespace}")),
                IdIndex::PrimaryKey if tablespace.is_empty() => (IndexKind::PrimaryKey, format!("({key})")),
                IdIndex::PrimaryKey => (IndexKind::PrimaryKey, format!("({key}) USING INDEX{tablespace}")),
            };
            IndexLayout { name: None, kind, rest }
        }));
        Ok(Self {
            schema: table.schema.parse()?,
            name: table.name.parse()?,
            columns: columns.collect(),
            tablespace: table.data_tablespace.clone(),
            indexes,
            types: Vec::new(),
        })
    }

    pub(super) fn has_name_of(&self, other: &Self) -> bool {
        self.schema == other.schema && self.name == other.name
    }

    /// Whether the two make the same table. The order of columns and indexes may be that of Lua's `pairs`.
    pub(super) fn is_like(&self, other: &Self) -> bool {
        fn same_items<T: PartialEq>(a: &[T], b: &[T]) -> bool {
            a.iter().all(|item| b.contains(item)) && b.iter().all(|item| a.contains(item))
        }
        self.has_name_of(other)
            && self.tablespace == other.tablespace
            && same_items(&self.columns, &other.columns)
            && same_items(&self.indexes, &other.indexes)
    }

    pub(super) fn exists(&self, catalogs: &Catalogs) -> bool {
        catalogs[&self.schema].has(self.name.as_str())
    }

    fn found_types(&self, catalogs: &Catalogs) -> Option<Vec<String>> {
        let found = |(column, _): &(String, _)| catalogs[&self.schema].column_type(self.name.as_str(), column);
        self.columns.iter().map(|column| found(column).map(str::to_owned)).collect()
    }

    /// Whether the table is there with all its columns. It may have more.
    pub(super) fn fits(&self, catalogs: &Catalogs) -> bool {
        self.found_types(catalogs).is_some_and(|found| self.types.is_empty() || found == self.types)
    }

    pub(super) fn require(&self, catalogs: &Catalogs) -> Result<()> {
        if self.fits(catalogs) {
            return Ok(());
        }
        let fault = if self.exists(catalogs) { "has lost a column, or its type" } else { "is missing" };
        Err(Error::new(ErrorKind::Damage, format_args!("the table {self} {fault}")).with_hint(REBUILD))
    }

    pub(super) fn note_types(&mut self, catalogs: &Catalogs) {
        self.types = self.found_types(catalogs).unwrap_or_default();
    }

    /// The same table and indexes under other names, to be made beside the present ones.
    pub(super) fn draft(&self, number: usize) -> Self {
        let mut draft = Self { name: self.name.with_prefix(&format!("osmtide_{number}_")), ..self.clone() };
        for (at, index) in draft.indexes.iter_mut().enumerate() {
            index.name = index.name.as_ref().map(|name| name.with_prefix(&format!("osmtide_{number}_{at}_")));
        }
        draft
    }

    /// The statements that give a draft these names.
    pub(super) fn renaming(&self, draft: &Self) -> Vec<String> {
        let names =
            draft.indexes.iter().zip(&self.indexes).filter_map(|(from, to)| from.name.as_ref().zip(to.name.as_ref()));
        let indexes = names.map(|(from, to)| format!("ALTER INDEX {}.{from} RENAME TO {to}", self.schema));
        indexes.chain([format!("ALTER TABLE {draft} RENAME TO {}", self.name)]).collect()
    }

    pub(super) fn creation(&self) -> String {
        let columns = Vec::from_iter(self.columns.iter().map(|(name, rest)| format!("{} {rest}", quoted(name))));
        let tablespace = clause("TABLESPACE", self.tablespace.as_deref().map(quoted));
        format!("CREATE TABLE {self} ({}){tablespace}", columns.join(", "))
    }

    pub(super) fn indexing(&self) -> impl Iterator<Item = String> {
        self.indexes.iter().map(move |IndexLayout { name, kind, rest }| {
            let name = name.as_ref().map(Name::to_string).unwrap_or_default();
            match kind {
                IndexKind::Plain => format!("CREATE INDEX {name} ON {self} {rest}"),
                IndexKind::Unique => format!("CREATE UNIQUE INDEX {name} ON {self} {rest}"),
                IndexKind::PrimaryKey => format!("ALTER TABLE {self} ADD PRIMARY KEY {rest}"),
            }
        })
    }
}

impl fmt::Display for Layout {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{}", self.schema, self.name)
    }
}

impl IndexLayout {
    fn of(index: &Index) -> Result<Self> {
        let key = match &index.key {
            IndexKey::Columns(columns) => name_list(columns),
            IndexKey::Expression(expression) => expression.clone(),
        };
        let rest = [
            format!("USING {} ({key})", quoted(&index.method.to_lowercase())),
            clause("INCLUDE", (!index.include.is_empty()).then(|| format!("({})", name_list(&index.include)))),
            clause("TABLESPACE", index.tablespace.as_deref().map(quoted)),
            clause("WHERE", index.condition.clone()),
        ];
        let kind = if index.is_unique { IndexKind::Unique } else { IndexKind::Plain };
        Ok(Self { name: index.name.as_deref().map(str::parse).transpose()?, kind, rest: rest.concat() })
    }
}
