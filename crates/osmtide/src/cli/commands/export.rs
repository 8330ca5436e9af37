//! `osmtide export`

use std::path::PathBuf;

use osmtide_export::{
    Absences, Attribute, Export, Exported, FeatureFormat, FeatureRules, FeatureWriter, Findings, GeometryType, Layout,
    UniqueId,
};
use osmtide_history::History;
use osmtide_model::{Error, Progress, Result};
use osmtide_store::{Point, Store};

use crate::Features;
use crate::cli::Answer;
use crate::cli::arguments::{InputArguments, SinkArguments};
use crate::cli::selection::{FilterArguments, LineArguments, PointArguments, RegionArguments};
use crate::cli::terminal::Terminal;
use crate::features::{Objects, format_of, snapshot};

/// Write points, lines and areas as GeoJSON, GeoParquet or rows for PostgreSQL
#[derive(clap::Args)]
pub struct Arguments {
    /// A store, a sorted OSM file, or a history file with --at TIME
    source: PathBuf,
    #[command(flatten)]
    region: RegionArguments,
    #[command(flatten)]
    filter: FilterArguments,
    #[command(flatten)]
    point: PointArguments,
    #[command(flatten)]
    input: InputArguments,
    #[command(flatten)]
    output: SinkArguments,
    /// The format, where the name does not tell: geojson, geojsonseq, geojsons, parquet or pg
    #[arg(short = 'f', long, value_name = "FORMAT")]
    output_format: Option<FeatureFormat>,
    /// Add each object's version, timestamp, changeset, uid and user
    #[arg(long)]
    metadata: bool,
    /// Make the line of a way that lacks nodes from those that are there
    #[arg(long)]
    partial_lines: bool,
    #[command(flatten)]
    lines: LineArguments,
    /// osmtide: a closed way is a line or an area, by its tags. osmium: it is both [default: osmium with any of its options, or pg]
    #[arg(long, value_name = "RULES")]
    rules: Option<FeatureRules>,
    #[command(flatten)]
    osmium: OsmiumArguments,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Options of osmium export")]
struct OsmiumArguments {
    /// Write exactly these: type, id, version, changeset, uid, user, timestamp, way_nodes
    #[arg(short, long, value_name = "LIST", value_delimiter = ',', conflicts_with = "metadata")]
    attributes: Option<Vec<Attribute>>,
    /// Give each feature an id of its own: counter or type_id
    #[arg(short = 'u', long, value_name = "KIND")]
    add_unique_id: Option<UniqueId>,
    /// Export objects without tags too
    #[arg(short = 'n', long)]
    keep_untagged: bool,
    /// Fail at the first broken object
    #[arg(short = 'E', long)]
    stop_on_error: bool,
    /// Write only these: point, linestring, polygon
    #[arg(long, value_name = "LIST", value_delimiter = ',')]
    geometry_types: Option<Vec<GeometryType>>,
    /// tags_type=hstore for pg, or print_record_separator=true for geojsonseq
    #[arg(short = 'x', long, value_name = "KEY=VALUE")]
    format_option: Vec<String>,
    /// Accepted for osmium's sake: broken objects are always reported
    #[arg(short = 'e', long)]
    show_errors: bool,
    /// Accepted for osmium's sake: memory is bounded without
    #[arg(short, long, value_name = "TYPE")]
    index_type: Option<String>,
    /// Accepted for osmium's sake: outputs are always synced
    #[arg(long)]
    fsync: bool,
    #[arg(short, long, hide = true)]
    config: Option<PathBuf>,
}

impl OsmiumArguments {
    /// Whether the command line was written for osmium.
    fn is_used(&self) -> bool {
        let has_value = self.attributes.is_some()
            || self.add_unique_id.is_some()
            || self.geometry_types.is_some()
            || self.index_type.is_some()
            || !self.format_option.is_empty();
        has_value || self.keep_untagged || self.stop_on_error || self.show_errors
    }

    fn refuse_config(&self) -> Result<()> {
        let Some(config) = &self.config else { return Ok(()) };
        Err(Error::usage(format_args!("--config {}: osmtide does not read osmium's export config", config.display()))
            .with_hint("choose features with --filter and --geometry-types, and attributes with -a"))
    }

    fn apply_format_options(&self, format: &mut FeatureFormat, layout: &mut Layout) -> Result<()> {
        use FeatureFormat::{GeoJsonLines, GeoJsonRecords};
        for option in &self.format_option {
            match (option.split_once('=').unwrap_or((option, "true")), *format) {
                (("tags_type", "hstore"), _) => layout.hstore = true,
                (("tags_type", "json" | "jsonb"), _) => layout.hstore = false,
                (("print_record_separator", "true" | "yes"), GeoJsonLines) => *format = GeoJsonRecords,
                (("print_record_separator", "false" | "no"), GeoJsonRecords) => *format = GeoJsonLines,
                (("print_record_separator", "true" | "yes" | "false" | "no"), _) => {}
                _ => {
                    return Err(Error::usage(format_args!("-x {option}: there is no such option or value"))
                        .with_hint("give tags_type=json or hstore, or print_record_separator=true or false"));
                }
            }
        }
        Ok(())
    }
}

impl Arguments {
    pub fn run(self, terminal: &Terminal) -> Result<Answer> {
        self.osmium.refuse_config()?;
        self.output.refuse_source(&self.source)?;
        let mut format = self.format()?;
        let is_for_osmium = self.osmium.is_used() || format == FeatureFormat::Pg;
        let rules = self.rules.unwrap_or(if is_for_osmium { FeatureRules::Osmium } else { FeatureRules::Osmtide });
        let export = Export {
            region: self.region.region()?,
            filter: self.filter.filter()?,
            types: self.osmium.geometry_types.clone(),
            untagged: self.osmium.keep_untagged,
            partial_lines: self.partial_lines,
            multilines: self.lines.multilines.clone(),
            rules,
        };
        let mut layout = Layout {
            metadata: self.metadata,
            attributes: self.osmium.attributes.clone(),
            unique_id: self.osmium.add_unique_id,
            hstore: false,
            rules,
        };
        self.osmium.apply_format_options(&mut format, &mut layout)?;

        let objects = self.objects(&terminal.progress())?;
        let writer = FeatureWriter::new(self.output.sink()?, format, layout)?;
        let features = Features { export, progress: Progress::default() };
        let (exported, absences) = features.write(objects, writer, |findings| self.refuse_broken(findings))?;
        self.warn_of_absences(&features.export, &exported, &absences);
        if terminal.json && self.output.path().is_some() {
            terminal.result(&exported, "")?;
        }
        Ok(Answer::Done)
    }

    fn refuse_broken(&self, findings: &Findings) -> Result<()> {
        let Some((id, reason)) = findings.broken.first().filter(|_| self.osmium.stop_on_error) else { return Ok(()) };
        Err(Error::input(format_args!("{id} is broken ({}): {reason}", reason.name()))
            .with_hint("without -E a broken object is reported and left out"))
    }

    fn warn_of_absences(&self, export: &Export, exported: &Exported, absences: &Absences) {
        let asks_for_relations = self.filter.filter.iter().any(|expression| expression.starts_with("r/"));
        if exported.total() > 0 {
            if let Some(remark) = absences.on_shapeless().filter(|_| asks_for_relations) {
                tracing::warn!("{remark}");
            }
        } else if exported.broken.contains_key("missing_node") {
            tracing::warn!(
                "the result is empty: the source lacks the nodes of its ways, as after `tags-filter -R` or Overpass's \
                 `out` without `>`; --partial-lines makes lines from those that are there"
            );
        } else if exported.broken.is_empty() {
            tracing::warn!("the result is empty: {}", export.why_empty(absences));
        } else {
            tracing::warn!("the result is empty: each object that was chosen is broken");
        }
    }

    fn format(&self) -> Result<FeatureFormat> {
        let Some(path) = self.output.path() else {
            return Ok(self.output_format.unwrap_or(FeatureFormat::GeoJsonLines));
        };
        self.output_format.map_or_else(|| format_of(path), Ok)
    }

    fn objects(&self, progress: &Progress) -> Result<Objects> {
        if Store::is_store(&self.source) {
            return Ok(Objects::View(Box::new(self.point.view(&self.source)?)));
        }
        let input = self.input.input(&self.source)?;
        match self.point.at {
            Some(Point::Time(instant)) => {
                return Ok(Objects::Lists(Box::new(History::open(&input, progress)?.at(instant))));
            }
            Some(point) => {
                return Err(Error::usage(format_args!("--at {point} needs a store, and {} is a file", input.name()))
                    .with_hint("a history file takes a time, as in --at 2020-01-01"));
            }
            None => {}
        }
        snapshot(input, progress).map(Objects::Lists)
    }
}
