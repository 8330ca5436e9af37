//! Points, lines and areas.

use std::path::Path;

use osmtide_export::Export;
use osmtide_formats::{Content, Input, OrderCheck, Reader};
use osmtide_model::merge::Keep;

use crate::{Error, Feature, ObjectList, ObjectRef, Outcome, Progress, Region, Result, TagFilter, View};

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
    export: Export,
    progress: Progress,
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
        let mut count = 0;
        let counted = |features: &[Feature<'_>]| {
            count += features.len() as u64;
            self.progress.report("features", count, 0);
            self.progress.cancellation().check()?;
            each(features)
        };
        self.export.of_view(view, counted).map(drop)
    }

    /// The same for a sorted snapshot. Its locations and ways wait in the system's temporary folder.
    pub fn of_file(&self, path: impl AsRef<Path>, each: impl FnMut(&[Feature<'_>]) -> Result<()>) -> Result<()> {
        self.export.of_lists(snapshot(Input::new(path.as_ref(), None)?, &self.progress)?, each).map(drop)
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
