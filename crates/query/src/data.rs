//! Reading a view in pieces, with a look at the limits between them.

use std::ops::Range;
use std::rc::Rc;

use foldhash::HashMap;
use osmtide_model::{Location, ObjectId, ObjectList, ObjectRef, ObjectType, Result};
use osmtide_store::View;

use crate::meter::{Charge, Meter, MeteredList};
use crate::set::Element;

pub(crate) type Ids = MeteredList<ObjectId>;

/// The bytes of objects that are gathered before they are worked on.
pub(crate) const LIST_BYTES: usize = 512 << 10;
/// A guess at the nodes of a member.
const NODES_PER_MEMBER: usize = 8;

#[derive(Clone, Copy)]
pub(crate) struct Data<'a> {
    pub view: &'a View,
    pub meter: &'a Rc<Meter>,
}

impl Data<'_> {
    pub fn sorted(self, ids: impl IntoIterator<Item = ObjectId>) -> Result<Ids> {
        Ok(MeteredList::collect(self.meter, ids)?.into_sorted())
    }

    /// Gives `visit` each of the sorted `ids` that exists.
    pub fn each(self, ids: &[ObjectId], mut visit: impl FnMut(ObjectRef<'_>) -> Result<()>) -> Result<()> {
        for chunk in ids.chunks(self.view.chunk_length()) {
            let mut outcome = self.meter.check();
            self.view.each_object(chunk, |object| {
                if outcome.is_ok() {
                    outcome = visit(object);
                }
            })?;
            outcome?;
        }
        Ok(())
    }

    /// Those of the sorted `ids` that exist.
    pub fn elements(self, ids: &[ObjectId]) -> Result<MeteredList<Element>> {
        let mut elements = MeteredList::new(self.meter);
        let mut list = ObjectList::default();
        self.each(ids, |object| {
            list.push(object);
            if list.memory() > LIST_BYTES {
                elements.extend(Element::all_of(std::mem::take(&mut list), self.meter)?)?;
            }
            Ok(())
        })?;
        elements.extend(Element::all_of(list, self.meter)?)?;
        Ok(elements)
    }

    /// All that `find` gives for the pieces of `ids`, sorted.
    pub fn gather(self, ids: &[ObjectId], find: impl Fn(&View, &[ObjectId]) -> Result<Vec<ObjectId>>) -> Result<Ids> {
        let mut found = MeteredList::new(self.meter);
        for chunk in ids.chunks(self.view.chunk_length()) {
            self.meter.check()?;
            found.extend(find(self.view, chunk)?)?;
        }
        Ok(found.into_sorted())
    }

    /// Cuts elements into runs whose [`Outlines`] are small.
    pub fn runs(self, mut elements: &[Element]) -> impl Iterator<Item = &[Element]> {
        let most = 2 * self.view.chunk_length();
        std::iter::from_fn(move || {
            let mut total = 0;
            let fits = |element: &&Element| {
                let nodes =
                    |object: ObjectRef<'_>| object.way_nodes().count() + NODES_PER_MEMBER * object.members().len();
                total += 1 + element.source().map_or(0, nodes);
                total <= most
            };
            let length = elements.iter().take_while(fits).count().max(1);
            elements.split_off(..length)
        })
    }

    pub fn outlines<'o>(self, objects: impl IntoIterator<Item = ObjectRef<'o>>) -> Result<Outlines> {
        let mut nodes: MeteredList<i64> = MeteredList::new(self.meter);
        let mut ranges = HashMap::default();
        let mut charge = Charge::none(self.meter);
        let mut add = |id: ObjectId, parts: &mut dyn Iterator<Item = i64>| {
            let start = nodes.len();
            nodes.extend(parts)?;
            ranges.insert(id, start..nodes.len());
            charge.add(2 * size_of::<(ObjectId, Range<usize>)>())
        };
        let mut members = MeteredList::new(self.meter);
        for object in objects {
            if object.id().kind == ObjectType::Way {
                add(object.id(), &mut object.way_nodes())?;
            }
            members.extend(object.members().map(|(id, _)| id).filter(|id| id.kind != ObjectType::Relation))?;
        }
        let members = members.into_sorted();
        let (member_nodes, member_ways) = members.split_at(members.partition_point(|id| id.kind == ObjectType::Node));
        member_nodes.iter().try_for_each(|&node| add(node, &mut std::iter::once(node.id)))?;
        self.each(member_ways, |way| add(way.id(), &mut way.way_nodes()))?;

        let mut points = MeteredList::new(self.meter);
        for chunk in nodes.chunks(2 * self.view.chunk_length()) {
            self.meter.check()?;
            points.extend(self.view.locations(chunk)?)?;
        }
        Ok(Outlines { points, ranges, _charge: charge })
    }
}

/// The locations behind some ways, and behind the nodes and ways that are members of some relations.
pub(crate) struct Outlines {
    points: MeteredList<Option<Location>>,
    ranges: HashMap<ObjectId, Range<usize>>,
    _charge: Charge,
}

impl Outlines {
    /// The points of a way, or the one of a member node. There are none for what is missing, and for a relation.
    pub fn line(&self, id: ObjectId) -> &[Option<Location>] {
        self.ranges.get(&id).map_or(&[], |range| &self.points[range.clone()])
    }

    /// The line of a way, or those of a relation's members.
    pub fn lines(&self, object: ObjectRef<'_>) -> impl Iterator<Item = &[Option<Location>]> {
        let own = Some(object.id()).filter(|id| id.kind == ObjectType::Way);
        own.into_iter().chain(object.members().map(|(id, _)| id)).map(|id| self.line(id))
    }
}
