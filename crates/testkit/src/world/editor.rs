//! The edits that mappers make. Each is local, and leaves no reference dangling.

use osmtide_model::ObjectType::{self, Node, Relation, Way};
use osmtide_model::{Body, Location, Member, Meta, Object, ObjectId};

use super::{World, children, text};

/// The furthest that one step of a way, or one move of a node, reaches: about 200 metres.
const REACH: i32 = 20_000;

impl World {
    /// Tries one edit, which does nothing if it finds no object to work on.
    pub(super) fn edit_once(&mut self) {
        let kind = [Node, Node, Node, Way, Way, Relation][self.rng.usize(..6)];
        let roll = self.rng.u32(..100);
        match (roll, self.pick_editable(kind)) {
            (..12, _) => self.create(),
            (12..26, _) => self.undelete(),
            (_, None) => {}
            (26..46, Some(object)) => self.delete(object),
            (46..66, Some(object)) => self.retag(object),
            (66..70, Some(object)) if self.quirks.outdated_records => self.replay_older(object),
            (_, Some(object)) => self.reshape(object),
        }
    }

    pub(super) fn create(&mut self) {
        let min = Self::BOUNDS.min;
        let max = Self::BOUNDS.max;
        let at = Location { x: self.rng.i32(min.x..max.x), y: self.rng.i32(min.y..max.y) };
        match self.rng.u32(..10) {
            0..3 => {
                let tag = text::one_of(&mut self.rng, text::POINT_TAGS);
                self.add(vec![tag], Body::Node(Some(at)))
            }
            3..6 => self.add_line(at),
            6..8 => {
                let ring = self.add_ring(at, REACH);
                let tag = text::one_of(&mut self.rng, text::AREA_TAGS);
                self.add(vec![tag], ring)
            }
            8 => {
                let members = (0..self.rng.usize(1..5)).filter_map(|_| self.member_near(at)).collect();
                self.add(vec![("type".to_owned(), "route".to_owned())], Body::Relation(members))
            }
            _ => self.add_multipolygon(at),
        };
    }

    /// A way that mostly starts at a node which exists, so that lines form a network.
    fn add_line(&mut self, mut at: Location) -> ObjectId {
        let mut nodes = Vec::new();
        if let Some(junction) = self.pick_near(Node, at).filter(|_| self.chance(70)) {
            nodes.push(junction.id);
            at = self.place(junction).unwrap_or(at);
        }
        for _ in 0..self.rng.usize(2..6) {
            at = self.near(at);
            nodes.push(self.add_vertex(at));
        }
        let tag = text::one_of(&mut self.rng, text::LINE_TAGS);
        self.add(vec![tag], Body::Way(nodes))
    }

    fn add_ring(&mut self, centre: Location, radius: i32) -> Body {
        let corners = [(-radius, -radius), (radius, -radius), (radius, radius), (-radius, radius)];
        let nodes = corners.map(|(x, y)| self.add_vertex(Location { x: centre.x + x, y: centre.y + y }));
        Body::Way([&nodes[..], &nodes[..1]].concat())
    }

    fn add_multipolygon(&mut self, centre: Location) -> ObjectId {
        let members = [("outer", 2 * REACH), ("inner", REACH / 2)].map(|(role, radius)| {
            let ring = self.add_ring(centre, radius);
            Member { id: self.add(Vec::new(), ring), role: role.to_owned() }
        });
        let tags = vec![("type".to_owned(), "multipolygon".to_owned()), text::one_of(&mut self.rng, text::AREA_TAGS)];
        self.add(tags, Body::Relation(members.into()))
    }

    fn add_vertex(&mut self, at: Location) -> i64 {
        self.add(Vec::new(), Body::Node(Some(at))).id
    }

    fn add(&mut self, mut tags: Vec<(String, String)>, body: Body) -> ObjectId {
        if !tags.is_empty() && self.rng.bool() {
            tags.push(text::detail(&mut self.rng, self.quirks.awkward_text));
        }
        let mut object = Object { id: 0, meta: Meta::default(), user: String::new(), tags, body };
        let kind = object.object_id().kind as usize;
        let magnitude = self.ids[kind].last().map_or(0, |last| last.id.abs()) + self.rng.i64(1..4);
        object.id = if self.quirks.negative_ids && self.chance(15) { -magnitude } else { magnitude };
        let id = object.object_id();
        self.ids[kind].push(id);
        self.stamp(&mut object, 1);
        self.record(object);
        id
    }

    fn modify(&mut self, mut object: Object) {
        let version = object.meta.version + 1;
        self.stamp(&mut object, version);
        self.record(object);
    }

    fn retag(&mut self, mut object: Object) {
        if !object.tags.is_empty() && self.chance(30) {
            object.tags.remove(self.rng.usize(..object.tags.len()));
        } else {
            let tag = text::detail(&mut self.rng, self.quirks.awkward_text);
            object.tags.retain(|(key, _)| *key != tag.0);
            object.tags.push(tag);
        }
        self.modify(object);
    }

    /// Moves a node, or changes a way's nodes or a relation's members.
    fn reshape(&mut self, mut object: Object) {
        let at = self.place(object.object_id()).unwrap_or(Self::BOUNDS.min);
        let at = self.near(at);
        let roll = self.rng.u32(..4);
        match &mut object.body {
            Body::Node(location) => *location = Some(at),
            Body::Way(nodes) if roll == 0 => nodes.reverse(),
            Body::Way(nodes) if roll == 1 && nodes.len() > 2 => drop(nodes.remove(self.rng.usize(1..nodes.len()))),
            Body::Way(nodes) => {
                let shared = self.pick_near(Node, at).filter(|_| roll == 2);
                let node = shared.map_or_else(|| self.add_vertex(at), |node| node.id);
                nodes.insert(self.rng.usize(1..nodes.len()), node);
            }
            Body::Relation(members) if roll < 2 && !members.is_empty() => {
                members.remove(self.rng.usize(..members.len()));
            }
            Body::Relation(members) => members.extend(self.member_near(at)),
        }
        self.modify(object);
    }

    /// Takes the object out of its parents, then deletes it.
    fn delete(&mut self, mut object: Object) {
        let id = object.object_id();
        let pairs = self.parents.range((id, ObjectId::node(0))..).take_while(|(child, _)| *child == id);
        let mut parents: Vec<Object> = pairs.map(|(_, parent)| self.live[parent].clone()).collect();
        parents.retain(|parent| parent.object_id() != id);
        for parent in &mut parents {
            keep_children(parent, |child| child != id);
        }
        if parents.iter().any(|parent| is_too_short(parent) || !self.is_editable(parent.object_id())) {
            return;
        }
        parents.into_iter().for_each(|parent| self.modify(parent));
        object.meta.visible = false;
        if self.quirks.deletes_repeat_version {
            return self.record(object);
        }
        object.tags.clear();
        keep_children(&mut object, |_| false);
        if let Body::Node(location) = &mut object.body {
            *location = None;
        }
        self.modify(object);
    }

    fn undelete(&mut self) {
        let Some((mut object, deleted_at)) = self.rng.choice(self.dead.values()).cloned() else { return };
        let id = object.object_id();
        keep_children(&mut object, |child| self.live.contains_key(&child));
        if is_too_short(&object) || !self.is_editable(id) {
            return;
        }
        // Within the diff of its delete, a low return would lose to that delete.
        if self.quirks.low_returns && !self.touched.contains(&id) && self.chance(70) {
            if object.meta.version > 1 && self.rng.bool() {
                object.meta.version -= 1;
            }
        } else {
            self.stamp(&mut object, deleted_at + 1);
        }
        self.record(object);
    }

    fn replay_older(&mut self, mut object: Object) {
        if object.meta.version > 1 {
            object.meta.version -= 1;
            object.meta.visible = self.rng.bool();
            object.tags = vec![("outdated".to_owned(), "yes".to_owned())];
            self.diff.push(object);
        }
    }

    fn is_editable(&self, id: ObjectId) -> bool {
        self.quirks.several_versions || !self.touched.contains(&id)
    }

    fn pick(&mut self, kind: ObjectType) -> Option<ObjectId> {
        self.rng.choice(&self.ids[kind as usize]).copied().filter(|id| self.live.contains_key(id))
    }

    fn pick_editable(&mut self, kind: ObjectType) -> Option<Object> {
        let again = self.diff.last().map(Object::object_id).filter(|_| self.quirks.several_versions && self.chance(20));
        let id = again.or_else(|| self.pick(kind)).filter(|id| self.is_editable(*id))?;
        self.live.get(&id).cloned()
    }

    /// The nearest of a few random objects.
    fn pick_near(&mut self, kind: ObjectType, at: Location) -> Option<ObjectId> {
        let sample: Vec<ObjectId> = (0..24).filter_map(|_| self.pick(kind)).collect();
        let distance = |other: Location| other.x.abs_diff(at.x) + other.y.abs_diff(at.y);
        sample.into_iter().min_by_key(|id| self.place(*id).map_or(u32::MAX, distance))
    }

    /// Any object can be a member, so relations can form cycles.
    fn member_near(&mut self, at: Location) -> Option<Member> {
        let kind = [Node, Way, Way, Way, Relation][self.rng.usize(..5)];
        Some(Member { id: self.pick_near(kind, at)?, role: text::role(&mut self.rng, self.quirks.awkward_text) })
    }

    /// Where the object starts.
    fn place(&self, id: ObjectId) -> Option<Location> {
        match &self.live[&id] {
            Object { body: Body::Node(location), .. } => *location,
            object => self.place(children(object).into_iter().find(|child| child.kind != Relation)?),
        }
    }

    fn near(&mut self, at: Location) -> Location {
        Location { x: at.x + self.rng.i32(-REACH..=REACH), y: at.y + self.rng.i32(-REACH..=REACH) }
    }
}

fn keep_children(object: &mut Object, keep: impl Fn(ObjectId) -> bool) {
    match &mut object.body {
        Body::Node(_) => {}
        Body::Way(nodes) => nodes.retain(|&id| keep(ObjectId::node(id))),
        Body::Relation(members) => members.retain(|member| keep(member.id)),
    }
}

fn is_too_short(object: &Object) -> bool {
    matches!(&object.body, Body::Way(nodes) if nodes.len() < 2)
}
