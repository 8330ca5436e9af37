//! A partition's graph as three Parquet tables. The same input always gives the same bytes.

use osmtide_formats::parquet::{Column, Kind, TableWriter};
use osmtide_geometry::Geometry;
use osmtide_model::Result;

use super::edges::Graph;
use crate::Profile;
use crate::profile::Direction;

const LICENCE: [(&str, &str); 2] = [("licence", "ODbL-1.0"), ("attribution", "© OpenStreetMap contributors")];
const GEO: &str = r#"{"version":"1.1.0","primary_column":"geometry","columns":{"geometry":{"encoding":"WKB","geometry_types":["LineString"]}}}"#;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Table {
    Edges,
    Nodes,
    Restrictions,
}

impl Table {
    pub const ALL: [Self; 3] = [Self::Edges, Self::Nodes, Self::Restrictions];

    /// Also the name of its folder.
    pub fn name(self) -> &'static str {
        ["edges", "nodes", "restrictions"][self as usize]
    }

    /// The columns that say which thing a row is of. An edge's id is not among them: a new node shifts it.
    pub fn identity(self) -> &'static [&'static str] {
        match self {
            Self::Edges => &["way_id", "source", "target", "forward"],
            Self::Nodes => &["id"],
            Self::Restrictions => &["relation_id", "from_way", "to_way"],
        }
    }
}

impl Graph<'_> {
    pub fn rows(&self, table: Table) -> usize {
        [self.edges.len(), self.vertices.len(), self.input.turns.len()][table as usize]
    }

    pub fn encode(&self, table: Table, profile: &Profile) -> Result<Vec<u8>> {
        match table {
            Table::Edges => self.encode_edges(profile),
            Table::Nodes => self.encode_nodes(),
            Table::Restrictions => self.encode_restrictions(profile),
        }
    }

    fn encode_edges(&self, profile: &Profile) -> Result<Vec<u8>> {
        let columns = [
            Column::new("id", Kind::Int64),
            Column::new("source", Kind::Int64),
            Column::new("target", Kind::Int64),
            Column::new("way_id", Kind::Int64),
            Column::new("forward", Kind::Bool),
            Column::new("length_m", Kind::Float64),
            Column::new("duration_s", Kind::Float64),
            Column::new("class", Kind::Text),
            Column::new("access", Kind::Text),
            Column::map("tags"),
            Column::new("geometry", Kind::Binary),
        ];
        let (mut table, mut shape, nodes) = (TableWriter::new(Vec::new(), &columns)?, Vec::new(), &self.input.nodes);
        for edge in &self.edges {
            let (road, is_forward) = (&self.input.roads[edge.piece.road], edge.direction == Direction::Forward);
            let mut line: Vec<_> = edge.path.iter().map(|&at| nodes[at].location).collect();
            if !is_forward {
                line.reverse();
            }
            shape.clear();
            Geometry::Line(line).write_wkb(&mut shape);
            let row = table.row().value(edge.id).value(nodes[edge.source].id).value(nodes[edge.target].id);
            let row = row.value(edge.piece.way).value(is_forward);
            let row = row.value(edge.centimetres as f64 / 100.0).value(edge.centiseconds as f64 / 100.0);
            let row = row.value(road.class.as_str()).value(profile.access_value(&road.tags, edge.direction));
            row.map(road.tags.iter()).value(&shape[..]).finish()?;
        }
        table.finish(&[LICENCE[0], LICENCE[1], ("geo", GEO)])
    }

    fn encode_nodes(&self) -> Result<Vec<u8>> {
        let columns = [
            Column::new("id", Kind::Int64),
            Column::new("lon", Kind::Float64),
            Column::new("lat", Kind::Float64),
            Column::new("boundary", Kind::Bool),
            Column::new("blocked", Kind::Bool),
            Column::map("tags"),
        ];
        let mut table = TableWriter::new(Vec::new(), &columns)?;
        for node in self.vertices.iter().map(|&at| &self.input.nodes[at]) {
            let row = table.row().value(node.id).value(node.location.lon()).value(node.location.lat());
            let row = row.value(node.is_boundary).value(node.control.as_ref().is_some_and(|it| it.is_blocked));
            row.map(node.control.iter().flat_map(|control| control.tags.iter())).finish()?;
        }
        table.finish(&LICENCE)
    }

    fn encode_restrictions(&self, profile: &Profile) -> Result<Vec<u8>> {
        let columns = [
            Column::new("relation_id", Kind::Int64),
            Column::new("restriction", Kind::Text),
            Column::new("conditional", Kind::Bool),
            Column::new("from_way", Kind::Int64),
            Column::list("via_ways", Kind::Int64),
            Column::list("via_nodes", Kind::Int64),
            Column::new("to_way", Kind::Int64),
            Column::map("tags"),
        ];
        let mut table = TableWriter::new(Vec::new(), &columns)?;
        for turn in &self.input.turns {
            let (rule, is_conditional) = profile.restriction(&turn.tags).unzip();
            let row = table.row().value(turn.relation).value(rule).value(is_conditional).value(turn.from);
            let row = row.list(Some(turn.via_ways.iter().copied())).list(Some(turn.via_nodes.iter().copied()));
            row.value(turn.to).map(turn.tags.iter()).finish()?;
        }
        table.finish(&LICENCE)
    }
}
