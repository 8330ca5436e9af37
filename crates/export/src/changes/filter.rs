//! Keeping a step's changes to a region and to some tags.

use osmtide_geometry::{Geometry, Outcome, Region, build};
use osmtide_model::{ObjectRef, ObjectType, Result, TagFilter};
use osmtide_store::{Change, Step};

use super::{BothStates, each_pairs, with_parts};
use crate::empty::why_unmatched;
use crate::{Parts, PartsLookup};

/// Takes a change if the object fits before it or after it. The default takes all.
#[derive(Clone, Debug, Default)]
pub struct ChangeFilter {
    /// The tags that the object must have.
    pub tags: Option<TagFilter>,
    /// The region with which it must share a point.
    pub region: Option<Region>,
}

/// The changes of a step that a filter takes.
#[derive(Clone, Copy)]
pub struct Filtered<'a> {
    pub(super) step: &'a Step<'a>,
    filter: Option<&'a ChangeFilter>,
}

impl ChangeFilter {
    /// Whether it leaves nothing out.
    pub fn takes_all(&self) -> bool {
        self.tags.is_none() && self.region.is_none()
    }

    /// What it takes of a step.
    pub fn of<'a>(&'a self, step: &'a Step<'a>) -> Filtered<'a> {
        Filtered { step, filter: (!self.takes_all()).then_some(self) }
    }

    /// The likely reason why it took no change.
    pub fn why_empty(&self) -> String {
        const ORDER: &str = "longitude comes first, and a box is read as west,south,east,north";
        match (&self.tags, &self.region) {
            (Some(_), Some(_)) => format!("{}; {ORDER}", why_unmatched(true)),
            (Some(_), None) => why_unmatched(false),
            (None, Some(_)) => format!("nothing changed in the region; {ORDER}"),
            (None, None) => "nothing was edited in that time, or of those types".to_owned(),
        }
    }

    fn retain(&self, step: &Step<'_>, chunk: Vec<Change>) -> Result<Vec<Change>> {
        let mut kept = Vec::new();
        let can_match = |change: &Change| self.tags.as_ref().is_none_or(|tags| tags.can_match(change.id.kind));
        let has_tags = |object: &ObjectRef<'_>| self.tags.as_ref().is_none_or(|tags| tags.matches(*object));
        each_pairs(step, [Ok(chunk)].into_iter(), can_match, |pairs| {
            // Only the states that have the tags are placed.
            let narrowed = pairs.iter().map(|pair| BothStates {
                old: pair.old.filter(has_tags),
                new: pair.new.filter(has_tags),
                ..*pair
            });
            let pairs = Vec::from_iter(narrowed.filter(|pair| pair.old.is_some() || pair.new.is_some()));
            let Some(region) = &self.region else {
                kept.extend(pairs.iter().map(|pair| pair.change.clone()));
                return Ok(());
            };
            with_parts(step, &pairs, |pairs, parts| {
                let [mut old_parts, mut new_parts] = parts.each_ref().map(Parts::lookup);
                for pair in pairs {
                    if meets(region, pair.old, &mut old_parts)? || meets(region, pair.new, &mut new_parts)? {
                        kept.push(pair.change.clone());
                    }
                }
                Ok(())
            })
        })?;
        Ok(kept)
    }
}

impl<'a> From<&'a Step<'a>> for Filtered<'a> {
    fn from(step: &'a Step<'a>) -> Self {
        Self { step, filter: None }
    }
}

impl<'a> Filtered<'a> {
    /// Whether the step has changes, and the filter takes none of them.
    pub fn misses_all(self) -> Result<bool> {
        let Some(filter) = self.filter else { return Ok(false) };
        let mut has_changes = false;
        for chunk in self.step.chunks() {
            let chunk = chunk?;
            has_changes |= !chunk.is_empty();
            if !filter.retain(self.step, chunk)?.is_empty() {
                return Ok(false);
            }
        }
        Ok(has_changes)
    }

    /// As [`Step::chunks`].
    pub(super) fn chunks(self) -> impl Iterator<Item = Result<Vec<Change>>> + 'a {
        self.step.chunks().map(move |chunk| self.retain(chunk?))
    }

    /// As [`Step::direct_chunks`].
    pub(super) fn direct_chunks(self) -> impl Iterator<Item = Result<Vec<Change>>> + 'a {
        self.step.direct_chunks().map(move |chunk| self.retain(chunk?))
    }

    /// Whether a relation can be taken without its members.
    pub(super) fn goes_by_tags(self) -> bool {
        self.filter.is_some_and(|filter| filter.tags.is_some())
    }

    fn retain(self, chunk: Vec<Change>) -> Result<Vec<Change>> {
        match self.filter {
            Some(filter) => filter.retain(self.step, chunk),
            None => Ok(chunk),
        }
    }
}

/// An object without a valid geometry, such as a route, counts with the points and lines that can be found of it.
fn meets(region: &Region, object: Option<ObjectRef<'_>>, parts: &mut PartsLookup<'_>) -> Result<bool> {
    let Some(object) = object else { return Ok(false) };
    if let Outcome::Valid(geometry) = build(object, parts)? {
        return Ok(region.intersects(&geometry));
    }
    Ok(line_meets(region, object, parts)
        || object.members().any(|(member, _)| match member.kind {
            ObjectType::Node => parts.locate(member.id).is_some_and(|point| region.contains(point)),
            ObjectType::Way => parts.way(member.id).is_some_and(|way| line_meets(region, way, parts)),
            ObjectType::Relation => false,
        }))
}

fn line_meets(region: &Region, way: ObjectRef<'_>, parts: &mut PartsLookup<'_>) -> bool {
    let points = way.way_nodes().filter_map(|node| parts.locate(node)).filter(|point| point.is_valid());
    region.intersects(&Geometry::Line(points.collect()))
}
