//! Turn restrictions: from a relation's members to the segments that a turn passes.

use osmtide_model::{ObjectId, ObjectRef, ObjectType};

use crate::profile::{Direction, Profile, Road, Tags};
use crate::sorted::sorted;

/// More pairs of `from` and `to`, times their ways, than any junction has. It bounds what one relation can cost.
const MOST_STEPS: usize = 1024;

/// What matters of a restriction relation.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Restriction {
    pub relation: i64,
    pub tags: Tags,
    /// A maneuver guides a turn and restricts nothing.
    is_guidance: bool,
    from: Vec<i64>,
    via: Vec<ObjectId>,
    to: Vec<i64>,
}

/// A restriction's member that is open to the traveller.
#[derive(Clone, Debug)]
pub(crate) struct OpenMember {
    way: i64,
    /// At least two, and none twice in a row.
    nodes: Vec<i64>,
    is_open: [bool; 2],
}

/// The stretch of a way between two of its nodes, in one direction.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct WayStretch {
    pub way: i64,
    /// Counted along the way from 0, whatever the direction.
    pub number: usize,
    pub direction: Direction,
}

/// The passage from one `from` way to one `to` way that a restriction forbids or commands.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Passage {
    pub relation: i64,
    pub tags: Tags,
    pub from: i64,
    /// In the order of travel.
    pub via_ways: Vec<i64>,
    /// Where each way meets the next. There is at least one, and the first decides which partition lists it.
    pub via_nodes: Vec<i64>,
    pub to: i64,
    /// Every node at which it can bear on a turn.
    pub nodes: Vec<i64>,
    /// The last segment of `from`, all of `via_ways`, and the first of `to`. Only a closed way gives more than one.
    pub paths: Vec<Vec<WayStretch>>,
}

/// What becomes of a restriction.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Outcome {
    /// Empty if it concerns no road, or is no restriction.
    Passages(Vec<Passage>),
    /// `road` is the first of its members that is one. The partition in which that begins tells of it.
    LeftOut { reason: String, road: i64 },
}

impl Restriction {
    pub fn of(profile: &Profile, relation: ObjectRef<'_>) -> Option<Self> {
        let tags = profile.restriction_tags(relation)?;
        let kind = relation.tag("type")?;
        let with_role = |wanted| relation.members().filter(move |(_, role)| *role == wanted).map(|(member, _)| member);
        let ways = |role| sorted(with_role(role).filter(|id| id.kind == ObjectType::Way).map(|way| way.id));
        Some(Self {
            relation: relation.id().id,
            tags,
            is_guidance: !kind.starts_with("restriction"),
            from: ways("from"),
            via: with_role("via").chain(with_role("way").filter(|_| kind == "maneuver")).collect(),
            to: ways("to"),
        })
    }

    pub fn ways(&self) -> impl Iterator<Item = i64> {
        self.from.iter().copied().chain(self.via_ways()).chain(self.to.iter().copied())
    }

    fn via_ways(&self) -> impl Iterator<Item = i64> {
        self.via.iter().filter(|member| member.kind == ObjectType::Way).map(|way| way.id)
    }

    /// `member` gives those of its ways that are open roads.
    pub fn resolve(&self, profile: &Profile, member: impl Fn(i64) -> Option<OpenMember>) -> Outcome {
        let first_road = self.ways().find(|&way| member(way).is_some());
        let Some(road) = first_road.filter(|_| !self.is_guidance) else { return Outcome::Passages(Vec::new()) };
        match self.passages(profile, &member) {
            Ok(passages) => Outcome::Passages(passages),
            Err(reason) => Outcome::LeftOut { reason, road },
        }
    }

    /// At least one passage, or else why there is none.
    fn passages(&self, profile: &Profile, member: impl Fn(i64) -> Option<OpenMember>) -> Result<Vec<Passage>, String> {
        let (rule, _) = profile.restriction(&self.tags).ok_or("it has no known rule, such as no_left_turn")?;
        for (role, count) in [("from", self.from.len()), ("via", self.via.len()), ("to", self.to.len())] {
            if count == 0 {
                return Err(format!("it has no usable member with the role {role}"));
            }
        }
        if self.from.len() * self.to.len() * self.via.len() > MOST_STEPS {
            return Err("it has too many members".to_owned());
        }
        let road = |way| member(way).ok_or_else(|| format!("w{way} is missing, or is no road for this profile"));
        let vias: Vec<OpenMember> = self.via_ways().map(road).collect::<Result<_, _>>()?;
        let mut passages = Vec::new();
        let mut first_fault = None;
        for &from in &self.from {
            for &to in &self.to {
                match road(from).and_then(|from| self.passage(rule, &from, &vias, &road(to)?)) {
                    Ok(passage) => passages.push(passage),
                    Err(fault) => _ = first_fault.get_or_insert(fault),
                }
            }
        }
        first_fault.filter(|_| passages.is_empty()).map_or(Ok(passages), Err)
    }

    fn passage(&self, rule: &str, from: &OpenMember, vias: &[OpenMember], to: &OpenMember) -> Result<Passage, String> {
        let may_start_at = |node: &i64| !vias.is_empty() || self.via.iter().all(|via| *via == ObjectId::node(*node));
        let chains = from.ends().into_iter().filter(may_start_at).filter_map(|start| ViaWays::join(start, vias));
        let chains = chains.filter(|chain| to.ends().contains(&chain.end()));
        // Between two ways that share both ends, the direction that can be travelled is the one that is meant.
        let chain = chains.min_by_key(|chain| (!chain.can_be_entered(from), !chain.can_be_followed(to)));
        let chain = chain.ok_or("its members do not meet end to end")?;
        if is_mandatory(rule) && !chain.can_be_followed(to) {
            return Err("it commands a turn against a one-way road".to_owned());
        }
        let mut paths = Vec::new();
        for arrival in from.arrivals(chain.junctions[0]) {
            for departure in to.departures(chain.end()) {
                paths.push([&[arrival], &chain.segments[..], &[departure]].concat());
            }
        }
        if from.way == to.way && vias.is_empty() && paths.len() > 1 {
            // On a closed way, only the rule tells turning round from going on.
            paths.retain(|path| (path[0].direction != path[1].direction) == rule.ends_with("u_turn"));
        }
        Ok(Passage {
            relation: self.relation,
            tags: self.tags.clone(),
            from: from.way,
            via_ways: chain.ways,
            via_nodes: chain.junctions,
            to: to.way,
            nodes: chain.nodes,
            paths,
        })
    }
}

/// Whether a rule commands its turn, and so forbids all others.
pub(crate) fn is_mandatory(rule: &str) -> bool {
    rule.starts_with("only_")
}

impl OpenMember {
    pub fn of(way: i64, road: &Road, nodes: &[i64]) -> Option<Self> {
        let mut nodes = nodes.to_vec();
        nodes.dedup();
        let is_open = road.speeds.map(|speed| speed.is_some());
        (road.is_open() && nodes.len() > 1).then_some(Self { way, nodes, is_open })
    }

    fn ends(&self) -> [i64; 2] {
        [self.nodes[0], self.nodes[self.nodes.len() - 1]]
    }

    /// Its segments in the order of travel.
    fn segments(&self, direction: Direction) -> impl DoubleEndedIterator<Item = WayStretch> + use<> {
        let way = self.way;
        let last = self.nodes.len() - 2;
        let number = move |step| if direction == Direction::Forward { step } else { last - step };
        (0..=last).map(move |step| WayStretch { way, number: number(step), direction })
    }

    /// The directions in which it starts at this node.
    fn directions_from(&self, node: i64) -> impl Iterator<Item = Direction> {
        Direction::BOTH.into_iter().filter(move |&direction| self.ends()[direction as usize] == node)
    }

    fn departures(&self, node: i64) -> impl Iterator<Item = WayStretch> {
        self.directions_from(node).filter_map(|direction| self.segments(direction).next())
    }

    fn arrivals(&self, node: i64) -> impl Iterator<Item = WayStretch> {
        let directions =
            Direction::BOTH.into_iter().filter(move |&direction| self.ends()[1 - direction as usize] == node);
        directions.filter_map(|direction| self.segments(direction).next_back())
    }

    fn allows(&self, segment: WayStretch) -> bool {
        self.is_open[segment.direction as usize]
    }
}

/// Via ways, put end to end.
struct ViaWays {
    ways: Vec<i64>,
    junctions: Vec<i64>,
    nodes: Vec<i64>,
    segments: Vec<WayStretch>,
    is_open: bool,
}

impl ViaWays {
    /// At each junction it takes the first of the remaining ways that ends there, so a right order is kept.
    fn join(start: i64, vias: &[OpenMember]) -> Option<Self> {
        let mut chain =
            Self { ways: Vec::new(), junctions: vec![start], nodes: vec![start], segments: Vec::new(), is_open: true };
        let mut remaining = Vec::from_iter(vias);
        while !remaining.is_empty() {
            let here = chain.end();
            let via = remaining.remove(remaining.iter().position(|via| via.ends().contains(&here))?);
            let direction = via.directions_from(here).min_by_key(|&direction| !via.is_open[direction as usize])?;
            chain.ways.push(via.way);
            chain.junctions.push(via.ends()[1 - direction as usize]);
            chain.nodes.extend(&via.nodes);
            chain.segments.extend(via.segments(direction));
            chain.is_open &= via.is_open[direction as usize];
        }
        Some(chain)
    }

    fn end(&self) -> i64 {
        self.junctions[self.junctions.len() - 1]
    }

    fn can_be_entered(&self, from: &OpenMember) -> bool {
        from.arrivals(self.junctions[0]).any(|arrival| from.allows(arrival))
    }

    fn can_be_followed(&self, to: &OpenMember) -> bool {
        self.is_open && to.departures(self.end()).any(|departure| to.allows(departure))
    }
}
