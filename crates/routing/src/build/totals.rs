//! The measures of a whole graph, from its partitions' summaries.

use serde::{Deserialize, Serialize};

use super::artefact::Artefact;
use crate::graph::{Table, largest_component};

/// The measures of a whole graph.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Totals {
    /// Vertices, with each boundary node once.
    pub nodes: u64,
    /// Directed edges.
    pub edges: u64,
    /// Restricted turns.
    pub restrictions: u64,
    /// The vertices of the largest strongly connected component.
    pub largest_component: u64,
    /// Edges whose length or speed cannot be true.
    pub odd_edges: u64,
    /// The sum of all edges' lengths.
    pub length_m: f64,
    /// The sum of all edges' travel times.
    pub duration_s: f64,
    /// Allowed steps from an edge to the next.
    #[serde(default)]
    pub turns: u64,
    /// Restrictions on its roads that it does not have.
    #[serde(default)]
    pub left_out_restrictions: u64,
    /// Edges with an access value that the profile does not know.
    #[serde(default)]
    pub unknown_access: u64,
}

impl Totals {
    pub(super) fn of(artefacts: &[Artefact]) -> Self {
        let (nodes, largest_component) = largest_component(artefacts.iter().map(|artefact| &artefact.summary));
        Self { nodes, largest_component, ..Self::default() }.replacing(&[], artefacts)
    }

    /// The totals once some partitions have given way to others. The nodes and the component stay as they were.
    pub(super) fn replacing(self, old: &[Artefact], new: &[Artefact]) -> Self {
        let moved = |total: u64, measure: &dyn Fn(&Artefact) -> u64| {
            let sum = |artefacts: &[Artefact]| artefacts.iter().map(measure).fold(0, u64::saturating_add);
            total.saturating_sub(sum(old)).saturating_add(sum(new))
        };
        let in_hundredths = |total: f64, measure| moved((total * 100.0).round() as u64, measure) as f64 / 100.0;
        Self {
            edges: moved(self.edges, &|artefact| artefact.rows(Table::Edges)),
            restrictions: moved(self.restrictions, &|artefact| artefact.rows(Table::Restrictions)),
            odd_edges: moved(self.odd_edges, &|artefact| artefact.summary.odd_edges),
            length_m: in_hundredths(self.length_m, &|artefact| artefact.summary.centimetres),
            duration_s: in_hundredths(self.duration_s, &|artefact| artefact.summary.centiseconds),
            turns: moved(self.turns, &|artefact| artefact.rows(Table::Turns)),
            left_out_restrictions: moved(self.left_out_restrictions, &|artefact| artefact.left_out.len() as u64),
            unknown_access: moved(self.unknown_access, &|artefact| artefact.summary.unknown_access),
            ..self
        }
    }

    /// The percentage of the vertices that are in the largest component.
    pub fn component_percent(&self) -> f64 {
        percent(self.largest_component as f64, self.nodes as f64)
    }

    pub(super) fn mean_speed(&self) -> f64 {
        self.length_m / self.duration_s * 3.6
    }
}

/// Of nothing there is no share.
pub(super) fn percent(part: f64, whole: f64) -> f64 {
    if whole > 0.0 { 100.0 * part / whole } else { 0.0 }
}
