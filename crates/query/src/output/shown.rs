//! What a form of `out` shows of an element, in any format.

use std::borrow::Cow;

use osmtide_model::{Bounds, Location, ObjectId, ObjectRef, Result};

use crate::data::{Data, Outlines};
use crate::set::{Class, Element, Set};
use crate::shape::{box_meets, segments};
use crate::syntax::{GeometryDetail, Out, Verbosity};
use crate::value::{Figure, center_of};

pub(super) struct Shown<'a> {
    pub element: &'a Element,
    pub out: &'a Out,
    pub hides_users: bool,
    outlines: &'a Outlines,
    clip: Option<&'a [Bounds]>,
}

/// The elements of a set, as far as the limit of `out`.
pub(super) fn limited<'a>(out: &Out, set: &'a Set) -> &'a [Element] {
    let elements = set.elements();
    &elements[..out.limit.unwrap_or(u64::MAX).min(elements.len() as u64) as usize]
}

pub(super) fn each_shown(
    data: Data<'_>,
    out: &Out,
    set: &Set,
    hides_users: bool,
    mut visit: impl FnMut(&Shown<'_>) -> Result<()>,
) -> Result<()> {
    let clip = out.clip.map(|clip| clip.parts());
    for run in data.runs(limited(out, set)) {
        let located = if out.geometry == GeometryDetail::None { &[] } else { run };
        let outlines = data.outlines(located.iter().filter_map(Element::object))?;
        for element in run {
            data.meter.step()?;
            visit(&Shown { element, out, hides_users, outlines: &outlines, clip: clip.as_deref() })?;
        }
    }
    Ok(())
}

impl<'a> Shown<'a> {
    pub fn id(&self) -> Option<i64> {
        (!self.out.hides_ids).then(|| self.element.id())
    }

    pub fn has_geometry(&self) -> bool {
        self.out.geometry == GeometryDetail::Full
    }

    fn has_skeleton(&self) -> bool {
        !matches!(self.out.detail, Verbosity::Ids | Verbosity::Tags)
    }

    /// The object, if its nodes or members are shown.
    pub fn skeleton(&self) -> Option<ObjectRef<'a>> {
        self.element.object().filter(|_| self.has_skeleton())
    }

    /// The object, if its metadata is shown and it has any.
    pub fn with_meta(&self) -> Option<ObjectRef<'a>> {
        let has_any = |object: &ObjectRef<'_>| object.meta().version > 0 || object.meta().timestamp.is_some();
        self.element.object().filter(|_| self.out.detail == Verbosity::Meta).filter(has_any)
    }

    pub fn tags(&self) -> Vec<(&'a str, &'a str)> {
        if matches!(self.out.detail, Verbosity::Ids | Verbosity::Skeleton) {
            Vec::new()
        } else {
            self.element.ordered_tags()
        }
    }

    /// A node's.
    pub fn location(&self) -> Option<Location> {
        let is_shown = self.has_skeleton() || self.out.geometry != GeometryDetail::None;
        self.element.object()?.location().filter(|_| is_shown)
    }

    /// The points of the way or of a member. With a box in `out`, only the ends of segments that meet it stay.
    pub fn line(&self, id: ObjectId) -> Cow<'a, [Option<Location>]> {
        let line = self.outlines.line(id);
        let Some(clip) = self.clip else { return line.into() };
        let meets_clip = |ends| clip.iter().any(|&part| box_meets(part, ends));
        let near = |at: usize| &line[at.saturating_sub(1)..line.len().min(at + 2)];
        (0..line.len()).map(|at| line[at].filter(|_| segments(near(at)).any(meets_clip))).collect()
    }

    /// The box of a way or relation, if `out` asks for any geometry.
    pub fn extent(&self) -> Option<Bounds> {
        if self.out.geometry == GeometryDetail::None {
            return None;
        }
        let object = self.element.object().filter(|_| self.element.class != Class::Node)?;
        let parts = std::iter::once(object.id()).chain(object.members().map(|(id, _)| id));
        parts.filter_map(|id| Bounds::around(self.line(id).iter().flatten().copied())).reduce(Bounds::union)
    }

    pub fn bounds(&self) -> Option<Bounds> {
        matches!(self.out.geometry, GeometryDetail::Bounds | GeometryDetail::Full).then(|| self.extent())?
    }

    pub fn center(&self) -> Option<Location> {
        (self.out.geometry == GeometryDetail::Center).then(|| self.extent())?.map(center_of)
    }

    /// A derived element's geometry, or its centre.
    pub fn figure(&self) -> Option<Cow<'a, Figure>> {
        let figure = self.element.derived()?.figure.as_deref()?;
        match self.out.geometry {
            GeometryDetail::None => None,
            GeometryDetail::Center => Some(Cow::Owned(figure.center())),
            GeometryDetail::Bounds | GeometryDetail::Full => Some(Cow::Borrowed(figure)),
        }
    }
}
