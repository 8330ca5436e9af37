//! The objects that `osmium extract` takes for a region. In a history, an object counts if any of its versions does.

use osmtide_geometry::Region;
use osmtide_model::ObjectType::{Node, Relation, Way};
use osmtide_model::{IdSet, ObjectId, ObjectRef, Result};

use super::{CutRules, Selection, Strategy};
use crate::source::{Dataset, Part, Piece};

impl Selection {
    /// The extract of each region. The passes over the source are shared, and no object is held beyond its block.
    pub fn of_regions(source: Dataset<'_>, regions: &[&Region], rules: &CutRules) -> Result<Vec<Self>> {
        let near = source.near(regions)?;
        let cut = Cut { source, near: near.as_ref(), rules };

        // Only the nodes inside, and the ways that have one of those, bring in relations.
        let mut touching = cut.nodes_inside(regions)?;
        let ways = cut.ways_with(&touching)?;
        unite(&mut touching, &ways);
        let mut extracts = cut.relations_with(&touching)?;

        if rules.strategy != Strategy::Simple {
            cut.add_ancestors(&mut extracts)?;
        }
        if rules.strategy == Strategy::Smart {
            let members = cut.completing_members(&touching)?;
            unite(&mut extracts, &members);
        }
        unite(&mut extracts, &touching);
        if rules.strategy != Strategy::Simple {
            let nodes = cut.nodes_of_ways(&extracts)?;
            unite(&mut extracts, &nodes);
        }
        Ok(extracts.into_iter().map(Self::of_ids).collect())
    }
}

/// The passes of a cut. Each takes and gives one set for each region.
struct Cut<'a> {
    source: Dataset<'a>,
    /// What a pass has to look at, if not everything.
    near: Option<&'a IdSet>,
    rules: &'a CutRules,
}

impl Cut<'_> {
    fn nodes_inside(&self, regions: &[&Region]) -> Result<Vec<IdSet>> {
        let mut inside = vec![IdSet::default(); regions.len()];
        self.source.gather_into(&mut inside, Node, self.near, |node, found| {
            let Some(location) = node.location() else { return };
            for (region, found) in regions.iter().zip(found) {
                found.extend(region.contains(location).then(|| node.id()));
            }
        })?;
        Ok(inside)
    }

    fn ways_with(&self, nodes: &[IdSet]) -> Result<Vec<IdSet>> {
        let has_one_of =
            |way: ObjectRef<'_>, nodes: &IdSet| way.way_nodes().any(|id| nodes.contains(ObjectId::node(id)));
        // Most ways are in none of many regions, which one look settles.
        let in_any = (nodes.len() > 1).then(|| union(nodes));
        let mut ways = vec![IdSet::default(); nodes.len()];
        self.source.gather_into(&mut ways, Way, self.near, |way, found| {
            if in_any.as_ref().is_none_or(|in_any| has_one_of(way, in_any)) {
                for (nodes, found) in nodes.iter().zip(found) {
                    found.extend(has_one_of(way, nodes).then(|| way.id()));
                }
            }
        })?;
        Ok(ways)
    }

    fn relations_with(&self, touching: &[IdSet]) -> Result<Vec<IdSet>> {
        let mut relations = vec![IdSet::default(); touching.len()];
        if !self.rules.relations {
            return Ok(relations);
        }
        let deciding = if self.rules.strategy == Strategy::Simple { 1 } else { usize::MAX };
        self.source.gather_into(&mut relations, Relation, self.near, |relation, found| {
            for (touching, found) in touching.iter().zip(found) {
                let is_taken = nodes_and_ways(relation).take(deciding).any(|member| touching.contains(member));
                found.extend(is_taken.then(|| relation.id()));
            }
        })?;
        Ok(relations)
    }

    /// The member nodes and ways of the relations that the smart strategy completes.
    fn completing_members(&self, touching: &[IdSet]) -> Result<Vec<IdSet>> {
        let rules = self.rules;
        let mut members = vec![IdSet::default(); touching.len()];
        self.source.gather_into(&mut members, Relation, self.near, |relation, found| {
            for (touching, found) in touching.iter().zip(found) {
                let present = nodes_and_ways(relation).filter(|&member| touching.contains(member)).count();
                if rules.completes(relation, present) {
                    found.extend(nodes_and_ways(relation));
                }
            }
        })?;
        Ok(members)
    }

    fn add_ancestors(&self, relations: &mut [IdSet]) -> Result<()> {
        if relations.iter().all(IdSet::is_empty) {
            return Ok(());
        }
        let links = self.links_between_relations()?;
        for relations in relations {
            let mut unvisited = Vec::from_iter(relations.iter());
            while let Some(child) = unvisited.pop() {
                let from_child = &links[links.partition_point(|link| link.0 < child.id)..];
                for &(_, parent) in from_child.iter().take_while(|link| link.0 == child.id) {
                    if relations.insert(ObjectId::relation(parent)) {
                        unvisited.push(ObjectId::relation(parent));
                    }
                }
            }
        }
        Ok(())
    }

    /// Each relation that is a member, with its parent. Sorted. Even the planet has few.
    fn links_between_relations(&self) -> Result<Vec<(i64, i64)>> {
        let links_in = |piece: Piece| {
            let mut links = Vec::new();
            for parent in piece.list.iter() {
                let children = parent.member_ids().filter(|(member, _)| member.kind == Relation);
                links.extend(children.map(|(child, _)| (child.id, parent.id().id)));
            }
            links
        };
        let mut links = Vec::new();
        self.source.read(Part::of_type(Relation, self.near), links_in, |mut more| {
            links.append(&mut more);
            Ok(())
        })?;
        links.sort_unstable();
        Ok(links)
    }

    fn nodes_of_ways(&self, extracts: &[IdSet]) -> Result<Vec<IdSet>> {
        let mut nodes = vec![IdSet::default(); extracts.len()];
        self.source.gather_into(&mut nodes, Way, Some(&union(extracts)), |way, found| {
            for (extract, found) in extracts.iter().zip(found).filter(|(extract, _)| extract.contains(way.id())) {
                found.extend(way.way_nodes().map(ObjectId::node).filter(|&node| !extract.contains(node)));
            }
        })?;
        Ok(nodes)
    }
}

fn nodes_and_ways(relation: ObjectRef<'_>) -> impl Iterator<Item = ObjectId> {
    relation.member_ids().map(|(member, _)| member).filter(|member| member.kind != Relation)
}

fn union(sets: &[IdSet]) -> IdSet {
    let mut all = IdSet::default();
    sets.iter().for_each(|set| all |= set);
    all
}

/// Adds to each region's set its share of `more`.
fn unite(sets: &mut [IdSet], more: &[IdSet]) {
    sets.iter_mut().zip(more).for_each(|(set, more)| *set |= more);
}
