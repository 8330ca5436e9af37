//! A profile, and what it makes of a way, a node and a relation.

use osmtide_formats::Digest;
use osmtide_model::{Error, ObjectRef, Result};

use super::access::{Access, Untagged};
use super::engine::{EngineKeys, Reading};
use super::keys::{Keys, SPEED_LIMITS, Tags};
use super::rules::{Rules, is_listed, look_up};
use super::values::{self, SpeedLimit};

/// Types of relation that give no turn in our graph, but that an engine may read.
const GUIDANCE: [&str; 2] = ["connectivity", "maneuver"];

/// A direction along a way.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Direction {
    Forward,
    Backward,
}

impl Direction {
    pub const BOTH: [Self; 2] = [Self::Forward, Self::Backward];

    pub(super) fn suffix(self) -> &'static str {
        [":forward", ":backward"][self as usize]
    }
}

/// A way of the network.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Road {
    pub tags: Tags,
    /// The value that makes it a road, like `residential` or `ferry`.
    pub class: String,
    /// In km/h, for each [`Direction`] that is open. Neither is on a way that only an engine uses.
    pub speeds: [Option<f64>; 2],
    /// The seconds that a timetable gives for the whole way.
    pub duration: Option<f64>,
}

impl Road {
    pub fn closed(tags: Tags) -> Self {
        Self { tags, class: String::new(), speeds: [None; 2], duration: None }
    }

    pub fn is_open(&self) -> bool {
        self.speeds.iter().any(Option::is_some)
    }
}

struct RoadClass<'a> {
    key: &'a str,
    value: &'a str,
    /// In km/h.
    speed: f64,
    default: Untagged,
}

/// A node whose tags matter.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct ControlNode {
    pub tags: Tags,
    pub is_blocked: bool,
    /// Seconds lost on arriving.
    pub delay: f64,
    /// As for a road.
    pub entry_cost: f64,
}

impl ControlNode {
    pub fn is_barrier_or_signal(&self) -> bool {
        self.is_blocked || self.delay > 0.0 || self.entry_cost > 0.0 || self.tags.get("barrier").is_some()
    }
}

/// The rules for one kind of traveller.
#[derive(Clone, Debug)]
pub struct Profile {
    rules: Rules,
    keys: Keys,
    engine: EngineKeys,
    digest: Digest,
    is_built_in: bool,
}

impl Profile {
    pub(crate) fn new(rules: Rules, is_built_in: bool) -> Result<Self> {
        rules.check_numbers()?;
        if rules.speeds.values().all(|speeds| speeds.is_empty()) {
            return Err(Error::input("no way is a road in this profile")
                .with_hint("list some under [speeds.highway], or start with extends = \"car\""));
        }
        let digest = Digest(blake3::hash(&serde_json::to_vec(&rules).map_err(Error::input)?).into());
        let engine = EngineKeys::new(&rules.engine.clone().unwrap_or_default())?;
        Ok(Self { keys: Keys::new(&rules), engine, rules, digest, is_built_in })
    }

    /// Its name.
    pub fn name(&self) -> &str {
        &self.rules.name
    }

    /// The hash of its rules, which comments and layout do not change.
    pub fn digest(&self) -> Digest {
        self.digest
    }

    pub(crate) fn rules(&self) -> &Rules {
        &self.rules
    }

    pub(crate) fn is_built_in(&self) -> bool {
        self.is_built_in
    }

    /// The graph that its verdicts are for, if that is an engine's and not osmtide's own.
    pub fn engine_graph(&self) -> Option<&str> {
        self.rules.engine.as_ref().map(|engine| engine.graph.as_str())
    }

    /// Whether it is a built-in profile that covers no engine.
    pub fn is_for_own_graph_only(&self) -> bool {
        self.is_built_in && self.rules.engine.is_none()
    }

    pub(crate) fn engine(&self) -> &EngineKeys {
        &self.engine
    }

    /// Whether the way is of a kind that can be a road, open or not.
    pub(crate) fn knows(&self, way: ObjectRef<'_>) -> bool {
        let tables = [&self.rules.speeds, &self.rules.by_access, &self.rules.permitted];
        way.tags().any(|tag| tables.iter().any(|table| look_up(table, tag).is_some())) || self.engine.may_use(way)
    }

    pub(crate) fn way_tags(&self, way: ObjectRef<'_>) -> Tags {
        Tags::of(way, |(key, _)| self.keys.matters(key) || self.engine.reads_on_ways(key))
    }

    /// The road, if the way is in the network: open to the traveller, or of use to the engine.
    pub(crate) fn road(&self, way: ObjectRef<'_>) -> Option<Road> {
        let mut road = Road::closed(self.knows(way).then(|| self.way_tags(way))?);
        let tags = &road.tags;
        if let Some(class) = self.class(tags) {
            let directions = self.directions(tags);
            let is_open = |direction| {
                let is_allowed = class.default.allows(self.rules.access(tags, Some(direction)));
                directions[direction as usize] && is_allowed && self.fits(tags, Some(direction))
            };
            road.speeds = Direction::BOTH.map(|way| is_open(way).then(|| self.speed(tags, way, class.speed)));
            road.duration = tags.get("duration").filter(|_| class.key == "route").and_then(values::duration);
            road.class = class.value.to_owned();
        }
        (road.is_open() || self.engine.may_use(way)).then_some(road)
    }

    /// The tag that makes a way a road, unless another excludes it.
    fn class<'a>(&self, tags: &'a Tags) -> Option<RoadClass<'a>> {
        let rules = &self.rules;
        if tags.iter().any(|tag| is_listed(&rules.excluded, tag)) {
            return None;
        }
        let class_in = |table, default| {
            tags.iter()
                .find_map(|(key, value)| Some(RoadClass { key, value, speed: look_up(table, (key, value))?, default }))
        };
        class_in(&rules.speeds, Untagged::Open)
            .or_else(|| class_in(&rules.by_access, Untagged::ClosedUnlessOpened))
            .or_else(|| class_in(&rules.permitted, Untagged::ClosedUnlessNamed))
    }

    /// In km/h.
    fn speed(&self, tags: &Tags, direction: Direction, of_class: f64) -> f64 {
        let rules = &self.rules;
        let limit = match rules.most_specific(tags, "maxspeed", Some(direction), values::speed_limit) {
            Some((_, SpeedLimit::Posted(limit))) => Some(limit),
            Some((_, SpeedLimit::Implied)) => None,
            None => SPEED_LIMITS[1..].iter().find_map(|key| values::zone_limit(tags.get(key)?)),
        };
        let speed = limit.zip(rules.maxspeed_share).map_or(of_class, |(limit, share)| limit * share);
        let caps = tags.iter().filter_map(|tag| look_up(&rules.caps, tag)).chain(rules.top_speed);
        caps.fold(speed, f64::min)
    }

    /// What the node does to a road through it, if anything.
    pub(crate) fn control(&self, node: ObjectRef<'_>) -> Option<ControlNode> {
        node.tags().next()?;
        let rules = &self.rules;
        let takes_all = rules.ignore.is_some();
        // On a node, `highway` names a lamp or a bus stop as often as a signal.
        let matters = |key: &str| self.keys.matters(key) && (takes_all || key != "highway");
        let is_listed_itself =
            |tag: (&str, &str)| look_up(&rules.delays, tag).is_some() || is_listed(&rules.passable, tag);
        let tags = Tags::of(node, |tag| matters(tag.0) || is_listed_itself(tag) || self.engine.reads_on_nodes(tag.0));
        let is_shut = rules.access(&tags, None).map_or_else(|| self.has_obstacle(&tags), |access| !access.is_open);
        let control = ControlNode {
            is_blocked: is_shut || !self.fits(&tags, None),
            delay: tags.iter().filter_map(|tag| look_up(&rules.delays, tag)).fold(0.0, f64::max),
            entry_cost: rules.describe_access(&tags, None).entry_cost,
            tags,
        };
        let is_read = control.tags.iter().any(|(key, _)| takes_all || self.engine.reads_on_nodes(key));
        (control.is_barrier_or_signal() || is_read).then_some(control)
    }

    fn has_obstacle(&self, tags: &Tags) -> bool {
        let Some((barrier, kinds)) = tags.get("barrier").zip(self.rules.passable_barriers.as_ref()) else {
            return false;
        };
        let is_passable = kinds.contains(barrier) || tags.iter().any(|tag| is_listed(&self.rules.passable, tag));
        !is_passable || tags.get("locked") == Some("yes")
    }

    /// What the engine reads of a relation, if it reads it.
    pub(crate) fn reading(&self, relation: ObjectRef<'_>) -> Option<Reading> {
        self.engine.reading(relation, |key| self.rules.ignore.is_some() && self.keys.matters(key))
    }

    /// The tags that matter, if the relation is a turn restriction that may bind this traveller.
    pub(crate) fn restriction_tags(&self, relation: ObjectRef<'_>) -> Option<Tags> {
        let rules = &self.rules;
        let takes_all = rules.ignore.is_some();
        let is_own = |vehicle: &str| takes_all || rules.vehicles.iter().any(|own| own == vehicle);
        let binds = |key: &str, plain: bool| match key.trim_end_matches(":conditional").strip_prefix("restriction") {
            Some("") => plain,
            rest => rest.and_then(|rest| rest.strip_prefix(':')).is_some_and(is_own),
        };
        let kind = relation.tag("type").filter(|kind| binds(kind, true) || takes_all && GUIDANCE.contains(kind))?;
        let is_excepted =
            !takes_all && relation.tag("except").is_some_and(|list| list.split(';').map(str::trim).any(is_own));
        let plain = (rules.restrictions || kind != "restriction") && !is_excepted;
        let tags = Tags::of(relation, |(key, _)| binds(key, plain) || takes_all && self.keys.matters(key));
        // One that says nothing at all is kept, so that it is named as left out.
        let lacks_a_rule =
            plain && kind == "restriction" && !relation.tags().any(|(key, _)| key.starts_with("restriction"));
        (!tags.is_empty() || lacks_a_rule).then_some(tags)
    }

    /// The value in force among a restriction's tags, like `no_left_turn`, and whether it holds only at times.
    pub(crate) fn restriction<'a>(&self, tags: &'a Tags) -> Option<(&'a str, bool)> {
        let always = self.rules.most_specific(tags, "restriction", None, |value| is_turn_rule(value).then_some(value));
        always.map(|(_, value)| (value, false)).or_else(|| {
            let conditions =
                tags.iter().filter(|(key, _)| key.starts_with("restriction") && key.ends_with(":conditional"));
            let mut values = conditions.filter_map(|(_, text)| Some(text.split_once('@')?.0.trim()));
            values.find(|value| is_turn_rule(value)).map(|value| (value, true))
        })
    }

    /// What the access keys say of a road in this direction.
    pub(crate) fn access<'a>(&self, tags: &'a Tags, direction: Direction) -> Access<'a> {
        self.rules.describe_access(tags, Some(direction))
    }

    /// Whether the rules read this key and can make nothing of the value.
    pub(crate) fn cannot_parse(&self, (key, value): (&str, &str)) -> bool {
        let rules = &self.rules;
        let reads = |stem| Direction::BOTH.iter().any(|&way| rules.rank(key, stem, Some(way)).is_some());
        (reads("maxspeed") && rules.maxspeed_share.is_some() && values::speed_limit(value).is_none())
            || (reads("oneway") && values::oneway(value).is_none())
            || (reads("access") && rules.is_unknown_access(value))
            || (reads("restriction") && !is_turn_rule(value))
            || (key == "duration" && values::duration(value).is_none())
            || (rules.size.keys().any(|stem| reads(stem)) && values::size_limit(value).is_none())
    }

    fn directions(&self, tags: &Tags) -> [bool; 2] {
        let is_implied =
            matches!(tags.get("junction"), Some("roundabout" | "circular")) || tags.get("highway") == Some("motorway");
        match self.rules.most_specific(tags, "oneway", None, values::oneway) {
            Some((true, open)) => open,
            _ if !self.rules.oneways || tags.iter().any(|tag| is_listed(&self.rules.contraflow, tag)) => [true, true],
            Some((false, open)) => open,
            None => [true, !is_implied],
        }
    }

    fn fits(&self, tags: &Tags, direction: Option<Direction>) -> bool {
        self.rules.size.iter().all(|(key, size)| {
            self.rules.most_specific(tags, key, direction, values::size_limit).is_none_or(|(_, limit)| limit >= *size)
        })
    }
}

fn is_turn_rule(value: &str) -> bool {
    let turn = value.strip_prefix("no_").or_else(|| value.strip_prefix("only_"));
    matches!(turn, Some("left_turn" | "right_turn" | "u_turn" | "straight_on" | "entry" | "exit"))
}
