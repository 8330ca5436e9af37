//! Which ways and relations meet a shape. Their boxes in the index settle most, without a look at their nodes.

use osmtide_model::{Location, ObjectId, ObjectRef, ObjectType, Result};

use super::Execution;
use crate::data::Ids;
use crate::meter::MeteredList;
use crate::set::{Class, Element, Set};
use crate::shape::{Around, Polygon, Polygons, SpatialTest, segments};

impl Execution<'_> {
    pub(super) fn around_line(&self, radius: f64, line: &[Location]) -> Result<SpatialTest> {
        let line: Vec<_> = line.iter().copied().map(Some).collect();
        Around::new(radius, &Vec::from_iter(segments(&line)), self.meter).map(SpatialTest::Around)
    }

    pub(super) fn around_set(&self, radius: f64, set: &Set) -> Result<SpatialTest> {
        let points = set.objects(ObjectType::Node).filter_map(ObjectRef::location);
        let mut all = MeteredList::collect(self.meter, points.map(|point| [point, point]))?;
        for run in self.data.runs(set.of(Class::Way)).chain(self.data.runs(set.of(Class::Relation))) {
            let objects = || run.iter().filter_map(Element::object);
            let outlines = self.data.outlines(objects())?;
            all.extend(objects().flat_map(|object| outlines.lines(object)).flat_map(segments))?;
        }
        Around::new(radius, &all, self.meter).map(SpatialTest::Around)
    }

    pub(super) fn polygon_shape(&self, corners: &[Location]) -> Result<SpatialTest> {
        let edges: Vec<_> = corners.iter().zip(corners.iter().cycle().skip(1)).map(|(&a, &b)| [a, b]).collect();
        let polygon = Polygon::new(&edges, self.meter)?;
        Ok(SpatialTest::Polygons(Polygons::new(polygon.into_iter().map(Into::into).collect(), true)))
    }

    /// What their boxes tell of the sorted ways and relations.
    fn verdicts(&self, shape: &SpatialTest, ids: &[ObjectId]) -> Result<MeteredList<Option<bool>>> {
        let mut verdicts = MeteredList::new(self.meter);
        for chunk in ids.chunks(self.data.view.chunk_length()) {
            for bounds in self.data.view.loose_bounds(chunk)? {
                self.meter.step()?;
                verdicts.push(bounds.and_then(|bounds| shape.verdict(bounds)))?;
            }
        }
        Ok(verdicts)
    }

    pub(super) fn not_outside(&self, shape: &SpatialTest, ids: &[ObjectId]) -> Result<Ids> {
        let verdicts = self.verdicts(shape, ids)?;
        let left = ids.iter().zip(verdicts.iter()).filter(|&(_, &verdict)| verdict != Some(false));
        MeteredList::collect(self.meter, left.map(|(&id, _)| id))
    }

    /// Those of the sorted elements of one class that meet the shape. Nodes have been tested as they were read.
    pub(super) fn meeting(&self, shape: &SpatialTest, mut elements: Vec<Element>) -> Result<Vec<Element>> {
        match elements.first().map(|element| element.class) {
            Some(Class::Way) => {
                let ways = self.data.sorted(elements.iter().filter_map(Element::source).map(ObjectRef::id))?;
                let ways = self.ways_meeting(shape, &ways)?;
                elements.retain(|element| ways.binary_search(&ObjectId::way(element.id())).is_ok());
            }
            Some(Class::Relation | Class::Area) => {
                let members = elements.iter().filter_map(Element::source).flat_map(ObjectRef::members);
                let meeting = self.members_meeting(shape, &self.data.sorted(members.map(|(id, _)| id))?)?;
                let meets =
                    |relation: ObjectRef<'_>| relation.members().any(|(id, _)| meeting.binary_search(&id).is_ok());
                elements.retain(|element| element.source().is_some_and(meets));
            }
            _ => {}
        }
        Ok(elements)
    }

    fn members_meeting(&self, shape: &SpatialTest, members: &[ObjectId]) -> Result<Ids> {
        let first_way = members.partition_point(|id| id.kind < ObjectType::Way);
        let first_relation = members.partition_point(|id| id.kind < ObjectType::Relation);
        let mut meeting = MeteredList::new(self.meter);
        self.data.each(&members[..first_way], |node| {
            meeting.extend(node.location().is_some_and(|at| shape.has_point(at)).then(|| node.id()))
        })?;
        meeting.extend(self.ways_meeting(shape, &members[first_way..first_relation])?.iter().copied())?;
        Ok(meeting)
    }

    fn ways_meeting(&self, shape: &SpatialTest, ways: &[ObjectId]) -> Result<Ids> {
        let verdicts = self.verdicts(shape, ways)?;
        let with = |wanted| ways.iter().zip(verdicts.iter()).filter(move |&(_, &own)| own == wanted).map(|(&id, _)| id);
        let mut meeting = MeteredList::collect(self.meter, with(Some(true)))?;
        let doubtful = self.data.elements(&MeteredList::collect(self.meter, with(None))?)?;
        for run in self.data.runs(&doubtful) {
            let ways = || run.iter().filter_map(Element::object);
            let outlines = self.data.outlines(ways())?;
            for way in ways() {
                let line = outlines.line(way.id());
                self.meter.steps(line.len())?;
                let meets = shape.is_drawn_by(way.id().id) || segments(line).any(|ends| shape.meets_segment(ends));
                meeting.extend(meets.then(|| way.id()))?;
            }
        }
        Ok(meeting.into_sorted())
    }
}
