//! All that a verdict needs, before and after the changes: the edited objects, and the roads and turns around them.

use std::collections::BTreeMap;

use foldhash::{HashMap, HashSet};
use osmtide_model::{Location, ObjectId, ObjectRef, ObjectType, Result};

use super::base::Surroundings;
use super::edit::{Both, ChangedObject};
use crate::profile::{ControlNode, Profile, Reading, Road, Tags};
use crate::restriction::{OpenMember, Outcome, Restriction};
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

    /// A member of an outline is in the network for its shape, whatever its tags.
    pub fn in_outline(profile: &Profile, way: ObjectRef<'_>) -> Option<Self> {
        let road = profile.road(way).unwrap_or_else(|| Road::closed(Tags::default()));
        Some(Self { road, nodes: way.way_nodes().collect() })
    }
}

/// A relation that restricts the traveller, or that the engine reads.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct Relation {
    pub restriction: Option<Restriction>,
    pub reading: Option<Reading>,
    /// Whether it is a restriction for anyone.
    pub restricts: bool,
}

impl Relation {
    pub fn of(profile: &Profile, relation: ObjectRef<'_>) -> Option<Self> {
        let restriction = Restriction::of(profile, relation);
        let reading = profile.reading(relation);
        if restriction.is_none() && reading.is_none() {
            return None;
        }
        let restricts = restriction.is_some() || relation.tags().any(|(key, _)| key.starts_with("restriction"));
        Some(Self { restriction, reading, restricts })
    }
}

/// The ways whose shapes the engine needs for the sake of this relation, before or after the changes.
pub(super) fn outline_ways<'a>(profile: &Profile, edit: ChangedObject<'a>) -> impl Iterator<Item = ObjectId> {
    let outlines = edit.states.into_iter().flatten().filter(|&relation| profile.engine().is_outline(relation));
    outlines.flat_map(ObjectRef::members).map(|(id, _)| id).filter(|id| id.kind == ObjectType::Way)
}

/// A node whose location or whose tags that matter differ.
pub(super) struct ChangedNode {
    pub locations: Both<Location>,
    pub controls: Both<Box<ControlNode>>,
}

impl ChangedNode {
    pub fn of(profile: &Profile, edit: ChangedObject<'_>) -> Self {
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
    pub nodes: HashMap<i64, ChangedNode>,
    /// Roads that were edited, that have one of `nodes`, or that are in a restriction among `relations`.
    pub ways: BTreeMap<i64, Both<Way>>,
    /// Relations that were edited, and the restrictions on the other `ways`.
    pub relations: BTreeMap<i64, Both<Relation>>,
    /// Of other nodes, wherever a verdict may ask.
    locations: HashMap<i64, Both<Location>>,
}

impl Scene {
    /// The edited objects and the roads of the nodes among them. That is enough to tell which are relevant.
    pub fn gather(profile: &Profile, base: &impl Surroundings, edits: &[ChangedObject<'_>]) -> Result<Self> {
        let mut scene = Self::default();
        // Until the relations are known, any way may prove to be in an outline.
        let mut shapes = BTreeMap::new();
        let mut add_way = |ways: &mut BTreeMap<_, _>, edit: ChangedObject<'_>| {
            let roads = edit.map(|way| Way::of(profile, way));
            if profile.engine().reads_outlines() && roads.iter().any(Option::is_none) {
                shapes.insert(edit.id, edit.map(|way| Way::in_outline(profile, way)));
            }
            keep(ways, edit.id, roads);
        };
        for &edit in edits {
            match edit.id.kind {
                ObjectType::Node => scene.add_node(profile, edit),
                ObjectType::Way => add_way(&mut scene.ways, edit),
                ObjectType::Relation => keep(&mut scene.relations, edit.id, edit.map(|it| Relation::of(profile, it))),
            }
        }
        scene.edited = edits.iter().map(|edit| edit.id).filter(|id| id.kind != ObjectType::Node).collect();
        let nodes = sorted(scene.nodes.keys().copied().map(ObjectId::node));
        base.parents(&nodes, ObjectType::Way, &mut |parent| {
            if !scene.edited.contains(&parent.id) {
                add_way(&mut scene.ways, parent);
            }
        })?;
        scene.add_outlines(profile, base, edits, shapes)?;
        Ok(scene)
    }

    /// Adds those of `shapes`, which are no roads on one side at least, that are members of an outline.
    fn add_outlines(
        &mut self,
        profile: &Profile,
        base: &impl Surroundings,
        edits: &[ChangedObject<'_>],
        mut shapes: BTreeMap<ObjectId, Both<Way>>,
    ) -> Result<()> {
        let candidates = Vec::from_iter(shapes.keys().copied());
        let mut add_members = |relation: ChangedObject<'_>| {
            for way in outline_ways(profile, relation) {
                self.ways.extend(shapes.remove(&way).map(|states| (way.id, states)));
            }
        };
        edits.iter().copied().filter(|edit| edit.id.kind == ObjectType::Relation).for_each(&mut add_members);
        base.parents(&candidates, ObjectType::Relation, &mut add_members)
    }

    /// Adds what it takes to tell where they are: the restrictions around the roads, and locations.
    pub fn locate(&mut self, profile: &Profile, base: &impl Surroundings) -> Result<()> {
        let touched = self.ways.iter().filter(|(_, states)| !self.touched_nodes(states).is_empty());
        let touched = sorted(touched.map(|(&id, _)| ObjectId::way(id)));
        base.parents(&touched, ObjectType::Relation, &mut |parent| self.add_restriction(profile, parent))?;

        let restrictions = self.relations.values().flatten().flatten().filter_map(|it| it.restriction.as_ref());
        let members = sorted(restrictions.flat_map(Restriction::ways));
        let unseen = members.iter().filter(|way| !self.ways.contains_key(way)).map(|&way| ObjectId::way(way));
        base.objects(&sorted(unseen), &mut |member| self.add_way(profile, member))?;

        let mut wanted: Vec<i64> = self.ways.values().flat_map(|states| self.touched_nodes(states)).collect();
        let member_states = members.iter().filter_map(|way| self.ways.get(way)).flatten().flatten();
        wanted.extend(member_states.flat_map(|way| &way.nodes));
        wanted.retain(|node| !self.nodes.contains_key(node));
        base.objects(&sorted(wanted.into_iter().map(ObjectId::node)), &mut |node| {
            self.locations.insert(node.id.id, locations(node));
        })
    }

    fn add_node(&mut self, profile: &Profile, edit: ChangedObject<'_>) {
        let node = ChangedNode::of(profile, edit);
        if node.has_moved() || node.controls[0] != node.controls[1] {
            self.nodes.insert(edit.id.id, node);
        }
    }

    fn add_way(&mut self, profile: &Profile, edit: ChangedObject<'_>) {
        if !self.edited.contains(&edit.id) {
            keep(&mut self.ways, edit.id, edit.map(|way| Way::of(profile, way)));
        }
    }

    fn add_restriction(&mut self, profile: &Profile, edit: ChangedObject<'_>) {
        if !self.edited.contains(&edit.id) {
            let restriction = |relation| Restriction::of(profile, relation);
            let alone = |restriction| Relation { restriction: Some(restriction), reading: None, restricts: true };
            keep(&mut self.relations, edit.id, edit.map(|relation| restriction(relation).map(alone)));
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

    pub fn way(&self, way: i64, side: usize) -> Option<&Way> {
        self.ways.get(&way)?[side].as_ref()
    }

    pub fn resolve(&self, profile: &Profile, restriction: &Restriction, side: usize) -> Outcome {
        restriction.resolve(profile, |id| self.way(id, side).and_then(|way| OpenMember::of(id, &way.road, &way.nodes)))
    }
}

fn keep<T>(map: &mut BTreeMap<i64, Both<T>>, id: ObjectId, states: Both<T>) {
    if states.iter().any(Option::is_some) {
        map.insert(id.id, states);
    }
}

fn locations(node: ChangedObject<'_>) -> Both<Location> {
    node.states.map(|node| node?.location().filter(|location| location.is_valid()))
}
