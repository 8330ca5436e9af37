//! Which relations are drawn as lines.

use std::str::FromStr;

use osmtide_model::{Error, ObjectRef, ObjectType, Result};

/// A kind of relation that has [lines](crate::build_lines), where they are asked for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LineRelation {
    /// `type=route`. It has no other geometry.
    Route,
    /// `type=boundary`, or `type=multipolygon` with the key `boundary`. It is an area too.
    Boundary,
}

impl LineRelation {
    /// The object's kind, if it is such a relation.
    #[inline]
    pub fn of(object: ObjectRef<'_>) -> Option<Self> {
        if object.id().kind != ObjectType::Relation {
            return None;
        }
        match object.tag("type")? {
            "route" => Some(Self::Route),
            "boundary" => Some(Self::Boundary),
            "multipolygon" => object.tag("boundary").map(|_| Self::Boundary),
            _ => None,
        }
    }
}

impl FromStr for LineRelation {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        match text.trim() {
            "routes" | "route" => Ok(Self::Route),
            "boundaries" | "boundary" => Ok(Self::Boundary),
            _ => Err(Error::usage(format_args!("{text:?} is not routes or boundaries"))),
        }
    }
}
