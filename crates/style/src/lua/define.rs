//! `define_table` and `define_expire_output`.

use std::rc::Rc;

use mlua::{AnyUserData, Lua, MetaMethod, Table as LuaTable, UserDataFields, UserDataMethods, Value};

use super::options::{Options, number};
use super::{Shared, insert, refuse};
use crate::expiry::{Expiry, HIGHEST_ZOOM};
use crate::geometry::{Kind, Srid};
use crate::{Column, ColumnKind, ExpireOutput, IdColumns, IdIndex, IdKind, Index, IndexKey, Table};

const COLUMN_KINDS: [(&str, ColumnKind); 18] = [
    ("text", ColumnKind::Text),
    ("bool", ColumnKind::Boolean),
    ("boolean", ColumnKind::Boolean),
    ("int2", ColumnKind::Int2),
    ("smallint", ColumnKind::Int2),
    ("int4", ColumnKind::Int4),
    ("int", ColumnKind::Int4),
    ("integer", ColumnKind::Int4),
    ("int8", ColumnKind::Int8),
    ("bigint", ColumnKind::Int8),
    ("real", ColumnKind::Real),
    ("double", ColumnKind::Double),
    ("timestamp", ColumnKind::Timestamp),
    ("timestamptz", ColumnKind::TimestampTz),
    ("hstore", ColumnKind::Hstore),
    ("json", ColumnKind::Json),
    ("jsonb", ColumnKind::Jsonb),
    ("direction", ColumnKind::Direction),
];
const DEFAULT_BUFFER: f64 = 0.1;
const DEFAULT_TILES_OF_A_GEOMETRY: u64 = 10_000_000;
const DEFAULT_TILES_OVERALL: u64 = 50_000_000;
const ALL_TILES: u64 = 1 << (2 * HIGHEST_ZOOM);

/// What a style holds for a table: its index.
#[derive(Clone, Copy)]
pub(super) struct TableHandle(pub(super) usize);

#[derive(Clone, Copy)]
struct OutputHandle(usize);

/// The handle that a method was called on.
pub(super) fn receiver<T: Copy + 'static>(value: &Value, method: &str) -> mlua::Result<T> {
    let handle = value.as_userdata().and_then(|data| data.borrow_scoped(|handle: &T| *handle).ok());
    handle.map_or_else(|| refuse(format_args!("call {method} with a colon, as in x:{method}(…)")), Ok)
}

/// Makes `osm2pgsql[name]` the methods of a type, so that a style can add its own.
pub(super) fn class<T: 'static>(
    lua: &Lua,
    api: &LuaTable,
    name: &'static str,
    describe: impl Fn(&T) -> String + 'static,
) -> mlua::Result<LuaTable> {
    let methods = lua.create_table()?;
    api.set(name, &methods)?;
    lua.register_userdata_type::<T>(|registry| {
        registry.add_meta_field(MetaMethod::Index, methods.clone());
        registry.add_meta_method(MetaMethod::ToString, move |_, this, ()| {
            Ok(format!("osm2pgsql.{name}[{}]", describe(this)))
        });
    })?;
    Ok(methods)
}

pub(super) fn install(lua: &Lua, api: &LuaTable, shared: &Rc<Shared>) -> mlua::Result<()> {
    install_tables(lua, api, shared)?;
    install_outputs(lua, api, shared)
}

fn install_tables(lua: &Lua, api: &LuaTable, shared: &Rc<Shared>) -> mlua::Result<()> {
    let own = shared.clone();
    let methods =
        class(lua, api, "Table", move |handle: &TableHandle| own.definition.borrow().tables[handle.0].name.clone())?;
    let getter = |name: &'static str, get: fn(&Lua, &Table) -> mlua::Result<Value>| {
        let shared = shared.clone();
        let call = move |lua: &Lua, this: Value| {
            get(lua, &shared.definition.borrow().tables[receiver::<TableHandle>(&this, name)?.0])
        };
        methods.set(name, lua.create_function(call)?)
    };
    getter("name", |lua, table| lua.pack(table.name.as_str()))?;
    getter("schema", |lua, table| lua.pack(table.schema.as_str()))?;
    getter("cluster", |lua, table| lua.pack(table.is_clustered))?;
    methods.set("columns", lua.create_function(|_, this: AnyUserData| this.user_value::<Value>())?)?;
    insert::install(lua, &methods, shared)?;

    let shared = shared.clone();
    let define = move |lua: &Lua, options: Value| {
        shared.require_loading("define_table")?;
        let options = Options::new(options, "a table")?;
        let columns = options.value("columns")?;
        let table = table(options, &shared)?;
        let tables = &mut shared.definition.borrow_mut().tables;
        if tables.iter().any(|other| other.name == table.name && other.schema == table.schema) {
            return refuse(format_args!("the table {} is defined twice", table.name));
        }
        tables.push(table);
        let handle = lua.create_any_userdata(TableHandle(tables.len() - 1))?;
        handle.set_user_value(columns)?;
        Ok(handle)
    };
    api.set("define_table", lua.create_function(define)?)
}

fn install_outputs(lua: &Lua, api: &LuaTable, shared: &Rc<Shared>) -> mlua::Result<()> {
    let own = shared.clone();
    let methods = class(lua, api, "ExpireOutput", move |handle: &OutputHandle| {
        let output = &own.definition.borrow().expire_outputs[handle.0];
        output.table.clone().or_else(|| output.filename.clone()).unwrap_or_default()
    })?;
    let getter = |name: &'static str, get: fn(&Lua, &ExpireOutput) -> mlua::Result<Value>| {
        let shared = shared.clone();
        let call = move |lua: &Lua, this: Value| {
            get(lua, &shared.definition.borrow().expire_outputs[receiver::<OutputHandle>(&this, name)?.0])
        };
        methods.set(name, lua.create_function(call)?)
    };
    getter("minzoom", |lua, output| lua.pack(output.min_zoom))?;
    getter("maxzoom", |lua, output| lua.pack(output.max_zoom))?;
    getter("filename", |lua, output| lua.pack(output.filename.as_deref().unwrap_or_default()))?;
    getter("schema", |lua, output| lua.pack(output.schema.as_str()))?;
    getter("table", |lua, output| lua.pack(output.table.as_deref().unwrap_or_default()))?;
    getter("max_tiles_geometry", |lua, output| lua.pack(output.max_tiles_geometry))?;
    getter("max_tiles_overall", |lua, output| lua.pack(output.max_tiles_overall))?;

    let shared = shared.clone();
    let define = move |lua: &Lua, options: Value| {
        shared.require_loading("define_expire_output")?;
        let output = expire_output(Options::new(options, "an expire output")?, &shared)?;
        let outputs = &mut shared.definition.borrow_mut().expire_outputs;
        outputs.push(output);
        lua.create_any_userdata(OutputHandle(outputs.len() - 1))
    };
    api.set("define_expire_output", lua.create_function(define)?)
}

fn table(mut options: Options, shared: &Shared) -> mlua::Result<Table> {
    let name = options.required("name", Options::name)?;
    options.subject = format!("the table {name}");
    let mut table = Table {
        schema: options.name("schema")?.unwrap_or_else(|| shared.schema.clone()),
        name,
        ids: None,
        columns: Vec::new(),
        indexes: Vec::new(),
        data_tablespace: options.name("data_tablespace")?,
        index_tablespace: options.name("index_tablespace")?,
        is_clustered: options.choice("cluster", &[("auto", true), ("no", false)])?.unwrap_or(true),
    };
    match options.value("ids")? {
        Value::Nil => {}
        ids => add_ids(&mut table, Options::new(ids, format_args!("`ids` of {}", options.subject))?, shared)?,
    }
    for value in options.required("columns", Options::list)? {
        let column = column(Options::new(value, format_args!("a column of {}", options.subject))?, shared)?;
        if table.columns.iter().any(|other| other.name == column.name) {
            return options.refuse(format_args!("the column {} is defined twice", column.name));
        }
        table.columns.push(column);
    }
    if table.columns.is_empty() {
        return options.refuse("it has no columns");
    }
    let geometry = table.columns.iter().find(|column| column.is_geometry()).map(|column| column.name.clone());
    table.is_clustered &= geometry.is_some();
    match options.list("indexes")? {
        None => table.indexes.extend(geometry.map(|column| plain_index("gist", vec![column], &table))),
        Some(values) => {
            for value in values {
                let options = Options::new(value, format_args!("an index of {}", options.subject))?;
                table.indexes.push(index(options, &table, shared)?);
            }
        }
    }
    options.finish(shared)?;
    Ok(table)
}

fn add_ids(table: &mut Table, options: Options, shared: &Shared) -> mlua::Result<()> {
    let kinds = [
        ("node", Some(IdKind::Node)),
        ("way", Some(IdKind::Way)),
        ("area", Some(IdKind::Way)),
        ("relation", Some(IdKind::Relation)),
        ("any", Some(IdKind::Any)),
        ("tile", None),
    ];
    let kind = options.required("type", |options, key| options.choice(key, &kinds))?;
    let indexes = [
        ("auto", IdIndex::Plain),
        ("always", IdIndex::Plain),
        ("unique", IdIndex::Unique),
        ("primary_key", IdIndex::PrimaryKey),
    ];
    let index = options.choice("create_index", &indexes)?.unwrap_or(IdIndex::Plain);
    let is_cached = options.flag("cache")?;
    if is_cached && kind != Some(IdKind::Node) {
        return options.refuse("only the ids of nodes can be cached");
    }
    let required = |name: &str, kind| Column { not_null: true, ..Column::new(name, kind) };
    let Some(kind) = kind else {
        // Only generalization fills such a table.
        table.columns.extend(["x", "y"].map(|name| required(name, ColumnKind::Int4)));
        let key = plain_index("btree", vec!["x".to_owned(), "y".to_owned()], table);
        table.indexes.push(Index { is_unique: index != IdIndex::Plain, ..key });
        return options.finish(shared);
    };
    let column = options.required("id_column", Options::name)?;
    let type_column = if kind == IdKind::Any { options.name("type_column")? } else { None };
    table.columns.extend(type_column.iter().map(|name| required(name, ColumnKind::ObjectType)));
    table.columns.push(required(&column, ColumnKind::ObjectId));
    table.ids = Some(IdColumns { kind, column, type_column, index, is_cached });
    options.finish(shared)
}

fn column(mut options: Options, shared: &Shared) -> mlua::Result<Column> {
    let name = options.required("column", Options::name)?;
    options.subject = options.subject.replacen("a column", &format!("the column {name}"), 1);
    let projection = options.value("projection")?;
    let srid = srid(&projection).or_else(|problem| options.refuse(problem))?;
    let shapes = Kind::ALL.map(|kind| (kind.name(), ColumnKind::Geometry(Some(kind), srid)));
    let kinds = [&COLUMN_KINDS[..], &[("geometry", ColumnKind::Geometry(None, srid))], &shapes].concat();
    let column = Column {
        name,
        kind: options.choice("type", &kinds)?.unwrap_or(ColumnKind::Text),
        sql_type: options.text("sql_type")?,
        not_null: options.flag("not_null")?,
        create_only: options.flag("create_only")?,
        expiry: expiries(&options, shared)?,
    };
    if !projection.is_nil() && !column.is_geometry() {
        return options.refuse("only a geometry has a `projection`");
    }
    if column.expires() && !matches!(column.kind, ColumnKind::Geometry(_, Srid::Mercator)) {
        return options.refuse("only a geometry in Web Mercator can expire tiles");
    }
    options.finish(shared)?;
    Ok(column)
}

fn srid(projection: &Value) -> Result<Srid, String> {
    if let Some(code) = number(projection) {
        return Srid::from_code(code as i64);
    }
    match projection.to_string().unwrap_or_default().to_ascii_lowercase().as_str() {
        "nil" | "merc" | "mercator" => Ok(Srid::Mercator),
        "latlon" | "latlong" | "wgs84" => Ok(Srid::Degrees),
        code => Srid::from_code(code.parse().map_err(|_| format!("the projection {code:?} is unknown"))?),
    }
}

fn expiries(column: &Options, shared: &Shared) -> mlua::Result<Vec<Expiry>> {
    let plain = |output: &Value| match output.as_userdata().and_then(|data| data.borrow::<OutputHandle>().ok()) {
        Some(handle) => {
            Ok(Expiry { output: handle.0, buffer: DEFAULT_BUFFER, fill_limit: f64::INFINITY, by_difference: false })
        }
        None => column.refuse("`expire` needs what define_expire_output returned"),
    };
    let detailed = |value: Value| {
        let options = Options::new(value, format_args!("`expire` of {}", column.subject))?;
        let limit = options.amount("full_area_limit")?;
        let modes = [("full-area", f64::INFINITY), ("boundary-only", -1.0), ("hybrid", limit.unwrap_or(0.0))];
        let expiry = Expiry {
            buffer: options.amount("buffer")?.unwrap_or(DEFAULT_BUFFER),
            fill_limit: options.choice("mode", &modes)?.unwrap_or(f64::INFINITY),
            by_difference: options.flag("diff_expire")?,
            ..plain(&options.value("output")?)?
        };
        if limit.is_some_and(|limit| limit != expiry.fill_limit) {
            let remark = format!("{}: `full_area_limit` has no effect unless `mode` is hybrid", options.subject);
            shared.remarks.borrow_mut().push(remark);
        }
        options.finish(shared).map(|()| expiry)
    };
    match column.value("expire")? {
        Value::Nil => Ok(Vec::new()),
        Value::Table(_) => column.required("expire", Options::list)?.into_iter().map(detailed).collect(),
        output => Ok(vec![plain(&output)?]),
    }
}

fn plain_index(method: &str, columns: Vec<String>, table: &Table) -> Index {
    Index {
        name: None,
        method: method.to_owned(),
        key: IndexKey::Columns(columns),
        include: Vec::new(),
        is_unique: false,
        condition: None,
        tablespace: table.index_tablespace.clone(),
    }
}

fn index(options: Options, table: &Table, shared: &Shared) -> mlua::Result<Index> {
    let columns = options.texts("column")?;
    let include = options.texts("include")?;
    if let Some(name) =
        columns.iter().chain(&include).find(|name| table.columns.iter().all(|column| column.name != **name))
    {
        return options.refuse(format_args!("there is no column {name}"));
    }
    let key = match (columns.is_empty(), options.text("expression")?) {
        (false, None) => IndexKey::Columns(columns),
        (true, Some(expression)) => IndexKey::Expression(expression),
        _ => return options.refuse("it needs either `column` or `expression`"),
    };
    let index = Index {
        name: options.name("name")?,
        method: options.required("method", Options::name)?,
        key,
        include,
        is_unique: options.flag("unique")?,
        condition: options.text("where")?,
        tablespace: options.name("tablespace")?.or_else(|| table.index_tablespace.clone()),
    };
    options.finish(shared)?;
    Ok(index)
}

fn expire_output(options: Options, shared: &Shared) -> mlua::Result<ExpireOutput> {
    let max_zoom = options.count("maxzoom", 0, HIGHEST_ZOOM.into())?.unwrap_or(0);
    let output = ExpireOutput {
        filename: options.text("filename")?,
        schema: options.name("schema")?.unwrap_or_else(|| shared.schema.clone()),
        table: options.name("table")?,
        min_zoom: options.count("minzoom", 0, max_zoom)?.unwrap_or(max_zoom) as u8,
        max_zoom: max_zoom as u8,
        max_tiles_geometry: options.count("max_tiles_geometry", 1, ALL_TILES)?.unwrap_or(DEFAULT_TILES_OF_A_GEOMETRY),
        max_tiles_overall: options.count("max_tiles_overall", 1, ALL_TILES)?.unwrap_or(DEFAULT_TILES_OVERALL),
    };
    if output.filename.is_none() && output.table.is_none() {
        return options.refuse("it needs a `filename` or a `table`");
    }
    options.finish(shared)?;
    Ok(output)
}
