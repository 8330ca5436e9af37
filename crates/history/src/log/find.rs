//! Fetching all versions of a few objects from a history or a store.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use osmtide_formats::{Compression, Encoding, Input, OrderCheck, PbfFile, Pipeline};
use osmtide_model::merge::Keep;
use osmtide_model::{Error, ObjectId, ObjectList, Progress, Result};
use osmtide_store::{Store, View};

use super::retained;
use crate::History;
use crate::history::require_history;

/// Bisection cannot see that a file is unsorted, so this many blocks are sampled first.
const SAMPLED_BLOCKS: usize = 16;

/// The versions of each object that was found, in order.
pub(super) type FoundVersions = BTreeMap<ObjectId, ObjectList>;

pub(super) enum Finder<'a> {
    Blocks(PbfFile),
    Store(&'a Store, Box<View>),
    Scan { input: &'a Input, progress: &'a Progress, passes: u32 },
}

impl<'a> Finder<'a> {
    pub(super) fn new(input: &'a Input, progress: &'a Progress) -> Result<Self> {
        let is_pbf = (input.format.encoding, input.format.compression) == (Encoding::Pbf, Compression::None);
        let Some(path) = regular_file(input).filter(|_| is_pbf) else {
            return Ok(Self::Scan { input, progress, passes: 0 });
        };
        let file = PbfFile::open(path)?;
        require_history(input, file.header())?;
        sample_order(&file)?;
        Ok(Self::Blocks(file))
    }

    /// Whether it can be asked more than once, which standard input cannot.
    pub(super) fn can_repeat(&self) -> bool {
        !matches!(self, Self::Scan { input, .. } if regular_file(input).is_none())
    }

    pub(super) fn find(&mut self, ids: BTreeSet<ObjectId>) -> Result<FoundVersions> {
        let mut found = FoundVersions::new();
        match self {
            _ if ids.is_empty() => {}
            Self::Store(store, view) => found = retained::find(store, view, &Vec::from_iter(ids))?,
            Self::Blocks(file) => {
                let mut blocks = BTreeSet::new();
                ids.iter().try_for_each(|&id| file.blocks_with(id).map(|range| blocks.extend(range)))?;
                let mut jobs = blocks.into_iter().map(|index| {
                    let file = file.clone();
                    move || file.read_block(index)
                });
                let mut pipeline = Pipeline::new(1);
                let mut order = OrderCheck::new(Keep::History);
                while let Some(list) = pipeline.next_from(&mut jobs).transpose()? {
                    order.check(&list).map_err(|error| error.at(file.path().display()))?;
                    take(&list, &ids, &mut found);
                }
            }
            Self::Scan { input, progress, passes } => {
                *passes += 1;
                if *passes > 1 && regular_file(input).is_none() {
                    return Err(Error::usage(format_args!("the log of a way has to read {} twice", input.name()))
                        .with_hint("give the history as a file"));
                }
                for versions in History::open(input, progress)? {
                    take(&versions?.list, &ids, &mut found);
                }
            }
        }
        Ok(found)
    }
}

fn regular_file(input: &Input) -> Option<&Path> {
    input.path.as_deref().filter(|path| path.is_file())
}

fn sample_order(file: &PbfFile) -> Result<()> {
    let last = file.block_count().saturating_sub(1);
    let mut previous = None;
    for sample in 0..=SAMPLED_BLOCKS {
        // Damage matters only in the blocks that the search needs.
        let Ok(Some(id)) = file.first_id(last * sample / SAMPLED_BLOCKS) else { continue };
        if let Some(previous) = previous.replace(id).filter(|&previous| id < previous) {
            return Err(Error::input(format_args!("not sorted: {id} comes after {previous}"))
                .at(file.path().display())
                .with_hint("sort it with `osmtide sort`"));
        }
    }
    Ok(())
}

/// Copies the wanted versions out of a sorted list.
fn take(list: &ObjectList, ids: &BTreeSet<ObjectId>, found: &mut FoundVersions) {
    let Some((first, last)) = list.iter().next().zip(list.iter().next_back()) else { return };
    for &id in ids.range(first.id()..=last.id()) {
        let rest = (list.lower_bound(id)..list.len()).map(|index| list.get(index));
        rest.take_while(|version| version.id() == id).for_each(|version| found.entry(id).or_default().push(version));
    }
}
