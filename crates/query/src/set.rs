//! Elements, and the sets of them that statements pass on.

use std::cmp::Ordering;
use std::rc::Rc;

use osmtide_model::{ObjectId, ObjectList, ObjectRef, ObjectType, Result};

use crate::meter::{Charge, Meter, MeteredList};
use crate::value::Figure;

/// An area's id is its relation's and this.
pub(crate) const RELATION_AREAS: i64 = 3_600_000_000;
/// Older queries name the area of a closed way by its id and this.
pub(crate) const WAY_AREAS: i64 = 2_400_000_000;

/// The kinds of element, in the order of an answer.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Class {
    Node,
    Way,
    Relation,
    /// What a relation encloses. A closed way is an area too, but stays a way.
    Area,
    /// What `make` and `convert` give.
    Derived,
}

impl Class {
    pub fn named(word: &str) -> Option<&'static [Self]> {
        Some(match word {
            "node" => &[Self::Node],
            "way" => &[Self::Way],
            "rel" | "relation" => &[Self::Relation],
            "nwr" => &[Self::Node, Self::Way, Self::Relation],
            "nw" => &[Self::Node, Self::Way],
            "wr" => &[Self::Way, Self::Relation],
            "nr" => &[Self::Node, Self::Relation],
            "area" => &[Self::Area],
            "derived" => &[Self::Derived],
            _ => return None,
        })
    }

    pub fn object_type(self) -> Option<ObjectType> {
        ObjectType::ALL.get(self as usize).copied()
    }
}

impl From<ObjectType> for Class {
    fn from(kind: ObjectType) -> Self {
        [Self::Node, Self::Way, Self::Relation][kind as usize]
    }
}

/// Objects that elements share.
struct SharedObjects {
    list: ObjectList,
    _charge: Charge,
}

pub(crate) struct DerivedElement {
    pub type_name: String,
    pub id: i64,
    pub tags: Vec<(String, String)>,
    pub figure: Option<Rc<Figure>>,
    pub _charge: Charge,
}

#[derive(Clone)]
enum Payload {
    Stored(Rc<SharedObjects>, u32),
    Derived(Rc<DerivedElement>),
}

/// Elements are equal and ordered by their class and id. Derived ones go by the order in which they were made.
#[derive(Clone)]
pub(crate) struct Element {
    pub class: Class,
    key: i64,
    content: Payload,
}

impl Element {
    /// An element for each object.
    pub fn all_of(list: ObjectList, meter: &Rc<Meter>) -> Result<impl Iterator<Item = Self> + use<>> {
        // The parts of a list have grown by doubling.
        let charge = Charge::new(meter, size_of::<SharedObjects>() + list.memory() * 3 / 2)?;
        let block = Rc::new(SharedObjects { list, _charge: charge });
        Ok((0..block.list.len()).map(move |index| {
            let id = block.list.get(index).id();
            Self { class: id.kind.into(), key: id.key(), content: Payload::Stored(Rc::clone(&block), index as u32) }
        }))
    }

    pub fn from_derived(derived: DerivedElement, serial: i64) -> Self {
        Self { class: Class::Derived, key: serial, content: Payload::Derived(Rc::new(derived)) }
    }

    /// A relation as its area, or an area as its relation.
    pub fn with_class(&self, class: Class) -> Self {
        Self { class, ..self.clone() }
    }

    pub fn key(&self) -> (Class, i64) {
        (self.class, self.key)
    }

    /// The node, way or relation. For an area it is the relation.
    pub fn source(&self) -> Option<ObjectRef<'_>> {
        match &self.content {
            Payload::Stored(block, index) => Some(block.list.get(*index as usize)),
            Payload::Derived(_) => None,
        }
    }

    /// The node, way or relation, if it is one.
    pub fn object(&self) -> Option<ObjectRef<'_>> {
        self.source().filter(|_| self.class != Class::Area)
    }

    pub fn derived(&self) -> Option<&DerivedElement> {
        if let Payload::Derived(derived) = &self.content { Some(derived) } else { None }
    }

    pub fn id(&self) -> i64 {
        let number = ObjectId::from_key(ObjectType::Node, self.key).id;
        match &self.content {
            Payload::Derived(derived) => derived.id,
            Payload::Stored(..) if self.class == Class::Area => number.saturating_add(RELATION_AREAS),
            Payload::Stored(..) => number,
        }
    }

    pub fn type_name(&self) -> &str {
        match &self.content {
            Payload::Derived(derived) => &derived.type_name,
            Payload::Stored(..) => self.class.object_type().map_or("area", ObjectType::name),
        }
    }

    pub fn tags(&self) -> impl Iterator<Item = (&str, &str)> + Clone {
        let made = self.derived().into_iter().flat_map(|derived| &derived.tags);
        let made = made.map(|(key, value)| (key.as_str(), value.as_str()));
        self.source().into_iter().flat_map(ObjectRef::tags).chain(made)
    }

    /// The tags in the order of an answer: an object's by key, and a derived element's as they were given.
    pub fn ordered_tags(&self) -> Vec<(&str, &str)> {
        let mut tags: Vec<_> = self.tags().collect();
        if self.class != Class::Derived {
            tags.sort_by_key(|&(key, _)| key);
        }
        tags
    }

    pub fn tag(&self, key: &str) -> Option<&str> {
        self.tags().find(|&(own, _)| own == key).map(|(_, value)| value)
    }
}

impl PartialEq for Element {
    fn eq(&self, other: &Self) -> bool {
        self.key() == other.key()
    }
}

impl Eq for Element {}

impl Ord for Element {
    fn cmp(&self, other: &Self) -> Ordering {
        self.key().cmp(&other.key())
    }
}

impl PartialOrd for Element {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

/// Elements in order, each once. A clone shares them.
#[derive(Clone)]
pub(crate) struct Set {
    elements: Rc<MeteredList<Element>>,
    /// In a `for` loop, what the elements have in common.
    pub value: Option<Rc<str>>,
}

impl Set {
    pub fn empty(meter: &Rc<Meter>) -> Self {
        Self::new(MeteredList::new(meter))
    }

    pub fn new(elements: MeteredList<Element>) -> Self {
        Self { elements: Rc::new(elements.into_sorted()), value: None }
    }

    pub fn collect(meter: &Rc<Meter>, elements: impl IntoIterator<Item = Element>) -> Result<Self> {
        MeteredList::collect(meter, elements).map(Self::new)
    }

    pub fn elements(&self) -> &[Element] {
        &self.elements
    }

    pub fn of(&self, class: Class) -> &[Element] {
        let start = self.elements.partition_point(|element| element.class < class);
        let end = self.elements.partition_point(|element| element.class <= class);
        &self.elements[start..end]
    }

    pub fn objects(&self, kind: ObjectType) -> impl Iterator<Item = ObjectRef<'_>> {
        self.of(kind.into()).iter().filter_map(Element::object)
    }

    pub fn ids(&self, kind: ObjectType) -> impl Iterator<Item = ObjectId> {
        self.of(kind.into()).iter().map(move |element| ObjectId::from_key(kind, element.key))
    }

    pub fn contains(&self, element: &Element) -> bool {
        self.elements.binary_search(element).is_ok()
    }

    pub fn union(&self, other: &Self, meter: &Rc<Meter>) -> Result<Self> {
        if self.elements.is_empty() {
            return Ok(Self { value: None, ..other.clone() });
        }
        Self::collect(meter, self.elements.iter().chain(other.elements()).cloned())
    }

    pub fn without(&self, other: &Self, meter: &Rc<Meter>) -> Result<Self> {
        Self::collect(meter, self.elements.iter().filter(|element| !other.contains(element)).cloned())
    }
}

/// Whether the object is a way that ends where it starts.
pub(crate) fn is_closed(object: ObjectRef<'_>) -> bool {
    let mut nodes = object.way_nodes();
    nodes.next().is_some_and(|first| nodes.last() == Some(first))
}

/// A way's nodes or a relation's members, with their roles.
pub(crate) fn members(object: ObjectRef<'_>) -> impl Iterator<Item = (ObjectId, &str)> + Clone {
    object.way_nodes().map(|node| (ObjectId::node(node), "")).chain(object.members())
}
