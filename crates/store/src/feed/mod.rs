//! The changes between two views: the objects that differ, and all whose geometry differs through them.

mod list;
mod net;
mod past;
mod step;

use std::fmt;

use osmtide_model::{Object, ObjectId};
use serde::Serialize;

pub use self::past::{Arrival, Occasion, Trace, TraceKind, Traces};
pub use self::step::Step;
pub(crate) use self::step::size_of_entries;

/// What became of an object between two revisions.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Action {
    /// Only the later revision has it.
    Create,
    /// Both have it, and it differs, if only in its metadata.
    Modify,
    /// Only the earlier revision has it.
    Delete,
    /// It is the same in both, but the geometry of a node or member is not.
    Indirect,
}

impl Action {
    /// The word for it.
    pub fn name(self) -> &'static str {
        ["create", "modify", "delete", "indirect"][self as usize]
    }
}

impl fmt::Display for Action {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

/// One object that differs between two revisions. The two views have its states.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Change {
    /// The object.
    pub id: ObjectId,
    /// What became of it.
    pub action: Action,
    /// Whether its tags differ, their order aside. For a create or delete, whether it has or had any.
    pub tags_changed: bool,
    /// Whether its location, nodes or members with their roles differ, or the geometry of any of those does.
    /// Only a modify can leave it false.
    pub geometry_changed: bool,
    /// For a delete, the diff's record. A repair has none.
    pub delete_record: Option<Object>,
}
