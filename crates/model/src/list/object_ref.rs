//! A borrowed view of one object in a list.

use std::fmt;

use super::{ObjectList, PackedBody, Record, Span, StringId};
use crate::{Body, Location, Member, Meta, Object, ObjectId, ObjectType, varint};

/// One object of an [`ObjectList`]. The parts that its type does not have are empty.
#[derive(Clone, Copy)]
pub struct ObjectRef<'a> {
    pub(super) list: &'a ObjectList,
    pub(super) record: &'a Record,
}

impl<'a> ObjectRef<'a> {
    /// The type and the number.
    #[inline]
    pub fn id(self) -> ObjectId {
        let kind = match self.record.shape {
            PackedBody::Node(_) | PackedBody::NodeWithoutLocation => ObjectType::Node,
            PackedBody::Way(_) => ObjectType::Way,
            PackedBody::Relation(_) => ObjectType::Relation,
        };
        ObjectId::new(kind, self.record.id)
    }

    /// Version, time, changeset, user id, and whether this is a delete.
    #[inline]
    pub fn meta(self) -> &'a Meta {
        &self.record.meta
    }

    /// The user's name, or empty if it is unknown.
    #[inline]
    pub fn user(self) -> &'a str {
        self.list.string(self.record.user)
    }

    /// Keys and values.
    #[inline]
    pub fn tags(self) -> impl ExactSizeIterator<Item = (&'a str, &'a str)> + Clone {
        self.tag_ids().iter().map(move |&[key, value]| (self.list.string(key), self.list.string(value)))
    }

    /// The value of the first tag with this key.
    pub fn tag(self, key: &str) -> Option<&'a str> {
        self.tags().find(|&(k, _)| k == key).map(|(_, value)| value)
    }

    /// A node's location.
    #[inline]
    pub fn location(self) -> Option<Location> {
        if let PackedBody::Node(location) = self.record.shape { Some(location) } else { None }
    }

    /// The ids of a way's nodes.
    #[inline]
    pub fn way_nodes(self) -> WayNodes<'a> {
        let span = if let PackedBody::Way(span) = self.record.shape { span } else { Span::default() };
        WayNodes { packed: &self.list.way_nodes[span.range()], last: 0 }
    }

    /// A relation's members and their roles.
    #[inline]
    pub fn members(self) -> impl ExactSizeIterator<Item = (ObjectId, &'a str)> + Clone {
        self.member_ids().map(move |(member, role)| (member, self.list.string(role)))
    }

    /// Whether location, nodes or members, and tags in their order are the same. Metadata is not compared.
    #[inline]
    pub fn same_content(self, other: ObjectRef<'_>) -> bool {
        self.same_shape(other) && self.tags().eq(other.tags())
    }

    #[inline]
    pub(crate) fn same_shape(self, other: ObjectRef<'_>) -> bool {
        match (self.record.shape, other.record.shape) {
            (PackedBody::Node(ours), PackedBody::Node(theirs)) => ours == theirs,
            _ => {
                let ours = self.way_nodes();
                let theirs = other.way_nodes();
                // A varint has more than one spelling, so only equal bytes settle it.
                self.location() == other.location()
                    && (ours.packed() == theirs.packed() || ours.eq(theirs))
                    && self.members().eq(other.members())
            }
        }
    }

    /// A copy that owns its parts.
    pub fn to_object(self) -> Object {
        let body = match self.id().kind {
            ObjectType::Node => Body::Node(self.location()),
            ObjectType::Way => Body::Way(self.way_nodes().collect()),
            ObjectType::Relation => {
                Body::Relation(self.members().map(|(id, role)| Member { id, role: role.to_owned() }).collect())
            }
        };
        let tags = self.tags().map(|(key, value)| (key.to_owned(), value.to_owned())).collect();
        Object { id: self.record.id, meta: self.record.meta, user: self.user().to_owned(), tags, body }
    }
}

#[doc(hidden)]
impl<'a> ObjectRef<'a> {
    /// The locations of a way's nodes, if its file had them on the way.
    #[inline]
    pub fn way_locations(self) -> &'a [Option<Location>] {
        match self.record.shape {
            PackedBody::Way(span) if span.start < span.end => {
                self.list.way_locations.get(&span.start).map_or(&[], |all| all)
            }
            _ => &[],
        }
    }

    /// The list that holds this object, and its strings.
    #[inline]
    pub fn list(self) -> &'a ObjectList {
        self.list
    }

    /// [`Self::user`] as an id in [`Self::list`], for encoders that translate each string once.
    #[inline]
    pub fn user_id(self) -> StringId {
        self.record.user
    }

    /// [`Self::tags`] as ids in [`Self::list`].
    #[inline]
    pub fn tag_ids(self) -> &'a [[StringId; 2]] {
        &self.list.tags[self.record.tags.range()]
    }

    /// [`Self::members`] with the roles as ids in [`Self::list`].
    #[inline]
    pub fn member_ids(self) -> impl ExactSizeIterator<Item = (ObjectId, StringId)> + Clone + use<'a> {
        let span = if let PackedBody::Relation(span) = self.record.shape { span } else { Span::default() };
        self.list.members[span.range()].iter().map(|&(kind, role, id)| (ObjectId::new(kind, id), role))
    }

    /// Roughly the bytes that the object takes in a block before compression, its strings aside.
    #[inline]
    pub fn weight(self) -> usize {
        let tags = 3 * self.record.tags.range().len();
        match self.record.shape {
            PackedBody::Node(_) | PackedBody::NodeWithoutLocation => 10 + tags,
            PackedBody::Way(nodes) => 28 + tags + nodes.range().len(),
            PackedBody::Relation(members) => 30 + tags + 5 * members.range().len(),
        }
    }
}

impl PartialEq for ObjectRef<'_> {
    #[inline]
    fn eq(&self, other: &Self) -> bool {
        self.id() == other.id()
            && self.meta() == other.meta()
            && self.user() == other.user()
            && self.same_content(*other)
    }
}

impl fmt::Debug for ObjectRef<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.to_object().fmt(f)
    }
}

/// The ids of a way's nodes, decoded as they are read.
#[derive(Clone, Debug)]
pub struct WayNodes<'a> {
    packed: &'a [u8],
    last: i64,
}

#[doc(hidden)]
impl<'a> WayNodes<'a> {
    /// The nodes not yet read, as zigzag varint differences. The first is from the last one read, or from 0.
    #[inline]
    pub fn packed(&self) -> &'a [u8] {
        self.packed
    }
}

impl Iterator for WayNodes<'_> {
    type Item = i64;

    #[inline]
    fn next(&mut self) -> Option<i64> {
        self.last = self.last.wrapping_add(varint::unzigzag(varint::read(&mut self.packed)?));
        Some(self.last)
    }

    fn count(self) -> usize {
        self.packed.iter().filter(|&&byte| byte < 0x80).count()
    }
}
