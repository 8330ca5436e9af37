//! Extracts: the objects of a region, of a tag filter or of a list of ids, from a view or from a file.

mod config;
mod filter;
mod region;
mod selection;
mod strategy;

use osmtide_formats::{Header, Writer};
use osmtide_geometry::Region;
use osmtide_model::{ByType, ObjectList, Progress, Result, TagFilter};
use osmtide_store::View;

pub use self::config::{ConfiguredExtract, read_extracts};
pub use self::filter::{Found, References};
pub use self::selection::{Removals, Selection};
pub use self::strategy::{CutRules, Strategy};
use crate::Dataset;

/// What an extract of a view holds. The default is all of it.
#[derive(Clone, Debug, Default)]
pub struct Extract {
    /// Keeps what `osmium extract` would.
    pub region: Option<Region>,
    /// How the region is cut.
    pub strategy: Strategy,
    /// Keeps what `osmium tags-filter` would of the region's extract: the matches, and all that they refer to.
    pub filter: Option<TagFilter>,
}

impl Extract {
    /// Finds the extract's objects. With a region it costs about the objects in the region's box. A filter alone costs
    /// a scan of the types that it can match.
    pub fn select(&self, view: &View) -> Result<Selection> {
        let source = Dataset::View(view);
        let cut = match &self.region {
            Some(region) => Selection::of_regions(source, &[region], &self.strategy.into())?.remove(0),
            None => Selection::all(),
        };
        match &self.filter {
            Some(filter) => cut.matching(source, filter, References::Follow),
            None => Ok(cut),
        }
    }

    /// The extract's objects in order, in short lists. It holds their ids as bitmaps, and one batch of objects.
    pub fn lists<'a>(&self, view: &'a View) -> Result<impl Iterator<Item = Result<ObjectList>> + use<'a>> {
        Ok(self.select(view)?.into_lists(view))
    }

    /// The extract's header. Only the whole view has a sequence and a stream, since the stream's diffs fit nothing less.
    pub fn header(&self, view: &View) -> Header {
        let source = Dataset::View(view);
        match (&self.region, &self.filter) {
            (None, None) => source.header(),
            (None, Some(_)) => source.header_of_part(),
            (Some(region), _) => Header { bounds: Some(region.bounds().into()), ..source.header_of_part() },
        }
    }

    /// Writes the objects in order, and counts them.
    pub fn write(&self, view: &View, writer: &mut Writer, progress: &Progress) -> Result<ByType> {
        self.select(view)?.write(Dataset::View(view), Removals::default(), writer, progress)
    }
}
