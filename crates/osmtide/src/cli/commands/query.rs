//! `osmtide query`

use std::collections::HashMap;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use osmtide_export::{FeatureFormat, FeatureWriter, Layout, Scope, Source, for_each_batch_with_lines, has_lines};
use osmtide_formats::{Format, Writer, text_file};
use osmtide_geometry::{Geometry, LineRelation, Outcome, Region};
use osmtide_model::{Error, IdSet, ObjectId, Result};
use osmtide_query::{MOST_QUERY_BYTES, Options, Prepared, Query};
use osmtide_store::Store;
use serde_json::json;

use crate::cli::Answer;
use crate::cli::arguments::SinkArguments;
use crate::cli::selection::{PointArguments, view_at};
use crate::cli::terminal::Terminal;

/// Answer a query in Overpass QL from a store
#[derive(clap::Args)]
#[command(after_help = "\
An output that ends in .geojson, .geojsonseq or .parquet gets features, and one in .osm.pbf or .opl gets the objects.
Any other gets what Overpass would print.")]
pub struct Arguments {
    /// The store
    store: PathBuf,
    /// The query, or - for standard input (the default)
    #[arg(conflicts_with = "input")]
    query: Option<String>,
    /// Read the query from this file
    #[arg(short, long, value_name = "FILE")]
    input: Option<PathBuf>,
    /// Print how each selection finds its elements, in place of the answer
    #[arg(long, conflicts_with = "output")]
    explain: bool,
    /// The box that {{bbox}} stands for, in degrees
    #[arg(short, long, value_name = "W,S,E,N", allow_hyphen_values = true)]
    bbox: Option<String>,
    #[command(flatten)]
    point: PointArguments,
    #[command(flatten)]
    output: SinkArguments,
}

impl Arguments {
    pub fn run(self, terminal: &Terminal) -> Result<Answer> {
        self.output.refuse_source(&self.store)?;
        if Format::of_path(&self.store).is_some() {
            return Err(Error::usage(format_args!("{} is an OSM file, not a store", self.store.display()))
                .with_hint("`osmtide import` makes a store of it"));
        }
        let store = Store::open(&self.store)?;
        let path = self.output.path();
        let is_named_json = has_ending(path, "json");
        let query = if terminal.json || is_named_json { self.query()?.preferring_json() } else { self.query()? };
        if has_ending(path, "csv") && !query.media_type().starts_with("text/csv") {
            return Err(Error::usage("the output is named .csv, and the query asks for another format")
                .with_hint("start it with the columns, as in [out:csv(::id, name)];"));
        }
        let prepared = query.prepare(&store, view_at(&store, self.point.at)?, &Options::default())?;

        let features = path.and_then(FeatureFormat::of_path).filter(|_| !is_named_json);
        let is_own_xml = (has_ending(path, "osm") || has_ending(path, "xml")) && query.media_type().ends_with("xml");
        let is_osm_file = path.and_then(Format::of_path).is_some() && !is_own_xml;
        match features {
            _ if self.explain => explain(&prepared, terminal)?,
            Some(format) => self.write_features(&prepared, format)?,
            None if is_osm_file => self.write_objects(&prepared)?,
            None => {
                let mut sink = self.output.sink()?;
                prepared.write(&mut sink)?;
                sink.finish()?;
            }
        }
        Ok(Answer::Done)
    }

    fn query(&self) -> Result<Query> {
        let bbox = self.bbox.as_deref().map(str::parse::<Region>).transpose()?.map(|region| region.bounds());
        let file = self.input.as_deref().filter(|file| file.as_os_str() != "-");
        match (self.query.as_deref().filter(|&text| text != "-"), file) {
            (Some(text), _) if !text.contains(';') && Path::new(text).is_file() => {
                Err(Error::usage(format_args!("{text} is a file, not a query")).with_hint("put -i before it"))
            }
            (Some(text), _) => Query::parse(text, bbox),
            (None, Some(file)) => {
                let text = text_file::read(file, MOST_QUERY_BYTES as u64 >> 20)?;
                Query::parse(&text, bbox).map_err(|error| error.at(file.display()))
            }
            (None, None) => {
                let mut bytes = Vec::new();
                io::stdin().take(MOST_QUERY_BYTES as u64 + 1).read_to_end(&mut bytes)?;
                let text = String::from_utf8(bytes).map_err(|_| text_file::not_text(Path::new("standard input")))?;
                Query::parse(&text, bbox)
            }
        }
    }

    fn write_objects(&self, prepared: &Prepared<'_>) -> Result<()> {
        let view = prepared.view();
        let mut writer = Writer::create(&self.output.output(None)?, &Source::View(view).header_of_part())?;
        let ids = Vec::from_iter(prepared.objects()?.into_ids());
        Scope::Ids(&ids).lists(view).try_for_each(|list| writer.write_list(list?))?;
        writer.finish()
    }

    /// An object without tags is left out where it only lends its shape to another in the answer.
    fn write_features(&self, prepared: &Prepared<'_>, format: FeatureFormat) -> Result<()> {
        let mut writer = FeatureWriter::new(self.output.sink()?, format, Layout::default())?.with_null_geometries();
        let mut tagged = IdSet::default();
        let mut bare = IdSet::default();
        let mut parts = IdSet::default();
        let mut centers = HashMap::new();
        prepared.each(|element| {
            let object = element.object.ok_or_else(|| {
                Error::usage(format_args!("a `{}` can be written only as XML, JSON or CSV", element.kind))
            })?;
            if element.tags.is_empty() { &mut bare } else { &mut tagged }.insert(object.id());
            parts.extend(object.way_nodes().map(ObjectId::node));
            if osmtide_export::is_feature(object) {
                parts.extend(object.member_ids().map(|(member, _)| member));
            }
            centers.extend(element.center.map(|center| (object.id(), center)));
            Ok(())
        })?;
        bare -= &parts;
        tagged |= &bare;

        let mut shapeless = 0;
        let ids = Vec::from_iter(tagged.into_ids());
        let routes = [LineRelation::Route];
        for_each_batch_with_lines(
            prepared.view(),
            Scope::Ids(&ids),
            |_| true,
            |object| has_lines(object, &routes),
            |batch| {
                let mut features = batch.features(&routes)?;
                for feature in &mut features {
                    if let Some(&center) = centers.get(&feature.object.id()) {
                        feature.outcome = Outcome::Valid(Geometry::Point(center));
                    }
                    shapeless += u64::from(matches!(feature.outcome, Outcome::Shapeless));
                }
                writer.write(&features)
            },
        )?;
        if shapeless > 0 {
            tracing::warn!(
                "relations that are neither areas nor routes have no geometry ({shapeless}); `out center` gives each a point, and \
                 `(._;>;);` adds their members"
            );
        }
        writer.finish().map(drop)
    }
}

fn has_ending(path: Option<&Path>, wanted: &str) -> bool {
    path.and_then(Path::extension).is_some_and(|ending| ending.eq_ignore_ascii_case(wanted))
}

fn explain(prepared: &Prepared<'_>, terminal: &Terminal) -> Result<()> {
    prepared.explain()?.iter().try_for_each(|step| {
        let fields = json!({
            "line": step.line,
            "column": step.column,
            "type": step.kind,
            "source": step.source,
            "found": step.found,
            "runs": step.runs,
        });
        terminal.result(&fields, step)
    })
}
