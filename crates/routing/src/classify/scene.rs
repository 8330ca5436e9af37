//! All that a verdict needs, before and after the changes: the edited objects, and the roads and turns around them.

use std::collections::BTreeMap;

use foldhash::{HashMap, HashSet};
use osmtide_model::{Location, ObjectId, ObjectRef, ObjectType, Result};

use super::base::Base;
use super::edit::{Both, Edit};
use crate::profile::{Control, Profile, Road};
use crate::restriction::{Restriction, ends_of};
use crate::sorted::sorted;

#[derive(Clone, Debug, PartialEq)]
pub(super) struct Way {
    pub road: Road,
    pub nodes: Vec<i64>,
}

impl Way {
    pub fn of(profile: &Profile, way: ObjectRef<'_>) -> Option<Self> {
        Some(Self { road: profile.road(way)?, nodes: way.way_nodes().collect() })
    }
}

/// A node whose location or whose tags that matter differ.
pub(super) struct Node {
    pub locations: Both<Location>,
    pub controls: Both<Box<Control>>,
}

impl Node {
    pub fn of(profile: &Profile, edit: Edit<'_>) -> Self {
        Self { locations: locations(edit), controls: edit.states.map(|node| profile.control(node?).map(Box::new)) }
    }

    pub fn has_moved(&self) -> bool {
        self.locations[0] != self.locations[1]
    }
}

#[derive(Default)]
pub(super) struct Scene {
    /// The ways and relations to judge. The others are there for their sake.
    pub edited: HashSet<ObjectId>,
    pub nodes: HashMap<i64, Node>,
    /// Roads that were edited, that have one of `nodes`, or that are in one of `restrictions`.
    pub ways: BTreeMap<i64, Both<Way>>,
    /// Restrictions that were edited, or that have a road whose ends may differ.
    pub restrictions: BTreeMap<i64, Both<Restriction>>,
    /// Of other nodes, wherever a verdict may ask.
    locations: HashMap<i64, Both<Location>>,
}

impl Scene {
    /// The edited objects and the roads of the nodes among them. That is enough to tell which are relevant.
    pub fn gather(profile: &Profile, base: &impl Base, edits: &[Edit<'_>]) -> Result<Self> {
        let mut scene = Self::default();
        for &edit in edits {
            match edit.id.kind {
                ObjectType::Node => scene.add_node(profile, edit),
                ObjectType::Way => scene.add_way(profile, edit),
                ObjectType::Relation => scene.add_relation(profile, edit),
            }
        }
        scene.edited = edits.iter().map(|edit| edit.id).filter(|id| id.kind != ObjectType::Node).collect();
        let nodes = sorted(scene.nodes.keys().copied().map(ObjectId::node));
        base.parents(&nodes, ObjectType::Way, &mut |parent| scene.add_way(profile, parent))?;
        Ok(scene)
    }

    /// Adds what it takes to tell where they are: the restrictions around the roads, and locations.
    pub fn locate(&mut self, profile: &Profile, base: &impl Base) -> Result<()> {
        let reshaped = self.ways.iter().filter(|(_, states)| self.ends_differ(states));
        let reshaped = sorted(reshaped.map(|(&id, _)| ObjectId::way(id)));
        base.parents(&reshaped, ObjectType::Relation, &mut |parent| self.add_relation(profile, parent))?;

        let members = sorted(self.restrictions.values().flatten().flatten().flat_map(Restriction::ways));
        let unseen = members.iter().filter(|way| !self.ways.contains_key(way)).map(|&way| ObjectId::way(way));
        base.objects(&sorted(unseen), &mut |member| self.add_way(profile, member))?;

        let mut wanted: Vec<i64> = self.ways.values().flat_map(|states| self.touched_nodes(states)).collect();
        wanted.extend(members.iter().flat_map(|&way| [0, 1].map(|side| self.ends(way, side))).flatten().flatten());
        wanted.retain(|node| !self.nodes.contains_key(node));
        base.objects(&sorted(wanted.into_iter().map(ObjectId::node)), &mut |node| {
            self.locations.insert(node.id.id, locations(node));
        })
    }

    fn add_node(&mut self, profile: &Profile, edit: Edit<'_>) {
        let node = Node::of(profile, edit);
        if node.has_moved() || node.controls[0] != node.controls[1] {
            self.nodes.insert(edit.id.id, node);
        }
    }

    fn add_way(&mut self, profile: &Profile, edit: Edit<'_>) {
        if !self.edited.contains(&edit.id) {
            keep(&mut self.ways, edit.id, edit.map(|way| Way::of(profile, way)));
        }
    }

    fn add_relation(&mut self, profile: &Profile, edit: Edit<'_>) {
        if !self.edited.contains(&edit.id) {
            keep(&mut self.restrictions, edit.id, edit.map(|relation| Restriction::of(profile, relation)));
        }
    }

    /// The nodes of a road at whose homes its edges may differ.
    ///
    /// A segment concerns the homes of its two ends. A timetable spreads one duration over the whole length.
    pub fn touched_nodes(&self, states: &Both<Way>) -> Vec<i64> {
        let nodes = || states.iter().flatten().flat_map(|way| way.nodes.iter().copied());
        match states {
            [Some(way), _] if states[0] == states[1] && way.road.duration.is_none() => {
                let is_changed = |ends: &&[i64]| ends.iter().any(|node| self.nodes.contains_key(node));
                way.nodes.windows(2).filter(is_changed).flatten().copied().collect()
            }
            _ if states[0] != states[1] || nodes().any(|node| self.nodes.contains_key(&node)) => nodes().collect(),
            _ => Vec::new(),
        }
    }

    /// `side` is 0 before the changes, and 1 after them.
    pub fn location(&self, node: i64, side: usize) -> Option<Location> {
        self.nodes.get(&node).map(|node| &node.locations).or_else(|| self.locations.get(&node))?[side]
    }

    pub fn ends(&self, way: i64, side: usize) -> Option<[i64; 2]> {
        ends_of(&self.ways.get(&way)?[side].as_ref()?.nodes)
    }

    fn ends_differ(&self, states: &Both<Way>) -> bool {
        let [old, new] = states.each_ref().map(|way| ends_of(&way.as_ref()?.nodes));
        old != new || new.iter().flatten().any(|end| self.nodes.get(end).is_some_and(Node::has_moved))
    }
}

fn keep<T>(map: &mut BTreeMap<i64, Both<T>>, id: ObjectId, states: Both<T>) {
    if states.iter().any(Option::is_some) {
        map.insert(id.id, states);
    }
}

fn locations(node: Edit<'_>) -> Both<Location> {
    node.states.map(|node| node?.location().filter(|location| location.is_valid()))
}
