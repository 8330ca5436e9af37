//! Noticing a regional replica that is fed from a wider stream without a region.

use osmtide_model::{Bounds, Diff};

/// Fewer nodes than this outside say nothing: a ferry route has as many.
const ENOUGH: u64 = 10;

/// How many of the nodes in some diffs lie outside the box in a replica's header.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct NodesOutside {
    /// Those outside.
    pub outside: u64,
    /// All that have a location.
    pub total: u64,
}

impl std::ops::AddAssign for NodesOutside {
    fn add_assign(&mut self, other: Self) {
        self.outside += other.outside;
        self.total += other.total;
    }
}

impl NodesOutside {
    pub(crate) fn count(&mut self, diff: &Diff, bounds: Bounds) {
        for location in diff.iter().filter(|record| record.meta().visible).filter_map(|record| record.location()) {
            self.total += 1;
            self.outside += u64::from(!bounds.contains(location));
        }
    }

    /// What to tell the operator, if the diffs lie mostly outside. `options` names what takes a region.
    pub fn warning(self, options: &str) -> Option<String> {
        let Self { outside, total } = self;
        (outside >= ENOUGH && outside * 2 > total).then(|| {
            format!(
                "{outside} of the {total} nodes in these diffs lie outside the header's bounding box, so the replica \
                 grows beyond its region; give {options} to keep it to one"
            )
        })
    }
}
