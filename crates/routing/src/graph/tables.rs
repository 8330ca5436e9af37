//! A partition's graph as four Parquet tables. The same input always gives the same bytes.

use osmtide_formats::parquet::{Column, Kind, TableWriter};
use osmtide_geometry::Geometry;
use osmtide_model::Result;

use super::edges::{Edge, Graph};
use crate::profile::Direction;
use crate::{Classifier, Partitions, Profile};

const LICENCE: [(&str, &str); 2] = [("licence", "ODbL-1.0"), ("attribution", "© OpenStreetMap contributors")];
const GEO: &str = r#"{"version":"1.1.0","primary_column":"geometry","columns":{"geometry":{"encoding":"WKB","geometry_types":["LineString"]}}}"#;

type MemoryTable = TableWriter<Vec<u8>>;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Table {
    Edges,
    Nodes,
    Restrictions,
    Turns,
}

impl Table {
    pub const ALL: [Self; 4] = [Self::Edges, Self::Nodes, Self::Restrictions, Self::Turns];

    /// Also the name of its folder.
    pub fn name(self) -> &'static str {
        ["edges", "nodes", "restrictions", "turns"][self as usize]
    }

    /// The columns that say which thing a row is of. An edge's id is not among them: a new node shifts it.
    pub fn identity(self) -> &'static [&'static str] {
        match self {
            Self::Edges => &["way_id", "source", "target", "forward"],
            Self::Nodes => &["id"],
            Self::Restrictions => &["relation_id", "from_way", "to_way"],
            Self::Turns => &["from_edge", "to_edge"],
        }
    }

    pub(super) fn columns(self) -> Vec<Column> {
        match self {
            Self::Edges => vec![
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
                Column::list("nodes", Kind::Int64),
                Column::new("target_partition", Kind::Text),
            ],
            Self::Nodes => vec![
                Column::new("id", Kind::Int64),
                Column::new("lon", Kind::Float64),
                Column::new("lat", Kind::Float64),
                Column::new("boundary", Kind::Bool),
                Column::new("blocked", Kind::Bool),
                Column::map("tags"),
            ],
            Self::Restrictions => vec![
                Column::new("relation_id", Kind::Int64),
                Column::new("restriction", Kind::Text),
                Column::new("conditional", Kind::Bool),
                Column::new("from_way", Kind::Int64),
                Column::list("via_ways", Kind::Int64),
                Column::list("via_nodes", Kind::Int64),
                Column::new("to_way", Kind::Int64),
                Column::map("tags"),
            ],
            Self::Turns => vec![
                Column::new("from_edge", Kind::Int64),
                Column::new("to_edge", Kind::Int64),
                Column::new("cost", Kind::Float64),
                Column::new("length_m", Kind::Float64),
                Column::new("duration_s", Kind::Float64),
                Column::new("original", Kind::Int64),
                Column::new("way_id", Kind::Int64),
                Column::new("source", Kind::Int64),
                Column::new("target", Kind::Int64),
                Column::new("target_partition", Kind::Text),
            ],
        }
    }
}

impl Graph<'_> {
    pub fn rows(&self, table: Table) -> usize {
        match table {
            Table::Edges => self.edges().len(),
            Table::Nodes => self.vertices.len(),
            Table::Restrictions => self.input.own_passages().count(),
            Table::Turns => self.turns.len(),
        }
    }

    pub fn encode(&self, table: Table, rules: Classifier<'_>) -> Result<Vec<u8>> {
        let mut writer = TableWriter::new(Vec::new(), &table.columns())?;
        let mut metadata = LICENCE.to_vec();
        match table {
            Table::Edges => {
                self.write_edges(&mut writer, rules.partitions)?;
                metadata.push(("geo", GEO));
            }
            Table::Nodes => self.write_nodes(&mut writer)?,
            Table::Restrictions => self.write_restrictions(&mut writer, rules.profile)?,
            Table::Turns => self.write_turns(&mut writer, rules.partitions)?,
        }
        writer.finish(&metadata)
    }

    fn write_edges(&self, table: &mut MemoryTable, partitions: &Partitions) -> Result<()> {
        let nodes = &self.input.nodes;
        let mut shape = Vec::new();
        for edge in self.edges() {
            let path = edge.nodes();
            shape.clear();
            Geometry::Line(path.iter().map(|&at| nodes[at].location).collect()).write_wkb(&mut shape);
            table
                .row()
                .value(edge.id)
                .value(nodes[edge.source].id)
                .value(nodes[edge.target].id)
                .value(edge.way)
                .value(edge.direction == Direction::Forward)
                .value(from_hundredths(edge.centimetres))
                .value(from_hundredths(edge.centiseconds))
                .value(edge.road.class.as_str())
                .value(edge.access.value)
                .map(edge.road.tags.iter())
                .value(&shape[..])
                .list(Some(path.iter().map(|&at| nodes[at].id)))
                .value(self.target_partition(edge, partitions).as_deref())
                .finish()?;
        }
        Ok(())
    }

    fn write_nodes(&self, table: &mut MemoryTable) -> Result<()> {
        for node in self.vertices.iter().map(|&at| &self.input.nodes[at]) {
            table
                .row()
                .value(node.id)
                .value(node.location.lon())
                .value(node.location.lat())
                .value(node.is_boundary)
                .value(node.control.as_ref().is_some_and(|control| control.is_blocked))
                .map(node.control.iter().flat_map(|control| control.tags.iter()))
                .finish()?;
        }
        Ok(())
    }

    fn write_restrictions(&self, table: &mut MemoryTable, profile: &Profile) -> Result<()> {
        for passage in self.input.own_passages() {
            let (rule, is_conditional) = profile.restriction(&passage.tags).unzip();
            table
                .row()
                .value(passage.relation)
                .value(rule)
                .value(is_conditional)
                .value(passage.from)
                .list(Some(passage.via_ways.iter().copied()))
                .list(Some(passage.via_nodes.iter().copied()))
                .value(passage.to)
                .map(passage.tags.iter())
                .finish()?;
        }
        Ok(())
    }

    fn write_turns(&self, table: &mut MemoryTable, partitions: &Partitions) -> Result<()> {
        let target_partitions =
            Vec::from_iter(self.all_edges.iter().map(|edge| self.target_partition(edge, partitions)));
        for turn in &self.turns {
            let edge = &self.all_edges[turn.edge];
            table
                .row()
                .value(turn.from)
                .value(turn.to)
                .value(from_hundredths(turn.centiseconds + turn.entry_centiseconds))
                .value(from_hundredths(edge.centimetres))
                .value(from_hundredths(turn.centiseconds))
                .value(edge.id)
                .value(edge.way)
                .value(self.input.nodes[edge.source].id)
                .value(self.input.nodes[edge.target].id)
                .value(target_partitions[turn.edge].as_deref())
                .finish()?;
        }
        Ok(())
    }

    fn target_partition(&self, edge: &Edge<'_>, partitions: &Partitions) -> Option<String> {
        self.input.nodes[edge.target].home.map(|home| partitions.id(home))
    }
}

fn from_hundredths(count: u64) -> f64 {
    count as f64 / 100.0
}
