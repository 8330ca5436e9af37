//! The identity of an object, and the order of sorted files.

use std::cmp::Ordering;
use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use crate::{Error, Result, id_list};

/// Node, way or relation, in the order of a sorted file.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum ObjectType {
    /// A point.
    Node,
    /// A list of nodes.
    Way,
    /// A list of members with roles.
    Relation,
}

impl ObjectType {
    /// The three types, in order.
    pub const ALL: [Self; 3] = [Self::Node, Self::Way, Self::Relation];

    /// `node`, `way` or `relation`.
    pub fn name(self) -> &'static str {
        ["node", "way", "relation"][self as usize]
    }

    /// `n`, `w` or `r`.
    pub fn letter(self) -> char {
        ['n', 'w', 'r'][self as usize]
    }
}

/// Reads a name or its first letter.
impl FromStr for ObjectType {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        match text {
            "node" | "n" => Ok(Self::Node),
            "way" | "w" => Ok(Self::Way),
            "relation" | "r" => Ok(Self::Relation),
            _ => Err(Error::input(format_args!("{text:?} is not node, way or relation"))),
        }
    }
}

impl fmt::Display for ObjectType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

/// A type and an id, written `n123`, `w45` or `r6`.
///
/// Ids sort as in a sorted file: by type, then 0, -1, -2, …, then 1, 2, ….
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct ObjectId {
    /// The object's type.
    #[serde(rename = "type")]
    pub kind: ObjectType,
    /// Its number, unique within the type.
    pub id: i64,
}

impl ObjectId {
    /// The object of this type and number.
    #[inline]
    pub const fn new(kind: ObjectType, id: i64) -> Self {
        Self { kind, id }
    }

    /// The node with this number.
    #[inline]
    pub const fn node(id: i64) -> Self {
        Self::new(ObjectType::Node, id)
    }

    /// The way with this number.
    #[inline]
    pub const fn way(id: i64) -> Self {
        Self::new(ObjectType::Way, id)
    }

    /// The relation with this number.
    #[inline]
    pub const fn relation(id: i64) -> Self {
        Self::new(ObjectType::Relation, id)
    }

    /// The place of the number among all numbers, in the order of a sorted file.
    #[inline]
    fn rank(self) -> u64 {
        self.id.unsigned_abs() | u64::from(self.id > 0) << 63
    }

    /// A number that sorts as the id does within its type. A positive id is its own key.
    #[inline]
    pub fn key(self) -> i64 {
        if self.id > 0 { self.id } else { i64::MIN.wrapping_sub(self.id) }
    }

    /// The inverse of [`Self::key`].
    #[inline]
    pub fn from_key(kind: ObjectType, key: i64) -> Self {
        // The mapping happens to be its own inverse.
        Self::new(kind, Self::new(kind, key).key())
    }
}

impl Ord for ObjectId {
    #[inline]
    fn cmp(&self, other: &Self) -> Ordering {
        (self.kind, self.rank()).cmp(&(other.kind, other.rank()))
    }
}

impl PartialOrd for ObjectId {
    #[inline]
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

/// Reads `n1`, `N1`, `node/1`, `node 1`, or the URL of the object's page.
impl FromStr for ObjectId {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        match id_list::parse(text, None)?[..] {
            [id] => Ok(id),
            _ => Err(id_list::not_an_id(text)),
        }
    }
}

impl fmt::Display for ObjectId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{}", self.kind.letter(), self.id)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ids_sort_by_type_then_negatives_outwards_then_positives() {
        let sorted = "n0 n-1 n-2 n-9223372036854775808 n1 n2 n9223372036854775807 w-1 w1 r0";
        let ids: Vec<ObjectId> = sorted.split(' ').map(|id| id.parse().unwrap()).collect();
        assert!(ids.is_sorted_by(|a, b| a < b));
    }
}
