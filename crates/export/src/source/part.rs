//! Which objects of a source a pass needs.

use std::ops::RangeInclusive;

use osmtide_model::{IdSet, ObjectId, ObjectList, ObjectType, Result};
use osmtide_store::View;

use crate::scope::{Lists, fetch};

/// What is needed of one type.
#[derive(Clone, Copy)]
pub(crate) enum Share<'a> {
    Nothing,
    All,
    /// The set may hold other types too.
    Ids(&'a IdSet),
}

/// A share of each type.
#[derive(Clone, Copy)]
pub(crate) struct Part<'a>(pub [Share<'a>; 3]);

impl<'a> Part<'a> {
    /// Objects of one type: all, or those `among` some.
    pub fn of_type(kind: ObjectType, among: Option<&'a IdSet>) -> Self {
        let mut shares = [Share::Nothing; 3];
        shares[kind as usize] = among.map_or(Share::All, Share::Ids);
        Self(shares)
    }

    #[inline]
    pub fn covers(self, id: ObjectId) -> bool {
        match self.0[id.kind as usize] {
            Share::Nothing => false,
            Share::All => true,
            Share::Ids(ids) => ids.contains(id),
        }
    }

    /// The first id that it covers, from `start` on.
    pub fn first_from(self, start: ObjectId) -> Option<ObjectId> {
        ObjectType::ALL.into_iter().filter(|&kind| kind >= start.kind).find_map(|kind| {
            let start = start.max(first_of(kind));
            match self.0[kind as usize] {
                Share::Nothing => None,
                Share::All => Some(start),
                Share::Ids(ids) => ids.first_from(start),
            }
        })
    }

    pub fn meets(self, ids: &RangeInclusive<ObjectId>) -> bool {
        self.first_from(*ids.start()).is_some_and(|id| ids.contains(&id))
    }

    /// Its objects in a view, in order and in bounded memory.
    pub fn lists(self, view: &'a View) -> impl Iterator<Item = Result<ObjectList>> + 'a {
        ObjectType::ALL.into_iter().flat_map(move |kind| -> Lists<'a> {
            match self.0[kind as usize] {
                Share::Nothing => Box::new(std::iter::empty()),
                Share::All => Box::new(view.scan_type(kind)),
                Share::Ids(ids) => fetch(view, ids.of_type(kind)),
            }
        })
    }
}

/// The id that sorts before all others of its type.
pub(crate) fn first_of(kind: ObjectType) -> ObjectId {
    ObjectId::new(kind, 0)
}
