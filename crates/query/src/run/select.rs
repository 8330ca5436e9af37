//! A selection: its filters as lists of ids, shapes and tests, and the sieve that its candidates pass through.

use osmtide_model::{ObjectId, ObjectList, ObjectRef, ObjectType, Result, Timestamp};
use osmtide_store::{Action, Step};

use super::Execution;
use super::areas::{has_area_tags, object_of_area};
use super::evaluate::Focus;
use super::plan::AccessPath;
use crate::data::{Ids, LIST_BYTES};
use crate::meter::MeteredList;
use crate::set::{Class, Element, Set, is_closed};
use crate::shape::SpatialTest;
use crate::syntax::{Criterion, Expression, Selector, TagTest, TextOffset, TimeRange};

/// The filters of a selection, by how they are applied.
#[derive(Default)]
pub(super) struct Criteria<'a> {
    pub tags: Vec<&'a TagTest>,
    pub shapes: Vec<SpatialTest>,
    /// The ids that are on all of the lists that filters give.
    pub ids: Option<Ids>,
    sets: Vec<&'a Set>,
    since: Option<Timestamp>,
    users: Vec<&'a Criterion>,
    conditions: Vec<&'a Expression>,
    wants_areas: bool,
}

impl Criteria<'_> {
    fn restrict(&mut self, mut ids: Ids) {
        if let Some(earlier) = &self.ids {
            ids.retain(|id| earlier.binary_search(id).is_ok());
        }
        self.ids = Some(ids);
    }

    /// The tests that need nothing but the object.
    #[inline]
    fn admit(&self, object: ObjectRef<'_>) -> bool {
        let is_by = |filter: &&Criterion| match filter {
            Criterion::Users(names) => names.iter().any(|name| name == object.user()),
            Criterion::Uids(uids) => uids.binary_search(&object.meta().uid.into()).is_ok(),
            _ => true,
        };
        let fits_type = || match object.id().kind {
            ObjectType::Node => self.shapes.iter().all(|shape| object.location().is_some_and(|at| shape.has_point(at))),
            ObjectType::Way => !self.wants_areas || is_closed(object),
            ObjectType::Relation => !self.wants_areas || has_area_tags(object),
        };
        self.tags.iter().all(|test| test.passes(object.tags()))
            && object.meta().timestamp >= self.since
            && self.users.iter().all(is_by)
            && fits_type()
    }

    fn admit_element(&self, element: &Element) -> bool {
        let is_listed = |id: ObjectId| self.ids.as_ref().is_none_or(|ids| ids.binary_search(&id).is_ok());
        self.sets.iter().skip(1).all(|set| set.contains(element))
            && match element.source() {
                Some(object) => is_listed(object.id()) && self.admit(object),
                None => {
                    is_listed(ObjectId::node(element.id())) && self.tags.iter().all(|test| test.passes(element.tags()))
                }
            }
    }
}

impl TagTest {
    #[inline]
    fn passes<'a>(&self, mut tags: impl Iterator<Item = (&'a str, &'a str)>) -> bool {
        let mut value_of = |key: &str| tags.find(|&(own, _)| own == key).map(|(_, value)| value);
        match self {
            Self::Has(key) => value_of(key).is_some(),
            Self::Lacks(key) => value_of(key).is_none(),
            Self::Equals(key, value) => value_of(key) == Some(value),
            Self::Differs(key, value) => value_of(key) != Some(value),
            Self::Matches(key, pattern) => value_of(key).is_some_and(|value| pattern.matches(value)),
            Self::Mismatches(key, pattern) => !value_of(key).is_some_and(|value| pattern.matches(value)),
            Self::AnyMatches(keys, values) => tags.any(|(key, value)| keys.matches(key) && values.matches(value)),
        }
    }
}

impl Selector {
    /// Overpass runs some filters as statements of their own when they stand alone, and `[bbox:…]` does not reach those.
    fn escapes_global_box(&self) -> bool {
        match &self.filters[..] {
            [Criterion::Ids(_)] => self.classes.len() == 1,
            [Criterion::MemberOf(..) | Criterion::ParentOf(..) | Criterion::WayCount(..) | Criterion::WayLinks(..)] => {
                true
            }
            [Criterion::Box(_) | Criterion::AroundSet(..) | Criterion::AroundLine(..) | Criterion::Polygon(_)] => {
                self.classes == [Class::Node]
            }
            _ => false,
        }
    }
}

impl Execution<'_> {
    pub(super) fn select(&self, place: TextOffset, selection: &Selector) -> Result<Set> {
        let mut criteria = self.criteria(selection)?;
        let own_shapes = criteria.shapes.len();
        let global_box = self.script.settings.bbox.filter(|_| !selection.escapes_global_box());
        let classes = if criteria.wants_areas { &[Class::Way, Class::Area] } else { selection.classes };
        let mut found = MeteredList::new(self.meter);
        for &class in classes {
            criteria.shapes.truncate(own_shapes);
            criteria
                .shapes
                .extend(global_box.filter(|_| class != Class::Area).map(|bbox| SpatialTest::Boxes(bbox.parts())));
            let before = found.len();
            let mut how = "an input set".to_owned();
            if let Some(set) = criteria.sets.first() {
                self.sift_elements(set.of(class), &criteria, &mut found)?;
            } else if class != Class::Derived {
                let kind = class.object_type().unwrap_or(ObjectType::Relation);
                let source = self.source(kind, &criteria, &mut how)?;
                self.sift_source(source, class, &criteria, &mut found)?;
            }
            self.note(place, class, how, found.len() - before);
        }
        Ok(Set::new(found))
    }

    fn criteria<'s>(&'s self, selection: &'s Selector) -> Result<Criteria<'s>> {
        let mut criteria = Criteria { wants_areas: selection.classes == [Class::Area], ..Criteria::default() };
        let kinds: Vec<ObjectType> = selection.classes.iter().filter_map(|class| class.object_type()).collect();
        for filter in &selection.filters {
            match filter {
                Criterion::Tag(test) => criteria.tags.push(test),
                Criterion::In(set) => criteria.sets.push(self.set(*set)),
                Criterion::If(condition) => criteria.conditions.push(condition),
                Criterion::Users(_) | Criterion::Uids(_) => criteria.users.push(filter),
                Criterion::Newer(time) => criteria.since = criteria.since.max(Some(*time)),
                Criterion::Changed(period) => self.restrict_to_changed(*period, &mut criteria)?,
                Criterion::Ids(ids) if criteria.wants_areas => {
                    criteria.restrict(self.data.sorted(ids.iter().map(|&id| object_of_area(id)))?);
                }
                Criterion::Ids(ids) => {
                    let with_type = |&id| ObjectType::ALL.map(|kind| ObjectId::new(kind, id));
                    criteria.restrict(self.data.sorted(ids.iter().flat_map(with_type))?);
                }
                Criterion::Pivot(set) => criteria.restrict(self.pivots(self.set(*set))?),
                Criterion::MemberOf(kind, set, which) => {
                    criteria.restrict(self.members(*kind, self.set(*set), which)?)
                }
                Criterion::ParentOf(kind, set, which) => {
                    criteria.restrict(self.parents(*kind, self.set(*set), which, &kinds)?);
                }
                Criterion::Reached(direction, set) => criteria.restrict(self.reached(*direction, self.set(*set))?),
                Criterion::WayCount(set, range) => criteria.restrict(self.nodes_by_ways(self.set(*set), range)?),
                Criterion::WayLinks(set, range) => criteria.restrict(self.nodes_by_links(self.set(*set), range)?),
                Criterion::Box(bbox) => criteria.shapes.push(SpatialTest::Boxes(bbox.parts())),
                Criterion::AroundSet(radius, set) => criteria.shapes.push(self.around_set(*radius, self.set(*set))?),
                Criterion::AroundLine(radius, line) => criteria.shapes.push(self.around_line(*radius, line)?),
                Criterion::Polygon(corners) => criteria.shapes.push(self.polygon_shape(corners)?),
                Criterion::InAreas(set) => criteria.shapes.push(self.area_shape(self.set(*set))?),
                Criterion::InAreasById(ids) => criteria.shapes.push(self.area_shape(&self.areas_by_id(ids)?)?),
            }
        }
        Ok(criteria)
    }

    /// Within the retained revisions the feed knows what changed. Before them there are only the objects' own times.
    fn restrict_to_changed(&self, period: TimeRange, criteria: &mut Criteria<'_>) -> Result<()> {
        let view = self.data.view;
        let end = period.to.filter(|&to| view.info().timestamp.is_none_or(|now| to < now));
        if end.is_none() && self.store.oldest()?.timestamp.is_none_or(|oldest| period.from < oldest) {
            criteria.since = criteria.since.max(Some(period.from));
            return Ok(());
        }
        let old = crate::view_at(self.store, view, period.from)?;
        let new = end.map(|end| crate::view_at(self.store, view, end)).transpose()?;
        let mut ids = MeteredList::new(self.meter);
        for changes in Step::between(&old, new.as_ref().unwrap_or(view))?.chunks() {
            self.meter.check()?;
            ids.extend(changes?.iter().filter(|change| change.action != Action::Delete).map(|change| change.id))?;
        }
        criteria.restrict(ids);
        Ok(())
    }

    fn sift_elements(
        &self,
        elements: &[Element],
        criteria: &Criteria<'_>,
        found: &mut MeteredList<Element>,
    ) -> Result<()> {
        for chunk in elements.chunks(self.data.view.chunk_length()) {
            let mut admitted = Vec::new();
            for element in chunk {
                self.meter.steps(1 + criteria.tags.len())?;
                admitted.extend(criteria.admit_element(element).then(|| element.clone()));
            }
            found.extend(self.test_further(admitted, criteria)?)?;
        }
        Ok(())
    }

    fn sift_source(
        &self,
        source: AccessPath,
        class: Class,
        criteria: &Criteria<'_>,
        found: &mut MeteredList<Element>,
    ) -> Result<()> {
        let mut admitted = ObjectList::default();
        let mut offer = |object: ObjectRef<'_>| {
            self.meter.steps(1 + criteria.tags.len())?;
            if criteria.admit(object) {
                admitted.push(object);
                if admitted.memory() > LIST_BYTES {
                    self.keep(std::mem::take(&mut admitted), class, criteria, found)?;
                }
            }
            Ok(())
        };
        let view = self.data.view;
        match source {
            AccessPath::Ids(ids) => self.data.each(&ids, offer)?,
            AccessPath::Tagged(tagged) => {
                view.scan_tagged(tagged).try_for_each(|list| list?.iter().try_for_each(&mut offer))?
            }
            AccessPath::All(kind) => view.scan_type(kind).try_for_each(|list| list?.iter().try_for_each(&mut offer))?,
        }
        self.keep(admitted, class, criteria, found)
    }

    /// Adds those of the admitted objects that pass the other tests too.
    fn keep(
        &self,
        list: ObjectList,
        class: Class,
        criteria: &Criteria<'_>,
        found: &mut MeteredList<Element>,
    ) -> Result<()> {
        let count = list.len();
        let mut elements: Vec<Element> = Element::all_of(list, self.meter)?.collect();
        if class == Class::Area {
            elements = self.areas_of(&elements)?.elements().to_vec();
        }
        let passed = self.test_further(elements, criteria)?;
        if 2 * passed.len() >= count {
            return found.extend(passed);
        }
        // A copy of the few, so that they do not keep the many in memory.
        let mut few = ObjectList::default();
        passed.iter().filter_map(Element::source).for_each(|object| few.push(object));
        found.extend(Element::all_of(few, self.meter)?.map(|element| element.with_class(class)))
    }

    /// The tests that read other objects or sets, for elements of one class.
    fn test_further(&self, mut elements: Vec<Element>, criteria: &Criteria<'_>) -> Result<Vec<Element>> {
        for shape in &criteria.shapes {
            elements = self.meeting(shape, elements)?;
        }
        for condition in &criteria.conditions {
            let mut passed = Vec::new();
            for element in &elements {
                passed.extend(self.evaluate(condition, Focus::on(element))?.is_true().then(|| element.clone()));
            }
            elements = passed;
        }
        Ok(elements)
    }
}
