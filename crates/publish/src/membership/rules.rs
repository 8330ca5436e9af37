//! Which extracts hold an object in one view, found from the object outwards.
//!
//! These are the rules of `Extract::select`, which goes from the region inwards. Each rule has a table that is
//! filled for many ids at once, since the store reads in batches, and that only earlier rules and itself feed.

use foldhash::HashMap;
use osmtide_model::ObjectType::{Node, Relation, Way};
use osmtide_model::{ObjectId, ObjectRef, ObjectType, Result};
use osmtide_store::View;

use super::objects::{KeptObjects, unknown};
use super::sets::{ExtractSet, Extracts};

type Table = HashMap<ObjectId, ExtractSet>;

/// What the rules say of one object. One that does not exist is in no set.
#[derive(Clone, Copy, Default)]
pub(super) struct Verdict {
    /// The regions that it has a node in. With the simple strategy, only a relation's first member counts.
    pub touching: ExtractSet,
    /// The regions that take all its members, because it is a multipolygon.
    pub completing: ExtractSet,
    /// The extracts that hold it before their filter.
    pub cut: ExtractSet,
    /// The extracts that hold it.
    pub kept: ExtractSet,
}

pub(super) struct Rules<'a> {
    pub objects: KeptObjects<'a>,
    extracts: &'a Extracts<'a>,
    /// The regions that the stored box of a way or relation meets. It spares the reading of most members.
    near: Table,
    touching: Table,
    completing: Table,
    cut: Table,
    kept: Table,
}

impl<'a> Rules<'a> {
    pub fn new(view: &'a View, extracts: &'a Extracts<'a>) -> Self {
        let [near, touching, completing, cut, kept] = Default::default();
        Self { objects: KeptObjects::new(view), extracts, near, touching, completing, cut, kept }
    }

    /// About the number of objects that it knows of.
    pub fn size(&self) -> usize {
        self.objects.count().max(self.touching.len())
    }

    /// The verdict on each of the ids, which are loaded on the way.
    pub fn judge(&mut self, ids: &[ObjectId]) -> Result<Vec<Verdict>> {
        self.objects.load(ids)?;
        let present = those(ids, |id| self.objects.get(id).is_some());
        self.find_completing(&of_type(&present, Relation))?;
        self.find_kept(&present)?;
        let verdict = |id: &ObjectId| Verdict {
            touching: self.touching[id],
            completing: self.completing.get(id).copied().unwrap_or_default(),
            cut: self.cut[id],
            kept: self.kept[id],
        };
        Ok(ids.iter().map(|id| self.objects.get(*id).map(|_| verdict(id)).unwrap_or_default()).collect())
    }

    fn find_near(&mut self, ids: &[ObjectId]) -> Result<()> {
        let ids = unknown(ids, &self.near);
        let bounds = match self.extracts.regional {
            0 => vec![None; ids.len()],
            _ => self.objects.view.loose_bounds(&ids)?,
        };
        self.near.extend(ids.into_iter().zip(bounds.into_iter().map(|bounds| self.extracts.near(bounds))));
        Ok(())
    }

    fn find_touching(&mut self, ids: &[ObjectId]) -> Result<()> {
        let nodes = unknown(&of_type(ids, Node), &self.touching);
        self.objects.load(&nodes)?;
        let inside = |node| self.extracts.containing(self.objects.get(node).and_then(ObjectRef::location));
        self.touching.extend(nodes.into_iter().map(|node| (node, inside(node))));
        [Way, Relation].into_iter().try_for_each(|kind| self.find_touching_through_members(kind, ids))
    }

    /// It reads members in growing runs, and stops where no further one could add a region.
    fn find_touching_through_members(&mut self, kind: ObjectType, ids: &[ObjectId]) -> Result<()> {
        let mut open = unknown(&of_type(ids, kind), &self.touching);
        self.find_near(&open)?;
        self.touching.extend(open.iter().map(|&id| (id, 0)));
        open.retain(|id| self.near[id] != 0);
        self.objects.load(&open)?;
        let mut run = 0..1;
        let mut counting = self.extracts.regional;
        while !open.is_empty() {
            let mut links = Vec::new();
            open.retain(|&parent| {
                let members = self.objects.members(parent).filter(|member| member.kind != Relation);
                let before = links.len();
                links.extend(members.skip(run.start).take(run.len()).map(|member| (member, parent)));
                links.len() - before == run.len()
            });
            self.find_touching(&Vec::from_iter(links.iter().map(|&(member, _)| member)))?;
            for (member, parent) in links {
                let regions = self.touching[&member] & counting;
                *self.touching.entry(parent).or_default() |= regions;
            }
            run = run.end..run.end * 16;
            if kind == Relation {
                counting = self.extracts.complete;
            }
            open.retain(|id| self.near[id] & counting & !self.touching[id] != 0);
        }
        Ok(())
    }

    fn find_completing(&mut self, relations: &[ObjectId]) -> Result<()> {
        let mut open = unknown(relations, &self.completing);
        let smart = self.extracts.smart;
        self.completing.extend(open.iter().map(|&id| (id, 0)));
        if smart != 0 {
            self.find_near(&open)?;
            open.retain(|id| self.near[id] & smart != 0);
            self.objects.load(&open)?;
            open.retain(|&id| self.objects.get(id).is_some_and(|found| found.tag("type") == Some("multipolygon")));
            self.find_touching(&open)?;
            self.completing.extend(open.into_iter().map(|id| (id, self.touching[&id] & smart)));
        }
        Ok(())
    }

    fn find_cut(&mut self, ids: &[ObjectId]) -> Result<()> {
        self.cut_members(&of_type(ids, Way), self.extracts.smart)?;
        self.cut_members(&of_type(ids, Node), self.extracts.complete)?;
        self.cut_relations(&of_type(ids, Relation))
    }

    /// Nodes or ways are in a cut by touching its region or, for the extracts in `through_parents`, by a parent.
    fn cut_members(&mut self, ids: &[ObjectId], through_parents: ExtractSet) -> Result<()> {
        let mut open = self.cut_by_touch(ids)?;
        open.retain(|id| through_parents & !self.cut[id] != 0);
        if open.is_empty() {
            return Ok(());
        }
        let links = self.objects.view.references(&open)?;
        let parents = Vec::from_iter(links.iter().map(|&(_, parent)| parent));
        self.cut_members(&of_type(&parents, Way), self.extracts.smart)?;
        self.find_completing(&of_type(&parents, Relation))?;
        for (member, parent) in links {
            let passed = if parent.kind == Way { self.cut[&parent] } else { self.completing[&parent] };
            *self.cut.entry(member).or_default() |= passed & through_parents;
        }
        Ok(())
    }

    /// Relations are in a cut by touching its region, or by having a member relation that is.
    fn cut_relations(&mut self, ids: &[ObjectId]) -> Result<()> {
        let mut open = self.cut_by_touch(ids)?;
        let mut links = Vec::new();
        let complete = self.extracts.complete;
        while !open.is_empty() {
            open.retain(|id| self.near[id] & complete & !self.cut[id] != 0);
            let mut children = Vec::new();
            for parent in open {
                for child in self.objects.members(parent).filter(|member| member.kind == Relation) {
                    links.push((child, parent));
                    children.push(child);
                }
            }
            open = self.cut_by_touch(&children)?;
        }
        spread(&mut self.cut, links, |_| complete);
        Ok(())
    }

    /// Starts the entries of the ids that have none, and gives those ids.
    fn cut_by_touch(&mut self, ids: &[ObjectId]) -> Result<Vec<ObjectId>> {
        let ids = unknown(ids, &self.cut);
        self.find_touching(&ids)?;
        self.cut.extend(ids.iter().map(|id| (*id, self.extracts.whole | self.touching[id])));
        Ok(ids)
    }

    /// A filter keeps the objects of the cut that match, or have a parent that it keeps.
    fn find_kept(&mut self, ids: &[ObjectId]) -> Result<()> {
        let mut open = unknown(ids, &self.kept);
        let mut links = Vec::new();
        while !open.is_empty() {
            self.find_cut(&open)?;
            self.kept.extend(open.iter().map(|&id| (id, 0)));
            open.retain(|id| self.cut[id] != 0);
            self.objects.load(&open)?;
            let matching = |id| self.objects.get(id).map_or(0, |object| self.extracts.matching(object, self.cut[&id]));
            self.kept.extend(open.iter().map(|&id| (id, matching(id))));
            open.retain(|id| self.cut[id] != self.kept[id]);
            let references = self.objects.view.references(&open)?;
            open = unknown(&Vec::from_iter(references.iter().map(|&(_, parent)| parent)), &self.kept);
            links.extend(references.into_iter().map(|(member, parent)| (parent, member)));
        }
        spread(&mut self.kept, links, |member| self.cut[&member]);
        Ok(())
    }
}

/// Lets sets flow along the links until nothing grows, so that a cycle of relations does not hold itself in.
fn spread(table: &mut Table, mut links: Vec<(ObjectId, ObjectId)>, admitted: impl Fn(ObjectId) -> ExtractSet) {
    links.sort_unstable();
    let mut grown = Vec::from_iter(links.chunk_by(|a, b| a.0 == b.0).map(|links| links[0].0));
    while let Some(from) = grown.pop() {
        let set = table[&from];
        let first = links.partition_point(|link| link.0 < from);
        for &(_, to) in links[first..].iter().take_while(|link| link.0 == from) {
            let held = table.entry(to).or_default();
            let offered = set & admitted(to);
            if offered & !*held != 0 {
                *held |= offered;
                grown.push(to);
            }
        }
    }
}

fn those(ids: &[ObjectId], test: impl Fn(ObjectId) -> bool) -> Vec<ObjectId> {
    ids.iter().copied().filter(|&id| test(id)).collect()
}

fn of_type(ids: &[ObjectId], kind: ObjectType) -> Vec<ObjectId> {
    those(ids, |id| id.kind == kind)
}
