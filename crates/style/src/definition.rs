//! The tables that a style defines.

use osmtide_model::{ObjectId, ObjectType};

use crate::expiry::{ExpireOutput, Expiry};
use crate::geometry::{Kind, Srid};
use crate::rows::Form;

/// What a table for any type without a type column takes from the negated id of a relation.
const RELATION_OFFSET: i64 = 100_000_000_000_000_000;

/// All that a style has defined by the end of its file.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Definition {
    /// The tables, in the order of their definitions.
    pub tables: Vec<Table>,
    /// Where expired tiles go.
    pub expire_outputs: Vec<ExpireOutput>,
}

/// One table.
#[derive(Clone, Debug, PartialEq)]
pub struct Table {
    /// Its schema.
    pub schema: String,
    /// Its name in that.
    pub name: String,
    /// How a row names its object. A table without is only appended to.
    pub ids: Option<IdColumns>,
    /// Every column, beginning with those of the ids.
    pub columns: Vec<Column>,
    /// The indexes, but for that of the ids.
    pub indexes: Vec<Index>,
    /// The tablespace of the rows.
    pub data_tablespace: Option<String>,
    /// The tablespace of the ids' index.
    pub index_tablespace: Option<String>,
    /// Whether a first load puts the rows in the order of their places.
    pub is_clustered: bool,
}

/// How the rows of a table name their objects.
#[derive(Clone, Debug, PartialEq)]
pub struct IdColumns {
    /// Which objects they are.
    pub kind: IdKind,
    /// The column with the number.
    pub column: String,
    /// The column with `N`, `W` or `R`.
    pub type_column: Option<String>,
    /// The index on those.
    pub index: IdIndex,
    /// Whether ways may ask which of their nodes have a row.
    pub is_cached: bool,
}

/// The objects that a table is for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum IdKind {
    /// Nodes.
    Node,
    /// Ways, and relations by their negated ids. Styles call it `way` or `area`.
    Way,
    /// Relations.
    Relation,
    /// All three.
    Any,
}

/// The index on a table's ids.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum IdIndex {
    /// An object may have any number of rows.
    Plain,
    /// It has one at most.
    Unique,
    /// The same, as the primary key.
    PrimaryKey,
}

/// One column.
#[derive(Clone, Debug, PartialEq)]
pub struct Column {
    /// Its name.
    pub name: String,
    /// How Lua's values are converted for it.
    pub kind: ColumnKind,
    /// Its type in the database, if the style gives one.
    pub sql_type: Option<String>,
    /// Whether a row without a value for it is left out.
    pub not_null: bool,
    /// Whether it is left to the database.
    pub create_only: bool,
    pub(crate) expiry: Vec<Expiry>,
}

/// How Lua's values are converted for a column.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs, reason = "they are the types that a style names")]
pub enum ColumnKind {
    Text,
    Boolean,
    Int2,
    Int4,
    Int8,
    Real,
    Double,
    Timestamp,
    TimestampTz,
    Hstore,
    Json,
    Jsonb,
    Direction,
    /// Of one kind, or of any.
    Geometry(Option<Kind>, Srid),
    /// The letter of the object's type.
    ObjectType,
    /// The object's number.
    ObjectId,
}

/// One index.
#[derive(Clone, Debug, PartialEq)]
pub struct Index {
    /// Its name, unless the database is to choose.
    pub name: Option<String>,
    /// `btree`, `gist` or another.
    pub method: String,
    /// What it is on.
    pub key: IndexKey,
    /// Further columns that it carries.
    pub include: Vec<String>,
    /// Whether a key may be there only once.
    pub is_unique: bool,
    /// The SQL that picks its rows.
    pub condition: Option<String>,
    /// Where it is stored.
    pub tablespace: Option<String>,
}

/// What an index is on.
#[derive(Clone, Debug, PartialEq)]
pub enum IndexKey {
    /// Columns, by name.
    Columns(Vec<String>),
    /// SQL.
    Expression(String),
}

impl Table {
    /// The columns that a row has fields for, in order.
    pub fn filled_columns(&self) -> impl Iterator<Item = &Column> {
        self.columns.iter().filter(|column| !column.create_only)
    }

    /// The form that its fields take when `wanted` is asked for. Only the database can read some types.
    pub fn form(&self, wanted: Form) -> Form {
        let needs_text = |column: &Column| {
            column.sql_type.is_some() || matches!(column.kind, ColumnKind::Timestamp | ColumnKind::TimestampTz)
        };
        if self.filled_columns().any(needs_text) { Form::Text } else { wanted }
    }
}

impl IdColumns {
    /// Whether the table is for objects of this type.
    pub fn takes(&self, kind: ObjectType) -> bool {
        match self.kind {
            IdKind::Node => kind == ObjectType::Node,
            IdKind::Way => kind != ObjectType::Node,
            IdKind::Relation => kind == ObjectType::Relation,
            IdKind::Any => true,
        }
    }

    /// The number that stands for an object. It has none if it is of another type, or would pass for another object.
    pub fn number(&self, object: ObjectId) -> Option<i64> {
        let ObjectId { kind, id } = object;
        match (self.kind, kind) {
            _ if !self.takes(kind) => None,
            (IdKind::Node | IdKind::Relation, _) => Some(id),
            _ if self.type_column.is_some() => Some(id),
            _ if !(1..RELATION_OFFSET).contains(&id) => None,
            (IdKind::Way, ObjectType::Way) | (IdKind::Any, ObjectType::Node) => Some(id),
            (IdKind::Any, ObjectType::Relation) => Some(-id - RELATION_OFFSET),
            _ => Some(-id),
        }
    }

    /// The object that a row names with its type letter and its number, if it names any.
    pub fn object(&self, letter: Option<&str>, number: i64) -> Option<ObjectId> {
        let negated = number.checked_neg()?;
        let object = match (self.kind, letter) {
            (_, Some(letter)) => {
                ObjectId::new(ObjectType::ALL.into_iter().find(|&kind| Self::letter(kind) == letter)?, number)
            }
            (IdKind::Node, _) => ObjectId::node(number),
            (IdKind::Relation, _) => ObjectId::relation(number),
            (IdKind::Way, _) if number > 0 => ObjectId::way(number),
            (IdKind::Way, _) => ObjectId::relation(negated),
            (IdKind::Any, _) if number > 0 => ObjectId::node(number),
            (IdKind::Any, _) if negated < RELATION_OFFSET => ObjectId::way(negated),
            (IdKind::Any, _) => ObjectId::relation(negated - RELATION_OFFSET),
        };
        (self.number(object) == Some(number)).then_some(object)
    }

    /// What the type column holds.
    pub fn letter(kind: ObjectType) -> &'static str {
        ["N", "W", "R"][kind as usize]
    }
}

impl Column {
    pub(crate) fn new(name: &str, kind: ColumnKind) -> Self {
        Self { name: name.to_owned(), kind, sql_type: None, not_null: false, create_only: false, expiry: Vec::new() }
    }

    /// Its type in the database. `postgis` is the quoted schema of that extension.
    pub fn database_type(&self, postgis: &str) -> String {
        let usual = match self.kind {
            ColumnKind::Text => "text",
            ColumnKind::Boolean => "boolean",
            ColumnKind::Int2 | ColumnKind::Direction => "int2",
            ColumnKind::Int4 => "int4",
            ColumnKind::Int8 | ColumnKind::ObjectId => "int8",
            ColumnKind::Real => "real",
            ColumnKind::Double => "double precision",
            ColumnKind::Timestamp => "timestamp",
            ColumnKind::TimestampTz => "timestamp with time zone",
            ColumnKind::Hstore => "hstore",
            ColumnKind::Json => "json",
            ColumnKind::Jsonb => "jsonb",
            ColumnKind::ObjectType => "char(1)",
            ColumnKind::Geometry(kind, srid) => {
                &format!("{postgis}.geometry({}, {})", kind.map_or("GEOMETRY", Kind::name), srid.code())
            }
        };
        self.sql_type.as_deref().unwrap_or(usual).to_owned()
    }

    /// Whether a change of its value expires tiles.
    pub fn expires(&self) -> bool {
        !self.expiry.is_empty()
    }

    pub(crate) fn is_geometry(&self) -> bool {
        matches!(self.kind, ColumnKind::Geometry(..))
    }
}
