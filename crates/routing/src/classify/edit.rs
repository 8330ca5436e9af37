//! An object before and after the changes.

use osmtide_model::{ObjectId, ObjectList, ObjectRef};

/// Something before the changes, and after them.
pub(super) type Both<T> = [Option<T>; 2];

#[derive(Clone, Copy)]
pub(super) struct ChangedObject<'a> {
    pub id: ObjectId,
    pub states: Both<ObjectRef<'a>>,
}

impl<'a> ChangedObject<'a> {
    /// Each of the sorted `ids` with what the two sorted lists have of it. They have no other objects.
    pub fn pair(ids: &'a [ObjectId], lists: &'a [ObjectList; 2]) -> impl Iterator<Item = Self> {
        let mut objects = lists.each_ref().map(|list| list.iter().peekable());
        ids.iter().map(move |&id| {
            let states = objects.each_mut().map(|objects| objects.next_if(|object| object.id() == id));
            Self { id, states }
        })
    }

    pub fn unchanged(object: ObjectRef<'a>) -> Self {
        Self { id: object.id(), states: [Some(object); 2] }
    }

    pub fn differs(self) -> bool {
        self.states[0] != self.states[1]
    }

    /// What `make` gives for each state.
    pub fn map<T: Clone>(self, make: impl Fn(ObjectRef<'a>) -> Option<T>) -> Both<T> {
        let [old, new] = self.states;
        let before = old.and_then(&make);
        let after = if before.is_some() && old == new { before.clone() } else { new.and_then(make) };
        [before, after]
    }
}
