//! Cutting a diff of any size into parts that can be applied one after another.

use std::sync::Arc;

use osmtide_model::{Diff, ObjectList, Result};

use crate::SortOptions;
use crate::sorter::Sorter;

/// Sorts the records, and gives `each` about `part_memory` bytes of them at a time.
///
/// All records of an object are in one part, in the order in which they came.
pub fn sort_into_parts(
    lists: impl Iterator<Item = Result<Arc<ObjectList>>>,
    options: &SortOptions,
    part_memory: usize,
    mut each: impl FnMut(Diff) -> Result<()>,
) -> Result<()> {
    let mut sorter = Sorter::new(options, None);
    for list in lists {
        sorter.push(0, list?)?;
    }
    let mut part = ObjectList::default();
    sorter.finish(|records| {
        if part.memory() >= part_memory {
            each(Diff::from_iter([std::mem::take(&mut part)]))?;
        }
        records.iter().for_each(|record| part.push(record.object));
        Ok(())
    })?;
    each(Diff::from_iter([part]))
}
