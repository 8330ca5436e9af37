//! Writing the answer to a query in the format that a file's name asks for.

use std::collections::HashMap;
use std::path::Path;

use osmtide_export::{Dataset, FeatureFormat, FeatureWriter, Layout, Scope, for_each_batch_with_lines, has_lines};
use osmtide_formats::{Format, Output, Sink, Writer};
use osmtide_geometry::LineRelation;
use osmtide_query::Prepared;

use crate::files::{create_sink, has_ending, refuse_source};
use crate::{Error, Geometry, IdSet, ObjectId, Outcome, Query, Result, Store, View};

impl Query {
    /// Writes the answer to a file. One that ends in `.geojson`, `.geojsonseq` or `.parquet` gets features, and one in
    /// `.osm.pbf`, `.osm.gz` or `.opl` gets the objects. Any other gets what [`write`](Self::write) gives, which for
    /// `.json` is JSON unless the query names a format. For `.csv` it must name CSV.
    pub fn save(self, store: &Store, view: &View, path: impl AsRef<Path>, overwrite: bool) -> Result<()> {
        let path = path.as_ref();
        refuse_source(Some(path), store.path())?;
        let is_named_json = has_ending(path, "json");
        let query = if is_named_json { self.preferring_json() } else { self };
        if has_ending(path, "csv") && !query.media_type().starts_with("text/csv") {
            return Err(Error::usage("the output is named .csv, and the query asks for another format")
                .with_hint("start it with the columns, as in [out:csv(::id, name)];"));
        }
        let features = FeatureFormat::of_path(path).filter(|_| !is_named_json);
        let is_own_xml = (has_ending(path, "osm") || has_ending(path, "xml")) && query.media_type().ends_with("xml");
        let is_osm_file = Format::of_path(path).is_some() && !is_own_xml;
        query.run(store, view, |prepared| match features {
            Some(format) => write_features(&prepared, create_sink(Some(path), overwrite)?, format),
            None if is_osm_file => write_objects(&prepared, &Output::new(Some(path), None, overwrite)?),
            None => {
                let mut sink = create_sink(Some(path), overwrite)?;
                prepared.write(&mut sink)?;
                sink.finish()
            }
        })
    }
}

fn write_objects(prepared: &Prepared<'_>, output: &Output) -> Result<()> {
    let view = prepared.view();
    let mut writer = Writer::create(output, &Dataset::View(view).header_of_part())?;
    let ids = Vec::from_iter(prepared.objects()?.into_ids());
    Scope::Ids(&ids).lists(view).try_for_each(|list| writer.write_list(list?))?;
    writer.finish()
}

/// An object without tags is left out where it only lends its shape to another in the answer.
fn write_features(prepared: &Prepared<'_>, sink: Sink, format: FeatureFormat) -> Result<()> {
    let mut writer = FeatureWriter::new(sink, format, Layout::default())?.with_null_geometries();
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
