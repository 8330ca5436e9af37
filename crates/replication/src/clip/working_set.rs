//! The part of a replica that a batch can reach, as the batch's diffs so far have left it.
//!
//! A PBF answers one large question far more cheaply than many small ones. So all that the batch is likely to need
//! is asked for at once, and only the rare rest when it comes up.

use foldhash::{HashMap, HashSet};
use osmtide_model::{Diff, Meta, ObjectId, ObjectRef, ObjectType, Result};

use super::{Clipper, Holdings};

/// What clipping must know of an object that the replica holds.
pub(super) struct HeldObject {
    pub meta: Meta,
    /// Whether it is a node in the region.
    pub inside: bool,
    nodes: Box<[i64]>,
}

impl HeldObject {
    pub fn new(object: ObjectRef<'_>, clipper: &Clipper) -> Self {
        Self { meta: *object.meta(), inside: clipper.covers(object.location()), nodes: object.way_nodes().collect() }
    }
}

pub(super) struct WorkingSet<'a> {
    clipper: &'a Clipper,
    holdings: &'a dyn Holdings,
    /// The ids that the batch names, sorted. Most are far away and not held, so they take no room in `objects`.
    named: Vec<ObjectId>,
    /// `None` for an object that is known not to be held.
    objects: HashMap<ObjectId, Option<HeldObject>>,
    /// For each node, the ways in `objects` that have it or had it.
    ways: HashMap<i64, Vec<i64>>,
    /// The nodes all of whose ways are in `objects`.
    searched: HashSet<ObjectId>,
    /// The nodes that are or will be outside, whose ways are looked for along with the first that are needed.
    likely: Vec<ObjectId>,
}

impl<'a> WorkingSet<'a> {
    /// Reads every object that the diffs change or refer to, and the nodes of the ways among them.
    pub fn new<'d>(
        clipper: &'a Clipper,
        holdings: &'a dyn Holdings,
        diffs: impl Iterator<Item = &'d Diff> + Clone,
    ) -> Result<Self> {
        let records = || diffs.clone().flat_map(Diff::iter);
        let named = sorted(records().flat_map(|record| {
            let members = record.members().map(|(member, _)| member);
            [record.id()].into_iter().chain(record.way_nodes().map(ObjectId::node)).chain(members)
        }));
        let (objects, ways, searched) = Default::default();
        let mut set = Self { clipper, holdings, named: Vec::new(), objects, ways, searched, likely: Vec::new() };
        holdings.each_of(&named, &mut |object| set.put(object.id(), Some(HeldObject::new(object, clipper))))?;
        set.named = named;
        set.load(records().flat_map(|record| set.nodes_of(record.id())).collect())?;

        let outside = set.objects.iter().filter(|(_, held)| held.as_ref().is_some_and(|held| !held.inside));
        let leaving = records().filter(|record| set.is_inside(record.id()) && !clipper.covers(record.location()));
        let likely = outside.map(|(&id, _)| id).chain(leaving.filter(|node| node.meta().visible).map(ObjectRef::id));
        set.likely = likely.filter(|id| id.kind == ObjectType::Node).collect();
        Ok(set)
    }

    /// An object that the batch names, or that was loaded.
    pub fn get(&self, id: ObjectId) -> Option<&HeldObject> {
        self.objects.get(&id)?.as_ref()
    }

    pub fn is_inside(&self, node: ObjectId) -> bool {
        self.get(node).is_some_and(|held| held.inside)
    }

    /// The nodes of a way, or nothing if it is not held.
    pub fn nodes_of(&self, way: ObjectId) -> impl Iterator<Item = ObjectId> {
        self.get(way).into_iter().flat_map(|held| held.nodes.iter().copied().map(ObjectId::node))
    }

    pub fn put(&mut self, id: ObjectId, held: Option<HeldObject>) {
        for &node in held.iter().flat_map(|held| &held.nodes) {
            self.ways.entry(node).or_default().push(id.id);
        }
        self.objects.insert(id, held);
    }

    /// Reads those of the objects that are not known yet.
    pub fn load(&mut self, ids: Vec<ObjectId>) -> Result<()> {
        let ids = sorted(ids.into_iter().filter(|id| !self.knows(*id)));
        self.objects.extend(ids.iter().map(|&id| (id, None)));
        let holdings = self.holdings;
        let clipper = self.clipper;
        holdings.each_of(&ids, &mut |object| self.put(object.id(), Some(HeldObject::new(object, clipper))))
    }

    /// The held ways that have any of the nodes, sorted.
    pub fn ways_with(&mut self, nodes: &[ObjectId]) -> Result<Vec<ObjectId>> {
        if nodes.iter().any(|node| !self.searched.contains(node)) {
            let wanted = nodes.iter().copied().chain(std::mem::take(&mut self.likely));
            let wanted = sorted(wanted.filter(|&node| self.searched.insert(node)));
            self.load(self.holdings.ways_with(&wanted)?)?;
        }
        let of = |&node: &ObjectId| {
            let candidates = self.ways.get(&node.id).into_iter().flatten().copied().map(ObjectId::way);
            let this = &*self;
            candidates.filter(move |&way| this.nodes_of(way).any(|own| own == node))
        };
        Ok(sorted(nodes.iter().flat_map(of)))
    }

    fn knows(&self, id: ObjectId) -> bool {
        self.objects.contains_key(&id) || self.named.binary_search(&id).is_ok()
    }
}

/// The ids in order, each once.
pub(super) fn sorted(ids: impl Iterator<Item = ObjectId>) -> Vec<ObjectId> {
    let mut ids: Vec<_> = ids.collect();
    ids.sort_unstable();
    ids.dedup();
    ids
}
