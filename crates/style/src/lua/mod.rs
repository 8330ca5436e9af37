//! One Lua state with a style in it.

mod define;
mod fields;
mod geometry;
mod insert;
mod locators;
mod object;
mod options;
mod sources;
mod standard;

use std::cell::{Cell, OnceCell, RefCell};
use std::path::Path;
use std::rc::Rc;
use std::sync::Arc;

use mlua::{Function, IntoLuaMulti, Lua, Table, Value};
use osmtide_model::spelling::nearest;
use osmtide_model::{Error, ErrorKind, ObjectId, ObjectList, ObjectRef, ObjectType, Result};

use self::insert::Inserts;
use self::object::{Current, ObjectTables};
pub use self::sources::Sources;
use self::standard::InstructionLimit;
use crate::locator::{Locator, RegionOrigin};
use crate::run::{Stage, StyleChunk, StyleOutput};
use crate::{Definition, Form, Mode, Style};

/// The release of osm2pgsql whose API this is.
const VERSION: &str = "2.3.0";
/// What Lua calls the chunks that are not the style's.
const OWN_CHUNK: &str = "=osmtide";

const TAGGED: [&str; 3] = ["process_node", "process_way", "process_relation"];
const UNTAGGED: [&str; 3] = ["process_untagged_node", "process_untagged_way", "process_untagged_relation"];
const DELETED: [&str; 3] = ["process_deleted_node", "process_deleted_way", "process_deleted_relation"];
const AFTER: [&str; 3] = ["after_nodes", "after_ways", "after_relations"];
const SELECT: &str = "select_relation_members";

/// Something for each function that a style may define. The arrays go by type.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Callbacks<T> {
    pub(crate) tagged: [T; 3],
    pub(crate) untagged: [T; 3],
    pub(crate) deleted: [T; 3],
    after: [T; 3],
    pub(crate) select: T,
}

impl<T> Callbacks<T> {
    fn map<U>(&self, mut convert: impl FnMut(&T) -> U) -> Callbacks<U> {
        Callbacks {
            tagged: self.tagged.each_ref().map(&mut convert),
            untagged: self.untagged.each_ref().map(&mut convert),
            deleted: self.deleted.each_ref().map(&mut convert),
            after: self.after.each_ref().map(&mut convert),
            select: convert(&self.select),
        }
    }

    /// The one for an object. In the second stage it does not matter whether that has tags.
    pub(crate) fn of(&self, object: ObjectRef<'_>, stage: Stage) -> &T {
        let is_untagged = object.tags().len() == 0 && stage == Stage::First;
        &(if is_untagged { &self.untagged } else { &self.tagged })[object.id().kind as usize]
    }
}

/// What a style's file has left behind.
pub(crate) struct LoadedStyle {
    pub(crate) definition: Definition,
    pub(crate) locators: Vec<Vec<RegionOrigin>>,
    pub(crate) callbacks: Callbacks<bool>,
    /// What it asks for that has no effect.
    pub(crate) remarks: Vec<String>,
}

/// What the functions that a style calls have in common.
#[derive(Default)]
struct Shared {
    /// The schema of a table that names none.
    schema: String,
    memory_limit: usize,
    /// Whether the style's file has run to its end.
    is_loaded: Cell<bool>,
    definition: RefCell<Definition>,
    remarks: RefCell<Vec<String>>,
    locator_sources: RefCell<Vec<Vec<RegionOrigin>>>,
    locators: OnceCell<Arc<[Locator]>>,
    sources: RefCell<Sources>,
    current: RefCell<Current>,
    /// The last fault in building a geometry of the current object.
    fault: Cell<Option<&'static str>>,
    inserts: RefCell<Inserts>,
}

impl Shared {
    fn require_loading(&self, function: &str) -> mlua::Result<()> {
        if self.is_loaded.get() { refuse(format_args!("{function} cannot be called from a callback")) } else { Ok(()) }
    }
}

fn refuse<T>(message: impl std::fmt::Display) -> mlua::Result<T> {
    Err(mlua::Error::runtime(message))
}

pub(crate) struct Interpreter {
    lua: Lua,
    shared: Rc<Shared>,
    budget: Rc<InstructionLimit>,
    /// The global `osm2pgsql`.
    api: Table,
    objects: ObjectTables,
    callbacks: Callbacks<Option<Function>>,
    style: Style,
}

impl Interpreter {
    /// Runs the style's file.
    pub(crate) fn new(style: Style, mode: Mode, schema: String) -> Result<Self> {
        let shared = Rc::new(Shared { schema, memory_limit: style.limits.memory, ..Shared::default() });
        let budget = Rc::new(InstructionLimit::new(style.limits.instructions));
        Self::load(&style, mode, shared, budget.clone()).map_err(|error| explain(&error, &style, &budget, None))
    }

    fn load(style: &Style, mode: Mode, shared: Rc<Shared>, budget: Rc<InstructionLimit>) -> mlua::Result<Self> {
        let lua = Lua::new();
        standard::install(&lua, style, &shared, &budget)?;
        let api = lua.create_table()?;
        lua.globals().set("osm2pgsql", &api)?;
        api.set("version", VERSION)?;
        api.set("config_dir", style.folder().to_string_lossy())?;
        api.set("mode", if mode == Mode::Create { "create" } else { "append" })?;
        api.set("stage", 1)?;
        api.set("properties", properties(&lua, &style.path)?)?;
        let heap = geometry::install(&lua, &api, style.limits.memory)?;
        let objects = ObjectTables::install(&lua, &api, &shared, &heap)?;
        define::install(&lua, &api, &shared)?;
        locators::install(&lua, &api, &shared)?;
        lua.load(include_str!("library.lua")).set_name(OWN_CHUNK).exec()?;

        let load_file: Function = lua.globals().get("loadfile")?;
        match load_file.call::<(Option<Function>, Option<String>)>(style.path.to_string_lossy())? {
            (Some(file), _) => run_with_ordered_pairs(&lua, &file, &shared)?,
            (None, message) => return refuse(message.unwrap_or_default()),
        }
        shared.is_loaded.set(true);
        shared.sources.borrow_mut().close();
        let callbacks = callbacks(&api, &mut shared.remarks.borrow_mut())?;
        *shared.inserts.borrow_mut() = Inserts::new(&shared.definition.borrow());
        Ok(Self { lua, shared, budget, api, objects, callbacks, style: style.clone() })
    }

    pub(crate) fn loaded(&self) -> LoadedStyle {
        LoadedStyle {
            definition: self.shared.definition.borrow().clone(),
            locators: self.shared.locator_sources.borrow().clone(),
            callbacks: self.callbacks.map(Option::is_some),
            remarks: self.shared.remarks.take(),
        }
    }

    pub(crate) fn set_locators(&self, locators: Arc<[Locator]>) {
        self.shared.locators.get_or_init(|| locators);
    }

    pub(crate) fn sources(&self) -> Sources {
        self.shared.sources.borrow().clone()
    }

    /// Calls back for each object of a batch.
    pub(crate) fn process(&self, batch: StyleChunk, stage: Stage, form: Form) -> Result<StyleOutput> {
        let batch = Rc::new(batch);
        self.collect(stage, form, || {
            for (index, object) in batch.objects.iter().enumerate() {
                let Some(callback) = self.callbacks.of(object, stage) else { continue };
                self.call(callback, Some(object.id()), || {
                    let table = self.objects.whole(&self.lua, object)?;
                    Ok((Current::Object { batch: batch.clone(), index, table: table.clone() }, table))
                })?;
            }
            Ok(())
        })
    }

    /// Calls back for each of these deletes.
    pub(crate) fn process_deleted(&self, deletes: &ObjectList, form: Form) -> Result<StyleOutput> {
        self.collect(Stage::First, form, || {
            for object in deletes.iter() {
                let Some(callback) = &self.callbacks.deleted[object.id().kind as usize] else { continue };
                self.call(callback, Some(object.id()), || {
                    let table = self.objects.bare(&self.lua, object)?;
                    Ok((Current::Deleted { id: object.id(), table: table.clone() }, table))
                })?;
            }
            Ok(())
        })
    }

    /// Says that the objects of a type are through.
    pub(crate) fn after(&self, kind: ObjectType, form: Form) -> Result<StyleOutput> {
        self.collect(Stage::First, form, || match &self.callbacks.after[kind as usize] {
            Some(callback) => self.call(callback, None, || Ok((Current::Nothing, ()))).map(drop),
            None => Ok(()),
        })
    }

    /// The nodes and ways that each of these relations selects for the second stage.
    pub(crate) fn select(&self, relations: &ObjectList) -> Result<Vec<Vec<ObjectId>>> {
        let Some(callback) = &self.callbacks.select else { return Ok(Vec::new()) };
        let select = |relation: ObjectRef<'_>| {
            let id = Some(relation.id());
            let answer =
                self.call(callback, id, || Ok((Current::Selecting, self.objects.whole(&self.lua, relation)?)))?;
            selected(answer).map_err(|error| self.explain(&error, callback, id))
        };
        relations.iter().map(select).collect()
    }

    fn collect(&self, stage: Stage, form: Form, work: impl FnOnce() -> Result<()>) -> Result<StyleOutput> {
        self.api.raw_set("stage", stage as u8).map_err(Error::input)?;
        self.shared.inserts.borrow_mut().form = form;
        work()?;
        Ok(self.shared.inserts.borrow_mut().take(&self.shared.definition.borrow()))
    }

    fn call<A: IntoLuaMulti>(
        &self,
        callback: &Function,
        object: Option<ObjectId>,
        prepare: impl FnOnce() -> mlua::Result<(Current, A)>,
    ) -> Result<Value> {
        self.budget.renew();
        self.shared.fault.set(None);
        let outcome = self.without_memory_limit(prepare).and_then(|(current, arguments)| {
            self.shared.current.replace(current);
            callback.call(arguments)
        });
        self.shared.current.take();
        outcome.map_err(|error| self.explain(&error, callback, object))
    }

    /// Under a limit each write to a table is a protected call. An object is only as large as the store's.
    fn without_memory_limit<T>(&self, work: impl FnOnce() -> mlua::Result<T>) -> mlua::Result<T> {
        let limit = self.lua.set_memory_limit(0)?;
        let outcome = work();
        self.lua.set_memory_limit(limit)?;
        outcome
    }

    fn explain(&self, error: &mlua::Error, callback: &Function, object: Option<ObjectId>) -> Error {
        let error = explain(error, &self.style, &self.budget, Some(callback));
        match object {
            Some(object) => error.at(format_args!("{} {}", object.kind.name(), object.id)),
            None => error,
        }
    }
}

fn run_with_ordered_pairs(lua: &Lua, file: &Function, shared: &Rc<Shared>) -> mlua::Result<()> {
    let shared = shared.clone();
    let is_loaded = lua.create_function(move |_, ()| Ok(shared.is_loaded.get()))?;
    let ordered: Value = lua.load(include_str!("ordered_pairs.lua")).set_name(OWN_CHUNK).call(is_loaded)?;
    let globals = lua.globals();
    let plain: Value = globals.raw_get("pairs")?;
    globals.raw_set("pairs", &ordered)?;
    file.call::<()>(())?;
    // Callbacks get the quicker one, unless the style has brought its own.
    if globals.raw_get::<Value>("pairs")? == ordered {
        globals.raw_set("pairs", plain)?;
    }
    Ok(())
}

/// What osm2pgsql says of an import that can be updated.
fn properties(lua: &Lua, path: &Path) -> mlua::Result<Table> {
    lua.create_table_from([
        ("attributes", "false"),
        ("db_format", "2"),
        ("flat_node_file", ""),
        ("output", "flex"),
        ("prefix", "planet_osm"),
        ("style", &path.to_string_lossy()),
        ("updatable", "true"),
        ("version", VERSION),
    ])
}

fn callbacks(api: &Table, remarks: &mut Vec<String>) -> mlua::Result<Callbacks<Option<Function>>> {
    let known = Vec::from_iter([TAGGED, UNTAGGED, DELETED, AFTER].into_iter().flatten().chain([SELECT]));
    for pair in api.pairs::<Value, Value>() {
        let (name, value) = pair?;
        let name = name.to_string()?;
        if known.contains(&name.as_str()) {
            if !value.is_function() {
                return refuse(format_args!("osm2pgsql.{name} must be a function"));
            }
        } else if name == "process_gen" {
            remarks.push("process_gen is not supported and is never called, so nothing is generalized".to_owned());
        } else if ["process", "after", "select"].iter().any(|start| name.starts_with(start)) {
            let guess = nearest(&name, known.iter().copied()).map(|right| format!("; did you mean {right}?"));
            remarks.push(format!("osm2pgsql.{name} is never called{}", guess.unwrap_or_default()));
        }
    }
    let names = Callbacks { tagged: TAGGED, untagged: UNTAGGED, deleted: DELETED, after: AFTER, select: SELECT };
    Ok(names.map(|&name| api.raw_get(name).ok()))
}

fn selected(answer: Value) -> mlua::Result<Vec<ObjectId>> {
    let wrong =
        || mlua::Error::runtime(format_args!("{SELECT} must return nil, or lists of ids as `nodes` and `ways`"));
    let Value::Table(answer) = answer else { return if answer.is_nil() { Ok(Vec::new()) } else { Err(wrong()) } };
    let mut ids = Vec::new();
    for pair in answer.pairs::<String, Vec<i64>>() {
        let (key, numbers) = pair.map_err(|_| wrong())?;
        let kind = match key.as_str() {
            "nodes" => ObjectType::Node,
            "ways" => ObjectType::Way,
            _ if numbers.is_empty() => continue,
            _ => return Err(wrong()),
        };
        ids.extend(numbers.into_iter().map(|number| ObjectId::new(kind, number)));
    }
    Ok(ids)
}

/// The error with the style's file and line: where it happened, or else where the callback begins.
fn explain(error: &mlua::Error, style: &Style, budget: &InstructionLimit, callback: Option<&Function>) -> Error {
    let mut cause = error;
    let mut trace = "";
    while let mlua::Error::CallbackError { traceback, cause: inner } = cause {
        trace = traceback;
        cause = inner;
    }
    let (kind, text) = match cause {
        mlua::Error::MemoryError(_) => {
            (ErrorKind::Limit, format!("the style needs more than its limit of {} MB", style.limits.memory >> 20))
        }
        mlua::Error::RuntimeError(text) if budget.is_spent() => (ErrorKind::Limit, text.clone()),
        mlua::Error::RuntimeError(text) => (ErrorKind::Input, text.clone()),
        other => (ErrorKind::Input, other.to_string()),
    };
    let (message, trace) = text.split_once("\nstack traceback:").unwrap_or((&text, trace));
    // A line of the library would tell the style's author nothing.
    let own = place_in(message).filter(|place| place.starts_with("osmtide:"));
    let message = own.map_or(message, |place| message[place.len() + 1..].trim_start());
    let mut error = Error::new(kind, message);
    if place_in(message).is_none() {
        let mut places = trace.lines().filter_map(|line| place_in(line.trim_start()));
        let start =
            callback.map(Function::info).and_then(|info| Some(format!("{}:{}", info.short_src?, info.line_defined?)));
        let place = places.find(|place| !place.starts_with("osmtide:")).map(str::to_owned).or(start);
        error = error.at(place.unwrap_or_else(|| style.path.display().to_string()));
    }
    match cause {
        mlua::Error::MemoryError(_) => error.with_hint("if it is meant to keep that much, raise --style-memory"),
        _ => error,
    }
}

/// The `file:line` at the start of a message.
fn place_in(text: &str) -> Option<&str> {
    let (place, _) = text.split_once(": ")?;
    place.rsplit_once(':')?.1.parse::<u32>().ok().map(|_| place)
}
