//! One edit, and the states on its two sides.

use std::sync::Arc;

use osmtide_geometry::{Geometry, Outcome, Region};
use osmtide_history::Author;
use osmtide_model::{ObjectList, ObjectRef, TagFilter, Timestamp};
use osmtide_store::Action;

use crate::Cause;

/// A version of an object, or a change of its shape through its nodes or members.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Edit {
    /// What became of the object.
    pub action: Action,
    /// 0 for a version itself. It is unknown if the version is from before the source's start.
    pub minor_version: Option<u32>,
    /// When it was made. For a run of minor changes, when the last of them was.
    pub valid_from: Option<Timestamp>,
    /// When the object next changed.
    pub valid_to: Option<Timestamp>,
    /// When its version was replaced.
    pub version_end: Option<Timestamp>,
    /// Whether the tags differ, their order aside.
    pub tags_changed: bool,
    /// Whether the geometry differs, or what it would be made of if there is none.
    pub geometry_changed: bool,
    /// Why it has no author.
    pub cause: Option<Cause>,
    /// The object before it, if that existed.
    pub before: Option<EditState>,
    /// The object after it, or the record of its delete.
    pub after: EditState,
    /// Who moved the parts, for a minor version.
    pub(crate) mover: Option<Mover>,
}

#[derive(Clone, Debug)]
pub(crate) struct Mover {
    pub changeset: u32,
    pub uid: u32,
    pub user: Arc<str>,
}

/// An object at one moment.
#[derive(Clone, Debug)]
pub struct EditState {
    pub(crate) list: Arc<ObjectList>,
    pub(crate) index: usize,
    pub(crate) shape: Option<Arc<BuiltShape>>,
    /// Whether it exists, and has the tags and the place that were asked for.
    pub is_chosen: bool,
}

#[derive(Debug)]
pub(crate) struct BuiltShape {
    pub outcome: Outcome,
    /// Without a valid geometry, the points and lines that can be found. They are only looked for if places matter.
    pub remains: Option<Geometry>,
    pub length_m: Option<f64>,
    pub area_m2: Option<f64>,
}

impl Edit {
    /// Who made it.
    pub fn author(&self) -> Author<'_> {
        let Some(Mover { changeset, uid, user }) = &self.mover else { return Author::of(self.after.object()) };
        let known = |number: u32| (number != 0).then_some(number);
        Author { changeset: known(*changeset), uid: known(*uid), user: Some(&**user).filter(|name| !name.is_empty()) }
    }

    /// The states before and after it.
    pub fn states(&self) -> impl Iterator<Item = &EditState> {
        self.before.iter().chain([&self.after])
    }

    /// By how much a measure has changed, if either state has it.
    pub fn change_in(&self, measure: impl Fn(&EditState) -> Option<f64>) -> Option<f64> {
        let before = self.before.as_ref().and_then(&measure);
        let after = measure(&self.after);
        before.or(after).map(|_| after.unwrap_or(0.0) - before.unwrap_or(0.0))
    }
}

impl EditState {
    /// The version.
    pub fn object(&self) -> ObjectRef<'_> {
        self.list.get(self.index)
    }

    /// Whether it exists and has tags.
    pub fn has_tags(&self) -> bool {
        self.object().meta().visible && !self.object().tag_ids().is_empty()
    }

    /// Its tags. A delete has none, whatever its record repeats.
    pub fn tags(&self) -> impl Iterator<Item = (&str, &str)> + Clone {
        self.object().tags().take(if self.has_tags() { usize::MAX } else { 0 })
    }

    /// What `export` shows of it, with lines for a route.
    pub fn geometry(&self) -> Option<&Geometry> {
        if let Outcome::Valid(geometry) = &self.feature()?.outcome { Some(geometry) } else { None }
    }

    /// Its geometry, tags or not, or else what can be found of one.
    pub fn outline(&self) -> Option<&Geometry> {
        self.shape.as_ref()?.outline()
    }

    /// The fault for which it has no geometry.
    pub fn broken(&self) -> Option<&'static str> {
        if let Outcome::Broken(fault) = self.feature()?.outcome { Some(fault.name()) } else { None }
    }

    /// The length of its lines.
    pub fn length_m(&self) -> Option<f64> {
        self.feature()?.length_m
    }

    /// The size of its area.
    pub fn area_m2(&self) -> Option<f64> {
        self.feature()?.area_m2
    }

    /// Whether it exists, and has these tags and a point in this region.
    pub fn fits(&self, tags: Option<&TagFilter>, region: Option<&Region>) -> bool {
        let is_in = |region: &Region| self.outline().is_some_and(|outline| region.intersects(outline));
        self.object().meta().visible && tags.is_none_or(|tags| tags.matches(self.object())) && region.is_none_or(is_in)
    }

    fn feature(&self) -> Option<&BuiltShape> {
        self.shape.as_deref().filter(|_| self.has_tags())
    }
}

impl BuiltShape {
    fn outline(&self) -> Option<&Geometry> {
        if let Outcome::Valid(geometry) = &self.outcome { Some(geometry) } else { self.remains.as_ref() }
    }
}
