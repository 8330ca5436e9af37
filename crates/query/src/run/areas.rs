//! Areas: every closed way, and the relations that Overpass's default rules choose. They are built when they are asked for.

use std::rc::Rc;

use foldhash::HashMap;
use osmtide_model::{Bounds, Location, ObjectId, ObjectRef, ObjectType, Result};

use super::Execution;
use crate::data::{Ids, Outlines};
use crate::meter::MeteredList;
use crate::set::{Class, Element, RELATION_AREAS, Set, WAY_AREAS, is_closed};
use crate::shape::{Polygon, Polygons, SpatialTest, segments};

/// The polygons of relations, since a loop often asks for the same country again and again.
#[derive(Default)]
pub(super) struct PolygonCache {
    polygons: HashMap<ObjectId, Rc<Polygon>>,
    bytes: usize,
}

pub(super) fn has_area_tags(relation: ObjectRef<'_>) -> bool {
    let has = |key| relation.tag(key).is_some();
    let is_outline = matches!(relation.tag("type"), Some("multipolygon" | "boundary")) || has("admin_level");
    (is_outline && has("name")) || has("postal_code") || has("addr:postcode")
}

pub(super) fn object_of_area(id: i64) -> ObjectId {
    match id {
        RELATION_AREAS.. => ObjectId::relation(id - RELATION_AREAS),
        WAY_AREAS.. => ObjectId::way(id - WAY_AREAS),
        _ => ObjectId::way(id),
    }
}

fn member_ways(relation: ObjectRef<'_>) -> impl Iterator<Item = ObjectId> {
    relation.members().map(|(id, _)| id).filter(|id| id.kind == ObjectType::Way)
}

/// The closed ways and the areas of a set.
fn areas_in(set: &Set) -> impl Iterator<Item = &Element> {
    set.of(Class::Way).iter().filter(|way| way.object().is_some_and(is_closed)).chain(set.of(Class::Area))
}

impl Execution<'_> {
    /// The closed ways among the elements, and the areas of the relations.
    pub(super) fn areas_of(&self, elements: &[Element]) -> Result<Set> {
        let mut areas = MeteredList::new(self.meter);
        for element in elements {
            let Some(object) = element.object() else { continue };
            if is_closed(object) {
                areas.push(element.clone())?;
            } else if element.class == Class::Relation && has_area_tags(object) && self.has_closed_rings(object)? {
                areas.push(element.with_class(Class::Area))?;
            }
        }
        Ok(Set::new(areas))
    }

    /// Whether the relation has ways, and an even number of them end at each node.
    fn has_closed_rings(&self, relation: ObjectRef<'_>) -> Result<bool> {
        let mut ends = MeteredList::new(self.meter);
        self.data.each(&self.data.sorted(member_ways(relation))?, |way| {
            ends.extend(way.way_nodes().next().into_iter().chain(way.way_nodes().last()))
        })?;
        ends.sort_unstable();
        Ok(!ends.is_empty() && ends.chunks(2).all(|pair| pair[0] == pair[1]))
    }

    pub(super) fn areas_by_id(&self, ids: &[i64]) -> Result<Set> {
        self.areas_of(&self.data.elements(&self.data.sorted(ids.iter().map(|&id| object_of_area(id)))?)?)
    }

    pub(super) fn pivots(&self, set: &Set) -> Result<Ids> {
        self.data.sorted(areas_in(set).filter_map(Element::source).map(ObjectRef::id))
    }

    pub(super) fn area_shape(&self, set: &Set) -> Result<SpatialTest> {
        let areas = MeteredList::collect(self.meter, areas_in(set).cloned())?;
        let mut polygons = Vec::new();
        self.each_polygon(&areas, |_, polygon| {
            polygons.push(polygon);
            Ok(())
        })?;
        let ways = areas.iter().filter(|area| area.class == Class::Way).map(Element::id);
        Ok(SpatialTest::Polygons(Polygons::new(polygons, false).drawn_by(ways.collect())))
    }

    /// `is_in`: the areas around a point, or else around the nodes of a set.
    pub(super) fn areas_around(&self, point: Option<Location>, set: &Set) -> Result<Set> {
        let nodes = set.objects(ObjectType::Node).filter_map(ObjectRef::location).filter(|_| point.is_none());
        let mut points = MeteredList::collect(self.meter, point.into_iter().chain(nodes))?;
        points.sort_unstable_by_key(|point| point.x);
        let shape = self.around_points(&points)?;
        let mut ids = MeteredList::new(self.meter);
        for bounds in shape.boxes() {
            for kind in [ObjectType::Way, ObjectType::Relation] {
                self.meter.check()?;
                let near = self.data.view.near_box(kind, bounds, usize::MAX)?.unwrap_or_default();
                ids.extend(self.not_outside(&shape, &self.data.sorted(near)?)?.iter().copied())?;
            }
        }
        let candidates = self.areas_of(&self.data.elements(&ids.into_sorted())?)?;
        let mut areas = MeteredList::new(self.meter);
        self.each_polygon(candidates.elements(), |area, polygon| {
            let Bounds { min, max } = polygon.bounds();
            let start = points.partition_point(|point| point.x < min.x);
            let mut near = points[start..].iter().take_while(|point| point.x <= max.x);
            areas.extend(near.any(|&point| polygon.has_point(point)).then(|| area.clone()))
        })?;
        Ok(Set::new(areas))
    }

    fn each_polygon(
        &self,
        areas: &[Element],
        mut visit: impl FnMut(&Element, Rc<Polygon>) -> Result<()>,
    ) -> Result<()> {
        for run in self.data.runs(areas) {
            let cached = |area: &Element| self.polygons.borrow().polygons.get(&area.source()?.id()).cloned();
            let known: Vec<_> = run.iter().map(cached).collect();
            let unknown = run.iter().zip(&known).filter(|(_, known)| known.is_none());
            let outlines = self.data.outlines(unknown.filter_map(|(area, _)| area.source()))?;
            for (area, known) in run.iter().zip(known) {
                self.meter.check()?;
                let polygon = match (known, area.source()) {
                    (None, Some(object)) => self.polygon(object, &outlines)?,
                    (known, _) => known,
                };
                polygon.map_or(Ok(()), |polygon| visit(area, polygon))?;
            }
        }
        Ok(())
    }

    /// An outline that lacks a node encloses nothing.
    fn polygon(&self, object: ObjectRef<'_>, outlines: &Outlines) -> Result<Option<Rc<Polygon>>> {
        let own = Some(object.id()).filter(|id| id.kind == ObjectType::Way);
        let ways = self.data.sorted(own.into_iter().chain(member_ways(object)))?;
        let lines = || ways.iter().map(|&way| outlines.line(way));
        if lines().any(|line| line.contains(&None)) {
            return Ok(None);
        }
        let edges = MeteredList::collect(self.meter, lines().flat_map(segments))?;
        let polygon = Polygon::new(&edges, self.meter)?.map(Rc::new);
        if let Some(polygon) = polygon.as_ref().filter(|_| own.is_none()) {
            let mut cache = self.polygons.borrow_mut();
            if cache.bytes > (self.meter.most_bytes() / 4).min(256 << 20) {
                *cache = PolygonCache::default();
            }
            cache.bytes += polygon.bytes();
            cache.polygons.insert(object.id(), Rc::clone(polygon));
        }
        Ok(polygon)
    }

    fn around_points(&self, points: &[Location]) -> Result<SpatialTest> {
        let segments = MeteredList::collect(self.meter, points.iter().map(|&point| [point, point]))?;
        crate::shape::Around::new(0.0, &segments, self.meter).map(SpatialTest::Around)
    }
}
