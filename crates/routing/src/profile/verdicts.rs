//! A profile, and what it makes of a way, a node and a relation.

use osmtide_formats::Digest;
use osmtide_model::{Error, ObjectRef, Result};

use super::keys::{Keys, Tags};
use super::rules::{Rules, is_listed, look_up};
use super::values::{self, SpeedLimit};

/// Types of relation that give no turn in our graph, but that an engine may read.
const GUIDANCE: [&str; 2] = ["connectivity", "maneuver"];

/// A direction along a way.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Direction {
    Forward,
    Backward,
}

impl Direction {
    pub const BOTH: [Self; 2] = [Self::Forward, Self::Backward];

    fn suffix(self) -> &'static str {
        [":forward", ":backward"][self as usize]
    }
}

/// A way of the network.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Road {
    pub tags: Tags,
    /// The value that makes it a road, like `residential` or `ferry`.
    pub class: String,
    /// In km/h, for each [`Direction`] that is open. At least one is.
    pub speeds: [Option<f64>; 2],
    /// The seconds that a timetable gives for the whole way.
    pub duration: Option<f64>,
}

/// A node whose tags matter.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Control {
    pub tags: Tags,
    pub is_blocked: bool,
    /// Seconds lost on arriving.
    pub delay: f64,
}

impl Control {
    pub fn is_barrier_or_signal(&self) -> bool {
        self.is_blocked || self.delay > 0.0 || self.tags.get("barrier").is_some()
    }
}

/// The rules for one kind of traveller.
#[derive(Clone, Debug)]
pub struct Profile {
    rules: Rules,
    keys: Keys,
    digest: Digest,
}

impl Profile {
    pub(crate) fn new(rules: Rules) -> Result<Self> {
        rules.check_numbers()?;
        if rules.speeds.values().all(|speeds| speeds.is_empty()) {
            return Err(Error::input("no way is a road in this profile")
                .with_hint("list some under [speeds.highway], or start with extends = \"car\""));
        }
        let digest = Digest(blake3::hash(&serde_json::to_vec(&rules).map_err(Error::input)?).into());
        Ok(Self { keys: Keys::new(&rules), rules, digest })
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

    /// Whether the way is of a kind that can be a road, open or not.
    pub(crate) fn knows(&self, way: ObjectRef<'_>) -> bool {
        way.tags().any(|tag| look_up(&self.rules.speeds, tag).or_else(|| look_up(&self.rules.permitted, tag)).is_some())
    }

    pub(crate) fn way_tags(&self, way: ObjectRef<'_>) -> Tags {
        Tags::of(way, |(key, _)| self.keys.matters(key))
    }

    /// The road, if the way is in the network.
    pub(crate) fn road(&self, way: ObjectRef<'_>) -> Option<Road> {
        let (rules, tags) = (&self.rules, self.knows(way).then(|| self.way_tags(way))?);
        if tags.iter().any(|tag| is_listed(&rules.excluded, tag)) {
            return None;
        }
        let class_in = |table| tags.iter().find_map(|tag| Some((tag, look_up(table, tag)?)));
        let usual = class_in(&rules.speeds);
        let ((class_key, class), class_speed) = usual.or_else(|| class_in(&rules.permitted))?;
        let caps = tags.iter().filter_map(|tag| look_up(&rules.caps, tag)).chain(rules.top_speed);
        let (cap, open) = (caps.fold(f64::INFINITY, f64::min), self.directions(&tags));
        let speeds = Direction::BOTH.map(|direction| {
            let access = self.access(&tags, Some(direction));
            let is_allowed =
                access.map_or(usual.is_some(), |access| access.is_open && (usual.is_some() || access.is_own));
            let limit = self.most_specific(&tags, "maxspeed", Some(direction), values::speed_limit);
            let speed = match (limit, rules.maxspeed_share) {
                (Some((_, SpeedLimit::Posted(limit))), Some(share)) => limit * share,
                _ => class_speed,
            };
            (open[direction as usize] && is_allowed && self.fits(&tags, Some(direction))).then_some(speed.min(cap))
        });
        let duration = tags.get("duration").filter(|_| class_key == "route").and_then(values::duration);
        let class = class.to_owned();
        speeds.iter().any(Option::is_some).then_some(Road { tags, class, speeds, duration })
    }

    /// What the node does to a road through it, if anything.
    pub(crate) fn control(&self, node: ObjectRef<'_>) -> Option<Control> {
        let (rules, takes_all) = (&self.rules, self.rules.ignore.is_some());
        node.tags().next()?;
        // On a node, `highway` names a lamp or a bus stop as often as a signal.
        let matters = |key: &str| self.keys.matters(key) && (takes_all || key != "highway");
        let tags = Tags::of(node, |tag| matters(tag.0) || look_up(&rules.delays, tag).is_some());
        let is_obstacle = |barrier: &str| {
            rules
                .passable_barriers
                .as_ref()
                .is_some_and(|passable| !passable.contains(barrier) || tags.get("locked") == Some("yes"))
        };
        let is_shut = || tags.get("barrier").is_some_and(is_obstacle);
        let is_blocked = self.access(&tags, None).map_or_else(is_shut, |it| !it.is_open) || !self.fits(&tags, None);
        let delay = tags.iter().filter_map(|tag| look_up(&rules.delays, tag)).fold(0.0, f64::max);
        let control = Control { tags, is_blocked, delay };
        (control.is_barrier_or_signal() || takes_all && !control.tags.is_empty()).then_some(control)
    }

    /// The tags that matter, if the relation is a turn restriction that may bind this traveller.
    pub(crate) fn restriction_tags(&self, relation: ObjectRef<'_>) -> Option<Tags> {
        let (rules, takes_all) = (&self.rules, self.rules.ignore.is_some());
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
        (!tags.is_empty()).then_some(tags)
    }

    /// The value in force among a restriction's tags, like `no_left_turn`, and whether it holds only at times.
    pub(crate) fn restriction<'a>(&self, tags: &'a Tags) -> Option<(&'a str, bool)> {
        let always = self.most_specific(tags, "restriction", None, |value| is_turn_rule(value).then_some(value));
        always.map(|(_, value)| (value, false)).or_else(|| {
            let conditions =
                tags.iter().filter(|(key, _)| key.starts_with("restriction") && key.ends_with(":conditional"));
            let mut values = conditions.filter_map(|(_, text)| Some(text.split_once('@')?.0.trim()));
            values.find(|value| is_turn_rule(value)).map(|value| (value, true))
        })
    }

    /// The value of the access key that decides for this direction.
    pub(crate) fn access_value<'a>(&self, tags: &'a Tags, direction: Direction) -> Option<&'a str> {
        self.access(tags, Some(direction)).map(|access| access.value)
    }

    /// Whether the rules read this key and can make nothing of the value.
    pub(crate) fn cannot_parse(&self, (key, value): (&str, &str)) -> bool {
        let rules = &self.rules;
        let reads = |stem| Direction::BOTH.iter().any(|&way| self.rank(key, stem, Some(way)).is_some());
        let judges_access = !rules.open.is_empty() || !rules.closed.is_empty();
        (reads("maxspeed") && rules.maxspeed_share.is_some() && values::speed_limit(value).is_none())
            || (reads("oneway") && values::oneway(value).is_none())
            || (reads("access") && judges_access && self.opens(value).is_none())
            || (reads("restriction") && !is_turn_rule(value))
            || (key == "duration" && values::duration(value).is_none())
            || (rules.size.keys().any(|stem| reads(stem)) && values::size_limit(value).is_none())
    }

    fn directions(&self, tags: &Tags) -> [bool; 2] {
        let is_implied =
            matches!(tags.get("junction"), Some("roundabout" | "circular")) || tags.get("highway") == Some("motorway");
        match self.most_specific(tags, "oneway", None, values::oneway) {
            Some((true, open)) => open,
            _ if !self.rules.oneways || tags.iter().any(|tag| is_listed(&self.rules.contraflow, tag)) => [true, true],
            Some((false, open)) => open,
            None => [true, !is_implied],
        }
    }

    fn access<'a>(&self, tags: &'a Tags, direction: Option<Direction>) -> Option<Access<'a>> {
        let found = self.most_specific(tags, "access", direction, |value| Some((value, self.opens(value)?)));
        found.map(|(is_own, (value, is_open))| Access { value, is_open, is_own })
    }

    /// A list like `agricultural;destination` opens if any of its parts does.
    fn opens(&self, value: &str) -> Option<bool> {
        let has = |list: &std::collections::BTreeSet<String>| value.split(';').any(|part| list.contains(part.trim()));
        if has(&self.rules.open) { Some(true) } else { has(&self.rules.closed).then_some(false) }
    }

    fn fits(&self, tags: &Tags, direction: Option<Direction>) -> bool {
        self.rules.size.iter().all(|(key, size)| {
            self.most_specific(tags, key, direction, values::size_limit).is_none_or(|(_, limit)| limit >= *size)
        })
    }

    /// The most specific form of a key whose value parses, and whether that form names a vehicle.
    fn most_specific<'a, T>(
        &self,
        tags: &'a Tags,
        stem: &str,
        direction: Option<Direction>,
        parse: impl Fn(&'a str) -> Option<T>,
    ) -> Option<(bool, T)> {
        let forms = tags.iter().filter_map(|(key, value)| Some((self.rank(key, stem, direction)?, parse(value)?)));
        forms.min_by_key(|(rank, _)| *rank).map(|((vehicle, _), value)| (vehicle < self.rules.vehicles.len(), value))
    }

    /// Where `STEM[:VEHICLE][:DIRECTION]` stands among the forms of `stem`. A vehicle alone is a form of `access`.
    fn rank(&self, key: &str, stem: &str, direction: Option<Direction>) -> Option<(usize, bool)> {
        let directed = direction.and_then(|direction| key.strip_suffix(direction.suffix()));
        let (key, vehicles) = (directed.unwrap_or(key), &self.rules.vehicles);
        let vehicle = match key.strip_prefix(stem) {
            Some("") => return Some((vehicles.len(), directed.is_none())),
            Some(rest) => rest.strip_prefix(':')?,
            None => (stem == "access").then_some(key)?,
        };
        Some((vehicles.iter().position(|own| own == vehicle)?, directed.is_none()))
    }
}

#[derive(Clone, Copy)]
struct Access<'a> {
    value: &'a str,
    is_open: bool,
    /// Whether the key names one of the profile's vehicles.
    is_own: bool,
}

fn is_turn_rule(value: &str) -> bool {
    let turn = value.strip_prefix("no_").or_else(|| value.strip_prefix("only_"));
    matches!(turn, Some("left_turn" | "right_turn" | "u_turn" | "straight_on" | "entry" | "exit"))
}
