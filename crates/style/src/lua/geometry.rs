//! Geometries as Lua values.

use std::cell::Cell;
use std::rc::Rc;

use mlua::{AnyUserData, FromLuaMulti, IntoLuaMulti, Lua, MetaMethod, MultiValue, Table, UserDataFields};
use mlua::{UserDataMethods, UserDataRef, Value};

use super::refuse;
use crate::geometry::{Envelope, Shape, Srid, Xy};

/// The bytes of geometries that are never worth a collection.
const SMALL_HEAP: usize = 16 << 20;
/// About what a member takes beside its points.
const MEMBER_SIZE: usize = 64;

/// The memory of the geometries that Lua holds. Its collector takes each for a few bytes, so this one prompts it.
pub(super) struct Heap {
    used: Cell<usize>,
    next_collection: Cell<usize>,
    limit: usize,
}

pub(super) struct LuaGeometry {
    pub(super) shape: Shape,
    pub(super) srid: Srid,
    size: usize,
    heap: Rc<Heap>,
}

pub(super) fn out_of_memory<T>() -> mlua::Result<T> {
    Err(mlua::Error::MemoryError(String::new()))
}

impl Heap {
    pub(super) fn make(self: &Rc<Self>, lua: &Lua, shape: Shape, srid: Srid) -> mlua::Result<AnyUserData> {
        let size = shape.point_count() * size_of::<Xy>() + shape.members().len() * MEMBER_SIZE;
        if self.used.get() + size > self.next_collection.get() {
            lua.gc_collect()?;
            let needed = self.used.get() + size;
            if needed > self.limit {
                return out_of_memory();
            }
            self.next_collection.set((2 * needed + lua.used_memory() + SMALL_HEAP).min(self.limit + SMALL_HEAP));
        }
        self.used.set(self.used.get() + size);
        lua.create_any_userdata(LuaGeometry { shape, srid, size, heap: self.clone() })
    }
}

impl Drop for LuaGeometry {
    fn drop(&mut self) {
        self.heap.used.set(self.heap.used.get() - self.size);
    }
}

impl LuaGeometry {
    /// The geometry that a function was given.
    pub(super) fn of(value: &Value, function: &str) -> mlua::Result<UserDataRef<Self>> {
        match value.as_userdata().and_then(|data| data.borrow().ok()) {
            Some(geometry) => Ok(geometry),
            None => refuse(format_args!("{function} needs a geometry, not {}", value.type_name())),
        }
    }

    pub(super) fn in_degrees(&self, function: &str) -> mlua::Result<&Shape> {
        if self.srid != Srid::Degrees && self.shape != Shape::Null {
            return refuse(format_args!("{function} needs a geometry in 4326, not one that was transformed"));
        }
        Ok(&self.shape)
    }

    /// Another in the same coordinates.
    fn with(&self, lua: &Lua, shape: Shape) -> mlua::Result<AnyUserData> {
        self.heap.make(lua, shape, self.srid)
    }

    fn transform(&self, lua: &Lua, code: i64) -> mlua::Result<AnyUserData> {
        let srid = Srid::from_code(code).or_else(refuse)?;
        let shape = if srid == self.srid { self.shape.clone() } else { srid.project(self.in_degrees("transform")?) };
        self.heap.make(lua, shape, srid)
    }

    fn segmentize(&self, lua: &Lua, longest: f64) -> mlua::Result<AnyUserData> {
        if longest.is_nan() || longest <= 0.0 {
            return refuse("segmentize needs a length above 0");
        }
        if self.shape.length() / longest > (self.heap.limit / (2 * MEMBER_SIZE)) as f64 {
            return out_of_memory();
        }
        self.with(lua, self.shape.segmentize(longest))
    }

    fn pole(&self, lua: &Lua, options: Option<Table>) -> mlua::Result<AnyUserData> {
        let stretch = options.map_or(Ok(None), |options| options.get::<Option<f64>>("stretch"))?.unwrap_or(1.0);
        if !stretch.is_normal() || stretch < 0.0 {
            return refuse("`stretch` must be a number above 0");
        }
        self.with(lua, self.shape.pole_of_inaccessibility(stretch))
    }
}

/// West, south, east and north, or nothing.
pub(super) fn corners(lua: &Lua, envelope: Option<Envelope>) -> mlua::Result<MultiValue> {
    match envelope {
        Some(Envelope { min, max }) => (min[0], min[1], max[0], max[1]).into_lua_multi(lua),
        None => Value::Nil.into_lua_multi(lua),
    }
}

struct Methods<'a> {
    lua: &'a Lua,
    table: Table,
}

impl Methods<'_> {
    fn add<A: FromLuaMulti, R: IntoLuaMulti>(
        &self,
        name: &'static str,
        method: impl Fn(&LuaGeometry, &Lua, A) -> mlua::Result<R> + 'static,
    ) -> mlua::Result<()> {
        let call =
            move |lua: &Lua, (this, arguments): (Value, A)| method(&*LuaGeometry::of(&this, name)?, lua, arguments);
        self.table.set(name, self.lua.create_function(call)?)
    }
}

pub(super) fn install(lua: &Lua, api: &Table, limit: usize) -> mlua::Result<Rc<Heap>> {
    let methods = Methods { lua, table: lua.create_table()? };
    api.set("Geometry", &methods.table)?;
    methods.add("area", |this, _, ()| Ok(this.shape.area()))?;
    methods.add("centroid", |this, lua, ()| this.with(lua, this.shape.centroid()))?;
    methods.add("geometry_n", |this, lua, number: i64| {
        let member = usize::try_from(number).ok().and_then(|number| this.shape.members().get(number.checked_sub(1)?));
        this.with(lua, member.cloned().unwrap_or(Shape::Null))
    })?;
    methods.add("geometry_type", |this, _, ()| Ok(this.shape.name()))?;
    methods.add("get_bbox", |this, lua, ()| corners(lua, this.shape.envelope()))?;
    methods.add("is_null", |this, _, ()| Ok(this.shape == Shape::Null))?;
    methods.add("length", |this, _, ()| Ok(this.shape.length()))?;
    methods.add("line_merge", |this, lua, ()| this.with(lua, this.shape.line_merge()))?;
    methods.add("n_points", |this, _, ()| Ok(this.shape.point_count()))?;
    methods.add("num_geometries", |this, _, ()| Ok(this.shape.members().len()))?;
    methods.add("pole_of_inaccessibility", LuaGeometry::pole)?;
    methods.add("segmentize", LuaGeometry::segmentize)?;
    methods.add("simplify", |this, lua, tolerance: f64| this.with(lua, this.shape.simplify(tolerance)))?;
    methods.add("spherical_area", |this, _, ()| Ok(this.in_degrees("spherical_area")?.spherical_area()))?;
    methods.add("spherical_length", |this, _, ()| Ok(this.in_degrees("spherical_length")?.spherical_length()))?;
    methods.add("srid", |this, _, ()| Ok(this.srid.code()))?;
    methods.add("transform", LuaGeometry::transform)?;
    lua.register_userdata_type::<LuaGeometry>(|registry| {
        registry.add_meta_field(MetaMethod::Index, methods.table.clone());
        registry.add_meta_method(MetaMethod::Len, |_, this, ()| Ok(this.shape.members().len()));
        registry.add_meta_method(MetaMethod::ToString, |_, this, ()| Ok(this.shape.name()));
        registry.add_meta_function(MetaMethod::Eq, |_, (a, b): (Value, Value)| {
            let (Ok(a), Ok(b)) = (LuaGeometry::of(&a, "=="), LuaGeometry::of(&b, "==")) else { return Ok(false) };
            Ok(a.srid == b.srid && a.shape == b.shape)
        });
    })?;
    Ok(Rc::new(Heap { used: Cell::new(0), next_collection: Cell::new(SMALL_HEAP), limit }))
}
