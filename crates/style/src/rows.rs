//! The rows that a style has made.

use std::collections::BTreeMap;
use std::iter;

use osmtide_model::ObjectId;

/// How the fields of a row are written.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Form {
    /// As PostgreSQL receives their types, which is the quickest.
    Binary,
    /// As PostgreSQL reads their types from text.
    Text,
}

/// Rows of one table, in the order in which they were inserted.
#[derive(Debug, Default)]
pub struct Rows {
    bytes: Vec<u8>,
    entries: Vec<Entry>,
}

#[derive(Debug)]
struct Entry {
    object: Option<ObjectId>,
    place: u64,
    start: usize,
    end: usize,
}

/// One row.
#[derive(Clone, Copy, Debug)]
pub struct Row<'a> {
    /// The object that it was made of, unless it was made between objects.
    pub object: Option<ObjectId>,
    /// A number that is close for rows whose first geometries are.
    pub place: u64,
    /// A tuple of binary `COPY`, whatever the form of the fields: their count, and each with its length.
    pub bytes: &'a [u8],
}

impl Rows {
    /// Whether there are none.
    pub fn is_empty(&self) -> bool {
        self.entries.is_empty()
    }

    /// The rows in order.
    pub fn iter(&self) -> impl Iterator<Item = Row<'_>> + Clone {
        let bytes = &self.bytes;
        self.entries.iter().map(|entry| Row {
            object: entry.object,
            place: entry.place,
            bytes: &bytes[entry.start..entry.end],
        })
    }

    /// Keeps the rows of the objects that are wanted.
    pub fn retain(&mut self, mut is_wanted: impl FnMut(ObjectId) -> bool) {
        self.entries.retain(|entry| entry.object.is_none_or(&mut is_wanted));
    }

    pub(crate) fn push(&mut self, row: Row<'_>) {
        let start = self.bytes.len();
        self.bytes.extend_from_slice(row.bytes);
        self.entries.push(Entry { object: row.object, place: row.place, start, end: self.bytes.len() });
    }

    pub(crate) fn memory(&self) -> usize {
        self.bytes.len() + self.entries.len() * size_of::<Entry>()
    }
}

impl<'a> Row<'a> {
    /// The fields of such a tuple. Null is `None`.
    pub fn fields_of(tuple: &'a [u8]) -> impl Iterator<Item = Option<&'a [u8]>> {
        let mut rest = tuple.get(2..).unwrap_or_default();
        iter::from_fn(move || {
            let length = i32::from_be_bytes(*rest.split_off(..4)?.first_chunk()?);
            Some(usize::try_from(length).ok().and_then(|length| rest.split_off(..length)))
        })
    }
}

/// What a style wanted to insert, and could not.
#[derive(Clone, Debug, Default)]
pub struct LeftOut {
    /// The rows that lacked a valid geometry, by fault.
    pub broken: BTreeMap<&'static str, u64>,
    /// The values that became null, by `table.column`.
    pub unparsed: BTreeMap<String, u64>,
}

impl LeftOut {
    pub(crate) fn add(&mut self, other: Self) {
        for (fault, count) in other.broken {
            *self.broken.entry(fault).or_default() += count;
        }
        for (column, count) in other.unparsed {
            *self.unparsed.entry(column).or_default() += count;
        }
    }
}
