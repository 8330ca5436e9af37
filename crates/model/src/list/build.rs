//! Filling a list.
//!
//! To add an object, add its tags and its nodes or members, then call the `finish_` method of its type.
//! A list must stay below 2³² of each part, so readers start a new one after some megabytes.

use super::{ObjectList, ObjectRef, PackedBody, Record, Span, StringId};
use crate::{Body, Location, Meta, Object, ObjectId, ObjectType, varint};

impl ObjectList {
    /// Copies an object from another list.
    pub fn push(&mut self, object: ObjectRef<'_>) {
        self.add_tags(object.tags());
        self.add_packed_way_nodes(object.way_nodes().packed());
        self.add_way_locations(object.way_locations().to_vec());
        self.add_members(object.members());
        let user = self.add_user(object.user());
        self.finish_object(object.id(), *object.meta(), user, object.location());
    }

    /// Copies an object that owns its parts.
    pub fn push_owned(&mut self, object: &Object) {
        self.add_tags(object.tags.iter().map(|(key, value)| (key.as_str(), value.as_str())));
        let mut location = None;
        match &object.body {
            Body::Node(known) => location = *known,
            Body::Way(nodes) => nodes.iter().for_each(|&node| self.add_way_node(node)),
            Body::Relation(members) => self.add_members(members.iter().map(|member| (member.id, member.role.as_str()))),
        }
        let user = self.add_user(&object.user);
        self.finish_object(object.object_id(), object.meta, user, location);
    }

    /// Adds an object that has nothing but its id and `meta`, as the record of a delete does.
    pub fn push_empty(&mut self, id: ObjectId, meta: Meta) {
        self.finish_object(id, meta, StringId::EMPTY, None);
    }
}

#[doc(hidden)]
impl ObjectList {
    /// Makes room for this many more objects.
    pub fn reserve(&mut self, objects: usize) {
        self.records.reserve(objects);
    }

    /// Adds a string without looking for an equal one. Ids count up from 1.
    #[inline]
    pub fn add_string(&mut self, text: &str) -> StringId {
        self.text.push_str(text);
        self.string_bounds.push(self.text.len());
        StringId(self.string_bounds.len() as u32 - 2)
    }

    /// Adds a tag to the object under construction.
    #[inline]
    pub fn add_tag(&mut self, key: StringId, value: StringId) {
        self.tags.push([key, value]);
    }

    /// Adds a node to the way under construction.
    #[inline]
    pub fn add_way_node(&mut self, id: i64) {
        varint::write(&mut self.way_nodes, varint::zigzag(id.wrapping_sub(self.open.last_way_node)));
        self.open.last_way_node = id;
    }

    /// Gives the way under construction all its nodes, in the form of [`WayNodes::packed`].
    /// The bytes must pass [`varint::is_well_formed`].
    #[inline]
    pub fn add_packed_way_nodes(&mut self, packed: &[u8]) {
        self.way_nodes.extend_from_slice(packed);
    }

    /// Gives the way under construction a location for each of its nodes.
    pub fn add_way_locations(&mut self, locations: Vec<Option<Location>>) {
        if !locations.is_empty() {
            self.way_locations.insert(self.open.way_nodes, locations);
        }
    }

    /// Adds a member to the relation under construction.
    #[inline]
    pub fn add_member(&mut self, member: ObjectId, role: StringId) {
        self.members.push((member.kind, role, member.id));
    }

    /// Completes a node.
    #[inline]
    pub fn finish_node(&mut self, id: i64, meta: Meta, user: StringId, location: Option<Location>) {
        self.finish(id, meta, user, location.map_or(PackedBody::NodeWithoutLocation, PackedBody::Node));
    }

    /// Completes a way.
    #[inline]
    pub fn finish_way(&mut self, id: i64, meta: Meta, user: StringId) {
        self.open.last_way_node = 0;
        let nodes = Span::close(&mut self.open.way_nodes, self.way_nodes.len());
        self.finish(id, meta, user, PackedBody::Way(nodes));
    }

    /// Completes a relation.
    #[inline]
    pub fn finish_relation(&mut self, id: i64, meta: Meta, user: StringId) {
        let members = Span::close(&mut self.open.members, self.members.len());
        self.finish(id, meta, user, PackedBody::Relation(members));
    }

    /// Completes an object of any type. Only a node uses `location`.
    #[inline]
    pub fn finish_object(&mut self, id: ObjectId, meta: Meta, user: StringId, location: Option<Location>) {
        match id.kind {
            ObjectType::Node => self.finish_node(id.id, meta, user, location),
            ObjectType::Way => self.finish_way(id.id, meta, user),
            ObjectType::Relation => self.finish_relation(id.id, meta, user),
        }
    }

    #[inline]
    fn finish(&mut self, id: i64, meta: Meta, user: StringId, shape: PackedBody) {
        let tags = Span::close(&mut self.open.tags, self.tags.len());
        self.records.push(Record { id, meta, user, tags, shape });
    }

    /// Adds a user's name, sharing it with the previous object where that has the same one.
    #[inline]
    pub fn add_user(&mut self, name: &str) -> StringId {
        let previous = self.records.last().map_or(StringId::EMPTY, |record| record.user);
        self.reuse_or_add(previous, name)
    }

    /// Lets `edit` change the metadata of each object. It may set the user to [`StringId::EMPTY`].
    pub fn edit_metadata(&mut self, mut edit: impl FnMut(&mut Meta, &mut StringId)) {
        self.records.iter_mut().for_each(|record| edit(&mut record.meta, &mut record.user));
    }

    fn add_tags<'a>(&mut self, tags: impl Iterator<Item = (&'a str, &'a str)>) {
        for (key, value) in tags {
            let key = self.add_string(key);
            let value = self.add_string(value);
            self.add_tag(key, value);
        }
    }

    fn add_members<'a>(&mut self, members: impl Iterator<Item = (ObjectId, &'a str)>) {
        let mut role = StringId::EMPTY;
        for (member, name) in members {
            role = self.reuse_or_add(role, name);
            self.add_member(member, role);
        }
    }

    #[inline]
    fn reuse_or_add(&mut self, candidate: StringId, text: &str) -> StringId {
        match text {
            "" => StringId::EMPTY,
            _ if self.string(candidate) == text => candidate,
            _ => self.add_string(text),
        }
    }
}
