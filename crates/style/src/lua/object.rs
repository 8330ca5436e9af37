//! The object that a callback is given.

use std::rc::Rc;

use mlua::{Lua, LuaString, Table, Value};
use osmtide_export::Parts;
use osmtide_model::{ObjectId, ObjectRef, ObjectType};

use super::geometry::{Heap, corners};
use super::{Shared, refuse};
use crate::geometry::build::{self, ShapeOrFault};
use crate::geometry::{Envelope, Kind, Shape, Srid};
use crate::run::StyleChunk;

/// What the style has been called for.
#[derive(Default)]
pub(super) enum Current {
    /// To be loaded, or after the objects of a type.
    #[default]
    Nothing,
    Object {
        batch: Rc<StyleChunk>,
        index: usize,
        table: Table,
    },
    Deleted {
        id: ObjectId,
        table: Table,
    },
    Selecting,
}

/// A geometry of an object with its parts, or nothing for a type that has no such geometry.
type Constructor = fn(ObjectRef<'_>, &Parts) -> Option<ShapeOrFault>;

const CONSTRUCTORS: [(&str, Constructor); 6] = [
    ("as_linestring", |object, parts| (object.id().kind == ObjectType::Way).then(|| build::line(object, parts))),
    ("as_polygon", |object, parts| (object.id().kind == ObjectType::Way).then(|| build::polygon(object, parts))),
    ("as_multipoint", |object, parts| match object.id().kind {
        ObjectType::Node => Some(build::node(object)),
        ObjectType::Way => None,
        ObjectType::Relation => Some(build::of_members(object, parts, Kind::MultiPoint)),
    }),
    ("as_multilinestring", |object, parts| match object.id().kind {
        ObjectType::Node => None,
        ObjectType::Way => Some(build::line(object, parts)),
        ObjectType::Relation => Some(build::of_members(object, parts, Kind::MultiLine)),
    }),
    ("as_multipolygon", |object, parts| match object.id().kind {
        ObjectType::Node => None,
        ObjectType::Way => Some(build::polygon(object, parts)),
        ObjectType::Relation => Some(build::multipolygon(object, parts)),
    }),
    ("as_geometrycollection", |object, parts| {
        (object.id().kind == ObjectType::Relation).then(|| build::of_members(object, parts, Kind::Collection))
    }),
];

/// Makes the Lua tables of objects.
pub(super) struct ObjectTables {
    metatable: Table,
    types: [LuaString; 3],
}

impl ObjectTables {
    pub(super) fn install(lua: &Lua, api: &Table, shared: &Rc<Shared>, heap: &Rc<Heap>) -> mlua::Result<Self> {
        let methods = lua.create_table()?;
        api.set("OSMObject", &methods)?;
        for (name, construct) in CONSTRUCTORS {
            let shared = shared.clone();
            let heap = heap.clone();
            let method =
                move |lua: &Lua, this: Value| heap.make(lua, shape(&shared, &this, name, construct)?, Srid::Degrees);
            methods.set(name, lua.create_function(method)?)?;
        }

        let own = shared.clone();
        let heap = heap.clone();
        let as_point = move |lua: &Lua, (this, number, more): (Value, Option<i64>, Value)| {
            if !more.is_nil() {
                return refuse("as_point takes one number at most");
            }
            let shape = shape(&own, &this, "as_point", |object, parts| match object.id().kind {
                ObjectType::Node => Some(build::node(object)),
                ObjectType::Way => Some(build::way_node(object, parts, number.unwrap_or(1).max(-i64::MAX))),
                ObjectType::Relation => None,
            })?;
            heap.make(lua, shape, Srid::Degrees)
        };
        methods.set("as_point", lua.create_function(as_point)?)?;

        let shared = shared.clone();
        let get_bbox = move |lua: &Lua, this: Value| {
            let bounds = with_current(&shared, &this, "get_bbox", |object, parts| {
                osmtide_geometry::bounds(object, &mut parts.lookup()).ok()
            })?;
            let ends = bounds.into_iter().flat_map(|bounds| [bounds.min, bounds.max]);
            corners(lua, Envelope::around(ends.map(|end| [end.lon(), end.lat()])))
        };
        methods.set("get_bbox", lua.create_function(get_bbox)?)?;

        let [node, way, relation] = ObjectType::ALL.map(|kind| lua.create_string(kind.name()));
        Ok(Self { metatable: lua.create_table_from([("__index", methods)])?, types: [node?, way?, relation?] })
    }

    /// Its type, its id, and what is known of its version.
    pub(super) fn bare(&self, lua: &Lua, object: ObjectRef<'_>) -> mlua::Result<Table> {
        let table = lua.create_table_with_capacity(0, 10)?;
        let meta = object.meta();
        table.raw_set("id", object.id().id)?;
        table.raw_set("type", &self.types[object.id().kind as usize])?;
        for (key, number) in [("version", meta.version), ("changeset", meta.changeset), ("uid", meta.uid)] {
            if number != 0 {
                table.raw_set(key, number)?;
            }
        }
        if let Some(time) = meta.timestamp {
            table.raw_set("timestamp", time.seconds())?;
        }
        if !object.user().is_empty() {
            table.raw_set("user", object.user())?;
        }
        Ok(table)
    }

    /// With its tags, its nodes or members, and its methods.
    pub(super) fn whole(&self, lua: &Lua, object: ObjectRef<'_>) -> mlua::Result<Table> {
        let table = self.bare(lua, object)?;
        table.raw_set("tags", lua.create_table_from(object.tags())?)?;
        match object.id().kind {
            ObjectType::Node => {}
            ObjectType::Way => {
                let nodes = Vec::from_iter(object.way_nodes());
                table.raw_set("is_closed", !nodes.is_empty() && nodes.first() == nodes.last())?;
                table.raw_set("nodes", lua.create_sequence_from(nodes)?)?;
            }
            ObjectType::Relation => {
                let members = lua.create_table_with_capacity(object.members().len(), 0)?;
                for (id, role) in object.members() {
                    let member = lua.create_table_with_capacity(0, 3)?;
                    member.raw_set("type", &id.kind.name()[..1])?;
                    member.raw_set("ref", id.id)?;
                    member.raw_set("role", role)?;
                    members.raw_push(member)?;
                }
                table.raw_set("members", members)?;
            }
        }
        table.set_metatable(Some(self.metatable.clone()))?;
        Ok(table)
    }
}

fn shape(
    shared: &Shared,
    this: &Value,
    method: &str,
    construct: impl FnOnce(ObjectRef<'_>, &Parts) -> Option<ShapeOrFault>,
) -> mlua::Result<Shape> {
    let built = with_current(shared, this, method, construct)?;
    Ok(built.inspect_err(|fault| shared.fault.set(Some(fault.name()))).unwrap_or(Shape::Null))
}

/// Only the object in hand has its parts. As in osm2pgsql, a method that is called with a dot means that one too.
fn with_current<T>(
    shared: &Shared,
    this: &Value,
    method: &str,
    read: impl FnOnce(ObjectRef<'_>, &Parts) -> Option<T>,
) -> mlua::Result<T> {
    let Current::Object { batch, index, table } = &*shared.current.borrow() else {
        return refuse(format_args!("{method} is only for the callbacks that process an object"));
    };
    let object = batch.objects.get(*index);
    if let Some(other) = this.as_table().filter(|&this| this != table)
        && other.raw_get::<Option<i64>>("id")?.is_some_and(|id| id != object.id().id)
    {
        return refuse(format_args!("{method} was called on an earlier object; keep its geometry instead"));
    }
    let wrong_type = || refuse(format_args!("a {} has no {method}", object.id().kind.name()));
    read(object, &batch.parts).map_or_else(wrong_type, Ok)
}
