//! Which objects become which features.

use std::panic::resume_unwind;
use std::str::FromStr;
use std::sync::mpsc::{SyncSender, sync_channel};
use std::thread;

use osmtide_geometry::{
    Geometry, LineRelation, Outcome, Region, bounds, build, build_area, build_line, build_lines, build_partial,
    build_partial_line, build_partial_lines,
};
use osmtide_model::{Bounds, Error, ErrorKind, IdSet, ObjectId, ObjectList, ObjectRef, ObjectType, Result, TagFilter};
use osmtide_store::View;

use super::batch::{OwnedChunk, affordable_runs, cost, has_lines, has_shape, read_chunks};
use super::shelves::Shelves;
use crate::empty::{NO_OBJECTS, why_misplaced, why_unmatched};
use crate::scope::fetch;
use crate::{Dataset, Feature, FeatureChunk, Parts, PartsLookup};

/// Which features to export. The default is one for each object that has tags and a geometry.
#[derive(Clone, Debug, Default)]
pub struct Export {
    /// Keeps the features that share a point with it. They stay whole.
    pub region: Option<Region>,
    /// Keeps the features whose own tags match.
    pub filter: Option<TagFilter>,
    /// Keeps the features of these types.
    pub types: Option<Vec<GeometryType>>,
    /// Whether objects without tags become features too.
    pub untagged: bool,
    /// Whether a way that lacks nodes becomes the line through the others.
    pub partial_lines: bool,
    /// The relations that get their ways as lines. A boundary's follow its area, as a second feature.
    pub multilines: Vec<LineRelation>,
    /// What closed ways and relations become.
    pub rules: FeatureRules,
}

/// The two opinions on what an object's features are.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum FeatureRules {
    /// A closed way is a line or an area, as its tags call for.
    #[default]
    Osmtide,
    /// A closed way is both, unless `area=yes` or `area=no` decides. A relation's `type` is not one of its area's tags.
    Osmium,
}

impl FromStr for FeatureRules {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        match text {
            "osmtide" => Ok(Self::Osmtide),
            "osmium" => Ok(Self::Osmium),
            _ => Err(Error::usage(format_args!("{text:?} is not osmtide or osmium"))),
        }
    }
}

impl FeatureRules {
    /// The tags that the object's features show.
    #[inline]
    pub(super) fn tags(self, object: ObjectRef<'_>) -> impl Iterator<Item = (&str, &str)> + Clone {
        let hides_type = self == Self::Osmium && object.id().kind == ObjectType::Relation;
        object.tags().filter(move |&(key, _)| !(hides_type && key == "type"))
    }
}

/// A type of geometry.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum GeometryType {
    /// Of a node.
    Point,
    /// Of a way, a route or a boundary.
    Line,
    /// Of a closed way or a relation.
    Area,
}

impl FromStr for GeometryType {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        match text.trim().to_ascii_lowercase().as_str() {
            "point" => Ok(Self::Point),
            "linestring" | "multilinestring" | "line" => Ok(Self::Line),
            "polygon" | "multipolygon" | "area" => Ok(Self::Area),
            _ => Err(Error::usage(format_args!("{text:?} is not point, linestring or polygon"))),
        }
    }
}

/// What an export noticed that explains why features are not there.
#[derive(Clone, Debug, Default)]
pub struct Absences {
    has_objects: bool,
    /// The objects that match the filter, wherever they are.
    matches: u64,
    /// The relations among those that have no geometry, and the first.
    shapeless: Option<(u64, ObjectId)>,
    /// What is wrong with the region.
    misplaced: Option<String>,
}

impl Absences {
    /// That relations which match the filter are left out, if any are.
    pub fn on_shapeless(&self) -> Option<String> {
        let (count, example) = self.shapeless?;
        Some(format!(
            "the filter matches relations that have no geometry ({count}, such as {example}), as only multipolygons and \
             boundaries do, and routes with --multilines; to get their members, export the result of `osmtide tags-filter`"
        ))
    }
}

impl Export {
    /// Gives `each` the features of a view in order, broken ones included. A region costs the objects in its box.
    pub fn of_view(&self, view: &View, mut each: impl FnMut(&[Feature<'_>]) -> Result<()>) -> Result<Absences> {
        let mut is_empty = true;
        let mut take = |chunk: FeatureChunk<'_>| {
            let features = self.features(chunk)?;
            is_empty &= !features.iter().any(|feature| matches!(feature.outcome, Outcome::Valid(_)));
            each(&features)
        };
        let absences = self.each_chunk(view, |chunk| chunk.lend(&mut take))?;
        if is_empty { self.with_region_checked(view, absences) } else { Ok(absences) }
    }

    /// Gives `each` the chosen objects with their parts. Another thread reads ahead meanwhile.
    pub(super) fn each_chunk(&self, view: &View, each: impl FnMut(OwnedChunk) -> Result<()>) -> Result<Absences> {
        let own_view = view.try_clone()?;
        // On the shared pool, each batch of its pages would wait until all work on the last chunk is done.
        let pool = rayon::ThreadPoolBuilder::new().build().map_err(|error| Error::new(ErrorKind::Io, error))?;
        thread::scope(|scope| {
            let (sender, chunks) = sync_channel(1);
            let reader = scope.spawn(move || pool.install(move || self.read(&own_view, &sender)));
            chunks.into_iter().try_for_each(each)?;
            reader.join().unwrap_or_else(|panic| resume_unwind(panic))
        })
    }

    /// For a view that gave no valid feature.
    pub(super) fn with_region_checked(&self, view: &View, mut absences: Absences) -> Result<Absences> {
        let source = Dataset::View(view);
        if let Some(region) = self.region.as_ref().filter(|_| !source.is_empty()) {
            absences.misplaced = why_misplaced(region, |bounds| source.has_data_near(bounds))?;
        }
        Ok(absences)
    }

    fn read(&self, view: &View, chunks: &SyncSender<OwnedChunk>) -> Result<Absences> {
        let mut absences = Absences::default();
        let candidates = self.candidates(view)?;
        let passes_bare_nodes = candidates.is_none() && !self.untagged;
        let lists = match candidates {
            Some(ids) => fetch(view, ids.into_ids()),
            None if passes_bare_nodes => Box::new(view.scan_past_bare_nodes()),
            None => Box::new(view.scan()),
        };
        let wanted = |object: ObjectRef<'_>| self.wants(object, &mut absences);
        let send =
            |chunk| chunks.send(chunk).map_err(|_| Error::new(ErrorKind::Cancelled, "nobody takes the features"));
        read_chunks(view, lists, wanted, |object| self.has_geometry(object), send)?;
        if passes_bare_nodes && !absences.has_objects {
            absences.has_objects = !Dataset::View(view).is_empty();
        }
        Ok(absences)
    }

    /// The objects that have to be looked at, if not all.
    fn candidates(&self, view: &View) -> Result<Option<IdSet>> {
        let source = Dataset::View(view);
        let near = match &self.region {
            // The spatial index lacks the bare nodes of ways.
            Some(region) if self.untagged => source.near(&[region])?,
            Some(region) => Some(view.ids_in_box(region.bounds())?),
            None => None,
        };
        let Some(filter) = &self.filter else { return Ok(near) };
        let mut matches = IdSet::default();
        for kind in ObjectType::ALL {
            matches |= &source.matches(filter, kind, near.as_ref())?;
        }
        Ok(Some(matches))
    }

    /// [`Self::of_view`] for the lists of a sorted snapshot. Locations and ways wait in temporary files.
    pub fn of_lists(
        &self,
        lists: impl Iterator<Item = Result<ObjectList>>,
        mut each: impl FnMut(&[Feature<'_>]) -> Result<()>,
    ) -> Result<Absences> {
        let mut absences = Absences::default();
        let mut shelves = Shelves::default();
        let mut extent = None;
        let needs_shelves = self.can_give(ObjectType::Way);
        for list in lists {
            let list = list?;
            if needs_shelves {
                shelves.add(&list)?;
            }
            if self.region.is_some() {
                let around = Bounds::around(list.iter().filter_map(ObjectRef::location));
                extent = around.into_iter().chain(extent).reduce(Bounds::union);
            }
            let objects = Vec::from_iter(list.iter().filter(|&object| self.wants(object, &mut absences)));
            for objects in affordable_runs(&objects, |&object| cost(object)) {
                let parts = Parts::of_shelved(&shelves, objects)?;
                each(&self.features(FeatureChunk { objects, parts: &parts })?)?;
            }
        }
        if let (Some(region), Some(extent)) = (&self.region, extent) {
            absences.misplaced = why_misplaced(region, |bounds| Ok(extent.intersects(bounds)))?;
        }
        Ok(absences)
    }

    /// The likely reason why no feature was found.
    pub fn why_empty(&self, absences: &Absences) -> String {
        let unexplained = || match (&self.filter, &self.types, &self.region) {
            (Some(_), _, region) if absences.matches == 0 => why_unmatched(region.is_some()),
            _ if !absences.has_objects => NO_OBJECTS.to_owned(),
            (_, Some(_), _) => "no feature has one of the types in --geometry-types".to_owned(),
            (_, _, Some(_)) => "no feature shares a point with the region".to_owned(),
            _ => "no node, way, multipolygon or boundary has tags; -n also exports those without".to_owned(),
        };
        absences.misplaced.clone().or_else(|| absences.on_shapeless()).unwrap_or_else(unexplained)
    }

    #[inline]
    fn wants(&self, object: ObjectRef<'_>, absences: &mut Absences) -> bool {
        absences.has_objects = true;
        if let Some(filter) = &self.filter {
            if !filter.matches(object) {
                return false;
            }
            absences.matches += 1;
            if !self.has_geometry(object) {
                absences.shapeless.get_or_insert((0, object.id())).0 += 1;
            }
        }
        let has_tags = || !object.tag_ids().is_empty() && self.rules.tags(object).next().is_some();
        (self.untagged || has_tags()) && (self.wants_own_shape(object) || self.wants_lines(object))
    }

    fn has_geometry(&self, object: ObjectRef<'_>) -> bool {
        has_shape(object) || has_lines(object, &self.multilines)
    }

    #[inline]
    fn wants_own_shape(&self, object: ObjectRef<'_>) -> bool {
        has_shape(object) && self.can_give(object.id().kind)
    }

    fn wants_lines(&self, object: ObjectRef<'_>) -> bool {
        has_lines(object, &self.multilines) && self.allows(GeometryType::Line)
    }

    fn allows(&self, wanted: GeometryType) -> bool {
        self.types.as_ref().is_none_or(|types| types.contains(&wanted))
    }

    /// Whether an object of this type can have a geometry of its own that is wanted.
    fn can_give(&self, kind: ObjectType) -> bool {
        match kind {
            ObjectType::Node => self.allows(GeometryType::Point),
            ObjectType::Way => self.allows(GeometryType::Line) || self.allows(GeometryType::Area),
            ObjectType::Relation => self.allows(GeometryType::Area),
        }
    }

    fn features<'a>(&self, batch: FeatureChunk<'a>) -> Result<Vec<Feature<'a>>> {
        let features = batch.map(|object, lookup| self.features_of(object, lookup))?;
        Ok(features.into_iter().flatten().flatten().collect())
    }

    /// Those of an object's features that are kept.
    pub(super) fn features_of<'a>(
        &self,
        object: ObjectRef<'a>,
        lookup: &mut PartsLookup<'_>,
    ) -> Result<[Option<Feature<'a>>; 2]> {
        let mut features = [None, None];
        for (feature, outcome) in features.iter_mut().zip(self.outcomes(object, lookup)?.into_iter().flatten()) {
            *feature = self.keeps(object, &outcome, lookup)?.then_some(Feature { object, outcome });
        }
        Ok(features)
    }

    /// The one or two geometries of an object.
    fn outcomes(&self, object: ObjectRef<'_>, lookup: &mut PartsLookup<'_>) -> Result<[Option<Outcome>; 2]> {
        if self.wants_lines(object) {
            return self.area_and_lines(object, lookup);
        }
        if self.rules == FeatureRules::Osmtide || object.id().kind != ObjectType::Way {
            let outcome = if self.partial_lines { build_partial(object, lookup)? } else { build(object, lookup)? };
            return Ok([Some(outcome), None]);
        }
        let area_tag = object.tag("area");
        let line = match build_line(object, lookup)? {
            Outcome::Broken(_) if self.partial_lines && area_tag == Some("yes") => build_partial(object, lookup)?,
            Outcome::Broken(_) if self.partial_lines => return Ok([Some(build_partial_line(object, lookup)?), None]),
            whole => whole,
        };
        let is_closed = matches!(&line, Outcome::Valid(Geometry::Line(points)) if points.first() == points.last());
        let is_line = !is_closed || area_tag != Some("yes");
        let is_area = is_closed && area_tag != Some("no") && object.tags().len() > 0 && object.way_nodes().count() > 3;
        let area = (is_area && self.allows(GeometryType::Area)).then(|| build_area(object, lookup)).transpose()?;
        Ok([is_line.then_some(line), area])
    }

    fn area_and_lines(&self, relation: ObjectRef<'_>, lookup: &mut PartsLookup<'_>) -> Result<[Option<Outcome>; 2]> {
        let area = self.wants_own_shape(relation).then(|| build(relation, lookup)).transpose()?;
        let lines =
            if self.partial_lines { build_partial_lines(relation, lookup)? } else { build_lines(relation, lookup)? };
        let is_reported_already = matches!((&area, &lines), (Some(Outcome::Broken(_)), Outcome::Broken(_)));
        Ok([area, (!is_reported_already).then_some(lines)])
    }

    /// A broken object is kept for the report if it may lie in the region.
    fn keeps(&self, object: ObjectRef<'_>, outcome: &Outcome, lookup: &mut PartsLookup<'_>) -> Result<bool> {
        let Outcome::Valid(geometry) = outcome else {
            let Some(region) = &self.region else { return Ok(true) };
            return Ok(bounds(object, lookup)?.is_some_and(|found| found.intersects(region.bounds())));
        };
        let kind = match geometry {
            Geometry::Point(_) => GeometryType::Point,
            Geometry::Line(_) | Geometry::Lines(_) => GeometryType::Line,
            Geometry::Area(_) => GeometryType::Area,
        };
        Ok(self.allows(kind) && self.region.as_ref().is_none_or(|region| region.intersects(geometry)))
    }
}
