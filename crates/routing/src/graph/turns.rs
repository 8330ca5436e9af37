//! The steps from one edge to the next that are allowed at the nodes of a partition.
//!
//! A restriction by way of other roads depends on where the traveller came from. So whoever is on the path of one
//! travels a copy of each via edge, which stands for the edge with that history. Where paths overlap the longest
//! history counts, since the shorter ones are its endings.

use foldhash::HashMap;

use super::edges::Edge;
use super::input::PartitionInput;
use crate::Profile;
use crate::restriction::{WayStretch, is_mandatory};

/// The ids of copies lie from here to one and a half times this.
const FIRST_COPY_ID: i64 = 1 << 62;

/// One allowed step.
pub(super) struct Manoeuvre {
    /// The id of an edge, or of a copy.
    pub from: i64,
    pub to: i64,
    /// The edge that `to` is or copies, as an index into all that [`turns`] was given.
    pub edge: usize,
    /// The time along that edge, and for turning round.
    pub centiseconds: u64,
    /// What it costs beyond that to enter a road with limited access.
    pub entry_centiseconds: u64,
}

/// A place on the path of a restriction, short of its end.
#[derive(Clone, Copy)]
struct PathPrefix<'a> {
    relation: i64,
    is_mandatory: bool,
    travelled: &'a [WayStretch],
    ahead: &'a [WayStretch],
}

impl PathPrefix<'_> {
    fn goes_on_with(&self, edge: &Edge<'_>) -> bool {
        self.ahead[0] == edge.first_segment()
    }

    fn is_last_step(&self) -> bool {
        self.ahead.len() == 1
    }
}

/// The turns, sorted. `edges` has all that begin or end at one of the partition's nodes.
pub(super) fn turns(profile: &Profile, input: &PartitionInput, edges: &[Edge<'_>]) -> Vec<Manoeuvre> {
    let by_last_segment = restricted_segments(profile, input);
    let mut leaving = vec![Vec::new(); input.nodes.len()];
    edges.iter().enumerate().for_each(|(index, edge)| leaving[edge.source].push(index));
    let mut turns = Vec::new();
    for arrival in edges.iter().filter(|edge| input.is_at_home(edge.target)) {
        let junction = Junction { profile, input, edges, arrival, leaving: &leaving[arrival.target] };
        let last_segment = [arrival.last_segment()];
        let underway = by_last_segment.get(&last_segment[0]).map_or(&[][..], Vec::as_slice);
        let mut histories = vec![(arrival.id, &last_segment[..])];
        for PathPrefix { travelled, .. } in underway.iter().filter(|progress| progress.travelled.len() > 1) {
            let before = &travelled[..travelled.len() - (arrival.path.len() - 1)];
            histories.push((copy_id(before, arrival), travelled));
        }
        histories.sort_by_key(|(id, _)| *id);
        histories.dedup_by_key(|(id, _)| *id);
        for (id, history) in histories {
            let binding = underway.iter().copied().filter(|progress| history.ends_with(progress.travelled));
            turns.extend(junction.turns(id, &Vec::from_iter(binding)));
        }
    }
    turns.sort_unstable_by_key(|turn| (turn.from, turn.to));
    turns
}

/// For each segment, the restrictions that may bind at its end. Those that hold only at times do not.
fn restricted_segments<'a>(profile: &Profile, input: &'a PartitionInput) -> HashMap<WayStretch, Vec<PathPrefix<'a>>> {
    let mut found = HashMap::<_, Vec<_>>::default();
    for passage in &input.passages {
        let Some((rule, false)) = profile.restriction(&passage.tags) else { continue };
        for path in &passage.paths {
            for length in 1..path.len() {
                let (travelled, ahead) = path.split_at(length);
                let progress =
                    PathPrefix { relation: passage.relation, is_mandatory: is_mandatory(rule), travelled, ahead };
                found.entry(path[length - 1]).or_default().push(progress);
            }
        }
    }
    found
}

/// It follows from the edge's id and the ways before it, so both partitions at a border come to the same.
fn copy_id(history: &[WayStretch], edge: &Edge<'_>) -> i64 {
    let mut hasher = blake3::Hasher::new();
    hasher.update(&edge.id.to_le_bytes());
    let via_ways = history[1..].chunk_by(|a, b| (a.way, a.direction) == (b.way, b.direction));
    for segment in [history[0]].into_iter().chain(via_ways.map(|segments| segments[0])) {
        hasher.update(&segment.way.to_le_bytes());
        hasher.update(&[segment.direction as u8]);
    }
    let start = *hasher.finalize().as_bytes().first_chunk().expect("a hash has 32 bytes");
    FIRST_COPY_ID + (u64::from_le_bytes(start) >> 3) as i64
}

/// The end of one edge, with the edges that leave there.
struct Junction<'a> {
    profile: &'a Profile,
    input: &'a PartitionInput,
    edges: &'a [Edge<'a>],
    arrival: &'a Edge<'a>,
    leaving: &'a [usize],
}

impl Junction<'_> {
    fn turns(&self, from: i64, binding: &[PathPrefix<'_>]) -> Vec<Manoeuvre> {
        let mut allowed = Vec::from_iter(self.leaving.iter().copied().filter(|&at| allows(binding, &self.edges[at])));
        // One turns round only where nothing else is allowed.
        if allowed.len() > 1 {
            allowed.retain(|&at| !self.edges[at].reverses(self.arrival));
        }
        allowed.into_iter().map(|at| self.turn(from, at, binding)).collect()
    }

    fn turn(&self, from: i64, index: usize, binding: &[PathPrefix<'_>]) -> Manoeuvre {
        let edge = &self.edges[index];
        let continued = binding.iter().filter(|progress| progress.goes_on_with(edge) && !progress.is_last_step());
        let history = continued.map(|progress| progress.travelled).max_by_key(|travelled| travelled.len());
        let u_turn = self.profile.rules().u_turn.filter(|_| edge.reverses(self.arrival)).unwrap_or(0.0);
        let gate = self.input.nodes[edge.source].control.as_ref().map_or(0.0, |control| control.entry_cost);
        // Whoever is on such a road already has paid.
        let entry = (edge.access.entry_cost.max(gate) - self.arrival.access.entry_cost).max(0.0);
        Manoeuvre {
            from,
            to: history.map_or(edge.id, |history| copy_id(history, edge)),
            edge: index,
            centiseconds: edge.centiseconds + (u_turn * 100.0).round() as u64,
            entry_centiseconds: (entry * 100.0).round() as u64,
        }
    }
}

fn allows(binding: &[PathPrefix<'_>], edge: &Edge<'_>) -> bool {
    binding.iter().all(|progress| {
        // One relation may command several ways on, and any of them will do.
        let is_commanded = |other: &PathPrefix<'_>| other.relation == progress.relation && other.goes_on_with(edge);
        match progress.is_mandatory {
            true => binding.iter().any(is_commanded),
            false => !(progress.is_last_step() && progress.goes_on_with(edge)),
        }
    })
}
