//! Checking that a file is sorted, whatever its header claims.

use osmtide_model::merge::{Keep, repeats};
use osmtide_model::{Error, Meta, ObjectId, ObjectList, Result, Timestamp};

/// The ends of a run of objects that was found in order.
#[derive(Clone, Copy, Debug, Default)]
pub struct Survey {
    /// The first and the last object, each with its metadata.
    ends: Option<[(ObjectId, Meta); 2]>,
    /// The number of objects.
    pub objects: u64,
    /// The latest timestamp.
    pub newest: Option<Timestamp>,
}

impl Survey {
    /// Sorted objects of a snapshot, of which only the ids were read.
    pub(crate) fn of_ids(ends: [ObjectId; 2], objects: u64) -> Self {
        Self { ends: Some(ends.map(|id| (id, Meta::default()))), objects, newest: None }
    }

    /// The first object.
    pub(crate) fn first(&self) -> Option<ObjectId> {
        self.ends.map(|[(first, _), _]| first)
    }
}

/// Checks the objects of one file as they pass.
///
/// A snapshot has each object once and no deletes. A history has each version once, but for a delete or a return
/// that [`repeats`] it.
#[derive(Clone, Copy, Debug)]
pub struct OrderCheck {
    keep: Keep,
    survey: Survey,
}

impl OrderCheck {
    /// A check that has seen nothing yet.
    pub fn new(keep: Keep) -> Self {
        Self { keep, survey: Survey::default() }
    }

    /// All that has passed.
    pub fn survey(&self) -> Survey {
        self.survey
    }

    /// Checks the next objects.
    pub fn check(&mut self, list: &ObjectList) -> Result<()> {
        let mut objects = list.iter().map(|object| (object.id(), object.meta()));
        let Some(first) = objects.next() else { return Ok(()) };
        let last = objects.try_fold(first, |previous, next| self.follows(previous, next).map(|()| next))?;
        let mut newest = None;
        for object in list.iter() {
            newest = newest.max(object.meta().timestamp);
            if !object.meta().visible && self.keep == Keep::Current {
                return Err(marked_as_deleted(object.id()));
            }
        }
        let ends = [first, last].map(|(id, meta)| (id, *meta));
        self.append(Survey { ends: Some(ends), objects: list.len() as u64, newest })
    }

    /// Takes in the next objects, which another check has already seen.
    pub fn append(&mut self, next: Survey) -> Result<()> {
        let ends = match (self.survey.ends, next.ends) {
            (Some([first, end]), Some([start, last])) => {
                self.follows((end.0, &end.1), (start.0, &start.1))?;
                Some([first, last])
            }
            (ours, theirs) => ours.or(theirs),
        };
        let Survey { objects, newest, .. } = self.survey;
        self.survey = Survey { ends, objects: objects + next.objects, newest: newest.max(next.newest) };
        Ok(())
    }

    /// Takes in objects that are not read, of which only the first one's id is known.
    pub(crate) fn skip_to(&mut self, id: ObjectId) -> Result<()> {
        self.append(Survey::of_ids([id; 2], 0))
    }

    #[inline]
    fn follows(&self, (previous, old): (ObjectId, &Meta), (id, new): (ObjectId, &Meta)) -> Result<()> {
        let is_next_version = || previous == id && (old.version < new.version || repeats(new, old));
        if previous < id || (self.keep == Keep::History && is_next_version()) {
            return Ok(());
        }
        Err(self.out_of_order((previous, old.version), (id, new.version)))
    }

    #[cold]
    fn out_of_order(&self, (previous, old): (ObjectId, u32), (id, new): (ObjectId, u32)) -> Error {
        let sort = "sort it with `osmtide sort`";
        let once =
            |error: Error| error.with_hints("keep each object once", "keep it once with `osmtide sort --unique`");
        match self.keep {
            _ if previous != id => {
                Error::input(format_args!("not sorted: {id} comes after {previous}")).with_hint(sort)
            }
            _ if old == 0 || new == 0 => once(Error::input(format_args!("{id} is there twice"))),
            _ if old == new => once(Error::input(format_args!("{id} version {new} is there twice"))),
            Keep::Current => several_versions(id),
            Keep::History => {
                Error::input(format_args!("not sorted: {id} has version {new} after {old}")).with_hint(sort)
            }
        }
    }
}

/// The error for an object of which a snapshot has more than one version.
pub fn several_versions(id: ObjectId) -> Error {
    Error::input(format_args!("{id} has several versions, which a snapshot cannot hold")).with_hint(
        "`osmtide merge` joins extracts of different days and keeps the newest; `osmtide time-filter` reads a history",
    )
}

/// The error for a delete in a snapshot.
pub fn marked_as_deleted(id: ObjectId) -> Error {
    Error::input(format_args!("{id} is marked as deleted, which a snapshot cannot hold"))
        .with_hint("if this is a history, take a snapshot of it with `osmtide time-filter`")
}
