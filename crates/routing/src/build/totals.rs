//! The measures of a whole graph, from its partitions' summaries.

use serde::{Deserialize, Serialize};

use super::artefact::Artefact;
use crate::graph::{Table, largest_component};

/// The measures of a whole graph.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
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
}

impl Totals {
    pub(super) fn of(artefacts: &[Artefact]) -> Self {
        let sum = |measure: &dyn Fn(&Artefact) -> u64| artefacts.iter().map(measure).fold(0, u64::saturating_add);
        let (nodes, largest_component) = largest_component(artefacts.iter().map(|artefact| &artefact.summary));
        Self {
            nodes,
            edges: sum(&|artefact| artefact.rows(Table::Edges)),
            restrictions: sum(&|artefact| artefact.rows(Table::Restrictions)),
            largest_component,
            odd_edges: sum(&|artefact| artefact.summary.odd_edges),
            length_m: sum(&|artefact| artefact.summary.centimetres) as f64 / 100.0,
            duration_s: sum(&|artefact| artefact.summary.centiseconds) as f64 / 100.0,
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
