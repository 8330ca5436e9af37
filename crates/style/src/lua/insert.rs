//! `insert` and `in_id_cache`.

use std::collections::BTreeMap;
use std::mem;
use std::rc::Rc;

use foldhash::{HashMap, HashSet};
use mlua::{IntoLuaMulti, Lua, MultiValue, Table as LuaTable, Value};
use osmtide_model::{ObjectId, ObjectType};

use super::define::{TableHandle, receiver};
use super::fields::{Field, Tuple};
use super::geometry::out_of_memory;
use super::object::Current;
use super::{Shared, refuse};
use crate::run::StyleOutput;
use crate::{Column, ColumnKind, Definition, Form, IdColumns, LeftOut, Row, Rows, Table};

/// The rows since they were last taken.
pub(super) struct Inserts {
    pub(super) form: Form,
    targets: Vec<InsertTable>,
    /// The bytes of all their rows.
    memory: usize,
    broken: BTreeMap<&'static str, u64>,
    /// By table and column.
    unparsed: BTreeMap<(usize, usize), u64>,
    /// Room for the row in hand.
    tuple: Tuple,
}

struct InsertTable {
    rows: Rows,
    /// The index of each column that a style fills.
    columns: HashMap<Vec<u8>, usize>,
    needs_text: bool,
}

impl Default for Inserts {
    fn default() -> Self {
        Self::new(&Definition::default())
    }
}

impl Inserts {
    pub(super) fn new(definition: &Definition) -> Self {
        let targets = definition.tables.iter().map(|table| {
            let columns = table.columns.iter().enumerate().filter(|(_, column)| is_given(column));
            InsertTable {
                rows: Rows::default(),
                columns: columns.map(|(index, column)| (column.name.clone().into_bytes(), index)).collect(),
                needs_text: table.form(Form::Binary) == Form::Text,
            }
        });
        Self {
            form: Form::Binary,
            targets: targets.collect(),
            memory: 0,
            broken: BTreeMap::new(),
            unparsed: BTreeMap::new(),
            tuple: Tuple::default(),
        }
    }

    pub(super) fn take(&mut self, definition: &Definition) -> StyleOutput {
        let unparsed = mem::take(&mut self.unparsed).into_iter().map(|((table, column), count)| {
            let table = &definition.tables[table];
            (format!("{}.{}", table.name, table.columns[column].name), count)
        });
        self.memory = 0;
        StyleOutput {
            tables: self.targets.iter_mut().map(|target| mem::take(&mut target.rows)).collect(),
            left_out: LeftOut { broken: mem::take(&mut self.broken), unparsed: unparsed.collect() },
        }
    }

    /// The values of a row by column. Most columns of a wide table have none, so it goes by the row's keys.
    fn values(&self, index: usize, table: &Table, row: &LuaTable) -> mlua::Result<Vec<(usize, Value)>> {
        let mut values = Vec::with_capacity(8);
        if row.has_metatable() {
            for (at, column) in table.columns.iter().enumerate().filter(|(_, column)| is_given(column)) {
                values.push((at, row.get(column.name.as_str())?));
            }
            return Ok(values);
        }
        let columns = &self.targets[index].columns;
        row.for_each(|key: Value, value: Value| {
            values.extend(key.as_string().and_then(|key| columns.get(&key.as_bytes()[..])).map(|&at| (at, value)));
            Ok(())
        })?;
        values.sort_unstable_by_key(|&(at, _)| at);
        Ok(values)
    }

    /// Adds a row, or gives the column that stands in its way.
    fn add<'t>(
        &mut self,
        lua: &Lua,
        shared: &Shared,
        (index, table): (usize, &'t Table),
        object: Option<ObjectId>,
        row: &LuaTable,
    ) -> mlua::Result<Option<&'t Column>> {
        let mut values = self.values(index, table, row)?.into_iter().peekable();
        let form = if self.targets[index].needs_text { Form::Text } else { self.form };
        self.tuple.start(form, shared.memory_limit);
        let mut place = None;
        for (at, column) in table.columns.iter().enumerate().filter(|(_, column)| !column.create_only) {
            let field = match (column.kind, &table.ids) {
                (ColumnKind::ObjectType, Some(_)) => {
                    self.tuple.text(IdColumns::letter(named(table, object)?.kind).as_bytes())?
                }
                (ColumnKind::ObjectId, Some(ids)) => {
                    self.tuple.integer::<8>(number(table, ids, named(table, object)?)?)
                }
                _ => match values.next_if(|&(next, _)| next == at) {
                    None => self.tuple.null(Field::Null),
                    Some((_, value)) => self.tuple.value(lua, column.kind, &value).map_err(|error| match error {
                        mlua::Error::RuntimeError(problem) => mlua::Error::runtime(format_args!(
                            "the column {} of {}: {problem}",
                            column.name, table.name
                        )),
                        other => other,
                    })?,
                },
            };
            match field {
                Field::Written => continue,
                Field::Placed(first) => {
                    place.get_or_insert(first);
                    continue;
                }
                Field::Unparsed => *self.unparsed.entry((index, at)).or_default() += 1,
                Field::Invalid => *self.broken.entry("invalid_projection").or_default() += 1,
                Field::Null => {}
                Field::NullGeometry if !column.not_null => {}
                Field::NullGeometry => {
                    *self.broken.entry(shared.fault.get().unwrap_or("null_geometry")).or_default() += 1
                }
            }
            if column.not_null || field == Field::Invalid {
                return Ok(Some(column));
            }
        }
        let rows = &mut self.targets[index].rows;
        self.memory -= rows.memory();
        rows.push(Row { object, place: place.unwrap_or(u64::MAX), bytes: self.tuple.finish() });
        self.memory += rows.memory();
        if self.memory > shared.memory_limit { out_of_memory() } else { Ok(None) }
    }
}

fn is_given(column: &Column) -> bool {
    !column.create_only && !matches!(column.kind, ColumnKind::ObjectType | ColumnKind::ObjectId)
}

fn named(table: &Table, object: Option<ObjectId>) -> mlua::Result<ObjectId> {
    object.map_or_else(|| refuse(format_args!("the table {} has ids, so each row needs an object", table.name)), Ok)
}

fn number(table: &Table, ids: &IdColumns, object: ObjectId) -> mlua::Result<i64> {
    match ids.number(object) {
        Some(number) => Ok(number),
        None if ids.takes(object.kind) => refuse(format_args!(
            "the table {} tells types apart by the sign of the id, so it cannot take {object}; renumber the data",
            table.name
        )),
        None => refuse(format_args!("the table {} is not for a {}", table.name, object.kind.name())),
    }
}

pub(super) fn install(lua: &Lua, methods: &LuaTable, shared: &Rc<Shared>) -> mlua::Result<()> {
    let own = shared.clone();
    methods
        .set("insert", lua.create_function(move |lua, (this, row): (Value, Value)| insert(lua, &own, &this, &row))?)?;
    let own = shared.clone();
    methods.set("in_id_cache", lua.create_function(move |_, (this, ids): (Value, Value)| in_cache(&own, &this, &ids))?)
}

fn insert(lua: &Lua, shared: &Shared, this: &Value, row: &Value) -> mlua::Result<MultiValue> {
    let TableHandle(index) = receiver(this, "insert")?;
    let Value::Table(row) = row else { return refuse("insert needs a Lua table with the values of the row") };
    let current = shared.current.borrow();
    let (object, given) = match &*current {
        Current::Object { batch, index, table } => (Some(batch.objects.get(*index).id()), Some(table)),
        Current::Deleted { id, table } => (Some(*id), Some(table)),
        Current::Nothing if shared.is_loaded.get() => (None, None),
        Current::Nothing | Current::Selecting => {
            return refuse("insert is only for the callbacks that process objects");
        }
    };
    let definition = shared.definition.borrow();
    let Ok(mut inserts) = shared.inserts.try_borrow_mut() else { return refuse("insert was called within insert") };
    match inserts.add(lua, shared, (index, &definition.tables[index]), object, row)? {
        None => true.into_lua_multi(lua),
        Some(column) => (false, "null value in not null column.", column.name.as_str(), given).into_lua_multi(lua),
    }
}

/// The places in the list, from 1, of the nodes that have a row.
fn in_cache(shared: &Shared, this: &Value, ids: &Value) -> mlua::Result<Vec<usize>> {
    let TableHandle(index) = receiver(this, "in_id_cache")?;
    let Value::Table(ids) = ids else { return refuse("in_id_cache needs a list of ids, such as object.nodes") };
    let ids: Vec<i64> = ids.sequence_values().collect::<mlua::Result<_>>()?;
    let current = shared.current.borrow();
    let (batch, way) = match &*current {
        Current::Object { batch, index, .. } if batch.objects.get(*index).id().kind == ObjectType::Way => {
            (batch, batch.objects.get(*index))
        }
        _ => return refuse("in_id_cache is only for process_way"),
    };
    let Some(cached) = &batch.cached[index] else {
        return refuse(format_args!(
            "the ids of {} lack `cache = true`",
            shared.definition.borrow().tables[index].name
        ));
    };
    if !way.way_nodes().eq(ids.iter().copied()) {
        // The way would not be redone when another node changes.
        let own = HashSet::from_iter(way.way_nodes());
        if let Some(other) = ids.iter().find(|id| !own.contains(id)) {
            return refuse(format_args!("in_id_cache was asked for node {other}, which is not in this way"));
        }
    }
    Ok((1..=ids.len()).filter(|place| cached.contains(ObjectId::node(ids[place - 1]))).collect())
}
