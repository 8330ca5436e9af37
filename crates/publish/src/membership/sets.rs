//! Sets of extracts, so that one reading of an object answers for all of them.

use osmtide_export::{Extract, Strategy};
use osmtide_geometry::Region;
use osmtide_model::{Bounds, Location, ObjectRef};

/// A bit for each extract.
pub(super) type ExtractSet = u128;

/// The most extracts that are worked on together.
pub(crate) const MOST_EXTRACTS: usize = ExtractSet::BITS as usize;

/// The places of the extracts in a set.
pub(super) fn each(mut set: ExtractSet) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let lowest = (set != 0).then(|| set.trailing_zeros() as usize)?;
        set &= set - 1;
        Some(lowest)
    })
}

/// Some extracts, sorted by the rules that apply to them.
pub(crate) struct Extracts<'a> {
    all: &'a [&'a Extract],
    /// Those with a region.
    pub regional: ExtractSet,
    /// Those without one.
    pub whole: ExtractSet,
    /// Those whose strategy completes ways, and takes the ancestors of relations.
    pub complete: ExtractSet,
    /// Those whose strategy completes multipolygons too.
    pub smart: ExtractSet,
    /// Those with a filter.
    pub filtered: ExtractSet,
    unfiltered: ExtractSet,
}

impl<'a> Extracts<'a> {
    pub fn new(all: &'a [&'a Extract]) -> Self {
        assert!(all.len() <= MOST_EXTRACTS);
        let those = |test: fn(&Extract) -> bool| (0..all.len()).map(|at| ExtractSet::from(test(all[at])) << at).sum();
        let regional: ExtractSet = those(|extract| extract.region.is_some());
        Self {
            all,
            regional,
            whole: those(|extract| extract.region.is_none()),
            complete: regional & those(|extract| extract.strategy != Strategy::Simple),
            smart: regional & those(|extract| extract.strategy == Strategy::Smart),
            filtered: those(|extract| extract.filter.is_some()),
            unfiltered: those(|extract| extract.filter.is_none()),
        }
    }

    pub fn count(&self) -> usize {
        self.all.len()
    }

    /// Those whose region has this point.
    pub fn containing(&self, location: Option<Location>) -> ExtractSet {
        location.map_or(0, |location| self.with_region(|region| region.contains(location)))
    }

    /// Those whose region may have a point of this box.
    pub fn near(&self, bounds: Option<Bounds>) -> ExtractSet {
        bounds.map_or(0, |bounds| self.with_region(|region| region.bounds().intersects(bounds)))
    }

    /// Those `among` whose filter the object matches, or that have no filter.
    pub fn matching(&self, object: ObjectRef<'_>, among: ExtractSet) -> ExtractSet {
        let matches = |extract: &Extract| extract.filter.as_ref().is_some_and(|filter| filter.matches(object));
        among & self.unfiltered | self.those(among & self.filtered, matches)
    }

    fn with_region(&self, test: impl Fn(&Region) -> bool) -> ExtractSet {
        self.those(self.regional, |extract| extract.region.as_ref().is_some_and(&test))
    }

    fn those(&self, among: ExtractSet, test: impl Fn(&Extract) -> bool) -> ExtractSet {
        each(among).filter(|&at| test(self.all[at])).map(|at| (1 as ExtractSet) << at).sum()
    }
}
