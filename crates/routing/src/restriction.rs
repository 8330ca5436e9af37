//! Turn restrictions: from a relation's members to the junctions that a turn passes.

use osmtide_model::{ObjectId, ObjectRef, ObjectType};

use crate::profile::{Profile, Tags};
use crate::sorted::sorted;

/// More `from` and `to` pairs than any junction has. It bounds what one relation can cost.
const MOST_TURNS: usize = 1024;

/// What matters of a restriction relation.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Restriction {
    pub relation: i64,
    pub tags: Tags,
    from: Vec<i64>,
    via: Vec<ObjectId>,
    to: Vec<i64>,
}

/// One path that a restriction forbids or commands.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Turn {
    pub relation: i64,
    pub tags: Tags,
    pub from: i64,
    pub via_ways: Vec<i64>,
    /// Where each way meets the next. There is at least one, and the first decides the partition.
    pub via_nodes: Vec<i64>,
    pub to: i64,
}

impl Restriction {
    pub fn of(profile: &Profile, relation: ObjectRef<'_>) -> Option<Self> {
        let tags = profile.restriction_tags(relation)?;
        let with_role = |wanted| relation.members().filter(move |(_, role)| *role == wanted).map(|(member, _)| member);
        let ways = |role| sorted(with_role(role).filter(|id| id.kind == ObjectType::Way).map(|way| way.id));
        Some(Self {
            relation: relation.id().id,
            tags,
            from: ways("from"),
            via: with_role("via")
                .chain(with_role("way").filter(|_| relation.tag("type") == Some("maneuver")))
                .collect(),
            to: ways("to"),
        })
    }

    pub fn ways(&self) -> impl Iterator<Item = i64> {
        self.from.iter().copied().chain(self.via_ways()).chain(self.to.iter().copied())
    }

    fn via_ways(&self) -> impl Iterator<Item = i64> {
        self.via.iter().filter(|member| member.kind == ObjectType::Way).map(|way| way.id)
    }

    /// The turns whose ways are roads that meet end to end. `ends` gives a road's first and last node.
    pub fn turns(&self, profile: &Profile, ends: impl Fn(i64) -> Option<[i64; 2]>) -> Vec<Turn> {
        if profile.restriction(&self.tags).is_none() || self.from.len() * self.to.len() > MOST_TURNS {
            return Vec::new();
        }
        let turn = |from, to| {
            let (first, last) = (ends(from)?, ends(to)?);
            let mut paths = first.into_iter().filter_map(|start| self.path_from(start, &ends));
            let via_nodes = paths.find(|path| last.contains(&path[path.len() - 1]))?;
            let (tags, via_ways) = (self.tags.clone(), self.via_ways().collect());
            Some(Turn { relation: self.relation, tags, from, via_ways, via_nodes, to })
        };
        self.from.iter().flat_map(|&from| self.to.iter().filter_map(move |&to| turn(from, to))).collect()
    }

    fn path_from(&self, start: i64, ends: impl Fn(i64) -> Option<[i64; 2]>) -> Option<Vec<i64>> {
        let mut path = vec![start];
        if self.via == [ObjectId::node(start)] {
            return Some(path);
        }
        for member in &self.via {
            let [first, last] = ends(member.id).filter(|_| member.kind == ObjectType::Way)?;
            let here = path[path.len() - 1];
            path.push(if here == first { last } else { (here == last).then_some(first)? });
        }
        (path.len() > 1).then_some(path)
    }
}

/// A way's first and last node.
pub(crate) fn ends_of(nodes: &[i64]) -> Option<[i64; 2]> {
    Some([*nodes.first()?, *nodes.last()?])
}
