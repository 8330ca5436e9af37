//! The checks that a build must pass to be promoted. They read the partitions' summaries, and no table.

use super::artefact::Artefact;
use super::totals::{Totals, percent};
use crate::graph::Table;

/// The partitions that a failure names.
const NAMED: usize = 5;

/// The thresholds of the gates, in percent. A drop, a rise or a change is relative to the live build.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Gates {
    /// The least share of the vertices in the largest strongly connected component.
    pub min_component: f64,
    /// The most by which that share may fall.
    pub max_component_drop: f64,
    /// The greatest share of edges whose length or speed cannot be true.
    pub max_odd_edges: f64,
    /// The most by which the mean speed may move.
    pub max_speed_change: f64,
    /// The most by which the number of edges may fall.
    pub max_edge_drop: f64,
    /// The most by which it may rise.
    pub max_edge_rise: f64,
    /// The most by which the number of restrictions may fall.
    pub max_restriction_drop: f64,
    /// The most by which it may rise.
    pub max_restriction_rise: f64,
    /// The most by which the length or the time of a canary's route may rise.
    pub max_canary_growth: f64,
    /// A change of up to this many edges or vertices, or a fifth as many restrictions, passes whatever its share.
    pub slack: u64,
}

impl Default for Gates {
    fn default() -> Self {
        Self {
            min_component: 0.0,
            max_component_drop: 20.0,
            max_odd_edges: 1.0,
            max_speed_change: 30.0,
            max_edge_drop: 20.0,
            max_edge_rise: 200.0,
            max_restriction_drop: 30.0,
            max_restriction_rise: 500.0,
            max_canary_growth: 20.0,
            slack: 25,
        }
    }
}

impl Gates {
    /// A line for each gate that fails. `live` is there only if it has the same profile.
    pub(super) fn failures(&self, new: &Totals, live: Option<&Totals>) -> Vec<String> {
        let mut failures = Vec::new();
        let slack = self.slack;
        let share = new.component_percent();
        if share < self.min_component {
            let least = self.min_component;
            failures.push(format!("the largest component has {share:.1}% of the nodes (min-component is {least}%)"));
        }
        let mut limit = |name: &str, most: f64, found: f64, what: String| {
            if found > most {
                failures.push(format!("{what}: {found:.1}% ({name} is {most}%)"));
            }
        };
        if new.odd_edges > slack {
            let what = format!("{} of {} edges have an impossible length or speed", new.odd_edges, new.edges);
            limit("max-odd-edges", self.max_odd_edges, percent(new.odd_edges as f64, new.edges as f64), what);
        }
        let Some(live) = live else { return failures };
        let before = live.component_percent();
        if (before - share) / 100.0 * new.nodes as f64 > slack as f64 {
            let what = format!("the largest component fell from {before:.1}% to {share:.1}% of the nodes");
            limit("max-component-drop", self.max_component_drop, percent(before - share, before), what);
        }
        if live.edges.min(new.edges) > slack {
            let from = live.mean_speed();
            let to = new.mean_speed();
            let what = format!("the mean speed went from {from:.1} to {to:.1} km/h");
            limit("max-speed-change", self.max_speed_change, percent((to - from).abs(), from), what);
        }
        for (noun, from, to, slack, [drop, rise]) in [
            ("edge", live.edges, new.edges, slack, [self.max_edge_drop, self.max_edge_rise]),
            (
                "restriction",
                live.restrictions,
                new.restrictions,
                slack / 5,
                [self.max_restriction_drop, self.max_restriction_rise],
            ),
        ] {
            let (name, verb, most) = if to < from { ("drop", "fell", drop) } else { ("rise", "rose", rise) };
            if from.abs_diff(to) > slack {
                let found = percent(from.abs_diff(to) as f64, from as f64);
                limit(&format!("max-{noun}-{name}"), most, found, format!("{noun}s {verb} from {from} to {to}"));
            }
        }
        failures
    }
}

/// A line for each of the partitions whose edges and restrictions changed most in number.
pub(super) fn most_changed(live: &[Artefact], new: &[Artefact]) -> Vec<String> {
    let mut pairs = std::collections::BTreeMap::<&str, [Option<&Artefact>; 2]>::new();
    for (side, artefacts) in [live, new].into_iter().enumerate() {
        artefacts.iter().for_each(|artefact| pairs.entry(&artefact.id).or_default()[side] = Some(artefact));
    }
    pairs.retain(|_, [old, new]| old.map(|old| old.key) != new.map(|new| new.key));
    let counts = |pair: [Option<&Artefact>; 2], table| pair.map(|side| side.map_or(0, |side| side.rows(table)));
    let mut changed: Vec<_> = pairs
        .into_iter()
        .map(|(id, pair)| (id, counts(pair, Table::Edges), counts(pair, Table::Restrictions)))
        .collect();
    changed.sort_by_key(|(_, [a, b], [c, d])| std::cmp::Reverse(a.abs_diff(*b) + c.abs_diff(*d)));
    let line = |(id, [a, b], [c, d]): (&str, [u64; 2], [u64; 2])| {
        format!("partition {id} went from {a} to {b} edges, and from {c} to {d} restrictions")
    };
    changed.into_iter().take(NAMED).map(line).collect()
}
