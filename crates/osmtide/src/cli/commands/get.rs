//! `osmtide get`

use std::io::{BufWriter, Write};
use std::path::PathBuf;

use osmtide_export::{
    Dataset, FeatureFormat, FeatureWriter, Found, Layout, References, Scope, Selection, for_each_batch_with_lines,
    has_lines,
};
use osmtide_formats::{Format, Header, Writer};
use osmtide_model::{Error, IdSet, Location, ObjectId, ObjectRef, ObjectType, Result, parse_ids};
use osmtide_store::View;
use serde_json::{Map, Value, json};

use crate::cli::Answer;
use crate::cli::arguments::SinkArguments;
use crate::cli::selection::{LineArguments, PointArguments};
use crate::cli::terminal::Terminal;

/// Print objects of a store. Exits 1 if one of them is not there
#[derive(clap::Args)]
pub struct Arguments {
    /// The store
    store: PathBuf,
    /// The objects, like n123, w45,r6, way/45 or a URL. A number alone is a node
    #[arg(required = true, value_name = "ID")]
    ids: Vec<String>,
    /// Add the ways and relations that refer to them
    #[arg(long)]
    parents: bool,
    /// Add their nodes and members, to any depth
    #[arg(long)]
    members: bool,
    #[command(flatten)]
    lines: LineArguments,
    #[command(flatten)]
    point: PointArguments,
    #[command(flatten)]
    output: SinkArguments,
    /// opl (the default), osm, pbf, geojson or geojsonseq
    #[arg(short = 'f', long, value_name = "FORMAT")]
    output_format: Option<String>,
}

impl Arguments {
    pub fn run(self, terminal: &Terminal) -> Result<Answer> {
        self.output.refuse_source(&self.store)?;
        let named = parse_ids(&self.ids.join(" "), ObjectType::Node)?;
        if Format::of_path(&self.store).is_some() {
            return Err(Error::usage(format_args!("{} is an OSM file, not a store", self.store.display()))
                .with_hint("`osmtide getid` reads a file, and `osmtide import` makes a store of one"));
        }
        let view = self.point.view(&self.store)?;
        let references = if self.members { References::Follow } else { References::Omit };
        let Found { selection, missing } =
            Selection::named(Dataset::View(&view), &IdSet::from_iter(named.clone()), references)?;
        let mut ids = selection.ids().cloned().unwrap_or_default();
        if self.parents {
            ids.extend(view.parents_of_all(&named)?);
        }
        self.write(&view, Scope::Ids(&Vec::from_iter(ids.iter())), terminal.json)?;
        let mut answer = Answer::Done;
        for id in named.into_iter().filter(|&id| missing.contains(id)) {
            let other_type = same_number(&view, id)?.map(|other| format!("; it has {other}")).unwrap_or_default();
            tracing::warn!("{} has no {id} at revision {}{other_type}", self.store.display(), view.revision());
            answer = Answer::No;
        }
        Ok(answer)
    }

    fn write(&self, view: &View, scope: Scope<'_>, json: bool) -> Result<()> {
        let name = self.output_format.as_deref();
        let path = self.output.path();
        let is_plain_json = json && name.is_none();
        let features = name.map_or_else(|| FeatureFormat::of_path(path?), |name| name.parse().ok());
        let multilines = &self.lines.multilines;
        if !multilines.is_empty() && (is_plain_json || features.is_none()) {
            return Err(Error::usage("--multilines needs a format that has geometry").with_hint("add -f geojson"));
        }
        if is_plain_json {
            let mut sink = self.output.sink()?;
            for list in scope.lists(view) {
                let mut out = BufWriter::new(&mut sink);
                list?.iter().try_for_each(|object| writeln!(out, "{}", to_json(object)))?;
                out.flush()?;
            }
            return sink.finish();
        }
        if let Some(format) = features {
            let layout = Layout { metadata: format != FeatureFormat::Pg, ..Layout::default() };
            let mut writer = FeatureWriter::new(self.output.sink()?, format, layout)?.with_null_geometries();
            let needs_lines = |object: ObjectRef<'_>| has_lines(object, multilines);
            for_each_batch_with_lines(
                view,
                scope,
                |_| true,
                needs_lines,
                |batch| writer.write(&batch.features(multilines)?),
            )?;
            return writer.finish().map(drop);
        }
        let output = self.output.output(name.or(path.is_none().then_some("opl")))?;
        let mut writer = Writer::create(&output, &Header { sorted: true, ..Header::default() })?;
        scope.lists(view).try_for_each(|list| writer.write_list(list?))?;
        writer.finish()
    }
}

/// An object of another type with this number, which may be the one that was meant.
fn same_number(view: &View, id: ObjectId) -> Result<Option<ObjectId>> {
    let lists = view.fetch(&ObjectType::ALL.map(|kind| ObjectId::new(kind, id.id)))?;
    Ok(lists.first().map(|list| list.get(0).id()))
}

fn to_json(object: ObjectRef<'_>) -> Value {
    let ObjectId { kind, id } = object.id();
    let meta = object.meta();
    let known = |number: u32| Some(number).filter(|&number| number != 0);
    let mut json = json!({
        "type": kind,
        "id": id,
        "version": known(meta.version),
        "timestamp": meta.timestamp,
        "changeset": known(meta.changeset),
        "uid": known(meta.uid),
        "user": Some(object.user()).filter(|user| !user.is_empty()),
        "tags": Map::from_iter(object.tags().map(|(key, value)| (key.to_owned(), value.into()))),
    });
    match kind {
        ObjectType::Node => {
            json["lon"] = object.location().map(Location::lon).into();
            json["lat"] = object.location().map(Location::lat).into();
        }
        ObjectType::Way => json["nodes"] = object.way_nodes().collect(),
        ObjectType::Relation => {
            let member = |(member, role): (ObjectId, &str)| json!({"type": member.kind, "id": member.id, "role": role});
            json["members"] = object.members().map(member).collect();
        }
    }
    json
}
