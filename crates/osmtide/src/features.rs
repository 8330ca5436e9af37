//! Points, lines and areas.

use std::path::Path;

use osmtide_export::{Absences, Export, Exported, FeatureFormat, FeatureWriter, Findings, Layout};
use osmtide_formats::{Content, Input, OrderCheck, Reader};
use osmtide_model::merge::Keep;

use crate::files::{create_sink, refuse_source};
use crate::{Error, Feature, ObjectList, ObjectRef, Outcome, Progress, Region, Result, Store, TagFilter, View};

/// The geometry of one object of a view: a point for a node, an area for a multipolygon, a boundary or a closed way
/// with the tags of one, and a line for any other way. For many objects, [`Features`] is faster.
pub fn geometry(view: &View, object: ObjectRef<'_>) -> Result<Outcome> {
    osmtide_geometry::build(object, &mut &*view)
}

/// The region in a `.poly`, GeoJSON or OSM file.
pub fn read_region(path: impl AsRef<Path>) -> Result<Region> {
    osmtide_export::read_region(path.as_ref())
}

/// The objects that have tags, with their geometry, in order and some thousands at a time. It works on all cores.
///
/// ```
/// use osmtide::{Features, Outcome, TagFilter};
/// # let folder = tempfile::tempdir()?;
/// # let town = concat!(env!("CARGO_MANIFEST_DIR"), "/../../examples/town.osm");
/// # let store = osmtide::Import::of(town).run(folder.path().join("town.tide"))?;
///
/// let mut metres = 0.0;
/// Features::new().filter(TagFilter::new(["w/highway"])?).of_view(&store.latest()?, |features| {
///     for feature in features {
///         if let Outcome::Valid(line) = &feature.outcome {
///             metres += line.length_m().unwrap_or(0.0);
///         }
///     }
///     Ok(())
/// })?;
/// assert!(metres > 1000.0);
/// # Ok::<(), osmtide::Error>(())
/// ```
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct Features {
    pub(crate) export: Export,
    pub(crate) progress: Progress,
}

impl Features {
    /// All of them.
    pub fn new() -> Self {
        Self::default()
    }

    /// Only those whose own tags match. In a store, that reads only their part of the tag index.
    pub fn filter(mut self, filter: TagFilter) -> Self {
        self.export.filter = Some(filter);
        self
    }

    /// Only those that share a point with a region. They stay whole.
    pub fn region(mut self, region: Region) -> Self {
        self.export.region = Some(region);
        self
    }

    /// Who is told how many there have been, and may stop the work.
    pub fn progress(mut self, progress: Progress) -> Self {
        self.progress = progress;
        self
    }

    /// Gives `each` those of a view, the broken ones too.
    pub fn of_view(&self, view: &View, mut each: impl FnMut(&[Feature<'_>]) -> Result<()>) -> Result<()> {
        let mut count = counter(&self.progress, "features");
        self.export.of_view(view, |features| count(features.len()).and_then(|()| each(features))).map(drop)
    }

    /// The same for a sorted snapshot. Its locations and ways wait in the system's temporary folder.
    pub fn of_file(&self, path: impl AsRef<Path>, each: impl FnMut(&[Feature<'_>]) -> Result<()>) -> Result<()> {
        self.export.of_lists(snapshot(Input::new(path.as_ref(), None)?, &self.progress)?, each).map(drop)
    }

    /// Writes those of a store or a sorted snapshot to a `.geojson`, `.geojsonseq` or `.parquet` file, and gives their
    /// number. Broken ones are left out with a warning. Parquet needs the feature `edits`.
    pub fn save(&self, source: impl AsRef<Path>, output: impl AsRef<Path>, overwrite: bool) -> Result<u64> {
        let source = source.as_ref();
        let output = output.as_ref();
        refuse_source(Some(output), source)?;
        let format = format_of(output)?;
        let objects = match Store::is_store(source) {
            true => Objects::View(Box::new(Store::open(source)?.latest()?)),
            false => Objects::Lists(snapshot(Input::new(source, None)?, &self.progress)?),
        };
        let writer = FeatureWriter::new(create_sink(Some(output), overwrite)?, format, Layout::default())?;
        let mut count = counter(&self.progress, "features");
        let (exported, _) = self.write(objects, writer, |findings| count(findings.features))?;
        Ok(exported.total())
    }

    /// `check` is told of the features before they are written, and may refuse them.
    pub(crate) fn write(
        &self,
        objects: Objects,
        mut writer: FeatureWriter,
        mut check: impl FnMut(&Findings) -> Result<()>,
    ) -> Result<(Exported, Absences)> {
        let absences = match objects {
            Objects::View(view) => self.export.write_view(&view, &mut writer, check),
            Objects::Lists(lists) => self.export.of_lists(lists, |features| {
                check(&Findings::of(features))?;
                writer.write(features)
            }),
        }?;
        Ok((writer.finish()?, absences))
    }
}

/// What features are made from.
pub(crate) enum Objects {
    View(Box<View>),
    Lists(Box<dyn Iterator<Item = Result<ObjectList>>>),
}

pub(crate) fn format_of(path: &Path) -> Result<FeatureFormat> {
    FeatureFormat::of_path(path).ok_or_else(|| {
        let hint = "end it in .geojson, .geojsonseq or .parquet";
        Error::usage(format_args!("cannot tell the format of {} from its name", path.display()))
            .with_hints(hint, format_args!("{hint}, or give -f"))
    })
}

/// Takes the number of further items that are done, reports the sum, and fails once the work is cancelled.
pub(crate) fn counter(progress: &Progress, step: &'static str) -> impl FnMut(usize) -> Result<()> {
    let mut done = 0;
    move |more| {
        done += more as u64;
        progress.report(step, done, 0);
        progress.cancellation().check()
    }
}

/// The objects of a file that must be a sorted snapshot.
pub(crate) fn snapshot(input: Input, progress: &Progress) -> Result<Box<dyn Iterator<Item = Result<ObjectList>>>> {
    let reader = Reader::open(&input)?.with_progress(progress);
    let mut order = OrderCheck::new(Keep::Current);
    match reader.header().content {
        Content::Snapshot => Ok(Box::new(reader.map(move |list| {
            list.and_then(|list| order.check(&list).map(|()| list).map_err(|error| error.at(input.name())))
        }))),
        Content::History => Err(Error::usage(format_args!("{} is a history file", input.name()))
            .with_hints("take a snapshot of it with `osmtide time-filter`", "choose an instant with --at TIME")),
        Content::Changes => Err(Error::input(format_args!("{} holds changes, which lack geometry", input.name()))
            .with_hints("apply them to a store", "apply them to a store, and use `osmtide changes -f adiff`")),
    }
}
