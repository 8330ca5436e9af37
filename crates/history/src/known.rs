//! The parts of a version as tables and logs show them, with `None` for what the file does not have.

use osmtide_model::{ObjectId, ObjectRef};
use serde::Serialize;

/// A version, changeset or user id, unless it is unknown.
pub(crate) fn number(number: u32) -> Option<u32> {
    (number != 0).then_some(number)
}

/// Who uploaded a version.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct Author<'a> {
    /// The changeset.
    pub changeset: Option<u32>,
    /// The user's id.
    pub uid: Option<u32>,
    /// The user's name.
    pub user: Option<&'a str>,
}

impl<'a> Author<'a> {
    /// The author of a version.
    pub fn of(version: ObjectRef<'a>) -> Self {
        let user = Some(version.user()).filter(|name| !name.is_empty());
        Self { changeset: number(version.meta().changeset), uid: number(version.meta().uid), user }
    }
}

/// A member of a relation.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize)]
pub struct KnownMember<'a> {
    /// The object referred to.
    #[serde(flatten)]
    pub id: ObjectId,
    /// Its role, which may be empty.
    pub role: &'a str,
}

impl<'a> KnownMember<'a> {
    pub(crate) fn all_of(relation: ObjectRef<'a>) -> Vec<Self> {
        relation.members().map(|(id, role)| Self { id, role }).collect()
    }
}
