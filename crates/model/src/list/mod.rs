//! Many objects in a few allocations.

mod build;
mod object_ref;

use std::collections::BTreeMap;
use std::fmt;
use std::ops::Range;

use crate::{Location, Meta, Object, ObjectId, ObjectType};

pub use object_ref::{ObjectRef, WayNodes};

/// A string of one [`ObjectList`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct StringId(pub u32);

impl StringId {
    /// The empty string, which every list has.
    pub const EMPTY: Self = Self(0);
}

#[derive(Clone, Copy, Default)]
struct Span {
    start: u32,
    end: u32,
}

impl Span {
    /// The items from `*start` to `length`. Moves `*start` past them.
    #[inline]
    fn close(start: &mut u32, length: usize) -> Self {
        let end = length as u32;
        Self { start: std::mem::replace(start, end), end }
    }

    #[inline]
    fn range(self) -> Range<usize> {
        self.start as usize..self.end as usize
    }
}

#[derive(Clone, Copy)]
enum PackedBody {
    Node(Location),
    NodeWithoutLocation,
    Way(Span),
    Relation(Span),
}

#[derive(Clone)]
struct Record {
    id: i64,
    meta: Meta,
    user: StringId,
    tags: Span,
    shape: PackedBody,
}

/// Where the parts of the object under construction begin.
#[derive(Clone, Default)]
struct Open {
    tags: u32,
    way_nodes: u32,
    members: u32,
    last_way_node: i64,
}

/// Objects in the order in which they were added: a block of a file, a page, or a piece of a diff.
#[derive(Clone)]
pub struct ObjectList {
    records: Vec<Record>,
    text: String,
    /// String `n` is `text[string_bounds[n]..string_bounds[n + 1]]`.
    string_bounds: Vec<usize>,
    tags: Vec<[StringId; 2]>,
    /// Zigzag varint differences, as in PBF, so that a way passes from block to block as a copy of bytes.
    way_nodes: Vec<u8>,
    members: Vec<(ObjectType, StringId, i64)>,
    /// Keyed by the start of the way's nodes. Only files with `LocationsOnWays` have any.
    way_locations: BTreeMap<u32, Vec<Option<Location>>>,
    open: Open,
}

impl Default for ObjectList {
    fn default() -> Self {
        Self {
            records: Vec::new(),
            text: String::new(),
            string_bounds: vec![0, 0],
            tags: Vec::new(),
            way_nodes: Vec::new(),
            members: Vec::new(),
            way_locations: BTreeMap::new(),
            open: Open::default(),
        }
    }
}

impl ObjectList {
    /// The number of objects.
    #[inline]
    pub fn len(&self) -> usize {
        self.records.len()
    }

    /// Whether there are no objects.
    pub fn is_empty(&self) -> bool {
        self.records.is_empty()
    }

    /// The object at `index`, which must be below [`Self::len`].
    #[inline]
    pub fn get(&self, index: usize) -> ObjectRef<'_> {
        ObjectRef { list: self, record: &self.records[index] }
    }

    /// The objects in order.
    #[inline]
    pub fn iter(&self) -> impl ExactSizeIterator<Item = ObjectRef<'_>> + DoubleEndedIterator + Clone {
        self.records.iter().map(|record| ObjectRef { list: self, record })
    }

    /// In a sorted list, the index of the first object at or after `id`.
    pub fn lower_bound(&self, id: ObjectId) -> usize {
        self.records.partition_point(|record| ObjectRef { list: self, record }.id() < id)
    }

    /// The bytes of memory in use.
    pub fn memory(&self) -> usize {
        size_of_val(&self.records[..])
            + self.text.len()
            + size_of_val(&self.string_bounds[..])
            + size_of_val(&self.tags[..])
            + self.way_nodes.len()
            + size_of_val(&self.members[..])
    }
}

// The layout is not part of the library's promise.
#[doc(hidden)]
impl ObjectList {
    /// The text of one of this list's strings.
    #[inline]
    pub fn string(&self, id: StringId) -> &str {
        let at = id.0 as usize;
        &self.text[self.string_bounds[at]..self.string_bounds[at + 1]]
    }

    /// Whether every string has at most this many bytes, and no NUL.
    pub fn has_only_plain_strings(&self, most: usize) -> bool {
        self.string_bounds.array_windows().all(|[start, end]| end - start <= most) && !self.text.contains('\0')
    }

    /// The number of strings, the empty one included.
    pub fn string_count(&self) -> usize {
        self.string_bounds.len() - 1
    }
}

impl<'a> FromIterator<&'a Object> for ObjectList {
    fn from_iter<I: IntoIterator<Item = &'a Object>>(objects: I) -> Self {
        let mut list = Self::default();
        objects.into_iter().for_each(|object| list.push_owned(object));
        list
    }
}

impl fmt::Debug for ObjectList {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_list().entries(self.iter()).finish()
    }
}
