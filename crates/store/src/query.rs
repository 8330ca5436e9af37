//! Objects, parents and boxes, from pages. Views and the writer ask the same questions.

use std::ops::RangeInclusive;

use osmtide_model::{Bounds, IdSet, Location, ObjectId, ObjectList, ObjectRef, ObjectType, Result};

use crate::page::{BUCKET_BITS, Key, PageContent, Pages, Pair, Pairs, Table, id_of, key_of, sorted};
use crate::place::{CellSearch, Place, TOP_LEVEL};

/// That `parent` has `member` among its nodes or members.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Reference {
    pub member: ObjectId,
    pub parent: ObjectId,
}

/// A way's nodes or a relation's members.
pub(crate) fn members_of(object: ObjectRef<'_>) -> impl Iterator<Item = ObjectId> {
    object.way_nodes().map(ObjectId::node).chain(object.member_ids().map(|(member, _)| member))
}

/// Whether the location, the nodes, or the members with their roles are the same.
pub(crate) fn same_shape(a: ObjectRef<'_>, b: ObjectRef<'_>) -> bool {
    a.location() == b.location() && a.way_nodes().eq(b.way_nodes()) && a.members().eq(b.members())
}

/// The object with this id in a sorted list.
#[inline]
pub(crate) fn find(list: &ObjectList, id: ObjectId) -> Option<ObjectRef<'_>> {
    Some(list.lower_bound(id)).filter(|&at| at < list.len()).map(|at| list.get(at)).filter(|object| object.id() == id)
}

/// Sorted ids, a type at a time.
pub(crate) fn by_type(ids: &[ObjectId]) -> impl Iterator<Item = (ObjectType, &[ObjectId])> {
    ids.chunk_by(|a, b| a.kind == b.kind).map(|ids| (ids[0].kind, ids))
}

impl Pages {
    /// Gives `visit` each of the sorted `ids` in turn, with its object if there is one.
    pub fn each_object(&self, ids: &[ObjectId], mut visit: impl FnMut(ObjectId, Option<ObjectRef<'_>>)) -> Result<()> {
        by_type(ids).try_for_each(|(kind, ids)| {
            self.visit::<ObjectList>(
                Table::Objects(kind),
                ids.len(),
                |at| key_of(ids[at].id),
                |page, share| {
                    let list = &page.content;
                    let mut at = 0;
                    for &id in &ids[share] {
                        // Ids often come in runs, so the next object is worth a look before a search.
                        let is_next = at + 1 < list.len() && list.get(at + 1).id() == id;
                        at = if is_next { at + 1 } else { list.lower_bound(id) };
                        visit(id, (at < list.len()).then(|| list.get(at)).filter(|object| object.id() == id));
                    }
                },
            )
        })
    }

    /// The location of each of the sorted `nodes`.
    pub fn locations(&self, nodes: &[ObjectId]) -> Result<Vec<Option<Location>>> {
        let mut locations = Vec::with_capacity(nodes.len());
        self.each_object(nodes, |_, node| locations.push(node.and_then(ObjectRef::location)))?;
        Ok(locations)
    }

    /// The pairs that have any of the sorted `keys`.
    pub fn pairs(&self, table: Table, keys: &[Key]) -> Result<Vec<Pair>> {
        let mut found = Vec::new();
        self.visit::<Pairs>(
            table,
            keys.len(),
            |at| keys[at],
            |page, share| {
                keys[share].iter().for_each(|&key| found.extend(&page.content.0[page.content.within(&(key..=key))]));
            },
        )?;
        Ok(found)
    }

    fn each_pair(&self, table: Table, keys: &RangeInclusive<Key>, mut visit: impl FnMut(&Pair)) -> Result<()> {
        for page in self.covering::<Pairs>(table, keys) {
            let page = page?;
            page.content.0[page.content.within(keys)].iter().for_each(&mut visit);
        }
        Ok(())
    }

    /// The stored place of each of the sorted ways and relations.
    pub fn places(&self, ids: &[ObjectId]) -> Result<Vec<Option<Place>>> {
        let mut places = Vec::with_capacity(ids.len());
        for (kind, ids) in by_type(ids) {
            let keys: Vec<Key> = ids.iter().map(|id| key_of(id.id)).collect();
            let mut found = self.pairs(Table::Places(kind), &keys)?.into_iter().peekable();
            places.extend(keys.iter().map(|&key| found.next_if(|pair| pair.0 == key).map(|pair| Place(pair.1))));
        }
        Ok(places)
    }

    /// The references of ways to the sorted `nodes`, by way. The index only names ways that have a node nearby.
    pub fn way_references(&self, nodes: &[ObjectId]) -> Result<Vec<Reference>> {
        let keys: Vec<Key> = nodes.iter().map(|node| key_of(node.id)).collect();
        let candidates = self.pairs(Table::NodeWays, &sorted(keys.iter().map(|key| key >> BUCKET_BITS)))?;
        let ways = sorted(candidates.into_iter().map(|(_, way)| id_of(ObjectType::Way, way)));
        let wanted: foldhash::HashSet<i64> = nodes.iter().map(|node| node.id).collect();
        let mut references = Vec::new();
        self.each_object(&ways, |parent, way| {
            let used = way.into_iter().flat_map(ObjectRef::way_nodes).filter(|node| wanted.contains(node));
            references.extend(sorted(used).into_iter().map(|node| Reference { member: ObjectId::node(node), parent }));
        })?;
        Ok(references)
    }

    /// The references of relations to the sorted `members`, by member.
    pub fn relation_references(&self, members: &[ObjectId]) -> Result<Vec<Reference>> {
        let mut references = Vec::new();
        for (kind, members) in by_type(members) {
            let keys: Vec<Key> = members.iter().map(|member| key_of(member.id)).collect();
            references.extend(self.pairs(Table::Memberships(kind), &keys)?.into_iter().map(|(member, relation)| {
                Reference { member: id_of(kind, member), parent: id_of(ObjectType::Relation, relation) }
            }));
        }
        Ok(references)
    }

    /// All references to the sorted `members`, each once.
    pub fn references(&self, members: &[ObjectId]) -> Result<Vec<Reference>> {
        let nodes = &members[..members.partition_point(|member| member.kind == ObjectType::Node)];
        Ok([self.way_references(nodes)?, self.relation_references(members)?].concat())
    }

    /// The nodes filed in the cells that the box touches, and the ways and relations whose places meet it.
    pub fn in_box(&self, bounds: Bounds) -> Result<IdSet> {
        let mut found = self.filed(ObjectType::Node, [CellSearch::for_nodes(bounds)])?;
        for kind in [ObjectType::Way, ObjectType::Relation] {
            let filed = self.filed(kind, (0..=TOP_LEVEL).map(|level| CellSearch::for_places(bounds, level)))?;
            let meets = |place: Option<Place>| place.is_none_or(|place| place.bounds().intersects(bounds));
            for near in filed.chunks(self.budget.chunk()) {
                found
                    .extend(near.iter().zip(self.places(&near)?).filter(|&(_, place)| meets(place)).map(|(&id, _)| id));
            }
        }
        Ok(found)
    }

    /// The objects of one type that are filed where they may meet the box. It gives up after `most`.
    pub fn near_box(&self, kind: ObjectType, bounds: Bounds, most: usize) -> Result<Option<Vec<ObjectId>>> {
        let searches = match kind {
            ObjectType::Node => vec![CellSearch::for_nodes(bounds)],
            _ => (0..=TOP_LEVEL).map(|level| CellSearch::for_places(bounds, level)).collect(),
        };
        let mut ids = Vec::new();
        for (search, run) in searches.iter().flat_map(|search| search.runs().map(move |run| (search, run))) {
            for page in self.covering::<Pairs>(Table::Cells(kind), &run) {
                let page = page?;
                let pairs = page.content.0[page.content.within(&run)].iter();
                ids.extend(pairs.filter(|&&(cell, _)| search.includes(cell)).map(|&(_, key)| id_of(kind, key)));
                if ids.len() > most {
                    return Ok(None);
                }
            }
        }
        Ok(Some(ids))
    }

    fn filed(&self, kind: ObjectType, searches: impl IntoIterator<Item = CellSearch>) -> Result<IdSet> {
        let mut ids = IdSet::default();
        for search in searches {
            for run in search.runs() {
                self.each_pair(Table::Cells(kind), &run, |&(cell, key)| {
                    ids.extend(search.includes(cell).then(|| id_of(kind, key)))
                })?;
            }
        }
        Ok(ids)
    }
}
