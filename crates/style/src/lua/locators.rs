//! `define_locator` and the methods of a locator.

use std::collections::BTreeSet;
use std::rc::Rc;

use mlua::{AnyUserData, Lua, Table, Value};

use super::define::{class, receiver};
use super::geometry::LuaGeometry;
use super::options::Options;
use super::{Shared, refuse};
use crate::geometry::Envelope;
use crate::locator::RegionOrigin;

#[derive(Clone, Copy)]
struct Handle(usize);

pub(super) fn install(lua: &Lua, api: &Table, shared: &Rc<Shared>) -> mlua::Result<()> {
    let methods = class(lua, api, "Locator", |handle: &Handle| (handle.0 + 1).to_string())?;
    methods.set("name", lua.create_function(|_, this: AnyUserData| this.user_value::<Value>())?)?;

    let own = shared.clone();
    let add_box = move |_: &Lua, (this, name, west, south, east, north): (Value, String, f64, f64, f64, f64)| {
        if !(west <= east && south <= north) {
            return refuse("add_bbox needs a name, and then west, south, east and north");
        }
        add(&own, &this, "add_bbox", RegionOrigin::Box(name, Envelope { min: [west, south], max: [east, north] }))
    };
    methods.set("add_bbox", lua.create_function(add_box)?)?;

    let own = shared.clone();
    let add_query =
        move |_: &Lua, (this, query): (Value, String)| add(&own, &this, "add_from_db", RegionOrigin::Query(query));
    methods.set("add_from_db", lua.create_function(add_query)?)?;

    type Answer = fn(&Lua, &mut dyn Iterator<Item = &str>) -> mlua::Result<Value>;
    let question = |name: &'static str, answer: Answer| {
        let shared = shared.clone();
        let ask = move |lua: &Lua, (this, geometry): (Value, Value)| {
            let Handle(index) = receiver(&this, name)?;
            let geometry = LuaGeometry::of(&geometry, name)?;
            let Some(locators) = shared.locators.get() else { return refuse(format_args!("{name} is for callbacks")) };
            answer(lua, &mut locators[index].intersecting(geometry.in_degrees(name)?))
        };
        methods.set(name, lua.create_function(ask)?)
    };
    question("first_intersecting", |lua, names| lua.pack(names.next()))?;
    question("all_intersecting", |lua, names| lua.create_sequence_from(BTreeSet::from_iter(names)).map(Value::Table))?;

    let shared = shared.clone();
    let define = move |lua: &Lua, options: Value| {
        shared.require_loading("define_locator")?;
        let options = Options::new(options, "a locator")?;
        let handle = lua.create_any_userdata(Handle(shared.locator_sources.borrow().len()))?;
        handle.set_user_value(options.text("name")?.unwrap_or_default())?;
        shared.locator_sources.borrow_mut().push(Vec::new());
        options.finish(&shared).map(|()| handle)
    };
    api.set("define_locator", lua.create_function(define)?)
}

fn add(shared: &Shared, this: &Value, method: &str, source: RegionOrigin) -> mlua::Result<()> {
    shared.require_loading(method)?;
    let Handle(index) = receiver(this, method)?;
    shared.locator_sources.borrow_mut()[index].push(source);
    Ok(())
}
