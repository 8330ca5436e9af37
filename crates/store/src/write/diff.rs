//! Applying a diff of any size, in parts of bounded size.

use osmtide_changes::{SortOptions, sort_into_parts};
use osmtide_model::{Progress, Result, Tally};
use osmtide_replication::FetchedDiff;

use super::PageWriter;

impl PageWriter<'_> {
    /// Applies one diff by the merge rule, and gives what it did.
    pub fn merge_diff(&mut self, published: &FetchedDiff, progress: &Progress) -> Result<Tally> {
        let mut tally = Tally::default();
        let part_memory = self.pages.budget.buffer() / 2;
        if published.overflow.is_none() && published.diff.memory() <= part_memory {
            self.merge(&published.diff, &mut tally)?;
        } else {
            let options = SortOptions {
                memory: self.pages.budget.generation(),
                temp_dir: Some(self.pages.database.files().folder().to_owned()),
                progress: progress.clone(),
            };
            sort_into_parts(published.lists()?, &options, part_memory, |part| self.merge(&part, &mut tally))?;
        }
        tally.dangling_references = Some(self.finish()?);
        Ok(tally)
    }
}
