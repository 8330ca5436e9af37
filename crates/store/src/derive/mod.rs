//! Deriving every index from the objects, in bounded memory: an import writes the result, and `verify` compares it.
//!
//! References are sorted and then joined with the nodes, so no step looks anything up at random.

mod join;
mod nodes;
mod references;

use std::path::Path;

use osmtide_formats::external::Sorter;
use osmtide_model::{ObjectType, Result};

pub(crate) use self::join::{derive, write_sorted};
pub(crate) use self::references::{GatheredReferences, ListReferences};
use crate::page::{Key, Pair, Table};
use crate::place::Place;

/// The bytes that each large sort holds in memory. A country's data fills them, so no larger import takes more.
pub(crate) const SORT_MEMORY: usize = 24 << 20;

/// Where sorts put what does not fit their memory.
#[derive(Clone, Copy)]
pub(crate) struct Scratch<'a> {
    pub folder: &'a Path,
    pub memory: usize,
}

impl Scratch<'_> {
    pub fn sorter<const N: usize>(self) -> Sorter<N> {
        Sorter::new(self.folder, self.memory)
    }

    /// For what has to do with relations, which are a hundredth of the data.
    pub fn small_sorter<const N: usize>(self) -> Sorter<N> {
        Sorter::new(self.folder, self.memory / 8)
    }
}

/// The places of ways or of relations, in order.
pub(crate) type Places<'a> = Box<dyn Iterator<Item = Result<(Key, Place)>> + 'a>;

/// What becomes of the derived indexes.
pub(crate) trait Indexes {
    fn open(&self, table: Table) -> Box<dyn Index + '_>;

    /// The places to go on with, given the smallest ones around nodes and member ways.
    fn places<'a>(&'a self, _kind: ObjectType, smallest: Places<'a>) -> Places<'a> {
        smallest
    }
}

/// Takes the pairs of one index in order.
pub(crate) trait Index {
    fn push(&mut self, pair: Pair) -> Result<()>;
    fn finish(self: Box<Self>) -> Result<()>;
}
